//! A real matrix, its arithmetic and its exponential.

use std::ops::{Index, IndexMut};

/// How many terms of the exponential's series are summed, once its argument is at most [`SMALL`]. The
/// next would be under 1e-19 of the first.
const SERIES_TERMS: u32 = 11;
const SMALL: f64 = 0.125;

/// Stored by rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub(super) entries: Vec<f64>,
}

/// What a linear system x′ = A·x + u does over a time for which u is held: x becomes
/// `transition`·x + `integral`·u.
pub struct HeldMotion {
    pub transition: Matrix,
    pub integral: Matrix,
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn norm(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

impl Index<[usize; 2]> for Matrix {
    type Output = f64;

    fn index(&self, [row, column]: [usize; 2]) -> &f64 {
        &self.entries[row * self.columns + column]
    }
}

impl IndexMut<[usize; 2]> for Matrix {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut f64 {
        &mut self.entries[row * self.columns + column]
    }
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Matrix {
        Matrix { rows, columns, entries: vec![0.0; rows * columns] }
    }

    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Matrix {
        let entries = (0..rows * columns).map(|index| entry(index / columns, index % columns));
        Matrix { rows, columns, entries: entries.collect() }
    }

    pub fn square(order: usize, entry: impl FnMut(usize, usize) -> f64) -> Matrix {
        Matrix::from_fn(order, order, entry)
    }

    pub fn identity(order: usize) -> Matrix {
        Matrix::square(order, |row, column| f64::from(row == column))
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.entries[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.entries[row * self.columns..][..self.columns]
    }

    pub fn to_rows(&self) -> Vec<Vec<f64>> {
        (0..self.rows).map(|row| self.row(row).to_vec()).collect()
    }

    /// The entries in these rows and columns.
    pub fn select(&self, rows: &[usize], columns: &[usize]) -> Matrix {
        Matrix::from_fn(rows.len(), columns.len(), |row, column| self[[rows[row], columns[column]]])
    }

    pub fn is_finite(&self) -> bool {
        self.entries.iter().all(|entry| entry.is_finite())
    }

    /// The largest size of an entry.
    pub fn largest(&self) -> f64 {
        self.entries.iter().fold(0.0, |most, entry| entry.abs().max(most))
    }

    pub fn transposed(&self) -> Matrix {
        Matrix::from_fn(self.columns, self.rows, |row, column| self[[column, row]])
    }

    pub fn scaled(&self, factor: f64) -> Matrix {
        Matrix { entries: self.entries.iter().map(|entry| factor * entry).collect(), ..*self }
    }

    /// This, plus `factor` times the `other`.
    pub fn plus(mut self, factor: f64, other: &Matrix) -> Matrix {
        self.entries.iter_mut().zip(&other.entries).for_each(|(own, other)| *own += factor * other);
        self
    }

    pub fn times(&self, other: &Matrix) -> Matrix {
        let mut product = Matrix::zeros(self.rows, other.columns);
        for row in 0..self.rows {
            let factors = self.row(row).iter().enumerate();
            for (inner, &factor) in factors.filter(|(_, factor)| **factor != 0.0) {
                product.add_to_row(row, factor, other.row(inner));
            }
        }
        product
    }

    pub fn times_vector(&self, vector: &[f64]) -> Vec<f64> {
        (0..self.rows).map(|row| dot(self.row(row), vector)).collect()
    }

    pub fn add_to_row(&mut self, row: usize, factor: f64, other: &[f64]) {
        self.row_mut(row).iter_mut().zip(other).for_each(|(own, other)| *own += factor * other);
    }

    /// The lower triangular L for which L·Lᵀ is this symmetric matrix. A pivot that rounding has taken
    /// to 0 is kept just above it.
    pub fn cholesky(&self) -> Matrix {
        let mut lower = Matrix::zeros(self.rows, self.rows);
        for row in 0..self.rows {
            for column in 0..=row {
                let rest = self[[row, column]]
                    - dot(&lower.row(row)[..column], &lower.row(column)[..column]);
                lower[[row, column]] = match row == column {
                    true => rest.max(f64::EPSILON * self[[row, row]]).sqrt(),
                    false => rest / lower[[column, column]],
                };
            }
        }
        lower
    }

    /// The sum of (A·h)ᵏ/(k + 1)! for k below `terms`, where this is A. Times h, it is the series of
    /// the integral of e^(A·t) from 0 to h.
    pub fn exponential_series(&self, h: f64, terms: u32) -> Matrix {
        let identity = Matrix::identity(self.rows);
        (2..=terms).rev().fold(identity.clone(), |inner, k| {
            identity.clone().plus(h / f64::from(k), &self.times(&inner))
        })
    }

    /// With this as A, by scaling and squaring. What is squared is E = e^(A·h) − I, since adding I would
    /// round its digits away: E(2h) = 2·E + E², and the integral obeys G(2h) = 2·G + E·G.
    pub fn held_motion(&self, time: f64) -> HeldMotion {
        let row_sums = (0..self.rows).map(|row| self.row(row).iter().map(|x| x.abs()).sum::<f64>());
        let size = row_sums.fold(0.0, f64::max);
        let mut h = time;
        let mut halvings = 0;
        while size * h > SMALL {
            h /= 2.0;
            halvings += 1;
        }
        let mut integral = self.exponential_series(h, SERIES_TERMS).scaled(h);
        let mut excess = self.times(&integral);
        for _ in 0..halvings {
            integral = excess.times(&integral).plus(2.0, &integral);
            excess = excess.times(&excess).plus(2.0, &excess);
        }
        HeldMotion { transition: Matrix::identity(self.rows).plus(1.0, &excess), integral }
    }
}
