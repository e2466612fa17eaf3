/* Model exchange: the host's solver moves the states, and this gives it the rates and handles the events.
 *
 * Each subsystem with events has an indicator for each zero crossing, and one that is negative when a rest ends. */

struct exchange {
    /* Whether the events of the start have been handled. */
    int has_begun;
    /* The times between the last event and the next, at which timed jumps are evaluated. */
    struct interior interior;
    double next_event;
    /* By indicator, the comparison as the last event left it. */
    double truths[INDICATOR_ROOM];
    /* The ends of the host's last two steps, and the end of the last in which it changed an input. */
    double previous_end;
    double last_end;
    double input_changed_by;
    int has_new_input;
};

/* One subsystem at the host's time and state. */
struct view {
    struct flow flow;
    double state[MOST_STATES];
#if EVENSTEP_HAS_EVENTS
    struct step step;
#endif
};

/* So many of the model's steps are searched for a timed jump. If they have none, the host stops there to ask again. */
enum { LOOK_AHEAD = 1000 };
/* Bounces end when they are a small part of the step. A host's solver cannot follow them as far as ours, so
 * the events are told that the step is so many times the model's. */
enum { BOUNCE_STEPS = 1024 };
/* More halvings than a double has bits. */
enum { BISECTIONS = 64 };

static void begin_exchange(struct exchange *exchange) {
    exchange->has_begun = 0;
    exchange->interior = (struct interior){-DBL_MAX, DBL_MAX};
}

static void note_new_input(struct exchange *exchange) { exchange->has_new_input = 1; }

/* The view must be all zeros. */
static enum status open_view(struct view *view, int subsystem, const run_type *run, struct interior interior, double t) {
    begin_flow(&view->flow, &SUBSYSTEMS[subsystem], run, view->state);
    view->flow.interior = interior;
#if EVENSTEP_HAS_EVENTS
    if (!view->flow.system->events) return DONE;
    const double length = BOUNCE_STEPS * CLOCK.dt;
    begin_events(&view->step, &view->flow, view->state, run->cells, (struct span){t, t + length, length});
    view->step.points[CUT].times[1] = nearest_in(interior, t);
    take_readings(&view->step, CUT);
    view->step.points[AFTER] = view->step.points[CUT];
    return gather_held(&view->step);
#else
    (void)t;
    return DONE;
#endif
}

static void rates_in_view(struct view *view, const double *state, double t, double *rates) {
    const int states = view->flow.system->places.count;
#if EVENSTEP_IS_IMPLICIT
    double linearised[MOST_LINEARISED] = {0};
    evaluate_rates(&view->flow, state, t, linearised);
    copy(rates, linearised, states);
#else
    evaluate_motion(&view->flow, state, t, rates);
    for (int i = 0; i < states; i++) rates[i] *= view->flow.factors[i];
#endif
    for (int i = 0; i < states; i++) {
        if (view->flow.is_held[i]) rates[i] = 0.0;
    }
}

/* By cell. A co-simulation has no `exchange`. A solver also asks at trial states, where a rest may be
 * impossible, so a failure counts only in `handle_events`. */
static void find_derivatives(run_type *run, const struct exchange *exchange, double t, double *derivatives) {
    const struct interior interior = exchange ? exchange->interior : (struct interior){-DBL_MAX, DBL_MAX};
    for (int subsystem = 0; subsystem < SUBSYSTEM_COUNT; subsystem++) {
        const struct list places = SUBSYSTEMS[subsystem].places;
        struct view view = {0};
        double rates[MOST_STATES] = {0};
        open_view(&view, subsystem, run, interior, t);
        rates_in_view(&view, view.state, t, rates);
        for (int i = 0; i < places.count; i++) derivatives[places.items[i]] = rates[i];
    }
}

