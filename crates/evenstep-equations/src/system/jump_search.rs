//! Looks numerically for a jump in a piecewise expression.
//!
//! It varies the time, one state or one input, and holds the rest still. Where a branch changes, it
//! finds the two sides by bisection, and compares their values. It can miss a jump that needs the
//! other variables to lie in a narrow range.

use std::f64::consts::TAU;
use std::iter::successors;

use super::System;
use crate::graph::{Op, Plan, Symbol, Unary};

/// A variable is moved by distances that double, from the inverse of this up to this.
const FURTHEST: f64 = (1 << 30) as f64;
/// A branch that keeps changing, such as that of `mod(t, 1)`, is followed only this many times.
const MAX_CHANGES: u32 = 4;
/// A jump is put down to rounding if it is under the first share of the change nearby, or under the
/// second of the value itself.
const SHARE_OF_CHANGE: f64 = 1e-6;
const SHARE_OF_VALUE: f64 = 1e-13;
/// Where that change is sampled, as parts of the distance moved. They are not round numbers, which
/// would fall on the zeros of a periodic wave.
const NEARBY: [f64; 2] = [-0.193, 0.271];
/// In time, it is sampled over at least this part of the clock's reading. The rounding that is then
/// allowed is the change over about a hundred neighbouring doubles.
const LEAST_OF_CLOCK: f64 = 1e-7;
/// The slope before a jump is taken over this part of the variable's size.
const NUDGE: f64 = 1e-11;
/// The sizes at which the other variables are held in turn, since `t > 1 and x < 0` needs both to move.
const HELD_SIZES: [f64; 3] = [1.0, 1e6, -1e6];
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
    /// One of [`HELD_SIZES`].
    held_size: f64,
    /// Scratch, by node.
    values: Vec<f64>,
    evaluations: usize,
}

impl<'a> JumpSearch<'a> {
    pub fn new(system: &'a System, slots: &'a [f64], start_time: f64) -> JumpSearch<'a> {
        JumpSearch { system, slots, start_time, held_size: 1.0, values: Vec::new(), evaluations: 0 }
    }

    /// The plan's roots are an expression, and then its branches, which may read other variables too.
    pub fn find(&mut self, plan: &Plan, variable: Symbol, has_others: bool) -> Option<Jump> {
        // No run goes back before its start.
        let directions: &[f64] = if variable == Symbol::Time { &[1.0] } else { &[1.0, -1.0] };
        let held_sizes = if has_others { &HELD_SIZES[..] } else { &HELD_SIZES[..1] };
        held_sizes.iter().find_map(|&size| {
            self.held_size = size;
            directions.iter().find_map(|&direction| self.along(plan, variable, direction))
        })
    }

    /// The first jump that moving one variable in one direction meets.
    fn along(&mut self, plan: &Plan, variable: Symbol, direction: f64) -> Option<Jump> {
        let origin = self.value_of(variable, 1.0);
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
                let is_rounding = size.abs() <= self.rounding(plan, variable, &after, distance);
                let is_wrap = near.changed(&after).any(|branch| self.is_turn(plan, branch, size))
                    && self.runs_against(plan, variable, &near, &after);
                if !(is_rounding || is_wrap || size.is_nan()) {
                    // Just after 0 comes 5e-324, which would be no help in a message.
                    let at = if after.at.is_normal() { after.at } else { 0.0 };
                    return Some(Jump { at, size });
                }
                near.changed(&after).for_each(|branch| changes[branch] += 1);
                near = after;
            }
            near = far;
        }
        None
    }

    /// The largest jump that is put down to rounding, at a sample that is about `distance` from the origin.
    fn rounding(&mut self, plan: &Plan, variable: Symbol, sample: &Sample, distance: f64) -> f64 {
        // A clock may start anywhere, so its reading is no measure of what is near.
        let part_of_reading = if variable == Symbol::Time { LEAST_OF_CLOCK } else { 1.0 };
        let reach = distance.max(part_of_reading * sample.at.abs());
        let [before, after] =
            NEARBY.map(|part| self.sample(plan, variable, sample.at + part * reach).value);
        let change = (before - sample.value).abs().max((after - sample.value).abs());
        (SHARE_OF_CHANGE * change).max(SHARE_OF_VALUE * sample.value.abs())
    }

    /// Whether a jump goes against the slope that led up to it. That of an angle that wraps does, and
    /// that of a staircase does not.
    fn runs_against(
        &mut self,
        plan: &Plan,
        variable: Symbol,
        near: &Sample,
        after: &Sample,
    ) -> bool {
        let back = (NUDGE * near.at.abs().max(1.0)).copysign(near.at - after.at);
        let earlier = self.sample(plan, variable, near.at + back);
        (near.value - earlier.value) * (after.value - near.value) < 0.0
    }

    /// Whether a `floor`, as in `wrap` or `mod`, makes a jump of a whole turn, in radians or degrees.
    /// An angle that wraps so has not moved.
    fn is_turn(&self, plan: &Plan, branch: usize, size: f64) -> bool {
        let is_turn = |turn: &f64| (size.abs() / turn - 1.0).abs() < SHARE_OF_CHANGE;
        let op = self.system.graph.op(plan.roots()[1 + branch]);
        matches!(op, Op::Unary(Unary::Floor, _)) && [TAU, 360.0].iter().any(is_turn)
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
        let symbol =
            |symbol| if symbol == variable { at } else { self.value_of(symbol, self.held_size) };
        let mut results = self.system.graph.evaluate_in(&mut values, plan, 0.0, symbol);
        self.values = values;
        self.evaluations += plan.size();
        Sample { at, value: results.remove(0), branches: results }
    }

    /// Where a symbol stands while another is moved. A state has an arbitrary value of about this
    /// `size`, as its initial one is often 0, which would hide the jump of the mass in `(m*v)'`.
    fn value_of(&self, symbol: Symbol, size: f64) -> f64 {
        let arbitrary = |index: u32| size * (INVERSE_GOLDEN_RATIO * f64::from(index + 1)).fract();
        match symbol {
            Symbol::Parameter(index) => self.slots[index as usize],
            Symbol::Initial(state) => self.slots[self.system.initial_slot(state)],
            Symbol::Time | Symbol::InnerTime => self.start_time + (size.abs() - 1.0),
            Symbol::Rest(_) => 0.0,
            Symbol::State(index) => arbitrary(index),
            // The 1 keeps each apart from the state that has the same index.
            Symbol::Input(index) | Symbol::Highest(index) | Symbol::Deferred(index) => {
                1.0 + arbitrary(index)
            }
        }
    }
}
