//! The modes (eigenvalues) of a small linear system, and the steps at which a method amplifies
//! them.

use evenstep_core::Method;
use evenstep_core::internal::Layout;
use evenstep_core::maths;

use super::amplification::StepOperator;
use crate::linear_algebra::{Complex, Matrix, modulus};

/// No limit is looked for beyond this many times a mode's time scale.
const LONGEST: f64 = 1e7;
/// An amplification within this of 1 is rounding.
const ROUNDING: f64 = 1e-13;

/// How well a Jacobian is known.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// A rate under this part of the fastest counts as zero.
    zero: f64,
    /// A real part under this part of a mode's modulus counts as zero.
    neutral: f64,
}

impl Precision {
    /// For a symbolic Jacobian. A double eigenvalue splits by the square root of the rounding
    /// error.
    pub const EXACT: Precision = Precision { zero: 1e-7, neutral: 1e-7 };
    /// For a Jacobian from finite differences.
    pub const DIFFERENCED: Precision = Precision { zero: 3e-3, neutral: 1e-4 };
}

/// The shortest step at which a method amplifies a mode, and the eigenvalue of that mode.
#[derive(Clone, Copy)]
pub struct ModeLimit {
    pub dt: f64,
    pub rate: Complex,
}

#[derive(Clone, Debug)]
pub struct Spectrum {
    pub jacobian: Matrix,
    layout: Layout,
    precision: Precision,
    /// The nonzero eigenvalues, fastest first. A real part that is only noise is set to 0.
    pub modes: Vec<Complex>,
}

impl Spectrum {
    pub fn new(jacobian: Matrix, layout: Layout, precision: Precision) -> Spectrum {
        let mut modes = jacobian.eigenvalues();
        modes.sort_by(|&a, &b| modulus(b).total_cmp(&modulus(a)));
        let fastest = modes.first().map_or(0.0, |&mode| modulus(mode));
        modes.retain(|&mode| modulus(mode) > precision.zero * fastest);
        for mode in &mut modes {
            if mode.re.abs()
                <= precision.neutral * modulus(*mode)
                    + 0.01 * precision.zero * precision.zero * fastest
            {
                mode.re = 0.0;
            }
        }
        Spectrum { jacobian, layout, precision, modes }
    }

    /// The modes that do not grow by themselves: one of each conjugate pair.
    fn bounded(&self) -> impl Iterator<Item = Complex> {
        self.modes.iter().copied().filter(|mode| mode.re <= 0.0 && mode.im >= 0.0)
    }

    /// The modes that neither grow nor decay.
    fn undamped(&self) -> impl Iterator<Item = Complex> {
        self.bounded().filter(|mode| mode.re == 0.0)
    }

    /// The shortest step at which the method amplifies a bounded mode, and that mode. `None` unless
    /// the step is under `ceiling`.
    pub fn limit(&self, method: Method, ceiling: f64) -> Option<ModeLimit> {
        let found = if !method.needs_positions() {
            // A Runge-Kutta method treats each eigenvalue on its own.
            self.bounded().fold(None, |found: Option<ModeLimit>, mode| {
                let mut operator = StepOperator::of_mode(method, mode.unscale(modulus(mode)));
                let ceiling = found.map_or(ceiling, |found| found.dt) * modulus(mode);
                let amplifies =
                    |z: f64| operator.factor(z).norm_sqr() > 1.0 + 0.1 * ROUNDING * (1.0 + z);
                let limit =
                    find_threshold(amplifies, ceiling, if mode.re == 0.0 { 1e-6 } else { 0.0 });
                limit.map(|z| ModeLimit { dt: z / modulus(mode), rate: mode }).or(found)
            })
        } else if self.layout.separable {
            // With no damping, a splitting method treats each oscillator on its own, and the
            // fastest sets the limit.
            let mode = self.undamped().next()?;
            oscillator_limit(method).map(|z| ModeLimit { dt: z / mode.im, rate: mode })
        } else {
            // Otherwise it couples the modes, so search with the whole amplification matrix.
            let mode = self.bounded().next()?;
            let mut operator = StepOperator::new(method, self.layout, &self.jacobian);
            let unit = modulus(mode).recip();
            let amplifies = |z: f64| self.coupled_growth(&mut operator, z * unit) > 0.0;
            find_threshold(amplifies, ceiling / unit, 30.0 * self.precision.neutral)
                .map(|z| ModeLimit { dt: z * unit, rate: mode })
        };
        found.filter(|found| found.dt < ceiling)
    }

