//! Minimises any metric within bounds, by the evolution strategy CMA-ES.
//!
//! It draws a generation of points from a normal distribution, and moves and reshapes that toward the
//! best of them. It needs no derivatives, so a peak, a settling time or a trial that diverges does not
//! trouble it, and a generation fills the lanes of a batch. The constants are those of Hansen's *The CMA
//! Evolution Strategy: A Tutorial* (2016). The draws are seeded, so it has the same bits every time.

use evenstep_core::internal::Random;
use evenstep_core::maths;

use super::problem::Unknown;
use super::trials::{Best, Score, Search};
use crate::linear_algebra::{Matrix, dot, norm};

const LEAST_POPULATION: usize = 16;
/// The first step size, as a part of each unknown's typical size.
const FIRST_STEP_SIZE: f64 = 0.3;
/// It has converged when the draws scatter by under this part of each unknown, or when a generation's values
/// agree to this part.
const FINAL_STEP_SIZE: f64 = 1e-7;
const FINAL_RANGE: f64 = 1e-11;
/// A search has at most so many generations, and so many more for each unknown.
const BASE_GENERATIONS: u64 = 200;
const GENERATIONS_EACH: u64 = 100;
/// The most in a row in which every point fails.
const MAX_BARREN: u32 = 12;

/// The weights of the best points, and the rates at which each part of the distribution learns.
struct Rates {
    weights: Vec<f64>,
    /// μ_eff: how many points those weights are worth.
    effective: f64,
    /// c_σ and d_σ, for the step size.
    step_path_rate: f64,
    step_damping: f64,
    /// c_c, c_1 and c_μ, for the covariance.
    shape_path_rate: f64,
    rank_one: f64,
    rank_mu: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Searching,
    Converged,
    GaveUp,
}

/// One point of a generation: a standard normal draw, and that draw in the distribution's shape.
struct Draw {
    normal: Vec<f64>,
    shaped: Vec<f64>,
}

pub struct Evolution<'a> {
    unknowns: &'a [Unknown],
    rates: Rates,
    seed: u64,
    generation: u64,
    barren: u32,
    /// The distribution is mean + step_size·factor·normal, where the covariance is factor·factorᵀ.
    mean: Vec<f64>,
    step_size: f64,
    covariance: Matrix,
    factor: Matrix,
    /// The evolution paths p_σ and p_c: fading sums of the mean's moves, without and with the shape.
    step_path: Vec<f64>,
    shape_path: Vec<f64>,
    draws: Vec<Draw>,
    /// The size of the first value that was found.
    first_size: Option<f64>,
    pub best: Option<Best>,
    pub status: Status,
}

