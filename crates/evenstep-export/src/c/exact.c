/* Correctly rounded operations in whole numbers, for processors that lack them. The `fma` of
 * several C libraries rounds twice, so none is called. */

/* A whole number of 128 bits. */
struct wide {
    uint64_t high;
    uint64_t low;
};

/* The size of a finite double that is not 0: significand * 2^exponent, with bit 52 of the first set. */
struct unpacked {
    uint64_t significand;
    int exponent;
};

EVENSTEP_HELPER struct wide widened(uint64_t low) { return (struct wide){0, low}; }

EVENSTEP_HELPER struct wide wide_sum(struct wide a, struct wide b) {
    const uint64_t low = a.low + b.low;
    return (struct wide){a.high + b.high + (low < a.low), low};
}

EVENSTEP_HELPER struct wide wide_negation(struct wide a) {
    return wide_sum((struct wide){~a.high, ~a.low}, widened(1));
}

/* Whether it is negative, if it is read as a two's complement. */
EVENSTEP_HELPER int is_wide_negative(struct wide a) { return (a.high & EVENSTEP_SIGN) != 0; }

EVENSTEP_HELPER struct wide wide_product(uint64_t a, uint64_t b) {
    const uint64_t first = (a >> 32) * (b & UINT32_MAX);
    const uint64_t second = (a & UINT32_MAX) * (b >> 32);
    const struct wide outer = {(a >> 32) * (b >> 32), (a & UINT32_MAX) * (b & UINT32_MAX)};
    const struct wide partial = wide_sum(outer, (struct wide){first >> 32, first << 32});
    return wide_sum(partial, (struct wide){second >> 32, second << 32});
}

/* Times 2^by, where `by` is under 128. If set bits fall off the low end, the last bit is set in their place. */
EVENSTEP_HELPER struct wide wide_scaled(struct wide a, int by) {
    if (by >= 64) return (struct wide){a.low << (by - 64), 0};
    if (by > 0) return (struct wide){a.high << by | a.low >> (64 - by), a.low << by};
    if (by <= -128) return widened((a.high | a.low) != 0);
    if (by <= -64) {
        a = widened(a.high | (a.low != 0));
        by += 64;
    }
    if (by == 0) return a;
    return (struct wide){a.high >> -by, a.high << (64 + by) | a.low >> -by | (a.low << (64 + by) != 0)};
}

/* The place of the highest bit that is set. */
EVENSTEP_HELPER int top_bit(uint64_t bits) {
    int place = 0;
    for (int width = 32; width > 0; width /= 2) {
        if (bits >> (place + width) != 0) place += width;
    }
    return place;
}

EVENSTEP_HELPER struct unpacked unpack(double a) {
    const uint64_t leading = UINT64_C(1) << 52;
    const uint64_t fraction = bits_of(a) & (leading - 1);
    const int biased = (int)(bits_of(size_of(a)) >> 52);
    if (biased > 0) return (struct unpacked){fraction | leading, biased - 1075};
    const int missing = 52 - top_bit(fraction);
    return (struct unpacked){fraction << missing, -1074 - missing};
}

/* The double nearest to size * 2^exponent, with that sign. A tie goes to the even one. */
EVENSTEP_HELPER double rounded(int is_negative, struct wide size, int exponent) {
    const uint64_t sign = is_negative ? EVENSTEP_SIGN : 0;
    if ((size.high | size.low) == 0) return of_bits(sign);
    const int top = size.high != 0 ? 64 + top_bit(size.high) : top_bit(size.low);
    /* The exponent of the result's last bit. Two more bits decide the rounding. */
    const int last = exponent + top - 52 < -1074 ? -1074 : exponent + top - 52;
    if (last > 971) return of_bits(sign | EVENSTEP_INFINITY);
    const uint64_t guarded = wide_scaled(size, exponent - last + 2).low;
    const uint64_t significand = (guarded >> 2) + ((guarded & 3) == 3 || (guarded & 7) == 6);
    /* The leading bit, and any carry out of it, add to the exponent's field. */
    return of_bits(sign | (((uint64_t)(last + 1074) << 52) + significand));
}

/* Likewise for a two's complement, which is negated first if `is_negated`. Zero has no sign. */
EVENSTEP_HELPER double rounded_signed(int is_negated, struct wide value, int exponent) {
    if ((value.high | value.low) == 0) return 0.0;
    if (is_wide_negative(value)) return rounded(!is_negated, wide_negation(value), exponent);
    return rounded(is_negated, value, exponent);
}

