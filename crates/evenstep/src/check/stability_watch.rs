//! Finds, at almost no cost, the runs whose step turns unstable as they go.
//!
//! It looks at a few evenly spaced ticks. Finding a run's modes takes as long as thousands of its steps
//! in vector lanes, so that is done only for a suspect:
//!
//! - one in which a cheap bound on the fastest mode comes near the method's limit; or
//! - at the end, one whose states have grown. This finds the slow growth that `euler` gives every swing.
//!
//! A burst between two looks is found if it leaves the states enormous.
//!
//! Particles have no cheap bound. Their modes are found at every look, and the looks are fewer.

use std::f64::consts::LN_2;

use evenstep_core::internal::extremes;
use evenstep_equations::JacobianRows;
use evenstep_runtime::Instance;
use evenstep_tape::{Backend, Buffer, ROW_MULTIPLE};

use super::case::Case;
use super::stability::{
    JacobianEntry, MAX_DENSE, MethodReach, ModeBound, ModeSample, SparseJacobian, Stability,
    Subsystem,
};
use super::study::Study;
use crate::model::Model;
use crate::settings::Settings;
use crate::simulation::Simulation;

/// A run gets a look for so many of its steps, but no fewer and no more looks than these. A look at a single
/// run is interpreted, and takes as long as a few hundred of its compiled steps.
const STEPS_PER_LOOK: u64 = 16_384;
const FEWEST_LOOKS: u64 = 16;
const MOST_LOOKS: u64 = 1024;
/// A model too large for a dense Jacobian has its bound compiled only for a run of so many steps.
const LONG_RUN: u64 = 20_000;
/// The part of a run's work that finding the modes of particles may take, or the operations if those are more.
const SHARE_OF_WORK: f64 = 0.02;
const NEGLIGIBLE_WORK: f64 = 3e5;
/// A state has grown if it ends this many times larger than it was seen in the first half of the run.
const GROWN: f64 = 3.0;
/// A state leaps if it grows by this factor from one look to the next. The run is then repeated, with up to so many looks.
const LEAP: f64 = 1e6;
const CLOSE_LOOKS: u64 = 100_000;
/// The stability limit is looked for up to this many times the step.
const MOST_ROOM: f64 = 4.0;

/// What is known of one run.
#[derive(Clone, Copy)]
struct RunState {
    /// Its modes are found if their bound, times the step, reaches this.
    suspect_from: f64,
    /// The logarithm of the factor by which its steps have amplified modes that should not grow.
    growth: f64,
}

pub struct StabilityWatch {
    model: Model,
    case: Case,
    reach: MethodReach,
    /// The ticks between looks.
    period: u64,
    watched: Vec<RunState>,
    /// `None` for particles.
    lanes: Option<Lanes>,
    pub evidence: Option<Evidence>,
}

/// The modes that last showed a run to be unstable.
pub struct Evidence {
    pub stability: Stability,
    pub tick: u64,
}

/// The runs of a plant of equations, side by side.
struct Lanes {
    /// Those of a [`JacobianRows`], each `stride` apart.
    columns: Buffer,
    stride: usize,
    slots: usize,
    backend: Backend,
    jacobian: Option<JacobianRows>,
    has_bounded: bool,
    /// Laid out like the states' columns: the largest magnitudes so far.
    peaks: Vec<f64>,
    /// Those of the first half of the run. Empty if the bound alone is enough.
    early: Vec<f64>,
    /// By run: 1 if a state has leapt, and otherwise 0. They are numbers, so that they fit the states' vectors.
    leaps: Vec<f64>,
}

