//! Times as exact fractions.
//!
//! A step such as 1/60 or 0.1 is no double, so a sum of steps would drift, and rates that should
//! meet at a tick would miss it. `parse` reads a [`Time`], and `clock` rounds each tick's time
//! once.

mod clock;
mod parse;

use std::fmt;

use crate::elementary::DoubleDouble;
use crate::unpacked::Unpacked;
pub use clock::{Clock, ClockTerms, end_tick};

/// The most steps in one run. Below 2^53, so that every tick is exact as a double.
pub const MAX_STEPS: u64 = 1_000_000_000_000_000;

/// An exact time or duration: a fraction of the model's time unit.
///
/// ```
/// use evenstep_core::Time;
///
/// assert_eq!("500 Hz".parse::<Time>()?, "2 ms".parse()?);
/// assert_eq!(Time::try_from(1.0 / 60.0)?, Time::from_fraction(1, 60)?);
/// # Ok::<(), evenstep_core::TimeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Time {
    numerator: i128,
    /// Positive, with no factor in common with the numerator.
    denominator: i128,
}

/// Why something is not a usable time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeError {
    /// The text is not a number or a fraction.
    Malformed,
    /// The text ends in something that is not a unit of time or rate.
    UnknownUnit,
    /// An infinity, a NaN or a division by zero.
    NotFinite,
    /// The fraction's terms do not fit in 38 digits.
    OutOfRange,
    /// A step of zero or less.
    NotPositive,
    /// More than 10^15 steps.
    TooManySteps,
    /// An accumulator that may take no step in a frame.
    NoSteps,
    /// An accumulator that would run backwards.
    NegativeSpeed,
}

impl fmt::Display for TimeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => r#"a time is written like 0.01, "1/60", "2 ms" or "500 Hz""#,
            Self::UnknownUnit => "the units are s, ms, us, ns, min, h, days, Hz, kHz and MHz",
            Self::NotFinite => "a time must be a finite number",
            Self::OutOfRange => {
                "a time must fit a fraction of 38 digits; use fewer digits or another unit of time"
            }
            Self::NotPositive => "the step must be greater than zero",
            Self::NoSteps => "the cap on the steps in a frame must be at least 1",
            Self::NegativeSpeed => "the speed must be 0 or more",
            Self::TooManySteps => {
                "a run has at most 1e15 steps; use a larger step or a shorter duration"
            }
        })
    }
}

impl std::error::Error for TimeError {}

