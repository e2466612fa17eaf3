//! A model as plain data: no closures and no places in the model file, so that it could be printed as C.
//!
//! All that changes as a run steps is in numbered *cells*, apart from particles, custom blocks, FMUs, and the
//! histories of inputs, delays and filters. Tapes do the arithmetic on the cells, and the schedule says what runs at which ticks.

use std::ops::Range;
use std::sync::Arc;

use evenstep_core::internal::Clock;
use evenstep_fmi::StartValues;
use evenstep_particles::internal::Signal;
use evenstep_tape::TapeSet;

use crate::cadence::{Cadence, Pattern};
use crate::delay::DelaySpec;
use crate::external::{Block, ExternalSpec};
use crate::filter::{FilterSettings, FilterSpec};
use crate::fmu::FmuSpec;
use crate::history::HistorySpec;
use crate::inputs::{InputSettings, InputSpec};
use crate::metrics::{MetricSpec, ScorerSpec};
use crate::plant::{EquationsSpec, ParticleEventsSpec, PlantInput};

/// What all the runs of an instance share.
#[derive(Debug)]
pub struct Program {
    pub clock: Clock,
    pub layout: CellLayout,
    /// A kernel's number is that of its body here.
    pub tapes: Arc<TapeSet>,
    pub plant: PlantSpec,
    /// The signals that the plant is given for each step.
    pub plant_inputs: Vec<PlantInput>,
    /// The work of a tick, in order.
    pub schedule: Vec<Entry>,
    pub fused: Option<FusedTicks>,
    pub inputs: Vec<InputSpec>,
    pub delays: Vec<DelaySpec>,
    /// One for each `delay` of the equations.
    pub histories: Vec<HistorySpec>,
    pub filters: Vec<FilterSpec>,
    pub externals: Vec<ExternalSpec>,
    pub fmus: Vec<FmuSpec>,
    pub metrics: Vec<MetricSpec>,
    pub scorers: Vec<ScorerSpec>,
    /// The order in which checkpoints list these.
    pub save_order: Vec<Stateful>,
}

/// The states of equations come first, and the outputs of inputs and blocks follow them directly.
#[derive(Debug)]
pub struct CellLayout {
    /// The cell of each state of equations, in the order of their signals. Particles keep their own.
    pub states: Vec<usize>,
    /// What the events remember, in their written order. It is part of the plant's state, and follows
    /// the held signals.
    pub event_memory: Range<usize>,
    /// The outputs of inputs and blocks, which are held between their updates.
    pub held: Range<usize>,
    /// How many of the first cells make a row: all that the definitions are computed from.
    pub observed: usize,
    /// The held signals that the plant's rates read.
    pub acting: Vec<usize>,
    /// The cell that holds the tick's time, for the kernels of the schedule.
    pub time: usize,
    /// The cells that blocks carry from one tick to the next. Hashes and checkpoints cover them.
    pub memory: Vec<usize>,
    /// Likewise those of the metrics, which only checkpoints cover.
    pub tallies: Vec<usize>,
    /// Those that only settling times have, which checkpoints keep apart.
    pub visits: Vec<usize>,
}

#[derive(Debug)]
pub enum PlantSpec {
    Equations(EquationsSpec),
    /// The instance is given their world, which keeps its own state. Equations beside them may have events.
    Particles(Option<ParticleEventsSpec>),
}

#[derive(Debug)]
pub struct Entry {
    pub cadence: Cadence,
    /// The particles' signals that are copied to cells first.
    pub probes: Probes,
    pub task: Task,
    /// Whether the kernels of [`FusedTicks`] do its work too.
    pub is_fused: bool,
    /// Whether it only takes note of this tick for the step after it. It is then repeated when a
    /// program sets an input, and after a restore.
    pub is_repeatable: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Probes {
    pub signals: Vec<Signal>,
    /// By signal.
    pub cells: Vec<usize>,
}

/// Each number is a place in the program's list of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Takes in the samples that have arrived.
    Input(usize),
    /// Brings a sensor's sample out of its delay, or puts one in.
    DelayRead(usize),
    DelayWrite(usize),
    /// Sets what a `delay` of the equations will give through the next step.
    Recall(usize),
    /// One pass of a tape: some blocks' or metrics' arithmetic.
    Kernel(usize),
    /// Queues a sensor's new sample for a filter.
    FilterCollect {
        filter: usize,
        source: usize,
    },
    /// Fuses the queued samples, and predicts up to this tick.
    FilterUpdate(usize),
    /// Notes the signals that a filter's rates will read until its next update.
    FilterLatch(usize),
    /// Calls a block that a Rust program supplied.
    External(usize),
    /// Steps an FMU up to this tick.
    Fmu(usize),
    /// Scores a metric at those of a log's stamps that have just passed.
    Score(usize),
}

/// An optimisation of the schedule, which changes no bit. Each kind of tick has a kernel that holds
/// the plant's step and then all the kernels that are due, so values stay in registers between them.
#[derive(Debug)]
pub struct FusedTicks {
    pub pattern: Pattern,
    /// By kind of tick.
    pub kernels: Vec<Variants>,
}

/// Two kernels with the same results, where both can take a step. They may be one.
#[derive(Clone, Copy, Debug)]
pub struct Variants {
    /// For the usual step.
    pub light: usize,
    /// It can also hold a state at rest, and iterates longer on an implicit step.
    pub full: usize,
}

/// A block that keeps state outside the cells.
#[derive(Clone, Copy, Debug)]
pub enum Stateful {
    Filter(usize),
    External(usize),
}

/// What one run has of its own, besides its *slots*. Those are the numbers that the tapes' set-up reads:
/// its parameters, the first state of equations, and the step.
#[derive(Default)]
pub struct Member {
    /// The cells after the states that do not start at 0, with their values.
    pub first_cells: Vec<(usize, f64)>,
    pub inputs: Vec<InputSettings>,
    /// By history, how far back it reaches.
    pub longest_delays: Vec<f64>,
    pub filters: Vec<FilterSettings>,
    pub externals: Vec<Box<dyn Block>>,
    pub fmus: Vec<StartValues>,
}
