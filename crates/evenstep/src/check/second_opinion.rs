//! Tests a pass's estimates against runs that do not share its faults.
//!
//! Refinements of one method can agree with each other and all be wrong. They may step over the same
//! pulse, fall on the same wrong side of a threshold, or find the same false root. So:
//!
//! - If the reference missed impulses, it is run again and given them.
//! - Before a step is trusted, another method must agree with it. That is from another family, unless
//!   none is both stable and able to follow a swing.
//! - Then no threshold of an event or of a jump in the rates, and no rounding boundary of a sensor, may lie within the error of
//!   the most accurate run.

use std::rc::Rc;

use evenstep_core::Method;
use evenstep_diagnostics::Result;
use evenstep_equations::Graze;

use super::case::Case;
use super::difference::Difference;
use super::estimate::{Estimates, Finding, ROUNDING};
use super::extent::Extent;
use super::pairwise::{blank_differences, compare, finish_differences};
use super::pass::Pass;
use super::path_watch::{Kick, UNNOTICED};
use super::reason::InconclusiveReason;
use super::refined_run::{RefinedRun, Variant, cost_so_far};
use super::study::Study;
use super::unresolved::{ResolutionMonitor, Unresolved};
use crate::settings::Rounding;

/// The arithmetic operations that one run for a second opinion may always take: a few milliseconds. The
/// search for a step has many trials, and allows each of them less.
pub const CHEAP: f64 = 1e7;
const CHEAP_IN_A_TRIAL: f64 = 1e6;
/// A costly method is used only if it takes no more than so many runs of the one that is judged.
const MOST_RUNS: f64 = 4.0;
/// Missed impulses are found along a path that lacked them, so their effect may be this many times what is seen.
const KICK_MARGIN: f64 = 1.1;
/// A threshold must be this many estimated errors away.
const CLEARANCE: f64 = 3.0;
/// The part of the tolerance under which it does not matter whether a jump in the rates is reached.
const SLIGHT: f64 = 0.1;

/// What stepping some variants beside the run has shown.
struct Comparison {
    /// By variant and then by state or output: its distance from the run, as a part of the scale.
    from_run: Vec<Vec<f64>>,
    /// By state or output, the scale of the last variant's distance.
    scales: Vec<f64>,
    /// The distances between the first variant and the last.
    between: Vec<f64>,
    /// Of the last variant.
    extents: Vec<Extent>,
    grazes: Vec<Graze>,
}

/// If the reference missed impulses that could matter, measures the run against one that is given them.
pub fn add_missed_impulses(
    study: &mut Study,
    case: &Case,
    pass: &Pass,
    estimates: &mut Estimates,
) -> Result<()> {
    let kicks = &pass.resolution_limits.kicks;
    let size =
        |kick: &Kick| kick.impulse.abs() / pass.scale_for(study, kick.place, kick.impulse.abs());
    // A missed impulse in a velocity goes on moving its position, so even a very small one is followed.
    let total: f64 = kicks.iter().map(size).sum();
    let largest = kicks.iter().max_by(|a, b| size(a).total_cmp(&size(b))).copied();
    if total <= UNNOTICED * UNNOTICED * study.tolerance
        || pass.failures.run.is_some()
        || pass.failures.reference.is_some()
    {
        return Ok(());
    }
    let variant = Variant { kicks, ..Variant::of(case.method, pass.reference_refinement()) };
    let mut kicked = step_beside(study, case, pass, &[variant])?;
    // A kick before its step can take a state out of its domain, as a tank below empty. One after it will not.
    if kicked.from_run[0].contains(&f64::INFINITY) {
        let later: Vec<Kick> =
            kicks.iter().map(|&kick| Kick { tick: kick.tick + 1, ..kick }).collect();
        kicked = step_beside(study, case, pass, &[Variant { kicks: &later, ..variant }])?;
    }
    let Comparison { from_run, scales, .. } = kicked;

    let measured = estimates.states.iter_mut().zip(&from_run[0]).zip(scales);
    for ((estimate, distance), scale) in
        measured.filter(|((estimate, _), _)| !estimate.is_against_exact)
    {
        let effect = (distance - estimate.difference).max(0.0);
        estimate.upper_bound += KICK_MARGIN * effect;
        estimate.error += effect;
        estimate.difference += effect;
        estimate.is_revised |= effect > UNNOTICED * estimate.error;
        estimate.revised_size = estimate.error * scale;
        if let Some(kick) = largest.filter(|_| effect > study.tolerance.max(0.5 * estimate.error)) {
            let step = case.dt.to_f64() / pass.reference_refinement() as f64;
            let time = study.start() + step * kick.tick as f64;
            estimates.finding = Some(Finding::Pulse { time, duration: kick.duration });
        }
    }
    estimates.summarise();
    Ok(())
}

