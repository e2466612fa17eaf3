//! The prediction and the correction of an extended Kalman filter.
//!
//! An *estimate* is one slice: the state x, and then its covariance P by rows. Each sample is a
//! scalar, so the correction divides by a number and inverts no matrix.

use super::{Dynamics, Innovation, Sample};
use crate::wrapped;

/// Dense arithmetic, since [`Dynamics`] does not say where its matrices are zero.
#[derive(Debug)]
pub struct Algebra<D> {
    pub dynamics: D,
    pub size: usize,
    /// Scratch.
    matrices: [Vec<f64>; 3],
    vectors: [Vec<f64>; 3],
}

impl<D> Algebra<D> {
    pub fn new(dynamics: D, size: usize) -> Algebra<D> {
        Algebra {
            dynamics,
            size,
            matrices: [0; 3].map(|_| vec![0.0; size * size]),
            vectors: [0; 3].map(|_| vec![0.0; size]),
        }
    }

    /// P becomes F·P·Fᵀ + Q.
    pub fn predict<S>(&mut self, from: S, to: S, estimate: &mut [f64])
    where
        D: Dynamics<S>,
    {
        let n = self.size;
        let [jacobian, noise, product] = &mut self.matrices;
        let (state, covariance) = estimate.split_at_mut(n);
        jacobian.fill(0.0);
        noise.fill(0.0);
        jacobian.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal = 1.0);
        self.dynamics.predict(from, to, state, jacobian, noise);
        // P is symmetric, so its rows serve as its columns.
        for (index, entry) in product.iter_mut().enumerate() {
            *entry = dot(&jacobian[index / n * n..][..n], &covariance[index % n * n..][..n]);
        }
        set_symmetric(covariance, n, |_, i, j| {
            dot(&product[i * n..][..n], &jacobian[j * n..][..n]) + noise[i * n + j]
        });
    }

    /// Joseph's form, (I − k·h)·P·(I − k·h)ᵀ + r·k·kᵀ. The shorter P − k·h·P rounds to zero or
    /// below when the sample is far more precise than the estimate.
    pub fn correct<S: Copy>(&mut self, sample: &Sample<S>, estimate: &mut [f64]) -> Innovation
    where
        D: Dynamics<S>,
    {
        let n = self.size;
        let [gradient, cross_covariance, gain] = &mut self.vectors;
        let (state, covariance) = estimate.split_at_mut(n);

        // The residual, and its variance h·P·hᵀ + r, where h is the gradient of the measurement.
        gradient.fill(0.0);
        let difference =
            sample.value - self.dynamics.measure(sample.source, sample.stamp, state, gradient);
        let residual = if sample.is_angle { wrapped(difference) } else { difference };
        multiply(covariance, gradient, cross_covariance);
        let variance = dot(gradient, cross_covariance) + sample.variance;
        let innovation = sample.innovation(residual, variance);
        if !innovation.is_gated {
            // The gain is k = P·hᵀ / variance. Update the state, and make P into (I − k·h)·P.
            for (index, row) in covariance.chunks_mut(n).enumerate() {
                gain[index] = cross_covariance[index] / variance;
                state[index] += gain[index] * residual;
                row.iter_mut()
                    .zip(&*cross_covariance)
                    .for_each(|(entry, cross_covariance)| *entry -= gain[index] * cross_covariance);
            }

            // Multiply by (I − k·h)ᵀ on the right, and add r·k·kᵀ.
            multiply(covariance, gradient, cross_covariance);
            set_symmetric(covariance, n, |entry, i, j| {
                entry - cross_covariance[i] * gain[j] + sample.variance * gain[i] * gain[j]
            });
        }
        innovation
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn multiply(matrix: &[f64], vector: &[f64], product: &mut [f64]) {
    product
        .iter_mut()
        .zip(matrix.chunks(vector.len()))
        .for_each(|(entry, row)| *entry = dot(row, vector));
}

/// Each entry becomes the mean of `new` of it and of its mirror image.
fn set_symmetric(matrix: &mut [f64], n: usize, new: impl Fn(f64, usize, usize) -> f64) {
    for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let mean = 0.5 * (new(matrix[i * n + j], i, j) + new(matrix[j * n + i], j, i));
        matrix[i * n + j] = mean;
        matrix[j * n + i] = mean;
    }
}
