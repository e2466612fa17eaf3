//! The signals that a plant reads from outside itself, as they are during a step.
//!
//! A block's output is constant through a step (a zero-order hold). An interpolated input follows
//! straight [`Segment`]s, which a method evaluates at the time of each of its stages. The runtime
//! fills in [`InputSignals`] before a step that it takes in Rust.

use evenstep_core::internal::Real;

/// A straight piece of a signal, from the time `start` on.
#[derive(Clone, Copy, Debug)]
pub struct Segment<R = f64> {
    pub start: R,
    pub value: R,
    pub slope: R,
}

impl<R: Real> Segment<R> {
    /// How many cells one takes.
    pub const LENGTH: usize = 3;

    pub fn from_cells(cells: &[R]) -> Segment<R> {
        Segment { start: cells[0], value: cells[1], slope: cells[2] }
    }

    pub fn to_cells(self) -> [R; 3] {
        [self.start, self.value, self.slope]
    }

    /// This one formula serves recorded steps and steps in Rust, so that both have the same bits.
    #[inline(always)]
    pub fn at(self, t: R) -> R {
        (t - self.start).mul_add(self.slope, self.value)
    }
}

/// Each signal is held through the step, or is piecewise linear.
#[derive(Clone, Debug, Default)]
pub struct InputSignals {
    pub held: Vec<f64>,
    /// For each signal, its pieces in order. A held one has none.
    pub segments: Vec<Vec<Segment>>,
}

impl InputSignals {
    pub fn held(values: Vec<f64>) -> InputSignals {
        InputSignals { segments: vec![Vec::new(); values.len()], held: values }
    }

    /// Allocates only for more segments than it has had.
    pub fn copy_from(&mut self, other: &InputSignals) {
        self.held.clone_from(&other.held);
        self.segments.clone_from(&other.segments);
    }

    /// The first and the last segment go on past the step's ends, where some methods have stages.
    #[inline(always)]
    pub fn at(&self, signal: usize, t: f64) -> f64 {
        let segments = &self.segments[signal];
        let [_, later @ ..] = &segments[..] else { return self.held[signal] };
        segments[later.partition_point(|segment| segment.start <= t)].at(t)
    }

    /// Fills `values` with the signals at the time `t`.
    #[inline(always)]
    pub fn read(&self, t: f64, values: &mut [f64]) {
        for (signal, value) in values.iter_mut().enumerate() {
            *value = self.at(signal, t);
        }
    }
}
