//! `Run`: takes a simulation to its end, and streams its rows out.
//!
//! This module is the builder. `finish` checks and opens the outputs, and `recorder` is the loop,
//! which feeds text files, `tables` and `reporting`. A replay uses the same loop, through a
//! `Script`.

mod finish;
mod overwrite;
mod recorder;
mod reporting;
mod results;
mod tables;
#[cfg(feature = "live")]
mod timing;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use evenstep_core::internal::MAX_STEPS;
use evenstep_diagnostics::{Error, Result};
pub use results::Summary;
#[cfg(feature = "live")]
pub use timing::{Quantiles, Timing, timing_json};

use crate::checkpoint::{Checkpoint, Recorded};
use crate::simulation::{Progress, ProgressCallback, Rows, Simulation};

/// Adds a remedy to the error of a run that has failed.
type Adviser = fn(&Simulation, Error) -> Error;
type RowsCallback<'a> = Box<dyn FnMut(&Rows) + 'a>;

/// Changes a simulation as it runs, and says where it ends. A replay is one.
pub(crate) trait Script {
    /// Does what is due at the simulation's tick. Returns the next tick at which something is due,
    /// or `None` to end the run here.
    fn act(&mut self, simulation: &mut Simulation) -> Result<Option<u64>>;
}

/// Looks at some ticks of a run, and may have a warning at its end. `check` has the usual one.
pub(crate) trait Monitor {
    /// The first tick after `tick` that it must be shown.
    fn next_look(&self, tick: u64) -> u64;
    fn look(&mut self, simulation: &Simulation);
    fn warning(&self, simulation: &Simulation) -> Option<String>;
}

/// The checkpoint that a run goes on from.
struct Resumed {
    path: PathBuf,
    recorded: Recorded,
}

/// Takes a simulation to its last tick, in memory that does not grow with the run.
///
/// ```
/// # use evenstep::{Model, Run, Settings};
/// let model = Model::parse("run = { dt = 0.5, steps = 2 }\nsystem.equations = \"x' = 1\"")?;
/// let mut csv = Vec::new();
/// Run::new(model.start(&Settings::new())?)?.write_csv(&mut csv).finish()?;
/// assert_eq!(csv, b"t,x\n0.0,0.0\n0.5,0.5\n1.0,1.0\n");
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish`"]
pub struct Run<'a> {
    simulation: Simulation,
    /// The tick at which it ends.
    steps: u64,
    advise: Adviser,
    monitor: Option<Box<dyn Monitor>>,
    files: Vec<PathBuf>,
    streams: Vec<Box<dyn Write + 'a>>,
    checkpoint: Option<PathBuf>,
    resumed: Option<Resumed>,
    on_rows: Option<RowsCallback<'a>>,
    on_progress: ProgressCallback<'a>,
    script: Option<&'a mut (dyn Script + 'static)>,
}

impl<'a> Run<'a> {
    /// A run whose failure is passed through `advise`. `Run::new`, in `check`, supplies the usual
    /// adviser and monitor.
    pub(crate) fn advised_by(
        advise: Adviser,
        monitor: Option<Box<dyn Monitor>>,
        simulation: Simulation,
    ) -> Result<Run<'a>> {
        let steps = simulation.steps.ok_or_else(Error::endless)?;
        Ok(Run { advise, monitor, ..Run::until(steps, simulation) })
    }

    /// A run that `script` changes as it goes, and may end early.
    pub(crate) fn scripted(
        simulation: Simulation,
        script: &'a mut (dyn Script + 'static),
    ) -> Run<'a> {
        Run {
            script: Some(script),
            ..Run::until(simulation.steps.unwrap_or(MAX_STEPS), simulation)
        }
    }

    fn until(steps: u64, simulation: Simulation) -> Run<'a> {
        Run {
            simulation,
            steps,
            advise: |_, error| error,
            monitor: None,
            files: Vec::new(),
            streams: Vec::new(),
            checkpoint: None,
            resumed: None,
            on_rows: None,
            on_progress: Box::new(|_| ControlFlow::Continue(())),
            script: None,
        }
    }

    /// The simulation, at the tick from which the run will go.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// How many rows it can record at ticks.
    #[doc(hidden)]
    pub fn most_rows(&self) -> u64 {
        self.steps.saturating_sub(self.simulation.tick()) / self.simulation.every + 2
    }

    /// The names of the recorded signals.
    pub fn signals(&self) -> Vec<&str> {
        let model = &self.simulation.model;
        model
            .contents
            .record
            .iter()
            .map(|&signal| model.contents.signals[signal].as_str())
            .collect()
    }

    /// Writes the rows to a file, whose extension picks the format: `.csv`, `.json`, `.parquet`,
    /// or for particles `.xyz`. `.html` is a report and `.svg` a plot, which are written when the run
    /// ends, even if it fails.
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Writes the rows as CSV.
    pub fn write_csv(mut self, stream: impl Write + 'a) -> Self {
        self.streams.push(Box::new(stream));
        self
    }

    /// Saves the state at the end, when interrupted, and once a minute.
    ///
    /// The run is refused if the file holds an unfinished run that it does not resume.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
        self
    }

    /// Goes on from a checkpoint file, recording from the tick after it.
    ///
    /// An output file that holds the rows up to that checkpoint is continued, and ends as if the
    /// run had never stopped. A file of rows that holds anything else is refused.
    pub fn resume(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let restored = Checkpoint::load(path).and_then(|checkpoint| {
            checkpoint.restore(&mut self.simulation)?;
            Ok(checkpoint.recorded.unwrap_or_default())
        });
        let recorded = restored.map_err(|error| error.within(&path.display().to_string()))?;
        let every = self.simulation.every;
        if let Some(earlier) =
            recorded.every.filter(|&earlier| earlier != every && !recorded.outputs.is_empty())
        {
            let note = format!(
                "rows were recorded every {earlier} ticks, and will now be every {every}; set \
                 `every` to keep them even"
            );
            self.simulation.notes.push(note);
        }
        self.resumed = Some(Resumed { path: path.to_owned(), recorded });
        Ok(self)
    }

    /// Calls `callback` with each block of recorded rows.
    pub fn on_rows(mut self, callback: impl FnMut(&Rows) + 'a) -> Self {
        self.on_rows = Some(Box::new(callback));
        self
    }

    /// Calls `callback` every few milliseconds of work. If it breaks, the run ends at that tick,
    /// with its files whole and its checkpoint saved.
    pub fn on_progress(mut self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        self.on_progress = Box::new(callback);
        self
    }
}
