//! The progress bar, and the signals that stop a command.
//!
//! The first Ctrl-C asks the work to stop cleanly, with its files whole. A later one ends the
//! program at once.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use evenstep::{ErrorKind, Progress};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::{consts, flag};

use crate::failure::Failure;

/// Work that is shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
/// A second signal ends the program only if it comes this long after the first.
const GRACE: Duration = Duration::from_millis(500);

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
        let signal = Arc::<AtomicUsize>::default();
        let is_overdue = Arc::<AtomicBool>::default();
        // Where a handler cannot be set, that signal keeps its usual effect.
        for number in [consts::SIGINT, consts::SIGTERM].into_iter().chain(further_stop_signal()) {
            let _ =
                flag::register_conditional_shutdown(number, 128 + number, Arc::clone(&is_overdue));
            let _ = flag::register_usize(number, Arc::clone(&signal), number as usize);
        }
        // A run stuck on a pipe or in one long step ends at a second signal. That must come a while
        // after the first, because `timeout` sends two at once.
        let asked = Arc::clone(&signal);
        let _ = thread::Builder::new().spawn(move || {
            while asked.load(Ordering::Relaxed) == 0 {
                thread::sleep(GRACE / 4);
            }
            thread::sleep(GRACE);
            is_overdue.store(true, Ordering::SeqCst);
        });
        // Handled, a file-size limit makes a write fail as a full disk does, and kills nothing.
        #[cfg(unix)]
        let _ = flag::register(consts::SIGXFSZ, Arc::<AtomicBool>::default());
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

/// SIGHUP, the signal of a closed terminal, unless `nohup` has set it to be ignored.
#[cfg(unix)]
#[allow(unsafe_code)]
fn further_stop_signal() -> Option<i32> {
    // SAFETY: zeros are a valid `sigaction`. With no new action, the call only writes the present one there.
    let present = unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(consts::SIGHUP, std::ptr::null(), &mut present);
        present
    };
    (present.sa_sigaction != libc::SIG_IGN).then_some(consts::SIGHUP)
}

/// Ctrl-Break, which is also how one Windows program asks another to stop.
#[cfg(windows)]
fn further_stop_signal() -> Option<i32> {
    Some(consts::SIGBREAK)
}
