//! The files of a command that writes its whole result at its end.

use std::path::{Path, PathBuf};

use evenstep_data::write::{Claim, Replacement, extension_of};
use evenstep_diagnostics::Result;
use evenstep_report::Report;

use super::paths::{check_places, claim_all, unknown_format};
use crate::model::Model;

/// A result, in each form that an extension can ask for.
pub trait Writable {
    fn json(&self) -> String;
    fn report(&self) -> Report;

    /// The text of a model file at `path`, for a result that offers `.toml`.
    fn model_text(&self, _path: &Path) -> Result<String> {
        unreachable!("the extension was refused")
    }
}

/// Files that have been checked, and are kept from other commands.
pub struct ResultFiles<'a> {
    paths: &'a [PathBuf],
    _claims: Vec<Claim>,
}

impl<'a> ResultFiles<'a> {
    /// Refuses any that lacks one of the `extensions`, or that would overwrite a file of the `models`.
    pub fn claim<'m>(
        paths: &'a [PathBuf],
        extensions: &[&str],
        models: impl IntoIterator<Item = &'m Model>,
    ) -> Result<ResultFiles<'a>> {
        let is_known = |path: &&PathBuf| match &*extension_of(path) {
            "htm" => true,
            extension => extensions.contains(&extension),
        };
        if let Some(path) = paths.iter().find(|path| !is_known(path)) {
            let (last, others) = extensions.split_last().expect("there are several");
            let help = format!("end the name with .{} or .{last}", others.join(", ."));
            return Err(unknown_format(path, help));
        }
        models.into_iter().try_for_each(|model| check_places(model, paths))?;
        Ok(ResultFiles { paths, _claims: claim_all(paths)? })
    }

    pub fn write(&self, result: &impl Writable) -> Result<()> {
        for path in self.paths {
            let text = match &*extension_of(path) {
                "json" => result.json() + "\n",
                "toml" => result.model_text(path)?,
                "svg" => result.report().svg(),
                _ => result.report().html(),
            };
            Replacement::write_whole(path, text.as_bytes())?;
        }
        Ok(())
    }
}
