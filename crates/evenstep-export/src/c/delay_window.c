/* Fits the three cubics that the equations read to the window of the past that one step needs. */

/* A piece of the past is a cubic, and then the roughness of its join with the piece before. */
enum { PIECE_ROUGHNESS = 6 };
/* The equations read each segment's start, one over its length, and its terms. Two limits follow all three. */
enum { SEGMENTS_PER_STEP = 3, DELAY_SEGMENT_LENGTH = 6, DELAY_LIMITS = SEGMENTS_PER_STEP * DELAY_SEGMENT_LENGTH };
/* It stands for infinity, since every held signal should be finite. */
static const double FAR_AWAY = 1e300;

struct past {
    run_type *run;
    /* There is at least one. */
    const struct ring *pieces;
    double dt;
    /* Times this near to each other differ only by rounding, and so do values within the noise. */
    double margin;
    double noise;
};

/* The numbers of the first and the last of some pieces. */
struct stretch {
    int first;
    int last;
};

static struct cubic cubic_of_row(run_type *run, const struct ring *pieces, int row) {
    const double *values = values_at(run, pieces, row);
    return (struct cubic){values[0], values[1], {values[2], values[3], values[4], values[5]}};
}

static struct cubic past_cubic(const struct past *past, int row) { return cubic_of_row(past->run, past->pieces, row); }

static double past_roughness(const struct past *past, int row) { return values_at(past->run, past->pieces, row)[PIECE_ROUGHNESS]; }

static void write_segment(double *cells, int segment, struct cubic cubic) {
    cells += DELAY_SEGMENT_LENGTH * segment;
    cells[0] = cubic.start;
    cells[1] = 1.0 / length_of(cubic);
    copy(cells + 2, cubic.terms, 4);
}

/* Segments that no time reaches, whose terms have this value, and limits that hold nothing. */
static void clear_segments(double *cells, double term) {
    for (int segment = 0; segment < SEGMENTS_PER_STEP; segment++) {
        fill(cells + DELAY_SEGMENT_LENGTH * segment, term, DELAY_SEGMENT_LENGTH);
        cells[DELAY_SEGMENT_LENGTH * segment] = FAR_AWAY;
        cells[DELAY_SEGMENT_LENGTH * segment + 1] = 0.0;
    }
    cells[DELAY_LIMITS] = -FAR_AWAY;
    cells[DELAY_LIMITS + 1] = FAR_AWAY;
}

/* Those that lie between two times by more than rounding. */
static struct stretch pieces_between(const struct past *past, double start, double end) {
    const int count = row_count(past->run, past->pieces);
    int first = 0;
    for (int high = count - 1; first < high;) {
        const int middle = (first + high) / 2;
        if (past_cubic(past, middle).end <= start + past->margin) {
            first = middle + 1;
        } else {
            high = middle;
        }
    }
    int last = first;
    while (last + 1 < count && past_cubic(past, last + 1).start < end - past->margin) last++;
    return (struct stretch){first, last};
}

static struct stretch with_neighbours(const struct past *past, struct stretch own) {
    return (struct stretch){own.first - (own.first > 0), own.last + (own.last + 1 < row_count(past->run, past->pieces))};
}

/* One cubic for the signal between two times; or a line with its mean, if it jumps about too much for that. */
static struct cubic fit_between(const struct past *past, double start, double end) {
    const struct stretch own = pieces_between(past, start, end);
    double values[4];
    for (int node = 0; node < 4; node++) {
        const double t = node_time(start, end, node);
        int row = own.first;
        while (row < own.last && !(t < past_cubic(past, row).end)) row++;
        values[node] = cubic_at(past_cubic(past, row), t);
    }
    const struct cubic cubic = cubic_through(start, end, values);
    int is_smooth = 1;
    for (int row = own.first + 1; row <= own.last; row++) is_smooth &= past_roughness(past, row) == 0.0;
    if (is_smooth) return cubic;

