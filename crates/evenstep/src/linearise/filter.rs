//! A Kalman filter at the gains that it settles to, as updates of a [`Hybrid`] model.
//!
//! A real filter goes back to fuse a late sample, and repeats what followed. This one keeps a *settled*
//! estimate, from so long ago that every sample before it has arrived. Shift registers keep what has
//! happened since: the signals that drove the filter, and the samples. Each call goes through those
//! from the settled estimate, so its outputs are linear in the registers.

use std::collections::HashMap;

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::Cadence;
use evenstep_runtime::filter::{Source, Tap};

use super::hybrid::{Equation, Hybrid, Terms, Update, shifted};
use super::lifting::common_period;
use super::slopes::Slopes;
use crate::linear_algebra::{Matrix, dot};
use crate::model_function::Filter;
use crate::timing::Timing;

/// A prediction is one step of `rk4`, whose series for a linear system has so many terms.
const RK4_TERMS: u32 = 4;
/// The covariance has settled when a cycle changes no entry by more than this part of its scale.
const SETTLED: f64 = 1e-14;
/// The most calls through which the covariance is followed, and the most multiplications that may take.
const MAX_CALLS: u64 = 200_000;
const MAX_WORK: u64 = 2_000_000_000;

/// A shift register, and what goes into it. It is empty if that is nothing.
struct Register {
    variables: Vec<usize>,
    newest: Terms,
}

struct Measurement {
    source: usize,
    /// The slopes of what is predicted: a row of the matrix H.
    slopes: Vec<f64>,
    variance: f64,
    /// The parts of its residual that come from the sample, and from other signals.
    sample: Register,
    seen: Register,
}

/// What the filter knows at one moment.
#[derive(Clone)]
struct Belief {
    covariance: Matrix,
    /// The estimate, with a column for each of the filter's variables. It has none while only the
    /// covariance is followed.
    estimate: Matrix,
    /// Likewise, each residual of a sample that is fused for the first time, by measurement.
    innovations: Vec<(usize, Vec<f64>)>,
}

/// A prediction over one length of time.
struct Prediction {
    transition: Matrix,
    /// What rates that are held through it add to the estimate.
    integral: Matrix,
    noise: Matrix,
}

pub struct SteadyFilter {
    /// These three are in ticks: between calls, until the gains repeat, and back to the settled estimate.
    period: u64,
    cycle: u64,
    lag: u64,
    dt: f64,
    taps: Vec<Tap>,
    /// The Jacobian of its rates by its estimate, and the growth of each state's variance.
    jacobian: Matrix,
    diffusion: Vec<f64>,
    /// By state, the part of its rate that comes from outside signals.
    driving: Vec<Register>,
    measurements: Vec<Measurement>,
    /// Its variables follow each other from this one: the settled estimate, and then the registers.
    first_variable: usize,
    variable_count: usize,
    shown: Vec<Shown>,
    /// The last outputs are a pair for each measurement, of which the first is its innovation.
    first_innovation: usize,
    /// That of the settled estimate at the start of a cycle.
    covariance: Matrix,
}

/// An output that is a state or a definition of the filter.
struct Shown {
    cell: usize,
    by_estimate: Vec<f64>,
    other_terms: Terms,
}

