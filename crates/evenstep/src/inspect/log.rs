//! What `inspect` shows of a log.

use std::path::Path;

use evenstep_data::{
    ATTOS, Channel, Column, Log, LogFile, SPREADSHEET_DATES, StampKind, UnitGuess, in_seconds,
    is_garbled,
};
use evenstep_diagnostics::{Result, counted, printable, rounded};
use evenstep_equations::ParameterScope;
use evenstep_report::Table;

use super::text::{FAR_FROM_ZERO, key, labelled, quoted};
use crate::diagram::{Columns, Logged, TableColumns};
use crate::file::Cursor;
use crate::file::diagram::InputTable;

/// A log, read as the input `name` reads it.
struct Inspected<'a> {
    name: &'a str,
    chosen: &'a TableColumns,
    /// The names of the input's signals, without its own.
    parts: &'a [String],
    log: &'a Log,
}

/// Describes a log. `lines` are the keys of `table`, as TOML.
pub fn describe(at: &Cursor, file: &Path, table: &InputTable, lines: &[String]) -> Result<String> {
    let (logged, parts) = Logged::read(at, file, table, &ParameterScope::default())?;
    let log = logged.log(at, &[], false)?;
    let Columns::Table(chosen) = &logged.columns else { unreachable!("the file is a table") };
    let inspected = Inspected { name: at.name(), chosen, parts: &parts, log: &log };
    let facts = [
        ("file", format!("{}: {}", logged.path().display(), chosen.file.format())),
        ("rows", log.rows.to_string()),
        ("clock", inspected.clock()),
        ("stamps", inspected.stamps()),
        ("rate", inspected.rate()),
        ("gaps", inspected.gaps()),
    ];
    let mut notes = [&logged.notes[..], &log.notes].concat();
    if log.unit_guess == Some(UnitGuess::Seconds)
        && SPREADSHEET_DATES.contains(&in_seconds(log.stamps[0]))
    {
        notes.push(
            r#"if the stamps are a spreadsheet's dates, add `time_unit = "days"`"#.to_owned(),
        );
    }
    let model_table = inspected.model_table(lines, table.time.is_some());
    Ok(format!("{}\n{}\n{model_table}", labelled(&facts, &notes), inspected.columns()))
}

