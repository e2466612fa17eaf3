//! The right-hand side of a world's differential equations, and the values of its signals.
//!
//! [`Constants`] holds what a step only reads, and [`Dynamics`] the forces and equations, whose
//! caches it changes. Both take the state as an argument, so they serve a method's inner stages as
//! well as the current tick.

use std::borrow::Borrow;
use std::sync::OnceLock;

use evenstep_core::maths;
use evenstep_equations::{Coupled, InputSignals, System};

use super::attachments::Attachments;
use super::rotation::Rotation;
use super::thermal::FreeParticles;
use super::work::WorkMeter;
use crate::forces::{Dependencies, ForceTerm, Snapshot, clear};
use crate::roster::Roster;
use crate::shape::Shape;
use crate::signal::Signal;
use crate::simd::{LANES, Whole, with_simd};
use crate::space::Space;
use crate::workers::Workers;

/// The parts of a world that stay as they are through a step.
#[derive(Debug)]
pub struct Constants {
    pub shape: Shape,
    pub space: Space,
    pub roster: Roster,
    /// By id, padded with ones to whole vectors.
    pub masses: Vec<f64>,
    /// By id, the moments of inertia, with 0 for a particle that never spins. Empty if none does.
    pub moments: Vec<f64>,
    pub attachments: Attachments,
    /// The degrees of freedom that rigid rods remove, as they stand at the start.
    pub removed_freedoms: usize,
    /// Found when a temperature or a pressure is first read.
    pub free_particles: OnceLock<FreeParticles>,
    /// The equations that are stepped beside the particles.
    pub system: Option<System>,
    /// The values that the equations compute once, at the start.
    pub slots: Vec<f64>,
    /// What the equations read, in the order of their inputs.
    pub inputs: Vec<Signal>,
    /// The totals that forces and equations read.
    pub wanted: WantedTotals,
    pub workers: Workers,
    /// What each force reads besides positions and time.
    pub dependencies: Vec<Dependencies>,
    /// The values of the outside signals, which the world's owner sets between steps.
    pub input_signals: InputSignals,
    /// The outside signals that the rates read.
    pub driving: Vec<usize>,
}

/// Which sums over all particles are needed. Each costs a pass, so the others are skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct WantedTotals {
    /// The kinetic energy and the momentum.
    pub motion: bool,
    pub potential: bool,
    /// The motion about the centre of mass.
    pub thermal: bool,
    pub virial: bool,
}

impl WantedTotals {
    pub fn by(signals: impl IntoIterator<Item = impl Borrow<Signal>>) -> WantedTotals {
        signals.into_iter().map(|signal| *signal.borrow()).fold(
            WantedTotals::default(),
            |wanted, signal| WantedTotals {
                motion: wanted.motion || signal.needs_motion(),
                potential: wanted.potential || signal.needs_potential(),
                thermal: wanted.thermal || matches!(signal, Signal::Temperature | Signal::Pressure),
                virial: wanted.virial || signal == Signal::Pressure,
            },
        )
    }
}

/// Sums over all particles. Those that nothing wants are left at zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    kinetic: f64,
    momentum: [f64; 3],
    pub potential: f64,
    twice_thermal: f64,
    virial: f64,
}

impl Constants {
    /// The kinetic energy and the momentum. The other totals are left at zero.
    fn motion(&self, state: &[f64]) -> Totals {
        let velocities = self.shape.velocities(state);
        let mut totals = with_simd!(self.workers.isa, simd => self.sum_motion(simd, &velocities));
        for axis in self.shape.spins(state).into_iter().flatten() {
            totals.kinetic += 0.5
                * self
                    .moments
                    .iter()
                    .zip(axis)
                    .map(|(moment, spin)| moment * spin * spin)
                    .sum::<f64>();
        }
        totals
    }

