//! Steps a force that the user writes as a Rust closure, with no model file.
//!
//! [`Stepper`] adapts the closure to the traits of `stepping`, so it shares each method's loop with
//! models, and gives the same bits.

use std::fmt;

use crate::method::Method;
use crate::simd::vectorised;
use crate::stepping::{Differentiable, Explicit, Implicit, Layout, Linearisation, Scaled, System};
use crate::time::{Clock, MAX_STEPS, Time, TimeError};

/// The most coordinates for an implicit method, whose Jacobian is dense here.
const MAX_IMPLICIT_COORDINATES: usize = 1000;

/// Why a [`Stepper`] could not be made or could not step. Positions and velocities are unchanged.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum StepError {
    /// The step is not a usable time, or the clock has run out of ticks.
    Time(TimeError),
    /// A slice is not as long as the stepper was told.
    WrongLength,
    /// The method would lose its order on a force that depends on velocity.
    VelocityDependence(Method),
    /// The method is only for particles under gravity.
    NoOrbits(Method),
    /// An implicit method was asked for more than 1,000 coordinates.
    TooLarge,
    /// Newton's method found no solution.
    NoConvergence,
    /// The step gave an infinity or a NaN.
    NotFinite,
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Time(error) => error.fmt(f),
            Self::WrongLength => {
                f.write_str("x and v must each have the length given to `Stepper::new`")
            }
            Self::VelocityDependence(method) => write!(
                f,
                "{method} needs forces that ignore velocity; call `step_separable`, or use verlet \
                 or rk4"
            ),
            Self::NoOrbits(method) => {
                write!(f, "{method} is for particles under gravity; use blanes-moan6, or a scene")
            }
            Self::TooLarge => write!(
                f,
                "implicit methods step at most {MAX_IMPLICIT_COORDINATES} coordinates of a \
                 closure; use an explicit method or a model file"
            ),
            Self::NoConvergence => {
                f.write_str("Newton's method did not converge; use a smaller step")
            }
            Self::NotFinite => f.write_str(
                "the step gave a value that is not finite; check the force, or use a smaller step",
            ),
        }
    }
}

impl std::error::Error for StepError {}

/// Advances positions and velocities in place under an acceleration that you compute.
///
/// It allocates when it is made and never while stepping. It keeps nothing between steps but the
/// tick, so the closure, the positions and the velocities may all change between calls. A closure
/// has no exact Jacobian, so implicit methods steer by finite differences; they still solve to
/// rounding.
#[derive(Clone, Debug)]
pub struct Stepper {
    method: Method,
    clock: Clock,
    tick: u64,
    state: Vec<f64>,
    /// The loops for forces that may read velocity, and for those that cannot.
    general: Option<Explicit<f64>>,
    separable: Option<Explicit<f64>>,
    implicit: Option<Implicit>,
    /// Scratch for finite differences: the state with one entry perturbed.
    perturbed: Vec<f64>,
}

impl Stepper {
    /// A stepper for `coordinates` positions and as many velocities, at tick 0.
    pub fn new(method: Method, dt: Time, coordinates: usize) -> Result<Stepper, StepError> {
        if method.needs_orbits() {
            return Err(StepError::NoOrbits(method));
        }
        let n = coordinates;
        let layout = |separable| Layout { states: 2 * n, positions: n, separable };
        let general = Explicit::new(method, layout(false), 0.0);
        let implicit = match general {
            Some(_) => None,
            None if n > MAX_IMPLICIT_COORDINATES => return Err(StepError::TooLarge),
            None => {
                // The Jacobian's pattern: each force by each state, then each position by its
                // velocity.
                let forces = (0..2 * n).flat_map(|column| (n..2 * n).map(move |row| (row, column)));
                let pattern = forces.chain((0..n).map(|row| (row, n + row))).collect();
                Some(
                    Implicit::new(method, layout(false), pattern, 0)
                        .or(Err(StepError::TooLarge))?,
                )
            }
        };
        Ok(Stepper {
            method,
            clock: Clock::new(Time::ZERO, dt).map_err(StepError::Time)?,
            tick: 0,
            state: vec![0.0; 2 * n],
            general,
            separable: Explicit::new(method, layout(true), 0.0),
            implicit,
            perturbed: vec![0.0; 2 * n],
        })
    }

    /// The number of steps taken.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Moves the clock, to go on from a state that you saved.
    pub fn set_tick(&mut self, tick: u64) {
        self.tick = tick;
    }

    /// The tick times the step, correctly rounded.
    pub fn time(&self) -> f64 {
        self.clock.time_at(self.tick)
    }

