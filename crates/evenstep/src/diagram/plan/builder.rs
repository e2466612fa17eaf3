//! Records the arithmetic of stages.
//!
//! A [`StageBuilder`] holds a wire of the circuit for each cell. A stage reads wires, combines
//! them, and assigns the results to its cells. Later stages on the same builder see those results,
//! so several stages become one kernel with no loads and stores between them.

use std::collections::HashMap;

use evenstep_core::internal::Real;
use evenstep_equations::{Leaf, SignalExpression, System};
use evenstep_tape::{Pass, Wire};

/// Says where to find each signal that a stage reads.
pub struct SignalTable<'a> {
    /// The cell of each held signal, and of each signal that is copied from particles.
    pub cells: HashMap<&'a str, usize>,
    /// The signals of a plant of equations, with their numbers there.
    pub of_equations: HashMap<&'a str, usize>,
    pub system: &'a System,
    /// The cells that its definitions read besides the states: any of the events' memory, and its inputs.
    pub input_cells: Vec<usize>,
    /// The slot of the time for which `noise()` is held.
    pub hold_slot: usize,
}

pub struct StageBuilder<'a, 'c> {
    signals: &'a SignalTable<'a>,
    pub slots: &'a [Wire<'c>],
    /// The cells before any stage has run.
    before: &'a [Wire<'c>],
    /// The cells as the stages so far have left them.
    pub cells: Vec<Wire<'c>>,
    pub t: Wire<'c>,
    /// The optional dependencies of the current stage that are computed before it.
    pub(super) granted: &'a [String],
    /// The period of the current stage's block, if it has one. A block holds its noise for that long.
    pub(super) period: Option<f64>,
}

impl<'a, 'c> StageBuilder<'a, 'c> {
    pub fn new(
        signals: &'a SignalTable,
        slots: &'a [Wire<'c>],
        cells: &'a [Wire<'c>],
        t: Wire<'c>,
    ) -> Self {
        StageBuilder {
            signals,
            slots,
            before: cells,
            cells: cells.to_vec(),
            t,
            granted: &[],
            period: None,
        }
    }

    pub fn number(&self, value: f64) -> Wire<'c> {
        self.t.constant(value)
    }

    /// Whether the stages are being recorded for their derivatives, by `trim` or `linearise`.
    pub fn is_differentiated(&self) -> bool {
        self.before.iter().any(|cell| cell.is_differentiated())
    }

    /// Whether the current stage may read one of its optional dependencies.
    pub fn is_granted(&self, optional_need: &str) -> bool {
        self.granted.iter().any(|name| name == optional_need)
    }

    pub fn value(&self, expression: &SignalExpression) -> Wire<'c> {
        expression.values(0..1, self.t, |leaf| self.leaf(leaf))[0]
    }

    pub fn leaf(&self, leaf: Leaf) -> Wire<'c> {
        match leaf {
            Leaf::Parameter(index) => match self.period {
                Some(period) if index == self.signals.hold_slot => self.number(period),
                _ => self.slots[index],
            },
            Leaf::Time => self.t,
            Leaf::Signal(name) | Leaf::Starting(name) => self.signal(name),
            Leaf::HasRun | Leaf::Memory(_) => {
                unreachable!("a block that has a memory reads it itself")
            }
        }
    }

    /// The value of a signal. One of the plant's definitions has no cell, and is computed from the
    /// states and inputs.
    pub fn signal(&self, name: &str) -> Wire<'c> {
        let SignalTable { cells, of_equations, system, .. } = self.signals;
        if let Some(&cell) = cells.get(name) {
            return self.cells[cell];
        }
        system.signal(of_equations[name], self.slots, &self.plant_arguments(), self.t)
    }

    /// What the definitions of a plant of equations are computed from.
    pub fn plant_arguments(&self) -> Vec<Wire<'c>> {
        let SignalTable { system, input_cells, .. } = self.signals;
        let read = (0..system.layout().states).chain(input_cells.iter().copied());
        read.map(|cell| self.cells[cell]).collect()
    }

    /// The cells that the stages have changed, with their new values.
    pub fn into_pass(self) -> Pass<'c> {
        self.cells
            .into_iter()
            .enumerate()
            .filter(|&(cell, wire)| wire != self.before[cell])
            .collect()
    }
}
