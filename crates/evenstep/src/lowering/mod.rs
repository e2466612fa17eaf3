//! From a checked model and the parameters of its runs to a running [`Instance`].
//!
//! Every model goes this way, alone or in a batch, with equations or with particles:
//!
//! 1. `plant` evaluates each run's start: its logs, its initial values, and any world of particles.
//! 2. The diagram and `delays` lay out the cells and the stages of a tick, and those are put in order.
//! 3. `schedule` records the stages and the plant's step on tapes.
//!
//! The result is a [`Program`], which is plain data and has no places in the model file.

mod delays;
mod excerpt;
mod plant;
mod row_watch;
mod schedule;

use std::ops::Range;

use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::Start;
use evenstep_runtime::plant::{ParticleEventsSpec, PlantRecorder, PlantWiring, first_memory};
use evenstep_runtime::{CellLayout, Instance, Member, Options, PlantSpec, Program, StartError};
use evenstep_tape::{FunctionCode, stride_for};
pub use excerpt::Cut;
use excerpt::Excerpt;
use plant::{PlantStart, RunStarts, can_follow};
use schedule::RecordedSchedule;

use crate::diagram::plan::{FilterStart, Planner, Runs, Stage, in_order};
use crate::file::Cursor;
use crate::model::Contents;
use crate::scene::Labels;
use crate::settings::{Exporting, Path, Settings};
use crate::timing::Timing;

/// A model with all that is needed to start one run of it, or a batch of runs.
pub struct Launch<'m> {
    pub model: &'m Contents,
    pub settings: &'m Settings,
    pub timing: &'m Timing,
    /// The parameters of each run.
    pub runs: &'m [Vec<f64>],
    /// A single run stops when it fails, and the members of a batch do not.
    pub is_batch: bool,
}

/// A program with its runs, before it is compiled.
pub struct Lowered<'m> {
    pub program: Program,
    /// By run.
    pub members: Vec<Member>,
    /// By run, the values that stay fixed.
    pub slots: &'m [Vec<f64>],
    /// If some blocks are exported alone, what they read from the rest.
    pub cuts: Vec<Cut>,
    /// If the whole is exported, any [`PlantRecorder::plain_step`].
    pub plain_step: Option<FunctionCode>,
    plant: PlantStart,
    filter_starts: Vec<FilterStart<'m>>,
    // The rest is passed on to `Launched`, which describes it.
    logs_fingerprint: u128,
    notes: Vec<String>,
    row_failure: Option<usize>,
}

/// An instance at tick 0, with what is needed to read its signals.
pub struct Launched {
    pub instance: Instance,
    /// By run, the initial values of a plant of equations. Empty for particles.
    pub starts: Vec<Start>,
    /// What is written and drawn with the particles, if there are any.
    pub labels: Option<Labels>,
    /// A hash of the first run's logs.
    pub logs_fingerprint: u128,
    /// What the user should be told of how the model was read.
    pub notes: Vec<String>,
    /// The cell in which a batch that watches its rows notes a failure.
    pub row_failure: Option<usize>,
}

/// Where one run starts, in place of the model's initial values.
#[derive(Clone, Debug, Default)]
pub struct StartingPoint {
    /// In the order of their signals.
    pub states: Vec<f64>,
    /// Some held signals of inputs that have no file, each with its value until a sample comes.
    pub inputs: Vec<(usize, f64)>,
    /// Some cells of the blocks, each with its value.
    pub cells: Vec<(usize, f64)>,
    /// By filter.
    pub estimates: Vec<Option<Vec<f64>>>,
}

/// A diagram whose cells and stages have been laid out.
struct LaidOut<'m> {
    planner: Planner<'m>,
    event_memory: Range<usize>,
    row_failure: Option<usize>,
}

/// The parts of a [`Lowered`] that come from recording the tapes.
struct Recorded {
    program: Program,
    members: Vec<Member>,
    cuts: Vec<Cut>,
    plain_step: Option<FunctionCode>,
}

