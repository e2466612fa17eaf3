//! What the first rows of one column hold.

use super::calendar::{Clock, parse_clock, parse_duration, parse_moment};
use super::{DAY, cells};
use crate::number;
use crate::table::DecimalMarks;

#[derive(Clone, Debug, Default)]
pub struct ColumnProfile {
    numbers: usize,
    words: usize,
    pub marks: DecimalMarks,
    /// Whether it is more of a stamp in the column before. `None` until a row has shown it.
    pub continues: Option<bool>,
    /// Whether it has times such as `17:30`.
    pub has_two_fields: bool,
    /// Whether it has times such as `05:30.2` or `45:10`, which cannot be hours and minutes.
    pub counts_minutes: bool,
    /// Its first cell that is not missing.
    pub first: Option<FirstCell>,
    latest_number: Option<f64>,
    /// How many of its numbers are above the one before, below it, and exactly 1 above it.
    rises: usize,
    falls: usize,
    increments: usize,
    latest_step: f64,
    /// How many of its steps are within a hundredth of the one before.
    pub even_steps: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FirstCell {
    Number(f64),
    /// A date, a time of day or a duration.
    Time,
    Other,
}

impl ColumnProfile {
    /// A stray word does not hide the column: reading it will name the cell.
    pub fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.numbers >= self.words
    }

    /// Whether it runs one way as stamps do, but for a row in ten that is out of order.
    pub fn is_ordered(&self) -> bool {
        let forward = self.rises.max(self.falls);
        let backward = self.rises.min(self.falls);
        self.first == Some(FirstCell::Time) || self.numbers == 1 || forward > 9 * backward
    }

    /// Whether it goes up in ones.
    pub fn counts_rows(&self) -> bool {
        self.increments + 1 == self.numbers
    }

    /// `previous` is the cell to its left.
    pub fn observe(&mut self, previous: Option<&str>, cell: &str, separator: u8) {
        if cells::is_missing(cell) {
            return;
        }
        self.first.get_or_insert_with(|| FirstCell::of(cell));
        if self.continues.is_none() && !previous.is_some_and(cells::is_missing) {
            self.continues = previous.map(|previous| cells::continues(previous, cell));
        }
        // Such a column is read, so that its error says what to do.
        let stands_for_number = (cell == number::UNCALCULATED).then_some(f64::NAN);
        if let Some(number) = cells::parse_number(cell).or(stands_for_number) {
            self.numbers += 1;
            self.marks.observe(cell, separator);
            if let Some(before) = self.latest_number.replace(number) {
                self.rises += usize::from(number > before);
                self.falls += usize::from(number < before);
                self.increments += usize::from(number == before + 1.0);
                let step = number - before;
                self.even_steps += usize::from((step - self.latest_step).abs() < 0.01 * step.abs());
                self.latest_step = step;
            }
            return;
        }
        self.words += 1;
        if let Some(Clock::TwoFields { attos, has_fraction }) = parse_clock(cell) {
            self.has_two_fields = true;
            self.counts_minutes |= has_fraction || 60 * attos > DAY;
        }
    }
}

impl FirstCell {
    fn of(cell: &str) -> FirstCell {
        match number::parse(cell) {
            _ if parse_duration(cell).is_some() => FirstCell::Time,
            Some(number) => FirstCell::Number(number),
            None if parse_moment(cell).is_some() || parse_clock(cell).is_some() => FirstCell::Time,
            None => FirstCell::Other,
        }
    }
}
