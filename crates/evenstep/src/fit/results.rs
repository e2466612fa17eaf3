//! What a fit hands to its user, and its forms as text, as JSON and as a page.

use std::fmt;
use std::path::Path;

use evenstep_diagnostics::{Error, Result, counted, listed, printable, rounded};
use evenstep_report::{Chart, Report, Table, Tone};
use serde_json::{Map, Value, json};

use super::problem::Problem;
use crate::model::Model;
use crate::output::{Writable, model_text};
use crate::report::{note_sentence, title_of};
use crate::settings::Settings;

/// The most unknowns whose correlations are on the page.
const MOST_CORRELATIONS: usize = 12;

/// How a fit ended. Where several apply, it is the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FitVerdict {
    /// It found a minimum inside the bounds, which settles every parameter whatever the step.
    Fitted,
    /// The step's own error moves the minimum.
    Biased,
    /// Some combination of the parameters leaves the metric as it is.
    Indistinct,
    /// A parameter is on one of its bounds.
    OnBound,
    /// The metric does not depend on a parameter.
    NoEffect,
    /// The search did not come to rest.
    NotConverged,
    /// It was stopped, and has the best values so far.
    Interrupted,
}

impl fmt::Display for FitVerdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            FitVerdict::Fitted => "fitted",
            FitVerdict::Biased => "biased",
            FitVerdict::Indistinct => "indistinct",
            FitVerdict::OnBound => "on a bound",
            FitVerdict::NoEffect => "no effect",
            FitVerdict::NotConverged => "not converged",
            FitVerdict::Interrupted => "interrupted",
        })
    }
}

/// One parameter, or one element of a vector. What is optional is known only for least squares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// As in `K[0]`, for an element.
    pub name: String,
    /// The best that was found.
    pub value: f64,
    /// Whether that is one of its bounds.
    pub on_bound: bool,
    /// Its standard deviation, if the residuals are independent.
    pub deviation: Option<f64>,
    /// Likewise, allowing for their correlation. It is never the smaller.
    pub deviation_correlated: Option<f64>,
    /// With each of the fit's parameters, in order.
    pub correlations: Vec<Option<f64>>,
    /// How much of the value is due to the step's own error.
    pub step_bias: Option<f64>,
}

/// What a [`Fit`](crate::Fit) found. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// Anything but [`FitVerdict::Fitted`] is explained in the remarks.
    pub verdict: FitVerdict,
    /// Whether it came to rest at a minimum inside the bounds, with every parameter having an effect.
    pub converged: bool,
    /// The metric's value there.
    pub metric: f64,
    /// In the order in which they were freed.
    pub parameters: Vec<Estimate>,
    /// For least squares, the number of residuals.
    pub samples: Option<usize>,
    /// How many runs it took.
    pub runs: u64,
    /// Sentences on what is wrong or doubtful.
    pub remarks: Vec<String>,
    /// What the user should be told about how the model was read, and about its run.
    pub notes: Vec<String>,
    pub(super) first_metric: Option<f64>,
    pub(super) charts: Vec<Chart>,
    metric_names: Vec<String>,
    /// As it was given, and in each of the scenarios that were fitted.
    model: Model,
    cases: Vec<Model>,
    settings: Settings,
}

impl Fitted {
    /// With nothing yet against it.
    pub(super) fn at(problem: &Problem, point: &[f64], metric: f64) -> Fitted {
        let estimates = problem.unknowns.iter().zip(point).map(|(unknown, &value)| Estimate {
            name: unknown.name.clone(),
            value,
            on_bound: value <= unknown.least || value >= unknown.greatest,
            deviation: None,
            deviation_correlated: None,
            correlations: vec![None; point.len()],
            step_bias: None,
        });
        Fitted {
            verdict: FitVerdict::Fitted,
            converged: true,
            metric,
            parameters: estimates.collect(),
            samples: None,
            runs: 0,
            remarks: Vec::new(),
            notes: Vec::new(),
            first_metric: None,
            charts: Vec::new(),
            metric_names: problem.metric_names.clone(),
            model: problem.model.clone(),
            cases: problem.cases.iter().map(|case| case.model.clone()).collect(),
            settings: problem.settings.clone(),
        }
    }

    /// The value of one of its parameters.
    pub fn get(&self, name: &str) -> Result<f64> {
        let names = self.parameters.iter().map(|estimate| estimate.name.as_str());
        let found = self.parameters.iter().find(|estimate| estimate.name == name);
        found
            .map(|estimate| estimate.value)
            .ok_or_else(|| Error::unknown("free parameter", name, names))
    }

