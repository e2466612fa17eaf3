//! Runs one scenario, and weighs each requirement's margin against the error of its metric.

use std::ops::ControlFlow;
use std::time::Instant;

use evenstep_diagnostics::{Error, ErrorKind, Result, rounded};

use super::errors::metric_errors;
use super::results::{Finding, Outcome, TestCase};
use crate::check::MetricError;
use crate::file::Cursor;
use crate::model::Model;
use crate::requirement::Requirement;
use crate::run::{Run, Summary};
use crate::settings::Settings;
use crate::simulation::Progress;

/// An error is only estimated, so a margin must be this many times as large to settle an outcome.
const SAFETY: f64 = 2.0;

pub type OnProgress<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

pub fn case(model: &Model, settings: &Settings, on_progress: OnProgress) -> Result<TestCase> {
    let began = Instant::now();
    let source = &model.contents.source;
    let mut case = TestCase {
        model: source.path.as_ref().map_or("model".to_owned(), |path| path.display().to_string()),
        scenario: source.scenario.clone(),
        findings: Vec::new(),
        failure: None,
        notes: Vec::new(),
        seconds: 0.0,
    };
    match run_and_check(&mut case, model, settings, on_progress) {
        Err(error) if matches!(error.kind(), ErrorKind::BadInput | ErrorKind::Interrupted) => {
            return Err(error);
        }
        Err(error) => case.failure = Some(format!("{}; {}", error.message(), error.help())),
        Ok(()) => {}
    }
    Ok(TestCase { seconds: began.elapsed().as_secs_f64(), ..case })
}

fn run_and_check(
    case: &mut TestCase,
    model: &Model,
    settings: &Settings,
    on_progress: OnProgress,
) -> Result<()> {
    let simulation = model.start(settings)?;
    let model = simulation.model.clone();
    let parameters = simulation.parameters.clone();
    case.notes = simulation.notes().to_vec();
    case.notes.extend(model.contents.diagram.unrefined_notes());
    let summary = Run::new(simulation)?.on_progress(&mut *on_progress).finish()?;
    if summary.interrupted {
        return Err(Error::interrupted());
    }
    case.notes.extend(summary.warnings.iter().cloned());
    case.notes.extend(windows_past_the_end(&model, &parameters, &summary)?);

    let errors = metric_errors(&model, settings, &summary, on_progress)?;
    let metrics = model.contents.diagram.metrics.iter().zip(errors);
    let errors = metrics.filter(|(metric, _)| metric.is_required()).map(|(_, error)| error);
    case.findings = summary.requirements.into_iter().zip(errors).map(finding).collect();
    Ok(())
}

/// A note for each required metric that asks for a time which the run does not reach.
fn windows_past_the_end(
    model: &Model,
    parameters: &[f64],
    summary: &Summary,
) -> Result<Vec<String>> {
    let root = Cursor::new(&model.contents.source);
    let mut notes = Vec::new();
    for metric in model.contents.diagram.metrics.iter().filter(|metric| metric.is_required()) {
        let window = metric.window(&root, &[parameters.to_vec()])?;
        if let Some(time) = window.to.or(window.from).filter(|&time| time > summary.time) {
            let time = rounded(time, 9);
            let end = rounded(summary.time, 9);
            notes.push(format!("`{}` asks for t = {time}, but the run ends at {end}", metric.name));
        }
    }
    Ok(notes)
}

fn finding((requirement, error): (Requirement, MetricError)) -> Finding {
    let margin = requirement.limits.margin(requirement.value);
    if margin.is_nan() {
        let reason = "it has no value, so it had nothing to count, did not settle, or met a NaN";
        let reason = Some(reason.to_owned());
        return Finding { requirement, error: None, outcome: Outcome::Fails, reason };
    }
    match error {
        MetricError::Unknown(why) => {
            let reason = Some(format!("its error is not known, because {why}"));
            Finding { requirement, error: None, outcome: Outcome::Doubtful, reason }
        }
        MetricError::About(error) => {
            let outcome = match (margin.abs() >= SAFETY * error, requirement.holds()) {
                (false, _) => Outcome::Doubtful,
                (true, true) => Outcome::Holds,
                (true, false) => Outcome::Fails,
            };
            Finding { requirement, error: Some(error), outcome, reason: None }
        }
    }
}
