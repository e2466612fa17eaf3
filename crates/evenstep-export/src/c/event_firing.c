/* The events of one instant. An event is armed while its condition is false, and fires when that turns true. */

/* An indicator within so many of its own rounding errors is on its zero crossing. */
static const double ON_CROSSING = 4.0;

static int is_true_at_cut(struct step *step, int event) {
    evaluate_conditions(step, CUT);
    return condition_of(step, event);
}

/* An event that also counts must not count a switch that changes nothing. */
static int sets_mode(struct step *step, int event) {
    const struct event *rule = &step->logic->events[event];
    if (rule->modes.count == 0 || rule->modes.count == rule->targets.count) return rule->modes.count > 0;
    try_firing(step, event, CUT);
    for (int i = 0; i < rule->modes.count; i++) {
        const int place = rule->targets.items[rule->modes.items[i]];
        if (step->points[TRIAL].given[place] != step->points[CUT].given[place]) return 1;
    }
    return 0;
}

/* Whether firing now would bring one of its thresholds nearer, or past the state. */
static int moves_threshold(struct step *step, int event) {
    const struct list thresholds = step->logic->events[event].thresholds;
    if (thresholds.count == 0) return 0;
    try_firing(step, event, CUT);
    take_readings(step, TRIAL);
    for (int i = 0; i < thresholds.count; i++) {
        const struct reading now = reading_at(step, CUT, thresholds.items[i]);
        const struct reading then = reading_at(step, TRIAL, thresholds.items[i]);
        if (then.truth != now.truth || size_of(then.indicator) < size_of(now.indicator)) return 1;
    }
    return 0;
}

/* Whether an event has fired at the cut that has this zero crossing; or any event, for -1. */
static int has_fired_on(const struct step *step, int crossing) {
    for (int event = 0; event < step->logic->event_count; event++) {
        if (!step->activities[event].fired_at_cut) continue;
        if (crossing < 0 || contains(step->logic->events[event].crossings, crossing)) return 1;
    }
    return 0;
}

/* Where the cut is exactly on a zero crossing and heading across, counts it as still on the near side.
 * This applies at the start of the run, and where events have just moved the crossing there. */
static void arm_on_crossings(struct step *step, int is_start) {
    int is_any_set_back = 0;
    if (!(is_start || has_fired_on(step, -1)) || !is_sound(step, CUT)) return;
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) {
        const struct reading old = reading_at(step, AFTER, crossing);
        const struct reading now = reading_at(step, CUT, crossing);
        if (now.truth != old.truth || (now.indicator == old.indicator && !is_start)) continue;
        const struct contact contact = contact_at(step, CUT, crossing);
        const double margin = ON_CROSSING * contact.rounding;
        const int is_new = !(size_of(old.indicator) <= margin) || (is_start && !has_fired_on(step, crossing));
        if (is_new && size_of(now.indicator) <= margin && side_of(now) * trend_of(now, contact) > 0.0) {
            step->points[CUT].readings[3 * crossing] = 1.0 - now.truth;
            is_any_set_back = 1;
        }
    }
    for (int event = 0; is_any_set_back && event < step->logic->event_count; event++) {
        step->activities[event].was_true &= is_true_at_cut(step, event);
    }
}

/* Where the conditions were last noted. */
static int has_turned_true(const struct step *step, int event) {
    return condition_of(step, event) && !step->activities[event].was_true;
}

/* Rearms the events whose conditions are false at a point. It fails if a comparison has a NaN. */
static enum status note_conditions(struct step *step, enum point_name point) {
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) {
        if (is_nan(reading_at(step, point, crossing).truth)) return STUCK;
    }
    evaluate_conditions(step, point);
    for (int event = 0; event < step->logic->event_count; event++) {
        step->activities[event].was_true &= condition_of(step, event);
    }
    return DONE;
}

static enum status fire(struct step *step, int event) {
    const struct list targets = step->logic->events[event].targets;
    step->activities[event].fired_at_cut = 1;
    if (++step->activities[event].firings > MAX_FIRINGS) return STUCK;
    try_firing(step, event, CUT);
    for (int i = 0; i < targets.count; i++) {
        const int place = targets.items[i];
        if (step->points[TRIAL].given[place] == step->points[CUT].given[place]) continue;
        /* Moving what another event has brought to a stand ends that rest. */
        for (int other = 0; other < step->logic->event_count; other++) {
            const struct barrier *rest = step->activities[other].rest;
            if (other != event && rest && contains(rest->stopping.held, place)) step->activities[other].rest = 0;
        }
    }
    step->points[CUT] = step->points[TRIAL];
    take_readings(step, CUT);
    if (!is_sound(step, CUT)) return DONE;
    EVENSTEP_TRY(note_conditions(step, CUT));
    if (condition_of(step, event) && moves_threshold(step, event)) step->activities[event].was_true = 0;
    return DONE;
}

/* Fires, in written order, all events whose conditions have turned true at the cut; then those that they
 * made true, and so on. Ends the rests that no longer hold. */
static enum status fire_due(struct step *step) {
    const int count = step->logic->event_count;
    int is_any_due = 1;
    while (is_any_due && is_sound(step, CUT)) {
        EVENSTEP_TRY(note_conditions(step, CUT));
        is_any_due = 0;
        for (int event = 0; event < count; event++) {
            step->activities[event].is_due = has_turned_true(step, event);
            step->activities[event].was_true = condition_of(step, event);
            is_any_due |= step->activities[event].is_due;
        }
        for (int event = 0; event < count; event++) {
            if (step->activities[event].is_due && is_sound(step, CUT)) EVENSTEP_TRY(fire(step, event));
        }
    }
    for (int event = 0; event < count; event++) {
        if (!lets_go(step, event, CUT)) continue;
        if (is_overrun(step, event)) return STUCK;
        step->activities[event].rest = 0;
    }
    return DONE;
}
