//! `evenstep inspect`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use evenstep::Error;

use crate::failure::Failure;
use crate::terminal::print;

#[derive(Args)]
pub struct InspectOptions {
    /// A log or another table (.csv, .csv.gz, .xlsx, .parquet, .json), a ROS 2 bag, a PX4 log, or an .xyz, .obj or .fmu file
    #[arg(value_hint = ValueHint::AnyPath)]
    file: PathBuf,
    /// The one topic to show, of a bag or a PX4 log
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    /// Which of a PX4 topic's instances [default: 0]
    #[arg(long, value_name = "N", requires = "topic")]
    instance: Option<String>,
    /// A .msg file or a folder of them, for a bag that lacks a type's definition
    #[arg(long, value_name = "PATH")]
    definitions: Option<String>,
    /// The file's encoding, such as windows-1252 or gbk [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The worksheet, by its name or its number from 1 [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The column of stamps, by its name or its number from 1
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The unit of the stamps, such as ms or days
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<String>,
    /// How to read a date such as 03/04/2025
    #[arg(long, value_name = "ORDER", value_parser = ["day-first", "month-first"])]
    date_order: Option<String>,
    /// A condition on the rows to read, such as "row < 20"
    #[arg(long, value_name = "CONDITION")]
    keep: Option<String>,
}

pub fn inspect(options: &InspectOptions) -> Result<(), Failure> {
    let flags = [
        ("topic", &options.topic),
        ("instance", &options.instance),
        ("definitions", &options.definitions),
        ("encoding", &options.encoding),
        ("sheet", &options.sheet),
        ("time", &options.time),
        ("time_unit", &options.time_unit),
        ("date_order", &options.date_order),
        ("keep", &options.keep),
    ];
    let keys: Vec<(&str, &str)> =
        flags.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?))).collect();
    let description = evenstep::internal::inspect(&options.file, &keys);
    print(&description.map_err(|error| with_flag_for_key(error, &flags.map(|(key, _)| key)))?)
}

/// A remedy may name one of a model's `keys`, which this command takes as a flag.
pub fn with_flag_for_key(error: Error, keys: &[&str]) -> Error {
    let is_named =
        |key: &&&str| [" =", "`"].iter().any(|end| error.help().contains(&format!("`{key}{end}")));
    let Some(key) = keys.iter().find(is_named) else { return error };
    let help = format!("{}. Here, give it as --{}", error.help(), key.replace('_', "-"));
    error.with_help(&help)
}
