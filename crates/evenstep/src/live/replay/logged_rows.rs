//! The rows that a log holds, written with no use of its model.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use evenstep_diagnostics::{Error, ErrorKind, Result};
use evenstep_tape::Backend;

use super::outputs::ReplayOutputs;
use super::row_writers::RowWriters;
use super::source::{LogSource, incomplete, mark_cut_short};
use crate::live::event::{EventKind, Events, Outcome};
use crate::live::log::{LogReader, Names};
use crate::live::notes::with_notes;
use crate::run::Summary;
use crate::settings::Settings;
use crate::simulation::{Progress, hexadecimal};

/// A few milliseconds of reading.
const ROWS_BETWEEN_PROGRESS: u64 = 1024;

/// Writes the rows that a [`Live`](crate::Live) run logged, without loading or running its model.
///
/// It checks nothing that a [`Replay`](crate::Replay) does, but works where that cannot: when this
/// release refuses the model or its data, or the model's custom blocks are not at hand.
#[must_use = "nothing is written until `finish`"]
pub struct LoggedRows<'a> {
    source: LogSource,
    outputs: ReplayOutputs<'a>,
    /// Why the run could not be repeated.
    replay_failure: Option<Error>,
    /// Whether the run's own tables would have held particles, and not signals.
    lacks_frames: bool,
}

/// How far the log has been read.
#[derive(Default)]
struct Reading {
    /// The tick of the latest row. `time` and `values` are of that row too.
    tick: u64,
    time: f64,
    values: Vec<f64>,
    /// The state's hash at that tick, if the log has it.
    hash: Option<u64>,
    /// Messages that the log lacks, since it could not keep up.
    lost: u64,
    /// How the run ended, once the log's last event has been read.
    outcome: Option<Outcome>,
    is_interrupted: bool,
}

