//! Solves a system's equations for the highest derivatives and the unknowns of `solve`.
//!
//! Differential equations may be written in any form that is linear in those derivatives, such as
//! `m*x'' + c*x' = f`. `solver` does the algebra, and this module says what is wrong when the
//! equations and the states do not match.

use super::declarations::Declarations;
use crate::flat::{Equation, Term, TermKind, names, parts};
use crate::graph::Builder;
use crate::problem::{Problem, Result};
use crate::shape::ElementName;
use crate::solver::{self, Mismatches, Solved, Unknown};
use crate::syntax::Primed;

pub fn solve(declarations: &Declarations, builder: &mut Builder) -> Result<Solved> {
    let mut unknowns = Vec::new();
    for variable in &declarations.variables {
        unknowns.push(Unknown { name: variable.highest, span: variable.span.clone(), guess: None });
    }
    for unknown in &declarations.algebraic {
        let guess =
            unknown.guess.map(|guess| builder.build(guess.right, declarations)).transpose()?;
        unknowns.push(Unknown {
            name: Primed::plain(unknown.name),
            span: unknown.span.clone(),
            guess,
        });
    }
    solver::solve(&declarations.equations, &unknowns, builder, declarations)
}

/// Pairs of states, of which the first has an equation that reads the rate of the second, whether
/// directly or through unknowns of `solve`.
pub fn shared_rates(declarations: &Declarations, needs: &[Vec<usize>]) -> Vec<[usize; 2]> {
    let variables = &declarations.variables;
    let last_state =
        |variable: usize| variables[variable].first_state + variables[variable].highest.primes - 1;
    let mut shared = Vec::new();
    let mut last_reader = vec![usize::MAX; needs.len()];
    for reader in 0..variables.len() {
        let mut pending = needs[reader].clone();
        while let Some(read) = pending.pop() {
            if read < variables.len() {
                shared.push([reader, read].map(last_state));
            } else if std::mem::replace(&mut last_reader[read], reader) != reader {
                pending.extend(&needs[read]);
            }
        }
    }
    shared
}

impl Mismatches for Declarations<'_> {
    fn has_no_equation(&self, Unknown { name, span, .. }: &Unknown) -> Problem {
        if name.primes == 0 {
            let help = "use it in one of the equations";
            return Problem::new(span, format!("no equation determines `{name}`"), help);
        }
        let help = match ElementName::parse(name.name) {
            Some(_) => format!(
                "add one of the form `{name} = …`, or a boundary value such as `{} = 0`",
                name.name
            ),
            None => format!("add one of the form `{name} = …`"),
        };
        Problem::new(span, format!("the state `{}` has no equation", name.name), help)
    }

    fn has_no_unknown(&self, equation: &Equation<Term>) -> Problem {
        let span = &equation.span;
        if self.constraints.iter().any(|constraint| constraint.span == *span) {
            let help = "use an unknown in it; a constraint on positions is differentiated twice, as in \
                        `(x^2 + y^2)'' = 0`";
            return Problem::new(span, "this equation has no unknown in it", help);
        }
        let subject = equation.left.as_name();
        let is_diff = |term: Term| matches!(term.kind(), TermKind::Diff(..));
        if subject.is_none() && parts(equation.sides()).any(is_diff) {
            let help = "`diff` is a partial derivative, also by `t`; for the total time \
                        derivative, put a prime after the bracket, as in `diff(L, x')'`";
            return Problem::new(span, "this equation has no highest derivative in it", help);
        }
        let most_primed =
            names(equation.sides()).map(|entry| entry.0).max_by_key(|name| name.primes);
        let subject = subject.or(most_primed.filter(|name| name.primes > 0));

        // `x = 2` beside `x' = 1` is most likely meant as an initial value.
        if let Some(primed) = subject
            && let Some(&number) =
                self.definition_numbers.get(primed.name).filter(|_| primed.primes > 0)
        {
            let name = primed.name;
            let message =
                format!("`{name}` has both this definition and an equation for `{primed}`");
            let help = format!("write `{name}(0) = …` for its initial value, or remove one");
            return Problem::new(&self.definitions[number].statement.span, message, help)
                .after(span);
        }
        let Some((name, variable)) =
            subject.and_then(|name| Some((name, self.variable(name.name)?)))
        else {
            let help = "a definition has one name on its left (`r = …`), a differential equation \
                        has a derivative in it (`x' = …`), and any other is written `solve u: …`";
            return Problem::new(span, "this statement defines nothing", help);
        };
        let highest = variable.highest;
        let message =
            format!("`{name}` is a state, because `{highest}` is used, so this cannot set it");
        let help =
            format!("write `{name}(0) = …` for its initial value, or an equation for `{highest}`");
        Problem::new(span, message, help).after(&variable.span)
    }
}
