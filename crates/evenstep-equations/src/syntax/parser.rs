//! Tokens to expressions, by precedence climbing.

use std::ops::Range;

use super::lexer::{Lexer, Token};
use super::tree::{Expression, Kind, Link, Loop, Operator};
use super::{Primed, advice, check_name};
use crate::graph::{Binary, Unary};
use crate::problem::{Problem, Result};

/// Bounds the depth of the tree, and so the recursion of all that reads it.
const MAX_NESTING: usize = 200;

// Precedences, from the loosest.
const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SUM: u8 = 5;
const PRODUCT: u8 = 6;
const POWER: u8 = 7;

/// The precedence and the meaning of a binary operator.
fn infix(sign: &str) -> Option<(u8, Operator)> {
    Some(match sign {
        "or" => (OR, Operator::Binary(Binary::Or)),
        "and" => (AND, Operator::Binary(Binary::And)),
        "<" => (COMPARISON, Operator::Binary(Binary::Less)),
        "<=" => (COMPARISON, Operator::Binary(Binary::LessOrEqual)),
        ">" => (COMPARISON, Operator::Reversed(Binary::Less)),
        ">=" => (COMPARISON, Operator::Reversed(Binary::LessOrEqual)),
        "==" => (COMPARISON, Operator::Binary(Binary::Equal)),
        "!=" => (COMPARISON, Operator::NotEqual),
        "+" => (SUM, Operator::Binary(Binary::Add)),
        "-" => (SUM, Operator::Binary(Binary::Sub)),
        "*" => (PRODUCT, Operator::Binary(Binary::Mul)),
        "/" => (PRODUCT, Operator::Binary(Binary::Div)),
        "@" => (PRODUCT, Operator::MatrixProduct),
        "^" => (POWER, Operator::Power),
        _ => return None,
    })
}