impl StabilityWatch {
    /// For the runs of a batch, each with its `slots`. `None` if the method is stable at any step.
    pub fn of_equations(
        model: &Model,
        case: Case,
        slots: &[&[f64]],
        backend: Backend,
    ) -> Option<StabilityWatch> {
        let system = model.contents.system();
        let states = Some(system.layout().states).filter(|&states| states > 0)?;
        let reach = MethodReach::of(case.method)?;

        // Lay out the columns, and fill in those that never change.
        let stride = slots.len().next_multiple_of(ROW_MULTIPLE);
        let first_slot = states + system.inputs().len() + 1;
        let slot_count = slots[0].len();
        let mut columns = Buffer::zeros((first_slot + slot_count) * stride);
        for (run, slots) in slots.iter().enumerate() {
            for (column, &value) in (first_slot..).zip(*slots) {
                columns[column * stride + run] = value;
            }
        }

        let is_worth_bounding = states <= MAX_DENSE || case.steps >= LONG_RUN;
        let compile = || JacobianRows::new(system, slot_count, stride, backend);
        let needs_growth = reach.amplifies_swings || !is_worth_bounding;
        let lanes = Lanes {
            columns,
            stride,
            slots: slot_count,
            backend,
            jacobian: is_worth_bounding.then(compile).flatten(),
            has_bounded: false,
            peaks: vec![0.0; states * stride],
            early: vec![0.0; if needs_growth { states * stride } else { 0 }],
            leaps: vec![0.0; slots.len()],
        };
        let looks =
            if lanes.has_constant_jacobian() && !needs_growth { 1 } else { usual_looks(&case) };
        let watch = StabilityWatch::new(model, case, reach, looks, slots.len());
        Some(StabilityWatch { lanes: Some(lanes), ..watch })
    }

    /// For one run. `None` if it cannot turn unstable, or would cost too much to watch.
    pub fn of_simulation(simulation: &Simulation) -> Option<StabilityWatch> {
        let model = &simulation.model;
        let case =
            Case { method: simulation.method(), dt: simulation.dt(), steps: simulation.steps? };
        if simulation.particles().is_none() {
            // So few evaluations do not repay machine code.
            return Self::of_equations(model, case, &[simulation.slots()], Backend::Portable);
        }
        let study = Study::new(simulation).ok()?;
        let work = NEGLIGIBLE_WORK.max(SHARE_OF_WORK * study.cost(&case));
        let looks = usual_looks(&case).min((work / study.cost_of_sample()) as u64);
        let reach = MethodReach::of(case.method).filter(|_| looks > 0)?;
        Some(StabilityWatch::new(model, case, reach, looks, 1))
    }

    fn new(model: &Model, case: Case, reach: MethodReach, looks: u64, runs: usize) -> Self {
        StabilityWatch {
            model: model.clone(),
            case,
            reach,
            period: case.steps.div_ceil(looks).max(1),
            watched: vec![RunState { suspect_from: reach.safe, growth: 0.0 }; runs],
            lanes: None,
            evidence: None,
        }
    }

    /// Repeats a run that [has leapt](StabilityWatch::has_leapt), and looks at it far more often.
    pub fn of_closer_look(model: &Model, settings: &Settings) -> Option<StabilityWatch> {
        let mut simulation = model.start(settings).ok()?;
        let mut watch = StabilityWatch::of_simulation(&simulation)?;
        let is_small = model.contents.system().layout().states <= MAX_DENSE;
        watch.period = watch.case.steps.div_ceil(if is_small { CLOSE_LOOKS } else { MOST_LOOKS });
        while simulation.tick() < watch.case.steps && !watch.is_unstable(0) {
            simulation.step(watch.next_look(simulation.tick()) - simulation.tick()).ok()?;
            watch.look(&simulation.instance);
        }
        Some(watch)
    }

    /// Makes it look at every tick, to find just when a run turns unstable.
    pub fn at_every_tick(self) -> StabilityWatch {
        StabilityWatch { period: 1, ..self }
    }

    pub fn period(&self) -> u64 {
        self.period
    }

    /// The first tick after `tick` that it must be shown.
    pub fn next_look(&self, tick: u64) -> u64 {
        (tick / self.period + 1).saturating_mul(self.period).min(self.case.steps)
    }

    /// Whether a run's steps have at least doubled a mode that should not grow, as for `check`'s verdict.
    pub fn is_unstable(&self, run: usize) -> bool {
        self.watched[run].growth >= LN_2
    }

