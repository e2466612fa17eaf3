/* An input that takes each value which a program gives as a sample, stamped with that tick. It may have a
 * delay, a timeout, or linear interpolation. */

struct sampled_input {
    /* The cells of its signals. */
    int cells;
    int count;
    /* The ticks that a sample takes to arrive, and where the memory has a row for each of those and one more. */
    uint64_t delay;
    int queue;
    /* In ticks, or 0. The integers have the tick at which each signal takes its safe value, or -1 once it has. */
    int64_t timeout;
    int expiries;
    const double *safe;
    /* With linear interpolation, each signal's samples. Otherwise the rest are 0 too. */
    const struct ring *samples;
    int segment_cells;
    struct stamp lag;
    /* By signal, the whole turn of an angle, or 0. */
    const double *turns;
    /* Where the memory has each signal's value before its first sample, and a segment for each one's corner. */
    int before;
    int corners;
};

static double *queued_at(const struct sampled_input *input, run_type *run, uint64_t tick) {
    return run->memory + input->queue + (int)(tick % (input->delay + 1)) * input->count;
}

/* Its cells have the values before the first sample. */
static void start_sampling(const struct sampled_input *input, run_type *run) {
    fill(run->memory + input->queue, of_bits(EVENSTEP_NAN), (int)(input->delay + 1) * input->count);
    for (int i = 0; input->timeout > 0 && i < input->count; i++) run->integers[input->expiries + i] = input->timeout;
    if (input->samples) copy(run->memory + input->before, run->cells + input->cells, input->count);
}

/* IEEE 754's remainder, by which an angle turns the shorter way. */
static double shorter_way(double change, double turn) {
    double rest = truncated_remainder(size_of(change), 2.0 * turn);
    if (2.0 * rest > turn) {
        rest -= turn;
        if (2.0 * rest >= turn) rest -= turn;
    }
    return has_sign(change) ? -rest : rest;
}

/* The segment that a signal is on just after a stamp. */
static void find_segment(const struct sampled_input *input, run_type *run, int signal, struct stamp stamp, double *segment) {
    const struct ring *samples = &input->samples[signal];
    const int next = count_up_to(run, samples, stamp);
    fill(segment, 0.0, SEGMENT_LENGTH);
    segment[SEGMENT_VALUE] = next > 0 ? *values_at(run, samples, next - 1) : run->memory[input->before + signal];
    if (next == 0) return;
    const struct stamp from = stamp_of_row(run, samples, next - 1);
    segment[SEGMENT_START] = time_of((struct stamp){from.ticks + input->lag.ticks, input->lag.part});
    if (next == row_count(run, samples)) return;
    double change = *values_at(run, samples, next) - segment[SEGMENT_VALUE];
    if (input->turns[signal] != 0.0) change = shorter_way(change, input->turns[signal]);
    segment[SEGMENT_SLOPE] = change / duration_of(stamp_less(stamp_of_row(run, samples, next), from));
}

/* The stamp that linear signals show at this tick. */
static struct stamp shown_stamp(const struct sampled_input *input, const run_type *run) {
    return stamp_less(stamp_at(run->tick), input->lag);
}

static void take_value(const struct sampled_input *input, run_type *run, int signal, struct stamp stamp, double value) {
    if (!input->samples) {
        run->cells[input->cells + signal] = value;
        return;
    }
    const struct ring *samples = &input->samples[signal];
    const int place = count_up_to(run, samples, stamp);
    const int is_repeat = place > 0 && is_same_stamp(stamp_of_row(run, samples, place - 1), stamp) &&
                          *values_at(run, samples, place - 1) == value;
    if (!is_repeat) *insert_row(run, samples, place, stamp) = value;
    drop_oldest(run, samples, held_row(run, samples, shown_stamp(input, run)));
}

/* Only a sample that is newer than all before it counts as heard. Says whether all of its signals have timed out. */
static int has_given_up(const struct sampled_input *input, run_type *run, struct stamp stamp, const double *sample) {
    int is_any_awaited = 0;
    for (int i = 0; i < input->count; i++) {
        if (is_nan(sample[i])) continue;
        const struct ring *samples = input->samples ? &input->samples[i] : 0;
        const int count = samples ? row_count(run, samples) : 0;
        if (count == 0 || is_before(stamp_of_row(run, samples, count - 1), stamp)) {
            run->integers[input->expiries + i] = (int64_t)run->tick + input->timeout;
        }
        is_any_awaited |= run->integers[input->expiries + i] >= 0;
    }
    return !is_any_awaited;
}

/* Brings its signals to this tick. Says whether a `sample` has arrived, in which a NaN is a missing value. */
static int take_sample(const struct sampled_input *input, run_type *run, double *sample) {
    const struct stamp stamp = stamp_less(stamp_at(run->tick), stamp_at(input->delay));
    double *queued = queued_at(input, run, run->tick + 1);
    int has_arrived = 0;
    copy(sample, queued, input->count);
    fill(queued, of_bits(EVENSTEP_NAN), input->count);
    const int is_ignored = input->timeout > 0 && has_given_up(input, run, stamp, sample);
    for (int i = 0; i < input->count; i++) {
        has_arrived |= !is_nan(sample[i]);
        if (!is_nan(sample[i]) && !is_ignored) take_value(input, run, i, stamp, sample[i]);
        int64_t *expiry = &run->integers[input->timeout > 0 ? input->expiries + i : 0];
        if (input->timeout > 0 && *expiry >= 0 && *expiry <= (int64_t)run->tick) {
            *expiry = -1;
            take_value(input, run, i, stamp_at(run->tick), input->safe[i]);
        }
        if (input->samples) {
            double *segment = run->cells + input->segment_cells + SEGMENT_LENGTH * i;
            find_segment(input, run, i, shown_stamp(input, run), segment);
            run->cells[input->cells + i] = segment_at(segment, time_at(run->tick));
        }
    }
    return has_arrived;
}

/* Stamps are on ticks, so a signal has a corner inside a step only if its lag is no whole number of steps. */
EVENSTEP_HELPER struct line sampled_line(int place, const struct sampled_input *input, run_type *run, int signal) {
    const struct stamp shown = shown_stamp(input, run);
    const struct stamp corner = {shown.ticks + 1, 0};
    const struct ring *samples = &input->samples[signal];
    double *segment = run->memory + input->corners + SEGMENT_LENGTH * signal;
    const int has_corner = shown.part > 0 && count_up_to(run, samples, corner) > count_up_to(run, samples, shown);
    if (has_corner) find_segment(input, run, signal, corner, segment);
    return (struct line){place, run->cells + input->segment_cells + SEGMENT_LENGTH * signal, has_corner, segment};
}
