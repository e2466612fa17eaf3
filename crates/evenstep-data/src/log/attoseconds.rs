//! Times as whole attoseconds, and their conversions from and to doubles.

use std::io::Write;

use super::decimal::TimeScale;

/// Attoseconds in a second, or in the model's unit of time.
pub const ATTOS: i128 = 1_000_000_000_000_000_000;
pub const HOUR: i128 = 3_600 * ATTOS;
pub const DAY: i128 = 24 * HOUR;
pub const NANOSECOND: i128 = ATTOS / 1_000_000_000;

/// Converts attoseconds to seconds. It goes through text so as to round only once, and so the stamp
/// `0.3` gives the number 0.3.
pub fn in_seconds(attos: i128) -> f64 {
    let mut buffer = [0; 48];
    let mut unwritten = &mut buffer[..];
    write!(unwritten, "{attos}e-18").expect("the longest is 44 bytes");
    let length = 48 - unwritten.len();
    str::from_utf8(&buffer[..length]).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
}

/// Converts a count of some `unit` to attoseconds. It goes through the shortest digits, so 0.3 is three tenths.
/// `None` if it is not finite, or is too large.
pub fn real_in_attos(count: f64, unit: i128) -> Option<i128> {
    TimeScale::new(unit).read(&format!("{count:e}"))?.ok()
}
