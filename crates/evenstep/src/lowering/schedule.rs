//! Turns the sorted stages into a schedule, and records its arithmetic and the plant's step on
//! tapes.
//!
//! The schedule lists the tasks of a tick, each with the ticks at which it is due. A *fused* kernel
//! does a whole tick at once: the plant's step, and every due stage that is only arithmetic. Blocks
//! at different rates make several kinds of tick, and each kind gets its own fused kernel.
//!
//! Each stage is recorded twice, by the same closure: into a kernel that the schedule calls, and
//! into the fused kernel of every kind of tick at which it is due. So the two have the same bits.

use evenstep_core::internal::Span;
use evenstep_runtime::metrics::ScorerSpec;
use evenstep_runtime::plant::{PlantRecorder, StepForm, StepKernels};
use evenstep_runtime::{Cadence, Entry, FusedTicks, Pattern, Probes, Task, Variants};
use evenstep_tape::{Circuit, FunctionCode, Pass, Signature, TapeSet, Wire};

use super::plant::Signals;
use crate::diagram::plan::{Phase, PlannedScorer, Planner, Stage, StageBuilder};
use crate::settings::Path;

pub struct RecordedSchedule {
    pub tapes: TapeSet,
    pub schedule: Vec<Entry>,
    pub fused: Option<FusedTicks>,
    pub step_kernels: Option<StepKernels>,
    pub scorers: Vec<ScorerSpec>,
}

/// Records every kernel of a program. `time` is the cell of the tick's time. `plant` is `None` for
/// particles, whose step is not recorded.
pub fn record(
    planner: &Planner,
    stages: &[Stage],
    signals: &Signals,
    plant: Option<&PlantRecorder>,
    time: usize,
) -> RecordedSchedule {
    // All kernels share one circuit, with a wire for each slot and each cell.
    let circuit = Circuit::default();
    let slots = circuit.slots(planner.slots);
    let cells = circuit.cells(planner.cells);
    let span = TapeSet::span(&circuit, slots[slots.len() - 1]);
    let mut recorder = Recorder {
        signals,
        slots: &slots,
        cells: &cells,
        span,
        now: cells[time],
        passes: Vec::new(),
    };

    // Record the plant's step alone.
    let plant = plant.filter(|plant| plant.is_recorded());
    let step_kernels = plant.map(|plant| recorder.step_kernels(plant));

    // Record the schedule, and then the fused kernels.
    let plant = plant.filter(|_| planner.settings.path == Path::Fused);
    let fusion = plant.map(|_| Fusion::of(stages));
    let is_fused = |cadence| fusion.as_ref().is_some_and(|fusion| fusion.covers(cadence));
    let schedule = recorder.schedule(planner, stages, &is_fused);
    let fused = plant.zip(fusion).zip(step_kernels).map(|((plant, fusion), kernels)| {
        recorder.fused_ticks(plant, stages, fusion, kernels.step)
    });
    RecordedSchedule {
        tapes: TapeSet::record(&circuit, &recorder.passes, planner.cells),
        schedule,
        fused,
        step_kernels,
        scorers: planner
            .scorers
            .iter()
            .map(|scorer| record_scorer(planner, signals, scorer))
            .collect(),
    }
}

/// Which of the stages that are only arithmetic go into fused kernels.
struct Fusion {
    pattern: Pattern,
    /// False where their rates make too many kinds of tick. Only those of every tick are fused
    /// then.
    has_slow_stages: bool,
}

impl Fusion {
    fn of(stages: &[Stage]) -> Fusion {
        let cadences =
            stages.iter().filter(|stage| stage.task.is_none()).map(|stage| stage.cadence);
        match Pattern::of(cadences) {
            Some(pattern) => Fusion { pattern, has_slow_stages: true },
            None => Fusion {
                pattern: Pattern::of([]).expect("it has one kind of tick"),
                has_slow_stages: false,
            },
        }
    }

    fn covers(&self, cadence: Cadence) -> bool {
        self.has_slow_stages || cadence.period == 1
    }
}

struct Recorder<'a, 'c> {
    signals: &'a Signals<'a>,
    slots: &'a [Wire<'c>],
    cells: &'a [Wire<'c>],
    /// The times of the step that a kernel takes.
    span: Span<Wire<'c>>,
    /// The tick's time, for a kernel that takes no step.
    now: Wire<'c>,
    /// By kernel.
    passes: Vec<Pass<'c>>,
}

impl<'a, 'c> Recorder<'a, 'c> {
    fn builder(&self, t: Wire<'c>) -> StageBuilder<'a, 'c> {
        StageBuilder::new(&self.signals.table, self.slots, self.cells, t)
    }

    /// Adds a kernel, and returns its number. Equal passes share a kernel.
    fn add_kernel(&mut self, pass: Pass<'c>) -> usize {
        self.passes.iter().position(|known| *known == pass).unwrap_or_else(|| {
            self.passes.push(pass);
            self.passes.len() - 1
        })
    }

    /// The plant's step, then the stages that are `due` at the tick that it leads to, and then the
    /// forces with which the next step begins.
    fn tick_kernel<'m: 'a>(
        &mut self,
        plant: &PlantRecorder,
        form: StepForm,
        due: impl Iterator<Item = &'a Stage<'m>>,
    ) -> usize {
        let end = self.span.end;
        let mut builder = self.builder(end);
        plant.record_step(self.slots, &mut builder.cells, self.span, form);
        for stage in due {
            // Terms of time are computed ahead for every tick, which a slow block would waste.
            builder.t = if stage.cadence.period == 1 { end } else { end.unshared() };
            stage.record_on(&mut builder);
        }
        plant.record_first_forces(self.slots, &mut builder.cells, end);

        // The emitter follows the order of the stores. Computing a velocity brings its position
        // with it, so the positions go last.
        let mut pass = builder.into_pass();
        let positions = plant.positions();
        pass.sort_by_key(|&(cell, _)| cell < positions);
        self.add_kernel(pass)
    }

