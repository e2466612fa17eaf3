//! Least squares, by Householder's QR factorisation with column pivoting (Businger and Golub, 1965).
//!
//! The pivoting takes the most independent column next, so the factors also show the matrix's rank.

use super::{dot, norm};

pub struct Qr {
    /// In the order of the pivots. Each holds its column of R, down to the diagonal.
    columns: Vec<Vec<f64>>,
    /// For each pivot, a unit vector over the rows from that one on, which the columns were reflected in.
    reflections: Vec<Vec<f64>>,
    /// The original number of each column.
    order: Vec<usize>,
}

fn reflect(unit: &[f64], vector: &mut [f64]) {
    let along = 2.0 * dot(unit, vector);
    vector.iter_mut().zip(unit).for_each(|(entry, unit)| *entry -= along * unit);
}

impl Qr {
    /// A column counts as dependent on the earlier ones if what they leave of it is under `tolerance`
    /// times the longest column.
    pub fn new(mut columns: Vec<Vec<f64>>, tolerance: f64) -> Qr {
        let mut order = Vec::from_iter(0..columns.len());
        let mut reflections = Vec::new();
        let longest = columns.iter().map(|column| norm(column)).fold(0.0, f64::max);
        for pivot in 0..columns.len() {
            let lengths =
                (pivot..columns.len()).map(|place| (place, norm(&columns[place][pivot..])));
            let best = lengths.reduce(|best, next| if next.1 > best.1 { next } else { best });
            let Some((place, length)) = best.filter(|best| best.1 > tolerance * longest) else {
                break;
            };
            columns.swap(pivot, place);
            order.swap(pivot, place);
            let mut unit = columns[pivot][pivot..].to_vec();
            unit[0] += length.copysign(unit[0]);
            let size = norm(&unit);
            unit.iter_mut().for_each(|entry| *entry /= size);
            columns[pivot..].iter_mut().for_each(|column| reflect(&unit, &mut column[pivot..]));
            reflections.push(unit);
        }
        Qr { columns, reflections, order }
    }

    pub fn rank(&self) -> usize {
        self.reflections.len()
    }

    /// The x that brings A·x nearest to `target`. It is 0 for the dependent columns.
    pub fn solve(&self, target: &[f64]) -> Vec<f64> {
        let mut rotated = target.to_vec();
        for (pivot, unit) in self.reflections.iter().enumerate() {
            reflect(unit, &mut rotated[pivot..]);
        }
        self.back_substitute(rotated)
    }

    /// For each dependent column, an x with 1 in its place for which A·x is 0.
    pub fn null_vectors(&self) -> impl Iterator<Item = Vec<f64>> {
        (self.rank()..self.columns.len()).map(|dependent| {
            let mut vector =
                self.back_substitute(self.columns[dependent].iter().map(|x| -x).collect());
            vector[self.order[dependent]] = 1.0;
            vector
        })
    }

    /// The columns of R⁻¹, in the original order of the unknowns. The sum of their outer products is
    /// the inverse of AᵀA, over the independent columns.
    pub fn inverse_factor(&self) -> impl Iterator<Item = Vec<f64>> {
        let unit = |pivot: usize| (0..self.rank()).map(|row| f64::from(row == pivot)).collect();
        (0..self.rank()).map(move |pivot| self.back_substitute(unit(pivot)))
    }

    fn back_substitute(&self, mut rest: Vec<f64>) -> Vec<f64> {
        let mut solution = vec![0.0; self.columns.len()];
        for pivot in (0..self.rank()).rev() {
            let column = &self.columns[pivot];
            let value = rest[pivot] / column[pivot];
            rest.iter_mut().zip(&column[..pivot]).for_each(|(rest, entry)| *rest -= value * entry);
            solution[self.order[pivot]] = value;
        }
        solution
    }
}
