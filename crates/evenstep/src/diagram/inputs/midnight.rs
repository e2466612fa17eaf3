//! Placing logs that have times of day and no dates on the right days.
//!
//! Each is read as starting on day 0. That is wrong for a log that starts just after midnight,
//! beside one that started just before. Logs that are used together were made together, so the
//! days are chosen to leave the least time between them.

use evenstep_data::{Log, StampKind};

/// From a log's first stamp to its last, in attoseconds.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: i128,
    pub end: i128,
}

/// Logs further apart than a period divided by this may not belong together, and are left as they
/// are.
const NEAR: i128 = 24;

/// The period after which the logs' clocks start again, if they have one in common.
pub fn common_period(logs: &[&Log]) -> Option<i128> {
    let kind = logs.first()?.stamp_kind;
    let StampKind::Clock { period } = kind else { return None };
    // Minutes and seconds are more often a stopwatch's, unless one is seen to pass the hour.
    let is_of_day = period == evenstep_data::DAY || logs.iter().any(|log| log.has_wrapped);
    (is_of_day && logs.iter().all(|log| log.stamp_kind == kind)).then_some(period)
}

/// For each log, whether it starts in the period after the first.
pub fn starts_a_period_later(spans: &[Span], period: i128) -> Vec<bool> {
    // Whichever log is taken as the earliest, those that seem to start before it come after it.
    let uncovered_from = |earliest: i128| {
        let place = |span: &Span| {
            let shift = if span.start < earliest { period } else { 0 };
            Span { start: span.start + shift, end: span.end + shift }
        };
        uncovered(spans.iter().map(place).collect())
    };
    let starts = spans.iter().map(|span| span.start);
    let best = starts.min_by_key(|&start| (uncovered_from(start), start));
    let earliest =
        best.filter(|&start| uncovered_from(start) <= period / NEAR).unwrap_or(i128::MIN);
    spans.iter().map(|span| span.start < earliest).collect()
}

/// The time between the spans that none of them covers.
fn uncovered(mut spans: Vec<Span>) -> i128 {
    spans.sort_by_key(|span| span.start);
    let mut covered_to = spans.first().map_or(0, |span| span.start);
    let mut total = 0;
    for span in spans {
        total += (span.start - covered_to).max(0);
        covered_to = covered_to.max(span.end);
    }
    total
}

/// An `origin` that is a time of day, on the day that puts it among the `logs` or shortly before.
pub fn place_origin(origin: i128, logs: Span, period: i128) -> i128 {
    let is_at_hand = |origin: &i128| (logs.start - period / NEAR..logs.end).contains(origin);
    let candidates = [origin, origin + period, origin - period];
    // A user who gives "00:00:00" wants t to be the time of day, so that origin never moves.
    candidates.into_iter().find(is_at_hand).filter(|_| origin != 0).unwrap_or(origin)
}
