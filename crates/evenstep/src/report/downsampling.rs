//! How many points a run's charts keep, and what a chart says when it has lost some.

use evenstep_report::{DownsampledPath, DownsampledSeries};

/// The most points in all the signals together. A page holds more, which leaves room for the rest.
pub const POINTS: usize = 120_000;
pub const MAX_POINTS_OF_ONE: usize = 24_000;

/// What a chart says if its series has lost rows.
pub fn thinning_note(series: &DownsampledSeries) -> String {
    match series.rows_per_span() {
        1 => String::new(),
        rows => format!("Thinned to the least and the greatest of each {rows} rows."),
    }
}

/// What a chart says if its path has lost whole stretches.
pub fn gaps_note(path: &DownsampledPath) -> String {
    let note = "The run is too long to draw whole, so these are stretches spread over it.";
    if path.has_gaps() { note.to_owned() } else { String::new() }
}
