//! Reads the language of `.msg` files, which ROS 2's manual gives under "Interfaces".
//!
//! A line is `type name`, and then any default. One with `=` after its name is a constant, and takes no room.

use evenstep_diagnostics::{Error, Result, printable};

use super::definitions::{Declared, DeclaredElement, full_name};
use super::types::{Element, Length, Primitive};

/// A type with no package of its own is in `package`.
pub fn parse(package: &str, text: &str) -> Result<Vec<Declared>> {
    let mut fields = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let code = line.split('#').next().unwrap_or_default().trim();
        if code.is_empty() {
            continue;
        }
        let malformed = || {
            let message = format!("line {} is no field: `{}`", index + 1, printable(code));
            Error::input(message, "write a type and a name, as in `float64[3] position`")
        };
        let (kind, rest) = code.split_once(char::is_whitespace).ok_or_else(malformed)?;
        let rest = rest.trim_start();
        let name_end = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (name, default) = rest.split_at(name_end.unwrap_or(rest.len()));
        if default.trim_start().starts_with('=') {
            continue;
        }
        let is_name_whole = default.is_empty() || default.starts_with(char::is_whitespace);
        let (kind, length) = split_length(kind).filter(|_| is_name_whole).ok_or_else(malformed)?;
        fields.push(Declared {
            name: name.to_owned(),
            element: element(package, kind),
            length,
            defaults: defaults(default.trim(), length),
        });
    }
    Ok(fields)
}

/// Takes `[3]`, `[]` or `[<=3]` off a type.
fn split_length(kind: &str) -> Option<(&str, Length)> {
    let Some((element, rest)) = kind.split_once('[') else { return Some((kind, Length::Single)) };
    let inside = rest.strip_suffix(']')?;
    let length = match inside.strip_prefix("<=") {
        Some(bound) => Length::Sequence(Some(bound.parse().ok()?)),
        None if inside.is_empty() => Length::Sequence(None),
        None => Length::Array(inside.parse().ok().filter(|&count| count > 0)?),
    };
    Some((element, length))
}

fn element(package: &str, kind: &str) -> DeclaredElement {
    if let Some(primitive) = Primitive::named(kind) {
        return DeclaredElement::Plain(Element::Number(primitive));
    }
    // A string may have a bound, as in `string<=10`.
    match kind.split("<=").next().unwrap_or_default() {
        "string" => DeclaredElement::Plain(Element::Text),
        "wstring" => DeclaredElement::Plain(Element::WideText),
        name if name.contains('/') => DeclaredElement::Named(full_name(name)),
        name => DeclaredElement::Named(format!("{package}/msg/{name}")),
    }
}

/// The elements of a default such as `1`, `"map"` or `[0.5, 2]`, without their quotes.
fn defaults(written: &str, length: Length) -> Vec<String> {
    let mut quote = None;
    let separates = |letter: char| {
        match (quote, letter) {
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            _ => {}
        }
        letter == ',' && quote.is_none() && length != Length::Single
    };
    let inside = if length == Length::Single { written } else { written.trim_matches(['[', ']']) };
    let unquoted = |word: &str| {
        let between = |quote: char| word.strip_prefix(quote)?.strip_suffix(quote);
        between('"').or(between('\'')).unwrap_or(word).to_owned()
    };
    inside.split(separates).map(str::trim).filter(|word| !word.is_empty()).map(unquoted).collect()
}
