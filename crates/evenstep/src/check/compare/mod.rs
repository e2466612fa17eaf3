//! `compare`: several methods and steps side by side, to one end time.
//!
//! `reference` chooses the run that stands for the truth. `trial` steps each entry beside it, and
//! writes the table that `rows` lays out. `comparison` is the result, and `page` its report.

mod comparison;
mod page;
mod reference;
mod rows;
mod trial;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

pub use comparison::{Comparison, ComparisonEntry, EntryStatus};
use evenstep_core::{Method, Time};
use evenstep_data::write::{Layout, TableWriter};
use evenstep_diagnostics::{Error, Result};
use reference::Reference;
use rows::RowLayout;
use serde_json::json;

use super::case::Case;
use super::study::Study;
use crate::model::Model;
use crate::output::{check_table_format, claim_outputs, is_report, layout_of};
use crate::report;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback, Simulation};
use crate::timing::Lengths;

/// Refining the reference may cost this many times the entries' work, or `BUDGET_OPERATIONS` if
/// that is more.
const BUDGET_FACTOR: f64 = 10.0;
const BUDGET_OPERATIONS: f64 = 5e8;

/// Runs each of some methods at each of some steps, and measures their errors.
///
/// ```
/// # use evenstep::{Compare, Method, Model, Settings};
/// let model = Model::parse("run = { dt = 0.1, duration = 1 }\nsystem.equations = \"x' = -x\\nx(0) = 1\"")?;
/// let comparison = Compare::new(&model, &Settings::new()).methods(&[Method::Euler, Method::Rk4]).finish()?;
/// assert!(comparison.entries[1].trial.error < 1e-4 * comparison.entries[0].trial.error);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish`"]
pub struct Compare<'a> {
    model: Model,
    settings: Settings,
    methods: Vec<Method>,
    dts: Vec<Time>,
    files: Vec<PathBuf>,
    streams: Vec<Box<dyn Write + 'a>>,
    on_progress: ProgressCallback<'a>,
}

/// What is to be compared.
struct Entries {
    /// Every pair of a method and a step.
    cases: Vec<Case>,
    /// Those of the first case.
    settings: Settings,
    /// What the user should be told about how the model was read.
    notes: Vec<String>,
}