    /// Whether they have amplified one at all.
    pub fn is_past_limit(&self, run: usize) -> bool {
        self.watched[run].growth > 0.0
    }

    /// Whether a run has grown enormously between two looks, at which its step was stable. A burst of
    /// instability may lie between them, which a watch that looks more often would see.
    pub fn has_leapt(&self, run: usize) -> bool {
        let can_burst = |lanes: &&Lanes| !lanes.has_constant_jacobian();
        let lanes = self.lanes.as_ref().filter(can_burst);
        lanes.is_some_and(|lanes| lanes.leaps[run] != 0.0) && !self.is_unstable(run)
    }

    /// Takes in the instance's tick, if that is one of its looks.
    pub fn look(&mut self, instance: &Instance) {
        let tick = instance.tick();
        if tick == 0 || self.next_look(tick - 1) != tick {
            return;
        }
        if let Some(world) = instance.world().filter(|_| !self.is_unstable(0)) {
            let parts = Subsystem::of_particles(world, self.case.dt.to_f64());
            self.judge(0, tick, ModeSample { time: world.time(), share: 1.0, parts }, self.period);
        }
        let Some(mut lanes) = self.lanes.take() else { return };
        lanes.read(&self.model, instance, self.watched.len());
        self.judge_fast_runs(&mut lanes, tick);
        if tick == self.case.steps {
            self.judge_grown_runs(&mut lanes);
        }
        lanes.note_peaks();
        if tick <= self.case.steps / 2 && !lanes.early.is_empty() {
            lanes.early.copy_from_slice(&lanes.peaks);
        }
        self.lanes = Some(lanes);
    }

    fn judge_fast_runs(&mut self, lanes: &mut Lanes, tick: u64) {
        let runs = self.watched.len();
        let dt = self.case.dt.to_f64();
        let has_bounded = std::mem::replace(&mut lanes.has_bounded, true);
        match &mut lanes.jacobian {
            Some(jacobian) if !(jacobian.is_constant && has_bounded) => {
                jacobian.evaluate(&lanes.columns, runs)
            }
            _ => return,
        }
        let Some(jacobian) = &lanes.jacobian else { return };
        let steps = if jacobian.is_constant { self.case.steps } else { self.period };

        // The bound rises with every entry, so one for the largest entries usually clears all the runs.
        let entries = jacobian.entries().chunks(lanes.stride);
        let largest = entries.clone().map(|column| greatest_magnitude(&column[..runs]));
        let mut bound = ModeBound::new(self.model.contents.system().layout().states);
        let mut magnitudes: Vec<f64> = largest.collect();
        if bound.of(&jacobian.pattern, &magnitudes, dt) < self.reach.safe {
            return;
        }

        for run in 0..runs {
            magnitudes.clear();
            magnitudes.extend(entries.clone().map(|column| column[run].abs()));
            let fastest = bound.of(&jacobian.pattern, &magnitudes, dt);
            let is_suspect = fastest.is_finite() && fastest >= self.watched[run].suspect_from;
            if is_suspect && !self.is_unstable(run) {
                // If the step has room to spare, the bound can grow by as much before the modes are found again.
                let room = self.judge(run, tick, self.modes_of(lanes, run), steps);
                self.watched[run].suspect_from = self.reach.safe.max(fastest * room);
            }
        }
    }

    /// At the end of the run.
    fn judge_grown_runs(&mut self, lanes: &mut Lanes) {
        let Lanes { columns, stride, slots, backend, jacobian, early, .. } = lanes;
        let has_grown = |run: usize| {
            let mut places = (run..early.len()).step_by(*stride);
            places.any(|at| columns[at].is_finite() && columns[at].abs() > GROWN * early[at])
        };
        let runs = 0..self.watched.len();
        let suspects: Vec<usize> =
            runs.filter(|&run| has_grown(run) && !self.is_unstable(run)).collect();
        if suspects.is_empty() {
            return;
        }
        if jacobian.is_none() {
            *jacobian = JacobianRows::new(self.model.contents.system(), *slots, *stride, *backend);
        }
        jacobian.iter_mut().for_each(|jacobian| jacobian.evaluate(columns, self.watched.len()));
        for run in suspects {
            self.judge(
                run,
                self.case.steps,
                self.modes_of(lanes, run),
                self.case.steps.div_ceil(2),
            );
        }
    }

