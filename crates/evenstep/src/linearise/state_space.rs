//! A linear model as four matrices, with its poles and its responses.

use evenstep_core::internal::Random;
use evenstep_core::maths;

use crate::linear_algebra::{Complex, Matrix, argument, modulus, on_unit_circle, solve_complex};

/// By what part each entry of A is changed, to see how well the poles are known: some hundred roundings.
const PERTURBATION: f64 = 1e-13;
/// A pole is known no better than to this part of itself, since lifting multiplies many matrices.
const LEAST_ERROR: f64 = 1e-11;
/// And no worse than to this part of the largest, which is how far rounding splits a triple pole.
const GREATEST_ERROR: f64 = 1e-4;
/// About how many points a step response has.
const STEP_POINTS: f64 = 400.0;

/// x′ = A·x + B·u, or with a period, x(k + 1) = A·x(k) + B·u(k); and y = C·x + D·u.
#[derive(Clone, Debug)]
pub struct StateSpace {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub d: Matrix,
    pub period: Option<f64>,
}

/// One moment of a step response.
pub struct StepPoint {
    pub time: f64,
    pub outputs: Vec<f64>,
}

/// An eigenvalue of A.
#[derive(Clone, Copy, Debug)]
pub struct Pole {
    /// It is exactly 0, or 1 in a sampled system, if only rounding may have moved it from there.
    pub value: Complex,
    /// How far rounding may have moved it.
    pub error: f64,
}

impl StateSpace {
    /// From [A B] and [C D], for so many `states`. The first may have further rows.
    pub fn from_rows(
        top: &Matrix,
        bottom: &Matrix,
        states: usize,
        period: Option<f64>,
    ) -> StateSpace {
        let own = Vec::from_iter(0..states);
        let inputs = Vec::from_iter(states..top.columns);
        let outputs = Vec::from_iter(0..bottom.rows);
        StateSpace {
            a: top.select(&own, &own),
            b: top.select(&own, &inputs),
            c: bottom.select(&outputs, &own),
            d: bottom.select(&outputs, &inputs),
            period,
        }
    }

    pub fn with_states(&self, states: &[usize]) -> StateSpace {
        StateSpace {
            a: self.a.select(states, states),
            b: self.b.select(states, &Vec::from_iter(0..self.b.columns)),
            c: self.c.select(&Vec::from_iter(0..self.c.rows), states),
            ..self.clone()
        }
    }

    /// The least stable come first.
    pub fn poles(&self) -> Vec<Complex> {
        let mut poles = self.a.eigenvalues();
        let growth = |pole: &Complex| self.rate_of(*pole).re;
        poles.sort_by(|a, b| growth(b).total_cmp(&growth(a)).then(b.im.total_cmp(&a.im)));
        poles
    }

    /// Likewise, with their errors. A slow pole and a double integrator that rounding has split can be
    /// equally near to rest. But only the second moves far when A is changed a little.
    pub fn poles_with_errors(&self) -> Vec<Pole> {
        let mut random = Random::new(0, 0, 0);
        let mut perturbed = self.a.clone();
        for row in 0..perturbed.rows {
            for entry in perturbed.row_mut(row) {
                *entry *= 1.0 + PERTURBATION * random.normal();
            }
        }
        let moved = perturbed.eigenvalues();
        let poles = self.poles();
        let rest = self.integrator();
        let largest = poles.iter().map(|&pole| modulus(pole)).fold(rest.re, f64::max);
        let with_error = |pole: Complex| {
            let shift = moved.iter().map(|other| modulus(other - pole)).fold(f64::MAX, f64::min);
            let least = (LEAST_ERROR * modulus(pole)).max(PERTURBATION * largest);
            let error = (2.0 * shift).min(GREATEST_ERROR * largest).max(least);
            Pole { value: if modulus(pole - rest) <= error { rest } else { pole }, error }
        };
        poles.into_iter().map(with_error).collect()
    }

    /// The pole of an integrator.
    pub fn integrator(&self) -> Complex {
        f64::from(self.period.is_some()).into()
    }

    /// A pole in continuous time: itself, or the s for which it is e^(s·T).
    pub fn rate_of(&self, pole: Complex) -> Complex {
        self.period.map_or(pole, |period| {
            Complex::new(maths::log(modulus(pole)), argument(pole)).unscale(period)
        })
    }

    /// The outputs' amplitudes, for inputs with these amplitudes at one frequency.
    pub fn respond(&self, frequency: f64, inputs: &[Complex]) -> Vec<Complex> {
        let at = self
            .period
            .map_or(Complex::new(0.0, frequency), |period| on_unit_circle(frequency * period));
        let combined = |row: &[f64], vector: &[Complex]| -> Complex {
            row.iter().zip(vector).map(|(&factor, entry)| entry * factor).sum()
        };
        let equation = |row: usize| {
            let mut entries =
                Vec::from_iter(self.a.row(row).iter().map(|&entry| Complex::from(-entry)));
            entries[row] += at;
            entries.push(combined(self.b.row(row), inputs));
            entries
        };
        let state = solve_complex((0..self.a.rows).map(equation).collect());
        let output = |row| combined(self.c.row(row), &state) + combined(self.d.row(row), inputs);
        (0..self.c.rows).map(output).collect()
    }

    /// Likewise, for an amplitude of 1 at one input.
    pub fn respond_to(&self, input: usize, frequency: f64) -> Vec<Complex> {
        let unit = (0..self.b.columns).map(|other| Complex::from(f64::from(other == input)));
        self.respond(frequency, &Vec::from_iter(unit))
    }

    /// Its poles in continuous time, without integrators and pure delays.
    pub fn modes(&self) -> Vec<Complex> {
        let modes = self.poles_with_errors().into_iter().map(|pole| self.rate_of(pole.value));
        modes.filter(|&mode| mode.re.is_finite() && modulus(mode) > 0.0).collect()
    }

    /// The times and the outputs after the inputs step to these values, for as long as its modes take.
    pub fn step_response(&self, inputs: &[f64]) -> Vec<StepPoint> {
        // Six time constants of the slowest mode, or three of one that grows, or ten swings.
        let modes = self.modes();
        let growth = modes.iter().map(|mode| mode.re).fold(0.0, f64::max);
        let lasting =
            |mode: &Complex| (6.0 / mode.re.abs()).min(20.0 * std::f64::consts::PI / mode.im.abs());
        let longest = modes.iter().map(lasting).reduce(f64::max).or(self.period).unwrap_or(1.0);
        let horizon = longest.min(3.0 / growth);

        let mut interval = self.period.unwrap_or(horizon / STEP_POINTS);
        let mut transition = self.a.clone();
        let mut push = self.b.times_vector(inputs);
        if self.period.is_none() {
            let motion = self.a.held_motion(interval);
            transition = motion.transition;
            push = motion.integral.times_vector(&push);
        }
        let advanced = |transition: &Matrix, push: &[f64], state: &[f64]| {
            Vec::from_iter(
                transition.times_vector(state).iter().zip(push).map(|(own, push)| own + push),
            )
        };
        while horizon > 2.0 * STEP_POINTS * interval {
            push = advanced(&transition, &push, &push);
            transition = transition.times(&transition);
            interval *= 2.0;
        }

        let direct = self.d.times_vector(inputs);
        let mut state = vec![0.0; self.a.rows];
        let count = ((horizon / interval).ceil() as usize).max(self.a.rows + 10);
        let point = |number: usize| {
            let outputs = advanced(&self.c, &direct, &state);
            state = advanced(&transition, &push, &state);
            StepPoint { time: number as f64 * interval, outputs }
        };
        (0..=count).map(point).collect()
    }
}
