//! The PID's control law, written over [`Real`] with no branch on a value.
//!
//! Given doubles it computes, for [`Pid`](super::Pid). Given a circuit's wires it records, for a
//! model's PID block. So the two have the same bits. A term that is absent costs nothing, and
//! leaves its memory alone.

use evenstep_core::internal::{Comparison, Real};

/// The gains and the limits of a PID controller.
#[derive(Clone, Debug)]
pub struct ControlLaw<R> {
    pub kp: R,
    pub ki: Option<R>,
    pub derivative: Option<Derivative<R>>,
    pub period: R,
    /// Of the setpoint, in the proportional and the derivative terms.
    pub weights: Option<[R; 2]>,
    pub limits: Option<Limits<R>>,
    /// Whether the error and the differences are angles, which go the short way round. The
    /// proportional term then takes the whole setpoint.
    pub is_angle: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Derivative<R> {
    pub gain: R,
    /// The time constant of a first-order low-pass filter on the derivative.
    pub filter: Option<R>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits<R> {
    pub low: R,
    pub high: R,
    pub scheme: Scheme<R>,
}

/// The anti-windup scheme, which keeps the integral from growing while the output is saturated.
#[derive(Clone, Copy, Debug)]
pub enum Scheme<R> {
    Limited,
    Clamping,
    BackCalculation(R),
}

pub struct Signals<R> {
    pub setpoint: R,
    pub measurement: R,
    pub feed_forward: Option<R>,
    /// A condition, and the output for as long as it is not 0.
    pub manual: Option<[R; 2]>,
}

/// What a controller carries from one call to the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory<R> {
    pub integral: R,
    derivative: R,
    /// What the derivative is of, at the last call.
    differenced: R,
    /// The last, kept only where there is a manual mode.
    output: R,
    /// Each 0 or 1.
    has_run: R,
    was_manual: R,
}

impl<R> Memory<R> {
    pub const LENGTH: usize = 6;
    /// In the order of [`Memory::to_array`].
    pub const NAMES: [&str; 6] =
        ["integral", "derivative", "last_measurement", "last_output", "has_run", "was_manual"];

    /// Checkpoints keep this order.
    pub fn to_array(self) -> [R; 6] {
        [
            self.integral,
            self.derivative,
            self.differenced,
            self.output,
            self.has_run,
            self.was_manual,
        ]
    }

    pub fn from_array(
        [integral, derivative, differenced, output, has_run, was_manual]: [R; 6],
    ) -> Self {
        Memory { integral, derivative, differenced, output, has_run, was_manual }
    }
}

impl<R: Real> Memory<R> {
    /// As a manual mode leaves it, so that the next output is `output`.
    pub fn resuming_at(output: R) -> Memory<R> {
        let mut memory = Memory::from_array([output.constant(0.0); 6]);
        memory.output = output;
        memory.was_manual = output.constant(1.0);
        memory
    }
}

impl<R: Real> ControlLaw<R> {
    pub fn update(&self, memory: &mut Memory<R>, signals: Signals<R>) -> R {
        let Signals { setpoint, measurement, feed_forward, manual } = signals;
        let zero = self.period.constant(0.0);
        let one = self.period.constant(1.0);
        let shortest = |angle| if self.is_angle { wrap(angle) } else { angle };
        let error = shortest(setpoint - measurement);

        // Sum the proportional, derivative and feed-forward terms: all but the integral.
        let weights = self.weights.filter(|_| !self.is_angle);
        let mut others =
            self.kp * weights.map_or(error, |[weight, _]| weight * setpoint - measurement);
        if let Some(Derivative { gain, filter }) = self.derivative {
            let differenced =
                self.weights.map_or(measurement, |[_, weight]| measurement - weight * setpoint);
            let raw = shortest(differenced - memory.differenced) * (memory.has_run / self.period);
            memory.derivative = filter.map_or(raw, |filter| {
                let span = self.period + filter;
                filter / span * memory.derivative + self.period / span * raw
            });
            memory.differenced = differenced;
            memory.has_run = one;
            others = others - gain * memory.derivative;
        }
        others = feed_forward.map_or(others, |term| others + term);

        // With no gain, the integral still holds the offset that a transfer from manual leaves.
        let has_integral = self.ki.is_some() || manual.is_some();
        if let Some(ki) = self.ki {
            memory.integral = self.integrate(memory.integral, ki * self.period * error, others);
        }
        let automatic = if has_integral { others + memory.integral } else { others };
        let limited = |x| self.limits.map_or(x, |limits| clamp(x, limits.low, limits.high));
        let Some([condition, given]) = manual else { return limited(automatic) };

        // Bumpless transfer: in manual mode, and at the first call after it, the integral is set to
        // whatever gives the actual output. A condition that is NaN makes the output NaN.
        let is_automatic = condition.compare(Comparison::Equal, zero);
        let resumes = zero.less(memory.was_manual);
        let output = limited(is_automatic.select(resumes.select(memory.output, automatic), given))
            .bit_or(condition.compare(Comparison::Unordered, condition));
        let tracking = output - others;
        memory.integral = is_automatic.select(resumes.select(tracking, memory.integral), tracking);
        memory.output = output;
        memory.was_manual = is_automatic.select(zero, one);
        output
    }

    /// The integral after adding `change`, as the anti-windup scheme allows. `others` is the sum of
    /// the other terms.
    fn integrate(&self, before: R, change: R, others: R) -> R {
        let grown = before + change;
        let zero = before.constant(0.0);
        let Some(Limits { low, high, scheme }) = self.limits else { return grown };
        match scheme {
            Scheme::Limited => {
                let floor = lesser(lesser(before, zero), low - others);
                clamp(grown, floor, greater(greater(before, zero), high - others))
            }
            Scheme::Clamping => {
                let reaches = |a: R, b| a.compare(Comparison::LessOrEqual, b);
                let rising = reaches(high, others + before).bit_and(zero.less(change));
                let falling = reaches(others + before, low).bit_and(change.less(zero));
                rising.bit_or(falling).select(before, grown)
            }
            Scheme::BackCalculation(time) => {
                let cut_off = others + grown - clamp(others + grown, low, high);
                grown - self.period / time * cut_off
            }
        }
    }
}

/// The same angle, between −π and π.
fn wrap<R: Real>(angle: R) -> R {
    let turn = angle.constant(std::f64::consts::TAU);
    angle - turn * (angle / turn + angle.constant(0.5)).floor()
}

/// Each of these keeps a NaN in its first argument.
fn lesser<R: Real>(a: R, b: R) -> R {
    b.less(a).select(b, a)
}

fn greater<R: Real>(a: R, b: R) -> R {
    a.less(b).select(b, a)
}

fn clamp<R: Real>(x: R, low: R, high: R) -> R {
    lesser(greater(x, low), high)
}
