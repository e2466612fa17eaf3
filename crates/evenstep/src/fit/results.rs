//! What a fit hands to its user, and its form as JSON.

use std::fmt;

use evenstep_diagnostics::{Error, Result};
use evenstep_report::Chart;
use serde_json::{Map, Value, json};

use super::problem::Problem;
use crate::model::Model;
use crate::settings::Settings;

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
    pub(super) metric_names: Vec<String>,
    /// As it was given, and in each of the scenarios that were fitted.
    pub(super) model: Model,
    pub(super) cases: Vec<Model>,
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
}
