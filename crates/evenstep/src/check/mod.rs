//! `check`: whether a step can be trusted, and which one can. `docs/check.md` has the methods.
//!
//! A *pass* steps the run beside three refinements of it, with the step divided by 1, 2 and 5.
//! Their differences give the run's error, by Richardson extrapolation. The finest run is the
//! *reference*. It also shows where to linearise the model for its stability limit, and what all
//! the runs may have stepped over.
//!
//! The modules are layers, lowest first:
//!
//! 1. Plain data and arithmetic: `case`, `columns`, `extent`, `difference`, `oscillation`,
//!    `metric_misses`, `stability`, `reason` and `assessment`.
//! 2. What all runs of one model share: `study`, and on it `scale`, `outputs`, `round`, `path_watch`,
//!    `unresolved` and `stability_watch`.
//! 3. One run, `refined_run`, and what reads its rows: `energy`, `stiffest`, `swings`, `plots`
//!    and `details`.
//! 4. Several runs side by side: `pairwise` and `pass`, and on those `estimate`, `second_opinion`
//!    and `chaos`.
//! 5. Decisions: `accuracy`, `advice` and `judgement`, and for `test`, `metric_errors`.
//! 6. What the user sees: `words`, `json`, `charts`, `page`, `warning`, `remedy` and `compare`.
//!
//! To follow a check, start at `Judgement::reach`.

mod accuracy;
mod advice;
mod assessment;
mod case;
mod chaos;
mod charts;
mod columns;
mod compare;
mod details;
mod difference;
mod energy;
mod estimate;
mod extent;
mod json;
mod judgement;
mod metric_errors;
mod metric_misses;
mod oscillation;
mod outputs;
mod page;
mod pairwise;
mod pass;
mod path_watch;
mod plots;
mod reason;
mod refined_run;
mod remedy;
mod round;
mod scale;
mod second_opinion;
mod stability;
mod stability_watch;
mod stiffest;
mod study;
mod swings;
mod unresolved;
mod warning;
mod words;

use std::ops::ControlFlow;
use std::path::PathBuf;

use accuracy::Outcome;
pub use assessment::{
    Assessment, EnergyAssessment, EnergyVariation, OutputAccuracy, StateAccuracy, Trial, Verdict,
};
pub(crate) use case::Case;
pub use compare::{Compare, Comparison, ComparisonEntry, EntryStatus};
use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, Result};
use judgement::Judgement;
pub(crate) use metric_errors::MetricError;
use reason::InconclusiveReason;
pub use remedy::advised;
pub(crate) use stability_watch::StabilityWatch;
pub(crate) use study::DEFAULT_TOLERANCE;
use study::Study;
pub use warning::warning;

use crate::model::Model;
use crate::output::{claim_outputs, extension_of, is_report};
use crate::report;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback, Simulation};

/// The default budget is the greater of this many runs of the model and `BUDGET_OPERATIONS`.
const BUDGET_RUNS: f64 = 100.0;
/// Arithmetic operations that take some seconds.
const BUDGET_OPERATIONS: f64 = 1.5e10;

