//! Linear stability analysis: the steps at which a method does not amplify modes that should stay
//! bounded.
//!
//! The model is linearised at a few moments of its run (`linearised`), and each Jacobian is reduced
//! to small dense systems (`reduction`). Their eigenvalues are the modes (`spectrum`).
//! The method's own step on each mode gives its amplification (`amplification`). Where
//! eigenvalues would cost too much, `bound` says how large they can be.

mod amplification;
mod bound;
mod linearised;
mod reduction;
mod spectrum;

use std::f64::consts::{LN_2, TAU};
use std::sync::OnceLock;

use evenstep_core::internal::Layout;
use evenstep_core::{Method, maths};

use super::case::Case;
use crate::linear_algebra::{Complex, Matrix, modulus, on_unit_circle};
use amplification::StepOperator;
pub use bound::ModeBound;
pub use linearised::{JacobianEntry, Participants, SparseJacobian, Subsystem};
pub use reduction::{MAX_DENSE, PRODUCTS};
use spectrum::{ModeLimit, Precision, Spectrum};

/// The model, linearised at one time.
#[derive(Clone, Debug)]
pub struct ModeSample {
    pub time: f64,
    /// The part of the run that this sample stands for.
    pub share: f64,
    pub parts: Vec<Subsystem>,
}

/// Limits are found to about this part of themselves, so steps that are nearer count as equal.
const LIMIT_PRECISION: f64 = 1e-5;
/// Over how many steps the pieces between timed jumps are looked at.
const STEPS_OF_PIECES: f64 = 8.0;

impl ModeSample {
    /// Where timed jumps cut every step into pieces that are stable, as PWM does, the step itself sets no limit.
    /// `longest_piece` is given a length of time to look through.
    pub fn excuse_if_cut(&mut self, case: &Case, longest_piece: impl FnOnce(f64) -> f64) {
        let dt = case.dt.to_f64();
        let limits = self
            .parts
            .iter()
            .filter_map(|part| part.spectrum.limit(case.method, dt * (1.0 + LIMIT_PRECISION)));
        if let Some(limit) = limits.map(|limit| limit.dt).reduce(f64::min)
            && longest_piece(STEPS_OF_PIECES * dt) < limit
        {
            self.parts.iter_mut().for_each(|part| part.sets_no_limit = true);
        }
    }
}

/// All that is known of the model's modes.
#[derive(Clone, Debug, Default)]
pub struct Stability {
    pub samples: Vec<ModeSample>,
    /// The longest step that a fluid allows (its CFL condition), and the key that sets it.
    pub fluid_limit: Option<(f64, &'static str)>,
}

/// How a method fares on a plain decay and on a plain swing.
#[derive(Clone, Copy, Debug)]
pub struct MethodReach {
    /// It is stable, or nearly so, for modes whose rate times the step is less than this.
    pub safe: f64,
    /// Whether it amplifies an undamped swing at every step.
    pub amplifies_swings: bool,
}

impl MethodReach {
    /// `None` for a method that is stable at any step, or that follows orbits.
    pub fn of(method: Method) -> Option<MethodReach> {
        static KNOWN: [OnceLock<MethodReach>; Method::ALL.len()] =
            [const { OnceLock::new() }; Method::ALL.len()];
        let index =
            Method::ALL.iter().position(|&known| known == method && !known.needs_orbits())?;
        let reach = KNOWN[index].get_or_init(|| {
            let limit = |forces: [f64; 2], separable: bool| {
                let jacobian = Matrix::square(2, |row, column| [[0.0, 1.0], forces][row][column]);
                let layout = Layout { states: 2, positions: 1, separable };
                let spectrum = Spectrum::new(jacobian, layout, Precision::EXACT);
                spectrum.limit(method, f64::INFINITY).map_or(f64::INFINITY, |limit| limit.dt)
            };
            let swing = limit([-1.0, 0.0], true);
            let decay = if method.accepts_velocity_dependence() {
                limit([0.0, -1.0], false)
            } else {
                swing
            };
            let amplifies_swings = swing == 0.0;
            // Between those two, as for a damped swing, the limit can be a little lower.
            let least = if amplifies_swings { decay } else { decay.min(swing) };
            MethodReach { safe: 0.9 * least, amplifies_swings }
        });
        reach.safe.is_finite().then_some(*reach)
    }
}

/// The shortest step that is unstable. It is 0 if every step is.
#[derive(Clone, Debug)]
pub struct Limit {
    pub dt: f64,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Mode(Mode),
    Fluid(&'static str),
}

/// A motion like exp(rate·t) of the model as linearised at `time`.
#[derive(Clone, Debug)]
pub struct Mode {
    /// The eigenvalue.
    pub rate: Complex,
    pub time: f64,
    pub participants: Participants,
}

impl Mode {
    /// `None` unless the mode swings.
    pub fn period(&self) -> Option<f64> {
        is_swing(self.rate).then(|| TAU / self.rate.im.abs())
    }
}

fn is_swing(rate: Complex) -> bool {
    rate.im.abs() > 0.3 * rate.re.abs()
}

impl Stability {
    fn parts(&self) -> impl Iterator<Item = (&ModeSample, &Subsystem)> {
        self.samples.iter().flat_map(|sample| sample.parts.iter().map(move |part| (sample, part)))
    }

