//! Expressions of a system's signals, made ready to be evaluated anywhere inside a step.
//!
//! Metrics follow the motion between ticks, so their expressions are joined to the system's own
//! definitions in one graph. Their timed jumps are then found as those of the rates are.

use evenstep_core::internal::Real;

use super::{Arguments, MethodError, System};
use crate::discrete::{Leaf, SignalExpression};
use crate::graph::{Binary, Graph, Node, Op, Plan, Symbol, reads};

/// What one metric reads. Its expressions name only the system's signals and inputs.
#[derive(Clone, Copy)]
pub struct Output<'e> {
    pub value: &'e SignalExpression,
    pub bound: &'e SignalExpression,
    /// Nothing before this time counts.
    pub from: Option<f64>,
    /// Nor does anything after this.
    pub to: Option<f64>,
}

impl Output<'_> {
    /// 1 at the times that count, and otherwise 0.
    fn counts(&self, graph: &mut Graph) -> Node {
        let has_begun = self.from.map(|from| {
            let from = graph.number(from);
            let time = graph.symbol(Symbol::Time);
            graph.binary(Binary::LessOrEqual, from, time)
        });
        let has_not_ended = self.to.map(|to| {
            let to = graph.number(to);
            let time = graph.symbol(Symbol::Time);
            graph.binary(Binary::LessOrEqual, time, to)
        });
        let conditions = has_begun.into_iter().chain(has_not_ended);
        let both = conditions.reduce(|first, second| graph.binary(Binary::Mul, first, second));
        both.unwrap_or_else(|| graph.number(1.0))
    }
}

pub struct Outputs<'s> {
    system: &'s System,
    graph: Graph,
    /// For each output: its value, its bound, and 1 if the time counts or else 0.
    values: Plan,
    /// Those of the timed jumps in the values.
    branches: Plan,
}

impl<'s> Outputs<'s> {
    /// How many values each output has.
    pub const VALUES: usize = 3;

    /// The `signals` of the system come after the `outputs`, with one value each.
    pub fn new(
        system: &'s System,
        outputs: &[Output],
        signals: &[usize],
    ) -> Result<Outputs<'s>, MethodError> {
        let mut graph = system.graph.clone();
        let mut roots = Vec::new();
        for output in outputs {
            roots.push(system.import(&mut graph, output.value));
            roots.push(system.import(&mut graph, output.bound));
            roots.push(output.counts(&mut graph));
        }
        roots.extend(signals.iter().map(|&signal| system.node_of_signal(&mut graph, signal)));
        let smoothed = graph.smooth(&roots, |state| system.is_continuous(state));
        if graph.exhausted() {
            return Err(MethodError::TooLargeToCut);
        }
        let values = graph.plan(smoothed.roots);
        let branches = graph.plan(smoothed.branches);
        Ok(Outputs { system, graph, values, branches })
    }

    pub fn has_jumps(&self) -> bool {
        !self.branches.roots().is_empty()
    }

    /// Roughly how many operations the values take.
    pub fn operations(&self) -> usize {
        self.values.size()
    }

    /// By place in the layout, whether the values read that state.
    pub fn states_read(&self) -> Vec<bool> {
        let mut is_read = vec![false; self.system.layout().states];
        for node in self.graph.reachable(self.values.roots(), reads::STATE) {
            match self.graph.op(node) {
                Op::Symbol(Symbol::State(state)) => {
                    is_read[self.system.place(state as usize)] = true
                }
                Op::Symbol(Symbol::Rest(event)) => {
                    is_read[self.system.events.all[event as usize].targets[0]] = true
                }
                _ => {}
            }
        }
        is_read
    }

    /// The state is the whole system's, followed by [`System::memory_read`] numbers of the events' memory.
    pub fn values<R: Real>(&self, at: Arguments<R>) -> Vec<R> {
        self.system.evaluate_at(&self.graph, &self.values, at)
    }

    pub fn branches<R: Real>(&self, at: Arguments<R>) -> Vec<R> {
        self.system.evaluate_at(&self.graph, &self.branches, at)
    }
}

impl System {
    /// Copies an expression into a copy of this system's graph.
    pub(crate) fn import(&self, graph: &mut Graph, expression: &SignalExpression) -> Node {
        let root = expression.plan.roots()[0];
        graph.import(&expression.graph, root, |graph, symbol| match expression.leaf(symbol) {
            Leaf::Signal(name) => self.node_of(graph, name),
            _ => graph.symbol(symbol),
        })
    }

    fn node_of(&self, graph: &mut Graph, name: &str) -> Node {
        if let Some(input) = self.inputs().iter().position(|input| input.name == name) {
            return graph.symbol(Symbol::Input(input as u32));
        }
        let signal = self.signals.iter().position(|signal| signal == name);
        let signal = signal.expect("an output names only the system's signals and inputs");
        self.node_of_signal(graph, signal)
    }
}
