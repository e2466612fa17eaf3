//! `evenstep sweep`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Sweep, Values};

use crate::arguments::{Overrides, count};
use crate::failure::Failure;
use crate::inspect::with_flag_for_key;
use crate::outputs::Outputs;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct SweepOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// A parameter's values: 1:10:100 (from:to:count), 1:10:100:log, 1,2,5, or draws from uniform(1,2),
    /// loguniform(1,100) or normal(4,0.1); may repeat, and the last changes fastest
    #[arg(long, value_name = "NAME=VALUES", value_parser = varied)]
    vary: Vec<(String, Values)>,
    /// A table with a column for each of some parameters, and a row for each member
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// The table's encoding, such as windows-1252 or gbk [default: UTF-8]
    #[arg(long, value_name = "LABEL", requires = "table")]
    encoding: Option<String>,
    /// The table's worksheet, by its name or its number from 1 [default: the first]
    #[arg(long, value_name = "NAME", requires = "table")]
    sheet: Option<String>,
    /// How many times to draw the random parameters
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    samples: Option<u64>,
    /// The seed of the draws
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true)]
    seed: u64,
    /// Write a row for each member (.csv, .json, .parquet, or `-` for CSV on standard output), a report (.html)
    /// or a plot (.svg); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    /// Keep each member's result here as it comes
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Run only the members that this checkpoint lacks
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

fn varied(text: &str) -> Result<(String, Values), String> {
    let (name, values) = text.split_once('=').ok_or("write it like k=1:10:100 or k=1,2,5")?;
    let values = values.parse().map_err(|error: evenstep::Error| error.to_string())?;
    Ok((name.trim().to_owned(), values))
}

pub fn sweep(options: &SweepOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now()).without_ticks();
    let outputs = Outputs::split(&options.output, options.json)?;

    // Set up the sweep and its outputs.
    let mut sweep =
        Sweep::new(&options.overrides.model(&options.model)?, &options.overrides.settings()?);
    sweep =
        options.vary.iter().fold(sweep, |sweep, (name, values)| sweep.vary(name, values.clone()));
    if let Some(path) = &options.table {
        sweep = sweep.table_file(path);
    }
    if let Some(encoding) = options.encoding.as_deref() {
        sweep = sweep.table_encoding(encoding);
    }
    if let Some(sheet) = options.sheet.as_deref() {
        sweep = sweep.table_sheet(sheet);
    }
    sweep = options.samples.into_iter().fold(sweep.seed(options.seed), Sweep::samples);
    if let Some(path) = &options.checkpoint {
        sweep = sweep.checkpoint(path);
    }
    if let Some(path) = &options.resume {
        sweep = sweep.resume(path);
    }
    sweep = outputs.files.iter().fold(sweep, Sweep::write_file);
    if outputs.is_piped {
        sweep = sweep.write_csv(io::stdout().lock());
    }

    // Run.
    let outcome = sweep.on_progress(|progress| monitor.update(progress)).finish();
    let checkpoint = options.checkpoint.as_ref().or(options.resume.as_ref());
    let summary = match monitor.finish(outcome)? {
        Err(error) if outputs.is_harmless(&error) && checkpoint.is_none() => return Ok(()),
        outcome => outcome.map_err(|error| with_flag_for_key(error, &["encoding", "sheet"]))?,
    };

    // Print the summary.
    print_notes(&summary.notes);
    match (options.json, outputs.is_piped) {
        (true, _) => print_line(&summary.to_json())?,
        (false, false) => print_line(&summary.to_string())?,
        (false, true) => {}
    }
    match summary.interrupted {
        true => Err(monitor.resumable(&format!("after {} members", summary.members), checkpoint)),
        false => Ok(()),
    }
}
