/* The plant within one step: its rates, and the jumps in them whose times are known ahead. */

struct jacobian;
struct event_logic;
struct trail;

/* States that are stepped together: positions, then their velocities, then any others. */
struct subsystem {
    /* The cell of each state. */
    struct list places;
    int positions;
    /* Whether the forces read only positions and time. */
    int is_separable;
    /* Each rate has a fixed factor, such as 1/m, which is applied to the step's length. */
    formulas *factors;
    formulas *rates;
    /* Numbers that are constant between timed jumps. */
    formulas *branches;
    int branch_count;
    const struct jacobian *jacobian;
    const struct event_logic *events;
};

struct span {
    double start;
    double end;
    double dt;
};

/* The times of a span without a margin at either end. Jumps are evaluated inside that. */
struct interior {
    double first;
    double last;
};

struct flow {
    const struct subsystem *system;
    const double *fixed;
    /* The inputs that move within the step. */
    const struct line *lines;
    /* Where the pieces of the step are noted, if a delay reads them. */
    struct trail *trail;
    /* A state, and then the plant's inputs. */
    double argument[MOST_ARGUMENTS];
    double factors[MOST_STATES];
    /* The states that resting events keep from changing. */
    char is_held[MOST_STATES];
    int is_any_held;
    /* That of the piece which is being taken. */
    struct interior interior;
    long breakpoints;
};

/* Some numbers that are constant between timed jumps, and all that they are computed from. */
struct branches {
    formulas *evaluate;
    int count;
    const double *fixed;
    const struct line *lines;
    double *argument;
    int first_input;
};

/* The first time that is surely in the step from t. */
EVENSTEP_HELPER double just_after(double t) { return t + (size_of(t) * (8.0 * DBL_EPSILON) + 1e-100); }

EVENSTEP_HELPER struct interior interior_of(struct span span) {
    return (struct interior){just_after(span.start), -just_after(-span.end)};
}

EVENSTEP_HELPER double nearest_in(struct interior interior, double t) {
    return t < interior.first ? interior.first : lesser(interior.last, t);
}

/* The ends are the clock's own times. */
EVENSTEP_HELPER double time_in(struct span span, double fraction) {
    if (fraction == 0.0) return span.start;
    return fraction == 1.0 ? span.end : span.dt * fraction + span.start;
}

EVENSTEP_HELPER void read_lines(const struct line *lines, double t, double *inputs) {
    for (int i = 0; i < LINE_COUNT; i++) inputs[lines[i].input] = line_at(&lines[i], t);
}

EVENSTEP_HELPER void read_held(const run_type *run, double *inputs) {
    for (int i = 0; i < PLANT_READS.count; i++) inputs[i] = run->cells[PLANT_READS.items[i]];
}

/* A subsystem as the cells have it now. Its `state` is filled too. */
EVENSTEP_HELPER void begin_flow(struct flow *flow, const struct subsystem *system, const run_type *run, double *state) {
    const double no_times[2] = {0.0, 0.0};
    flow->system = system;
    flow->fixed = run->fixed;
    for (int i = 0; i < system->places.count; i++) state[i] = run->cells[system->places.items[i]];
    read_held(run, flow->argument + system->places.count);
    system->factors(run->fixed, no_times, flow->argument, flow->factors);
}

EVENSTEP_HELPER void evaluate_rates(struct flow *flow, const double *state, double t, double *rates) {
    const double times[2] = {t, nearest_in(flow->interior, t)};
    copy(flow->argument, state, flow->system->places.count);
    read_lines(flow->lines, t, flow->argument + flow->system->places.count);
    flow->system->rates(flow->fixed, times, flow->argument, rates);
}

/* For an explicit method: the velocities, and then the forces. */
EVENSTEP_HELPER void evaluate_motion(struct flow *flow, const double *state, double t, double *rates) {
    const int positions = flow->system->positions;
    copy(rates, state + positions, positions);
    evaluate_rates(flow, state, t, rates + positions);
}

/* Advances the states from `first` up to `end` by h times their rates, which start with that of `first`. */
EVENSTEP_HELPER void add_scaled(const struct flow *flow, double *state, int first, int end, double h, const double *rates) {
    for (int i = first; i < end; i++) {
        if (!(EVENSTEP_HAS_EVENTS && flow->is_held[i])) state[i] = fused(h * flow->factors[i], rates[i - first], state[i]);
    }
}

/* A branch that is NaN on both sides is not in use. */
EVENSTEP_HELPER int are_same_branches(const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++) {
        if (a[i] != b[i] && !(is_nan(a[i]) && is_nan(b[i]))) return 0;
    }
    return 1;
}

EVENSTEP_HELPER void evaluate_branches(struct branches branches, double t, double *values) {
    const double times[2] = {t, 0.0};
    read_lines(branches.lines, t, branches.argument + branches.first_input);
    branches.evaluate(branches.fixed, times, branches.argument, values);
}

EVENSTEP_HELPER int has_jumped_by(struct branches branches, const double *first_values, double t) {
    double values[MOST_BRANCHES] = {0};
    evaluate_branches(branches, t, values);
    return !are_same_branches(values, first_values, branches.count);
}

/* Shortens a span to the part before its first timed jump. `found` counts those of a step. */
EVENSTEP_HELPER enum status cut_at_branches(struct branches branches, struct span *span, long *found) {
    if (!branches.evaluate) return DONE;
    double early = interior_of(*span).first;
    double late = interior_of(*span).last;
    double first_values[MOST_BRANCHES] = {0};
    evaluate_branches(branches, early, first_values);
    if (late <= early || !has_jumped_by(branches, first_values, late)) return DONE;
    if (++*found > MAX_BREAKPOINTS) return TOO_MANY_JUMPS;

    /* Bisect, down to neighbouring numbers. */
    for (double middle = (early + late) / 2.0; early < middle && middle < late; middle = (early + late) / 2.0) {
        if (has_jumped_by(branches, first_values, middle)) {
            late = middle;
        } else {
            early = middle;
        }
    }
    span->end = late;
    span->dt = lesser(late - span->start, span->dt);
    return DONE;
}

/* Likewise, for a subsystem's own jumps. */
EVENSTEP_HELPER enum status cut_at_jump(struct flow *flow, const double *state, struct span *span) {
    const struct subsystem *system = flow->system;
    const struct branches branches = {system->branches, system->branch_count, flow->fixed, flow->lines, flow->argument, system->places.count};
    copy(flow->argument, state, system->places.count);
    return cut_at_branches(branches, span, &flow->breakpoints);
}
