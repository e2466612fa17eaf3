//! Lays out a diagram for a run or a batch: its cells, and the stages of its tick.
//!
//! A *cell* is one number that a run stores. A [`Stage`] is one piece of work in a tick: it says
//! what arithmetic it records on a tape, what it does in Rust, when it is due and which signals it
//! needs. Each input, block and metric adds its cells and stages to a [`Planner`]. [`in_order`]
//! then sorts the stages, and `lowering` records them.

mod builder;
mod order;
mod stage;

use std::collections::HashMap;
use std::ops::Range;

pub use builder::{SignalTable, StageBuilder};
use evenstep_core::internal::Clock;
use evenstep_diagnostics::Result;
use evenstep_equations::{Output, SignalExpression, System};
use evenstep_runtime::filter::{FilterSpec, Source, Tap};
use evenstep_runtime::inputs::InputSpec;
use evenstep_runtime::metrics::{FollowedMetric, MetricSpec};
use evenstep_runtime::timeline::Timeline;
use evenstep_runtime::{DelaySpec, ExternalSpec, FmuSpec, HistorySpec, Member, Stateful};
use evenstep_tape::Wire;
pub use order::in_order;
pub use stage::{Phase, Stage};

use crate::file::Cursor;
use crate::settings::Settings;

/// What a key's value must be.
#[derive(Clone, Copy)]
pub struct Requirement<'a> {
    pub holds: &'a dyn Fn(f64) -> bool,
    pub in_words: &'a str,
}

pub const FINITE: Requirement = Requirement { holds: &f64::is_finite, in_words: "finite" };
pub const NOT_NEGATIVE: Requirement = Requirement {
    holds: &|value| value >= 0.0 && value.is_finite(),
    in_words: "finite and not negative",
};
pub const POSITIVE: Requirement = Requirement {
    holds: &|value| value > 0.0 && value.is_finite(),
    in_words: "finite and positive",
};

/// Records one update of a metric's tally at the builder's time. The second argument is the time
/// since the last update. It returns the value of the metric's expression.
pub type Counting<'m> = Box<dyn for<'c> Fn(&mut StageBuilder<'_, 'c>, Wire<'c>) -> Wire<'c> + 'm>;

/// A metric that is evaluated at a log's stamps. It is recorded once all the cells are known.
pub struct PlannedScorer<'m> {
    pub input: usize,
    pub tally: Range<usize>,
    pub counting: Counting<'m>,
}

/// A filter's initial values, which can be checked only once the blocks of tick 0 have run.
pub struct FilterStart<'m> {
    pub at: Cursor<'m>,
    pub system: &'m System,
    /// For each of the system's inputs, its cell if those values may read it.
    pub input_cells: Vec<Option<usize>>,
}

/// A filter's equations at one estimate, for `trim` and `linearise`.
pub struct FilterFormulas<T> {
    /// By state.
    pub rates: Vec<T>,
    /// By state, as a standard deviation.
    pub process_noise: Vec<T>,
    /// By state.
    pub initial_deviation: Vec<T>,
    /// The definitions that are outputs.
    pub shown: Vec<T>,
    pub measurements: Vec<MeasurementFormulas<T>>,
}

pub struct MeasurementFormulas<T> {
    /// Its number among the filter's sources.
    pub source: usize,
    /// What is measured, less what is predicted.
    pub residual: T,
    pub noise: T,
}

/// Records a filter's formulas at the builder's signals, and at an estimate.
pub type FilterRecording<'m> =
    Box<dyn for<'c> Fn(&StageBuilder<'_, 'c>, &[Wire<'c>]) -> FilterFormulas<Wire<'c>> + 'm>;

pub struct PlannedFilter<'m> {
    pub name: String,
    pub states: usize,
    /// Its first states are its estimate.
    pub outputs: Range<usize>,
    pub sources: Vec<Source>,
    pub recording: FilterRecording<'m>,
}

/// The saturation of a block's output, which is left out of a recording for derivatives.
pub struct Saturation<'m> {
    pub cell: usize,
    pub limits: &'m [SignalExpression; 2],
}

