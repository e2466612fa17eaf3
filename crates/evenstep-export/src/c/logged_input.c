/* An input from a log. Its samples were placed on the ticks when the model was exported. */

/* Rows in the order of the ticks at which they take effect. */
struct playback {
    int count;
    const uint64_t *ticks;
    int width;
    const double *values;
};

/* How many rows are before a tick. */
static int count_before(const struct playback *rows, uint64_t tick) {
    int low = 0;
    for (int high = rows->count; low < high;) {
        const int middle = (low + high) / 2;
        if (rows->ticks[middle] < tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Copies the newest row to these cells. The first row is that of tick 0. */
static void show_playback(const struct playback *rows, struct list cells, run_type *run) {
    const double *row = rows->values + (count_before(rows, run->tick + 1) - 1) * rows->width;
    for (int i = 0; i < cells.count; i++) run->cells[cells.items[i]] = row[i];
}

EVENSTEP_HELPER struct line logged_line(int input, const double *segment, const struct playback *corners, uint64_t tick) {
    const int first = count_before(corners, tick);
    return (struct line){input, segment, count_before(corners, tick + 1) - first, corners->values + SEGMENT_LENGTH * first};
}

/* A table cannot hold a NaN, so it has the largest number for a value that is missing. */
EVENSTEP_HELPER void read_sample(const struct playback *samples, int row, double *sample) {
    for (int i = 0; i < samples->width; i++) {
        const double value = samples->values[row * samples->width + i];
        sample[i] = value == DBL_MAX ? of_bits(EVENSTEP_NAN) : value;
    }
}
