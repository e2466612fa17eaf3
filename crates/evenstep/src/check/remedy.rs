//! Finds a step or a method that is stable, for a run that fails or turns unstable.
//!
//! Each candidate is run alone, with no reference, so nothing here says that it is accurate.

use std::rc::Rc;

use evenstep_core::{Method, Time};
use evenstep_diagnostics::{Error, ErrorKind};

use super::case::Case;
use super::refined_run::RefinedRun;
use super::round::RoundSteps;
use super::stability::Cause;
use super::stiffest::StiffestMoments;
use super::study::Study;
use super::words;
use crate::simulation::Simulation;

/// The arithmetic operations that the search for a stable step may always take.
pub const REMEDY_BUDGET: f64 = 1e9;
/// A suggested step is at most this part of the stability limit.
pub const MARGIN: f64 = 0.9;
pub const CHECK_HINT: &str = "`evenstep check` finds one that is also accurate";

/// Adds a step that would work to a run's failure. An error that points into the model already has
/// a better remedy.
pub fn advised(simulation: &Simulation, error: Error) -> Error {
    let is_of_step = matches!(error.kind(), ErrorKind::NotFinite | ErrorKind::NoConvergence);
    match (is_of_step && error.position().is_none()).then(|| remedy(simulation, &error)).flatten() {
        Some(remedy) => error.with_help(&remedy),
        None => error,
    }
}

/// Tries shorter steps, within ten times the work that the run had done, for one that reaches the
/// end.
fn remedy(simulation: &Simulation, error: &Error) -> Option<String> {
    let failed_at = error.tick().filter(|&tick| tick > 0)?;
    let simulation = simulation.model.start(&simulation.settings).ok()?;
    let mut study = Study::new(&simulation).ok().filter(|study| study.columns.states > 0)?;
    let own = study.case;
    let steps = RoundSteps::new(&study)?;
    let so_far = Case { steps: failed_at, ..own };
    study.budget = REMEDY_BUDGET.max(10.0 * study.cost(&so_far));
    study.linearise_start(&simulation).ok()?;
    drop(simulation);

    // If no step of this method is stable, suggest another method.
    let at_start = study.stability.limit(own.method, f64::INFINITY);
    if let Some(limit) =
        at_start.as_ref().filter(|limit| limit.dt == 0.0 && study.stability.doubles(&own))
    {
        return Some(format!("{}. {}", words::limit(&study, limit), other_method(&study)?));
    }
    // Attempts watch only the states, so they would all pass where only a definition has failed.
    if study.prospects.is_none() && attempt(&mut study, &so_far)?.holds_through(&so_far) {
        return None;
    }

    // Try ever shorter steps. One that costs too much to finish only has to get well past the
    // failure.
    let longest = at_start
        .map(|limit| MARGIN * limit.dt)
        .filter(|&dt| dt > 0.0)
        .unwrap_or(f64::INFINITY)
        .min(0.7 * own.dt.to_f64());
    let failed_at = failed_at as f64 * own.dt.to_f64();
    let mut same_failures = 0;
    for index in steps.within(longest).. {
        let mut case = study.case_of(own.method, steps.get(index)?).ok()?;
        let is_whole = study.affords(2.0 * study.cost(&case));
        if !is_whole {
            case.steps = case.steps.min((3.0 * failed_at / case.dt.to_f64()) as u64 + 100);
        }
        if !study.affords(study.cost(&case)) {
            return None;
        }
        let Attempt { reached, is_stable } = attempt(&mut study, &case)?;
        if reached == case.steps && is_stable {
            let extent = if is_whole { "to the end" } else { "well past that" };
            let is_stiff = 10.0 * case.dt.to_f64() <= own.dt.to_f64() && implicit_holds(&mut study);
            let or_else =
                if is_stiff { ". The model is stiff: radau3 is stable at this step" } else { "" };
            return Some(format!(
                "the step is too long: dt = {} is stable {extent}, and {CHECK_HINT}{or_else}",
                case.dt
            ));
        }

        // If two stable steps fail at about the same time, the model is the likelier cause.
        same_failures += usize::from(
            is_stable && (reached as f64 * case.dt.to_f64() - failed_at).abs() < 0.2 * failed_at,
        );
        if same_failures == 2
            && error.kind() == ErrorKind::NoConvergence
            && study.prospects.is_some()
        {
            // The solvers of rods and contacts know their own remedies.
            return None;
        }
        if same_failures == 2 {
            let or_else = if own.method.implicit_stages() == 0 { ", or radau3" } else { "" };
            return Some(format!(
                "{}dt = {} fails there too: check for a motion that grows without bound, a division \
                 by zero, or a root or logarithm of a negative number. If there is none, the \
                 motion changes so suddenly there that it needs a far shorter step{or_else}",
                crate::model::failures::further_causes(&study.model),
                case.dt
            ));
        }
    }
    None
}

