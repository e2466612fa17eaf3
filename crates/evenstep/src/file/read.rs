//! Parses TOML into the model file's types.
//!
//! This is the first step from text to a model. It checks the syntax, the names of keys and the
//! types of values. `model::read` then checks what they mean.

use std::ops::Range;

use evenstep_diagnostics::Result;
use evenstep_equations::{calls_noise, check_name};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use super::errors::{key_error, syntax_error};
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
