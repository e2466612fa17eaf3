//! The elementary functions, from IEEE 754's basic operations alone.
//!
//! Each is written once over [`Real`], with no branches: every case is computed, and a mask selects
//! one. So the same text computes a double or records a tape, fills vector lanes, and gives the
//! same bits on every processor. Cases that are both rare and costly go to a [`SlowPath`] instead.
//!
//! All follow the usual plan: reduce the argument to a short interval, evaluate a polynomial there,
//! and undo the reduction. Each is within 2 ulp (units in the last place). Zeros and infinities
//! follow C's Annex F, except that a NaN argument always gives NaN.

mod circular;
mod coefficients;
mod exponential;
mod inverse_circular;
mod logarithm;
mod power;
mod remainder;
mod slow_path;

pub use circular::{cos, sin, tan};
pub use coefficients::TWO_OVER_PI;
pub use exponential::{cosh, exp, sinh, tanh};
pub use inverse_circular::{acos, asin, atan, atan2};
pub use logarithm::{log, log1p, log2, log10};
pub use power::{cbrt, exp2, exp10, hypot, pow};
pub use remainder::{modulo, remainder};
pub use slow_path::SlowPath;

use crate::real::Real;

/// Adding 1.5·2⁵² rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 6755399441055744.0;

const TWO_TO_52: f64 = 4503599627370496.0;

/// A function of the equation language, as data. `sin`, `cos`, `exp` and `log` are not listed,
/// since expression graphs have nodes of their own for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Log10,
    Cbrt,
    Atan2,
    Hypot,
    Pow,
    Mod,
}

impl Function {
    /// Functions of one argument ignore `b`.
    pub fn evaluate<R: Real>(self, a: R, b: R) -> R {
        match self {
            Self::Tan => tan(a),
            Self::Asin => asin(a),
            Self::Acos => acos(a),
            Self::Atan => atan(a),
            Self::Sinh => sinh(a),
            Self::Cosh => cosh(a),
            Self::Tanh => tanh(a),
            Self::Log10 => log10(a),
            Self::Cbrt => cbrt(a),
            Self::Atan2 => atan2(a, b),
            Self::Hypot => hypot(a, b),
            Self::Pow => pow(a, b),
            Self::Mod => modulo(a, b),
        }
    }
}

/// The unevaluated sum `high + low`, which holds about twice the digits of a double.
#[derive(Clone, Copy, Debug)]
pub struct DoubleDouble<R> {
    pub high: R,
    pub low: R,
}

/// `a + b` and its rounding error, by Dekker's Fast2Sum. `a` must be a multiple of `b`'s ulp, as it
/// is when it is 0 or the larger.
#[inline(always)]
fn exact_sum<R: Real>(a: R, b: R) -> DoubleDouble<R> {
    let high = a + b;
    DoubleDouble { high, low: (a - high) + b }
}

/// `a·b` and its rounding error.
#[inline(always)]
fn exact_product<R: Real>(a: R, b: R) -> DoubleDouble<R> {
    let high = a * b;
    DoubleDouble { high, low: a.mul_add(b, -high) }
}

/// Horner's rule on pairs of terms, in x²: half the latency for one more multiplication.
#[inline(always)]
fn polynomial<R: Real>(x: R, coefficients: &[f64]) -> R {
    let square = x * x;
    let highest = (coefficients.len() - 1) & !1;
    let mut sum = linear(x, &coefficients[highest..]);
    for terms in coefficients[..highest].chunks(2).rev() {
        sum = sum.mul_add(square, linear(x, terms));
    }
    sum
}

/// A polynomial of one or two terms.
#[inline(always)]
fn linear<R: Real>(x: R, terms: &[f64]) -> R {
    match *terms {
        [constant, slope] => x.mul_add(x.constant(slope), x.constant(constant)),
        _ => x.constant(terms[0]),
    }
}

/// 2ⁿ, for a whole n from −1022 to 1023: the biased exponent, shifted into its field.
#[inline(always)]
fn power_of_two<R: Real>(n: R) -> R {
    (n + n.constant(ROUNDER + 1023.0)).shift_left(52)
}

/// −0 where `x` has its sign bit set, else +0. An exclusive or with it multiplies by the sign.
#[inline(always)]
fn sign_bit<R: Real>(x: R) -> R {
    x.bit_and(x.constant(-0.0))
}

/// The lesser of `x` and `limit`. A NaN passes through.
#[inline(always)]
fn at_most<R: Real>(x: R, limit: f64) -> R {
    let limit = x.constant(limit);
    limit.less(x).select(limit, x)
}
