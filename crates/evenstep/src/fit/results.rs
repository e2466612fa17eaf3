//! What a fit hands to its user, and its forms as text, as JSON and as a page.

use std::fmt;
use std::path::Path;

use evenstep_diagnostics::{Error, Result, counted, listed, printable, rounded};
use evenstep_report::{Chart, Report, Table, Tone};
use serde_json::{Map, Value, json};

use super::model_text;
use super::problem::Problem;
use super::trials::{Purpose, Trials};
use crate::model::Model;
use crate::output::Writable;
use crate::report::title_of;
use crate::settings::Settings;

/// A step may change a result by this part, as in `check`.
pub const STEP_TOLERANCE: f64 = 1e-3;
/// Two searches have found the same minimum if their metrics agree to this part.
const SAME_MINIMUM: f64 = 1e-6;
/// A change of a metric under this part of it is rounding.
const ROUNDING: f64 = 1e-12;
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
    /// As it was given, and in the first of the scenarios that were fitted.
    model: Model,
    first_case: Model,
    settings: Settings,
}

/// Whether a large change of one unknown changes the metric from its `value` at a `point`.
pub fn has_effect(trials: &mut Trials, point: &[f64], value: f64, place: usize) -> Result<bool> {
    let unknown = &trials.problem.unknowns[place];
    let size = point[place].abs().max(unknown.typical());
    let moved = [-0.5, 1.0].map(|part| {
        let mut moved = point.to_vec();
        moved[place] = unknown.clamp(point[place] + part * size);
        moved
    });
    let is_same = |other: f64| (other - value).abs() <= ROUNDING * value.abs();
    let found = trials.run(&moved, Purpose::Search)?;
    Ok(!found.iter().all(|trial| trial.as_ref().is_ok_and(|score| is_same(score.value))))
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
            first_case: problem.cases[0].model.clone(),
            settings: problem.settings.clone(),
        }
    }

    /// The place of the first of some metrics that is as low as any.
    pub(super) fn best_of(values: &[f64]) -> usize {
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        values.iter().position(|value| value - least <= SAME_MINIMUM * least.abs()).unwrap_or(0)
    }

    pub(super) fn object(&mut self, verdict: FitVerdict, sentence: String) {
        self.verdict = self.verdict.max(verdict);
        self.converged = self.verdict <= FitVerdict::Indistinct;
        self.remarks.push(printable(&sentence));
    }

    /// `endings` are the metrics at which the searches from all starts ended.
    pub(super) fn judge_search(&mut self, trials: &Trials, has_converged: bool, endings: &[f64]) {
        if !has_converged {
            let sentence =
                "The search did not come to rest. Start it from better values, or give bounds.";
            self.object(FitVerdict::NotConverged, sentence.to_owned());
        }
        let bounded = self.parameters.iter().filter(|estimate| estimate.on_bound);
        let bounded =
            Vec::from_iter(bounded.map(|it| format!("`{}` = {}", it.name, rounded(it.value, 6))));
        if !bounded.is_empty() {
            let sentence = format!(
                "It ends on a bound, with {}. Widen that bound, or set the value and fit the rest.",
                listed(bounded),
            );
            self.object(FitVerdict::OnBound, sentence);
        }
        if endings.len() > 1 {
            let is_as_low = |&&ending: &&f64| Fitted::best_of(&[ending, self.metric]) == 0;
            let reached = endings.iter().filter(is_as_low).count();
            self.remarks.push(format!("Of {} searches, {reached} ended this low.", endings.len()));
        }
        self.remarks.extend(trials.failures());
    }

    pub(super) fn object_to_no_effect(&mut self, place: usize) {
        let name = &self.parameters[place].name;
        let sentence = format!(
            "The metric does not depend on `{name}`, so its value means nothing. Do not free it."
        );
        self.object(FitVerdict::NoEffect, sentence);
    }

    pub(super) fn object_to_indistinct(&mut self, places: impl Iterator<Item = usize>) {
        let names =
            Vec::from_iter(places.map(|place| format!("`{}`", self.parameters[place].name)));
        let sentence = match &names[..] {
            [only] => {
                format!("The metric is level around this value of {only}, so others do as well.")
            }
            _ => format!(
                "The metric cannot tell {} apart, since a change of one can be undone by the rest. Free one fewer.",
                listed(names),
            ),
        };
        self.object(FitVerdict::Indistinct, sentence);
    }

    pub(super) fn object_to_step(&mut self, finding: &str) {
        self.object(FitVerdict::Biased, format!("{finding}. Fit again with a shorter `--dt`."));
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
        let first = self.first_metric.map(|first| format!(", down from {}", rounded(first, 6)));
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
        let notes = self.notes.iter().map(|note| format!("Note: {note}."));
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
        model_text::with_parameters(&self.first_case, &self.settings(), path)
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
