/* Holds a state on a barrier, until something leads it away. */

static const struct hold *hold_of(const struct activity *activity) {
    return activity->is_stop ? &activity->rest->stopping : &activity->rest->repeating;
}

/* Tells the flow which states are held. It fails if a free state's equation reads the rate of a held one. */
static enum status gather_held(struct step *step) {
    struct flow *flow = step->flow;
    for (int i = 0; i < step->states; i++) flow->is_held[i] = 0;
    flow->is_any_held = 0;
    for (int event = 0; event < step->logic->event_count; event++) {
        if (!step->activities[event].rest) continue;
        const struct list held = hold_of(&step->activities[event])->held;
        for (int i = 0; i < held.count; i++) flow->is_held[held.items[i]] = 1;
        flow->is_any_held |= held.count > 0;
    }
    for (int event = 0; event < step->logic->event_count; event++) {
        if (!step->activities[event].rest) continue;
        const struct list coupled = hold_of(&step->activities[event])->coupled;
        for (int i = 0; i < coupled.count; i++) {
            if (!flow->is_held[coupled.items[i]]) return STUCK;
        }
    }
    return DONE;
}

static void begin_rest(struct step *step, int event, const struct barrier *barrier, int is_stop) {
    struct activity *activity = &step->activities[event];
    activity->rest = barrier;
    activity->is_stop = is_stop;
    activity->rest_indicator = reading_at(step, CUT, barrier->crossing).indicator;
}

/* Ends an event's repeats. Nothing changes unless crossing the barrier again would fire it again. */
static enum status come_to_rest(struct step *step, int event, const struct barrier *barrier, int is_sliding) {
    const int crossing = barrier->crossing;
    const struct list stopped = barrier->repeating.stopped;
    step->points[TRIAL] = step->points[CUT];
    for (int i = 0; i < stopped.count; i++) step->points[TRIAL].given[stopped.items[i]] = 0.0;
    take_readings(step, TRIAL);
    if (!would_hold(step, event, TRIAL, crossing, holds_at(step, AFTER, crossing))) return DONE;
    if (is_sliding || reading_at(step, CUT, crossing).indicator != reading_at(step, TRIAL, crossing).indicator) {
        return STUCK;
    }
    step->points[CUT] = step->points[TRIAL];
    begin_rest(step, event, barrier, 0);
    return DONE;
}

/* A barrier that only closes the rounding between it and the state has not moved yet. */
static int has_barrier_moved(const struct activity *activity, double indicator) {
    return !(lesser(activity->rest_indicator, 0.0) <= indicator && indicator <= greater(activity->rest_indicator, 0.0));
}

static int are_stopped(const struct step *step, enum point_name point, struct list velocities) {
    for (int i = 0; i < velocities.count; i++) {
        if (step->points[point].given[velocities.items[i]] != 0.0) return 0;
    }
    return 1;
}

/* Whether an event rests, and at this point no longer should. With no force either way, the rest goes on. */
static int lets_go(struct step *step, int event, enum point_name point) {
    const struct activity *activity = &step->activities[event];
    if (!activity->rest) return 0;
    const int crossing = activity->rest->crossing;
    const struct reading reading = reading_at(step, point, crossing);
    if (has_barrier_moved(activity, reading.indicator) || !are_stopped(step, point, hold_of(activity)->stopped)) return 1;
    const double trend = trend_of(reading, contact_at(step, point, crossing));
    return !((trend <= 0.0 && would_hold(step, event, point, crossing, 1)) ||
             (trend >= 0.0 && would_hold(step, event, point, crossing, 0)));
}

/* Whether a barrier has moved through the state that rested on it, which would then fall on through. */
static int is_overrun(struct step *step, int event) {
    const int crossing = step->activities[event].rest->crossing;
    const struct reading reading = reading_at(step, CUT, crossing);
    return has_barrier_moved(&step->activities[event], reading.indicator) &&
           side_of(reading) * trend_of(reading, contact_at(step, CUT, crossing)) > 0.0 &&
           would_hold(step, event, CUT, crossing, reading.truth == 1.0) &&
           !would_hold(step, event, CUT, crossing, reading.truth != 1.0);
}
