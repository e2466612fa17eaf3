//! Turns a Jacobian into small dense systems, whose eigenvalues can be computed.
//!
//! A small model is taken whole. A large one is projected onto its fastest modes, which Arnoldi's
//! iteration finds from products with the Jacobian alone.

use evenstep_core::internal::{Layout, Random};

use crate::linear_algebra::{Complex, Matrix, modulus};

/// The most coordinates of a system that is taken whole.
pub const MAX_DENSE: usize = 96;
/// The number of basis vectors in each of the two rounds of Arnoldi's iteration.
const KRYLOV_DIMENSION: usize = 20;
/// About how many products with the Jacobian a large system takes.
pub const PRODUCTS: usize = 2 * KRYLOV_DIMENSION + 6;

/// A Jacobian as a linear operator. Its coordinates are the positions, their velocities, and then
/// any other states.
pub trait Jacobian {
    fn layout(&self) -> Layout;
    /// What a position's velocity is multiplied by to give its rate.
    fn factor(&self, position: usize) -> f64;
    /// Multiplies by `motion`, which has every coordinate. `changes` gets the rows after the
    /// positions.
    fn apply(&mut self, motion: &[f64], changes: &mut [f64]);
}

/// A system in fewer coordinates.
pub struct Reduced {
    pub jacobian: Matrix,
    pub layout: Layout,
    /// If it is a projection: the mode shape, over the velocities and other states of the whole
    /// system.
    pub shape: Option<Vec<f64>>,
}

