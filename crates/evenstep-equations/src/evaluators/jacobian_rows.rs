//! The Jacobian of a system's rates for many runs at once, with a run in each vector lane.

use evenstep_tape::{Backend, Buffer, Lanes, Routine, Runner, Signature};

use crate::graph::{JacobianEntry, Node};
use crate::system::System;

/// Its columns are the states in layout order, the system's inputs, the time, and then the slots.
#[derive(Debug)]
pub struct JacobianRows {
    /// The row and the column of each entry that can be nonzero, as places in the layout.
    pub pattern: Vec<(usize, usize)>,
    /// Whether it depends on the slots alone.
    pub is_constant: bool,
    runner: Runner,
    entries: Buffer,
}

impl JacobianRows {
    /// The columns are `stride` apart. `None` if the system is too large to differentiate.
    pub fn new(system: &System, slots: usize, stride: usize, backend: Backend) -> Option<Self> {
        let (mut graph, rates) = system.rates();
        let placed =
            |entry: JacobianEntry| ((entry.row, system.place(entry.state)), entry.derivative);
        let (pattern, entries): (Vec<_>, Vec<Node>) =
            graph.jacobian(&rates).into_iter().map(placed).unzip();
        if graph.exhausted() {
            return None;
        }

        let is_constant = entries.iter().all(|&entry| graph.is_fixed(entry));
        let plan = graph.plan(entries);
        let time = rates.len() + system.inputs().len();
        let signature = Signature { slots: 0, settings: 0, arguments: time + 1 + slots };
        let routine = Routine::of_function(signature, |given| {
            let columns = &given.arguments;
            system.evaluate(&graph, &plan, &columns[time + 1..], &columns[..time], columns[time])
        });
        Some(JacobianRows {
            entries: Buffer::zeros(pattern.len() * stride),
            pattern,
            is_constant,
            runner: Runner::new(&routine, Lanes::Rows, stride, backend, &[Vec::new()]),
        })
    }

    pub fn evaluate(&mut self, columns: &[f64], rows: usize) {
        self.runner.run(0, columns, &mut self.entries, rows);
    }

    /// From the last evaluation: a column for each entry of the pattern, `stride` apart.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }
}
