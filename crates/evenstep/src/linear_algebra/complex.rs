//! Complex numbers, and linear systems of them.

use evenstep_core::maths;

pub type Complex = num_complex::Complex<f64>;

pub fn modulus(z: Complex) -> f64 {
    maths::hypot(z.re, z.im)
}

/// Between −π and π.
pub fn argument(z: Complex) -> f64 {
    maths::atan2(z.im, z.re)
}

pub fn on_unit_circle(angle: f64) -> Complex {
    Complex::new(maths::cos(angle), maths::sin(angle))
}

/// Solves a linear system by Gaussian elimination with partial pivoting. Each row ends with its
/// right-hand side. Zeros cost nothing below a pivot, so a long delay line is quick.
pub fn solve_complex(mut rows: Vec<Vec<Complex>>) -> Vec<Complex> {
    let order = rows.len();
    let zero = Complex::default();
    for column in 0..order {
        let pivot = (column..order)
            .max_by(|&a, &b| rows[a][column].l1_norm().total_cmp(&rows[b][column].l1_norm()));
        rows.swap(column, pivot.unwrap_or(column));
        let (done, rest) = rows.split_at_mut(column + 1);
        for row in rest.iter_mut().filter(|row| row[column] != zero) {
            let factor = row[column] / done[column][column];
            for (entry, above) in row.iter_mut().zip(&done[column]).skip(column) {
                *entry -= factor * above;
            }
        }
    }
    let mut solution = vec![zero; order];
    for (index, row) in rows.iter().enumerate().rev() {
        let later = (index + 1..order).map(|column| row[column] * solution[column]);
        solution[index] = (row[order] - later.sum::<Complex>()) / row[index];
    }
    solution
}
