//! Functions of a system's state together with their Jacobian by the state.
//!
//! Kalman filters need them for their rates and measurements, and `check` needs them to judge
//! stability. The Jacobian is symbolic and sparse: only the entries that can be nonzero are
//! computed.

use evenstep_core::internal::Real;
use evenstep_tape::{Backend, Circuit, Lanes, Place, Runner, stores_of, varies};

use crate::discrete::{Leaf, SignalExpression};
use crate::graph::{Graph, Node, Op, Plan, Symbol, reads};
use crate::problem::Result;
use crate::system::System;

/// States are in the order of the signals, not of the layout.
#[derive(Clone, Debug)]
pub struct Linearised {
    graph: Graph,
    /// The values, and then the entries of the Jacobian.
    plan: Plan,
    states: usize,
    /// The row (a value) and the column (a state) of each entry that can be nonzero.
    pattern: Vec<(usize, usize)>,
    /// The outside signals that it reads, and the input that stands for each.
    signals: Vec<String>,
    inputs: Vec<u32>,
}

/// Where a [`Linearised`] is evaluated.
#[derive(Clone, Copy)]
pub struct Point<'a, R> {
    pub parameters: &'a [R],
    pub t: R,
    pub state: &'a [R],
    pub initial_state: &'a [R],
    /// As [`Linearised::signals`] lists them.
    pub signals: &'a [R],
}

impl System {
    pub fn linearised_rates(&self) -> Result<Linearised> {
        let (graph, rates) = self.rates();
        let rates = self.arrangement.places.iter().map(|&place| rates[place]).collect();
        Linearised::new(self, graph, rates, Vec::new())
    }

    pub fn linearised_signals(&self, signals: &[usize]) -> Result<Linearised> {
        let mut graph = self.graph.clone();
        let roots = signals.iter().map(|&signal| self.node_of_signal(&mut graph, signal)).collect();
        Linearised::new(self, graph, roots, Vec::new())
    }

    /// Linearises expressions of the system's signals. A name means the system's own signal if it
    /// has one, unless it is in the list beside the expression.
    pub fn linearised_expressions(
        &self,
        expressions: &[(&SignalExpression, &[String])],
    ) -> Result<Linearised> {
        let mut graph = self.graph.clone();
        let mut others = Vec::<String>::new();
        let mut roots = Vec::new();
        for (expression, outside) in expressions {
            roots.push(graph.import(
                &expression.graph,
                expression.plan.roots()[0],
                |graph, symbol| {
                    let Leaf::Signal(name) = expression.leaf(symbol) else {
                        return graph.symbol(symbol);
                    };
                    match self.signals().iter().position(|own| own == name) {
                        Some(own) if !outside.iter().any(|other| other == name) => {
                            self.node_of_signal(graph, own)
                        }
                        _ => {
                            others.push(name.to_owned());
                            graph.symbol(Symbol::Input(
                                (self.inputs().len() + others.len() - 1) as u32,
                            ))
                        }
                    }
                },
            ));
        }
        Linearised::new(self, graph, roots, others)
    }
}

impl Linearised {
    /// `others` name the inputs that follow the system's own.
    fn new(
        system: &System,
        mut graph: Graph,
        mut roots: Vec<Node>,
        others: Vec<String>,
    ) -> Result<Linearised> {
        let input = |symbol| if let Symbol::Input(input) = symbol { Some(input) } else { None };
        let inputs: Vec<u32> =
            graph.symbols(&roots, reads::STATE).into_iter().filter_map(input).collect();
        let names: Vec<&String> =
            system.inputs().iter().map(|input| &input.name).chain(&others).collect();
        let jacobian = graph.jacobian(&roots);
        let pattern = jacobian.iter().map(|entry| (entry.row, entry.state)).collect();
        roots.extend(jacobian.iter().map(|entry| entry.derivative));
        graph.check_size(&(0..0))?;
        Ok(Linearised {
            plan: graph.plan(roots),
            graph,
            states: system.layout().states,
            pattern,
            signals: inputs.iter().map(|&input| names[input as usize].clone()).collect(),
            inputs,
        })
    }

