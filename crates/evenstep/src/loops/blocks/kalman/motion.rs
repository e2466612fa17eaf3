//! A filter's equations as dynamics: what it predicts, from what it has kept of the past.

use evenstep_control::Dynamics;
use evenstep_equations::Evaluator;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::loops::series::Series;
use crate::loops::timeline::{Stamp, Timeline};

/// A sample's source, for the filter, is its measurement's number above these bits, and its tag
/// below them. That tells samples at one stamp apart, and comes from their values, so that their order
/// is not that of their arrival.
const TAG_BITS: u32 = usize::BITS / 2;

pub fn source_of(measurement: usize, tag: usize) -> usize {
    measurement << TAG_BITS | tag
}

pub fn parts_of(source: usize) -> (usize, usize) {
    (source >> TAG_BITS, source & ((1 << TAG_BITS) - 1))
}

#[derive(Debug)]
pub struct Measured {
    /// Of what is predicted, what is measured, and the noise.
    pub evaluator: Evaluator,
    /// The signals that it read for each sample, with its tag.
    pub samples: Series,
}

impl Measured {
    /// Keeps the signals that the evaluator holds as a sample, and gives its tag, unless it has it already.
    pub fn keep(&mut self, stamp: Stamp) -> Option<usize> {
        let values = self.evaluator.signals_mut();
        let mut hash =
            values.iter().fold(0, |hash, value| xxh3_64_with_seed(&value.to_le_bytes(), hash))
                as usize;
        while let Some(row) = self.samples.find(stamp, parts_of(hash).1 as Stamp) {
            if self.samples.row(row).eq(values.iter().copied()) {
                return None;
            }
            hash = hash.wrapping_add(1);
        }
        self.samples.insert(stamp, parts_of(hash).1 as Stamp, values);
        Some(parts_of(hash).1)
    }
}

#[derive(Debug)]
pub struct Motion {
    pub rates: Evaluator,
    /// The signals that the rates read, at each call.
    pub drive: Series,
    pub measured: Vec<Measured>,
    /// The growth of each state's variance, per unit of time.
    diffusion: Vec<f64>,
    timeline: Timeline,
    /// Each is a state, and then by rows how far its slopes by the first state are from the identity.
    stage: Vec<f64>,
    slope: Vec<f64>,
    sum: Vec<f64>,
}

impl Motion {
    pub fn new(
        mut rates: Evaluator,
        measured: Vec<Measured>,
        diffusion: Vec<f64>,
        timeline: Timeline,
    ) -> Motion {
        let [stage, slope, sum] =
            [0; 3].map(|_| vec![0.0; diffusion.len() * (1 + diffusion.len())]);
        Motion {
            drive: Series::new(rates.signals_mut().len()),
            rates,
            measured,
            diffusion,
            timeline,
            stage,
            slope,
            sum,
        }
    }

    /// Evaluates one of a measurement's samples at a state.
    pub fn evaluate(
        &mut self,
        source: usize,
        stamp: Stamp,
        state: &[f64],
    ) -> Option<&mut Evaluator> {
        let (measurement, tag) = parts_of(source);
        let Measured { evaluator, samples } = self.measured.get_mut(measurement)?;
        let row = samples.find(stamp, tag as Stamp)?;
        samples.read(row, evaluator.signals_mut());
        evaluator.evaluate(self.timeline.time(stamp), state);
        Some(evaluator)
    }

    /// The rate of `stage`: that of the state, and A·(I + D).
    fn differentiate(&mut self, t: f64) {
        let n = self.diffusion.len();
        let ((state, spread), (rates, spreading)) =
            (self.stage.split_at(n), self.slope.split_at_mut(n));
        rates.copy_from_slice(self.rates.evaluate(t, state));
        spreading.fill(0.0);
        for (row, column, slope) in self.rates.slopes() {
            spreading[row * n..][..n]
                .iter_mut()
                .zip(&spread[column * n..])
                .for_each(|(sum, entry)| *sum += slope * entry);
            spreading[row * n + column] += slope;
        }
    }
}

impl Dynamics<Stamp> for Motion {
    /// One step of the classical Runge-Kutta method, of the state and of its slopes.
    fn predict(
        &mut self,
        from: Stamp,
        to: Stamp,
        state: &mut [f64],
        jacobian: &mut [f64],
        noise: &mut [f64],
    ) {
        let (n, t, h) = (state.len(), self.timeline.time(from), self.timeline.duration(to - from));
        self.drive.read(self.drive.held(from), self.rates.signals_mut());
        self.slope.fill(0.0);
        self.sum.fill(0.0);
        for (node, weight) in [(0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
            self.stage
                .iter_mut()
                .zip(&self.slope)
                .for_each(|(stage, slope)| *stage = node * h * slope);
            self.stage.iter_mut().zip(&*state).for_each(|(stage, start)| *stage += start);
            self.differentiate(t + node * h);
            self.sum.iter_mut().zip(&self.slope).for_each(|(sum, slope)| *sum += weight * slope);
        }
        self.sum.iter_mut().for_each(|sum| *sum *= h / 6.0);
        state
            .iter_mut()
            .chain(&mut *jacobian)
            .zip(&self.sum)
            .for_each(|(value, change)| *value += change);

        // Noise that enters with a part s of the step to go spreads by about I + s·D. The integral over
        // s is h·[Q + (D·Q + Q·Dᵀ)/2 + D·Q·Dᵀ/3], which is exact for a double integrator.
        let spread = &self.sum[n..];
        for (source, &diffusion) in self.diffusion.iter().enumerate().filter(|entry| *entry.1 > 0.0)
        {
            let growth = h * diffusion;
            noise[source * n + source] += growth;
            for row in (0..n).filter(|&row| spread[row * n + source] != 0.0) {
                let part = growth * spread[row * n + source];
                noise[row * n + source] += 0.5 * part;
                noise[source * n + row] += 0.5 * part;
                (0..n).for_each(|column| {
                    noise[row * n + column] += part / 3.0 * spread[column * n + source]
                });
            }
        }
    }

    fn measure(&mut self, source: usize, stamp: Stamp, state: &[f64], slopes: &mut [f64]) -> f64 {
        let Some(evaluator) = self.evaluate(source, stamp, state) else { return f64::NAN };
        evaluator.slopes().for_each(|(_, state, slope)| slopes[state] = slope);
        evaluator.values()[0]
    }
}
