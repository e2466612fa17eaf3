//! Refines a run until its error is known well enough to judge it.
//!
//! Each round takes a `Pass`, turns it into `Estimates`, and either decides or takes a finer pass,
//! until the budget runs out.

use evenstep_diagnostics::Result;

use super::case::{Case, REFINEMENTS};
use super::chaos::Sensitivity;
use super::estimate::{Estimates, RoundingError, SATURATED};
use super::pass::{Failure, Pass};
use super::reason::InconclusiveReason;
use super::second_opinion;
use super::study::Study;

const MAX_PASSES: usize = 8;
/// A pass that costs more than was foreseen is dropped once the work reaches this multiple of the budget.
const OVERRUN: f64 = 1.25;
/// The least factor by which each pass is finer than the one before.
const REFINEMENT_GROWTH: u64 = 3;
/// If the error's upper bound is within this many tolerances, no finer pass is taken to settle the
/// matter. A shorter step is the cheaper answer.
const NEAR_TOLERANCE: f64 = 1.1;
/// An error of this part of the tolerance leaves room for a poor estimate.
const WELL_WITHIN: f64 = 0.3;
/// If the two finest runs differ by less than this part of the scale, neither has blown up.
const AGREEMENT: f64 = 0.02;

/// What the error alone says of a step. `Judgement` adds stability to make the verdict.
#[derive(Clone, Debug)]
pub enum Outcome {
    Trusted,
    Inaccurate,
    Chaotic,
    Inconclusive(InconclusiveReason),
}

impl Outcome {
    /// For a motion in which the least difference grows.
    pub fn of_sensitive(study: &Study, sensitivity: &Sensitivity) -> Outcome {
        match study.model.contents.diagram.rounding_sensors().next() {
            Some(sensor) if sensitivity.is_from_rounding => {
                Outcome::Inconclusive(InconclusiveReason::Quantised(sensor.to_owned()))
            }
            _ => Outcome::Chaotic,
        }
    }
}

pub struct Accuracy {
    pub outcome: Outcome,
    pub estimates: Estimates,
    /// The last and finest pass.
    pub pass: Pass,
    /// Present if the motion was tested for chaos.
    pub sensitivity: Option<Sensitivity>,
}

impl Accuracy {
    /// Measures the error of `case`. A thorough measurement is for the run that the user asked
    /// about. Any other is for the search for a step, and stops as soon as the step is seen to be
    /// too long. It is `None` if the budget ends during its first pass.
    pub fn measure(study: &mut Study, case: &Case, is_thorough: bool) -> Result<Option<Accuracy>> {
        let stable = if is_thorough { stable_refinement(study, case) } else { 1 };
        let mut first = if study.affords(Pass::cost(study, case, stable)) { stable } else { 1 };
        let mut sensitivity = None;
        let mut failed_at = None;
        let mut passes = 0;
        let mut latest = None;
        loop {
            // Take a pass, and see whether it decides.
            let budget =
                if is_thorough && passes == 0 { f64::INFINITY } else { OVERRUN * study.budget };
            let Some(mut pass) = Pass::take_within(study, case, first, is_thorough, budget)? else {
                return Ok(latest);
            };
            let mut estimates = Estimates::new(study, case, &pass);
            second_opinion::add_missed_impulses(study, case, &pass, &mut estimates)?;
            estimates.widen_irregular_bounds(case.method);
            if matches!(decide(study, &estimates, &pass, is_thorough), Some(Outcome::Trusted))
                && !estimates.all.is_against_exact
            {
                second_opinion::confirm(study, case, &mut pass, &mut estimates, is_thorough)?;
            }
            let finest = Case {
                dt: case.dt.divided_by(pass.reference_refinement())?,
                steps: case.steps.saturating_mul(pass.reference_refinement()),
                ..*case
            };
            let is_stable = pass.failures.reference.is_none()
                && estimates.all.fine_difference < AGREEMENT
                || !study.stability.doubles(&finest);
            let mut outcome = decide(study, &estimates, &pass, is_thorough);

            // A reference that fails at the same time in two passes shows a fault in the model.
            // Finest runs that disagree although they are stable may show chaos.
            if let Some(Failure { time, error }) = &pass.failures.reference {
                let since = time - study.start();
                let is_same = failed_at
                    .replace(since)
                    .is_some_and(|before: f64| (before - since).abs() < 0.1 * since);
                outcome = (is_same && is_stable).then(|| {
                    Outcome::Inconclusive(InconclusiveReason::FailsAtAnyStep {
                        time: *time,
                        message: error.message().to_owned(),
                    })
                });
            } else if is_thorough
                && is_stable
                && sensitivity.is_none()
                && estimates.can_show_chaos()
                && (study.tolerance..10.0).contains(&estimates.all.fine_difference)
            {
                let found = sensitivity.insert(Sensitivity::measure(study, case, &pass)?);
                outcome = if found.outgrows_tolerance {
                    Some(Outcome::of_sensitive(study, found))
                } else {
                    outcome
                };
            }
            passes += 1;
            // Choose the next refinement. Modes from a run that blew up may ask for any, so they
            // count only up to a factor of 10.
            let mut next = (REFINEMENT_GROWTH * first).max(if is_stable {
                0
            } else {
                stable_refinement(study, case).min(10 * first)
            });
            let needed = estimates.needed_refinement();
            next = next.max((needed / REFINEMENTS[2] as f64).ceil().min(1e15) as u64);

            // An error that follows no power of the step is extrapolated poorly. So if it is not well
            // within the tolerance, a finer pass must confirm it.
            let all = estimates.all;
            let needs_confirming = passes == 1
                && matches!(outcome, Some(Outcome::Trusted))
                && !all.is_against_exact
                && !all.is_regular(case.method)
                && all.upper_bound > WELL_WITHIN * study.tolerance;

            // Refine again if nothing is decided, and a finer pass can both help and be afforded.
            let is_rounding =
                estimates.all.fine_difference < 1e-12 && estimates.unresolved.is_empty();
            let goes_on = (outcome.is_none() || needs_confirming)
                && passes < MAX_PASSES
                && !is_rounding
                && study.affords(Pass::cost(study, case, next));
            let outcome = outcome.unwrap_or_else(|| fallback_outcome(study, &estimates, &pass));
            latest = Some(Accuracy { outcome, estimates, pass, sensitivity });
            if !goes_on {
                return Ok(latest);
            }
            first = next;
        }
    }
}

