//! A log whose header has been read.

use std::path::Path;
use std::sync::Arc;

use evenstep_diagnostics::{Error, Result, counted, nearest};

use super::preview::Preview;
use super::profile::FirstCell;
use super::time_column::{TimeColumn, is_heading_of_time};
use super::{Column, Log, MAX_HELD_BYTES, Selection, scan};
use crate::DataFile;
use crate::chunks::{Chunks, Fingerprint};
use crate::decoding::{REMEDY, is_garbled, require_decoded};
use crate::source::Source;
use crate::table::{Form, Heading, RecordStream, list, place, without_degree_signs};
use crate::text::quote;

/// As far as a header is looked for, and some rows after that.
const PREVIEW_BYTES: usize = 5 << 18;

/// How much of a log is in memory at a time.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub chunk_bytes: usize,
    /// A log that is nearly in order, and whose rows take more, is read again by each cursor.
    pub row_bytes: usize,
}

/// A log whose start has been read, so that its columns are known. It holds no open file.
#[derive(Clone, Debug)]
pub struct LogFile {
    pub(super) name: String,
    pub(super) preview: Arc<Preview>,
    pub(super) limits: Limits,
    pub(super) source: Source,
    /// Of the text that `preview` was made from.
    start: Fingerprint,
}

impl LogFile {
    pub fn path(&self) -> &Path {
        &self.source.file.path
    }

    /// The file's format, in words for the user.
    pub fn format(&self) -> &str {
        &self.source.format
    }

    /// Whether its header is rather that of a table of particles.
    pub fn may_hold_particles(&self) -> bool {
        let has =
            |name: &str| self.preview.headings.iter().any(|heading| heading.keys()[1] == name);
        let has_clock = self.preview.headings.iter().any(is_heading_of_time)
            || self.preview.columns.iter().any(|profile| profile.first == Some(FirstCell::Time));
        let has_places = (has("x") && has("y")) || (has("a") && has("e"));
        has_places && !has_clock
    }

    /// What messages call a column.
    pub fn label(&self, column: usize) -> String {
        self.preview.label(column)
    }

    /// How many columns it has.
    pub fn width(&self) -> usize {
        self.preview.columns.len()
    }

    /// Reads only the start. `hints` are names of columns, which tell the header from a title.
    pub fn open(file: DataFile, hints: &[String]) -> Result<LogFile> {
        LogFile::with_limits(
            file,
            hints,
            Limits { chunk_bytes: 1 << 17, row_bytes: MAX_HELD_BYTES },
        )
    }

    pub(crate) fn with_limits(file: DataFile, hints: &[String], limits: Limits) -> Result<LogFile> {
        let source = Source::identify(&file)?;
        let name = source.name.clone();
        let mut chunks = Chunks::open(&source, limits.chunk_bytes, None, None)?;
        let preview = Arc::new(Preview::new(&name, &read_start(&mut chunks)?, source.form, hints)?);
        Ok(LogFile { name, preview, limits, source, start: chunks.fingerprint() })
    }

    /// The same file, with no limit on the rows that a scan keeps in memory.
    pub fn held_whole(&self) -> LogFile {
        LogFile { limits: Limits { row_bytes: usize::MAX, ..self.limits }, ..self.clone() }
    }

    /// The column's index, from 0.
    pub fn find(&self, column: &Column) -> Result<usize> {
        let width = self.preview.columns.len();
        match column {
            Column::Name(name) => self.find_name(name),
            Column::Number(number) if (1..=width).contains(number) => Ok(number - 1),
            Column::Number(number) => Err(Error::input(
                format!("{} has no column {number}", self.name),
                format!("it has {}, numbered from 1", counted(width, "column")),
            )),
        }
    }

    /// Tries ever looser matches of the name, and takes the first that any column passes.
    fn find_name(&self, name: &str) -> Result<usize> {
        // Two different names may have been garbled alike.
        if is_garbled(name) {
            return Err(self.no_column(name));
        }
        let wanted = Heading::new(name);
        let [key, _] = wanted.keys();
        let tests: [&dyn Fn(&Heading) -> bool; 5] = [
            &|heading| heading.text == name,
            &|heading| heading.name == name,
            &|heading| heading.keys()[0] == key,
            &|heading| heading.keys()[1] == key,
            &|heading| heading.is_garbled_form_of(&wanted),
        ];
        for test in tests {
            let headings = self.preview.headings.iter().enumerate();
            let mut found = headings.filter(|(_, heading)| test(heading)).map(|(index, _)| index);
            match (found.next(), found.next()) {
                (Some(column), None) => return Ok(column),
                (Some(first), Some(second)) => {
                    let first = first + 1;
                    let second = second + 1;
                    let name = quote(name);
                    let message = format!("columns {first} and {second} are both {name}");
                    let help = "give the column's number instead, or rename one of them";
                    return Err(Error::input(message, help).within(&self.name));
                }
                _ => {}
            }
        }
        Err(self.no_column(name))
    }

    fn no_column(&self, name: &str) -> Error {
        let message = format!("{} has no column {}", self.name, quote(name));
        let named = || self.preview.headings.iter().filter(|heading| !heading.text.is_empty());
        if !name.is_ascii() && named().any(|heading| is_garbled(&heading.text)) {
            let cause =
                format!("its header reads {}, as the file has another encoding", list(named()));
            return Error::input(format!("{message}: {cause}"), REMEDY);
        }
        let help = match nearest(name, named().map(|heading| heading.name.as_str())) {
            _ if self.preview.headings.is_empty() => format!(
                "it has no header, so give the column's number, from 1 to {}",
                self.preview.columns.len()
            ),
            Some(near) => {
                format!("did you mean {}? The columns are {}", quote(near), list(named()))
            }
            None => format!("the columns are {}", list(named())),
        };
        Error::input(message, help)
    }