impl Launch<'_> {
    /// Lowers the model, and hands that to `then`. There are no `points`, or one for each run.
    pub fn lower_for<T>(
        &self,
        points: &[StartingPoint],
        then: impl FnOnce(Lowered) -> Result<T>,
    ) -> Result<T> {
        let Launch { model, settings, timing, .. } = *self;
        model.check_blocks(settings)?;

        // Evaluate each run's inputs and initial values.
        let clock = Clock::new(model.start, timing.dt)?;
        let RunStarts { mut plant, slots, members, logs_fingerprint, mut notes } =
            RunStarts::evaluate(self, clock, points)?;

        // Lay out the diagram, and record the program.
        let runs = Runs { settings, clock, parameters: self.runs, slots: &slots, members };
        let of_world = plant.world().map(|world| [world.equation_slots().to_vec()]);
        let equation_slots = of_world.as_ref().map_or(&slots[..], |own| own);
        let LaidOut { mut planner, event_memory, row_failure } =
            self.lay_out(runs, &plant, equation_slots)?;
        notes.extend(delays::note_if_short(model, &equation_slots[0], timing.dt.to_f64()));
        for (member, point) in planner.members.iter_mut().zip(points) {
            member.first_cells.extend(&point.cells);
            for (filter, estimate) in member.filters.iter_mut().zip(&point.estimates) {
                filter.first_estimate.clone_from(estimate);
            }
        }
        plant.count_work_if_read(model, &planner.stages)?;
        let filter_starts = std::mem::take(&mut planner.filter_starts);
        let Recorded { program, members, cuts, plain_step } =
            self.lower(planner, &plant, event_memory)?;
        then(Lowered {
            program,
            members,
            slots: &slots,
            cuts,
            plain_step,
            plant,
            filter_starts,
            logs_fingerprint,
            notes,
            row_failure,
        })
    }

    /// Lowers the model, compiles it, and runs the blocks of tick 0.
    pub fn start(&self, points: &[StartingPoint]) -> Result<Launched> {
        self.lower_for(points, |lowered| self.compile(lowered))
    }

    fn compile(&self, lowered: Lowered) -> Result<Launched> {
        let Launch { model, settings, .. } = *self;
        let Lowered {
            program,
            members,
            slots,
            plant,
            filter_starts,
            logs_fingerprint,
            notes,
            row_failure,
            ..
        } = lowered;
        let options = Options {
            backend: settings.chosen_backend()?,
            stops_at_failure: !self.is_batch,
            stride: stride_for(model.signal_count() + model.system().memory_read()),
            // A check starts many short runs, and each uses few of its kernels.
            may_compile_late: settings.probe.is_some(),
            refinement: settings.refinement(),
        };
        let (starts, world, labels) = match plant {
            PlantStart::Equations(starts) => (starts, None, None),
            PlantStart::Particles { world, labels } => (Vec::new(), Some(*world), Some(labels)),
        };
        let instance =
            Instance::new(program, slots, members, world, options).map_err(
                |error| match error {
                    StartError::Method(why) => model.refuse_method(settings, why),
                    StartError::Other(error) => error,
                },
            )?;
        filter_starts.iter().try_for_each(|filter| self.check_filter_start(filter, &instance))?;
        Ok(Launched { instance, starts, labels, logs_fingerprint, notes, row_failure })
    }

    /// Shows `read` the cells of a model of equations as `start` lays them out, and its stages in order.
    pub fn inspect<T>(&self, read: impl FnOnce(&Planner, &[Stage]) -> Result<T>) -> Result<T> {
        let clock = Clock::new(self.model.start, self.timing.dt)?;
        let RunStarts { plant, slots, members, .. } = RunStarts::evaluate(self, clock, &[])?;
        let runs =
            Runs { settings: self.settings, clock, parameters: self.runs, slots: &slots, members };
        let mut planner = self.lay_out(runs, &plant, &slots)?.planner;
        let stages = std::mem::take(&mut planner.stages);
        read(&planner, &in_order(stages, &|name| plant.feedthrough(self.model, name))?)
    }

    /// `equation_slots` are those of each run's equations, which beside particles are not the run's own.
    fn lay_out<'m>(
        &'m self,
        runs: Runs<'m>,
        plant: &PlantStart,
        equation_slots: &[Vec<f64>],
    ) -> Result<LaidOut<'m>> {
        let model = self.model;
        let mut planner =
            Planner::new(Cursor::new(&model.source), plant.states(model), model.held(), runs);
        let remembered = first_memory(model.system().event_count());
        let event_memory = planner.scratch(remembered.len());
        for member in &mut planner.members {
            member.first_cells.extend(event_memory.clone().zip(remembered.iter().copied()));
        }
        let acting = plant.acting(model);
        let can_follow = |name: &str| can_follow(model, &acting, name);
        model.diagram.plan(&mut planner, plant.world().is_none().then_some(&can_follow))?;
        delays::plan(model, equation_slots, &mut planner)?;
        let watches_rows = self.is_batch && self.settings.watches_rows;
        let row_failure =
            watches_rows.then(|| row_watch::plan(model, &acting, &mut planner)).flatten();
        Ok(LaidOut { planner, event_memory, row_failure })
    }

    /// Adds the plant to what the diagram has laid out, and records it all.
    fn lower(
        &self,
        mut planner: Planner,
        plant: &PlantStart,
        event_memory: Range<usize>,
    ) -> Result<Recorded> {
        let Launch { model, settings, .. } = *self;

        // Sort the stages by their dependencies.
        let mut stages =
            in_order(std::mem::take(&mut planner.stages), &|name| plant.feedthrough(model, name))?;
        let excerpt = match &settings.exported {
            Some(Exporting::Blocks(blocks)) => {
                Some(Excerpt::take(model, &planner, blocks, &mut stages)?)
            }
            _ => None,
        };
        if excerpt.is_some() {
            planner.scorers.clear();
        }

        // Allocate the plant's own cells: the time.
        let held = planner.held_cells(&(0..model.held().len()));
        let acting: Vec<usize> =
            plant.acting(model).into_iter().map(|signal| held.start + signal).collect();
        let plant_inputs = plant.inputs(model, &planner, &acting);
        let time = planner.scratch(1).start;

        // A plant of equations has its step recorded. Particles are stepped by their own crate.
        let recorder = match plant {
            PlantStart::Equations(_) => {
                let may_record = settings.path != Path::Scalar;
                let wiring = PlantWiring {
                    inputs: plant_inputs.clone(),
                    metrics: std::mem::take(&mut planner.followed),
                    kept_signals: delays::kept_signals(model),
                    event_memory: event_memory.start,
                };
                let recorder = PlantRecorder::new(
                    model.system(),
                    model.chosen_method(settings),
                    wiring,
                    may_record,
                    |count| planner.scratch(count),
                );
                Some(recorder.map_err(|why| model.refuse_method(settings, why))?)
            }
            PlantStart::Particles { .. } => None,
        };

        // Record the tapes.
        let mut signals = plant.signal_table(model, &stages, &mut planner);
        let cuts =
            excerpt.as_ref().map_or_else(Vec::new, |it| it.cuts(model, &mut signals, &mut planner));
        let RecordedSchedule { tapes, mut schedule, fused, step_kernels, scorers } =
            schedule::record(&planner, &stages, &signals, recorder.as_ref(), time);
        schedule.retain(|entry| excerpt.as_ref().is_none_or(|it| it.needs(entry)));

        // Assemble the program.
        let slot_count = planner.slots[0].len();
        let plain_step = (recorder.as_ref())
            .filter(|_| matches!(settings.exported, Some(Exporting::Whole)))
            .and_then(|recorder| recorder.plain_step(model.system(), slot_count, planner.cells));
        let program = Program {
            clock: planner.clock,
            layout: CellLayout {
                states: (0..planner.states).map(|signal| model.system().place(signal)).collect(),
                observed: held.end + model.system().memory_read(),
                event_memory,
                held,
                acting,
                time,
                memory: planner.memory,
                tallies: planner.tallies,
                visits: planner.visits,
            },
            tapes: tapes.into(),
            plant: match recorder {
                Some(recorder) => PlantSpec::Equations(recorder.finish(slot_count, step_kernels)),
                None => {
                    let events = plant.world().map_or(Ok(None), ParticleEventsSpec::of);
                    PlantSpec::Particles(events.map_err(|why| model.refuse_method(settings, why))?)
                }
            },
            plant_inputs,
            schedule,
            fused,
            inputs: planner.inputs,
            delays: planner.delays,
            histories: planner.histories,
            filters: planner.filters,
            externals: planner.externals,
            fmus: planner.fmus,
            metrics: planner.metrics,
            scorers,
            save_order: planner.save_order,
        };
        Ok(Recorded { program, members: planner.members, cuts, plain_step })
    }

    /// Refuses a filter whose first estimate is not finite, or whose equations cannot be solved
    /// there.
    fn check_filter_start(&self, filter: &FilterStart, instance: &Instance) -> Result<()> {
        for (run, parameters) in self.runs.iter().enumerate() {
            let inputs: Vec<f64> = filter
                .input_cells
                .iter()
                .map(|cell| cell.map_or(f64::NAN, |cell| instance.cell(run, cell)))
                .collect();
            let start = filter.system.start(parameters, &inputs, self.model.start.to_f64());
            start.map_err(|problem| self.of_run(run, filter.at.problem(problem)))?;
        }
        Ok(())
    }

    /// Says which member of a batch an error is about.
    fn of_run(&self, run: usize, error: Error) -> Error {
        if self.is_batch { error.within(&format!("member {run}")) } else { error }
    }
}