pub fn parse_expression(text: &str) -> Result<Expression<'_>> {
    let mut parser = Parser::new(text.trim_end())?;
    let expression = parser.expression()?;
    if parser.span.start < parser.text.len() {
        return Err(parser.unexpected("the end of the expression"));
    }
    Ok(expression)
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    lexer: Lexer<'a>,
    /// The next token to be read, and its place.
    pub token: Token<'a>,
    pub span: Range<usize>,
    /// The place of the last token read.
    pub previous: Range<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Parser<'a>> {
        let mut lexer = Lexer::new(text);
        let (token, span) = lexer.next()?;
        Ok(Parser { text, lexer, token, span, previous: 0..0, depth: 0 })
    }

    pub fn advance(&mut self) -> Result<()> {
        self.previous = self.span.clone();
        (self.token, self.span) = self.lexer.next()?;
        Ok(())
    }

    /// Reads `sign` if it comes next, and says whether it did.
    pub fn eat(&mut self, sign: &'static str) -> Result<bool> {
        let found = self.token == Token::Sign(sign);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// Whether `word` comes next. Words such as `for` and `in` are names wherever a name can stand.
    pub fn is_at(&self, word: &str) -> bool {
        self.token == Token::Name(Primed::plain(word))
    }

    /// The token after the next.
    pub fn peek(&self) -> Option<Token<'a>> {
        self.lexer.clone().next().ok().map(|(token, _)| token)
    }

    /// An expression that runs from `start` to the end of the last token read.
    fn ending_here(&self, kind: Kind<'a>, start: usize) -> Expression<'a> {
        Expression { kind, span: start..self.previous.end }
    }

    fn descend(&mut self) -> Result<()> {
        if self.depth > MAX_NESTING {
            let message = format!("this expression is nested more than {MAX_NESTING} deep");
            return Err(Problem::new(&self.span, message, "give its parts names of their own"));
        }
        self.depth += 1;
        Ok(())
    }

    pub fn expression(&mut self) -> Result<Expression<'a>> {
        self.chain(0)
    }

    /// Reads an operand, and every operator after it that binds at least as tightly as `weakest`.
    fn chain(&mut self, weakest: u8) -> Result<Expression<'a>> {
        self.descend()?;
        let start = self.span.start;
        let first = self.operand()?;
        let mut links = Vec::new();
        if let Token::Superscript(power) = self.token {
            self.advance()?;
            let operand = self.ending_here(Kind::Number(power), self.previous.start);
            links.push(Link { operator: Operator::Power, operand, end: self.previous.end });
        }
        let mut compared = false;
        while let Token::Sign(sign) = self.token
            && let Some((precedence, operator)) = infix(sign).filter(|infix| infix.0 >= weakest)
        {
            if compared && precedence == COMPARISON {
                let help = "write `a < x and x < b`";
                return Err(Problem::new(&self.span, "comparisons cannot be chained", help));
            }
            compared = precedence == COMPARISON;
            self.advance()?;
            // Only `^` groups to the right.
            let operand = self.chain(if precedence == POWER { POWER } else { precedence + 1 })?;
            // Most chains have one link, and a first push would make room for four.
            links.reserve_exact(usize::from(links.is_empty()));
            links.push(Link { operator, operand, end: self.previous.end });
        }
        self.depth -= 1;
        if links.is_empty() {
            return Ok(first);
        }
        Ok(self.ending_here(Kind::Chain(Box::new(first), links), start))
    }

    /// Reads a number, a name, a list, a bracket, or a prefix operator with its operand.
    pub fn operand(&mut self) -> Result<Expression<'a>> {
        let token = self.token;
        let opening = self.span.clone();
        if !matches!(
            token,
            Token::Number(_) | Token::Name(_) | Token::Sign("(" | "[" | "-" | "+" | "not")
        ) {
            return Err(self.missing_operand());
        }
        self.advance()?;
        let primary = match token {
            Token::Number(value) => return Ok(self.ending_here(Kind::Number(value), opening.start)),
            Token::Name(name) => self.ending_here(Kind::Name(name), opening.start),
            Token::Sign("(") => {
                let inner = self.expression()?;
                self.close(&opening, ")")?;
                inner
            }
            Token::Sign("[") => {
                let items = self.items(&opening, "]")?;
                self.ending_here(Kind::List(items), opening.start)
            }
            Token::Sign("+") => return self.chain(POWER),
            _ => {
                let is_negation = token == Token::Sign("-");
                let operator = if is_negation { Unary::Neg } else { Unary::Not };
                let inner = self.chain(if is_negation { POWER } else { NOT })?;
                return Ok(self.ending_here(Kind::Prefix(operator, Box::new(inner)), opening.start));
            }
        };
        self.suffixes(primary, opening.start, token != Token::Sign("("))
    }

    /// Reads the indices, primes, members and arguments that follow an operand. A bracket such as
    /// `(a)` cannot be called, since `(a)(b)` is a product that lacks its `*`.
    fn suffixes(
        &mut self,
        mut operand: Expression<'a>,
        start: usize,
        may_call: bool,
    ) -> Result<Expression<'a>> {
        let depth = self.depth;
        loop {
            let token = self.token;
            let opening = self.span.clone();
            let is_call = token == Token::Sign("(") && may_call && operand.referent().is_some();
            if !is_call && !matches!(token, Token::Sign("[") | Token::Primes(_) | Token::Member(_))
            {
                self.depth = depth;
                return Ok(operand);
            }
            self.advance()?;
            let inner = Box::new(operand);
            let is_nested = !matches!(inner.kind, Kind::Name(_));
            let kind = match token {
                Token::Primes(count) => Kind::Primes(inner, count),
                Token::Member(member) => Kind::Member(inner, member),
                Token::Sign("[") => Kind::Index(inner, self.items(&opening, "]")?),
                _ => Kind::Call(inner, self.items(&opening, ")")?),
            };
            operand = self.ending_here(kind, start);
            if is_nested {
                self.descend()?;
            }
        }
    }

    /// Reads expressions between commas, or one comprehension, and then the `closing` bracket.
    fn items(
        &mut self,
        opening: &Range<usize>,
        closing: &'static str,
    ) -> Result<Vec<Expression<'a>>> {
        let mut items = Vec::new();
        while self.token != Token::Sign(closing) {
            let start = self.span.start;
            let item = self.expression()?;
            if items.is_empty() && self.is_at("for") {
                let loops = self.loops()?;
                items.push(self.ending_here(Kind::Comprehension(Box::new(item), loops), start));
                break;
            }
            items.push(item);
            if !self.eat(",")? {
                break;
            }
        }
        self.close(opening, closing)?;
        if items.is_empty() && closing == "]" {
            let span = opening.start..self.previous.end;
            return Err(Problem::new(&span, "these brackets are empty", "write a value in them"));
        }
        Ok(items)
    }

    /// Reads `for i in 1..N, j in 1..M`, if it comes next. A second `for` may stand for the comma.
    pub fn loops(&mut self) -> Result<Vec<Loop<'a>>> {
        const FORM: &str = "write it like `for i in 1..N`, where both ends count";
        let mut loops = Vec::new();
        while self.is_at("for") || (!loops.is_empty() && self.token == Token::Sign(",")) {
            self.advance()?;
            let start = self.span.start;
            let Token::Name(Primed { name: index, primes: 0 }) = self.token else {
                return Err(Problem::new(&self.previous, "an index must come next", FORM));
            };
            check_name(index)
                .map_err(|message| Problem::new(&self.span, message, "choose another index"))?;
            self.advance()?;
            if !self.is_at("in") {
                return Err(Problem::new(&self.previous, "`in` must follow this index", FORM));
            }
            self.advance()?;
            let first = self.chain(SUM)?;
            if !self.eat("..")? {
                return Err(Problem::new(&first.span, "this is not a range", FORM));
            }
            let last = self.chain(SUM)?;
            loops.push(Loop { index, first, last, span: start..self.previous.end });
        }
        Ok(loops)
    }

    fn close(&mut self, opening: &Range<usize>, closing: &'static str) -> Result<()> {
        if self.eat(closing)? {
            return Ok(());
        }
        if self.token == Token::End || self.text[self.previous.end..self.span.start].contains('\n')
        {
            let help =
                format!("add the `{closing}`; a line goes on for as long as a bracket is open");
            return Err(Problem::new(opening, "this bracket is not closed", help));
        }
        let problem = self.unexpected(&format!("`{closing}`"));
        if closing == "]" && matches!(self.token, Token::Number(_) | Token::Name(_)) {
            let help = format!("put commas between a vector's elements; or {}", problem.help);
            return Err(Problem { help, ..problem });
        }
        Err(problem)
    }

    fn missing_operand(&self) -> Problem {
        if self.token == Token::End {
            let help = "add a value; to go on over several lines, put the expression in brackets";
            return Problem::new(&self.previous, "the expression ends too early", help);
        }
        let message = format!("expected a value, found `{}`", &self.text[self.span.clone()]);
        Problem::new(&self.span, message, "a number, a name or a bracket must come here")
    }

    /// The error for a token that follows a complete expression.
    pub fn unexpected(&self, expected: &str) -> Problem {
        let found = &self.text[self.span.clone()];
        let help = match self.token {
            Token::Number(_) | Token::Name(_) | Token::Sign("(" | "[") => {
                let message = format!("an operator is missing before `{found}`");
                let help = advice::missing_operator(self.text, &self.previous, &self.span);
                return Problem::new(&(self.previous.start..self.span.end), message, help);
            }
            Token::Sign("=") => "a statement has one `=`; to compare, write `==`",
            Token::Sign(",") => "decimals take a point (`1.5`), and each statement its own line",
            Token::Sign(":" | "..") if expected == "`]`" => {
                "write a part of a vector like `[x[i] for i in 0..2]`"
            }
            Token::Sign(":") => {
                "a choice is written `if(condition, a, b)`, a definition `name = …`, and an event \
                 `when condition: name = …`"
            }
            Token::Sign("when") => "an event has a line of its own: `when condition: name = …`",
            Token::Sign(")") => "remove it, or add the `(` that it closes",
            _ => "check the operators and brackets before it",
        };
        let message = format!("expected {expected}, found `{}`", found.escape_debug());
        Problem::new(&self.span, message, help)
    }
}
