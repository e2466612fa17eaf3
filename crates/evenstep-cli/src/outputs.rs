//! The `-o` flags of the commands that can write rows to standard output.

use std::path::{Path, PathBuf};

use evenstep::{Error, ErrorKind};

use crate::failure::Failure;

pub struct Outputs<'a> {
    /// Whether one of them is `-`, for standard output.
    pub is_piped: bool,
    pub files: Vec<&'a PathBuf>,
}

impl<'a> Outputs<'a> {
    /// It fails if two things would go to standard output, of which `json` is one.
    pub fn split(paths: &'a [PathBuf], json: bool) -> Result<Outputs<'a>, Failure> {
        let (piped, files): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| *path == Path::new("-"));
        if piped.len() + usize::from(json) > 1 {
            let help = "use `-o -` once and without --json, or write the rows to a file";
            return Err(Failure::input("two things would go to standard output", help));
        }
        Ok(Outputs { is_piped: !piped.is_empty(), files })
    }

    /// Whether the error is only that a reader such as `head` has seen enough. That is no failure,
    /// unless it has cut a file short.
    pub fn is_harmless(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::OutputClosed && self.files.is_empty()
    }
}