    /// From the last evaluation of the Jacobian.
    fn modes_of(&self, lanes: &Lanes, run: usize) -> ModeSample {
        let system = self.model.contents.system();
        let entries = lanes.jacobian.iter().flat_map(|jacobian| {
            let values = jacobian.entries().chunks(lanes.stride).map(|column| column[run]);
            jacobian.pattern.iter().zip(values)
        });
        let entries = entries.map(|(&(row, column), value)| JacobianEntry { row, column, value });
        let jacobian = SparseJacobian::of_entries(system.layout(), entries);
        let parts = Subsystem::of_equations(system, jacobian, self.case.dt.to_f64());

        let own: Vec<f64> = lanes.columns.chunks(lanes.stride).map(|column| column[run]).collect();
        let (given, rest) = own.split_at(system.layout().states + system.inputs().len());
        let mut sample = ModeSample { time: rest[0], share: 1.0, parts };
        sample.excuse_if_cut(&self.case, |window| {
            system.longest_smooth_piece(&rest[1..], given, rest[0], window)
        });
        sample
    }

    /// Adds what these modes, which stand for so many `steps`, do to a run. Returns by what factor the
    /// step could safely grow, or 0.
    fn judge(&mut self, run: usize, tick: u64, sample: ModeSample, steps: u64) -> f64 {
        let dt = self.case.dt.to_f64();
        let stability = Stability { samples: vec![sample], fluid_limit: None };
        let ceiling = MOST_ROOM * dt;
        let limit = stability.limit(self.case.method, ceiling).map_or(ceiling, |limit| limit.dt);
        if dt < limit {
            return 0.9 * limit / dt;
        }
        self.watched[run].growth += stability.growth(&Case { steps, ..self.case });
        self.evidence = Some(Evidence { stability, tick });
        0.0
    }
}

fn usual_looks(case: &Case) -> u64 {
    (case.steps / STEPS_PER_LOOK).clamp(FEWEST_LOOKS, MOST_LOOKS)
}

/// NaNs are ignored.
fn greatest_magnitude(values: &[f64]) -> f64 {
    if let [only] = values {
        return only.abs();
    }
    let found = extremes(values);
    found.greatest.abs().max(found.least.abs())
}

impl Lanes {
    fn has_constant_jacobian(&self) -> bool {
        self.jacobian.as_ref().is_some_and(|jacobian| jacobian.is_constant)
    }

    fn note_peaks(&mut self) {
        let columns = self.peaks.chunks_mut(self.stride).zip(self.columns.chunks(self.stride));
        for (peaks, states) in columns {
            for ((peak, state), leap) in peaks.iter_mut().zip(states).zip(&mut self.leaps) {
                let has_leapt = (*peak > 0.0) & (state.abs() > LEAP * *peak);
                *leap = if has_leapt { 1.0 } else { *leap };
                *peak = if state.abs() > *peak { state.abs() } else { *peak };
            }
        }
    }

    /// Copies in the states, the inputs and the time of so many runs.
    fn read(&mut self, model: &Model, instance: &Instance, runs: usize) {
        let program = instance.program();
        let states = 0..model.contents.system().layout().states;
        let cells = states.chain(program.plant_inputs.iter().map(|input| input.cell));
        let mut columns = self.columns.chunks_mut(self.stride);
        for (cell, column) in cells.zip(&mut columns) {
            instance.read_cell(cell, &mut column[..runs]);
        }
        let time = program.clock.time_at(instance.tick());
        columns.take(1).for_each(|column| column.fill(time));
    }
}
