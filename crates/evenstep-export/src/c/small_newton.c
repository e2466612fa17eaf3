/* Newton's method for a small system, with no pivoting. It gives up if anything looks doubtful.
 * The unknowns go by state, and then by stage. */

/* Fills the residual, and says whether it is within these two multiples of its own rounding error. */
static void measure_small(struct solver *solver, const double *state, double h, int *is_solved, int *is_near) {
    *is_solved = 1;
    *is_near = 1;
    for (int unknown = 0; unknown < solver->unknowns; unknown++) {
        const int index = solver->shape->first + unknown / STAGES;
        const double value = solver->stages[unknown % STAGES][index];
        double rounding = size_of(state[index]) + size_of(value);
        double residual = state[index] - value;
        for (int other = 0; other < STAGES; other++) {
            const double weight = h * TABLEAU[unknown % STAGES * STAGES + other];
            const double rate = solver->linearised[other][index];
            const double bound = solver->linearised[other][solver->states + index];
            residual = fused(weight, rate, residual);
            rounding = fused(size_of(weight), size_of(is_finite(bound) ? bound : rate), rounding);
        }
        solver->residual[unknown] = residual;
        *is_solved &= size_of(residual) < fused(SOLVED * DBL_EPSILON, rounding, SOLVED * DBL_MIN);
        *is_near &= size_of(residual) < fused(STALLED * DBL_EPSILON, rounding, STALLED * DBL_MIN);
    }
}

/* Factorises I - h*A*J, with the pivots' reciprocals on the diagonal. Says whether its determinant is positive. */
static int factorise_small(struct solver *solver, double h) {
    const struct jacobian *shape = solver->shape;
    const int *is_nonzero = shape->is_nonzero.items;
    const int size = solver->unknowns;
    double *matrix = solver->matrix;
    for (int i = 0; i < size * size; i++) matrix[i] = i % (size + 1) == 0;
    for (int entry = 0; entry < shape->rows.count; entry++) {
        const int first_row = (shape->rows.items[entry] - shape->first) * STAGES;
        const int first_column = (shape->columns.items[entry] - shape->first) * STAGES;
        if (first_row < 0 || first_column < 0) continue;
        for (int pair = 0; pair < STAGES * STAGES; pair++) {
            const int row = first_row + pair / STAGES;
            const int column = first_column + pair % STAGES;
            const double slope = slopes_at(solver, pair % STAGES)[entry];
            matrix[row * size + column] = fused(-(h * TABLEAU[pair]), slope, row == column);
        }
    }
    int is_positive = 1;
    for (int pivot = 0; pivot < size; pivot++) {
        double *above = matrix + pivot * size;
        is_positive ^= has_sign(above[pivot]);
        above[pivot] = 1.0 / above[pivot];
        for (int row = pivot + 1; row < size; row++) {
            double *own = matrix + row * size;
            if (!is_nonzero[row * size + pivot]) continue;
            own[pivot] *= above[pivot];
            for (int column = pivot + 1; column < size; column++) {
                if (is_nonzero[pivot * size + column]) own[column] = fused(-own[pivot], above[column], own[column]);
            }
        }
    }
    return is_positive;
}

/* Solves for the residual, by forward and back substitution. */
static void substitute_small(const struct solver *solver, double *values) {
    const int *is_nonzero = solver->shape->is_nonzero.items;
    const int size = solver->unknowns;
    copy(values, solver->residual, size);
    for (int row = 0; row < size; row++) {
        for (int entry = row * size; entry < row * size + row; entry++) {
            if (is_nonzero[entry]) values[row] = fused(-solver->matrix[entry], values[entry - row * size], values[row]);
        }
    }
    for (int row = size - 1; row >= 0; row--) {
        for (int entry = row * size + size - 1; entry > row * size + row; entry--) {
            if (is_nonzero[entry]) values[row] = fused(-solver->matrix[entry], values[entry - row * size], values[row]);
        }
        values[row] *= solver->matrix[row * size + row];
    }
}

/* On success, the states that are solved for have their new values. */
static int solve_small(struct solver *solver, double *state, struct span span) {
    const int first = solver->shape->first;
    start_from(solver, state);
    for (int iteration = 0; iteration < CAUTIOUS_ITERATIONS; iteration++) {
        int is_solved;
        int is_near;
        linearise_stages(solver, span);
        for (int stage = 0; stage < STAGES; stage++) {
            for (int i = 0; i < solver->shape->divisors; i++) {
                if (divisors_at(solver, stage)[i] * solver->old_divisors[i] < 0.0) return 0;
            }
        }
        measure_small(solver, state, span.dt, &is_solved, &is_near);
        if (iteration > 0) substitute_small(solver, solver->simplified);
        if (iteration > 0 && is_solved) {
            for (int i = first; i < solver->states; i++) {
                state[i] = solved_value(solver, i, state[i], solver->simplified + (i - first) * STAGES);
            }
            return 1;
        }

        /* The determinant is negative only past a fold, where the root may belong to another branch. */
        const double last_size = largest(solver->correction, solver->unknowns);
        if (!factorise_small(solver, span.dt)) return 0;
        substitute_small(solver, solver->correction);
        if (iteration > 0 && !is_near && !is_contracting(solver, last_size, state)) return 0;
        for (int unknown = 0; unknown < solver->unknowns; unknown++) {
            solver->stages[unknown % STAGES][first + unknown / STAGES] += solver->correction[unknown];
        }
    }
    return 0;
}
