//! Starts the plant of each run, and describes it to the rest of the lowering.
//!
//! The *plant* is the continuous part of a model: its equations, or its particles with any
//! equations beside them. [`PlantStart`] hides which of the two it is. It says how many cells the
//! plant takes, which held signals it reads, and where its own signals are found.

use std::collections::{HashMap, HashSet};

use evenstep_core::internal::Clock;
use evenstep_diagnostics::Result;
use evenstep_equations::{Source, Start};
use evenstep_particles::World;
use evenstep_particles::internal::{Part, Signal};
use evenstep_runtime::Member;
use evenstep_runtime::plant::{LinearSignal, PlantInput};

use super::{Launch, StartingPoint, delays};
use crate::diagram::LiveSignal;
use crate::diagram::plan::{Planner, SignalTable, Stage};
use crate::model::Contents;
use crate::scene::{Labels, SceneTables};

/// The plant at tick 0.
pub enum PlantStart {
    /// By run.
    Equations(Vec<Start>),
    Particles {
        world: Box<World>,
        labels: Labels,
    },
}

/// The plant and the inputs of each run, at tick 0.
pub struct RunStarts {
    pub plant: PlantStart,
    /// By run, the values that stay fixed: the parameters, the initial state of a plant of
    /// equations, and the step.
    pub slots: Vec<Vec<f64>>,
    pub members: Vec<Member>,
    pub logs_fingerprint: u128,
    pub notes: Vec<String>,
}

/// Where the signals that stages read are, with those that must be copied from particles first.
pub struct Signals<'a> {
    pub table: SignalTable<'a>,
    pub of_particles: HashMap<&'a str, Signal>,
}

impl RunStarts {
    pub fn evaluate(launch: &Launch, clock: Clock, points: &[StartingPoint]) -> Result<RunStarts> {
        let model = launch.model;
        let held = model.held();
        let dt = clock.dt().to_f64();

        // The inputs come first, since initial values may read them.
        let mut members = Vec::with_capacity(launch.runs.len());
        let mut first_values = Vec::with_capacity(launch.runs.len());
        let mut notes = Vec::new();
        let mut logs_fingerprint = None;
        for (run, parameters) in launch.runs.iter().enumerate() {
            let mut inputs = model.diagram.place_inputs(
                &model.source,
                clock,
                parameters,
                launch.settings.holds_logs,
            )?;
            for &(signal, value) in points.get(run).iter().flat_map(|point| &point.inputs) {
                let LiveSignal { input, place } = model.diagram.find_live_signal(&held[signal])?;
                inputs.settings[input].before[place] = value;
            }
            for note in
                inputs.check(&model.source, held, launch.timing.steps, model.lengths.duration)?
            {
                if !launch.is_batch && !notes.contains(&note) {
                    notes.push(note);
                }
            }
            logs_fingerprint.get_or_insert_with(|| inputs.fingerprint());
            first_values.push(inputs.first_values(held.len())?);
            members.push(Member { inputs: inputs.settings, ..Member::default() });
        }

        // Then the plant.
        let plant = match model.scene() {
            Some(scene) => start_world(launch, scene, &first_values[0], &mut notes)?,
            None => start_equations(launch, &first_values, points)?,
        };
        let slots = match &plant {
            PlantStart::Equations(starts) => {
                starts.iter().map(|start| [start.slots(), &[dt]].concat()).collect()
            }
            PlantStart::Particles { .. } => vec![[&launch.runs[0][..], &[dt]].concat()],
        };
        Ok(RunStarts {
            plant,
            slots,
            members,
            logs_fingerprint: logs_fingerprint.unwrap_or_default(),
            notes,
        })
    }
}

/// Evaluates each run's initial state. `first_values` are the held signals at tick 0, by run.
fn start_equations(
    launch: &Launch,
    first_values: &[Vec<f64>],
    points: &[StartingPoint],
) -> Result<PlantStart> {
    let model = launch.model;
    let read = model.held_read_by(model.system());
    let t = model.start.to_f64();
    let start = |run: usize| {
        let inputs: Vec<f64> = read.iter().map(|&signal| first_values[run][signal]).collect();
        let start = model.system().start(&launch.runs[run], &inputs, t);
        let mut start = start.map_err(|problem| launch.of_run(run, model.in_equations(problem)))?;
        for (signal, &value) in points.get(run).iter().flat_map(|point| &point.states).enumerate() {
            start.state_mut()[model.system().place(signal)] = value;
        }
        Ok(start)
    };
    (0..launch.runs.len()).map(start).collect::<Result<_>>().map(PlantStart::Equations)
}

/// Builds the particles, with any equations beside them. `first_values` are the held signals at
/// tick 0.
fn start_world(
    launch: &Launch,
    file: &SceneTables,
    first_values: &[f64],
    notes: &mut Vec<String>,
) -> Result<PlantStart> {
    let Launch { model, settings, timing, .. } = *launch;
    let (mut scene, labels) =
        file.build(&model.source, &model.parameters.names, &launch.runs[0], notes)?;
    if let Some(text) = model.equations.all() {
        scene = scene.equations(text).with_event_search();
    }
    if let Some(threads) = settings.threads {
        scene = scene.threads(threads);
    }
    let outside = model.held().iter().cloned().zip(first_values.iter().copied()).collect();
    let scene = scene.outside(outside).start_time(model.start).backend(settings.chosen_backend()?);
    let world = scene.start(model.chosen_method(settings), timing.dt).map_err(|error| {
        let fault = error.into_fault();
        let is_of_method = fault.part == Some(Part::Method);
        let error = file.explain(&model.source, fault);
        if is_of_method { model.place_at_method(error, settings) } else { error }
    })?;
    notes.extend_from_slice(world.notes());
    Ok(PlantStart::Particles { world: Box::new(world), labels })
}

