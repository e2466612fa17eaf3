/* Keeps a bouncing state on its side of a zero crossing, and tells when the bounces accumulate. */

/* A flight is not taken if it is shorter than this part of the step, or lower than so many roundings.
 * Single precision has too few digits to spare as many. */
static const double SHORTEST_FLIGHT = 1.0 / 1048576.0;
static const double LOWEST_FLIGHT = DBL_EPSILON < 1e-10 ? 1024.0 : 4.0;
/* The most bounces in one step that lose speed, and that lose none. */
enum { MAX_FADING_BOUNCES = 64, MAX_BOUNCES = 1024 };
/* A bounce that keeps this much of its speed loses none but to rounding. */
static const double ELASTIC = DBL_EPSILON < 1e-10 ? 1.0 - 1e-9 : 1.0 - 1e-5;
/* Where the terms of an indicator's slope are so much larger than their sum, the contact itself moves. */
static const double SLIDING = 4.0;

/* The motion at a zero crossing, just after the events there. */
struct departure {
    /* Whether the events have moved the state away, so that the rest means nothing. */
    int is_away;
    /* Back towards the side that the state came from, and the acceleration against that. */
    double speed;
    double pull;
    int is_across;
    int is_turned;
    int is_fading;
    int is_sliding;
    int goes_through;
    /* Whether the next flight is too small to take. */
    int is_last;
};

static struct departure departure_from(const struct step *step, int crossing) {
    const struct reading arriving = reading_at(step, AFTER, crossing);
    const struct reading leaving = reading_at(step, CUT, crossing);
    const struct contact contact = contact_at(step, CUT, crossing);
    const double speed = -side_of(arriving) * leaving.slope;
    const double pull = side_of(arriving) * contact.curvature;
    return (struct departure){
        .is_away = leaving.indicator != arriving.indicator && size_of(leaving.indicator) > 4.0 * contact.rounding,
        .speed = speed,
        .pull = pull,
        .is_across = leaving.truth == arriving.truth,
        .is_turned = leaving.slope * arriving.slope <= 0.0,
        .is_fading = speed < ELASTIC * size_of(arriving.slope),
        .is_sliding = contact.motion > SLIDING * size_of(speed),
        .goes_through = -speed > (1.0 - ELASTIC) * contact.motion,
        /* A flight lasts 2*speed/pull, and rises speed^2/(2*pull). */
        .is_last = pull > 0.0 && (2.0 * speed <= pull * SHORTEST_FLIGHT * step->span.dt ||
                                  speed * speed <= 2.0 * pull * LOWEST_FLIGHT * contact.rounding),
    };
}

static int share_an_item(struct list a, struct list b) {
    for (int i = 0; i < a.count; i++) {
        if (contains(b, a.items[i])) return 1;
    }
    return 0;
}

static int has_fired_at(const struct step *step, int event, int crossing) {
    return step->activities[event].fired_at_cut && holds_at(step, BEFORE, crossing) != holds_at(step, AFTER, crossing);
}

/* Whether a barrier that was met at the cut sees to this motion, as beside an event that only counts. */
static int is_behind_barrier(const struct step *step, int crossing) {
    for (int event = 0; event < step->logic->event_count; event++) {
        const struct event *rule = &step->logic->events[event];
        for (int i = 0; i < rule->barrier_count; i++) {
            const struct barrier *barrier = &rule->barriers[i];
            if (!has_fired_at(step, event, barrier->crossing)) continue;
            if (share_an_item(barrier->stopping.held, step->logic->crossings[crossing].reads)) return 1;
        }
    }
    return 0;
}

/* An event fires just past its zero crossing. One that turns the state back must leave it just short. */
static void move_back(struct step *step, int crossing) {
    const struct list reads = step->logic->crossings[crossing].reads;
    for (int i = 0; i < reads.count; i++) {
        double *value = &step->points[CUT].given[reads.items[i]];
        if (*value == step->points[AFTER].given[reads.items[i]]) *value = step->points[BEFORE].given[reads.items[i]];
    }
    take_readings(step, CUT);
}

/* Puts the state exactly on a zero crossing, if that leaves its comparison as it is, as for >=. */
static int move_onto(struct step *step, int crossing) {
    const struct list reads = step->logic->crossings[crossing].reads;
    const double early = reading_at(step, BEFORE, crossing).indicator;
    const double late = reading_at(step, AFTER, crossing).indicator;
    step->points[TRIAL] = step->points[CUT];
    for (int i = 0; i < reads.count; i++) {
        const double before = step->points[BEFORE].given[reads.items[i]];
        const double after = step->points[AFTER].given[reads.items[i]];
        double *value = &step->points[TRIAL].given[reads.items[i]];
        if (late == 0.0 || *value != after) continue;
        /* The first form is exact for a zero crossing at 0, and the second elsewhere. Adding 0 turns -0 into 0. */
        *value = before * after <= 0.0 ? (early * after - late * before) / (early - late) + 0.0
                                       : after + (before - after) * (late / (late - early));
    }
    take_readings(step, TRIAL);
    const struct reading moved = reading_at(step, TRIAL, crossing);
    if (moved.indicator != 0.0 || moved.truth != reading_at(step, AFTER, crossing).truth) return 0;
    step->points[CUT] = step->points[TRIAL];
    return 1;
}