    #[inline(always)]
    fn sum_motion<S: Whole>(&self, simd: S, velocities: &[&[f64]; 3]) -> Totals {
        let mut twice_kinetic = simd.splat(0.0);
        let mut momentum = simd.splat3([0.0; 3]);
        for first in (0..self.shape.padded).step_by(LANES) {
            let mass = simd.load_at(&self.masses, first);
            let velocity = simd.load3_at(velocities, first);
            twice_kinetic = twice_kinetic.plus(mass, velocity.dot(velocity));
            momentum = momentum.plus(mass, velocity);
        }
        let [x, y, z] = momentum.0;
        Totals {
            kinetic: 0.5 * twice_kinetic.sum(),
            momentum: [x.sum(), y.sum(), z.sum()],
            ..Totals::default()
        }
    }

    /// The value of a signal at this state and time. `equations` must already be evaluated there.
    pub fn read(
        &self,
        signal: Signal,
        state: &[f64],
        t: f64,
        totals: &Totals,
        equations: Option<&Coupled>,
    ) -> f64 {
        let [x, y, z] = totals.momentum;
        match signal {
            Signal::Energy => totals.kinetic + totals.potential,
            Signal::Kinetic => totals.kinetic,
            Signal::Potential => totals.potential,
            Signal::Temperature => self.temperature(totals.twice_thermal),
            Signal::Pressure => self.pressure(totals.twice_thermal, totals.virial),
            Signal::Work => state[self.shape.work()],
            Signal::Momentum(Some(axis)) => totals.momentum[axis],
            Signal::Momentum(None) => maths::hypot(maths::hypot(x, y), z),
            Signal::Coordinate(id, coordinate) => state[self.shape.start_of(coordinate) + id],
            Signal::Spin(id, axis) => self.shape.spins(state).map_or(0.0, |spins| spins[axis][id]),
            // Only `World::observe` is asked for these, and it has the means to find them.
            Signal::Report(_) | Signal::Fluid(..) => f64::NAN,
            Signal::Outside(signal) => self.input_signals.at(signal, t),
            Signal::Equations(signal) => (self.system.as_ref().zip(equations))
                .map_or(f64::NAN, |(system, equations)| equations.signal(system.place(signal))),
        }
    }

    /// The state as the forces see it.
    #[inline(always)]
    pub fn snapshot<'a>(
        &'a self,
        state: &'a [f64],
        t: f64,
        signal: &'a (dyn Fn(Signal) -> f64 + Sync),
        wants_potential: bool,
    ) -> Snapshot<'a> {
        let positions = self.shape.axes(state);
        let velocities = self.shape.velocities(state);
        Snapshot {
            positions,
            velocities,
            masses: &self.masses,
            t,
            signal,
            wants_potential,
            needs_full_precision: false,
            workers: &self.workers,
        }
    }
}

/// The forces and the equations, with their caches and scratch space.
#[derive(Debug)]
pub struct Dynamics {
    pub forces: Vec<Box<dyn ForceTerm>>,
    pub equations: Option<Coupled>,
    /// Passed on to the forces as [`Snapshot::needs_full_precision`].
    pub needs_full_precision: bool,
    /// The part Ω × v of the fields, where the method's kicks take it over.
    pub rotation: Option<Rotation>,
    /// Present if `work` is counted, and some field can do any.
    pub work: Option<WorkMeter>,
    /// Takes the accelerations that come with the virial. Empty until that is first wanted.
    virial_scratch: Vec<f64>,
}

impl Dynamics {
    pub fn new(forces: Vec<Box<dyn ForceTerm>>, rotation: Option<Rotation>) -> Dynamics {
        Dynamics {
            forces,
            equations: None,
            needs_full_precision: false,
            rotation,
            work: None,
            virial_scratch: Vec::new(),
        }
    }

    /// Whether a kick needs more than the rates. [`Dynamics::rates`] leaves that here.
    #[inline(always)]
    pub fn has_field_parts(&self) -> bool {
        self.rotation.is_some() || self.work.is_some()
    }

    /// The `wanted` totals, but for the potential energy, which comes with the forces.
    #[inline(always)]
    pub fn totals(&mut self, constants: &Constants, state: &[f64], wanted: WantedTotals) -> Totals {
        let mut totals = if wanted.motion { constants.motion(state) } else { Totals::default() };
        if wanted.thermal {
            totals.twice_thermal = constants.twice_thermal_energy(state);
        }
        if wanted.virial {
            totals.virial = self.virial(constants, state);
        }
        totals
    }

