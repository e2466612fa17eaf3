//! Puts a check's findings into plain sentences. Each function here makes one sentence, or one
//! phrase.

use evenstep_core::{Method, maths};
use evenstep_diagnostics::{listed, rounded};

use super::accuracy::Outcome;
use super::assessment::{Assessment, EnergyAssessment, Verdict};
use super::estimate::{ExactMismatch, Finding};
use super::judgement::Judgement;
use super::pass::Failure;
use super::reason::InconclusiveReason;
use super::stability::{Cause, Limit, Mode};
use super::study::Study;

pub const KEEP_THIS_STEP: &str = "Keep this step.";
/// A state that grows by this factor in the second half of a run gets a sentence.
const RUNAWAY: f64 = 100.0;

pub fn sentences(study: &Study, judgement: &Judgement, found: &Assessment) -> Vec<String> {
    let is_unsettled = !judgement.accuracy.estimates.unresolved.is_empty()
        || matches!(
            judgement.accuracy.outcome,
            Outcome::Inconclusive(InconclusiveReason::NotConverging)
        );
    let parts = [
        Some(headline(study, judgement, found)),
        finding(study, judgement),
        sliding(judgement),
        swing(found),
        order(study, found, judgement.advice.halved.is_some()),
        // Runs that settle nothing may never have met the modes of the true motion.
        (found.verdict != Verdict::Inconclusive || !is_unsettled)
            .then(|| stability(study, judgement)),
        study.unrated_block().map(|name| {
            format!(
                "`{name}` has no `rate`, so it runs once a step. Its period of {} is taken as part \
                 of the model, and another step would change it.",
                study.case.dt
            )
        }),
        runaway(study, judgement),
        mismatch(judgement, found),
        found.energy.as_ref().map(energy),
        Some(
            advice(study, judgement, found)
                .unwrap_or_else(|| what_to_do(study, judgement, found).to_owned()),
        ),
    ];
    parts.into_iter().flatten().collect()
}

/// A part as a percentage; or if it is tiny, as a plain number.
pub fn percent(part: f64) -> String {
    if part < 1e-5 && part != 0.0 { rounded(part, 2) } else { rounded(100.0 * part, 2) + "%" }
}

/// A value with its sign, and its `size` as text; or nothing.
pub fn signed(value: Option<f64>, size: impl Fn(f64) -> String) -> String {
    let text = |value: f64| (if value < 0.0 { "−" } else { "+" }).to_owned() + &size(value.abs());
    value.map(text).unwrap_or_default()
}

pub fn subject(study: &Study) -> String {
    format!("{} at dt = {}", study.case.method, study.case.dt)
}

pub fn not_known(study: &Study, reason: &str) -> String {
    format!("the error of {} is not known, because {reason}.", subject(study))
}