    /// The outside signals that it reads. One may be listed twice.
    pub fn signals(&self) -> &[String] {
        &self.signals
    }

    /// Whether a value has a derivative by some state that can be nonzero.
    pub fn has_gradient(&self, value: usize) -> bool {
        self.pattern.iter().any(|entry| entry.0 == value)
    }

    /// Whether a value depends on any state, if only through a jump.
    pub fn reads_state(&self, value: usize) -> bool {
        let read = self.graph.reachable(&self.plan.roots()[value..=value], reads::STATE);
        read.into_iter().any(|node| matches!(self.graph.op(node), Op::Symbol(Symbol::State(_))))
    }

    /// The row (a value) and the column (a state) of each entry that can be nonzero.
    pub fn pattern(&self) -> &[(usize, usize)] {
        &self.pattern
    }

    /// Roughly how many operations it takes.
    pub fn operations(&self) -> usize {
        self.plan.size()
    }

    /// The values, and then the entries of the Jacobian. Given wires, it records them.
    pub fn evaluate<R: Real>(&self, at: Point<R>) -> Vec<R> {
        self.graph.evaluate(&self.plan, at.t, |symbol| match symbol {
            Symbol::Parameter(index) => at.parameters[index as usize],
            Symbol::Time | Symbol::InnerTime => at.t,
            Symbol::State(state) => at.state[state as usize],
            Symbol::Initial(state) => at.initial_state[state as usize],
            Symbol::Input(input) => {
                at.signals[self.inputs.iter().take_while(|&&other| other != input).count()]
            }
            Symbol::Rest(_) => at.t.constant(0.0),
            Symbol::Highest(_) | Symbol::Deferred(_) => {
                unreachable!("the equations are solved for these")
            }
        })
    }

    pub fn compile(&self, parameters: &[f64], backend: Backend) -> Evaluator {
        let circuit = Circuit::default();
        let states = self.states;
        let slots = circuit.load_all(Place::Input, parameters.len(), varies::NEVER);
        let given =
            circuit.load_all(Place::Input, 1 + 2 * states + self.inputs.len(), varies::WITH_STATE);
        let values = self.evaluate(Point {
            parameters: &slots,
            t: given[0],
            state: &given[1..][..states],
            initial_state: &given[1 + states..][..states],
            signals: &given[1 + 2 * states..],
        });
        let routine = circuit.routine(&stores_of(Place::Output, &values), 0).0;
        Evaluator {
            runner: Runner::new(&routine, Lanes::One, 1, backend, &[parameters.to_vec()]),
            given: vec![0.0; given.len()],
            results: vec![0.0; values.len()],
            pattern: self.pattern.clone(),
            states,
        }
    }
}

/// A [`Linearised`], compiled for one set of parameters.
#[derive(Debug)]
pub struct Evaluator {
    runner: Runner,
    /// The time, the state, the initial state and the signals.
    given: Vec<f64>,
    results: Vec<f64>,
    pattern: Vec<(usize, usize)>,
    states: usize,
}

impl Evaluator {
    pub fn set_initial(&mut self, state: &[f64]) {
        self.given[1 + self.states..][..self.states].copy_from_slice(state);
    }

    /// As [`Linearised::signals`] lists them.
    pub fn signals_mut(&mut self) -> &mut [f64] {
        &mut self.given[1 + 2 * self.states..]
    }

    /// The values.
    pub fn evaluate(&mut self, t: f64, state: &[f64]) -> &[f64] {
        self.given[0] = t;
        self.given[1..][..self.states].copy_from_slice(state);
        self.runner.run(0, &self.given, &mut self.results, 1);
        self.values()
    }

    /// The last values.
    pub fn values(&self) -> &[f64] {
        &self.results[..self.results.len() - self.pattern.len()]
    }

    /// The row, the column and the value of each entry of the Jacobian, as last evaluated.
    pub fn jacobian(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let jacobian = &self.results[self.results.len() - self.pattern.len()..];
        self.pattern
            .iter()
            .zip(jacobian)
            .map(|(&(value, state), &derivative)| (value, state, derivative))
    }
}
