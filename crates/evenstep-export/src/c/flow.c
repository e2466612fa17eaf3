/* The plant within one step: its rates, and the jumps in them whose times are known ahead. */

struct jacobian;
struct event_logic;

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

/* The first time that is surely in the step from t. */
static double just_after(double t) { return t + (size_of(t) * (8.0 * DBL_EPSILON) + 1e-100); }

static struct interior interior_of(struct span span) {
    return (struct interior){just_after(span.start), -just_after(-span.end)};
}

static double nearest_in(struct interior interior, double t) {
    return t < interior.first ? interior.first : lesser(interior.last, t);
}

/* The ends are the clock's own times. */
static double time_in(struct span span, double fraction) {
    if (fraction == 0.0) return span.start;
    return fraction == 1.0 ? span.end : span.dt * fraction + span.start;
}

static void evaluate_rates(struct flow *flow, const double *state, double t, double *rates) {
    const double times[2] = {t, nearest_in(flow->interior, t)};
    copy(flow->argument, state, flow->system->places.count);
    flow->system->rates(flow->fixed, times, flow->argument, rates);
}

/* Advances the states from `first` up to `end` by h times their rates, which start with that of `first`. */
static void add_scaled(const struct flow *flow, double *state, int first, int end, double h, const double *rates) {
    for (int i = first; i < end; i++) {
        if (!flow->is_held[i]) state[i] = fused(h * flow->factors[i], rates[i - first], state[i]);
    }
}

/* A branch that is NaN on both sides is not in use. */
static int are_same_branches(const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++) {
        if (a[i] != b[i] && !(is_nan(a[i]) && is_nan(b[i]))) return 0;
    }
    return 1;
}

static int has_jumped_by(const struct flow *flow, const double *first_branches, double t) {
    const double times[2] = {t, 0.0};
    double branches[MOST_BRANCHES] = {0};
    flow->system->branches(flow->fixed, times, flow->argument, branches);
    return !are_same_branches(branches, first_branches, flow->system->branch_count);
}

/* Shortens a span to the part before its first timed jump. */
static enum status cut_at_jump(struct flow *flow, const double *state, struct span *span) {
    if (!flow->system->branches) return DONE;
    double early = interior_of(*span).first;
    double late = interior_of(*span).last;
    const double times[2] = {early, 0.0};
    double first_branches[MOST_BRANCHES] = {0};
    copy(flow->argument, state, flow->system->places.count);
    flow->system->branches(flow->fixed, times, flow->argument, first_branches);
    if (late <= early || !has_jumped_by(flow, first_branches, late)) return DONE;
    if (++flow->breakpoints > MAX_BREAKPOINTS) return TOO_MANY_JUMPS;

    /* Bisect, down to neighbouring doubles. */
    for (double middle = (early + late) / 2.0; early < middle && middle < late; middle = (early + late) / 2.0) {
        if (has_jumped_by(flow, first_branches, middle)) {
            late = middle;
        } else {
            early = middle;
        }
    }
    span->end = late;
    span->dt = lesser(late - span->start, span->dt);
    return DONE;
}
