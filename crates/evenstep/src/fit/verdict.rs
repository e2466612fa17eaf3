//! What counts against a fit, whichever search made it.

use evenstep_diagnostics::{Result, listed, printable, rounded};

use super::results::{FitVerdict, Fitted};
use super::trials::{Purpose, Trials};

/// Two searches have found the same minimum if their metrics agree to this part.
pub const SAME_MINIMUM: f64 = 1e-6;
/// A change of a metric under this part of it is rounding.
const ROUNDING: f64 = 1e-12;

/// Whether a large change of one unknown changes the metric from its `value` at a `point`.
pub fn has_effect(trials: &mut Trials, point: &[f64], value: f64, place: usize) -> Result<bool> {
    let unknown = &trials.problem.unknowns[place];
    let size = point[place].abs().max(unknown.typical());
    // The last change is for a first guess that is far too small to be felt.
    let moved = [-0.5 * size, size, 1.0].map(|change| {
        let mut moved = point.to_vec();
        moved[place] = unknown.clamp(point[place] + change);
        moved
    });
    let is_same = |other: f64| (other - value).abs() <= ROUNDING * value.abs();
    let found = trials.run(&moved, Purpose::Search)?;
    Ok(!found.iter().all(|trial| trial.as_ref().is_ok_and(|score| is_same(score.value))))
}

/// The place of the first of some metrics that is as low as any.
pub fn best_of(values: &[f64]) -> usize {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    values.iter().position(|value| value - least <= SAME_MINIMUM * least.abs()).unwrap_or(0)
}

impl Fitted {
    pub(super) fn add_objection(&mut self, verdict: FitVerdict, sentence: String) {
        self.verdict = self.verdict.max(verdict);
        self.converged = self.verdict <= FitVerdict::Indistinct;
        self.remarks.push(printable(&sentence));
    }

    /// `endings` are the metrics at which the searches from all starts ended.
    pub(super) fn judge_search(&mut self, trials: &Trials, has_converged: bool, endings: &[f64]) {
        if !has_converged {
            let sentence =
                "The search did not come to rest. Start it from better values, or give bounds.";
            self.add_objection(FitVerdict::NotConverged, sentence.to_owned());
        }
        let bounded = self.parameters.iter().filter(|estimate| estimate.on_bound);
        let bounded =
            Vec::from_iter(bounded.map(|it| format!("`{}` = {}", it.name, rounded(it.value, 6))));
        if !bounded.is_empty() {
            let sentence = format!(
                "It ends on a bound, with {}. Widen that bound, or set the value and fit the rest.",
                listed(bounded),
            );
            self.add_objection(FitVerdict::OnBound, sentence);
        }
        if endings.len() > 1 {
            let is_as_low = |&&ending: &&f64| best_of(&[ending, self.metric]) == 0;
            let reached = endings.iter().filter(is_as_low).count();
            self.remarks.push(format!("Of {} searches, {reached} ended this low.", endings.len()));
        }
        self.remarks.extend(trials.failures());
    }

    pub(super) fn object_to_no_effect(&mut self, place: usize) {
        let name = &self.parameters[place].name;
        let sentence = format!(
            "The metric does not depend on `{name}`, so its value means nothing. Do not free it."
        );
        self.add_objection(FitVerdict::NoEffect, sentence);
    }

    pub(super) fn object_to_indistinct(&mut self, places: impl Iterator<Item = usize>) {
        let names =
            Vec::from_iter(places.map(|place| format!("`{}`", self.parameters[place].name)));
        let sentence = match &names[..] {
            [only] => {
                format!("The metric is level around this value of {only}, so others do as well.")
            }
            _ => format!(
                "The metric cannot tell {} apart, since a change of one can be undone by the rest. Free one fewer.",
                listed(names),
            ),
        };
        self.add_objection(FitVerdict::Indistinct, sentence);
    }

    pub(super) fn object_to_step(&mut self, finding: &str) {
        self.add_objection(
            FitVerdict::Biased,
            format!("{finding}. Fit again with a shorter `--dt`."),
        );
    }
}
