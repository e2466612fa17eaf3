//! The values of outside signals during a step.

/// Each signal is held, or follows straight lines between knots.
#[derive(Clone, Debug, Default)]
pub struct Drive {
    pub held: Vec<f64>,
    /// For each signal, none, or two or more pairs of a time and a value, in order. Two at one time
    /// are a jump.
    pub knots: Vec<Vec<[f64; 2]>>,
}

impl Drive {
    pub fn held(values: Vec<f64>) -> Drive {
        Drive { knots: vec![Vec::new(); values.len()], held: values }
    }

    /// Allocates only for more knots than it has had.
    pub fn copy_from(&mut self, other: &Drive) {
        self.held.clone_from(&other.held);
        self.knots.clone_from(&other.knots);
    }

    /// The first and the last line go on past the ends, where some methods have stages.
    #[inline]
    pub fn at(&self, signal: usize, t: f64) -> f64 {
        let [_, inner @ .., _] = &self.knots[signal][..] else { return self.held[signal] };
        let line = inner.partition_point(|knot| knot[0] <= t);
        let ([from, start], [to, end]) = (self.knots[signal][line], self.knots[signal][line + 1]);
        if from < to { start + (t - from) / (to - from) * (end - start) } else { start }
    }
}
