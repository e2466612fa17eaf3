//! Looks for a steady state from several guesses, and tells one solution from none or many.

use evenstep_core::internal::Random;
use evenstep_diagnostics::{Error, Result, counted, listed, rounded};
use evenstep_tape::Branches;

use super::newton::{Problem, Unsolved};
use crate::model::Trimming;

/// How far the further guesses are scattered, in multiples of each unknown's size or of 1.
const SPREADS: [f64; 3] = [0.01, 1.0, 3.0];
const GUESSES_AT_EACH_SPREAD: u64 = 4;
/// With more unknowns, a solution is not worth the time of looking for another.
const MOST_UNKNOWNS_SEARCHED: usize = 100;
/// Solutions are the same unless some unknown differs by this part of its size.
const DISTINCT: f64 = 1e-4;
/// How far a solution is moved, likewise, to see whether it has neighbours.
const PROBE: f64 = 1e-2;
/// The most names in a message.
const MOST_NAMES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchScope {
    /// For the solution that the initial values lead to.
    Near,
    /// For another too, to tell the user of.
    Wide,
}

/// The solution that the `guess` leads to. If it leads to none, that which is clearly the nearest.
pub fn solve(problem: &Problem, guess: &[f64], trimming: &Trimming) -> Result<Vec<f64>> {
    let Unsolved(failure) = match problem.solve(guess, Branches::AsTheyAre) {
        Ok(solution) => return Ok(solution),
        Err(unsolved) => unsolved,
    };

    // A saturated `clamp` has no slope to follow, so find where the solution would be without any.
    let unclamped = problem.solve(guess, Branches::Unclamped).ok();
    if let Some(Ok(solution)) = unclamped.as_ref().map(|it| problem.solve(it, Branches::AsTheyAre))
    {
        return Ok(solution);
    }

    let mut solutions = scattered_solutions(problem, guess);
    let from_guess = |solution: &[f64]| {
        let named = problem.unknowns[..problem.named].iter();
        named.map(|&it| (solution[it] - guess[it]).abs() / guess[it].abs().max(1.0)).sum::<f64>()
    };
    solutions.sort_by(|a, b| from_guess(a).total_cmp(&from_guess(b)));
    match &solutions[..] {
        [] => Err(no_solution(&failure, unclamped.is_some(), trimming)),
        [nearest, next, ..] if 2.0 * from_guess(nearest) > from_guess(next) => {
            refuse_continuum(problem, nearest)?;
            let message = format!(
                "there are several steady states: one has {}, and another {}",
                where_it_differs(problem, nearest, next),
                where_it_differs(problem, next, nearest),
            );
            Err(Error::input(message, "give initial values near the one that you want, or hold it"))
        }
        [nearest, ..] => Ok(nearest.clone()),
    }
}

fn no_solution(failure: &str, is_clamped: bool, trimming: &Trimming) -> Error {
    let free = trimming.parameters.len() + trimming.inputs.len();
    let help = if is_clamped {
        "a `clamp`, `min` or `max` keeps it out of reach; widen that, or ask for another point"
            .to_owned()
    } else if trimming.holds.len() > free {
        format!(
            "it holds {} and frees {free}; free a parameter or an input that can bring each about",
            counted(trimming.holds.len(), "value"),
        )
    } else {
        "check that the model has one, and give initial values and free values near it".to_owned()
    };
    Error::input(format!("no steady state was found: {failure}"), help)
}

/// The distinct solutions that seeded random guesses about a point lead to.
fn scattered_solutions(problem: &Problem, centre: &[f64]) -> Vec<Vec<f64>> {
    let mut solutions: Vec<Vec<f64>> = Vec::new();
    for (stream, spread) in (0..).zip(SPREADS) {
        for draw in 0..GUESSES_AT_EACH_SPREAD {
            // Guesses come in opposite pairs. The first of all raises every unknown, since many have
            // a meaning only when positive.
            let mut random = Random::new(0, stream, draw / 2);
            let mut guess = centre.to_vec();
            for &unknown in &problem.unknowns[..problem.named] {
                let normal = if draw < 2 { random.normal().abs() } else { random.normal() };
                let sign = if draw % 2 == 0 { 1.0 } else { -1.0 };
                guess[unknown] += sign * spread * normal * centre[unknown].abs().max(1.0);
            }
            if let Ok(solution) = problem.solve(&guess, Branches::AsTheyAre)
                && solutions
                    .iter()
                    .all(|known| differing(problem, known, &solution).next().is_some())
            {
                solutions.push(solution);
            }
        }
    }
    solutions
}

/// The named unknowns in which two solutions differ.
fn differing(problem: &Problem, a: &[f64], b: &[f64]) -> impl Iterator<Item = usize> {
    let named = problem.unknowns[..problem.named].iter().copied();
    named.filter(move |&it| (a[it] - b[it]).abs() > DISTINCT * problem.size(a, it))
}

fn where_it_differs(problem: &Problem, solution: &[f64], other: &[f64]) -> String {
    let names = &problem.function.names;
    let values = differing(problem, other, solution).take(MOST_NAMES);
    listed(values.map(|it| format!("`{}` = {}", names[it], rounded(solution[it], 6))))
}

/// Where the nearest other steady state is that a few more guesses find.
pub fn another(problem: &Problem, solution: &[f64]) -> Option<String> {
    if problem.unknowns.len() > MOST_UNKNOWNS_SEARCHED {
        return None;
    }
    let distance = |other: &Vec<f64>| {
        differing(problem, solution, other).map(|it| (other[it] - solution[it]).abs()).sum::<f64>()
    };
    let others = scattered_solutions(problem, solution).into_iter().filter(|it| distance(it) > 0.0);
    let nearest = others.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    Some(where_it_differs(problem, &nearest, solution))
}

/// Refuses a solution that is one of a whole family. A singular Jacobian only suggests that, as
/// x′ = −x³ shows, so each of its free directions is tried.
pub fn refuse_continuum(problem: &Problem, solution: &[f64]) -> Result<()> {
    let mut loose = Vec::new();
    let mut freedoms = 0;
    for direction in problem.free_directions(solution) {
        let named = problem.unknowns[..problem.named].iter().zip(&direction);
        let speed =
            named.map(|(&it, part)| part.abs() / problem.size(solution, it)).fold(0.0, f64::max);
        let neighbour = |sign: f64| {
            let guess = problem.moved(solution, sign * PROBE / speed, &direction);
            let neighbour = problem.solve(&guess, Branches::AsTheyAre).ok()?;
            Some(Vec::from_iter(differing(problem, solution, &neighbour)))
                .filter(|it| !it.is_empty())
        };
        if let Some(moved) =
            (speed > 0.0).then(|| neighbour(1.0).or_else(|| neighbour(-1.0))).flatten()
        {
            loose.extend(moved);
            freedoms += 1;
        }
        if freedoms == MOST_NAMES {
            break;
        }
    }
    loose.sort_unstable();
    loose.dedup();
    let names = &problem.function.names;
    let Some(&first) = loose.first() else { return Ok(()) };
    let shown = listed(loose.iter().take(MOST_NAMES).map(|&it| format!("`{}`", names[it])));
    let help = match first < problem.function.parts.rates.len() {
        true => format!(
            "hold a value, as in `--hold {}={}`, or free fewer",
            names[first],
            rounded(solution[first], 3)
        ),
        false => "hold one more value, or free one fewer".to_owned(),
    };
    Err(Error::input(format!("there are many steady states: nothing settles {shown}"), help))
}