/// The least refinement at which the known modes are stable, with a margin of 20%. It is 1 if they
/// already are, or if no step is stable.
pub fn stable_refinement(study: &Study, case: &Case) -> u64 {
    let dt = case.dt.to_f64();
    let limit = study
        .stability
        .limit(case.method, dt)
        .filter(|limit| limit.dt > 0.0 && study.stability.doubles(case));
    limit.map_or(1, |limit| (1.2 * dt / limit.dt).ceil().min(1e15) as u64)
}

/// The outcome that this pass proves, or `None` if a finer reference is needed.
fn decide(study: &Study, estimates: &Estimates, pass: &Pass, is_thorough: bool) -> Option<Outcome> {
    let Estimates { all, unresolved, mismatch, tree_error, .. } = estimates;
    let tolerance = study.tolerance;

    // The refinements agree with the run, and only `[exact]` does not.
    if let Some(mismatch) = mismatch
        && mismatch.error_without_exact <= tolerance
        && all.error > tolerance
    {
        return Some(Outcome::Inconclusive(InconclusiveReason::Exact(mismatch.signal.clone())));
    }
    // Rounding may outgrow the tolerance, and finer runs only round more often.
    let RoundingError { size: rounding_error, state } = estimates.rounding_error;
    if rounding_error > 0.5 * tolerance
        && all.difference < rounding_error * pass.reference_refinement() as f64
    {
        return Some(Outcome::Inconclusive(InconclusiveReason::Rounding(
            study.columns.names[state].clone(),
        )));
    }
    if let Some(state) = estimates.vanishing {
        return Some(Outcome::Inconclusive(InconclusiveReason::Vanishing(
            study.columns.names[state].clone(),
        )));
    }
    // The tree errs differently in each run, and no step would make them agree any better.
    if all.upper_bound + tree_error > tolerance
        && all.difference < tolerance.max(3.0 * tree_error)
        && all.error - tree_error < tolerance
        && *tree_error > 0.2 * tolerance
    {
        return Some(Outcome::Inconclusive(InconclusiveReason::Tree(pass.tree?.relative)));
    }

    // Even the cautious estimate is within the tolerance, or too near it to tell.
    if all.upper_bound + tree_error <= tolerance && unresolved.is_empty() {
        return Some(Outcome::Trusted);
    }
    if unresolved.is_empty()
        && all.error <= tolerance
        && all.upper_bound <= NEAR_TOLERANCE * tolerance
    {
        return Some(Outcome::Inconclusive(InconclusiveReason::TooClose));
    }

    // The error is over the tolerance. A thorough check also wants to know its size.
    let is_known = all.reference_error <= 0.5 * all.difference
        && all.fine_difference <= SATURATED
        && (unresolved.is_empty() || all.difference > SATURATED);
    (all.error > tolerance && (is_known || !is_thorough)).then_some(Outcome::Inaccurate)
}

/// The outcome when no finer pass will be taken, and `decide` has not settled it.
fn fallback_outcome(
    study: &Study,
    Estimates { all, unresolved, .. }: &Estimates,
    pass: &Pass,
) -> Outcome {
    if pass.failures.reference.is_some() {
        return Outcome::Inconclusive(InconclusiveReason::NotConverging);
    }
    // The run is further from the reference than the reference's own error explains.
    if all.difference - all.fine_difference > study.tolerance
        || all.difference > 10.0 * study.tolerance
    {
        return Outcome::Inaccurate;
    }
    let hardest = unresolved.iter().max_by(|a, b| a.refinement.total_cmp(&b.refinement));
    Outcome::Inconclusive(match hardest {
        Some(unresolved) => unresolved.reason.clone(),
        None if all.reference_error <= 0.5 * all.difference => InconclusiveReason::TooClose,
        None => InconclusiveReason::NotConverging,
    })
}
