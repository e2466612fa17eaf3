//! Exact fractions, whose arithmetic reports an overflow.

use evenstep_core::Time;
use evenstep_core::internal::gcd;

#[derive(Clone, Copy, Debug)]
pub struct Fraction {
    pub numerator: i128,
    /// Positive.
    pub denominator: i128,
}

impl Fraction {
    pub const ZERO: Fraction = Fraction { numerator: 0, denominator: 1 };

    pub fn of(time: Time) -> Fraction {
        let (numerator, denominator) = time.to_fraction();
        Fraction { numerator, denominator }
    }

    /// In lowest terms.
    pub fn reduced(numerator: i128, denominator: i128) -> Fraction {
        let common = gcd(numerator, denominator);
        Fraction { numerator: numerator / common, denominator: denominator / common }
    }

    /// It must be positive.
    pub fn reciprocal(self) -> Fraction {
        Fraction { numerator: self.denominator, denominator: self.numerator }
    }

    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// Cancelling across first keeps the terms small.
    pub fn checked_mul(self, other: Fraction) -> Option<Fraction> {
        let first = Fraction::reduced(self.numerator, other.denominator);
        let second = Fraction::reduced(other.numerator, self.denominator);
        Some(Fraction {
            numerator: first.numerator.checked_mul(second.numerator)?,
            denominator: first.denominator.checked_mul(second.denominator)?,
        })
    }

    /// The sum is over the least common denominator.
    pub fn checked_add(self, other: Fraction) -> Option<Fraction> {
        let common = gcd(self.denominator, other.denominator);
        let own_factor = other.denominator / common;
        let other_factor = self.denominator / common;
        let own_part = self.numerator.checked_mul(own_factor)?;
        let other_part = other.numerator.checked_mul(other_factor)?;
        Some(Fraction {
            numerator: own_part.checked_add(other_part)?,
            denominator: self.denominator.checked_mul(own_factor)?,
        })
    }
}