pub fn reduce(system: &mut dyn Jacobian, dt: f64) -> Vec<Reduced> {
    let layout @ Layout { states, positions, .. } = system.layout();
    if states > MAX_DENSE {
        return fastest_modes(system, dt);
    }
    let mut columns = vec![vec![0.0; states]; states];
    for (index, column) in columns.iter_mut().enumerate() {
        let motion: Vec<f64> = (0..states).map(|other| f64::from(other == index)).collect();
        system.apply(&motion, &mut column[positions..]);
        for (position, rate) in column[..positions].iter_mut().enumerate() {
            *rate = system.factor(position) * motion[positions + position];
        }
    }
    vec![Reduced {
        jacobian: Matrix::square(states, |row, column| columns[column][row]),
        layout,
        shape: None,
    }]
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    const LANES: usize = 8;
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    a.iter().zip(b).for_each(|(a, b)| (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn add_scaled(sum: &mut [f64], factor: f64, other: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(other) {
        *sum += factor * value;
    }
}

/// One step of modified Gram-Schmidt. Adds what is new in `vector` to an orthonormal basis, unless
/// its length is under `least`. Returns the vector's components along the old basis, and then the
/// length of the rest.
fn orthogonalise_into(basis: &mut Vec<Vec<f64>>, mut vector: Vec<f64>, least: f64) -> Vec<f64> {
    let mut parts: Vec<f64> = Vec::new();
    for known in &*basis {
        parts.push(dot(known, &vector));
        add_scaled(&mut vector, -parts[parts.len() - 1], known);
    }
    let rest = dot(&vector, &vector).sqrt();
    if rest > least + 1e-6 * dot(&parts, &parts).sqrt() {
        for value in vector.iter_mut() {
            *value /= rest;
        }
        basis.push(vector);
    }
    parts.push(rest);
    parts
}

/// A whole motion from its velocities and other states, with the positions that those velocities
/// reach in `time`.
fn with_positions(system: &dyn Jacobian, motion: &[f64], time: f64) -> Vec<f64> {
    let positions = (0..system.layout().positions)
        .map(|position| time * system.factor(position) * motion[position]);
    positions.chain(motion.iter().copied()).collect()
}

/// A splitting method first becomes unstable in the mode for which stiffness·dt/2 + damping is
/// greatest. The first round uses the run's own dt. The second uses the time scale that the first
/// found.
fn fastest_modes(system: &mut dyn Jacobian, dt: f64) -> Vec<Reduced> {
    let layout = system.layout();
    let mut random = Random::new(0, 0, 0);
    let mut found = Vec::<Reduced>::new();
    let count = layout.states - layout.positions;
    let mut time = 0.5 * dt;
    for _ in 0..2 {
        let mut start: Vec<f64> =
            (0..count).map(|_| (random.uniform() - 0.5) / (count as f64).sqrt()).collect();
        for shape in found.iter().filter_map(|reduced| reduced.shape.as_ref()) {
            add_scaled(&mut start, 3.0, shape);
        }
        let Some(parts) = arnoldi(system, start, time) else { break };
        let reduced = project(system, parts);
        if !reduced.jacobian.is_finite() {
            break;
        }
        let rate = reduced.jacobian.eigenvalues().into_iter().map(modulus).fold(0.0, f64::max);
        time = if rate > 0.0 { rate.recip() } else { time };
        found.push(reduced);
    }
    found
}

/// The shape of the fastest mode that does not grow: its real part, and its imaginary part if it
/// has one.
fn arnoldi(system: &mut dyn Jacobian, start: Vec<f64>, time: f64) -> Option<Vec<Vec<f64>>> {
    let count = start.len();
    let mut basis = Vec::new();
    let mut columns = Vec::new();
    orthogonalise_into(&mut basis, start, 0.0);

    // Build a basis of the Krylov space, and the Hessenberg matrix of the operator in it.
    while columns.len() < basis.len().min(KRYLOV_DIMENSION) {
        let mut image = vec![0.0; count];
        system.apply(&with_positions(system, &basis[columns.len()], time), &mut image);
        columns.push(orthogonalise_into(&mut basis, image, 0.0));
    }
    let projected = Matrix::square(columns.len(), |row, column| {
        columns[column].get(row).copied().unwrap_or(0.0)
    });

    // Take the largest Ritz value that does not grow.
    let values = Some(&projected).filter(|matrix| matrix.is_finite())?.eigenvalues();
    let bounded = values.into_iter().filter(|&value| value.re < 0.05 * modulus(value));
    let value = bounded.max_by(|&a, &b| modulus(a).total_cmp(&modulus(b)))?;

    // Expand its eigenvector in the basis.
    let vector = projected.eigenvector(value);
    let combined = |part: fn(&Complex) -> f64| {
        let mut sum = vec![0.0; count];
        for (weight, known) in vector.iter().zip(&basis) {
            add_scaled(&mut sum, part(weight), known);
        }
        sum
    };
    let imaginary = (value.im.abs() > 0.05 * modulus(value)).then(|| combined(|weight| weight.im));
    Some([combined(|weight| weight.re)].into_iter().chain(imaginary).collect())
}

/// The Galerkin projection of the system onto these motions. Velocities and other states get
/// separate basis vectors, so that the result has positions and velocities as a splitting method
/// needs.
fn project(system: &mut dyn Jacobian, mut parts: Vec<Vec<f64>>) -> Reduced {
    let whole = system.layout();
    let mut basis = Vec::new();
    let mut positions = 0;

    // Build the basis, velocities first.
    for is_velocity in [true, false] {
        positions = basis.len();
        for part in &parts {
            let own = part.iter().enumerate().map(|(index, &value)| {
                if (index < whole.positions) == is_velocity { value } else { 0.0 }
            });
            orthogonalise_into(&mut basis, own.collect(), 1e-6);
        }
    }

    // Each position's rate is its velocity. The other rows come from products with the Jacobian.
    let states = positions + basis.len();
    let mut jacobian = Matrix::square(states, |row, column| {
        f64::from(row < positions && column == positions + row)
    });
    for column in 0..states {
        let mut motion = with_positions(
            system,
            &basis[column.checked_sub(positions).unwrap_or(column)],
            f64::from(column < positions),
        );
        if column < positions {
            motion[whole.positions..].fill(0.0);
        }
        let mut changes = vec![0.0; whole.states - whole.positions];
        system.apply(&motion, &mut changes);
        for (row, known) in (positions..).zip(&basis) {
            jacobian[[row, column]] = dot(known, &changes);
        }
    }
    Reduced {
        jacobian,
        layout: Layout { states, positions, ..whole },
        shape: Some(parts.swap_remove(0)),
    }
}
