//! Lists the equations of a steady state, with the unknowns that they settle.

use std::collections::{HashMap, HashSet};

use evenstep_core::internal::Random;
use evenstep_diagnostics::{Error, Result};
use evenstep_tape::{Branches, Evaluation};

use super::newton::{Condition, Problem, TOLERANCE};
use crate::lowering::StartingPoint;
use crate::model::{Contents, Trimming};
use crate::model_function::{Assignment, Filter, ModelFunction, Quaternion};

/// How far from 1 the squared length of a quaternion that was typed in may be.
const NEARLY_UNIT: f64 = 0.02;

/// How much of a model is made steady. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// The plant, the holds, and all that those read.
    Core,
    AllBlocks,
    /// With the positions that nothing reads, which may keep moving at a steady speed.
    Everything,
}

/// Some variables, and the conditions that settle them.
struct Group {
    variables: Vec<usize>,
    conditions: Vec<Condition>,
    scope: Scope,
}

pub struct Conditions<'a> {
    function: &'a ModelFunction,
    trimming: &'a Trimming,
    /// The first are those of the states, in order.
    groups: Vec<Group>,
    /// By variable, whether it keeps its value in the guess.
    is_fixed: Vec<bool>,
    pub guess: Vec<f64>,
}

impl<'a> Conditions<'a> {
    pub fn list(
        model: &Contents,
        trimming: &'a Trimming,
        function: &'a ModelFunction,
    ) -> Result<Conditions<'a>> {
        let mut listed = Conditions {
            function,
            trimming,
            groups: Vec::new(),
            is_fixed: vec![false; function.point.len()],
            guess: function.point.clone(),
        };
        let at_start = function.differentiable.evaluate(&function.point, Branches::AsTheyAre);
        let holds = listed.hold_states(model, &at_start);
        listed.add_states(model, &at_start);
        for quaternion in &function.parts.quaternions {
            listed.keep_length(quaternion, &at_start);
        }
        listed.groups.push(Group { variables: Vec::new(), conditions: holds, scope: Scope::Core });
        listed.add_blocks(&at_start);
        function.parts.filters.iter().for_each(|filter| listed.add_filter(filter));
        let read = listed.widen_core();

