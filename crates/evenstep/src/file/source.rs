//! The text of a model file, and places in it.
//!
//! A [`Source`] lives as long as its model, because errors that quote the file can also arise when
//! a run starts or fails. It also finds the data files that the model names.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use evenstep_data::{DataFile, Encoding, absolute, is_garbled, normalise};
use evenstep_diagnostics::{Error, Result, line_number};
use evenstep_equations::{Problem, without_prefix};

use super::include::Included;
use super::parts::Part;
use super::prefix::Insertions;

pub(super) const MAX_BYTES: usize = 16 << 20;
/// The largest data file that `Others::Held` keeps in memory.
const MAX_HELD_BYTES: u64 = 64 << 20;

/// Where a model's data files are, unless they are supplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Others {
    OnDisk,
    /// On disk, and read once into memory if they are not large.
    Held,
    /// Only supplied files exist.
    Nowhere,
}

#[derive(Debug)]
pub struct Source {
    /// As the user gave it, for messages.
    pub path: Option<PathBuf>,
    /// The absolute path, which stays right if the working folder changes.
    pub origin: Option<PathBuf>,
    /// With no byte-order mark, and every line ending a line feed. The texts of any included files
    /// follow the model's own, so that one offset is a place in any of them.
    pub text: String,
    /// The scenario whose keys replace the model's.
    pub scenario: Option<String>,
    /// The included files, in the order of their texts.
    pub(super) included: Vec<Included>,
    pub(super) parts: Vec<Part>,
    /// By the place of a string of a part, where its names got their prefix.
    insertions: Mutex<BTreeMap<usize, Insertions>>,
    /// Data that stands in for the files with these names.
    supplied: BTreeMap<PathBuf, Arc<[u8]>>,
    others: Others,
    /// Each data file that has been asked for.
    named: Mutex<BTreeMap<PathBuf, DataFile>>,
}

impl Source {
    pub fn load(path: &Path) -> Result<Source> {
        let mut bytes = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| {
            let help = "give the path of a model file; `evenstep new` writes one to start from";
            Error::input(format!("cannot read {}: {error}", path.display()), help)
        })?;
        let name = path.display().to_string();
        if bytes.starts_with(b"\x89MCAP") {
            return Err(Error::input(
                format!("{name} is a log, not a model"),
                "use `evenstep replay`",
            ));
        }
        if bytes.starts_with(b"PK\x03\x04") {
            let help = "`evenstep inspect` shows how a model can use an FMU or a workbook";
            return Err(Error::input(format!("{name} is an archive, not a model"), help));
        }
        check_size(bytes.len()).map_err(|error| error.within(&name))?;
        let text =
            io::read_to_string(Encoding::default().decode(&bytes[..])).expect("memory can be read");
        Ok(Source::new(Some(path.to_owned()), text))
    }

    pub fn from_text(text: &str) -> Result<Source> {
        check_size(text.len())?;
        Ok(Source::new(None, text.to_owned()))
    }

    fn new(path: Option<PathBuf>, text: String) -> Source {
        Source {
            origin: path.as_deref().map(absolute),
            path,
            text: normalise(text),
            scenario: None,
            included: Vec::new(),
            parts: Vec::new(),
            insertions: Mutex::default(),
            supplied: BTreeMap::new(),
            others: Others::OnDisk,
            named: Mutex::default(),
        }
    }

    /// A copy to be read afresh, which keeps the files that this one holds in memory.
    pub fn duplicate(&self) -> Source {
        Source {
            path: self.path.clone(),
            origin: self.origin.clone(),
            text: self.own_text().to_owned(),
            scenario: self.scenario.clone(),
            included: Vec::new(),
            parts: Vec::new(),
            insertions: Mutex::default(),
            supplied: self.supplied.clone(),
            others: self.others,
            named: Mutex::new(self.named_files()),
        }
    }

    /// Supplies data in place of some files, and says where the `others` are.
    pub fn with_files(mut self, files: &[(String, Arc<[u8]>)], others: Others) -> Source {
        let entry = |(name, bytes): &(String, _)| (PathBuf::from(name), Arc::clone(bytes));
        self.supplied = files.iter().map(entry).collect();
        self.others = others;
        self
    }

    /// As [`Source::duplicate`], with another text for the model file itself.
    pub fn with_text(&self, text: String) -> Source {
        Source { text, ..self.duplicate() }
    }

    /// Each file that has been looked for beside it, by the name that the model gives it.
    pub fn named_files(&self) -> BTreeMap<PathBuf, DataFile> {
        self.named.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The absolute path of a name that is relative to the model's folder.
    pub fn locate(&self, name: &Path) -> PathBuf {
        absolute(&near(self.origin.as_deref(), name))
    }

    /// What messages call a file that the model names.
    pub fn shown_path(&self, name: &Path) -> PathBuf {
        near(self.path.as_deref(), name)
    }

    /// The names in a folder that the model names, in order. `None` if it is no folder.
    pub fn names_in(&self, folder: &Path) -> Option<Vec<String>> {
        let supplied = self.supplied.keys().filter(|name| name.parent() == Some(folder));
        let mut names =
            Vec::from_iter(supplied.filter_map(|name| name.file_name()).map(ToOwned::to_owned));
        if names.is_empty() {
            let is_on_disk = self.others != Others::Nowhere && !self.supplied.contains_key(folder);
            let entries = is_on_disk.then(|| self.locate(&folder.join(".")).read_dir().ok())??;
            names.extend(entries.flatten().map(|entry| entry.file_name()));
        }
        names.sort();
        Some(names.into_iter().filter_map(|name| name.into_string().ok()).collect())
    }

    /// A data file that the model names, relative to the model's folder.
    pub fn beside(&self, name: &Path) -> DataFile {
        let on_disk = || DataFile::found_at(self.shown_path(name), self.locate(name));
        let find = || match (self.supplied.get(name), self.others) {
            (None, Others::OnDisk) => on_disk(),
            (None, Others::Held) => on_disk().held_within(MAX_HELD_BYTES),
            (bytes, _) => DataFile::in_memory(name.to_owned(), bytes.cloned()),
        };
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        named.entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// Points `error` at `span`. If the text there did not decode, the encoding is the real fault,
    /// and is reported instead. Such bytes do no harm in a comment.
    pub fn place(&self, error: Error, span: Range<usize>) -> Error {
        let from_start = self.text.get(span.start..).unwrap_or_default();
        // An empty span points at the character after it.
        let next_character = from_start.chars().next().map_or(0, char::len_utf8);
        let at_fault = from_start.get(..span.len().max(next_character)).unwrap_or_default();
        let before_comment = at_fault.split(['\n', '#']).next().unwrap_or_default();
        // UTF-16 with no byte-order mark has a NUL beside each letter.
        let error = match is_garbled(before_comment) || before_comment.contains('\0') {
            true => {
                Error::input("this is not UTF-8 text", "save the model with the encoding UTF-8")
            }
            false => error,
        };
        let (name, text) = self.file_at(span.start);
        error.at(
            &name,
            &self.text[text.clone()],
            span.start - text.start..span.end.min(text.end) - text.start,
        )
    }

    /// What goes before the names of each part, such as `front.`.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.prefix.as_str())
    }

    /// A name as the part that has it writes it.
    pub fn local_name<'n>(&self, name: &'n str) -> &'n str {
        without_prefix(name, self.prefixes())
    }

    pub(super) fn note_insertions(&self, string: usize, insertions: Insertions) {
        self.insertions.lock().unwrap_or_else(PoisonError::into_inner).insert(string, insertions);
    }

    /// The text of the model file itself.
    pub fn own_text(&self) -> &str {
        &self.text[self.file_at(0).1]
    }

    pub fn is_one_file(&self, place: usize, other: usize) -> bool {
        self.file_at(place).1.contains(&other)
    }

    /// The name of the file that a place is in, and the range of that file's text.
    fn file_at(&self, place: usize) -> (String, Range<usize>) {
        let reached = self.included.partition_point(|file| file.text.start <= place);
        match reached.checked_sub(1).map(|last| &self.included[last]) {
            Some(file) => (self.beside(&file.name).name(), file.text.clone()),
            None => {
                let name = self.path.as_deref().unwrap_or(Path::new("model"));
                let end =
                    self.included.first().map_or(self.text.len(), |first| first.text.start - 1);
                (name.display().to_string(), 0..end)
            }
        }
    }

    pub fn error(
        &self,
        span: Range<usize>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        self.place(Error::input(message, help), span)
    }

    /// Points at a problem in the contents of the TOML string that stands at `string`. If a list or
    /// a number stands there, it points at the whole of that.
    pub fn problem_in(&self, string: &Range<usize>, mut problem: Problem) -> Error {
        if !self.text[string.clone()].starts_with(['"', '\'']) {
            return self.error(string.clone(), problem.message, problem.help);
        }
        let insertions = self.insertions.lock().unwrap_or_else(PoisonError::into_inner);
        let insertions = insertions.get(&string.start);
        insertions.iter().for_each(|insertions| insertions.reword(&mut problem));
        let locate = |offset| {
            let offset = insertions.map_or(offset, |all| all.written_offset(offset));
            string.start + written_offset(&self.text[string.clone()], offset)
        };
        let start = self.file_at(string.start).1.start;
        let earlier =
            problem.earlier.map(|offset| line_number(&self.text[start..], locate(offset) - start));
        let also = earlier.map(|line| format!(" (see line {line})")).unwrap_or_default();
        let span = locate(problem.span.start)..locate(problem.span.end);
        self.error(span, problem.message + &also, problem.help)
    }
}

