//! Reads whole lines: equations, functions, `when` and `solve`.

use super::Builtin;
use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Document, Equation, Expression, Function, Kind, Line, Statement};
use crate::problem::{Problem, Result};

const EVENT: &str = "an event is written on one line, like `when h < 0: h' = -e*h', n = n + 1`";
const SOLVE: &str = "write it on one line, like `solve i, u: u = v - R*i, i = u/r`";

pub fn parse_document(text: &str) -> Result<Document<'_>> {
    let mut document = Document::default();
    for_each_line(text, |line| match as_function(&line) {
        Some(function) => document.functions.push(function),
        None => document.lines.push(line),
    })?;
    Ok(document)
}

/// The functions alone. Holding the other lines' trees would take most of the time.
pub fn parse_functions(text: &str) -> Result<Vec<Function<'_>>> {
    let mut functions = Vec::new();
    for_each_line(text, |line| functions.extend(as_function(&line)))?;
    Ok(functions)
}

fn for_each_line<'a>(text: &'a str, mut visit: impl FnMut(Line<'a>)) -> Result<()> {
    let mut parser = Parser::new(text)?;
    while parser.span.start < text.len() {
        if parser.token != Token::End {
            visit(parser.line()?);
        }
        parser.advance()?;
    }
    Ok(())
}

/// The function that a line defines, if its left side is a call with names alone as its arguments.
fn as_function<'a>(line: &Line<'a>) -> Option<Function<'a>> {
    let Statement::Equation(Equation { left, right, span }) = &line.statement else { return None };
    let Kind::Call(callee, arguments) = &left.kind else { return None };
    let name = callee.plain_name().filter(|name| Builtin::find(name).is_none())?;
    let arguments = arguments.iter().map(Expression::plain_name).collect::<Option<_>>()?;
    let function = || Function { name, arguments, body: right.clone(), span: span.clone() };
    line.loops.is_empty().then(function)
}

impl<'a> Parser<'a> {
    fn line(&mut self) -> Result<Line<'a>> {
        let statement = if self.token == Token::Sign("when") {
            self.when()?
        } else if self.is_at("solve") && matches!(self.peek(), Some(Token::Name(_))) {
            self.solve()?
        } else if self.is_at("for") && matches!(self.peek(), Some(Token::Name(_))) {
            let help = "put it at the end of each statement: `x[i]' = -x[i] for i in 1..N`";
            return Err(Problem::new(&self.span, "a line cannot begin with `for`", help));
        } else {
            Statement::Equation(self.equation()?)
        };
        let loops = self.loops()?;
        match (self.token, &statement) {
            (Token::End, _) => Ok(Line { statement, loops }),
            (_, Statement::Equation(_)) => Err(self.unexpected("the end of the line")),
            (Token::Sign("="), Statement::When { .. }) => {
                Err(Problem::new(&self.span, "assignments are separated by commas", EVENT))
            }
            _ => Err(self.unexpected("`,` or the end of the line")),
        }
    }

    fn equation(&mut self) -> Result<Equation<'a>> {
        let start = self.span.start;
        let left = self.expression()?;
        if self.token == Token::End {
            let help = "a statement is `left = right`; to go on over several lines, put the \
                        expression in brackets";
            return Err(Problem::new(&(start..self.previous.end), "this line has no `=`", help));
        }
        if !self.eat("=")? {
            return Err(self.unexpected("`=`"));
        }
        let right = self.expression()?;
        Ok(Equation { left, right, span: start..self.previous.end })
    }

    fn when(&mut self) -> Result<Statement<'a>> {
        let start = self.span.start;
        self.advance()?;
        let condition = self.expression()?;
        let span = start..self.previous.end;
        if self.token == Token::Sign("=") {
            let help = "compare with `<`, `>` or `==`, and put `:` before what the event assigns";
            return Err(Problem::new(&self.span, "a condition has no `=`", help));
        }
        if !self.eat(":")? {
            return Err(Problem::new(&span, "a `:` must follow this condition", EVENT));
        }
        let mut assignments = Vec::new();
        let mut records = false;
        loop {
            // A state may be called `record` too.
            if self.is_at("record") && !matches!(self.peek(), Some(Token::Sign("=" | "[" | "("))) {
                records = true;
                self.advance()?;
            } else {
                assignments.push(self.assignment()?);
            }
            if !self.eat(",")? {
                return Ok(Statement::When { condition, assignments, records, span });
            }
        }
    }

    fn assignment(&mut self) -> Result<Equation<'a>> {
        let left = self.target("the name of a state, or `record`, must come next", EVENT)?;
        if left.referent().is_none() || !self.eat("=")? {
            let name = match &left.kind {
                Kind::Call(callee, _) => &callee.span,
                _ => &left.span,
            };
            let message = format!("`=` must follow `{}`", &self.text[name.clone()]);
            return Err(Problem::new(name, message, EVENT));
        }
        let right = self.expression()?;
        Ok(Equation { span: left.span.start..self.previous.end, left, right })
    }

    fn solve(&mut self) -> Result<Statement<'a>> {
        const NO_UNKNOWN: &str = "the name of an unknown must come next";
        let start = self.span.start;
        let mut unknowns = Vec::new();
        while unknowns.is_empty() || self.token == Token::Sign(",") {
            self.advance()?;
            let unknown = self.target(NO_UNKNOWN, SOLVE)?;
            if unknown.referent().is_none_or(|name| name.primes > 0) {
                return Err(Problem::new(
                    &unknown.span,
                    "an unknown is a name with no prime",
                    SOLVE,
                ));
            }
            unknowns.push(unknown);
        }
        let span = start..self.previous.end;
        if !self.eat(":")? {
            return Err(Problem::new(&span, "a `:` must follow the unknowns", SOLVE));
        }
        let mut equations = vec![self.equation()?];
        while self.eat(",")? {
            equations.push(self.equation()?);
        }
        Ok(Statement::Solve { unknowns, equations, span })
    }

    /// Reads a name, with any indices and primes.
    fn target(&mut self, message: &str, help: &str) -> Result<Expression<'a>> {
        match self.token {
            Token::Name(_) => self.operand(),
            Token::End => Err(Problem::new(&self.previous, message, help)),
            _ => Err(Problem::new(&self.span, message, help)),
        }
    }
}
