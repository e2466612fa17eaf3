//! The stability margins of a feedback loop that is broken at one signal.
//!
//! If the signal is renewed several times in the loop's shared period, the lifted model has an input
//! and an output for each. The loop then has no one transfer function, since a sine comes back with
//! other frequencies beside its own. Its *equivalent* gain is what a sine injected into the closed loop
//! measures at its own frequency. The gain margins do not use that, and are exact.

use std::f64::consts::{PI, TAU};

use evenstep_diagnostics::{Error, Result, rounded};

use super::delays::Approximant;
use super::frequencies::{Sample, sample_response};
use super::state_space::{Pole, StateSpace};
use crate::linear_algebra::{Complex, Matrix, argument, modulus, on_unit_circle};

/// A gain margin beyond this factor, or its reciprocal, is none.
const LARGEST_FACTOR: f64 = 1e9;
/// The ratio of the gains that are tried in turn, in a loop with several rates.
const GAIN_STEP: f64 = 1.1;
/// How far past its modes a loop is searched for crossovers.
const DECADES: f64 = 3.0;
/// The gain has a finite limit at rest if a tenth of the lowest frequency changes it by under this part.
const FLAT: f64 = 0.01;
/// Where the gain is 0/0 at rest, its limit is taken at this part of the lowest frequency.
const NEAR_REST: f64 = 1e-3;
/// A gain is real if its imaginary part is under this part of it.
const NEARLY_REAL: f64 = 1e-3;

/// How far a feedback loop is from instability.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Margins {
    /// Whether the closed loop is stable. If not, it has no `gain` or `delay` margin.
    pub stable: bool,
    /// The least and the greatest factor on the loop's gain that keep it stable. `None` is no bound.
    pub gain: Option<[Option<f64>; 2]>,
    /// The phase lag that would put the loop on the edge of stability. It is negative for a lead.
    pub phase_degrees: Option<f64>,
    /// Where that is, in radians a second: a frequency at which the loop's gain is 1.
    pub crossover: Option<f64>,
    /// The further delay that would do so, in seconds.
    pub delay: Option<f64>,
    /// The poles of the closed loop, each as its real and its imaginary part.
    pub closed_loop_poles: Vec<[f64; 2]>,
}

/// A loop's gain at a frequency above the `limit` up to which its phase is known.
struct Peak {
    frequency: f64,
    gain: f64,
    limit: f64,
}

impl Margins {
    /// Keeps to what holds whatever the phase is at a peak: while the gain there stays under 1, it cannot
    /// make the loop unstable. Returns a note if that lowers the gain margin.
    fn allow_for(&mut self, peak: &Peak) -> Result<Option<String>> {
        let [gain, frequency, limit] =
            [peak.gain, peak.frequency, peak.limit].map(|value| rounded(value, 3));
        let finding = format!(
            "the loop's gain is still {gain} at {frequency} rad/s, but its delay is approximated only up to {limit}"
        );
        if peak.gain >= 1.0 {
            let help = "lower the gain, or put the delay in a sensor, where it is exact";
            return Err(Error::input(finding, help));
        }
        let safe = peak.gain.recip();
        let Some([_, greatest]) = &mut self.gain else { return Ok(None) };
        if greatest.unwrap_or(LARGEST_FACTOR) <= safe {
            return Ok(None);
        }
        *greatest = Some(safe);
        Ok(Some(format!("{finding}, so the true gain margin may be larger")))
    }
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// L, for negative feedback.
    open: StateSpace,
    /// From what is added at the break to what then leaves it: the sensitivity, (I + L)⁻¹.
    pub closed: StateSpace,
}

/// The closed loop with its gain multiplied by a `factor`. What leaves the break is v = w − factor·(C·x + D·v).
/// D is lower triangular, since no sample can come back before it has left.
fn closed_with(open: &StateSpace, factor: f64) -> StateSpace {
    let mut c = open.c.scaled(-factor);
    let mut d = Matrix::identity(open.d.rows);
    for row in 0..d.rows {
        for matrix in [&mut c, &mut d] {
            for earlier in (0..row).filter(|&earlier| open.d[[row, earlier]] != 0.0) {
                let known = matrix.row(earlier).to_vec();
                matrix.add_to_row(row, -factor * open.d[[row, earlier]], &known);
            }
            matrix
                .row_mut(row)
                .iter_mut()
                .for_each(|entry| *entry /= 1.0 + factor * open.d[[row, row]]);
        }
    }
    StateSpace {
        a: open.a.clone().plus(1.0, &open.b.times(&c)),
        b: open.b.times(&d),
        c,
        d,
        period: open.period,
    }
}

