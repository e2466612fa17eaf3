/* The bits of a double. The elementary functions and the noise are built from them. */

#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "This code needs doubles of exactly 64 bits. On x86, add -msse2 -mfpmath=sse. Or export with --float32."
#endif

#define EVENSTEP_SIGN UINT64_C(0x8000000000000000)
#define EVENSTEP_INFINITY UINT64_C(0x7ff0000000000000)
#define EVENSTEP_NAN UINT64_C(0x7ff8000000000000)
/* Adding it to a whole number puts that in the low bits. */
#define EVENSTEP_INTEGER_OFFSET 4503599627370496.0
#define EVENSTEP_WHOLE int64_t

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
EVENSTEP_HELPER double bit_and(double a, double b) { return of_bits(bits_of(a) & bits_of(b)); }
EVENSTEP_HELPER double bit_or(double a, double b) { return of_bits(bits_of(a) | bits_of(b)); }
EVENSTEP_HELPER double bit_xor(double a, double b) { return of_bits(bits_of(a) ^ bits_of(b)); }
EVENSTEP_HELPER double shift_left(double a, int by) { return of_bits(bits_of(a) << by); }
EVENSTEP_HELPER double shift_right(double a, int by) { return of_bits(bits_of(a) >> by); }
EVENSTEP_HELPER double add_words(double a, double b) { return of_bits(bits_of(a) + bits_of(b)); }
EVENSTEP_HELPER double multiply_halves(double a, double b) {
    return of_bits((bits_of(a) & UINT32_MAX) * (bits_of(b) & UINT32_MAX));
}
