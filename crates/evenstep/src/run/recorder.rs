//! The loop of a run: step a block of rows, check it, and hand it to every output. Between blocks
//! it flushes, saves checkpoints and reports progress.

use std::time::{Duration, Instant};

use evenstep_data::write::{Format, Replacement, Sink};
use evenstep_diagnostics::Result;

use super::reporting::Reports;
use super::results::Summary;
use super::tables::ParquetFiles;
use super::{RowsCallback, Run};
use crate::checkpoint::{Checkpoint, Recorded};
use crate::output::frame_of;
use crate::simulation::{Energy, Progress, Rows};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);
/// How long rows of a slow run may wait in memory.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// How many marks of output files a checkpoint carries over from the one that it resumed.
const MAX_EARLIER_MARKS: usize = 16;

pub struct Recorder<'a> {
    run: Run<'a>,
    outputs: Outputs<'a>,
    /// The wall time spent on anything but stepping.
    writing: Duration,
    /// When the text outputs were last flushed.
    flushed: Instant,
    /// When the last checkpoint was saved.
    saved: Instant,
}

/// All that is given the rows.
struct Outputs<'a> {
    sinks: Vec<Sink<'a>>,
    tables: ParquetFiles,
    reports: Option<Reports>,
    on_rows: Option<RowsCallback<'a>>,
    energy: Option<Energy>,
    /// Whether tables get every particle, in place of the recorded signals.
    records_frames: bool,
}

impl Outputs<'_> {
    fn need_times(&self) -> bool {
        !self.sinks.is_empty()
            || !self.tables.is_empty()
            || self.reports.is_some()
            || self.on_rows.is_some()
    }

    fn add(&mut self, rows: &Rows) -> Result<()> {
        Energy::include(&mut self.energy, rows);
        if let Some(callback) = &mut self.on_rows {
            callback(rows);
        }
        if let Some(reports) = &mut self.reports {
            reports.add(rows);
        }
        self.tables.add(rows)?;
        self.sinks.iter_mut().try_for_each(|sink| match frame_of(rows) {
            Some(frame) if self.records_frames || sink.format() == Format::Xyz => {
                sink.write_frame(&frame)
            }
            _ => sink.write_rows(rows.times(), &Vec::from_iter(rows.signals())),
        })
    }

    fn finish(&mut self) -> Result<()> {
        self.sinks.iter_mut().map(Sink::finish).fold(self.tables.finish(), Result::and)
    }
}

