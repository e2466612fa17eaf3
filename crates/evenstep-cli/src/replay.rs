//! `evenstep replay`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Error, LoggedRows, Replay, Settings};

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::progress::ProgressMonitor;
use crate::summary;
use crate::terminal::print_notes;

#[derive(Args)]
pub struct ReplayOptions {
    /// The file that `evenstep live --log` wrote
    #[arg(value_name = "FILE.mcap", value_hint = ValueHint::FilePath)]
    log: PathBuf,
    /// Write what `run` would; or to a .mcap file, the log repaired; may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    /// Run the FMUs that the log holds. They are native code, so trust the log first
    #[arg(long)]
    run_fmus: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn replay(options: &ReplayOptions) -> Result<(), Failure> {
    let began = Instant::now();
    let outputs = Outputs::split(&options.output, options.json)?;
    if options.overrides.changes_model() {
        let help = "leave out `--scenario`, `--trim`, `--hold` and `--free`";
        return Err(Failure::input("a replay keeps the scenario and the trim of its log", help));
    }
    let mut monitor = ProgressMonitor::new(began);
    let mut settings = options.overrides.settings()?;
    if options.run_fmus {
        settings = settings.run_logged_fmus();
    }
    let opened = Replay::open(&options.log, &settings);
    let setup_seconds = began.elapsed().as_secs_f64();

    // Replay; or if the log's model is refused, write the log's own rows.
    let on_progress = |progress| monitor.update(progress);
    let outcome = match opened {
        Ok(replay) => {
            print_notes(replay.simulation().notes());
            let mut replay = outputs.files.iter().fold(replay, Replay::write_file);
            if outputs.is_piped {
                replay = replay.write_csv(io::stdout().lock());
            }
            replay.on_progress(on_progress).finish()
        }
        Err(refusal) => {
            let rows = logged_rows(&options.log, &settings, refusal, !options.output.is_empty())?;
            let mut rows = outputs.files.iter().fold(rows, LoggedRows::write_file);
            if outputs.is_piped {
                rows = rows.write_csv(io::stdout().lock());
            }
            rows.on_progress(on_progress).finish()
        }
    };
    let summary = match monitor.finish(outcome)? {
        Err(error) if outputs.is_harmless(&error) => return Ok(()),
        outcome => outcome?,
    };

    // Print the summary.
    let heading = match summary.differs_at {
        Some(tick) => format!("Tick {tick} cannot be repeated. This is what the log holds.\n"),
        None => format!("Every row and hash up to tick {} is as in the live run.\n", summary.steps),
    };
    summary::print_summary(
        &summary,
        setup_seconds,
        options.json,
        (!outputs.is_piped).then_some(&heading),
    )?;
    match summary.interrupted {
        true => Err(monitor.interruption(format!("interrupted at tick {}", summary.steps))),
        false => Ok(()),
    }
}

/// The fallback for a replay that was refused. It works if the log itself can be read, and there
/// are outputs to write.
fn logged_rows<'a>(
    log: &Path,
    settings: &Settings,
    refusal: Error,
    has_outputs: bool,
) -> Result<LoggedRows<'a>, Error> {
    match LoggedRows::open(log, settings) {
        Ok(rows) if has_outputs => Ok(rows.instead_of(refusal)),
        Ok(_) => {
            let help = format!("{}. Also, `-o rows.csv` writes the log's own rows", refusal.help());
            Err(refusal.with_help(&help))
        }
        Err(_) => Err(refusal),
    }
}
