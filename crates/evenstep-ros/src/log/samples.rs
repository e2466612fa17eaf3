//! One topic as a log: a row for each message, with its stamp, its arrival and the chosen fields.

use std::sync::Arc;

use evenstep_data::rows::{Anomalies, LogFacts, RowStream, RowTest, clean};
use evenstep_data::{ATTOS, Log, LogRow, StampKind, in_seconds};
use evenstep_diagnostics::{Error, Result, counted, printable};
use xxhash_rust::xxh3::xxh3_64;

use super::{Format, Message, Messages, RobotLog, Topic};
use crate::message::{
    Column, Content, Decoder, FieldPath, MessageType, MsgFile, NANOSECOND, Serialisation,
};

const MESSAGES_IN_CHUNK: usize = 2048;
const MICROSECOND: i128 = 1000 * NANOSECOND;
/// A stamp past this is a date, since 1973. No simulated clock or time since a boot gets so far.
pub const EARLIEST_DATE: i128 = 100_000_000 * ATTOS;
/// One past this, in about the year 5000, has the wrong unit.
const LATEST_DATE: i128 = 1000 * EARLIEST_DATE;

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
            Clock::Field { path, unit } => ClockReader::Field(decoder.choose(path), *unit),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum ClockReader {
    LogTime,
    PublishTime,
    Field(Column, i128),
}

impl ClockReader {
    /// In attoseconds. The `decoder` has just decoded the `message`.
    pub fn read(self, message: &Message, decoder: &Decoder) -> Option<i128> {
        match self {
            ClockReader::LogTime => Some(message.log_time * NANOSECOND),
            ClockReader::PublishTime => Some(message.publish_time * NANOSECOND),
            ClockReader::Field(column, unit) => decoder.attos(column, unit),
        }
    }
}

/// What to read of a topic.
#[derive(Clone)]
pub struct TopicSelection {
    pub time: Clock,
    pub arrival: Option<Clock>,
    pub values: Vec<FieldPath>,
    pub keep: Option<RowFilter>,
}

/// Which messages count.
#[derive(Clone)]
pub struct RowFilter {
    /// What the test is given. `None` is the stamp.
    pub fields: Vec<Option<FieldPath>>,
    pub test: Arc<RowTest>,
}

/// A topic whose type is known.
#[derive(Clone, Debug)]
pub struct TopicLog {
    pub log: Arc<RobotLog>,
    pub topic: Topic,
    pub message: Arc<MessageType>,
    serialisation: Serialisation,
}

impl TopicLog {
    /// The `files` define what the log does not.
    pub fn new(log: &Arc<RobotLog>, topic: &Topic, files: &[MsgFile]) -> Result<TopicLog> {
        let within = |error: Error| error.within(&name_of(log, topic));
        let serialisation = topic.serialisation.clone().map_err(|name| {
            let help = "ROS 2's CDR and JSON can be read; `rosbags-convert` makes a ROS 2 bag of a ROS 1 bag";
            within(Error::input(format!("its messages are in `{name}`"), help))
        })?;
        let message = topic.message_type(files).map_err(within)?;
        Ok(TopicLog { log: Arc::clone(log), topic: topic.clone(), message, serialisation })
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        name_of(&self.log, &self.topic)
    }

    pub(super) fn decoder(&self) -> Decoder {
        Decoder::new(&self.message, self.serialisation)
    }

