//! Nonlinear algebraic equations F(x, p) = 0, solved by Newton's method at each evaluation.
//!
//! The *arguments* p are the largest parts of the equations that read no unknown. A system is a graph
//! of its own, whose one pass is repeated by a loop of the tape, and [`Op::Root`] stands for its
//! solution. Every solve starts from the same guess, so the solution is a function of p alone and
//! adds nothing to a run's state.
//!
//! A Newton step is halved until it passes Deuflhard's natural monotonicity test (*Newton Methods
//! for Nonlinear Problems*, 2004): the next correction, found with the old Jacobian, must be no longer.
//! That test does not depend on how each equation is scaled, and it tames a diode's exponential.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use evenstep_core::internal::{LoopBody, Real};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Row;
use super::{Binary, Gradient, Graph, Handle, Node, Op, Plan, Symbol, Unary, reads};
use crate::locality::LocalMap;

/// The most unknowns that are solved together. The symbolic factors of a dense system grow as its cube.
pub const MAX_UNKNOWNS: usize = 40;
/// Each pass either halves a step or takes it. From the steep side of an exponential, a step gains
/// only one unit of its exponent.
pub const MAX_SOLVE_PASSES: f64 = 1000.0;
/// A step is the last if it is within this part of each unknown. Convergence is quadratic, so the
/// error that is then left is far below rounding.
const TOLERANCE: f64 = 1e-10;
/// Or if the residual is within this part of the sizes that bound its rounding error.
pub const SOLVE_ROUNDING: f64 = 4.0 * f64::EPSILON;
/// How far a singular guess is moved.
const NUDGE: f64 = 1e-3;

#[derive(Debug)]
pub struct ImplicitSystem {
    identity: u64,
    graph: Graph,
    cells: Cells,
    pass: Plan,
    /// By argument and then by unknown, ∂x/∂p = −J⁻¹·∂F/∂p. They read the cells of x and p.
    sensitivities: Vec<Vec<Node>>,
}

/// The layout of the loop's cells. Each is a [`Symbol::State`] of the system's graph.
#[derive(Clone, Copy, Debug)]
struct Cells {
    unknowns: usize,
}

impl Cells {
    /// How many passes are left, and 0 once the loop has ended.
    const PASSES_LEFT: usize = 0;
    /// The part of the step that is to be tried. It is 0 until a point has been accepted.
    const DAMPING: usize = 1;

    /// The last point that was accepted.
    fn point(self, unknown: usize) -> usize {
        2 + unknown
    }

    /// The Newton step from there.
    fn step(self, unknown: usize) -> usize {
        2 + self.unknowns + unknown
    }

    /// The Jacobian there, by rows. An entry that is always zero has a cell that nothing reads.
    fn jacobian(self, row: usize, column: usize) -> usize {
        2 + (2 + row) * self.unknowns + column
    }

    fn argument(self, argument: usize) -> usize {
        self.jacobian(self.unknowns, 0) + argument
    }
}

impl LoopBody for ImplicitSystem {
    fn identity(&self) -> u64 {
        self.identity
    }

    fn pass<R: Real>(&self, cells: &[R]) -> Vec<R> {
        self.graph.evaluate(&self.pass, cells[0], |symbol| cells[cell_of(symbol)])
    }
}

fn cell_of(symbol: Symbol) -> usize {
    let Symbol::State(cell) = symbol else { unreachable!("a system reads only its cells") };
    cell as usize
}

impl ImplicitSystem {
    /// The unknowns, which are NaN if no solution was found. `given` is the guess and then p.
    pub fn solve<R: Real>(&self, any: R, given: Vec<R>) -> Vec<R> {
        let Cells { unknowns } = self.cells;
        let (guess, arguments) = given.split_at(unknowns);
        let mut cells = vec![any.constant(0.0); self.cells.argument(0)];
        cells[Cells::PASSES_LEFT] = any.constant(MAX_SOLVE_PASSES);
        cells[self.cells.point(0)..][..unknowns].copy_from_slice(guess);
        cells.extend(arguments);
        R::repeat(self, cells)[self.cells.point(0)..][..unknowns].to_vec()
    }