    fn step_kernels(&mut self, plant: &PlantRecorder) -> StepKernels {
        let step = self.tick_kernel(plant, StepForm::Alone, [].into_iter());
        let first_forces = plant.carries_forces().then(|| {
            let mut builder = self.builder(self.now);
            plant.record_first_forces(self.slots, &mut builder.cells, self.now);
            self.add_kernel(builder.into_pass())
        });
        StepKernels { step, first_forces }
    }

    /// Records the fused kernels of each kind of tick.
    fn fused_ticks(
        &mut self,
        plant: &PlantRecorder,
        stages: &'a [Stage],
        fusion: Fusion,
        step: usize,
    ) -> FusedTicks {
        let mut kernels = Vec::new();
        for &tick in &fusion.pattern.kinds {
            let due = stages.iter().filter(|stage| {
                stage.task.is_none() && fusion.covers(stage.cadence) && stage.cadence.is_due(tick)
            });
            let is_step_alone = due.clone().next().is_none() && !plant.is_guarded();
            let light = if is_step_alone {
                step
            } else {
                self.tick_kernel(plant, StepForm::Light, due.clone())
            };
            let full = if plant.has_full_form() {
                self.tick_kernel(plant, StepForm::Full, due)
            } else {
                light
            };
            kernels.push(Variants { light, full });
        }
        FusedTicks { pattern: fusion.pattern, kernels }
    }

    /// Lists a tick's tasks in order: the inputs, the samples that come out of delays, the stages,
    /// and the samples that go into delays.
    fn schedule(
        &mut self,
        planner: &Planner,
        stages: &'a [Stage],
        is_fused: &dyn Fn(Cadence) -> bool,
    ) -> Vec<Entry> {
        let entry = |cadence, task, is_fused| Entry {
            cadence,
            probes: Probes::default(),
            task,
            is_fused,
            is_repeatable: false,
        };
        let of_delay = |cadence, task| entry(cadence, task, is_fused(cadence));
        let delays = planner.delays.iter().enumerate();
        let mut schedule: Vec<Entry> = (0..planner.inputs.len())
            .map(|input| entry(Cadence::every(1), Task::Input(input), false))
            .collect();
        schedule.extend(
            delays.clone().map(|(delay, spec)| of_delay(spec.reading(), Task::DelayRead(delay))),
        );

        // Consecutive stages share a kernel where nothing has to happen between them.
        let signals = self.signals;
        let can_join = |before: &Stage, stage: &Stage| {
            (before.phase, before.cadence) == (stage.phase, stage.cadence)
                && before.task.or(stage.task).is_none()
                && probes_of(signals, stage).cells.is_empty()
        };
        for joined in stages.chunk_by(can_join) {
            let first = &joined[0];
            let mut builder = self.builder(self.now);
            joined.iter().for_each(|stage| stage.record_on(&mut builder));
            let pass = builder.into_pass();
            let kernel = (!pass.is_empty()).then(|| Task::Kernel(self.add_kernel(pass)));
            let mut probes = probes_of(signals, first);
            schedule.extend(kernel.into_iter().chain(first.task).map(|task| Entry {
                cadence: first.cadence,
                probes: std::mem::take(&mut probes),
                task,
                is_fused: first.task.is_none() && is_fused(first.cadence),
                is_repeatable: first.task.is_some() && first.phase == Phase::Last,
            }));
        }

        schedule
            .extend(delays.map(|(delay, spec)| of_delay(spec.writing(), Task::DelayWrite(delay))));
        schedule
    }
}

/// The particles' signals that a stage reads.
fn probes_of(signals: &Signals, stage: &Stage) -> Probes {
    let read = stage.reads().map(String::as_str);
    let probed =
        read.filter_map(|name| Some((*signals.of_particles.get(name)?, signals.table.cells[name])));
    let (signals, cells) = probed.unzip();
    Probes { signals, cells }
}

/// Records the update of a metric at a log's stamp. Its arguments are the cells, the time, and the
/// time since the last update.
fn record_scorer(planner: &Planner, signals: &Signals, scorer: &PlannedScorer) -> ScorerSpec {
    let signature =
        Signature { slots: planner.slots[0].len(), settings: 0, arguments: planner.cells + 2 };
    let routine = FunctionCode::record(signature, |given| {
        let (cells, times) = given.arguments.split_at(planner.cells);
        let mut builder = StageBuilder::new(&signals.table, &given.slots, cells, times[0]);
        let value = (scorer.counting)(&mut builder, times[1]);
        [&builder.cells[scorer.tally.clone()], &[value]].concat()
    });
    let probed = signals.of_particles.keys().map(|name| signals.table.cells[name]);
    ScorerSpec {
        input: scorer.input,
        tally: scorer.tally.clone(),
        routine,
        cells: planner.cells,
        keeping: planner.settings.keeping,
        continuous: (0..planner.states)
            .chain(probed)
            .chain(planner.estimates.iter().cloned().flatten())
            .collect(),
    }
}
