//! How a selection is to be read from a file, settled before the rows are.

use evenstep_diagnostics::{Error, Result};

use super::calendar::parse_moment;
use super::numeric_stamps::{NumericStamps, UnitGuess};
use super::preview::Preview;
use super::profile::FirstCell;
use super::stamps::{StampKind, StampReader, date_order_shown};
use super::time_column::is_heading_of_date;
use super::units::{self, HeadingUnit, StampUnit, TwoFields};
use super::{ATTOS, Column, DateOrder, Keep, LogFile, Selection};
use crate::chunks::Fingerprint;
use crate::table::{DecimalMarks, RecordStream};

#[derive(Clone, Debug)]
pub struct ReadPlan {
    pub file: LogFile,
    pub time: StampReader,
    pub arrival: Option<StampReader>,
    pub values: Vec<usize>,
    pub keep: Option<Keep>,
    pub marks: DecimalMarks,
    /// The fewest cells that a row may have. Remarks at its end are optional.
    pub min_cells: usize,
    pub unit_guess: Option<UnitGuess>,
    /// Of stamps that are plain numbers, in attoseconds.
    pub stamp_unit: i128,
    /// On units. Each names the file.
    pub notes: Vec<String>,
    /// Every column that is read.
    read: Vec<usize>,
}

impl ReadPlan {
    pub fn new(file: &LogFile, selection: Selection) -> Result<ReadPlan> {
        let Selection { time, arrival, units, date_order, values, keep } = selection;
        if time.is_empty() {
            let message = format!("{}: no column is given for the time", file.name);
            return Err(Error::input(message, "give one column, or a date's and a time of day's"));
        }

        // Find all the columns that are read, and their decimal mark.
        let preview = &*file.preview;
        let time = preview.stamp_columns(&time);
        let arrival = preview.stamp_columns(&arrival);
        let [given_time_unit, given_arrival_unit] = units;
        let tested = keep.as_ref().map_or(&[][..], |keep| &keep.columns);
        let read = [&time, &arrival, &values, tested].concat();
        let last_read = read.iter().copied().max().unwrap_or(0);
        file.find(&Column::Number(last_read.saturating_add(1)))?;
        let marks = decimal_marks(preview, &read);

        // Find the units of the stamps and the arrivals.
        let within_file = |error: Error| error.within(&file.name);
        let time_unit =
            unit_of(preview, &time, given_time_unit, "time_unit").map_err(within_file)?;
        let arrival_unit = match &arrival[..] {
            [] => None,
            // An arrival with no sign of its own unit has that of the stamps.
            columns => match unit_of(preview, columns, given_arrival_unit, "arrival_unit") {
                Ok(unit) => unit.filter(|unit| unit.guess != Some(UnitGuess::Seconds)),
                // Its size alone, such as that of nanoseconds since a boot, is no fault.
                Err(_) if given_arrival_unit.is_none() && !has_headed_unit(preview, columns[0]) => {
                    None
                }
                Err(error) => return Err(within_file(error)),
            },
        };
        let stamp_unit = time_unit.as_ref().map_or(ATTOS, |numbers| numbers.unit);
        // A test's first column is the stamp. If it names the clock too, it may mean the file's unit or seconds.
        if stamp_unit != ATTOS && tested.iter().skip(1).any(|&column| time == [column]) {
            return Err(within_file(Error::input(
                "`keep` names the column of the stamps, which is not in seconds",
                "write `t` in its place, and compare that with seconds",
            )));
        }

        let stamp_fields = two_fields_of(file, time[0], given_time_unit);
        let unit_guess = match stamp_fields {
            None if preview.columns[time[0]].has_two_fields => Some(UnitGuess::HoursAndMinutes),
            _ => time_unit.as_ref().and_then(|numbers| numbers.guess),
        };

        // Make a reader for each of the two.
        let reader = |columns: Vec<usize>, own_unit: Option<&NumericStamps>, given_unit| {
            let unit = own_unit.map_or(stamp_unit, |numbers| numbers.unit);
            let is_dated = own_unit.is_none() && has_compact_dates(preview, &columns);
            let fields = two_fields_of(file, columns[0], given_unit).or(stamp_fields);
            let counts_minutes = fields == Some(TwoFields::MinutesAndSeconds);
            let mut reader = StampReader::new(columns, unit, marks, counts_minutes);
            reader.date_order = date_order;
            reader.kind = is_dated.then_some(StampKind::Dated);
            reader
        };
        let notes = [&time_unit, &arrival_unit].into_iter().flatten().flat_map(|unit| &unit.note);
        Ok(ReadPlan {
            file: file.clone(),
            time: reader(time, time_unit.as_ref(), given_time_unit),
            arrival: (!arrival.is_empty())
                .then(|| reader(arrival, arrival_unit.as_ref(), given_arrival_unit)),
            values,
            keep,
            marks,
            min_cells: preview.numeric_width().max(last_read + 1),
            unit_guess,
            stamp_unit,
            notes: notes.map(|note| format!("{}: {note}", file.name)).collect(),
            read,
        })
    }

