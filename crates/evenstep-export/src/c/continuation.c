/* Follows the root of a hard step as that step grows from 0, around any folds (pseudo-arclength continuation). */

enum { MAX_MOVES = 5000, MAX_CORRECTIONS = 8 };
/* Lengths are relative to the size of each unknown. */
static const double SHORTEST_MOVE = 1e-12;
static const double FIRST_MOVE = 0.25;
static const double ON_PATH = 1e-6;
static const double NUDGE = 1e-6;
static const double LEAST_SIZE = 1e-9;

struct path {
    struct solver *solver;
    const double *state;
    struct span span;
    /* Where it starts, and the y of the stage equations, which goes from there to the old state. */
    double origin[MOST_STATES];
    double base[MOST_STATES];
    /* The fraction of the step at the last point that was found, and the direction from there. */
    double fraction;
    double tangent[MOST_UNKNOWNS];
    double fraction_tangent;
    /* By unknown: how it moves with the fraction, and its greatest size so far. */
    double slopes[MOST_UNKNOWNS];
    double sizes[MOST_UNKNOWNS];
};

static double path_dot(const struct path *path, const double *a, double a_fraction, const double *b, double b_fraction) {
    double sum = -0.0;
    for (int i = 0; i < path->solver->unknowns; i++) sum += (a[i] / path->sizes[i]) * (b[i] / path->sizes[i]);
    return sum + (a_fraction / path->fraction) * (b_fraction / path->fraction);
}

/* Where a rate is infinite, moves its state that way until it is not. */
static int choose_origin(struct path *path) {
    struct solver *solver = path->solver;
    double *rates = solver->linearised[0];
    copy(path->origin, path->state, solver->states);
    for (double distance = DBL_EPSILON; is_finite(distance); distance *= 2.0) {
        int has_moved = 0;
        linearise_at(solver, path->origin, path->span.start, rates);
        for (int i = 0; i < solver->states; i++) {
            if (!(size_of(rates[i]) > DBL_MAX)) continue;
            path->origin[i] += rates[i] < 0.0 ? -distance : distance;
            has_moved = 1;
        }
        if (!has_moved) return 1;
    }
    return 0;
}

static void set_base(struct path *path, double fraction) {
    for (int i = 0; i < path->solver->states; i++) {
        path->base[i] = path->state[i] + (1.0 - fraction) * (path->origin[i] - path->state[i]);
    }
}

/* Says whether the stage equations have a finite value. */
static int evaluate_path(struct path *path, double fraction) {
    const struct span part = leading_part(path->span, fraction);
    set_base(path, fraction);
    linearise_stages(path->solver, part);
    return !has_crossed_pole(path->solver) && !is_nan(measure_residual(path->solver, path->base, part.dt, DBL_MIN));
}

/* Finds Newton's correction at a fixed fraction, and how the root moves with the fraction. */
static int linearise_path(struct path *path, double fraction) {
    struct solver *solver = path->solver;
    const double nudge = NUDGE * fraction;
    if (!evaluate_path(path, fraction - nudge)) return 0;
    copy(path->slopes, solver->residual, solver->unknowns);
    if (!evaluate_path(path, fraction) || !factorise(solver, path->span.dt * fraction)) return 0;
    for (int i = 0; i < solver->unknowns; i++) path->slopes[i] = (solver->residual[i] - path->slopes[i]) / nudge;
    solve_for_residual(solver, solver->correction);
    substitute_band(solver, path->slopes);
    return 1;
}

/* Makes the solver's stages the last point of the path, and finds the direction from there. */
static void accept_point(struct path *path, double fraction) {
    struct solver *solver = path->solver;
    copy_stages(solver, solver->partial, solver->stages);
    path->fraction = fraction;
    for (int stage = 0; stage < STAGES; stage++) {
        for (int index = solver->shape->first; index < solver->states; index++) {
            double *size = &path->sizes[unknown_of(solver, index, stage)];
            *size = greater(size_of(path->state[index]), greater(size_of(solver->stages[stage][index]), *size));
        }
    }
    const double least = greater(LEAST_SIZE * largest(path->sizes, solver->unknowns), DBL_MIN);
    for (int i = 0; i < solver->unknowns; i++) {
        path->sizes[i] = greater(path->sizes[i], least);
        path->tangent[i] = fraction * path->slopes[i];
    }
    /* The fraction falls exactly where the determinant is negative: between two folds. */
    const double sign = has_negative_determinant(solver) ? -1.0 : 1.0;
    path->fraction_tangent = sign * fraction / root_of(path_dot(path, path->tangent, fraction, path->tangent, fraction));
    for (int i = 0; i < solver->unknowns; i++) path->tangent[i] = path->fraction_tangent * path->slopes[i];
}

/* Shortens the step until Newton's method converges at once from the origin. */
static int find_first_point(struct path *path) {
    for (double fraction = 1.0 / 16.0; fraction >= DBL_MIN; fraction /= 16.0) {
        start_from(path->solver, path->origin);
        set_base(path, fraction);
        if (newton(path->solver, path->base, leading_part(path->span, fraction), CAUTIOUS)) {
            if (!linearise_path(path, fraction)) return 0;
            accept_point(path, fraction);
            return 1;
        }
    }
    return 0;
}

/* Puts the stages this far along the tangent, and returns the fraction there. */
static double predict_point(struct path *path, double length) {
    struct solver *solver = path->solver;
    copy_stages(solver, solver->stages, solver->partial);
    copy(solver->correction, path->tangent, solver->unknowns);
    apply_correction(solver, length);
    return path->fraction + length * path->fraction_tangent;
}

/* Tries a move of this length, and accepts it if it surely ends on the same path. */
static int move_along_path(struct path *path, double length) {
    struct solver *solver = path->solver;
    double fraction = predict_point(path, length);
    double limit = lesser(length, 1.0) / 2.0;
    for (int attempt = 0; attempt < MAX_CORRECTIONS; attempt++) {
        if (!(0.0 < fraction && fraction < 1.0 && linearise_path(path, fraction))) return 0;
        /* The change in the fraction that keeps the correction at right angles to the tangent. */
        const double shift = -path_dot(path, path->tangent, path->fraction_tangent, solver->correction, 0.0) /
                             path_dot(path, path->tangent, path->fraction_tangent, path->slopes, 1.0);
        for (int i = 0; i < solver->unknowns; i++) solver->correction[i] += shift * path->slopes[i];
        const double size = root_of(path_dot(path, solver->correction, shift, solver->correction, shift));
        if (size <= greater(ON_PATH * lesser(length, 1.0), SHORTEST_MOVE)) {
            accept_point(path, fraction);
            return 1;
        }
        if (!(size <= limit)) return 0;
        apply_correction(solver, 1.0);
        fraction += shift;
        limit = size / 2.0;
    }
    return 0;
}

static int follow_path(struct solver *solver, const double *state, struct span span) {
    struct path path = {.solver = solver, .state = state, .span = span};
    double length = FIRST_MOVE;
    if (!choose_origin(&path) || !find_first_point(&path)) return 0;
    for (int move = 0; move < MAX_MOVES; move++) {
        /* A move that would pass the whole step ends exactly there. */
        const double to_end = (1.0 - path.fraction) / path.fraction_tangent;
        if (0.0 < to_end && to_end <= length) {
            predict_point(&path, to_end);
            if (newton(solver, state, span, CAUTIOUS)) return 1;
            length = to_end / 2.0;
        }
        if (move_along_path(&path, length)) {
            length *= 2.0;
        } else if (length > SHORTEST_MOVE) {
            length /= 4.0;
        } else {
            return 0;
        }
    }
    return 0;
}
