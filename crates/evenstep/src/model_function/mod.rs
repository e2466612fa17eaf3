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
use evenstep_equations::{EventStatus, SignalExpression};
use evenstep_runtime::filter::Source;
use evenstep_runtime::{Cadence, Instance, Task};
use evenstep_tape::Differentiable;

use crate::diagram::plan::FilterFormulas;
use crate::lowering::Launch;
use crate::parameters::Parameters;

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

/// The number of a variable.
pub type VariableId = usize;
/// The number of a result.
pub type ResultId = usize;

pub struct ModelFunction {
    pub differentiable: Differentiable,
    /// By variable: its name, and its value in the snapshot. The cells keep their numbers.
    pub names: Vec<String>,
    pub point: Vec<f64>,
    pub parts: Parts,
}

#[derive(Default)]
pub struct Parts {
    /// These three go by state, by signal, and by expression of the selection.
    pub rates: Vec<ResultId>,
    pub signals: Vec<ResultId>,
    pub expressions: Vec<ResultId>,
    /// As the selection lists them.
    pub parameters: Vec<VariableId>,
    pub cuts: Vec<Cut>,
    /// In the order in which they run.
    pub stages: Vec<BlockStage>,
    pub lines: Vec<SensorLine>,
    pub delays: Vec<Delay>,
    pub filters: Vec<Filter>,
    pub saturations: Vec<Saturation>,
    /// Those that assign something.
    pub events: Vec<EventStatus<ResultId>>,
    pub quaternions: Vec<Quaternion>,
    /// The cells that carry state from tick to tick.
    pub memory: Vec<VariableId>,
}

/// A variable, and the result that it is given.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub variable: VariableId,
    pub result: ResultId,
}

pub struct Cut {
    /// What the signal's readers see.
    pub variable: VariableId,
    /// The result that they would have seen.
    pub own: ResultId,
    /// The signal's cell, if a block gives it.
    pub cell: Option<VariableId>,
}

pub struct BlockStage {
    pub block: String,
    pub cadence: Cadence,
    pub assignments: Vec<Assignment>,
    /// What the runtime does after those. A filter's update assigns its estimate to its outputs.
    pub task: Option<Task>,
    /// The cells of its block's outputs.
    pub outputs: Vec<VariableId>,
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
    pub variable: VariableId,
    /// The cells that hold that value's constant terms.
    pub constant_terms: Vec<VariableId>,
    /// Those that hold the least and the greatest of its past, between which it is clamped.
    pub limits: [VariableId; 2],
    /// The signal that is delayed, and for how long.
    pub signal: ResultId,
    pub time: ResultId,
}

pub struct Filter {
    pub name: String,
    pub estimate: Range<VariableId>,
    pub outputs: Range<VariableId>,
    pub sources: Vec<Source>,
    pub formulas: FilterFormulas<ResultId>,
    /// Its states and definitions, as they go to its outputs.
    pub shown: Vec<Assignment>,
}

/// A state that is a vector of four, and so may be a quaternion.
pub struct Quaternion {
    pub name: String,
    pub states: Vec<VariableId>,
    pub squared_length: ResultId,
}

pub struct Saturation {
    pub cell: VariableId,
    /// Its least and its greatest value.
    pub limits: [ResultId; 2],
}

impl BlockStage {
    /// An FMU has states of its own that nothing here can see, so it counts even if no state reads it.
    pub fn is_fmu(&self) -> bool {
        matches!(self.task, Some(Task::Fmu(_)))
    }
}

impl Parts {
    /// The stages whose work is hidden: that of custom blocks and FMUs.
    pub fn opaque_stages(&self) -> impl Iterator<Item = &BlockStage> {
        self.stages
            .iter()
            .filter(|stage| matches!(stage.task, Some(Task::External(_) | Task::Fmu(_))))
    }
}

impl Filter {
    /// The rates of its own equations, and the residuals of its measurements.
    pub fn rates_and_residuals(&self) -> impl Iterator<Item = ResultId> {
        let residuals = self.formulas.measurements.iter().map(|measurement| measurement.residual);
        self.formulas.rates.iter().copied().chain(residuals)
    }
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
    /// For the single run of a `launch`. All that is not a variable has its value in the `snapshot`,
    /// but for those `parameters` whose formulas read a variable.
    pub fn record(
        launch: &Launch,
        parameters: &Parameters,
        snapshot: &Snapshot,
        selection: &Selection,
    ) -> Result<ModelFunction> {
        launch.inspect(|planner, stages| {
            record::record(launch.model, parameters, planner, stages, snapshot, selection)
        })
    }
}
