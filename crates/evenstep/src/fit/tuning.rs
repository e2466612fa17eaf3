//! The minimisation of any other metric, from its starts to its verdict.

use evenstep_diagnostics::{ErrorKind, Result, rounded};

use super::charts;
use super::evolution::{Evolution, Status};
use super::results::Fitted;
use super::trials::{Best, Purpose, Trials};
use super::verdict::{SAME_MINIMUM, best_of, has_effect};
use crate::check::DEFAULT_TOLERANCE;

/// An unknown that still scatters by this part of its size, when the metric has stopped changing, is not settled.
const UNSETTLED: f64 = 1e-2;
/// How far from the best point, as a part of each unknown, a finer step looks for a better one.
const NEIGHBOUR: f64 = 0.05;
/// The most by which a finer step may change the metric, as a part of its size.
const METRIC_TOLERANCE: f64 = 1e-2;
/// The best metric may be near 0, so its size is at least this part of what the search gained.
const LEAST_SIZE: f64 = 1e-2;

pub fn tune(trials: &mut Trials, starts: &[Vec<f64>]) -> Result<Fitted> {
    let unknowns = &trials.problem.unknowns;
    // A loop that is unstable or unsettled at first may still be tuned, but bad input stays bad.
    let first = match trials.run_one(&starts[0], Purpose::Search)? {
        Err(error) if error.kind() == ErrorKind::BadInput => return Err(error),
        first => first,
    };
    let mut searches =
        Vec::from_iter((0..).zip(starts).map(|(seed, it)| Evolution::new(unknowns, it, seed)));
    if let Ok(score) = &first {
        searches[0].best = Some(Best { point: starts[0].clone(), value: score.value });
    }
    trials.drive(&mut searches)?;

    let endings = Vec::from_iter(searches.iter().filter_map(|it| Some((it, it.best.as_ref()?))));
    let values = Vec::from_iter(endings.iter().map(|(_, best)| best.value));
    let Some(&(search, best)) = endings.get(best_of(&values)) else {
        let failure = first.expect_err("it would be the best");
        return Err(failure.within("at the first guess, and at all others that were tried"));
    };
    trials.run_one(&best.point, Purpose::Report)??;
    let mut fitted = Fitted::at(trials.problem, &best.point, best.value);
    fitted.first_metric = first.ok().map(|score| score.value);
    fitted.charts = vec![charts::of_search(trials)];
    fitted.judge_search(trials, search.status == Status::Converged, &values);

    let rival = find_rival(trials, best, &fitted, starts.len() as u64)?;
    let mut unsettled = Vec::new();
    for (place, unknown) in unknowns.iter().enumerate() {
        let size = best.point[place].abs().max(unknown.typical());
        let gap = rival.as_ref().map_or(0.0, |rival| (rival[place] - best.point[place]).abs());
        if !has_effect(trials, &best.point, best.value, place)? {
            fitted.object_to_no_effect(place);
        } else if search.deviation(place).max(gap) > UNSETTLED * size
            && !fitted.parameters[place].on_bound
        {
            unsettled.push(place);
        }
    }
    if fitted.converged && !unsettled.is_empty() {
        fitted.object_to_indistinct(unsettled.into_iter());
    }
    judge_step(trials, best, &mut fitted)?;
    Ok(fitted)
}

fn size_of_metric(fitted: &Fitted) -> f64 {
    let gain = fitted.first_metric.map_or(0.0, |first| first - fitted.metric);
    fitted.metric.abs().max(LEAST_SIZE * gain)
}

/// Where another search from the best point ends, if that is as low. In a level valley that curves, as
/// when only a product matters, each search comes to rest at a place of its own.
fn find_rival(
    trials: &mut Trials,
    best: &Best,
    fitted: &Fitted,
    seed: u64,
) -> Result<Option<Vec<f64>>> {
    if !fitted.converged || best.point.len() == 1 {
        return Ok(None);
    }
    let mut searches = [Evolution::new(&trials.problem.unknowns, &best.point, seed)];
    trials.drive(&mut searches)?;
    let is_as_low =
        |rival: &Best| (rival.value - best.value).abs() <= SAME_MINIMUM * size_of_metric(fitted);
    Ok(searches[0].best.take().filter(is_as_low).map(|rival| rival.point))
}

/// At a finer step the metric should be much the same, and no neighbour should be better.
fn judge_step(trials: &mut Trials, best: &Best, fitted: &mut Fitted) -> Result<()> {
    let mut points = vec![best.point.clone()];
    for (place, unknown) in trials.problem.unknowns.iter().enumerate() {
        for factor in [1.0 - NEIGHBOUR, 1.0 + NEIGHBOUR] {
            let mut point = best.point.clone();
            point[place] = unknown.clamp(factor * point[place]);
            points.push(point);
        }
    }
    let finer = trials.run(&points, Purpose::StepCheck)?;
    let Ok(own) = &finer[0] else {
        fitted.object_to_step("A run at a finer step fails");
        return Ok(());
    };
    let least = finer.iter().flatten().map(|score| score.value).fold(own.value, f64::min);
    let scale = size_of_metric(fitted);
    if (own.value - best.value).abs() > METRIC_TOLERANCE * scale {
        fitted.object_to_step(&format!("At a finer step the metric is {}", rounded(own.value, 6)));
    } else if fitted.converged && own.value - least > DEFAULT_TOLERANCE * scale {
        fitted.object_to_step("At a finer step, other values nearby are better");
    }
    Ok(())
}
