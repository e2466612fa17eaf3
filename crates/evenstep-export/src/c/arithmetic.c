/* Small operations on numbers of either precision. */

EVENSTEP_HELPER int is_nan(double a) { return a != a; }
EVENSTEP_HELPER int is_finite(double a) { return size_of(a) <= DBL_MAX; }
EVENSTEP_HELPER double lesser(double a, double b) { return a < b ? a : b; }
EVENSTEP_HELPER double greater(double a, double b) { return a > b ? a : b; }

/* Formulas have no branches. A comparison gives a mask, with all bits set or none, which chooses a value. */
EVENSTEP_HELPER double mask(int is_set) { return of_bits(is_set ? ~UINT64_C(0) : 0); }
EVENSTEP_HELPER double choose(double by, double set, double clear) { return has_sign(by) ? set : clear; }

/* Unlike `lesser` and `greater`, these two leave out a NaN. */
EVENSTEP_HELPER double least_of(double a, double b) { return is_nan(b) || a < b ? a : b; }
EVENSTEP_HELPER double greatest_of(double a, double b) { return is_nan(b) || a > b ? a : b; }

EVENSTEP_HELPER double floor_of(double a) {
    /* From there on, every number is whole. */
    if (!(size_of(a) < EVENSTEP_INTEGER_OFFSET)) return a;
    const double truncated = (double)(EVENSTEP_WHOLE)a;
    if (truncated == a) return a;
    return truncated > a ? truncated - 1.0 : truncated;
}

EVENSTEP_HELPER void copy(double *to, const double *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

EVENSTEP_HELPER void fill(double *values, double value, int count) {
    for (int i = 0; i < count; i++) values[i] = value;
}

EVENSTEP_HELPER int are_finite(const double *values, int count) {
    for (int i = 0; i < count; i++) {
        if (!is_finite(values[i])) return 0;
    }
    return 1;
}
