//! The unit of stamps that are plain numbers: that of their heading, or else a guess from their size.

use std::ops::Range;

use evenstep_diagnostics::{Error, Result};
use jiff::Timestamp;

use super::ATTOS;
use super::time_column::is_heading_of_date;
use super::units::{self, HeadingUnit};
use crate::decoding::require_decoded;
use crate::table::Heading;
use crate::text::quote;

/// The seconds from 1970 to 2001 and to 2100. The range is narrower than the factor of 1,000
/// between units, so a count that falls in it does so in only one.
const RECENT_UNIX_TIMES: Range<f64> = 978_307_200.0..4_102_444_800.0;
/// A stamp over this, which is three thousand years, is unlikely to be in seconds.
pub const TOO_MANY_SECONDS: f64 = 1e11;
/// The numbers by which spreadsheets store the days from 1990 to 2100.
pub const SPREADSHEET_DATES: Range<f64> = 32_874.0..73_051.0;

/// What stamps are taken to be, where neither the model nor the file says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnitGuess {
    /// Numbers with no sign of any other unit.
    Seconds,
    /// Large numbers, in whichever unit makes them a recent date.
    UnixTime,
    /// Times such as `02:00`.
    HoursAndMinutes,
}

/// How a column of stamps that are plain numbers is read.
#[derive(Clone, Debug)]
pub struct NumericStamps {
    /// In attoseconds.
    pub unit: i128,
    pub guess: Option<UnitGuess>,
    /// Without the file's name.
    pub note: Option<String>,
}

impl NumericStamps {
    pub fn stated(unit: i128) -> NumericStamps {
        NumericStamps { unit, guess: None, note: None }
    }

    /// From the column's heading, or else the size of its `first` number. `label` is what messages
    /// call the column, and `key` is the model's key that gives its unit.
    pub fn infer(
        heading: Option<&Heading>,
        first: f64,
        label: &str,
        key: &str,
    ) -> Result<NumericStamps> {
        let stated_unit = heading.and_then(|heading| heading.unit.as_deref());
        require_decoded(stated_unit.unwrap_or_default(), "the unit of time")?;
        let is_headed_date = heading.is_some_and(is_heading_of_date);
        match heading.and_then(units::of_heading) {
            Some(HeadingUnit::Attos(unit)) => Ok(NumericStamps::stated(unit)),
            Some(HeadingUnit::Unclear) => Err(Error::input(
                format!("the unit of {label} is not clear"),
                format!("say how long 1 is in that column, as in `{key} = \"10 ms\"`"),
            )),
            None if is_headed_date && SPREADSHEET_DATES.contains(&first) => Err(Error::input(
                format!(
                    "{label} holds numbers such as {first}, which is how a spreadsheet stores a \
                     date"
                ),
                format!("add `{key} = \"days\"`, or `{key} = \"s\"` if they are seconds"),
            )),
            None if first.is_finite() && first.abs() > TOO_MANY_SECONDS => {
                unix_time(first, label, key)
            }
            None => {
                let suggests_other = stated_unit.is_some() || is_headed_date;
                let note = suggests_other.then(|| read_as_seconds(label, key));
                Ok(NumericStamps { unit: ATTOS, guess: Some(UnitGuess::Seconds), note })
            }
        }
    }
}

pub fn read_as_seconds(label: &str, key: &str) -> String {
    format!("the numbers in {label} were read as seconds; `{key}` changes that")
}

/// Stamps from `first` on, in whichever unit makes that a recent time since 1970.
fn unix_time(first: f64, label: &str, key: &str) -> Result<NumericStamps> {
    for (name, in_second) in [("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)] {
        let seconds = first / in_second;
        if RECENT_UNIX_TIMES.contains(&seconds)
            && let Ok(moment) = Timestamp::from_second(seconds as i64)
        {
            let day = moment.strftime("%-d %B %Y");
            let note = format!(
                "the numbers in {label} were read as {name} since 1970, which start on {day}; \
                 `{key}` changes that"
            );
            let unit = ATTOS / in_second as i128;
            return Ok(NumericStamps { unit, guess: Some(UnitGuess::UnixTime), note: Some(note) });
        }
    }
    Err(Error::input(
        format!(
            "{label} has no unit, and {} is an unlikely number of seconds",
            quote(&format!("{first:e}"))
        ),
        format!("give the unit, as in `{key} = \"ns\"`, \"us\", \"ms\" or \"s\""),
    ))
}
