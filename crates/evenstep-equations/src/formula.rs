//! An expression of parameters, such as `sqrt(k/m)`.
//!
//! A [`Formula`] reads no state and no time, so it is evaluated once when a run starts, and is
//! never compiled. Computed parameters, their bounds and the numbers of a scene are formulas.

use std::ops::Range;

use evenstep_core::internal::Real;

use crate::flat::{Term, TermKind, parts};
use crate::flatten::{flatten_array, flatten_number};
use crate::graph::{Builder, Graph, Names, Node, Plan, Symbol, reads};
use crate::inputs::NO_EXTERNALS;
use crate::problem::{Problem, Result};
use crate::scope::ParameterScope;
use crate::shape::Array;
use crate::syntax::{Primed, parse_expression};

impl Names for ParameterScope {
    fn symbol(&self, name: Primed) -> Option<Symbol> {
        self.symbol_of(name)
    }

    fn definition(&self, name: Primed, span: &Range<usize>) -> Result<Node> {
        let known = self.all().iter().map(String::as_str).chain(["pi"]);
        let remedy = "use numbers and parameters only; what changes with time belongs in the \
                      equations";
        Err(Problem::unknown_name(span, &name.to_string(), known, remedy))
    }

    fn initial(&self, name: Primed, span: &Range<usize>) -> Result<Symbol> {
        let message = format!("a parameter cannot read `{name}(0)`");
        Err(Problem::new(span, message, "make that value a parameter, and use it in both places"))
    }
}

#[derive(Clone, Debug)]
pub struct Formula {
    graph: Graph,
    plan: Plan,
    needs: Vec<usize>,
}

impl Formula {
    /// An expression whose value is one number.
    pub fn parse(text: &str, parameters: &ParameterScope) -> Result<Formula> {
        let (flat, root) = flatten_number(text, parameters, NO_EXTERNALS)?;
        Formula::of(flat.term(root), parameters)
    }

    /// An expression of any shape, as a formula for each element.
    pub fn parse_array(text: &str, parameters: &ParameterScope) -> Result<Array<Formula>> {
        let (flat, Array { shape, elements }) = flatten_array(text, parameters, NO_EXTERNALS)?;
        let formulas = elements.into_iter().map(|root| Formula::of(flat.term(root), parameters));
        Ok(Array { shape, elements: formulas.collect::<Result<_>>()? })
    }

    /// The names that are written in an expression, which may be parameters that it needs.
    pub fn names_in(text: &str) -> Result<Vec<&str>> {
        let mut names = Vec::new();
        parse_expression(text)?.walk_free_names(&mut |name| names.push(name));
        Ok(names)
    }

    pub(crate) fn of(term: Term, parameters: &ParameterScope) -> Result<Formula> {
        if let Some(diff) = parts([term]).find(|part| matches!(part.kind(), TermKind::Diff(..))) {
            let help = "make this a definition among the equations";
            return Err(Problem::new(&diff.span(), "a parameter cannot use `diff`", help));
        }
        let mut builder = Builder::default();
        let root = builder.build(term, parameters)?;
        let mut graph = builder.graph;
        let needs = graph.symbols(&[root], reads::ANYTHING).into_iter().map(index).collect();
        Ok(Formula { plan: graph.plan(vec![root]), graph, needs })
    }

    /// The parameters that it reads.
    pub fn needs(&self) -> &[usize] {
        &self.needs
    }

    pub fn evaluate(&self, parameters: &[f64]) -> f64 {
        self.value(0.0, parameters)
    }

    /// `any` is any value of the right kind.
    pub fn value<R: Real>(&self, any: R, parameters: &[R]) -> R {
        self.graph.evaluate(&self.plan, any, |symbol| parameters[index(symbol)])[0]
    }
}

fn index(symbol: Symbol) -> usize {
    match symbol {
        Symbol::Parameter(index) => index as usize,
        _ => unreachable!("a formula reads parameters only"),
    }
}
