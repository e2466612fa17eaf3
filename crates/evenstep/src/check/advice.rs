//! Searches for a step that would be trusted, and for the method that needs the least work.
//!
//! Candidates are the `RoundSteps`, which are numbered from the longest down. Each trial measures
//! the error at one, and predicts the next from the method's order.

use std::ops::Range;

use evenstep_core::Method;
use evenstep_core::internal::greatest_distance;
use evenstep_core::maths;
use evenstep_diagnostics::{ErrorKind, Result};

use super::accuracy::{Accuracy, Outcome};
use super::assessment::Trial;
use super::case::{Case, REFINEMENTS};
use super::estimate::{Finding, SATURATED};
use super::pass::Pass;
use super::round::RoundSteps;
use super::study::{FinalState, FinestEnd, Study};

/// The most steps that one search tries.
const MAX_TRIALS: usize = 10;
/// A predicted step aims at this part of the tolerance.
const AIM: f64 = 0.95;
/// Another method is suggested only if it costs at most this part of the best so far.
const SAVING: f64 = 0.75;
/// An explicit method's error of less than this part of the tolerance needs no closer look.
const NEGLIGIBLE: f64 = 0.01;
/// A model is stiff if its step is this many times the stability limit of `rk4`.
const STIFF: f64 = 4.0;

#[derive(Default)]
pub struct Advice {
    /// Every step that was tried.
    pub trials: Vec<Trial>,
    /// The longest trusted step that was found for the run's own method.
    pub step: Option<Trial>,
    /// If none was found, a step that should be trusted, but cost too much to try.
    pub untried: Option<f64>,
    /// The error at half the run's own step, where the refinements could not be relied on to show it.
    pub halved: Option<f64>,
    /// The trusted method and step that cost least.
    pub cheapest: Option<Trial>,
}

impl Advice {
    /// Starts from the `accuracy` of the run that was asked for.
    pub fn seek(study: &mut Study, accuracy: &Accuracy) -> Result<Advice> {
        let case = study.case;
        let budget = study.budget;
        let mut advice = Advice::default();
        let own = advice.record_trial(study, &case, accuracy);
        advice.step = own.is_trusted.then_some(own);
        study.finest_end = finest_end(study, accuracy);
        advice.try_half_step(study, accuracy)?;
        let Some(steps) = RoundSteps::new(study).filter(|_| study.advises) else {
            return Ok(Advice { cheapest: advice.step, ..advice });
        };

        // If the run's step is trusted, search among longer steps; otherwise among shorter ones.
        let guess = next_step(study, &case, accuracy);
        let here = steps.within(own.dt.to_f64());
        let is_round = steps.get(here) == Some(own.dt);
        let first_shorter = here + u32::from(is_round);
        let (bounds, start) = match own.is_trusted {
            true => (0..here, steps.within(guess)),
            false => (first_shorter..u32::MAX, steps.within(guess).max(first_shorter)),
        };
        // Keep some of the budget for the other methods.
        study.budget =
            study.spent + (budget - study.spent) * if own.is_trusted { 1.0 } else { 0.8 };
        // An implicit method's error in a transient that is over within a step falls as that step
        // grows.
        if !own.is_trusted
            && accuracy
                .estimates
                .all
                .order
                .is_some_and(|order| order > f64::from(case.method.order()) + 0.5)
            && own.error < SATURATED
        {
            let longer =
                steps.within(own.dt.to_f64() * own.error / study.tolerance).saturating_sub(1);
            advice.step =
                advice.search(study, &steps, case.method, 0..here.min(longer + 1), longer)?;
        }

        // Search with the run's own method.
        if own.is_trusted || advice.step.is_none() {
            advice.step = advice.search(study, &steps, case.method, bounds, start)?.or(advice.step);
        }
        // Where the error follows no power of the step, a much longer one may do too.
        while let Some(best) = advice.step.map(|step| step.dt.to_f64())
            && let Some(longer) = steps.within(3.99 * best).checked_sub(1)
            && !advice.trials.iter().any(|trial| Some(trial.dt) == steps.get(longer))
            && let Some(step) =
                advice.search(study, &steps, case.method, 0..steps.within(best), longer)?
        {
            advice.step = Some(step);
        }

        // Give the rest of the budget to the other methods.
        let untried = advice.untried.filter(|_| advice.step.is_none());
        study.budget = budget;
        advice.cheapest = advice.step;
        advice.seek_cheapest(study, &steps, own.is_trusted)?;
        Ok(Advice { untried, ..advice })
    }

