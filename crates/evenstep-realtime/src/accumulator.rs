//! The fixed-time-step accumulator of a game loop: from the time that a frame took to the steps
//! that are due.

use std::time::Duration;

use evenstep_core::{Time, TimeError};

use crate::fraction::Fraction;

/// If the exact fractions would overflow, the leftover part of a step is rounded to a multiple of 1
/// over this.
const FINEST: i128 = 1 << 52;

/// Turns elapsed time into whole steps, in exact fractions, so that no rounding loses or adds one.
/// It never reads a clock, and never allocates while it advances.
#[derive(Clone, Debug)]
pub struct Accumulator {
    dt: Time,
    cap: u64,
    speed: Time,
    /// The part of a step that has passed since the last.
    kept: Fraction,
    is_paused: bool,
    has_teleported: bool,
}

/// What is due in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// How many steps to take.
    pub steps: u64,
    /// As [`Accumulator::blend`].
    pub blend: f64,
    /// The model time that the cap has left out.
    pub dropped: f64,
}

impl Accumulator {
    /// For steps of `dt` seconds, of which a frame takes at most `cap`. Both must be positive.
    pub fn new(dt: Time, cap: u64) -> Result<Accumulator, TimeError> {
        if !dt.is_positive() {
            return Err(TimeError::NotPositive);
        }
        if cap == 0 {
            return Err(TimeError::NoSteps);
        }
        let speed = Time::from_fraction(1, 1)?;
        Ok(Accumulator {
            dt,
            cap,
            speed,
            kept: Fraction::ZERO,
            is_paused: false,
            has_teleported: false,
        })
    }

    /// Takes in the wall time since the last call.
    pub fn advance(&mut self, elapsed: Duration) -> Frame {
        self.add(Fraction { numerator: elapsed.as_nanos() as i128, denominator: 1_000_000_000 })
    }

    /// As [`advance`](Self::advance), for a time such as 1/144 that is no whole number of
    /// nanoseconds. A negative time counts as 0.
    pub fn advance_exactly(&mut self, elapsed: Time) -> Frame {
        let seconds = Fraction::of(elapsed);
        self.add(Fraction { numerator: seconds.numerator.max(0), ..seconds })
    }

    /// How far to draw from the state before the last step, at 0, to the present one, at 1.
    pub fn blend(&self) -> f64 {
        if self.has_teleported { 1.0 } else { self.kept.to_f64() }
    }

    /// The state has jumped, so [`blend`](Self::blend) is 1 until the next step is due.
    pub fn teleport(&mut self) {
        self.has_teleported = true;
    }

    /// While it is paused, time passes unseen and the blend stays as it is.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// The model time in each second, from now on: 0 or more. The step does not change.
    pub fn set_speed(&mut self, speed: f64) -> Result<(), TimeError> {
        if speed < 0.0 {
            return Err(TimeError::NegativeSpeed);
        }
        self.speed = Time::try_from(speed)?;
        Ok(())
    }

    fn add(&mut self, seconds: Fraction) -> Frame {
        let seconds = if self.is_paused { Fraction::ZERO } else { seconds };
        let speed = Fraction::of(self.speed);
        let dt = Fraction::of(self.dt);

        // steps = kept + seconds · speed / dt, exactly unless that overflows.
        let exact = seconds
            .checked_mul(speed)
            .and_then(|time| time.checked_mul(dt.reciprocal()))
            .and_then(|steps| steps.checked_add(self.kept));
        let Fraction { numerator, denominator } = exact.unwrap_or_else(|| {
            let steps = self.kept.to_f64() + seconds.to_f64() * speed.to_f64() / self.dt.to_f64();
            Fraction { numerator: (steps * FINEST as f64) as i128, denominator: FINEST }
        });

        // Take the whole steps, up to the cap, and keep the fraction.
        let due = numerator / denominator;
        let steps = due.min(self.cap.into());
        self.kept = Fraction::reduced(numerator % denominator, denominator);
        self.has_teleported &= steps == 0;
        let dropped = (due - steps) as f64 * dt.numerator as f64 / dt.denominator as f64;
        Frame { steps: steps as u64, blend: self.blend(), dropped }
    }
}
