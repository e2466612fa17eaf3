//! Dates, times of day and durations, as logs spell them.
//!
//! `jiff` does the calendar's work: month names, valid days, the 12-hour clock, offsets and
//! durations. These modules find which of its formats a cell is in, and keep what it cannot hold:
//! digits past the nanosecond, leap seconds, and a stopwatch's hours past 24.

mod date;
mod time;

pub use date::{FieldOrder, WrittenDate, attos_since_1970};
use jiff::SignedDuration;
pub use time::{Clock, parse_clock};

use super::decimal::TimeScale;
use super::{ATTOS, DAY, NANOSECOND};
use crate::number;

/// A date, which a time may follow.
#[derive(Clone, Copy)]
pub struct WrittenMoment<'a> {
    pub date: WrittenDate<'a>,
    /// The attoseconds from the date's midnight in UTC.
    pub time: Option<i128>,
}

pub fn parse_moment(text: &str) -> Option<WrittenMoment<'_>> {
    let (date, rest) = WrittenDate::at_start_of(text)?;
    if rest.is_empty() {
        return Some(WrittenMoment { date, time: None });
    }
    let time = rest.trim_start_matches(['T', 't', ' ', ',', '_', ':', '-', '@']);
    Some(WrittenMoment { date, time: Some(time::parse_after_date(time)?) })
}

/// The attoseconds in ISO 8601's `PT1M30S`, or in `2 days 01:30:00`, as pandas and Python write it.
pub fn parse_duration(text: &str) -> Option<i128> {
    if let Some(seconds) = number::iso_seconds(text) {
        return TimeScale::new(ATTOS).read(&seconds)?.ok();
    }
    if text.trim_start_matches('-').starts_with("PT") {
        return Some(text.parse::<SignedDuration>().ok()?.as_nanos() * NANOSECOND);
    }
    // The sign belongs to the days alone: `-1 day, 23:59:59` is one second before 0.
    let (days, rest) = text.split_once(" day")?;
    let Clock::Full(attos) = parse_clock(rest.trim_start_matches(['s', ',', ' ', '+']))? else {
        return None;
    };
    Some(i128::from(days.parse::<i32>().ok()?) * DAY + attos)
}

/// Splits `text` after its first characters that `belong`.
fn split_run(text: &str, belongs: impl Fn(&u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(belongs).count())
}