    /* Simpson's rule is exact on each piece. */
    double area = 0.0;
    double moment = 0.0;
    double miss = 0.0;
    double lowest = FAR_AWAY;
    double highest = -FAR_AWAY;
    for (int row = own.first; row <= own.last; row++) {
        const struct cubic piece = past_cubic(past, row);
        const double early = greatest_of(piece.start, start);
        const double late = least_of(piece.end, end);
        const double times[3] = {early, (early + late) / 2.0, late};
        for (int node = 0; node < 3; node++) {
            const double value = cubic_at(piece, times[node]);
            const double part = (node == 1 ? 4.0 : 1.0) / 6.0 * (late - early) * value;
            area += part;
            moment += part * ((times[node] - start) / (end - start) - 0.5);
            miss = greatest_of(miss, size_of(value - cubic_at(cubic, times[node])));
            lowest = least_of(lowest, value);
            highest = greatest_of(highest, value);
        }
    }
    if (!(miss > past->noise + 0.02 * (highest - lowest))) return cubic;
    return limited_line(start, end, area / (end - start), 12.0 * moment / (end - start), lowest, highest);
}

/* A level at which the signal stays is a limit, if all these pieces are on one side of it. */
static void find_limits(const struct past *past, struct stretch nearby, double *limits) {
    double lowest = of_bits(EVENSTEP_NAN);
    double highest = lowest;
    for (int row = nearby.first; row <= nearby.last; row++) {
        const struct cubic piece = past_cubic(past, row);
        if (!is_level(piece)) continue;
        lowest = least_of(lowest, piece.terms[0]);
        highest = greatest_of(highest, piece.terms[0]);
    }
    int is_floor = 1;
    int is_ceiling = 1;
    for (int row = nearby.first; row <= nearby.last; row++) {
        for (int quarter = 0; quarter <= 4; quarter++) {
            const double value = cubic_at_fraction(past_cubic(past, row), quarter / 4.0);
            is_floor &= value >= lowest - past->noise;
            is_ceiling &= value <= highest + past->noise;
        }
    }
    if (is_floor) limits[0] = lowest;
    if (is_ceiling) limits[1] = highest;
}

/* `from` and `to` are the earlier times that the step reads as it begins, and as it ends. */
static void fit_window(const struct past *past, double from, double to, double *cells) {
    const double dt = past->dt;
    clear_segments(cells, 0.0);
    /* So long a window means that the delay's time has jumped. */
    if (size_of(to - from) > 16.0 * dt) {
        const double early = least_of(from, to - dt);
        const double late = greatest_of(from, to - dt);
        write_segment(cells, 0, fit_between(past, early, early + dt));
        write_segment(cells, 1, fit_between(past, late - past->margin / 2.0, late + dt));
        return;
    }
    double start = to - dt < from - past->margin ? to - dt : from;
    const double end = greatest_of(to, from + dt);
    const struct stretch own = pieces_between(past, start, end);
    const struct stretch nearby = with_neighbours(past, own);

    const double level = past_cubic(past, own.first).terms[0];
    int stays_level = 1;
    for (int row = nearby.first; row <= nearby.last; row++) {
        stays_level &= is_level(past_cubic(past, row)) && past_cubic(past, row).terms[0] == level;
    }
    if (stays_level) {
        write_segment(cells, 0, (struct cubic){start, end, {level, 0.0, 0.0, 0.0}});
        fill(cells + DELAY_LIMITS, level, 2);
        return;
    }

    /* Cut it at its two roughest joins. */
    double cuts[2] = {end, end};
    double roughness[2] = {0.0, 0.0};
    for (int row = own.first + 1; row <= own.last; row++) {
        const int weakest = roughness[1] < roughness[0];
        if (!(past_roughness(past, row) > roughness[weakest])) continue;
        cuts[weakest] = past_cubic(past, row).start;
        roughness[weakest] = past_roughness(past, row);
    }
    const double ends[SEGMENTS_PER_STEP] = {lesser(cuts[0], cuts[1]), greater(cuts[0], cuts[1]), end};
    for (int segment = 0; segment < SEGMENTS_PER_STEP; segment++) {
        if (!(start < ends[segment])) continue;
        write_segment(cells, segment, fit_between(past, start, ends[segment]));
        start = ends[segment];
    }
    find_limits(past, nearby, cells + DELAY_LIMITS);
}
