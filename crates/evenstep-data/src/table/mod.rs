//! Tables as people really save them: with any separator, and perhaps a title, comments and a row
//! of units. This module knows nothing of what the columns mean.
//!
//! `records` splits text into cells, `layout` finds the separator and the header, `heading`
//! separates names from units, and `columns` matches them to what a caller wants. A [`Table`] puts
//! these together for text that is all in memory, and `stream` splits text that is not.

mod columns;
mod heading;
mod layout;
mod marks;
mod records;
mod stream;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Display;

pub use columns::{ColumnSpec, list};
use evenstep_diagnostics::{Error, Result, counted};
pub use heading::{Heading, is_row_of_units, without_degree_signs};
use layout::Layout;
pub use layout::{Form, LayoutHints};
pub use marks::DecimalMarks;
use records::split_comment;
pub use records::{Record, Records, SPACES};
pub use stream::RecordStream;

use super::number::{self, Bound};
use super::text::quote;

/// Rows are split as they are visited, so a table takes no more memory than its text.
pub struct Table<'a> {
    name: &'a str,
    text: &'a str,
    layout: Layout<'a>,
    width: usize,
    /// The line of a row of lone dashes under the header, which could also be missing values.
    dashes_line: Option<usize>,
    marks: OnceCell<DecimalMarks>,
}

/// A row that has a cell for every column.
pub struct Row<'r, 'a> {
    table: &'r Table<'a>,
    record: &'r Record<'a>,
}

impl<'a> Table<'a> {
    /// `name` is for messages. The `wanted` columns tell the header from a title above it.
    pub fn new(
        name: &'a str,
        text: &'a str,
        form: Form,
        wanted: &[ColumnSpec],
    ) -> Result<Table<'a>> {
        let is_known = |heading: &Heading| {
            let keys = heading.keys();
            wanted.iter().any(|wanted| wanted.rank(&keys).is_some())
        };
        let is_value = |cell: &str| number::parse(cell).is_some();
        let hints =
            LayoutHints { is_known: &is_known, is_value, continues: |_, _| false, is_row_of_units };
        Table::with_hints(name, text, form, &hints)
    }

    /// As [`Table::new`], for a caller with its own ideas of what headings and values look like.
    pub fn with_hints(
        name: &'a str,
        text: &'a str,
        form: Form,
        hints: &LayoutHints,
    ) -> Result<Table<'a>> {
        let mut layout = layout::find(text, form, hints).ok_or_else(|| {
            let fault =
                if text.trim().is_empty() { "is empty" } else { "holds no table of numbers" };
            let help = match form {
                Form::Sheet => "if the table is on another sheet, name that with `sheet`",
                _ => {
                    "write a header of column names and then the rows, with commas between cells, \
                     within the first 10,000 lines and the first MiB"
                }
            };
            Error::input(format!("{name} {fault}"), help)
        })?;

        // Pass over any units and rules between the header and the first row.
        let mut ahead = layout.body.clone();
        let mut record = Record::default();
        let mut width = layout.named();
        let mut dashes_line = None;
        while ahead.read(&mut record) {
            if layout.headings.is_empty() {
                width = record.filled();
                break;
            } else if record.comment.is_some() {
                continue;
            } else if (hints.is_row_of_units)(&record) {
                let headings = layout.headings.iter_mut();
                headings.zip(&record.cells).for_each(|(heading, unit)| heading.set_unit(unit));
            } else if !is_rule(&record) {
                break;
            } else if record.cells.iter().all(|cell| cell == "-") {
                dashes_line = Some(record.line);
            }
            layout.body = ahead.clone();
        }
        Ok(Table { name, text, layout, width, dashes_line, marks: OnceCell::new() })
    }

    /// With no header, if the line that passed for one names fewer columns than the first row has.
    pub fn without_title(mut self) -> Table<'a> {
        let mut records = self.body();
        let mut record = Record::default();
        while records.read(&mut record) && record.comment.is_some() {}
        let named = self.layout.headings.iter().filter(|heading| !heading.text.is_empty()).count();
        if record.filled() > self.width || (named == 1 && record.filled() > 2) {
            self.layout.headings.clear();
            self.width = record.filled();
        }
        self
    }

    /// Empty when there is no header.
    pub fn headings(&self) -> &[Heading] {
        &self.layout.headings
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// What follows the header and its units.
    pub fn body(&self) -> Records<'a> {
        self.layout.body.clone()
    }

    /// Visits the rows, of which there must be one. Returns notes on lines that were left out.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row<'_, 'a>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let mut records = self.layout.body.clone();
        let mut record = Record::default();
        let mut has_rows = false;
        let mut has_names = false;
        // The lines of the first comment that looks like a row, and of the first like `#2,0,0`.
        let mut switched_off = None;
        let mut numbered = None;
        while records.read(&mut record) {
            if let Some(comment) = record.comment {
                let cells = split_comment(comment, self.layout.body.separator);
                if !comment.starts_with(' ') && self.resembles_row(&cells) {
                    switched_off.get_or_insert(record.line);
                    if cells.cells[0].parse::<u64>().is_ok() {
                        numbered.get_or_insert(record.line);
                    }
                }
                continue;
            }
            let row = Row { table: self, record: &record };
            row.check_shape()?;
            visit(&row)?;
            has_rows = true;
            has_names = has_names || number::parse(&record.cells[0]).is_none();
        }

        let name = self.name;
        if let Some(line) = numbered.filter(|_| has_names || !has_rows) {
            return Err(Error::input(
                format!("{name}, row {line}: this could be a comment, or have a name such as `#2`"),
                "put the name in double quotes, or a space after the `#` of a comment",
            ));
        }
        if !has_rows {
            return Err(self.header_error("there are no rows under the header", "add a row"));
        }
        let comment_note = switched_off.map(|line| {
            format!(
                "{name}, row {line}: left out as a comment; if it is data, quote its first cell"
            )
        });
        Ok(self.notes_above_body().chain(comment_note).collect())
    }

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

    pub fn header_error(&self, message: impl Display, help: impl Into<String>) -> Error {
        Error::input(format!("{}, row {}: {message}", self.name, self.layout.line), help)
    }

    /// Which decimal marks the table's cells show beyond doubt. It stops once no further cell could
    /// change that.
    fn find_decimal_marks(&self) -> DecimalMarks {
        let mut records = self.layout.body.clone();
        let mut record = Record::default();
        let mut marks = DecimalMarks::default();
        if !records.rest.contains(if records.separator == b',' { '"' } else { ',' }) {
            return marks;
        }
        let has_points = records.rest.contains('.');
        while !(marks.comma && marks.point == has_points) && records.read(&mut record) {
            record.cells.iter().for_each(|cell| marks.observe(cell, records.separator));
        }
        marks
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

/// Dashes under a header: Markdown's, a program's, or a row of units where there are none.
fn is_rule(record: &Record) -> bool {
    record.cells.iter().all(|cell| cell.bytes().all(|byte| b"-=:+".contains(&byte)))
}

impl<'a> Row<'_, 'a> {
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