impl<'a> LoggedRows<'a> {
    /// `settings` may choose among the rows, and an earlier end. A method or a parameter is
    /// refused.
    pub fn open(path: impl AsRef<Path>, settings: &Settings) -> Result<LoggedRows<'a>> {
        let source = LogSource::open(path.as_ref(), settings)?;
        if source.is_altered {
            let message = "the rows in a log cannot follow another method or parameter";
            return Err(Error::input(message, "leave that setting out"));
        }
        if source.every == Some(0) {
            return Err(Error::input("`every` is 0", "give 1 or more"));
        }
        Ok(LoggedRows::new(source, ReplayOutputs::default()))
    }

    pub(super) fn new(source: LogSource, outputs: ReplayOutputs<'a>) -> LoggedRows<'a> {
        LoggedRows { source, outputs, replay_failure: None, lacks_frames: false }
    }

    /// Gives the error of a replay that failed, for a warning and [`Summary::differs_at`].
    pub fn instead_of(mut self, replay_failure: Error) -> Self {
        self.replay_failure = Some(replay_failure);
        self
    }

    pub(super) fn lacking_frames(mut self, lacks_frames: bool) -> Self {
        self.lacks_frames = lacks_frames;
        self
    }

    /// As [`Replay::write_file`](crate::Replay::write_file). A log holds no frames of particles, so
    /// `.xyz` is refused, and a table always gets the recorded signals.
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.outputs.add_file(path.into());
        self
    }

    /// Writes the rows as CSV.
    pub fn write_csv(mut self, stream: impl Write + 'a) -> Self {
        self.outputs.streams.push(Box::new(stream));
        self
    }

    /// As [`Replay::on_progress`](crate::Replay::on_progress).
    pub fn on_progress(mut self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        self.outputs.on_progress = Box::new(callback);
        self
    }

    /// Writes every row that can be read. It then fails if the log is damaged or could not keep up,
    /// or if the live run failed.
    ///
    /// The summary is of the last row. It has the recorded signals and no metrics, and its hash is
    /// empty unless the log has one there.
    pub fn finish(mut self) -> Result<Summary> {
        let reason = self.replay_failure.as_ref().map(|failure| failure.message().to_owned());
        self.outputs.check(&self.source)?;
        let mut formats = self.outputs.files.iter().map(|path| RowWriters::check_format(path));
        formats
            .try_for_each(|format| format.map_err(|error| with_notes(error, reason.as_slice())))?;

        let mut notes = Vec::from_iter(reason.as_ref().map(|reason| self.explanation(reason)));
        match self.write(&mut notes) {
            Ok(mut summary) => {
                summary.warnings.extend(notes);
                Ok(summary)
            }
            // Damage that ended the replay is met again here, and is told once.
            Err(error) if reason.as_deref() == Some(error.message()) => {
                Err(with_notes(error, &notes[1..]))
            }
            Err(error) => Err(with_notes(error, &notes)),
        }
    }

    fn explanation(&self, reason: &str) -> String {
        let mut note = format!(
            "the run cannot be repeated here, so the outputs have the log's own rows: {reason}"
        );
        if self.lacks_frames {
            note += ". A log holds no frames, so a table has signals in place of the particles";
        }
        note
    }

    fn write(&mut self, notes: &mut Vec<String>) -> Result<Summary> {
        let began = Instant::now();

        // Open the log and the outputs.
        let method = self.source.header.method()?;
        let names = Names::found_in(&self.source.path, &self.source.header)?;
        let events = self.source.events(names.clone())?;
        self.outputs.write_copies(&self.source, notes)?;
        let streams = std::mem::take(&mut self.outputs.streams);
        let mut writers =
            RowWriters::open(&self.outputs.files, streams, &self.source.header, &names.signals)?;

        // Close the outputs even if the log is damaged, so that they keep the rows before that.
        let reading = self.transfer(events, &mut writers);
        let energy = writers.energy;
        let failure = reading.as_ref().err().map(Error::message);
        let shown = Vec::from_iter(notes.iter().map(String::as_str).chain(failure));
        let finished = writers.finish(&shown);
        let reading = reading?;
        finished?;

        // Sum up the last row, and say if the log was incomplete.
        let mut summary = Summary {
            method,
            dt: self.source.header.dt,
            steps: reading.tick,
            time: reading.time,
            values: names.signals.into_iter().zip(reading.values).collect(),
            energy,
            metrics: Vec::new(),
            requirements: Vec::new(),
            warnings: Vec::new(),
            hash: reading.hash.map(hexadecimal).unwrap_or_default(),
            backend: Backend::Portable,
            interrupted: reading.is_interrupted,
            stepping_seconds: 0.0,
            writing_seconds: began.elapsed().as_secs_f64(),
            cut_short: false,
            differs_at: self.replay_failure.as_ref().map(|failure| failure.tick().unwrap_or(0)),
            timing: None,
        };
        self.source.check_end(&summary, reading.outcome)?;
        if reading.lost > 0 {
            let help = "the release that wrote the log can compute the others";
            return Err(incomplete(reading.lost, "The outputs have those that it holds", help));
        }
        if reading.outcome == Some(Outcome::Cut) {
            mark_cut_short(&mut summary, "the outputs end there");
        }
        Ok(summary)
    }

    /// Hands the wanted rows to the writers. As in a run, the last is wanted even off the grid.
    fn transfer(&mut self, mut events: LogReader, writers: &mut RowWriters) -> Result<Reading> {
        let every = self.source.every.unwrap_or(1);
        let last_tick = self.source.last_tick();
        let mut reading = Reading::default();
        let mut values = Vec::new();
        let mut rows_read = 0_u64;
        while reading.outcome.is_none() && !reading.is_interrupted {
            let event = events.next(&mut values)?;
            if last_tick.is_some_and(|last| event.tick > last) {
                break;
            }

            // Keep a hash only if it is of the latest row's tick.
            if let EventKind::Hash(hash) | EventKind::End(_, Some(hash)) = event.kind
                && event.tick == reading.tick
            {
                reading.hash = Some(hash);
            }
            match event.kind {
                EventKind::Row => {
                    reading.tick = event.tick;
                    reading.time = events.time();
                    reading.values.clone_from(&values);
                    reading.hash = None;
                    if event.tick.is_multiple_of(every) {
                        writers.add(reading.time, &reading.values)?;
                    }
                    rows_read += 1;
                    if rows_read.is_multiple_of(ROWS_BETWEEN_PROGRESS) {
                        let steps = last_tick.unwrap_or(event.tick);
                        let progress = Progress { tick: event.tick, steps };
                        reading.is_interrupted = (self.outputs.on_progress)(progress).is_break();
                    }
                }
                EventKind::Gap(lost) => reading.lost = reading.lost.saturating_add(lost.results),
                EventKind::End(Outcome::Failed(tick), _) => return Err(live_failure(tick)),
                EventKind::End(outcome, _) => reading.outcome = Some(outcome),
                EventKind::Sample(_) | EventKind::Parameter(_) | EventKind::Hash(_) => {}
            }
        }
        if !reading.tick.is_multiple_of(every) {
            writers.add(reading.time, &reading.values)?;
        }
        Ok(reading)
    }
}

fn live_failure(tick: u64) -> Error {
    let message = format!("the live run failed at tick {tick}");
    let help = "the outputs have the rows that it logged before that";
    Error::new(ErrorKind::NotReproduced, message, help).at_tick(tick)
}
