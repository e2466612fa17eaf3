//! The lines that a table leaves out although they may be data, and what the user is told of them.

use evenstep_diagnostics::{Error, Result};

use super::Table;
use super::records::{Record, Records, split_comment};
use crate::number;

/// The comments under a header that look like rows.
#[derive(Default)]
pub struct CommentedRows {
    first_line: Option<usize>,
    /// That of the first like `#2,0,0`, whose `#2` could be a name.
    first_numbered_line: Option<usize>,
}

impl CommentedRows {
    pub fn observe(&mut self, table: &Table, comment: &str, line: usize) {
        let row = split_comment(comment, table.layout.body.separator);
        if comment.starts_with(' ') || !table.resembles_row(&row) {
            return;
        }
        self.first_line.get_or_insert(line);
        if row.cells[0].parse::<u64>().is_ok() {
            self.first_numbered_line.get_or_insert(line);
        }
    }

    /// Refuses `#2,0,0`, unless the other rows show that the first column holds no names.
    pub fn refuse_possible_name(&self, table: &Table) -> Result<()> {
        let Some(line) = self.first_numbered_line else { return Ok(()) };
        if table.has_only_numbers_in_first_column() {
            return Ok(());
        }
        let name = table.name;
        Err(Error::input(
            format!("{name}, row {line}: this could be a comment, or have a name such as `#2`"),
            "put the name in double quotes, or a space after the mark of a comment",
        ))
    }

    pub fn note(&self, table: &Table) -> Option<String> {
        let name = table.name;
        let line = self.first_line?;
        Some(format!(
            "{name}, row {line}: left out as a comment; if it is data, quote its first cell"
        ))
    }
}

impl Table<'_> {
    pub fn notes_above_body(&self) -> impl Iterator<Item = String> {
        let dashes_line = self
            .dashes_line
            .map(|line| format!("{}, row {line}: left out, as a row of units", self.name));
        self.preamble_note().into_iter().chain(dashes_line)
    }

    /// A note for what looks like a row of data above the header, where sorting a sheet can put
    /// one.
    fn preamble_note(&self) -> Option<String> {
        let mut records = Records::new(self.text, self.layout.body.separator);
        let mut record = Record::default();
        while records.read(&mut record) && record.line < self.layout.line {
            if self.resembles_row(&record) {
                let name = self.name;
                let line = record.line;
                let start = self.layout.line;
                return Some(format!(
                    "{name}, row {line}: left out, as the table starts at row {start}"
                ));
            }
        }
        None
    }

    fn resembles_row(&self, record: &Record) -> bool {
        let numbers = record.cells.iter().filter(|cell| number::parse(cell).is_some());
        record.filled() == self.width && 2 * numbers.count() > self.width
    }

    /// False if there are no rows.
    fn has_only_numbers_in_first_column(&self) -> bool {
        let mut records = self.body();
        let mut record = Record::default();
        let mut has_rows = false;
        while records.read(&mut record) {
            if record.comment.is_some() {
                continue;
            }
            if number::parse(&record.cells[0]).is_none() {
                return false;
            }
            has_rows = true;
        }
        has_rows
    }
}
