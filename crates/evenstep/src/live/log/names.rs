//! The names by which a log's messages give their numbers.

use std::path::Path;

use evenstep_data::mcap::McapReader;
use evenstep_diagnostics::Result;
use serde_json::{Map, Value};

use super::damaged;
use super::header::{Format, Header};
use super::topic::Topic;
use crate::live::ports::Ports;
use crate::model::Model;

const TICK_KEY: &str = "tick";
/// A row's key for its tick where a signal is called `tick`. No signal can have this name.
const OTHER_TICK_KEY: &str = "#tick";

/// An event's numbers are in the order of one of these lists.
#[derive(Clone, Debug, Default)]
pub struct Names {
    pub signals: Vec<String>,
    pub inputs: Vec<String>,
    pub parameters: Vec<String>,
}

impl Names {
    pub fn of(model: &Model) -> Names {
        Names {
            signals: model.contents.recorded_names(),
            inputs: Ports::of(model).names,
            parameters: model.parameters().to_vec(),
        }
    }

    /// The names that a log's messages use, for reading it without its model. The schemas would not
    /// do, since a tool that rewrites a log may drop them.
    pub fn found_in(path: &Path, header: &Header) -> Result<Names> {
        let mut file = McapReader::open(path)?;
        let mut names = Names::default();
        let mut has_row = false;
        // Damage is reported when the events are read, after all that comes before it.
        while let Ok(Some(message)) = file.next_message() {
            let fields = || serde_json::from_slice::<Map<_, _>>(message.data).unwrap_or_default();
            match Topic::named(message.topic) {
                Some(Topic::Signals) if !has_row => {
                    names.signals = signals_in(fields(), header.format);
                    has_row = true;
                }
                Some(Topic::Inputs) => add_names(&mut names.inputs, &fields()),
                Some(Topic::Parameters) => add_names(&mut names.parameters, &fields()),
                _ => {}
            }
        }
        match names.signals.iter().find(|name| !is_plain(name)) {
            Some(name) => Err(damaged(&format!("`{name}` is not the name of a signal"))
                .within(&path.display().to_string())),
            None => Ok(names),
        }
    }

    /// The key under which a row states its tick.
    pub fn tick_key(&self) -> &'static str {
        if self.signals.iter().any(|name| name == TICK_KEY) { OTHER_TICK_KEY } else { TICK_KEY }
    }
}

fn signals_in(row: Map<String, Value>, format: Format) -> Vec<String> {
    let tick_key = match format {
        Format::Version1 => None,
        Format::Version2 if row.contains_key(OTHER_TICK_KEY) => Some(OTHER_TICK_KEY),
        Format::Version2 => Some(TICK_KEY),
    };
    let keys = row.into_iter().map(|(key, _)| key);
    keys.filter(|key| key != "t" && Some(key.as_str()) != tick_key).collect()
}

fn add_names(known: &mut Vec<String>, message: &Map<String, Value>) {
    for name in message.get("values").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
        if !known.contains(name) {
            known.push(name.clone());
        }
    }
}

/// Whether it has only what a signal's name can, and so is no formula to a spreadsheet.
fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "_'.[,]".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}