        for stage in function.parts.opaque_stages() {
            if stage.is_fmu() || stage.outputs.iter().any(|&cell| read[cell]) {
                let message = format!("a trim cannot see into the block `{}`", stage.block);
                return Err(Error::input(message, "write it as a block of equations"));
            }
        }
        Ok(listed)
    }

    /// Fixes each state that is held at a known value. Returns the conditions of the other holds.
    fn hold_states(&mut self, model: &Contents, at_start: &Evaluation) -> Vec<Condition> {
        let parts = &self.function.parts;
        let mut conditions = Vec::new();
        for (hold, &target) in self.trimming.holds.iter().zip(&parts.expressions) {
            if hold.signal < parts.rates.len()
                && self.function.differentiable.reads(target).is_empty()
            {
                self.guess[hold.signal] = at_start.value(target);
                self.is_fixed[hold.signal] = true;
            } else {
                let failure =
                    format!("`{}` does not reach its held value", model.signals[hold.signal]);
                conditions.push(Condition::equal(parts.signals[hold.signal], target, failure));
            }
        }
        conditions
    }

    fn add_states(&mut self, model: &Contents, at_start: &Evaluation) {
        let ModelFunction { differentiable, names, point, parts } = self.function;
        let system = model.system();
        let is_held = self.is_fixed.clone();
        let all_reads = Vec::from_iter(parts.rates.iter().map(|&rate| differentiable.reads(rate)));
        let read_by_rates = HashSet::<usize>::from_iter(all_reads.iter().flatten().copied());
        for (state, &rate) in parts.rates.iter().enumerate() {
            // A position is a state whose rate is another state, or follows from one that is held. So is
            // any total that no rate reads, such as an odometer's.
            let expansion = at_start.expansion(rate);
            let is_integral = matches!(
                expansion.gradient[..],
                [(other, 1.0)] if other != state && other < parts.rates.len() && expansion.value == point[other]
            );
            let reads = &all_reads[state];
            let is_total = !read_by_rates.contains(&state)
                && reads.iter().any(|&other| other < parts.rates.len());
            let is_position = !reads.contains(&state)
                && (is_total
                    || (is_integral && reads.len() == 1)
                    || reads.iter().any(|&other| is_held[other]));
            self.is_fixed[state] |= system.is_discrete(system.place(state));
            self.groups.push(Group {
                variables: vec![state],
                conditions: vec![Condition::zero(
                    rate,
                    format!("`{}` keeps changing", names[state]),
                )],
                scope: if is_position && !is_held[state] { Scope::Everything } else { Scope::Core },
            });
        }
    }

    /// An attitude's rate is 0 at any length, even at a length of 0, which is no attitude. So a unit
    /// vector that other states only ever turn keeps its length, unless a hold says what that is.
    fn keep_length(&mut self, quaternion: &Quaternion, at_start: &Evaluation) {
        let ModelFunction { differentiable, point, parts, .. } = self.function;
        let Quaternion { name, states, squared_length } = quaternion;
        let first = at_start.value(*squared_length);
        let is_held = states.iter().any(|&state| self.is_fixed[state] && self.guess[state] != 0.0);
        let is_driven =
            differentiable.reads(parts.rates[states[0]]).iter().any(|it| !states.contains(it));
        if is_held || !is_driven || (first - 1.0).abs() > NEARLY_UNIT {
            return;
        }

        // It only turns if, at a random point, its rate is at right angles to it.
        let mut random = Random::new(0, 0, 0);
        let anywhere = Vec::from_iter(point.iter().map(|value| value + random.uniform()));
        let there = differentiable.evaluate(&anywhere, Branches::AsTheyAre);
        let terms = states.iter().map(|&state| anywhere[state] * there.value(parts.rates[state]));
        if terms.clone().sum::<f64>().abs() < TOLERANCE * terms.map(f64::abs).sum::<f64>() {
            let failure = format!("`{name}` does not keep its length");
            let condition = Condition::constant(*squared_length, first, failure);
            self.groups[states[0]].conditions.push(condition);
        }
    }

    fn add_blocks(&mut self, at_start: &Evaluation) {
        let parts = &self.function.parts;
        for stage in &parts.stages {
            for &assignment in &stage.assignments {
                // An integral with no gain keeps whatever it has, and so is no unknown.
                let Assignment { variable, result } = assignment;
                let expansion = at_start.expansion(result);
                self.is_fixed[variable] = expansion.gradient == [(variable, 1.0)]
                    && expansion.value == self.guess[variable];
                self.add_assignment(assignment, &format!("the block `{}`", stage.block));
            }
        }
        for &sample in parts.lines.iter().flat_map(|line| &line.samples) {
            self.guess[sample.variable] = at_start.value(sample.result);
            self.add_assignment(sample, "a sensor");
        }
        for delay in &parts.delays {
            self.guess[delay.variable] = at_start.value(delay.signal);
            self.add_assignment(
                Assignment { variable: delay.variable, result: delay.signal },
                "a delay",
            );
        }
    }

    fn add_assignment(&mut self, assignment: Assignment, owner: &str) {
        self.groups.push(Group {
            variables: vec![assignment.variable],
            conditions: vec![Condition::kept(assignment, format!("{owner} keeps changing"))],
            scope: Scope::AllBlocks,
        });
    }

    /// A filter is steady at any gain if its own rates and its residuals are all 0.
    fn add_filter(&mut self, filter: &Filter) {
        let failure =
            format!("the equations of the filter `{}` disagree with the plant", filter.name);
        let zeros =
            filter.rates_and_residuals().map(|result| Condition::zero(result, failure.clone()));
        let shown = filter.shown.iter().map(|&shown| Condition::kept(shown, failure.clone()));
        self.groups.push(Group {
            variables: filter
                .estimate
                .clone()
                .chain(filter.shown.iter().map(|it| it.variable))
                .collect(),
            conditions: zeros.chain(shown).collect(),
            scope: Scope::AllBlocks,
        });
    }

    /// Adds to the core all that it reads. Returns, by variable, whether it reads that.
    fn widen_core(&mut self) -> Vec<bool> {
        let mut group_of = HashMap::new();
        for (number, group) in self.groups.iter().enumerate() {
            group_of.extend(group.variables.iter().map(|&variable| (variable, number)));
        }
        let mut read = vec![false; self.guess.len()];
        let is_core = |&number: &usize| self.groups[number].scope == Scope::Core;
        let mut pending = Vec::from_iter((0..self.groups.len()).filter(is_core));
        while let Some(number) = pending.pop() {
            let conditions = self.groups[number].conditions.iter();
            let reads = conditions
                .flat_map(|condition| self.function.differentiable.reads(condition.result));
            for variable in Vec::from_iter(reads) {
                read[variable] = true;
                if let Some(&other) = group_of.get(&variable)
                    && std::mem::replace(&mut self.groups[other].scope, Scope::Core) != Scope::Core
                {
                    pending.push(other);
                }
            }
        }
        read
    }

    fn within(&self, scope: Scope) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.scope <= scope)
    }

    /// The states that are not made steady in a scope.
    pub fn states_outside(&self, scope: Scope) -> impl Iterator<Item = usize> {
        (0..self.function.parts.rates.len()).filter(move |&state| self.groups[state].scope > scope)
    }

    pub fn problem(&self, scope: Scope) -> Problem<'a> {
        let parts = &self.function.parts;
        let states = parts.rates.len();
        let settled = self.within(scope).flat_map(|group| group.variables.iter().copied());
        let settled = settled.filter(|&variable| !self.is_fixed[variable]);
        let (mut unknowns, of_blocks): (Vec<_>, Vec<_>) = settled.partition(|&it| it < states);
        unknowns.extend(&parts.parameters);
        unknowns.extend(self.trimming.inputs.iter().map(|input| states + input));
        let named = unknowns.len();
        unknowns.extend(of_blocks);
        Problem {
            function: self.function,
            conditions: self.within(scope).flat_map(|group| group.conditions.clone()).collect(),
            unknowns,
            named,
        }
    }

    /// For a run from this solution. Blocks outside the scope start as they always do.
    pub fn starting_point(&self, scope: Scope, point: &[f64]) -> StartingPoint {
        let parts = &self.function.parts;
        let states = parts.rates.len();
        let mut is_steady = vec![false; point.len()];
        self.within(scope).flat_map(|group| &group.variables).for_each(|&it| is_steady[it] = true);
        let cells = parts.memory.iter().filter(|&&cell| is_steady[cell]);
        let estimate = |filter: &Filter| {
            is_steady[filter.estimate.start].then(|| point[filter.estimate.clone()].to_vec())
        };
        StartingPoint {
            states: point[..states].to_vec(),
            inputs: self
                .trimming
                .inputs
                .iter()
                .map(|&input| (input, point[states + input]))
                .collect(),
            cells: cells.map(|&cell| (cell, point[cell])).collect(),
            estimates: parts.filters.iter().map(estimate).collect(),
        }
    }
}