    /// The refinements are compared only at the run's ticks. At their own they may show far more, as of a
    /// transient that an implicit method passes over. So if the error does not fall as the method's order
    /// says, half the step is checked in its own right.
    fn try_half_step(&mut self, study: &mut Study, accuracy: &Accuracy) -> Result<()> {
        let case = study.case;
        let all = accuracy.estimates.all;

        let half = Case { dt: case.dt.divided_by(2)?, steps: case.steps.saturating_mul(2), ..case };
        if all.order.is_some()
            && !all.is_regular(case.method)
            && all.error.is_finite()
            && (case.method.implicit_stages() > 0 || all.error > NEGLIGIBLE * study.tolerance)
            && study.unrated_block().is_none()
            && study.affords(Pass::cost(study, &half, 1))
            && let Some(accuracy) = Accuracy::measure(study, &half, false)?
        {
            self.halved = Some(self.record_trial(study, &half, &accuracy).error);
        }
        Ok(())
    }

    /// Looks for another method that meets the tolerance with less work. `is_trusted` is the
    /// verdict on the run that was asked for.
    fn seek_cheapest(
        &mut self,
        study: &mut Study,
        steps: &RoundSteps,
        is_trusted: bool,
    ) -> Result<()> {
        let case = study.case;
        let mut others: Vec<Method> = Method::ALL
            .iter()
            .copied()
            .filter(|&method| method != case.method && study.accepts(method))
            .collect();
        // In a stiff model, a method that is stable at the run's own step may be far cheaper.
        let is_stiff =
            !is_trusted && study.stability.limit(Method::Rk4, case.dt.to_f64() / STIFF).is_some();
        // Try first the methods that are likely to be cheap, which narrows the search for the rest.
        others.sort_by_key(|&method| {
            let is_held_back = is_stiff && study.stability.is_unstable(&Case { method, ..case });
            (
                is_held_back,
                study.needs_solve(method),
                method.order().abs_diff(4),
                !method.is_symplectic(),
            )
        });

        // Search each method among the steps at which it would be cheaper than the best so far.
        for method in others {
            let most =
                self.cheapest.map_or(f64::INFINITY, |cheapest| SAVING * cheapest.evaluations);
            let shortest = study.duration.to_f64() * study.evaluations(method) / most;
            let end = if shortest > 0.0 { steps.within(shortest * (1.0 - 1e-6)) } else { u32::MAX };
            let least = if is_stiff || shortest == 0.0 { case.dt.to_f64() } else { 0.0 };
            let start = steps.within(least.max(6.0 * shortest));
            self.cheapest = self.search(study, steps, method, 0..end, start)?.or(self.cheapest);
        }
        Ok(())
    }

    /// Adds a measured case to the trials, and returns it.
    fn record_trial(&mut self, study: &Study, case: &Case, accuracy: &Accuracy) -> Trial {
        let is_trusted = matches!(accuracy.outcome, Outcome::Trusted)
            && !study.stability.is_unstable(case)
            && !misses_finest_end(study, case, &accuracy.pass);
        let evaluations = case.steps as f64 * study.evaluations(case.method);
        let trial = Trial {
            method: case.method,
            dt: case.dt,
            error: accuracy.estimates.all.error,
            evaluations,
            is_trusted,
        };
        self.trials.push(trial);
        trial
    }

