//! Parses TOML into the model file's types, and turns the parser's errors into advice.
//!
//! This is the first step from text to a model. It checks the syntax, the names of keys and the
//! types of values. `model::read` then checks what they mean.

use std::ops::Range;

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{calls_noise, check_name};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use super::format::{ModelFile, VERSION};
use super::several::Named;
use super::tree::{any_string, shift_places};
use super::{Source, delays, include, parts};

/// Parses a model, with the files that it includes.
pub fn read(source: &mut Source) -> Result<ModelFile> {
    source.text = made_plain(std::mem::take(&mut source.text));
    include::load(source)?;
    let mut table = parse(source)?;

    // Catch common mistakes of shape, and rewrite what serde cannot read as it stands.
    for (key, value) in table.get_mut().iter_mut() {
        match (key.get_ref().as_ref(), value.get_mut()) {
            (
                name @ ("particles" | "forces" | "obstacles" | "rods" | "pins" | "plots"
                | "drawing"),
                DeValue::Table(_),
            ) => {
                let help = format!("write [[{name}]], with double brackets, above each");
                return Err(source.error(
                    key.span(),
                    format!("`{name}` is a list of tables"),
                    help,
                ));
            }
            ("forces", DeValue::Array(forces)) => {
                let kinds = Kinds {
                    what: "force",
                    example: "gravity",
                    others: "lennard-jones, pair, springs, field and fluid",
                };
                forces.iter_mut().try_for_each(|force| put_under_kind(source, force, kinds))?
            }
            (
                name @ ("inputs" | "blocks" | "metrics" | "tables" | "scenarios"),
                DeValue::Array(_),
            ) => {
                let help = format!("write [{name}.NAME], with single brackets, above each");
                return Err(source.error(
                    key.span(),
                    format!("each of the `{name}` has a name"),
                    help,
                ));
            }
            ("obstacles", DeValue::Array(obstacles)) => {
                let kinds =
                    Kinds { what: "obstacle", example: "plane", others: "sphere, box and mesh" };
                obstacles
                    .iter_mut()
                    .try_for_each(|obstacle| put_under_kind(source, obstacle, kinds))?
            }
            ("run", DeValue::Table(run)) => {
                // TOML has dates of its own, and `origin` reads the text of one.
                for (_, value) in run.iter_mut().filter(|(_, value)| value.get_ref().is_datetime())
                {
                    *value.get_mut() = DeValue::String(source.text[value.span()].into());
                }
            }
            ("blocks", DeValue::Table(blocks)) => {
                let kinds = Kinds {
                    what: "block",
                    example: "pid",
                    others: "sensor, equations, linear, kalman, pll, fmu and custom",
                };
                for (name, block) in blocks.iter_mut() {
                    if !block.get_ref().is_table() {
                        let help = "write [blocks.NAME] above each block's keys";
                        return Err(source.error(name.span(), "this block has no name", help));
                    }
                    put_under_kind(source, block, kinds)?;
                }
            }
            _ => {}
        }
    }
    let of_parts = table.get_mut().remove(parts::PART_EQUATIONS).map(ValueDeserializer::from);
    let file = ModelFile::deserialize(Deserializer::from(table)).and_then(|mut file| {
        file.part_equations = of_parts.map(Named::deserialize).transpose()?.unwrap_or_default();
        Ok(file)
    });
    file.map_err(|error| key_error(source, &error))
}

/// Whether any expression of a model calls `noise()`. Its pictures do not count, since they change no
/// run, and the chosen scenario is among its own keys.
pub fn has_noise(source: &Source) -> bool {
    let is_in_root = |root: Spanned<DeTable>| {
        let is_aside = |key: &str| matches!(key, "plots" | "drawing" | "publish" | "scenarios");
        root.get_ref().iter().any(|(key, item)| {
            !is_aside(key.get_ref()) && any_string(item.get_ref(), &[], &calls_noise)
        })
    };
    source.text.contains("noise") && parse(source).is_ok_and(is_in_root)
}

