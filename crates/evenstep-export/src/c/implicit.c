/* An implicit method: it tries each way of solving the stages, from the quickest to the most thorough. */

static int solve_with_care(struct solver *solver, double *state, struct span span) {
    int is_solved = solve_in_strides(solver, state, span) || follow_path(solver, state, span);
    for (int search = PATIENT; search <= GRADED && !is_solved; search++) {
        start_from(solver, state);
        is_solved = newton(solver, state, span, (enum search)search);
    }
    if (!is_solved) return 0;
    for (int i = solver->shape->first; i < solver->states; i++) {
        state[i] = solved_value(solver, i, state[i], solver->correction + unknown_of(solver, i, 0));
    }
    return 1;
}

/* If it fails, the state is as it was. */
static enum status take_piece(struct flow *flow, double *state, struct span span) {
    const struct jacobian *shape = flow->system->jacobian;
    const int states = flow->system->places.count;
    struct solver solver = {.flow = flow, .shape = shape, .states = states, .unknowns = shape->places.count * STAGES};
    double next[MOST_STATES] = {0};
    flow->interior = interior_of(span);
    copy(next, state, states);
    const int is_small = shape->is_nonzero.count > 0;
    if (!(is_small && solve_small(&solver, next, span)) && !solve_with_care(&solver, next, span)) return UNSOLVED;
    add_scaled(flow, next, 0, shape->first, span.dt, next + shape->first);
    /* Pivoting can leave rounding in a state whose rate is 0. */
    for (int i = 0; i < states; i++) {
        if (!flow->is_held[i]) state[i] = next[i];
    }
    return DONE;
}
