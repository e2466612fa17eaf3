//! Finds what a run's evaluations of the rates can have missed, such as a pulse shorter than a step.
//!
//! Refining the step cannot reveal what every run misses, so `check` asks here. Each whole rate is
//! bounded along the run's path by interval arithmetic, whatever functions it is made of.
//!
//! | Module | Its job |
//! |---|---|
//! | `interval`, `enclosure`, `rules` | The bounds, and how each operation carries them on |
//! | this one | Bounds the rates over many steps at once, which clears nearly all of a run |
//! | `step` | Integrates the rates through a step that was not cleared, and compares the method's result |
//! | `thresholds` | Finds motions that graze an event's threshold, or slide along a jump |

mod enclosure;
mod interval;
mod rules;
mod step;
#[cfg(test)]
mod tests;
mod thresholds;

use enclosure::{Enclosure, ORDER};
pub use interval::Interval;
use rules::Context;
use rustc_hash::FxHashMap;
pub use step::{Miss, MissKind, Parabola, StepPath};
pub use thresholds::{Graze, Grazes, sliding_survey};

use crate::discrete::SignalExpression;
use crate::expressions::{Expressions, Value};
use crate::graph::{Binary, Graph, Node, Op, Plan, Symbol, Unary, reads};
use crate::system::{Gate, System};

/// This part of a value is lost in its own rounding, and may always go unnoticed.
const ROUNDING: f64 = 1e-10;

/// What stands for a symbol in the bounded values.
enum Source {
    Column(usize),
    Number(f64),
}

/// What a bounded value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// The rate of the state at this place in the layout.
    Rate(usize),
    /// A particle's acceleration.
    Acceleration,
    /// The condition of this event.
    Event(usize),
    /// The expression of the metric with this number.
    Metric(usize),
}

/// What one column of a path does over some steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Passage {
    pub range: Interval,
    /// In one step.
    pub change: Interval,
}

/// Some values of a path's columns, the last of which is the time. It leaves out any that cannot hide
/// anything, as polynomials of low degree cannot.
#[derive(Clone, Debug)]
pub struct RateBounds {
    /// Its states are the columns, and the parameters are numbers in it.
    graph: Graph,
    values: Plan,
    targets: Vec<Target>,
    /// By target, whether it could hide anything even if the time stood still.
    is_nonlinear: Vec<bool>,
    /// Those that the values read.
    columns: Vec<usize>,
    /// By column, whether it keeps its value through a step.
    is_held: Vec<bool>,
    /// The jumps at which the run cuts its steps, in order, and their branches.
    cut_jumps: Vec<Node>,
    branches: Plan,
    /// Those of them that the run can miss, if their arguments turn twice within a step.
    unsure_jumps: Vec<Node>,
    /// By node.
    enclosures: Vec<Enclosure>,
    /// How many nodes it has bounded or evaluated so far.
    pub work: u64,
}

impl RateBounds {
    /// The columns are the states in layout order, the inputs, of which some are held, and the time.
    /// `cuts_jumps` says whether the run cuts its steps at the timed jumps in the rates. The `metrics` are numbered, and name
    /// only the system's signals and inputs.
    pub fn of_system(
        system: &System,
        slots: &[f64],
        is_held: impl Fn(usize) -> bool,
        cuts_jumps: bool,
        metrics: &[(usize, &SignalExpression)],
    ) -> RateBounds {
        let (mut graph, rates) = system.rates();
        let states = system.layout().states;
        let rates = rates.into_iter().enumerate().map(|(place, rate)| (Target::Rate(place), rate));
        let comparisons = system.events.crossings.comparisons();
        let conditions = (0..).map(Target::Event).zip(conditions(system, &mut graph, &comparisons));
        let import =
            |&(number, expression)| (Target::Metric(number), system.import(&mut graph, expression));
        let metrics: Vec<(Target, Node)> = metrics.iter().map(import).collect();
        let is_discrete = (0..states).map(|place| system.is_discrete(place));
        let is_held = is_discrete.chain((0..system.inputs().len()).map(is_held)).collect();
        let mut bounds =
            RateBounds::new(&graph, rates.chain(conditions).chain(metrics), is_held, |symbol| {
                match symbol {
                    Symbol::State(state) => Source::Column(system.place(state as usize)),
                    Symbol::Input(input) => Source::Column(states + input as usize),
                    Symbol::Initial(state) => Source::Number(slots[system.initial_slot(state)]),
                    Symbol::Parameter(index) => Source::Number(slots[index as usize]),
                    // A metric of a body at rest is bounded as if it were free.
                    Symbol::Rest(_) => Source::Number(0.0),
                    _ => unreachable!("no rate reads these"),
                }
            });
        if cuts_jumps {
            let values = bounds.targets.iter().zip(bounds.values.roots());
            let rates = values.filter(|(target, _)| !matches!(target, Target::Event(_)));
            let rates: Vec<Node> = rates.map(|(_, &rate)| rate).collect();
            let moves = |column: usize| column < states && !system.is_discrete(column);
            bounds.cut_jumps = bounds.graph.timed_jumps(&rates, moves);
            let branches = bounds.graph.smooth(&rates, moves).branches;
            bounds.branches = bounds.graph.plan(branches);
            bounds.unsure_jumps = bounds.cut_jumps.clone();
            bounds.unsure_jumps.retain(|&jump| can_pulse(&bounds.graph, jump));
        }
        bounds
    }

