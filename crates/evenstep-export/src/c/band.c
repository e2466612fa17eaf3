/* Gaussian elimination with partial pivoting, of the solver's matrix as a band. */

static int fewer(int a, int b) { return a < b ? a : b; }

/* Row exchanges widen the upper band to twice the reach. */
static int band_width(const struct solver *solver) { return fewer(3 * solver->shape->reach + 1, solver->unknowns); }

static double *band_entry(struct solver *solver, int row, int column) {
    return solver->matrix + row * band_width(solver) + column - (row - fewer(row, solver->shape->reach));
}

/* Fails if the matrix is singular. */
static int factorise_band(struct solver *solver) {
    for (int k = 0; k < solver->unknowns; k++) {
        const int end = fewer(k + solver->shape->reach + 1, solver->unknowns);
        const int length = fewer(2 * solver->shape->reach + 1, solver->unknowns - k);
        int best = k;
        for (int row = k + 1; row < end; row++) {
            if (size_of(*band_entry(solver, row, k)) > size_of(*band_entry(solver, best, k))) best = row;
        }
        solver->pivots[k] = best;
        double *upper = band_entry(solver, k, k);
        double *chosen = band_entry(solver, best, k);
        for (int i = 0; i < length; i++) {
            const double old = upper[i];
            upper[i] = chosen[i];
            chosen[i] = old;
        }
        if (upper[0] == 0.0 || !is_finite(upper[0])) return 0;
        for (int row = k + 1; row < end; row++) {
            double *own = band_entry(solver, row, k);
            if (own[0] == 0.0) continue;
            own[0] /= upper[0];
            for (int i = 1; i < length; i++) own[i] = fused(-own[0], upper[i], own[i]);
        }
    }
    return 1;
}

/* Each row exchange and each negative pivot flips the sign. */
static int has_negative_determinant(struct solver *solver) {
    int is_negative = 0;
    for (int k = 0; k < solver->unknowns; k++) {
        is_negative ^= (solver->pivots[k] != k) != (*band_entry(solver, k, k) < 0.0);
    }
    return is_negative;
}

/* Replaces a right-hand side by the solution. */
static void substitute_band(struct solver *solver, double *values) {
    for (int k = 0; k < solver->unknowns; k++) {
        const double chosen = values[solver->pivots[k]];
        values[solver->pivots[k]] = values[k];
        values[k] = chosen;
        for (int row = k + 1; row < fewer(k + solver->shape->reach + 1, solver->unknowns); row++) {
            values[row] = fused(-*band_entry(solver, row, k), chosen, values[row]);
        }
    }
    for (int k = solver->unknowns - 1; k >= 0; k--) {
        const double *row = band_entry(solver, k, k);
        const int length = fewer(2 * solver->shape->reach + 1, solver->unknowns - k);
        for (int i = 1; i < length; i++) values[k] = fused(-row[i], values[k + i], values[k]);
        values[k] /= row[0];
    }
}