impl Rates {
    fn new(unknowns: usize) -> Rates {
        let n = unknowns as f64;
        let population = LEAST_POPULATION.max(4 + (3.0 * maths::log(n)) as usize);
        let raw = (1..=population / 2)
            .map(|rank| maths::log((population + 1) as f64 / (2 * rank) as f64));
        let total: f64 = raw.clone().sum();
        let weights = Vec::from_iter(raw.map(|weight| weight / total));
        let effective = dot(&weights, &weights).recip();
        let step_path_rate = (effective + 2.0) / (n + effective + 5.0);
        let rank_one = 2.0 / ((n + 1.3) * (n + 1.3) + effective);
        let rank_mu =
            2.0 * (effective - 2.0 + effective.recip()) / ((n + 2.0) * (n + 2.0) + effective);
        Rates {
            weights,
            effective,
            step_path_rate,
            step_damping: 1.0
                + step_path_rate
                + 2.0 * (((effective - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0),
            shape_path_rate: (4.0 + effective / n) / (n + 4.0 + 2.0 * effective / n),
            rank_one,
            rank_mu: rank_mu.min(1.0 - rank_one),
        }
    }
}

impl<'a> Evolution<'a> {
    pub fn new(unknowns: &'a [Unknown], start: &[f64], seed: u64) -> Evolution<'a> {
        let count = unknowns.len();
        let size = |it: usize| {
            start[it]
                .abs()
                .max(unknowns[it].typical())
                .min(unknowns[it].greatest - unknowns[it].least)
        };
        let factor = Matrix::square(count, |row, column| f64::from(row == column) * size(row));
        Evolution {
            unknowns,
            rates: Rates::new(count),
            seed,
            generation: 0,
            barren: 0,
            mean: start.to_vec(),
            step_size: FIRST_STEP_SIZE,
            covariance: factor.times(&factor),
            factor,
            step_path: vec![0.0; count],
            shape_path: vec![0.0; count],
            draws: Vec::new(),
            first_size: None,
            best: None,
            status: Status::Searching,
        }
    }

    /// How far the draws of one unknown scatter.
    pub fn deviation(&self, unknown: usize) -> f64 {
        self.step_size * self.covariance[[unknown, unknown]].sqrt()
    }

    fn unbounded(&self, draw: &Draw) -> impl Iterator<Item = f64> {
        self.mean.iter().zip(&draw.shaped).map(|(mean, shaped)| mean + self.step_size * shaped)
    }

    /// A draw beyond a bound is run on that bound.
    fn point(&self, draw: &Draw) -> Vec<f64> {
        self.unbounded(draw)
            .zip(self.unknowns)
            .map(|(value, unknown)| unknown.clamp(value))
            .collect()
    }

    /// The square of how far a draw is beyond the bounds, in deviations.
    fn excess(&self, draw: &Draw) -> f64 {
        let beyond = |(place, value): (usize, f64)| {
            (value - self.unknowns[place].clamp(value)) / self.deviation(place)
        };
        self.unbounded(draw).enumerate().map(beyond).map(|beyond| beyond * beyond).sum()
    }

    /// Moves the distribution toward the first of the draws, which are in order of merit.
    fn adapt(&mut self) {
        let Rates { weights, effective, rank_one, rank_mu, .. } = &self.rates;
        let count = self.mean.len();
        let chosen = || weights.iter().zip(&self.draws);
        let mean_of = |part: fn(&Draw) -> &Vec<f64>| {
            Vec::from_iter(
                (0..count)
                    .map(|it| chosen().map(|(weight, draw)| weight * part(draw)[it]).sum::<f64>()),
            )
        };
        let fade = |path: &mut Vec<f64>, rate: f64, step: &[f64]| {
            let gain = (rate * (2.0 - rate) * effective).sqrt();
            path.iter_mut()
                .zip(step)
                .for_each(|(sum, step)| *sum = (1.0 - rate) * *sum + gain * step);
        };
        let step = mean_of(|draw| &draw.shaped);
        self.mean.iter_mut().zip(&step).for_each(|(mean, step)| *mean += self.step_size * step);
        fade(&mut self.step_path, self.rates.step_path_rate, &mean_of(|draw| &draw.normal));

        // A path that is longer than a random walk's means that the step size is too small. While it is much
        // longer, the shape does not learn from it (h_σ is 0).
        let n = count as f64;
        let length =
            norm(&self.step_path) / (n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n)));
        let is_calm = length < 1.4 + 2.0 / (n + 1.0);
        fade(
            &mut self.shape_path,
            self.rates.shape_path_rate,
            &if is_calm { step } else { vec![0.0; count] },
        );
        self.step_size *= maths::exp(
            (self.rates.step_path_rate / self.rates.step_damping * (length - 1.0)).min(1.0),
        );
        self.covariance = Matrix::square(count, |row, column| {
            let many: f64 = chosen()
                .map(|(weight, draw)| weight * draw.shaped[row] * draw.shaped[column])
                .sum();
            (1.0 - rank_one - rank_mu) * self.covariance[[row, column]]
                + rank_one * self.shape_path[row] * self.shape_path[column]
                + rank_mu * many
        });
        self.factor = self.covariance.cholesky();
    }

    fn has_shrunk(&self) -> bool {
        let size = |it: usize| self.mean[it].abs().max(1e-3 * self.unknowns[it].typical());
        (0..self.mean.len()).all(|it| self.deviation(it) <= FINAL_STEP_SIZE * size(it))
    }
}

impl Search for Evolution<'_> {
    fn ask(&mut self) -> Vec<Vec<f64>> {
        if self.status != Status::Searching {
            return Vec::new();
        }
        let mut random = Random::new(self.seed, 1, self.generation);
        let draw = |_| {
            let normal = Vec::from_iter(self.mean.iter().map(|_| random.normal()));
            Draw { shaped: self.factor.times_vector(&normal), normal }
        };
        self.draws = (0..2 * self.rates.weights.len()).map(draw).collect();
        self.draws.iter().map(|draw| self.point(draw)).collect()
    }

    fn tell(&mut self, scores: Vec<Option<Score>>) {
        self.generation += 1;
        let values = Vec::from_iter(
            scores.iter().map(|it| it.as_ref().map_or(f64::INFINITY, |it| it.value)),
        );
        let mut found = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
        found.sort_by(f64::total_cmp);
        let Some(&least) = found.first() else {
            // Go back toward what has worked, or if nothing has, look further afield.
            self.barren += 1;
            self.step_size *= if self.best.is_some() { 0.5 } else { 1.5 };
            self.best.iter().for_each(|best| self.mean.clone_from(&best.point));
            if self.barren == MAX_BARREN {
                self.status = Status::GaveUp;
            }
            return;
        };
        self.barren = 0;
        if self.best.as_ref().is_none_or(|best| least < best.value) {
            let place = values.iter().position(|&value| value == least).expect("it is one of them");
            self.best = Some(Best { point: self.point(&self.draws[place]), value: least });
        }

        // A draw beyond a bound pays for that in the units of its generation's values.
        let penalty =
            (found[found.len() / 2] - least).max(f64::EPSILON * least.abs()).max(f64::MIN_POSITIVE);
        let merits =
            values.iter().zip(&self.draws).map(|(value, draw)| value + penalty * self.excess(draw));
        let merits = Vec::from_iter(merits);
        let mut ranked = Vec::from_iter(merits.into_iter().zip(std::mem::take(&mut self.draws)));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.draws = ranked.into_iter().map(|(_, draw)| draw).collect();
        self.adapt();

        let size = least.abs().max(1e-3 * *self.first_size.get_or_insert(least.abs()));
        let is_level =
            found.len() == values.len() && found[found.len() - 1] - least <= FINAL_RANGE * size;
        let is_spent =
            self.generation >= BASE_GENERATIONS + GENERATIONS_EACH * self.mean.len() as u64;
        if is_level || self.has_shrunk() {
            self.status = Status::Converged;
        } else if is_spent || !self.factor.is_finite() {
            self.status = Status::GaveUp;
        }
    }
}
