//! A scene in motion: the state of the particles at one tick, and the ways to step and read it.
//!
//! `start` builds a [`World`] from a scene, `stepping` advances it, and `dynamics` gives the rates
//! and signals at any state. `trials` takes parts of a step, for a search for events. `lookout` (with `encounters` and
//! `periapses`), `moons`, `prospects` and `tangent` serve the checks of accuracy and stability.
//! `rotation` has the kick for magnetic fields, and `thermal` and `work` the signals that
//! are computed on request. `driving` moves obstacles and pins, and `memory` has what contacts carry from step to step.
//! `wisdom_holman` is the method for orbits, with `jacobi` and `kepler`.

mod attachments;
mod driving;
mod dynamics;
mod encounters;
mod field_sum;
mod fluid;
mod initial_forces;
mod jacobi;
mod kepler;
mod lookout;
mod massless;
mod memory;
mod missed_impulse;
mod moons;
mod periapses;
mod prospects;
mod rotation;
pub mod start;
mod stepping;
mod tangent;
mod thermal;
mod trials;
mod upgrade;
mod wisdom_holman;
mod work;

use std::sync::{Mutex, PoisonError};

use evenstep_core::internal::{Clock, end_tick};

use evenstep_equations::InputSignals;
use evenstep_tape::Buffer;

use crate::constraints::{Memory, REPORTS};
use crate::dependence;
use crate::drivers::Drivers;
use crate::error::{Error, Result, finite};
use crate::signal::{COORDINATES, Signal};
use crate::workers::lock;
use driving::Forecast;
use dynamics::{Constants, WantedTotals, evaluate_equations};
pub use lookout::Lookout;
pub use missed_impulse::MissedImpulse;
pub use moons::Moon;
pub use prospects::Prospects;
use stepping::{Cause, Engine, Failure, NotFinite};
pub use tangent::{Freedom, Tangent};
pub use trials::Mark;
use work::FieldSources;

/// How often the state is copied. A failed step is undone by stepping again from the copy.
const TICKS_PER_BACKUP: u64 = 32;

/// Particles at one tick. [`Scene::start`](crate::Scene::start) makes one.
#[derive(Debug)]
pub struct World {
    constants: Constants,
    clock: Clock,
    tick: u64,
    /// While [`World::visit`] shows an earlier moment, its time.
    visited_time: Option<f64>,
    state: Buffer,
    backup: Backup,
    /// Locked only so that reading a signal needs no `&mut`.
    engine: Mutex<Engine>,
    drivers: Drivers,
    /// Whether it goes on from a state in which nothing could spin.
    has_locked_spins: bool,
    forecast: Forecast,
    /// The part of a step by which the method's kicks come before its drifts, on average.
    first_kick_fraction: f64,
    field_sources: FieldSources,
    counts_work: bool,
    notes: Vec<String>,
}

/// A recent state, from which a failed step is undone.
#[derive(Debug)]
struct Backup {
    /// Its tick, or `None` if the world has since been changed from outside.
    tick: Option<u64>,
    state: Vec<f64>,
    /// What contacts and rods remembered then.
    memory: Memory,
}

impl Backup {
    fn new(states: usize) -> Backup {
        Backup { tick: None, state: vec![0.0; states], memory: Memory::default() }
    }

    /// Copies the state at `tick`, unless the last copy is recent enough. Returns the copy's tick.
    fn refresh(&mut self, tick: u64, state: &[f64], engine: &Engine) -> u64 {
        if let Some(saved) = self.tick.filter(|&saved| tick < saved + TICKS_PER_BACKUP) {
            return saved;
        }
        self.save(state, engine);
        self.tick = Some(tick);
        tick
    }

    fn save(&mut self, state: &[f64], engine: &Engine) {
        self.state.copy_from_slice(state);
        if let Some(constraints) = &engine.constraints {
            self.memory.copy_from(&constraints.memory);
        }
    }

    fn restore(&self, state: &mut [f64], engine: &mut Engine) {
        state.copy_from_slice(&self.state);
        if let Some(constraints) = &mut engine.constraints {
            constraints.memory.copy_from(&self.memory);
        }
        engine.invalidate_caches();
    }
}

impl World {
    /// Takes `count` steps. If a state stops being finite or a solver fails, the world stays at the tick before.
    pub fn step(&mut self, count: u64) -> Result<()> {
        self.advance(count, false)
    }