impl SteadyFilter {
    pub fn new(
        hybrid: &mut Hybrid,
        slopes: &Slopes,
        filter: &Filter,
        period: u64,
        timing: &Timing,
    ) -> Result<SteadyFilter> {
        let Filter { name, estimate, formulas, .. } = filter;
        let taps = taps_of(filter)?;
        let latest = taps.iter().map(|tap| tap.delay).max().unwrap_or(0);
        let lag = latest.next_multiple_of(period);
        let calls_kept = lag / period + 1;
        let first_variable =
            hybrid.add_register(&format!("{name}.state"), estimate.len() as u64)?[0];
        let mut register = |what: String, newest: Terms, length: u64| -> Result<Register> {
            let length = if newest.is_empty() { 0 } else { length };
            Ok(Register {
                variables: hybrid.add_register(&format!("{name}.{what}"), length)?,
                newest,
            })
        };
        // A result's slopes by the estimate, and its other terms.
        let split = |result: usize| {
            let mut others = slopes.terms(result);
            let mut own = vec![0.0; estimate.len()];
            for (variable, slope) in others.extract_if(.., |term| estimate.contains(&term.0)) {
                own[variable - estimate.start] = slope;
            }
            (own, others)
        };
        let squared =
            |&result: &usize| slopes.evaluation.value(result) * slopes.evaluation.value(result);

        let mut jacobian = Matrix::zeros(estimate.len(), estimate.len());
        let mut driving = Vec::new();
        for (state, &rate) in formulas.rates.iter().enumerate() {
            let (own, others) = split(rate);
            jacobian.row_mut(state).copy_from_slice(&own);
            driving.push(register(format!("driving{state}"), others, calls_kept)?);
        }
        let mut measurements = Vec::new();
        for (number, measurement) in formulas.measurements.iter().enumerate() {
            let tap = &taps[measurement.source];
            let (own, mut seen) = split(measurement.residual);
            let is_of_sample = |variable: usize| {
                let mut cuts = slopes.function.parts.cuts.iter();
                let cut = cuts.find(|cut| cut.variable == variable).and_then(|cut| cut.cell);
                tap.outputs.contains(&cut.unwrap_or(variable))
            };
            let sample = seen.extract_if(.., |term| is_of_sample(term.0)).collect();
            let samples_kept = (lag + period) / tap.cadence.period + 1;
            measurements.push(Measurement {
                source: measurement.source,
                slopes: own.iter().map(|slope| -slope).collect(),
                variance: squared(&measurement.noise),
                sample: register(format!("sample{number}"), sample, samples_kept)?,
                seen: register(format!("seen{number}"), seen, calls_kept + 1)?,
            });
        }

        let shown = filter.shown.iter().map(|shown| {
            let (by_estimate, other_terms) = split(shown.result);
            Shown { cell: shown.variable, by_estimate, other_terms }
        });
        let variances = Vec::from_iter(formulas.initial_deviation.iter().map(squared));
        let mut steady = SteadyFilter {
            period,
            cycle: common_period(taps.iter().map(|tap| tap.cadence.period).chain([period]))?,
            lag,
            dt: timing.dt.to_f64(),
            taps,
            jacobian,
            diffusion: formulas.process_noise.iter().map(squared).collect(),
            driving,
            first_variable,
            variable_count: hybrid.names.len() - first_variable,
            shown: shown.collect(),
            first_innovation: filter.outputs.end - 2 * measurements.len(),
            measurements,
            covariance: Matrix::square(estimate.len(), |row, column| {
                if row == column { variances[row] } else { 0.0 }
            }),
        };
        if let Some(ticks) = steady.settle(timing.steps) {
            hybrid.notes.push(format!(
                "the gains of `{name}` do not settle, so they are taken as they would be after {} s; \
                 a state that has no process noise, or that is not measured, does that",
                evenstep_diagnostics::rounded(ticks as f64 * steady.dt, 6),
            ));
        }
        if !steady.covariance.is_finite() {
            let help = "measure its unstable states, or check its noise";
            return Err(Error::input(format!("the covariance of `{name}` is not finite"), help));
        }
        Ok(steady)
    }

    /// Follows the covariance until it repeats. If it does not, it is left as it is at the end of a run of
    /// so many `steps`, or when the work runs out, and that tick is returned.
    fn settle(&mut self, steps: Option<u64>) -> Option<u64> {
        let states = self.jacobian.rows as u64;
        let calls = MAX_CALLS.min(MAX_WORK / (2 * states * states * states));
        let cycles = (calls / (self.cycle / self.period)).max(1);
        let last_of_run = steps.map_or(cycles, |steps| steps.div_ceil(self.cycle).clamp(1, cycles));
        let mut predictions = HashMap::new();
        let mut belief = self.belief(0);
        for cycle in 1..=cycles {
            let before = belief.covariance.clone();
            self.advance(&mut belief, [0, self.cycle], None, &mut predictions);
            let after = &belief.covariance;
            let is_close = |row: usize, column: usize| {
                let scale = (after[[row, row]] * after[[column, column]]).abs().sqrt();
                (after[[row, column]] - before[[row, column]]).abs() <= SETTLED * scale
            };
            let is_settled =
                (0..after.rows).all(|row| (0..after.rows).all(|column| is_close(row, column)));
            if is_settled || cycle == last_of_run {
                self.covariance = after.clone();
            }
            if is_settled {
                return None;
            }
        }
        Some(last_of_run * self.cycle)
    }