/* None is ever 0, so a comparison changes just when its indicator's sign does. */
static void find_indicators(run_type *run, const struct exchange *exchange, double t, double *indicators) {
    (void)run, (void)exchange, (void)t, (void)indicators;
#if EVENSTEP_HAS_EVENTS
    for (int subsystem = 0; subsystem < SUBSYSTEM_COUNT; subsystem++) {
        const struct event_logic *logic = SUBSYSTEMS[subsystem].events;
        struct view view = {0};
        int releases = 0;
        if (!logic) continue;
        open_view(&view, subsystem, run, exchange->interior, t);
        for (int crossing = 0; crossing < logic->crossing_count; crossing++) {
            const struct reading reading = reading_at(&view.step, CUT, crossing);
            const double size = is_finite(reading.indicator) ? greater(size_of(reading.indicator), 1e-100) : 1.0;
            *indicators++ = reading.truth == 1.0 ? -size : size;
        }
        for (int event = 0; event < logic->event_count; event++) releases |= lets_go(&view.step, event, CUT);
        *indicators++ = releases ? -1.0 : 1.0;
    }
#endif
}

/* Says whether an event is due, for a host that has not seen it in the indicators. */
static int complete_host_move(run_type *run, struct exchange *exchange, double t) {
    double indicators[INDICATOR_ROOM] = {0};
    int is_due = 0;
    if (t > exchange->last_end) exchange->previous_end = exchange->last_end;
    exchange->last_end = t;
    if (exchange->has_new_input) exchange->input_changed_by = t;
    exchange->has_new_input = 0;
    find_indicators(run, exchange, t, indicators);
    for (int i = 0; i < INDICATOR_COUNT; i++) is_due |= (indicators[i] < 0.0) != (exchange->truths[i] == 1.0);
    return is_due;
}

#if EVENSTEP_HAS_EVENTS
static int has_truths(const struct step *step, enum point_name point, const double *truths) {
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) {
        if (reading_at(step, point, crossing).truth != truths[crossing]) return 0;
    }
    return 1;
}

/* Makes TRIAL the point that is some time `back` along the tangent from the cut. */
static void probe_back(struct view *view, const double *rates, double back) {
    struct step *step = &view->step;
    struct point *at = &step->points[TRIAL];
    *at = step->points[CUT];
    for (int i = 0; i < step->states; i++) at->given[i] -= back * rates[i];
    at->offset = back;
    at->times[0] -= back;
    at->times[1] = nearest_in(view->flow.interior, at->times[0]);
    take_readings(step, TRIAL);
}

/* The host stops some way past a zero crossing. This looks back for its two sides, at most as far as `reach`. */
static int find_sides(struct view *view, const double *truths, double t, double reach) {
    struct step *step = &view->step;
    double rates[MOST_STATES] = {0};
    double middle;
    rates_in_view(view, view->state, t, rates);
    for (double back = reach * DBL_EPSILON;; back *= 2.0) {
        if (!(back > 0.0 && back <= reach)) return 0;
        probe_back(view, rates, back);
        if (has_truths(step, TRIAL, truths)) break;
        step->points[AFTER] = step->points[TRIAL];
    }
    step->points[BEFORE] = step->points[TRIAL];
    for (int bisection = 0; bisection < BISECTIONS; bisection++) {
        middle = (step->points[AFTER].offset + step->points[BEFORE].offset) / 2.0;
        probe_back(view, rates, middle);
        step->points[has_truths(step, TRIAL, truths) ? BEFORE : AFTER] = step->points[TRIAL];
    }
    return 1;
}

