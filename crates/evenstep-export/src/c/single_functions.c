/* The elementary functions in single precision. Each brings its argument into a short interval, and sums a
 * Taylor series there. */

#define EVENSTEP_PI 3.14159265f
/* The logarithm of 2 in two parts. The first has few bits, so its multiples are exact. */
#define EVENSTEP_LN2_HIGH 0.693145752f
#define EVENSTEP_LN2_LOW 1.42860682e-6f

EVENSTEP_HELPER float with_sign_of(float size, float other) { return has_sign(other) ? -size : size; }

/* The remainder with the sign of the dividend, by long division. */
EVENSTEP_HELPER float truncated_remainder(float dividend, float divisor) {
    if (!is_finite(dividend) || is_nan(divisor) || divisor == 0.0f) return of_bits(EVENSTEP_NAN);
    float rest = size_of(dividend);
    float part = size_of(divisor);
    if (rest < part) return dividend;
    while (part <= 0.5f * rest) part += part;
    for (; part >= size_of(divisor); part *= 0.5f) {
        if (rest >= part) rest -= part;
    }
    return with_sign_of(rest, dividend);
}

EVENSTEP_HELPER float mod_of(float x, float divisor) {
    const float rest = truncated_remainder(x, divisor);
    return rest != 0.0f && has_sign(rest) != has_sign(divisor) ? rest + divisor : rest;
}

/* exp(x) - 1, where x is within 0.35 of 0. */
EVENSTEP_HELPER float exp_series(float x) {
    const float tail = 1.0f / 120 + x * (1.0f / 720 + x * (1.0f / 5040));
    return x + x * x * (0.5f + x * (1.0f / 6 + x * (1.0f / 24 + x * tail)));
}

EVENSTEP_HELPER float power_of_two(int exponent) { return of_word((uint32_t)(exponent + 127) << 23); }

EVENSTEP_HELPER float exp_of(float x) {
    if (is_nan(x)) return x;
    x = lesser(greater(x, -110.0f), 90.0f);
    const float twos = floor_of(x * 1.44269504f + 0.5f);
    const float rest = (x - twos * EVENSTEP_LN2_HIGH) - twos * EVENSTEP_LN2_LOW;
    const int half = (int)twos / 2;
    return (1.0f + exp_series(rest)) * power_of_two(half) * power_of_two((int)twos - half);
}

EVENSTEP_HELPER float exp_less_one(float x) { return size_of(x) < 0.35f ? exp_series(x) : exp_of(x) - 1.0f; }

EVENSTEP_HELPER float log_of(float x) {
    if (!(x > 0.0f)) return x == 0.0f ? -of_bits(EVENSTEP_INFINITY) : of_bits(EVENSTEP_NAN);
    if (!is_finite(x)) return x;
    const int is_tiny = x < FLT_MIN;
    /* Split it into a power of two, and a factor from the root of 1/2 to that of 2. */
    const uint32_t lowest = UINT32_C(0x3f3504f3);
    const uint32_t moved = bits_of(is_tiny ? x * 16777216.0f : x) + (UINT32_C(0x3f800000) - lowest);
    const float twos = (float)((int)(moved >> 23) - 127 - 24 * is_tiny);
    const float factor = of_word((moved & UINT32_C(0x7fffff)) + lowest);
    /* The factor's logarithm is 2*atanh(s). */
    const float s = (factor - 1.0f) / (factor + 1.0f);
    const float q = s * s;
    const float series = 2.0f * s + s * q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * (2.0f / 9))));
    return twos * EVENSTEP_LN2_HIGH + (series + twos * EVENSTEP_LN2_LOW);
}

EVENSTEP_HELPER float log10_of(float x) { return log_of(x) * 0.434294482f; }

/* The sine of x plus so many quarter turns. */
EVENSTEP_HELPER float turned_sine(float x, int quarters) {
    /* Beyond this, floats are over a hundredth of a radian apart. */
    if (!(size_of(x) < 100000.0f)) x = truncated_remainder(x, 2.0f * EVENSTEP_PI);
    if (is_nan(x)) return x;
    const float count = floor_of(x * 0.636619772f + 0.5f);
    /* A quarter turn in parts of 8 bits, whose multiples are exact, and then the rest. */
    const float r = (((x - count * 1.5703125f) - count * 4.8255920410e-4f) - count * 1.2665987015e-6f) - count * 9.9209357968e-10f;
    const float q = r * r;
    const unsigned quadrant = (unsigned)((int32_t)count + quarters) % 4;
    const float value = quadrant % 2 == 0
        ? r + r * q * (-1.0f / 6 + q * (1.0f / 120 + q * (-1.0f / 5040 + q * (1.0f / 362880))))
        : 1.0f + q * (-0.5f + q * (1.0f / 24 + q * (-1.0f / 720 + q * (1.0f / 40320 + q * (-1.0f / 3628800)))));
    return quadrant < 2 ? value : -value;
}

EVENSTEP_HELPER float sin_of(float x) { return turned_sine(x, 0); }
EVENSTEP_HELPER float cos_of(float x) { return turned_sine(x, 1); }
EVENSTEP_HELPER float tan_of(float x) { return sin_of(x) / cos_of(x); }