/// The first sentence, which follows the verdict.
fn headline(study: &Study, judgement: &Judgement, found: &Assessment) -> String {
    let accuracy = &judgement.accuracy;
    let subject = subject(study);
    let tolerance = percent(found.tolerance);
    let worst = accuracy.estimates.worst;
    let difference =
        accuracy.pass.run_differences().get(worst).filter(|_| !accuracy.estimates.all.is_revised);
    let mistiming = difference.map_or(0, |difference| {
        difference.mistiming(accuracy.pass.scales[worst], study.case.steps)
    });
    let error = match (&accuracy.pass.failures.run, found.states.get(worst)) {
        (Some(Failure { time, .. }), _) => format!("the run fails at t = {}", rounded(*time, 4)),
        (None, Some(state)) if state.relative < 1e-13 => {
            "the error is no more than rounding".to_owned()
        }
        (None, Some(state)) if mistiming > 0 => format!(
            "a jump in `{}` comes about {} early or late, or {} of the run, where the tolerance is \
             {tolerance}",
            state.name,
            rounded(mistiming as f64 * study.case.dt.to_f64(), 2),
            percent(state.relative)
        ),
        (None, Some(state)) => {
            let (name, their) = match study.columns.width(worst) {
                1 => (format!("`{}` is", state.name), "its"),
                _ => (format!("the {} are", state.name), "their"),
            };
            let bound = if accuracy.estimates.unresolved.is_empty() { "up to" } else { "at least" };
            let size = if state.relative < 10.0 {
                format!("{} of", percent(state.relative))
            } else {
                format!("{} times", rounded(state.relative, 2))
            };
            format!(
                "{name} off by {bound} {}, or {size} {their} span, where the tolerance is \
                 {tolerance}",
                rounded(state.absolute, 2)
            )
        }
        (None, None) => match found.outputs.get(worst.wrapping_sub(found.states.len())) {
            Some(output) if output.relative < 1e-13 => {
                "the error is no more than rounding".to_owned()
            }
            Some(output) => format!(
                "`{}` is off by {}, or {}, where the tolerance is {tolerance}",
                output.name,
                rounded(output.absolute, 2),
                percent(output.relative)
            ),
            None => "finer runs fail".to_owned(),
        },
    };
    match (found.verdict, &found.reason, found.horizon) {
        (Verdict::Inconclusive, Some(reason), _) => not_known(study, reason),
        (Verdict::Chaotic, _, horizon) => {
            let doubling_time =
                accuracy.sensitivity.and_then(|sensitivity| sensitivity.doubling_time);
            let growth = doubling_time.map_or("grows".to_owned(), |time| {
                format!("doubles about every {}", rounded(time, 2))
            });
            format!(
                "{subject} holds to within {tolerance} until t = {}, its horizon. No practical \
                 step holds the whole run, because in the model itself any difference {growth}.",
                rounded(horizon.unwrap_or(study.start()), 3)
            )
        }
        (Verdict::Unstable, ..) if found.error.is_some_and(|error| error <= found.tolerance) => {
            format!(
                "with {subject}, the error is within the tolerance in this run, but the least \
                 disturbance would grow."
            )
        }
        _ => format!("with {subject}, {error}."),
    }
}

/// A clause that can follow "because".
pub fn reason(reason: &InconclusiveReason) -> String {
    match reason {
        InconclusiveReason::Pulse { time, duration } => format!(
            "at t = {} a condition holds or a force acts for only {}, and every run that was tried \
             may have stepped over it",
            rounded(*time, 6),
            rounded(*duration, 2)
        ),
        InconclusiveReason::Undecided { time } => format!(
            "at t = {} a rate or a condition changes too often within a step to be followed",
            rounded(*time, 6)
        ),
        InconclusiveReason::Graze { time } => format!(
            "near t = {} the motion turns so close to a threshold that no run which was \
             tried can tell whether it crosses",
            rounded(*time, 4)
        ),
        InconclusiveReason::RoundingBoundary(name) => format!(
            "a sample of a sensor such as `{name}` lies so close to a rounding boundary that no run \
             which was tried can tell which way it rounds"
        ),
        InconclusiveReason::Quantised(name) => format!(
            "the rounding of a quantised sensor such as `{name}` lets the least difference grow, \
             until runs round a sample differently and part. That is not chaos: without the \
             rounding, the loop is regular"
        ),
        InconclusiveReason::HiddenMode(mode) => {
            format!("{}, which is too fast for every run that was tried", motion(mode, None))
        }
        InconclusiveReason::Input(name) => {
            format!("the samples of `{name}` fall between the ticks of every run that was tried")
        }
        InconclusiveReason::Tunnelling => "particles move so fast that, in every run that was \
                                           tried, two could pass without coming within their \
                                           cutoff"
            .to_owned(),
        InconclusiveReason::Tree(error) => format!(
            "the tree's forces are off by {}, which hides it; give gravity a smaller `accuracy`, \
             or none",
            percent(*error)
        ),
        InconclusiveReason::Exact(name) => format!(
            "finer runs agree with it, but not with `{name}` under [exact]; check that solution, \
             and the parameters in it"
        ),
        InconclusiveReason::FailsAtAnyStep { time, message } => format!(
            "the run fails at about t = {} at every step that was tried ({message}). Look for a \
             motion that grows without bound, such as an unstable controller's, or a value that \
             leaves its domain. If there is none, the motion changes so suddenly there that it \
             needs a far shorter step, or an implicit method",
            rounded(*time, 3)
        ),
        InconclusiveReason::Rounding(name) => format!(
            "`{name}` moves so little beside its size that rounding may outgrow the tolerance; \
             measure it from a nearer zero, or take fewer steps"
        ),
        InconclusiveReason::Vanishing(name) => format!(
            "`{name}` shrinks toward 0 as the step does, so it has no span to judge by; the other \
             states are within the tolerance"
        ),
        InconclusiveReason::NotConverging => "finer steps do not settle on one answer".to_owned(),
        InconclusiveReason::TooClose => "it is too near the tolerance to tell".to_owned(),
        InconclusiveReason::NoPlant => {
            "the model has no equations or particles to refine".to_owned()
        }
    }
}

