//! Which column holds the stamps, where a model does not say.
//!
//! It is the first, as in most logs, unless another has the better claim: by its name, or because
//! the first only numbers the rows or does not run in order.

use super::preview::Preview;
use super::profile::FirstCell;
use super::units::{self, HeadingUnit};
use crate::table::Heading;
use crate::text::quote;

/// Folded as [`Heading::keys`] are.
pub const TIME_NAMES: &str = "t ts time times timestamp stamp date datetime date/time epoch elapsed \
    elapsedtime unixtime utc gpst zeit datum temps tiempo";

const OTHER_CHOICE: &str = ", and not from the first; the key `time` can choose another";

/// The column of stamps, from 0.
pub struct TimeColumn {
    pub index: usize,
    /// The column that was passed over as the table's own numbering of its rows.
    pub numbering: Option<usize>,
    /// Where the choice is in doubt. It lacks the file's name.
    pub note: Option<String>,
}

/// How surely a column is one of stamps.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Evidence {
    None,
    /// `delay (ms)` or `rise_time` may be what was measured.
    Possible,
    /// It has a name such as `time`.
    Named,
}

/// Whether its name or its unit is one of time.
pub fn is_heading_of_time(heading: &Heading) -> bool {
    evidence_of_heading(heading) == Evidence::Named || units::of_heading(heading).is_some()
}

pub fn is_heading_of_date(heading: &Heading) -> bool {
    ["date", "datum"].iter().any(|name| heading.keys()[1].starts_with(name))
}

/// The attoseconds in the unit of a heading such as `time (ms)`, which is surely that of a clock.
pub fn unit_of_clock(heading: &Heading) -> Option<i128> {
    match units::of_heading(heading)? {
        HeadingUnit::Attos(unit) if evidence_of_heading(heading) == Evidence::Named => Some(unit),
        _ => None,
    }
}

fn evidence_of_heading(heading: &Heading) -> Evidence {
    let [_, key] = heading.keys();
    let has_time_unit = units::of_heading(heading).is_some();
    let is_named = TIME_NAMES.split_whitespace().any(|name| name == key);
    // Such a short name is as often a temperature's.
    let is_short = key.len() <= 2;
    let has_bracketed_unit = heading.text.ends_with([')', ']']);
    match heading.name.as_str() {
        _ if is_short && heading.unit.is_some() && !has_time_unit => Evidence::None,
        "T" if !has_bracketed_unit => Evidence::None,
        _ if is_named => Evidence::Named,
        _ if has_time_unit || key.contains("time") || key.contains("stamp") => Evidence::Possible,
        _ => Evidence::None,
    }
}

impl Preview {
    /// `taken` are the columns that the model reads as something else.
    pub fn time_column(&self, taken: &[usize]) -> TimeColumn {
        // Find the first column that is not blank. A table in a spreadsheet often starts in the
        // second.
        let is_blank = |column: usize| {
            self.columns[column].first.is_none()
                && self.headings.get(column).is_none_or(|heading| heading.text.is_empty())
        };
        let first = (0..self.columns.len()).find(|&column| !is_blank(column)).unwrap_or(0);
        let keep_first = |note| TimeColumn { index: first, numbering: None, note };

        // Find its best rival: a column with a clock's name, or else one that may be a clock.
        let others = || (first + 1..self.columns.len()).filter(|column| !taken.contains(column));
        let all_named = others().filter(|&column| self.evidence(column) == Evidence::Named);
        let named = all_named.min_by_key(|&column| !self.columns[column].is_ordered());
        let possible = others().find(|&column| {
            self.evidence(column) == Evidence::Possible && self.columns[column].is_ordered()
        });
        let profile = &self.columns[first];
        let is_headed_as_numbering = self.headings.get(first).is_some_and(Heading::is_numbering);
        let doubt = |rival: usize| {
            let label = self.label(rival);
            Some(format!(
                "the stamps are taken from the first column; the key `time` can choose {label}"
            ))
        };
        let Some(rival) = named.or(possible) else {
            // Beside a mere numbering, a `T` could be the time after all.
            let capital_t = others().find(|&column| {
                is_headed_as_numbering
                    && self.headings.get(column).is_some_and(|heading| heading.text == "T")
            });
            return keep_first(capital_t.filter(|_| profile.counts_rows()).and_then(doubt));
        };

        // Keep the first column if it is plainly a clock, and otherwise weigh the two.
        let has_times = |column: usize| self.columns[column].first == Some(FirstCell::Time);
        let has_time_unit = self.headings.get(first).and_then(units::of_heading).is_some();
        let is_clock = has_times(first)
            || self.evidence(first) == Evidence::Named
            || (has_time_unit && (profile.is_ordered() || named.is_none()));
        if is_clock {
            return keep_first(None);
        }
        let is_numbering = (is_headed_as_numbering && named.is_some())
            || (profile.counts_rows() && (is_headed_as_numbering || has_times(rival)));
        // A rising temperature may be called `t`, but a clock goes in the more even steps.
        let has_sure_name = named.is_some()
            && (self.headings[rival].name.len() > 2
                || self.columns[rival].even_steps >= profile.even_steps);
        let could_be_stamps = profile.is_ordered() && !taken.contains(&first);
        let label = self.label(rival);
        let numbering = (is_numbering && is_headed_as_numbering).then_some(first);
        let take_rival = |note| TimeColumn { index: rival, numbering, note };
        let taken_from = |reason: &str| Some(format!("the stamps are taken from {label}{reason}"));
        if is_numbering {
            // As in a table that pandas saved with its index.
            take_rival(taken_from(", as the first column numbers the rows"))
        } else if !could_be_stamps {
            // With a name such as `time`, the rival leaves no doubt.
            take_rival(taken_from(OTHER_CHOICE).filter(|_| named.is_none()))
        } else if has_sure_name && self.columns[rival].is_ordered() {
            // Either could be the clock, and the name decides.
            take_rival(taken_from(OTHER_CHOICE))
        } else if named.is_none() && self.evidence(first) == Evidence::Possible {
            // Equal evidence, as in `device_time,host_time`.
            keep_first(None)
        } else {
            // The rival has only weak evidence, or is out of order.
            keep_first(doubt(rival))
        }
    }

    fn evidence(&self, column: usize) -> Evidence {
        let by_heading = self.headings.get(column).map_or(Evidence::None, evidence_of_heading);
        match self.columns[column].first {
            Some(FirstCell::Time) if by_heading == Evidence::None => Evidence::Possible,
            Some(FirstCell::Time | FirstCell::Number(_)) => by_heading,
            _ => Evidence::None,
        }
    }

    /// What messages call a column.
    pub fn label(&self, column: usize) -> String {
        match self.headings.get(column).filter(|heading| !heading.text.is_empty()) {
            Some(heading) => quote(&heading.text),
            None => format!("column {}", column + 1),
        }
    }
}