    /// `residuals` read the cells of the point and of so many `arguments`.
    fn new(mut graph: Graph, residuals: &[Node], arguments: usize) -> ImplicitSystem {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        let cells = Cells { unknowns: residuals.len() };
        let old: Vec<Node> = (0..cells.argument(arguments))
            .map(|cell| graph.symbol(Symbol::State(cell as u32)))
            .collect();
        let gradients =
            graph.gradients(residuals, reads::STATE, |_, op| matches!(op, Op::Symbol(_)));
        let slopes = |cell: usize| -> Vec<Option<Node>> {
            gradients.iter().map(|gradient| gradient.get(&old[cell]).copied()).collect()
        };
        let mut jacobian = Vec::new();
        for column in 0..cells.unknowns {
            let entries = slopes(cells.point(column)).into_iter().enumerate();
            jacobian
                .extend(entries.filter_map(|(row, node)| Some(Entry { row, column, node: node? })));
        }
        let sensitivities = (0..arguments)
            .map(|argument| graph.newton_step(&jacobian, slopes(cells.argument(argument))))
            .collect();
        let trial = Trial::new(&mut graph, cells, &old, residuals, &jacobian);
        let new = newton_pass(&mut graph, cells, &old, &trial);
        let identity = IDENTITIES.fetch_add(1, Ordering::Relaxed);
        ImplicitSystem { identity, pass: graph.plan(new), graph, cells, sensitivities }
    }
}

/// An entry of a Jacobian that is not always zero.
#[derive(Clone, Copy)]
struct Entry {
    row: usize,
    column: usize,
    node: Node,
}

/// The equations at the point that a pass tries.
struct Trial {
    point: Vec<Node>,
    residuals: Vec<Node>,
    /// Bounds on their rounding errors, in units of the machine epsilon.
    roundings: Vec<Node>,
    jacobian: Vec<Entry>,
}

impl Trial {
    /// At the last accepted point plus the damped step. `residuals` and `jacobian` read that point.
    fn new(
        graph: &mut Graph,
        cells: Cells,
        old: &[Node],
        residuals: &[Node],
        jacobian: &[Entry],
    ) -> Trial {
        let mut point = Vec::new();
        for unknown in 0..cells.unknowns {
            let part = graph.mul(old[Cells::DAMPING], old[cells.step(unknown)]);
            point.push(graph.binary(Binary::Add, old[cells.point(unknown)], part));
        }
        let roundings = graph.rounding_bounds(residuals, reads::ANYTHING);
        let whole = graph.clone();
        let mut moved = |&node: &Node| {
            graph.import(&whole, node, |_, symbol| {
                let unknown = cell_of(symbol) - cells.point(0);
                point.get(unknown).copied().unwrap_or(old[cell_of(symbol)])
            })
        };
        Trial {
            residuals: residuals.iter().map(&mut moved).collect(),
            roundings: roundings.iter().map(&mut moved).collect(),
            jacobian: jacobian
                .iter()
                .map(|entry| Entry { node: moved(&entry.node), ..*entry })
                .collect(),
            point,
        }
    }
}

