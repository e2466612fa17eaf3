//! Where a replay sends its rows, its copies of the log and its progress.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use evenstep_data::write::check_writable;
use evenstep_diagnostics::{Error, Result};

use super::source::LogSource;
use crate::live::log::{LogDestination, Names};
use crate::output::{claim_all, extension_of, is_text, refuse_among};
use crate::run::{Run, Script, Summary};
use crate::simulation::{Progress, ProgressCallback, Simulation};

pub struct ReplayOutputs<'a> {
    /// The files that get rows.
    pub files: Vec<PathBuf>,
    /// The files that get a copy of the log.
    pub copies: Vec<PathBuf>,
    pub streams: Vec<Box<dyn Write + 'a>>,
    pub on_progress: ProgressCallback<'a>,
}

impl Default for ReplayOutputs<'_> {
    fn default() -> Self {
        ReplayOutputs {
            files: Vec::new(),
            copies: Vec::new(),
            streams: Vec::new(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }
}

impl ReplayOutputs<'_> {
    pub fn add_file(&mut self, path: PathBuf) {
        let list = if extension_of(&path) == "mcap" { &mut self.copies } else { &mut self.files };
        list.push(path);
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.copies.is_empty() && self.streams.is_empty()
    }

    /// Refuses a file that must not be written, or that cannot be. It changes nothing.
    pub fn check(&self, source: &LogSource) -> Result<()> {
        let paths = Vec::from_iter(self.files.iter().chain(&self.copies));
        let mut taken = vec![(&source.path, "the log")];
        for &path in &paths {
            refuse_among(path, &taken)?;
            if source.header.bundle.has_copy_of(path) {
                let message = format!(
                    "cannot write {}: it is also a file that the logged run read",
                    path.display()
                );
                return Err(Error::input(message, "choose another name"));
            }
            check_writable(path, !is_text(path))?;
            taken.push((path, "another output"));
        }
        if !self.copies.is_empty() && source.early_end.is_some() {
            let help = "leave out the duration, or write the rows to another kind of file";
            return Err(Error::input("the copy of a log is always of all of it", help));
        }
        // Each writer takes its own claim later.
        claim_all(&paths).map(drop)
    }

    /// Copies the log to each `.mcap` output. It adds a note for each earlier log that is moved
    /// aside.
    pub fn write_copies(&self, source: &LogSource, notes: &mut Vec<String>) -> Result<()> {
        for path in &self.copies {
            let destination = LogDestination::claim(path)?;
            let names = Names::found_in(&source.path, &source.header)?;
            let events = source.events(names.clone())?;
            destination.create(&source.header, names, notes)?.copy(events)?;
        }
        Ok(())
    }

    /// Takes the simulation through `script`, with the recorder of `run`.
    pub fn record(
        mut self,
        simulation: Simulation,
        script: &mut (dyn Script + 'static),
    ) -> Result<Summary> {
        let is_endless = simulation.steps.is_none();
        let mut is_stopped = false;
        let run = Run::scripted(simulation, script).on_progress(|Progress { tick, steps }| {
            let steps = if is_endless { tick } else { steps };
            let flow = (self.on_progress)(Progress { tick, steps });
            is_stopped = flow.is_break();
            flow
        });
        let run = self.files.into_iter().fold(run, Run::write_file);
        let mut summary = self.streams.into_iter().fold(run, Run::write_csv).finish()?;
        summary.interrupted = is_stopped;
        Ok(summary)
    }
}
