//! The first stage: text to a syntax tree.
//!
//! `lexer` makes tokens, `parser` reads expressions from them, and `statements` reads whole lines.
//! No name has a meaning yet, apart from those of the built-in functions. `flatten` comes next.

pub mod advice;
mod fingerprint;
mod free_names;
mod functions;
mod lexer;
mod parser;
mod statements;
pub mod tree;

pub use fingerprint::{calls_noise, fingerprint, fingerprint_of_heading};
pub use free_names::{
    DelayCall, PlacedName, defined_names, delay_calls, free_names_of_equations,
    free_names_of_expression, function_names,
};
pub use functions::{Builtin, check_function_name};
pub use lexer::{MAX_PRIMES, check_name, check_signal_name};
pub use parser::parse_expression;
pub use statements::{parse_document, parse_functions};

/// A name with the primes that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Primed<'a> {
    pub name: &'a str,
    pub primes: usize,
}

impl<'a> Primed<'a> {
    pub fn plain(name: &'a str) -> Primed<'a> {
        Primed { name, primes: 0 }
    }
}

impl std::fmt::Display for Primed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", self.name, "'".repeat(self.primes))
    }
}
