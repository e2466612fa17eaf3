//! Reads the rows of a topic, a chunk of messages at a time.

use std::sync::Arc;

use evenstep_data::rows::{Anomalies, RowStream};
use evenstep_data::{LogRow, in_seconds};
use evenstep_diagnostics::{Error, Result, printable};
use xxhash_rust::xxh3::xxh3_64;

use super::clock::{ClockReader, LATEST_DATE};
use super::{Messages, TopicLog, TopicSelection};
use crate::message::{Column, Decoder, FieldPath, Serialisation};

pub const MESSAGES_IN_CHUNK: usize = 2048;

pub struct ReadPlan {
    pub topic: TopicLog,
    pub selection: TopicSelection,
    /// Whether the stamps are dates. Then 0 stands for no stamp.
    pub is_dated: bool,
}

/// What a reading has seen. A later one stops where the first did, and must see the same.
#[derive(Default)]
pub struct Reading {
    messages: usize,
    /// Of the rows of each chunk.
    digests: Vec<u64>,
}

pub struct TopicRows {
    plan: Arc<ReadPlan>,
    pub messages: Messages,
    decoder: Decoder,
    time: ClockReader,
    arrival: Option<ClockReader>,
    columns: Vec<Column>,
    /// Those that `keep` reads.
    tested: Vec<Option<Column>>,
    pub reading: Reading,
    first_reading: Option<Arc<Reading>>,
    pub anomalies: Anomalies,
    rejected: usize,
    pub garbled: usize,
}

impl TopicRows {
    pub fn new(plan: &Arc<ReadPlan>, first_reading: Option<&Arc<Reading>>) -> TopicRows {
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
    pub fn no_values(&self, path: &FieldPath) -> Error {
        let messages = self.reading.messages;
        let error = if messages == 0 {
            let cut =
                self.messages.notes.first().map(|note| format!("; {note}")).unwrap_or_default();
            Error::input(format!("it has no messages{cut}"), "choose another topic")
        } else if self.rejected == messages {
            Error::input(
                "`keep` rejects every message",
                "loosen `keep`, or remove it; its `t` is a message's own stamp, which may count from 1970",
            )
        } else {
            let help = "choose other fields, under `columns`; or check the index or the name, if it is in a sequence";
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
                Err(_) if topic.serialisation == Serialisation::ULog => {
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
