//! Compares two runs row by row, with a `Difference` for each state and output.

use super::case::Case;
use super::difference::Difference;
use super::refined_run::RefinedRun;
use super::study::Study;

/// One for each state.
pub fn state_differences(study: &Study, case: &Case) -> Vec<Difference> {
    let of_state =
        |state| Difference::new(study.columns.width(state), study.has_impacts(), case.steps);
    (0..study.columns.states).map(of_state).collect()
}

/// One for each state, and then for each output.
pub fn blank_differences(study: &Study, case: &Case) -> Vec<Difference> {
    let columns = &study.columns;
    let of_columns = columns.compared.iter().zip(&columns.can_jump).map(|(&column, &can_jump)| {
        Difference::new(columns.width(column), study.has_impacts() || can_jump, case.steps)
    });
    of_columns
        .chain(std::iter::repeat(Difference::default()))
        .take(columns.states + columns.outputs.len())
        .collect()
}

/// Adds the rows that both runs have, from `from` on, to the differences of their states, and of any
/// definitions after those. To keep records, the second run must have its times filled in.
pub fn compare(
    study: &Study,
    differences: &mut [Difference],
    [a, b]: [&RefinedRun; 2],
    from: usize,
    keeps_records: bool,
) {
    let columns = &study.columns;
    let rows = from..a.rows.min(b.rows);
    let fired: Vec<u8> = rows
        .clone()
        .take_while(|_| study.has_impacts())
        .map(|row| u8::from(a.fired[row]) + u8::from(b.fired[row]))
        .collect();
    // A definition with a jump in it may jump in any step, and is then compared as across an impact.
    let always = vec![1; if columns.can_jump.contains(&true) { rows.len() } else { 0 }];
    let times = if keeps_records { b.column(columns.time, rows.clone()) } else { &[] };
    for ((difference, &column), &can_jump) in
        differences.iter_mut().zip(&columns.compared).zip(&columns.can_jump)
    {
        let values = [a, b].map(|refined| refined.column(column, rows.clone()));
        difference.add(values, times, if can_jump { &always } else { &fired });
    }
}

/// Closes the differences between two runs that have ended, and fills in those of their metrics.
pub fn finish_differences(study: &Study, differences: &mut [Difference], runs: [&RefinedRun; 2]) {
    let [first, second] = runs.map(|run| run.simulation.metrics());
    let of_metrics = &mut differences[study.columns.compared.len()..];
    for ((difference, a), b) in of_metrics.iter_mut().zip(first).zip(second) {
        // A metric that has no value in only one of them, as when only one settles, is wholly wrong.
        difference.worst = match (a.is_finite(), b.is_finite()) {
            (true, true) => (a - b).abs(),
            (false, false) => 0.0,
            _ => study.duration.to_f64(),
        };
        difference.is_one_sided = a.is_finite() != b.is_finite();
    }
    let has_failed = runs.iter().any(|run| run.failure.is_some());
    differences.iter_mut().for_each(|difference| difference.finish(has_failed));
}