/// The cells after one pass, given the `old` ones.
fn newton_pass(graph: &mut Graph, cells: Cells, old: &[Node], trial: &Trial) -> Vec<Node> {
    let [zero, half, one, largest, failure] =
        [0.0, 0.5, 1.0, f64::MAX, f64::NAN].map(|value| graph.number(value));
    let old_step = &old[cells.step(0)..][..cells.unknowns];
    let has_no_point = graph.unary(Unary::Not, old[Cells::DAMPING]);

    // Find the step from the trial point. An infinite Jacobian would make it 0, whatever the residual.
    let right_side = || trial.residuals.iter().copied().map(Some).collect();
    let step = graph.newton_step(&trial.jacobian, right_side());
    let entries = trial.jacobian.iter().map(|entry| entry.node);
    let size = graph.sum_of_sizes(&entries.chain(step.iter().copied()).collect::<Vec<_>>());
    let is_regular = graph.surely_at_most(size, largest);

    // Accept a regular point if it is the first, or passes the monotonicity test.
    let stored =
        |entry: &Entry| Entry { node: old[cells.jacobian(entry.row, entry.column)], ..*entry };
    let old_jacobian: Vec<Entry> = trial.jacobian.iter().map(stored).collect();
    let simplified = graph.newton_step(&old_jacobian, right_side());
    let [simplified_size, old_size] =
        [&simplified[..], old_step].map(|step| graph.sum_of_sizes(step));
    let is_better = graph.surely_at_most(simplified_size, old_size);
    let is_wanted = graph.binary(Binary::Or, has_no_point, is_better);
    let is_accepted = graph.binary(Binary::And, is_wanted, is_regular);

    // End with that step if it is small, or at the trial point if rounding hides what is left.
    let is_small = graph.all_within(&step, TOLERANCE, &trial.point);
    let is_last_step = graph.binary(Binary::And, is_small, is_regular);
    let is_at_rounding = graph.all_within(&trial.residuals, SOLVE_ROUNDING, &trial.roundings);
    let has_converged = graph.binary(Binary::Or, is_last_step, is_at_rounding);
    let passes_left = graph.binary(Binary::Sub, old[Cells::PASSES_LEFT], one);

    let mut new = old.to_vec();
    new[Cells::PASSES_LEFT] = graph.choose(has_converged, zero, passes_left);
    let halved = graph.mul(half, old[Cells::DAMPING]);
    new[Cells::DAMPING] = graph.choose(is_accepted, one, halved);
    for entry in &trial.jacobian {
        let cell = cells.jacobian(entry.row, entry.column);
        new[cell] = graph.choose(is_accepted, entry.node, old[cell]);
    }
    for (unknown, &tried) in trial.point.iter().enumerate() {
        new[cells.step(unknown)] = graph.choose(is_accepted, step[unknown], old_step[unknown]);

        // A guess that is singular, as 0 is for a root or a square, is moved up. The unknowns move by
        // different amounts, so that no symmetry keeps them singular.
        let nudge = graph.number(NUDGE * (unknown + 1) as f64);
        let nudged = graph.binary(Binary::Add, tried, nudge);
        let if_refused = graph.choose(has_no_point, nudged, old[cells.point(unknown)]);
        let so_far = graph.choose(is_accepted, tried, if_refused);
        let unless_failed = graph.choose(passes_left, so_far, failure);
        let stepped = graph.binary(Binary::Add, tried, step[unknown]);
        let solution = graph.choose(is_last_step, stepped, tried);
        new[cells.point(unknown)] = graph.choose(has_converged, solution, unless_failed);
    }

    // A lane that has ended keeps its cells.
    for (new, &old_cell) in new.iter_mut().zip(old).filter(|(new, old)| **new != **old) {
        *new = graph.choose(old[Cells::PASSES_LEFT], *new, old_cell);
    }
    new
}

impl Graph {
    /// −J⁻¹·`right_side`.
    fn newton_step(&mut self, jacobian: &[Entry], right_side: Vec<Option<Node>>) -> Vec<Node> {
        let mut rows: Vec<Row> =
            right_side.into_iter().map(|rest| Row { rest, ..Row::default() }).collect();
        for entry in jacobian {
            rows[entry.row].coefficients.insert(entry.column, entry.node);
        }
        self.solve(rows).values
    }

    fn sum_of_sizes(&mut self, nodes: &[Node]) -> Node {
        let mut total = self.unary(Unary::Abs, nodes[0]);
        for &node in &nodes[1..] {
            let size = self.unary(Unary::Abs, node);
            total = self.binary(Binary::Add, total, size);
        }
        total
    }

    /// 1 if a ≤ b, and 0 if not or if either is NaN.
    fn surely_at_most(&mut self, a: Node, b: Node) -> Node {
        let comparison = self.binary(Binary::LessOrEqual, a, b);
        let one = self.number(1.0);
        self.binary(Binary::Identical, comparison, one)
    }

    /// Whether each of `nodes` is surely within this part of its own scale. A scale that is not
    /// finite allows only 0.
    fn all_within(&mut self, nodes: &[Node], part: f64, scales: &[Node]) -> Node {
        let [part, zero, largest] = [part, 0.0, f64::MAX].map(|value| self.number(value));
        let mut all = self.number(1.0);
        for (&node, &scale) in nodes.iter().zip(scales) {
            let [size, scale] = [node, scale].map(|node| self.unary(Unary::Abs, node));
            let is_finite = self.surely_at_most(scale, largest);
            let share = self.mul(part, scale);
            let allowed = self.choose(is_finite, share, zero);
            let is_within = self.surely_at_most(size, allowed);
            all = self.binary(Binary::And, all, is_within);
        }
        all
    }