    /// The settings that it was given, with the fitted values.
    pub fn settings(&self) -> Settings {
        self.parameters
            .iter()
            .fold(self.settings.clone(), |settings, it| settings.set(&it.name, it.value))
    }

    /// One JSON object, in which what is not known is null.
    pub fn to_json(&self) -> String {
        let by_name = |values: &mut dyn Iterator<Item = Value>| {
            Value::Object(Map::from_iter(
                self.parameters.iter().map(|it| it.name.clone()).zip(values),
            ))
        };
        let mut estimates = self.parameters.iter().map(|estimate| {
            json!({
                "value": estimate.value,
                "on_bound": estimate.on_bound,
                "deviation": estimate.deviation,
                "deviation_correlated": estimate.deviation_correlated,
                "correlations": by_name(&mut estimate.correlations.iter().map(|it| json!(it))),
                "step_bias": estimate.step_bias,
            })
        });
        json!({
            "verdict": self.verdict.to_string(),
            "converged": self.converged,
            "metric": self.metric,
            "parameters": by_name(&mut estimates),
            "samples": self.samples,
            "runs": self.runs,
            "remarks": self.remarks,
        })
        .to_string()
    }

    /// As in "`error` is 0.313, over 571 samples, after 60 runs."
    fn outcome(&self) -> String {
        let names = listed(self.metric_names.iter().map(|name| format!("`{}`", printable(name))));
        let subject =
            if self.metric_names.len() > 1 { format!("the joint RMS of {names}") } else { names };
        let samples = self.samples.map(|count| format!(" over {}", counted(count, "sample")));
        let first = self
            .first_metric
            .filter(|&first| first > self.metric)
            .map(|first| format!(", down from {}", rounded(first, 6)));
        let detail = samples.or(first).unwrap_or_default();
        format!(
            "{subject} is {}{detail}, after {}.",
            rounded(self.metric, 6),
            counted(self.runs as usize, "run")
        )
    }

    fn table(&self) -> Table {
        let columns = ["parameter", "value", "deviation", "if correlated", "step's bias"];
        let shown = if self.samples.is_some() { columns.len() } else { 2 };
        let row = |estimate: &Estimate| {
            let sizes = [estimate.deviation, estimate.deviation_correlated, estimate.step_bias];
            let sizes = sizes.map(|size| size.map_or("-".to_owned(), |size| rounded(size, 2)));
            [printable(&estimate.name), rounded(estimate.value, 7)]
                .into_iter()
                .chain(sizes)
                .take(shown)
                .collect()
        };
        Table {
            title: "Parameters".to_owned(),
            columns: columns[..shown].iter().map(|&column| column.to_owned()).collect(),
            rows: self.parameters.iter().map(row).collect(),
        }
    }

    fn correlation_table(&self) -> Option<Table> {
        let row = |estimate: &Estimate| {
            let cells = estimate
                .correlations
                .iter()
                .map(|it| it.map_or("-".to_owned(), |it| format!("{it:.3}")));
            [estimate.name.clone()].into_iter().chain(cells).collect()
        };
        let names = self.parameters.iter().map(|estimate| estimate.name.clone());
        (self.samples.is_some() && (2..=MOST_CORRELATIONS).contains(&self.parameters.len())).then(
            || Table {
                title: "Correlations".to_owned(),
                columns: [String::new()].into_iter().chain(names).collect(),
                rows: self.parameters.iter().map(row).collect(),
            },
        )
    }
}

impl Writable for Fitted {
    fn json(&self) -> String {
        self.to_json()
    }

    fn report(&self) -> Report {
        let tone = match self.verdict {
            FitVerdict::Fitted => Tone::Good,
            FitVerdict::NoEffect | FitVerdict::NotConverged => Tone::Bad,
            _ => Tone::Doubtful,
        };
        let notes = self.notes.iter().map(note_sentence);
        Report {
            title: title_of(&self.model),
            subtitle: "Fit".to_owned(),
            verdict: Some((tone, self.verdict.to_string())),
            answer: Some(self.outcome()),
            sentences: self.remarks.iter().cloned().chain(notes).collect(),
            tables: [self.table()].into_iter().chain(self.correlation_table()).collect(),
            charts: self.charts.clone(),
            ..Report::default()
        }
    }

    fn model_text(&self, path: &Path) -> Result<String> {
        model_text::with_parameters(&self.cases, &self.settings(), path)
    }
}

impl fmt::Display for Fitted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {}\n\n{}",
            self.verdict,
            self.outcome(),
            self.table().to_string().trim_end()
        )?;
        if !self.remarks.is_empty() {
            write!(f, "\n\n{}", self.remarks.join("\n"))?;
        }
        Ok(())
    }
}
