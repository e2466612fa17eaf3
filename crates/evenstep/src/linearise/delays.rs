//! Adds delays to a [`Hybrid`] model.
//!
//! Among sampled blocks a delay is exact, as a shift register, if either end of it is sampled: its
//! signal changes only at ticks, or only blocks read it. Any other has no finite state, and gets a
//! Padé approximant.

use evenstep_core::internal::gcd;
use evenstep_diagnostics::{Result, rounded};
use evenstep_runtime::Cadence;

use super::hybrid::{Equation, Hybrid, Terms, Update, shifted, substitute};
use super::slopes::Slopes;
use crate::linear_algebra::{Complex, modulus};

/// The degree of the approximant's denominator. That of its numerator is one less, so nothing passes
/// straight through.
const PADE_ORDER: u64 = 12;
/// Up to this frequency times the delay, its error is under 1e-6.
const PADE_REACH: f64 = 10.0;
/// A longer register is approximated too. Its samples are then so close that little is aliased.
const LONGEST_REGISTER: f64 = 200.0;
/// A delay this near a whole number of steps is one.
const WHOLE: f64 = 1e-9;

/// The Padé approximant that stands for a delay of this `time`.
pub struct Approximant {
    time: f64,
}

impl Approximant {
    /// The frequency up to which they all hold. `None` if there are none.
    pub fn reach_of_all(approximants: &[Approximant]) -> Option<f64> {
        approximants.iter().map(|approximant| PADE_REACH / approximant.time).reduce(f64::min)
    }

    /// The size of its gain, which falls below 1 past its reach.
    pub fn gain_at(&self, frequency: f64) -> f64 {
        // In the approximant of e^x with degrees m and n, each term of the polynomial of degree m is the
        // last one times x·(m − k)/((m + n − k)·(k + 1)). That of degree n is alike, in −x.
        let size = |degree: u64| {
            let mut term = Complex::from(1.0);
            let mut sum = term;
            for k in 0..degree {
                let ratio = (degree - k) as f64 / ((2 * PADE_ORDER - 1 - k) * (k + 1)) as f64;
                term *= Complex::new(0.0, ratio * frequency * self.time);
                sum += term;
            }
            modulus(sum)
        };
        size(PADE_ORDER - 1) / size(PADE_ORDER)
    }
}

/// A moment in each period.
#[derive(Clone, Copy)]
struct Moment {
    cadence: Cadence,
    offset: f64,
}

impl Moment {
    /// So many steps after each multiple of the `period`, or before it.
    fn after(steps: f64, period: u64) -> Moment {
        let phase = steps.floor().rem_euclid(period as f64) as u64;
        Moment { cadence: Cadence { period, phase }, offset: steps - steps.floor() }
    }
}

/// A signal that is sampled at one moment in each period, and given out again at another.
struct Line<'a> {
    name: &'a str,
    signal: Terms,
    taken: Moment,
    target: usize,
    given: Moment,
    steps: f64,
}

impl Line<'_> {
    /// A sample arrives before all else that happens at its moment, and is taken after all else.
    fn add_to(self, hybrid: &mut Hybrid) -> Result<()> {
        let length = (self.steps / self.taken.cadence.period as f64).ceil() as u64;
        let register = hybrid.add_register(&format!("{}.delay", self.name), length)?;
        let at = |Moment { cadence, offset }, assignments| Update {
            offset,
            ..Update::at_ticks(cadence, assignments)
        };
        let oldest = vec![(register[register.len() - 1], 1.0)];
        hybrid
            .updates
            .insert(0, at(self.given, vec![Equation { variable: self.target, terms: oldest }]));
        hybrid.updates.push(at(self.taken, shifted(&register, self.signal)));
        Ok(())
    }
}