    /// The columns are the expressions' own, their inputs, and the time.
    pub fn of_accelerations(
        expressions: &Expressions,
        values: &[Value],
        parameters: &[f64],
        is_held: impl Fn(usize) -> bool,
    ) -> RateBounds {
        let own = expressions.column_count();
        let values = values.iter().map(|value| (Target::Acceleration, value.0));
        let is_held =
            (0..own).map(|_| false).chain((0..expressions.inputs().len()).map(is_held)).collect();
        RateBounds::new(expressions.graph(), values, is_held, |symbol| match symbol {
            Symbol::State(column) => Source::Column(column as usize),
            Symbol::Input(input) => Source::Column(own + input as usize),
            Symbol::Parameter(index) => Source::Number(parameters[index as usize]),
            _ => unreachable!("no field reads these"),
        })
    }

    /// `leaf` is asked about any symbol but the time.
    fn new(
        whole: &Graph,
        values: impl Iterator<Item = (Target, Node)>,
        mut is_held: Vec<bool>,
        leaf: impl Fn(Symbol) -> Source,
    ) -> RateBounds {
        let mut values: Vec<(Target, Node)> = values.collect();
        let nodes = Vec::from_iter(values.iter().map(|value| value.1));
        let [in_all, in_states] =
            [reads::STATE | reads::TIME, reads::STATE].map(|kinds| degrees(whole, &nodes, kinds));
        values.retain(|&(_, node)| in_all.get(&node) == Some(&ORDER) && !whole.reads_root(node));

        let mut graph = Graph::default();
        let copy = |&(_, node): &(Target, Node)| {
            graph.import(whole, node, |graph, symbol| {
                match (symbol != Symbol::Time).then(|| leaf(symbol)) {
                    None => graph.symbol(Symbol::Time),
                    Some(Source::Column(column)) => graph.symbol(Symbol::State(column as u32)),
                    Some(Source::Number(value)) => graph.number(value),
                }
            })
        };
        let roots: Vec<Node> = values.iter().map(copy).collect();
        let time = is_held.len();
        is_held.push(false);
        let symbols = graph.symbols(&roots, reads::STATE | reads::TIME);
        RateBounds {
            columns: symbols.into_iter().map(|symbol| column_of(symbol, time)).collect(),
            values: graph.plan(roots),
            branches: graph.plan(Vec::new()),
            targets: values.iter().map(|value| value.0).collect(),
            is_nonlinear: values
                .iter()
                .map(|(_, node)| in_states.get(node) == Some(&ORDER))
                .collect(),
            graph,
            is_held,
            cut_jumps: Vec::new(),
            unsure_jumps: Vec::new(),
            enclosures: Vec::new(),
            work: 0,
        }
    }

    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// By target, whether it has a jump that the run does not cut its steps at.
    pub fn has_uncut_jumps(&self) -> Vec<bool> {
        let is_uncut = |&node: &Node| self.graph.is_jump(node) && !self.cut_jumps.contains(&node);
        let of_root =
            |&root: &Node| self.graph.reachable(&[root], reads::STATE).iter().any(is_uncut);
        self.values.roots().iter().map(of_root).collect()
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Whether no evaluations along these stretches can miss more than is `allowed`, by target. The
    /// `stretches` go by column, and the run has so many `steps`.
    pub fn is_clear(&mut self, stretches: &[Passage], allowed: &[f64], steps: f64) -> bool {
        self.enclose(steps, |column, is_held| {
            let Passage { range, change } = stretches[column];
            // Between two ticks a column can pass both of them, by less than the spread of its changes.
            match is_held {
                true => Enclosure::constant(range),
                false => Enclosure::moving(range.widened(change.radius() / 4.0), change, 0.0),
            }
        });
        self.has_no_more_hidden_than(|target| allowed[target])
    }

    /// Of the last enclosure.
    fn has_no_more_hidden_than(&self, allowed: impl Fn(usize) -> f64) -> bool {
        self.values.roots().iter().enumerate().all(|(target, root)| {
            let enclosure = &self.enclosures[root.index()];
            let rounding = ROUNDING * enclosure.value.abs().low;
            allowed(target).is_infinite() || enclosure.hidden() <= allowed(target).max(rounding)
        })
    }

    /// Bounds every node. `of_column` is given a column's number, and whether it is held.
    fn enclose(&mut self, steps: f64, of_column: impl Fn(usize, bool) -> Enclosure) {
        let RateBounds {
            graph, values, is_held, cut_jumps, unsure_jumps, enclosures, work, ..
        } = self;
        enclosures
            .resize(values.order.last().map_or(0, |last| last.index() + 1), Enclosure::default());
        *work += values.size() as u64;
        for &node in &values.order {
            let op = graph.op(node);
            let of = |argument: Node| enclosures[argument.index()];
            let is_unsure = unsure_jumps.contains(&node)
                && op.arguments().any(|argument| of(argument).rough > 0.0);
            let context =
                Context { is_cut: cut_jumps.binary_search(&node).is_ok() && !is_unsure, steps };
            let enclosure = match (graph.value(node), op) {
                (Some(value), _) => Enclosure::constant(Interval::at(value)),
                (_, Op::Symbol(symbol)) => {
                    let column = column_of(symbol, is_held.len() - 1);
                    of_column(column, is_held[column])
                }
                (_, Op::Unary(kind, a)) => rules::unary(kind, of(a), context),
                (_, Op::Binary(Binary::Mul, a, b)) if a == b => rules::square(of(a)),
                (_, Op::Binary(kind, a, b)) => rules::binary(kind, of(a), of(b), context),
                (_, Op::If(condition, a, b)) => rules::choice(of(condition), of(a), of(b)),
                (_, Op::Interval(_, _, found)) => of(found),
                (_, Op::Load(column, index)) => rules::entry(graph.column(column), of(index)),
                (_, Op::Number(_) | Op::Named(..) | Op::List(..) | Op::Root(..)) => {
                    unreachable!("numbers have values, and names and roots were dropped")
                }
            };

            // A jump that is cut is counted in neither part, so nothing after it can be centred.
            let is_known = |argument: Node| !of(argument).centre.is_nan();
            let is_whole = !context.is_cut || enclosure.value.is_point();
            enclosures[node.index()] =
                match op {
                    Op::Symbol(_) | Op::Number(_) => enclosure,
                    _ if is_whole && op.arguments().all(is_known) => enclosure.centred_on(
                        graph.apply(op, 0.0, |argument| of(argument).centre, |_| f64::NAN),
                    ),
                    _ => Enclosure { centre: f64::NAN, ..enclosure },
                };
        }
    }
}

/// Whether a value is made with a function that can give it a brief pulse in time, such as a Gaussian.
fn can_pulse(graph: &Graph, node: Node) -> bool {
    graph.reachable(&[node], reads::TIME).into_iter().any(|node| match graph.op(node) {
        Op::Binary(Binary::Div, _, divisor) => graph.reads(divisor, reads::TIME),
        Op::Binary(Binary::Elementary(_), ..) => !graph.is_jump(node),
        Op::Unary(kind, _) => {
            matches!(kind, Unary::Exp | Unary::Log | Unary::HalfPower(_) | Unary::Elementary(_))
        }
        _ => false,
    })
}

fn column_of(symbol: Symbol, time: usize) -> usize {
    if let Symbol::State(column) = symbol { column as usize } else { time }
}

/// The degree of each node under `roots`, as a polynomial in these `kinds` of symbol. It is [`ORDER`] for any other function.
fn degrees(graph: &Graph, roots: &[Node], kinds: u8) -> FxHashMap<Node, usize> {
    let mut degrees = FxHashMap::default();
    for node in graph.reachable(roots, kinds) {
        let of = |argument| degrees.get(&argument).copied().unwrap_or(0);
        let degree = match graph.op(node) {
            Op::Symbol(_) => 1,
            Op::Unary(Unary::Neg, a) => of(a),
            Op::Binary(Binary::Add | Binary::Sub, a, b) => of(a).max(of(b)),
            Op::Binary(Binary::Mul, a, b) => of(a) + of(b),
            Op::Binary(Binary::Div, a, b) if !graph.reads(b, kinds) => of(a),
            _ => ORDER,
        };
        degrees.insert(node, degree.min(ORDER));
    }
    degrees
}

/// The condition of each event as a node, given one for each zero crossing's comparison.
fn conditions(system: &System, graph: &mut Graph, comparisons: &[Node]) -> Vec<Node> {
    let events = &system.events;
    let mut gates = Vec::new();
    for &gate in &events.gates {
        gates.push(match gate {
            Gate::Crossing(crossing) => comparisons[crossing],
            Gate::Not(a) => graph.unary(Unary::Not, gates[a]),
            Gate::And(a, b) => graph.binary(Binary::And, gates[a], gates[b]),
            Gate::Or(a, b) => graph.binary(Binary::Or, gates[a], gates[b]),
        });
    }
    events.all.iter().map(|event| gates[event.gate]).collect()
}
