//! A cheap upper bound on the spectral radius of a Jacobian, and so on the rate of its fastest mode.

/// The power of the Jacobian whose norm bounds its modes.
const POWER: usize = 8;

/// Bounds the modes of a matrix J by Gelfand's formula: no eigenvalue exceeds the mth root of the norm
/// of |J|ᵐ. Badly matched units inflate that norm, but its root only a little.
pub struct ModeBound {
    vector: Vec<f64>,
    product: Vec<f64>,
}

impl ModeBound {
    pub fn new(states: usize) -> ModeBound {
        ModeBound { vector: vec![0.0; states], product: vec![0.0; states] }
    }

    /// The bound times `dt`, given the magnitude of each entry of the `pattern`.
    pub fn of(&mut self, pattern: &[(usize, usize)], magnitudes: &[f64], dt: f64) -> f64 {
        self.vector.fill(1.0);
        for _ in 0..POWER {
            self.product.fill(0.0);
            for (&(row, column), magnitude) in pattern.iter().zip(magnitudes) {
                self.product[row] += dt * magnitude * self.vector[column];
            }
            std::mem::swap(&mut self.vector, &mut self.product);
        }
        // A sum is no less than the greatest term, and keeps any NaN.
        let norm: f64 = self.vector.iter().sum();
        (0..POWER.ilog2()).fold(norm, |norm, _| norm.sqrt())
    }
}
