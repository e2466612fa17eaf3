//! Advances the state of a world.
//!
//! The loops of the methods are in `evenstep_core`, written against the traits [`System`] (evaluate
//! the forces) and [`Scaled`] (add a multiple of the rates to the state). [`Stepper`] implements
//! both for particles, with vector instructions and threads, and lets contacts and rods take over
//! the drift.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use evenstep_core::internal::{Clock, Explicit, Scaled, Span, System, all_finite};
use evenstep_core::maths::mul_add;

use super::dynamics::{Constants, Dynamics};
use super::wisdom_holman::WisdomHolman;
use crate::constraints::Constraints;
use crate::error::Error;
use crate::forces::Splitting;
use crate::simd::{Whole, with_simd};
use crate::workers::{PIECE, pieces};

/// All that a step changes besides the state. Apart from the constraints' memory, it can all be
/// computed again.
#[derive(Debug)]
pub struct Engine {
    pub method: Explicit<f64>,
    pub dynamics: Dynamics,
    /// The potential energy at the current tick, if it is known.
    pub potential: Option<f64>,
    /// Contacts and rods.
    pub constraints: Option<Box<Constraints>>,
    /// For that method, this takes the steps in place of `method`.
    pub wisdom_holman: Option<Box<WisdomHolman>>,
}

/// A step that failed, with the tick that it would have reached.
#[derive(Debug)]
pub struct Failure {
    pub tick: u64,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    NotFinite(NotFinite),
    /// The solver of contacts or rods gave up.
    Unsolved(Error),
}

/// The first number of the state that was found not to be finite.
#[derive(Clone, Copy, Debug)]
pub struct NotFinite {
    pub index: usize,
    pub value: f64,
}

impl NotFinite {
    #[inline(always)]
    pub fn first_in(values: &[f64]) -> Option<NotFinite> {
        if all_finite(values) {
            return None;
        }
        let index = values.iter().position(|value| !value.is_finite())?;
        Some(NotFinite { index, value: values[index] })
    }
}

impl Engine {
    /// Steps from each of `ticks`. With `observed`, a last force evaluation at the final positions
    /// gives the potential energy too. After a failure the state is of no use.
    pub fn advance(
        &mut self,
        constants: &Constants,
        clock: &Clock,
        state: &mut [f64],
        ticks: Range<u64>,
        observed: bool,
    ) -> Result<(), Failure> {
        // A few bodies under gravity alone have an unrolled loop, which gives the same bits.
        if let ([force], None) = (&self.dynamics.forces[..], &self.dynamics.equations)
            && let Some((few, [kicks, drifts])) =
                force.as_few_bodies().zip(self.method.kicks_and_drifts())
            && constants.attachments.is_empty()
            && self.constraints.is_none()
            && self.wisdom_holman.is_none()
            && few.fly(
                constants.workers.isa,
                &constants.masses,
                state,
                &Splitting { kicks, drifts, dt: clock.span(0).dt, steps: ticks.end - ticks.start },
            )
        {
            self.invalidate_caches();
            return Ok(());
        }
        let observed = observed && self.method.carries_forces();
        self.take_steps(constants, &|tick| clock.span(tick), state, ticks, observed)
    }

    fn take_steps(
        &mut self,
        constants: &Constants,
        span_of: &dyn Fn(u64) -> Span<f64>,
        state: &mut [f64],
        ticks: Range<u64>,
        observed: bool,
    ) -> Result<(), Failure> {
        if let Some(wisdom_holman) = &mut self.wisdom_holman {
            self.method.forget_forces();
            self.potential = None;
            return ticks.into_iter().try_for_each(|tick| {
                let stepped = with_simd!(constants.workers.isa, simd => {
                    wisdom_holman.step(simd, constants, &mut self.dynamics, state, span_of(tick))
                });
                stepped.map_err(|cause| Failure { tick: tick + 1, cause })
            });
        }
        self.potential = with_simd!(constants.workers.isa, simd => {
            self.run_method(simd, constants, span_of, state, ticks, observed)
        })?;
        Ok(())
    }

    /// Takes a part of the step from `tick`. With contacts or rods, that is the whole.
    pub fn advance_part(
        &mut self,
        constants: &Constants,
        state: &mut [f64],
        tick: u64,
        span: Span<f64>,
    ) -> Result<(), Failure> {
        self.take_steps(constants, &|_| span, state, tick..tick + 1, false)
    }