/// Says who takes part in a mode, and how fast it is. With `dt`, it gives that time in steps too.
fn motion(mode: &Mode, dt: Option<f64>) -> String {
    let names = &mode.participants.names;
    let quoted =
        |name: &String| if name.contains(' ') { name.clone() } else { format!("`{name}`") };
    let (who, s) = match (&mode.participants.spring, &names[..]) {
        (Some([a, b]), _) => (format!("the spring between {} and {}", quoted(a), quoted(b)), "s"),
        (None, [_, _, ..]) => (listed(names.iter().map(quoted)), ""),
        _ => (names.first().map_or("a state".to_owned(), quoted), "s"),
    };
    let (verb, time) = match mode.period() {
        Some(period) => (format!("swing{s} with a period of"), period),
        None => (format!("settle{s} with a time constant of"), mode.rate.re.abs().recip()),
    };
    let steps = dt.map_or(String::new(), |dt| format!(" ({} steps)", rounded(time / dt, 2)));
    format!("{who} {verb} {}{steps}", rounded(time, 3))
}

/// Says what the stability limit is, and what sets it.
pub fn limit(study: &Study, Limit { dt, cause }: &Limit) -> String {
    let cause = match cause {
        Cause::Fluid(key) => format!("the fluid's `{key}` allows no more"),
        Cause::Mode(mode) => {
            let is_later = mode.time > study.start() && study.stability.samples.len() > 1;
            let when = if is_later {
                format!("at t = {}, ", rounded(mode.time, 3))
            } else {
                String::new()
            };
            when + &motion(mode, Some(study.case.dt.to_f64()))
        }
    };
    match *dt {
        0.0 => format!(
            "{} has no stable step here, because {cause}, and every step amplifies that",
            study.case.method
        ),
        dt => {
            format!("{} needs steps under {}, because {cause}", study.case.method, rounded(dt, 4))
        }
    }
}

fn stability(study: &Study, judgement: &Judgement) -> String {
    let aside = if study.prospects.is_some_and(|prospects| prospects.is_restrained) {
        " by the forces, apart from rods and contacts"
    } else if !study.model.contents.diagram.delays.is_empty() {
        " by this model, apart from its delays"
    } else {
        ""
    };
    match &judgement.limit {
        None if study.case.method.needs_orbits() => {
            "The method follows each orbit exactly, so it is judged by its error alone.".to_owned()
        }
        None => format!(
            "No step is made unstable{}.",
            if aside.is_empty() { " by this model" } else { aside }
        ),
        Some(found) if found.dt > study.case.dt.to_f64() => {
            format!("The step is stable: {}.", limit(study, found))
        }
        Some(found) if judgement.verdict == Verdict::Unstable => {
            format!("{}.", limit(study, found))
        }
        Some(found) => format!(
            "The step is unstable, but not by enough to matter in this run: {}.",
            limit(study, found)
        ),
    }
}

/// Says why the error is more than finer steps alone would show.
fn finding(study: &Study, judgement: &Judgement) -> Option<String> {
    Some(match judgement.accuracy.estimates.finding? {
        Finding::Pulse { time, duration } => format!(
            "Near t = {} a rate changes within about {}, and the steps pass over that.",
            rounded(time, 4),
            rounded(duration, 2)
        ),
        Finding::Disagreement(other) => format!(
            "Finer steps of {} agree with this run, but {other} converges to another answer.",
            study.case.method
        ),
    })
}

fn sliding(judgement: &Judgement) -> Option<String> {
    let time = judgement.accuracy.pass.resolution_limits.sliding_from?;
    Some(format!(
        "From t = {} the motion slides along a jump in the rates (a sliding mode). Every method \
         chatters there, by an amount in proportion to the step.",
        rounded(time, 3)
    ))
}

