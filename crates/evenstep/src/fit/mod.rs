//! `fit`: the parameters that minimise a metric, and how far they can be trusted.
//!
//! | Module | Its job |
//! |---|---|
//! | `problem` | Checks what is free and what is minimised, in each scenario |
//! | `trials` | Runs many sets of parameters at once, in vector lanes |
//! | `least_squares` | Searches, for an `rms` at a log's stamps |
//! | `evolution` | Searches, for any other metric |
//! | `estimation`, `tuning` | Drive one of those each, and judge where it ends |
//! | `uncertainty`, `autoregression` | Deviations, for independent residuals and for correlated ones |
//! | `verdict` | What counts against a fit |
//! | `results`, `words`, `charts` | What is returned, told and drawn |

mod autoregression;
mod charts;
mod estimation;
mod evolution;
mod least_squares;
mod problem;
mod results;
mod trials;
mod tuning;
mod uncertainty;
mod verdict;
mod words;

use std::ops::ControlFlow;
use std::path::PathBuf;

use evenstep_diagnostics::{Error, ErrorKind, Result};
use problem::{Free, Problem};
pub use results::{Estimate, FitVerdict, Fitted};
use trials::Trials;

use crate::model::Model;
use crate::output::ResultFiles;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback};

const MAX_STARTS: usize = 1000;

/// Finds the parameters that minimise a metric, starting from the model's own.
///
/// ```
/// # use evenstep::{Fit, Model, Settings};
/// let model = Model::parse(r#"
///     run = { dt = 0.01, duration = 2 }
///     parameters.k = 1
///     system.equations = "x' = 1 - k*x"
///     metrics.miss = { rms = "x - (1 - exp(-3*t))/3" }
/// "#)?;
/// let fitted = Fit::new(&model, &Settings::new()).free_within("k", 0.0, 10.0).finish()?;
/// assert!((fitted.parameters[0].value - 3.0).abs() < 1e-4);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish`"]
pub struct Fit<'a> {
    model: Model,
    settings: Settings,
    free: Vec<Free>,
    metrics: Vec<String>,
    scenarios: Vec<String>,
    starts: usize,
    files: Vec<PathBuf>,
    on_progress: ProgressCallback<'a>,
}

impl<'a> Fit<'a> {
    /// Over every scenario, or of the model itself if it has none. A model from [`Model::scenario`] is
    /// fitted in that scenario alone.
    pub fn new(model: &Model, settings: &Settings) -> Fit<'a> {
        Fit {
            model: model.clone(),
            settings: settings.clone(),
            free: Vec::new(),
            metrics: Vec::new(),
            scenarios: Vec::new(),
            starts: 1,
            files: Vec::new(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Lets a parameter vary, within any bounds that the model gives it.
    pub fn free(self, name: &str) -> Self {
        self.free_within(name, f64::NEG_INFINITY, f64::INFINITY)
    }

    /// Likewise, and within these. Either may be infinite.
    pub fn free_within(mut self, name: &str, least: f64, greatest: f64) -> Self {
        self.free.push(Free { name: name.to_owned(), least, greatest });
        self
    }

    /// What is minimised, unless the model has only one metric. There may be several, if each is an
    /// `rms` at a log's stamps.
    pub fn metric(mut self, name: &str) -> Self {
        self.metrics.push(name.to_owned());
        self
    }

    /// Uses only the scenarios that are named like this.
    pub fn scenario(mut self, name: &str) -> Self {
        self.scenarios.push(name.to_owned());
        self
    }

    /// Searches from so many points, of which all but the first are drawn at random.
    pub fn starts(self, count: usize) -> Self {
        Fit { starts: count, ..self }
    }

    /// Writes a page (`.html`), a figure (`.svg`), the results (`.json`), or the fitted model (`.toml`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Calls `callback` as each run goes on. If it breaks, the fit ends with the best values so far.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Fit { on_progress: Box::new(callback), ..self }
    }

    /// Fits. A search that ends badly is a result with that [verdict](Fitted::verdict), and not an error.
    pub fn finish(mut self) -> Result<Fitted> {
        if !(1..=MAX_STARTS).contains(&self.starts) {
            let message = format!("a fit cannot have {} starts", self.starts);
            return Err(Error::input(message, format!("give from 1 to {MAX_STARTS}")));
        }
        let problem = Problem::new(&self)?;
        let models = problem.cases.iter().map(|case| &case.model).chain([&self.model]);
        let files = ResultFiles::claim(&self.files, &["html", "svg", "json", "toml"], models)?;

        let mut trials = Trials::new(&problem, &mut self.on_progress);
        let starts = problem.starts(self.starts);
        let outcome = match problem.is_least_squares {
            true => estimation::estimate(&mut trials, &starts),
            false => tuning::tune(&mut trials, &starts),
        };
        let mut fitted = match (outcome, &trials.best) {
            (Err(error), Some(best)) if error.kind() == ErrorKind::Interrupted => {
                let mut fitted = Fitted::at(&problem, &best.point, best.value);
                fitted.add_objection(
                    FitVerdict::Interrupted,
                    "These are the best values so far.".to_owned(),
                );
                fitted
            }
            (outcome, _) => outcome?,
        };
        fitted.runs = trials.runs;
        fitted.notes = trials.notes();
        files.write(&fitted)?;
        Ok(fitted)
    }
}

impl Model {
    /// Minimises a metric over the `free` parameters. [`Fit`] has more options.
    pub fn fit(&self, free: &[&str], metric: &str, settings: &Settings) -> Result<Fitted> {
        free.iter()
            .fold(Fit::new(self, settings), |fit, name| fit.free(name))
            .metric(metric)
            .finish()
    }
}
