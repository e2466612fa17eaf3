/* A splitting method: kicks move the velocities by the forces, and drifts move the positions. */

static enum status take_piece(struct flow *flow, double *state, struct span span) {
    const int states = flow->system->places.count;
    const int positions = flow->system->positions;
    double forces[MOST_STATES] = {0};
    double elapsed = 0.0;
    flow->interior = interior_of(span);
    /* An implicit kick of a force that ignores velocity differs only in its time. */
    if (IS_KICK_IMPLICIT) span.start = span.end;
    for (int i = 0; i <= DRIFT_COUNT; i++) {
        if (KICKS[i] != 0.0) {
            const double t = time_in(span, i < DRIFT_COUNT ? elapsed : 1.0);
            double stage[MOST_STATES] = {0};
            copy(stage, state, states);
            /* Verlet's second force needs the end velocity. Repeating the first kick predicts that well enough. */
            if (!flow->system->is_separable && i > 0 && KICKS[0] != 0.0) {
                add_scaled(flow, stage, positions, states, span.dt * KICKS[i], forces);
            }
            evaluate_rates(flow, stage, t, forces);
            add_scaled(flow, state, positions, states, span.dt * KICKS[i], forces);
        }
        if (i < DRIFT_COUNT) {
            add_scaled(flow, state, 0, positions, span.dt * DRIFTS[i], state + positions);
            elapsed += DRIFTS[i];
        }
    }
    return DONE;
}