    /// The general loop of [`Engine::advance`]. Returns the final potential energy, if `observed`.
    #[inline(always)]
    fn run_method<S: Whole>(
        &mut self,
        simd: S,
        constants: &Constants,
        span_of: &dyn Fn(u64) -> Span<f64>,
        state: &mut [f64],
        ticks: Range<u64>,
        observed: bool,
    ) -> Result<Option<f64>, Failure> {
        let constrained = self
            .constraints
            .as_deref_mut()
            .map(|constraints| RefCell::new(Constrained { constraints, drift_outcome: Ok(()) }));
        let mut stepper = Stepper {
            simd,
            constants,
            dynamics: &mut self.dynamics,
            observed_at: f64::NAN,
            potential: None,
            not_finite: Cell::new(None),
            constrained,
            last_kick: Cell::new(0.0),
        };
        for tick in ticks.clone() {
            let span = span_of(tick);
            if observed && tick + 1 == ticks.end {
                stepper.observed_at = span.end;
            }
            self.method.step(&mut stepper, state, span);
            if let Some(not_finite) = stepper.not_finite.get() {
                return Err(Failure { tick: tick + 1, cause: Cause::NotFinite(not_finite) });
            }
            if stepper.constrained.is_some() {
                stepper
                    .solve_velocities(state)
                    .map_err(|cause| Failure { tick: tick + 1, cause })?;
                stepper.turn_constrained(state, stepper.last_kick.take());
            }
        }
        Ok(stepper.potential)
    }

    /// The potential energy at the current tick. The forces found on the way are kept for the next
    /// step.
    pub fn potential(&mut self, constants: &Constants, state: &[f64], t: f64) -> f64 {
        let mut evaluate = |rates: &mut [f64]| {
            constants.workers.enter(|| self.dynamics.rates(constants, state, t, rates, true))
        };
        *self.potential.get_or_insert_with(|| self.method.prepare_forces(&mut evaluate))
    }

    /// Drops the forces and the energy that were kept from the last step.
    pub fn invalidate_caches(&mut self) {
        self.wisdom_holman.iter_mut().for_each(|method| method.forget_forces());
        self.method.forget_forces();
        self.potential = None;
    }
}

/// The particles as a method's loop sees them.
struct Stepper<'a, S> {
    simd: S,
    constants: &'a Constants,
    dynamics: &'a mut Dynamics,
    /// The time at which the potential energy is wanted, or NaN for never.
    observed_at: f64,
    potential: Option<f64>,
    /// [`Scaled`] takes `&self` and returns nothing, so failures wait in cells until the step ends.
    not_finite: Cell<Option<NotFinite>>,
    constrained: Option<RefCell<Constrained<'a>>>,
    /// The length of a kick that has followed a constrained drift, until its rotation is applied.
    last_kick: Cell<f64>,
}

/// Contacts and rods, with the outcome of their part in the current step.
struct Constrained<'a> {
    constraints: &'a mut Constraints,
    drift_outcome: Result<(), Error>,
}

impl<S: Whole> System<f64> for Stepper<'_, S> {
    #[inline(always)]
    fn forces(&mut self, state: &[f64], t: f64, forces: &mut [f64]) {
        // Skip the forces after a failure: building a tree or neighbour lists from NaNs takes
        // quadratic time.
        if self.not_finite.get().is_none() {
            let is_observed = t == self.observed_at;
            let potential = self.dynamics.rates(self.constants, state, t, forces, is_observed);
            self.potential = is_observed.then_some(potential);
        }
    }
}

impl<S: Whole> Scaled<f64> for Stepper<'_, S> {
    #[inline(always)]
    fn add_scaled(&self, first: usize, values: &mut [f64], h: f64, rates: &[f64]) {
        let is_finite = match self.dynamics.equations.is_none() && values.len() <= 3 * PIECE {
            true => add_scaled(self.simd, values, h, rates),
            false => self.add_scaled_in_pieces(first, values, h, rates),
        };
        if !is_finite {
            self.record_not_finite(first, values);
        }

        // Only a Runge-Kutta method moves the whole state at once. A kick counts its own work.
        if self.dynamics.work.is_some() && values.len() == self.constants.shape.states() {
            let work = self.constants.shape.work();
            values[work] += h * rates[work];
        }
    }

    #[inline(always)]
    fn kick(&self, positions: usize, state: &mut [f64], h: f64, forces: &[f64]) {
        if self.dynamics.has_field_parts() {
            self.kick_with_field_parts(state, h, None, forces);
        } else {
            self.add_scaled(positions, &mut state[positions..], h, forces);
        }
    }

    #[inline(always)]
    fn kick_and_drift(
        &self,
        positions: usize,
        state: &mut [f64],
        [kick, drift]: [f64; 2],
        forces: &[f64],
    ) {
        if self.dynamics.has_field_parts() {
            self.kick_with_field_parts(state, kick, Some(drift), forces);
        } else if self.constrained.is_some() {
            self.kick(positions, state, kick, forces);
            self.drift_constrained(state, drift, forces);
        } else if self.dynamics.equations.is_some() || positions <= 3 * PIECE {
            self.kick(positions, state, kick, forces);
            self.drift(positions, state, drift);
        } else if !kick_and_drift(self.constants, state, [kick, drift], forces) {
            self.record_not_finite(positions, &state[positions..]);
            self.record_not_finite(0, state);
        }
    }
}

