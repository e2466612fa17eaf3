/* Newton's method with care, for large systems and hard steps. The unknowns are in the band's order. */

enum search {
    /* It gives up early, so as not to end at a root that does not grow from the old state. */
    CAUTIOUS,
    /* Any root will do. */
    PATIENT,
    /* For a state that falls to 0 under a square root: no stage may cross 0. */
    SHRINKING,
    /* For states of very different sizes: the smallest may have the error of the largest. */
    GRADED
};
enum { MAX_ITERATIONS = 200, MAX_STRIDES = 200 };

static int unknown_of(const struct solver *solver, int index, int stage) {
    return solver->shape->places.items[index - solver->shape->first] + stage;
}

static struct span leading_part(struct span span, double fraction) {
    return (struct span){span.start, time_in(span, fraction), span.dt * fraction};
}

/* Whether something that the rates divide by has changed sign since the old state. */
static int has_crossed_pole(const struct solver *solver) {
    for (int stage = 0; stage < STAGES; stage++) {
        for (int i = 0; i < solver->shape->divisors; i++) {
            const double now = divisors_at(solver, stage)[i];
            const double old = solver->old_divisors[i];
            if ((old > 0.0 && now < 0.0) || (old < 0.0 && now > 0.0)) return 1;
        }
    }
    return 0;
}

/* Fills the residual, and gives its largest entry as a multiple of that entry's rounding error plus `least`. */
static double measure_residual(struct solver *solver, const double *state, double h, double least) {
    double most = 0.0;
    for (int index = solver->shape->first; index < solver->states; index++) {
        for (int stage = 0; stage < STAGES; stage++) {
            const double value = solver->stages[stage][index];
            double residual = state[index] - value;
            double rounding = size_of(state[index]) + size_of(value);
            for (int other = 0; other < STAGES; other++) {
                const double weight = h * TABLEAU[stage * STAGES + other];
                const double rate = solver->linearised[other][index];
                const double error = solver->linearised[other][solver->states + index];
                residual = fused(weight, rate, residual);
                rounding += size_of(weight * (is_finite(error) ? error : rate));
            }
            solver->residual[unknown_of(solver, index, stage)] = residual;
            if (!is_finite(residual)) return of_bits(EVENSTEP_NAN);
            most = greater(size_of(residual) / fused(DBL_EPSILON, rounding, least), most);
        }
    }
    return most;
}

static int is_solved_to_floor(struct solver *solver, const double *state, double h) {
    double size = 0.0;
    for (int stage = 0; stage < STAGES; stage++) size = greater(largest(solver->stages[stage], solver->states), size);
    return measure_residual(solver, state, h, greater(DBL_EPSILON * DBL_EPSILON * size, DBL_MIN)) <= STALLED;
}

/* Factorises I - h*A*J. An infinite slope is left out, since the matrix only steers the search. */
static int factorise(struct solver *solver, double h) {
    const struct jacobian *shape = solver->shape;
    fill(solver->matrix, 0.0, solver->unknowns * band_width(solver));
    for (int row = 0; row < solver->unknowns; row++) *band_entry(solver, row, row) = 1.0;
    for (int other = 0; other < STAGES; other++) {
        for (int entry = 0; entry < shape->rows.count; entry++) {
            const int row = shape->rows.items[entry];
            const int column = shape->columns.items[entry];
            const double slope = slopes_at(solver, other)[entry];
            if (fewer(row, column) < shape->first || !is_finite(slope)) continue;
            for (int stage = 0; stage < STAGES; stage++) {
                double *sum = band_entry(solver, unknown_of(solver, row, stage), unknown_of(solver, column, other));
                *sum += -h * TABLEAU[stage * STAGES + other] * slope;
            }
        }
    }
    return factorise_band(solver);
}

static void solve_for_residual(struct solver *solver, double *values) {
    copy(values, solver->residual, solver->unknowns);
    substitute_band(solver, values);
}

static void apply_correction(struct solver *solver, double factor) {
    for (int stage = 0; stage < STAGES; stage++) {
        for (int index = solver->shape->first; index < solver->states; index++) {
            solver->stages[stage][index] += factor * solver->correction[unknown_of(solver, index, stage)];
        }
    }
}

/* Cuts each correction that would take a stage across 0. Says whether all were lost in rounding already. */
static int keep_signs(struct solver *solver, const double *state) {
    int is_negligible = 1;
    for (int stage = 0; stage < STAGES; stage++) {
        for (int index = solver->shape->first; index < solver->states; index++) {
            const double value = solver->stages[stage][index];
            double *correction = &solver->correction[unknown_of(solver, index, stage)];
            is_negligible &= size_of(*correction) <= fused(DBL_EPSILON, size_of(state[index]) + size_of(value), DBL_MIN);
            if (*correction / value < -0.999 && value != 0.0) *correction = -0.999 * value;
        }
    }
    return is_negligible;
}

/* On success, the stages plus the correction solve the stage equations. */
static int newton(struct solver *solver, const double *state, struct span span, enum search search) {
    const int is_cautious = search == CAUTIOUS;
    const int iterations = is_cautious ? (int)CAUTIOUS_ITERATIONS : (int)MAX_ITERATIONS;
    double previous = of_bits(EVENSTEP_INFINITY);
    for (int iteration = 0; iteration < iterations; iteration++) {
        linearise_stages(solver, span);
        if (is_cautious && has_crossed_pole(solver)) return 0;
        const double excess = measure_residual(solver, state, span.dt, DBL_MIN);
        if (is_nan(excess)) {
            if (iteration == 0) return 0;
            /* The last correction left the rates' domain: take half of it back. */
            for (int i = 0; i < solver->unknowns; i++) solver->correction[i] *= 0.5;
            apply_correction(solver, -1.0);
            continue;
        }
        const int is_done = excess <= SOLVED || (excess <= STALLED && excess >= previous) ||
                            (search == GRADED && excess >= previous && is_solved_to_floor(solver, state, span.dt));
        if (iteration > 0) {
            solve_for_residual(solver, is_done ? solver->correction : solver->simplified);
            if (is_done) return 1;
        }
        if (!factorise(solver, span.dt) || (is_cautious && !is_done && has_negative_determinant(solver))) return 0;
        const double last_size = largest(solver->correction, solver->unknowns);
        solve_for_residual(solver, solver->correction);
        if (is_done || (search == SHRINKING && keep_signs(solver, state))) return 1;
        if (is_cautious && iteration > 0 && excess > STALLED && !is_contracting(solver, last_size, state)) return 0;
        apply_correction(solver, 1.0);
        previous = excess;
    }
    return 0;
}

/* Tries the whole step. Failing that, it solves a shorter one, whose root is the guess for a longer. */
static int solve_in_strides(struct solver *solver, const double *state, struct span span) {
    double reached = 0.0;
    double stride = 1.0;
    start_from(solver, state);
    copy_stages(solver, solver->partial, solver->stages);
    for (int attempt = 0; attempt < MAX_STRIDES; attempt++) {
        const double goal = lesser(reached + stride, 1.0);
        if (!newton(solver, state, leading_part(span, goal), CAUTIOUS)) {
            copy_stages(solver, solver->stages, solver->partial);
            stride = (goal - reached) / 4.0;
        } else if (goal < 1.0) {
            copy_stages(solver, solver->partial, solver->stages);
            reached = goal;
            stride *= 2.0;
        } else {
            return 1;
        }
    }
    return 0;
}
