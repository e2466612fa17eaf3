//! `[parts]`: merges other models into one, each under a name of its own.
//!
//! `include` has loaded their files. Here a part's parameters, tables, inputs, blocks and metrics
//! join the model's own, with `front.` or the like before every name. Its equations, and the
//! definitions that connect its inputs, go under [`PART_EQUATIONS`]. Later stages see one model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::check_name;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::errors::key_error;
use super::format::Listed;
use super::prefix::Prefixer;
use super::several::Named;
use super::tree::section_or_new;
use super::values::Parameter;
use super::{Source, include};

/// The key of a table that no file has. Each entry is either the equations of a part, under its
/// prefix, or a definition under its name: a part's connected input, or a `delay` of another table.
pub const PART_EQUATIONS: &str = "the parts' equations";
/// The tables of a part whose entries join the model's.
const JOINED: [&str; 5] = ["parameters", "tables", "inputs", "blocks", "metrics"];
/// Those that only serve to run it alone, or that have been dealt with.
const IGNORED: [&str; 10] = [
    "format",
    "include",
    "run",
    "exact",
    "plots",
    "drawing",
    "parts",
    "scenarios",
    "trim",
    "publish",
];

// The values are read here only to check their types. `joined` moves them as they are written.
/// Another model, whose signals and parameters get this part's name before theirs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct PartTable {
    /// Its model file, relative to this one.
    #[schemars(with = "PathBuf")]
    pub file: Spanned<PathBuf>,
    /// Values for some of its parameters, which may read this model's.
    #[serde(default, rename = "parameters")]
    #[schemars(skip_serializing)]
    _parameters: BTreeMap<String, Parameter>,
    /// Expressions of this model's signals, which replace some of its inputs.
    #[serde(default, rename = "inputs")]
    #[schemars(skip_serializing)]
    _inputs: BTreeMap<String, Listed>,
}

/// A part whose file has been loaded.
#[derive(Debug)]
pub struct Part {
    pub name: String,
    /// What goes before its names, such as `car.front.`.
    pub prefix: String,
    /// The part that lists it, unless the model itself does.
    pub parent: Option<usize>,
    /// The number of its file among the included ones.
    pub file: usize,
}

impl Source {
    /// The first part that has `[publish]` tables, which only serve to run it alone.
    #[cfg(feature = "ros")]
    pub fn publishing_part(&self) -> Option<&str> {
        let publishes = |number| {
            include::merged(self, Some(number))
                .is_ok_and(|keys| keys.get_ref().contains_key("publish"))
        };
        (0..self.parts.len())
            .find(|&number| publishes(number))
            .map(|number| self.parts[number].name.as_str())
    }

    /// Whether a name is that of a part's input, to which the model gives a value.
    pub fn is_connected_input(&self, name: &str) -> bool {
        let has_entry = |model: Spanned<DeTable>| {
            model.get_ref().get(PART_EQUATIONS).is_some_and(|all| all.get_ref().get(name).is_some())
        };
        self.local_name(name) != name && joined(self, None).is_ok_and(has_entry)
    }
}

/// The parts that the model, or the part `owner`, lists.
pub fn listed(source: &Source, owner: Option<usize>) -> Result<Vec<(String, PartTable)>> {
    let Some(parts) = include::merged(source, owner)?.into_inner().remove("parts") else {
        return Ok(Vec::new());
    };
    for name in parts.get_ref().as_table().into_iter().flat_map(DeTable::keys) {
        check_name(name.get_ref()).map_err(|help| {
            source.error(name.span(), format!("a part cannot be called `{name}`"), help)
        })?;
    }
    let named = Named::deserialize(ValueDeserializer::from(parts));
    Ok(named.map_err(|error| key_error(source, &error))?.entries)
}

/// The keys of the model, or of the part `owner`, with those of all the parts below it.
pub fn joined(source: &Source, owner: Option<usize>) -> Result<Spanned<DeTable<'_>>> {
    let mut whole = include::merged(source, owner)?;
    let table = whole.get_mut();
    if let Some(owner) = owner {
        make_part(source, table, &source.parts[owner].prefix)?;
    }
    for (number, part) in source.parts.iter().enumerate().filter(|(_, part)| part.parent == owner) {
        let mut keys = joined(source, Some(number))?.into_inner();
        let given = |key: &str| {
            let listing = table.get("parts")?.get_ref().get(part.name.as_str())?;
            listing.get_ref().get(key)?.get_ref().as_table().cloned()
        };
        set_parameters(source, &mut keys, part, given("parameters").unwrap_or_default())?;
        connect_inputs(source, &mut keys, part, given("inputs").unwrap_or_default())?;
        for key in JOINED.into_iter().chain([PART_EQUATIONS]) {
            if let Some(DeValue::Table(entries)) = keys.remove(key).map(Spanned::into_inner) {
                let Some(own) = section_or_new(table, key) else { continue };
                for (name, value) in entries {
                    if let Some(taken) = own.get(name.get_ref().as_ref()) {
                        let help = format!("set what a part has under [parts.{}]", part.name);
                        return Err(source.error(
                            taken.span(),
                            format!("`{name}` is defined twice"),
                            help,
                        ));
                    }
                    own.insert(name, value);
                }
            }
        }
    }
    Ok(whole)
}