/// Finds whether a model's step can be trusted, in memory that does not grow with the run.
///
/// ```
/// # use evenstep::{Check, Model, Settings, Verdict};
/// let model = Model::parse("run = { dt = 0.1, duration = 50 }\nsystem.equations = \"x'' = -x\\nx(0) = 1\"")?;
/// let assessment = Check::new(&model, &Settings::new()).tolerance(1e-4).finish()?;
/// assert_eq!((assessment.verdict, assessment.stable_dt), (Verdict::Inaccurate, Some(2.0)));
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish`"]
pub struct Check<'a> {
    model: Model,
    settings: Settings,
    tolerance: f64,
    budget: Option<f64>,
    advises: bool,
    is_for_test: bool,
    files: Vec<PathBuf>,
    on_progress: ProgressCallback<'a>,
}

impl<'a> Check<'a> {
    /// Of the run that these settings describe.
    pub fn new(model: &Model, settings: &Settings) -> Check<'a> {
        Check {
            model: model.clone(),
            settings: settings.clone(),
            tolerance: DEFAULT_TOLERANCE,
            budget: None,
            advises: true,
            is_for_test: false,
            files: Vec::new(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// The largest error that is trusted, as a part of a state's span, in place of 0.001.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Check { tolerance, ..self }
    }

    /// The most work, in runs of the model, after which it starts no finer pass. The first takes 8.
    /// By default it is 100, or more for a model that runs in milliseconds.
    pub fn budget(self, runs: f64) -> Self {
        Check { budget: Some(runs), ..self }
    }

    /// Judges the step, and searches for no better one. That is several times quicker for a small model.
    pub fn without_advice(self) -> Self {
        Check { advises: false, ..self }
    }

    /// Gives no advice, and measures the errors of the metrics for a test of their limits.
    pub(crate) fn for_test(self) -> Self {
        Check { advises: false, is_for_test: true, ..self }
    }

    /// Writes a page (`.html`), a figure (`.svg`), or the assessment (`.json`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Calls `callback` as each pass goes through the run. If it breaks, the check ends with an error.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Check { on_progress: Box::new(callback), ..self }
    }

    /// Checks. A run that fails is a result, and not an error.
    pub fn finish(self) -> Result<Assessment> {
        // Refuse bad options.
        if !(self.tolerance > 0.0 && self.tolerance < 1.0) {
            let help = "it is a part of each state's span: give one between 0 and 1, such as 1e-3";
            return Err(Error::input(format!("the tolerance is {:?}", self.tolerance), help));
        }
        if let Some(runs) = self.budget.filter(|runs| *runs <= 0.0 || runs.is_nan()) {
            return Err(Error::input(
                format!("the budget is {runs:?}"),
                "give a number of runs, such as 1000",
            ));
        }

        // Set up the study of the run that was asked for.
        let simulation = self.model.start(&self.settings)?;
        let mut study = Study::new(&simulation)?;
        let mut notes = simulation.notes().to_vec();
        notes.extend(self.model.contents.diagram.unrefined_notes());
        if study.case.steps == 0 {
            return Err(Error::input("the run has no steps to check", "give it a duration"));
        }
        study.tolerance = self.tolerance;
        study.advises = self.advises;
        study.is_for_test = self.is_for_test;
        study.on_progress = self.on_progress;
        study.is_plotted = self.files.iter().any(|path| is_report(path));
        study.budget = self
            .budget
            .map_or(BUDGET_OPERATIONS.max(BUDGET_RUNS * study.cost(&study.case)), |runs| {
                runs * study.cost(&study.case)
            });

        // Claim the outputs before the work, so that a bad path costs no time.
        if let Some(path) =
            self.files.iter().find(|path| !is_report(path) && extension_of(path) != "json")
        {
            let message = format!("cannot tell what format to write to {}", path.display());
            return Err(Error::input(message, "end the name with .html, .svg or .json"));
        }
        let _claims = claim_outputs(&self.model, &self.files)?;

        // Check.
        let (judgement, assessment) = assess(&mut study, simulation)?;
        let assessment = Assessment { notes: [notes, assessment.notes].concat(), ..assessment };

        // Write the outputs.
        let report = study
            .is_plotted
            .then(|| page::report(&mut study, judgement.as_ref(), &assessment))
            .transpose()?;
        for path in &self.files {
            match report.as_ref().filter(|_| is_report(path)) {
                Some(report) => report::write(path, report)?,
                None => Replacement::write_whole(path, (assessment.to_json() + "\n").as_bytes())?,
            }
        }
        Ok(assessment)
    }
}

/// Judges the step and puts the result in words. A model with no states has no judgement.
fn assess(study: &mut Study, simulation: Simulation) -> Result<(Option<Judgement>, Assessment)> {
    if study.columns.states == 0 {
        let reason = words::reason(&InconclusiveReason::NoPlant);
        let sentences = vec![
            words::not_known(study, &reason),
            "To test its blocks, add a [system] for them to act on.".to_owned(),
        ];
        return Ok((
            None,
            Assessment { reason: Some(reason), sentences, ..Assessment::blank(study) },
        ));
    }
    study.linearise_start(&simulation)?;
    drop(simulation);
    let judgement = Judgement::reach(study)?;
    let mut assessment = judgement.assessment(study);
    if let (Verdict::Inconclusive, Outcome::Inconclusive(reason)) =
        (judgement.verdict, &judgement.accuracy.outcome)
    {
        assessment.reason = Some(words::reason(reason));
    }
    if study.is_for_test {
        assessment.metric_errors = metric_errors::of(study, &judgement)?;
    }
    assessment.sentences = words::sentences(study, &judgement, &assessment);
    Ok((Some(judgement), assessment))
}

impl Model {
    /// Finds whether the step can be trusted. [`Check`] has more options.
    pub fn check(&self, settings: &Settings) -> Result<Assessment> {
        Check::new(self, settings).finish()
    }
}
