/* The pieces into which events and timed jumps cut one step of a subsystem. A delay reads them afterwards. */

struct piece {
    struct span span;
    double start[MOST_STATES];
    double end[MOST_STATES];
    char is_held[MOST_STATES];
    /* By event, as its memory has it. */
    double rest_codes[MOST_RESTS];
};

struct trail {
    /* It may pass the room for pieces, and the step then fails. */
    int count;
    struct piece pieces[MOST_PIECES];
};

/* Gives the new piece, unless the flow has no trail or that is full. */
EVENSTEP_HELPER struct piece *add_piece(const struct flow *flow, struct span span, const double *start, const double *end) {
    if (!flow->trail || flow->trail->count++ >= MOST_PIECES) return 0;
    struct piece *piece = &flow->trail->pieces[flow->trail->count - 1];
    piece->span = span;
    copy(piece->start, start, flow->system->places.count);
    copy(piece->end, end, flow->system->places.count);
    for (int i = 0; i < flow->system->places.count; i++) piece->is_held[i] = flow->is_held[i];
    return piece;
}
