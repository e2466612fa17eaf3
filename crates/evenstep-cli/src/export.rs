//! `evenstep export`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use crate::arguments::Overrides;
use crate::failure::Failure;
use crate::terminal::{print, print_notes};

#[derive(Args)]
pub struct ExportOptions {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Write NAME.c, and beside it NAME.h and NAME_test.c
    #[arg(short, long, value_name = "NAME.c")]
    output: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn export(options: &ExportOptions) -> Result<(), Failure> {
    let model = options.overrides.model(&options.model)?;
    let exported = model.export(&options.output, &options.overrides.settings()?)?;
    print_notes(&exported.notes);
    print(&format!("{exported}\n"))
}
