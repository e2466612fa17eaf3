//! A run's summary, for a person or a program to read.

use evenstep::internal::{elapsed, requirements_json, rounded, timing_json};
use evenstep::{Requirement, Summary, Timing};
use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use crate::failure::Failure;
use crate::terminal::{print, print_notes};

const MAX_SIGNALS: usize = 12;

/// Prints the warnings, and then the summary: as JSON if `is_json`, or else as text under
/// `heading`. With neither, it prints only the warnings.
pub fn print_summary(
    summary: &Summary,
    setup_seconds: f64,
    is_json: bool,
    heading: Option<&str>,
) -> Result<(), Failure> {
    print_notes(&summary.warnings);
    match heading {
        _ if is_json => print(&json(summary, setup_seconds)),
        Some(heading) => print(&format!("{heading}{}", describe(summary))),
        None => Ok(()),
    }
}

/// How a live run has kept time, in four phrases.
pub fn timing_facts(timing: &Timing) -> [String; 4] {
    let micros = |value| rounded(value, 2);
    let late = timing.lateness_us;
    let step = timing.step_us;
    [
        format!(
            "late {} µs (p99 {}, max {})",
            micros(late.p50),
            micros(late.p99),
            micros(late.max)
        ),
        format!("overruns {}", timing.overruns),
        format!("dropped {} s", rounded(timing.dropped_seconds, 3)),
        format!(
            "step {} µs (p99 {}, max {})",
            micros(step.p50),
            micros(step.p99),
            micros(step.max)
        ),
    ]
}

fn describe(summary: &Summary) -> String {
    let took = elapsed(summary.stepping_seconds + summary.writing_seconds);
    let took = if summary.timing.is_some() { took + " of work" } else { took };
    let mut text = format!(
        "{} step{} of {} with {}, to t = {}, in {took} ({})\n",
        summary.steps,
        if summary.steps == 1 { "" } else { "s" },
        rounded(summary.dt.to_f64(), 9),
        summary.method,
        rounded(summary.time, 15),
        summary.backend
    );

    // The first signals, and always the energy.
    let is_shown =
        |(index, (name, _)): &(usize, &(String, f64))| *index < MAX_SIGNALS || name == "energy";
    let shown: Vec<_> =
        summary.values.iter().enumerate().filter(is_shown).map(|(_, signal)| signal).collect();
    let width = shown
        .iter()
        .copied()
        .chain(&summary.metrics)
        .map(|(name, _)| name.width())
        .fold("hash".len(), usize::max);
    let line = |name: &str, value: &str| {
        format!("  {name}{}  {value}\n", " ".repeat(width - name.width()))
    };
    for (name, value) in &shown {
        let last = *value;
        let mut value = rounded(last, 9);
        if let Some(energy) = summary.energy.filter(|_| name == "energy") {
            let [initial, min, max] =
                [energy.initial, energy.min.min(last), energy.max.max(last)].map(|e| rounded(e, 9));
            value += &format!("  (started at {initial}, stayed within {min} to {max})");
        }
        text += &line(name, &value);
    }
    if shown.len() < summary.values.len() {
        text +=
            &line("…", &format!("{} more, which --json lists", summary.values.len() - shown.len()));
    }

    // The metrics, the hash and the timing.
    for (name, value) in &summary.metrics {
        let value = if value.is_nan() { "none".to_owned() } else { rounded(*value, 9) };
        let requirement = summary.requirements.iter().find(|one| one.metric == *name);
        let remark = requirement.map_or("metric".to_owned(), Requirement::describe);
        text += &line(name, &format!("{value}  ({remark})"));
    }
    if !summary.hash.is_empty() {
        text += &line("hash", &summary.hash);
    }
    text.extend(summary.timing.as_ref().map(|timing| timing_facts(timing).join(", ") + "\n"));
    text
}

fn json(summary: &Summary, setup_seconds: f64) -> String {
    let by_name = |values: &[(String, f64)]| -> Map<String, Value> {
        values.iter().map(|(name, value)| (name.clone(), json!(value))).collect()
    };
    let mut object = json!({
        "method": summary.method.name(),
        "dt": summary.dt.to_f64(),
        "steps": summary.steps,
        "time": summary.time,
        "final": by_name(&summary.values),
        "metrics": by_name(&summary.metrics),
        "energy": summary.energy.map(|energy| json!({
            "initial": energy.initial,
            "min": energy.min,
            "max": energy.max,
        })),
        "hash": Some(&summary.hash).filter(|hash| !hash.is_empty()),
        "backend": summary.backend.name(),
        "interrupted": summary.interrupted,
        "seconds": {
            "setup": setup_seconds,
            "stepping": summary.stepping_seconds,
            "writing": summary.writing_seconds,
        },
    });
    if !summary.requirements.is_empty() {
        object["requirements"] = requirements_json(&summary.requirements);
    }
    if summary.cut_short {
        object["cut_short"] = json!(true);
    }
    if let Some(tick) = summary.differs_at {
        object["differs_at"] = json!(tick);
    }
    if let Some((all, Value::Object(timing))) =
        object.as_object_mut().zip(summary.timing.as_ref().map(timing_json))
    {
        all.extend(timing);
    }
    format!("{object}\n")
}
