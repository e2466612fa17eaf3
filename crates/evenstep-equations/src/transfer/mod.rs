//! A transfer function, such as `k*(s + 1)/(s^2 + 2*s + 5)`, multiplied out into two polynomials.
//!
//! The coefficients stay expressions of the parameters, so a sweep can vary them. No common factor
//! is cancelled.

mod polynomial;

use std::ops::Range;

use polynomial::Polynomial;

use crate::graph::{Binary, Unary};
use crate::problem::{Problem, Result};
use crate::scope::ParameterScope;
use crate::syntax::parse_expression;
use crate::syntax::tree::{Expression, Kind, Link, Operator};

const MAX_ORDER: usize = 20;
/// The most terms in a polynomial that has been multiplied out.
const MAX_TERMS: usize = 1000;

#[derive(Clone, Debug)]
pub struct TransferFunction {
    /// Whether it is written in `z`, and not in `s`.
    pub is_discrete: bool,
    /// The texts of the coefficients, from the constant one up. The numerator is not the longer.
    pub numerator: Vec<String>,
    pub denominator: Vec<String>,
}

impl TransferFunction {
    /// `z` is the variable unless the text has `s` too. Either hides a parameter of that name.
    pub fn parse(text: &str, parameters: &ParameterScope) -> Result<TransferFunction> {
        let expression = parse_expression(text)?;
        let is_discrete = mentions(&expression, "z") && !mentions(&expression, "s");
        if !is_discrete
            && mentions(&expression, "z")
            && crate::Formula::parse("z", parameters).is_err()
        {
            let help = "write it in `s` if it is continuous, or in `z` if it is sampled";
            return Err(Problem::new(
                &expression.span,
                "this transfer function has both `s` and `z`",
                help,
            ));
        }
        let variable = if is_discrete { "z" } else { "s" };
        let Ratio { numerator, denominator } =
            Expander { text, variable, parameters }.expand(&expression)?;
        if numerator.degree() > denominator.degree() {
            let message = format!(
                "this transfer function is improper: its numerator has degree {}, and its \
                 denominator {}",
                numerator.degree(),
                denominator.degree()
            );
            let help = match is_discrete {
                true => "it would read future samples; divide it by a power of `z`",
                false => "a derivative needs a filter, as in `s/(0.01*s + 1)`",
            };
            return Err(Problem::new(&expression.span, message, help));
        }
        Ok(TransferFunction {
            is_discrete,
            numerator: numerator.texts(),
            denominator: denominator.texts(),
        })
    }
}

fn mentions(expression: &Expression, variable: &str) -> bool {
    let mut found = false;
    expression.walk_free_names(&mut |name| found |= name == variable);
    found
}

#[derive(Clone)]
struct Ratio {
    numerator: Polynomial,
    denominator: Polynomial,
}

impl Ratio {
    fn whole(numerator: Polynomial) -> Ratio {
        Ratio { numerator, denominator: Polynomial::number(1.0) }
    }

    fn times(&self, other: &Ratio) -> Ratio {
        Ratio {
            numerator: self.numerator.times(&other.numerator),
            denominator: self.denominator.times(&other.denominator),
        }
    }

    fn plus(&self, other: &Ratio) -> Ratio {
        if self.denominator == other.denominator {
            return Ratio {
                numerator: self.numerator.plus(&other.numerator),
                denominator: self.denominator.clone(),
            };
        }
        let numerator = self
            .numerator
            .times(&other.denominator)
            .plus(&other.numerator.times(&self.denominator));
        Ratio { numerator, denominator: self.denominator.times(&other.denominator) }
    }

    fn negated(&self) -> Ratio {
        self.times(&Ratio::whole(Polynomial::number(-1.0)))
    }

    fn inverse(self) -> Ratio {
        Ratio { numerator: self.denominator, denominator: self.numerator }
    }

