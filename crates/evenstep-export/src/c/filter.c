/* An extended Kalman filter. It keeps its latest events in order, each with the estimate after it. A late
 * sample is put in its place, and the later events are taken again. */

/* The keys after a row's stamp. A row of the inbox has its source. An event is a prediction, and perhaps a
 * correction by one measurement. */
enum { KEY_SOURCE = 2, KEY_MEASUREMENT = 2, KEY_IS_NEW };
enum { NO_MEASUREMENT = -1 };
/* An event's values. The signals that its measurement read follow, and then the estimate. */
enum { EVENT_VALUE, EVENT_VARIANCE, EVENT_SIGNALS };
/* The cells of a job. The signals that it reads follow, then the initial state, and the estimate before and after. */
enum { JOB_TIME, JOB_END, JOB_LENGTH, JOB_SIGNALS, JOB_VALUE = JOB_END, JOB_VARIANCE = JOB_LENGTH };

typedef void job(const double *fixed, double *cell);

struct measurement {
    int source;
    /* Where each signal that it reads is: in the widest sample, or after that among those that the filter sees. */
    struct list places;
    /* In deviations of the residual. */
    double gate;
    /* What is measured, and the deviation of its noise. */
    formulas *reading;
    job *correct;
};

struct filter {
    int states;
    /* The most signals that a job reads, and the length of an estimate: a state, and half of its covariance. */
    int signals;
    int length;
    /* The first cells of its outputs, of what it reads when it is called, and of what its rates read. */
    int outputs;
    int seen_cells;
    int driving_cells;
    /* How many ticks late a sample can be, and the greatest age at which one is still taken. */
    uint64_t lateness;
    struct stamp max_age;
    /* Where its memory has the initial state. */
    int initial_estimate;
    struct ring inbox;
    struct ring seen;
    struct ring driving;
    struct ring events;
    formulas *initial;
    /* In place of the state that those give. */
    const double *first_estimate;
    /* The definitions that are outputs. */
    int shown_count;
    formulas *shown;
    job *predict;
    int measurement_count;
    const struct measurement *measurements;
};

/* Adds a row at this tick, in place of any that it has already. */
static void set_newest(run_type *run, const struct ring *ring, int first_cell) {
    const struct stamp now = stamp_at(run->tick);
    const int count = row_count(run, ring);
    if (count > 0 && is_same_stamp(stamp_of_row(run, ring, count - 1), now)) drop_newest(run, ring);
    if (is_full(run, ring)) drop_oldest(run, ring, 1);
    copy(insert_row(run, ring, row_count(run, ring), now), run->cells + first_cell, ring->width);
}

static double *estimate_at(const struct filter *filter, run_type *run, int event) {
    return values_at(run, &filter->events, event) + EVENT_SIGNALS + filter->signals;
}

/* Where an estimate has the variance of a state. */
static int variance_place(const struct filter *filter, int state) {
    return filter->states + state * (2 * filter->states - state - 1) / 2 + state;
}

/* Queues a sample that has just arrived. The inbox is full only if samples come faster than the model says. */
EVENSTEP_HELPER void collect(const struct filter *filter, run_type *run, int source, struct stamp stamp, const double *values, int count) {
    const struct ring *inbox = &filter->inbox;
    if (stamp.ticks < 0 || is_before(filter->max_age, stamp_less(stamp_at(run->tick), stamp))) return;
    if (is_full(run, inbox)) drop_oldest(run, inbox, 1);
    const int place = count_up_to(run, inbox, stamp);
    double *row = insert_row(run, inbox, place, stamp);
    keys_at(run, inbox, place)[KEY_SOURCE] = source;
    fill(row, 0.0, inbox->width);
    copy(row, values, count);
}

static void start_filter(const struct filter *filter, run_type *run) {
    const double t = time_at(0);
    double values[MOST_FILTER_NUMBERS] = {0};
    insert_row(run, &filter->events, 0, stamp_at(0));
    keys_at(run, &filter->events, 0)[KEY_MEASUREMENT] = NO_MEASUREMENT;
    filter->initial(run->fixed, &t, run->cells + filter->seen_cells, values);
    if (filter->first_estimate) copy(values, filter->first_estimate, filter->states);
    copy(run->memory + filter->initial_estimate, values, filter->states);
    copy(estimate_at(filter, run, 0), values, filter->states);
    for (int i = 0; i < filter->states; i++) estimate_at(filter, run, 0)[variance_place(filter, i)] = values[filter->states + i];
}

