//! The rate and the latency of topics, from one pass over their messages.

use std::sync::Arc;

use evenstep_data::NANOSECOND;
use evenstep_diagnostics::Result;

use super::clock::ClockReader;
use super::{Clock, Format, Messages, RobotLog, Topic, TopicLog};
use crate::message::{Decoder, MsgFile};

/// Times are in attoseconds.
#[derive(Clone, Debug, Default)]
pub struct TopicSurvey {
    pub messages: u64,
    /// The earliest and the latest time of logging.
    pub span: Option<[i128; 2]>,
    /// How many messages have a stamp of their own that is not 0.
    pub stamped: u64,
    /// From those stamps to the times of logging.
    total_latency: f64,
    pub greatest_latency: Option<i128>,
    /// How many were logged after one with a later stamp.
    pub reordered: u64,
    latest_stamp: i128,
}

impl TopicSurvey {
    pub fn mean_latency(&self) -> Option<i128> {
        (self.stamped > 0).then(|| (self.total_latency / self.stamped as f64) as i128)
    }

    fn add(&mut self, logged: Option<i128>, stamp: Option<i128>) {
        self.messages += 1;
        let Some(logged) = logged else { return };
        let [first, last] = self.span.unwrap_or([logged; 2]);
        self.span = Some([first.min(logged), last.max(logged)]);
        if let Some(stamp) = stamp.filter(|&stamp| stamp != 0) {
            let latency = logged.saturating_sub(stamp);
            self.stamped += 1;
            self.total_latency += latency as f64;
            self.greatest_latency = self.greatest_latency.max(Some(latency));
            self.reordered += u64::from(stamp < self.latest_stamp);
            self.latest_stamp = self.latest_stamp.max(stamp);
        }
    }
}

/// Reads the times in one topic's messages.
struct Timer {
    decoder: Decoder,
    logged: ClockReader,
    stamp: Option<ClockReader>,
}

impl Timer {
    /// `None` if its messages have none, or cannot be decoded.
    fn of(topic: &TopicLog) -> Option<Timer> {
        let is_of_px4 = topic.log.format == Format::ULog;
        let stamp =
            topic.clock(if is_of_px4 { "timestamp_sample" } else { "header.stamp" }, None).ok();
        let logged = topic.clock("log_time", None).ok()?;
        let mut decoder = topic.decoder();
        (stamp.is_some() || !matches!(logged, Clock::LogTime)).then(|| Timer {
            logged: logged.reader(&mut decoder),
            stamp: stamp.map(|clock| clock.reader(&mut decoder)),
            decoder,
        })
    }
}

impl RobotLog {
    /// Gives one survey for each of the `topics`, and any notes on the files.
    pub fn survey(
        self: &Arc<Self>,
        topics: &[Topic],
        files: &[MsgFile],
    ) -> Result<(Vec<TopicSurvey>, Vec<String>)> {
        let timer = |topic| Timer::of(&TopicLog::new(self, topic, files).ok()?);
        let mut timers = Vec::from_iter(topics.iter().map(timer));
        let mut surveys = vec![TopicSurvey::default(); topics.len()];
        let mut messages = Messages::new(self, topics.to_vec());
        // All of them, as a count that SQLite takes too.
        messages.visit(isize::MAX as usize, &mut |message| {
            let survey = &mut surveys[message.topic];
            match &mut timers[message.topic] {
                Some(Timer { decoder, logged, stamp }) => {
                    // A message that cannot be decoded still counts. A run would name it.
                    let _ = decoder.decode(message.bytes);
                    survey.add(
                        logged.read(&message, decoder),
                        stamp.and_then(|it| it.read(&message, decoder)),
                    );
                }
                None => survey.add(Some(message.log_time * NANOSECOND), None),
            }
            Ok(())
        })?;
        Ok((surveys, messages.notes))
    }
}