impl<S> Stepper<'_, S> {
    /// Records the first of `values` that is not finite, unless there is an earlier failure. They
    /// start at index `first` of the state.
    #[cold]
    fn record_not_finite(&self, first: usize, values: &[f64]) {
        let found =
            NotFinite::first_in(values).map(|at| NotFinite { index: first + at.index, ..at });
        self.not_finite.set(self.not_finite.get().or(found));
    }

    /// A kick that turns the velocities or counts its work, and any drift after it.
    #[inline(never)]
    fn kick_with_field_parts(
        &self,
        state: &mut [f64],
        kick: f64,
        drift: Option<f64>,
        forces: &[f64],
    ) {
        let constants = self.constants;
        let positions = constants.shape.positions();
        let Dynamics { rotation, work, .. } = &*self.dynamics;
        let turned = rotation
            .as_ref()
            .filter(|_| self.constrained.is_none())
            .map(|rotation| rotation.mean_rates(constants, state, kick, forces));
        let forces = turned.as_deref().unwrap_or(forces);
        let add_scaled = |first: usize, values: &mut [f64], h: f64, rates: &[f64]| {
            if !self.add_scaled_in_pieces(first, values, h, rates) {
                self.record_not_finite(first, values);
            }
        };

        if self.constrained.is_none() {
            work.iter().for_each(|work| work.count_kick(constants, state, kick, forces));
            let (coordinates, velocities) = state.split_at_mut(positions);
            add_scaled(positions, velocities, kick, forces);
            drift.into_iter().for_each(|h| add_scaled(0, coordinates, h, velocities));
            return;
        }

        match drift {
            Some(_) => self.turn_constrained(state, kick),
            None => self.last_kick.set(kick),
        }
        add_scaled(positions, &mut state[positions..], kick, forces);
        if let Some(h) = drift {
            let drift = |state: &mut [f64]| self.drift_constrained(state, h, forces);
            match work {
                Some(work) => work.follow_drift(state, h, drift),
                None => drift(state),
            }
        }
        work.iter().for_each(|work| work.count_constrained_kick(constants, state, kick));
    }

    /// The part Ω × v of a kick, in a scene with contacts or rods.
    fn turn_constrained(&self, state: &mut [f64], h: f64) {
        if let Some((rotation, constrained)) =
            self.dynamics.rotation.as_ref().zip(self.constrained.as_ref()).filter(|_| h > 0.0)
        {
            let constraints = &mut constrained.borrow_mut().constraints;
            rotation.turn(self.constants, state, h, |state| {
                constraints.obey_rigid_rods(&self.constants.shape, state)
            });
        }
    }

    /// The drift of a scene with contacts or rods.
    #[inline(never)]
    fn drift_constrained(&self, state: &mut [f64], h: f64, forces: &[f64]) {
        let Some(constrained) =
            self.constrained.as_ref().filter(|_| self.not_finite.get().is_none())
        else {
            return;
        };
        let Constrained { constraints, drift_outcome } = &mut *constrained.borrow_mut();
        let Constants { shape, workers, attachments, masses, .. } = self.constants;
        *drift_outcome = constraints.drift(workers, shape, state, forces, h);
        attachments.restore_welds(masses, &mut shape.axes_mut(state));

        // The equations' positions drift freely.
        let factors = self.dynamics.equations.iter().flat_map(|equations| equations.factors());
        for (place, factor) in factors.enumerate().take(shape.equations.positions) {
            let position = shape.index_of(place);
            let velocity = shape.index_of(shape.equations.positions + place);
            state[position] = mul_add(h * factor, state[velocity], state[position]);
        }
        if drift_outcome.is_ok() {
            self.record_not_finite(0, &state[..shape.positions()]);
        }
    }

    /// Ends a constrained step: reports a failure of its drift, or else makes the final velocities
    /// obey the constraints.
    #[inline(never)]
    fn solve_velocities(&mut self, state: &mut [f64]) -> Result<(), Cause> {
        let Some(constrained) = &mut self.constrained else { return Ok(()) };
        let Constrained { constraints, drift_outcome } = constrained.get_mut();
        let Constants { shape, workers, attachments, masses, .. } = self.constants;
        std::mem::replace(drift_outcome, Ok(())).map_err(Cause::Unsolved)?;
        constraints.solve_velocities(workers, shape, state);
        attachments.restore_welds(masses, &mut shape.axes_mut(&mut state[shape.positions()..]));
        self.record_not_finite(shape.positions(), &state[shape.positions()..]);
        self.not_finite.get().map_or(Ok(()), |found| Err(Cause::NotFinite(found)))
    }

    /// Adds `h` times `rates` to `values`, sharing the particles among the threads. `values` start
    /// at index `first` of the state, and are its positions, its other states, or both. Returns
    /// whether the results are finite.
    #[inline(never)]
    fn add_scaled_in_pieces(
        &self,
        first: usize,
        values: &mut [f64],
        h: f64,
        rates: &[f64],
    ) -> bool {
        let Constants { shape, workers, .. } = self.constants;
        let is_finite = AtomicBool::new(true);
        let factors =
            self.dynamics.equations.as_ref().map_or(&[][..], |equations| equations.factors());
        let (of_positions, of_others) = factors.split_at(shape.equations.positions);

        // Each half of the state holds three axes of the particles, and then the equations' own
        // states.
        for (start, factors) in [(0, of_positions), (shape.positions(), of_others)] {
            let Some(start) = start.checked_sub(first).filter(|&start| start < values.len()) else {
                continue;
            };
            let (particles, own) = values[start..].split_at_mut(3 * shape.padded);
            let (particle_rates, own_rates) = rates[start..].split_at(particles.len());
            let rates = shape.axes(particle_rates);
            workers.each(pieces(&mut shape.axes_mut(particles), PIECE), |(first, axes)| {
                for (values, rates) in axes.into_iter().zip(rates) {
                    let rates = &rates[first..];
                    let piece_is_finite =
                        with_simd!(workers.isa, simd => add_scaled(simd, values, h, rates));
                    if !piece_is_finite {
                        is_finite.store(false, Ordering::Relaxed);
                    }
                }
            });

            // A constant factor of an equation's rate is applied to the step.
            for ((value, rate), factor) in own.iter_mut().zip(own_rates).zip(factors) {
                *value = mul_add(h * factor, *rate, *value);
                is_finite.fetch_and(value.is_finite(), Ordering::Relaxed);
            }
        }
        is_finite.into_inner()
    }
}

