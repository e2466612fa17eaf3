/* A step of a plant with delays. It follows their signals through the pieces that the subsystems have taken, and
 * cuts the step wherever any of those did, and at the signals' own jumps. */

/* The piece of one subsystem's trail that is being read. */
struct cursor {
    struct flow flow;
    const struct trail *trail;
    int piece;
    /* The times from the start of the step to those of the piece's ends. */
    double from;
    double to;
    /* At those ends, for Hermite's cubic. */
    double start_rates[MOST_STATES];
    double end_rates[MOST_STATES];
};

struct follower {
    run_type *run;
    const struct line *lines;
    struct span whole;
    struct cursor cursors[MOST_FOLLOWED];
    /* The plant's state, any of the events' memory, and then the inputs. */
    double argument[FOLLOWED_FIRST_INPUT + MOST_ARGUMENTS];
    /* The smooth part of the step that is being read, and the times from the start of the step to its ends. */
    struct span part;
    double from;
    double to;
    long breakpoints;
};

/* A moment of a part or a piece. At the ends, no interpolation is needed. */
struct moment {
    enum { AT_START, INSIDE, AT_END } place;
    double fraction;
};

static const struct piece *piece_of(const struct cursor *cursor) { return &cursor->trail->pieces[cursor->piece]; }

static struct span span_up_to(struct span span, double fraction) {
    const double dt = span.dt * fraction;
    return (struct span){span.start, dt + span.start, dt};
}

static void enter_piece(struct cursor *cursor, int number, double from, double whole_dt) {
    struct flow *flow = &cursor->flow;
    const struct piece *piece = &cursor->trail->pieces[number];
    cursor->piece = number;
    cursor->from = from;
    cursor->to = number + 1 == cursor->trail->count ? whole_dt : least_of(whole_dt, from + piece->span.dt);
    flow->is_any_held = 0;
    for (int i = 0; i < flow->system->places.count; i++) {
        flow->is_held[i] = piece->is_held[i];
        flow->is_any_held |= piece->is_held[i];
    }
    if (INTERPOLATES_BY_HERMITE) {
        flow->interior = interior_of(piece->span);
        evaluate_motion(flow, piece->start, piece->span.start, cursor->start_rates);
        evaluate_motion(flow, piece->end, piece->span.end, cursor->end_rates);
    }
}

/* The method's dense output: a shorter step of its own, Hermite's cubic, or the chord. */
static void interpolate(struct cursor *cursor, struct moment moment, double *state) {
    const struct piece *piece = piece_of(cursor);
    const int states = cursor->flow.system->places.count;
    const double fraction = moment.fraction;
    const double left = 1.0 - fraction;
    copy(state, moment.place == AT_END ? piece->end : piece->start, states);
    if (moment.place != INSIDE) return;
    if (INTERPOLATES_BY_STEP && take_piece(&cursor->flow, state, span_up_to(piece->span, fraction)) == DONE) return;
    const double along = INTERPOLATES_BY_HERMITE ? (fraction * fraction) * (1.0 + (left + left)) : fraction;
    for (int i = 0; i < states; i++) state[i] = fused(along, piece->end[i] - piece->start[i], piece->start[i]);
    if (INTERPOLATES_BY_HERMITE) {
        const double bulge = piece->span.dt * (fraction * left);
        add_scaled(&cursor->flow, state, 0, states, bulge * left, cursor->start_rates);
        add_scaled(&cursor->flow, state, 0, states, -(bulge * fraction), cursor->end_rates);
    }
}

/* A moment of the part as one of a subsystem's piece, which may be longer. */
static struct moment moment_in_piece(const struct follower *follower, const struct cursor *cursor, struct moment moment) {
    const int shares_start = follower->from == cursor->from;
    const int shares_end = follower->to == cursor->to;
    if ((shares_start || moment.place == AT_END) && (shares_end || moment.place == AT_START)) return moment;
    if (!(cursor->to > cursor->from)) return (struct moment){AT_START, 0.0};
    const double elapsed = moment.place == AT_START ? follower->from
                           : moment.place == AT_END ? follower->to
                                                    : follower->from + moment.fraction * follower->part.dt;
    return (struct moment){INSIDE, (elapsed - cursor->from) / (cursor->to - cursor->from)};
}

