//! The pieces of text that descriptions of logs and of particles share.

use evenstep_diagnostics::printable;

pub const FAR_FROM_ZERO: &str =
    r#"# The stamps start far from 0, so add origin = "first-sample" under [run]."#;

/// A JSON string is a TOML string too.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { quoted(name) }
}

/// The facts, each on a line after its label, and then the notes.
pub fn labelled(facts: &[(&str, String)], notes: &[String]) -> String {
    let facts = facts.iter().map(|(label, fact)| (*label, fact));
    let lines = facts.chain(notes.iter().map(|note| ("note", note)));
    lines.map(|(label, text)| format!("{label:<11}{}\n", printable(text))).collect()
}
