//! The columns that an input takes from a table.

use std::sync::Arc;

use evenstep_data::rows::RowTest;
use evenstep_data::{Column, DataFile, DateOrder, Keep, Log, LogFile, Selection, StampUnit};
use evenstep_diagnostics::Result;

use super::columns::{signal_name, stamp_columns, stamp_units, value_columns};
use super::keep::Cell;
use crate::file::Cursor;
use crate::file::diagram::{DateOrderName, InputTable};

#[derive(Debug)]
pub struct TableColumns {
    pub file: LogFile,
    /// The columns of the stamps.
    pub time: Vec<usize>,
    pub arrival: Vec<usize>,
    /// The units of the stamps and of the times of arrival, if the model gives them.
    units: [Option<StampUnit>; 2],
    date_order: Option<DateOrder>,
    /// The column of each signal.
    pub values: Vec<usize>,
}

impl TableColumns {
    /// Also returns the names of the input's signals. The `notes` are on columns that were chosen by default.
    pub fn read(
        at: &Cursor,
        file: DataFile,
        table: &InputTable,
        notes: &mut Vec<String>,
    ) -> Result<(TableColumns, Vec<String>)> {
        // Open the file. The names that the model gives help to find its header.
        let time = stamp_columns(&at.key("time"), &table.time)?;
        let arrival = stamp_columns(&at.key("arrival"), &table.arrival)?;
        let wanted = value_columns(at, table)?;
        let hints = time.iter().chain(&arrival).chain(wanted.iter().map(|wanted| &wanted.1));
        let hints: Vec<String> = hints
            .filter_map(
                |(_, column)| {
                    if let Column::Name(name) = column { Some(name.clone()) } else { None }
                },
            )
            .collect();
        let file = LogFile::open(file, &hints).map_err(|error| at.key("file").place(error))?;

        // Find the named columns, and choose defaults for those that are not named.
        let find =
            |(at, column): &(Cursor, Column)| file.find(column).map_err(|error| at.place(error));
        let arrival: Vec<usize> = arrival.iter().map(find).collect::<Result<_>>()?;
        let named_values: Vec<usize> =
            wanted.iter().map(|(_, column)| find(column)).collect::<Result<_>>()?;
        let default = file.default_time(&[&arrival[..], &named_values].concat());
        notes.extend(default.note.filter(|_| time.is_empty()));
        let time = if time.is_empty() {
            file.refuse_second_clock(default.index).map_err(|error| at.key("file").place(error))?;
            vec![default.index]
        } else {
            time.iter().map(find).collect::<Result<_>>()?
        };
        let (parts, values) = match wanted.is_empty() && table.columns.is_none() {
            true => all_columns(at, &file, &[&time[..], &arrival].concat(), notes)?,
            false => (wanted.into_iter().map(|(part, _)| part).collect(), named_values),
        };

        // Read the keys that say how stamps are written.
        let units = stamp_units(at, table)?;
        let date_order = table.date_order.map(|order| match order {
            DateOrderName::DayFirst => DateOrder::DayFirst,
            DateOrderName::MonthFirst => DateOrder::MonthFirst,
        });
        Ok((TableColumns { file, time, arrival, units, date_order, values }, parts))
    }

    /// `keep` is a test, and what it is given.
    pub fn scan(&self, keep: Option<(&[Cell], Arc<RowTest>)>, in_memory: bool) -> Result<Log> {
        let column = |cell: &Cell| match cell {
            Cell::Stamp => Ok(self.time[0]),
            Cell::Signal(signal) => Ok(self.values[*signal]),
            Cell::Named(heading) => self.file.find(&Column::Name(heading.clone())),
        };
        let keep = keep.map(|(cells, test)| {
            cells.iter().map(column).collect::<Result<_>>().map(|columns| Keep { columns, test })
        });
        let selection = Selection {
            time: self.time.clone(),
            arrival: self.arrival.clone(),
            units: self.units,
            date_order: self.date_order,
            values: self.values.clone(),
            keep: keep.transpose()?,
        };
        let file = if in_memory { self.file.held_whole() } else { self.file.clone() };
        file.scan(selection)
    }
}

/// The names and the columns of the signals of an input that names no column, and so takes all that
/// hold numbers. A single one takes the input's own name.
fn all_columns(
    at: &Cursor,
    file: &LogFile,
    stamps: &[usize],
    notes: &mut Vec<String>,
) -> Result<(Vec<String>, Vec<usize>)> {
    let mut parts = Vec::<String>::new();
    let mut values = Vec::new();
    let mut columns = file.numeric_columns(stamps);
    let numbering = file.default_time(&[]).numbering;
    columns.retain(|&(column, _)| Some(column) != numbering);
    notes.extend(file.unread_note(stamps));
    for (column, short) in columns.iter().map(|(column, short)| (*column, short)) {
        // What looks like a unit tells `der(x)` from `der(y)`.
        let is_shared = columns.iter().any(|other| other.0 != column && other.1 == *short);
        let heading = if is_shared { file.heading(column) } else { short.as_deref() };
        if columns.len() > 1 {
            file.check_name(heading.unwrap_or_default())
                .map_err(|error| at.key("file").place(error))?;
        }
        let name = heading.and_then(signal_name).filter(|name| !parts.contains(name));
        parts.push(name.unwrap_or_else(|| format!("column{}", column + 1)));
        values.push(column);
    }
    match &mut parts[..] {
        [] => {
            return Err(at.key("file").error(
                "the file has no column of numbers beside its stamps",
                "check `time`, or name one with `column`",
            ));
        }
        [only] => at.name().clone_into(only),
        _ => {}
    }
    Ok((parts, values))
}
