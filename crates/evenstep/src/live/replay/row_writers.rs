//! Writes a log's own rows in the formats of `run`, knowing only the names of the signals.

use std::io::Write;
use std::path::{Path, PathBuf};

use evenstep_data::write::{Claim, Destination, Format, Layout, Sink, TableWriter, is_parquet};
use evenstep_diagnostics::{Error, Result};
use evenstep_report::{Report, Tone};
use serde_json::json;

use crate::live::log::Header;
use crate::output::{check_table_format, claim_all, is_report, is_text};
use crate::report::{self, RunCharts, note_sentence};
use crate::simulation::{Energy, Rows};

pub struct RowWriters<'a> {
    sinks: Vec<Sink<'a>>,
    tables: Vec<TableWriter<'a>>,
    reports: Vec<PathBuf>,
    charts: RunCharts,
    /// The claims on the tables and the reports. A sink holds its own.
    _claims: Vec<Claim>,
    /// Where each signal is in a row, which is simply in order.
    columns: Vec<usize>,
    energy_column: Option<usize>,
    /// The range of the signal `energy` so far.
    pub energy: Option<Energy>,
}

impl<'a> RowWriters<'a> {
    /// Refuses a name that tells no format in which signals can be written.
    pub fn check_format(path: &Path) -> Result<()> {
        if Format::of(path) == Some(Format::Xyz) {
            let message = format!("cannot write {}: a log holds no frames", path.display());
            let help = "write a table, which gets the logged signals; or replay the log with the \
                        release that wrote it";
            return Err(Error::input(message, help));
        }
        if is_report(path) { Ok(()) } else { check_table_format(path) }
    }

    pub fn open(
        files: &[PathBuf],
        streams: Vec<Box<dyn Write + 'a>>,
        header: &Header,
        signals: &[String],
    ) -> Result<RowWriters<'a>> {
        let names = [&["t".to_owned()], signals].concat();
        let about = [("method", json!(header.method_name())), ("dt", json!(header.dt.to_f64()))];
        let sink = |destination, format: Format| {
            Sink::new(destination, format, &format.header(&names, &about), None)
        };

        // Open the text files and the streams.
        let (text_claims, other_claims): (Vec<Claim>, Vec<Claim>) =
            claim_all(files)?.into_iter().partition(|claim| is_text(claim.path()));
        let mut sinks = Vec::new();
        for claim in text_claims {
            let format = Format::of(claim.path()).unwrap_or(Format::Csv);
            sinks.push(sink(Destination::open(claim)?, format)?);
        }
        for stream in streams {
            sinks.push(sink(Destination::stream(stream), Format::Csv)?);
        }

        // Open the Parquet files, and only then write any header.
        let layout = Layout {
            names,
            model: header.bundle.text.clone(),
            settings: header.run_json(),
            ..Layout::default()
        };
        let tables = files.iter().filter(|path| is_parquet(path));
        let tables =
            tables.map(|path| TableWriter::to_file(path, &layout)).collect::<Result<_>>()?;
        sinks.iter_mut().try_for_each(Sink::begin)?;
        Ok(RowWriters {
            sinks,
            tables,
            reports: files.iter().filter(|path| is_report(path)).cloned().collect(),
            charts: RunCharts::of_signals(&header.bundle.name, signals),
            _claims: other_claims,
            columns: (0..signals.len()).collect(),
            energy_column: signals.iter().position(|name| name == "energy"),
            energy: None,
        })
    }

    pub fn add(&mut self, time: f64, values: &[f64]) -> Result<()> {
        let rows = Rows {
            times: &[time],
            values,
            starts: &self.columns,
            energy: self.energy_column,
            pictured: &[],
            parameters: &[],
            frame: None,
        };
        Energy::include(&mut self.energy, &rows);
        if !self.reports.is_empty() {
            self.charts.add(&rows);
        }
        let cells = [rows.times, values].concat();
        let written = self.tables.iter_mut().try_for_each(|table| table.write("", &cells));
        // A table that has failed must not replace its file.
        written.inspect_err(|_| self.tables.clear())?;
        let columns = Vec::from_iter(rows.signals());
        self.sinks.iter_mut().try_for_each(|sink| sink.write_rows(rows.times, &columns))
    }

    /// The reports show the `notes`. One output that fails does not stop the others.
    pub fn finish(mut self, notes: &[&str]) -> Result<()> {
        let charted = self.charts.into_report();
        let notes = notes.iter().map(note_sentence);
        let report = Report {
            subtitle: "The rows that a live run logged".to_owned(),
            verdict: Some((Tone::Doubtful, "logged".to_owned())),
            sentences: notes.chain(charted.sentences).collect(),
            ..charted
        };
        let sinks = self.sinks.iter_mut().map(Sink::finish);
        let tables = self.tables.into_iter().map(TableWriter::finish);
        let reports = self.reports.iter().map(|path| report::write(path, &report));
        sinks.chain(tables).chain(reports).fold(Ok(()), Result::and)
    }
}
