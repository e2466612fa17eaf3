//! The times of a message: when it was logged, when it was published, or one of its fields.

use evenstep_data::{ATTOS, NANOSECOND};
use evenstep_diagnostics::{Error, Result, nearest};

use super::{Format, Message, TopicLog};
use crate::message::{Column, Content, Decoder, FieldPath, Serialisation};

const MICROSECOND: i128 = 1000 * NANOSECOND;
/// A stamp past this is a date, since 1973. No simulated clock or time since a boot gets so far.
pub const EARLIEST_DATE: i128 = 100_000_000 * ATTOS;
/// One past this, in about the year 5000, has the wrong unit.
pub const LATEST_DATE: i128 = 1000 * EARLIEST_DATE;

/// Where a message's stamp or its arrival comes from.
#[derive(Clone, Debug)]
pub enum Clock {
    LogTime,
    PublishTime,
    /// The `unit`, in attoseconds, is that of a plain number.
    Field {
        path: FieldPath,
        unit: i128,
    },
}

impl Clock {
    /// What a model calls it.
    pub fn name(&self) -> &str {
        match self {
            Clock::LogTime => "log_time",
            Clock::PublishTime => "publish_time",
            Clock::Field { path, .. } => &path.name,
        }
    }

    pub(super) fn reader(&self, decoder: &mut Decoder) -> ClockReader {
        match self {
            Clock::LogTime => ClockReader::LogTime,
            Clock::PublishTime => ClockReader::PublishTime,
            Clock::Field { path, unit } => {
                ClockReader::Field { column: decoder.choose(path), unit: *unit }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum ClockReader {
    LogTime,
    PublishTime,
    Field { column: Column, unit: i128 },
}

impl ClockReader {
    /// In attoseconds. The `decoder` has just decoded the `message`.
    pub fn read(self, message: &Message, decoder: &Decoder) -> Option<i128> {
        match self {
            ClockReader::LogTime => Some(message.log_time * NANOSECOND),
            ClockReader::PublishTime => Some(message.publish_time * NANOSECOND),
            ClockReader::Field { column, unit } => decoder.attos(column, unit),
        }
    }
}

impl TopicLog {
    /// A clock by its name in a model. A `unit` is that of a field that is a plain number.
    pub fn clock(&self, name: &str, unit: Option<i128>) -> Result<Clock> {
        let is_of_px4 = self.log.format == Format::ULog;
        let is_field = self.message.find(name).is_ok();
        match name {
            // PX4 stamps a message as it publishes it, and its logger adds no time.
            "log_time" | "publish_time" if is_of_px4 => return self.clock("timestamp", None),
            "log_time" if !is_field => return Ok(Clock::LogTime),
            "publish_time" if !is_field => return Ok(Clock::PublishTime),
            _ => {}
        }
        let path = self.message.find_number(name).map_err(|error| {
            match nearest(name, ["log_time", "publish_time"]) {
                Some(near) if !is_field => error.with_help(&format!("did you mean `{near}`?")),
                _ => error,
            }
        })?;
        let unit = match (unit, path.content) {
            (Some(unit), _) => unit,
            (None, Content::Number(number)) if !number.is_real() && is_of_px4 => MICROSECOND,
            (None, Content::Number(number)) if !number.is_real() => {
                let help = r#"give its unit, such as "us", under `time_unit` for a stamp or `arrival_unit` for an arrival"#;
                return Err(Error::input(format!("`{name}` is a count with no unit"), help));
            }
            (None, _) => ATTOS,
        };
        Ok(Clock::Field { path, unit })
    }

    /// Its `header.stamp`, or the `t` of Evenstep's own log; or else the time at which it was logged.
    pub fn default_clock(&self) -> Result<Clock> {
        let own = (self.serialisation == Serialisation::Json)
            .then(|| self.clock("t", None).ok())
            .flatten();
        let stamp = self.message.header_stamp().map(|path| Clock::Field { path, unit: ATTOS });
        own.or(stamp).map_or_else(|| self.clock("log_time", None), Ok)
    }
}