static uint64_t rotated(uint64_t bits, int by) { return bits << by | bits >> (64 - by); }

/* Orders the samples of one measurement at one stamp, whichever came first. It is XXH3 of each value in turn. */
static uint32_t tag_of(const double *values, int count) {
    const uint64_t multiplier = UINT64_C(0x9fb21c651e98df25);
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        uint64_t seed = hash;
        for (int byte = 0; byte < 4; byte++) seed ^= (hash >> 8 * byte & 0xff) << (56 - 8 * byte);
        hash = rotated(bits_of(values[i]), 32) ^ (UINT64_C(0xc73ab174c5ecd5a2) - seed);
        hash = (hash ^ rotated(hash, 49) ^ rotated(hash, 24)) * multiplier;
        hash = (hash ^ ((hash >> 35) + 8)) * multiplier;
        hash ^= hash >> 28;
    }
    return (uint32_t)hash;
}

/* Where the event for one measurement of a sample belongs. It is 0 if that is too old, or is there already. */
static int place_for(const struct filter *filter, run_type *run, struct stamp stamp, int number, const double *signals) {
    const struct ring *events = &filter->events;
    const int count = filter->measurements[number].places.count;
    int place = count_up_to(run, events, stamp);
    for (; place > 0 && is_same_stamp(stamp_of_row(run, events, place - 1), stamp); place--) {
        const int64_t other_number = keys_at(run, events, place - 1)[KEY_MEASUREMENT];
        const double *other = values_at(run, events, place - 1) + EVENT_SIGNALS;
        if (other_number < number) break;
        if (other_number > number) continue;
        if (tag_of(other, count) < tag_of(signals, count)) break;
        if (tag_of(other, count) > tag_of(signals, count)) continue;
        for (int i = 0; i < count; i++) {
            if (other[i] != signals[i]) return place;
        }
        return 0;
    }
    return place;
}

/* Gives an event its estimate, from that of the event before. */
static void compute_event(const struct filter *filter, run_type *run, int place) {
    const struct stamp from = stamp_of_row(run, &filter->events, place - 1);
    const struct stamp to = stamp_of_row(run, &filter->events, place);
    const double *event = values_at(run, &filter->events, place);
    int64_t *keys = keys_at(run, &filter->events, place);
    double frame[MOST_FILTER_NUMBERS] = {0};
    double *before = frame + JOB_SIGNALS + filter->signals + filter->states;
    const double *after = before + filter->length;
    copy(before - filter->states, run->memory + filter->initial_estimate, filter->states);
    copy(before, estimate_at(filter, run, place - 1), filter->length);
    if (!is_same_stamp(from, to)) {
        copy(frame + JOB_SIGNALS, values_at(run, &filter->driving, held_row(run, &filter->driving, from)), filter->driving.width);
        frame[JOB_TIME] = time_of(from);
        frame[JOB_END] = time_of(to);
        frame[JOB_LENGTH] = duration_of(stamp_less(to, from));
        filter->predict(run->fixed, frame);
        copy(before, after, filter->length);
    }
    const int number = (int)keys[KEY_MEASUREMENT];
    if (number != NO_MEASUREMENT) {
        const struct measurement *measurement = &filter->measurements[number];
        copy(frame + JOB_SIGNALS, event + EVENT_SIGNALS, measurement->places.count);
        frame[JOB_TIME] = time_of(to);
        frame[JOB_VALUE] = event[EVENT_VALUE];
        frame[JOB_VARIANCE] = event[EVENT_VARIANCE];
        measurement->correct(run->fixed, frame);
        /* Those two cells now have the residual, and its variance. */
        const double deviation = root_of(frame[JOB_VARIANCE]);
        if (keys[KEY_IS_NEW]) {
            double *innovation = run->cells + filter->outputs + 2 * filter->states + filter->shown_count + 2 * number;
            innovation[0] = frame[JOB_VALUE];
            innovation[1] = deviation;
            keys[KEY_IS_NEW] = 0;
        }
        if (!(size_of(frame[JOB_VALUE]) > measurement->gate * deviation)) copy(before, after, filter->length);
    }
    copy(estimate_at(filter, run, place), before, filter->length);
}

/* Where samples come faster than the model says, the oldest event makes way. `computed` counts the events
 * that have their estimates. */
