//! A model packed together with its data files, so that it can be opened where those files are not.
//!
//! A live run stores a [`Bundle`] in its log, so that the log alone can be replayed. The Python
//! module uses one to send a model to another process.

use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};

use super::Model;
use crate::file::{Others, Source};

/// The contents of data files, each by the name that a model gives it.
pub type Files = Vec<(String, Arc<[u8]>)>;

/// All that a model is read from.
#[derive(Debug)]
pub struct Bundle {
    /// The name of the model file, without its folders.
    pub name: String,
    /// The text of the model file.
    pub text: String,
    /// The data files and the model files that the model names.
    pub files: Files,
    /// The scenario that was chosen.
    pub scenario: Option<String>,
}

fn last_part(name: &Path) -> &Path {
    Path::new(name.file_name().unwrap_or("file".as_ref()))
}

impl Bundle {
    /// Packs a model. Data files that it does not hold in memory are read from disk again.
    pub fn of(model: &Model) -> Result<Bundle> {
        let source = &model.contents.source;
        let files = source.named_files().into_iter().map(|(name, file)| {
            let help = "leave the model's files where they were";
            let bytes = file.bytes().map_err(|error| error.with_help(help))?;
            Ok((name.to_string_lossy().into_owned(), bytes))
        });
        let name = source.path.as_deref().map_or(Path::new("model.toml"), last_part);
        Ok(Bundle {
            name: name.to_string_lossy().into_owned(),
            text: source.own_text().to_owned(),
            files: files.collect::<Result<_>>()?,
            scenario: source.scenario.clone(),
        })
    }

    /// Whether a file on disk has the name or the contents of one of these.
    pub fn has_copy_of(&self, path: &Path) -> bool {
        let Some(size) = fs::metadata(path).ok().filter(Metadata::is_file).map(|file| file.len())
        else {
            return false;
        };
        let data = self.files.iter().map(|(name, bytes)| (name, &bytes[..]));
        data.chain([(&self.name, self.text.as_bytes())]).any(|(name, bytes)| {
            last_part(Path::new(name)) == last_part(path)
                || (bytes.len() as u64 == size && fs::read(path).is_ok_and(|own| own == bytes))
        })
    }

    /// Reads the model from the bundle alone. No file name in it is looked up on disk.
    pub fn open(&self) -> Result<Model> {
        let mut source = Source::from_text(&self.text)?;
        source.path = Some(last_part(Path::new(&self.name)).to_owned());
        source.scenario.clone_from(&self.scenario);
        Model::from_source(source.with_files(&self.files, Others::Nowhere))
    }
}

/// What a model is read from.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// A model file.
    Path(&'a Path),
    /// The text of one.
    Text(&'a str),
}

/// A model that keeps its data files in memory, with `supplied` in the place of some.
pub fn model_holding(origin: Origin, supplied: &Files) -> Result<Model> {
    let source = match origin {
        Origin::Path(path) => Source::load(path)?,
        Origin::Text(text) => Source::from_text(text)?,
    };
    let model = Model::from_source(source.with_files(supplied, Others::Held))?;
    let source = &model.contents.source;
    let named = Vec::from_iter(source.named_files().into_keys().chain(source.files_of_scenarios()));
    match supplied.iter().find(|(name, _)| !named.iter().any(|known| known == Path::new(name))) {
        Some((stray, _)) => {
            Err(Error::unknown("data file", stray, named.iter().filter_map(|name| name.to_str())))
        }
        None => Ok(model),
    }
}