    #[inline(never)]
    fn virial(&mut self, constants: &Constants, state: &[f64]) -> f64 {
        self.virial_scratch.resize(3 * constants.shape.padded, 0.0);
        let mut scratch = constants.shape.axes_mut(&mut self.virial_scratch);
        // Forces between particles read neither the time nor a signal.
        let now = constants.snapshot(state, f64::NAN, &|_| f64::NAN, false);
        let forces = self.forces.iter_mut();
        constants.workers.enter(|| forces.map(|force| force.virial(&now, &mut scratch)).sum())
    }

    /// Writes the rates of all states but the positions, less any [`Dynamics::rotation`]. Returns
    /// the potential energy, if wanted.
    #[inline(always)]
    pub fn rates(
        &mut self,
        constants: &Constants,
        state: &[f64],
        t: f64,
        rates: &mut [f64],
        wants_potential: bool,
    ) -> f64 {
        let mut totals = self.totals(constants, state, constants.wanted);
        if constants.wanted.potential {
            totals.potential = self.potential(constants, state, t, &totals, rates);
        }
        self.accelerate(constants, state, t, &totals, rates, wants_potential)
    }

    /// An extra pass over the forces, for when a force or an equation reads the total potential
    /// energy. No potential may read that total itself, so this pass does not need it.
    #[inline(never)]
    fn potential(
        &mut self,
        constants: &Constants,
        state: &[f64],
        t: f64,
        totals: &Totals,
        scratch: &mut [f64],
    ) -> f64 {
        self.accelerate(constants, state, t, totals, scratch, true)
    }

    /// Writes the rates, given the totals that they read.
    #[inline(always)]
    fn accelerate(
        &mut self,
        constants: &Constants,
        state: &[f64],
        t: f64,
        totals: &Totals,
        rates: &mut [f64],
        wants_potential: bool,
    ) -> f64 {
        let (accelerations, others) = rates.split_at_mut(3 * constants.shape.padded);
        let (of_equations, of_work) = others.split_at_mut(others.len() - 1);

        // The equations come first, since a field may read their signals.
        if let Some(equations) = &mut self.equations {
            evaluate_equations(equations, constants, state, t, totals);
            of_equations[..equations.forces().len()].copy_from_slice(equations.forces());
        }

        // Sum the forces. The first overwrites the accelerations, which saves a pass to clear them.
        let mut axes = constants.shape.axes_mut(accelerations);
        let equations = self.equations.as_ref();
        if self.forces.is_empty() {
            clear(&constants.workers, &mut axes);
        }
        let signal = |signal| constants.read(signal, state, t, totals, equations);
        let now = constants.snapshot(state, t, &signal, wants_potential);
        let now = Snapshot { needs_full_precision: self.needs_full_precision, ..now };
        let mut potential = 0.0;
        for (index, force) in self.forces.iter_mut().enumerate() {
            potential +=
                if index == 0 { force.set(&now, &mut axes) } else { force.add(&now, &mut axes) };
        }
        constants.attachments.apply(&constants.masses, &mut axes);
        constants.attachments.accelerate_pins(&mut axes);

        if let Some(rotation) = &mut self.rotation {
            rotation.angular_velocities.evaluate(constants, &now);
        }
        if let Some(work) = &mut self.work {
            work.accelerations.evaluate(constants, &now);
            of_work[0] = work.power(constants, &state[constants.shape.positions()..]);
        }
        potential
    }
}

/// Hands the equations their states and inputs, and evaluates them at time `t`.
pub fn evaluate_equations(
    equations: &mut Coupled,
    constants: &Constants,
    state: &[f64],
    t: f64,
    totals: &Totals,
) {
    let (states, inputs) = equations.given_mut();
    for (place, value) in states.iter_mut().enumerate() {
        *value = state[constants.shape.index_of(place)];
    }
    for (value, &signal) in inputs.iter_mut().zip(&constants.inputs) {
        *value = constants.read(signal, state, t, totals, None);
    }
    equations.evaluate(t);
}