    /// Those whose modes can limit a method's step. A drift along an orbit is not linear, so they say
    /// nothing of Wisdom and Holman's method.
    fn limiting_parts(&self, method: Method) -> impl Iterator<Item = (&ModeSample, &Subsystem)> {
        self.parts().filter(move |(_, part)| !part.sets_no_limit && !method.needs_orbits())
    }

    /// The method's stability limit over all the samples. `None` if no step under `ceiling` is
    /// unstable.
    pub fn limit(&self, method: Method, ceiling: f64) -> Option<Limit> {
        let mut least = None;
        let mut bound = ceiling;
        for (sample, part) in self.limiting_parts(method) {
            if let Some(limit) = part.spectrum.limit(method, bound) {
                // A later limit must be clearly lower, so that the earliest of equal limits is named.
                bound = limit.dt * (1.0 - LIMIT_PRECISION);
                least = Some((limit, sample.time, part));
            }
        }
        let of_modes = least.map(|(ModeLimit { dt, rate }, time, part)| {
            // Round to six digits. The rest come from the bisection, and would put a limit of 1 at
            // 0.99999998.
            let dt = format!("{dt:.5e}").parse().unwrap_or(dt);
            Limit {
                dt,
                cause: Cause::Mode(Mode { rate, time, participants: part.participants(rate) }),
            }
        });
        let fluid_limit = self
            .fluid_limit
            .filter(|&(dt, _)| dt < ceiling)
            .map(|(dt, key)| Limit { dt, cause: Cause::Fluid(key) });
        of_modes.into_iter().chain(fluid_limit).min_by(|a, b| a.dt.total_cmp(&b.dt))
    }

    /// The stability limit, if the step of `case` is at or past it.
    pub fn limit_reached_by(&self, case: &Case) -> Option<Limit> {
        self.limit(case.method, case.dt.to_f64() * (1.0 + LIMIT_PRECISION))
    }

    /// Whether a case is unstable however small its error: its step is at or past the stability
    /// limit, and some mode doubles during the run.
    pub fn is_unstable(&self, case: &Case) -> bool {
        self.doubles(case) && self.limit_reached_by(case).is_some()
    }

    /// The logarithm of the factor by which the whole run amplifies modes that should not grow.
    pub fn growth(&self, case: &Case) -> f64 {
        if self.limiting_parts(case.method).next().is_none() {
            return 0.0;
        }
        let of_sample = |sample: &ModeSample| {
            let growths = sample
                .parts
                .iter()
                .filter(|part| !part.sets_no_limit)
                .map(|part| part.spectrum.growth(case.method, case.dt.to_f64()));
            growths.fold(0.0, f64::max) * (sample.share * case.steps as f64).max(1.0)
        };
        self.samples.iter().map(of_sample).sum()
    }

    /// Whether any mode swings, with a frequency that is not small beside its rate of decay.
    pub fn swings(&self) -> bool {
        self.parts().any(|(_, part)| part.spectrum.modes.iter().any(|&rate| is_swing(rate)))
    }

    /// Whether the run at least doubles a mode that should not grow.
    pub fn doubles(&self, case: &Case) -> bool {
        self.growth(case) >= LN_2
    }

    /// A mode that the run gets wrong, and a run with this refinement gets wrong in the same way,
    /// as when an implicit method damps a fast swing in both. No comparison of the two would show
    /// it.
    pub fn hidden_mode(&self, case: &Case, refinement: u64, tolerance: f64) -> Option<Mode> {
        let dt = case.dt.to_f64();
        let is_hidden = |&rate: &Complex| {
            let mut operator = StepOperator::of_mode(case.method, rate);
            let truth = on_unit_circle(rate.im * dt) * maths::exp(rate.re * dt);
            let finer = operator
                .factor(dt / refinement as f64)
                .powu(refinement.min(u32::MAX.into()) as u32);
            let own = operator.factor(dt);
            modulus(own - truth) > (0.1 * tolerance).max(2.0 * modulus(own - finer))
        };
        // A splitting method becomes unstable before it could hide a mode.
        self.parts().filter(|_| !case.method.needs_positions()).find_map(|(sample, part)| {
            let rate = part
                .spectrum
                .modes
                .iter()
                .copied()
                .take_while(|&rate| modulus(rate) * dt > 1.0)
                .find(is_hidden)?;
            Some(Mode { rate, time: sample.time, participants: part.participants(rate) })
        })
    }
}
