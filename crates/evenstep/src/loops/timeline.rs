//! Times as whole numbers on the run's own clock, so that schedules compare integers.

use evenstep_core::Time;
use evenstep_core::internal::Clock;

use crate::data::ATTOS;
use crate::error::Result;

/// A time from tick 0, or a length of time, in parts of a step.
pub type Stamp = i128;

const FRACTION_BITS: u32 = 52;
pub const TICK: Stamp = 1 << FRACTION_BITS;
/// Further than any run goes, and near enough that a few such add up without overflow.
pub const FAR: Stamp = TICK << 51;
/// A stamp this near a tick, a billionth of a step, is on it. Loggers write 3 × 0.1 as 0.30000000000000004.
const SLACK: Stamp = TICK >> 30;

pub fn stamp_of(tick: u64) -> Stamp {
    Stamp::from(tick) << FRACTION_BITS
}

/// The first tick that is not before `stamp`.
pub fn tick_from(stamp: Stamp) -> u64 {
    ((stamp + TICK - 1) >> FRACTION_BITS).max(0) as u64
}

pub fn snapped(stamp: Stamp) -> Stamp {
    let nearest = (stamp + TICK / 2) & -TICK;
    if (stamp - nearest).abs() <= SLACK { nearest } else { stamp }
}

/// `count` times a fraction of a step.
fn in_steps(count: i128, (numerator, denominator): (i128, i128)) -> Stamp {
    let Some(product) = count.checked_mul(numerator) else {
        let steps = count as f64 * (numerator as f64 / denominator as f64);
        return ((steps * TICK as f64) as Stamp).clamp(-FAR, FAR);
    };
    let whole = product.div_euclid(denominator);
    let part = product.wrapping_sub(whole.wrapping_mul(denominator)) as f64 / denominator as f64;
    whole.clamp(-FAR / TICK, FAR / TICK) * TICK + Stamp::from((part * TICK as f64) as i64)
}

#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    pub clock: Clock,
    /// The logs' stamp that is t = 0, in attoseconds.
    origin: i128,
    /// The steps in an attosecond, and from t = 0 to tick 0.
    steps_per_atto: (i128, i128),
    start: Stamp,
    dt: f64,
}

impl Timeline {
    pub fn new(clock: Clock, origin: i128) -> Result<Timeline> {
        Ok(Timeline {
            clock,
            origin,
            steps_per_atto: Time::from_fraction(1, ATTOS as i64)?.over(clock.dt())?.to_fraction(),
            start: in_steps(1, clock.start().over(clock.dt())?.to_fraction()),
            dt: clock.dt().to_f64(),
        })
    }

    /// Where a log's stamp falls.
    pub fn of_logged(&self, attos: i128) -> Stamp {
        snapped(
            (in_steps(attos.saturating_sub(self.origin), self.steps_per_atto) - self.start)
                .clamp(-FAR, FAR),
        )
    }

    /// A model time as a log would have stamped it.
    pub fn logged(&self, t: f64) -> i128 {
        self.origin.saturating_add((t * ATTOS as f64) as i128)
    }

    pub fn length(&self, time: Time) -> Stamp {
        match time.over(self.clock.dt()) {
            Ok(steps) => snapped(in_steps(1, steps.to_fraction())),
            Err(_) => ((time.to_f64() / self.dt * TICK as f64) as Stamp).clamp(-FAR, FAR),
        }
    }

    /// Where a model time falls.
    pub fn of_time(&self, time: Time) -> Stamp {
        snapped((self.length(time) - self.start).clamp(-FAR, FAR))
    }

    /// A length in the model's unit of time.
    pub fn duration(&self, length: Stamp) -> f64 {
        length as f64 / TICK as f64 * self.dt
    }

    pub fn time(&self, stamp: Stamp) -> f64 {
        let tick = (stamp >> FRACTION_BITS).max(0) as u64;
        self.clock.time_at(tick) + self.duration(stamp - stamp_of(tick))
    }

    pub fn origin(&self) -> i128 {
        self.origin
    }
}
