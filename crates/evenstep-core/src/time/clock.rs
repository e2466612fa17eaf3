//! The time of each tick.
//!
//! Adding the step again and again would accumulate rounding. A [`Clock`] computes `start +
//! tick·dt` afresh from the exact fractions, so a resumed run and a run with a finer step meet the
//! same times.

use super::{Time, TimeError, gcd, product};
use crate::elementary::DoubleDouble;
use crate::fma::{Fma, mul_add};
use crate::simd::vectorised_with_fma;
use crate::stepping::Span;

/// Maps ticks to times. No time is a running sum, so none depends on how it was reached.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Time,
    dt: Time,
    start_parts: DoubleDouble<f64>,
    dt_parts: DoubleDouble<f64>,
    quotient: Quotient,
}

/// Tick n is at (first + n·increment) / denominator, and for n below `ticks` every term of that
/// is exact as a double, so the division rounds correctly.
#[derive(Clone, Copy, Debug, Default)]
struct Quotient {
    first: f64,
    increment: f64,
    denominator: f64,
    ticks: u64,
}

/// The numbers from which a clock computes its times, for code that must repeat that.
pub struct ClockTerms {
    /// Before this tick, tick n is at (first + n·increment) / denominator.
    pub exact_ticks: u64,
    pub first: i64,
    pub increment: i64,
    pub denominator: f64,
    /// Each as a high and a low part.
    pub start: [f64; 2],
    pub dt: [f64; 2],
}

impl Quotient {
    fn new(start: Time, dt: Time) -> Option<Quotient> {
        const EXACT: i128 = 1 << 53;
        let common = gcd(start.denominator, dt.denominator);
        let denominator = product(start.denominator / common, dt.denominator).ok()?;
        let first = product(start.numerator, denominator / start.denominator).ok()?;
        let increment = product(dt.numerator, denominator / dt.denominator).ok()?;
        let exact = denominator as f64 as i128 == denominator && first.abs().max(increment) < EXACT;
        exact.then(|| Quotient {
            first: first as f64,
            increment: increment as f64,
            denominator: denominator as f64,
            ticks: ((EXACT - first) / increment).min(EXACT) as u64,
        })
    }

    #[inline(always)]
    fn at(&self, tick: f64, fma: Fma) -> f64 {
        fma.mul_add(tick, self.increment, self.first) / self.denominator
    }
}

/// The tick `count` steps after `tick`, if a run can reach it.
pub fn end_tick(tick: u64, count: u64) -> Result<u64, TimeError> {
    Some(tick.saturating_add(count))
        .filter(|&end| end <= super::MAX_STEPS)
        .ok_or(TimeError::TooManySteps)
}

impl Clock {
    pub fn new(start: Time, dt: Time) -> Result<Clock, TimeError> {
        if !dt.is_positive() {
            return Err(TimeError::NotPositive);
        }
        Ok(Clock {
            start,
            dt,
            start_parts: start.to_double_double(),
            dt_parts: dt.to_double_double(),
            quotient: Quotient::new(start, dt).unwrap_or_default(),
        })
    }

    pub fn start(&self) -> Time {
        self.start
    }

    pub fn dt(&self) -> Time {
        self.dt
    }

    pub fn terms(&self) -> ClockTerms {
        let Quotient { first, increment, denominator, ticks } = self.quotient;
        ClockTerms {
            exact_ticks: ticks,
            first: first as i64,
            increment: increment as i64,
            denominator,
            start: [self.start_parts.high, self.start_parts.low],
            dt: [self.dt_parts.high, self.dt_parts.low],
        }
    }

    /// The double nearest to `start + tick·dt`.
    #[inline(always)]
    pub fn time_at(&self, tick: u64) -> f64 {
        if tick < self.quotient.ticks {
            return self.quotient.at(tick as f64, Fma::detect());
        }
        // Terms too long for one division: 106-bit arithmetic, with Knuth's two-sum.
        let tick = tick as f64;
        let DoubleDouble { high: start, low: start_low } = self.start_parts;
        let DoubleDouble { high: dt, low: dt_low } = self.dt_parts;
        let elapsed = tick * dt;
        let elapsed_low = mul_add(tick, dt_low, mul_add(tick, dt, -elapsed));
        let sum = start + elapsed;
        let absorbed = sum - start;
        let sum_low = (start - (sum - absorbed)) + (elapsed - absorbed);
        sum + (sum_low + (elapsed_low + start_low))
    }

    /// The times of consecutive ticks from `first`.
    pub fn fill(&self, first: u64, times: &mut [f64]) {
        vectorised_with_fma(
            #[inline(always)]
            |fma| {
                if first + times.len() as u64 <= self.quotient.ticks {
                    for (offset, time) in times.iter_mut().enumerate() {
                        *time = self.quotient.at(first as f64 + f64::from(offset as i32), fma);
                    }
                } else {
                    for (tick, time) in (first..).zip(times) {
                        *time = self.time_at(tick);
                    }
                }
            },
        );
    }

    /// The step that leaves `tick`.
    #[inline(always)]
    pub fn span(&self, tick: u64) -> Span<f64> {
        Span { start: self.time_at(tick), end: self.time_at(tick + 1), dt: self.dt_parts.high }
    }
}
