//! Times as whole numbers on the run's own clock, so that schedules compare integers.

use evenstep_core::Time;
use evenstep_core::internal::Clock;
use evenstep_data::ATTOS;
use evenstep_diagnostics::Result;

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

/// The last tick that is not after `stamp`.
pub(crate) fn tick_before(stamp: Stamp) -> u64 {
    (stamp >> FRACTION_BITS).max(0) as u64
}

pub fn snapped(stamp: Stamp) -> Stamp {
    let nearest = (stamp + TICK / 2) & -TICK;
    if (stamp - nearest).abs() <= SLACK { nearest } else { stamp }
}

/// Most values fit 64 bits, which convert in one instruction.
#[inline]
fn to_f64(value: i128) -> f64 {
    // Were this inlined, the compiler would convert both ways and then choose.
    #[cold]
    #[inline(never)]
    fn of_wide(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| of_wide(value), |value| value as f64)
}

/// `count` times a fraction of a step.
fn in_steps(count: i128, (numerator, denominator): (i128, i128)) -> Stamp {
    let Some(product) = count.checked_mul(numerator) else {
        let steps = count as f64 * (numerator as f64 / denominator as f64);
        return ((steps * TICK as f64) as Stamp).clamp(-FAR, FAR);
    };
    let whole = product.div_euclid(denominator);
    let part = to_f64(product.wrapping_sub(whole.wrapping_mul(denominator))) / to_f64(denominator);
    whole.clamp(-FAR / TICK, FAR / TICK) * TICK + Stamp::from((part * TICK as f64) as i64)
}

#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    pub clock: Clock,
    /// The logs' stamp that is t = 0, in attoseconds.
    origin: i128,
    /// The steps in an attosecond, as a numerator and a denominator.
    steps_per_atto: (i128, i128),
    /// The time of tick 0.
    start: Attoseconds,
    dt: f64,
}

/// A time in attoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attoseconds {
    pub whole: i128,
    /// The part of one that is left.
    part: f64,
}

impl Attoseconds {
    pub fn of(time: Time) -> Attoseconds {
        let (numerator, denominator) = time.to_fraction();
        let whole = numerator.div_euclid(denominator).saturating_mul(ATTOS);
        let rest = numerator.rem_euclid(denominator);
        match rest.checked_mul(ATTOS) {
            Some(scaled) => Attoseconds {
                whole: whole.saturating_add(scaled / denominator),
                part: (scaled % denominator) as f64 / denominator as f64,
            },
            None => {
                let scaled = rest as f64 / denominator as f64 * ATTOS as f64;
                Attoseconds { whole: whole.saturating_add(scaled as i128), part: 0.0 }
            }
        }
    }
}

impl Timeline {
    pub fn new(clock: Clock, origin: i128) -> Result<Timeline> {
        let steps_per_atto = Time::from_fraction(1, ATTOS)?.over(clock.dt())?.to_fraction();
        Ok(Timeline {
            clock,
            origin,
            steps_per_atto,
            start: Attoseconds::of(clock.start()),
            dt: clock.dt().to_f64(),
        })
    }

    /// Where a log's stamp falls.
    pub fn of_logged(&self, attos: i128) -> Stamp {
        self.placed(Attoseconds { whole: attos.saturating_sub(self.origin), part: 0.0 })
    }

    /// Where a model time falls.
    pub(crate) fn of_time(&self, time: Time) -> Stamp {
        self.placed(Attoseconds::of(time))
    }

    fn placed(&self, time: Attoseconds) -> Stamp {
        let whole = self.of_attos(time.whole.saturating_sub(self.start.whole));
        if time.part == self.start.part {
            return snapped(whole);
        }
        let rest = (time.part - self.start.part) / ATTOS as f64 / self.dt * TICK as f64;
        snapped(whole + Stamp::from(rest as i64))
    }

    /// A length.
    pub fn of_attos(&self, attos: i128) -> Stamp {
        in_steps(attos, self.steps_per_atto)
    }

    pub fn length(&self, time: Time) -> Stamp {
        match time.over(self.clock.dt()) {
            Ok(steps) => snapped(in_steps(1, steps.to_fraction())),
            Err(_) => ((time.to_f64() / self.dt * TICK as f64) as Stamp).clamp(-FAR, FAR),
        }
    }

    /// A length in the model's unit of time.
    pub fn duration(&self, length: Stamp) -> f64 {
        to_f64(length) / TICK as f64 * self.dt
    }

    pub fn time(&self, stamp: Stamp) -> f64 {
        let tick = tick_before(stamp);
        self.clock.time_at(tick) + self.duration(stamp - stamp_of(tick))
    }

    pub fn origin(&self) -> i128 {
        self.origin
    }
}
