//! The report of a sweep. `sample` keeps a bounded number of members, `runaways` sets some
//! aside, `bins` groups the rest, and `charts` draws the groups.

mod bins;
mod charts;
mod runaways;
mod sample;

use evenstep_diagnostics::{counted, rounded};
use evenstep_report::{Report, Table, Tone};
use runaways::Runaways;
pub use sample::MemberSample;

use super::members::assignments;
use super::plan::Plan;
use super::summary::SweepSummary;
use crate::report::{note_sentence, title_of};

pub fn report(plan: &Plan, summary: &SweepSummary, sample: &MemberSample) -> Report {
    // Say how it ended, and what the charts leave out.
    let runaways = Runaways::find(sample);
    let members = counted(summary.members as usize, "member");
    let (tone, word, outcome) = match summary.diverged + summary.unstable {
        _ if summary.interrupted => {
            let outcome =
                format!("The sweep was stopped after {members} of {}.", plan.members.count);
            (Tone::Doubtful, "interrupted", outcome)
        }
        failed => {
            let tone = match failed {
                0 if runaways.is_none() => Tone::Good,
                _ if failed == summary.members => Tone::Bad,
                _ => Tone::Doubtful,
            };
            (
                tone,
                "finished",
                format!("Of {members}, {}.", failures(summary, runaways.as_ref(), sample)),
            )
        }
    };
    let mut sentences = vec![outcome];
    sentences.extend(summary.passes.iter().map(|passes| passes.sentence(summary.members)));
    if (sample.len() as u64) < summary.members {
        sentences.push(format!("The charts show {} members, picked at random.", sample.len()));
    }
    let left_out = plan.result_names().len() - sample.results.len();
    if left_out > 0 {
        let results = counted(left_out, "more result");
        sentences.push(format!("The charts leave out {results}; `record` chooses the signals."));
    }
    sentences.extend(summary.notes.iter().map(note_sentence));

    // List the settings.
    let facts = [
        ("Method", summary.method.to_string()),
        ("Step", rounded(summary.dt.to_f64(), 9)),
        ("Steps", summary.steps.to_string()),
        ("Members", summary.members.to_string()),
        ("Hash", summary.hash.clone()),
        ("Evenstep", env!("CARGO_PKG_VERSION").to_owned()),
    ];
    let rows = facts.map(|(name, value)| vec![name.to_owned(), value]).into();
    Report {
        title: title_of(&plan.task.model),
        subtitle: format!("A sweep of {}", summary.varied.join(", ")),
        verdict: Some((tone, word.to_owned())),
        answer: match runaways.filter(|runaways| runaways.includes_best) {
            Some(runaways) => best_calm_member(&runaways.removed_from(sample)),
            None => best_member(summary).filter(|_| sample.best.is_some()),
        },
        sentences,
        tables: vec![
            summary.table(),
            Table { title: "Sweep".to_owned(), columns: Vec::new(), rows },
        ],
        charts: charts::all(sample),
        ..Report::default()
    }
}

/// A clause that counts the members which failed, or ran away.
fn failures(summary: &SweepSummary, runaways: Option<&Runaways>, sample: &MemberSample) -> String {
    let Some(runaways) = runaways else { return summary.failures() };
    let share = summary.members as f64 / sample.len() as f64;
    let count = (runaways.count() as f64 * share).round();
    let ran_away = format!(
        "{}{count} ran away, with `{}` as large as {}, and the charts leave their values out",
        if share > 1.0 { "about " } else { "" },
        runaways.result,
        rounded(runaways.largest, 2)
    );
    match summary.diverged + summary.unstable {
        0 => ran_away,
        _ => format!("{}; {ran_away}", summary.failures()),
    }
}

/// A sentence on the member that has the least of the first metric.
fn best_member(summary: &SweepSummary) -> Option<String> {
    let metric = summary.metrics.first()?;
    let values = summary.varied.iter().map(String::as_str).zip(metric.at_min.iter().copied());
    let least = rounded(metric.min, 6);
    Some(format!("The least `{}` is {least}, with {}.", metric.name, assignments(values)))
}

/// Likewise, in a sample from which the runaways have been removed.
fn best_calm_member(calm: &MemberSample) -> Option<String> {
    let best = calm.best.as_ref()?;
    let names = calm.parameters.iter().map(|parameter| parameter.name.as_str());
    Some(format!(
        "Of the members that did not run away, the least `{}` is {}, with {}.",
        calm.results[0].name,
        rounded(best.results[0], 6),
        assignments(names.zip(best.parameters.iter().copied()))
    ))
}

/// The report's main charts, as SVG.
pub fn figure(sample: &MemberSample) -> String {
    Report { title: "Sweep".to_owned(), charts: charts::all(sample), ..Report::default() }.svg()
}
