/* What the model's functions and tables have in common. */

/* These are the numbers of the header's statuses. */
enum status { DONE, NOT_FINITE, UNSOLVED, STUCK, TOO_MANY_JUMPS, NO_ROOM };

/* Returns from the caller, unless the status is DONE. */
#define EVENSTEP_TRY(call)                        \
    do {                                          \
        const enum status outcome = (call);       \
        if (outcome != DONE) return outcome;      \
    } while (0)

/* Some of the model's formulas. `fixed` holds what follows from the parameters alone. */
typedef void formulas(const double *fixed, const double *setting, const double *argument, double *result);

struct list {
    int count;
    const int *items;
};

EVENSTEP_HELPER int contains(struct list list, int item) {
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] == item) return 1;
    }
    return 0;
}

/* The double nearest to start + tick*dt. No time is a running sum. */
EVENSTEP_HELPER double time_at(uint64_t tick) {
    if (tick < CLOCK.exact_ticks) {
        return (double)(CLOCK.first + (int64_t)tick * CLOCK.increment) / CLOCK.denominator;
    }
    /* Terms too long for one division: 106-bit arithmetic, with Knuth's two-sum. */
    const double count = (double)tick;
    const double elapsed = count * CLOCK.dt;
    const double elapsed_low = fused(count, CLOCK.dt_low, fused(count, CLOCK.dt, -elapsed));
    const double sum = CLOCK.start + elapsed;
    const double absorbed = sum - CLOCK.start;
    const double sum_low = (CLOCK.start - (sum - absorbed)) + (elapsed - absorbed);
    return sum + (sum_low + (elapsed_low + CLOCK.start_low));
}
