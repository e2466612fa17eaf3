//! Time-stamped logs, as sensors and people write them. A *stamp* is the time at which a sample was
//! taken, and its *arrival* is when it became known. Both are whole attoseconds.
//!
//! A log is read in three stages. [`LogFile::open`] looks at the start of the file, to find its
//! header and what each column holds (`preview`). [`LogFile::scan`] settles how to read the chosen
//! columns (`plan`), and then checks and summarises every row (`scan`, through `reader` and `clean`). A
//! [`LogCursor`] hands out the rows, sorted and without duplicates, from memory or by reading the
//! file again.

mod anomalies;
mod attoseconds;
mod calendar;
mod cells;
mod channel;
mod clean;
mod cursor;
mod decimal;
mod duplicates;
mod file;
mod numeric_stamps;
mod plan;
mod preview;
mod profile;
mod reader;
mod restart;
mod rows;
mod scan;
mod stamps;
mod summary;
mod time_column;
mod units;
mod window;

use std::fmt;
use std::sync::Arc;

pub use anomalies::Anomalies;
pub use attoseconds::{ATTOS, DAY, HOUR, NANOSECOND, in_seconds, real_in_attos};
pub use channel::{Channel, Gap};
pub use clean::{CleanRows, LogFacts, RowStream, clean};
pub use cursor::LogCursor;
#[cfg(test)]
pub use file::Limits;
pub use file::LogFile;
pub use numeric_stamps::{SPREADSHEET_DATES, UnitGuess};
pub use stamps::{Stamp, StampKind, parse_stamp};
#[cfg(feature = "parquet")]
pub use time_column::is_heading_of_time;
pub use time_column::{TimeColumn, unit_of_clock};
pub use units::{StampUnit, time_unit};

/// A log whose rows take more stays in its file, unless they are far out of order.
pub const MAX_HELD_BYTES: usize = 16 << 20;

/// A column, as a model names it.
#[derive(Clone, Debug)]
pub enum Column {
    /// With or without its unit.
    Name(String),
    /// From 1.
    Number(usize),
}

/// How to read `01/02/2025`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What to read of a log. Columns count from 0.
#[derive(Clone, Debug)]
pub struct Selection {
    /// One column, or a date and a time of day.
    pub time: Vec<usize>,
    /// The columns of the arrival, as for `time`, or none. Its unit is its own heading's, or else
    /// the time's.
    pub arrival: Vec<usize>,
    /// The units of the time and of the arrival. Each overrides its column's heading.
    pub units: [Option<StampUnit>; 2],
    pub date_order: Option<DateOrder>,
    pub values: Vec<usize>,
    pub keep: Option<Keep>,
}

/// Which rows count. The other cells of a row that it rejects are not read.
#[derive(Clone)]
pub struct Keep {
    pub columns: Vec<usize>,
    /// It must give the same answer whenever a row is read again.
    pub test: Arc<RowTest>,
}

/// Given the row's number from 0 and its values: NaN where missing, and stamps in seconds.
pub type RowTest = dyn Fn(u64, &[f64]) -> bool + Send + Sync;

impl fmt::Debug for Keep {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Keep").field("columns", &self.columns).finish_non_exhaustive()
    }
}

/// A log's cleaned rows, of which there is at least one. Times are in attoseconds.
#[derive(Clone, Debug)]
pub struct Log {
    pub name: String,
    /// What the user should be told. Each names the file.
    pub notes: Vec<String>,
    /// A hash of the rows in stamp order, which does not depend on how they were spelt.
    pub hash: u128,
    /// Whether stamps or arrivals are dates or times of day.
    pub is_calendar: bool,
    pub stamp_kind: StampKind,
    /// The attoseconds in one unit of stamps that are plain numbers.
    pub stamp_unit: i128,
    /// Whether its stamps are times of day that pass midnight, or minutes that pass the hour.
    pub has_wrapped: bool,
    /// What its stamps were taken to be, if neither the model nor the file says.
    pub unit_guess: Option<UnitGuess>,
    pub rows: u64,
    /// The least and the greatest stamp.
    pub stamps: [i128; 2],
    /// The least and the greatest arrival. With no column for it, a row's arrival is its stamp.
    pub arrivals: [i128; 2],
    /// The most by which an arrival follows its stamp; at least 0.
    pub lateness: i128,
    /// How many rows arrive before their stamp.
    pub early: u64,
    /// One for each wanted column.
    pub channels: Vec<Channel>,
    /// What is added to the times in `store`.
    shift: i128,
    store: Arc<cursor::RowStore>,
}

/// What a cursor's rows are sorted by.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    Stamp,
    Arrival,
}

#[derive(Clone, Copy, Debug)]
pub struct LogRow<'a> {
    pub stamp: i128,
    pub arrival: i128,
    /// Finite, or NaN where a sample is missing.
    pub values: &'a [f64],
}
