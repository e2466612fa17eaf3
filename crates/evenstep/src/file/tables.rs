//! The keys of `[tables]`. The comments become the JSON Schema.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::Scalar;

/// A look-up table, which expressions call by its name with one argument for each axis.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct LookupTableKeys {
    /// The points of one to three axes, each in increasing order.
    pub axes: Option<Nested>,
    /// The value at each point, with one level of lists for each axis.
    pub values: Option<Nested>,
    /// In place of those two: a grid, or a table with one point in each row and its value last.
    pub file: Option<PathBuf>,
    /// The file's encoding, such as "windows-1252". Default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// Of a workbook, the worksheet's name or its number from 1. Default the first.
    pub sheet: Option<Scalar>,
    /// The unit in which calls give a time, such as "s", where the file heads its axis with another.
    pub argument_unit: Option<String>,
    /// Default linear.
    #[serde(default)]
    pub interpolation: InterpolationName,
    /// What it gives beyond the ends of an axis. Default hold.
    #[serde(default)]
    pub outside: OutsideName,
}

/// A number, or a list of these.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "this is not a list of numbers, expected numbers in lists")]
pub enum Nested {
    Number(f64),
    List(Vec<Nested>),
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InterpolationName {
    #[default]
    Linear,
    MonotoneCubic,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutsideName {
    #[default]
    Hold,
    Linear,
    Error,
}