    /// A clock by its name in a model. A `unit` is that of a field that is a plain number.
    pub fn clock(&self, name: &str, unit: Option<i128>) -> Result<Clock> {
        let is_of_px4 = self.log.format == Format::ULog;
        let is_field = self.message.find(name).is_ok();
        let field = match name {
            // PX4 stamps a message as it publishes it, and its logger adds no time.
            "log_time" | "publish_time" if is_of_px4 => "timestamp",
            "log_time" if !is_field => return Ok(Clock::LogTime),
            "publish_time" if !is_field => return Ok(Clock::PublishTime),
            _ => name,
        };
        let path = self.message.find_number(field)?;
        let unit = match (unit, path.content) {
            (Some(unit), _) => unit,
            (None, Content::Number(number)) if !number.is_real() && is_of_px4 => MICROSECOND,
            (None, Content::Number(number)) if !number.is_real() => {
                let help = r#"add its unit, as in `time_unit = "us"`"#;
                return Err(Error::input(format!("`{field}` is a count with no unit"), help));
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

    /// Reads every message. It is an error if no row is left. Rows that take over `most_bytes` stay in the file.
    pub fn scan(&self, mut selection: TopicSelection, most_bytes: usize) -> Result<Log> {
        // Many publishers never fill in their stamps.
        let mut notes = Vec::new();
        let mut first_stamp = self.first_nonzero(&selection.time)?;
        if first_stamp.is_none() && self.serialisation != Serialisation::Json {
            let logged = self.clock("log_time", None)?;
            first_stamp = self.first_nonzero(&logged)?;
            if first_stamp.is_some() {
                let name = selection.time.name();
                notes.push(format!(
                    "{}: each `{name}` is 0, so the times of logging are the stamps",
                    self.name()
                ));
                selection.time = logged;
            }
        }
        let first_arrival =
            selection.arrival.as_ref().map(|clock| self.first_nonzero(clock)).transpose()?;
        let is_date = |time: Option<i128>| time.is_some_and(|time| time >= EARLIEST_DATE);

        let plan =
            Arc::new(ReadPlan { topic: self.clone(), selection, is_dated: is_date(first_stamp) });
        let mut rows = TopicRows::new(&plan, None);
        let cleaned = clean(&mut rows, || Ok(TopicRows::new(&plan, None)), most_bytes)?;
        if let Some(place) = cleaned.empty_channel() {
            return Err(rows.no_values(&plan.selection.values[place]));
        }
        notes.append(&mut rows.messages.notes);
        if rows.garbled > 0 {
            notes.push(format!(
                "{}: skipped {} of the wrong length",
                self.name(),
                counted(rows.garbled, "message")
            ));
        }
        let facts = LogFacts {
            name: self.name(),
            notes,
            anomalies: rows.anomalies,
            stamp_kind: if plan.is_dated { StampKind::Dated } else { StampKind::Number },
            is_calendar: plan.is_dated || is_date(first_arrival.flatten()),
            stamp_unit: ATTOS,
            assumes_seconds: false,
        };
        let first_reading = Arc::new(rows.reading);
        Ok(cleaned
            .into_log(facts, move || Ok(Box::new(TopicRows::new(&plan, Some(&first_reading))))))
    }

    /// Those of the fields that are finite in any message. PX4 leaves many as NaN.
    pub fn with_values(&self, paths: Vec<FieldPath>) -> Result<Vec<FieldPath>> {
        let mut decoder = self.decoder();
        let columns = Vec::from_iter(paths.iter().map(|path| decoder.choose(path)));
        let mut has_value = vec![false; paths.len()];
        let mut has_messages = false;
        self.look(decoder, |_, decoder| {
            has_messages = true;
            has_value
                .iter_mut()
                .zip(&columns)
                .for_each(|(has, &column)| *has |= !decoder.number(column).is_nan());
            has_value.contains(&false)
        })?;
        // A scan says what is wrong with a topic that has no good message.
        Ok(paths
            .into_iter()
            .zip(has_value)
            .filter_map(|(path, has)| (has || !has_messages).then_some(path))
            .collect())
    }

    /// The first time on a clock that is not 0.
    fn first_nonzero(&self, clock: &Clock) -> Result<Option<i128>> {
        let mut decoder = self.decoder();
        let clock = clock.reader(&mut decoder);
        let mut found = None;
        self.look(decoder, |message, decoder| {
            found = clock.read(message, decoder).filter(|&time| time != 0);
            found.is_none()
        })?;
        Ok(found)
    }

    /// Shows each message that can be decoded, from the first, for as long as `goes_on` says.
    fn look(
        &self,
        mut decoder: Decoder,
        mut goes_on: impl FnMut(&Message, &Decoder) -> bool,
    ) -> Result<()> {
        let mut messages = Messages::new(&self.log, vec![self.topic.clone()]);
        let mut is_looking = true;
        // The first is usually enough.
        let mut count = 1;
        while is_looking {
            let visited = messages.visit(count, &mut |message| {
                is_looking = is_looking
                    && (decoder.decode(message.bytes).is_err() || goes_on(&message, &decoder));
                Ok(())
            })?;
            is_looking &= visited == count;
            count = MESSAGES_IN_CHUNK.min(2 * count);
        }
        Ok(())
    }
}

fn name_of(log: &RobotLog, topic: &Topic) -> String {
    let instance = if topic.instance > 0 { format!(" {}", topic.instance) } else { String::new() };
    format!("{} ({}{instance})", log.name, printable(&topic.name))
}

struct ReadPlan {
    topic: TopicLog,
    selection: TopicSelection,
    /// Whether the stamps are dates. Then 0 stands for no stamp.
    is_dated: bool,
}

/// What a reading has seen. A later one stops where the first did, and must see the same.
#[derive(Default)]
struct Reading {
    messages: usize,
    /// Of the rows of each chunk.
    digests: Vec<u64>,
}

struct TopicRows {
    plan: Arc<ReadPlan>,
    messages: Messages,
    decoder: Decoder,
    time: ClockReader,
    arrival: Option<ClockReader>,
    columns: Vec<Column>,
    /// Those that `keep` reads.
    tested: Vec<Option<Column>>,
    reading: Reading,
    first_reading: Option<Arc<Reading>>,
    anomalies: Anomalies,
    rejected: usize,
    garbled: usize,
}

impl TopicRows {
    fn new(plan: &Arc<ReadPlan>, first_reading: Option<&Arc<Reading>>) -> TopicRows {
        let ReadPlan { topic, selection, .. } = &**plan;
        let mut decoder = topic.decoder();
        let tested = selection.keep.iter().flat_map(|keep| &keep.fields);
        TopicRows {
            plan: Arc::clone(plan),
            messages: Messages::new(&topic.log, vec![topic.topic.clone()]),
            time: selection.time.reader(&mut decoder),
            arrival: selection.arrival.as_ref().map(|clock| clock.reader(&mut decoder)),
            columns: selection.values.iter().map(|path| decoder.choose(path)).collect(),
            tested: tested.map(|path| path.as_ref().map(|path| decoder.choose(path))).collect(),
            decoder,
            reading: Reading::default(),
            first_reading: first_reading.cloned(),
            anomalies: Anomalies::default(),
            rejected: 0,
            garbled: 0,
        }
    }

    /// The error for a field that no row has.
    fn no_values(&self, path: &FieldPath) -> Error {
        let messages = self.reading.messages;
        let error = if messages == 0 {
            let cut =
                self.messages.notes.first().map(|note| format!("; {note}")).unwrap_or_default();
            Error::input(format!("it has no messages{cut}"), "choose another topic")
        } else if self.rejected == messages {
            Error::input("`keep` rejects every message", "loosen `keep`, or remove it")
        } else {
            let help =
                "choose other fields, under `columns`; or check the index, if it is in a sequence";
            Error::input(format!("no message has a stamp and a finite `{}`", path.name), help)
        };
        error.within(&self.plan.topic.name())
    }
}

impl RowStream for TopicRows {
    fn width(&self) -> usize {
        self.columns.len()
    }

    fn has_arrivals(&self) -> bool {
        self.arrival.is_some()
    }

    fn visit_chunk(&mut self, visit: &mut dyn FnMut(LogRow, usize)) -> Result<bool> {
        let ReadPlan { topic, selection, is_dated } = &*self.plan;
        let left = self.first_reading.as_ref().map(|first| first.messages - self.reading.messages);
        let count = left.unwrap_or(usize::MAX).min(MESSAGES_IN_CHUNK);
        let mut values = Vec::new();
        let mut seen = Vec::new();
        let visited = self.messages.visit(count, &mut |message| {
            self.reading.messages += 1;
            let number = self.reading.messages;
            let fault = |what: &str, help: &str| {
                Error::input(
                    format!("message {number} of `{}` {what}", printable(&topic.topic.name)),
                    help,
                )
            };
            match self.decoder.decode(message.bytes) {
                Ok(()) => {}
                // A PX4 log always has its own types, so this is the SD card's doing.
                Err(_) if topic.serialisation == Serialisation::Packed => {
                    self.garbled += 1;
                    return Ok(());
                }
                Err(what) => {
                    let name = &topic.message.name;
                    return Err(fault(
                        what,
                        &format!(
                            "check that the definition of {name} is the one that was recorded"
                        ),
                    ));
                }
            }

            let stamp =
                self.time.read(&message, &self.decoder).filter(|&stamp| stamp != 0 || !is_dated);
            let arrival = self.arrival.map_or(stamp, |clock| clock.read(&message, &self.decoder));
            let Some((stamp, arrival)) = stamp.zip(arrival) else {
                self.anomalies.unstamped.add(number);
                return Ok(());
            };
            if let Some(keep) = &selection.keep {
                let value = |column: &Option<Column>| {
                    column.map_or(in_seconds(stamp), |it| self.decoder.number(it))
                };
                values.clear();
                values.extend(self.tested.iter().map(value));
                if !(keep.test)(number as u64 - 1, &values) {
                    self.rejected += 1;
                    return Ok(());
                }
            }
            if [stamp, arrival].iter().any(|time| !(-LATEST_DATE..LATEST_DATE).contains(time)) {
                return Err(fault(
                    "has a time that is thousands of years away",
                    "check `time` and `time_unit`",
                ));
            }

            values.clear();
            values.extend(self.columns.iter().map(|&column| self.decoder.number(column)));
            let missing = values.iter().filter(|value| value.is_nan()).count();
            if missing > 0 {
                self.anomalies.gaps.add(number);
            }
            if missing < values.len() {
                seen.extend_from_slice(&(stamp ^ arrival.rotate_left(64)).to_le_bytes());
                values.iter().for_each(|value| seen.extend_from_slice(&value.to_le_bytes()));
                visit(LogRow { stamp, arrival, values: &values }, number);
            }
            Ok(())
        })?;

        let digest = xxh3_64(&seen);
        let chunk = self.reading.digests.len();
        if self
            .first_reading
            .as_ref()
            .is_some_and(|first| first.digests.get(chunk) != Some(&digest))
        {
            let help = "run again, on a copy of it if another program rewrites it";
            return Err(Error::input(
                format!("{} changed while it was being read", topic.log.name),
                help,
            )
            .of_system());
        }
        self.reading.digests.push(digest);
        Ok(visited == MESSAGES_IN_CHUNK)
    }

    fn restart_error(&self, line: usize) -> Error {
        let row = line - 1;
        let message = format!(
            "its clock starts again at message {line}, so sorting would mix up two stretches of time"
        );
        let help = format!(
            r#"choose one stretch, with `keep = "row < {row}"` or `keep = "row >= {row}"`; or use `time = "log_time"`"#
        );
        Error::input(message, help).within(&self.plan.topic.name())
    }
}
