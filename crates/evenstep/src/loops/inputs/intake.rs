//! The logs of one run, placed on its clock.

use std::sync::Arc;

use evenstep_core::internal::Clock;
use toml::Spanned;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Feed, InputFile};
use crate::data::{ATTOS, Log, counted, parse_stamp};
use crate::error::Result;
use crate::file::format::Scalar;
use crate::file::loops::InputTable;
use crate::file::several::Named;
use crate::file::{Cursor, Source};
use crate::loops::LoopFile;
use crate::loops::timeline::{FAR, Stamp, TICK, Timeline, stamp_of};

/// Which stamp is t = 0.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Unsaid,
    FirstSample,
    Attos(i128),
}

impl Origin {
    pub fn read(
        source: &Source,
        key: &Option<Spanned<Scalar>>,
        inputs: &Named<InputTable>,
    ) -> Result<Origin> {
        let Some(key) = key else { return Ok(Origin::Unsaid) };
        if inputs.0.iter().all(|input| input.1.file.is_none()) {
            return Err(source.error(
                key.span(),
                "`origin` is a stamp of the inputs' files, and there are none",
                "the time of tick 0 is `start`",
            ));
        }
        let stamp = match key.get_ref() {
            Scalar::Text(text) if text == "first-sample" => return Ok(Origin::FirstSample),
            Scalar::Text(text) => parse_stamp(text),
            // The digits as typed, which may be more than a double holds.
            Scalar::Number(_) => parse_stamp(&source.text[key.span()].replace('_', "")),
        };
        let help = r#"write "first-sample", a stamp in seconds, or a date and time such as "2025-08-28 17:30:00""#;
        stamp.map(Origin::Attos).map_err(|error| source.error(key.span(), error.message(), help))
    }
}

#[derive(Debug)]
pub struct Intake {
    /// By input.
    logs: Vec<Option<Arc<Log>>>,
    pub timeline: Timeline,
    /// By input and by signal, the value before the first sample.
    before: Vec<Vec<f64>>,
}

/// The first and the last of a log's times that are on the model's clock.
fn extent(input: &InputFile, log: &Log) -> [i128; 2] {
    if input.is_corrected() { log.arrivals } else { log.stamps }
}

/// Rounded once, so that a stamp shows as it was written.
fn in_seconds(attos: i128) -> f64 {
    format!("{attos}e-{}", ATTOS.ilog10()).parse().unwrap_or(f64::NAN)
}

impl Intake {
    pub fn new(
        file: &LoopFile,
        source: &Source,
        clock: Clock,
        parameters: &[f64],
    ) -> Result<Intake> {
        let (mut logs, mut before) = (Vec::new(), Vec::new());
        for input in &file.inputs {
            let at = Cursor::new(source).key("inputs").key(&input.name);
            let log =
                input.logged.as_ref().map(|logged| logged.log(&at, parameters)).transpose()?;
            let value = |(signal, default): (usize, &Option<evenstep_equations::Law>)| match default
                .as_ref()
                .and_then(|law| law.fixed(parameters))
            {
                Some(value) if !value.is_finite() => Err(at
                    .key("default")
                    .error(format!("`default` is {value}"), "give it a finite value")),
                given => {
                    Ok(given.or(log.as_ref().map(|log| log.channels[signal].first)).unwrap_or(0.0))
                }
            };
            before.push(input.defaults.iter().enumerate().map(value).collect::<Result<_>>()?);
            logs.push(log);
        }
        let logged = || {
            file.inputs.iter().zip(&logs).filter_map(|(input, log)| Some((input, log.as_deref()?)))
        };
        let origin = match file.origin {
            Origin::Attos(stamp) => stamp,
            Origin::Unsaid if !logged().any(|(_, log)| log.is_calendar) => 0,
            _ => logged().map(|(input, log)| extent(input, log)[0]).min().unwrap_or(0),
        };
        Ok(Intake { logs, timeline: Timeline::new(clock, origin)?, before })
    }

    /// Refuses a log that lies wholly outside the run, and says what the user should know of the others.
    pub fn check(
        &self,
        file: &LoopFile,
        source: &Source,
        steps: Option<u64>,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (timeline, end) = (&self.timeline, steps.map(stamp_of));
        for (input, log) in file.inputs.iter().zip(&self.logs) {
            let Some(log) = log else { continue };
            let ([first, last], name) =
                (extent(input, log).map(|stamp| timeline.of_logged(stamp)), &log.name);
            let [from, to] =
                extent(input, log).map(|stamp| in_seconds(stamp.saturating_sub(timeline.origin())));
            if last < 0 || end.is_some_and(|end| first > end) {
                let until =
                    end.map(|end| format!(" to {:?}", timeline.time(end))).unwrap_or_default();
                let message = format!(
                    "{name} has no sample inside the run: its stamps go from t = {from:?} to {to:?}, and the run from {:?}{until}",
                    timeline.time(0)
                );
                let help = match (file.origin, timeline.origin()) {
                    (Origin::Unsaid, 0) => {
                        r#"add origin = "first-sample" under [run]; check `time_unit` too"#
                    }
                    _ => {
                        "check `origin` and the duration, and that all files have one clock and the right `time_unit`"
                    }
                };
                return Err(Cursor::new(source)
                    .key("inputs")
                    .key(&input.name)
                    .key("file")
                    .error(message, help));
            }
            let ended = end.filter(|&end| last < end).map(|_| {
                format!("`{}` holds its last sample from t = {to:?}, where {name} ends", input.name)
            });
            let early = (log.early > 0 && !input.is_corrected()).then(|| {
                format!("{name}: {} arrived before being stamped, and will wait for the stamp; a pll block can correct another clock's stamps", counted(log.early as usize, "sample"))
            });
            for note in log.notes.iter().cloned().chain(ended).chain(early) {
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
        }
        Ok(())
    }

    /// The inputs, before anything has arrived.
    pub fn feeds(&self, file: &LoopFile) -> Result<Vec<Feed>> {
        let parts = file.inputs.iter().zip(&self.logs).zip(&self.before);
        parts
            .map(|((input, log), before)| Feed::new(input, log.as_ref(), self.timeline, before))
            .collect()
    }

    /// The held signals at tick 0, before any block has run. Those of blocks are NaN.
    pub fn first_values(&self, file: &LoopFile) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for mut feed in self.feeds(file)? {
            feed.take_in(0, |_, _| {})?;
            values.extend(feed.values());
        }
        values.resize(file.held.len(), f64::NAN);
        Ok(values)
    }

    pub fn log(&self, input: usize) -> Option<&Arc<Log>> {
        self.logs[input].as_ref()
    }

    /// The most that a sample's tick of arrival can be after its stamp.
    pub fn lateness(&self, file: &LoopFile, input: usize) -> Stamp {
        let (timeline, log, input) = (&self.timeline, self.log(input), &file.inputs[input]);
        let Some(log) = log.filter(|_| !input.is_corrected()) else { return FAR };
        let logged = timeline.of_logged(timeline.origin().saturating_add(log.lateness))
            - timeline.of_logged(timeline.origin());
        (logged + input.delay.map_or(0, |delay| timeline.length(delay)) + 2 * TICK).min(FAR)
    }

    /// Tells these data from others.
    pub fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3Default::new();
        self.logs.iter().flatten().for_each(|log| hasher.update(&log.hash.to_le_bytes()));
        hasher.update(&self.timeline.origin().to_le_bytes());
        hasher.digest128()
    }
}
