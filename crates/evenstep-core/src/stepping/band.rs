//! A banded linear solver whose order of operations never depends on the processor.
//!
//! The implicit methods solve their Newton steps with it. [`cuthill_mckee`] numbers the unknowns so
//! that the nonzero entries lie near the diagonal, which makes the cost for a chain linear in its
//! length.

use crate::fma::Fma;

/// The most numbers in one matrix: 256 MB.
const MAX_ENTRIES: usize = 1 << 25;

/// The states are too many and too closely coupled for an implicit method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

/// A place for each unknown that keeps coupled ones close: the Cuthill-McKee order.
pub fn cuthill_mckee(size: usize, couplings: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut neighbours = vec![Vec::new(); size];
    for (a, b) in couplings {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let degrees: Vec<usize> = neighbours.iter().map(Vec::len).collect();
    let mut seeds: Vec<usize> = (0..size).collect();
    seeds.sort_by_key(|&unknown| degrees[unknown]);
    let mut places = vec![usize::MAX; size];
    let mut order = Vec::with_capacity(size);
    for seed in seeds {
        let mut next = order.len();
        let mut found = vec![seed];
        loop {
            found.sort_by_key(|&unknown| degrees[unknown]);
            for unknown in found {
                if places[unknown] == usize::MAX {
                    places[unknown] = order.len();
                    order.push(unknown);
                }
            }
            let Some(&unknown) = order.get(next) else { break };
            found = std::mem::take(&mut neighbours[unknown]);
            next += 1;
        }
    }
    places
}

/// A square matrix that is zero further than `reach` from its diagonal.
#[derive(Clone, Debug)]
pub struct BandMatrix {
    size: usize,
    pub(super) reach: usize,
    /// Row exchanges widen the upper band to twice the reach.
    width: usize,
    pub(super) entries: Vec<f64>,
    pivots: Vec<usize>,
}

impl BandMatrix {
    pub fn new(size: usize, reach: usize) -> Result<BandMatrix, TooLarge> {
        let width = (3 * reach + 1).min(size);
        let count = size.checked_mul(width).filter(|&count| count <= MAX_ENTRIES);
        let entries = vec![0.0; count.ok_or(TooLarge)?];
        Ok(BandMatrix { size, reach, width, entries, pivots: vec![0; size] })
    }

    pub fn operations(&self) -> usize {
        self.entries.len().saturating_mul(self.reach + 1)
    }

    #[inline(always)]
    fn index(&self, row: usize, column: usize) -> usize {
        row * self.width + column - row.saturating_sub(self.reach)
    }

    #[inline(always)]
    pub fn set_identity(&mut self) {
        self.entries.fill(0.0);
        for row in 0..self.size {
            self.add(row, row, 1.0);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, row: usize, column: usize, value: f64) {
        let index = self.index(row, column);
        self.entries[index] += value;
    }

    /// Gaussian elimination with partial pivoting, in place. False when the matrix is singular.
    #[inline(always)]
    pub fn factorise(&mut self, fma: Fma) -> bool {
        for k in 0..self.size {
            let rows = k + 1..(k + self.reach + 1).min(self.size);
            let length = (2 * self.reach + 1).min(self.size - k);
            let magnitude = |row: usize| self.entries[self.index(row, k)].abs();
            let larger = |best, row| if magnitude(row) > magnitude(best) { row } else { best };
            let pivot_row = rows.clone().fold(k, larger);
            self.pivots[k] = pivot_row;
            let diagonal = self.index(k, k);
            let chosen = self.index(pivot_row, k);
            for offset in 0..length {
                self.entries.swap(diagonal + offset, chosen + offset);
            }
            let pivot = self.entries[diagonal];
            if pivot == 0.0 || !pivot.is_finite() {
                return false;
            }
            for row in rows {
                let start = self.index(row, k);
                let (above, below) = self.entries.split_at_mut(start);
                if below[0] != 0.0 {
                    let multiplier = below[0] / pivot;
                    below[0] = multiplier;
                    for (entry, &upper) in below[1..length].iter_mut().zip(&above[diagonal + 1..]) {
                        *entry = fma.mul_add(-multiplier, upper, *entry);
                    }
                }
            }
        }
        true
    }

    /// Follows a successful `factorise`. Each row exchange and each negative pivot flips the sign.
    #[inline(always)]
    pub fn has_negative_determinant(&self) -> bool {
        let flips = |k: usize| (self.pivots[k] != k) != (self.entries[self.index(k, k)] < 0.0);
        (0..self.size).filter(|&k| flips(k)).count() % 2 == 1
    }

    /// Replaces a right-hand side by the solution. Follows a successful `factorise`.
    #[inline(always)]
    pub fn solve(&self, values: &mut [f64], fma: Fma) {
        for k in 0..self.size {
            values.swap(k, self.pivots[k]);
            for row in k + 1..(k + self.reach + 1).min(self.size) {
                values[row] =
                    fma.mul_add(-self.entries[self.index(row, k)], values[k], values[row]);
            }
        }
        for k in (0..self.size).rev() {
            let row = &self.entries[self.index(k, k)..][..(2 * self.reach + 1).min(self.size - k)];
            let known = row[1..].iter().zip(&values[k + 1..]);
            values[k] = known.fold(values[k], |sum, (&a, &x)| fma.mul_add(-a, x, sum)) / row[0];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_bands_with_zero_diagonals() {
        for (size, reach) in [(2, 1), (6, 5), (12, 1), (30, 3)] {
            let entry = |i: usize, j: usize| match i.abs_diff(j) {
                distance if distance == 0 || distance > reach => 0.0,
                _ => libm::sin((7 * i * i + 3 * j + 1) as f64),
            };
            let mut matrix = BandMatrix::new(size, reach).unwrap();
            let mut values = vec![0.0; size];
            for (i, value) in values.iter_mut().enumerate() {
                for j in (0..size).filter(|j| i.abs_diff(*j) <= reach) {
                    matrix.add(i, j, entry(i, j));
                    *value += entry(i, j) * j as f64;
                }
            }
            assert!(matrix.factorise(Fma::detect()));
            matrix.solve(&mut values, Fma::detect());
            assert!(values.iter().enumerate().all(|(j, x)| (x - j as f64).abs() < 1e-8));
        }
    }

    #[test]
    fn a_shuffled_chain_becomes_tridiagonal() {
        let links = || (0..100).map(|i| (i * 37 % 101, (i + 1) * 37 % 101));
        let places = cuthill_mckee(101, links());
        assert!(links().all(|(a, b)| places[a].abs_diff(places[b]) == 1));
    }
}