    pub fn records(&self, earlier: Option<&Fingerprint>) -> Result<RecordStream> {
        self.file.records(&self.read, earlier)
    }

    pub fn stamp_readers(&self) -> impl Iterator<Item = &StampReader> {
        [&self.time].into_iter().chain(&self.arrival)
    }

    /// Takes the order of day and month from the first date that shows it. False if none does.
    pub fn settle_date_order(&mut self) -> Result<bool> {
        let mut records = self.records(None)?;
        let mut order = None::<DateOrder>;
        let mut has_more = true;
        while has_more && order.is_none() {
            has_more = records.visit_chunk(|record, _| {
                let readers = self.stamp_readers();
                let mut dates = readers.filter_map(|reader| record.cells.get(reader.columns[0]));
                order = order.or_else(|| dates.find_map(|date| date_order_shown(date)));
                Ok(())
            })?;
        }
        self.time.date_order = order;
        self.arrival.iter_mut().for_each(|arrival| arrival.date_order = order);
        Ok(order.is_some())
    }
}

/// The decimal marks of the columns that are `read`. The other columns may hold anything, so they
/// count only where these show none.
fn decimal_marks(preview: &Preview, read: &[usize]) -> DecimalMarks {
    let none = DecimalMarks::default();
    let own =
        read.iter().map(|&column| preview.columns[column].marks).fold(none, DecimalMarks::union);
    if own.point || own.comma {
        return own;
    }
    let numeric = preview.columns.iter().filter(|profile| profile.is_numeric());
    numeric.map(|profile| profile.marks).fold(none, DecimalMarks::union)
}

/// `given` is the model's unit for the stamps in `columns`, under `key`. `None` if they are not
/// plain numbers.
fn unit_of(
    preview: &Preview,
    columns: &[usize],
    given: Option<StampUnit>,
    key: &str,
) -> Result<Option<NumericStamps>> {
    let heading = preview.headings.get(columns[0]);
    let headed = heading.and_then(units::of_heading);
    Ok(match (given, preview.columns[columns[0]].first, headed) {
        (Some(StampUnit::Attos(unit)), ..) => Some(NumericStamps::stated(unit)),
        (Some(StampUnit::Clock(_)), Some(FirstCell::Number(first)), _) => {
            return Err(Error::input(
                format!("`{key}` is for stamps such as 17:30, but the first is the number {first}"),
                r#"give the unit of the numbers, such as "min", or "days" for a spreadsheet's times"#,
            ));
        }
        (Some(StampUnit::Clock(_)), ..) => None,
        _ if has_compact_dates(preview, columns) => None,
        (None, Some(FirstCell::Number(first)), _) => {
            Some(NumericStamps::infer(heading, first, &preview.label(columns[0]), key)?)
        }
        // The rows that start the file may lack stamps, or have words there that `keep` leaves out.
        (None, _, Some(HeadingUnit::Attos(unit))) => Some(NumericStamps::stated(unit)),
        _ => None,
    })
}

fn has_headed_unit(preview: &Preview, column: usize) -> bool {
    let heading = preview.headings.get(column);
    heading.is_some_and(|heading| heading.unit.is_some() || units::of_heading(heading).is_some())
}

/// Whether its numbers are dates: `20250828173039`, or `20250828` under a heading of dates or with
/// a time after it.
fn has_compact_dates(preview: &Preview, columns: &[usize]) -> bool {
    let Some(FirstCell::Number(first)) = preview.columns[columns[0]].first else { return false };
    let digits = first.to_string();
    let Some(moment) = parse_moment(&digits) else { return false };
    let is_recent_day = moment.date.readings().any(|(_, day)| (1900..2200).contains(&day.year()));
    let heading = preview.headings.get(columns[0]);
    let has_unit = heading.and_then(units::of_heading).is_some();
    let is_headed = heading.is_some_and(is_heading_of_date);
    is_recent_day && ((moment.time.is_some() && !has_unit) || is_headed || columns.len() > 1)
}

/// By the unit that the model has `given`, or else the heading, or else the column's values.
fn two_fields_of(file: &LogFile, column: usize, given: Option<StampUnit>) -> Option<TwoFields> {
    if let Some(StampUnit::Clock(fields)) = given {
        return Some(fields);
    }
    let by_heading = file.unit(column).and_then(TwoFields::named);
    let counts_minutes = file.preview.columns[column].counts_minutes;
    by_heading.or(counts_minutes.then_some(TwoFields::MinutesAndSeconds))
}