pub fn add_sensor_lines(hybrid: &mut Hybrid, slopes: &Slopes) -> Result<()> {
    for line in &slopes.function.parts.lines {
        for sample in line.samples.iter().filter(|sample| slopes.is_relevant(sample.variable)) {
            let delivery = hybrid.updates.iter().flat_map(|update| &update.assignments);
            let mut delivery =
                delivery.filter(|equation| equation.terms == [(sample.variable, 1.0)]);
            let name = delivery.next().map(|equation| hybrid.names[equation.variable].clone());
            let line = Line {
                name: &name.unwrap_or_default(),
                signal: slopes.terms(sample.result),
                taken: Moment::after(0.0, line.period),
                target: sample.variable,
                given: Moment::after(line.delay as f64, line.period),
                steps: line.delay as f64,
            };
            line.add_to(hybrid)?;
        }
    }
    Ok(())
}

/// Adds each `delay` of the equations. `dt` is the step.
pub fn add_delays(hybrid: &mut Hybrid, slopes: &Slopes, dt: f64) -> Result<()> {
    let parts = &slopes.function.parts;
    let delays =
        Vec::from_iter(parts.delays.iter().filter(|delay| slopes.is_relevant(delay.variable)));
    let mut signals = Vec::from_iter(delays.iter().map(|delay| slopes.terms(delay.signal)));
    // Every block runs at a multiple of this. It is 0 if there is none.
    let cadences =
        hybrid.updates.iter().flat_map(|update| [update.cadence.period, update.cadence.phase]);
    let period = cadences.map(i128::from).fold(0, gcd) as u64;
    let moves = |variable: usize| {
        variable < parts.rates.len() || delays.iter().any(|delay| delay.variable == variable)
    };
    let continuous = hybrid.flows.iter().map(|flow| &flow.terms).chain(&signals).flatten();
    let read_between_ticks = Vec::from_iter(continuous.map(|&(variable, _)| variable));

    for (number, delay) in delays.iter().enumerate() {
        let signal = signals[number].clone();
        let name = &slopes.function.names[delay.variable];
        let time = slopes.evaluation.value(delay.time);
        let steps = time / dt;
        let steps = if (steps - steps.round()).abs() < WHOLE { steps.round() } else { steps };
        let is_held = !signal.iter().any(|&(variable, _)| moves(variable));
        let is_sampled = is_held || !read_between_ticks.contains(&delay.variable);
        let replacement = if steps == 0.0 {
            signal
        } else if is_sampled && steps <= LONGEST_REGISTER * period as f64 {
            let [taken, given] = if is_held { [0.0, steps] } else { [-steps, 0.0] };
            let taken = Moment::after(taken, period);
            let given = Moment::after(given, period);
            Line { name, signal, taken, target: delay.variable, given, steps }.add_to(hybrid)?;
            continue;
        } else {
            approximate(hybrid, name, &signal, time)?
        };
        hybrid.substitute(delay.variable, &replacement);
        signals.iter_mut().for_each(|signal| substitute(signal, delay.variable, &replacement));
    }
    if let Some(limit) = Approximant::reach_of_all(&hybrid.approximants) {
        hybrid.notes.push(format!(
            "`delay` is replaced by a Padé approximant with {PADE_ORDER} states, which holds up to {} rad/s",
            rounded(limit, 3),
        ));
    }
    Ok(())
}

/// Adds the states of an approximant, and returns the delayed value. They are the coefficients of the
/// signal's recent past in Legendre polynomials, which keeps the matrix well conditioned (Voelker and
/// Eliasmith, *Improving Spiking Dynamical Networks*, 2018).
fn approximate(hybrid: &mut Hybrid, name: &str, signal: &Terms, time: f64) -> Result<Terms> {
    let states = hybrid.add_register(&format!("{name}.pade"), PADE_ORDER)?;
    let alternating = |power: usize| if power.is_multiple_of(2) { 1.0 } else { -1.0 };
    for (row, &state) in states.iter().enumerate() {
        let scale = (2 * row + 1) as f64 / time;
        let own = states.iter().enumerate().map(|(column, &other)| {
            (other, if row < column { -scale } else { -scale * alternating(row - column) })
        });
        let driven = signal.iter().map(|&(other, slope)| (other, scale * alternating(row) * slope));
        hybrid.flows.push(Equation { variable: state, terms: own.chain(driven).collect() });
    }
    hybrid.approximants.push(Approximant { time });
    Ok(states.into_iter().map(|state| (state, 1.0)).collect())
}