/// The most accurate run so far, and what is in doubt about it.
struct BestRun {
    variant: Variant<'static>,
    /// As a part of the scale, in its worst state or output.
    error: f64,
    /// The time at which it passes a threshold too closely to tell.
    graze: Option<f64>,
}

/// For a step that is about to be trusted. Unless the measurement `is_thorough`, an explicit method
/// with no threshold in doubt is taken at its word: it has no false root to find.
pub fn confirm(
    study: &mut Study,
    case: &Case,
    pass: &mut Pass,
    estimates: &mut Estimates,
    is_thorough: bool,
) -> Result<()> {
    let errors = estimates.states.iter().map(|estimate| estimate.upper_bound - estimate.difference);
    let errors: Vec<f64> = errors.collect();
    let mut best = BestRun {
        variant: Variant::of(case.method, pass.reference_refinement()),
        error: errors.iter().copied().fold(0.0, f64::max),
        graze: doubtful_graze(study, &pass.resolution_limits.grazes, &errors, &pass.scales),
    };
    let sensor = study.model.contents.diagram.rounding_sensors().next().map(str::to_owned);
    let need = Need {
        cheap: if is_thorough { CHEAP } else { CHEAP_IN_A_TRIAL },
        settles_threshold: best.graze.is_some() || sensor.is_some(),
    };
    if is_thorough || need.settles_threshold || case.method.implicit_stages() > 0 {
        let other = compare_with_other_method(study, case, pass, estimates, need)?;
        best = other.filter(|other| other.error < best.error).unwrap_or(best);
    }

    let mut doubt = best.graze.map(|time| InconclusiveReason::Graze { time });
    if let Some(sensor) = sensor
        && estimates.all.error <= study.tolerance
        && is_near_rounding_boundary(study, case, pass, &best)?
    {
        doubt = Some(InconclusiveReason::RoundingBoundary(sensor));
    }
    estimates.unresolved.extend(doubt.map(|reason| Unresolved { reason, refinement: 0.0 }));
    Ok(())
}

/// What is asked of the other method.
#[derive(Clone, Copy)]
struct Need {
    /// A run of up to so many operations counts as costing nothing.
    cheap: f64,
    /// Whether a threshold or a rounding boundary is in doubt. That takes an accurate method, whose own
    /// error is known.
    settles_threshold: bool,
}

/// Revises the estimates if another method disagrees. Returns its finer run, if it needed two.
fn compare_with_other_method(
    study: &mut Study,
    case: &Case,
    pass: &mut Pass,
    estimates: &mut Estimates,
    need: Need,
) -> Result<Option<BestRun>> {
    let Some([coarse, fine]) = other_family(study, case, pass.refinements[0], need) else {
        return Ok(None);
    };
    if !need.settles_threshold {
        let first = if study.cost(&fine.case(case)) <= need.cheap { fine } else { coarse };
        let distances = step_beside(study, case, pass, &[first])?.from_run.concat();
        if distances.iter().all(|&distance| distance <= study.tolerance) {
            return Ok(None);
        }
    }
    let other = step_beside(study, case, pass, &[coarse, fine])?;
    revise(study, pass, estimates, &other, fine.method);
    Ok(Some(BestRun {
        variant: fine,
        error: other.between.iter().copied().fold(0.0, f64::max),
        graze: doubtful_graze(study, &other.grazes, &other.between, &pass.scales),
    }))
}

