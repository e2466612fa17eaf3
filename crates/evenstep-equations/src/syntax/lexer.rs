//! Characters to tokens, including those that come with text pasted from a paper.

use std::ops::Range;

use super::Primed;
use crate::problem::{Problem, Result};

const MAX_NAME_CHARACTERS: usize = 200;
pub const MAX_PRIMES: usize = 16;
const RESERVED: [&str; 7] = ["t", "pi", "π", "and", "or", "not", "when"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    Name(Primed<'a>),
    /// An operator, bracket or keyword, in its plain spelling.
    Sign(&'static str),
    /// `x²`.
    Superscript(f64),
    /// Primes that follow a bracket, as in `x[i]''`.
    Primes(usize),
    /// The `x` of `bodies[i].x`.
    Member(&'a str),
    /// The end of a statement, or of the text.
    End,
}

/// Spellings and what they mean. One that begins another comes after it.
#[rustfmt::skip]
const SIGNS: &[(&str, &str)] = &[
    ("**", "^"), ("*", "*"), ("+", "+"), ("-", "-"), ("(", "("), (")", ")"), ("/", "/"),
    ("^", "^"), (",", ","), ("==", "=="), ("=", "="), ("<=", "<="), (">=", ">="), ("!=", "!="),
    ("<", "<"), (">", ">"), ("−", "-"), ("–", "-"), ("‐", "-"), ("‑", "-"), ("×", "*"), ("·", "*"),
    ("⋅", "*"), ("∙", "*"), ("∗", "*"), ("÷", "/"), ("∕", "/"), ("⁄", "/"), ("≤", "<="),
    ("≥", ">="), ("≠", "!="), (":", ":"), ("[", "["), ("]", "]"), ("@", "@"), ("..", ".."),
];

fn primes_in(c: char) -> usize {
    match c {
        '\'' | '′' | '’' | '‘' | '´' => 1,
        '″' | '”' | '"' => 2,
        '‴' => 3,
        _ => 0,
    }
}

fn superscript(c: char) -> Option<char> {
    let index = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().position(|raised| raised == c)?;
    "0123456789-".chars().nth(index)
}

fn starts_name(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

fn continues_name(c: char) -> bool {
    (unicode_ident::is_xid_continue(c) && c != '·') || ('₀'..='₉').contains(&c)
}

/// What follows the `.`, `'.` or `[3].` that joins a part to a name, as in `bodies[3].x`.
fn after_selector(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\'');
    let after_index = text.strip_prefix('[').and_then(|inside| {
        let rest = inside.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix(']').filter(|_| rest.len() < inside.len())
    });
    after_index.unwrap_or(text).strip_prefix('.').filter(|part| part.starts_with(starts_name))
}

/// Says why equations could not refer to something called `name`.
pub fn check_name(name: &str) -> std::result::Result<(), String> {
    if RESERVED.contains(&name) {
        Err(format!("`{name}` has a meaning of its own in equations"))
    } else if !name.starts_with(starts_name) || !name.chars().all(continues_name) {
        Err("a name is made of letters, digits and `_`, and does not start with a digit".to_owned())
    } else if name.chars().count() > MAX_NAME_CHARACTERS {
        Err(format!("a name has at most {MAX_NAME_CHARACTERS} characters"))
    } else {
        Ok(())
    }
}

/// As [`check_name`], but an element such as `x[3]` is a name too, and so is the `name.state` of a
/// continuous linear block, and what a delay defines.
pub fn check_signal_name(name: &str) -> std::result::Result<(), String> {
    if crate::DelayNames::includes(name) {
        return Ok(());
    }
    let array =
        name.split_once('[').filter(|_| name.ends_with(']')).map_or(name, |(array, _)| array);
    check_name(array.strip_suffix(".state").unwrap_or(array))
}

/// Why some text is no token. [`Lexer::next`] adds its place.
struct BadToken {
    message: String,
    help: String,
}

impl BadToken {
    fn new(message: &str, help: &str) -> BadToken {
        BadToken { message: message.to_owned(), help: help.to_owned() }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// While a bracket is open, a new line does not end the statement.
    open_brackets: usize,
    /// Where the last token ends, if primes or a member may follow it there.
    suffix_at: Option<usize>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { text, position: 0, open_brackets: 0, suffix_at: None }
    }

    pub fn next(&mut self) -> Result<(Token<'a>, Range<usize>)> {
        self.skip_space();
        let start = self.position;
        let token = self.token().map_err(|BadToken { message, help }| {
            Problem::new(&(start..self.position), message, help)
        })?;
        let takes_suffix =
            matches!(token, Token::Sign(")" | "]") | Token::Primes(_) | Token::Member(_));
        self.suffix_at = takes_suffix.then_some(self.position);
        Ok((token, start..self.position))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    #[inline(always)]
    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    fn skip_space(&mut self) {
        let in_brackets = self.open_brackets > 0;
        loop {
            self.take_while(|c| match c {
                '\n' => in_brackets,
                // Zero-width characters, as equation editors leave them.
                '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{2061}' | '\u{feff}' => true,
                _ => c.is_whitespace(),
            });
            if !self.rest().starts_with('#') {
                return;
            }
            self.take_while(|c| c != '\n');
        }
    }

    fn token(&mut self) -> std::result::Result<Token<'a>, BadToken> {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return Ok(Token::End) };
        if first == '\n' {
            self.position += 1;
            return Ok(Token::End);
        }
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        if starts_name(first) {
            return self.name();
        }
        if self.suffix_at == Some(self.position) {
            if primes_in(first) > 0 {
                return self.primes().map(Token::Primes);
            }
            if rest.strip_prefix('.').is_some_and(|member| member.starts_with(starts_name)) {
                self.position += 1;
                return Ok(Token::Member(self.take_while(continues_name)));
            }
        }

        // An operator or a bracket. Comparing the first bytes alone rules most out, and is far quicker.
        let mut signs = SIGNS.iter().filter(|entry| entry.0.as_bytes()[0] == rest.as_bytes()[0]);
        if let Some(&(spelling, sign)) = signs.find(|entry| rest.starts_with(entry.0)) {
            self.position += spelling.len();
            match sign {
                "(" | "[" => self.open_brackets += 1,
                ")" | "]" => self.open_brackets = self.open_brackets.saturating_sub(1),
                _ => {}
            }
            return Ok(Token::Sign(sign));
        }

        // A power in superscript.
        let raised = self.take_while(|c| superscript(c).is_some());
        let power = raised.chars().filter_map(superscript).collect::<String>().parse();
        if let Ok(power) = power {
            return Ok(Token::Superscript(power));
        }

        // A character that has no meaning.
        self.position += if raised.is_empty() { first.len_utf8() } else { 0 };
        let message = format!("unexpected character `{}`", first.escape_debug());
        Err(BadToken::new(&message, advice(first)))
    }

    fn number(&mut self) -> std::result::Result<Token<'a>, BadToken> {
        let start = self.position;
        let written = self.take_while(|c| c.is_ascii_digit() || c == '.' || c == '_');
        if let Some(range) = written.find("..") {
            self.position = start + range;
        } else if let Some(exponent) = self.rest().strip_prefix(['e', 'E']) {
            let digits = exponent.strip_prefix(['+', '-', '−', '–']).unwrap_or(exponent);
            if digits.starts_with(|c: char| c.is_ascii_digit()) {
                self.position = self.text.len() - digits.len();
                self.take_while(|c| c.is_ascii_digit());
            }
        }
        let digits = &self.text[start..self.position];
        let plain_digits = || digits.replace(['−', '–'], "-").replace('_', "");
        let (message, help) = match digits.parse::<f64>().or_else(|_| plain_digits().parse()) {
            Ok(value) if value.is_finite() => return Ok(Token::Number(value)),
            Ok(_) => ("this number is too large", "numbers reach about 1.8e308"),
            Err(_) => ("this is not a number", "write it like `1.5` or `2e-3`"),
        };
        Err(BadToken::new(message, help))
    }

    fn name(&mut self) -> std::result::Result<Token<'a>, BadToken> {
        let start = self.position;
        self.take_while(continues_name);
        while let Some(part) = after_selector(self.rest()) {
            self.position = self.text.len() - part.len();
            self.take_while(continues_name);
        }
        let name = &self.text[start..self.position];
        if let Some(keyword) = ["and", "or", "not", "when"].into_iter().find(|&word| word == name) {
            return Ok(Token::Sign(keyword));
        }
        let primes = self.primes()?;
        if name.chars().count() > MAX_NAME_CHARACTERS {
            let help = format!("a name has at most {MAX_NAME_CHARACTERS} characters");
            return Err(BadToken::new("this name is too long", &help));
        }
        Ok(Token::Name(Primed { name: if name == "π" { "pi" } else { name }, primes }))
    }

    fn primes(&mut self) -> std::result::Result<usize, BadToken> {
        let primes = self.take_while(|c| primes_in(c) > 0).chars().map(primes_in).sum();
        if primes > MAX_PRIMES {
            let help = format!("a name takes at most {MAX_PRIMES} primes");
            return Err(BadToken::new("this derivative is of too high an order", &help));
        }
        Ok(primes)
    }
}

fn advice(unexpected: char) -> &'static str {
    match unexpected {
        ';' => {
            "put each statement on a line of its own, with no `;`; a matrix is written like \
             `[[1, 2], [3, 4]]`"
        }
        '{' | '}' => "group with round brackets, and write a vector like `[1, 2, 3]`",
        '&' => "write `and`",
        '|' => "write `or`; or `abs(x)` for a magnitude",
        '!' | '~' => "write `not`, or `!=`",
        '%' => "write `mod(a, b)` for a remainder; a comment starts with `#`",
        '?' => "a choice is written `if(condition, a, b)`",
        '√' => "write `sqrt(x)`",
        '°' => "angles are in radians: write `30*pi/180`",
        '"' => {
            "an expression has numbers and no text; and a prime directly follows a name, as in \
             `x''`"
        }
        c if primes_in(c) > 0 => "a prime directly follows a name or a bracket, as in `x'`",
        _ => "expressions are made of numbers, names, brackets and + - * / ^",
    }
}
