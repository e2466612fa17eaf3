//! Computes the formulas of a picture on a run's rows. It allocates only when it is made.

use evenstep_equations::{Leaf, SignalExpression};
use evenstep_tape::{Function, FunctionCode, Signature};

use crate::simulation::{Rows, Simulation};

/// Where a row has something that a formula reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Time,
    /// Parameters are arguments too, since a live run and its replay change them.
    Parameter(usize),
    /// By its place in [`Pictures::signals`](super::Pictures::signals).
    Signal(usize),
}

#[derive(Debug)]
pub struct Evaluator {
    function: Function,
    /// By argument, in order.
    sources: Vec<Source>,
    arguments: Vec<f64>,
    values: Vec<f64>,
}

impl Evaluator {
    /// The `formulas` are some of those of the simulation's pictures, or of its published messages.
    pub fn new(simulation: &Simulation, formulas: &[SignalExpression]) -> Evaluator {
        let model = &simulation.model.contents;
        let source_of = |leaf: Leaf| match leaf {
            Leaf::Parameter(index) => Source::Parameter(index),
            Leaf::Signal(name) => {
                let signal = model.find_signal(name).expect("the model has numbered it");
                Source::Signal(model.pictures.signals.partition_point(|&other| other < signal))
            }
            _ => Source::Time,
        };
        let leaves = formulas.iter().flat_map(|formula| formula.leaves(0..1));
        let mut sources: Vec<Source> = leaves.map(source_of).chain([Source::Time]).collect();
        sources.sort_unstable();
        sources.dedup();

        let signature = Signature { slots: 0, settings: 0, arguments: sources.len() };
        let code = FunctionCode::record(signature, |given| {
            let argument = |leaf: Leaf| {
                let wanted = source_of(leaf);
                given.arguments[sources.partition_point(|&source| source < wanted)]
            };
            let values =
                |formula: &SignalExpression| formula.values(0..1, given.arguments[0], argument);
            formulas.iter().flat_map(values).collect()
        });
        Evaluator {
            function: Function::new(&code, simulation.backend(), &[Vec::new()]),
            arguments: vec![0.0; sources.len()],
            sources,
            values: vec![f64::NAN; formulas.len()],
        }
    }

    /// The value of each formula in one row.
    pub fn evaluate(&mut self, rows: &Rows, row: usize) -> &[f64] {
        for (argument, &source) in self.arguments.iter_mut().zip(&self.sources) {
            *argument = match source {
                Source::Time => rows.times[row],
                Source::Parameter(index) => rows.parameters[index],
                Source::Signal(place) => rows.values[rows.pictured[place] + row],
            };
        }
        self.function.call(0, &self.arguments, &mut self.values);
        &self.values
    }
}