/// The words for the error of an entry that has no `kind`.
#[derive(Clone, Copy)]
struct Kinds {
    /// What the entry is, such as "force".
    what: &'static str,
    /// One kind that it could have.
    example: &'static str,
    /// All the other kinds, as a list in words.
    others: &'static str,
}

/// Turns `{ kind = "a", … }` into `{ a = { … } }`, which serde reads as a variant.
fn put_under_kind<'a>(
    source: &Source,
    entry: &mut Spanned<DeValue<'a>>,
    Kinds { what, example, others }: Kinds,
) -> Result<()> {
    let span = entry.span();
    let kind =
        if let DeValue::Table(table) = entry.get_mut() { table.remove("kind") } else { None };
    let Some((kind_span, DeValue::String(kind))) =
        kind.map(|kind| (kind.span(), kind.into_inner()))
    else {
        let help = format!(r#"add a line such as kind = "{example}"; the others are {others}"#);
        return Err(source.error(span, format!("this {what} has no `kind`"), help));
    };
    let mut outer = DeTable::new();
    outer.insert(Spanned::new(kind_span, kind), entry.clone());
    *entry.get_mut() = DeValue::Table(outer);
    Ok(())
}

/// If a text is not valid TOML, makes its typeset signs plain, such as curly quotes. Each is one
/// character, so lines and columns do not move.
pub(super) fn made_plain(text: String) -> String {
    let plain = |c| match c {
        '−' | '–' => '-',
        '“' | '”' => '"',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        _ => c,
    };
    if text.is_ascii() || parse_toml(&text).is_ok() {
        text
    } else {
        text.chars().map(plain).collect()
    }
}

/// The keys of a model, with those of its parts and of the files that it includes.
pub fn parse(source: &Source) -> Result<Spanned<DeTable<'_>>> {
    let mut model = parts::joined(source, None)?;
    delays::move_to_plant(model.get_mut());
    Ok(model)
}

/// The keys of the one file whose text is this part of the source.
pub(super) fn parse_file(source: &Source, text: Range<usize>) -> Result<Spanned<DeTable<'_>>> {
    let mut table = parse_toml(&source.text[text.clone()])
        .map_err(|error| syntax_error(source, &text, &error))?;
    shift_places(table.get_mut(), text.start);

    // Refuse a later format before any of its keys is misread.
    let is_supported = |version: &DeValue| match version {
        DeValue::Integer(number) => (1..=VERSION).contains(&number.as_str().parse().unwrap_or(0)),
        _ => false,
    };
    if let Some(version) = table.get_ref().get("format")
        && !is_supported(version.get_ref())
    {
        let help = format!(
            "this version of Evenstep reads format {VERSION}; a higher one needs a newer Evenstep"
        );
        return Err(source.error(version.span(), "unknown model format", help));
    }
    Ok(table)
}

fn parse_toml(text: &str) -> std::result::Result<Spanned<DeTable<'_>>, toml::de::Error> {
    let (table, errors) = match DeTable::parse(text) {
        // Recovering from errors is slow when there are many, so do it only for this harmless kind.
        Err(error) if is_unquoted_name(text, &error) => DeTable::parse_recoverable(text),
        parsed => return parsed,
    };
    errors.into_iter().find(|error| !is_unquoted_name(text, error)).map_or(Ok(table), Err)
}

/// TOML wants quotes around `ω` in `ω = 2`, but nobody types them.
fn is_unquoted_name(text: &str, error: &toml::de::Error) -> bool {
    let characters = error.span().and_then(|span| text.get(span));
    error.message().starts_with("invalid unquoted key")
        && characters.is_some_and(|characters| check_name(&format!("_{characters}")).is_ok())
}

fn line_at<'a>(text: &'a str, span: &Range<usize>) -> &'a str {
    let before = text.get(..span.start).unwrap_or("");
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or("")
}

/// An error of TOML syntax, with a guess at what the user meant.
fn syntax_error(source: &Source, file: &Range<usize>, error: &toml::de::Error) -> Error {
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

/// An error from serde, in the words of the model file.
pub(super) fn key_error(source: &Source, error: &toml::de::Error) -> Error {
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