fn near(model: Option<&Path>, name: &Path) -> PathBuf {
    model.and_then(Path::parent).unwrap_or(Path::new("")).join(name)
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        let help = "a model file has at most 16 MiB; check that this is the right file";
        return Err(Error::input("the model is too large", help));
    }
    Ok(())
}

/// Where byte `offset` of a TOML string's contents is written, among its quotes and escapes.
fn written_offset(written: &str, offset: usize) -> usize {
    let multiline = written.starts_with("\"\"\"") || written.starts_with("'''");
    let mut rest = match written.get(if multiline { 3 } else { 1 }..).unwrap_or("") {
        inside if multiline => inside.strip_prefix('\n').unwrap_or(inside),
        inside => inside,
    };
    let mut decoded = 0;
    while let Some(first) = rest.chars().next() {
        let escaped = rest.strip_prefix('\\').filter(|_| written.starts_with('"'));
        // How many bytes the next character or escape takes as written, and as decoded.
        let (length, contents) = match escaped.and_then(|escape| escape.chars().next()) {
            Some(' ' | '\t' | '\n') => (rest.len() - rest[1..].trim_ascii_start().len(), 0),
            Some(kind @ ('x' | 'u' | 'U')) => {
                // The forms are `\xHH`, `\uHHHH` and `\UHHHHHHHH`.
                let length = match kind {
                    'x' => 4,
                    'u' => 6,
                    _ => 10,
                };
                let code = rest.get(2..length).and_then(|hex| u32::from_str_radix(hex, 16).ok());
                (length, code.and_then(char::from_u32).map_or(1, char::len_utf8))
            }
            Some(_) => (2, 1),
            None => (first.len_utf8(), first.len_utf8()),
        };
        decoded += contents;
        if decoded > offset {
            break;
        }
        rest = rest.get(length..).unwrap_or("");
    }
    written.len() - rest.len()
}
