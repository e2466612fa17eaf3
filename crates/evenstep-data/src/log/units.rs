//! Units of time: their names, and how headings give them.

use std::ops::Range;

use super::decimal::TimeScale;
use super::{ATTOS, DAY, HOUR, NANOSECOND};
use crate::table::Heading;
use crate::text::split_camel_case;

const UNITS: [(i128, &str); 8] = [
    (ATTOS, "s sec secs second seconds"),
    (ATTOS / 1_000, "ms msec msecs milli millis millisec millisecs millisecond milliseconds"),
    (ATTOS / 1_000_000, "us µs μs usec usecs µsec μsec micros microsec microsecond microseconds"),
    (NANOSECOND, "ns nsec nsecs nanos nanosec nanosecond nanoseconds"),
    (ATTOS / 1_000_000_000_000, "ps picosecond picoseconds"),
    (60 * ATTOS, "min mins minute minutes"),
    (HOUR, "h hr hrs hour hours"),
    (DAY, "d day days"),
];

/// The attoseconds in a unit such as `ms` or `seconds`, or in a multiple such as `10 ms`.
pub fn time_unit(text: &str) -> Option<i128> {
    let text = text.trim();
    let factor = text.trim_end_matches(char::is_alphabetic);
    let unit = named_unit(&text[factor.len()..])?;
    if factor.is_empty() {
        return Some(unit);
    }
    TimeScale::new(unit).read(factor.trim_end())?.ok().filter(|&attos| attos > 0)
}

pub fn named_unit(word: &str) -> Option<i128> {
    let word = word.to_lowercase();
    UNITS.iter().find(|(_, names)| names.split(' ').any(|name| name == word)).map(|unit| unit.0)
}

/// How a model says that a column's stamps are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StampUnit {
    /// The attoseconds in the unit of plain numbers. It has no bearing on dates or times of day.
    Attos(i128),
    Clock(TwoFields),
}

impl StampUnit {
    /// From `hh:mm`, `mm:ss` or a [`time_unit`].
    pub fn named(name: &str) -> Option<StampUnit> {
        match name {
            "hh:mm" => Some(StampUnit::Clock(TwoFields::HoursAndMinutes)),
            "mm:ss" => Some(StampUnit::Clock(TwoFields::MinutesAndSeconds)),
            _ => time_unit(name).map(StampUnit::Attos),
        }
    }
}

/// What the two fields of a stamp such as `17:30` are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TwoFields {
    HoursAndMinutes,
    MinutesAndSeconds,
}

impl TwoFields {
    /// From a heading's unit, such as `mm:ss` or `h:min`.
    pub(super) fn named(unit: &str) -> Option<TwoFields> {
        let unit = unit.to_lowercase();
        let (first, last) = unit.split_once(':')?;
        if first.starts_with('m') && last.starts_with('s') {
            return Some(TwoFields::MinutesAndSeconds);
        }
        let has_no_seconds = !last.contains(':');
        (first.starts_with('h') && has_no_seconds).then_some(TwoFields::HoursAndMinutes)
    }
}

/// What a heading says of its unit of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeadingUnit {
    Attos(i128),
    /// It has a unit and a number, as in `1/10 s` or `ms*10`, that could multiply or divide.
    Unclear,
}

/// The unit in `Time (ms)`, `t [10 ms since boot]`, `millis`, `elapsed_seconds` or `TimeUS`.
pub fn of_heading(heading: &Heading) -> Option<HeadingUnit> {
    let last_word = heading.name.rsplit(['_', ' ']).next().unwrap_or_default();
    match &heading.unit {
        // What follows `of` is no unit, as in `seconds_of_day`.
        Some(unit) if !last_word.eq_ignore_ascii_case("of") => {
            let found = in_unit(unit)?;
            // `time_10_ms` may count in tens, where `time_2_ms` is the second of several.
            let is_scaled = last_word.starts_with("10") && !heading.text.ends_with([')', ']']);
            Some(if is_scaled { HeadingUnit::Unclear } else { found })
        }
        _ => in_name(&heading.name),
    }
}

/// The unit of time in the part of a heading that is set apart as its unit.
fn in_unit(text: &str) -> Option<HeadingUnit> {
    // A format such as `h:m:s` has no unit.
    let is_in_word = |c: char| c.is_alphabetic() || c == ':';
    let (found, unit) = first_unit(text, words(text, is_in_word))?;
    let before = &text[..found.start];
    let after = text[found.end..].trim_start();
    let has_digits = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    if after.starts_with(['/', '*', 'x', '×', '·']) && has_digits(after) {
        Some(HeadingUnit::Unclear)
    } else if after.starts_with(['/', '^']) || before.ends_with('/') {
        // A rate, such as `m/s`.
        None
    } else if has_digits(before) {
        Some(time_unit(&text[..found.end]).map_or(HeadingUnit::Unclear, HeadingUnit::Attos))
    } else {
        Some(HeadingUnit::Attos(unit))
    }
}

/// The unit of time in a name, whose words may be joined as in `time_10ms` or `TimeUS`.
fn in_name(name: &str) -> Option<HeadingUnit> {
    let spaced = split_camel_case(name);
    let is_in_factor = |c: char| c.is_ascii_digit() || c == '.';
    let stem_of = |word: &Range<usize>| spaced[..word.start].trim_end_matches(is_in_factor);
    // A lone letter is more often a variable's name, unless it is as in `time_10s`.
    let may_be_unit = |word: &Range<usize>| {
        let stem = stem_of(word);
        word.len() > 1 || (stem.len() < word.start && stem.ends_with(['_', ' ']))
    };
    let (found, unit) =
        first_unit(&spaced, words(&spaced, char::is_alphabetic).filter(may_be_unit))?;
    let stem = stem_of(&found);
    let factor = &spaced[stem.len()..found.start];
    let has_factor_after = spaced[found.end..].trim_start_matches(['_', ' ']).starts_with("x10");
    Some(match factor {
        _ if has_factor_after => HeadingUnit::Unclear,
        "" | "." | "1" => HeadingUnit::Attos(unit),
        _ if stem.ends_with(['_', ' ']) => time_unit(&spaced[stem.len()..found.end])
            .map_or(HeadingUnit::Unclear, HeadingUnit::Attos),
        _ => HeadingUnit::Unclear,
    })
}

/// Where each run of such characters is.
fn words(text: &str, is_in_word: fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    std::iter::from_fn(move || {
        let start = searched + text[searched..].find(is_in_word)?;
        searched =
            text[start..].find(|c| !is_in_word(c)).map_or(text.len(), |length| start + length);
        Some(start..searched)
    })
}

/// The first of the `words` that is a unit, with its attoseconds. The `day` of `time_of_day` and of
/// `day_time` is none.
fn first_unit(
    text: &str,
    words: impl Iterator<Item = Range<usize>>,
) -> Option<(Range<usize>, i128)> {
    let words: Vec<Range<usize>> = words.collect();
    let is = |index: usize, expected: &str| {
        words.get(index).is_some_and(|word| text[word.clone()].eq_ignore_ascii_case(expected))
    };
    let follows_of = |index: usize| index > 0 && is(index - 1, "of");
    let is_day_time = |index: usize| is(index, "day") && is(index + 1, "time");
    let mut candidates =
        (0..words.len()).filter(|&index| !follows_of(index) && !is_day_time(index));
    candidates
        .find_map(|index| Some((words[index].clone(), named_unit(&text[words[index].clone()])?)))
}
