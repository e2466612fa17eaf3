//! Builds a system's events from its `when` statements.
//!
//! Each condition is taken apart into comparisons, which are the zero crossings of `crossings`, and
//! the logic gates that join them. The runtime can then find the moment at which each comparison
//! changes, and evaluate the gates there.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::System;
use super::crossings::{Crossings, Motion};
use super::declarations::Declarations;
use super::holds::{Barrier, Coupling};
use super::pairs::Arrangement;
use super::triggers::{TriggerFinder, Triggers};
use crate::flat::{self, Term};
use crate::graph::{Binary, Builder, Graph, Names, Node, Op, Plan, Symbol, Unary};
use crate::problem::{Problem, Result};

/// A step in evaluating conditions. It reads a zero crossing, or earlier gates.
#[derive(Clone, Copy, Debug)]
pub enum Gate {
    Crossing(usize),
    Not(usize),
    And(usize, usize),
    Or(usize, usize),
}

/// States are given by their places in the layout.
#[derive(Clone, Debug)]
pub struct Event {
    pub span: Range<usize>,
    /// Its condition, and the gate that stands for that.
    pub condition: Node,
    pub gate: usize,
    /// The states that it assigns, and where their new values start among those of all events.
    pub targets: Vec<usize>,
    pub first_value: usize,
    /// Whether it adds a row.
    pub records: bool,
    /// The zero crossings of its condition, and those of them that it can rest on.
    pub crossings: Vec<usize>,
    pub barriers: Vec<Barrier>,
    pub triggers: Triggers,
    /// Those of the jumps inside its comparisons.
    pub branches: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct Events {
    pub all: Vec<Event>,
    pub gates: Vec<Gate>,
    pub crossings: Crossings,
    /// The right sides.
    pub values: Plan,
}

/// Each event's condition and then its right sides.
pub fn build_expressions(
    written: &[flat::Event<Term>],
    declarations: &Declarations,
    builder: &mut Builder,
) -> Result<Vec<Node>> {
    let expressions = written.iter().flat_map(flat::Event::expressions);
    expressions.map(|expression| builder.build(expression, declarations)).collect()
}

#[derive(Default)]
struct Logic {
    gates: Vec<Gate>,
    comparisons: Vec<Node>,
    gate_of: FxHashMap<Node, usize>,
    /// By the gate of each test of equality, one of its two zero crossings.
    equalities: FxHashMap<usize, usize>,
}

impl Logic {
    /// The gate of a condition, and the zero crossings under it.
    fn add(&mut self, graph: &mut Graph, condition: Node) -> (usize, Vec<usize>) {
        // Collect the nodes of the condition, down to the comparisons.
        let mut parts = std::collections::BTreeSet::new();
        let mut pending = vec![condition];
        while let Some(node) = pending.pop() {
            let op = graph.op(node);
            let joins =
                matches!(op, Op::Unary(Unary::Not, _) | Op::Binary(Binary::And | Binary::Or, ..));
            if parts.insert(node) && joins && !graph.exhausted() {
                graph.spend(1);
                pending.extend(op.arguments());
            }
        }

        // Give each a gate. Nodes are sorted with their arguments first, so those have theirs
        // already.
        let mut crossings = Vec::new();
        for node in parts {
            let of = |part| self.gate_of.get(&part).copied().unwrap_or_default();
            let gate = match graph.op(node) {
                Op::Unary(Unary::Not, a) => self.push(Gate::Not(of(a))),
                Op::Binary(Binary::And, a, b) => self.push(Gate::And(of(a), of(b))),
                Op::Binary(Binary::Or, a, b) => self.push(Gate::Or(of(a), of(b))),
                Op::Binary(Binary::Less | Binary::LessOrEqual, ..) => {
                    self.comparison(node, &mut crossings)
                }
                Op::Binary(Binary::Equal, a, b) => self.equality(graph, [a, b], &mut crossings),
                _ => {
                    let zero = graph.number(0.0);
                    let is_zero = self.equality(graph, [node, zero], &mut crossings);
                    self.push(Gate::Not(is_zero))
                }
            };
            self.gate_of.insert(node, gate);
        }
        (self.gate_of[&condition], crossings)
    }

    fn push(&mut self, gate: Gate) -> usize {
        self.gates.push(gate);
        self.gates.len() - 1
    }

    fn comparison(&mut self, node: Node, crossings: &mut Vec<usize>) -> usize {
        let known = self.gate_of.get(&node).copied();
        let gate = known.unwrap_or_else(|| {
            self.comparisons.push(node);
            self.push(Gate::Crossing(self.comparisons.len() - 1))
        });
        self.gate_of.insert(node, gate);
        if let Gate::Crossing(crossing) = self.gates[gate] {
            crossings.push(crossing);
        }
        gate
    }