/// A kick and then a drift, for a state of particles alone. Both are done on one piece while it is
/// in the cache. Returns whether the results are finite.
fn kick_and_drift(
    Constants { shape, workers, .. }: &Constants,
    state: &mut [f64],
    [kick, drift]: [f64; 2],
    forces: &[f64],
) -> bool {
    let (positions, velocities) = state.split_at_mut(shape.positions());
    let forces = shape.axes(forces);
    let mut positions = shape.axes_mut(positions);
    let mut velocities = shape.axes_mut(velocities);
    let is_finite = AtomicBool::new(true);
    let all_pieces = pieces(&mut positions, PIECE).zip(pieces(&mut velocities, PIECE));
    workers.each(all_pieces, |((first, positions), (_, velocities))| {
        for ((x, v), a) in positions.into_iter().zip(velocities).zip(forces) {
            let piece_is_finite = with_simd!(workers.isa, simd => {
                add_scaled(simd, v, kick, &a[first..]) & add_scaled(simd, x, drift, v)
            });
            if !piece_is_finite {
                is_finite.store(false, Ordering::Relaxed);
            }
        }
    });
    is_finite.into_inner()
}

/// Adds `h` times `rates` to `values`. Returns whether the results are finite.
#[inline(always)]
fn add_scaled<S: Whole>(simd: S, values: &mut [f64], h: f64, rates: &[f64]) -> bool {
    let h = simd.splat(h);
    let zero = simd.splat(0.0);
    let mut probe = zero;
    for (values, rates) in values.as_chunks_mut().0.iter_mut().zip(rates.as_chunks().0) {
        let sum = simd.load(values).plus(h, simd.load(rates));
        *values = sum.lanes();
        // Zero times anything that is not finite is NaN, which then stays in the probe.
        probe = probe + zero * sum;
    }
    probe.less(simd.splat(1.0)) == u8::MAX
}
