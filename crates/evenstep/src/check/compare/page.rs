//! Puts a comparison in a `Report`: its table, its charts and any animation.

use evenstep_diagnostics::{Result, rounded};
use evenstep_report::{Chart, Report};

use super::super::charts::{self, PlottedRun};
use super::super::page::animation;
use super::super::study::Study;
use super::comparison::{Comparison, EntryStatus};
use super::trial::Outcome;
use crate::report::title_of;

pub fn report(
    study: &mut Study,
    comparison: &Comparison,
    outcomes: &[Outcome],
    is_exact: bool,
) -> Result<Report> {
    let trials: Vec<_> = comparison.entries.iter().map(|entry| entry.trial).collect();
    let one_method = trials.iter().all(|trial| trial.method == trials[0].method);
    let one_step = trials.iter().all(|trial| trial.dt == trials[0].dt);

    // Name each run by what tells it from the others.
    let shown =
        outcomes.iter().filter_map(|Outcome { entry, plots, differences, scales, .. }| {
            let method = entry.trial.method;
            let dt = entry.trial.dt;
            let name = if one_step {
                method.to_string()
            } else if one_method {
                format!("dt = {dt}")
            } else {
                format!("{method}, {dt}")
            };
            Some(PlottedRun { name, plots: plots.as_ref()?, differences, scales, end: entry.time })
        });
    let runs: Vec<PlottedRun> = shown.collect();

    // Draw the reference of the entry with the most steps, among those that did not diverge.
    let finest = (0..outcomes.len())
        .max_by_key(|&index| {
            (outcomes[index].entry.status != EntryStatus::Diverged, outcomes[index].entry.steps)
        })
        .unwrap_or(0);
    let truth = (if is_exact { "exact" } else { "reference" }, runs[finest].plots);
    let mut charts = charts::of_states(study, &runs, truth, &outcomes[finest].extents);
    charts.extend(charts::of_energy(study, &runs));
    charts.push(charts::of_error_so_far(&runs, Vec::new()));
    charts.extend(
        charts::of_trials(&trials, None, None)
            .map(|chart| Chart { is_in_figure: chart.is_in_figure && !one_step, ..chart }),
    );
    let mut sentences =
        [std::slice::from_ref(&comparison.reference), &comparison.notes[..]].concat();
    let animation = animation(study)?;
    sentences.extend(animation.iter().map(|_| "The animation is of the first entry.".to_owned()));
    Ok(Report {
        title: title_of(&study.model),
        subtitle: format!(
            "A comparison of methods and steps, to t = {}",
            rounded(study.end(&study.case), 9)
        ),
        sentences,
        tables: vec![comparison.judged_table(study.tolerance)],
        charts,
        animation,
        ..Report::default()
    })
}
