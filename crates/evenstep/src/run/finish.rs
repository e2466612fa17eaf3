//! `Run::finish`: checks the outputs and claims them, and then hands the run to the recorder.
//!
//! Every refusal comes before the first change to any file.

use std::path::{Path, PathBuf};

use evenstep_data::write::{Claim, Destination, Format, Resumption, Sink};
use evenstep_diagnostics::{Error, Result};

use super::recorder::Recorder;
use super::results::Summary;
use super::tables::ParquetFiles;
use super::{Run, overwrite};
use crate::output::{
    check_places, claim_all, is_text, read_by, refuse_among, text_format, text_header,
};
use crate::simulation::Simulation;

impl<'a> Run<'a> {
    /// Runs. No file changes unless everything is accepted; if the run then fails, the rows before
    /// the failure are kept. A file that another run is writing is refused.
    pub fn finish(mut self) -> Result<Summary> {
        let tick = self.simulation.tick();
        let steps = self.steps;
        if tick > steps {
            let message = format!("the run ends at tick {steps}, but is already at tick {tick}");
            return Err(Error::input(
                message,
                "a duration or a number of steps counts from tick 0",
            ));
        }
        Run::check_formats(&self.simulation, &self.files)?;
        self.check_paths()?;

        // Keep other commands away before looking at what the files hold.
        let _checkpoint_claim = self.checkpoint.as_deref().map(Claim::take).transpose()?;
        let (text_claims, _other_claims): (Vec<Claim>, Vec<Claim>) =
            claim_all(&self.files)?.into_iter().partition(|claim| is_text(claim.path()));
        if let Some(path) = &self.checkpoint {
            // An FMU may be unable to save its state, and it is better to learn that now.
            self.simulation.instance.save_fmus()?;
            overwrite::check_replaceable(path, &self.simulation, steps)?;
        }

        let tables = ParquetFiles::among(&self.files, &self.simulation, self.resumed.is_some())?;
        let sinks = self.open_sinks(text_claims)?;
        Recorder::new(self, sinks, tables).run()
    }

    /// A writer for each claimed text file, and for each stream. No file changes yet.
    fn open_sinks(&mut self, claims: Vec<Claim>) -> Result<Vec<Sink<'a>>> {
        let simulation = &self.simulation;
        let resumption = self.resumed.as_ref().map(|resumed| Resumption {
            marks: &resumed.recorded.outputs,
            tick: simulation.tick(),
            time: simulation.time(),
        });
        let open = |destination, format| {
            Sink::new(destination, format, &text_header(format, simulation), resumption.as_ref())
        };
        let mut sinks = Vec::new();
        for claim in claims {
            let format = text_format(claim.path(), simulation)?;
            sinks.push(open(Destination::open(claim)?, format)?);
        }
        for stream in self.streams.drain(..) {
            sinks.push(open(Destination::stream(stream), Format::Csv)?);
        }
        Ok(sinks)
    }

    /// Refuses a file whose extension names no format that this run can write.
    pub(crate) fn check_formats(simulation: &Simulation, files: &[PathBuf]) -> Result<()> {
        let mut texts = files.iter().filter(|path| is_text(path));
        texts.try_for_each(|path| text_format(path, simulation).map(drop))
    }

    /// Refuses to write one file twice, or over what the run reads; and tries the checkpoint's
    /// folder now, not after hours of stepping.
    fn check_paths(&self) -> Result<()> {
        let resumed = self.resumed.iter().map(|resumed| &resumed.path);
        let checkpoints: Vec<(&Path, &str)> = resumed
            .chain(&self.checkpoint)
            .map(|path| (path.as_path(), "the checkpoint"))
            .collect();
        self.files.iter().try_for_each(|path| refuse_among(path, &checkpoints))?;
        check_places(&self.simulation.model, &self.files)?;
        if let Some(path) = &self.checkpoint {
            refuse_among(path, &read_by(&self.simulation.model))?;
            overwrite::check_place(path)?;
        }
        Ok(())
    }
}
