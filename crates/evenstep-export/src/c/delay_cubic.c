/* The past of a delayed signal is a chain of cubics. This fits them, and says how smoothly two join. */

struct cubic {
    double start;
    double end;
    /* Of the powers of the fraction of its span, lowest first. */
    double terms[4];
};

/* A signal at the ends and the quarters of a span. */
struct samples {
    double at[5];
};

/* The fractions of its span at which a cubic meets its signal. */
static const double FIT_NODES[4] = {0.0, 0.25, 0.75, 1.0};

static double length_of(struct cubic cubic) { return cubic.end - cubic.start; }

static double cubic_at_fraction(struct cubic cubic, double u) {
    return ((cubic.terms[3] * u + cubic.terms[2]) * u + cubic.terms[1]) * u + cubic.terms[0];
}

static double cubic_at(struct cubic cubic, double t) { return cubic_at_fraction(cubic, (t - cubic.start) / length_of(cubic)); }

static int is_level(struct cubic cubic) { return cubic.terms[1] == 0.0 && cubic.terms[2] == 0.0 && cubic.terms[3] == 0.0; }

static double node_time(double start, double end, int node) { return start + FIT_NODES[node] * (end - start); }

/* The slopes of the chords from the start lie on a parabola, which divided differences give. */
static struct cubic cubic_through(double start, double end, const double values[4]) {
    double chords[3];
    for (int i = 0; i < 3; i++) chords[i] = (values[i + 1] - values[0]) / FIT_NODES[i + 1];
    const double early = (chords[1] - chords[0]) / (FIT_NODES[2] - FIT_NODES[1]);
    const double late = (chords[2] - chords[1]) / (FIT_NODES[3] - FIT_NODES[2]);
    const double third = (late - early) / (FIT_NODES[3] - FIT_NODES[1]);
    const double second = early - third * (FIT_NODES[1] + FIT_NODES[2]);
    const double first = chords[0] - FIT_NODES[1] * (second + FIT_NODES[1] * third);
    return (struct cubic){start, end, {values[0], first, second, third}};
}

/* For a signal that no cubic follows: the line with its mean, and as much of its rise as stays in its range. */
static struct cubic limited_line(double start, double end, double mean, double rise, double lowest, double highest) {
    const double most = greatest_of(2.0 * least_of(mean - lowest, highest - mean), 0.0);
    rise = least_of(greatest_of(rise, -most), most);
    return (struct cubic){start, end, {mean - rise / 2.0, rise, 0.0, 0.0}};
}

/* Its Taylor coefficients at the fraction u of its span, in this unit of time. */
static void expand(struct cubic cubic, double u, double unit, double taylor[4]) {
    const double *terms = cubic.terms;
    const double ratio = unit / length_of(cubic);
    taylor[0] = cubic_at_fraction(cubic, u);
    taylor[1] = ((3.0 * terms[3] * u + 2.0 * terms[2]) * u + terms[1]) * ratio;
    taylor[2] = (3.0 * terms[3] * u + terms[2]) * ratio * ratio;
    taylor[3] = terms[3] * ratio * ratio * ratio;
}

/* How far one cubic is from continuing another, over a step; or 0 if one cubic can span their join. */
static double roughness_of(struct cubic last, struct cubic next, double dt, double noise, int minds_kinks) {
    double before[4];
    double after[4];
    if (is_level(last) && is_level(next) && last.terms[0] == next.terms[0]) return 0.0;
    expand(last, 1.0, dt, before);
    expand(next, 0.0, dt, after);
    const double jump = size_of(after[0] - before[0]);
    const double kink = minds_kinks ? size_of(after[1] - before[1]) + size_of(after[2] - before[2]) : 0.0;
    /* The time is rounded too, which moves a value by its slope. */
    const double steepness = least_of(size_of(before[1]), size_of(after[1]));
    const double rounding = noise + 256.0 * DBL_EPSILON * (size_of(after[0]) + steepness * (1.0 + size_of(next.start) / dt));
    const double smooth_kink = least_of(size_of(before[3]), size_of(after[3])) / 4.0;
    return jump > rounding || kink > rounding + smooth_kink ? jump + kink : 0.0;
}

/* The sizes of the central differences, from the first to the fourth. */
static void find_differences(struct samples samples, double sizes[4]) {
    const double *at = samples.at;
    const double second = (at[0] - at[2]) + (at[4] - at[2]);
    sizes[0] = size_of(at[4] - at[0]);
    sizes[1] = size_of(second);
    sizes[2] = size_of((at[4] - at[0]) - 2.0 * (at[3] - at[1]));
    sizes[3] = size_of(second - 4.0 * ((at[1] - at[2]) + (at[3] - at[2])));
}

/* On a smooth signal each difference is far smaller than the one before. Across a kink or a jump they are alike. */
static int have_break(struct samples samples, double noise) {
    double sizes[4];
    find_differences(samples, sizes);
    const int stands_out = sizes[3] > sizes[2] / 2.0 && sizes[3] > 1e-3 * (sizes[0] + sizes[1]);
    return sizes[2] + sizes[3] > noise && (stands_out || samples.at[0] == samples.at[1] || samples.at[3] == samples.at[4]);
}

/* The cubic through them; or a line through the inner three, if no cubic comes near all five. */
static struct cubic cubic_of_samples(struct samples samples, double start, double end, double noise) {
    const double *at = samples.at;
    double sizes[4];
    double lowest = at[0];
    double highest = at[0];
    int is_constant = is_finite(at[0]);
    for (int i = 1; i < 5; i++) {
        is_constant &= at[i] == at[0];
        lowest = least_of(lowest, at[i]);
        highest = greatest_of(highest, at[i]);
    }
    if (is_constant) return (struct cubic){start, end, {at[0], 0.0, 0.0, 0.0}};
    find_differences(samples, sizes);
    if (sizes[3] > noise + (sizes[0] + sizes[1]) / 4.0) {
        return limited_line(start, end, (at[1] + at[2] + at[3]) / 3.0, 2.0 * (at[3] - at[1]), lowest, highest);
    }
    return cubic_through(start, end, (const double[]){at[0], at[1], at[3], at[4]});
}
