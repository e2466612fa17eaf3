//! Builds nodes from flattened terms.
//!
//! The caller says what each name means, through [`Names`]. Each `diff` and each prime on an
//! expression is expanded here, so later stages see only arithmetic.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Gradient, Graph, Node, Op, Symbol, reads};
use crate::flat::{Term, TermId, TermKind, parts};
use crate::problem::{Problem, Result};
use crate::syntax::Primed;

/// What the names in an expression stand for.
pub trait Names {
    /// The symbol that `name` is, unless it is a definition or unknown.
    fn symbol(&self, name: Primed) -> Option<Symbol>;
    /// The meaning of a name that is no symbol.
    fn definition(&self, name: Primed, span: &Range<usize>) -> Result<Node>;
    /// The meaning of `name(0)`.
    fn initial(&self, name: Primed, span: &Range<usize>) -> Result<Symbol>;

    /// Whether primes on this name make derivatives of its definition.
    fn is_differentiable(&self, _name: &str) -> bool {
        false
    }

    /// The time derivative of a state or an input, or `None` if that is 0.
    fn rate(&self, _symbol: Symbol, span: &Range<usize>) -> Result<Option<Symbol>> {
        let help = "define it under [system], as `a = (…)'`, and read that";
        Err(Problem::new(span, "the rate of what this reads is not known here", help))
    }

    /// The meaning of `previous(name)`.
    fn previous(&self, name: Primed, span: &Range<usize>) -> Result<Node> {
        let help = format!(
            "define it in a block of kind = \"equations\", as `z = previous({name})`, and read that"
        );
        Err(Problem::new(span, "`previous` has no meaning here", help))
    }
}

#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    pub primed: Vec<PrimedExpression>,
    /// By term, its node if it has one yet. They are all of one text.
    built: Vec<Option<Node>>,
    /// The names that some `diff` takes as its variable. All of an expression's partial
    /// derivatives are found in one pass, or n forces from one potential would cost n².
    diff_names: FxHashSet<String>,
    diff_symbols: FxHashSet<Symbol>,
    gradients: FxHashMap<Node, Gradient>,
    rates: FxHashMap<Node, Node>,
    deferred: Vec<Deferred>,
}

/// Something whose time derivative was taken, and the place of that prime.
pub struct PrimedExpression {
    pub expression: Node,
    pub span: Range<usize>,
}

/// A derivative of something that reads a highest derivative, which has no formula until the
/// equations are solved.
struct Deferred {
    expression: Node,
    /// That of a `diff`, or `None` for the total time derivative.
    variable: Option<Node>,
    span: Range<usize>,
}

impl Builder {
    /// Lets the next terms be those of another text.
    pub fn begin_text(&mut self) {
        self.built.clear();
        self.gradients.clear();
    }