/// Whether the model is stiff: its limit comes from a fast decay, and `radau3` gets past that at
/// the run's own step.
fn implicit_holds(study: &mut Study) -> bool {
    let own = study.case;
    let limit = study.stability.limit(study.case.method, f64::INFINITY);
    let case = Case { method: Method::Radau3, steps: own.steps.min(1000), ..own };
    limit.is_some_and(|limit| matches!(limit.cause, Cause::Mode(mode) if mode.period().is_none()))
        && attempt(study, &case).is_some_and(|attempt| attempt.reached == case.steps)
}

/// The first round step within `longest` that runs stably to the end, if the budget lasts until then.
pub fn step_that_holds(study: &mut Study, longest: f64) -> Option<Time> {
    let steps = RoundSteps::new(study)?;
    for index in steps.within(longest).. {
        let case = study.case_of(study.case.method, steps.get(index)?).ok()?;
        if !study.affords(study.cost(&case)) {
            break;
        }
        if attempt(study, &case)?.holds_through(&case) {
            return Some(case.dt);
        }
    }
    None
}

/// Suggests another method, for one that has no stable step.
pub fn other_method(study: &Study) -> Option<String> {
    let fits = |method: &Method| {
        study.prospects.is_some() || study.model.contents.system().check_method(*method).is_ok()
    };
    let methods = [Method::Verlet, Method::Rk4].into_iter().filter(fits);
    let (method, limit) = methods
        .map(|method| {
            (
                method,
                study
                    .stability
                    .limit(method, f64::INFINITY)
                    .map_or(f64::INFINITY, |limit| limit.dt),
            )
        })
        .find(|&(_, limit)| limit > 0.0)?;
    let steps = RoundSteps::new(study)?;
    let dt = study.case.dt;
    let dt =
        if dt.to_f64() < MARGIN * limit { dt } else { steps.get(steps.within(MARGIN * limit))? };
    Some(format!("{method} at dt = {dt} is stable at the start"))
}

/// How a trial run went.
struct Attempt {
    /// The last tick before it ended or failed.
    reached: u64,
    /// Whether its step is stable for the modes met on the way.
    is_stable: bool,
}

impl Attempt {
    fn holds_through(&self, case: &Case) -> bool {
        self.reached == case.steps && self.is_stable
    }
}

/// Runs a case alone, with no reference.
fn attempt(study: &mut Study, case: &Case) -> Option<Attempt> {
    let columns = Rc::clone(&study.columns);
    let mut refined = RefinedRun::new(study, &columns, case, 1, true).ok()?;
    let mut stiffest = StiffestMoments::new(study, case, &refined, 1);
    while refined.tick < case.steps && refined.failure.is_none() {
        refined.advance(case.steps.min(columns.block_end(refined.tick)));
        if let Some(stiffest) = &mut stiffest {
            stiffest.add(study, &refined);
        }
    }
    study.spent += study.cost(&Case { steps: refined.tick, ..*case });
    if let Some(stiffest) = &stiffest {
        study.linearise(&mut refined.simulation, &stiffest.moments);
    }
    Some(Attempt { reached: refined.tick, is_stable: !study.stability.is_unstable(case) })
}
