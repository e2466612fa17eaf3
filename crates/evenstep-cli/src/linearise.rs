//! `evenstep linearise`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Linearise, Time};

use crate::arguments::{Overrides, split_names};
use crate::failure::Failure;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct LineariseOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Parameters, inputs, or signals to cut out, with commas between
    #[arg(long, value_name = "NAMES")]
    inputs: Vec<String>,
    /// Signals, with commas between [default: the states]
    #[arg(long, value_name = "NAMES")]
    outputs: Vec<String>,
    /// Break the loop at this block's output, and give its margins
    #[arg(long, value_name = "NAME")]
    open: Option<String>,
    /// Run the model to this time first
    #[arg(long, value_name = "TIME", value_parser = evenstep::internal::parse_time, allow_hyphen_values = true)]
    at: Option<Time>,
    /// Write a page (.html), a figure (.svg) or the matrices (.json); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the linear model as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn linearise(options: &LineariseOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now());
    let model = options.overrides.model(&options.model)?;
    let mut linearise = Linearise::new(&model, &options.overrides.settings()?);
    linearise = split_names(&options.inputs).fold(linearise, Linearise::input);
    linearise = split_names(&options.outputs).fold(linearise, Linearise::output);
    linearise = options.open.as_deref().into_iter().fold(linearise, Linearise::open);
    linearise = options.at.into_iter().fold(linearise, Linearise::at);
    linearise = options.output.iter().fold(linearise, Linearise::write_file);
    let outcome = linearise.on_progress(|progress| monitor.update(progress)).finish();
    let linear = monitor.finish(outcome)??;
    print_notes(&linear.notes);
    print_line(&if options.json { linear.to_json() } else { linear.to_string() })
}
