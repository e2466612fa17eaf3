//! The arithmetic that every formula is written over.
//!
//! A formula that is generic over [`Real`] has two uses. Given doubles, it computes. Given the
//! wires of a circuit (in `evenstep-tape`), it records its operations, which are later run as
//! machine code. The trait has only operations whose results IEEE 754 fixes, so both give the same
//! bits.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use crate::call::Call;
use crate::elementary::SlowPath;
use crate::fma::{self, Fma};

/// A test of two numbers. Only `Unordered` holds when either is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    Unordered,
}

/// One pass of an iteration, such as Newton's method, over a fixed number of cells.
///
/// The loop ends when the first cell is 0, and the body must see to it that it does. From then on a
/// pass must change no cell, so that a lane's result does not depend on how long others go on.
pub trait LoopBody {
    /// A number that no other body has, so that a circuit can record each body once.
    fn identity(&self) -> u64;
    /// The cells after one more pass.
    fn pass<R: Real>(&self, cells: &[R]) -> Vec<R>;
}

/// A partial derivative.
#[derive(Clone, Copy, Debug)]
pub struct Slope<R> {
    pub by: R,
    pub derivative: R,
}

/// Adding this to a whole number that is not negative puts it in the low bits of the significand.
pub const INTEGER_OFFSET: f64 = (1u64 << 52) as f64;

/// The entry whose number is in the low bits of `word`. The table counts as padded with zeros to a
/// power of two, and the higher bits are ignored, so no index is out of bounds.
#[inline(always)]
pub fn table_entry(table: &[f64], word: f64) -> f64 {
    let index = word.to_bits() as usize & (table.len().next_power_of_two() - 1);
    table.get(index).copied().unwrap_or(0.0)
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
    /// `value`, replaced by `routine.evaluate(argument, value)` where the mask `self` is set, which
    /// should be rare.
    fn call_where(self, routine: SlowPath, argument: Self, value: Self) -> Self;
    /// The entry of `table` whose number is `self + offset`, which should be a whole number within it.
    fn load_from(self, table: &Arc<[f64]>, offset: u32) -> Self;
    /// The cells when a loop over `body` has ended.
    fn repeat(body: &impl LoopBody, cells: Vec<Self>) -> Vec<Self>;

    /// The value of a function, which a circuit may record as one operation.
    #[inline(always)]
    fn call(function: Call, arguments: [Self; 3]) -> Self {
        function.written_out(arguments)
    }

    /// The same value, with a hint that it seldom changes from one evaluation to the next.
    #[inline(always)]
    fn predicted(self) -> Self {
        self
    }

    /// The value `found`, with a hint that it is the k for which `edges[k] <= self < edges[k + 1]`; or
    /// NaN if `self` is. The edges rise from minus infinity to infinity, and the last interval holds that too.
    #[inline(always)]
    fn interval_among(self, _edges: &Arc<[f64]>, found: Self) -> Self {
        found
    }

    /// Whether it is computed from a variable of a function that is recorded for its derivatives.
    #[inline(always)]
    fn is_differentiated(self) -> bool {
        false
    }

    /// The same value, whose only derivatives are these `slopes`. It is for the results of functions
    /// that work on bits or iterate, which the chain rule cannot see into.
    #[inline(always)]
    fn with_slopes(self, _slopes: &[Slope<Self>]) -> Self {
        self
    }

    /// As [`Real::mul_add`], for a hot loop that has asked about the processor beforehand.
    #[inline(always)]
    fn mul_add_with(self, factor: Self, addend: Self, _fma: Fma) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.bit_and(self.constant(f64::from_bits(u64::MAX >> 1)))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        self.compare(Comparison::Less, other)
    }

    #[inline(always)]
    fn less_or_equal(self, other: Self) -> Self {
        self.compare(Comparison::LessOrEqual, other)
    }

    #[inline(always)]
    fn equal(self, other: Self) -> Self {
        self.compare(Comparison::Equal, other)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul_add(self, factor: f64, addend: f64) -> f64 {
        fma::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn mul_add_with(self, factor: f64, addend: f64, fma: Fma) -> f64 {
        fma.mul_add(self, factor, addend)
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
    fn call_where(self, routine: SlowPath, argument: f64, value: f64) -> f64 {
        if self.is_sign_negative() { routine.evaluate(argument, value) } else { value }
    }

    fn load_from(self, table: &Arc<[f64]>, offset: u32) -> f64 {
        table_entry(table, self + (INTEGER_OFFSET + f64::from(offset)))
    }

    fn repeat(body: &impl LoopBody, mut cells: Vec<f64>) -> Vec<f64> {
        while cells[0] != 0.0 {
            cells = body.pass(&cells);
        }
        cells
    }
}
