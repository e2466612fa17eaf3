//! Eigenvalues and eigenvectors of square matrices.
//!
//! Eigenvalues come by the usual route: balancing, reduction to Hessenberg form, and Francis's QR
//! iteration.

use std::ops::Range;

use evenstep_core::internal::Random;
use evenstep_equations::components;

use super::{Complex, Matrix, modulus, norm, solve_complex};

/// The two shifts of a sweep. Their sum and product are real even when they are a complex pair.
struct Shifts {
    sum: f64,
    product: f64,
}

impl Matrix {
    /// Each strongly connected block is solved alone. If blocks with equal eigenvalues were solved
    /// together, those would split by a root of the rounding error.
    pub fn eigenvalues(&self) -> Vec<Complex> {
        let reads =
            |row: usize| (0..self.rows).filter(|&column| self[[row, column]] != 0.0).collect();
        let mut values = Vec::new();
        for part in components(&(0..self.rows).map(reads).collect::<Vec<_>>()) {
            let mut block = self.select(&part, &part);
            block.balance();
            let unit = block.largest().max(f64::MIN_POSITIVE);
            for entry in &mut block.entries {
                *entry /= unit;
            }
            block.reduce_to_hessenberg();
            values.extend(block.qr_eigenvalues().into_iter().map(|value| value * unit));
        }
        values
    }

    /// Changes the coordinates' units until each row is about as large as its column (Parlett and
    /// Reinsch).
    fn balance(&mut self) {
        for _ in 0..50 {
            let mut has_changed = false;
            for index in 0..self.rows {
                let others = || (0..self.rows).filter(|&other| other != index);
                let row: f64 = others().map(|other| self[[index, other]].abs()).sum();
                let column: f64 = others().map(|other| self[[other, index]].abs()).sum();
                let factor = row.sqrt() / column.sqrt();
                if factor.is_normal() && !(0.7..1.4).contains(&factor) {
                    for other in (0..self.rows).filter(|&other| other != index) {
                        self[[index, other]] /= factor;
                        self[[other, index]] *= factor;
                    }
                    has_changed = true;
                }
            }
            if !has_changed {
                break;
            }
        }
    }

    /// A similarity transform of the block `within`, by the Householder reflection that turns
    /// `vector` onto its first axis. `vector` spans the coordinates from `first` on, and is
    /// overwritten.
    fn apply_householder(&mut self, first: usize, vector: &mut [f64], within: Range<usize>) {
        let length = norm(vector).copysign(vector[0]);
        vector[0] += length;
        let weight = (length * vector[0]).recip();
        if !weight.is_finite() {
            return;
        }

        // Reflect from the left.
        for column in within.start.max(first.saturating_sub(1))..within.end {
            let along = weight
                * (first..).zip(&*vector).map(|(row, x)| x * self[[row, column]]).sum::<f64>();
            for (row, x) in (first..).zip(&*vector) {
                self[[row, column]] -= along * x;
            }
        }

        // Reflect from the right.
        for row in within.start..within.end.min(first + vector.len() + 1) {
            let entries = &mut self.entries[row * self.rows + first..][..vector.len()];
            let along =
                weight * entries.iter().zip(&*vector).map(|(entry, x)| entry * x).sum::<f64>();
            for (entry, x) in entries.iter_mut().zip(&*vector) {
                *entry -= along * x;
            }
        }
    }

    fn reduce_to_hessenberg(&mut self) {
        for first in 1..self.rows.saturating_sub(1) {
            let mut below: Vec<f64> =
                (first..self.rows).map(|row| self[[row, first - 1]]).collect();
            self.apply_householder(first, &mut below, 0..self.rows);
            for row in first + 1..self.rows {
                self[[row, first - 1]] = 0.0;
            }
        }
    }

    /// Francis's QR iteration with two shifts, on a Hessenberg matrix whose largest entry is about
    /// 1.
    fn qr_eigenvalues(&mut self) -> Vec<Complex> {
        let mut values = Vec::new();
        let mut end = self.rows;
        let mut sweeps = 0;
        while end > 0 {
            // After 60 sweeps the threshold for deflation grows, so that the iteration always ends.
            let negligible =
                f64::EPSILON * evenstep_core::internal::exp2(f64::from(sweeps.max(60) - 60) / 4.0);
            let start =
                (1..end).rev().find(|&row| self[[row, row - 1]].abs() <= negligible).unwrap_or(0);
            let last = end - 1;

            // A block of one row, or of two, gives its eigenvalues directly.
            if start == last {
                values.push(self[[last, last]].into());
                end = start;
                sweeps = 0;
                continue;
            }
            let [a, b, c, d] =
                [[1, 1], [1, 0], [0, 1], [0, 0]].map(|[up, left]| self[[last - up, last - left]]);
            if start + 1 == last {
                let mean = 0.5 * (a + d);
                let square = 0.25 * (a - d) * (a - d) + b * c;
                let apart = if square < 0.0 {
                    Complex::new(0.0, (-square).sqrt())
                } else {
                    square.sqrt().into()
                };
                values.extend([mean + apart, mean - apart]);
                end = start;
                sweeps = 0;
                continue;
            }
            sweeps += 1;
            // Every eighth sweep takes exceptional shifts. The usual ones stall on eigenvalues that
            // lie evenly about them, as ±λ do.
            let odd = Complex::new(d, 0.0)
                + Complex::new(0.75, 0.66) * (c.abs() + self[[last - 1, last - 2]].abs());
            let shifts = if sweeps % 8 == 0 {
                Shifts { sum: 2.0 * odd.re, product: odd.norm_sqr() }
            } else {
                Shifts { sum: a + d, product: a * d - b * c }
            };
            self.francis_step(start..end, shifts);
        }
        values
    }

