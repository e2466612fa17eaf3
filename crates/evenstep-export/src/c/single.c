/* The bits of a float. */

#if FLT_MANT_DIG != 24
#error "This code needs floats of exactly 32 bits."
#endif

#define EVENSTEP_INFINITY UINT64_C(0x7ff0000000000000)
#define EVENSTEP_NAN UINT64_C(0x7ff8000000000000)
/* Adding it to a whole number puts that in the low bits. */
#define EVENSTEP_INTEGER_OFFSET 8388608.0f
#define EVENSTEP_WHOLE int32_t

union word {
    float number;
    uint32_t bits;
};

EVENSTEP_HELPER uint32_t bits_of(float number) {
    union word word;
    word.number = number;
    return word.bits;
}

EVENSTEP_HELPER float of_word(uint32_t bits) {
    union word word;
    word.bits = bits;
    return word.number;
}

/* The formulas write a mask, an infinity or a NaN as the 64 bits of a double. This gives the like float. */
EVENSTEP_HELPER float of_bits(uint64_t bits) {
    return of_word(((uint32_t)(bits >> 32) & UINT32_C(0xff800000)) | ((uint32_t)(bits >> 29) & UINT32_C(0x7fffff)));
}

EVENSTEP_HELPER float size_of(float a) { return of_word(bits_of(a) & UINT32_C(0x7fffffff)); }
EVENSTEP_HELPER int has_sign(float a) { return bits_of(a) >> 31 != 0; }
EVENSTEP_HELPER float bit_and(float a, float b) { return of_word(bits_of(a) & bits_of(b)); }
EVENSTEP_HELPER float bit_or(float a, float b) { return of_word(bits_of(a) | bits_of(b)); }
EVENSTEP_HELPER float bit_xor(float a, float b) { return of_word(bits_of(a) ^ bits_of(b)); }

/* Floats promise no bits, so it is fused only where that is quick. */
EVENSTEP_HELPER float fused(float a, float b, float c) {
#if defined(__GNUC__) && (defined(__FP_FAST_FMAF) || defined(__FMA__) || defined(__aarch64__))
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

EVENSTEP_HELPER float root_in_software(float a) {
    if (a < 0.0f) return of_bits(EVENSTEP_NAN);
    if (a == 0.0f || !(a <= FLT_MAX)) return a;
    const int is_tiny = a < FLT_MIN;
    if (is_tiny) a *= 16777216.0f;
    /* Halving the exponent is within 6%, and each of Heron's steps squares the error. */
    float root = of_word((bits_of(a) >> 1) + UINT32_C(0x1fc00000));
    for (int i = 0; i < 3; i++) root = 0.5f * (root + a / root);
    return is_tiny ? root / 4096.0f : root;
}

/* The compiler's own would call a library, to set `errno`. */
EVENSTEP_HELPER float root_of(float a) {
#if defined(__GNUC__) && defined(__AVX__)
    __asm__("vsqrtss %0, %0, %0" : "+x"(a));
#elif defined(__GNUC__) && defined(__SSE2__)
    __asm__("sqrtss %0, %0" : "+x"(a));
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__("fsqrt %s0, %s0" : "+w"(a));
#elif defined(__GNUC__) && defined(__ARM_FP) && (__ARM_FP & 4)
    __asm__("vsqrt.f32 %0, %0" : "+t"(a));
#else
    a = root_in_software(a);
#endif
    return a;
}
