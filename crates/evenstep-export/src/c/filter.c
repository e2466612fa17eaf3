/* An extended Kalman filter. It keeps its latest events in order, each with the estimate after it. A late
 * sample is put in its place, and the later events are taken again. */

/* Rows in order of their stamps, which are ticks. Its memory is the place of the first row, the number of
 * rows, and then the rows themselves, each with its stamp first. */
struct ring {
    int offset;
    int capacity;
    int width;
};

/* The rest of a row of the inbox: which sensor gave it, and its values. */
enum { INBOX_SOURCE = 1, INBOX_VALUES };
/* That of an event, which is a prediction and perhaps a correction. The signals that its measurement read
 * follow, and then the estimate. */
enum { EVENT_MEASUREMENT = 1, EVENT_IS_NEW, EVENT_VALUE, EVENT_VARIANCE, EVENT_SIGNALS };
enum { NO_MEASUREMENT = -1 };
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
    /* How many ticks late a sample can be. */
    double lateness;
    /* Where its memory has the initial state. */
    int initial_state;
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

static int row_count(const double *memory, struct ring ring) { return (int)memory[ring.offset + 1]; }

static double *row_at(double *memory, struct ring ring, int row) {
    return memory + ring.offset + 2 + ((int)memory[ring.offset] + row) % ring.capacity * ring.width;
}

static double *add_row(double *memory, struct ring ring, double stamp) {
    double *row = row_at(memory, ring, row_count(memory, ring));
    memory[ring.offset + 1] += 1.0;
    row[0] = stamp;
    return row;
}

static void drop_rows(double *memory, struct ring ring, int count) {
    memory[ring.offset] = ((int)memory[ring.offset] + count) % ring.capacity;
    memory[ring.offset + 1] -= count;
}