/// The greatest common divisor, by Euclid's algorithm.
pub fn gcd(a: i128, b: i128) -> i128 {
    let mut a = a.abs();
    let mut b = b.abs();
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Refuses `i128::MIN` too, which cannot be negated.
fn product(a: i128, b: i128) -> Result<i128, TimeError> {
    a.checked_mul(b).filter(|&p| p != i128::MIN).ok_or(TimeError::OutOfRange)
}

impl Time {
    /// No time at all.
    pub const ZERO: Time = Time { numerator: 0, denominator: 1 };

    /// The time `numerator / denominator`.
    pub fn from_fraction(numerator: i128, denominator: i128) -> Result<Time, TimeError> {
        if numerator == i128::MIN || denominator == i128::MIN {
            return Err(TimeError::OutOfRange);
        }
        Time::reduced(numerator, denominator)
    }

    /// The numerator and the positive denominator, in lowest terms.
    pub fn to_fraction(self) -> (i128, i128) {
        (self.numerator, self.denominator)
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        // The quotient of two exact doubles is rounded once, and is far quicker than long division.
        const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
        if self.numerator.unsigned_abs().max(self.denominator.unsigned_abs()) <= EXACT {
            return self.numerator as i64 as f64 / self.denominator as i64 as f64;
        }
        self.to_double_double().high
    }

    /// Whether this is greater than zero.
    pub fn is_positive(self) -> bool {
        self.numerator > 0
    }

    /// The length of `count` steps of this size.
    pub fn times(self, count: u64) -> Result<Time, TimeError> {
        self.scaled(Time { numerator: count.into(), denominator: 1 })
    }

    /// One of `count` equal parts.
    pub fn divided_by(self, count: u64) -> Result<Time, TimeError> {
        self.scaled(Time::reduced(1, count.into())?)
    }

    /// How many steps of `dt` cover this duration, and whether they fit it.
    ///
    /// A duration within a millionth of a step of a positive whole number of steps fits that
    /// number. Any other is rounded up.
    pub fn in_steps_of(self, dt: Time) -> Result<(u64, bool), TimeError> {
        if !dt.is_positive() {
            return Err(TimeError::NotPositive);
        }
        if self.to_f64() / dt.to_f64() > 2.0 * MAX_STEPS as f64 {
            return Err(TimeError::TooManySteps);
        }
        let Time { numerator, denominator } = self.scaled(dt.reciprocal()?)?;
        let whole = numerator / denominator;
        let rest = numerator % denominator;
        let slack = denominator / 1_000_000;
        let (steps, fits) = if rest == 0 || (whole > 0 && rest <= slack) {
            (whole, true)
        } else {
            (whole + 1, denominator - rest <= slack)
        };
        match u64::try_from(steps) {
            Ok(steps) if numerator >= 0 && steps <= MAX_STEPS => Ok((steps, fits)),
            _ if numerator < 0 => Err(TimeError::NotPositive),
            _ => Err(TimeError::TooManySteps),
        }
    }

    /// The longest time of which both are whole multiples.
    #[doc(hidden)]
    pub fn common_measure(self, other: Time) -> Result<Time, TimeError> {
        let shared = gcd(self.denominator, other.denominator);
        let denominator = product(self.denominator / shared, other.denominator)?;
        Time::reduced(gcd(self.numerator, other.numerator), denominator)
    }

    /// This time in units of `unit`.
    #[doc(hidden)]
    pub fn over(self, unit: Time) -> Result<Time, TimeError> {
        self.scaled(unit.reciprocal()?)
    }

    fn reduced(numerator: i128, denominator: i128) -> Result<Time, TimeError> {
        if denominator == 0 {
            return Err(TimeError::NotFinite);
        }
        let common = gcd(numerator, denominator) * denominator.signum();
        Ok(Time { numerator: numerator / common, denominator: denominator / common })
    }

    fn reciprocal(self) -> Result<Time, TimeError> {
        Time::reduced(self.denominator, self.numerator)
    }

    fn scaled(self, factor: Time) -> Result<Time, TimeError> {
        // Cancelling across first keeps the products as small as the result.
        let a = Time::reduced(self.numerator, factor.denominator)?;
        let b = Time::reduced(factor.numerator, self.denominator)?;
        Time::reduced(product(a.numerator, b.numerator)?, product(a.denominator, b.denominator)?)
    }

    /// The nearest double and what it leaves over: about 106 bits in all.
    fn to_double_double(self) -> DoubleDouble<f64> {
        if self.numerator == 0 {
            return DoubleDouble { high: 0.0, low: 0.0 };
        }
        // Long division to 120 bits. A sticky last bit makes the conversion round correctly.
        let numerator = self.numerator.unsigned_abs();
        let denominator = self.denominator as u128;
        let mut quotient = numerator / denominator;
        let mut rest = numerator % denominator;
        let mut exponent = 0;
        while quotient < 1 << 120 {
            let carry = 2 * rest >= denominator;
            rest = 2 * rest - if carry { denominator } else { 0 };
            quotient = 2 * quotient + u128::from(carry);
            exponent -= 1;
        }
        quotient |= u128::from(rest != 0);
        let high = quotient as f64;
        let low = quotient.wrapping_sub(high as u128) as i128 as f64;
        let scale =
            Unpacked { is_negative: self.numerator < 0, significand: 1, exponent }.rounded();
        DoubleDouble { high: high * scale, low: low * scale }
    }
}

/// A short decimal where one is exact, else a fraction.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimal = format!("{:?}", self.to_f64());
        if parse::decimal(&decimal) == Ok(*self) {
            f.write_str(decimal.trim_end_matches(".0"))
        } else {
            write!(f, "{}/{}", self.numerator, self.denominator)
        }
    }
}