/* Puts the state at a moment of the part among the arguments. */
static void gather(struct follower *follower, struct moment moment) {
    for (int i = 0; i < FOLLOWED.count; i++) {
        struct cursor *cursor = &follower->cursors[i];
        const struct subsystem *system = cursor->flow.system;
        double state[MOST_STATES] = {0};
        interpolate(cursor, moment_in_piece(follower, cursor, moment), state);
        for (int own = 0; own < system->places.count; own++) follower->argument[system->places.items[own]] = state[own];
#if EVENSTEP_HAS_EVENTS
        for (int event = 0; system->events && event < system->events->event_count; event++) {
            const int place = system->events->events[event].memory + 1 - HELD_SIGNALS;
            if (place < FOLLOWED_FIRST_INPUT) follower->argument[place] = piece_of(cursor)->rest_codes[event];
        }
#endif
    }
}

/* The signal of one history, at a fraction of the part. */
static double signal_at(struct follower *follower, int history, double fraction) {
    const struct span part = follower->part;
    const struct moment moment = {fraction == 0.0 ? AT_START : fraction == 1.0 ? AT_END : INSIDE, fraction};
    const double t = time_in(part, fraction);
    const double times[2] = {t, nearest_in(interior_of(part), t)};
    double values[FOLLOWED_VALUES] = {0};
    gather(follower, moment);
    read_lines(follower->lines, t, follower->argument + FOLLOWED_FIRST_INPUT);
    followed_values(follower->run->fixed, times, follower->argument, values);
    return values[FOLLOWED_VALUES - HISTORY_COUNT + history];
}

static struct samples samples_between(struct follower *follower, int history, double from, double to) {
    struct samples samples;
    for (int quarter = 0; quarter <= 4; quarter++) {
        samples.at[quarter] = signal_at(follower, history, quarter == 4 ? to : from + quarter / 4.0 * (to - from));
    }
    return samples;
}

/* Narrows two fractions of the part to those on either side of the first break between them. */
static void locate_break(struct follower *follower, int history, double *from, double *to) {
    const double noise = noise_of(&HISTORIES[history], follower->run);
    int ambiguous = 0;
    for (int bisection = 0; bisection < 40; bisection++) {
        const double middle = (*from + *to) / 2.0;
        const int is_early = have_break(samples_between(follower, history, *from, middle), noise);
        const int is_late = have_break(samples_between(follower, history, middle, *to), noise);
        /* Where both halves keep showing a break, the signal is noise. */
        ambiguous += is_early && is_late;
        if (!(is_early || is_late) || ambiguous > 4) {
            *from = *to = middle;
            return;
        }
        *(is_early ? to : from) = middle;
    }
}

/* Adds the part to one history, cut at up to four kinks or jumps. */
static enum status add_around_breaks(struct follower *follower, int number) {
    const struct history *history = &HISTORIES[number];
    const struct span part = follower->part;
    struct samples samples = samples_between(follower, number, 0.0, 1.0);
    double from = 0.0;
    double start = part.start;
    for (int found = 0; found < 4 && have_break(samples, noise_of(history, follower->run)); found++) {
        double before = from;
        double after = 1.0;
        locate_break(follower, number, &before, &after);
        const double end = least_of(part.end, part.start + after * part.dt);
        EVENSTEP_TRY(add_samples(history, follower->run, start, end, samples_between(follower, number, from, before)));
        samples = samples_between(follower, number, after, 1.0);
        from = after;
        start = end;
    }
    return add_samples(history, follower->run, start, part.end, samples);
}