/* Fires a subsystem's events, and updates its `truths`. */
static enum status fire_in_view(struct view *view, const struct exchange *exchange, double *truths, double t) {
    struct step *step = &view->step;
    struct point *cut = &step->points[CUT];
    /* Some hosts report the end of a step before its event, and others do not. */
    const double step_start = t > exchange->last_end ? exchange->last_end : exchange->previous_end;
    /* A change that an input made is not on the tangent, unless it is very near. */
    const int has_input_moved = exchange->has_new_input || exchange->input_changed_by > step_start;
    const double reach = has_input_moved ? lesser(t - step_start, 1e-6 * CLOCK.dt) : t - step_start;
    double back = 0.0;
    if (exchange->has_begun && !has_truths(step, CUT, truths) && find_sides(view, truths, t, reach)) {
        *cut = step->points[AFTER];
        back = cut->offset;
        EVENSTEP_TRY(fire_at_change(step));
    } else {
        cut->times[1] = just_after(t);
        take_readings(step, CUT);
        step->points[AFTER] = *cut;
        EVENSTEP_TRY(fire_at_start(step, !exchange->has_begun));
    }
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) truths[crossing] = reading_at(step, CUT, crossing).truth;

    /* Go forward again to the host's time. */
    double rates[MOST_STATES] = {0};
    EVENSTEP_TRY(gather_held(step));
    copy(view->state, cut->given, step->states);
    if (back > 0.0) rates_in_view(view, view->state, t, rates);
    for (int i = 0; i < step->states; i++) view->state[i] += back * rates[i];
    return are_finite(view->state, step->states) ? DONE : NOT_FINITE;
}
#endif

/* The first timed jump of a subsystem after t, if that is before `limit`. */
static double next_jump(int subsystem, const run_type *run, double t, double limit) {
    struct view view = {0};
    if (!SUBSYSTEMS[subsystem].branches) return limit;
    begin_flow(&view.flow, &SUBSYSTEMS[subsystem], run, view.state);
    for (int step = 0; step < LOOK_AHEAD && t + step * CLOCK.dt < limit; step++) {
        /* The spans overlap by a sixteenth, so that a jump at the end of one is inside the next. */
        const double start = t + step * CLOCK.dt;
        const double end = start + 1.0625 * CLOCK.dt;
        struct span span = {start, end, end - start};
        cut_at_jump(&view.flow, view.state, &span);
        if (span.end != end) return lesser(span.end, limit);
    }
    return lesser(t + LOOK_AHEAD * CLOCK.dt, limit);
}

/* Fires what is due, and finds the next timed jump. Its time is infinite if there can be none. */
static enum status handle_events(run_type *run, struct exchange *exchange, double t) {
    /* A host may stop short of the time that it was given, by the rounding of some sums, or by the billionth of a
     * step within which a time counts as on a tick. */
    const int is_at_jump = exchange->has_begun && size_of(t - exchange->next_event) <= 1e-9 * CLOCK.dt + 64.0 * DBL_EPSILON * size_of(t);
    const double resumed = is_at_jump ? greater(t, exchange->next_event) : t;
#if EVENSTEP_HAS_EVENTS
    double *truths = exchange->truths;
    for (int subsystem = 0; subsystem < SUBSYSTEM_COUNT; subsystem++) {
        const struct subsystem *system = &SUBSYSTEMS[subsystem];
        struct view view = {0};
        if (!system->events) continue;
        EVENSTEP_TRY(open_view(&view, subsystem, run, exchange->interior, resumed));
        EVENSTEP_TRY(fire_in_view(&view, exchange, truths, resumed));
        for (int i = 0; i < system->places.count; i++) run->cells[system->places.items[i]] = view.state[i];
        store_memory(&view.step, run->cells);
        truths += system->events->crossing_count + 1;
    }
#endif
    exchange->next_event = of_bits(EVENSTEP_INFINITY);
    for (int subsystem = 0; subsystem < SUBSYSTEM_COUNT; subsystem++) {
        exchange->next_event = next_jump(subsystem, run, resumed, exchange->next_event);
    }
    exchange->interior = interior_of((struct span){resumed, lesser(exchange->next_event, DBL_MAX / 2.0), 0.0});
    exchange->previous_end = t;
    exchange->last_end = t;
    exchange->input_changed_by = t;
    exchange->has_new_input = 0;
    exchange->has_begun = 1;
    return DONE;
}
