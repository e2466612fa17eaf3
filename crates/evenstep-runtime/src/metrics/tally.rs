//! A metric's running value, with no branch on a value, so that it can be recorded.

use evenstep_core::internal::{Comparison, Real, Span};

use super::settling::{Passage, Visits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Max,
    Min,
    Mean,
    Rms,
    Integral,
    SettlingTime,
}

#[derive(Clone, Copy, Debug)]
pub struct Tally<R> {
    /// For a mean, how many samples or steps are in the sum. For any other, 0 until something has counted.
    count: R,
    /// An extreme, a sum or a time.
    total: R,
    /// What rounding added to the sum.
    excess: R,
    /// The latest sample. A metric that follows the motion needs none, and keeps the size of its values here: the
    /// greatest magnitude for an extreme, and the sum of the terms' magnitudes for a mean or an integral.
    last: R,
    /// For a settling time.
    visits: Visits<R>,
    /// When an extreme was reached. No checkpoint keeps it.
    reached_at: R,
}

/// One sample of a metric.
pub struct Observation<R> {
    pub value: R,
    /// The band of a settling time.
    pub band: R,
    pub t: R,
    /// The time since the last.
    pub gap: R,
}

impl<R: Real> Tally<R> {
    /// How many cells it has, and how many of the first of those every kind uses.
    pub const LENGTH: usize = Self::REACHED_AT + 1;
    pub const SHARED: usize = 4;
    /// The place of the time of an extreme, which comes after the visits.
    pub const REACHED_AT: usize = Self::SHARED + Visits::<R>::LENGTH;

    /// `cell` gives each of its numbers, in the order that checkpoints keep.
    pub fn from_cells(cell: impl Fn(usize) -> R) -> Tally<R> {
        let [count, total, excess, last] = std::array::from_fn(&cell);
        let visits = Visits::from_array(std::array::from_fn(|index| cell(Self::SHARED + index)));
        Tally { count, total, excess, last, visits, reached_at: cell(Self::REACHED_AT) }
    }

    pub fn to_cells(self) -> [R; 9] {
        let [a, b, c, d] = self.visits.to_array();
        [self.count, self.total, self.excess, self.last, a, b, c, d, self.reached_at]
    }

    /// `new` where the mask `counts` is set, and otherwise this.
    pub fn updated_where(self, counts: R, new: Tally<R>) -> Tally<R> {
        let old = self.to_cells();
        let new = new.to_cells();
        Tally::from_cells(|index| counts.select(new[index], old[index]))
    }

    pub fn with_sample(self, kind: Kind, sample: Observation<R>) -> Tally<R> {
        let Observation { value, band, t, gap } = sample;
        let number = |number| value.constant(number);
        let previous = self.is_empty().select(value, self.last);
        let gap = self.is_empty().select(number(0.0), gap);
        match kind {
            Kind::Max | Kind::Min => self.with_extreme(kind, value, t),
            Kind::Mean => self.with_term(value, number(1.0)),
            Kind::Rms => self.with_term(value * value, number(1.0)),
            Kind::Integral => {
                let area =
                    self.is_empty().select(number(0.0), number(0.5) * gap * (previous + value));
                Tally { last: value, ..self.with_term(area, number(1.0)) }
            }
            Kind::SettlingTime => {
                let passage = Passage {
                    span: Span { start: t - gap, end: t, dt: gap },
                    start: previous,
                    middle: number(0.5) * (previous + value),
                    end: value,
                    band,
                    is_sampled: true,
                };
                Tally { last: value, ..self.with_passage(&passage) }
            }
        }
    }

    fn is_empty(self) -> R {
        self.count.equal(self.count.constant(0.0))
    }

    /// A NaN takes the result away for good.
    pub(super) fn with_extreme(self, kind: Kind, value: R, t: R) -> Tally<R> {
        let is_beyond =
            if kind == Kind::Max { self.total.less(value) } else { value.less(self.total) };
        let takes =
            is_beyond.bit_or(self.is_empty()).bit_or(value.compare(Comparison::Unordered, value));
        Tally {
            count: value.constant(1.0),
            total: takes.select(value, self.total),
            reached_at: takes.select(t, self.reached_at),
            ..self
        }
    }

    /// Adds to the sum by Kahan's method, so that a long run loses no digits.
    pub(super) fn with_term(self, term: R, weight: R) -> Tally<R> {
        let corrected = term - self.excess;
        let total = self.total + corrected;
        Tally { count: self.count + weight, total, excess: total - self.total - corrected, ..self }
    }

    /// Likewise, for terms that may cancel.
    pub(super) fn with_signed_term(self, term: R, weight: R) -> Tally<R> {
        Tally { last: self.last + term.abs(), ..self.with_term(term, weight) }
    }

    pub(super) fn with_magnitude(self, value: R) -> Tally<R> {
        Tally { last: self.last.less(value.abs()).select(value.abs(), self.last), ..self }
    }

    pub(super) fn with_passage(mut self, passage: &Passage<R>) -> Tally<R> {
        let since = self.is_empty().select(self.total.constant(f64::NAN), self.total);
        self.total = self.visits.pass(since, passage);
        self.count = since.constant(1.0);
        self
    }
}

impl Tally<f64> {
    /// Whether a value that is not finite has taken its result away.
    pub(crate) fn is_spoilt(self, kind: Kind) -> bool {
        kind != Kind::SettlingTime && !self.total.is_finite()
    }

    /// When an extreme was reached, if that was since the run was last resumed.
    pub(crate) fn time_of_extreme(self, kind: Kind) -> Option<f64> {
        let is_extreme = matches!(kind, Kind::Max | Kind::Min) && self.count > 0.0;
        Some(self.reached_at)
            .filter(|time| is_extreme && time.is_finite() && self.total.is_finite())
    }

    /// About how large its values have been, in a run with steps of `dt`.
    pub fn magnitude(self, kind: Kind, dt: f64) -> f64 {
        let count = self.count.max(1.0);
        match kind {
            Kind::Mean => self.last / count,
            Kind::Integral => self.last.abs() / (count * dt),
            Kind::Rms => (self.total / count).sqrt(),
            _ => self.last.abs(),
        }
    }

    /// At the time `now`. It is NaN where it has had no value, or has not settled.
    pub fn result(self, kind: Kind, now: f64) -> f64 {
        match kind {
            _ if self.count == 0.0 => f64::NAN,
            Kind::Mean => self.total / self.count,
            Kind::Rms => (self.total / self.count).sqrt(),
            Kind::SettlingTime if !self.visits.has_settled(self.total, now) => f64::NAN,
            _ => self.total,
        }
    }
}
