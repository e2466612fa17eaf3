//! A least-squares fit from its starts to its verdict.

use evenstep_diagnostics::{Result, listed, rounded};

use super::least_squares::{LeastSquares, Linear};
use super::results::{FitVerdict, Fitted};
use super::trials::{Purpose, Trials};
use super::verdict::{best_of, has_effect};
use super::{charts, uncertainty};
use crate::check::DEFAULT_TOLERANCE;
use crate::linear_algebra::norm;

/// A part under this of a direction that changes nothing is rounding.
const IN_DIRECTION: f64 = 1e-3;
/// By what part of their values unknowns that cannot be told apart are moved, for another search.
const PARTING: f64 = 0.3;
/// The step biases an estimate if it moves that by more than this part of its deviation.
const BIAS_IN_DEVIATIONS: f64 = 0.5;
/// Two estimates with this correlation are remarked on.
const HIGH_CORRELATION: f64 = 0.99;
/// So are residuals whose correlation widens a deviation this many times.
const WIDENING: f64 = 1.5;

struct Ending {
    at: Linear,
    has_converged: bool,
}

pub fn estimate(trials: &mut Trials, starts: &[Vec<f64>]) -> Result<Fitted> {
    let problem = trials.problem;
    let mut endings = search(trials, starts)?;
    if endings.is_empty() {
        let failure = trials.run_one(&starts[0], Purpose::Search)?.expect_err("it has just failed");
        return Err(failure.within("at the first guess"));
    }
    let values = Vec::from_iter(endings.iter().map(|ending| ending.at.value));
    let mut best = endings.swap_remove(best_of(&values));

    // Equal guesses for two time constants stay equal, and end at a saddle.
    if let Some(start) = moved_off_saddle(trials, &best.at) {
        let others = search(trials, &[start])?.into_iter();
        best = others.fold(best, |best, other| match best_of(&[best.at.value, other.at.value]) {
            0 => best,
            _ => other,
        });
    }

    let Ending { at, has_converged } = best;
    let score = trials.run_one(&at.point, Purpose::Report)??;
    let mut fitted = Fitted::at(problem, &at.point, at.value);
    fitted.samples = Some(at.residuals.len());
    fitted.charts = charts::of_residuals(problem, &score.parts);
    fitted.judge_search(trials, has_converged, &values);
    judge_slopes(trials, &at, &mut fitted)?;

    let is_inside =
        |&place: &usize| !fitted.parameters[place].on_bound && norm(&at.columns[place]) > 0.0;
    let chosen = Vec::from_iter((0..at.point.len()).filter(is_inside));
    let lengths = Vec::from_iter(score.parts.iter().map(|part| part.values.len()));
    add_deviations(&at, &chosen, &lengths, &mut fitted);
    judge_step(trials, &at, &chosen, &mut fitted)?;
    Ok(fitted)
}

/// Where each search ends, unless its start fails.
fn search(trials: &mut Trials, starts: &[Vec<f64>]) -> Result<Vec<Ending>> {
    let unknowns = &trials.problem.unknowns;
    let mut searches =
        Vec::from_iter(starts.iter().map(|start| LeastSquares::new(unknowns, start)));
    trials.drive(&mut searches)?;
    let ending =
        |it: LeastSquares| Some(Ending { at: it.current?, has_converged: it.has_converged });
    Ok(searches.into_iter().filter_map(ending).collect())
}

/// The point, moved in a direction that changes nothing to first order, if there is one.
fn moved_off_saddle(trials: &Trials, at: &Linear) -> Option<Vec<f64>> {
    let unknowns = &trials.problem.unknowns;
    let movable = at.movable(unknowns);
    let direction = at.factorise(&movable).null_vectors().next()?;
    let mut point = at.point.clone();
    for (&place, part) in movable.iter().zip(direction).filter(|it| it.1.abs() > IN_DIRECTION) {
        point[place] =
            unknowns[place].clamp(point[place] + PARTING.copysign(part) * point[place].abs());
    }
    Some(point)
}

