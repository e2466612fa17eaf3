/* One step of the plant, with the outputs of the blocks held. */

static enum status advance_in_pieces(struct flow *flow, double *state, struct span remainder) {
    for (;;) {
        struct span piece = remainder;
        EVENSTEP_TRY(cut_at_jump(flow, state, &piece));
        EVENSTEP_TRY(take_piece(flow, state, piece));
        if (piece.end == remainder.end) return DONE;
        remainder = (struct span){piece.end, remainder.end, remainder.dt - piece.dt};
    }
}

static enum status advance_subsystem(const struct subsystem *system, const double *fixed, double *cell, uint64_t tick) {
    const struct span span = {time_at(tick), time_at(tick + 1), CLOCK.dt};
    const struct list places = system->places;
    const double no_times[2] = {0.0, 0.0};
    struct flow flow = {.system = system, .fixed = fixed};
    double state[MOST_STATES] = {0};
    for (int i = 0; i < places.count; i++) state[i] = cell[places.items[i]];
    for (int i = 0; i < PLANT_READS.count; i++) flow.argument[places.count + i] = cell[PLANT_READS.items[i]];
    system->factors(fixed, no_times, flow.argument, flow.factors);
#if EVENSTEP_HAS_EVENTS
    EVENSTEP_TRY(system->events ? advance_with_events(&flow, state, cell, span, tick == 0)
                                : advance_in_pieces(&flow, state, span));
#else
    EVENSTEP_TRY(advance_in_pieces(&flow, state, span));
#endif
    if (!are_finite(state, places.count)) return NOT_FINITE;
    for (int i = 0; i < places.count; i++) cell[places.items[i]] = state[i];
    return DONE;
}
