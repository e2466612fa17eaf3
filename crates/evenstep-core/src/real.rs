//! The arithmetic that every formula is written over.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// A test of two numbers. Only `Unordered` holds when either is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    Unordered,
}

/// A function taken from the `libm` crate, which is plain Rust and so the same on every platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Function {
    Sin,
    Cos,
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
    pub fn evaluate(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sin => libm::sin(a),
            Self::Cos => libm::cos(a),
            Self::Tan => libm::tan(a),
            Self::Asin => libm::asin(a),
            Self::Acos => libm::acos(a),
            Self::Atan => libm::atan(a),
            Self::Sinh => libm::sinh(a),
            Self::Cosh => libm::cosh(a),
            Self::Tanh => libm::tanh(a),
            Self::Log10 => libm::log10(a),
            Self::Cbrt => libm::cbrt(a),
            // C gives pow(NaN, 0) = 1 and hypot(inf, NaN) = inf, which would hide the NaN.
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Atan2 => libm::atan2(a, b),
            Self::Hypot => libm::hypot(a, b),
            Self::Pow => libm::pow(a, b),
            Self::Mod => floored_remainder(a, b),
        }
    }
}

/// The remainder with the sign of the divisor, as in Python and MATLAB.
fn floored_remainder(a: f64, b: f64) -> f64 {
    let remainder = libm::fmod(a, b);
    if remainder == 0.0 {
        0f64.copysign(b)
    } else if (remainder < 0.0) != (b < 0.0) {
        remainder + b
    } else {
        remainder
    }
}

/// A double, or something that stands for one, with operations that IEEE 754 defines exactly.
///
/// A mask is a value too: all bits set (a NaN) for true, none for false.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// `value`, as the same kind of thing as `self`.
    fn constant(self, value: f64) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    /// The mask of a comparison.
    fn compare(self, comparison: Comparison, other: Self) -> Self;
    /// `if_set` where the sign bit of `self` is set, else `if_clear`.
    fn select(self, if_set: Self, if_clear: Self) -> Self;
    fn bit_and(self, other: Self) -> Self;
    fn bit_or(self, other: Self) -> Self;
    fn bit_xor(self, other: Self) -> Self;
    fn shift_left(self, bits: u8) -> Self;
    fn shift_right(self, bits: u8) -> Self;
    /// The wrapping sum of the bits, as whole numbers.
    fn add_words(self, other: Self) -> Self;
    /// The product of the low 32 bits of each, as whole numbers.
    fn multiply_halves(self, other: Self) -> Self;
    fn call(self, function: Function, second: Self) -> Self;
    /// `function(argument)` where the mask `self` is set, which should be rare, else `otherwise`.
    fn call_where(self, function: Function, argument: Self, otherwise: Self) -> Self;

    #[inline(always)]
    fn abs(self) -> Self {
        self.bit_and(self.constant(f64::from_bits(u64::MAX >> 1)))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        self.compare(Comparison::Less, other)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul_add(self, factor: f64, addend: f64) -> f64 {
        f64::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn sqrt(self) -> f64 {
        f64::sqrt(self)
    }

    #[inline(always)]
    fn floor(self) -> f64 {
        f64::floor(self)
    }

    #[inline(always)]
    fn compare(self, comparison: Comparison, other: f64) -> f64 {
        let holds = match comparison {
            Comparison::Less => self < other,
            Comparison::LessOrEqual => self <= other,
            Comparison::Equal => self == other,
            Comparison::Unordered => self.is_nan() | other.is_nan(),
        };
        f64::from_bits(if holds { u64::MAX } else { 0 })
    }

    #[inline(always)]
    fn select(self, if_set: f64, if_clear: f64) -> f64 {
        if self.is_sign_negative() { if_set } else { if_clear }
    }

    #[inline(always)]
    fn bit_and(self, other: f64) -> f64 {
        f64::from_bits(self.to_bits() & other.to_bits())
    }

    #[inline(always)]
    fn bit_or(self, other: f64) -> f64 {
        f64::from_bits(self.to_bits() | other.to_bits())
    }

    #[inline(always)]
    fn bit_xor(self, other: f64) -> f64 {
        f64::from_bits(self.to_bits() ^ other.to_bits())
    }

    #[inline(always)]
    fn shift_left(self, bits: u8) -> f64 {
        f64::from_bits(self.to_bits() << bits)
    }

    #[inline(always)]
    fn shift_right(self, bits: u8) -> f64 {
        f64::from_bits(self.to_bits() >> bits)
    }

    #[inline(always)]
    fn add_words(self, other: f64) -> f64 {
        f64::from_bits(self.to_bits().wrapping_add(other.to_bits()))
    }

    #[inline(always)]
    fn multiply_halves(self, other: f64) -> f64 {
        f64::from_bits(u64::from(self.to_bits() as u32) * u64::from(other.to_bits() as u32))
    }

    #[inline(always)]
    fn call(self, function: Function, second: f64) -> f64 {
        function.evaluate(self, second)
    }

    #[inline(always)]
    fn call_where(self, function: Function, argument: f64, otherwise: f64) -> f64 {
        if self.is_sign_negative() { function.evaluate(argument, argument) } else { otherwise }
    }
}