impl<'a> Compare<'a> {
    /// Of the run that these settings describe, with its own method and step until others are given.
    pub fn new(model: &Model, settings: &Settings) -> Compare<'a> {
        Compare {
            model: model.clone(),
            settings: settings.clone(),
            methods: Vec::new(),
            dts: Vec::new(),
            files: Vec::new(),
            streams: Vec::new(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// The methods. One that cannot step the model is refused.
    pub fn methods(self, methods: &[Method]) -> Self {
        Compare { methods: methods.to_vec(), ..self }
    }

    /// The steps. One that does not divide the duration is refused.
    pub fn dts(self, dts: &[Time]) -> Self {
        Compare { dts: dts.to_vec(), ..self }
    }

    /// The methods by their names, after the steps are set. `all` is every one that fits.
    #[doc(hidden)]
    pub fn methods_named(self, names: &[String]) -> Result<Self> {
        let model = &self.model;
        let mut methods = Vec::new();
        let at_first_step =
            self.dts.iter().take(1).copied().fold(self.settings.clone(), Settings::dt);
        let fits = |method: &&Method| model.start(&at_first_step.clone().method(**method)).is_ok();
        for name in names.iter().map(|name| name.trim()) {
            match (name, Method::from_name(name)) {
                (_, Some(method)) => methods.push(method),
                ("all", _) => methods.extend(Method::ALL.iter().filter(fits)),
                _ => {
                    methods.push(model.start(&at_first_step.clone().method_named(name)?)?.method())
                }
            }
        }
        Ok(self.methods(&methods))
    }

    /// Writes every row (`.csv`, `.json`, `.parquet`), a page (`.html`) or a figure (`.svg`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Writes every row as CSV.
    pub fn write_csv(mut self, stream: impl Write + 'a) -> Self {
        self.streams.push(Box::new(stream));
        self
    }

    /// Calls `callback` as each run goes on. If it breaks, the comparison ends with an error.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Compare { on_progress: Box::new(callback), ..self }
    }

    /// Compares. An entry that diverges is a result, and not an error. No file changes until all are done.
    pub fn finish(self) -> Result<Comparison> {
        // Check every case, and open the outputs.
        let Entries { cases, settings, notes } = self.entries()?;
        let simulation = self.model.start(&settings)?;
        let mut study = Study::new(&simulation)?;
        if study.columns.states == 0 {
            return Err(Error::input(
                "the model has no equations or particles to compare",
                "add a [system]",
            ));
        }
        let shape = RowLayout::new(&study);
        let mut tables = self.files.iter().filter(|path| !is_report(path));
        tables.try_for_each(|path| check_table_format(path))?;
        let _claims = claim_outputs(&self.model, &self.files)?;
        let mut writers = writers(&simulation, &self.files, self.streams, &shape.headings(&study))?;

        // Choose the reference.
        study.on_progress = self.on_progress;
        study.budget = BUDGET_OPERATIONS
            .max(BUDGET_FACTOR * cases.iter().map(|case| study.cost(case)).sum::<f64>());
        study.linearise_start(&simulation)?;
        drop(simulation);
        let coarsest = cases.iter().min_by_key(|case| case.steps).unwrap_or(&cases[0]);
        let finest = cases.iter().max_by_key(|case| case.steps).unwrap_or(&cases[0]);
        let reference = Reference::choose(&mut study, coarsest.dt, finest.dt)?;

        // Run each entry beside it.
        study.is_plotted = self.files.iter().any(|path| is_report(path));
        let outcomes =
            cases.iter().map(|case| trial::run(&mut study, case, &reference, &shape, &mut writers));
        let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
        let is_exact = shape.is_exact(&study);
        let comparison = Comparison {
            entries: outcomes.iter().map(|outcome| outcome.entry.clone()).collect(),
            reference: reference.describe(
                shape.compared.iter().any(|compared| compared.exact.is_some()),
                !is_exact,
            ),
            reference_error: if is_exact { 0.0 } else { reference.error },
            notes,
        };

        // Finish the outputs.
        let report = study
            .is_plotted
            .then(|| page::report(&mut study, &comparison, &outcomes, is_exact))
            .transpose()?;
        writers.into_iter().try_for_each(TableWriter::finish)?;
        if let Some(report) = &report {
            for path in self.files.iter().filter(|path| is_report(path)) {
                report::write(path, report)?;
            }
        }
        Ok(comparison)
    }

    /// Each is started once here, so that none is refused after work has begun.
    fn entries(&self) -> Result<Entries> {
        let contents = &self.model.contents;
        let mut given = self.settings.lengths;
        let own = contents.lengths.overridden_by(given).or_else(|error| {
            given.dt = Some(*self.dts.first().ok_or(error)?);
            contents.lengths.overridden_by(given)
        })?;
        let duration = own.duration.filter(|duration| duration.is_positive());
        let duration = duration.ok_or_else(|| {
            Error::input("the runs have no end", "give a duration, under [run] or as a setting")
        })?;
        let methods = if self.methods.is_empty() {
            vec![contents.chosen_method(&self.settings)]
        } else {
            self.methods.clone()
        };
        let mut cases = Vec::<Case>::new();
        let mut first = None;
        let dts = if self.dts.is_empty() { std::slice::from_ref(&own.dt) } else { &self.dts };
        for &method in &methods {
            for &dt in dts {
                let mut settings = self.settings.clone().method(method);
                settings.lengths = Lengths { dt: Some(dt), duration: Some(duration), steps: None };
                let steps = whole_steps(duration, dt)?;
                let simulation = self.model.start(&settings)?;
                first.get_or_insert_with(|| (settings, simulation.notes().to_vec()));
                if !cases.iter().any(|case| case.method == method && case.dt == dt) {
                    cases.push(Case { method, dt, steps });
                }
            }
        }
        let (settings, notes) = first.unwrap_or_default();
        Ok(Entries { cases, settings, notes })
    }
}

/// How many steps make the duration. It is an error, with the nearest step that would do, unless
/// that is a whole number.
fn whole_steps(duration: Time, dt: Time) -> Result<u64> {
    let (steps, fits) = duration.in_steps_of(dt)?;
    if fits {
        return Ok(steps);
    }
    let shorter = duration.divided_by(steps)?;
    let longer = duration.divided_by((steps - 1).max(1))?;
    let nearest = if (longer.to_f64() - dt.to_f64()).abs() < dt.to_f64() - shorter.to_f64() {
        longer
    } else {
        shorter
    };
    let message = format!(
        "the step {dt} does not divide the duration {duration}, so its run would end at another \
         time"
    );
    Err(Error::input(message, format!("the nearest that does is {nearest}")))
}

fn writers<'a>(
    simulation: &Simulation,
    files: &[PathBuf],
    streams: Vec<Box<dyn Write + 'a>>,
    headings: &[String],
) -> Result<Vec<TableWriter<'a>>> {
    let tables = files.iter().filter(|path| !is_report(path));
    let names = [&["method".to_owned(), "dt".to_owned()], headings].concat();
    let settings = json!({ "parameters": simulation.described()["parameters"] });
    let layout = Layout { word: Some(0), ..layout_of(names, &simulation.model, settings) };
    let streams = streams.into_iter().map(|stream| Ok(TableWriter::to_stream(stream, &layout)));
    tables.map(|path| TableWriter::to_file(path, &layout)).chain(streams).collect()
}
