//! The rare cases that need loops or tables, and so cannot be straight-line arithmetic.
//!
//! A formula reaches them through [`Real::call_where`](crate::real::Real::call_where), which costs
//! one well-predicted branch where no lane needs them.

use std::f64::consts::FRAC_PI_2;

use super::circular::{REDUCIBLE, sine_in_quadrant, tangent_in_quadrant};
use super::coefficients::{HALF_PI_LOW, TWO_OVER_PI};
use super::remainder::truncated_remainder;
use super::{exact_product, exact_sum};
use crate::real::Real;
use crate::unpacked::Unpacked;

/// A routine that replaces a value in the few lanes that need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum SlowPath {
    /// The sine, cosine or tangent of an argument beyond ±2³⁰. Any other argument gives NaN.
    Sin,
    Cos,
    Tan,
    /// The remainder of the value, with its own sign, when it is divided by the argument.
    Remainder,
}

impl SlowPath {
    /// What replaces `value`.
    #[cold]
    pub fn evaluate(self, argument: f64, value: f64) -> f64 {
        if self == Self::Remainder {
            return truncated_remainder(value, argument);
        }
        if !argument.is_finite() || argument.abs() <= REDUCIBLE {
            return f64::NAN;
        }
        let QuarterTurns { whole, rest } = reduce(argument.abs());
        self.of_reduced(f64::from_bits(whole), rest, argument.signum())
    }

    /// The sine, cosine or tangent of an angle with this `sign`. Its size is so many quarter turns, as a
    /// word, and a rest in units of 2⁻¹²⁸ of one, as a high and a low part.
    pub fn of_reduced<R: Real>(self, quadrant: R, [high, low]: [R; 2], sign: R) -> R {
        let unit = high.constant(0.5 / (1u128 << 127) as f64);
        let half_pi = high.constant(FRAC_PI_2);
        let radians = exact_product(high, half_pi);
        let radians_low = radians.low + (high * high.constant(HALF_PI_LOW) + low * half_pi);
        let r = exact_sum(radians.high * unit, radians_low * unit);
        match self {
            Self::Cos => {
                sine_in_quadrant(r.high, quadrant.add_words(high.constant(f64::from_bits(1))))
            }
            Self::Sin => sine_in_quadrant(r.high, quadrant) * sign,
            _ => tangent_in_quadrant(r, quadrant) * sign,
        }
    }
}

/// An angle, as [`SlowPath::of_reduced`] takes it. The rest is at most half a quarter turn.
struct QuarterTurns {
    whole: u64,
    rest: [f64; 2],
}

/// Payne and Hanek's reduction of a huge, positive angle.
///
/// For x = m·2ᵉ with a whole m, only x·2/π modulo 4 matters. The bits of 2/π that weigh 2²⁻ᵉ or
/// more add multiples of 4, so the product needs only the 192 bits after them.
fn reduce(x: f64) -> QuarterTurns {
    let Unpacked { significand, exponent, .. } = Unpacked::new(x);

    // Bit i of the table weighs 2⁶³⁻ⁱ, so the window starts at the weight 2¹⁻ᵉ.
    let start = (62 + exponent) as usize;
    let window = |index: usize| {
        let words = &TWO_OVER_PI[start / 64 + index..];
        (u128::from(words[0]) << 64 | u128::from(words[1])) << (start % 64) >> 64
    };

    // Quarter turns, with 2 bits before the binary point and 126 after. No double comes within
    // 2⁻⁶² of a whole number of them, so at least 64 bits of the fraction are significant.
    let turns = ((significand * window(0)) << 64)
        .wrapping_add(significand * window(1))
        .wrapping_add((significand * window(2)) >> 64);

    // Read as signed, the fraction is the distance from the nearest whole number.
    let whole = (turns.wrapping_add(1 << 125) >> 126) as u64;
    let fraction = (turns << 2) as i128;
    let high = fraction as f64;
    let low = (fraction - high as i128) as f64;
    QuarterTurns { whole, rest: [high, low] }
}