impl<'a> Recorder<'a> {
    pub fn new(mut run: Run<'a>, sinks: Vec<Sink<'a>>, tables: ParquetFiles) -> Recorder<'a> {
        let earlier = run.resumed.as_ref().and_then(|resumed| resumed.recorded.energy);
        let outputs = Outputs {
            sinks,
            tables,
            reports: Reports::among(&run.files, &run.simulation),
            on_rows: run.on_rows.take(),
            energy: earlier.map(|[initial, min, max]| Energy { initial, min, max }),
            records_frames: run.simulation.model.contents.records_frames,
        };
        Recorder {
            writing: Duration::ZERO,
            flushed: Instant::now(),
            saved: Instant::now(),
            run,
            outputs,
        }
    }

    /// Steps to the end. The outputs are finished and the reports written even if the run fails.
    pub fn run(mut self) -> Result<Summary> {
        let began = Instant::now();
        let stepped =
            self.step_to_end().map_err(|error| (self.run.advise)(&self.run.simulation, error));
        let finished = self.timed(|this| this.outputs.finish());
        let outcome = stepped.and(finished);
        let mut summary = self.summary(began.elapsed().saturating_sub(self.writing));
        if let Some(monitor) =
            self.run.monitor.as_ref().filter(|_| outcome.is_ok() && !summary.interrupted)
        {
            summary.warnings.extend(monitor.warning(&self.run.simulation));
        }
        let reported = self.timed(|this| {
            let simulation = &this.run.simulation;
            let failure = outcome.as_ref().err();
            this.outputs
                .reports
                .take()
                .map_or(Ok(()), |all| all.write(simulation, &summary, failure))
        });
        summary.writing_seconds = self.writing.as_secs_f64();
        outcome.and(reported).map(|()| summary)
    }

    fn summary(&self, stepping: Duration) -> Summary {
        let simulation = &self.run.simulation;
        Summary {
            interrupted: simulation.tick() < self.run.steps,
            ..Summary::of(simulation, self.outputs.energy, stepping)
        }
    }

    /// Lets any script act, and returns the tick to step toward. `None` if the run is over.
    fn next_goal(&mut self) -> Result<Option<u64>> {
        let Run { simulation, steps, script, monitor, .. } = &mut self.run;
        let reached = simulation.tick();
        let mut goal =
            monitor.as_ref().map_or(*steps, |monitor| monitor.next_look(reached).min(*steps));
        if let Some(script) = script {
            goal = script.act(simulation)?.map_or(reached, |due| due.min(*steps));
            if simulation.steps.is_none() && goal == reached {
                *steps = reached;
            }
        }
        Ok((reached < goal).then_some(goal))
    }

    fn step_to_end(&mut self) -> Result<()> {
        let first = self.run.simulation.tick();
        let every = self.run.simulation.every;
        let steps = self.run.steps;
        let with_times = self.outputs.need_times();
        let records_ticks = self.run.simulation.records_ticks();

        // Write the headers and the first row, which a resumed run already has.
        self.timed(|this| this.outputs.sinks.iter_mut().try_for_each(Sink::begin))?;
        if self.run.resumed.is_none() && records_ticks {
            self.run.simulation.observe_tick()?;
            self.timed(Recorder::output_row)?;
        }

        // Step a block at a time. A block that fails still gives the rows before its failure.
        while let Some(goal) = self.next_goal()? {
            let mut written = Ok(());
            let outcome = self.run.simulation.record_block(goal, with_times, &mut |rows| {
                let began = Instant::now();
                if written.is_ok() {
                    written = self.outputs.add(rows);
                }
                self.writing += began.elapsed();
            });
            written?;
            outcome.map_err(|error| self.run.simulation.first_failure(error))?;
            if let Some(monitor) = &mut self.run.monitor {
                monitor.look(&self.run.simulation);
            }
            if !self.timed(Recorder::poll_wall_clock)? {
                break;
            }
        }

        // The last tick has a row too, even off the grid of `every`. A run that was stopped early has not
        // failed, whatever its signals were at that moment.
        let reached = self.run.simulation.tick();
        let is_recorded =
            reached.is_multiple_of(every) || (reached == first && self.run.resumed.is_none());
        let was_stopped = reached < steps
            || (self.run.script.is_some() && self.run.simulation.steps != Some(reached));
        let has_last_row = records_ticks
            && !is_recorded
            && match self.run.simulation.observe_tick() {
                Err(error) if !was_stopped => return Err(self.run.simulation.first_failure(error)),
                observed => observed.is_ok(),
            };
        // Save before that row. A longer run would not have it, so the checkpoint must not count it.
        self.timed(Recorder::save)?;
        if has_last_row {
            self.timed(Recorder::output_row)?;
        }
        Ok(())
    }

    /// Outputs the tick that has just been observed.
    fn output_row(&mut self) -> Result<()> {
        self.outputs.add(&self.run.simulation.rows(1))
    }

    /// Flushes and saves if those are due, and reports progress. Returns whether to go on.
    fn poll_wall_clock(&mut self) -> Result<bool> {
        if !self.outputs.sinks.is_empty() && self.flushed.elapsed() > FLUSH_INTERVAL {
            self.outputs.sinks.iter_mut().try_for_each(Sink::flush)?;
            self.flushed = Instant::now();
        }
        if self.run.checkpoint.is_some() && self.saved.elapsed() > CHECKPOINT_INTERVAL {
            self.save()?;
        }
        let progress = Progress { tick: self.run.simulation.tick(), steps: self.run.steps };
        Ok((self.run.on_progress)(progress).is_continue())
    }

    fn save(&mut self) -> Result<()> {
        let Some(path) = &self.run.checkpoint else { return Ok(()) };
        let marks = self.outputs.sinks.iter_mut().map(|sink| sink.mark(self.run.simulation.tick()));
        let earlier = self
            .run
            .resumed
            .iter()
            .flat_map(|resumed| &resumed.recorded.outputs)
            .take(MAX_EARLIER_MARKS);
        let marks = marks.chain(earlier.cloned().map(Ok));
        let recorded = Recorded {
            energy: self.outputs.energy.map(|energy| [energy.initial, energy.min, energy.max]),
            outputs: marks.collect::<Result<_>>()?,
            every: Some(self.run.simulation.every),
            steps: Some(self.run.steps),
        };
        let bytes = Checkpoint::of(&self.run.simulation, Some(recorded))?.to_bytes();
        let saved = Replacement::write_whole(path, &bytes);
        self.saved = Instant::now();
        saved
    }

    /// Counts `work` as writing, not stepping.
    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let began = Instant::now();
        let result = work(self);
        self.writing += began.elapsed();
        result
    }
}