    /// Takes note of the `diff`s in some expressions. Comes before any of them is built.
    pub fn announce<'f>(&mut self, roots: impl IntoIterator<Item = Term<'f>>, names: &impl Names) {
        for term in parts(roots) {
            if let TermKind::Diff(_, variable) = term.kind()
                && let Some(name) = term.other(variable).as_name()
            {
                self.diff_names.insert(name.to_string());
                self.diff_symbols.extend(names.symbol(name));
            }
        }
    }

    /// The node that stands for definition number `index`, called `name`.
    pub fn define(&mut self, name: &str, index: usize, node: Node) -> Node {
        if self.diff_names.contains(name) {
            self.graph.add_node(Op::Named(index as u32, node))
        } else {
            node
        }
    }

    /// The expressions that some `diff` took the derivative of.
    pub fn differentiated(&self) -> Vec<Node> {
        self.gradients.keys().copied().collect()
    }

    /// The node of one expression.
    pub fn build(&mut self, root: Term, names: &impl Names) -> Result<Node> {
        self.built.resize(self.built.len().max(root.id.index() + 1), None);
        for id in root.parts_unless(|id| self.built[id.index()].is_some()) {
            let term = root.other(id);
            self.built[id.index()] = Some(self.term(term, names)?);
            self.graph.check_size(&term.span())?;
        }
        root.check_work()?;
        Ok(self.built[root.id.index()].expect("it is the last of its parts"))
    }

    fn term(&mut self, term: Term, names: &impl Names) -> Result<Node> {
        let graph = &mut self.graph;
        let node = |operand: TermId| self.built[operand.index()].expect("operands come first");
        let span = &term.span();
        Ok(match term.kind() {
            TermKind::Number(value) => graph.number(value),
            TermKind::Name(Primed { name: "pi", primes: 0 }) => graph.number(std::f64::consts::PI),
            TermKind::Name(name) => match names.symbol(name) {
                Some(symbol) => graph.symbol(symbol),
                None if name.primes > 0 && names.is_differentiable(name.name) => {
                    let plain = Primed::plain(name.name);
                    let defined = match names.symbol(plain) {
                        Some(unknown) => graph.symbol(unknown),
                        None => names.definition(plain, span)?,
                    };
                    (0..name.primes).try_fold(defined, |inner, _| self.rate(inner, span, names))?
                }
                None => names.definition(name, span)?,
            },
            TermKind::Initial(name) => graph.symbol(names.initial(name, span)?),
            TermKind::Previous(name) => names.previous(name, span)?,
            TermKind::Unary(kind, a) => graph.unary(kind, node(a)),
            TermKind::Binary(kind, a, b) => graph.binary(kind, node(a), node(b)),
            TermKind::Power(base, exponent) => graph.power(node(base), node(exponent)),
            TermKind::If(condition, a, b) => {
                graph.add_node(Op::If(node(condition), node(a), node(b)))
            }
            TermKind::Load(column, index) => {
                let column = graph.hold(term.column(column));
                graph.add_node(Op::Load(column, node(index)))
            }
            TermKind::Interval(edges, x, found) => {
                let edges = graph.hold(term.column(edges));
                graph.add_node(Op::Interval(edges, node(x), node(found)))
            }
            TermKind::Rate(inner) => self.rate(node(inner), span, names)?,
            TermKind::Diff(expression, by) => {
                let expression = node(expression);
                let variable = node(by);
                if !matches!(graph.op(variable), Op::Symbol(_) | Op::Named(..))
                    || term
                        .other(by)
                        .as_name()
                        .is_some_and(|name| name.primes > 0 && names.is_differentiable(name.name))
                {
                    let message = "`diff` cannot take the rate of a definition as its variable";
                    let help = "give that rate a name, as `v = tip'`, and use that name throughout";
                    return Err(Problem::new(&term.other(by).span(), message, help));
                }
                let is_by_highest = matches!(graph.op(variable), Op::Symbol(Symbol::Highest(_)));
                if is_by_highest || !graph.reads(expression, reads::HIGHEST | reads::DEFERRED) {
                    return Ok(self.derivative(expression, variable));
                }
                self.defer(Deferred { expression, variable: Some(variable), span: span.clone() })
            }
        })
    }

    fn defer(&mut self, derivative: Deferred) -> Node {
        self.deferred.push(derivative);
        self.graph.symbol(Symbol::Deferred(self.deferred.len() as u32 - 1))
    }

    fn derivative(&mut self, expression: Node, variable: Node) -> Node {
        let graph = &mut self.graph;
        let gradient = self.gradients.entry(expression).or_insert_with(|| {
            let is_variable = |_, op| match op {
                Op::Symbol(symbol) => self.diff_symbols.contains(&symbol),
                _ => matches!(op, Op::Named(..)),
            };
            graph.gradients(&[expression], reads::ANYTHING, is_variable).remove(0)
        });
        gradient.get(&variable).copied().unwrap_or_else(|| graph.number(0.0))
    }

    /// The total time derivative, as the sum of each partial derivative times its symbol's rate. In
    /// that form it is plainly linear in the highest derivatives.
    fn rate(&mut self, expression: Node, span: &Range<usize>, names: &impl Names) -> Result<Node> {
        if let Some(&known) = self.rates.get(&expression) {
            return Ok(known);
        }
        let is_noise = |node| matches!(self.graph.op(node), Op::Binary(super::Binary::Draw(_), ..));
        if self.graph.reachable(&[expression], reads::STATE).into_iter().any(is_noise) {
            let help = "filter it first, as in `tau*n' = noise() - n`, and use the rate of that";
            return Err(Problem::new(span, "white noise has no derivative", help));
        }
        let is_symbol = |_, op| matches!(op, Op::Symbol(_));
        let gradient = self.graph.gradients(&[expression], !reads::ANYTHING, is_symbol).remove(0);
        let mut total = None;
        for (variable, slope) in gradient {
            let Op::Symbol(symbol) = self.graph.op(variable) else { continue };
            let rate = match symbol {
                Symbol::Time => Some(self.graph.number(1.0)),
                Symbol::Highest(_) | Symbol::Deferred(_) => Some(self.defer(Deferred {
                    expression: variable,
                    variable: None,
                    span: span.clone(),
                })),
                _ => names.rate(symbol, span)?.map(|rate| self.graph.symbol(rate)),
            };
            let change = rate.map(|rate| self.graph.mul(slope, rate));
            total = self.graph.sum(total, change);
        }
        let rate = total.unwrap_or_else(|| self.graph.number(0.0));
        self.rates.insert(expression, rate);
        self.primed.push(PrimedExpression { expression, span: span.clone() });
        Ok(rate)
    }

    /// The value of each [`Symbol::Deferred`], given the solution for each highest derivative.
    pub fn resolve_deferred(&mut self, highest: &[Node], names: &impl Names) -> Result<Vec<Node>> {
        let mut results: Vec<Option<Node>> = vec![None; self.deferred.len()];
        let roots: Vec<Node> = (self.deferred.iter())
            .flat_map(|each| [each.expression, each.variable.unwrap_or(each.expression)])
            .collect();

        // Each round finds those that need only the results of earlier rounds.
        while let Some(first) = results.iter().position(Option::is_none) {
            let known = self.graph.replace(&roots, |op| match op {
                Op::Symbol(Symbol::Highest(variable)) => Some(highest[variable as usize]),
                Op::Symbol(Symbol::Deferred(index)) => results[index as usize],
                _ => None,
            });
            self.graph.spend(self.graph.entries.len());
            let mut has_found_any = false;
            for (index, pair) in known.unwrap_or_default().chunks(2).enumerate() {
                if results[index].is_some() || self.graph.reads(pair[0], reads::DEFERRED) {
                    continue;
                }
                let Deferred { variable, span, .. } = &self.deferred[index];
                results[index] = Some(match variable {
                    Some(_) => self.derivative(pair[0], pair[1]),
                    None => self.rate(pair[0], &span.clone(), names)?,
                });
                has_found_any = true;
            }
            self.graph.check_size(&self.deferred[first].span)?;
            if !has_found_any {
                return Err(self.circular(first));
            }
        }
        let results: Vec<Node> = results.into_iter().flatten().collect();

        // A time derivative reads highest derivatives again, and so may close a circle.
        let solved = self.graph.replace(&results, |op| match op {
            Op::Symbol(Symbol::Highest(variable)) => Some(highest[variable as usize]),
            Op::Symbol(Symbol::Deferred(index)) => Some(results[index as usize]),
            _ => None,
        });
        solved.map(|_| results).map_err(|symbol| match symbol {
            Symbol::Deferred(index) => self.circular(index as usize),
            _ => self.circular(0),
        })
    }

    fn circular(&self, deferred: usize) -> Problem {
        let Deferred { variable, span, .. } = &self.deferred[deferred];
        let what = if variable.is_some() { "`diff`" } else { "derivative" };
        let message = format!(
            "circular definition: this {what} is of a rate whose equation needs its result"
        );
        let help = format!("give the force a name of its own, and take the {what} of that");
        Problem::new(span, message, help)
    }
}

impl Graph {
    /// Fails, blaming `span`, once the graph has outgrown its limits.
    pub fn check_size(&self, span: &Range<usize>) -> Result<()> {
        if !self.exhausted() {
            return Ok(());
        }
        let help = "with derivatives and coupled equations written out, a model has at most 4 \
                    million operations; use fewer or simpler equations";
        Err(Problem::new(span, "the equations are too large", help))
    }
}
