//! A cubic through four samples of a signal, and how smoothly two of them join.

use evenstep_core::internal::Span;
use evenstep_equations::DelaySegment;

/// The fractions of its span at which a cubic meets its signal: the Chebyshev–Lobatto points.
const FIT_NODES: [f64; 4] = [0.0, 0.25, 0.75, 1.0];

/// A mismatch this small, relative to the values, may be rounding.
const ROUNDING: f64 = 256.0 * f64::EPSILON;

#[derive(Clone, Copy, Debug)]
pub struct Cubic {
    pub start: f64,
    pub end: f64,
    /// Of the powers of the fraction of its span, lowest first.
    pub coefficients: [f64; 4],
}

impl Cubic {
    /// Through the `values` at the [`FIT_NODES`]. Four equal values give exactly that constant.
    pub fn through(span: Span<f64>, values: [f64; 4]) -> Cubic {
        // The slopes of the chords from the start lie on a parabola, which divided differences give.
        let chords = [1, 2, 3].map(|node| (values[node] - values[0]) / FIT_NODES[node]);
        let early = (chords[1] - chords[0]) / (FIT_NODES[2] - FIT_NODES[1]);
        let late = (chords[2] - chords[1]) / (FIT_NODES[3] - FIT_NODES[2]);
        let third = (late - early) / (FIT_NODES[3] - FIT_NODES[1]);
        let second = early - third * (FIT_NODES[1] + FIT_NODES[2]);
        let first = chords[0] - FIT_NODES[1] * (second + FIT_NODES[1] * third);
        Cubic { start: span.start, end: span.end, coefficients: [values[0], first, second, third] }
    }

    /// Through the values of a function of time.
    pub fn of_function(start: f64, end: f64, function: impl Fn(f64) -> f64) -> Cubic {
        let span = Span { start, end, dt: end - start };
        Cubic::through(span, FIT_NODES.map(|node| function(start + node * span.dt)))
    }

    /// The line that stands for a signal which no cubic follows. It has the signal's `mean`, and as
    /// much of its `rise` as stays within its `range`, as a finite-volume slope limiter does. A
    /// constant would turn a smooth trend into steps, which a stiff loop would pass on for ever.
    pub fn limited_line(start: f64, end: f64, mean: f64, rise: f64, range: [f64; 2]) -> Cubic {
        let most = (2.0 * (mean - range[0]).min(range[1] - mean)).max(0.0);
        let rise = rise.max(-most).min(most);
        Cubic { start, end, coefficients: [mean - rise / 2.0, rise, 0.0, 0.0] }
    }

    pub fn length(&self) -> f64 {
        self.end - self.start
    }

    pub fn at(&self, t: f64) -> f64 {
        self.at_fraction((t - self.start) / self.length())
    }

    pub fn at_fraction(&self, u: f64) -> f64 {
        let [a, b, c, d] = self.coefficients;
        ((d * u + c) * u + b) * u + a
    }

    /// Its value, if it is a constant.
    pub fn level(&self) -> Option<f64> {
        let [value, rest @ ..] = self.coefficients;
        (rest == [0.0; 3]).then_some(value)
    }

    pub fn to_segment(self) -> DelaySegment<f64> {
        let Cubic { start, coefficients, .. } = self;
        DelaySegment { start, scale: self.length().recip(), coefficients }
    }

    /// Its Taylor coefficients at the fraction `u` of its span, with `unit` as the unit of time.
    fn taylor(&self, u: f64, unit: f64) -> [f64; 4] {
        let [a, b, c, d] = self.coefficients;
        let ratio = unit / self.length();
        [
            ((d * u + c) * u + b) * u + a,
            ((3.0 * d * u + 2.0 * c) * u + b) * ratio,
            (3.0 * d * u + c) * ratio * ratio,
            d * ratio * ratio * ratio,
        ]
    }

    /// How far the `next` cubic is from continuing this one, over a step of `dt`; or 0 if one
    /// cubic can span their join.
    ///
    /// On a smooth signal the two differ by O(dt⁴), while their own third terms are O(dt³). A jump
    /// in the slope or the curvature gives O(dt) or O(dt²), and so stands out against those terms.
    /// What does not stand out is an error of O(dt³) that lasts one step, and keeps fourth order.
    /// Nothing below `noise` counts. Without `minds_kinks`, only a jump in the value counts.
    pub fn roughness(&self, next: &Cubic, dt: f64, noise: f64, minds_kinks: bool) -> f64 {
        if self.level().is_some_and(|level| next.level() == Some(level)) {
            return 0.0;
        }
        let before = self.taylor(1.0, dt);
        let after = next.taylor(0.0, dt);
        let [value, slope, curvature] = [0, 1, 2].map(|term| (after[term] - before[term]).abs());
        let kink = if minds_kinks { slope + curvature } else { 0.0 };

        // The time is rounded too, which moves a value by its slope.
        let steepness = before[1].abs().min(after[1].abs());
        let rounding =
            noise + ROUNDING * (after[0].abs() + steepness * (1.0 + next.start.abs() / dt));
        let smooth_kink = before[3].abs().min(after[3].abs()) / 4.0;
        if value > rounding || kink > rounding + smooth_kink { value + kink } else { 0.0 }
    }
}
