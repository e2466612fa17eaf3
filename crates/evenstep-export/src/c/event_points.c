/* Events. Each comparison in a condition is a zero crossing of an indicator. A step is cut at the first
 * crossing that makes a condition true, the event fires there, and the step goes on. A barrier is a zero
 * crossing that an event can keep the state from crossing, as a floor is. */

/* What a rest on a barrier keeps still, what it has set to 0, and what must be held with those. */
struct hold {
    struct list held;
    struct list stopped;
    struct list coupled;
};

/* A rest begins after repeated bounces, or with one stop. */
struct barrier {
    int crossing;
    struct hold repeating;
    struct hold stopping;
};

struct event {
    /* The first of the three cells in which it remembers. */
    int memory;
    /* The gate that is its condition. */
    int condition;
    /* The states that it assigns, and where their new values start among those of all events. */
    struct list targets;
    int first_value;
    /* By assignment, whether it reads its own target. */
    struct list is_relative;
    /* The assignments that set a mode. */
    struct list modes;
    /* The zero crossings of its condition, and those of them that it moves. */
    struct list crossings;
    struct list thresholds;
    int barrier_count;
    const struct barrier *barriers;
};

struct gate {
    enum { GATE_CROSSING, GATE_NOT, GATE_AND, GATE_OR } kind;
    int first;
    int second;
};

struct crossing {
    /* From 1, among all those of the model. */
    int number;
    /* The states that move its indicator. */
    struct list reads;
    /* How far its indicator may go in a time, as a multiple of that time and of its slope. */
    double reach;
};

struct event_logic {
    int event_count;
    const struct event *events;
    int gate_count;
    const struct gate *gates;
    int crossing_count;
    const struct crossing *crossings;
    /* Three for each zero crossing, and then the branches of any jumps inside the comparisons. */
    int reading_count;
    formulas *readings;
    formulas *contacts;
    formulas *assignments;
};

struct reading {
    /* 1 where the comparison holds, 0 where it does not, or NaN. */
    double truth;
    /* It is negative where the comparison holds. */
    double indicator;
    double slope;
};

struct contact {
    /* The indicator's second derivative by time, a bound on its rounding, and its slope if no terms cancelled. */
    double curvature;
    double rounding;
    double motion;
};

/* A moment within a step. */
struct point {
    /* The time since the last cut. */
    double offset;
    /* The time, and the nearest that is inside its piece of the step. */
    double times[2];
    /* The state, and then the inputs. */
    double given[MOST_ARGUMENTS];
    double readings[MOST_READINGS];
    int is_unsolved;
    /* Whether a resting event lets go here. */
    int releases;
};

/* The last cut, the end of the piece, the two sides of the next change, and scratch. */
enum point_name { CUT, END, BEFORE, AFTER, TRIAL, POINT_COUNT };

struct activity {
    /* These four last from step to step. `rest` is the barrier that it rests on, if any. */
    int was_true;
    const struct barrier *rest;
    int is_stop;
    double rest_indicator;
    int firings;
    int is_due;
    int fired_at_cut;
};

struct step {
    struct flow *flow;
    const struct event_logic *logic;
    int states;
    struct point points[POINT_COUNT];
    struct activity activities[MOST_EVENTS];
    char gates[MOST_GATES];
    struct span span;
    /* From the cut to the next timed jump, or else to the end of the step. */
    struct span piece;
    /* The parts of the step before the cut, and after it. */
    double elapsed;
    double remaining;
};

static struct reading reading_at(const struct step *step, enum point_name point, int crossing) {
    const double *parts = step->points[point].readings + 3 * crossing;
    return (struct reading){parts[0], parts[1], parts[2]};
}

static int holds_at(const struct step *step, enum point_name point, int crossing) {
    return reading_at(step, point, crossing).truth == 1.0;
}

/* The sign of the indicator on this side of the zero crossing. */
static double side_of(struct reading reading) { return 1.0 - (reading.truth + reading.truth); }