/// Collects what the inputs, blocks and metrics add to a program.
pub struct Planner<'m> {
    pub root: Cursor<'m>,
    /// The names of the held signals.
    pub held: &'m [String],
    pub settings: &'m Settings,
    pub clock: Clock,
    /// The values of the parameters, by run.
    pub runs: &'m [Vec<f64>],
    /// By run, all the values that stay fixed during it: the parameters, the initial state of a
    /// plant of equations, and the step.
    pub slots: &'m [Vec<f64>],
    /// By run, its inputs, its filters' settings, its custom blocks and its cells' first values.
    pub members: Vec<Member>,

    /// How many states the plant has. They are the first cells, and the held signals follow them.
    pub states: usize,
    /// How many cells have been given out.
    pub cells: usize,
    /// The cells that carry state from tick to tick. Apart from these and the `tallies`, every cell
    /// of the diagram is written before it is read.
    pub memory: Vec<usize>,
    /// The cells of the metrics' running tallies.
    pub tallies: Vec<usize>,
    /// The further cells that only the tally of a settling time has.
    pub visits: Vec<usize>,
    /// Held signals that stand for something continuous, and are renewed at every tick.
    pub estimates: Vec<Range<usize>>,

    pub stages: Vec<Stage<'m>>,
    pub inputs: Vec<InputSpec>,
    pub delays: Vec<DelaySpec>,
    pub histories: Vec<HistorySpec>,
    pub filters: Vec<FilterSpec>,
    pub filter_starts: Vec<FilterStart<'m>>,
    pub externals: Vec<ExternalSpec>,
    pub fmus: Vec<FmuSpec>,
    pub save_order: Vec<Stateful>,
    pub metrics: Vec<MetricSpec>,
    /// Those of them that follow the motion through each step, each with what it reads.
    pub followed: Vec<(FollowedMetric, Output<'m>)>,
    pub scorers: Vec<PlannedScorer<'m>>,
    /// By the name of each sensor, where and when a filter finds its samples.
    pub taps: HashMap<String, Tap>,

    // The rest serves only `trim` and `linearise`.
    /// By cell of memory, its name.
    pub memory_names: HashMap<usize, String>,
    pub planned_filters: Vec<PlannedFilter<'m>>,
    pub saturations: Vec<Saturation<'m>>,
}

/// The runs that are laid out together.
pub struct Runs<'m> {
    pub settings: &'m Settings,
    pub clock: Clock,
    pub parameters: &'m [Vec<f64>],
    pub slots: &'m [Vec<f64>],
    pub members: Vec<Member>,
}

impl<'m> Planner<'m> {
    /// Starts with only the cells of the plant's `states` and of the `held` signals.
    pub fn new(root: Cursor<'m>, states: usize, held: &'m [String], runs: Runs<'m>) -> Planner<'m> {
        Planner {
            root,
            held,
            settings: runs.settings,
            clock: runs.clock,
            runs: runs.parameters,
            slots: runs.slots,
            members: runs.members,
            states,
            cells: states + held.len(),
            memory: Vec::new(),
            tallies: Vec::new(),
            visits: Vec::new(),
            estimates: Vec::new(),
            stages: Vec::new(),
            inputs: Vec::new(),
            delays: Vec::new(),
            histories: Vec::new(),
            filters: Vec::new(),
            filter_starts: Vec::new(),
            externals: Vec::new(),
            fmus: Vec::new(),
            save_order: Vec::new(),
            metrics: Vec::new(),
            followed: Vec::new(),
            scorers: Vec::new(),
            taps: HashMap::new(),
            memory_names: HashMap::new(),
            planned_filters: Vec::new(),
            saturations: Vec::new(),
        }
    }

    /// A timeline for converting durations to ticks. It cannot place stamps, since it lacks the
    /// logs' origin.
    pub fn timeline(&self) -> Result<Timeline> {
        Timeline::new(self.clock, 0)
    }

    /// The cells of a range of held signals.
    pub fn held_cells(&self, signals: &Range<usize>) -> Range<usize> {
        self.states + signals.start..self.states + signals.end
    }

    /// Allocates cells that are not part of the saved state.
    pub fn scratch(&mut self, count: usize) -> Range<usize> {
        self.cells += count;
        self.cells - count..self.cells
    }

    /// Allocates cells that carry state, and that hashes and checkpoints therefore cover.
    pub fn memory(&mut self, count: usize) -> Range<usize> {
        let cells = self.scratch(count);
        self.memory.extend(cells.clone());
        cells
    }

    /// As [`Planner::memory`], with a cell for each of the `names`.
    pub fn named_memory(&mut self, names: Vec<String>) -> Range<usize> {
        let cells = self.memory(names.len());
        self.memory_names.extend(cells.clone().zip(names));
        cells
    }

    /// Starts a cell at a function of the parameters, in place of 0.
    pub fn start_at(&mut self, cell: usize, value: &SignalExpression) {
        for (member, parameters) in self.members.iter_mut().zip(self.runs) {
            member.first_cells.extend(value.fixed(parameters).map(|value| (cell, value)));
        }
    }

    /// Checks a key's values in every run. One that reads signals or time is not known yet, and is
    /// skipped.
    pub fn require<'a>(
        &self,
        at: &Cursor,
        expressions: impl IntoIterator<Item = &'a SignalExpression>,
        requirement: Requirement,
    ) -> Result<()> {
        let mut values = expressions.into_iter().flat_map(|expression| {
            self.runs.iter().map_while(|parameters| expression.fixed(parameters))
        });
        match values.find(|&value| !(requirement.holds)(value)) {
            Some(value) => Err(at.error(
                format!("`{}` is {value:?}, but must be {}", at.name(), requirement.in_words),
                "change it, or the parameters in it",
            )),
            None => Ok(()),
        }
    }
}