    /// The column of stamps where a model names none. `taken` are those that it reads as others.
    pub fn default_time(&self, taken: &[usize]) -> TimeColumn {
        let found = self.preview.time_column(taken);
        TimeColumn { note: found.note.map(|note| format!("{}: {note}", self.name)), ..found }
    }

    /// Refuses to take `column` for the only clock, when another has the same heading.
    pub fn refuse_second_clock(&self, column: usize) -> Result<()> {
        let Some(heading) = self.heading(column).filter(|heading| !heading.is_empty()) else {
            return Ok(());
        };
        // pandas renames the second `t` as `t.1`.
        let is_twin = |other: &str| {
            other.strip_prefix(heading).is_some_and(|rest| ["", ".1"].contains(&rest))
        };
        let mut others = column + 1..self.width();
        let Some(twin) = others.find(|&other| self.heading(other).is_some_and(is_twin)) else {
            return Ok(());
        };
        let message =
            format!("columns {} and {} are both {}", column + 1, twin + 1, quote(heading));
        let help = "make an input for each clock, and give its column's number as `time`";
        Err(Error::input(message, help).within(&self.name))
    }

    /// The columns that are `named` for a stamp, and those after them that hold the rest of it.
    pub fn stamp_columns(&self, named: &[usize]) -> Vec<usize> {
        self.preview.stamp_columns(named)
    }

    /// Each of the columns of `stamps`, and those after it that hold the rest of its stamp.
    fn with_continuations(&self, stamps: &[usize]) -> Vec<usize> {
        stamps.iter().flat_map(|&column| self.stamp_columns(&[column])).collect()
    }

    /// Refuses to make a signal's name from a heading that did not decode.
    pub fn check_name(&self, name: &str) -> Result<()> {
        let outcome = require_decoded(&without_degree_signs(name), "the column's name");
        outcome.map_err(|error| error.within(&self.name))
    }

    /// Whether no cell can have slipped into another column.
    pub(super) fn has_fixed_columns(&self) -> bool {
        self.source.form != Form::Free
    }

    /// A column's heading, as it is written.
    pub fn heading(&self, column: usize) -> Option<&str> {
        self.preview.headings.get(column).map(|heading| heading.text.as_str())
    }

    /// Its heading without the unit.
    pub fn column_name(&self, column: usize) -> Option<&str> {
        self.preview.headings.get(column).map(|heading| heading.name.as_str())
    }

    /// A note on the columns with names and no numbers in their first rows, apart from the
    /// `stamps`.
    pub fn unread_note(&self, stamps: &[usize]) -> Option<String> {
        let stamps = self.with_continuations(stamps);
        let columns = self.preview.headings.iter().zip(&self.preview.columns).enumerate();
        let unread = columns.filter(|(column, (heading, profile))| {
            !heading.text.is_empty() && !profile.is_numeric() && !stamps.contains(column)
        });
        let names = list(unread.map(|(_, (heading, _))| heading));
        (!names.is_empty()).then(|| {
            format!(
                "{}: ignored {names}, with no numbers in the first rows; `columns` can name them",
                self.name
            )
        })
    }

    /// The unit in a column's heading.
    pub fn unit(&self, column: usize) -> Option<&str> {
        self.preview.headings.get(column)?.unit.as_deref()
    }

    /// The columns whose first rows hold numbers, apart from the `stamps`, with their names.
    pub fn numeric_columns(&self, stamps: &[usize]) -> Vec<(usize, Option<String>)> {
        let stamps = self.with_continuations(stamps);
        let name = |column: usize| {
            let name = &self.preview.headings.get(column)?.name;
            (!name.is_empty()).then(|| name.clone())
        };
        let columns = self.preview.columns.iter().enumerate();
        columns
            .filter(|(column, profile)| profile.is_numeric() && !stamps.contains(column))
            .map(|(column, _)| (column, name(column)))
            .collect()
    }

    /// Reads every row. It is an error if none is left.
    pub fn scan(&self, selection: Selection) -> Result<Log> {
        // The header must still be the one that the columns were chosen by.
        let mut chunks =
            Chunks::open(&self.source, self.limits.chunk_bytes, None, Some(&self.start))?;
        read_start(&mut chunks)?;
        scan::scan(self, selection)
    }

    /// The file's rows as cells. A format may skip decoding all but `columns`.
    pub(super) fn records(
        &self,
        columns: &[usize],
        earlier: Option<&Fingerprint>,
    ) -> Result<RecordStream> {
        let chunks = Chunks::open(&self.source, self.limits.chunk_bytes, Some(columns), earlier)?;
        Ok(RecordStream::new(chunks, self.preview.separator, self.preview.first_line))
    }

    pub(super) fn place(&self, line: usize, column: usize) -> String {
        place(&self.name, &self.preview.headings, line, column)
    }
}

fn read_start(chunks: &mut Chunks) -> Result<String> {
    let mut text = String::new();
    while text.len() < PREVIEW_BYTES && chunks.append_lines(&mut text)? {}
    Ok(text)
}
