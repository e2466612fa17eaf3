/* The stage equations of an implicit method: Y_i = y + h * sum of a_ij * f(Y_j). */

/* A residual of so many times its own rounding error is 0; or of so many, once it stops shrinking. */
static const double SOLVED = 2.0;
static const double STALLED = 1024.0;
enum { CAUTIOUS_ITERATIONS = 12 };

struct jacobian {
    /* Of each entry that can be nonzero. */
    struct list rows;
    struct list columns;
    int divisors;
    /* States before this one are not solved for: the positions, in an implicit kick. */
    int first;
    /* Where each solved state's stages start among the unknowns, and how far from the diagonal the matrix reaches. */
    struct list places;
    int reach;
    /* For a small system, by rows, whether the factors can be nonzero. Otherwise it is empty. */
    struct list is_nonzero;
};

struct solver {
    struct flow *flow;
    const struct jacobian *shape;
    int states;
    int unknowns;
    double stages[STAGES][MOST_STATES];
    /* The stages for the longest part of the step that is solved so far. */
    double partial[STAGES][MOST_STATES];
    /* By stage: the rates, bounds on their rounding, the Jacobian's entries, and what the rates divide by. */
    double linearised[STAGES][MOST_LINEARISED];
    double old_divisors[MOST_DIVISORS];
    int has_old_divisors;
    double residual[MOST_UNKNOWNS];
    double correction[MOST_UNKNOWNS];
    /* The correction that the previous iteration's matrix would give. */
    double simplified[MOST_UNKNOWNS];
    double matrix[MOST_ENTRIES];
    int pivots[MOST_UNKNOWNS];
};

static const double *slopes_at(const struct solver *solver, int stage) {
    return solver->linearised[stage] + 2 * solver->states;
}

static const double *divisors_at(const struct solver *solver, int stage) {
    return slopes_at(solver, stage) + solver->shape->rows.count;
}

static void linearise_at(struct solver *solver, const double *state, double t, double *into) {
    const struct flow *flow = solver->flow;
    evaluate_rates(solver->flow, state, t, into);
    if (!flow->is_any_held) return;
    for (int i = 0; i < solver->states; i++) {
        if (flow->is_held[i]) into[i] = 0.0;
    }
    for (int entry = 0; entry < solver->shape->rows.count; entry++) {
        if (flow->is_held[solver->shape->rows.items[entry]]) into[2 * solver->states + entry] = 0.0;
    }
}

static void linearise_stages(struct solver *solver, struct span span) {
    for (int stage = 0; stage < STAGES; stage++) {
        linearise_at(solver, solver->stages[stage], time_in(span, NODES[stage]), solver->linearised[stage]);
    }
    if (!solver->has_old_divisors) copy(solver->old_divisors, divisors_at(solver, 0), solver->shape->divisors);
    solver->has_old_divisors = 1;
}

static void start_from(struct solver *solver, const double *guess) {
    for (int stage = 0; stage < STAGES; stage++) copy(solver->stages[stage], guess, solver->states);
    solver->has_old_divisors = 0;
}

static void copy_stages(const struct solver *solver, double to[][MOST_STATES], double from[][MOST_STATES]) {
    for (int stage = 0; stage < STAGES; stage++) copy(to[stage], from[stage], solver->states);
}

/* One state after the step, from its value at each stage and the last corrections to those. */
static double solved_value(const struct solver *solver, int index, double old, const double *corrections) {
    if (IS_LAST_STAGE_RESULT) return solver->stages[STAGES - 1][index] + corrections[STAGES - 1];
    double sum = 0.0;
    for (int stage = 0; stage < STAGES; stage++) {
        const double term = INCREMENTS[stage] * ((solver->stages[stage][index] - old) + corrections[stage]);
        sum = stage == 0 ? term : sum + term;
    }
    return old + sum;
}

/* In size. Any NaN is left out. */
static double largest(const double *values, int count) {
    double most = 0.0;
    for (int i = 0; i < count; i++) most = greater(size_of(values[i]), most);
    return most;
}

/* Near a root, corrections shrink fast and the Jacobian changes little. Then that root is the only one near. */
static int is_contracting(const struct solver *solver, double last_size, const double *state) {
    const double size = largest(solver->correction, solver->unknowns);
    double surprise = 0.0;
    for (int i = 0; i < solver->unknowns; i++) {
        surprise = greater(size_of(solver->correction[i] - solver->simplified[i]), surprise);
    }
    const double noise = STALLED * DBL_EPSILON * largest(state, solver->states);
    return size <= noise || (size <= last_size / 4.0 && surprise <= size / 2.0);
}
