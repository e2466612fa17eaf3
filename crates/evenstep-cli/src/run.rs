//! `evenstep run`.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use evenstep::{ErrorKind, Model, Progress, Run};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::{consts, flag};

use crate::arguments::RunOptions;
use crate::failure::Failure;
use crate::plot::Plot;
use crate::{print, report, tell};

/// A run shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const GRACE: Duration = Duration::from_millis(500);

pub fn run(options: &RunOptions) -> Result<(), Failure> {
    let began = Instant::now();
    let (piped, files): (Vec<_>, Vec<_>) =
        options.output.iter().partition(|path| *path == Path::new("-"));
    if piped.len() + usize::from(options.json) > 1 {
        let help = "use `-o -` once and without --json, or write the rows to a file";
        return Err(Failure::input("two things would go to standard output", help));
    }
    let simulation = Model::load(&options.model)?.start(&options.overrides.settings()?)?;

    let mut plot = None;
    let mut watch = Watch::new(began);
    let mut run = files.iter().fold(Run::new(simulation)?, |run, path| run.write_file(path));
    if !piped.is_empty() {
        run = run.write_csv(io::stdout().lock());
    }
    if let Some(path) = &options.checkpoint {
        run = run.checkpoint(path);
    }
    if let Some(path) = &options.resume {
        run = run.resume(path)?;
    }
    run.simulation().notes().iter().for_each(|note| tell(&format!("note: {note}")));
    if options.output.is_empty() && !options.json {
        let plot = plot.insert(Plot::new(&run));
        run = run.on_rows(|rows| plot.add(rows));
    }
    let setup_seconds = began.elapsed().as_secs_f64();
    let outcome = run.on_progress(|progress| watch.update(progress)).finish();
    watch.bar.iter().for_each(ProgressBar::finish_and_clear);

    let only_piped = files.is_empty() && options.checkpoint.is_none();
    let summary = match outcome {
        Err(error) if error.kind() == ErrorKind::OutputClosed && only_piped => return Ok(()),
        outcome => outcome?,
    };
    summary.warnings.iter().for_each(|note| tell(&format!("note: {note}")));
    if options.json {
        print(&report::json(&summary, setup_seconds))?;
    } else if piped.is_empty() {
        // A plot's axis is that of the whole run.
        print(
            &(plot.filter(|_| !summary.interrupted).map(|plot| plot.draw()).unwrap_or_default()
                + &report::describe(&summary)),
        )?;
    }
    if summary.interrupted {
        let advice = match &options.checkpoint {
            Some(path) => format!("to go on, repeat the command with --resume {}", path.display()),
            None => "with --checkpoint FILE, a run can be resumed".to_owned(),
        };
        let text = format!("interrupted at tick {}; {advice}", summary.steps);
        return Err(Failure::interrupted(watch.signal.load(Ordering::Relaxed) as u8, text));
    }
    Ok(())
}

/// Shows progress, and stops the run on Ctrl-C.
struct Watch {
    began: Instant,
    bar: Option<ProgressBar>,
    /// The number of the signal that asked for a stop, or 0.
    signal: Arc<AtomicUsize>,
}

impl Watch {
    fn new(began: Instant) -> Watch {
        let (signal, is_overdue) = (Arc::<AtomicUsize>::default(), Arc::<AtomicBool>::default());
        // Where a handler cannot be set, that signal keeps its usual effect.
        for number in [consts::SIGINT, consts::SIGTERM] {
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
        Watch { began, bar: None, signal }
    }

    fn update(&mut self, progress: Progress) -> ControlFlow<()> {
        match &self.bar {
            Some(bar) => bar.set_position(progress.tick),
            None if self.began.elapsed() > PROGRESS_DELAY => {
                let template = "{wide_bar} {percent:>3}%  tick {human_pos}  {eta} left";
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar =
                    ProgressBar::new(progress.steps).with_style(style).with_position(progress.tick);
                bar.reset_eta();
                self.bar = Some(bar);
            }
            None => {}
        }
        match self.signal.load(Ordering::Relaxed) {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    }
}
