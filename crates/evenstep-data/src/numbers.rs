//! Tables that hold only numbers: a matrix for a parameter, or a look-up table.

use evenstep_diagnostics::{Error, Result};

use super::DataFile;
use super::log::unit_of_clock;
use super::number::{self, Bound};
use super::source::Source;
use super::table::{Form, Heading, LayoutHints, Table};

/// The numbers of a table, without its title, its header or a column that only numbers its rows.
pub struct Numbers {
    /// For messages.
    pub name: String,
    /// The cells of its header, if it has one.
    pub headings: Vec<String>,
    /// By column, the attoseconds in its unit, if its heading or a grid's corner is like `time (ms)`.
    pub time_units: Vec<Option<i128>>,
    pub rows: Vec<NumberRow>,
    /// Whether the first cell is empty or a label, as the corner of a grid is. It is then NaN.
    pub has_corner: bool,
    pub notes: Vec<String>,
}

pub struct NumberRow {
    /// In the file, from 1.
    pub line: usize,
    pub cells: Vec<f64>,
}

impl Numbers {
    /// An error about one of the rows.
    pub fn error(&self, row: usize, message: impl Into<String>, help: impl Into<String>) -> Error {
        Error::input(message, help).within(&format!("{}, row {}", self.name, self.rows[row].line))
    }
}

/// Reads at most `most` numbers.
pub fn read_numbers(file: &DataFile, most: usize) -> Result<Numbers> {
    let source = Source::identify(file)?;
    let name = source.name.clone();
    let text = source.load()?;
    let is_known = |_: &Heading| false;
    let hints = LayoutHints::of_numbers(&is_known);
    // A line that starts with a tab has an empty corner, where other lines are not indented.
    let is_indented = |line: &str| line.starts_with('\t');
    let has_tabs = text
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .is_some_and(|last| last.contains('\t') && !is_indented(last));
    let is_tabbed = source.form == Form::Free && has_tabs && text.lines().any(is_indented);
    let form = if is_tabbed { Form::Sheet } else { source.form };
    let table = Table::with_hints(&name, &text, form, &hints)?.without_title();
    let is_numbered =
        table.width() > 1 && table.headings().first().is_some_and(|first| first.is_numbering());

    let mut rows: Vec<NumberRow> = Vec::new();
    let mut corner = None;
    let mut notes = table.for_each_row(|row| {
        if (rows.len() + 1) * table.width() > most {
            return Err(row.error(0, format!("there are more than {most} numbers"), "use fewer"));
        }
        let mut cells = Vec::new();
        for column in usize::from(is_numbered)..table.width() {
            let is_corner = rows.is_empty()
                && column == 0
                && number::parse(&row.text(0).replace(',', ".")).is_none();
            if is_corner {
                corner = Some(Heading::new(&row.text(0)));
            }
            cells.push(if is_corner { f64::NAN } else { row.number(column, Bound::Any)? });
        }
        rows.push(NumberRow { line: row.line(), cells });
        Ok(())
    })?;
    notes.extend(source.notes);
    let headings = table.headings().iter().map(|heading| heading.text.clone()).collect();
    let time_units = match &corner {
        Some(corner) => vec![unit_of_clock(corner)],
        None => table.headings().iter().skip(is_numbered.into()).map(unit_of_clock).collect(),
    };
    Ok(Numbers { name, headings, time_units, rows, has_corner: corner.is_some(), notes })
}
