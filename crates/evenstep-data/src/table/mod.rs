//! Tables as people really save them: with any separator, and perhaps a title, comments and a row
//! of units. This module knows nothing of what the columns mean.
//!
//! `records` splits text into cells, `layout` finds the separator and the header, `heading`
//! separates names from units, and `columns` matches them to what a caller wants. A [`Table`] puts
//! these together for text that is all in memory, and `stream` splits text that is not. `row` reads
//! the cells of one row, and `left_out` reports the lines that were passed over.

mod columns;
mod heading;
mod layout;
mod left_out;
mod marks;
mod records;
mod row;
mod stream;

use std::cell::OnceCell;
use std::fmt::Display;

pub use columns::{ColumnSpec, list};
use evenstep_diagnostics::{Error, Result};
pub use heading::{Heading, is_row_of_units, without_degree_signs};
use layout::Layout;
pub use layout::{Form, LayoutHints};
use left_out::CommentedRows;
pub use marks::DecimalMarks;
pub use records::{Record, Records, SPACES};
pub use row::{Row, column_label, place, wrong_width_error};
pub use stream::RecordStream;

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
        Table::with_hints(name, text, form, &LayoutHints::of_numbers(&is_known))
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
        let mut records = self.body();
        let mut record = Record::default();
        let mut has_rows = false;
        let mut commented = CommentedRows::default();
        while records.read(&mut record) {
            if let Some(comment) = record.comment {
                commented.observe(self, comment, record.line);
            } else {
                visit(&Row::new(self, &record)?)?;
                has_rows = true;
            }
        }

        commented.refuse_possible_name(self)?;
        if !has_rows {
            return Err(self.header_error("there are no rows under the header", "add a row"));
        }
        Ok(self.notes_above_body().chain(commented.note(self)).collect())
    }

    pub fn header_error(&self, message: impl Display, help: impl Into<String>) -> Error {
        Error::input(format!("{}, row {}: {message}", self.name, self.layout.line), help)
    }

    /// Which decimal marks the table's cells show beyond doubt. It stops once no further cell could
    /// change that.
    fn find_decimal_marks(&self) -> DecimalMarks {
        let mut records = self.body();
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

/// Dashes under a header: Markdown's, a program's, or a row of units where there are none.
fn is_rule(record: &Record) -> bool {
    record.cells.iter().all(|cell| cell.bytes().all(|byte| b"-=:+".contains(&byte)))
}
