//! `evenstep live`: starts a run, follows it, and starts another whenever its page asks.

mod options;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use evenstep::internal::{Viewer, holds_data, move_aside, rounded};
use evenstep::{Live, LiveRun, Model, Summary};
use indicatif::{ProgressBar, ProgressStyle};
pub use options::LiveOptions;

use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::progress::ProgressMonitor;
use crate::summary;
use crate::terminal::{eprint_line, is_typed_at_terminal};

/// The time between looks for a signal or a new note.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How many of those pass between updates of the status line.
const POLLS_PER_STATUS: u64 = 10;

pub fn live(options: &LiveOptions) -> Result<(), Failure> {
    let began = Instant::now();
    let outputs = Outputs::split(&options.output, options.json)?;
    let model = options.overrides.model(&options.model)?;
    let mut live = Live::new(&model, &options.overrides.settings()?)?.speed(options.speed);
    if options.paused {
        live = live.paused();
    }
    if outputs.is_piped {
        live = live.write_csv(io::stdout());
    }

    // A reader of the rows, or a controller in lockstep, could not follow a restart.
    let can_restart = !outputs.is_piped && !options.lockstep;
    if options.stay && outputs.is_piped {
        let help = "write the rows to a file, which each restart writes again";
        return Err(Failure::input("--stay cannot be used with `-o -`", help));
    }
    let would_stay = options.stay || (!options.no_stay && !options.json && is_typed_at_terminal());
    let mut viewer = None;
    match &options.view {
        Some(address) if can_restart => {
            viewer = Some(Arc::new(Viewer::with_restarts(address, would_stay)?))
        }
        Some(address) => live = live.view(address),
        None => {}
    }
    let command = Command {
        options,
        outputs,
        stays: would_stay && viewer.is_some(),
        viewer,
        monitor: ProgressMonitor::new(began),
    };
    let outcome = command.run_until_done(&model, live, began);
    if let Some(flags) = command.viewer.as_ref().and_then(|viewer| viewer.tuned_flags()) {
        eprint_line(&format!("tuned values: {flags}"));
    }
    outcome
}

/// What all the runs of one command share.
struct Command<'a> {
    options: &'a LiveOptions,
    outputs: Outputs<'a>,
    /// The viewer, if its page can restart the run.
    viewer: Option<Arc<Viewer>>,
    /// Whether that page stays up after a run.
    stays: bool,
    monitor: ProgressMonitor,
}

impl Command<'_> {
    /// Runs `live`, and then again each time that the page asks. The outcome is that of the last run.
    fn run_until_done(&self, model: &Model, live: Live, began: Instant) -> Result<(), Failure> {
        let mut run = self.prepared(live).start()?;
        let setup_seconds = began.elapsed().as_secs_f64();
        self.announce(&run);
        let listening = run.listening();
        loop {
            self.follow(&run);
            let finished = run.finish();
            let goes_on = (self.stays || self.is_restarting()) && !self.monitor.is_interrupted();
            if !goes_on {
                return self.sum_up(finished, setup_seconds);
            }
            // A run that is cut short for a restart needs no summary.
            let outcome = match finished {
                Ok(_) if self.is_restarting() => Ok(()),
                finished => self.sum_up(finished, setup_seconds).map_err(Failure::told_now),
            };
            match self.next_run(model, listening)? {
                Some(next) => run = next,
                None => return outcome,
            }
        }
    }

    /// Starts a run when the page asks for one. `None` if the user ends the command instead.
    fn next_run(
        &self,
        model: &Model,
        listening: Option<SocketAddr>,
    ) -> Result<Option<LiveRun>, Failure> {
        let Some(viewer) = &self.viewer else { return Ok(None) };
        loop {
            self.wait_for_restart();
            let Some(restart) = viewer.restart().filter(|_| !self.monitor.is_interrupted()) else {
                return Ok(None);
            };
            self.keep_outputs()?;
            let started = Live::new(model, &restart.settings).and_then(|live| {
                let live = self.prepared(live.speed(restart.speed));
                // Port 0 must not become another port.
                listening
                    .iter()
                    .fold(live, |live, address| live.listen(&address.to_string()))
                    .start()
            });
            match started {
                Err(error) if self.stays => {
                    eprint_line(&format!("error: {error}"));
                    viewer.refuse_restart(&error);
                }
                started => return Ok(Some(started?)),
            }
        }
    }

    /// The rows of a live run cannot be made again, so a restart does not write over them.
    fn keep_outputs(&self) -> Result<(), Failure> {
        for path in self.outputs.files.iter().filter(|path| holds_data(path)) {
            let name = path.display().to_string();
            let moved = move_aside(path).map_err(|error| Failure::write(&name, &error))?;
            eprint_line(&format!("note: the earlier {name} is now {}", moved.display()));
        }
        Ok(())
    }

    fn prepared(&self, live: Live) -> Live {
        let live = self.outputs.files.iter().fold(self.options.applied(live), Live::write_file);
        self.viewer.iter().fold(live, Live::show_in)
    }

    /// Says where the run can be reached.
    fn announce(&self, run: &LiveRun) {
        if let Some(address) = run.listening() {
            eprint_line(&format!("listening on {address}"));
        }
        if let Some(url) = run.url() {
            eprint_line(&format!("view at {url}"));
        }
        if let Some(url) = run.watch_url() {
            eprint_line(&format!("to share, watch only: {url}"));
        }
        if self.stays && !self.options.paused {
            eprint_line("the run starts when the page is opened");
        }
    }

    fn is_restarting(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.is_restarting())
    }

    fn wait_for_restart(&self) {
        if !self.is_restarting() {
            eprint_line("the page stays up, and can restart the run; Ctrl-C ends it");
        }
        while !self.is_restarting() && !self.monitor.is_interrupted() {
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Prints the summary of a run.
    fn sum_up(
        &self,
        finished: evenstep::Result<Summary>,
        setup_seconds: f64,
    ) -> Result<(), Failure> {
        let Command { options, outputs, .. } = self;
        let summary = match finished {
            Err(error) if outputs.is_harmless(&error) && options.log.is_none() => return Ok(()),
            outcome => outcome?,
        };
        summary::print_summary(
            &summary,
            setup_seconds,
            options.json,
            (!outputs.is_piped).then_some(""),
        )?;
        match summary.interrupted {
            true => {
                Err(self.monitor.interruption(format!("interrupted at tick {}", summary.steps)))
            }
            false => Ok(()),
        }
    }

    /// Shows the notes as they come and, on a terminal, a status line; until the run has ended.
    fn follow(&self, run: &LiveRun) {
        let style = ProgressStyle::with_template("{wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            if self.outputs.is_piped { ProgressBar::hidden() } else { ProgressBar::no_length() }
                .with_style(style);
        let mut told = 0;
        for poll in 0_u64.. {
            let is_finished = run.is_finished();
            for note in run.notes().iter().skip(told) {
                line.suspend(|| eprint_line(&format!("note: {note}")));
                told += 1;
            }
            if is_finished {
                break;
            }
            if self.monitor.is_interrupted() || self.is_restarting() {
                run.stop();
            }
            if poll % POLLS_PER_STATUS == 0 && !line.is_hidden() {
                let timing = run.timing();
                line.set_message(format!(
                    "t = {}  {}",
                    rounded(timing.time, 4),
                    summary::timing_facts(&timing).join("  ")
                ));
            }
            thread::sleep(POLL_INTERVAL);
        }
        line.finish_and_clear();
    }
}