/* The newest row at or before a stamp, or else the oldest. */
static int held_row(double *memory, struct ring ring, double stamp) {
    int low = 0;
    for (int high = row_count(memory, ring); high - low > 1;) {
        const int middle = (low + high) / 2;
        if (row_at(memory, ring, middle)[0] <= stamp) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Adds a row at the end, in place of any that has its stamp. */
static void set_newest(double *memory, struct ring ring, uint64_t tick, const double *values) {
    const int count = row_count(memory, ring);
    if (count > 0 && row_at(memory, ring, count - 1)[0] == (double)tick) memory[ring.offset + 1] -= 1.0;
    copy(add_row(memory, ring, (double)tick) + 1, values, ring.width - 1);
}

static double *estimate_of(const struct filter *filter, double *event) { return event + EVENT_SIGNALS + filter->signals; }

/* Where an estimate has the variance of a state. */
static int variance_place(const struct filter *filter, int state) {
    return filter->states + state * (2 * filter->states - state - 1) / 2 + state;
}

/* Queues a sensor's sample. */
EVENSTEP_HELPER void collect(const struct filter *filter, double *memory, int source, uint64_t stamp, const double *values, int count) {
    double *row = add_row(memory, filter->inbox, (double)stamp);
    row[INBOX_SOURCE] = source;
    fill(row + INBOX_VALUES, 0.0, filter->inbox.width - INBOX_VALUES);
    copy(row + INBOX_VALUES, values, count);
}

static void start_filter(const struct filter *filter, const double *fixed, double *memory, const double *cell) {
    const double t = time_at(0);
    double values[MOST_FILTER_NUMBERS] = {0};
    double *event = add_row(memory, filter->events, 0.0);
    filter->initial(fixed, &t, cell + filter->seen_cells, values);
    if (filter->first_estimate) copy(values, filter->first_estimate, filter->states);
    event[EVENT_MEASUREMENT] = NO_MEASUREMENT;
    copy(memory + filter->initial_state, values, filter->states);
    copy(estimate_of(filter, event), values, filter->states);
    for (int i = 0; i < filter->states; i++) estimate_of(filter, event)[variance_place(filter, i)] = values[filter->states + i];
}

/* Adds the event that fuses one measurement of a sample, if it can be used. Lowers `computed` to its place. */
static void add_measurement(const struct filter *filter, const double *fixed, double *memory, const double *sample, int number, int *computed) {
    const struct measurement *measurement = &filter->measurements[number];
    const struct ring events = filter->events;
    const int signals = measurement->places.count;
    const int width = filter->inbox.width - INBOX_VALUES;
    const double stamp = sample[0];
    const double *seen = row_at(memory, filter->seen, held_row(memory, filter->seen, stamp)) + 1;
    double argument[MOST_FILTER_NUMBERS] = {0};
    double reading[2] = {0};
    for (int i = 0; i < signals; i++) {
        const int place = measurement->places.items[i];
        argument[i] = place < width ? sample[INBOX_VALUES + place] : seen[place - width];
        if (place < width && is_nan(argument[i])) return;
    }
    copy(argument + signals, memory + filter->initial_state, filter->states);
    argument[signals + filter->states] = time_at((uint64_t)stamp);
    measurement->reading(fixed, 0, argument, reading);
    const double variance = reading[1] * size_of(reading[1]);
    if (!(is_finite(reading[0]) && is_finite(variance) && variance > 0.0 && measurement->gate > 0.0)) return;

    /* Events at one stamp go by their measurements. Nothing can go before the first. */
    int place = row_count(memory, events);
    for (; place > 0; place--) {
        const double *before = row_at(memory, events, place - 1);
        if (before[0] < stamp || (before[0] == stamp && before[EVENT_MEASUREMENT] < number)) break;
    }
    if (place == 0) return;
    add_row(memory, events, stamp);
    for (int row = row_count(memory, events) - 1; row > place; row--) {
        copy(row_at(memory, events, row), row_at(memory, events, row - 1), EVENT_SIGNALS + filter->signals);
    }
    double *event = row_at(memory, events, place);
    event[0] = stamp;
    event[EVENT_MEASUREMENT] = number;
    event[EVENT_IS_NEW] = 1.0;
    event[EVENT_VALUE] = reading[0];
    event[EVENT_VARIANCE] = variance;
    copy(event + EVENT_SIGNALS, argument, signals);
    if (place < *computed) *computed = place;
}

/* Gives an event its estimate, from that of the event before. */
static void compute_event(const struct filter *filter, const double *fixed, double *memory, double *cell, int place) {
    double *previous = row_at(memory, filter->events, place - 1);
    double *event = row_at(memory, filter->events, place);
    double frame[MOST_FILTER_NUMBERS] = {0};
    double *before = frame + JOB_SIGNALS + filter->signals + filter->states;
    const double *after = before + filter->length;
    copy(before - filter->states, memory + filter->initial_state, filter->states);
    copy(before, estimate_of(filter, previous), filter->length);
    if (previous[0] != event[0]) {
        const double *driving = row_at(memory, filter->driving, held_row(memory, filter->driving, previous[0]));
        copy(frame + JOB_SIGNALS, driving + 1, filter->driving.width - 1);
        frame[JOB_TIME] = time_at((uint64_t)previous[0]);
        frame[JOB_END] = time_at((uint64_t)event[0]);
        frame[JOB_LENGTH] = (event[0] - previous[0]) * CLOCK.dt;
        filter->predict(fixed, frame);
        copy(before, after, filter->length);
    }
    const int number = (int)event[EVENT_MEASUREMENT];
    if (number != NO_MEASUREMENT) {
        const struct measurement *measurement = &filter->measurements[number];
        copy(frame + JOB_SIGNALS, event + EVENT_SIGNALS, measurement->places.count);
        frame[JOB_TIME] = time_at((uint64_t)event[0]);
        frame[JOB_VALUE] = event[EVENT_VALUE];
        frame[JOB_VARIANCE] = event[EVENT_VARIANCE];
        measurement->correct(fixed, frame);
        /* Those two cells now have the residual, and its variance. */
        const double deviation = root_of(frame[JOB_VARIANCE]);
        if (event[EVENT_IS_NEW] != 0.0) {
            double *innovation = cell + filter->outputs + 2 * filter->states + filter->shown_count + 2 * number;
            innovation[0] = frame[JOB_VALUE];
            innovation[1] = deviation;
            event[EVENT_IS_NEW] = 0.0;
        }
        if (!(size_of(frame[JOB_VALUE]) > measurement->gate * deviation)) copy(before, after, filter->length);
    }
    copy(estimate_of(filter, event), before, filter->length);
}

/* Its outputs are the states, the definitions, the states' deviations, and then the innovations. */
static void show_estimate(const struct filter *filter, const double *fixed, double *memory, double *cell, uint64_t tick) {
    const int states = filter->states;
    const double *estimate = estimate_of(filter, row_at(memory, filter->events, row_count(memory, filter->events) - 1));
    double argument[MOST_FILTER_NUMBERS] = {0};
    double *outputs = cell + filter->outputs;
    copy(outputs, estimate, states);
    copy(argument, estimate, states);
    copy(argument + states, memory + filter->initial_state, states);
    argument[2 * states] = time_at(tick);
    filter->shown(fixed, 0, argument, outputs + states);
    for (int i = 0; i < states; i++) {
        outputs[states + filter->shown_count + i] = root_of(size_of(estimate[variance_place(filter, i)]));
    }
}

/* Fuses the samples that wait, and predicts up to this tick. */
static void update_filter(const struct filter *filter, const double *fixed, double *memory, double *cell, uint64_t tick) {
    const struct ring events = filter->events;
    const double now = (double)tick;
    set_newest(memory, filter->seen, tick, cell + filter->seen_cells);
    if (row_count(memory, events) == 0) start_filter(filter, fixed, memory, cell);

    int computed = row_count(memory, events);
    for (; row_count(memory, filter->inbox) > 0; drop_rows(memory, filter->inbox, 1)) {
        const double *sample = row_at(memory, filter->inbox, 0);
        for (int number = 0; number < filter->measurement_count; number++) {
            if (filter->measurements[number].source != (int)sample[INBOX_SOURCE]) continue;
            add_measurement(filter, fixed, memory, sample, number, &computed);
        }
    }
    if (row_at(memory, events, row_count(memory, events) - 1)[0] < now) {
        add_row(memory, events, now)[EVENT_MEASUREMENT] = NO_MEASUREMENT;
    }
    for (; computed < row_count(memory, events); computed++) compute_event(filter, fixed, memory, cell, computed);
    show_estimate(filter, fixed, memory, cell, tick);

    /* Forget what no sample can undo. */
    drop_rows(memory, events, held_row(memory, events, now - filter->lateness - 1.0));
    const double oldest = row_at(memory, events, 0)[0];
    drop_rows(memory, filter->seen, held_row(memory, filter->seen, oldest));
    drop_rows(memory, filter->driving, held_row(memory, filter->driving, oldest));
}
