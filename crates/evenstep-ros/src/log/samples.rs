//! One topic as a log: a row for each message, with its stamp, its arrival and the chosen fields.

use std::sync::Arc;

use evenstep_data::rows::{LogFacts, RowTest, clean};
use evenstep_data::{ATTOS, Log, StampKind};
use evenstep_diagnostics::{Error, Result, counted, printable};

use super::rows::{MESSAGES_IN_CHUNK, ReadPlan, TopicRows};
use super::{Clock, EARLIEST_DATE, Format, Message, Messages, RobotLog, Topic};
use crate::message::{Decoder, FieldPath, MessageType, MsgFile, Serialisation};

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
    pub(super) serialisation: Serialisation,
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
            unit_guess: None,
        };
        let first_reading = Arc::new(rows.reading);
        Ok(cleaned
            .into_log(facts, move || Ok(Box::new(TopicRows::new(&plan, Some(&first_reading))))))
    }

    /// Whether a field only says when a message is from, though it is a plain number.
    pub fn is_time_field(&self, name: &str) -> bool {
        match (self.log.format, self.serialisation) {
            (Format::ULog, _) => ["timestamp", "timestamp_sample"].contains(&name),
            (_, Serialisation::Json) => ["t", "tick"].contains(&name),
            _ => false,
        }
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
