//! `evenstep export`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use evenstep::Export;

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::terminal::{print_line, print_notes};

#[derive(Args)]
pub struct ExportOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Write NAME.fmu; or NAME.c, and beside it NAME.h and NAME_test.c
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Export these blocks alone; what they read becomes the inputs
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    blocks: Vec<String>,
    /// Write C in single precision, for a processor without doubles
    #[arg(long)]
    float32: bool,
    /// The version of FMI: 2 or 3 [default: 3]
    #[arg(long, value_name = "VERSION")]
    fmi: Option<u8>,
    /// An FMU's binaries: any of linux, windows and macos [default: this machine's]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    platforms: Vec<String>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn export(options: &ExportOptions) -> Result<(), Failure> {
    let model = options.overrides.model(&options.model)?;
    let mut export = Export::new(&model, &options.overrides.settings()?);
    export = options.blocks.iter().fold(export, |export, name| export.block(name.trim()));
    export = options.platforms.iter().fold(export, |export, name| export.platform(name.trim()));
    export = options.fmi.into_iter().fold(export, Export::fmi);
    if options.float32 {
        export = export.float32();
    }
    let exported = export.write(&options.output)?;
    print_notes(&exported.notes);
    let summary = if options.json { exported.to_json() } else { exported.to_string() };
    print_line(&summary)
}
