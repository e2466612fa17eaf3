//! The syntax tree. Each part has the bytes of text that it covers.
//!
//! The parser bounds the tree's depth, so later stages may recurse on it. A long sum is one
//! [`Kind::Chain`], and adds nothing to the depth.

use std::ops::Range;

use super::Primed;
use crate::graph::{Binary, Unary};

#[derive(Clone, Debug)]
pub struct Expression<'a> {
    pub kind: Kind<'a>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind<'a> {
    Number(f64),
    Name(Primed<'a>),
    /// `a[i, j]`.
    Index(Box<Expression<'a>>, Vec<Expression<'a>>),
    /// `bodies[i].x`.
    Member(Box<Expression<'a>>, &'a str),
    /// `(m*v)'` or `x[i]''`, with the number of primes.
    Primes(Box<Expression<'a>>, usize),
    /// `f(a, b)`. An initial value such as `x(0)` has this form too.
    Call(Box<Expression<'a>>, Vec<Expression<'a>>),
    /// `[a, b, c]`.
    List(Vec<Expression<'a>>),
    /// `x[i]^2 for i in 1..N`, as the only item of a call or a list.
    Comprehension(Box<Expression<'a>>, Vec<Loop<'a>>),
    Prefix(Unary, Box<Expression<'a>>),
    /// An operand, and the operators that are applied to it from left to right.
    Chain(Box<Expression<'a>>, Vec<Link<'a>>),
}

/// An operator of a chain, with its right operand.
#[derive(Clone, Debug)]
pub struct Link<'a> {
    pub operator: Operator,
    pub operand: Expression<'a>,
    /// Where the operand ends, with any brackets around it.
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Binary(Binary),
    /// A comparison with its operands exchanged: `a > b` is `b < a`.
    Reversed(Binary),
    NotEqual,
    Power,
    /// `@`.
    MatrixProduct,
}

/// `index in first..last`. Both ends count.
#[derive(Clone, Debug)]
pub struct Loop<'a> {
    pub index: &'a str,
    pub first: Expression<'a>,
    pub last: Expression<'a>,
    pub span: Range<usize>,
}

/// `left = right`.
#[derive(Clone, Debug)]
pub struct Equation<'a> {
    pub left: Expression<'a>,
    pub right: Expression<'a>,
    pub span: Range<usize>,
}

/// A statement, and the loops that repeat it.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub statement: Statement<'a>,
    pub loops: Vec<Loop<'a>>,
}

#[derive(Clone, Debug)]
pub enum Statement<'a> {
    Equation(Equation<'a>),
    /// `when condition: name = value, …`. The span runs from `when` to the end of the condition.
    When {
        condition: Expression<'a>,
        assignments: Vec<Equation<'a>>,
        /// Whether it adds a row.
        records: bool,
        span: Range<usize>,
    },
    /// `solve i, u: left = right, …`. The span runs from `solve` to the last unknown.
    Solve {
        unknowns: Vec<Expression<'a>>,
        equations: Vec<Equation<'a>>,
        span: Range<usize>,
    },
}

/// `name(argument, …) = body`.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
    pub body: Expression<'a>,
    pub span: Range<usize>,
}

/// The text of some equations.
#[derive(Clone, Debug, Default)]
pub struct Document<'a> {
    pub lines: Vec<Line<'a>>,
    pub functions: Vec<Function<'a>>,
}

impl<'a> Expression<'a> {
    /// The name, if this is one with no primes.
    pub fn plain_name(&self) -> Option<&'a str> {
        match self.kind {
            Kind::Name(Primed { name, primes: 0 }) => Some(name),
            _ => None,
        }
    }

    /// For `x`, `x[i]''` and the like: the name, with all the primes.
    pub fn referent(&self) -> Option<Primed<'a>> {
        match &self.kind {
            Kind::Name(name) => Some(*name),
            Kind::Index(array, _) => array.referent(),
            Kind::Primes(inner, more) => {
                inner.referent().map(|name| Primed { primes: name.primes + more, ..name })
            }
            _ => None,
        }
    }

    /// What comes before the `(0)`, if this has the form of an initial value.
    pub fn before_zero(&self) -> Option<&Expression<'a>> {
        match &self.kind {
            Kind::Call(callee, arguments) => {
                matches!(arguments[..], [Expression { kind: Kind::Number(0.0), .. }])
                    .then_some(&**callee)
            }
            _ => None,
        }
    }

    /// Calls `visit` on each name that it reads, but for the indices of its own loops.
    pub fn walk_free_names(&self, visit: &mut impl FnMut(&'a str)) {
        let mut indices = Vec::new();
        self.walk(&mut |part| match &part.kind {
            Kind::Comprehension(_, loops) => {
                indices.extend(loops.iter().map(|range| (range.index, &part.span)))
            }
            Kind::Name(Primed { name, .. }) => {
                let binds = |(index, within): &(&str, &Range<usize>)| {
                    index == name && within.contains(&part.span.start)
                };
                if !indices.iter().rev().any(binds) {
                    visit(name);
                }
            }
            _ => {}
        });
    }

    /// Calls `visit` on this expression and on each part of it, but for the names of what is called.
    pub fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Expression<'a>)) {
        visit(self);
        match &self.kind {
            Kind::Number(_) | Kind::Name(_) => {}
            Kind::Member(inner, _) | Kind::Primes(inner, _) | Kind::Prefix(_, inner) => {
                inner.walk(visit)
            }
            Kind::Index(array, indices) => {
                array.walk(visit);
                indices.iter().for_each(|index| index.walk(visit));
            }
            Kind::Call(_, items) | Kind::List(items) => {
                items.iter().for_each(|item| item.walk(visit))
            }
            Kind::Comprehension(body, loops) => {
                body.walk(visit);
                for range in loops {
                    range.first.walk(visit);
                    range.last.walk(visit);
                }
            }
            Kind::Chain(first, links) => {
                first.walk(visit);
                links.iter().for_each(|link| link.operand.walk(visit));
            }
        }
    }
}

impl<'a> Statement<'a> {
    /// Its equations, or an event's assignments.
    pub fn equations(&self) -> &[Equation<'a>] {
        match self {
            Statement::Equation(equation) => std::slice::from_ref(equation),
            Statement::When { assignments: all, .. } | Statement::Solve { equations: all, .. } => {
                all
            }
        }
    }

    pub fn span(&self) -> &Range<usize> {
        match self {
            Statement::Equation(Equation { span, .. })
            | Statement::When { span, .. }
            | Statement::Solve { span, .. } => span,
        }
    }
}