    /// The number of steps since the start.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The start plus the tick times the step, correctly rounded.
    pub fn time(&self) -> f64 {
        self.visited_time.unwrap_or_else(|| self.clock.time_at(self.tick))
    }

    /// The number of particles.
    pub fn count(&self) -> usize {
        self.constants.shape.count
    }

    /// Every particle's x, y and z, by id. They are never wrapped into a periodic box.
    pub fn positions(&self) -> [&[f64]; 3] {
        self.constants.shape.axes(&self.state).map(|axis| &axis[..self.count()])
    }

    /// Every particle's vx, vy and vz, by id.
    pub fn velocities(&self) -> [&[f64]; 3] {
        self.constants.shape.velocities(&self.state).map(|axis| &axis[..self.count()])
    }

    /// Every particle's angular velocity about x, y and z, by id. `None` if no particle can spin.
    pub fn spins(&self) -> Option<[&[f64]; 3]> {
        let spins = self.constants.shape.spins(&self.state).filter(|_| !self.has_locked_spins);
        spins.map(|spins| spins.map(|axis| &axis[..self.count()]))
    }

    /// Every particle's mass, by id.
    pub fn masses(&self) -> &[f64] {
        &self.constants.masses[..self.count()]
    }

    /// Computes every particle's acceleration along x, y and z, by id.
    pub fn accelerations(&self) -> [Vec<f64>; 3] {
        let engine = &mut *lock(&self.engine);
        let shape = self.constants.shape;
        engine.potential = None;
        engine.potential(&self.constants, &self.state, self.time());
        let rates = engine.method.forces();
        let rotation = engine.dynamics.rotation.as_ref();
        let whole = rotation.map(|part| part.mean_rates(&self.constants, &self.state, 0.0, rates));
        shape.axes(whole.as_deref().unwrap_or(rates)).map(|axis| axis[..shape.count].to_vec())
    }

    /// The value of `energy`, `kinetic`, `potential`, `momentum` (its magnitude), `momentum.x`,
    /// `momentum.y` or `momentum.z`; of `temperature`, `pressure` or, after [`World::count_work`],
    /// `work`; of a coordinate, such as `bodies[3].vx`; of a signal of the scene's equations; or of
    /// `rods.residual`, `contacts.residual` or `contacts.overlap`.
    pub fn get(&self, signal: &str) -> Result<f64> {
        let signal = self.find(signal)?;
        if signal == Signal::Work && !self.counts_work {
            let help = "in a model, list it in `record`; for a scene, call `World::count_work` \
                        before the first step";
            return Err(Error::new("`work` has not been counted, because nothing reads it", help));
        }
        let mut value = [0.0];
        self.observe(&[signal], &mut value);
        Ok(value[0])
    }

    /// Puts a particle somewhere else, with any that move as one with it. A pinned one stays there.
    pub fn set_position(&mut self, id: usize, position: [f64; 3]) -> Result<()> {
        self.set(id, 0, position)
    }

    /// Gives a particle another velocity, likewise. A pinned one keeps it, whatever the forces.
    pub fn set_velocity(&mut self, id: usize, velocity: [f64; 3]) -> Result<()> {
        self.set(id, 3, velocity)
    }

    /// What the user should be told about how the scene was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What the user should be told of the steps so far: how often a solver did not converge, and
    /// whether a fluid has blown up.
    pub fn warnings(&self) -> Vec<String> {
        let engine = &mut *lock(&self.engine);
        let mut warnings = self.fluid_warnings(engine);
        warnings.extend(engine.constraints.iter().flat_map(|constraints| constraints.warnings()));
        warnings
    }

    /// Sets three coordinates of a particle, from number `first` of [`COORDINATES`] on.
    fn set(&mut self, id: usize, first: usize, values: [f64; 3]) -> Result<()> {
        if id >= self.count() {
            let help = format!("ids count from 0, so the last is {}", self.count() - 1);
            return Err(Error::new(format!("there is no particle {id}"), help));
        }
        (0..3).try_for_each(|axis| finite(COORDINATES[first + axis], values[axis]).map(drop))?;
        if self.constants.space.dimensions == 2 && values[2] != 0.0 {
            return Err(Error::new("this is out of the plane", "make the third component 0"));
        }
        for id in self.constants.attachments.moving_with(&id) {
            (0..3).for_each(|axis| {
                self.state[self.constants.shape.start_of(first + axis) + id] = values[axis]
            });
        }
        self.invalidate_caches();
        Ok(())
    }

    /// Drops all that was derived from the state, after a change from outside.
    fn invalidate_caches(&mut self) {
        self.backup.tick = None;
        lock(&self.engine).invalidate_caches();
    }