/// How a system's poles lie to the boundary of stability.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stability {
    Stable,
    /// But for integrators, such as that of a position which the loop does not control.
    Drifting,
    Unstable,
}

fn stability(system: &StateSpace) -> Stability {
    let of_pole = |Pole { value, error }| {
        let inside = if system.period.is_some() { 1.0 - modulus(value) } else { -value.re };
        match value == system.integrator() {
            true => Stability::Drifting,
            false if inside > error => Stability::Stable,
            false => Stability::Unstable,
        }
    };
    system.poles_with_errors().into_iter().map(of_pole).max().unwrap_or(Stability::Stable)
}

/// The point between two others at which `is_near` stops being true, to the last bit.
fn bisect(mut near: f64, mut far: f64, is_near: impl Fn(f64) -> bool) -> f64 {
    loop {
        let middle = 0.5 * (near + far);
        if middle == near || middle == far {
            return middle;
        }
        *(if is_near(middle) { &mut near } else { &mut far }) = middle;
    }
}

impl Loop {
    pub fn new(open: StateSpace) -> Result<Loop> {
        let closed = closed_with(&open, 1.0);
        if !closed.a.is_finite() || !closed.d.is_finite() {
            return Err(Error::input(
                "this loop has no solution when it is closed",
                "put a state in it",
            ));
        }
        Ok(Loop { open, closed })
    }

    /// How often the signal is renewed in the shared period.
    pub fn samples(&self) -> usize {
        self.open.d.rows
    }

    /// The loop's gain at a frequency, or its equivalent.
    pub fn gain_at(&self, frequency: f64) -> Complex {
        let Some(period) = self.open.period.filter(|_| self.samples() > 1) else {
            return self.open.respond_to(0, frequency)[0];
        };
        let count = self.samples() as f64;
        let sine = (0..self.samples())
            .map(|sample| on_unit_circle(frequency * period * sample as f64 / count));
        let sine = Vec::from_iter(sine);
        let leaving = self.closed.respond(frequency, &sine);
        // The mean of these terms is the sensitivity S at this frequency, and L = 1/S − 1.
        let sensitivity: Complex =
            leaving.iter().zip(&sine).map(|(own, sine)| own * sine.conj()).sum();
        count / sensitivity - 1.0
    }

    /// Up to the signal's own Nyquist frequency, if it has one.
    pub fn response(&self, decades: f64) -> Vec<Sample> {
        let modes = [self.open.modes(), self.closed.modes()].concat();
        let nyquist = self.open.period.map(|period| PI * self.samples() as f64 / period);
        sample_response(&modes, decades, nyquist, |frequency| self.gain_at(frequency))
    }

    /// They allow for the `approximants` that stand for delays. Anything that qualifies them is
    /// added to the `notes`.
    pub fn margins(
        &self,
        approximants: &[Approximant],
        notes: &mut Vec<String>,
    ) -> Result<Margins> {
        let samples = self.response(DECADES);
        let stability = stability(&self.closed);
        let mut margins = self.margins_from(&samples, stability != Stability::Unstable);
        if let Some(peak) = self.peak_beyond(approximants, &samples) {
            notes.extend(margins.allow_for(&peak)?);
        }
        if stability == Stability::Drifting {
            let note = "the closed loop has a pole at rest, so some state drifts; the margins leave that out";
            notes.push(note.to_owned());
        }
        Ok(margins)
    }

    /// From `samples` of the loop's gain, as if its model held at every frequency.
    fn margins_from(&self, samples: &[Sample], stable: bool) -> Margins {
        let crossovers = self.crossings(samples, |gain| modulus(gain) > 1.0);
        let lag = |sample: &Sample| argument(-sample.response);
        let nearest = crossovers.iter().min_by(|a, b| lag(a).abs().total_cmp(&lag(b).abs()));
        let delays = crossovers.iter().map(|sample| lag(sample).rem_euclid(TAU) / sample.frequency);
        // A continuous loop whose gain never falls below 1 is undone by any delay.
        let at_once =
            (self.open.period.is_none() && self.open.d[[0, 0]].abs() >= 1.0).then_some(0.0);
        Margins {
            stable,
            gain: stable.then(|| match self.samples() {
                1 => self.gain_margins(samples),
                _ => [GAIN_STEP.recip(), GAIN_STEP].map(|step| self.first_unstable_factor(step)),
            }),
            phase_degrees: nearest.map(|sample| lag(sample).to_degrees()),
            crossover: nearest.map(|sample| sample.frequency),
            delay: delays.chain(at_once).reduce(f64::min).filter(|_| stable),
            closed_loop_poles: self.closed.poles().iter().map(|pole| [pole.re, pole.im]).collect(),
        }
    }