    /// At the settled estimate, with so many columns.
    fn belief(&self, columns: usize) -> Belief {
        let states = self.jacobian.rows;
        Belief {
            covariance: self.covariance.clone(),
            estimate: Matrix::from_fn(states, columns, |row, column| f64::from(row == column)),
            innovations: Vec::new(),
        }
    }

    /// Queues a sample of one source as it arrives.
    pub fn collection(&self, source: usize) -> Update {
        let own = self.measurements.iter().filter(|measurement| measurement.source == source);
        Update::at_ticks(self.taps[source].cadence, shift_all(own.map(|it| &it.sample)))
    }

    /// Notes what drives it until its next call.
    pub fn latch(&self) -> Update {
        Update::at_ticks(Cadence::every(self.period), shift_all(&self.driving))
    }

    /// An update that notes the signals that its measurements read, and then one for each call of a cycle.
    pub fn calls(&self) -> Vec<Update> {
        let seen = shift_all(self.measurements.iter().map(|measurement| &measurement.seen));
        let mut updates = vec![Update::at_ticks(Cadence::every(self.period), seen)];
        let mut predictions = HashMap::new();
        let mut start = self.belief(self.variable_count);
        for from in (0..self.cycle).step_by(self.period as usize) {
            let settled = from + self.period;
            let now = settled + self.lag;
            let mut belief = start.clone();
            self.advance(&mut belief, [from, settled], Some(now), &mut predictions);
            start.covariance = belief.covariance.clone();
            let states = 0..belief.estimate.rows;
            let of_state = |state| Equation {
                variable: self.first_variable + state,
                terms: self.terms(belief.estimate.row(state)),
            };
            let mut assignments = Vec::from_iter(states.map(of_state));

            self.advance(&mut belief, [settled, now], Some(now), &mut predictions);
            let by_variable = belief.estimate.transposed();
            for Shown { cell, by_estimate, other_terms } in &self.shown {
                let terms = self.terms(&by_variable.times_vector(by_estimate));
                assignments.push(Equation {
                    variable: *cell,
                    terms: [terms, other_terms.clone()].concat(),
                });
            }
            for (measurement, row) in &belief.innovations {
                let variable = self.first_innovation + 2 * measurement;
                assignments.push(Equation { variable, terms: self.terms(row) });
            }
            let cadence = Cadence { period: self.cycle, phase: now % self.cycle };
            updates.push(Update::at_ticks(cadence, assignments));
        }
        updates
    }

    fn terms(&self, row: &[f64]) -> Terms {
        (self.first_variable..).zip(row.iter().copied()).filter(|term| term.1 != 0.0).collect()
    }

    /// The column of a register's entry of some age, unless the register is empty.
    fn column(&self, register: &Register, age: u64) -> Option<usize> {
        register.variables.get(age as usize).map(|variable| variable - self.first_variable)
    }