EVENSTEP_HELPER float atan_of(float x) {
    /* Take off 0, 1 or 2 eighths of a turn, which leaves a tangent under 0.415. */
    const float size = size_of(x);
    const int eighths = (size > 0.414213562f) + (size > 2.41421356f);
    const float r = eighths == 0 ? size : eighths == 1 ? (size - 1.0f) / (size + 1.0f) : -1.0f / size;
    const float q = r * r;
    const float tail = 1.0f / 9 + q * (-1.0f / 11 + q * (1.0f / 13 + q * (-1.0f / 15 + q * (1.0f / 17))));
    const float series = r + r * q * (-1.0f / 3 + q * (1.0f / 5 + q * (-1.0f / 7 + q * tail)));
    return with_sign_of((float)eighths * (EVENSTEP_PI / 4) + series, x);
}

EVENSTEP_HELPER float atan2_of(float y, float x) {
    if (is_nan(x) || is_nan(y)) return x + y;
    const float angle = y == 0.0f ? 0.0f : size_of(y) == size_of(x) ? EVENSTEP_PI / 4 : atan_of(size_of(y / x));
    return with_sign_of(has_sign(x) ? EVENSTEP_PI - angle : angle, y);
}

EVENSTEP_HELPER float asin_of(float x) { return atan2_of(x, root_of((1.0f - x) * (1.0f + x))); }
EVENSTEP_HELPER float acos_of(float x) { return atan2_of(root_of((1.0f - x) * (1.0f + x)), x); }

EVENSTEP_HELPER float cosh_of(float x) {
    /* The exponential of half of it does not overflow before the result does. */
    const float half = exp_of(0.5f * size_of(x));
    return 0.5f * half * half + 0.5f / half / half;
}

EVENSTEP_HELPER float sinh_of(float x) {
    if (size_of(x) > 10.0f) return with_sign_of(cosh_of(x), x);
    const float rise = exp_less_one(size_of(x));
    return with_sign_of(0.5f * (rise + rise / (rise + 1.0f)), x);
}

EVENSTEP_HELPER float tanh_of(float x) {
    const float fall = exp_less_one(-2.0f * size_of(x));
    return with_sign_of(size_of(fall) / (fall + 2.0f), x);
}

EVENSTEP_HELPER float hypot_of(float x, float y) {
    if (is_nan(x) || is_nan(y)) return x + y;
    const float larger = greater(size_of(x), size_of(y));
    if (larger == 0.0f || !is_finite(larger)) return larger;
    const float ratio = lesser(size_of(x), size_of(y)) / larger;
    return larger * root_of(1.0f + ratio * ratio);
}

EVENSTEP_HELPER float cbrt_of(float x) {
    if (x == 0.0f || !is_finite(x)) return x;
    const float guess = exp_of(log_of(size_of(x)) / 3.0f);
    return with_sign_of(guess + (size_of(x) / (guess * guess) - guess) / 3.0f, x);
}

/* Its error grows with the logarithm of the result. */
EVENSTEP_HELPER float pow_of(float x, float y) {
    if (is_nan(x) || is_nan(y)) return x + y;
    if (y == 1.0f) return x;
    if (x < 0.0f && is_finite(x) && floor_of(y) != y) return of_bits(EVENSTEP_NAN);
    const float size = y == 0.0f || size_of(x) == 1.0f ? 1.0f : exp_of(y * log_of(size_of(x)));
    const int is_odd = floor_of(y) == y && floor_of(0.5f * y) != 0.5f * y;
    return is_odd ? with_sign_of(size, x) : size;
}

/* The finaliser of SplitMix64, which gives the same draws as a run in doubles. */
EVENSTEP_HELPER uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* The draw with this `number`, from 1, of one sample of one stream. */
EVENSTEP_HELPER float draw_of(float seed, uint64_t stream, float sample, unsigned number) {
    const uint64_t increment = UINT64_C(0x9e3779b97f4a7c15);
    /* A conversion of a float to 64 bits would go through a double, so the seed is converted in halves. */
    const uint32_t high = (uint32_t)(seed / 4294967296.0f);
    const uint64_t whole_seed = (uint64_t)high << 32 | (uint32_t)(seed - (float)high * 4294967296.0f);
    uint64_t bits = mixed(increment ^ whole_seed);
    bits = mixed((bits + increment) ^ stream);
    bits = mixed((bits + increment) ^ (uint32_t)sample);
    return ((float)(uint32_t)(mixed(bits + number * increment) >> 32) + 0.5f) / 4294967296.0f;
}

EVENSTEP_HELPER float uniform_of(float seed, uint64_t stream, float sample) { return draw_of(seed, stream, sample, 1); }

EVENSTEP_HELPER float normal_of(float seed, uint64_t stream, float sample) {
    const float radius = root_of(-2.0f * log_of(draw_of(seed, stream, sample, 1)));
    return radius * cos_of(2.0f * EVENSTEP_PI * draw_of(seed, stream, sample, 2));
}
