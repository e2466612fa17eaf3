/* Finds the first moment in what remains of a step at which anything changes. */

/* Makes a point the end of one shorter step of the method from the cut. */
static void probe(struct step *step, enum point_name point, double offset) {
    const struct span piece = step->piece;
    const double t = step->span.start + (step->elapsed + offset);
    const double end = offset < piece.dt ? lesser(piece.end, greater(piece.start, t)) : piece.end;
    struct point *at = &step->points[point];
    *at = step->points[CUT];
    at->is_unsolved = take_piece(step->flow, at->given, (struct span){at->times[0], end, offset}) != DONE;
    at->offset = offset;
    at->times[0] = end;
    at->times[1] = nearest_in(interior_of(piece), end);
    take_readings(step, point);
    at->releases = 0;
    for (int event = 0; step->flow->is_any_held && event < step->logic->event_count; event++) {
        at->releases |= lets_go(step, event, point);
    }
}

/* Since BEFORE. A failure counts, because an event before it may avert it. */
static int has_changed(const struct step *step, enum point_name point) {
    const int first = 3 * step->logic->crossing_count;
    const double *own = step->points[point].readings + first;
    return step->points[point].releases || first_crossed(step, point) >= 0 || !is_sound(step, point) ||
           !are_same_branches(own, step->points[BEFORE].readings + first, step->logic->reading_count - first);
}

/* Gives the middle of two offsets, unless they cannot be told apart. */
static int find_middle(const struct step *step, double early, double late, double *middle) {
    *middle = early + (late - early) / 2.0;
    return early < *middle && *middle < late && late - early > DBL_EPSILON / 256.0 * step->span.dt;
}

/* Whether the state may have crossed and come back: it turned, and at one end is within reach. */
static int may_dip(struct reading early, struct reading late, double reach) {
    const int has_turned = is_nearing(early) && side_of(early) * late.slope > 0.0;
    return early.truth == late.truth && has_turned &&
           (size_of(early.indicator) < size_of(reach * early.slope) || size_of(late.indicator) < size_of(reach * late.slope));
}

/* Where the state turns near a zero crossing, bisects towards the turn, and brings AFTER back to any change. */
static void find_dip(struct step *step, int crossing) {
    const double reach = step->logic->crossings[crossing].reach;
    struct reading early = reading_at(step, BEFORE, crossing);
    struct reading late = reading_at(step, AFTER, crossing);
    double from = step->points[BEFORE].offset;
    double to = step->points[AFTER].offset;
    double middle;
    while (may_dip(early, late, (to - from) * reach) && find_middle(step, from, to, &middle)) {
        probe(step, TRIAL, middle);
        const struct reading trial = reading_at(step, TRIAL, crossing);
        const int is_past = has_changed(step, TRIAL);
        if (is_past) step->points[AFTER] = step->points[TRIAL];
        if (!is_past && is_nearing(trial)) {
            early = trial;
            from = middle;
        } else {
            late = trial;
            to = middle;
        }
    }
}

/* The Illinois form of false position. It bisects after any two trials that did not halve the bracket. */
static void refine_root(struct step *step) {
    double weights[2] = {1.0, 1.0};
    double width_before_last = of_bits(EVENSTEP_INFINITY);
    double last_width = width_before_last;
    int last_moved = -1;
    double next;
    while (find_middle(step, step->points[BEFORE].offset, step->points[AFTER].offset, &next)) {
        const double from = step->points[BEFORE].offset;
        const double to = step->points[AFTER].offset;
        const int crossing = first_crossed(step, AFTER);
        /* Just after leaving a zero crossing, a guess would land in its rounding and cross it again. */
        if (crossing >= 0 && is_nearing(reading_at(step, BEFORE, crossing))) {
            const double early = weights[0] * reading_at(step, BEFORE, crossing).indicator;
            const double late = weights[1] * reading_at(step, AFTER, crossing).indicator;
            const double guess = from + (to - from) * early / (early - late);
            if (from < guess && guess < to && to - from <= width_before_last / 2.0) next = guess;
        }
        probe(step, TRIAL, next);
        width_before_last = last_width;
        last_width = to - from;
        const int moved = has_changed(step, TRIAL);
        step->points[moved ? AFTER : BEFORE] = step->points[TRIAL];
        weights[moved] = 1.0;
        if (last_moved == moved) weights[1 - moved] /= 2.0;
        last_moved = moved;
    }
}

/* Looks on from BEFORE. If it finds a change, that and AFTER are on its two sides, as close as rounding allows. */
static int find_change(struct step *step) {
    step->points[AFTER] = step->points[END];
    for (int crossing = 0; crossing < step->logic->crossing_count; crossing++) find_dip(step, crossing);
    if (!has_changed(step, AFTER)) return 0;
    refine_root(step);
    return 1;
}
