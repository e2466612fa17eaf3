//! A canonical form of a text, so that a checkpoint still fits equations that were only reformatted.

use super::lexer::{Lexer, Token};

/// The text without its spacing, comments and choices of spelling. Checkpoints store a hash of
/// this, so it must not change between releases.
pub fn fingerprint(text: &str) -> String {
    fingerprint_while(text, |_| true)
}

/// The same of a column's heading, which ends where its unit begins, as in `speed [m/s]`.
pub fn fingerprint_of_heading(text: &str) -> String {
    fingerprint_while(text, |token| {
        !matches!(token, Token::Sign("[" | "]" | "@" | "..") | Token::Primes(_))
    })
}

fn fingerprint_while(text: &str, counts: impl Fn(Token) -> bool) -> String {
    let mut lexer = Lexer::new(text);
    let mut words = String::new();
    while let Ok((token, span)) = lexer.next()
        && counts(token)
    {
        match token {
            Token::Primes(count) => words += &format!("{} ", "'".repeat(count)),
            Token::Member(name) => words += &format!(".{name} "),
            Token::Number(value) => words += &format!("{value:e} "),
            Token::Name(name) => words += &format!("{name} "),
            Token::Sign(sign) => words += &format!("{sign} "),
            Token::Superscript(value) => words += &format!("^ {value:e} "),
            Token::End if words.ends_with(' ') => words.push('\n'),
            Token::End => {}
        }
        if span.start == text.len() {
            break;
        }
    }
    words
}

/// Whether a text has `noise()` in it, outside its comments.
pub fn calls_noise(text: &str) -> bool {
    text.contains("noise") && format!(" {}", fingerprint(text)).contains(" noise ( )")
}