    fn explain(&self, Failure { tick, cause }: Failure) -> Error {
        match cause {
            Cause::NotFinite(NotFinite { index, value }) => {
                self.not_finite_error(tick, index, value)
            }
            Cause::Unsolved(error) => error.in_step(tick, self.clock.time_at(tick)),
        }
    }

    /// Names the state at `index`, which became `value` at `tick`.
    fn not_finite_error(&self, tick: u64, index: usize, value: f64) -> Error {
        let Constants { shape, roster, system, .. } = &self.constants;
        let of_particle = (0..6).find_map(|coordinate| {
            let id =
                index.checked_sub(shape.start_of(coordinate)).filter(|&id| id < shape.padded)?;
            Some(format!("`{}` of {}", COORDINATES[coordinate], roster.describe(id)))
        });
        let of_equations = || {
            let system = system.as_ref()?;
            let signal = (0..shape.equations.states)
                .find(|&signal| shape.index_of(system.place(signal)) == index)?;
            Some(format!("`{}`", system.signals()[signal]))
        };
        let name = of_particle.or_else(of_equations).unwrap_or_default();
        let t = self.clock.time_at(tick);
        let help = "if the run blew up, use a smaller step; else check for particles that meet, or \
                    a force that divides by zero";
        Error::new(format!("{name} is {value} at tick {tick} (t = {t:?})"), help).at_tick(tick)
    }
}

/// What the `evenstep` crate builds on. It may change in any release.
#[doc(hidden)]
impl World {
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The periodic box, infinite along open axes.
    pub fn sizes(&self) -> [f64; 3] {
        self.constants.space.sizes()
    }

    /// Looks a signal up by name, for [`World::observe`].
    pub fn find(&self, signal: &str) -> Result<Signal> {
        if let Some(report) = REPORTS.iter().position(|&name| name == signal)
            && lock(&self.engine)
                .constraints
                .as_ref()
                .is_some_and(|constraints| constraints.reports()[report])
        {
            return Ok(Signal::Report(report));
        }
        let elsewhere =
            || Signal::find(signal, &self.constants.roster, self.constants.system.as_ref());
        let found = self.find_fluid_signal(signal).unwrap_or_else(elsewhere)?;
        self.check_measurable(found).map(|()| found)
    }

    /// Gives the outside signals for the next steps.
    pub fn set_input_signals(&mut self, input_signals: &InputSignals) {
        let old = &self.constants.input_signals;
        let changes = |&signal: &usize| {
            old.held[signal].to_bits() != input_signals.held[signal].to_bits()
                || !(old.segments[signal].is_empty() && input_signals.segments[signal].is_empty())
        };
        if self.constants.driving.iter().any(changes) {
            self.invalidate_caches();
        }
        self.constants.input_signals.copy_from(input_signals);
    }

    /// The outside signals that the rates read.
    pub fn driving(&self) -> &[usize] {
        &self.constants.driving
    }

    /// The outside signals that a signal's value depends on directly, with no step between (direct
    /// feedthrough).
    pub fn outside_under(&self, signal: Signal) -> Vec<usize> {
        let Constants { dependencies, system, inputs, .. } = &self.constants;
        dependence::outside_sources(signal, dependencies, system.as_ref(), inputs)
    }

    /// As [`World::step`]. `observed` says that the energy will be read at the end.
    pub fn advance(&mut self, count: u64, observed: bool) -> Result<()> {
        let end = end_tick(self.tick, count)
            .map_err(|error| Error::new("the run is too long", error.to_string()))?;
        if !self.drivers.varies() {
            return self.advance_to(end, observed);
        }
        while self.tick < end {
            // The backup holds no obstacle's pose, so it serves for one step.
            self.backup.save(&self.state, &lock(&self.engine));
            self.backup.tick = Some(self.tick);
            let tick = self.tick + 1;
            let set_off = self
                .check_room_for_fluids()
                .and_then(|()| self.set_off())
                .map_err(|error| self.explain(Failure { tick, cause: Cause::Unsolved(error) }));
            let stepped = set_off.and_then(|()| self.advance_to(tick, observed && tick == end));
            self.stop_driven(stepped.is_ok());
            stepped?;
        }
        Ok(())
    }

    /// By obstacle, its offset along x, y and z, and its angle.
    pub fn obstacle_poses(&self) -> impl Iterator<Item = [f64; 4]> {
        self.drivers.sweeps.iter().map(|sweep| sweep.passage.start)
    }

