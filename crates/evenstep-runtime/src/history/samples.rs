//! Five samples of a signal, and the search for a kink or a jump among them.
//!
//! The method does not cut its step where a `clamp` saturates or a `sign` of a state flips. One cubic
//! across such a *break* would overshoot, so the history finds it on the dense output.

use evenstep_core::internal::Span;

use super::cubic::Cubic;

/// The fractions of a span at which it is sampled.
pub const SAMPLE_NODES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
/// A jump is located to 2⁻⁴⁰ of a step.
const BISECTIONS: usize = 40;
/// Where both halves keep showing a break, the signal is noise.
const MAX_AMBIGUOUS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Samples(pub [f64; SAMPLE_NODES.len()]);

impl Samples {
    /// Of a function, between two of its arguments.
    pub fn of(from: f64, to: f64, function: &mut impl FnMut(f64) -> f64) -> Samples {
        Samples(
            SAMPLE_NODES
                .map(|node| function(if node == 1.0 { to } else { from + node * (to - from) })),
        )
    }

    /// The sizes of their central differences, from the first to the fourth.
    fn differences(self) -> [f64; 4] {
        let [a, b, c, d, e] = self.0;
        let second = (a - c) + (e - c);
        [e - a, second, (e - a) - 2.0 * (d - b), second - 4.0 * ((b - c) + (d - c))].map(f64::abs)
    }

    /// On a smooth signal each difference is smaller than the one before, by a factor of the order
    /// of the step. Across a break they are all alike. Differences below `noise` mean nothing.
    pub fn have_break(self, noise: f64) -> bool {
        let [first, second, third, fourth] = self.differences();
        let stands_out = fourth > third / 2.0 && fourth > 1e-3 * (first + second);
        // A kink at a third of the span has no fourth difference, but saturation is plain anyway.
        let [a, b, _, d, e] = self.0;
        third + fourth > noise && (stands_out || a == b || d == e)
    }

    /// The cubic through them; or a line through the inner three, if no cubic comes near all five.
    pub fn to_cubic(self, span: Span<f64>, noise: f64) -> Cubic {
        let [a, b, c, d, e] = self.0;
        if self.0 == [a; SAMPLE_NODES.len()] && a.is_finite() {
            return Cubic { start: span.start, end: span.end, coefficients: [a, 0.0, 0.0, 0.0] };
        }
        let [first, second, _, fourth] = self.differences();
        if fourth > noise + (first + second) / 4.0 {
            let range = [f64::min, f64::max].map(|extreme| self.0.into_iter().fold(a, extreme));
            return Cubic::limited_line(
                span.start,
                span.end,
                (b + c + d) / 3.0,
                2.0 * (d - b),
                range,
            );
        }
        Cubic::through(span, [a, b, d, e])
    }
}

/// Brackets the first break that a function has between `from` and 1.
pub fn locate_break(mut from: f64, noise: f64, function: &mut impl FnMut(f64) -> f64) -> [f64; 2] {
    let mut to = 1.0;
    let mut ambiguous = 0;
    for _ in 0..BISECTIONS {
        let middle = from.midpoint(to);
        let is_early = Samples::of(from, middle, function).have_break(noise);
        let is_late = Samples::of(middle, to, function).have_break(noise);
        ambiguous += usize::from(is_early && is_late);
        if !(is_early || is_late) || ambiguous > MAX_AMBIGUOUS {
            return [middle; 2];
        }
        if is_early { to = middle } else { from = middle }
    }
    [from, to]
}
