//! Looks numerically for a jump in a piecewise expression.
//!
//! It varies the time, one state or one input, and holds the rest still. Where a branch changes, it
//! finds the two sides by bisection, and compares their values. So it can miss a jump that needs two
//! variables to move, or a branch that changes and changes back between two samples.

use std::f64::consts::TAU;
use std::iter::successors;

use super::System;
use crate::graph::{Plan, Symbol};

/// A variable is moved by distances that double, from the inverse of this up to this.
const FURTHEST: f64 = (1 << 30) as f64;
/// A branch that keeps changing, such as that of `mod(t, 1)`, is followed only this many times.
const MAX_CHANGES: u32 = 4;
/// A smaller jump, as a share of the values nearby, is put down to rounding.
const NEGLIGIBLE_JUMP: f64 = 1e-6;
/// After evaluating so many nodes, a search finds no more jumps. Only models of very many like
/// elements reach it.
const MAX_EVALUATIONS: usize = 20_000_000;
/// The fractional parts of its multiples spread evenly, and no two are alike.
const INVERSE_GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

pub struct Jump {
    /// The value of the variable that was moved.
    pub at: f64,
    /// The change in the expression as that variable rises.
    pub size: f64,
}

/// An expression and its branches, with one variable moved to `at`.
#[derive(Clone)]
struct Sample {
    at: f64,
    value: f64,
    branches: Vec<f64>,
}

impl Sample {
    /// The branches on which the two differ. One that is NaN says nothing.
    fn changed<'a>(&'a self, other: &'a Sample) -> impl Iterator<Item = usize> {
        let pairs = self.branches.iter().zip(&other.branches).enumerate();
        pairs.filter(|(_, (own, other))| (*own - *other).abs() > 0.0).map(|(branch, _)| branch)
    }

    /// Whether they differ on a branch that is still followed. `changes` counts those of each so far.
    fn differs(&self, other: &Sample, changes: &[u32]) -> bool {
        self.changed(other).any(|branch| changes[branch] < MAX_CHANGES)
    }
}

/// For one run. All its searches share one budget of evaluations.
pub struct JumpSearch<'a> {
    system: &'a System,
    slots: &'a [f64],
    start_time: f64,
    /// Scratch, by node.
    values: Vec<f64>,
    evaluations: usize,
}

impl<'a> JumpSearch<'a> {
    pub fn new(system: &'a System, slots: &'a [f64], start_time: f64) -> JumpSearch<'a> {
        JumpSearch { system, slots, start_time, values: Vec::new(), evaluations: 0 }
    }

    /// The plan's roots are an expression, and then the branch of each of its jumps.
    pub fn find(&mut self, plan: &Plan, variable: Symbol) -> Option<Jump> {
        // No run goes back before its start.
        let directions: &[f64] = if variable == Symbol::Time { &[1.0] } else { &[1.0, -1.0] };
        directions.iter().find_map(|&direction| self.along(plan, variable, direction))
    }

    /// The first jump that moving one variable in one direction meets.
    fn along(&mut self, plan: &Plan, variable: Symbol, direction: f64) -> Option<Jump> {
        let origin = self.value_of(variable);
        let mut near = self.sample(plan, variable, origin);
        let mut changes = vec![0; near.branches.len()];
        let distances = successors(Some(1.0 / FURTHEST), |distance| Some(2.0 * distance));
        for distance in distances.take_while(|&distance| distance <= FURTHEST) {
            if self.evaluations > MAX_EVALUATIONS {
                return None;
            }
            let far = self.sample(plan, variable, origin + direction * distance);
            while near.differs(&far, &changes) {
                let mut after = far.clone();
                self.bisect(plan, variable, &mut near, &mut after, &changes);

                let size = direction * (after.value - near.value);
                let nearby = [-0.25, 0.25]
                    .map(|part| self.sample(plan, variable, after.at + part * distance).value);
                if is_real_jump(size, nearby) {
                    return Some(Jump { at: after.at, size });
                }
                near.changed(&after).for_each(|branch| changes[branch] += 1);
                near = after;
            }
            near = far;
        }
        None
    }

    /// Closes in on a change of branch, until the samples on its two sides are neighbouring doubles.
    fn bisect(
        &mut self,
        plan: &Plan,
        variable: Symbol,
        before: &mut Sample,
        after: &mut Sample,
        changes: &[u32],
    ) {
        loop {
            let middle = before.at.midpoint(after.at);
            if middle == before.at || middle == after.at {
                return;
            }
            let middle = self.sample(plan, variable, middle);
            if before.differs(&middle, changes) { *after = middle } else { *before = middle }
        }
    }

    fn sample(&mut self, plan: &Plan, variable: Symbol, at: f64) -> Sample {
        let mut values = std::mem::take(&mut self.values);
        let symbol = |symbol| if symbol == variable { at } else { self.value_of(symbol) };
        let mut results = self.system.graph.evaluate_in(&mut values, plan, 0.0, symbol);
        self.values = values;
        self.evaluations += plan.size();
        Sample { at, value: results.remove(0), branches: results }
    }

    /// Where a symbol stands while another is moved. A state has an arbitrary value, as its initial
    /// one is often 0, which would hide the jump of the mass in `(m*v)'`.
    fn value_of(&self, symbol: Symbol) -> f64 {
        let arbitrary = |index: u32| (INVERSE_GOLDEN_RATIO * f64::from(index + 1)).fract();
        match symbol {
            Symbol::Parameter(index) => self.slots[index as usize],
            Symbol::Initial(state) => self.slots[self.system.initial_slot(state)],
            Symbol::Time | Symbol::InnerTime => self.start_time,
            Symbol::Rest(_) => 0.0,
            Symbol::State(index) => arbitrary(index),
            // The 1 keeps each apart from the state that has the same index.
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
