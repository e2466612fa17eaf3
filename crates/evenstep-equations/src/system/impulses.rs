//! Refuses a prime on an expression that jumps.
//!
//! The derivative of a jump is an impulse, which the chain rule leaves out. With `road` a step,
//! `x'' = road' - x'` would then never move. Yet `if(t < 1, t, 1)` is continuous, and whether the
//! pieces of such a formula meet can depend on the parameters. So the test is numerical: it moves
//! the time or one state, finds by bisection where a branch changes, and compares the two sides.

use std::f64::consts::TAU;
use std::iter::successors;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use evenstep_diagnostics::rounded;

use super::System;
use crate::graph::{Graph, Node, Op, Plan, PrimedExpression, Symbol, reads};
use crate::problem::{Problem, Result};

/// A coordinate is moved by distances that double, from the inverse of this up to this.
const FURTHEST: f64 = (1 << 30) as f64;
/// A branch that keeps changing, such as that of `mod(t, 1)`, is followed only this many times.
const CHANGES_OF_A_BRANCH: u32 = 4;
/// A smaller jump, as a share of the values nearby, is put down to rounding.
const NEGLIGIBLE_JUMP: f64 = 1e-6;
/// The most nodes that one test evaluates. Only models of very many like elements reach it.
const MAX_EVALUATIONS: usize = 20_000_000;

/// The expressions under primes that are made of pieces.
#[derive(Clone, Debug)]
pub struct PiecewisePrimes {
    primes: Vec<PiecewisePrime>,
    /// The parameters and initial values that they read.
    constants: Plan,
    /// The start time and the constants that last passed, which most members of a sweep share.
    passed: Arc<Mutex<Vec<f64>>>,
}

#[derive(Clone, Debug)]
struct PiecewisePrime {
    /// The expression, and then the branch of each of its jumps.
    plan: Plan,
    /// What the branches read.
    coordinates: Vec<Symbol>,
    span: Range<usize>,
}

impl PiecewisePrimes {
    pub fn new(graph: &mut Graph, primed: Vec<PrimedExpression>) -> PiecewisePrimes {
        let mut primes = Vec::new();
        let mut expressions = Vec::new();
        for PrimedExpression { expression, span } in primed {
            let branches = graph.branches_under(&[expression]);
            if branches.is_empty() {
                continue;
            }
            let coordinates = graph.symbols(&branches, reads::STATE | reads::TIME);
            let plan = graph.plan([&[expression], &branches[..]].concat());
            primes.push(PiecewisePrime { plan, coordinates, span });
            expressions.push(expression);
        }
        let mut constants: Vec<Node> = graph.reachable(&expressions, reads::ANYTHING);
        constants.retain(|&node| matches!(graph.op(node), Op::Symbol(_)) && graph.is_fixed(node));
        PiecewisePrimes { primes, constants: graph.plan(constants), passed: Arc::default() }
    }
}

impl System {
    /// `slots` are those of a run that starts at `t`.
    pub(super) fn refuse_impulses(&self, slots: &[f64], t: f64) -> Result<()> {
        let PiecewisePrimes { primes, constants, passed } = &self.piecewise_primes;
        if primes.is_empty() {
            return Ok(());
        }
        let mut conditions = self.evaluate(&self.graph, constants, slots, &[], t);
        conditions.push(t);
        let mut passed = passed.lock().unwrap_or_else(PoisonError::into_inner);
        if *passed == conditions {
            return Ok(());
        }

        let mut search =
            Search { system: self, slots, start_time: t, values: Vec::new(), evaluations: 0 };
        for prime in primes {
            for &coordinate in &prime.coordinates {
                let (name, directions) = match coordinate {
                    Symbol::Time => ("t", &[1.0][..]),
                    // An event says for itself which states jump with it.
                    Symbol::State(state) if self.is_discrete(self.place(state as usize)) => {
                        continue;
                    }
                    Symbol::State(state) => (&*self.signals[state as usize], &[1.0, -1.0][..]),
                    Symbol::Input(input) => {
                        (&*self.inputs()[input as usize].name, &[1.0, -1.0][..])
                    }
                    _ => continue,
                };
                for &direction in directions {
                    if let Some(jump) = search.along(&prime.plan, coordinate, direction) {
                        return Err(self.impulse(prime, name, &jump));
                    }
                }
            }
        }
        *passed = conditions;
        Ok(())
    }

    fn impulse(&self, prime: &PiecewisePrime, coordinate: &str, jump: &Jump) -> Problem {
        let message = format!(
            "this prime is on something that jumps by {} at {coordinate} = {}, where its rate \
             would be an impulse",
            rounded(jump.size, 3),
            rounded(jump.place, 6)
        );
        let is_table = |&node: &Node| matches!(self.graph.op(node), Op::Interval(..));
        let help = if prime.plan.order.iter().any(is_table) {
            "a table's slope is continuous if it has `interpolation = \"monotone-cubic\"` and \
             `outside = \"linear\"`"
        } else {
            "write a short ramp for the jump, as in `clamp((t - 1)/0.01, 0, 1)`; or prime only \
             the smooth parts, and give any impulse with `when`"
        };
        Problem::new(&prime.span, message, help)
    }
}