/* An event that only stops the motion leaves its condition true where it can, and rests. */
static int stays_across(struct step *step, int event, const struct barrier *barrier, double pull) {
    const int crossing = barrier->crossing;
    if (barrier->stopping.stopped.count == 0) return pull == 0.0;
    if (!are_stopped(step, CUT, barrier->stopping.stopped)) return 0;
    if (!(pull == 0.0 || (pull > 0.0 && move_onto(step, crossing)))) return 0;
    if (would_hold(step, event, CUT, crossing, holds_at(step, AFTER, crossing))) begin_rest(step, event, barrier, 1);
    return 1;
}

/* Whether an event means to turn the motion back at a barrier, and not only to slow or speed it. */
static int is_bounce(struct step *step, int event, const struct barrier *barrier) {
    const struct event *rule = &step->logic->events[event];
    for (int i = 0; i < barrier->stopping.stopped.count; i++) {
        const int velocity = barrier->stopping.stopped.items[i];
        const double old = step->points[AFTER].given[velocity];
        const double now = step->points[CUT].given[velocity];
        if (old * now < 0.0) return 1;
        /* So does -e*v where e is 0, and e*abs(v), whose result is the same for either sign. */
        for (int target = 0; target < rule->targets.count; target++) {
            if (rule->targets.items[target] != velocity || !rule->is_relative.items[target]) continue;
            step->points[TRIAL] = step->points[AFTER];
            step->points[TRIAL].given[velocity] = -old;
            try_firing(step, event, TRIAL);
            if (step->points[TRIAL].given[velocity] == now) return 1;
        }
    }
    return 0;
}

/* Whether an event has set the state short of a zero crossing, or exactly on it. */
static int is_put_back(const struct step *step, int event, int crossing) {
    const struct reading leaving = reading_at(step, CUT, crossing);
    const int sets_indicator = share_an_item(step->logic->events[event].targets, step->logic->crossings[crossing].reads);
    return leaving.truth != reading_at(step, AFTER, crossing).truth || (leaving.indicator == 0.0 && sets_indicator);
}

static enum status rebound_from_barrier(struct step *step, int event, const struct barrier *barrier) {
    const struct departure motion = departure_from(step, barrier->crossing);
    if (motion.is_away) return DONE;
    if (motion.goes_through && is_bounce(step, event, barrier)) return STUCK;
    if (motion.is_across && motion.speed == 0.0 && stays_across(step, event, barrier, motion.pull)) return DONE;
    if (motion.is_across && motion.is_turned) move_back(step, barrier->crossing);
    const int most = motion.is_fading ? MAX_FADING_BOUNCES : MAX_BOUNCES;
    const int accumulates = motion.speed < 0.0
                                ? is_put_back(step, event, barrier->crossing)
                                : motion.is_last || (motion.pull > 0.0 && step->activities[event].firings >= most);
    return accumulates ? come_to_rest(step, event, barrier, motion.is_sliding) : DONE;
}

/* For a zero crossing that the event cannot rest on, though it or another may turn the motion back. */
static enum status rebound_unheld(struct step *step, int event, int crossing) {
    if (reading_at(step, CUT, crossing).slope == reading_at(step, AFTER, crossing).slope) return DONE;
    const struct departure motion = departure_from(step, crossing);
    if (motion.is_away || motion.speed < 0.0 || (motion.speed == 0.0 && motion.pull <= 0.0)) return DONE;
    if (motion.is_across && motion.is_turned) move_back(step, crossing);
    return motion.is_last && would_hold(step, event, CUT, crossing, holds_at(step, AFTER, crossing)) ? STUCK : DONE;
}

/* Looks at each zero crossing that was crossed at the cut, and whose event has fired. */
static enum status rebound(struct step *step) {
    for (int event = 0; event < step->logic->event_count; event++) {
        const struct event *rule = &step->logic->events[event];
        for (int i = 0; i < rule->crossings.count; i++) {
            const int crossing = rule->crossings.items[i];
            const struct barrier *barrier = barrier_of(rule, crossing);
            if (!has_fired_at(step, event, crossing) || !is_sound(step, CUT)) continue;
            if (barrier) {
                EVENSTEP_TRY(rebound_from_barrier(step, event, barrier));
            } else if (!is_behind_barrier(step, crossing)) {
                EVENSTEP_TRY(rebound_unheld(step, event, crossing));
            }
        }
    }
    return DONE;
}