static int is_nearing(struct reading reading) { return side_of(reading) * reading.slope < 0.0; }

/* Which way the indicator is about to go, if nothing is held. */
static double trend_of(struct reading reading, struct contact contact) {
    return reading.slope == 0.0 ? contact.curvature : reading.slope;
}

static void evaluate_at(const struct step *step, enum point_name point, formulas *function, double *results) {
    function(step->flow->fixed, step->points[point].times, step->points[point].given, results);
}

static struct contact contact_at(const struct step *step, enum point_name point, int crossing) {
    double all[MOST_CONTACTS] = {0};
    evaluate_at(step, point, step->logic->contacts, all);
    const double *parts = all + 3 * crossing;
    return (struct contact){parts[0], is_finite(parts[1]) ? DBL_EPSILON * parts[1] : 0.0, parts[2]};
}

static void take_readings(struct step *step, enum point_name point) {
    read_lines(step->flow->lines, step->points[point].times[0], step->points[point].given + step->states);
    evaluate_at(step, point, step->logic->readings, step->points[point].readings);
}

static int is_sound(const struct step *step, enum point_name point) {
    return !step->points[point].is_unsolved && are_finite(step->points[point].given, step->states);
}

/* The first zero crossing that a point and BEFORE are not on the same side of, or -1. */
static int first_crossed(const struct step *step, enum point_name point) {
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) {
        if (reading_at(step, point, crossing).truth != reading_at(step, BEFORE, crossing).truth) return crossing;
    }
    return -1;
}

static void evaluate_gates(struct step *step, const char *truths) {
    char *values = step->gates;
    for (int i = 0; i < step->logic->gate_count; i++) {
        const struct gate gate = step->logic->gates[i];
        switch (gate.kind) {
        case GATE_CROSSING: values[i] = truths[gate.first]; break;
        case GATE_NOT: values[i] = !values[gate.first]; break;
        case GATE_AND: values[i] = values[gate.first] && values[gate.second]; break;
        case GATE_OR: values[i] = values[gate.first] || values[gate.second]; break;
        }
    }
}

static void evaluate_conditions(struct step *step, enum point_name point) {
    char truths[MOST_CROSSINGS] = {0};
    for (int i = 0; i < step->logic->crossing_count; i++) truths[i] = (char)holds_at(step, point, i);
    evaluate_gates(step, truths);
}

/* Where the gates were last evaluated. */
static int condition_of(const struct step *step, int event) { return step->gates[step->logic->events[event].condition]; }

/* An event's condition a moment later, if the comparison of its barrier then gives `holds`. Exactly on
 * any other zero crossing, the state counts as on the side that it is heading for. */
static int would_hold(struct step *step, int event, enum point_name point, int barrier, int holds) {
    char truths[MOST_CROSSINGS] = {0};
    for (int i = 0; i < step->logic->crossing_count; i++) {
        const struct reading reading = reading_at(step, point, i);
        const int is_leaving = reading.indicator == 0.0 && reading.slope != 0.0;
        truths[i] = (char)(i == barrier ? holds : is_leaving ? reading.slope < 0.0 : reading.truth == 1.0);
    }
    evaluate_gates(step, truths);
    return condition_of(step, event);
}

static const struct barrier *barrier_of(const struct event *event, int crossing) {
    for (int i = 0; i < event->barrier_count; i++) {
        if (event->barriers[i].crossing == crossing) return &event->barriers[i];
    }
    return 0;
}

/* Gives TRIAL the state that an event would leave, if it fired at a point. */
static void try_firing(struct step *step, int event, enum point_name point) {
    const struct event *rule = &step->logic->events[event];
    double values[MOST_ASSIGNMENTS] = {0};
    if (point != TRIAL) step->points[TRIAL] = step->points[point];
    evaluate_at(step, TRIAL, step->logic->assignments, values);
    for (int i = 0; i < rule->targets.count; i++) {
        step->points[TRIAL].given[rule->targets.items[i]] = values[rule->first_value + i];
    }
}
