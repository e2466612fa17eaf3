/* Arithmetic that has the same bits under every compiler, with no library. */

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This code needs IEEE 754 arithmetic: compile it without -ffast-math."
#endif
#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "This code needs doubles of exactly 64 bits. On x86, add -msse2 -mfpmath=sse."
#endif

/* A compiler may otherwise fuse a*b + c into one rounding. GCC ignores the standard pragma. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER) && !defined(__clang__)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

/* For a function that some models do not call. */
#if defined(__GNUC__)
#define EVENSTEP_HELPER static inline __attribute__((unused))
#else
#define EVENSTEP_HELPER static inline
#endif

#define EVENSTEP_SIGN UINT64_C(0x8000000000000000)
#define EVENSTEP_INFINITY UINT64_C(0x7ff0000000000000)
#define EVENSTEP_NAN UINT64_C(0x7ff8000000000000)

union word {
    double number;
    uint64_t bits;
};

EVENSTEP_HELPER uint64_t bits_of(double number) {
    union word word;
    word.number = number;
    return word.bits;
}

EVENSTEP_HELPER double of_bits(uint64_t bits) {
    union word word;
    word.bits = bits;
    return word.number;
}

EVENSTEP_HELPER double size_of(double a) { return of_bits(bits_of(a) & ~EVENSTEP_SIGN); }
EVENSTEP_HELPER int has_sign(double a) { return (bits_of(a) & EVENSTEP_SIGN) != 0; }
EVENSTEP_HELPER int is_nan(double a) { return a != a; }
EVENSTEP_HELPER int is_finite(double a) { return size_of(a) <= DBL_MAX; }
EVENSTEP_HELPER double lesser(double a, double b) { return a < b ? a : b; }
EVENSTEP_HELPER double greater(double a, double b) { return a > b ? a : b; }

/* Formulas have no branches. A comparison gives a mask, with all bits set or none, which chooses a value. */
EVENSTEP_HELPER double mask(int is_set) { return of_bits(is_set ? ~UINT64_C(0) : 0); }
EVENSTEP_HELPER double choose(double by, double set, double clear) { return has_sign(by) ? set : clear; }

/* These treat a double as 64 bits. The elementary functions and the noise are built from them. */
EVENSTEP_HELPER double bit_and(double a, double b) { return of_bits(bits_of(a) & bits_of(b)); }
EVENSTEP_HELPER double bit_or(double a, double b) { return of_bits(bits_of(a) | bits_of(b)); }
EVENSTEP_HELPER double bit_xor(double a, double b) { return of_bits(bits_of(a) ^ bits_of(b)); }
EVENSTEP_HELPER double shift_left(double a, int by) { return of_bits(bits_of(a) << by); }
EVENSTEP_HELPER double shift_right(double a, int by) { return of_bits(bits_of(a) >> by); }
EVENSTEP_HELPER double add_words(double a, double b) { return of_bits(bits_of(a) + bits_of(b)); }
EVENSTEP_HELPER double multiply_halves(double a, double b) {
    return of_bits((bits_of(a) & UINT32_MAX) * (bits_of(b) & UINT32_MAX));
}

EVENSTEP_HELPER double floor_of(double a) {
    /* From 2^52 on, every double is whole. */
    if (!(size_of(a) < 4503599627370496.0)) return a;
    const double truncated = (double)(int64_t)a;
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
