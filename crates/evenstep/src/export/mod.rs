//! `export`: a model as C, with a program that shows it to have the same bits.
//!
//! `subject` lowers the model and names its parts, `reference` makes the run that the test repeats, and
//! the crate `evenstep-export` prints the C.

mod reference;
mod subject;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, Result, counted, listed, printable};
use evenstep_export::MARK;
use subject::Exporter;

use crate::model::Model;
use crate::output::claim_outputs;
use crate::settings::Settings;

/// What [`Model::export`] wrote. It displays as a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The source, its header, and the program that tests them.
    pub files: Vec<PathBuf>,
    /// The size of the struct that holds one run.
    pub bytes: usize,
    /// How many steps the test takes.
    pub tested_steps: u64,
    /// The parameters that are built into the code, so that a C program cannot change them.
    pub fixed_parameters: Vec<String>,
    /// What the user should be told of how the model was read.
    pub notes: Vec<String>,
}

impl Model {
    /// Writes the model as C99 that needs no library: `NAME.c` at this `path`, and beside it `NAME.h` and
    /// `NAME_test.c`. It overwrites only files that an export wrote.
    pub fn export(&self, path: impl AsRef<Path>, settings: &Settings) -> Result<Exported> {
        let path = path.as_ref();
        let stem = stem_of(path)?;
        let files = [".c", ".h", "_test.c"].map(|end| path.with_file_name(format!("{stem}{end}")));
        let model = self.sized_for(settings)?;
        let _claims = claim_outputs(&model, &files)?;
        files.iter().try_for_each(|file| refuse_foreign(file))?;

        let mut exporter = Exporter::new(&model, settings, stem)?;
        let fixed_parameters = exporter.fix_built_in_parameters()?;
        let simulation = model.start(settings)?;
        let notes = simulation.notes().to_vec();
        let reference = reference::record(simulation)?;
        let (code, test) =
            exporter.print(|subject| Ok((subject.code()?, subject.test_program(&reference))))?;
        for (file, text) in files.iter().zip([&code.source, &code.header, &test]) {
            Replacement::write_whole(file, text.as_bytes())?;
        }
        Ok(Exported {
            files: files.into(),
            bytes: code.bytes,
            tested_steps: reference.legs.last().map_or(0, |leg| leg.end),
            fixed_parameters,
            notes,
        })
    }
}

/// It goes into an `#include`, which has no way to escape a character.
fn stem_of(path: &Path) -> Result<&str> {
    let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".c"));
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-. ".contains(letter);
    stem.filter(|stem| !stem.is_empty() && stem.chars().all(is_plain)).ok_or_else(|| {
        let help =
            "give a name such as plant.c, with only letters, digits, `_` and `-` before the `.c`";
        Error::input(format!("cannot export to {}", path.display()), help)
    })
}

/// A header or a test of the user's own may have the same name.
fn refuse_foreign(path: &Path) -> Result<()> {
    if !fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(());
    }
    let mut start = [0; MARK.len()];
    match File::open(path).and_then(|mut file| file.read_exact(&mut start)) {
        Ok(()) if start == MARK.as_bytes() => Ok(()),
        _ => Err(Error::input(
            format!("{} exists, and no export wrote it", path.display()),
            "export under another name, or remove it",
        )),
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let files = listed(self.files.iter().map(|file| printable(&file.display().to_string())));
        let steps = counted(self.tested_steps as usize, "step");
        write!(f, "Wrote {files}.\nOne run takes {} bytes. The test repeats {steps}.", self.bytes)?;
        if !self.fixed_parameters.is_empty() {
            let names = listed(self.fixed_parameters.iter().map(|name| format!("`{name}`")));
            write!(f, "\nThe code has these built in, so export again to change one: {names}.")?;
        }
        Ok(())
    }
}