    fn equality(&mut self, graph: &mut Graph, [a, b]: [Node; 2], found: &mut Vec<usize>) -> usize {
        let [below, above] = [[a, b], [b, a]]
            .map(|[a, b]| self.comparison(graph.binary(Binary::LessOrEqual, a, b), found));
        let gate = self.push(Gate::And(below, above));
        self.equalities.extend(found.last().map(|&crossing| (gate, crossing)));
        gate
    }

    /// By gate, whether it has a part that is true only at the instant when moving values are
    /// equal.
    fn fleeting(&self, crossings: &Crossings) -> Vec<bool> {
        // The second of each says the same of its negation.
        let mut found: Vec<[bool; 2]> = Vec::new();
        for (index, &gate) in self.gates.iter().enumerate() {
            found.push(match (self.equalities.get(&index), gate) {
                (Some(&crossing), _) => [crossings.moves(crossing), false],
                (_, Gate::Crossing(_)) => [false; 2],
                (_, Gate::Not(a)) => [found[a][1], found[a][0]],
                (_, Gate::And(a, b) | Gate::Or(a, b)) => [0, 1].map(|k| found[a][k] || found[b][k]),
            });
        }
        found.into_iter().map(|both| both[0]).collect()
    }
}

impl Events {
    /// `nodes` are as [`build_expressions`] lists them. The last two are for [`Coupling::new`].
    pub fn new(
        written: &[flat::Event<Term>],
        nodes: &[Node],
        declarations: &Declarations,
        graph: &mut Graph,
        arrangement: &Arrangement,
        rates: &[Node],
        shared: &[[usize; 2]],
    ) -> Result<Events> {
        let places = &arrangement.places;
        let motion = Motion { rates: &rates[..rates.len() - declarations.discrete.len()], places };

        // Take each condition apart, and find the states that each event assigns.
        let mut logic = Logic::default();
        let mut all = Vec::new();
        let mut values = Vec::new();
        for when in written {
            let own = &nodes[all.len() + values.len()..][..=when.assignments.len()];
            let (gate, mut crossings) = logic.add(graph, own[0]);
            crossings.sort_unstable();
            crossings.dedup();
            graph.check_size(&when.span)?;
            let states =
                when.targets().filter_map(|(target, _)| match declarations.symbol(target) {
                    Some(Symbol::State(state)) => Some(state as usize),
                    _ => None,
                });
            let targets: Vec<usize> = states.map(|state| places[state]).collect();
            all.push(Event {
                span: when.span.clone(),
                condition: own[0],
                gate,
                targets,
                first_value: values.len(),
                records: when.records,
                crossings,
                barriers: Vec::new(),
                triggers: Triggers::default(),
                branches: Vec::new(),
            });
            values.extend(&own[1..]);
        }

        // Refuse a condition that no step could find, and work out where each event can rest.
        let mut crossings = Crossings::new(graph, &logic.comparisons, &motion);
        let coupling = Coupling::new(arrangement, rates, shared);
        let fleeting = logic.fleeting(&crossings);
        let finder =
            TriggerFinder::new(graph, places, if all.is_empty() { &[] } else { motion.rates });
        for event in &mut all {
            graph.check_size(&event.span)?;
            let moves = event.crossings.iter().any(|&crossing| crossings.moves(crossing));
            if fleeting[event.gate] || (moves && !can_last(graph.op(event.condition))) {
                let message = "this condition changes only for an instant, which no step can find";
                let help = "moving values pass through equality: say which way, with `<` or `>`";
                return Err(Problem::new(&event.span, message, help));
            }
            for &crossing in &event.crossings {
                let read = &crossings.reads[crossing];
                event.barriers.extend(coupling.barrier(graph, &event.targets, crossing, read));
                event.branches.extend(graph.branches_in_comparison(logic.comparisons[crossing]));
            }
            let right_sides = &values[event.first_value..][..event.targets.len()];
            event.triggers = finder.find(graph, event, right_sides, &logic.comparisons);
        }
        crossings.plan_contacts(graph, &motion);
        Ok(Events { all, gates: logic.gates, crossings, values: graph.plan(values) })
    }

    /// Those of one event's assignments.
    pub fn right_sides(&self, event: usize) -> &[Node] {
        let Event { first_value, targets, .. } = &self.all[event];
        &self.values.roots()[*first_value..][..targets.len()]
    }
}

impl System {
    pub fn has_events(&self) -> bool {
        self.event_count() > 0
    }

    /// Whether any of its events adds a row.
    pub fn has_event_rows(&self) -> bool {
        self.events.all.iter().any(|event| event.records)
    }

    pub fn event_count(&self) -> usize {
        self.events.all.len()
    }

    /// Where an event's condition is written.
    pub fn event_span(&self, event: usize) -> Range<usize> {
        self.events.all[event].span.clone()
    }
}

/// Whether a condition is more than one test of equality, which moving values pass through.
fn can_last(condition: Op) -> bool {
    use Binary::{And, Less, LessOrEqual, Or};
    matches!(condition, Op::Unary(Unary::Not, _) | Op::Binary(And | Or | Less | LessOrEqual, ..))
}
