/* One step of a subsystem, with the outputs of the blocks held. */

static enum status advance_in_pieces(struct flow *flow, double *state, struct span remainder) {
    for (;;) {
        struct span piece = remainder;
        EVENSTEP_TRY(cut_at_jump(flow, state, &piece));
#if EVENSTEP_HAS_DELAYS
        double start[MOST_STATES] = {0};
        copy(start, state, flow->system->places.count);
        EVENSTEP_TRY(take_piece(flow, state, piece));
        add_piece(flow, piece, start, state);
#else
        EVENSTEP_TRY(take_piece(flow, state, piece));
#endif
        if (piece.end == remainder.end) return DONE;
        remainder = (struct span){piece.end, remainder.end, remainder.dt - piece.dt};
    }
}

static enum status advance_subsystem(const struct subsystem *system, run_type *run, struct span span, const struct line *lines, struct trail *trail) {
    const struct list places = system->places;
    struct flow flow = {.lines = lines, .trail = trail};
    double state[MOST_STATES] = {0};
    begin_flow(&flow, system, run, state);
#if EVENSTEP_HAS_EVENTS
    const int is_first = run->tick == 0 && span.start == time_at(0);
    EVENSTEP_TRY(system->events ? advance_with_events(&flow, state, run->cells, span, is_first)
                                : advance_in_pieces(&flow, state, span));
#else
    EVENSTEP_TRY(advance_in_pieces(&flow, state, span));
#endif
    if (!are_finite(state, places.count)) return NOT_FINITE;
    for (int i = 0; i < places.count; i++) run->cells[places.items[i]] = state[i];
    return DONE;
}