/// Moves the sensors' rounding boundaries both ways, by more than the best run's error.
fn is_near_rounding_boundary(
    study: &mut Study,
    case: &Case,
    pass: &Pass,
    best: &BestRun,
) -> Result<bool> {
    if best.error <= ROUNDING {
        return Ok(false);
    }
    let shifted = [-1.0, 1.0].map(|sign| Variant {
        rounding: Rounding::Shifted(sign * CLEARANCE * best.error),
        ..best.variant
    });
    let distances = step_beside(study, case, pass, &shifted)?.from_run.concat();
    Ok(distances.iter().any(|&distance| distance > study.tolerance))
}

/// The time of a graze whose clearance the `errors` of the states could cross.
fn doubtful_graze(study: &Study, grazes: &[Graze], errors: &[f64], scales: &[f64]) -> Option<f64> {
    let is_doubtful = |graze: &&Graze| {
        let terms = graze.sensitivities.iter().zip(errors).zip(scales);
        let error: f64 =
            terms.map(|((slope, error), scale)| (slope * error * scale).max(0.0)).sum();
        // A parabola that goes so far past a threshold stays there for this long.
        let stay = 2.0 * (2.0 * CLEARANCE * error / graze.curvature).sqrt();
        let could_show =
            |(jump, scale): (&f64, &f64)| jump * stay > SLIGHT * study.tolerance * scale;
        graze.clearance <= CLEARANCE * error
            && graze.jumps.as_ref().is_none_or(|jumps| jumps.iter().zip(scales).any(could_show))
    };
    grazes.iter().find(is_doubtful).map(|graze| graze.time)
}

/// Two runs of a method that errs in other ways than that of `case`. `first` is the pass's first refinement.
fn other_family(
    study: &Study,
    case: &Case,
    first: u64,
    need: Need,
) -> Option<[Variant<'static>; 2]> {
    use Method::*;
    let candidates: &[Method] = match (case.method, study.prospects) {
        // Contacts and rods have one solver under every method, and a tree errs differently in each run.
        (_, Some(particles)) if particles.is_restrained || study.has_tree => return None,
        (Rk4, Some(_particles)) => &[BlanesMoan4, Verlet],
        (_, Some(_particles)) => &[Rk4],
        // Backward Euler alone keeps concentrations positive, and so avoids the false roots of the others.
        // But it damps a swing away at any practical step.
        (Radau3 | Radau5, _) if !need.settles_threshold && !study.stability.swings() => {
            &[BackwardEuler]
        }
        (Radau3 | Radau5, _) if study.stability.limit(Rk4, case.dt.to_f64()).is_none() => &[Rk4],
        (Radau5, _) => &[Radau3],
        (SymplecticEulerImplicit, _) if study.stability.limit(Rk4, case.dt.to_f64()).is_none() => {
            &[Rk4]
        }
        (method, _) if method.implicit_stages() > 0 => &[Radau5],
        (method, _) if method.order() <= 2 => &[Rk4],
        (Rk4, _) => &[Radau5, BlanesMoan4, Verlet, Euler],
        _ => &[Radau5, Rk4],
    };
    let cost =
        |method: Method, refinement: u64| study.cost(&Variant::of(method, refinement).case(case));
    let mut fitting = candidates.iter().copied().filter(|&method| study.accepts(method));
    let is_affordable = |&method: &Method| {
        cost(method, first) <= need.cheap.max(MOST_RUNS * cost(case.method, first))
    };
    let method = fitting.clone().find(is_affordable).or_else(|| fitting.next_back())?;
    let factors = if cost(method, 5 * first) <= need.cheap { [2, 5] } else { [1, 2] };
    Some(factors.map(|factor| Variant::of(method, factor * first)))
}

