//! What one step of a method does to a linear system: its stability function, or its amplification
//! matrix.
//!
//! These are found by taking the method's real step, so a new method needs no formula here.

use evenstep_core::Method;
use evenstep_core::internal::{
    Differentiable, Explicit, Implicit, Layout, Linearisation, Scaled, Span, System,
};

use crate::linear_algebra::{Complex, Matrix};

/// The test equation y′ = J·y, in the form that the core's integrators step.
struct Linear {
    positions: usize,
    /// The row and column of each nonzero entry of J. The first `positions` entries are the factors
    /// from each velocity to its position's rate.
    pattern: Vec<(usize, usize)>,
    /// Their values.
    entries: Vec<f64>,
}

impl Linear {
    fn terms(&self, state: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        self.pattern
            .iter()
            .zip(&self.entries)
            .map(|(&(row, column), slope)| (row, slope * state[column]))
    }
}

impl Scaled<f64> for Linear {
    fn add_scaled(&self, first: usize, values: &mut [f64], h: f64, rates: &[f64]) {
        for ((index, value), rate) in (first..).zip(values).zip(rates) {
            *value += h * rate * if index < self.positions { self.entries[index] } else { 1.0 };
        }
    }
}

impl System<f64> for Linear {
    fn forces(&mut self, state: &[f64], _: f64, forces: &mut [f64]) {
        forces.fill(0.0);
        for (row, term) in self.terms(state).skip(self.positions) {
            forces[row - self.positions] += term;
        }
    }
}

impl Differentiable for Linear {
    fn linearise(&mut self, state: &[f64], _: f64, into: &mut Linearisation) {
        into.rates.fill(0.0);
        into.rounding.fill(0.0);
        for (row, term) in self.terms(state) {
            into.rates[row] += term;
            into.rounding[row] += term.abs();
        }
        into.jacobian.copy_from_slice(&self.entries);
    }
}

enum Integrator {
    Explicit(Explicit<f64>),
    Implicit(Box<Implicit>),
}

/// One step of a method on a linear system.
pub struct StepOperator {
    system: Linear,
    /// The number of states.
    order: usize,
    /// `None` if the method cannot step this system.
    stepping: Option<Integrator>,
}

impl StepOperator {
    pub fn new(method: Method, layout: Layout, jacobian: &Matrix) -> StepOperator {
        let Layout { states, positions, .. } = layout;
        let others =
            (positions..states).flat_map(|row| (0..states).map(move |column| (row, column)));
        let others = others.filter(|&(row, column)| jacobian[[row, column]] != 0.0);
        let pattern: Vec<_> =
            (0..positions).map(|row| (row, positions + row)).chain(others).collect();
        let implicit = || {
            Implicit::new(method, layout, pattern.clone(), 0)
                .ok()
                .map(Box::new)
                .map(Integrator::Implicit)
        };
        let stepping =
            Explicit::new(method, layout, 0.0).map(Integrator::Explicit).or_else(implicit);
        let entries = pattern.iter().map(|&(row, column)| jacobian[[row, column]]).collect();
        StepOperator { system: Linear { positions, pattern, entries }, order: states, stepping }
    }

    /// For Dahlquist's test equation z′ = rate·z, as its real and imaginary parts.
    pub fn of_mode(method: Method, rate: Complex) -> StepOperator {
        let jacobian =
            Matrix::square(2, |row, column| [[rate.re, -rate.im], [rate.im, rate.re]][row][column]);
        StepOperator::new(method, Layout { states: 2, positions: 0, separable: false }, &jacobian)
    }

    /// For the harmonic oscillator x″ = −x.
    pub fn of_oscillator(method: Method) -> StepOperator {
        let jacobian = Matrix::square(2, |row, column| column as f64 - row as f64);
        StepOperator::new(method, Layout { states: 2, positions: 1, separable: true }, &jacobian)
    }

    /// A step that has no solution gives infinities.
    fn step(&mut self, state: &mut [f64], dt: f64) {
        let span = Span { start: 0.0, end: dt, dt };
        let is_solved = match &mut self.stepping {
            Some(Integrator::Explicit(explicit)) => {
                explicit.forget_forces();
                explicit.step(&mut self.system, state, span);
                true
            }
            Some(Integrator::Implicit(implicit)) => {
                implicit.step(&mut self.system, state, span).is_ok()
            }
            None => false,
        };
        if !is_solved {
            state.fill(f64::INFINITY);
        }
    }

    /// The stability function: what a step multiplies z by, for an operator from `of_mode`.
    pub fn factor(&mut self, dt: f64) -> Complex {
        let mut state = [1.0, 0.0];
        self.step(&mut state, dt);
        Complex::new(state[0], state[1])
    }

    /// The amplification matrix, found by stepping each unit vector.
    pub fn matrix(&mut self, dt: f64) -> Matrix {
        let mut columns: Vec<Vec<f64>> = vec![vec![0.0; self.order]; self.order];
        for (index, column) in columns.iter_mut().enumerate() {
            column[index] = 1.0;
            self.step(column, dt);
        }
        Matrix::square(self.order, |row, column| columns[column][row])
    }
}