/// Objects to each unknown by which the residuals have no slope.
fn judge_slopes(trials: &mut Trials, at: &Linear, fitted: &mut Fitted) -> Result<()> {
    for place in (0..at.point.len()).filter(|&place| norm(&at.columns[place]) == 0.0) {
        let name = &trials.problem.unknowns[place].name;
        if !has_effect(trials, &at.point, at.value, place)? {
            fitted.object_to_no_effect(place);
            continue;
        }
        let value = rounded(at.point[place], 6);
        let sentence = match at.is_rough[place] {
            true => format!(
                "The metric has no slope to follow at `{name}` = {value}, since it turns, jumps or has no value \
                 there. If `{name}` cannot go further, give it a bound, as in `--free {name}=0:`."
            ),
            false => format!(
                "The metric has no slope to follow at `{name}` = {value}, since it is level there. Start from \
                 another value. If it is a `delay` key, which counts whole steps, use `delay(signal, time)` instead."
            ),
        };
        fitted.add_objection(FitVerdict::NotConverged, sentence);
    }
    Ok(())
}

fn add_deviations(at: &Linear, chosen: &[usize], lengths: &[usize], fitted: &mut Fitted) {
    let found = uncertainty::of(at, chosen, lengths);
    let mut is_distinct = vec![true; chosen.len()];
    for direction in &found.null_directions {
        let group =
            Vec::from_iter((0..chosen.len()).filter(|&it| direction[it].abs() > IN_DIRECTION));
        group.iter().for_each(|&it| is_distinct[it] = false);
        fitted.object_to_indistinct(group.iter().map(|&it| chosen[it]));
    }

    let distinct = Vec::from_iter((0..chosen.len()).filter(|&it| is_distinct[it]));
    let finite = |value: f64| Some(value).filter(|value| value.is_finite());
    for &own in &distinct {
        let estimate = &mut fitted.parameters[chosen[own]];
        estimate.deviation = finite(found.deviations[own]);
        estimate.deviation_correlated =
            estimate.deviation.and(finite(found.correlated_deviations[own]));
        for &other in &distinct {
            estimate.correlations[chosen[other]] = Some(found.correlations[[own, other]]);
        }
    }

    let name = |it: usize| format!("`{}`", fitted.parameters[chosen[it]].name);
    let pairs = distinct
        .iter()
        .flat_map(|&a| distinct.iter().filter(move |&&b| a < b).map(move |&b| [a, b]));
    let closest =
        pairs.max_by(|&a, &b| found.correlations[a].abs().total_cmp(&found.correlations[b].abs()));
    let close =
        closest.filter(|&pair| found.correlations[pair].abs() > HIGH_CORRELATION).map(|pair| {
            let correlation = rounded(found.correlations[pair], 4);
            format!(
                "The data hardly tell {} apart: their correlation is {correlation}.",
                listed(pair.map(name))
            )
        });
    let widening =
        distinct.iter().map(|&it| found.correlated_deviations[it] / found.deviations[it]);
    let widened = Some(widening.fold(1.0, f64::max)).filter(|&factor| factor > WIDENING).map(|factor| {
        format!("The residuals are correlated, so use the wider deviations, which are up to {} times the others.", rounded(factor, 2))
    });
    fitted.remarks.extend(close.into_iter().chain(widened));
}

/// Finds how far the estimates would move at a finer step, from the change of the residuals there.
fn judge_step(
    trials: &mut Trials,
    at: &Linear,
    chosen: &[usize],
    fitted: &mut Fitted,
) -> Result<()> {
    let finer = trials.run_one(&at.point, Purpose::StepCheck)?.map(|score| score.residuals());
    let Some(finer) = finer.ok().filter(|finer| finer.len() == at.residuals.len()) else {
        fitted.object_to_step("A run at a finer step fails");
        return Ok(());
    };
    let change = Vec::from_iter(finer.iter().zip(&at.residuals).map(|(finer, own)| finer - own));
    let shifts = at.gauss_newton(chosen, &change);
    let mut biased = Vec::new();
    for &place in chosen {
        let estimate = &mut fitted.parameters[place];
        estimate.step_bias = Some(-shifts[place]);
        let size =
            estimate.value.abs().max(DEFAULT_TOLERANCE * trials.problem.unknowns[place].typical());
        let noise = BIAS_IN_DEVIATIONS * estimate.deviation_correlated.unwrap_or(0.0);
        if shifts[place].abs() > noise.max(DEFAULT_TOLERANCE * size) {
            biased.push(format!("`{}` by about {}", estimate.name, rounded(shifts[place], 2)));
        }
    }
    if !biased.is_empty() {
        fitted.object_to_step(&format!("A finer step would change {}", listed(biased)));
    }
    Ok(())
}