    /// Takes one step. `acceleration(x, v, t, a)` must set every entry of `a`.
    #[inline]
    pub fn step(
        &mut self,
        x: &mut [f64],
        v: &mut [f64],
        acceleration: impl FnMut(&[f64], &[f64], f64, &mut [f64]),
    ) -> Result<(), StepError> {
        if !self.method.accepts_velocity_dependence() {
            return Err(StepError::VelocityDependence(self.method));
        }
        self.advance(x, v, false, acceleration)
    }

    /// Takes one step under an `acceleration(x, t, a)` that ignores velocity. Any stepper can.
    #[inline]
    pub fn step_separable(
        &mut self,
        x: &mut [f64],
        v: &mut [f64],
        mut acceleration: impl FnMut(&[f64], f64, &mut [f64]),
    ) -> Result<(), StepError> {
        self.advance(x, v, true, |x, _, t, a| acceleration(x, t, a))
    }

    fn advance(
        &mut self,
        x: &mut [f64],
        v: &mut [f64],
        separable: bool,
        acceleration: impl FnMut(&[f64], &[f64], f64, &mut [f64]),
    ) -> Result<(), StepError> {
        let n = self.state.len() / 2;
        if x.len() != n || v.len() != n {
            return Err(StepError::WrongLength);
        }
        if self.tick >= MAX_STEPS {
            return Err(StepError::Time(TimeError::TooManySteps));
        }

        // Step a copy, so that a failure leaves the caller's slices as they were.
        self.state[..n].copy_from_slice(x);
        self.state[n..].copy_from_slice(v);
        let mut system = Closure { acceleration, perturbed: &mut self.perturbed };
        let explicit = if separable { &mut self.separable } else { &mut self.general };
        vectorised(
            #[inline(always)]
            || {
                let span = self.clock.span(self.tick);
                if let Some(explicit) = explicit {
                    explicit.forget_forces();
                    explicit.step(&mut system, &mut self.state, span);
                } else if let Some(implicit) = &mut self.implicit {
                    let solved = implicit.step(&mut system, &mut self.state, span);
                    return solved.or(Err(StepError::NoConvergence));
                }
                Ok(())
            },
        )?;

        // Accept the step.
        if !crate::internal::all_finite(&self.state) {
            return Err(StepError::NotFinite);
        }
        x.copy_from_slice(&self.state[..n]);
        v.copy_from_slice(&self.state[n..]);
        self.tick += 1;
        Ok(())
    }
}

/// The user's acceleration, as the system x' = v, v' = a(x, v, t).
struct Closure<'a, F> {
    acceleration: F,
    perturbed: &'a mut [f64],
}

impl<F> Scaled<f64> for Closure<'_, F> {}

impl<F: FnMut(&[f64], &[f64], f64, &mut [f64])> System<f64> for Closure<'_, F> {
    #[inline(always)]
    fn forces(&mut self, state: &[f64], t: f64, forces: &mut [f64]) {
        let (x, v) = state.split_at(forces.len());
        (self.acceleration)(x, v, t, forces);
    }
}

impl<F: FnMut(&[f64], &[f64], f64, &mut [f64])> Differentiable for Closure<'_, F> {
    fn linearise(&mut self, state: &[f64], t: f64, into: &mut Linearisation) {
        let n = state.len() / 2;

        // The rates, whose own sizes start the bounds on their rounding errors.
        into.rates[..n].copy_from_slice(&state[n..]);
        self.forces(state, t, &mut into.rates[n..]);
        for (rounding, rate) in into.rounding.iter_mut().zip(&into.rates) {
            *rounding = rate.abs();
        }

        // The Jacobian, by forward differences, a column at a time.
        // The closure's own terms are hidden, so values near zero are taken to be differences of
        // terms as large as the largest state, or of unit size.
        let typical = state.iter().fold(0.0, |largest, value| value.abs().max(largest));
        self.perturbed.copy_from_slice(state);
        for (column, &value) in state.iter().enumerate() {
            let size = if typical > 0.0 { value.abs().max(1e-3 * typical) } else { 1.0 };
            self.perturbed[column] = value + (size * f64::EPSILON.sqrt()).max(f64::MIN_POSITIVE);
            let derivatives = &mut into.jacobian[column * n..][..n];
            (self.acceleration)(&self.perturbed[..n], &self.perturbed[n..], t, derivatives);
            for (row, derivative) in (n..).zip(derivatives) {
                *derivative = (*derivative - into.rates[row]) / (self.perturbed[column] - value);
                into.rounding[row] += derivative.abs() * size;
            }
            self.perturbed[column] = value;
        }

        // The rate of each position is its velocity.
        into.jacobian[2 * n * n..].fill(1.0);
    }
}
