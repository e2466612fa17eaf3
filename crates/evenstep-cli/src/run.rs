//! `evenstep run`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::Run;

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::plot::Plot;
use crate::progress::ProgressMonitor;
use crate::summary;
use crate::terminal::print_notes;

#[derive(Args)]
pub struct RunOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Write rows (.csv, .json, .parquet, .xyz, or `-` for CSV on standard output), a report (.html) or a plot (.svg); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    /// Save the state here at the end, on Ctrl-C, and once a minute
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from a checkpoint; --duration and --steps still count from tick 0
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn run(options: &RunOptions) -> Result<(), Failure> {
    let began = Instant::now();
    let outputs = Outputs::split(&options.output, options.json)?;

    // Set up the run and its outputs.
    let simulation =
        options.overrides.model(&options.model)?.start(&options.overrides.settings()?)?;

    let mut plot = None;
    let mut monitor = ProgressMonitor::new(began);
    let mut run =
        outputs.files.iter().fold(Run::new(simulation)?, |run, path| run.write_file(path));
    if outputs.is_piped {
        run = run.write_csv(io::stdout().lock());
    }
    if let Some(path) = &options.checkpoint {
        run = run.checkpoint(path);
    }
    if let Some(path) = &options.resume {
        run = run.resume(path)?;
    }
    print_notes(run.simulation().notes());

    // With no other output, plot the run in the terminal.
    if options.output.is_empty() && !options.json {
        let plot = plot.insert(Plot::new(&run));
        run = run.on_rows(|rows| plot.add(rows));
    }

    // Run.
    let setup_seconds = began.elapsed().as_secs_f64();
    let outcome = run.on_progress(|progress| monitor.update(progress)).finish();
    let outcome = monitor.finish(outcome)?;

    let summary = match outcome {
        Err(error) if outputs.is_harmless(&error) && options.checkpoint.is_none() => return Ok(()),
        outcome => outcome?,
    };
    // Print the summary. An interrupted run gets no plot, since the axis is that of the whole run.
    let plot = plot.filter(|_| !summary.interrupted).map(|plot| plot.draw()).unwrap_or_default();
    summary::print_summary(
        &summary,
        setup_seconds,
        options.json,
        (!outputs.is_piped).then_some(&plot),
    )?;
    if summary.interrupted {
        let place = format!("at tick {}", summary.steps);
        return Err(monitor.resumable(&place, options.checkpoint.as_ref()));
    }
    Ok(())
}
