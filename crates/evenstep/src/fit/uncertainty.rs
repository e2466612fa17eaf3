//! The standard deviations of a least-squares estimate.
//!
//! To first order, each estimate's error is a weighted sum of the noise in the data, with the weights of
//! (JᵀJ)⁻¹·Jᵀ. Independent noise gives the usual covariance s²·(JᵀJ)⁻¹. For correlated noise, an
//! autoregressive model of each log's residuals gives the variance of that sum.
//!
//! Residuals are less correlated than the noise was, because the fit has absorbed its slowest part. A
//! parametric bootstrap makes up for that: it draws noise from the model, takes out what a fit would, and
//! sees by how much the same method then falls short.

use std::ops::Range;

use evenstep_core::internal::Random;

use super::autoregression::Autoregression;
use super::least_squares::Linear;
use crate::linear_algebra::{Matrix, dot, norm};

/// The most series that the bootstrap draws, and the most residuals times unknowns in all of them. A long
/// log needs few, since it has little bias.
const MAX_DRAWS: usize = 24;
const MAX_DRAWN: usize = 4_000_000;

/// Each list goes by the unknowns that were chosen.
pub struct Uncertainty {
    pub deviations: Vec<f64>,
    pub correlated_deviations: Vec<f64>,
    pub correlations: Matrix,
    /// Sets of unknowns, of which some combination changes nothing. Each is a direction of that change.
    pub null_directions: Vec<Vec<f64>>,
}

/// For the `chosen` unknowns, with the others held. `lengths` are the numbers of each log's residuals.
pub fn of(at: &Linear, chosen: &[usize], lengths: &[usize]) -> Uncertainty {
    let qr = at.factorise(chosen);
    let rank = qr.rank();
    let count = at.residuals.len();
    let scales = Vec::from_iter(chosen.iter().map(|&place| norm(&at.columns[place])));

    // With J = Q·R, the weights are R⁻¹·Qᵀ, and the rows of Qᵀ span all that a fit can absorb.
    let inverse = Vec::from_iter(qr.inverse_factor());
    let inverse =
        Matrix::from_fn(chosen.len(), rank, |row, column| inverse[column][row] / scales[row]);
    let jacobian =
        Matrix::from_fn(chosen.len(), count, |row, column| at.columns[chosen[row]][column]);
    let basis = inverse.transposed().times(&jacobian);
    let weights = inverse.times(&basis);

    let covariance = inverse.times(&inverse.transposed());
    let noise = norm(&at.residuals) / (count.saturating_sub(rank) as f64).sqrt();
    let deviations =
        Vec::from_iter((0..chosen.len()).map(|it| noise * covariance[[it, it]].sqrt()));
    let variances = correlated_variances(&at.residuals, lengths, &weights, &basis);
    let widened =
        variances.iter().zip(&deviations).map(|(variance, &plain)| plain.max(variance.sqrt()));
    Uncertainty {
        correlated_deviations: widened.collect(),
        deviations,
        correlations: Matrix::square(chosen.len(), |row, column| {
            covariance[[row, column]]
                / (covariance[[row, row]] * covariance[[column, column]]).sqrt()
        }),
        null_directions: qr.null_vectors().collect(),
    }
}

fn correlated_variances(
    residuals: &[f64],
    lengths: &[usize],
    weights: &Matrix,
    basis: &Matrix,
) -> Vec<f64> {
    let mut logs: Vec<Range<usize>> = Vec::new();
    for length in lengths {
        let start = logs.last().map_or(0, |last| last.end);
        logs.push(start..start + length);
    }
    let models_of = |residuals: &[f64]| {
        Vec::from_iter(logs.iter().map(|log| Autoregression::fit(&residuals[log.clone()])))
    };
    let variances_under = |models: &[Autoregression]| {
        let of_estimate = |row: usize| {
            let by_log = models.iter().zip(&logs);
            by_log
                .map(|(model, log)| model.variance_of_sum(&weights.row(row)[log.clone()]))
                .sum::<f64>()
        };
        Vec::from_iter((0..weights.rows).map(of_estimate))
    };
    let models = models_of(residuals);
    let variances = variances_under(&models);

    let draws = (MAX_DRAWN / (residuals.len() * weights.rows).max(1)).min(MAX_DRAWS);
    let mut shortfalls = vec![0.0; variances.len()];
    for draw in 0..draws {
        let mut random = Random::new(0, 2, draw as u64);
        let by_log =
            models.iter().zip(lengths).flat_map(|(model, &length)| model.draw(length, &mut random));
        let mut noise = Vec::from_iter(by_log);
        for row in 0..basis.rows {
            let absorbed = dot(basis.row(row), &noise);
            noise
                .iter_mut()
                .zip(basis.row(row))
                .for_each(|(value, part)| *value -= absorbed * part);
        }
        for (place, found) in variances_under(&models_of(&noise)).into_iter().enumerate() {
            shortfalls[place] += variances[place] / found / draws as f64;
        }
    }
    variances
        .iter()
        .zip(shortfalls)
        .map(|(variance, shortfall)| variance * shortfall.max(1.0))
        .collect()
}
