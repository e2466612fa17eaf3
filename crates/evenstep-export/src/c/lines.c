/* An input with linear interpolation, through one step. A segment is three numbers. */

enum { SEGMENT_START, SEGMENT_VALUE, SEGMENT_SLOPE, SEGMENT_LENGTH };

struct line {
    /* Its place among the signals that the plant reads. */
    int input;
    /* The segment that it is on as the step begins, and those that begin inside the step. */
    const double *first;
    int corner_count;
    const double *corners;
};

EVENSTEP_HELPER double segment_at(const double *segment, double t) {
    return fused(t - segment[SEGMENT_START], segment[SEGMENT_SLOPE], segment[SEGMENT_VALUE]);
}

EVENSTEP_HELPER double line_at(const struct line *line, double t) {
    const double *segment = line->first;
    for (int i = 0; i < line->corner_count && line->corners[SEGMENT_LENGTH * i + SEGMENT_START] <= t; i++) {
        segment = line->corners + SEGMENT_LENGTH * i;
    }
    return segment_at(segment, t);
}
