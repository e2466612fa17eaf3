//! One prediction and one correction of an estimate, which is a state and then its covariance by rows.

use super::{Dynamics, Innovation, Sample};
use crate::wrapped;

#[derive(Debug)]
pub struct Algebra {
    size: usize,
    matrices: [Vec<f64>; 3],
    vectors: [Vec<f64>; 3],
}

impl Algebra {
    pub fn new(size: usize) -> Algebra {
        Algebra {
            size,
            matrices: [0; 3].map(|_| vec![0.0; size * size]),
            vectors: [0; 3].map(|_| vec![0.0; size]),
        }
    }

    /// P becomes F·P·Fᵀ + Q.
    pub fn predict<S>(
        &mut self,
        dynamics: &mut impl Dynamics<S>,
        from: S,
        to: S,
        estimate: &mut [f64],
    ) {
        let (n, [jacobian, noise, product]) = (self.size, &mut self.matrices);
        let (state, covariance) = estimate.split_at_mut(n);
        jacobian.fill(0.0);
        noise.fill(0.0);
        jacobian.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal = 1.0);
        dynamics.predict(from, to, state, jacobian, noise);
        // P is symmetric, so its rows serve as its columns.
        for (index, entry) in product.iter_mut().enumerate() {
            *entry = dot(&jacobian[index / n * n..][..n], &covariance[index % n * n..][..n]);
        }
        set_symmetric(covariance, n, |_, i, j| {
            dot(&product[i * n..][..n], &jacobian[j * n..][..n]) + noise[i * n + j]
        });
    }

    /// Joseph's form, (I − k·h)·P·(I − k·h)ᵀ + r·k·kᵀ. The shorter P − k·h·P rounds to zero or below
    /// when the sample is far more precise than the estimate.
    pub fn correct<S: Copy>(
        &mut self,
        dynamics: &mut impl Dynamics<S>,
        sample: &Sample<S>,
        estimate: &mut [f64],
    ) -> Innovation {
        let (n, [slopes, along, gain]) = (self.size, &mut self.vectors);
        let (state, covariance) = estimate.split_at_mut(n);
        slopes.fill(0.0);
        let difference =
            sample.value - dynamics.measure(sample.source, sample.stamp, state, slopes);
        let residual =
            if sample.is_angle { wrapped(difference, std::f64::consts::TAU) } else { difference };
        multiply(covariance, slopes, along);
        let variance = dot(slopes, along) + sample.variance;
        let is_gated = residual.abs() > sample.gate * variance.sqrt();
        if !is_gated {
            for (index, row) in covariance.chunks_mut(n).enumerate() {
                gain[index] = along[index] / variance;
                state[index] += gain[index] * residual;
                row.iter_mut()
                    .zip(&*along)
                    .for_each(|(entry, along)| *entry -= gain[index] * along);
            }
            multiply(covariance, slopes, along);
            set_symmetric(covariance, n, |entry, i, j| {
                entry - along[i] * gain[j] + sample.variance * gain[i] * gain[j]
            });
        }
        Innovation { residual, variance, is_gated }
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
        (matrix[i * n + j], matrix[j * n + i]) = (mean, mean);
    }
}
