//! `evenstep compare`.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueHint};
use evenstep::{Compare, Time};

use crate::arguments::{Overrides, method_names};
use crate::failure::Failure;
use crate::outputs::Outputs;
use crate::progress::ProgressMonitor;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct CompareOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// The methods, with commas between; `all` is every one that fits [default: the model's]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', hide_possible_values = true, value_parser = method_names())]
    methods: Vec<String>,
    /// The steps, likewise; each must divide the duration [default: the model's]
    #[arg(long, value_name = "TIMES", value_delimiter = ',', value_parser = evenstep::internal::parse_time, allow_hyphen_values = true)]
    dts: Vec<Time>,
    /// Write every row (.csv, .json, .parquet, or `-` for CSV on standard output), a page (.html) or a figure (.svg); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the table as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn compare(options: &CompareOptions) -> Result<(), Failure> {
    let mut monitor = ProgressMonitor::new(Instant::now());
    let outputs = Outputs::split(&options.output, options.json)?;
    let model = options.overrides.model(&options.model)?;
    let settings = options.overrides.settings()?;
    let mut compare =
        Compare::new(&model, &settings).dts(&options.dts).methods_named(&options.methods)?;
    compare = outputs.files.iter().fold(compare, |compare, path| compare.write_file(path));
    if outputs.is_piped {
        compare = compare.write_csv(io::stdout().lock());
    }
    let outcome = compare.on_progress(|progress| monitor.update(progress)).finish();
    let comparison = match monitor.finish(outcome)? {
        Err(error) if outputs.is_harmless(&error) => return Ok(()),
        outcome => outcome?,
    };
    print_notes(&comparison.notes);
    match (options.json, outputs.is_piped) {
        (true, _) => print_line(&comparison.to_json()),
        (false, false) => print_line(&comparison.to_string()),
        (false, true) => Ok(()),
    }
}