    /// The longest trusted step that it finds, among those numbered `first..end`. It starts at
    /// `index`, and each trial narrows that bracket from one side.
    fn search(
        &mut self,
        study: &mut Study,
        steps: &RoundSteps,
        method: Method,
        Range { start: mut first, mut end }: Range<u32>,
        mut index: u32,
    ) -> Result<Option<Trial>> {
        let mut found = None;
        for _ in 0..MAX_TRIALS {
            let case_at = |index: u32| {
                steps
                    .get(index)
                    .filter(|_| index < end)
                    .and_then(|dt| study.case_of(method, dt).ok())
            };

            // Skip the steps that are known to be unstable, and stop at one that costs too much.
            index = index.max(first);
            while case_at(index).is_some_and(|case| study.stability.is_unstable(&case)) {
                index += 1;
                first = index;
            }
            let Some(case) = case_at(index) else { break };
            if !study.affords(Pass::cost(study, &case, 1)) {
                self.untried = Some(case.dt.to_f64());
                break;
            }

            // Try the step. A method that the model refuses ends the search.
            let accuracy = match Accuracy::measure(study, &case, false) {
                Err(error) if error.kind() == ErrorKind::BadInput => break,
                measured => measured?,
            };
            let Some(accuracy) = accuracy else { break };
            let trial = self.record_trial(study, &case, &accuracy);
            if trial.is_trusted {
                found = Some(trial);
                end = index;
            } else {
                first = index + 1;
            }
            index = steps.within(next_step(study, &case, &accuracy));
        }
        Ok(found)
    }
}

/// `None` unless the reference is known to be accurate. Impacts may fall on either side of the last tick.
fn finest_end(study: &Study, Accuracy { estimates, pass, .. }: &Accuracy) -> Option<FinestEnd> {
    let is_sound = pass.failures.reference.is_none()
        && estimates.unresolved.is_empty()
        && !estimates.all.is_revised;
    let states = pass.reference_end.iter().zip(&estimates.states).zip(&pass.scales);
    let states = states.map(|((values, estimate), scale)| FinalState {
        values: values.clone(),
        allowed: scale * (study.tolerance + estimates.tree_error + estimate.fine_difference),
    });
    (is_sound && !study.has_impacts() && estimates.all.fine_difference < SATURATED)
        .then(|| FinestEnd { time: study.end(&study.case), states: states.collect() })
}

/// Whether a case ends further from the finest run so far than it may, whatever its own refinements say.
fn misses_finest_end(study: &Study, case: &Case, pass: &Pass) -> bool {
    let is_at_end = |end: &&FinestEnd| (end.time - study.end(case)).abs() < 1e-9 * case.dt.to_f64();
    study.finest_end.as_ref().filter(is_at_end).is_some_and(|end| {
        end.states
            .iter()
            .zip(&pass.run_end)
            .any(|(finest, own)| greatest_distance(&finest.values, own) > finest.allowed)
    })
}

/// Predicts the step at which the error just meets the tolerance, from error ∝ dtᵖ.
fn next_step(
    study: &Study,
    case: &Case,
    Accuracy { estimates, pass, outcome, .. }: &Accuracy,
) -> f64 {
    let all = estimates.all;
    let dt = case.dt.to_f64();
    let stated = f64::from(case.method.order());
    let aim = AIM * (study.tolerance - estimates.tree_error);
    // The next term of the error may still lead, as the phase does under symplectic Euler. A guess that
    // is too long then costs little, but one that is too short can spend the whole budget.
    let highest = if all.error > aim { stated + 1.0 } else { stated };
    let order = all.order.map_or(stated, |order| order.clamp(0.7, highest));
    let meeting = |dt: f64, error: f64| dt * maths::pow(aim / error, order.recip());
    let finest = dt / pass.reference_refinement() as f64;
    let guess = match all.error {
        // An error that is rounding says nothing of how far the step can grow.
        error if error < SATURATED => meeting(dt, error.max(1e-15)).min(100.0 * dt),
        _ if all.reference_error < SATURATED && !all.is_against_exact => {
            // The order that so long a step shows is not the one that a trusted step will have.
            (finest * maths::pow(aim / all.reference_error, stated.recip())).min(0.5 * dt)
        }
        _ => meeting(dt, 1.0).min(0.2 * dt),
    };
    // The step must also be short enough to resolve what the reference did not.
    if matches!(outcome, Outcome::Trusted) {
        guess
    } else if let Some(Finding::Pulse { duration, .. }) = estimates.finding {
        // The error of stepping over it follows no power of the step.
        duration.min(0.5 * dt)
    } else if let Some(Finding::Disagreement(_)) = estimates.finding {
        // Nor does that of a false root.
        0.2 * dt
    } else {
        guess.min(dt * REFINEMENTS[2] as f64 / estimates.needed_refinement())
    }
}
