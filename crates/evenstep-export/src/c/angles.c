/* Payne and Hanek's reduction of an angle beyond 2^30. */

/* 64 bits of 2/pi, from this bit of the table on. */
static uint64_t window_of_two_over_pi(int start) {
    const uint64_t *words = TWO_OVER_PI + start / 64;
    return wide_scaled((struct wide){words[0], words[1]}, start % 64).high;
}

/* Gives the nearest number of quarter turns as a word, what is left in units of 2^-128 quarter turns
 * as a high and a low part, and the sign. Fails for any angle that is not huge and finite. */
static int reduce_angle(double angle, double parts[4]) {
    if (!is_finite(angle) || size_of(angle) <= 1073741824.0) return 0;
    const struct unpacked x = unpack(angle);
    const int start = 62 + x.exponent;
    const struct wide ends = {
        x.significand * window_of_two_over_pi(start),
        wide_product(x.significand, window_of_two_over_pi(start + 128)).high,
    };
    const struct wide turns = wide_sum(ends, wide_product(x.significand, window_of_two_over_pi(start + 64)));
    const struct wide fraction = wide_scaled(turns, 2);
    const double high = rounded_signed(0, fraction, 0);
    const struct wide taken = wide_scaled(widened(unpack(high).significand), unpack(high).exponent);
    parts[0] = of_bits((turns.high + (UINT64_C(1) << 61)) >> 62);
    parts[1] = high;
    parts[2] = rounded_signed(0, wide_sum(fraction, has_sign(high) ? taken : wide_negation(taken)), 0);
    parts[3] = has_sign(angle) ? -1.0 : 1.0;
    return 1;
}