    fn choose(&mut self, condition: Node, then: Node, otherwise: Node) -> Node {
        self.add_node(Op::If(condition, then, otherwise))
    }

    /// The values of the `unknowns` that make the `residuals` zero, found from the `guesses`.
    pub fn roots(&mut self, residuals: &[Node], unknowns: &[Node], guesses: &[Node]) -> Vec<Node> {
        // Copy what reads an unknown. Whatever else that reads becomes an argument.
        let cells = Cells { unknowns: unknowns.len() };
        let mut inner = Graph::default();
        let mut arguments = Vec::new();
        let mut copies: FxHashMap<Node, Node> = FxHashMap::default();
        let mut reads_unknown: FxHashSet<Node> = FxHashSet::default();
        for node in self.reachable(residuals, reads::HIGHEST) {
            let op = self.op(node);
            let unknown = unknowns.iter().position(|&unknown| unknown == node);
            if unknown.is_none()
                && !op.arguments().any(|argument| reads_unknown.contains(&argument))
            {
                continue;
            }
            for argument in op.arguments() {
                copies.entry(argument).or_insert_with(|| match self.value(argument) {
                    Some(value) => inner.number(value),
                    None => {
                        arguments.push(argument);
                        inner.symbol(Symbol::State(cells.argument(arguments.len() - 1) as u32))
                    }
                });
            }
            let copy = match (unknown, op) {
                (Some(unknown), _) => inner.symbol(Symbol::State(cells.point(unknown) as u32)),
                (_, Op::Named(_, named)) => copies[&named],
                _ => inner.copy_from(self, op.with_arguments(|argument| copies[&argument])),
            };
            reads_unknown.insert(node);
            copies.insert(node, copy);
        }
        let zero = inner.number(0.0);
        let residuals: Vec<Node> = residuals
            .iter()
            .map(|residual| copies.get(residual).copied().unwrap_or(zero))
            .collect();
        let system = Arc::new(ImplicitSystem::new(inner, &residuals, arguments.len()));
        self.spend(if system.graph.exhausted() { super::MAX_WORK } else { system.graph.work });
        if self.exhausted() {
            return guesses.to_vec();
        }

        let handle = Handle(Arc::as_ptr(&system).addr());
        self.systems.insert(handle, system);
        let end = self.number(0.0);
        let items = guesses.iter().chain(&arguments);
        let list = items.rev().fold(end, |rest, &item| self.add_node(Op::List(item, rest)));
        (0..unknowns.len())
            .map(|unknown| self.add_node(Op::Root(handle, unknown as u16, list)))
            .collect()
    }

    /// The items of an [`Op::List`].
    pub(super) fn items(&self, mut list: Node) -> impl Iterator<Item = Node> {
        std::iter::from_fn(move || {
            let Op::List(item, rest) = self.op(list) else { return None };
            list = rest;
            Some(item)
        })
    }

    /// The gradient of an [`Op::Root`] by the implicit function theorem, from those that are `known`.
    pub(super) fn root_gradient(
        &mut self,
        root: Node,
        known: &LocalMap<Node, Gradient>,
    ) -> Gradient {
        let Op::Root(handle, unknown, list) = self.op(root) else { unreachable!("it is a root") };
        let system = Arc::clone(&self.systems[&handle]);
        let cells = system.cells;
        let arguments: Vec<Node> = self.items(list).skip(cells.unknowns).collect();
        let mut gradient = Gradient::new();
        for (argument, sensitivities) in arguments.iter().zip(&system.sensitivities) {
            let Some(of_argument) = known.get(argument) else { continue };
            let sensitivity =
                self.import(&system.graph, sensitivities[usize::from(unknown)], |graph, symbol| {
                    match cell_of(symbol).checked_sub(cells.argument(0)) {
                        Some(argument) => arguments[argument],
                        None => {
                            let unknown = cell_of(symbol) - cells.point(0);
                            graph.add_node(Op::Root(handle, unknown as u16, list))
                        }
                    }
                });
            for (&variable, &slope) in of_argument {
                let change = self.mul(sensitivity, slope);
                let total = self.sum(gradient.get(&variable).copied(), Some(change));
                gradient.extend(total.map(|total| (variable, total)));
            }
        }
        gradient
    }
}
