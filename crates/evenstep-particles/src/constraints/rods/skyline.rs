//! A symmetric matrix in skyline (envelope) storage, and its factorisation L·D·Lᵀ.
//!
//! Each row is kept from its first nonzero entry to the diagonal. The factors have the same
//! envelope, so they replace the matrix in place. A row that depends on earlier ones, as a
//! redundant rod's does, is left out of the solves.

/// A pivot that has shrunk by this much belongs to a row that the earlier ones imply.
const DEPENDENT: f64 = 1e-11;

#[derive(Debug)]
pub struct Skyline {
    rows: Vec<Row>,
    entries: Vec<f64>,
    /// The inverse of each pivot, or 0 for a row that is left out.
    inverses: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    /// Its first column.
    first: usize,
    /// The index of its diagonal in `entries`.
    diagonal: usize,
}

impl Skyline {
    pub fn new(first_columns: &[usize]) -> Skyline {
        let mut length = 0;
        let row = |(row, &first): (usize, &usize)| {
            length += row - first + 1;
            Row { first, diagonal: length - 1 }
        };
        let rows: Vec<_> = first_columns.iter().enumerate().map(row).collect();
        Skyline { inverses: vec![0.0; rows.len()], rows, entries: vec![0.0; length] }
    }

    pub fn clear(&mut self) {
        self.entries.fill(0.0);
    }

    /// Adds to an entry on or below the diagonal.
    pub fn add(&mut self, row: usize, column: usize, value: f64) {
        self.entries[self.rows[row].diagonal + column - row] += value;
    }

    pub fn factor(&mut self) {
        for (row, &Row { first, diagonal }) in self.rows.iter().enumerate() {
            let (earlier, own) = self.entries[..=diagonal].split_at_mut(diagonal + first - row);
            // The row of L·D first, which the next entries need, and then that of L.
            for column in first..row {
                let Row { first: other_first, diagonal: other_diagonal } = self.rows[column];
                let shared = first.max(other_first);
                let other = &earlier[other_diagonal + shared - column..other_diagonal];
                own[column - first] -= dot(&own[shared - first..column - first], other);
            }
            let before = own[row - first];
            let mut pivot = own[row - first];
            for (entry, inverse) in own.iter_mut().zip(&self.inverses[first..row]) {
                pivot -= *entry * *entry * inverse;
                *entry *= inverse;
            }
            self.inverses[row] = if pivot > DEPENDENT * before { pivot.recip() } else { 0.0 };
        }
    }

    /// How many rows the last factorisation kept.
    pub fn rank(&self) -> usize {
        self.inverses.iter().filter(|&&inverse| inverse != 0.0).count()
    }

    /// Replaces the right-hand side by the solution: forward substitution with L, division by D,
    /// and back substitution with Lᵀ.
    pub fn solve(&self, values: &mut [f64]) {
        let lower = |row: usize, Row { first, diagonal }: Row| {
            &self.entries[diagonal + first - row..diagonal]
        };
        for (row, &place) in self.rows.iter().enumerate() {
            values[row] -= dot(lower(row, place), &values[place.first..row]);
        }
        values.iter_mut().zip(&self.inverses).for_each(|(value, inverse)| *value *= inverse);
        for (row, &place) in self.rows.iter().enumerate().rev() {
            let known = values[row];
            values[place.first..row]
                .iter_mut()
                .zip(lower(row, place))
                .for_each(|(value, entry)| *value -= entry * known);
        }
    }
}

/// In four running sums, which a processor overlaps.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a, a_rest) = a.as_chunks::<4>();
    let (b, b_rest) = b.as_chunks::<4>();
    let mut sums = [0.0; 4];
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    a_rest
        .iter()
        .zip(b_rest)
        .fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}
