//! Evaluates the initial values, and makes the checks that need the parameters' values.
//!
//! [`StartPlan`] is prepared once, with the system. [`System::start`] evaluates it for each run,
//! and refuses an initial value that is not finite or a mass matrix that is singular.

use std::ops::Range;

use evenstep_core::internal::Real;

use super::System;
use crate::graph::{Graph, Node, Op, Plan, Symbol, reads};
use crate::inputs::Input;
use crate::problem::{Problem, Result};
use crate::solver::Divisor;

/// The values that stay fixed through one run.
#[derive(Clone, Debug)]
pub struct Start {
    /// The parameters, then the initial state in layout order.
    pub(crate) slots: Vec<f64>,
    parameters: usize,
}

impl Start {
    pub fn slots(&self) -> &[f64] {
        &self.slots
    }

    pub fn parameters(&self) -> &[f64] {
        &self.slots[..self.parameters]
    }

    pub fn state(&self) -> &[f64] {
        &self.slots[self.parameters..]
    }

    pub fn state_mut(&mut self) -> &mut [f64] {
        &mut self.slots[self.parameters..]
    }
}

#[derive(Clone, Debug)]
pub struct StartPlan {
    /// Reads parameters, inputs and time only.
    initial: Plan,
    initial_spans: Vec<Range<usize>>,
    divisors: Vec<Divisor>,
    /// The divisors, then the bounds on their rounding.
    pivots: Plan,
    /// What Newton's method finds, and the places of those equations.
    roots: Plan,
    root_spans: Vec<Range<usize>>,
}

impl StartPlan {
    pub fn new(
        graph: &mut Graph,
        signals: &[String],
        initial: &[Node],
        initial_spans: Vec<Range<usize>>,
        divisors: Vec<Divisor>,
        roots: Vec<(Node, Range<usize>)>,
    ) -> Result<StartPlan> {
        // An initial value may read other states, and then means their initial values.
        let started = |symbol| match symbol {
            Symbol::State(state) | Symbol::Initial(state) => Some(state as usize),
            _ => None,
        };
        let resolved =
            graph.substitute(initial, |symbol| started(symbol).map(|state| initial[state]));
        let resolved = resolved.map_err(|symbol| {
            let state = started(symbol).unwrap_or_default();
            let message = format!("circular definition: `{}(0)` depends on itself", signals[state]);
            Problem::new(&initial_spans[state], message, "give it in numbers and parameters")
        })?;

        // Plan the pivots, with a bound on the rounding error of each.
        let pivots: Vec<Node> = divisors.iter().map(|divisor| divisor.node).collect();
        let bounds = graph.rounding_bounds(&pivots, reads::ANYTHING);
        let pivots = graph.plan([pivots, bounds].concat());
        let (roots, root_spans) = roots.into_iter().unzip();
        let roots = graph.plan(roots);
        Ok(StartPlan {
            initial: graph.plan(resolved),
            initial_spans,
            divisors,
            pivots,
            roots,
            root_spans,
        })
    }
}

impl System {
    /// Whether Newton's method finds any of its unknowns.
    pub fn has_nonlinear_solve(&self) -> bool {
        !self.start.root_spans.is_empty()
    }

    /// The inputs that initial values read, each with the place of such a value.
    pub fn read_at_start(&self) -> Vec<Input> {
        let plan = &self.start;
        let mut read = Vec::new();
        if self.inputs().is_empty() {
            return read;
        }
        for (&root, span) in plan.initial.roots().iter().zip(&plan.initial_spans) {
            for node in self.graph.reachable(&[root], reads::STATE) {
                if let Op::Symbol(Symbol::Input(input)) = self.graph.op(node) {
                    read.push(Input {
                        name: self.inputs()[input as usize].name.clone(),
                        span: span.clone(),
                    });
                }
            }
        }
        read
    }

    /// The initial values in the order of the signals, with no checks.
    pub fn initial_values<R: Real>(&self, parameters: &[R], inputs: &[R], t: R) -> Vec<R> {
        self.evaluate(&self.graph, &self.start.initial, parameters, inputs, t)
    }

    /// Evaluates the initial values at time `t`, and checks that the equations can be solved there.
    /// An input that is not yet known is NaN.
    pub fn start(&self, parameters: &[f64], inputs: &[f64], t: f64) -> Result<Start> {
        let plan = &self.start;

        // Evaluate the initial values, and put them in layout order.
        let initial = self.initial_values(parameters, inputs, t);
        let mut slots = [parameters, &initial].concat();
        for (state, &value) in initial.iter().enumerate() {
            if !value.is_finite() {
                let message = format!("`{}(0)` is {value}", self.signals[state]);
                let help = "an initial value must be finite; check it and the parameters in it";
                return Err(Problem::new(&plan.initial_spans[state], message, help));
            }
            slots[parameters.len() + self.place(state)] = value;
        }
        let start = Start { slots, parameters: parameters.len() };

        self.refuse_impulses(&start.slots, t)?;

        // Refuse a mass or a pivot that is zero there.
        let state = [start.state(), inputs].concat();
        let values = self.evaluate(&self.graph, &plan.pivots, &start.slots, &state, t);
        let (pivots, bounds) = values.split_at(plan.divisors.len());
        for ((divisor, pivot), &bound) in plan.divisors.iter().zip(pivots).zip(bounds) {
            // A pivot no larger than its own rounding error is zero, as far as can be told.
            let noise = if bound.is_finite() { f64::EPSILON * bound } else { 0.0 };
            if pivot.abs() <= noise {
                return Err(divisor.vanishes());
            }
        }

        // Refuse a nonlinear equation that has no solution there, unless it waits for an input.
        let roots = self.evaluate(&self.graph, &plan.roots, &start.slots, &state, t);
        let reads_unknown_input = |root: Node| {
            self.sources_under(&[root]).iter().any(
                |source| matches!(*source, super::Source::Input(input) if inputs[input].is_nan()),
            )
        };
        for ((value, &root), span) in roots.iter().zip(plan.roots.roots()).zip(&plan.root_spans) {
            if value.is_nan() && !reads_unknown_input(root) {
                let message = "Newton's method finds no solution of this equation at the start";
                let help = "check that it has one, and give a first guess such as `u(0) = 1` at \
                            which the equations are not singular";
                return Err(Problem::new(span, message, help));
            }
        }
        Ok(start)
    }
}