impl PlantStart {
    pub fn world(&self) -> Option<&World> {
        if let PlantStart::Particles { world, .. } = self { Some(world) } else { None }
    }

    /// Has the particles count their `work`, if it is recorded or one of the `stages` reads it.
    pub fn count_work_if_read(&mut self, model: &Contents, stages: &[Stage]) -> Result<()> {
        let PlantStart::Particles { world, .. } = self else { return Ok(()) };
        let is_read = model.find_signal("work").is_some()
            || stages.iter().flat_map(Stage::reads).any(|name| name == "work");
        // The model may have a `work` of its own.
        if is_read && matches!(world.find("work"), Ok(Signal::Work)) {
            world.count_work()?;
        }
        Ok(())
    }

    /// How many of its states are cells.
    pub fn states(&self, model: &Contents) -> usize {
        if self.world().is_some() { 0 } else { model.system().layout().states }
    }

    /// The direct feedthrough of the plant's signal `name`: the held signals that it depends on
    /// with no state between. `None` if `name` is itself held.
    pub fn feedthrough(&self, model: &Contents, name: &str) -> Result<Option<Vec<String>>> {
        if model.find_held(name).is_some() {
            return Ok(None);
        }
        let signals = match self.world() {
            Some(world) => world.outside_under(world.find(name)?),
            None => held_dependencies(model, Some(model.signal(name)?)),
        };
        Ok(Some(signals.into_iter().map(|signal| model.held()[signal].clone()).collect()))
    }

    /// The held signals that its rates, events and delays read.
    pub fn acting(&self, model: &Contents) -> Vec<usize> {
        match self.world() {
            Some(world) => world.driving().to_vec(),
            None => {
                let kept = delays::kept_signals(model).into_iter().map(Some);
                let read = kept.chain([None]).flat_map(|signal| held_dependencies(model, signal));
                let mut seen = HashSet::new();
                read.chain(delays::segment_signals(model))
                    .filter(|&held| seen.insert(held))
                    .collect()
            }
        }
    }

    /// The held signals that the plant is given for each step. `acting` are the cells of those that
    /// its rates and events read, which alone are interpolated within a step.
    pub fn inputs(&self, model: &Contents, planner: &Planner, acting: &[usize]) -> Vec<PlantInput> {
        let signals = match self.world() {
            Some(_) => (0..model.held().len()).collect(),
            None => model.held_read_by(model.system()),
        };
        let linear = |cell: usize| {
            let input = planner.inputs.iter().position(|input| input.cells.contains(&cell))?;
            let signal = cell - planner.inputs[input].cells.start;
            let segment = planner.inputs[input].segment_of(signal)?;
            acting.contains(&cell).then_some(LinearSignal { input, signal, segment })
        };
        signals
            .into_iter()
            .map(|signal| planner.states + signal)
            .map(|cell| PlantInput { cell, linear: linear(cell) })
            .collect()
    }

    /// Finds all that the `stages` read, and gives each of the particles' signals a cell.
    pub fn signal_table<'a>(
        &self,
        model: &'a Contents,
        stages: &'a [Stage],
        planner: &mut Planner,
    ) -> Signals<'a> {
        let system = model.system();
        let first_memory = planner.states + model.held().len();
        let memory = first_memory..first_memory + system.memory_read();
        let inputs = model.held_read_by(system).into_iter().map(|signal| planner.states + signal);
        let mut table = SignalTable {
            cells: model.held().iter().map(String::as_str).zip(planner.states..).collect(),
            of_equations: HashMap::new(),
            system,
            input_cells: memory.chain(inputs).collect(),
            hold_slot: model.parameters.names.hold_place(),
        };
        let mut of_particles = HashMap::new();
        for name in stages.iter().flat_map(Stage::reads).map(String::as_str) {
            // A name that is no signal only puts two stages in order.
            match self.world() {
                _ if table.cells.contains_key(name) => {}
                Some(world) => {
                    let Ok(signal) = world.find(name) else { continue };
                    of_particles.insert(name, signal);
                    table.cells.insert(name, planner.scratch(1).start);
                }
                None => {
                    table.of_equations.extend(model.find_signal(name).map(|signal| (name, signal)))
                }
            }
        }
        Signals { table, of_particles }
    }
}

/// The held signals that one signal of a plant of equations is computed from. With `None`, those
/// that the plant's rates and events read.
fn held_dependencies(model: &Contents, signal: Option<usize>) -> Vec<usize> {
    let system = model.system();
    let held = |source| match source {
        Source::Input(input) => model.find_held(&system.inputs()[input].name),
        Source::State { .. } => None,
    };
    if system.inputs().is_empty() {
        return Vec::new();
    }
    system.sources(signal).into_iter().filter_map(held).collect()
}

/// Whether a metric can follow a signal between ticks, beside a plant of equations. `acting` are the held
/// signals that the plant reads, which truly keep their values through a step. Any other is a sample, as
/// of a sensor, and can be compared with the plant only at a tick.
pub fn can_follow(model: &Contents, acting: &[usize], name: &str) -> bool {
    match model.find_held(name) {
        Some(held) => acting.contains(&held),
        None => model.find_signal(name).is_some_and(|signal| {
            held_dependencies(model, Some(signal)).iter().all(|held| acting.contains(held))
        }),
    }
}
