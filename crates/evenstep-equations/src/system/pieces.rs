//! Finds how finely timed jumps cut the steps of a run, without running it.

use super::System;

/// The most pieces that are looked at.
const MAX_PIECES: usize = 256;
const BISECTIONS: usize = 30;

impl System {
    /// The longest stretch with no timed jump in the rates, among those within `window` of the time `from`. The
    /// `slots` and the `state` are as [`System::signal`] takes them.
    pub fn longest_smooth_piece(
        &self,
        slots: &[f64],
        state: &[f64],
        from: f64,
        window: f64,
    ) -> f64 {
        let (mut graph, rates) = self.rates();
        let branches = graph.smooth(&rates, |state| self.is_continuous(state)).branches;
        if branches.is_empty() || graph.exhausted() {
            return window;
        }
        let plan = graph.plan(branches);
        let branches_at = |t: f64| {
            Vec::from_iter(
                self.evaluate(&graph, &plan, slots, state, t).into_iter().map(f64::to_bits),
            )
        };

        let end = from + window;
        let mut start = from;
        let mut longest: f64 = 0.0;
        for _ in 0..MAX_PIECES {
            let own = branches_at(start);
            if branches_at(end) == own {
                return longest.max(end - start);
            }
            let mut early = start;
            let mut late = end;
            for _ in 0..BISECTIONS {
                let middle = early.midpoint(late);
                if branches_at(middle) == own { early = middle } else { late = middle }
            }
            longest = longest.max(late - start);
            start = late;
        }
        longest
    }
}
