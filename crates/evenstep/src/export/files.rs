//! The files that an export writes, and whether it may.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use evenstep_diagnostics::{Error, Result};
use evenstep_export::MARK;
use evenstep_export::fmu::{TOOL, identifier_of};
use evenstep_fmi::Fmu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    C,
    Fmu,
}

pub struct Destination {
    pub format: Format,
    /// What the source and its header are called.
    pub stem: String,
    /// The FMU; or the source, its header and their test.
    pub files: Vec<PathBuf>,
}

impl Destination {
    pub fn of(path: &Path) -> Result<Destination> {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        // The name of a header goes into an `#include`, which has no way to escape a character.
        let is_plain = |letter: char| letter.is_alphanumeric() || "_-. ".contains(letter);
        match name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()) {
            Some((stem, "c")) if stem.chars().all(is_plain) => {
                let files =
                    [".c", ".h", "_test.c"].map(|end| path.with_file_name(format!("{stem}{end}")));
                Ok(Destination { format: Format::C, stem: stem.to_owned(), files: files.into() })
            }
            Some((stem, "fmu")) => Ok(Destination {
                format: Format::Fmu,
                stem: identifier_of(stem),
                files: vec![path.to_owned()],
            }),
            _ => Err(Error::input(
                format!("cannot export to {}", path.display()),
                "end the name with .c or .fmu, in lower case; before a .c it may have only letters, digits, spaces, `_`, `-` and `.`",
            )),
        }
    }

    /// A header, a test or an FMU of the user's own may have the same name.
    pub fn refuse_foreign(&self) -> Result<()> {
        let has_contents = |path: &&PathBuf| {
            fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
        };
        match self.files.iter().filter(has_contents).find(|path| !self.is_own(path)) {
            Some(path) => Err(Error::input(
                format!("{} exists, and no export wrote it", path.display()),
                "export under another name, or remove it",
            )),
            None => Ok(()),
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        match self.format {
            Format::C => {
                let mut start = [0; MARK.len()];
                File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                    && start == MARK.as_bytes()
            }
            Format::Fmu => {
                let fmu = fs::read(path).ok().and_then(|bytes| Fmu::open(bytes.into()).ok());
                fmu.is_some_and(|fmu| {
                    fmu.description.tool.split(' ').next() == TOOL.split(' ').next()
                })
            }
        }
    }
}
