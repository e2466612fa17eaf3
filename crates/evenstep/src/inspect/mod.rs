//! `inspect`: shows how a data file is read, and ends with the table that would name it in a model.

mod fmu;
mod log;
mod particles;
mod text;
mod topics;

use std::path::Path;

use evenstep_data::LogFile;
use evenstep_data::write::extension_of;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::check_name;
use text::{key, quoted};

use crate::file::{self, Cursor, FileKeys, Source};
use crate::topics::open_robot_log;

/// Describes the file at `path`. Each of the `keys` is one of an input, such as `encoding`, with
/// its value as it was typed.
pub fn inspect(path: &Path, keys: &[(&str, &str)]) -> Result<String> {
    let path_text = path.to_str().ok_or_else(|| {
        let message = format!("a model cannot name {}, as that is not UTF-8", path.display());
        Error::input(message, "rename the file")
    })?;
    let mut lines = vec![format!("file = {}", quoted(path_text))];
    if extension_of(path) == "fmu" {
        return fmu::describe(path, &input_name(path), &lines[0]);
    }
    lines.extend(keys.iter().map(|(key, value)| format!("{key} = {}", toml_value(key, value))));
    // It is read through a model of that one input, so that it shows just what a run would see.
    // The user has not seen that model, so errors do not quote it.
    describe(&input_name(path), &lines).map_err(Error::without_excerpt)
}

fn describe(name: &str, lines: &[String]) -> Result<String> {
    let mut source = Source::from_text(&format!("[inputs.{}]\n{}", key(name), lines.join("\n")))?;
    let (_, table) = file::read(&mut source)?.inputs.entries.remove(0);
    let at = Cursor::new(&source).key("inputs").key(name);
    let path = table.file.as_deref().expect("the input has a file");
    if let Some(log) = open_robot_log(&at.key("file"), path)? {
        return topics::describe(&at, &log, &table, lines);
    }
    let data = FileKeys::of_input(&table).find(&at)?.expect("the input has a file");
    let has_keys_of_log = table.time.is_some()
        || table.time_unit.is_some()
        || table.date_order.is_some()
        || table.keep.is_some()
        || table.key_of_topics().is_some();
    let holds_particles = !has_keys_of_log
        && (!evenstep_data::is_table(&data)
            || LogFile::open(data.clone(), &[])?.may_hold_particles());
    if holds_particles {
        return Ok(particles::describe(&data, &evenstep_data::read_particles(&data, None)?, lines));
    }
    log::describe(&at, path, &table, lines)
}

/// A name for the input: the file's own, if that is short and can be a signal's.
fn input_name(path: &Path) -> String {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').next().unwrap_or_default();
    let name = stem.replace(|c: char| !c.is_alphanumeric(), "_");
    let is_handy = name.len() <= 16 && check_name(&name).is_ok();
    if is_handy { name } else { "data".to_owned() }
}

fn toml_value(key: &str, typed: &str) -> String {
    match typed.parse::<u32>() {
        Ok(number) if ["time", "instance"].contains(&key) => number.to_string(),
        _ if key == "definitions" => format!("[{}]", quoted(typed)),
        _ => quoted(typed),
    }
}