struct Jump {
    /// The value of the coordinate that was moved.
    place: f64,
    size: f64,
}

/// An expression and its branches, with one coordinate moved to `place`.
#[derive(Clone)]
struct Sample {
    place: f64,
    value: f64,
    branches: Vec<f64>,
}

impl Sample {
    /// The branches on which the two differ. One that is NaN says nothing.
    fn changed<'a>(&'a self, other: &'a Sample) -> impl Iterator<Item = usize> {
        let pairs = self.branches.iter().zip(&other.branches).enumerate();
        pairs.filter(|(_, (own, other))| (*own - *other).abs() > 0.0).map(|(branch, _)| branch)
    }
}

struct Search<'a> {
    system: &'a System,
    slots: &'a [f64],
    start_time: f64,
    /// Scratch, by node.
    values: Vec<f64>,
    evaluations: usize,
}

impl Search<'_> {
    /// The first jump that moving one coordinate in one direction meets.
    fn along(&mut self, plan: &Plan, coordinate: Symbol, direction: f64) -> Option<Jump> {
        let origin = self.value_of(coordinate);
        let mut near = self.sample(plan, coordinate, origin);
        let mut changes = vec![0; near.branches.len()];
        let distances = successors(Some(1.0 / FURTHEST), |distance| Some(2.0 * distance));
        for distance in distances.take_while(|&distance| distance <= FURTHEST) {
            if self.evaluations > MAX_EVALUATIONS {
                return None;
            }
            let far = self.sample(plan, coordinate, origin + direction * distance);
            loop {
                let differs = |one: &Sample, other: &Sample| {
                    one.changed(other).any(|branch| changes[branch] < CHANGES_OF_A_BRANCH)
                };
                if !differs(&near, &far) {
                    break;
                }

                // Close in on a change, until its two sides are neighbouring doubles.
                let mut after = far.clone();
                loop {
                    let middle = near.place.midpoint(after.place);
                    if middle == near.place || middle == after.place {
                        break;
                    }
                    let middle = self.sample(plan, coordinate, middle);
                    if differs(&near, &middle) { after = middle } else { near = middle }
                }

                let size = direction * (after.value - near.value);
                let nearby = [-0.25, 0.25]
                    .map(|part| self.sample(plan, coordinate, after.place + part * distance).value);
                if is_real_jump(size, nearby) {
                    return Some(Jump { place: after.place, size });
                }
                near.changed(&after).for_each(|branch| changes[branch] += 1);
                near = after;
            }
            near = far;
        }
        None
    }

    fn sample(&mut self, plan: &Plan, coordinate: Symbol, place: f64) -> Sample {
        let mut values = std::mem::take(&mut self.values);
        let symbol = |symbol| if symbol == coordinate { place } else { self.value_of(symbol) };
        let mut results = self.system.graph.evaluate_in(&mut values, plan, 0.0, symbol);
        self.values = values;
        self.evaluations += plan.size();
        Sample { place, value: results.remove(0), branches: results }
    }

    /// Where a symbol stands while another is moved. A state has an arbitrary value, as its initial
    /// one is often 0, which would hide the jump of the mass in `(m*v)'`.
    fn value_of(&self, symbol: Symbol) -> f64 {
        // Multiples of the golden ratio spread evenly, and no two are alike.
        let arbitrary = |index: u32| (0.618_033_988_749_895 * f64::from(index + 1)).fract();
        match symbol {
            Symbol::Parameter(index) => self.slots[index as usize],
            Symbol::Initial(index) => {
                self.slots[self.system.parameters + self.system.place(index as usize)]
            }
            Symbol::Time | Symbol::InnerTime => self.start_time,
            Symbol::Rest(_) => 0.0,
            Symbol::State(index) => arbitrary(index),
            Symbol::Input(index) | Symbol::Highest(index) | Symbol::Deferred(index) => {
                1.0 + arbitrary(index)
            }
        }
    }
}

/// Whether a jump stands out from the values `nearby`. An angle that wraps by a whole turn, in
/// radians or degrees, has not moved.
fn is_real_jump(size: f64, nearby: [f64; 2]) -> bool {
    let is_turn = [TAU, 360.0].iter().any(|turn| (size.abs() / turn - 1.0).abs() < NEGLIGIBLE_JUMP);
    let scale = nearby[0].abs().max(nearby[1].abs());
    size.abs() > NEGLIGIBLE_JUMP * scale && !is_turn
}