    /// The greatest that the gain may be at the frequencies where some approximants no longer hold. They
    /// lose gain there, which a delay does not, so that is put back. Past its modes a loop only loses gain.
    fn peak_beyond(&self, approximants: &[Approximant], samples: &[Sample]) -> Option<Peak> {
        let limit = Approximant::reach_of_all(approximants)?;
        let fastest = self.open.modes().into_iter().map(modulus).fold(limit, f64::max);
        let peak = |sample: &Sample| {
            let kept: f64 = approximants.iter().map(|it| it.gain_at(sample.frequency)).product();
            Peak { frequency: sample.frequency, gain: modulus(sample.response) / kept, limit }
        };
        let beyond =
            samples.iter().filter(|sample| (limit..2.0 * fastest).contains(&sample.frequency));
        beyond.map(peak).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }

    /// Where the gain passes from one `side` to the other.
    fn crossings(&self, samples: &[Sample], side: impl Fn(Complex) -> bool) -> Vec<Sample> {
        let crossing = |pair: &[Sample]| {
            let is_near = |frequency| side(self.gain_at(frequency)) == side(pair[0].response);
            let frequency = bisect(pair[0].frequency, pair[1].frequency, is_near);
            Sample { frequency, response: self.gain_at(frequency) }
        };
        let pairs =
            samples.windows(2).filter(|pair| side(pair[0].response) != side(pair[1].response));
        pairs.map(crossing).collect()
    }

    /// A pole is on the boundary at the factor k for which k·L is −1, so where L is real and negative.
    fn gain_margins(&self, samples: &[Sample]) -> [Option<f64>; 2] {
        let crossings = self.crossings(samples, |gain| gain.im > 0.0);
        // L is real at both ends of the frequencies too. A pole at rest that a zero cancels leaves
        // 0/0 at the lower one, where the limit is then taken.
        let at_rest = Some(self.gain_at(0.0)).filter(|gain| gain.is_finite());
        let lowest = samples[0].response;
        let is_flat =
            modulus(self.gain_at(samples[0].frequency / 10.0) - lowest) < FLAT * modulus(lowest);
        let at_rest = at_rest.unwrap_or_else(|| self.gain_at(samples[0].frequency * NEAR_REST));
        let at_top = match self.open.period {
            Some(_) => samples[samples.len() - 1].response,
            None => self.open.d[[0, 0]].into(),
        };
        let ends = is_flat.then_some(at_rest).into_iter().chain([at_top]);
        let real = crossings.iter().map(|sample| sample.response).chain(ends);
        // The imaginary part also changes sign across an undamped pole, where the gain is not real.
        let factors =
            real.filter(|gain| gain.im.abs() < -NEARLY_REAL * gain.re).map(|gain| -gain.re.recip());
        let factors =
            factors.filter(|factor| (LARGEST_FACTOR.recip()..LARGEST_FACTOR).contains(factor));
        let (lower, higher): (Vec<f64>, Vec<f64>) = factors.partition(|&factor| factor < 1.0);
        [lower.into_iter().reduce(f64::max), higher.into_iter().reduce(f64::min)]
    }

    /// Multiplies the gain by `step` until the loop is unstable, and then finds the edge.
    fn first_unstable_factor(&self, step: f64) -> Option<f64> {
        let is_stable = |factor| {
            let closed = closed_with(&self.open, factor);
            closed.a.is_finite() && stability(&closed) != Stability::Unstable
        };
        let factors = std::iter::successors(Some(step), |factor| Some(factor * step));
        // Further down, the poles that a loop draws off its integrators are lost in rounding.
        let range = LARGEST_FACTOR.sqrt().recip()..LARGEST_FACTOR;
        let unstable =
            factors.take_while(|factor| range.contains(factor)).find(|&it| !is_stable(it))?;
        Some(bisect(unstable / step, unstable, is_stable))
    }
}
