//! Writes a report to a file, as a page or a figure by its extension.

use std::path::Path;

use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, Result, printable};
use evenstep_report::Report;

use crate::model::Model;
use crate::output::{extension_of, is_report};

pub fn write(path: &Path, report: &Report) -> Result<()> {
    if !is_report(path) {
        let message = format!("cannot tell what format to write to {}", path.display());
        return Err(Error::input(message, "end the name with .html or .svg"));
    }
    let text = if extension_of(path) == "svg" { report.svg() } else { report.html() };
    Replacement::write_whole(path, text.as_bytes())
}

/// The model's file name without its folders, which a shared report should not give away. Any
/// scenario follows it.
pub fn title_of(model: &Model) -> String {
    let name = model.contents.source.path.as_deref().and_then(Path::file_name);
    let name = name.map_or("Model".into(), |name| name.to_string_lossy());
    match &model.contents.source.scenario {
        Some(scenario) => format!("{name}, {}", printable(scenario)),
        None => name.into_owned(),
    }
}

/// A note, as a sentence of a page.
pub fn note_sentence(note: impl std::fmt::Display) -> String {
    format!("Note: {note}.")
}
