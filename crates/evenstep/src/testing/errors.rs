//! Measures how far the step has put each metric off.
//!
//! A check gives most of that. But its finer runs count the same ticks as the run, so for a metric
//! that uses only ticks, one more run looks at what happens between them.

use evenstep_diagnostics::{Error, Result};

use super::judge::OnProgress;
use crate::check::{Check, MetricError};
use crate::diagram::Metric;
use crate::model::Model;
use crate::run::Summary;
use crate::settings::{Probe, Settings};
use crate::simulation::Progress;

/// Into how many parts that run divides each step.
const REFINEMENT: u64 = 8;
/// How many times it reports its progress.
const REPORTS: u64 = 1000;

/// By metric, for the run that has this `summary`.
pub fn metric_errors(
    model: &Model,
    settings: &Settings,
    summary: &Summary,
    on_progress: OnProgress,
) -> Result<Vec<MetricError>> {
    let contents = &model.contents;
    let metrics = &contents.diagram.metrics;
    if summary.steps == 0 {
        return Ok(vec![MetricError::About(0.0); metrics.len()]);
    }
    let is_followed =
        |metric: &Metric| contents.scene().is_none() && metric.follows(contents.system());
    let check = Check::new(model, settings).for_test().on_progress(&mut *on_progress);
    let mut errors = check.finish()?.metric_errors;

    // With no states there is nothing to integrate, but a function of time could still be stepped over.
    if errors.is_empty() {
        let why = "the model has no state for a check to follow; add one, such as `clock' = 1`";
        let of_stateless = |metric| match is_followed(metric) {
            true => MetricError::Unknown(why.to_owned()),
            false => MetricError::About(0.0),
        };
        errors = metrics.iter().map(of_stateless).collect();
    }

    let uses_ticks = |metric: &Metric| metric.at.is_none() && !is_followed(metric);
    let wants_a_look = |(metric, error): (&Metric, &MetricError)| {
        metric.is_required() && uses_ticks(metric) && matches!(error, MetricError::About(_))
    };
    if metrics.iter().zip(&errors).any(wants_a_look) {
        let finer = between_ticks(model, settings, summary, on_progress)?;
        for (number, error) in errors.iter_mut().enumerate() {
            let change = (finer[number] - summary.metrics[number].1).abs();
            match error {
                MetricError::About(size) if uses_ticks(&metrics[number]) => match change.is_nan() {
                    true => {
                        *error = MetricError::Unknown("a finer run gives it no value".to_owned())
                    }
                    false => *size = size.max(change),
                },
                _ => {}
            }
        }
    }
    Ok(errors)
}

/// The metrics of a finer run, in which the blocks keep their rates and the metrics count every step.
fn between_ticks(
    model: &Model,
    settings: &Settings,
    summary: &Summary,
    on_progress: OnProgress,
) -> Result<Vec<f64>> {
    let steps = summary.steps.saturating_mul(REFINEMENT);
    let probe = Probe { scores_each_step: true, ..Probe::of_metrics(REFINEMENT) };
    let settings = settings.clone().refined(summary.dt, summary.steps, probe)?;
    let mut simulation = model.start(&settings)?;
    while simulation.tick() < steps {
        simulation.step(steps.div_ceil(REPORTS).min(steps - simulation.tick()))?;
        if on_progress(Progress { tick: simulation.tick(), steps }).is_break() {
            return Err(Error::interrupted());
        }
    }
    Ok(simulation.metrics())
}
