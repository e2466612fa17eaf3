//! From the cells of a column of stamps to attoseconds.

use evenstep_diagnostics::{Error, Result};
use jiff::Timestamp;
use jiff::civil::Date;

use super::calendar::{
    Clock, FieldOrder, WrittenDate, attos_since_1970, parse_clock, parse_duration, parse_moment,
};
use super::decimal::TimeScale;
use super::{ATTOS, DAY, DateOrder, HOUR, NANOSECOND, cells, in_seconds};
use crate::number;
use crate::table::{DecimalMarks, Record};
use crate::text::{quote, trim};

/// One stamp, in seconds or in a calendar spelling.
pub fn parse_stamp(text: &str) -> Result<Stamp> {
    let text = trim(text);
    let marks = DecimalMarks::default();
    let mut reader = StampReader::new(Vec::new(), ATTOS, marks, false);
    reader.date_order = date_order_shown(text);
    reader.parse(text).map_err(|error| match reader.lacks_date_order {
        true => Error::input(error.message(), "write the year first, as in 2025-08-28"),
        false => error,
    })
}

/// The order of day and month, if this date could have had either and can be read in only one.
pub fn date_order_shown(text: &str) -> Option<DateOrder> {
    let date = parse_moment(text)?.date;
    let orders: Vec<_> = date.readings().map(|(order, _)| order).collect();
    match orders[..] {
        _ if date.orders.len() == 1 => None,
        [FieldOrder::DayMonthYear] => Some(DateOrder::DayFirst),
        [FieldOrder::MonthDayYear, ..] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub attos: i128,
    pub kind: StampKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StampKind {
    Number,
    /// A length of time that is spelt with its unit.
    Duration,
    /// Counted from 1970.
    Dated,
    /// A time with no date. It starts again from 0 after each `period`, a day or an hour.
    Clock {
        period: i128,
    },
}

impl StampKind {
    /// Whether such stamps count from a zero that is not the start of the measurement.
    pub fn is_calendar(self) -> bool {
        matches!(self, StampKind::Dated | StampKind::Clock { .. })
    }

    /// A stamp of this kind, for the user to read.
    pub fn spell(self, attos: i128) -> String {
        let nanos = attos / NANOSECOND;
        let spelt = Timestamp::from_nanosecond(nanos).ok().and_then(|moment| match self {
            StampKind::Dated => Some(moment.to_string()),
            StampKind::Clock { period: DAY } => Some(moment.strftime("%T%.f").to_string()),
            _ => None,
        });
        spelt.unwrap_or_else(|| format!("{} s", in_seconds(attos)))
    }
}

/// Reads a column's stamps in the file's order, which tells when a clock has passed midnight.
#[derive(Clone, Debug)]
pub struct StampReader {
    /// The cells that make up a stamp.
    pub columns: Vec<usize>,
    pub date_order: Option<DateOrder>,
    /// Whether an error came of not knowing `date_order`.
    pub lacks_date_order: bool,
    /// Whether the last stamp was the first of a new day.
    pub has_wrapped: bool,
    scale: TimeScale,
    marks: DecimalMarks,
    /// Whether `17:30` is minutes and seconds.
    counts_minutes: bool,
    /// That of the first stamp, which the others must share.
    pub kind: Option<StampKind>,
    /// The last time on the clock.
    last_on_clock: Option<i128>,
    /// What is added to a time on the clock, for the days or hours gone by.
    wrap_offset: i128,
    /// A buffer for a stamp that is spread over several cells.
    joined: String,
}

impl StampReader {
    pub fn new(
        columns: Vec<usize>,
        unit: i128,
        marks: DecimalMarks,
        counts_minutes: bool,
    ) -> StampReader {
        StampReader {
            columns,
            date_order: None,
            lacks_date_order: false,
            has_wrapped: false,
            scale: TimeScale::new(unit),
            marks,
            counts_minutes,
            kind: None,
            last_on_clock: None,
            wrap_offset: 0,
            joined: String::new(),
        }
    }

    /// `None` if it is missing. A time of day is taken on the day that is closest to `near`.
    pub fn read(&mut self, record: &Record, near: Option<i128>) -> Result<Option<i128>> {
        self.has_wrapped = false;
        let cell = |&column: &usize| record.cells.get(column).map_or("", |cell| cell);
        if self.columns.iter().map(cell).any(cells::is_missing) {
            return Ok(None);
        }
        if let [column] = &self.columns[..] {
            return self.read_text(cell(column), near).map(Some);
        }
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        self.columns.iter().for_each(|column| joined.extend([" ", cell(column)]));
        let stamp = self.read_text(joined.trim_start(), near);
        self.joined = joined;
        stamp.map(Some)
    }

    /// Parses a stamp, checks that it is of the column's kind, and places a time of day on its day.
    fn read_text(&mut self, text: &str, near: Option<i128>) -> Result<i128> {
        // Trying a number first is slow to fail.
        let is_spelt = self.kind.is_some_and(|kind| kind != StampKind::Number);
        let spelt = if is_spelt { self.parse_calendar_or_duration(text)? } else { None };
        let Stamp { attos, kind } = spelt.map_or_else(|| self.parse(text), Ok)?;
        match (*self.kind.get_or_insert(kind), kind, near) {
            // A stopwatch that counts on past the period never wraps.
            (StampKind::Clock { .. }, StampKind::Clock { period }, _)
                if attos >= period + ATTOS =>
            {
                self.last_on_clock = None;
                self.wrap_offset = 0;
                Ok(attos)
            }

            // Add the whole number of periods that brings it closest to `near`.
            (StampKind::Clock { .. }, StampKind::Clock { period }, Some(near)) => {
                Ok(attos + (near - attos + period / 2).div_euclid(period) * period)
            }
            (StampKind::Clock { .. }, StampKind::Clock { period }, None) => {
                self.unwrap_clock(text, attos, period)
            }
            // Python writes a duration of under a day as a time of day.
            (StampKind::Clock { .. }, StampKind::Duration, _)
            | (StampKind::Duration, StampKind::Clock { .. }, _) => Ok(attos),
            (first_kind, ..) if first_kind == kind => Ok(attos),
            _ => Err(Error::input(
                format!("{} is not the same kind of stamp as the first", quote(text)),
                "write all as numbers, as dates or as times of day",
            )),
        }
    }

    fn parse(&mut self, text: &str) -> Result<Stamp> {
        if let Some(attos) = self.scale.read(text) {
            DecimalMarks::check(text, || self.marks)?;
            return Ok(Stamp { attos: attos?, kind: StampKind::Number });
        }
        number::refuse_for_known_cause(text)?;
        self.parse_calendar_or_duration(text)?.ok_or_else(|| {
            let help = "write a number, or a date and time such as 2025-08-28T17:30:39.7+02:00";
            Error::input(format!("{} is not a stamp", quote(text)), help)
        })
    }

    /// Any stamp but a plain number.
    fn parse_calendar_or_duration(&mut self, text: &str) -> Result<Option<Stamp>> {
        if let Some(moment) = parse_moment(text) {
            let attos = attos_since_1970(self.day(text, moment.date)?) + moment.time.unwrap_or(0);
            return Ok(Some(Stamp { attos, kind: StampKind::Dated }));
        }
        let on_clock = |attos, period| Stamp { attos, kind: StampKind::Clock { period } };
        Ok(match parse_clock(text) {
            Some(Clock::Full(attos)) => Some(on_clock(attos, DAY)),
            Some(Clock::TwoFields { attos, has_fraction })
                if has_fraction || self.counts_minutes =>
            {
                self.counts_minutes = true;
                Some(on_clock(attos, HOUR))
            }
            Some(Clock::TwoFields { attos, .. }) => Some(on_clock(60 * attos, DAY)),
            None => parse_duration(text).map(|attos| Stamp { attos, kind: StampKind::Duration }),
        })
    }

    /// The day that a written date means, in the column's order of day and month.
    fn day(&mut self, text: &str, date: WrittenDate) -> Result<Date> {
        let (day, how) = match (date.orders, self.date_order) {
            (&[only], _) => (date.read(only), ""),
            (_, Some(DateOrder::DayFirst)) => {
                (date.read(FieldOrder::DayMonthYear), " with the day first")
            }
            (_, Some(DateOrder::MonthFirst)) => {
                (date.read(FieldOrder::MonthDayYear), " with the month first")
            }
            (orders, None) => {
                let day_first = date.read(FieldOrder::DayMonthYear);
                let month_first = date.read(FieldOrder::MonthDayYear);
                let is_the_same_in_any_order = orders.len() == 2 && day_first == month_first;
                if day_first.or(month_first).is_some() && !is_the_same_in_any_order {
                    self.lacks_date_order = true;
                    return Err(ambiguous(text, date));
                }
                (day_first, "")
            }
        };
        day.ok_or_else(|| {
            let help = "correct it, and keep day and month in one order throughout";
            Error::input(format!("{} is not a date{how}", quote(text)), help)
        })
    }

    /// Counts on past midnight, or the hour. A step back of over half the period is a wrap, and one
    /// of under a 24th is a row out of order. Any between is refused.
    fn unwrap_clock(&mut self, text: &str, attos: i128, period: i128) -> Result<i128> {
        let step = attos - self.last_on_clock.unwrap_or(attos);
        let small = period / 24;
        if step < -period / 2 {
            self.wrap_offset += period;
            self.has_wrapped = true;
        } else if step < -small {
            let message =
                format!("{} is out of order, or the clock has started again", quote(text));
            return Err(Error::input(message, "write the stamps in full, with their dates"));
        } else if step > period - small {
            self.wrap_offset -= period;
            self.has_wrapped = true;
        }
        self.last_on_clock = Some(attos);
        Ok(attos + self.wrap_offset)
    }
}

fn ambiguous(text: &str, date: WrittenDate) -> Error {
    let in_words = |(_, day): (FieldOrder, Date)| day.strftime("%-d %B %Y").to_string();
    let mut readings: Vec<_> = date.readings().map(in_words).collect();
    readings.dedup();
    let help =
        "add `date_order = \"day-first\"` or `\"month-first\"`, or write dates as 2025-08-28";
    Error::input(format!("{} could be {}", quote(text), readings.join(" or ")), help)
}
