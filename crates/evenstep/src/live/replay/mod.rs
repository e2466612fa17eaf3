//! A logged live run, repeated.
//!
//! A simulation is taken through the log's events, and writes the outputs as it goes. Where this
//! release may compute other bits than the log's, it has a trial first, with no outputs. If that
//! differs, [`LoggedRows`] writes the log's own rows instead, so no file mixes two trajectories.

mod logged_rows;
mod outputs;
mod row_writers;
mod source;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use evenstep_diagnostics::{Error, ErrorKind, Result};
pub use logged_rows::LoggedRows;
use outputs::ReplayOutputs;
use source::{LogSource, incomplete, mark_cut_short};

use super::event::Outcome;
use super::log::{LogReader, Names};
use super::notes::with_notes;
use super::player::Player;
use crate::run::{Run, Summary};
use crate::settings::Settings;
use crate::simulation::{Progress, Simulation};

/// Repeats a [`Live`](crate::Live) run from its log, and compares every row and hash on the way.
#[must_use = "nothing runs until `finish`"]
pub struct Replay<'a> {
    source: LogSource,
    simulation: Simulation,
    outputs: ReplayOutputs<'a>,
}

impl<'a> Replay<'a> {
    /// Reads the model and its data from the log. `settings` supply any custom blocks, and may
    /// choose the back end, the threads, the rows to write and an earlier end. Another method or
    /// parameter will make the replay differ.
    ///
    /// If the model is refused, [`LoggedRows`] can still write the rows that the log holds.
    pub fn open(path: impl AsRef<Path>, settings: &Settings) -> Result<Replay<'a>> {
        let source = LogSource::open(path.as_ref(), settings)?;
        let header = &source.header;
        let model = header.bundle.open()?;
        if let Some((name, _)) = model.contents.diagram.fmus().next()
            && !settings.runs_logged_fmus
        {
            return Err(Error::input(
                format!("the log holds an FMU for the block `{name}`, which is native code"),
                "if you trust the log as you would a program, add `--run-fmus`",
            ));
        }
        let mut simulation = model.start(&header.settings(settings)?)?;
        simulation.notes = header.mismatch_note(&simulation).into_iter().collect();
        Ok(Replay { source, simulation, outputs: ReplayOutputs::default() })
    }

    /// The simulation, at its start. Its notes say why the replay may differ.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// As [`Run::write_file`]; and `.mcap` is a copy of all that can be read of the log, with the
    /// index that a killed run did not write. As with [`Live::log`](crate::Live::log), an earlier
    /// log of that name is moved aside, here with a warning.
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.outputs.add_file(path.into());
        self
    }

    /// Writes the rows as CSV.
    pub fn write_csv(mut self, stream: impl Write + 'a) -> Self {
        self.outputs.streams.push(Box::new(stream));
        self
    }

    /// As [`Run::on_progress`]. The steps of a run that had no end are given as the tick.
    pub fn on_progress(mut self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        self.outputs.on_progress = Box::new(callback);
        self
    }

    /// Runs. It fails with [`ErrorKind::NotReproduced`] at the first tick that differs, or if the
    /// log could not keep up; and as the live run did, if that failed. A log that was cut short is
    /// repeated as far as it goes, with a warning.
    ///
    /// A log from another release may differ through no fault of its own. If it does, and there are
    /// outputs, they get the rows that the log holds, with a warning and [`Summary::differs_at`].
    /// That is not done if the settings give a method or a parameter.
    pub fn finish(mut self) -> Result<Summary> {
        // Find all that would refuse the replay, before any file changes.
        self.outputs.check(&self.source)?;
        Run::check_formats(&self.simulation, &self.outputs.files)?;

        let may_use_logged_rows =
            !self.source.is_altered && self.source.header.may_differ(&self.simulation);
        let has_outputs = !self.outputs.is_empty();
        if may_use_logged_rows
            && has_outputs
            && let Some(difference) = self.find_difference()?
        {
            let rows = LoggedRows::new(self.source, self.outputs).instead_of(difference);
            return rows.lacking_frames(self.simulation.model.contents.records_frames).finish();
        }

        let mut notes = Vec::new();
        let copied = self.outputs.write_copies(&self.source, &mut notes);
        let outcome = copied.and_then(|()| self.simulate());
        let mut summary = outcome.map_err(|error| {
            if may_use_logged_rows && !has_outputs && error.kind() == ErrorKind::NotReproduced {
                notes.push("an output, such as a .csv file, gets the log's own rows".to_owned());
            }
            with_notes(error, &notes)
        })?;
        summary.warnings.extend(notes);
        Ok(summary)
    }

    fn player(&self) -> Result<Player<LogReader>> {
        let events = self.source.events(Names::of(&self.simulation.model))?;
        Ok(Player::new(events, &self.simulation))
    }

    /// Replays with no outputs, and gives the error that ends it if the logged run did otherwise.
    fn find_difference(&mut self) -> Result<Option<Error>> {
        let mut simulation = self.simulation.model.start(&self.simulation.settings)?;
        simulation.steps = self.source.last_tick();
        let mut player = self.player()?;
        let on_progress = Box::new(&mut self.outputs.on_progress);
        match (ReplayOutputs { on_progress, ..ReplayOutputs::default() })
            .record(simulation, &mut player)
        {
            Ok(summary) if summary.interrupted => Err(Error::interrupted()),
            Ok(_) => Ok(None),
            // The live run's own failure is met again, and reported as for any log.
            Err(_) if player.awaits_failure() => Ok(None),
            Err(error) => Ok(Some(error)),
        }
    }

    /// Computes the run again, and compares it with the log on the way.
    fn simulate(mut self) -> Result<Summary> {
        let mut player = self.player()?;
        self.simulation.steps = self.source.last_tick();
        let mut summary = self.outputs.record(self.simulation, &mut player)?;
        self.source.check_end(&summary, player.outcome)?;
        if player.lost > 0 {
            let findings = format!(
                "All that it has agrees, and the replay ends at tick {} on the hash {}",
                summary.steps, summary.hash
            );
            let help = "an output of this replay, such as a .csv file, has every row";
            return Err(incomplete(player.lost, &findings, help));
        }
        if player.outcome == Some(Outcome::Cut) {
            mark_cut_short(&mut summary, "all up to there agrees");
        }
        Ok(summary)
    }
}