static void make_room(const struct filter *filter, run_type *run, int *computed) {
    if (!is_full(run, &filter->events)) return;
    if (*computed == 1) compute_event(filter, run, (*computed)++);
    drop_oldest(run, &filter->events, 1);
    --*computed;
}

/* Adds the event that fuses one measurement of the first sample in the inbox, if it can be used. */
static void add_measurement(const struct filter *filter, run_type *run, int number, int *computed) {
    const struct measurement *measurement = &filter->measurements[number];
    const int signals = measurement->places.count;
    const int width = filter->inbox.width;
    const struct stamp stamp = stamp_of_row(run, &filter->inbox, 0);
    const double *sample = values_at(run, &filter->inbox, 0);
    const double *seen = values_at(run, &filter->seen, held_row(run, &filter->seen, stamp));
    double argument[MOST_FILTER_NUMBERS] = {0};
    double reading[2] = {0};
    for (int i = 0; i < signals; i++) {
        const int place = measurement->places.items[i];
        argument[i] = place < width ? sample[place] : seen[place - width];
        if (place < width && is_nan(argument[i])) return;
    }
    copy(argument + signals, run->memory + filter->initial_estimate, filter->states);
    argument[signals + filter->states] = time_of(stamp);
    measurement->reading(run->fixed, 0, argument, reading);
    const double variance = reading[1] * size_of(reading[1]);
    if (!(is_finite(reading[0]) && is_finite(variance) && variance > 0.0 && measurement->gate > 0.0)) return;

    make_room(filter, run, computed);
    const int place = place_for(filter, run, stamp, number, argument);
    if (place == 0) return;
    double *event = insert_row(run, &filter->events, place, stamp);
    keys_at(run, &filter->events, place)[KEY_MEASUREMENT] = number;
    keys_at(run, &filter->events, place)[KEY_IS_NEW] = 1;
    event[EVENT_VALUE] = reading[0];
    event[EVENT_VARIANCE] = variance;
    copy(event + EVENT_SIGNALS, argument, signals);
    if (place < *computed) *computed = place;
}

/* Its outputs are the states, the definitions, the states' deviations, and then the innovations. */
static void show_estimate(const struct filter *filter, run_type *run) {
    const int states = filter->states;
    const double *estimate = estimate_at(filter, run, row_count(run, &filter->events) - 1);
    double argument[MOST_FILTER_NUMBERS] = {0};
    double *outputs = run->cells + filter->outputs;
    copy(outputs, estimate, states);
    copy(argument, estimate, states);
    copy(argument + states, run->memory + filter->initial_estimate, states);
    argument[2 * states] = time_at(run->tick);
    filter->shown(run->fixed, 0, argument, outputs + states);
    for (int i = 0; i < states; i++) {
        outputs[states + filter->shown_count + i] = root_of(size_of(estimate[variance_place(filter, i)]));
    }
}

/* Fuses the samples that wait, and predicts up to this tick. */
static void update_filter(const struct filter *filter, run_type *run) {
    const struct ring *events = &filter->events;
    const struct stamp now = stamp_at(run->tick);
    set_newest(run, &filter->seen, filter->seen_cells);
    if (row_count(run, events) == 0) start_filter(filter, run);

    int computed = row_count(run, events);
    for (int due = count_up_to(run, &filter->inbox, now); due > 0; due--) {
        for (int number = 0; number < filter->measurement_count; number++) {
            if (filter->measurements[number].source != keys_at(run, &filter->inbox, 0)[KEY_SOURCE]) continue;
            add_measurement(filter, run, number, &computed);
        }
        drop_oldest(run, &filter->inbox, 1);
    }
    if (is_before(stamp_of_row(run, events, row_count(run, events) - 1), now)) {
        make_room(filter, run, &computed);
        insert_row(run, events, row_count(run, events), now);
        keys_at(run, events, row_count(run, events) - 1)[KEY_MEASUREMENT] = NO_MEASUREMENT;
    }
    for (; computed < row_count(run, events); computed++) compute_event(filter, run, computed);
    show_estimate(filter, run);

    /* Forget what no sample can undo. */
    drop_oldest(run, events, held_row(run, events, stamp_less(now, stamp_at(filter->lateness + 1))));
    const struct stamp oldest = stamp_of_row(run, events, 0);
    drop_oldest(run, &filter->seen, held_row(run, &filter->seen, oldest));
    drop_oldest(run, &filter->driving, held_row(run, &filter->driving, oldest));
}
