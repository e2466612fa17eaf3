//! One row of a table: its cells as text or numbers, and the errors that point at them.

use std::borrow::Cow;

use evenstep_diagnostics::{Error, Result, counted};

use super::{DecimalMarks, Heading, Record, Table};
use crate::number::{self, Bound};
use crate::text::quote;

/// A row that has a cell for every column.
pub struct Row<'r, 'a> {
    table: &'r Table<'a>,
    record: &'r Record<'a>,
}

impl<'r, 'a> Row<'r, 'a> {
    /// Refuses a row of totals, and one of the wrong width.
    pub(super) fn new(table: &'r Table<'a>, record: &'r Record<'a>) -> Result<Row<'r, 'a>> {
        let row = Row { table, record };
        row.check_shape()?;
        Ok(row)
    }

    /// In the file, from 1.
    pub fn line(&self) -> usize {
        self.record.line
    }

    /// A cell's text. It is empty where the row ends before the header's last, unnamed columns.
    pub fn text(&self, column: usize) -> Cow<'a, str> {
        self.record.cells.get(column).cloned().unwrap_or_default()
    }

    pub fn number(&self, column: usize, bound: Bound) -> Result<f64> {
        let cell = self.record.cells.get(column).map_or("", |cell| cell);
        let marks = || *self.table.marks.get_or_init(|| self.table.find_decimal_marks());
        DecimalMarks::check(cell, marks)
            .and_then(|()| number::read(cell, bound))
            .map_err(|error| error.within(&self.place(column)))
    }

    pub fn error(&self, column: usize, message: impl Into<String>, help: &str) -> Error {
        Error::input(message, help).within(&self.place(column))
    }

    fn place(&self, column: usize) -> String {
        place(self.table.name, self.table.headings(), self.line(), column)
    }

    fn check_shape(&self) -> Result<()> {
        let Row { table, record } = self;
        let width = table.width;
        let cells = record.cells.len();
        let is_total = |word: &&str| record.cells[0].eq_ignore_ascii_case(word);
        if ["total", "totals", "sum"].iter().any(is_total) {
            return Err(self.error(
                0,
                "this looks like a row of totals",
                "delete it, or rename it",
            ));
        }
        if cells >= width && (record.filled() <= width || table.layout.fits(record, 0)) {
            return Ok(());
        }
        let (column, error) = wrong_width_error(record, width);
        Err(error.within(&self.place(column)))
    }
}

/// A cell, as messages name it.
pub fn place(name: &str, headings: &[Heading], line: usize, column: usize) -> String {
    format!("{name}, row {line}, column {}", column_label(headings, column))
}

pub fn column_label(headings: &[Heading], column: usize) -> String {
    let heading = headings.get(column).filter(|heading| !heading.text.is_empty());
    heading.map_or_else(|| (column + 1).to_string(), |named| quote(&named.text))
}

/// The error for a row with too few or too many cells, and the column where that shows.
pub fn wrong_width_error(record: &Record, width: usize) -> (usize, Error) {
    let cells = record.cells.len();
    let (column, cells, help) = if cells < width {
        (cells, cells, "give every row a cell for each column; start a remark with #")
    } else {
        let help = "put quotes around a cell that holds the separator, or name the extra column";
        (width, record.filled(), help)
    };
    let cells = counted(cells, "cell");
    let columns = counted(width, "column");
    (column, Error::input(format!("the row has {cells}, but the table has {columns}"), help))
}
