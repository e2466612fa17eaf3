/* One step, from cut to cut. */

/* The number of the crossing that an event rests on, which is negative after a stop; or 0. */
static double rest_code(const struct step *step, int event) {
    const struct activity *activity = &step->activities[event];
    const int number = activity->rest ? step->logic->crossings[activity->rest->crossing].number : 0;
    return activity->is_stop ? -number : number;
}

static void cut_at(struct step *step, enum point_name point) {
    struct point *cut = &step->points[CUT];
#if EVENSTEP_HAS_DELAYS
    /* A delay is shown the near side of a zero crossing, so that it sees no ball under its floor. */
    const struct span span = {cut->times[0], step->points[point].times[0], step->points[point].offset};
    struct piece *piece = add_piece(step->flow, span, cut->given, step->points[point == AFTER ? BEFORE : point].given);
    for (int event = 0; piece && event < step->logic->event_count; event++) piece->rest_codes[event] = rest_code(step, event);
#endif
    *cut = step->points[point];
    step->elapsed += cut->offset;
    step->remaining -= cut->offset;
    cut->offset = 0.0;
    /* At the end of a piece, the motion goes on with the rates of the next. */
    if (step->remaining > 0.0 && cut->times[1] < cut->times[0]) {
        cut->times[1] = just_after(cut->times[0]);
        take_readings(step, CUT);
    }
}

/* Whether an event that assigns something has turned true. The step is not cut for any others. */
static int needs_cut(struct step *step) {
    for (int event = 0; event < step->logic->event_count; event++) {
        if (has_turned_true(step, event) && step->logic->events[event].targets.count > 0) return 1;
    }
    for (int event = 0; event < step->logic->event_count; event++) {
        step->activities[event].was_true = condition_of(step, event);
    }
    return 0;
}

/* The cut is just past a change, whose two sides are BEFORE and AFTER. */
static enum status fire_at_change(struct step *step) {
    for (int event = 0; event < step->logic->event_count; event++) step->activities[event].fired_at_cut = 0;
    EVENSTEP_TRY(fire_due(step));
    EVENSTEP_TRY(rebound(step));
    EVENSTEP_TRY(fire_due(step));
    arm_on_crossings(step, 0);
    return DONE;
}

/* Moves the cut to the next moment at which an event fires or lets go, or else to the end of the piece. */
static enum status advance_to_cut(struct step *step, long *changes) {
    EVENSTEP_TRY(gather_held(step));
    step->piece = (struct span){step->points[CUT].times[0], step->span.end, step->remaining};
    EVENSTEP_TRY(cut_at_jump(step->flow, step->points[CUT].given, &step->piece));
    probe(step, END, step->piece.dt);
    step->points[BEFORE] = step->points[CUT];
    while (find_change(step)) {
        if (step->points[AFTER].is_unsolved) return UNSOLVED;
        if (!is_sound(step, AFTER)) return NOT_FINITE;
        /* Each firing needs a comparison to change and change back. Allow twice that. */
        if (++*changes > 4L * MAX_FIRINGS * step->logic->gate_count) return STUCK;
        if (!step->points[AFTER].releases) EVENSTEP_TRY(note_conditions(step, AFTER));
        if (step->points[AFTER].releases || needs_cut(step)) {
            cut_at(step, AFTER);
            return fire_at_change(step);
        }
        step->points[BEFORE] = step->points[AFTER];
    }
    cut_at(step, END);
    /* A jump in the rates may end a rest. */
    return step->remaining > 0.0 ? fire_due(step) : DONE;
}

/* Each event's cells say whether it was true, its rest code, and the indicator where it rests. */
static void load_memory(struct step *step, const double *cell) {
    for (int event = 0; event < step->logic->event_count; event++) {
        const struct event *rule = &step->logic->events[event];
        const double *memory = cell + rule->memory;
        struct activity *activity = &step->activities[event];
        activity->was_true = memory[0] != 0.0;
        activity->is_stop = memory[1] < 0.0;
        activity->rest_indicator = memory[2];
        for (int i = 0; i < rule->barrier_count; i++) {
            const struct barrier *barrier = &rule->barriers[i];
            if (step->logic->crossings[barrier->crossing].number == size_of(memory[1])) activity->rest = barrier;
        }
    }
}

static void store_memory(const struct step *step, double *cell) {
    for (int event = 0; event < step->logic->event_count; event++) {
        const struct activity *activity = &step->activities[event];
        double *memory = cell + step->logic->events[event].memory;
        memory[0] = activity->was_true;
        memory[1] = rest_code(step, event);
        memory[2] = activity->rest ? activity->rest_indicator : 0.0;
    }
}

/* Puts the cut at the start of a span, in a step that is all zeros. */
static void begin_events(struct step *step, struct flow *flow, const double *state, const double *cell, struct span span) {
    struct point *cut = &step->points[CUT];
    step->flow = flow;
    step->logic = flow->system->events;
    step->states = flow->system->places.count;
    step->span = span;
    step->remaining = span.dt;
    load_memory(step, cell);
    copy(cut->given, flow->argument, MOST_ARGUMENTS);
    copy(cut->given, state, step->states);
    cut->times[0] = span.start;
    cut->times[1] = interior_of(span).first;
    take_readings(step, CUT);
    step->points[AFTER] = *cut;
}

/* An input or a block may have changed a condition since the last step. */
static enum status fire_at_start(struct step *step, int is_first) {
    /* Some events describe a situation, and fire if that holds at the start of the run. */
    for (int event = 0; is_first && event < step->logic->event_count; event++) {
        if (is_true_at_cut(step, event) && (sets_mode(step, event) || moves_threshold(step, event))) {
            step->activities[event].was_true = 0;
        }
    }
    EVENSTEP_TRY(fire_due(step));
    arm_on_crossings(step, is_first);
    return DONE;
}

static enum status advance_with_events(struct flow *flow, double *state, double *cell, struct span span, int is_first) {
    struct step step = {0};
    long changes = 0;
    begin_events(&step, flow, state, cell, span);
    EVENSTEP_TRY(fire_at_start(&step, is_first));
    while (step.remaining > 0.0 && is_sound(&step, CUT)) EVENSTEP_TRY(advance_to_cut(&step, &changes));
    copy(state, step.points[CUT].given, step.states);
    store_memory(&step, cell);
    return DONE;
}