/* Reads a span in which no subsystem is cut. It lies between two times since the step began. */
static enum status follow_between_cuts(struct follower *follower, struct span remainder, double from, double to) {
    const struct branches branches = {FOLLOWED_BRANCHES, FOLLOWED_BRANCH_COUNT, follower->run->fixed, follower->lines, follower->argument, FOLLOWED_FIRST_INPUT};
    for (;;) {
        follower->part = remainder;
        follower->from = from;
        follower->to = to;
        /* Timed jumps may read the states that only events change. */
        if (branches.evaluate) gather(follower, (struct moment){AT_START, 0.0});
        EVENSTEP_TRY(cut_at_branches(branches, &follower->part, &follower->breakpoints));
        const struct span part = follower->part;
        if (part.end != remainder.end) follower->to = from + part.dt;
        for (int history = 0; history < HISTORY_COUNT; history++) EVENSTEP_TRY(add_around_breaks(follower, history));
        if (part.end == remainder.end) return DONE;
        from += part.dt;
        remainder = (struct span){part.end, remainder.end, remainder.dt - part.dt};
    }
}

/* Goes from each cut in any subsystem to the next. */
static enum status follow(struct follower *follower) {
    const struct span whole = follower->whole;
    double elapsed = 0.0;
    double start = whole.start;
    for (;;) {
        struct cursor *next = 0;
        for (int i = 0; i < FOLLOWED.count; i++) {
            struct cursor *cursor = &follower->cursors[i];
            if (cursor->piece + 1 < cursor->trail->count && (!next || cursor->to < next->to)) next = cursor;
        }
        if (!next) return follow_between_cuts(follower, (struct span){start, whole.end, whole.dt - elapsed}, elapsed, whole.dt);
        const double end = piece_of(next)->span.end;
        EVENSTEP_TRY(follow_between_cuts(follower, (struct span){start, end, next->to - elapsed}, elapsed, next->to));
        elapsed = next->to;
        start = end;
        enter_piece(next, next->piece + 1, elapsed, whole.dt);
    }
}

static enum status advance_and_follow(run_type *run, struct span span, const struct line *lines) {
    struct follower follower = {.run = run, .lines = lines, .whole = span};
    struct trail trails[MOST_FOLLOWED];
    int followed = 0;
    for (int i = 0; i < SUBSYSTEM_COUNT; i++) {
        struct trail *trail = contains(FOLLOWED, i) ? &trails[followed] : 0;
        if (trail) trail->count = 0;
        EVENSTEP_TRY(advance_subsystem(&SUBSYSTEMS[i], run, span, lines, trail));
        if (!trail) continue;
        if (trail->count > MOST_PIECES) return NO_ROOM;
        struct cursor *cursor = &follower.cursors[followed++];
        double state[MOST_STATES];
        cursor->trail = trail;
        cursor->flow.lines = lines;
        begin_flow(&cursor->flow, &SUBSYSTEMS[i], run, state);
        enter_piece(cursor, 0, 0.0, span.dt);
    }
    read_held(run, follower.argument + FOLLOWED_FIRST_INPUT);
    return follow(&follower);
}

static enum status advance_with_delays(run_type *run, struct span whole, const struct line *lines) {
    int count = 1;
    for (int i = 0; i < HISTORY_COUNT; i++) count = (int)greater(count, run->memory[HISTORIES[i].memory + HISTORY_SUBSTEPS]);
    struct span span = {whole.start, whole.start, whole.dt / count};
    for (int number = 0; number < count; number++) {
        span.start = span.end;
        span.end = number + 1 == count ? whole.end : whole.start + (number + 1) * span.dt;
        for (int i = 0; count > 1 && i < HISTORY_COUNT; i++) recall_substep(&HISTORIES[i], run, span.start, number, count);
        EVENSTEP_TRY(advance_and_follow(run, span, lines));
    }
    return DONE;
}
