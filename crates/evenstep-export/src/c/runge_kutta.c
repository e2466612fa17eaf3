/* An explicit Runge-Kutta method. Each stage's row of TABLEAU has an entry for each stage before it. */

static enum status take_piece(struct flow *flow, double *state, struct span span) {
    const int states = flow->system->places.count;
    const double *entry = TABLEAU;
    double stage[MOST_STATES] = {0};
    double kept[KEPT_STAGES][MOST_STATES] = {{0}};
    double weighted[MOST_STATES] = {0};
    flow->interior = interior_of(span);
    for (int index = 0; index < STAGES; index++) {
        double *rates = kept[index % KEPT_STAGES];
        copy(stage, state, states);
        for (int earlier = 0; earlier < index; earlier++, entry++) {
            if (*entry == 0) continue;
            add_scaled(flow, stage, 0, states, span.dt * *entry, kept[earlier % KEPT_STAGES]);
        }
        evaluate_motion(flow, stage, time_in(span, NODES[index]), rates);
        if (WEIGHTS[index] == 0) continue;
        for (int i = 0; i < states; i++) {
            weighted[i] =
                index == 0 ? rates[i] * WEIGHTS[0] : fused(rates[i], WEIGHTS[index], weighted[i]);
        }
    }
    add_scaled(flow, state, 0, states, span.dt / DIVISOR, weighted);
    return DONE;
}
