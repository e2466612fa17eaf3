//! The limits that `above`, `below`, `min` and `max` put on a parameter.

use evenstep_diagnostics::Result;

use super::{Parameters, Value};
use crate::file::Source;

#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub parameter: usize,
    pub relation: Relation,
    pub limit: Value,
}

/// How a value must compare with its limit.
#[derive(Clone, Copy, Debug)]
pub(super) enum Relation {
    Above,
    Below,
    AtLeast,
    AtMost,
}

impl Relation {
    fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Relation::Above => value > limit,
            Relation::Below => value < limit,
            Relation::AtLeast => value >= limit,
            Relation::AtMost => value <= limit,
        }
    }

    fn is_lower_bound(self) -> bool {
        matches!(self, Relation::Above | Relation::AtLeast)
    }

    fn in_words(self) -> &'static str {
        match self {
            Relation::Above => "above",
            Relation::Below => "below",
            Relation::AtLeast => "at least",
            Relation::AtMost => "at most",
        }
    }
}

impl Parameters {
    /// A parameter's lower and upper bound, if it has them.
    pub fn range(&self, index: usize, numbers: &[f64]) -> [Option<f64>; 2] {
        let own = || self.bounds.iter().filter(|bound| bound.parameter == index);
        let lower = own().find(|bound| bound.relation.is_lower_bound());
        let upper = own().find(|bound| !bound.relation.is_lower_bound());
        [lower, upper].map(|bound| Some(bound?.limit.evaluate(numbers)))
    }

    /// Refuses the first of the parameters' `numbers` that is outside a bound.
    pub(super) fn check_bounds(&self, source: &Source, numbers: &[f64]) -> Result<()> {
        for bound in &self.bounds {
            let number = numbers[bound.parameter];
            let limit = bound.limit.evaluate(numbers);
            if bound.relation.holds(number, limit) {
                continue;
            }
            let name = &self.names.all()[bound.parameter];
            let relation = bound.relation.in_words();
            let message = format!("`{name}` is {number:?}, but must be {relation} {limit:?}");
            // A value that another file gives, as to a part, is the likelier fault.
            let value = &self.values[bound.parameter];
            let places = value.span.as_ref().zip(bound.limit.span.as_ref());
            let is_elsewhere = places.is_some_and(|(a, b)| !source.is_one_file(a.start, b.start));
            let blamed = if is_elsewhere { value } else { &bound.limit };
            return Err(blamed.error(source, message, "change the value, or the bound"));
        }
        Ok(())
    }
}
