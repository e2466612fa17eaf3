//! A whole model as one function with exact derivatives, on which `trim` and `linearise` work.
//!
//! Its *variables* are the states, the cells of the diagram, and whatever else the caller chooses. Its
//! *results* are the rates, the signals, and what each stage of a block would write. Every stage reads
//! the variables themselves, and not what earlier stages wrote, so the caller composes them as it needs.
//!
//! It is recorded by the same code that records a run. But sensors are ideal, `noise()` is 0, a PID
//! has no limits, and the time stands still.

mod record;

use std::ops::Range;

use evenstep_diagnostics::Result;
use evenstep_equations::SignalExpression;
use evenstep_runtime::filter::Source;
use evenstep_runtime::{Cadence, Instance, Task};
use evenstep_tape::Differentiable;

use crate::diagram::plan::FilterFormulas;
use crate::lowering::Launch;

/// A run of equations at one moment, after the blocks of that tick.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub t: f64,
    pub parameters: Vec<f64>,
    /// What `x(0)` means, in the order of the signals.
    pub initial_states: Vec<f64>,
    /// The states in the order of their signals, and then the cells of the diagram.
    pub cells: Vec<f64>,
}

/// What is to be a variable, besides the states and the blocks' cells.
#[derive(Default)]
pub struct Selection<'a> {
    pub parameters: Vec<usize>,
    /// By their places among the held signals.
    pub inputs: Vec<usize>,
    /// Definitions and outputs of blocks. Whatever reads one of these signals reads a variable instead.
    pub cuts: Vec<usize>,
    /// Expressions whose values are wanted.
    pub expressions: Vec<&'a SignalExpression>,
    /// Whether a run will start from the point, so that `x(0)` is the state itself.
    pub is_start: bool,
}

/// Each number in it is that of a variable, or else of a result where it says so.
pub struct ModelFunction {
    pub function: Differentiable,
    /// By variable: its name, and its value in the snapshot. The cells keep their numbers.
    pub names: Vec<String>,
    pub point: Vec<f64>,
    pub parts: Parts,
}

#[derive(Default)]
pub struct Parts {
    /// These three are results: by state, by signal, and by expression of the selection.
    pub rates: Vec<usize>,
    pub signals: Vec<usize>,
    pub expressions: Vec<usize>,
    /// As the selection lists them.
    pub parameters: Vec<usize>,
    pub cuts: Vec<Cut>,
    /// In the order in which they run.
    pub stages: Vec<BlockStage>,
    pub lines: Vec<SensorLine>,
    pub delays: Vec<Delay>,
    pub filters: Vec<Filter>,
    pub saturations: Vec<Saturation>,
    pub events: Vec<Event>,
    /// The cells that carry state from tick to tick.
    pub memory: Vec<usize>,
}

/// A variable, and the result that it is given.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub variable: usize,
    pub result: usize,
}

pub struct Cut {
    /// What the signal's readers see.
    pub variable: usize,
    /// The result that they would have seen.
    pub own: usize,
    /// The signal's cell, if a block gives it.
    pub cell: Option<usize>,
}

pub struct BlockStage {
    pub block: String,
    pub cadence: Cadence,
    pub assignments: Vec<Assignment>,
    /// What the runtime does after those. A filter's update assigns its estimate to its outputs.
    pub task: Option<Task>,
    /// The cells of its block's outputs.
    pub outputs: Vec<usize>,
}

/// The delay of a sensor.
pub struct SensorLine {
    /// Both are in ticks.
    pub period: u64,
    pub delay: u64,
    /// For each signal: the cell at which its sample arrives, and the sample as it is taken.
    pub samples: Vec<Assignment>,
}

/// A `delay` of the equations.
pub struct Delay {
    /// It is added to the delayed value that the snapshot has.
    pub variable: usize,
    /// The cells that hold that value's constant terms, and all those that describe it.
    pub constant_terms: Vec<usize>,
    pub cells: Range<usize>,
    /// The results for the signal that is delayed, and for how long.
    pub signal: usize,
    pub time: usize,
}

pub struct Filter {
    pub name: String,
    pub estimate: Range<usize>,
    pub outputs: Range<usize>,
    pub sources: Vec<Source>,
    /// As results.
    pub formulas: FilterFormulas<usize>,
    /// Its states and definitions, as they go to its outputs.
    pub shown: Vec<Assignment>,
}

pub struct Saturation {
    pub cell: usize,
    /// The results for its least and its greatest value.
    pub limits: [usize; 2],
}

/// One that assigns something.
pub struct Event {
    /// Where it is in the equations.
    pub span: Range<usize>,
    /// The result that is 1 where its condition is true.
    pub condition: usize,
}

impl Snapshot {
    /// Of a single run at its present tick. Its `slots` are its parameters and then its initial state.
    pub fn of(instance: &Instance, slots: &[f64]) -> Snapshot {
        let layout = &instance.program().layout;
        let states = layout.states.iter().copied();
        let (parameters, start) = slots.split_at(slots.len() - layout.states.len());
        Snapshot {
            t: instance.program().clock.time_at(instance.tick()),
            parameters: parameters.to_vec(),
            initial_states: states.clone().map(|place| start[place]).collect(),
            cells: (states.chain(layout.states.len()..layout.time))
                .map(|cell| instance.cell(0, cell))
                .collect(),
        }
    }
}

impl ModelFunction {
    /// For the single run of a `launch`. All that is not a variable has its value in the `snapshot`.
    pub fn record(
        launch: &Launch,
        snapshot: &Snapshot,
        selection: &Selection,
    ) -> Result<ModelFunction> {
        launch.inspect(|planner, stages| {
            record::record(launch.model, planner, stages, snapshot, selection)
        })
    }
}