    fn advance_to(&mut self, end: u64, observed: bool) -> Result<()> {
        let World { constants, clock, tick, state, backup, engine, .. } = self;
        let engine = engine.get_mut().unwrap_or_else(PoisonError::into_inner);
        let stepped = constants.workers.enter(|| {
            while *tick < end {
                let from = backup.refresh(*tick, state, engine);
                let to = end.min(from + TICKS_PER_BACKUP);
                if let Err(failure) =
                    engine.advance(constants, clock, state, *tick..to, observed && to == end)
                {
                    // Go back to the backup, and step again to the last tick before the failure.
                    backup.restore(state, engine);
                    *tick = failure.tick - 1;
                    return engine
                        .advance(constants, clock, state, from..*tick, false)
                        .and(Err(failure));
                }
                *tick = to;
            }
            Ok(())
        });
        stepped.map_err(|failure| self.explain(failure))
    }

    /// Writes the value of each signal at the current tick.
    pub fn observe(&self, signals: &[Signal], values: &mut [f64]) {
        let engine = &mut *lock(&self.engine);
        let constants = &self.constants;
        let t = self.time();

        // Compute only the totals and equations that these signals need.
        let reads_equations = signals.iter().any(|signal| matches!(signal, Signal::Equations(_)));
        let wanted = WantedTotals::by(
            signals.iter().chain(constants.inputs.iter().filter(|_| reads_equations)),
        );
        let mut totals = engine.dynamics.totals(constants, &self.state, wanted);
        if wanted.potential {
            totals.potential = engine.potential(constants, &self.state, t);
        }
        if let Some(equations) = engine.dynamics.equations.as_mut().filter(|_| reads_equations) {
            evaluate_equations(equations, constants, &self.state, t, &totals);
        }

        // Read the signals.
        for (value, &signal) in values.iter_mut().zip(signals) {
            *value = match (signal, &engine.constraints) {
                (Signal::Report(report), Some(constraints)) => constraints.memory.reports[report],
                _ => constants.read(
                    signal,
                    &self.state,
                    t,
                    &totals,
                    engine.dynamics.equations.as_ref(),
                ),
            };
        }
        self.observe_fluids(engine, signals, values);
    }

    /// Allocates room for the lists to grow in, so that steps need not. Returns how many more
    /// numbers [`World::memory`] may then hold.
    pub fn reserve(&mut self) -> usize {
        let engine = &mut *lock(&self.engine);
        engine.dynamics.forces.iter_mut().for_each(|force| force.reserve());
        let poses_and_spins = 4 * self.drivers.poses().count() + 3 * self.constants.moments.len();
        engine.constraints.as_mut().map_or(0, |constraints| {
            let numbers = constraints.reserve() + poses_and_spins;
            self.backup.memory.loads.reserve(constraints.memory.loads.capacity());
            numbers
        })
    }

    /// Calls `work` once on each worker thread. A world that steps on its caller's thread has none.
    pub fn on_each_worker<T: Send>(&self, work: impl Fn() -> T + Sync) -> Vec<T> {
        self.constants.workers.broadcast(work)
    }

    /// Lets a world that takes over from another keep its threads, and so their priority and
    /// processors.
    pub fn swap_workers(&mut self, other: &mut World) {
        self.constants.workers.swap_pool(&mut other.constants.workers);
    }

    /// The equations' states in the order of their signals, and then every particle's x, y, z, vx, vy
    /// and vz in turn. Spins are kept with what contacts remember.
    pub fn state(&self) -> impl Iterator<Item = f64> {
        state_indices(&self.constants).map(|index| self.state[index])
    }

    /// `values` are finite, and as [`World::state`] gives them.
    pub fn set_state(&mut self, tick: u64, values: impl Iterator<Item = f64>) {
        state_indices(&self.constants)
            .zip(values)
            .for_each(|(index, value)| self.state[index] = value);
        self.tick = tick;
        self.invalidate_caches();
    }
}

/// Where each number of [`World::state`] is in the padded state array.
fn state_indices(Constants { shape, system, .. }: &Constants) -> impl Iterator<Item = usize> {
    let places = system
        .iter()
        .flat_map(|system| (0..shape.equations.states).map(|signal| system.place(signal)));
    let particles = (0..6)
        .map(|coordinate| shape.start_of(coordinate))
        .flat_map(|start| start..start + shape.count);
    places.map(|place| shape.index_of(place)).chain(particles)
}
