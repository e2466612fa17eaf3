/* An explicit Runge-Kutta method, in which each stage reads only the one before. */

static enum status take_piece(struct flow *flow, double *state, struct span span) {
    const int states = flow->system->places.count;
    double stage[MOST_STATES] = {0};
    double rates[MOST_STATES] = {0};
    double weighted[MOST_STATES] = {0};
    flow->interior = interior_of(span);
    for (int index = 0; index < STAGES; index++) {
        copy(stage, state, states);
        if (index > 0) add_scaled(flow, stage, 0, states, span.dt * NODES[index], rates);
        evaluate_motion(flow, stage, time_in(span, NODES[index]), rates);
        for (int i = 0; i < states; i++) {
            weighted[i] = index == 0 ? rates[i] : fused(rates[i], WEIGHTS[index], weighted[i]);
        }
    }
    add_scaled(flow, state, 0, states, span.dt / DIVISOR, weighted);
    return DONE;
}