/// The last sentence, where no other step or method is suggested.
fn what_to_do(study: &Study, judgement: &Judgement, found: &Assessment) -> &'static str {
    use InconclusiveReason::*;
    match (found.verdict, &judgement.accuracy.outcome) {
        (Verdict::Trusted, _) => KEEP_THIS_STEP,
        (Verdict::Chaotic, _) => {
            "Rely on the path only up to the horizon, and after that on means over long times. To \
             judge the step, check a shorter `duration`."
        }
        (_, Outcome::Inconclusive(Quantised(_))) => {
            "To judge the step, check with `resolution = 0`. Compare tunings by their metrics, and \
             not tick by tick."
        }
        (_, Outcome::Inconclusive(Graze { .. } | RoundingBoundary(_))) => {
            "Check with a method of higher order. If the doubt stays, try both outcomes, since the \
             least change to the model would switch between them."
        }
        (_, Outcome::Inconclusive(FailsAtAnyStep { .. })) => {
            "To see the motion before that, run a shorter `duration`."
        }
        (_, Outcome::Inconclusive(Exact(_))) => "Correct or remove that solution, and check again.",
        (_, Outcome::Inconclusive(Rounding(_))) => {
            "Move that state's zero or lengthen the step, and check again."
        }
        (_, Outcome::Inconclusive(Tree(_))) => "Tighten the tree's `accuracy`, and check again.",
        (_, Outcome::Inconclusive(Vanishing(_))) => {
            "Keep this step, unless that state matters to you."
        }
        _ if !study.advises => "To find a step that is trusted, check again without `--no-advice`.",
        _ => "Check again with a shorter step, or with a larger budget.",
    }
}

/// The phase and amplitude errors of the worst state that oscillates.
fn swing(found: &Assessment) -> Option<String> {
    let swinging = found.states.iter().filter(|state| {
        found.verdict != Verdict::Unstable && state.relative > 0.01 * found.tolerance
    });
    let (state, (phase, amplitude)) = swinging
        .filter_map(|state| Some((state, state.phase.zip(state.amplitude)?)))
        .max_by(|a, b| a.0.relative.total_cmp(&b.0.relative))?;
    // Among particles, the body that swings may not be the one that errs, or may barely move.
    let is_too_small = phase.abs() + amplitude.abs() < 0.01 * state.relative;
    let is_too_large = amplitude > 1.0 && state.relative < 0.1;
    if is_too_small || is_too_large {
        return None;
    }
    Some(format!(
        "By the end, the swing of {} is {} rad {} in phase, and {} too {} in amplitude.",
        if state.name == "positions" {
            "the positions".to_owned()
        } else {
            format!("`{}`", state.name)
        },
        rounded(phase.abs(), 3),
        if phase > 0.0 { "ahead" } else { "behind" },
        percent(amplitude.abs()),
        if amplitude > 0.0 { "large" } else { "small" },
    ))
}

/// The observed order of convergence. `is_measured` says that half the step was itself checked.
fn order(study: &Study, found: &Assessment, is_measured: bool) -> Option<String> {
    let order =
        found.order.filter(|_| matches!(found.verdict, Verdict::Trusted | Verdict::Inaccurate))?;
    let stated = found.method.order();
    let remark = match order - f64::from(stated) {
        ..-0.4 if study.has_impacts() => {
            format!(", below the method's {stated}, as is usual with impacts")
        }
        ..-0.4 => format!(", below the method's {stated}, as with jumps, cutoffs or stiffness"),
        _ => String::new(),
    };
    let factor = rounded(evenstep_core::internal::exp2(order.abs()), 2);
    match order {
        0.3.. => Some(format!(
            "Halving the step divides the error by {factor} (order {order:.1}{remark})."
        )),
        ..-0.3
            if is_measured && study.stability.limit(Method::Rk4, found.dt.to_f64()).is_some() =>
        {
            Some(format!(
                "Halving the step multiplies the error by {factor}, as when its ticks fall inside a brief \
             transient."
            ))
        }
        ..-0.3 if is_measured => {
            Some(format!("Halving the step multiplies the error by {factor}."))
        }
        _ => None,
    }
}

/// Says if a state grows in the reference too, so that the step is not to blame.
fn runaway(study: &Study, judgement: &Judgement) -> Option<String> {
    let pass = Some(&judgement.accuracy.pass)
        .filter(|_| judgement.accuracy.estimates.all.fine_difference < 0.3)?;
    let early = &pass.details.as_ref()?.early;
    let state = (0..early.len()).find(|&state| {
        pass.scales[state].is_finite()
            && early[state] > 0.0
            && pass.extents[state].magnitude() > RUNAWAY * early[state]
    })?;
    let cause = if study.model.contents.held().is_empty() {
        "the model's own doing"
    } else {
        "the loop's own doing, as when a controller is unstable"
    };
    Some(format!(
        "`{}` grows to {} at finer steps too, so that is {cause}.",
        study.columns.names[state],
        rounded(pass.extents[state].magnitude(), 2)
    ))
}

