//! Expressions that are evaluated for many things at once: each particle, or each pair.
//!
//! The user's own fields and pair potentials are written so. A name may be a *column*, which has a
//! value for each row. `evaluators::Columns` compiles the expressions.

use std::ops::Range;

use crate::flat::names;
use crate::flatten::flatten_number;
use crate::graph::{
    Binary, Builder, ConstantPart, Graph, LinearPart, Names, Node, Symbol, Unary, reads,
};
use crate::inputs::{Externals, Input, Inputs, WithNoise};
use crate::problem::{Problem, Result};
use crate::scope::ParameterScope;
use crate::shape::NamedArray;
use crate::syntax::Primed;

/// What the names mean, in order of precedence.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Each has a value of its own in every row.
    pub columns: &'a [&'a str],
    pub parameters: &'a ParameterScope,
    /// With `None`, nothing that changes with time can be read. Else `t` can, these signals, and
    /// any name of several parts. They are the same in every row.
    pub signals: Option<&'a [String]>,
}

impl Externals for Scope<'_> {
    fn contains(&self, name: &str) -> bool {
        let is_signal =
            |signals: &[String]| name.contains('.') || Externals::contains(&signals, name);
        self.columns.contains(&name)
            || (!self.parameters.contains(name) && self.signals.is_some_and(is_signal))
    }

    fn known(&self) -> Vec<String> {
        let columns = self.columns.iter().map(ToString::to_string);
        columns.chain(self.signals.unwrap_or_default().iter().cloned()).collect()
    }

    fn array(&self, name: &str) -> Option<NamedArray> {
        self.signals.filter(|_| !self.columns.contains(&name))?.array(name)
    }

    fn has_particle_ids(&self) -> bool {
        self.columns.contains(&"id")
    }
}

/// One of a set of [`Expressions`], or something computed from them.
#[derive(Clone, Copy, Debug)]
pub struct Value(pub(crate) Node);

pub struct Expressions<'a> {
    builder: Builder,
    meanings: Meanings<'a>,
}

struct Meanings<'a> {
    scope: Scope<'a>,
    inputs: Inputs,
}

