//! Discrete-time equations: one expression of signals, or a block's definitions with their memory.
//!
//! They have no time derivatives, and are evaluated once each time that their block is called.
//! `previous(z)` is a unit delay. The caller keeps the memory, and supplies each [`Leaf`].

mod definitions;

use evenstep_core::internal::Real;

use crate::flat::Term;
use crate::flatten::{flatten_array, flatten_number};
use crate::graph::{Builder, Graph, Node, Op, Plan, Symbol, reads};
use crate::inputs::{Externals, Input, Inputs};
use crate::problem::Result;
use crate::scope::ParameterScope;
use crate::shape::Array;
use definitions::SymbolTable;

/// Something that the equations read, and that the caller supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf<'a> {
    Parameter(usize),
    Time,
    Signal(&'a str),
    /// An outside signal's starting value, which is its `previous` at the first call by default.
    Starting(&'a str),
    /// 0 at the first call, and then 1.
    HasRun,
    /// One of [`DiscreteEquations::remembered`], as the last call left it.
    Memory(usize),
}

/// The checked equations of a block, or one expression.
#[derive(Clone, Debug)]
pub struct DiscreteEquations {
    pub(crate) graph: Graph,
    pub(crate) plan: Plan,
    names: Vec<String>,
    remembered: Vec<String>,
    inputs: Inputs,
    /// The signals under some `diff`.
    differentiated: Vec<Input>,
}

/// One expression of parameters, time and signals, such as a PID block's `setpoint`. It is the case
/// of a single value with no name and no memory.
pub type SignalExpression = DiscreteEquations;

impl DiscreteEquations {
    pub fn number(value: f64) -> SignalExpression {
        let mut builder = Builder::default();
        let root = builder.graph.number(value);
        DiscreteEquations::new(builder, vec![root], Vec::new(), Inputs::default())
    }

    /// One expression. A name among the `externals` shadows a parameter.
    pub fn parse(
        text: &str,
        parameters: &ParameterScope,
        externals: &dyn Externals,
    ) -> Result<SignalExpression> {
        let (flat, root) = flatten_number(text, parameters, externals)?;
        SignalExpression::of(flat.term(root), parameters, externals)
    }

    /// An expression of any shape, as one for each element.
    pub fn parse_array(
        text: &str,
        parameters: &ParameterScope,
        externals: &dyn Externals,
    ) -> Result<Array<SignalExpression>> {
        let (flat, Array { shape, elements }) = flatten_array(text, parameters, externals)?;
        let element = |root| SignalExpression::of(flat.term(root), parameters, externals);
        Ok(Array { shape, elements: elements.into_iter().map(element).collect::<Result<_>>()? })
    }

    fn of(
        term: Term,
        parameters: &ParameterScope,
        externals: &dyn Externals,
    ) -> Result<SignalExpression> {
        let mut builder = Builder::default();
        let mut symbols = SymbolTable::new(parameters, externals);
        symbols.find_inputs([term]);
        builder.announce([term], &symbols);
        let root = builder.build(term, &symbols)?;
        Ok(DiscreteEquations::new(builder, vec![root], Vec::new(), symbols.inputs))
    }

    fn new(
        builder: Builder,
        roots: Vec<Node>,
        names: Vec<String>,
        inputs: Inputs,
    ) -> DiscreteEquations {
        let under_diff = builder.graph.reachable(&builder.differentiated(), reads::STATE);
        let differentiated =
            under_diff.into_iter().filter_map(|node| match builder.graph.op(node) {
                Op::Symbol(Symbol::Input(input)) => Some(inputs.all()[input as usize].clone()),
                _ => None,
            });
        DiscreteEquations {
            differentiated: differentiated.collect(),
            plan: builder.graph.plan(roots),
            graph: builder.graph,
            names,
            remembered: Vec::new(),
            inputs,
        }
    }

    /// The names of the definitions, in the order in which they are written.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The definitions and outside signals whose values a call leaves for the next.
    pub fn remembered(&self) -> &[String] {
        &self.remembered
    }

    /// The outside signals that it names.
    pub fn inputs(&self) -> &[Input] {
        self.inputs.all()
    }

    /// Those that stand under a `diff`, which takes each to be independent of the others.
    pub fn differentiated(&self) -> &[Input] {
        &self.differentiated
    }

    /// What some of the values read.
    pub fn leaves(&self, values: std::ops::Range<usize>) -> Vec<Leaf<'_>> {
        let leaf = |node| self.graph.op(node).as_symbol().map(|symbol| self.leaf(symbol));
        self.graph
            .reachable(&self.plan.roots()[values], reads::ANYTHING)
            .into_iter()
            .filter_map(leaf)
            .collect()
    }

    /// Some of the values. `any` is any value of the right kind.
    pub fn values<R: Real>(
        &self,
        values: std::ops::Range<usize>,
        any: R,
        leaf: impl Fn(Leaf) -> R,
    ) -> Vec<R> {
        let evaluate = |plan| self.graph.evaluate(plan, any, |symbol| leaf(self.leaf(symbol)));
        match &self.plan.roots()[values] {
            all if all.len() == self.plan.roots().len() => evaluate(&self.plan),
            some => evaluate(&self.graph.plan(some.to_vec())),
        }
    }

    /// The value of an expression, if it reads parameters alone.
    pub fn fixed(&self, parameters: &[f64]) -> Option<f64> {
        let parameter = |leaf: Leaf| {
            if let Leaf::Parameter(index) = leaf { parameters[index] } else { f64::NAN }
        };
        self.graph.is_fixed(self.plan.roots()[0]).then(|| self.values(0..1, 0.0, parameter)[0])
    }

    pub(crate) fn leaf(&self, symbol: Symbol) -> Leaf<'_> {
        let name = |input: u32| self.inputs()[input as usize].name.as_str();
        match symbol {
            Symbol::Parameter(index) => Leaf::Parameter(index as usize),
            Symbol::Time => Leaf::Time,
            Symbol::Input(input) => Leaf::Signal(name(input)),
            Symbol::Initial(input) => Leaf::Starting(name(input)),
            Symbol::State(0) => Leaf::HasRun,
            Symbol::State(slot) => Leaf::Memory(slot as usize - 1),
            _ => unreachable!("only differential equations have these"),
        }
    }
}