    /// The logarithm of the most that one step amplifies a bounded mode, or 0.
    pub fn growth(&self, method: Method, dt: f64) -> f64 {
        let factors: Vec<f64> = if !method.needs_positions() {
            self.bounded()
                .map(|mode| modulus(StepOperator::of_mode(method, mode).factor(dt)))
                .collect()
        } else if self.layout.separable {
            let mut spring = StepOperator::of_oscillator(method);
            let halves = self.undamped().map(|mode| half_trace(&mut spring, mode.im * dt).max(1.0));
            halves.map(|half| half + (half * half - 1.0).sqrt()).collect()
        } else {
            return self
                .coupled_growth(&mut StepOperator::new(method, self.layout, &self.jacobian), dt);
        };
        factors
            .into_iter()
            .map(|factor| if factor.is_nan() { f64::INFINITY } else { maths::log(factor) })
            .fold(0.0, f64::max)
    }

    /// As `growth`, for a splitting method on a damped system. That mixes the modes, so the
    /// eigenvalues of the amplification matrix are needed. One of them may be 1 for each mode that
    /// is zero, and one may grow for each mode that grows.
    fn coupled_growth(&self, operator: &mut StepOperator, dt: f64) -> f64 {
        let mut change = operator.matrix(dt);
        if !change.is_finite() {
            return f64::INFINITY;
        }
        for index in 0..change.rows {
            change[[index, index]] -= 1.0;
        }
        let mut changes = change.eigenvalues();
        changes.sort_by(|&a, &b| modulus(b).total_cmp(&modulus(a)));
        let excess = |&change: &Complex| {
            let growth = 0.5 * evenstep_core::internal::log1p(2.0 * change.re + change.norm_sqr());
            if growth > self.precision.neutral * modulus(change) + ROUNDING { growth } else { 0.0 }
        };
        let mut growths: Vec<f64> = changes[..self.modes.len()].iter().map(excess).collect();
        growths.sort_by(|a, b| b.total_cmp(a));
        growths.get(self.modes.iter().filter(|mode| mode.re > 0.0).count()).copied().unwrap_or(0.0)
    }

    /// The participation factors of a mode: the products of its left and right eigenvectors, which
    /// do not depend on the coordinates' units.
    pub fn participation(&self, mode: Complex) -> Vec<f64> {
        let right = self.jacobian.eigenvector(mode);
        let left = self.jacobian.transposed().eigenvector(mode);
        right.into_iter().zip(left).map(|(right, left)| modulus(right * left)).collect()
    }
}

/// Finds where `holds` turns from false to true, if that is under `ceiling`. A threshold under
/// `floor` is given as 0.
fn find_threshold(mut holds: impl FnMut(f64) -> bool, ceiling: f64, floor: f64) -> Option<f64> {
    if ceiling == 0.0 || (ceiling < LONGEST && !holds(ceiling)) {
        return None;
    }

    // Bracket it within a factor of 3.
    let mut high = ceiling.min(1.0);
    while !holds(high) {
        high = Some(ceiling.min(3.0 * high)).filter(|&next| next < LONGEST && next > high)?;
    }
    while holds(high / 3.0) {
        high /= 3.0;
        if high < floor.max(ROUNDING) {
            return Some(0.0);
        }
    }

    // Bisect.
    let mut low = high / 3.0;
    for _ in 0..24 {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle;
        } else {
            low = middle;
        }
    }
    Some(if low < floor { 0.0 } else { low })
}

/// Half the absolute trace of the oscillator's amplification matrix at ω·dt = `z`. A splitting
/// method's matrix has determinant 1, so it is unstable where this is over 1.
fn half_trace(spring: &mut StepOperator, z: f64) -> f64 {
    let step = spring.matrix(z);
    (0.5 * (step[[0, 0]] + step[[1, 1]])).abs()
}

/// The least ω·dt at which a splitting method amplifies an oscillator. A method of high order has
/// narrow bands of instability near multiples of π, which a scan would miss. So each peak of the
/// scan is refined by ternary search.
fn oscillator_limit(method: Method) -> Option<f64> {
    const STRIDE: f64 = 0.1;
    let mut spring = StepOperator::of_oscillator(method);
    let mut at = |z: f64| half_trace(&mut spring, z);
    for z in (2..400).map(|index| STRIDE * f64::from(index)) {
        let mut low = z - STRIDE;
        let mut high = z + STRIDE;
        let is_peak = at(z) >= at(low).max(at(high));
        for _ in 0..if is_peak { 45 } else { 0 } {
            let left = (2.0 * low + high) / 3.0;
            let right = (low + 2.0 * high) / 3.0;
            if at(left) < at(right) {
                low = left;
            } else {
                high = right;
            }
        }
        let peak = if is_peak { low } else { z };
        if at(peak) > 1.0 + ROUNDING {
            return find_threshold(|below| at(below) > 1.0 + ROUNDING, peak, 0.0);
        }
    }
    None
}
