//! Combines a run's accuracy, its stability and the search for a better step into a verdict.
//!
//! `Judgement::reach` is the outline of a whole check.

use evenstep_core::internal::log2;
use evenstep_core::maths;
use evenstep_diagnostics::Result;

use super::accuracy::{Accuracy, Outcome};
use super::advice::Advice;
use super::assessment::{Assessment, OutputAccuracy, StateAccuracy, Verdict};
use super::chaos::Sensitivity;
use super::estimate::SATURATED;
use super::reason::InconclusiveReason;
use super::second_opinion::CHEAP;
use super::stability::{Cause, Limit};
use super::study::Study;

/// The part of the budget that measuring the run's own error may take.
const FOR_ACCURACY: f64 = 0.6;
/// If the step is trusted, the search for a better one may cost only this many runs, if those are not cheap. For
/// comparison, the first pass takes 8, a second opinion up to 4, and the modes and comparisons about 4.
const FOR_TRUSTED_ADVICE: f64 = 6.0;

pub struct Judgement {
    pub verdict: Verdict,
    pub accuracy: Accuracy,
    /// The stability limit of the run's method, if it has one.
    pub limit: Option<Limit>,
    pub advice: Advice,
}

impl Judgement {
    pub fn reach(study: &mut Study) -> Result<Judgement> {
        let case = study.case;
        let budget = study.budget;

        // Measure the run's error.
        study.budget *= FOR_ACCURACY;
        let mut accuracy =
            Accuracy::measure(study, &case, true)?.expect("the first pass is always finished");

        // Find the stability limit.
        let is_past = |limit: &Option<Limit>| {
            limit.as_ref().is_some_and(|limit| case.dt.to_f64() >= limit.dt)
        };
        if accuracy.pass.failures.reference.is_some() {
            // A reference that blew up shows modes that the true motion never has. Use them only if
            // the start does not explain the failure.
            let later = study.stability.samples.split_off(1);
            let fails_at_any_step = matches!(
                accuracy.outcome,
                Outcome::Inconclusive(InconclusiveReason::FailsAtAnyStep { .. })
            );
            if !fails_at_any_step && !is_past(&study.stability.limit(case.method, f64::INFINITY)) {
                study.stability.samples.extend(later);
            }
        }
        let limit = study.stability.limit(case.method, f64::INFINITY);
        let error = accuracy.estimates.all.error;
        let is_sound = accuracy.pass.failures.reference.is_none();
        let is_unstable =
            is_past(&limit) && (error > study.tolerance || study.stability.doubles(&case));

        // Search for a better step, unless no step could help.
        let is_trusted = matches!(accuracy.outcome, Outcome::Trusted) && !is_unstable;
        study.budget = if is_trusted {
            budget.min(study.spent + CHEAP.max(FOR_TRUSTED_ADVICE * study.cost(&case)))
        } else {
            budget
        };
        let advice = match accuracy.outcome {
            Outcome::Chaotic
            | Outcome::Inconclusive(
                InconclusiveReason::FailsAtAnyStep { .. }
                | InconclusiveReason::Exact(_)
                | InconclusiveReason::Quantised(_)
                | InconclusiveReason::Vanishing(_),
            ) => Advice::default(),
            _ if accuracy.estimates.tree_error >= study.tolerance => Advice::default(),
            _ => Advice::seek(study, &accuracy)?,
        };

        // If no step was found, chaos may be why.
        if advice.cheapest.is_none()
            && study.advises
            && !is_unstable
            && is_sound
            && accuracy.estimates.can_show_chaos()
            && matches!(
                accuracy.outcome,
                Outcome::Inaccurate | Outcome::Inconclusive(InconclusiveReason::NotConverging)
            )
        {
            let sensitivity = accuracy
                .sensitivity
                .map_or_else(|| Sensitivity::measure(study, &case, &accuracy.pass), Ok)?;
            accuracy.sensitivity = Some(sensitivity);
            if sensitivity.is_sensitive() {
                accuracy.outcome = Outcome::of_sensitive(study, &sensitivity);
            }
        }

        // The first verdict that applies is given.
        let verdict = match accuracy.outcome {
            Outcome::Inconclusive(InconclusiveReason::FailsAtAnyStep { .. }) => {
                Verdict::Inconclusive
            }
            _ if is_unstable => Verdict::Unstable,
            Outcome::Chaotic => Verdict::Chaotic,
            Outcome::Inconclusive(_) => Verdict::Inconclusive,
            Outcome::Inaccurate => Verdict::Inaccurate,
            Outcome::Trusted => Verdict::Trusted,
        };
        Ok(Judgement { verdict, accuracy, limit, advice })
    }

