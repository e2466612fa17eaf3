//! `evenstep test`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Outcome, Test};

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct TestOptions {
    /// The model files
    #[arg(required = true, value_hint = ValueHint::FilePath)]
    models: Vec<PathBuf>,
    /// Write the results as JUnit XML, for a build server
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a page (.html) or the results (.json); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn test(options: &TestOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now());
    let models = options.models.iter().map(|path| options.overrides.model(path));
    let models = models.collect::<evenstep::Result<Vec<_>>>()?;
    let mut test = Test::new(&models[0], &options.overrides.settings()?);
    test = models[1..].iter().fold(test, Test::and);
    test = options.output.iter().fold(test, Test::write_file);
    test = options.junit.iter().fold(test, Test::junit);
    let outcome = test.on_progress(|progress| monitor.update(progress)).finish();
    let results = monitor.finish(outcome)??;
    print_notes(&results.notes());
    print_line(&if options.json { results.to_json() } else { results.to_string() })?;
    match results.outcome() {
        Outcome::Holds => Ok(()),
        Outcome::Doubtful => Err(Failure::distrust()),
        _ => Err(Failure::unmet()),
    }
}
