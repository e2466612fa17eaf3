//! Interval arithmetic. Rounding is not directed, so it hides only what lasts for a few ulps.

use std::f64::consts::{PI, TAU};
use std::ops::{Add, Mul, Neg};

use evenstep_core::maths;

/// The numbers from `low` to `high`. Both are NaN where there is no value at all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ALL: Interval = Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub fn at(value: f64) -> Interval {
        Interval { low: value, high: value }
    }

    /// The ends may come in either order.
    pub fn between(a: f64, b: f64) -> Interval {
        Interval { low: a.min(b), high: a.max(b) }
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn widened(self, radius: f64) -> Interval {
        Interval { low: self.low - radius, high: self.high + radius }
    }

    pub(crate) fn is_point(self) -> bool {
        self.low == self.high || self.low.is_nan()
    }

    pub fn radius(self) -> f64 {
        if self.is_point() { 0.0 } else { (self.high - self.low) / 2.0 }
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn abs(self) -> Interval {
        let least = if self.contains(0.0) { 0.0 } else { self.low.abs().min(self.high.abs()) };
        Interval { low: least, high: self.magnitude() }
    }

    /// Through a function that only rises or only falls.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Interval {
        Interval::between(function(self.low), function(self.high))
    }

    /// Its part within the domain of a function.
    pub fn within(self, low: f64, high: f64) -> Interval {
        Interval { low: self.low.max(low), high: self.high.min(high) }
    }

    /// The sinusoid of this angle that goes between −1 and 1, and has a maximum at `crest`.
    pub(crate) fn sinusoid(self, crest: f64) -> Interval {
        let passes =
            |phase: f64| ((self.high - phase) / TAU).floor() > ((self.low - phase) / TAU).floor();
        let ends = self.map(|angle| maths::cos(angle - crest));
        Interval {
            low: if passes(crest + PI) { -1.0 } else { ends.low },
            high: if passes(crest) { 1.0 } else { ends.high },
        }
    }
}

impl Add for Interval {
    type Output = Interval;

    fn add(self, other: Interval) -> Interval {
        Interval { low: self.low + other.low, high: self.high + other.high }
    }
}

impl Neg for Interval {
    type Output = Interval;

    fn neg(self) -> Interval {
        Interval { low: -self.high, high: -self.low }
    }
}

impl Mul for Interval {
    type Output = Interval;

    /// A corner that is 0·∞ is left out, as `min` and `max` leave out a NaN.
    fn mul(self, other: Interval) -> Interval {
        other.map(|b| self.low * b).hull(other.map(|b| self.high * b))
    }
}