EVENSTEP_COLD double fused_in_software(double a, double b, double c) {
    if (!is_finite(a) || !is_finite(b) || a == 0.0 || b == 0.0) return a * b + c;
    if (!is_finite(c)) return c;
    if (c == 0.0) return a * b;
    const struct unpacked x = unpack(a);
    const struct unpacked y = unpack(b);
    const struct unpacked z = unpack(c);

    /* The larger term is put just under bit 126. The other loses bits only if it is too small to cancel it. */
    const int of_product = x.exponent + y.exponent;
    const int exponent = of_product - 20 > z.exponent - 73 ? of_product - 20 : z.exponent - 73;
    const struct wide product = wide_scaled(wide_product(x.significand, y.significand), of_product - exponent);
    const struct wide addend = wide_scaled(widened(z.significand), z.exponent - exponent);
    const int is_negative = has_sign(a) != has_sign(b);
    const struct wide sum = wide_sum(product, has_sign(c) == is_negative ? addend : wide_negation(addend));
    return rounded_signed(is_negative, sum, exponent);
}

/* Long-hand, a bit of the root for every two bits of the number. */
EVENSTEP_HELPER double root_in_software(double a) {
    if (a < 0.0) return of_bits(EVENSTEP_NAN);
    if (a == 0.0 || !is_finite(a)) return a;
    const struct unpacked x = unpack(a);
    const int is_odd = x.exponent % 2 != 0;
    uint64_t digits = x.significand << (10 + is_odd);
    uint64_t rest = 0;
    uint64_t root = 0;
    for (int bit = 0; bit < 56; bit++) {
        const uint64_t trial = root << 2 | 1;
        rest = rest << 2 | digits >> 62;
        digits <<= 2;
        root = root << 1 | (rest >= trial);
        if (rest >= trial) rest -= trial;
    }
    /* Those 56 pairs are the significand's 27, and 58 more bits. */
    return rounded(0, widened(root << 1 | (rest != 0)), (x.exponent - is_odd - 58) / 2 - 1);
}

/* The remainder with the sign of the dividend, as `fmod` gives it. */
EVENSTEP_HELPER double truncated_remainder(double dividend, double divisor) {
    if (!is_finite(dividend) || is_nan(divisor) || divisor == 0.0) return of_bits(EVENSTEP_NAN);
    if (size_of(dividend) < size_of(divisor)) return dividend;
    const struct unpacked x = unpack(dividend);
    const struct unpacked y = unpack(divisor);
    uint64_t rest = x.significand % y.significand;
    for (int zeros = x.exponent - y.exponent; zeros > 0; zeros -= 11) {
        rest = (rest << (zeros < 11 ? zeros : 11)) % y.significand;
    }
    return rounded(has_sign(dividend), widened(rest), y.exponent);
}

/* Most x86 processors have the instruction, though a compiler does not assume that. So it is asked for. */
#if !defined(EVENSTEP_HAS_FMA) && defined(__GNUC__) && defined(__x86_64__) && __STDC_HOSTED__ && !defined(_MSC_VER)
#define EVENSTEP_HAS_FMA __builtin_cpu_supports("fma")
#endif

/* a*b + c with one rounding. */
EVENSTEP_HELPER double fused(double a, double b, double c) {
#if defined(__GNUC__) && (defined(__FP_FAST_FMA) || defined(__FMA__) || defined(__aarch64__))
    return __builtin_fma(a, b, c);
#elif defined(__GNUC__) && defined(__x86_64__) && defined(EVENSTEP_HAS_FMA)
    if (__builtin_expect(!(EVENSTEP_HAS_FMA), 0)) return fused_in_software(a, b, c);
    /* It is volatile so that it is never moved ahead of that test. */
    __asm__ volatile("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
#else
    return fused_in_software(a, b, c);
#endif
}

/* The same, for a long function. Clang takes minutes over one that tests the processor thousands of times. */
#if defined(__GNUC__) && defined(EVENSTEP_HAS_FMA) && !defined(__FMA__)
static __attribute__((unused, noinline))
#else
EVENSTEP_HELPER
#endif
double fused_by_call(double a, double b, double c) { return fused(a, b, c); }

/* The compiler's own would call a library, to set `errno`. */
EVENSTEP_HELPER double root_of(double a) {
#if defined(__GNUC__) && defined(__AVX__)
    __asm__("vsqrtsd %0, %0, %0" : "+x"(a));
#elif defined(__GNUC__) && defined(__SSE2__)
    __asm__("sqrtsd %0, %0" : "+x"(a));
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__("fsqrt %d0, %d0" : "+w"(a));
#elif defined(__GNUC__) && !defined(__clang__) && defined(__ARM_FP) && (__ARM_FP & 8)
    __asm__("vsqrt.f64 %P0, %P0" : "+w"(a));
#else
    a = root_in_software(a);
#endif
    return a;
}