    /// Goes through the predictions and the samples after one tick, up to another. In a call at the tick
    /// `now`, only the samples that have arrived count. With no such tick, only the covariance is followed.
    fn advance(
        &self,
        belief: &mut Belief,
        [mut tick, end]: [u64; 2],
        now: Option<u64>,
        predictions: &mut HashMap<u64, Prediction>,
    ) {
        let has_sample = |tap: &Tap, stamp: u64| {
            stamp.is_multiple_of(tap.cadence.period)
                && now.is_none_or(|now| stamp + tap.delay <= now)
        };
        while tick < end {
            let stamps =
                self.taps.iter().map(|tap| (tap, (tick + 1).next_multiple_of(tap.cadence.period)));
            let stamps =
                stamps.filter(|&(tap, stamp)| has_sample(tap, stamp)).map(|(_, stamp)| stamp);
            let next = stamps.fold((tick + 1).next_multiple_of(self.period), u64::min);
            let prediction =
                predictions.entry(next - tick).or_insert_with(|| self.prediction(next - tick));
            let Prediction { transition, integral, noise } = prediction;
            let spread = transition.times(&belief.covariance).transposed();
            belief.covariance = transition.times(&spread).plus(1.0, noise);
            if let Some(now) = now {
                belief.estimate = transition.times(&belief.estimate);
                // The newest that were latched are those of the call before this.
                let age = now / self.period - 1 - tick / self.period;
                for (driven, register) in self.driving.iter().enumerate() {
                    let Some(column) = self.column(register, age) else { continue };
                    (0..integral.rows)
                        .for_each(|row| belief.estimate[[row, column]] += integral[[row, driven]]);
                }
            }
            tick = next;
            for number in 0..self.measurements.len() {
                if has_sample(&self.taps[self.measurements[number].source], tick) {
                    self.correct(belief, number, tick, now);
                }
            }
        }
    }

    /// As the runtime's `filter/algebra.rs` makes one, with its formula for the noise.
    fn prediction(&self, ticks: u64) -> Prediction {
        let h = ticks as f64 * self.dt;
        let integral = self.jacobian.exponential_series(h, RK4_TERMS).scaled(h);
        let change = self.jacobian.times(&integral);
        let states = change.rows;
        let growth = Matrix::square(states, |row, column| {
            f64::from(row == column) * h * self.diffusion[row]
        });
        let spread = change.times(&growth);
        let noise = (growth.plus(0.5, &spread).plus(0.5, &spread.transposed()))
            .plus(1.0 / 3.0, &spread.times(&change.transposed()));
        Prediction { transition: Matrix::identity(states).plus(1.0, &change), integral, noise }
    }

    /// Fuses the sample of one measurement that has this `stamp`.
    fn correct(&self, belief: &mut Belief, number: usize, stamp: u64, now: Option<u64>) {
        let Measurement { source, slopes, variance, sample, seen } = &self.measurements[number];
        let cross = belief.covariance.times_vector(slopes);
        let total = dot(slopes, &cross) + variance;
        // This form stays exactly symmetric.
        belief.covariance = Matrix::square(cross.len(), |row, column| {
            let own = 0.5 * (belief.covariance[[row, column]] + belief.covariance[[column, row]]);
            own - cross[row] * cross[column] / total
        });
        let Some(now) = now else { return };

        let tap = &self.taps[*source];
        let mut residual = belief.estimate.transposed().times_vector(slopes);
        residual.iter_mut().for_each(|entry| *entry = -*entry);
        let of_sample = self.column(sample, (now - tap.delay - stamp) / tap.cadence.period);
        let of_seen = self.column(seen, now / self.period - stamp / self.period);
        of_sample.into_iter().chain(of_seen).for_each(|column| residual[column] += 1.0);
        for (state, cross) in cross.iter().enumerate() {
            belief.estimate.add_to_row(state, cross / total, &residual);
        }
        if stamp + tap.delay + self.period > now {
            belief.innovations.push((number, residual));
        }
    }
}

fn shift_all<'a>(registers: impl IntoIterator<Item = &'a Register>) -> Vec<Equation> {
    registers.into_iter().flat_map(|it| shifted(&it.variables, it.newest.clone())).collect()
}

fn taps_of(filter: &Filter) -> Result<Vec<Tap>> {
    let tap = |source: &Source| match source {
        Source::Sensor(tap) => Ok(tap.clone()),
        Source::Input { .. } => Err(Error::input(
            format!(
                "the filter `{}` fuses an input, whose samples have no fixed rate",
                filter.name
            ),
            "measure that input with a sensor block, and name the sensor as the source",
        )),
    };
    filter.sources.iter().map(tap).collect()
}