/// Puts the `prefix` before the names of a model, and moves its equations.
fn make_part(source: &Source, table: &mut DeTable, prefix: &str) -> Result<()> {
    for (key, value) in table.iter() {
        let name = key.get_ref().as_ref();
        let error = if ["space", "particles", "forces", "contacts", "obstacles", "rods", "pins"]
            .contains(&name)
        {
            Error::input("a part cannot have particles", "bring this file in with `include`")
        } else if IGNORED.contains(&name) {
            continue;
        } else if !JOINED.contains(&name) && name != "system" {
            Error::unknown("key", name, JOINED.into_iter().chain(IGNORED).chain(["system"]))
        } else if value.get_ref().is_table() {
            continue;
        } else {
            Error::input(format!("`{name}` is a table"), format!("write [{name}] above its keys"))
        };
        return Err(source.place(error, key.span()));
    }
    Prefixer::new(source, prefix, table).prefix_expressions(table);
    for key in JOINED {
        let Some(DeValue::Table(entries)) = table.get_mut(key).map(Spanned::get_mut) else {
            continue;
        };
        for (name, value) in std::mem::take(entries) {
            entries.insert(Spanned::new(name.span(), format!("{prefix}{name}").into()), value);
        }
    }
    if let Some(DeValue::Table(system)) = table.remove("system").map(Spanned::into_inner) {
        for (key, equations) in system {
            if key.get_ref() != "equations" {
                let error = Error::unknown("key", key.get_ref(), ["equations"]);
                return Err(source.place(error, key.span()));
            }
            let label = Spanned::new(key.span(), prefix.to_owned().into());
            section_or_new(table, PART_EQUATIONS).and_then(|all| all.insert(label, equations));
        }
    }
    Ok(())
}

/// The error for a `name` that is none of the `entries` of a part.
fn unknown(
    source: &Source,
    what: &str,
    name: &Spanned<impl AsRef<str>>,
    part: &Part,
    entries: &DeTable,
) -> Error {
    let known = entries.keys().filter_map(|key| key.get_ref().strip_prefix(&part.prefix));
    source.place(Error::unknown(what, name.get_ref().as_ref(), known), name.span())
}

/// A parameter that gets a plain value keeps its bounds.
fn set_parameters<'s>(
    source: &Source,
    keys: &mut DeTable<'s>,
    part: &Part,
    given: DeTable<'s>,
) -> Result<()> {
    let Some(parameters) = section_or_new(keys, "parameters") else { return Ok(()) };
    for (name, value) in given {
        let Some(own) = parameters.get_mut(format!("{}{name}", part.prefix).as_str()) else {
            return Err(unknown(source, "parameter", &name, part, parameters));
        };
        match own.get_mut() {
            DeValue::Table(bounded) if !value.get_ref().is_table() => {
                ["file", "encoding", "sheet", "value"]
                    .into_iter()
                    .for_each(|key| _ = bounded.remove(key));
                bounded.insert(Spanned::new(name.span(), "value".into()), value);
            }
            _ => *own = value,
        }
    }
    Ok(())
}

/// Each input that is given a value becomes a definition.
fn connect_inputs<'s>(
    source: &Source,
    keys: &mut DeTable<'s>,
    part: &Part,
    given: DeTable<'s>,
) -> Result<()> {
    for (name, value) in given {
        let full_name = format!("{}{name}", part.prefix);
        let Some(inputs) = section_or_new(keys, "inputs") else { break };
        let Some(input) = inputs.remove(full_name.as_str()) else {
            return Err(unknown(source, "input", &name, part, inputs));
        };
        if input.get_ref().get("columns").is_some() {
            let help = "give the part an input for each signal, or one that is a vector here";
            return Err(source.error(name.span(), format!("`{name}` has several signals"), help));
        }
        if let Some(key) =
            ["delay", "lag"].into_iter().find(|&key| input.get_ref().get(key).is_some())
        {
            let message = format!("connecting `{name}` would drop its `{key}`");
            let help = "in the part, remove that key and read the input through `delay(…)`";
            return Err(source.error(name.span(), message, help));
        }
        let label = Spanned::new(name.span(), full_name.into());
        section_or_new(keys, PART_EQUATIONS).and_then(|all| all.insert(label, value));
    }
    Ok(())
}
