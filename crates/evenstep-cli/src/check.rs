//! `evenstep check`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Check, Verdict};

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct CheckOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// The largest error to trust, as a part of each state's span
    #[arg(long, value_name = "PART", default_value = "1e-3", value_parser = part, allow_negative_numbers = true)]
    tolerance: f64,
    /// The most work to spend, in runs of the model [default: 100, or more for a quick model]
    #[arg(long, value_name = "RUNS", allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Judge the step, and search for no better one
    #[arg(long)]
    no_advice: bool,
    /// Write a page (.html), a figure (.svg) or the findings (.json); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

fn part(text: &str) -> Result<f64, &'static str> {
    let (number, unit) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    number.trim().parse().map(|number: f64| number / unit).or(Err("write it like 1e-3 or 0.1%"))
}

pub fn check(options: &CheckOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now());
    let mut check =
        Check::new(&options.overrides.model(&options.model)?, &options.overrides.settings()?);
    check = options.budget.into_iter().fold(check.tolerance(options.tolerance), Check::budget);
    if options.no_advice {
        check = check.without_advice();
    }
    check = options.output.iter().fold(check, Check::write_file);
    let outcome = check.on_progress(|progress| monitor.update(progress)).finish();
    let assessment = monitor.finish(outcome)??;
    print_notes(&assessment.notes);
    print_line(&if options.json { assessment.to_json() } else { assessment.to_string() })?;
    if assessment.verdict == Verdict::Trusted { Ok(()) } else { Err(Failure::distrust()) }
}
