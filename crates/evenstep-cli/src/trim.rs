//! `evenstep trim`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use evenstep::Trim;

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct TrimOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Write a page (.html), the point (.json), or a model that starts from it (.toml); may repeat
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Print the point as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn trim(options: &TrimOptions) -> Result<(), Failure> {
    // The flags are in the model already.
    let model = options.overrides.model(&options.model)?;
    let steady = model.trim(&Trim::new(), &options.overrides.settings()?)?;
    steady.write_files(&options.output)?;
    print_notes(&steady.notes);
    print_line(&if options.json { steady.to_json() } else { steady.to_string() })
}
