/* The past of a signal that `delay` reads. Before each step, it recalls the window that the step will read.
 * A step that is longer than the delay is taken in substeps, each of which reads only the past. */

struct history {
    /* The first cells of what a kernel works out for it, and of the segments that the equations read. */
    int recall_cells;
    int segment_cells;
    int minds_kinks;
    /* Whether the signal keeps its value between ticks, and whether a step is divided for its sake. */
    int is_held;
    int divides_steps;
    /* The most that the delay's time may be. */
    double longest;
    struct ring pieces;
    int memory;
};

/* The delay's time at the start of the step and at its end, and the signal's value now, or NaN. */
enum { RECALL_AT_START, RECALL_AT_END, RECALL_PRESENT };
/* Its memory. The window is the one whose segments the cells hold, if that lies wholly in the past. */
enum { HISTORY_MAGNITUDE, HISTORY_SUBSTEPS, HISTORY_SUBSTEP_LENGTH, HISTORY_HAS_WINDOW, HISTORY_FROM, HISTORY_TO };
/* A piece shorter than this part of a step is left out. */
static const double SLIVER = 1e-9;

static double noise_of(const struct history *history, const run_type *run) {
    return 1e-12 * run->memory[history->memory + HISTORY_MAGNITUDE];
}

static struct cubic newest_cubic(const struct history *history, run_type *run) {
    return cubic_of_row(run, &history->pieces, row_count(run, &history->pieces) - 1);
}

static void push_cubic(const struct history *history, run_type *run, struct cubic cubic) {
    const int count = row_count(run, &history->pieces);
    const double dt = run->memory[history->memory + HISTORY_SUBSTEP_LENGTH];
    double *row = insert_row(run, &history->pieces, count, stamp_at(0));
    row[0] = cubic.start;
    row[1] = cubic.end;
    copy(row + 2, cubic.terms, 4);
    row[PIECE_ROUGHNESS] = count == 0 ? 0.0 : roughness_of(cubic_of_row(run, &history->pieces, count - 1), cubic, dt, noise_of(history, run), history->minds_kinks);
}

/* Adds a piece of the step that has been taken. One row stays free, for a forecast. */
static enum status add_samples(const struct history *history, run_type *run, double start, double end, struct samples samples) {
    if (!(end - start > SLIVER * run->memory[history->memory + HISTORY_SUBSTEP_LENGTH])) return DONE;
    if (row_count(run, &history->pieces) + 2 > history->pieces.capacity) return NO_ROOM;
    push_cubic(history, run, cubic_of_samples(samples, start, end, noise_of(history, run)));
    return DONE;
}

/* The substep that is yet to be taken. The signal goes on as it was going, from its present value. */
static struct cubic forecast(const struct history *history, run_type *run, double now, double dt, double present) {
    const struct cubic last = newest_cubic(history, run);
    const double reached = cubic_at(last, last.end);
    const double start = is_nan(present) ? reached : present;
    const int has_trend = !history->is_held && length_of(last) >= dt / 8.0;
    double values[4];
    for (int node = 0; node < 4; node++) {
        const double t = node_time(now, now + dt, node);
        values[node] = has_trend && t > now ? start + (cubic_at(last, t) - reached) : start;
    }
    return cubic_through(now, now + dt, values);
}

static double within_range(const struct history *history, double time) {
    return time < 0.0 ? 0.0 : time > history->longest ? history->longest : time;
}

/* The delay's time where one of `count` substeps begins. It is taken to change evenly. */
static double delay_at(const struct history *history, const double *recall, int boundary, int count) {
    if (boundary == 0 || boundary == count) return recall[boundary == 0 ? RECALL_AT_START : RECALL_AT_END];
    const double change = recall[RECALL_AT_END] - recall[RECALL_AT_START];
    return within_range(history, recall[RECALL_AT_START] + change * boundary / count);
}

/* Sets the segments for the substep with this `number`. They are NaN if the delay's time is out of range. */
static void recall_substep(const struct history *history, run_type *run, double now, int number, int count) {
    const struct ring *pieces = &history->pieces;
    const double *recall = run->cells + history->recall_cells;
    const double present = number > 0 ? of_bits(EVENSTEP_NAN) : recall[RECALL_PRESENT];
    const double dt = CLOCK.dt / count;
    const double margin = 16.0 * DBL_EPSILON * (size_of(now) + history->longest + CLOCK.dt);
    double *memory = run->memory + history->memory;
    if (row_count(run, pieces) > 0) {
        memory[HISTORY_MAGNITUDE] = greatest_of(memory[HISTORY_MAGNITUDE], size_of(newest_cubic(history, run).terms[0]));
    }
    memory[HISTORY_SUBSTEP_LENGTH] = dt;

    /* A window that lies wholly in the past gives the same segments each time. */
    const double at_start = delay_at(history, recall, number, count);
    const double from = now - at_start;
    const double to = now + dt - within_range(history, delay_at(history, recall, number + 1, count));
    const int is_in_range = at_start >= 0.0 && at_start <= history->longest + margin && !is_nan(to);
    const int is_past = is_in_range && greatest_of(to, from + dt) <= now + margin;
    if (is_past && memory[HISTORY_HAS_WINDOW] != 0.0 && memory[HISTORY_FROM] == from && memory[HISTORY_TO] == to) return;
    memory[HISTORY_HAS_WINDOW] = is_past;
    memory[HISTORY_FROM] = from;
    memory[HISTORY_TO] = to;

    /* Before the start, a signal has its first value. One that needs itself for that has 0. */
    const double oldest = now - history->longest - 2.0 * CLOCK.dt;
    if (row_count(run, pieces) == 0) {
        double first[4];
        fill(first, is_nan(present) ? 0.0 : present, 4);
        push_cubic(history, run, cubic_through(oldest, now, first));
    }
    while (row_count(run, pieces) > 1 && cubic_of_row(run, pieces, 0).end < oldest) drop_oldest(run, pieces, 1);

    const struct past past = {run, pieces, dt, margin, noise_of(history, run)};
    if (!is_past) push_cubic(history, run, forecast(history, run, now, dt, present));
    if (is_in_range) {
        fit_window(&past, from, to, run->cells + history->segment_cells);
    } else {
        clear_segments(run->cells + history->segment_cells, of_bits(EVENSTEP_NAN));
    }
    if (!is_past) drop_newest(run, pieces);
}

/* Finds how many substeps the next step needs, and sets the segments for the first. */
static void recall_past(const struct history *history, run_type *run) {
    const double *recall = run->cells + history->recall_cells;
    const double shortest = greatest_of(least_of(recall[RECALL_AT_START], recall[RECALL_AT_END]), 0.0);
    const double needed = -floor_of(-(CLOCK.dt / shortest - SLIVER));
    const int count = history->divides_steps ? (int)lesser(greater(needed, 1.0), MAX_SUBSTEPS) : 1;
    run->memory[history->memory + HISTORY_SUBSTEPS] = count;
    recall_substep(history, run, time_at(run->tick), 0, count);
}
