//! Rewords the errors of the TOML parser and of serde, with advice for the author of a model.

use std::ops::Range;

use evenstep_diagnostics::Error;

use super::Source;
use super::format::ModelFile;

/// An error of TOML syntax, with a guess at what the user meant.
pub fn syntax_error(source: &Source, file: &Range<usize>, error: &toml::de::Error) -> Error {
    let text = &source.text[file.clone()];
    let mut span = error.span().unwrap_or(0..0);
    let line = line_at(text, &span);
    let (key, value) = line.split('#').next().unwrap_or("").split_once('=').unwrap_or(("", ""));
    let key = key.trim();
    let value = value.trim();
    let unclosed = text.rfind("\"\"\"").filter(|_| error.message().contains("multi-line"));
    let help = if let Some(opening) = unclosed {
        span = opening..opening + 3;
        r#"end the equations with """ on a line of its own"#.to_owned()
    } else if line.starts_with("```") {
        "remove the lines of backticks, which came with the pasted text".to_owned()
    } else if error.message().contains("duplicate") {
        "keep one of the two".to_owned()
    } else if key.contains(['\'', '(', '*']) {
        r#"equations go under [system], between `equations = """` and `"""`"#.to_owned()
    } else if let Ok(number) = value.replace(',', ".").parse::<f64>() {
        format!(
            "write `{key} = {number:?}`; a number is finite, with a digit on each side of its point"
        )
    } else if !value.is_empty() && !value.starts_with(['"', '\'', '[', '{']) {
        format!("anything but a plain number goes in quotes: `{key} = \"{value}\"`")
    } else {
        "a model is a TOML file: tables such as [run], each with lines of `key = value`".to_owned()
    };
    source.error(
        file.start + span.start..file.start + span.end,
        format!("invalid TOML: {}", error.message()),
        help,
    )
}

fn line_at<'a>(text: &'a str, span: &Range<usize>) -> &'a str {
    let before = text.get(..span.start).unwrap_or("");
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or("")
}

/// An error from serde, in the words of the model file.
pub fn key_error(source: &Source, error: &toml::de::Error) -> Error {
    let span = error.span().unwrap_or(0..0);
    let message = error.message();
    // serde gives the names only as text: "unknown field `a`, expected one of `b`, `c`".
    let unknown = |what: &str| {
        let (name, expected) = message.strip_prefix(what)?.rsplit_once("`, expected")?;
        Some((name, expected.split('`').skip(1).step_by(2)))
    };
    // For a force's table the message is toml's own.
    let in_variant = message
        .strip_prefix("unexpected keys in table: ")
        .and_then(|m| m.rsplit_once(", available keys: "));
    let error = if let Some((keys, expected)) = in_variant {
        match keys.split(", ").next().unwrap_or(keys) {
            // Whoever writes `g` under gravity means a weight, though `G` is the nearest key.
            "g" if expected.split(", ").any(|key| key == "G") => Error::input(
                "unknown key `g`: this force is the pull of the particles on each other",
                "for their weight, use kind = \"field\" with acceleration = [0, 0, -9.81]",
            ),
            key => Error::unknown("key", key, expected.split(", ")),
        }
    } else if let Some((key, expected)) = unknown("unknown field `") {
        match table_of(key) {
            Some(table) => Error::input(
                format!("unknown key `{key}` here"),
                format!("it belongs under {table}"),
            ),
            None => Error::unknown("key", key, expected),
        }
    } else if let Some((name, expected)) = unknown("unknown variant `") {
        Error::unknown("choice", name, expected)
    } else if message.starts_with("missing field `equations`") {
        no_equations()
    } else if let Some(key) = message.strip_prefix("missing field ") {
        Error::input(format!("the key {key} is missing"), "add it here; it has no default")
    } else {
        let (found, expected) =
            message.rsplit_once(", expected ").unwrap_or((message, "a number or a string"));
        let plain = |text: &str| {
            let words = [
                ("sequence", "list"),
                ("map", "table"),
                ("usize", "a whole number"),
                ("i64", "a whole number"),
            ];
            words.iter().fold(text.to_owned(), |text, (word, plain)| text.replace(word, plain))
        };
        let brackets = if found.ends_with("map") && expected.ends_with("sequence") {
            "; each table of a list has [[double brackets]]"
        } else {
            ""
        };
        Error::input(plain(found), format!("write {} here{brackets}", plain(expected)))
    };
    source.place(error, span)
}

pub fn no_equations() -> Error {
    let help = "add a [system] table with `equations = \"\"\"…\"\"\"`, or [[particles]]; `evenstep \
                new` writes an example";
    Error::input("the model has no equations", help)
}

/// The table that has a key of this name.
fn table_of(key: &str) -> Option<&'static str> {
    let schema = schemars::schema_for!(ModelFile);
    let has =
        |definition: &str| schema.as_value()["$defs"][definition]["properties"].get(key).is_some();
    [("[run]", "RunTable"), ("[system]", "SystemTable"), ("[space]", "SpaceTable")]
        .into_iter()
        .find_map(|(table, definition)| has(definition).then_some(table))
}