impl<'a> Expressions<'a> {
    pub fn new(scope: Scope<'a>) -> Expressions<'a> {
        let meanings = Meanings { scope, inputs: Inputs::default() };
        Expressions { builder: Builder::default(), meanings }
    }

    pub fn parse(&mut self, text: &str) -> Result<Value> {
        self.parse_at(text, "")
    }

    /// Likewise, for a text whose `noise()` must differ from that at any other `place` in the model.
    pub fn parse_at(&mut self, text: &str, place: &str) -> Result<Value> {
        let meanings = &mut self.meanings;
        let externals = WithNoise { signals: &meanings.scope, place };
        let (flat, root) = flatten_number(text, meanings.scope.parameters, &externals)?;
        let root = flat.term(root);
        for (name, term) in names([root]) {
            let is_signal =
                |signals: &[String]| name.name.contains('.') || signals.contains(&name.to_string());
            if meanings.symbol(name).is_none() && meanings.scope.signals.is_some_and(is_signal) {
                meanings.inputs.add(name, &term.span());
            }
        }
        self.builder.begin_text();
        self.builder.announce([root], meanings);
        self.builder.build(root, meanings).map(Value)
    }

    /// The signals that the expressions read, in the order of their first use.
    pub fn inputs(&self) -> &[Input] {
        self.meanings.inputs.all()
    }

    pub fn column(&mut self, column: usize) -> Value {
        Value(self.builder.graph.symbol(Symbol::State(column as u32)))
    }

    pub fn number(&mut self, number: f64) -> Value {
        Value(self.builder.graph.number(number))
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.graph().value(value.0) == Some(0.0)
    }

    /// Whether they are one expression, or equal numbers.
    pub fn are_equal(&self, a: Value, b: Value) -> bool {
        let number = |value: Value| self.graph().value(value.0);
        a.0 == b.0 || (number(a).is_some() && number(a) == number(b))
    }

    /// A term that is the number 0 is left out.
    pub fn sum(&mut self, a: Value, b: Value) -> Value {
        let term = |value: Value| (!self.is_zero(value)).then_some(value.0);
        let terms = [term(a), term(b)];
        let sum = self.builder.graph.sum(terms[0], terms[1]);
        self.or_zero(sum)
    }

    pub fn product(&mut self, a: Value, b: Value) -> Value {
        Value(self.builder.graph.mul(a.0, b.0))
    }

    pub fn difference(&mut self, a: Value, b: Value) -> Value {
        Value(self.builder.graph.binary(Binary::Sub, a.0, b.0))
    }

    /// −(∂`potential`/∂`column`) / `divisor`.
    pub fn descent(&mut self, potential: Value, column: usize, divisor: Value) -> Value {
        let variable = self.column(column).0;
        let graph = &mut self.builder.graph;
        let gradient = graph.gradients(&[potential.0], reads::STATE, |node, _| node == variable);
        Value(match gradient[0].get(&variable) {
            Some(&slope) => {
                let downhill = graph.unary(Unary::Neg, slope);
                graph.div(downhill, divisor.0)
            }
            None => graph.number(0.0),
        })
    }

    /// Sorts the terms of `value` into multiples of these columns, and the rest.
    pub fn linear_part(&mut self, value: Value, columns: Range<usize>) -> LinearPart<Value> {
        let variables: Vec<Node> = columns.map(|column| self.column(column).0).collect();
        let LinearPart { coefficients, rest } = self.builder.graph.linear_part(value.0, &variables);
        LinearPart {
            coefficients: coefficients.into_iter().map(|node| self.or_zero(node)).collect(),
            rest: self.or_zero(rest),
        }
    }

    /// Sorts the terms of `value` into those that read neither these columns, the time nor a signal,
    /// and the rest. A product such as `c*(wind - vx)` is one term.
    pub fn constant_part(&mut self, value: Value, columns: Range<usize>) -> ConstantPart<Value> {
        let variables: Vec<Node> = columns.map(|column| self.column(column).0).collect();
        let ConstantPart { constant, rest } = self.builder.graph.constant_part(value.0, &variables);
        ConstantPart { constant: self.or_zero(constant), rest: self.or_zero(rest) }
    }

    fn or_zero(&mut self, node: Option<Node>) -> Value {
        node.map_or_else(|| self.number(0.0), Value)
    }

    /// The same functions of a distance, for a column 0 that holds its square.
    pub fn of_square<const N: usize>(&mut self, values: [Value; N]) -> [Value; N] {
        self.builder.graph.of_square(values.map(|value| value.0)).map(Value)
    }

    /// The columns that `values` read.
    pub fn columns_read(&self, values: &[Value]) -> Vec<usize> {
        let column =
            |symbol| if let Symbol::State(column) = symbol { Some(column as usize) } else { None };
        self.symbols(values).filter_map(column).collect()
    }

    /// Whether `values` read the time or a signal.
    pub fn vary_with_time(&self, values: &[Value]) -> bool {
        self.symbols(values).any(|symbol| matches!(symbol, Symbol::Time | Symbol::Input(_)))
    }

    /// Fails if what was computed from the expressions outgrew the graph's limits.
    pub fn check_size(&self) -> Result<()> {
        self.graph().check_size(&(0..0))
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.builder.graph
    }

    pub(crate) fn column_count(&self) -> usize {
        self.meanings.scope.columns.len()
    }

    fn symbols(&self, values: &[Value]) -> impl Iterator<Item = Symbol> {
        let roots: Vec<Node> = values.iter().map(|value| value.0).collect();
        let symbol = |node| self.graph().op(node).as_symbol();
        self.graph().reachable(&roots, reads::ANYTHING).into_iter().filter_map(symbol)
    }
}

impl Names for Meanings<'_> {
    fn symbol(&self, name: Primed) -> Option<Symbol> {
        let Scope { columns, parameters, signals } = self.scope;
        match columns.iter().position(|&column| column == name.name && name.primes == 0) {
            Some(column) => Some(Symbol::State(column as u32)),
            None if name == (Primed { name: "t", primes: 0 }) && signals.is_some() => {
                Some(Symbol::Time)
            }
            None => parameters.symbol(name).or_else(|| self.inputs.symbol(name)),
        }
    }

    fn definition(&self, name: Primed, span: &Range<usize>) -> Result<Node> {
        let Scope { columns, parameters, signals } = self.scope;
        let others = parameters.all().iter().chain(signals.unwrap_or_default());
        if name.name == "t" && name.primes == 0 {
            let help = "only a `field` and the equations can read the time";
            return Err(Problem::new(span, "this expression cannot depend on `t`", help));
        }
        let known = columns.iter().copied().chain(others.map(String::as_str));
        let rest =
            if signals.is_some() { " t`, parameters and signals" } else { "` and parameters" };
        let remedy = format!(
            "add it to [parameters]; this expression can read `{}{rest}",
            columns.join(" ")
        );
        Err(Problem::unknown_name(span, &name.to_string(), known, &remedy))
    }

    fn initial(&self, name: Primed, span: &Range<usize>) -> Result<Symbol> {
        let message = format!("this expression cannot read `{name}(0)`");
        Err(Problem::new(span, message, "make that value a parameter"))
    }
}