    /// The findings as numbers. `words` adds the sentences and the reason.
    pub fn assessment(&self, study: &Study) -> Assessment {
        let Accuracy { estimates, pass, outcome, .. } = &self.accuracy;
        let columns = &study.columns;
        let is_chaotic = matches!(outcome, Outcome::Chaotic);
        let has_reference = pass.failures.reference.is_none();
        let mode = self
            .limit
            .as_ref()
            .and_then(|limit| if let Cause::Mode(mode) = &limit.cause { Some(mode) } else { None });
        let has_unresolved =
            self.verdict == Verdict::Inconclusive && !estimates.unresolved.is_empty();
        let energy_balance =
            pass.details.as_ref().and_then(|details| details.energy_balance.as_ref());
        Assessment {
            verdict: self.verdict,
            error: (pass.failures.run.is_some() || (has_reference && !has_unresolved))
                .then_some(estimates.all.error),
            order: estimates
                .all
                .order
                .map(|order| {
                    self.advice.halved.map_or(order, |halved| log2(estimates.all.error / halved))
                })
                .filter(|_| !is_chaotic)
                .map(|order| (100.0 * order).round() / 100.0),
            states: (0..columns.states)
                .filter(|_| has_reference)
                .map(|state| self.state_error(study, state))
                .collect(),
            outputs: (columns.outputs.iter().zip(columns.states..))
                .filter(|_| has_reference)
                .map(|(name, index)| OutputAccuracy {
                    name: name.clone(),
                    absolute: self.absolute_error(index),
                    relative: estimates.states[index].error,
                })
                .collect(),
            exact: columns.names[columns.exact.clone()]
                .iter()
                .cloned()
                .zip(pass.known.iter().map(|known| known.run.worst))
                .collect(),
            stable_dt: self.limit.as_ref().map(|limit| limit.dt),
            limited_by: self.limit.as_ref().map_or(Vec::new(), |_| {
                mode.map_or(vec!["fluid".to_owned()], |mode| mode.participants.names.clone())
            }),
            period: mode.and_then(|mode| mode.period()),
            horizon: self.horizon(study).filter(|_| is_chaotic),
            energy: energy_balance.and_then(|energy_balance| {
                energy_balance.assess(pass.failures.middle.is_none() && has_reference)
            }),
            force_error: pass.tree.map(|tree| tree.relative),
            suggested_dt: self.advice.step.map(|trial| trial.dt),
            cheapest: self.advice.cheapest,
            notes: pass.warnings.clone(),
            ..Assessment::blank(study)
        }
    }

    /// The time until which every state is within the tolerance, unless that is the whole run.
    pub fn horizon(&self, study: &Study) -> Option<f64> {
        let pass = &self.accuracy.pass;
        let dt = study.case.dt.to_f64();
        let states = pass.run_differences()[..study.columns.states].iter().zip(&pass.scales);
        // The difference from the reference is a little less than the error, so use 0.8 of the
        // tolerance.
        let horizons = states.filter_map(|(difference, scale)| {
            difference.within_until(0.8 * study.tolerance * scale, study.start(), dt)
        });
        horizons.reduce(f64::min)
    }

    /// Of a state or an output, in its own units.
    pub fn absolute_error(&self, index: usize) -> f64 {
        let Accuracy { estimates, pass, .. } = &self.accuracy;
        let estimate = estimates.states[index];
        let measured = pass.run_differences()[index].worst;
        match estimate.difference {
            _ if estimate.is_revised => estimate.revised_size,
            // Scale the difference from the reference up to the extrapolated error.
            difference if difference > 0.0 && difference < SATURATED => {
                measured * estimate.error / difference
            }
            _ => measured,
        }
    }

    fn state_error(&self, study: &Study, state: usize) -> StateAccuracy {
        let Accuracy { estimates, pass, outcome, .. } = &self.accuracy;
        let name = &study.columns.names[state];
        let estimate = estimates.states[state];
        let known =
            study.columns.names[study.columns.exact.clone()].iter().position(|known| known == name);

        // Take the phase and amplitude errors of the coordinate in which they matter most.
        let errors = pass
            .details
            .as_ref()
            .filter(|_| !matches!(outcome, Outcome::Chaotic))
            .and_then(|details| details.swings.errors(state, study.case.steps))
            .filter(|_| pass.failures.run.is_none() && !estimate.is_revised);
        // The reference has 1/rᵖ of both errors itself, for a refinement r. Extrapolate to the
        // whole.
        let order = estimate.order.map_or(study.case.method.order().into(), |order| order.max(1.0));
        let whole = (1.0 - maths::pow(pass.reference_refinement() as f64, -order)).recip();

        StateAccuracy {
            name: name.clone(),
            absolute: known.map_or(self.absolute_error(state), |known| pass.known[known].run.worst),
            relative: estimate.error,
            phase: errors.map(|errors| whole * errors.phase),
            amplitude: errors.map(|errors| maths::pow(1.0 + errors.amplitude, whole) - 1.0),
        }
    }
}

impl Assessment {
    /// An inconclusive assessment with no findings.
    pub(super) fn blank(study: &Study) -> Assessment {
        Assessment {
            verdict: Verdict::Inconclusive,
            reason: None,
            method: study.case.method,
            dt: study.case.dt,
            tolerance: study.tolerance,
            error: None,
            order: None,
            states: Vec::new(),
            outputs: Vec::new(),
            exact: Vec::new(),
            stable_dt: None,
            limited_by: Vec::new(),
            period: None,
            horizon: None,
            energy: None,
            force_error: None,
            suggested_dt: None,
            cheapest: None,
            runs: study.spent / study.cost(&study.case),
            notes: Vec::new(),
            metric_errors: Vec::new(),
            sentences: Vec::new(),
        }
    }
}
