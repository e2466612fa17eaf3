//! A time of day or a stopwatch's reading, with any offset from UTC.

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;

use super::split_run;
use crate::log::{ATTOS, DAY, NANOSECOND};

/// A time with no date, in attoseconds. Its hours may pass 24.
#[derive(Clone, Copy)]
pub enum Clock {
    /// A time whose hours are known, such as `17:30:39` or `5:30 PM`.
    Full(i128),
    /// `17:30`, read as minutes and seconds although it may be hours and minutes.
    TwoFields { attos: i128, has_fraction: bool },
}

pub fn parse_clock(text: &str) -> Option<Clock> {
    let time = WrittenTime::at_start_of(text).filter(|time| time.whole.contains(':'))?;
    match time.clock()? {
        clock if time.zone.is_empty() => Some(clock),
        Clock::Full(attos) => Some(Clock::Full(attos - parse_offset(time.zone)?)),
        Clock::TwoFields { .. } => None,
    }
}

/// The attoseconds since midnight in UTC. After a date, a time may do without colons.
pub fn parse_after_date(text: &str) -> Option<i128> {
    let time = WrittenTime::at_start_of(text)?;
    let local = match time.clock()? {
        Clock::Full(attos) => attos,
        Clock::TwoFields { attos, has_fraction: false } => 60 * attos,
        Clock::TwoFields { .. } => return None,
    };
    // A leap second runs into the next day.
    (local < DAY + ATTOS).then_some(local - parse_offset(time.zone)?)
}

/// The parts of `5:30:39.7 PM +02:00`.
struct WrittenTime<'a> {
    /// Digits and colons.
    whole: &'a str,
    /// Of a second, in attoseconds.
    fraction: Option<i128>,
    /// `AM`, `PM` or nothing.
    meridiem: &'static str,
    zone: &'a str,
}

impl<'a> WrittenTime<'a> {
    fn at_start_of(text: &'a str) -> Option<WrittenTime<'a>> {
        let (whole, mut rest) = split_run(text, |byte| byte.is_ascii_digit() || *byte == b':');
        let mut fraction = None;
        if let Some(after_mark) = rest.strip_prefix(['.', ',']) {
            let digits;
            (digits, rest) = split_run(after_mark, u8::is_ascii_digit);
            fraction = Some(fraction_in_attos(digits)?);
        }
        let rest = rest.trim_start();
        let spellings = [("am", "AM"), ("a.m.", "AM"), ("pm", "PM"), ("p.m.", "PM")];
        let found = spellings.into_iter().find_map(|(spelling, meridiem)| {
            let (start, zone) = rest.split_at_checked(spelling.len())?;
            start.eq_ignore_ascii_case(spelling).then_some((meridiem, zone))
        });
        let (meridiem, zone) = found.unwrap_or(("", rest));
        Some(WrittenTime { whole, fraction, meridiem, zone })
    }

    fn clock(&self) -> Option<Clock> {
        let colons = self.whole.matches(':').count();
        let fraction = self.fraction.unwrap_or(0);
        let format = match (colons, self.whole.len(), self.meridiem) {
            (1, _, "") => {
                let attos = sexagesimal(self.whole, 59)? + fraction;
                return Some(Clock::TwoFields { attos, has_fraction: self.fraction.is_some() });
            }
            (2, _, "") => return Some(Clock::Full(sexagesimal(self.whole, 60)? + fraction)),
            (2, ..) => "%I:%M:%S%p",
            (0, 6, "") => "%H%M%S",
            // Only seconds have a fraction.
            _ if self.fraction.is_some() => return None,
            (1, ..) => "%I:%M%p",
            (0, 4, "") => "%H%M",
            _ => return None,
        };
        let time = Time::strptime(format, [self.whole, self.meridiem].concat()).ok()?;
        Some(Clock::Full(time.duration_since(Time::midnight()).as_nanos() * NANOSECOND + fraction))
    }
}

/// The attoseconds in `h:m:s` or `m:s`, whose first part has no limit, as on a stopwatch.
fn sexagesimal(text: &str, most_seconds: u8) -> Option<i128> {
    let mut parts = text.split(':').peekable();
    let mut seconds = i128::from(parts.next()?.parse::<u32>().ok()?);
    while let Some(part) = parts.next() {
        let most = if parts.peek().is_some() { 59 } else { most_seconds };
        let sixtieths =
            part.parse::<u8>().ok().filter(|&value| part.len() <= 2 && value <= most)?;
        seconds = 60 * seconds + i128::from(sixtieths);
    }
    Some(seconds * ATTOS)
}

/// Rounded to 18 places.
fn fraction_in_attos(digits: &str) -> Option<i128> {
    let digit =
        |place: usize| digits.as_bytes().get(place).map_or(0, |digit| u64::from(digit - b'0'));
    let attos = (0..18).fold(0, |attos, place| 10 * attos + digit(place));
    (!digits.is_empty()).then(|| (attos + u64::from(digit(18) >= 5)).into())
}

/// How far ahead of UTC a zone such as `Z`, `+02:00[Europe/Paris]` or `GMT-0530 (IST)` is.
/// A name such as `CEST` needs its offset, since several zones share some names.
fn parse_offset(zone: &str) -> Option<i128> {
    let (name, offset) = split_run(zone.trim_start(), u8::is_ascii_alphabetic);
    if !["", "Z", "UTC", "GMT"].iter().any(|utc| name.eq_ignore_ascii_case(utc)) {
        return None;
    }
    if offset.is_empty() {
        return Some(0);
    }
    let sign = if offset.starts_with('+') { "+" } else { "-" };
    let unsigned = offset.strip_prefix(['+', '-', '−'])?;
    let (digits, rest) = split_run(unsigned, |byte| byte.is_ascii_digit() || *byte == b':');
    let (_, annotation) = split_run(rest.trim_start(), u8::is_ascii_uppercase);
    if !matches!(annotation.as_bytes(), [] | [b'[', .., b']'] | [b'(', .., b')']) {
        return None;
    }
    let padding = if digits.split(':').next()?.len() == 1 { "0" } else { "" };
    let format = if digits.len() == 4 && !digits.contains(':') { "%z" } else { "%:::z" };
    let offset = BrokenDownTime::parse(format, [sign, padding, digits].concat()).ok()?.offset()?;
    Some(i128::from(offset.seconds()) * ATTOS)
}
