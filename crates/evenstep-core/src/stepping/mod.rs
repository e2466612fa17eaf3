//! The loops that take one step of a method, and the traits by which they call a system.
//!
//! `tables` holds each method's coefficients. `explicit` applies those of splitting and explicit
//! Runge-Kutta methods, and `implicit` and `small_newton` solve the stages of implicit ones.
//! Models, particles and the closure stepper all use these loops, and so give the same bits.

mod band;
mod continuation;
mod dense;
mod explicit;
mod implicit;
mod small_newton;
pub(crate) mod tables;

use crate::fma::Fma;
use crate::method::Method;
use crate::real::Real;
use tables::{BACKWARD_EULER, ImplicitTable, Scheme};

pub use band::{TooLarge, cuthill_mckee};
pub use dense::{Hermite, Interpolation, TakenStep};
pub use explicit::Explicit;
pub use implicit::{Implicit, ImplicitShape, NoConvergence};
pub use small_newton::SmallNewton;

/// A residual of this many times its own rounding error counts as zero.
const SOLVED: f64 = 2.0;
/// So does one of this many, once Newton's method stops shrinking it.
const STALLED: f64 = 1024.0;

/// How a state is arranged: positions, then their velocities, then any other first-order states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub states: usize,
    pub positions: usize,
    /// The forces read only positions and time.
    pub separable: bool,
}

/// The times of one step.
#[derive(Clone, Copy, Debug)]
pub struct Span<R> {
    pub start: R,
    pub end: R,
    pub dt: R,
}

impl<R: Real> Span<R> {
    /// The ends are the clock's own times, so one step's last force is the next one's first.
    #[inline(always)]
    fn at(&self, fraction: f64) -> R {
        match fraction {
            0.0 => self.start,
            1.0 => self.end,
            _ => self.part(fraction) + self.start,
        }
    }

    /// The first `fraction` of it.
    #[inline(always)]
    fn leading(&self, fraction: f64) -> Span<R> {
        Span { start: self.start, end: self.at(fraction), dt: self.part(fraction) }
    }

    /// Likewise for a `fraction` that is computed.
    #[inline(always)]
    pub fn up_to(&self, fraction: R) -> Span<R> {
        let dt = self.dt * fraction;
        Span { start: self.start, end: dt + self.start, dt }
    }

    #[inline(always)]
    fn part(&self, fraction: f64) -> R {
        self.dt * self.dt.constant(fraction)
    }
}

/// Something that can be stepped. Its "forces" are the rates of all states but the positions.
pub trait System<R: Real>: Scaled<R> {
    fn forces(&mut self, state: &[R], t: R, forces: &mut [R]);
}

/// How a system's states move along their rates.
pub trait Scaled<R: Real> {
    /// How doubles are multiplied and added. A loop vectorises where this is known as it compiles.
    #[inline(always)]
    fn fma(&self) -> Fma {
        Fma::detect()
    }

    /// Advances `values`, the states from `first` on, by `h` times their rates. A system may leave
    /// a constant factor out of each rate and apply it to `h` here, so that dividing by a mass
    /// costs once a run, not once a stage.
    #[inline(always)]
    fn add_scaled(&self, _first: usize, values: &mut [R], h: R, rates: &[R]) {
        let fma = self.fma();
        for (value, &rate) in values.iter_mut().zip(rates) {
            *value = h.mul_add_with(rate, *value, fma);
        }
    }

    #[inline(always)]
    fn kick(&self, positions: usize, state: &mut [R], h: R, forces: &[R]) {
        self.add_scaled(positions, &mut state[positions..], h, forces);
    }

    #[inline(always)]
    fn drift(&self, positions: usize, state: &mut [R], h: R) {
        let (coordinates, velocities) = state.split_at_mut(positions);
        self.add_scaled(0, coordinates, h, velocities);
    }

    /// A kick and then a drift, which a large system can take in one pass over its memory.
    #[inline(always)]
    fn kick_and_drift(
        &self,
        positions: usize,
        state: &mut [R],
        [kick, drift]: [R; 2],
        forces: &[R],
    ) {
        self.kick(positions, state, kick, forces);
        self.drift(positions, state, drift);
    }
}

/// The rates of all states at one point, with their derivatives.
#[derive(Clone, Debug)]
pub struct Linearisation<R = f64> {
    pub rates: Vec<R>,
    /// A bound on the rounding error of each rate, in units of the machine epsilon.
    pub rounding: Vec<R>,
    /// The entries that the solver's pattern lists.
    pub jacobian: Vec<R>,
    /// What the rates divide by, where that depends on the state.
    pub divisors: Vec<R>,
}

impl<R: Real> Linearisation<R> {
    fn filled(blank: R, states: usize, entries: usize, divisors: usize) -> Linearisation<R> {
        Linearisation {
            rates: vec![blank; states],
            rounding: vec![blank; states],
            jacobian: vec![blank; entries],
            divisors: vec![blank; divisors],
        }
    }

    /// Takes its four parts from one list, in their order.
    #[inline(always)]
    pub fn copy_from(&mut self, mut values: &[R]) {
        for part in [&mut self.rates, &mut self.rounding, &mut self.jacobian, &mut self.divisors] {
            let (own, rest) = values.split_at(part.len());
            part.copy_from_slice(own);
            values = rest;
        }
    }
}

/// Something that an implicit method can step.
pub trait Differentiable<R: Real = f64>: Scaled<R> {
    fn linearise(&mut self, state: &[R], t: R, into: &mut Linearisation<R>);
}

/// The tableau that a method solves, and the first state that it solves for. An implicit kick is
/// backward Euler on all but the positions.
fn stage_equations(method: Method, layout: Layout) -> (&'static ImplicitTable, usize) {
    match method.scheme() {
        Scheme::Implicit(table) => (table, 0),
        _ => (&BACKWARD_EULER, layout.positions),
    }
}

impl ImplicitTable {
    /// One state after the step, from its value at each stage and the last `corrections` to those.
    #[inline(always)]
    fn new_state<R: Real>(&self, old: R, stage: impl Fn(usize) -> R, corrections: &[R]) -> R {
        let last = corrections.len() - 1;
        let Some(weights) = self.increments else { return stage(last) + corrections[last] };
        // The last correction is mostly below an ulp of the stage, but not of its increment.
        let term = |index: usize| {
            old.constant(weights[index]) * ((stage(index) - old) + corrections[index])
        };
        old + (1..=last).fold(term(0), |sum, index| sum + term(index))
    }
}
