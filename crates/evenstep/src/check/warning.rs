//! What `run`, `sweep` and `live` borrow from `check`: a warning if the step is unstable at the
//! start or turns so later.
//!
//! `Run::new` is defined here so that `run` need not depend on `check`.

use evenstep_diagnostics::{Result, rounded};

use super::case::Case;
use super::remedy::{CHECK_HINT, MARGIN, REMEDY_BUDGET, advised, other_method, step_that_holds};
use super::round::RoundSteps;
use super::stability_watch::{Evidence, StabilityWatch};
use super::study::Study;
use super::words;
use crate::run::{Monitor, Run};
use crate::simulation::Simulation;

/// The arithmetic operations that a warning may always take, which nobody would notice before a
/// run.
const WARNING_BUDGET: f64 = 3e7;
/// What a look at a run costs at the least, with the single step to it.
const LEAST_LOOK: f64 = 5e3;

impl<'a> Run<'a> {
    /// A run from the simulation's current tick. Fails if nothing says where it ends.
    ///
    /// The simulation gets a note if its step is unstable there, and the summary gets a warning if it
    /// turns unstable later. If the run fails, shorter steps are tried, so that the error can name one
    /// that would do.
    pub fn new(mut simulation: Simulation) -> Result<Run<'a>> {
        let note = warning(&simulation);
        let watch = note.is_none().then(|| StabilityWatch::of_simulation(&simulation)).flatten();
        simulation.notes.extend(note);
        Run::advised_by(advised, watch.map(|watch| Box::new(watch) as _), simulation)
    }
}

impl Monitor for StabilityWatch {
    fn next_look(&self, tick: u64) -> u64 {
        self.next_look(tick)
    }

    fn look(&mut self, simulation: &Simulation) {
        self.look(&simulation.instance);
    }

    /// Says when the step turned unstable, and names one that holds.
    fn warning(&self, simulation: &Simulation) -> Option<String> {
        let closer = self
            .has_leapt(0)
            .then(|| Self::of_closer_look(&simulation.model, &simulation.settings))
            .flatten();
        let watch = closer.as_ref().unwrap_or(self);
        let Evidence { stability: seen, tick } =
            watch.evidence.as_ref().filter(|_| watch.is_unstable(0))?;
        let mut fresh = simulation.model.start(&simulation.settings).ok()?;
        let mut study = Study::new(&fresh).ok()?;
        let own = study.case;
        study.budget = REMEDY_BUDGET.max(study.cost(&own));
        study.linearise_start(&fresh).ok()?;
        study.stability.samples.extend_from_slice(&seen.samples);
        let limit = seen.limit(own.method, f64::INFINITY)?;
        let cause = words::limit(&study, &limit);

        let when = match onset(&study, &mut fresh, *tick) {
            Some(time) => format!("at t = {}", rounded(time, 4)),
            None => format!("by t = {}", rounded(seen.samples[0].time, 4)),
        };
        let advice = match limit.dt {
            0.0 => other_method(&study)?,
            limit => match step_that_holds(&mut study, MARGIN * limit) {
                Some(dt) => format!("dt = {dt} is stable to the end; {CHECK_HINT}"),
                None => "`evenstep check` finds a step that is stable and accurate".to_owned(),
            },
        };
        Some(format!("the step turned unstable {when}: {cause}. {advice}"))
    }
}

/// Repeats a run that was seen to be unstable at `seen_at`, to find the time at which it first is.
/// `None` if that would cost too much.
fn onset(study: &Study, fresh: &mut Simulation, seen_at: u64) -> Option<f64> {
    let mut watch = StabilityWatch::of_simulation(fresh)?;
    let affordable = (study.budget / study.cost_of_sample().max(LEAST_LOOK)) as u64;
    let skipped = seen_at.saturating_sub(affordable);
    if affordable < watch.period()
        || !study.affords(study.cost(&Case { steps: seen_at, ..study.case }))
    {
        return None;
    }
    watch = watch.at_every_tick();
    fresh.step(skipped).ok()?;
    while !watch.is_past_limit(0) && fresh.tick() < seen_at {
        fresh.step(1).ok()?;
        watch.look(&fresh.instance);
    }
    (fresh.tick() > skipped + 1 || skipped == 0)
        .then(|| fresh.time())
        .filter(|_| fresh.tick() < study.case.steps)
}

/// A note if the step is unstable at the simulation's tick. A large model is tested only if that
/// costs little beside its run.
pub fn warning(simulation: &Simulation) -> Option<String> {
    let mut study = Study::new(simulation).ok()?;
    let case = study.case;
    if case.steps == 0
        || study.columns.states == 0
        || study.cost_of_sample() > WARNING_BUDGET.max(0.05 * study.cost(&case))
    {
        return None;
    }
    // A fluid gives its own note.
    study.stability.fluid_limit = None;
    study.linearise_start(simulation).ok()?;
    let limit = study.stability.limit_reached_by(&case)?;
    let advice = match limit.dt {
        0.0 => other_method(&study)?,
        limit => RoundSteps::new(&study)
            .and_then(|steps| steps.get(steps.within(MARGIN * limit)))
            .map(|step| format!("dt = {step} is stable at the start; {CHECK_HINT}"))?,
    };
    Some(format!("the step is unstable: {}. {advice}", words::limit(&study, &limit)))
}
