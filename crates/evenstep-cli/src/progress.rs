//! The progress bar, which also passes on a request to stop.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use evenstep::{ErrorKind, Progress};
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::Failure;
use crate::signals;

/// Work that is shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// Shows progress, and stops the run on Ctrl-C.
pub struct ProgressMonitor {
    began: Instant,
    bar: Option<ProgressBar>,
    template: &'static str,
    /// The number of the signal that asked for a stop, or 0.
    signal: Arc<AtomicUsize>,
}

impl ProgressMonitor {
    pub fn new(began: Instant) -> ProgressMonitor {
        let signal = signals::watch();
        let template = "{wide_bar} {percent:>3}%  tick {human_pos}  {eta} left";
        ProgressMonitor { began, bar: None, template, signal }
    }

    pub fn without_ticks(self) -> ProgressMonitor {
        ProgressMonitor { template: "{wide_bar} {percent:>3}%  {eta} left", ..self }
    }

    /// Removes the bar. An interruption becomes the outer error, with the exit status of its
    /// signal; any other outcome is passed on.
    pub fn finish<T>(&self, outcome: evenstep::Result<T>) -> Result<evenstep::Result<T>, Failure> {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        match outcome {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                Err(self.interruption("interrupted".to_owned()))
            }
            outcome => Ok(outcome),
        }
    }

    pub fn interruption(&self, text: String) -> Failure {
        Failure::interrupted(self.signal.load(Ordering::Relaxed) as u8, text)
    }

    /// The interruption of work that has stopped at `place`.
    pub fn resumable(&self, place: &str, checkpoint: Option<&PathBuf>) -> Failure {
        let advice = match checkpoint {
            Some(path) => format!("to go on, repeat the command with --resume {}", path.display()),
            None => "with --checkpoint FILE, a run can be resumed".to_owned(),
        };
        self.interruption(format!("interrupted {place}; {advice}"))
    }

    pub fn update(&mut self, progress: Progress) -> ControlFlow<()> {
        match &self.bar {
            // Another pass has begun.
            Some(bar) if progress.tick < bar.position() || Some(progress.steps) != bar.length() => {
                bar.reset();
                bar.set_length(progress.steps);
            }
            Some(bar) => bar.set_position(progress.tick),
            None if self.began.elapsed() > PROGRESS_DELAY => {
                let style = ProgressStyle::with_template(self.template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar =
                    ProgressBar::new(progress.steps).with_style(style).with_position(progress.tick);
                bar.reset_eta();
                self.bar = Some(bar);
            }
            None => {}
        }
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn is_interrupted(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }
}