    /// One implicit double-shift sweep, which chases a bulge down `block`.
    fn francis_step(&mut self, block: Range<usize>, Shifts { sum, product }: Shifts) {
        let at = |row: usize, column: usize| self[[block.start + row, block.start + column]];
        let mut bulge = [
            at(0, 0) * (at(0, 0) - sum) + at(0, 1) * at(1, 0) + product,
            at(1, 0) * (at(0, 0) + at(1, 1) - sum),
            at(1, 0) * at(2, 1),
        ];
        for first in block.start..block.end - 1 {
            let rows = first..block.end.min(first + 3);
            if first > block.start {
                for row in rows.clone() {
                    bulge[row - first] = self[[row, first - 1]];
                }
            }
            self.apply_householder(first, &mut bulge[..rows.len()], block.clone());
            if first > block.start {
                for row in rows.skip(1) {
                    self[[row, first - 1]] = 0.0;
                }
            }
        }
    }

    /// The eigenvector of `value`, by inverse iteration. It is scaled so that its largest entry is
    /// 1.
    pub fn eigenvector(&self, value: Complex) -> Vec<Complex> {
        let order = self.rows;
        let mut random = Random::new(0, 0, 0);
        let shift = value + Complex::new(1e-9, 1e-9) * modulus(value);
        let entry = |row, column| {
            if row == column { self[[row, column]] - shift } else { self[[row, column]].into() }
        };
        let mut vector: Vec<Complex> = (0..order).map(|_| random.normal().into()).collect();
        for _ in 0..2 {
            let rows = (0..order).map(|row| {
                (0..order).map(|column| entry(row, column)).chain([vector[row]]).collect()
            });
            vector = solve_complex(rows.collect());
            let largest = vector
                .iter()
                .copied()
                .max_by(|&a, &b| modulus(a).total_cmp(&modulus(b)))
                .unwrap_or_default();
            for entry in vector.iter_mut() {
                *entry = entry.unscale(modulus(largest)) / largest.unscale(modulus(largest));
            }
        }
        vector
    }
}

#[cfg(test)]
mod tests {
    use evenstep_core::maths;

    use super::*;

    #[test]
    fn a_cycle_has_the_roots_of_one() {
        for order in 1..12 {
            let values =
                Matrix::square(order, |row, column| f64::from((row + 1) % order == column))
                    .eigenvalues();
            assert!(values.iter().all(|value| modulus(value.powu(order as u32) - 1.0) < 1e-12));
            assert!(order == 1 || modulus(values.iter().sum()) < 1e-12);
        }
    }

    #[test]
    fn random_matrices_in_any_units_have_their_traces_and_eigenvectors() {
        let mut random = Random::new(1, 0, 0);
        for order in (1..30).cycle().take(90) {
            let plain =
                Matrix::square(
                    order,
                    |_, _| if random.uniform() < 0.7 { random.normal() } else { 0.0 },
                );
            let units: Vec<f64> = (0..order).map(|_| maths::exp(8.0 * random.normal())).collect();
            let values = Matrix::square(order, |row, column| {
                plain[[row, column]] * units[row] / units[column]
            })
            .eigenvalues();
            let squares: f64 = (0..order * order)
                .map(|at| plain[[at / order, at % order]] * plain[[at % order, at / order]])
                .sum();
            assert!(
                modulus(values.iter().map(|value| value * value).sum::<Complex>() - squares) < 1e-9
            );
            for &value in values.iter().filter(|&&value| modulus(value) > 1e-3) {
                let vector = plain.eigenvector(value);
                let image = |row: usize| {
                    (0..order).map(|column| vector[column] * plain[[row, column]]).sum::<Complex>()
                };
                assert!((0..order).all(|row| modulus(image(row) - value * vector[row]) < 1e-6));
            }
        }
    }
}
