/* Times between ticks, and bounded queues of rows that are in order of such times. */

/* A time from tick 0, or a length of time: whole steps, and a part of one in units of 2^-52. */
struct stamp {
    int64_t ticks;
    int64_t part;
};

#define EVENSTEP_WHOLE_TICK (INT64_C(1) << 52)

EVENSTEP_HELPER struct stamp stamp_at(uint64_t tick) { return (struct stamp){(int64_t)tick, 0}; }

EVENSTEP_HELPER int is_before(struct stamp a, struct stamp b) {
    return a.ticks != b.ticks ? a.ticks < b.ticks : a.part < b.part;
}

EVENSTEP_HELPER int is_same_stamp(struct stamp a, struct stamp b) { return a.ticks == b.ticks && a.part == b.part; }

EVENSTEP_HELPER struct stamp stamp_less(struct stamp a, struct stamp b) {
    const int borrows = a.part < b.part;
    return (struct stamp){a.ticks - b.ticks - borrows, a.part - b.part + borrows * EVENSTEP_WHOLE_TICK};
}

EVENSTEP_HELPER double duration_of(struct stamp length) {
    return ((double)length.ticks + (double)length.part / (double)EVENSTEP_WHOLE_TICK) * CLOCK.dt;
}

EVENSTEP_HELPER double time_of(struct stamp stamp) {
    return time_at((uint64_t)stamp.ticks) + duration_of((struct stamp){0, stamp.part});
}

/* Where a queue is in a run. Its `integers` are the place of its first row, the number of rows, and then each
 * row's keys, of which the first two are any stamp. Its `memory` has each row's values. */
struct ring {
    int capacity;
    int integers;
    int key_count;
    int memory;
    int width;
};

enum { RING_FIRST, RING_COUNT, RING_KEYS };

EVENSTEP_HELPER int row_count(const run_type *run, const struct ring *ring) {
    return (int)run->integers[ring->integers + RING_COUNT];
}

EVENSTEP_HELPER int is_full(const run_type *run, const struct ring *ring) { return row_count(run, ring) == ring->capacity; }

EVENSTEP_HELPER int slot_of(const run_type *run, const struct ring *ring, int row) {
    return ((int)run->integers[ring->integers + RING_FIRST] + row) % ring->capacity;
}

EVENSTEP_HELPER int64_t *keys_at(run_type *run, const struct ring *ring, int row) {
    return run->integers + ring->integers + RING_KEYS + slot_of(run, ring, row) * ring->key_count;
}

EVENSTEP_HELPER double *values_at(run_type *run, const struct ring *ring, int row) {
    return run->memory + ring->memory + slot_of(run, ring, row) * ring->width;
}

EVENSTEP_HELPER struct stamp stamp_of_row(run_type *run, const struct ring *ring, int row) {
    const int64_t *keys = keys_at(run, ring, row);
    return (struct stamp){keys[0], keys[1]};
}

/* How many rows are at or before a stamp. */
EVENSTEP_HELPER int count_up_to(run_type *run, const struct ring *ring, struct stamp stamp) {
    int low = 0;
    for (int high = row_count(run, ring); low < high;) {
        const int middle = (low + high) / 2;
        if (is_before(stamp, stamp_of_row(run, ring, middle))) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* The newest row at or before a stamp, or else the oldest. */
EVENSTEP_HELPER int held_row(run_type *run, const struct ring *ring, struct stamp stamp) {
    const int count = count_up_to(run, ring, stamp);
    return count > 0 ? count - 1 : 0;
}

/* Opens a row at a place, in a ring that is not full. Gives its values. */
EVENSTEP_HELPER double *insert_row(run_type *run, const struct ring *ring, int place, struct stamp stamp) {
    for (int row = (int)run->integers[ring->integers + RING_COUNT]++; row > place; row--) {
        for (int key = 0; key < ring->key_count; key++) keys_at(run, ring, row)[key] = keys_at(run, ring, row - 1)[key];
        copy(values_at(run, ring, row), values_at(run, ring, row - 1), ring->width);
    }
    if (ring->key_count > 0) {
        keys_at(run, ring, place)[0] = stamp.ticks;
        keys_at(run, ring, place)[1] = stamp.part;
    }
    return values_at(run, ring, place);
}

EVENSTEP_HELPER void drop_oldest(run_type *run, const struct ring *ring, int count) {
    run->integers[ring->integers + RING_FIRST] = slot_of(run, ring, count);
    run->integers[ring->integers + RING_COUNT] -= count;
}

EVENSTEP_HELPER void drop_newest(run_type *run, const struct ring *ring) { run->integers[ring->integers + RING_COUNT]--; }
