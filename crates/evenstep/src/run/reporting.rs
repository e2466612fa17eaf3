//! The HTML pages and SVG figures that a run writes when it ends, even if it has failed.

use std::path::PathBuf;

use evenstep_diagnostics::{Error, Result, counted, rounded};
use evenstep_report::{Report, Table, Tone};

use super::results::Summary;
use crate::output::is_report;
use crate::report::{self, RunCharts, note_sentence};
use crate::simulation::{Rows, Simulation};

const MAX_VALUES: usize = 60;
const DIGITS: usize = 9;

pub struct Reports {
    paths: Vec<PathBuf>,
    charts: RunCharts,
}

impl Reports {
    /// `None` if none of the files is a report.
    pub fn among(files: &[PathBuf], simulation: &Simulation) -> Option<Reports> {
        let paths: Vec<PathBuf> = files.iter().filter(|path| is_report(path)).cloned().collect();
        (!paths.is_empty()).then(|| Reports { paths, charts: RunCharts::new(simulation) })
    }

    pub fn add(&mut self, rows: &Rows) {
        self.charts.add(rows);
    }

    /// Writes every report. One that cannot be written does not stop the others.
    pub fn write(
        self,
        simulation: &Simulation,
        summary: &Summary,
        failure: Option<&Error>,
    ) -> Result<()> {
        let charted = self.charts.into_report();
        let (verdict, mut sentences) = outcome(simulation, summary, failure);
        let notes = simulation.notes().iter().chain(&summary.warnings);
        sentences.extend(notes.map(note_sentence).chain(charted.sentences));
        let report = Report {
            subtitle: format!(
                "A run with {} at a step of {}",
                summary.method,
                rounded(summary.dt.to_f64(), 6)
            ),
            verdict: Some(verdict),
            sentences,
            tables: tables(simulation, summary),
            ..charted
        };
        self.paths.iter().map(|path| report::write(path, &report)).fold(Ok(()), Result::and)
    }
}

/// The verdict, and the sentences that explain it.
fn outcome(
    simulation: &Simulation,
    summary: &Summary,
    failure: Option<&Error>,
) -> ((Tone, String), Vec<String>) {
    let tick = summary.steps;
    let time = rounded(summary.time, 15);
    let (tone, word, sentences) = match failure {
        Some(error) => {
            let sentences = [error.message(), error.help()].map(sentence).to_vec();
            (Tone::Bad, "failed", sentences)
        }
        None if summary.interrupted => {
            let steps = simulation.steps().unwrap_or(tick);
            let sentence = format!("The run was stopped at tick {tick} of {steps} (t = {time}).");
            (Tone::Doubtful, "interrupted", vec![sentence])
        }
        None => {
            let tone = if summary.warnings.is_empty() { Tone::Good } else { Tone::Doubtful };
            let sentence = format!(
                "The run reached t = {time} in {}. `evenstep check` tells whether its step can be \
                 trusted.",
                counted(tick as usize, "step")
            );
            let failing = summary.requirements.iter().filter(|one| !one.holds());
            let failing = failing.map(|one| format!("`{}` {}.", one.metric, one.describe()));
            let sentences = Vec::from_iter(std::iter::once(sentence).chain(failing));
            match sentences.len() {
                1 => (tone, "finished", sentences),
                _ => (Tone::Bad, "requirements not met", sentences),
            }
        }
    };
    ((tone, word.to_owned()), sentences)
}

fn sentence(message: &str) -> String {
    let mut characters = message.chars();
    characters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(characters)
        .chain(['.'])
        .collect()
}

fn tables(simulation: &Simulation, summary: &Summary) -> Vec<Table> {
    let mut facts = vec![
        ("Method", summary.method.to_string()),
        ("Step", number(summary.dt.to_f64())),
        ("Steps", summary.steps.to_string()),
        ("Time", rounded(summary.time, 15)),
    ];
    facts.extend(simulation.particles().map(|world| ("Particles", world.count().to_string())));
    if let Some(energy) = summary.energy {
        facts.push(("First energy", number(energy.initial)));
        facts.push(("Least energy", number(energy.min)));
        facts.push(("Greatest energy", number(energy.max)));
    }
    facts.push(("Hash", summary.hash.clone()));
    facts.push(("Evenstep", env!("CARGO_PKG_VERSION").to_owned()));
    let rows = facts.into_iter().map(|(name, value)| vec![name.to_owned(), value]).collect();
    let parameters: Vec<(String, f64)> =
        simulation.model.parameters().iter().cloned().zip(simulation.parameters.clone()).collect();
    let mut metrics = named_values("Metrics", &summary.metrics);
    let extremes =
        metrics.rows.iter_mut().take(MAX_VALUES).zip(simulation.instance.times_of_extremes(0));
    for (row, time) in extremes {
        row[1].extend(time.map(|time| format!(" at t = {}", rounded(time, 6))));
    }
    let requirements =
        summary.requirements.iter().map(|one| vec![one.metric.clone(), one.describe()]);
    let tables = [
        Table { title: "Run".to_owned(), columns: Vec::new(), rows },
        named_values("Final values", &summary.values),
        metrics,
        Table {
            title: "Requirements".to_owned(),
            columns: Vec::new(),
            rows: requirements.collect(),
        },
        named_values("Parameters", &parameters),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

fn named_values(title: &str, values: &[(String, f64)]) -> Table {
    let row = |(name, value): &(String, f64)| vec![name.clone(), number(*value)];
    let mut rows: Vec<_> = values.iter().take(MAX_VALUES).map(row).collect();
    if values.len() > MAX_VALUES {
        rows.push(vec!["…".to_owned(), format!("{} more", values.len() - MAX_VALUES)]);
    }
    Table { title: title.to_owned(), columns: Vec::new(), rows }
}

fn number(value: f64) -> String {
    if value.is_nan() { "none".to_owned() } else { rounded(value, DIGITS) }
}
