//! Checks, before any work, that a command may write its files, and picks their formats from their
//! extensions.

use std::path::{Path, PathBuf};

use evenstep_data::write::{
    Claim, Format, TABLE_EXTENSIONS, TableWriter, check_writable, extension_of, is_parquet,
    refuse_among,
};
use evenstep_diagnostics::{Error, Result};

use crate::model::Model;
use crate::simulation::Simulation;

/// Refuses what [`check_places`] and [`claim_all`] do, and keeps other commands from the files.
pub fn claim_outputs(model: &Model, paths: &[impl AsRef<Path>]) -> Result<Vec<Claim>> {
    check_places(model, paths)?;
    claim_all(paths)
}

/// Refuses what [`claim_outputs`] would, for a command whose writers take their claims later.
pub fn check_outputs(model: &Model, paths: &[impl AsRef<Path>]) -> Result<()> {
    claim_outputs(model, paths).map(drop)
}

/// Refuses to write one file twice, over the model or its data, or where nothing can be written.
pub fn check_places(model: &Model, paths: &[impl AsRef<Path>]) -> Result<()> {
    let mut taken = read_by(model);
    for path in paths.iter().map(AsRef::as_ref) {
        refuse_among(path, &taken)?;
        taken.push((path.to_owned(), "another output"));
    }
    let mut paths = paths.iter().map(AsRef::as_ref);
    paths.try_for_each(|path| check_writable(path, !is_text(path)))
}

/// Refuses them all if another command is writing any.
pub fn claim_all(paths: &[impl AsRef<Path>]) -> Result<Vec<Claim>> {
    paths.iter().map(|path| Claim::take(path.as_ref())).collect()
}

/// The model's files, each with what a message calls it.
pub fn read_by(model: &Model) -> Vec<(PathBuf, &'static str)> {
    let source = &model.contents.source;
    let data = source.named_files().into_values();
    let data = data.filter_map(|file| Some((file.origin?, "a file that the model reads")));
    let of_scenarios = source.files_of_scenarios().into_iter();
    let data =
        data.chain(of_scenarios.map(|name| (source.locate(&name), "a file that a scenario reads")));
    source.origin.clone().map(|path| (path, "the model")).into_iter().chain(data).collect()
}

/// Whether its extension asks for a page or a figure.
pub fn is_report(path: &Path) -> bool {
    matches!(extension_of(path).as_str(), "html" | "htm" | "svg")
}

/// Whether a run writes it in place, as text. The others are renamed into their places.
pub fn is_text(path: &Path) -> bool {
    !is_report(path) && !is_parquet(path)
}

/// The format in which a run writes its rows to `path`.
pub fn text_format(path: &Path, simulation: &Simulation) -> Result<Format> {
    let has_particles = simulation.particles().is_some();
    let others = if has_particles { "; .xyz for frames" } else { "" };
    match Format::of(path) {
        Some(Format::Xyz) if !has_particles => {
            let message = format!("the model has no particles to write to {}", path.display());
            Err(Error::input(message, extensions_help(others)))
        }
        Some(format) => Ok(format),
        None if extension_of(path) == "mcap" => {
            let message = format!("{} would be a log", path.display());
            Err(Error::input(message, "`live --log` writes one"))
        }
        None => Err(unknown_format(path, extensions_help(others))),
    }
}

/// Refuses a name that is not that of a table.
pub fn check_table_format(path: &Path) -> Result<()> {
    if TableWriter::can_write(path) {
        Ok(())
    } else {
        Err(unknown_format(path, extensions_help("")))
    }
}

pub(super) fn unknown_format(path: &Path, help: String) -> Error {
    Error::input(format!("cannot tell what format to write to {}", path.display()), help)
}

fn extensions_help(others: &str) -> String {
    format!(
        "end the name with {TABLE_EXTENSIONS}{others}; or .html for a report, or .svg for a plot"
    )
}
