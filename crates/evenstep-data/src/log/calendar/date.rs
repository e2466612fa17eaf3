//! The three fields of a date, and the days that they may mean.

use jiff::civil::{Date, date};
use jiff::fmt::strtime::BrokenDownTime;

use super::split_run;
use crate::log::NANOSECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum FieldOrder {
    YearMonthDay,
    DayMonthYear,
    MonthDayYear,
}

/// A date as it was written. There may be no such day, as with 30 February.
#[derive(Clone, Copy)]
pub struct WrittenDate<'a> {
    /// Digits, or the three letters of a month.
    fields: [&'a str; 3],
    /// The ways to read it. `01/02/2025` has two, and `25/08/28` has three.
    pub orders: &'static [FieldOrder],
}

impl<'a> WrittenDate<'a> {
    /// With the text that follows it.
    pub fn at_start_of(text: &'a str) -> Option<(WrittenDate<'a>, &'a str)> {
        use FieldOrder::{DayMonthYear, MonthDayYear, YearMonthDay};
        let text = without_weekday(text);
        let (first, rest) = field(text)?;
        // `20250828`, which `173039` may follow directly.
        if matches!(first.len(), 8 | 14) {
            let fields = [&first[..4], &first[4..6], &first[6..8]];
            return Some((WrittenDate { fields, orders: &[YearMonthDay] }, &text[8..]));
        }
        let is_joint = |byte: &u8| b"-/., ".contains(byte);
        let (first_joint, rest) = split_run(rest, is_joint);
        let (second, rest) = field(rest)?;
        let (second_joint, rest) = split_run(rest, is_joint);
        let (third, rest) = split_run(rest, u8::is_ascii_digit);
        // Otherwise three numbers are more likely three cells, or a number with its marks.
        let is_regular =
            first_joint == second_joint && ["-", "/", ".", ". "].contains(&first_joint);
        let fields = [first, second, third];
        let digits = fields.map(|field| if is_name(field) { 0 } else { field.len() });
        let orders: &[FieldOrder] = match digits {
            [4, 0, 1 | 2] => &[YearMonthDay],
            [1 | 2, 0, 2 | 4] => &[DayMonthYear],
            [0, 1 | 2, 2 | 4] => &[MonthDayYear],
            _ if !is_regular => return None,
            [4, 1 | 2, 1 | 2] => &[YearMonthDay],
            [2, 1 | 2, 2] if !first_joint.starts_with('.') => {
                &[DayMonthYear, MonthDayYear, YearMonthDay]
            }
            [1 | 2, 1 | 2, 2 | 4] => &[DayMonthYear, MonthDayYear],
            _ => return None,
        };
        Some((WrittenDate { fields, orders }, rest))
    }

    /// The day that it is in that order, if there is one.
    pub fn read(self, order: FieldOrder) -> Option<Date> {
        let [first, second, third] = self.fields;
        let [year, month, day] = match order {
            FieldOrder::YearMonthDay => [first, second, third],
            FieldOrder::DayMonthYear => [third, second, first],
            FieldOrder::MonthDayYear => [third, first, second],
        };
        let format = match (year.len(), is_name(month)) {
            (4, false) => "%Y-%m-%d",
            (4, true) => "%Y-%b-%d",
            (_, false) => "%y-%m-%d",
            (_, true) => "%y-%b-%d",
        };
        Date::strptime(format, [year, month, day].join("-")).ok()
    }

    /// Each of its orders in which it is a day, with that day.
    pub fn readings(self) -> impl Iterator<Item = (FieldOrder, Date)> {
        self.orders.iter().filter_map(move |&order| Some((order, self.read(order)?)))
    }
}

/// Of the day's midnight in UTC.
pub fn attos_since_1970(day: Date) -> i128 {
    day.duration_since(date(1970, 1, 1)).as_nanos() * NANOSECOND
}

/// A number, or a month's name cut to three letters. With the text that follows it.
fn field(text: &str) -> Option<(&str, &str)> {
    if !is_name(text) {
        return Some(split_run(text, u8::is_ascii_digit)).filter(|(digits, _)| !digits.is_empty());
    }
    let (word, rest) = split_run(text, u8::is_ascii_alphabetic);
    let is_month = is_in_any(["%b", "%B"], word) || word.eq_ignore_ascii_case("Sept");
    is_month.then(|| (&word[..3], rest))
}

fn without_weekday(text: &str) -> &str {
    let (word, rest) = split_run(text, u8::is_ascii_alphabetic);
    let is_weekday = |word: &str| {
        is_in_any(["%a", "%A"], word)
            || ["Tues", "Thur", "Thurs"].iter().any(|short| word.eq_ignore_ascii_case(short))
    };
    if !word.is_empty() && is_weekday(word) { rest.trim_start_matches([',', ' ']) } else { text }
}

fn is_in_any(formats: [&str; 2], word: &str) -> bool {
    formats.iter().any(|format| BrokenDownTime::parse(format, word).is_ok())
}

fn is_name(field: &str) -> bool {
    field.starts_with(|c: char| c.is_ascii_alphabetic())
}