    /// Without any power of the variable that both sides have, as the terms of `1 + a/z + b/z^2` leave.
    fn checked(mut self, span: &Range<usize>) -> Result<Ratio> {
        while !self.numerator.has_constant_term() && !self.denominator.has_constant_term() {
            self.numerator.divide_by_variable();
            self.denominator.divide_by_variable();
        }
        let limit = if self.numerator.degree().max(self.denominator.degree()) > MAX_ORDER {
            format!("its order is at most {MAX_ORDER}")
        } else if self.numerator.terms().max(self.denominator.terms()) > MAX_TERMS {
            format!("multiplied out, it has at most {MAX_TERMS} products of parameters")
        } else {
            return Ok(self);
        };
        let help = format!("{limit}; split it into several blocks in a row");
        Err(Problem::new(span, "this transfer function is too large", help))
    }
}

struct Expander<'a> {
    text: &'a str,
    variable: &'a str,
    parameters: &'a ParameterScope,
}

impl Expander<'_> {
    fn expand(&self, expression: &Expression) -> Result<Ratio> {
        let span = &expression.span;
        match &expression.kind {
            &Kind::Number(number) => Ok(Ratio::whole(Polynomial::number(number))),
            _ if !mentions(expression, self.variable) => self.coefficient(span),
            _ if expression.plain_name().is_some() => Ok(Ratio::whole(Polynomial::variable())),
            Kind::Prefix(Unary::Neg, inner) => Ok(self.expand(inner)?.negated()),
            Kind::Chain(first, links) => {
                // Take the operators before the variable first appears as one coefficient.
                let plain = links.iter().take_while(|link| !mentions(&link.operand, self.variable));
                let skipped = if mentions(first, self.variable) { 0 } else { plain.count() };
                let start = match skipped {
                    0 => self.expand(first)?,
                    _ => self.coefficient(&(span.start..links[skipped - 1].end))?,
                };
                links[skipped..]
                    .iter()
                    .try_fold(start, |left, link| self.apply(left, link)?.checked(span))
            }
            _ => Err(self.not_rational(span)),
        }
    }

    fn apply(&self, left: Ratio, Link { operator, operand, .. }: &Link) -> Result<Ratio> {
        let right = || self.expand(operand);
        Ok(match operator {
            Operator::Binary(Binary::Add) => left.plus(&right()?),
            Operator::Binary(Binary::Sub) => left.plus(&right()?.negated()),
            Operator::Binary(Binary::Mul) => left.times(&right()?),
            Operator::Binary(Binary::Div) => left.times(&right()?.inverse()),
            Operator::Power => {
                let power = whole_power(operand).ok_or_else(|| self.not_rational(&operand.span))?;
                let base = if power < 0 { left.inverse() } else { left };
                let multiply = |all: Ratio, _| all.times(&base).checked(&operand.span);
                (0..power.abs()).try_fold(Ratio::whole(Polynomial::number(1.0)), multiply)?
            }
            _ => return Err(self.not_rational(&operand.span)),
        })
    }

    /// A part of the text that must be one number of the parameters.
    fn coefficient(&self, span: &Range<usize>) -> Result<Ratio> {
        let text = &self.text[span.clone()];
        let bracketed = format!("({text})");
        match crate::Formula::parse(&bracketed, self.parameters) {
            Ok(_) => Ok(Ratio::whole(Polynomial::expression(&bracketed))),
            Err(problem) => Err(Problem { span: span.clone(), ..problem }),
        }
    }

    fn not_rational(&self, span: &Range<usize>) -> Problem {
        let message = format!("this is not a ratio of polynomials in `{}`", self.variable);
        let help =
            "use + - * / and powers that are whole numbers; a dead time is a `delay` of the input";
        Problem::new(span, message, help)
    }
}

fn whole_power(exponent: &Expression) -> Option<i32> {
    match &exponent.kind {
        Kind::Number(power) if power.fract() == 0.0 && power.abs() < 100.0 => Some(*power as i32),
        Kind::Prefix(Unary::Neg, inner) => whole_power(inner).map(|power| -power),
        _ => None,
    }
}