impl Inspected<'_> {
    fn file(&self) -> &LogFile {
        &self.chosen.file
    }

    fn stamp_columns(&self) -> Vec<usize> {
        self.file().stamp_columns(&self.chosen.time)
    }

    fn clock(&self) -> String {
        let labels: Vec<String> =
            self.stamp_columns().into_iter().map(|column| self.file().label(column)).collect();
        let kind = match self.log.stamp_kind {
            StampKind::Number if self.log.unit_guess == Some(UnitGuess::Seconds) => {
                "with no unit, so in seconds".to_owned()
            }
            StampKind::Number => format!("in {}", unit_in_words(self.log.stamp_unit)),
            StampKind::Duration => "durations".to_owned(),
            StampKind::Dated => "dates, in UTC unless they have an offset".to_owned(),
            StampKind::Clock { period: evenstep_data::DAY } => "times of day".to_owned(),
            StampKind::Clock { .. } => "minutes and seconds".to_owned(),
        };
        format!("{}, {kind}", labels.join(" and "))
    }

    fn stamps(&self) -> String {
        let [first, last] = self.log.stamps;
        let [from, to] = [first, last].map(|stamp| self.log.stamp_kind.spell(stamp));
        format!("from {from} to {to}, over {} s", rounded(in_seconds(last - first), 6))
    }

    /// The sample rate of the column with the most samples.
    fn rate(&self) -> String {
        let densest = self.log.channels.iter().max_by_key(|channel| channel.samples);
        match densest.and_then(Channel::usual_interval).map(in_seconds) {
            Some(interval) => format!(
                "{} Hz, or a sample every {} s",
                rounded(1.0 / interval, 4),
                rounded(interval, 4)
            ),
            None => "none, as all rows have one stamp".to_owned(),
        }
    }

    fn gaps(&self) -> String {
        let gaps = self.log.channels.iter().filter_map(Channel::gap);
        let Some(longest) = gaps.clone().max_by_key(|gap| gap.to - gap.from) else {
            return "none".to_owned();
        };
        let [from, to] = [longest.from, longest.to].map(|stamp| self.log.stamp_kind.spell(stamp));
        let length = rounded(in_seconds(longest.to - longest.from), 4);
        format!(
            "in {}; the longest is {length} s, from {from} to {to}",
            counted(gaps.count(), "column")
        )
    }

    fn columns(&self) -> Table {
        let stamp_columns = self.stamp_columns();
        let row = |column: usize| {
            let heading = printable(self.file().heading(column).unwrap_or_default());
            let unit = printable(self.file().unit(column).unwrap_or_default());
            let mut cells = vec![(column + 1).to_string(), heading, unit];
            match self.chosen.values.iter().position(|&value| value == column) {
                Some(signal) => cells.extend(self.signal_cells(signal)),
                None if stamp_columns.contains(&column) => cells.push("(the clock)".to_owned()),
                None => cells.push("(not read)".to_owned()),
            }
            cells
        };
        let columns = ["column", "heading", "unit", "signal", "samples", "least", "greatest"];
        Table {
            title: String::new(),
            columns: columns.map(String::from).into(),
            rows: (0..self.file().width()).map(row).collect(),
        }
    }

    fn signal_cells(&self, signal: usize) -> [String; 4] {
        let channel = &self.log.channels[signal];
        let name = match self.parts {
            [_] => self.name.to_owned(),
            parts => format!("{}.{}", self.name, parts[signal]),
        };
        [name, channel.samples.to_string(), rounded(channel.least, 6), rounded(channel.greatest, 6)]
    }

    /// The TOML for this input: the `given` lines, and those that name the columns.
    fn model_table(&self, given: &[String], has_time: bool) -> String {
        let mut lines = vec![format!("[inputs.{}]", key(self.name))];
        let [first, last] = self.log.stamps;
        if !self.log.is_calendar && first > last - first {
            lines.push(FAR_FROM_ZERO.to_owned());
        }
        lines.extend_from_slice(given);
        if !has_time {
            lines.push(format!("time = {}", self.reference(self.chosen.time[0])));
        }
        match &self.chosen.values[..] {
            &[only] => lines.push(format!("column = {}", self.reference(only))),
            columns => lines.extend(self.parts.iter().zip(columns).map(|(part, &column)| {
                format!("columns.{} = {}", key(part), self.reference(column))
            })),
        }
        lines.join("\n") + "\n"
    }

    /// How a model can name a column: by its heading if that finds it, or else by its number.
    fn reference(&self, column: usize) -> String {
        let finds_it = |name: &&str| {
            let is_plain = !name.is_empty() && !is_garbled(name) && printable(name) == *name;
            is_plain
                && self
                    .file()
                    .find(&Column::Name(name.to_string()))
                    .is_ok_and(|found| found == column)
        };
        let names = [self.file().heading(column), self.file().column_name(column)];
        names.into_iter().flatten().find(finds_it).map_or_else(|| (column + 1).to_string(), quoted)
    }
}

fn unit_in_words(attos: i128) -> String {
    let units = [
        (86_400 * ATTOS, "days"),
        (3_600 * ATTOS, "hours"),
        (60 * ATTOS, "minutes"),
        (ATTOS, "seconds"),
        (ATTOS / 1_000, "milliseconds"),
        (ATTOS / 1_000_000, "microseconds"),
        (ATTOS / 1_000_000_000, "nanoseconds"),
    ];
    let named = units.into_iter().find(|&(unit, _)| unit == attos);
    named.map_or_else(|| format!("units of {} s", in_seconds(attos)), |(_, name)| name.to_owned())
}
