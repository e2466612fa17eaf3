//! The loops that run the methods' tables, and what they ask of a system.

mod band;
mod explicit;
mod implicit;
pub(crate) mod tables;

use crate::real::Real;

pub use band::{TooLarge, narrow_order};
pub use explicit::Explicit;
pub use implicit::{Differentiable, Implicit, Linearisation, NoConvergence};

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
    /// Advances `values`, the states from `first` on, by `h` times their rates. A system may leave
    /// a constant factor out of each rate and apply it to `h` here, so that dividing by a mass
    /// costs once a run, not once a stage.
    #[inline(always)]
    fn add_scaled(&self, _first: usize, values: &mut [R], h: R, rates: &[R]) {
        for (value, &rate) in values.iter_mut().zip(rates) {
            *value = h.mul_add(rate, *value);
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
