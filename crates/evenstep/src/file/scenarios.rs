//! `[scenarios]`: named sets of keys that replace the model's own.
//!
//! The chosen scenario is laid over the model as a file is laid over one that it includes. All later
//! stages then see one table, and their errors point at whichever key was used.

use std::path::PathBuf;

use evenstep_diagnostics::{Error, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Source;
use super::include::merged;
use super::overlay::lay_under;
use super::tree::{any_string, section};

/// The keys that say which files and scenarios there are, and are read before any is chosen.
const FIXED: [&str; 3] = ["format", "include", "scenarios"];
/// The tables whose entries are taken in their written order.
const ORDERED: [&str; 4] = ["inputs", "blocks", "metrics", "parts"];

/// The model's `own` keys, under those of the source's scenario if it has one.
pub(super) fn applied<'s>(source: &Source, own: DeTable<'s>) -> Result<DeTable<'s>> {
    let Some(name) = &source.scenario else { return Ok(own) };
    let all = section(&own, "scenarios");
    let Some(chosen) = all.and_then(|all| section(all, name)) else {
        let known = all.into_iter().flat_map(DeTable::keys).map(|key| key.get_ref().as_ref());
        let error = Error::unknown("scenario", name, known);
        return Err(match &source.path {
            Some(path) => error.within(&path.display().to_string()),
            None => error,
        });
    };
    let mut keys = chosen.clone();
    if let Some(key) = keys.keys().find(|key| FIXED.contains(&key.get_ref().as_ref())) {
        let message = format!("a scenario cannot have `{key}`");
        return Err(source.error(key.span(), message, "move it to the top of the model"));
    }
    refuse_unread(source, "parameter", &keys, &own)?;
    refuse_unread(source, "input", &keys, &own)?;
    keep_bounds(&mut keys, &own);
    keep_order(&mut keys, &own);
    lay_under(&mut keys, own);
    Ok(keys)
}

/// Keeps those of some parameters that no scenario in the model's own file reads.
pub fn retain_unread_by_scenarios(source: &Source, names: &mut Vec<&str>) {
    if !names.is_empty()
        && let Ok(own) = DeTable::parse(source.own_text())
        && let Some(scenarios) = own.get_ref().get("scenarios")
    {
        names.retain(|name| !mentions(scenarios.get_ref(), name));
    }
}

/// Refuses a parameter or an input, as `what` says, that the model lacks and the scenario does not
/// read. It is misspelt, so it would leave the model as it is, and a test would pass.
fn refuse_unread(source: &Source, what: &str, scenario: &DeTable, own: &DeTable) -> Result<()> {
    let key = format!("{what}s");
    let known = section(own, &key).into_iter().flat_map(DeTable::keys);
    let known = Vec::from_iter(known.map(|name| name.get_ref().as_ref()));
    let is_read = |name: &str| scenario.values().any(|value| mentions(value.get_ref(), name));
    let mut given = section(scenario, &key).into_iter().flat_map(DeTable::keys);
    match given.find(|name| !known.contains(&name.get_ref().as_ref()) && !is_read(name.get_ref())) {
        Some(name) => Err(source.place(Error::unknown(what, name.get_ref(), known), name.span())),
        None => Ok(()),
    }
}

/// Whether any text in a value has this word. The names of files do not count.
fn mentions(value: &DeValue, word: &str) -> bool {
    let has_word =
        |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|own| own == word);
    any_string(value, &["file"], &has_word)
}

/// A bare value for a parameter that has bounds keeps them, as it does with `--set`.
fn keep_bounds<'s>(scenario: &mut DeTable<'s>, own: &DeTable<'s>) {
    let Some(DeValue::Table(given)) = scenario.get_mut("parameters").map(Spanned::get_mut) else {
        return;
    };
    for (name, value) in given.iter_mut().filter(|(_, value)| !value.get_ref().is_table()) {
        let bounded = section(own, "parameters").and_then(|all| section(all, name.get_ref()));
        if let Some(mut table) = bounded.cloned()
            && let Some(slot) = table.get_mut("value")
        {
            *slot = value.clone();
            *value.get_mut() = DeValue::Table(table);
        }
    }
}

/// Gives each entry that the scenario changes the place of the model's own, and so its turn.
fn keep_order<'s>(scenario: &mut DeTable<'s>, own: &DeTable<'s>) {
    for key in ORDERED {
        let Some(DeValue::Table(entries)) = scenario.get_mut(key).map(Spanned::get_mut) else {
            continue;
        };
        for name in section(own, key).into_iter().flat_map(DeTable::keys) {
            if let Some(entry) = entries.remove(name.get_ref().as_ref()) {
                entries.insert(name.clone(), entry);
            }
        }
    }
}

impl Source {
    /// The files that any scenario names, chosen or not, relative to the model's folder.
    pub fn files_of_scenarios(&self) -> Vec<PathBuf> {
        fn collect(value: &DeValue, files: &mut Vec<PathBuf>) {
            files.extend(
                value.get("file").and_then(|name| name.get_ref().as_str()).map(PathBuf::from),
            );
            let items = value.as_array().into_iter().flatten();
            let entries = value.as_table().into_iter().flat_map(DeTable::values);
            items.chain(entries).for_each(|inner| collect(inner.get_ref(), files));
        }
        let mut files = Vec::new();
        if self.text.contains("scenarios")
            && let Ok(root) = merged(self, None)
            && let Some(scenarios) = root.get_ref().get("scenarios")
        {
            collect(scenarios.get_ref(), &mut files);
        }
        files
    }
}
