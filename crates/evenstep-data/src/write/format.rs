//! The formats of output, and the text that surrounds their rows.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::{Value, json};

/// The extensions of tables, for a message.
pub const TABLE_EXTENSIONS: &str =
    if cfg!(feature = "parquet") { ".csv, .json or .parquet" } else { ".csv or .json" };

/// A format that is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A header, and a line for each row.
    Csv,
    /// One object, with a line for each row.
    Json,
    /// Extended XYZ, which holds only frames.
    Xyz,
}

impl Format {
    /// The one that the extension names.
    pub fn of(path: &Path) -> Option<Format> {
        match extension_of(path).as_str() {
            "csv" => Some(Format::Csv),
            "json" => Some(Format::Json),
            "xyz" | "extxyz" => Some(Format::Xyz),
            _ => None,
        }
    }

    /// What comes before the rows. Only JSON has room for the keys and values in `about`.
    pub fn header(self, columns: &[String], about: &[(&str, Value)]) -> String {
        match self {
            Format::Xyz => String::new(),
            Format::Csv => {
                Vec::from_iter(columns.iter().map(|name| self.text_cell(name))).join(",") + "\n"
            }
            Format::Json => {
                let entry = |(key, value): &(&str, Value)| format!(r#""{key}":{value},"#);
                let about: String = about.iter().map(entry).collect();
                format!(r#"{{"format":1,{about}"columns":{},"rows":["#, json!(columns))
            }
        }
    }

    /// A cell that holds some text on one line. In CSV, text that a spreadsheet would run as a formula
    /// gets an apostrophe before it.
    pub(super) fn text_cell(self, text: &str) -> String {
        if self == Format::Json {
            return json!(text).to_string();
        }
        let is_formula =
            text.starts_with(['=', '+', '-', '@', '\t']) && text.parse::<f64>().is_err();
        let text = if is_formula { format!("'{text}") } else { text.to_owned() };
        if text.contains([',', '"', ';', '\t']) {
            format!("\"{}\"", text.replace('"', "\"\""))
        } else {
            text
        }
    }

    /// What makes the text whole after any row.
    pub(super) fn footer(self) -> &'static [u8] {
        match self {
            Format::Csv | Format::Xyz => b"",
            Format::Json => b"\n]}\n",
        }
    }

    /// What comes before a row of a table.
    pub(super) fn row_start(self, is_first: bool) -> &'static [u8] {
        match (self, is_first) {
            (Format::Json, true) => b"\n[",
            (Format::Json, false) => b",\n[",
            _ => b"",
        }
    }

    /// The byte that ends a row, and stands nowhere else in one of a run.
    pub(super) fn row_end(self) -> u8 {
        match self {
            Format::Csv | Format::Xyz => b'\n',
            Format::Json => b']',
        }
    }

    /// The cells of a line that was written, between commas; `None` if it is no row of a table.
    pub(super) fn cells_in(self, line: &str) -> Option<&str> {
        match self {
            Format::Csv => Some(line),
            Format::Json => Some(line.strip_prefix('[')?.trim_end_matches([']', ','])),
            Format::Xyz => None,
        }
    }

    /// The time in a line of a run's output, if the line has one.
    pub(super) fn time_in(self, line: &str) -> Option<&str> {
        match self {
            Format::Csv | Format::Json => self.cells_in(line)?.split(',').next(),
            Format::Xyz => line.split(' ').find_map(|word| word.strip_prefix("Time=")),
        }
    }
}

/// In lower case.
pub fn extension_of(path: &Path) -> String {
    path.extension().and_then(OsStr::to_str).unwrap_or_default().to_ascii_lowercase()
}

/// Whether the extension asks for Parquet, and this build writes it.
pub fn is_parquet(path: &Path) -> bool {
    cfg!(feature = "parquet") && extension_of(path) == "parquet"
}