/// Raises each estimate that the `other` method, allowing for its own error, shows to be too low.
fn revise(
    study: &Study,
    pass: &mut Pass,
    estimates: &mut Estimates,
    other: &Comparison,
    method: Method,
) {
    // Its error in one state spreads to the others, and may show in them only at finer steps.
    let own_error = other.between.iter().copied().fold(0.0, f64::max);
    for (index, estimate) in
        estimates.states.iter_mut().enumerate().filter(|(_, estimate)| !estimate.is_against_exact)
    {
        let distance = other.from_run[1][index];
        let proven = distance - CLEARANCE * own_error;
        if !distance.is_finite() || proven.is_nan() || proven <= estimate.error {
            continue;
        }
        // A reference that has run away has a span that its own error made.
        let mut shrinkage = 1.0;
        if proven > study.tolerance {
            estimates.finding = Some(Finding::Disagreement(method));
            if let Some(extent) = other
                .extents
                .get(index)
                .filter(|extent| 2.0 * extent.scale() < pass.scales[index] && extent.scale() > 0.0)
            {
                shrinkage =
                    std::mem::replace(&mut pass.scales[index], extent.scale()) / extent.scale();
            }
        }
        estimate.error = shrinkage * distance;
        estimate.difference = estimate.error;
        estimate.upper_bound =
            estimate.upper_bound.max(shrinkage * (distance + other.between[index]));
        estimate.is_revised = true;
        estimate.revised_size = distance * other.scales[index];
    }
    estimates.summarise();
}

/// Steps the run that is judged beside the `variants`.
fn step_beside(
    study: &mut Study,
    case: &Case,
    pass: &Pass,
    variants: &[Variant],
) -> Result<Comparison> {
    let columns = Rc::clone(&study.columns);
    let is_whole = columns.particles == 0 || columns.definitions() > 0;
    let start =
        |variant: &Variant| RefinedRun::of_variant(study, &columns, case, variant, is_whole);
    let mut runs = [Variant::of(case.method, 1)]
        .iter()
        .chain(variants)
        .map(start)
        .collect::<Result<Vec<_>>>()?;
    let last = runs.len() - 1;
    if last > 1 {
        runs[last].monitor =
            Some(ResolutionMonitor::of_other_method(study, &runs[last].simulation));
        runs[last].keep_extents()?;
    }

    // Compare each variant with the run, and then the first with the last.
    let pairs: Vec<[usize; 2]> =
        (1..=last).map(|variant| [0, variant]).chain([[1, last]]).collect();
    let mut differences = vec![blank_differences(study, case); pairs.len()];
    let mut tick = 0;
    while tick < case.steps && runs.iter().all(|run| run.failure.is_none()) {
        tick = case.steps.min(columns.block_end(tick));
        runs.iter_mut().for_each(|run| run.advance(tick));
        for (differences, pair) in differences.iter_mut().zip(&pairs) {
            compare(study, differences, pair.map(|index| &runs[index]), 1, false);
        }
        study.report_progress(tick, case.steps)?;
    }
    study.spent += cost_so_far(study, &runs);

    let has_ended = tick == case.steps;
    let mut parts: Vec<Vec<f64>> = Vec::new();
    for (differences, pair) in differences.iter_mut().zip(pairs) {
        finish_differences(study, differences, pair.map(|index| &runs[index]));
        let part = |(index, difference): (usize, &Difference)| {
            let scale = pass.scale_for(study, index, difference.worst);
            if has_ended { difference.part(scale, case.steps) } else { f64::INFINITY }
        };
        parts.push(differences.iter().enumerate().map(part).collect());
    }
    let of_last = differences[last - 1].iter().enumerate();
    let scales =
        of_last.map(|(index, difference)| pass.scale_for(study, index, difference.worst)).collect();
    let mut between = parts.pop().unwrap_or_default();
    let mut grazes = Vec::new();
    match runs[last].monitor.take() {
        Some(ResolutionMonitor::Equations(watch)) => grazes = watch.finish().grazes,
        // Two runs that step over one encounter can agree, so their own error is then not known.
        Some(ResolutionMonitor::Particles(watch))
            if watch.missed_in_encounters() > study.tolerance * pass.scales[columns.states - 1] =>
        {
            between.fill(f64::INFINITY);
        }
        _ => {}
    }
    Ok(Comparison {
        from_run: parts,
        scales,
        between,
        extents: std::mem::take(&mut runs[last].extents),
        grazes,
    })
}
