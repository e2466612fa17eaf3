//! Refuses a prime on an expression that jumps.
//!
//! The derivative of a jump is an impulse, which the chain rule leaves out. With `road` a step,
//! `x'' = road' - x'` would then never move. Yet `if(t < 1, t, 1)` is continuous, and whether the
//! pieces of such a formula meet can depend on the parameters. So the test is numerical, and each
//! run makes it as it starts, with `jump_search`.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use evenstep_diagnostics::rounded;

use super::System;
use super::jump_search::{Jump, JumpSearch};
use crate::graph::{Graph, Node, Op, Plan, PrimedExpression, Symbol, reads};
use crate::problem::{Problem, Result};

/// The expressions under primes that are made of pieces.
#[derive(Clone, Debug)]
pub struct PiecewisePrimes {
    primes: Vec<PiecewisePrime>,
    /// The parameters and initial values that they read.
    constants: Plan,
    /// The constants and then the start time of the last run in which no jump was found. Most members
    /// of a sweep have the same, and so need no search of their own.
    last_accepted: Arc<Mutex<Vec<f64>>>,
}

#[derive(Clone, Debug)]
struct PiecewisePrime {
    /// The expression, and then its branches.
    plan: Plan,
    /// What the branches read.
    variables: Vec<Symbol>,
    span: Range<usize>,
}

impl PiecewisePrimes {
    pub fn new(graph: &mut Graph, primed: Vec<PrimedExpression>) -> PiecewisePrimes {
        let mut primes = Vec::new();
        let mut expressions = Vec::new();
        for PrimedExpression { expression, span } in primed {
            let branches = graph.branches_and_turns(expression);
            if branches.is_empty() {
                continue;
            }
            let variables = graph.symbols(&branches, reads::STATE | reads::TIME);
            let plan = graph.plan([&[expression], &branches[..]].concat());
            primes.push(PiecewisePrime { plan, variables, span });
            expressions.push(expression);
        }
        let mut constants = graph.reachable(&expressions, reads::ANYTHING);
        constants.retain(|&node| matches!(graph.op(node), Op::Symbol(_)) && graph.is_fixed(node));
        PiecewisePrimes { primes, constants: graph.plan(constants), last_accepted: Arc::default() }
    }
}

impl System {
    /// Fails if a primed expression jumps, in a run that has these `slots` and starts at `t`.
    pub(super) fn refuse_impulses(&self, slots: &[f64], t: f64) -> Result<()> {
        let PiecewisePrimes { primes, constants, last_accepted } = &self.piecewise_primes;
        if primes.is_empty() {
            return Ok(());
        }
        let mut given = self.evaluate(&self.graph, constants, slots, &[], t);
        given.push(t);
        let mut last_accepted = last_accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if *last_accepted == given {
            return Ok(());
        }

        let mut search = JumpSearch::new(self, slots, t);
        for prime in primes {
            for &variable in &prime.variables {
                if let Some(name) = self.name_to_vary(variable)
                    && let Some(jump) =
                        search.find(&prime.plan, variable, prime.variables.len() > 1)
                {
                    return Err(self.impulse(prime, name, &jump));
                }
            }
        }
        *last_accepted = given;
        Ok(())
    }

    /// The name of a symbol, if the search should vary it. A discrete state is left out: only events
    /// change it, and an event says for itself which other states jump with it.
    fn name_to_vary(&self, symbol: Symbol) -> Option<&str> {
        match symbol {
            Symbol::Time => Some("t"),
            Symbol::State(state) if self.is_continuous(state as usize) => {
                Some(&self.signals[state as usize])
            }
            Symbol::Input(input) => Some(&self.inputs()[input as usize].name),
            _ => None,
        }
    }

    fn impulse(&self, prime: &PiecewisePrime, variable: &str, jump: &Jump) -> Problem {
        let message = format!(
            "this prime is on something that jumps by {} at {variable} = {}, where its rate \
             would be an impulse",
            rounded(jump.size, 3),
            rounded(jump.at, 6)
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