fn mismatch(judgement: &Judgement, found: &Assessment) -> Option<String> {
    let is_said =
        matches!(judgement.accuracy.outcome, Outcome::Inconclusive(InconclusiveReason::Exact(_)));
    let ExactMismatch { signal: name, .. } = judgement
        .accuracy
        .estimates
        .mismatch
        .as_ref()
        .filter(|_| !is_said && found.verdict != Verdict::Chaotic)?;
    Some(format!(
        "Finer runs do not converge to `{name}` under [exact]; check that solution, and the \
         parameters in it."
    ))
}

fn energy(EnergyAssessment { run, is_conserved, modified }: &EnergyAssessment) -> String {
    let sized = |value: f64, of: f64| match value.abs() / of.abs() {
        part if part < 1e-5 => format!("{} ({} of it)", rounded(value.abs(), 2), percent(part)),
        part if part < 10.0 => format!("{} ({})", rounded(value.abs(), 2), percent(part)),
        _ => rounded(value.abs(), 2),
    };
    let range = run.max - run.min;
    let initial = rounded(run.initial, 6);
    let own = match is_conserved {
        Some(false) => {
            // Each end is given to a thousandth of the range.
            let digits =
                |end: f64| maths::log10(end.abs()).floor() - maths::log10(range).floor() + 3.0;
            let [min, max] = [run.min, run.max].map(|end| {
                if digits(end) >= 1.0 {
                    rounded(end, digits(end).min(17.0) as usize)
                } else {
                    "0".to_owned()
                }
            });
            format!("The energy ranges from {min} to {max}, and changes at finer steps too")
        }
        _ if run.is_drifting => format!(
            "The energy drifts {} from {initial} by {}",
            if run.drift > 0.0 { "up" } else { "down" },
            sized(run.drift, run.initial)
        ),
        _ if range <= 1e-11 * run.initial.abs() => format!("The energy stays at {initial}"),
        _ => format!(
            "The energy wavers by {} about {initial}, with no drift",
            sized(range, run.initial)
        ),
    };
    let of_modified =
        modified.filter(|modified| modified.max - modified.min < 0.5 * range).map(|modified| {
            format!(
                "; the modified energy that this method conserves stays within {}",
                sized(modified.max - modified.min, modified.initial)
            )
        });
    own + &of_modified.unwrap_or_default() + "."
}

fn advice(study: &Study, judgement: &Judgement, found: &Assessment) -> Option<String> {
    let advice = Some(&judgement.advice).filter(|_| found.verdict != Verdict::Chaotic)?;
    let own = match (advice.step, advice.untried, &judgement.limit) {
        (Some(step), ..) if step.dt == found.dt => None,
        (Some(step), ..) if found.verdict == Verdict::Trusted => {
            Some(format!("dt = {} would do as well.", step.dt))
        }
        (Some(step), ..) if step.dt.to_f64() > found.dt.to_f64() => Some(format!(
            "Use dt = {}. It is longer, and passes over the brief transient in which this step \
             errs.",
            step.dt
        )),
        (Some(step), ..) => Some(format!("Use dt = {}.", step.dt)),
        (None, Some(dt), _) => Some(format!(
            "This method needs a step of about {} or less, which would take too long to try; a \
             larger budget would try it.",
            rounded(dt, 2)
        )),
        (None, None, Some(limit)) if found.verdict == Verdict::Unstable && limit.dt > 0.0 => {
            Some(format!("Use a step well under {}, and check again.", rounded(limit.dt, 2)))
        }
        _ => None,
    };
    let other =
        advice.cheapest.filter(|cheapest| cheapest.method != study.case.method).map(|cheapest| {
            let saving = advice.step.map_or(String::new(), |step| {
                format!(
                    ", for {} times less work",
                    rounded(step.evaluations / cheapest.evaluations, 2)
                )
            });
            format!("{} at dt = {} meets the tolerance{saving}.", cheapest.method, cheapest.dt)
        });
    own.into_iter().chain(other).reduce(|own, other| format!("{own} {other}"))
}
