//! The summary that a sweep hands to its user, and its forms as text and JSON.

use std::fmt;

use evenstep_core::{Method, Time};
use evenstep_diagnostics::{counted, elapsed, rounded};
use evenstep_report::Table;
use evenstep_tape::Backend;
use serde_json::{Map, Value, json};

use super::members::assignments;
use super::part::MemberStatus;
use super::passes::Passes;

/// A sweep of at most this many members is shown member by member.
pub const MAX_ROWS: usize = 20;
const MAX_SIGNALS: usize = 8;

/// A final signal or a metric, over the `ok` members in which it is finite. With none, all else is NaN
/// or empty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spread {
    /// Its column.
    pub name: String,
    /// How many such members there are.
    pub count: u64,
    /// Its mean.
    pub mean: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// The varied parameters of the first member that has the least.
    pub at_min: Vec<f64>,
    /// The varied parameters of the first member that has the greatest.
    pub at_max: Vec<f64>,
}

/// How a [`Sweep`](crate::Sweep) went. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepSummary {
    /// How many members are done: all, unless it was interrupted.
    pub members: u64,
    /// How many of those diverged.
    pub diverged: u64,
    /// How many have the status `unstable`.
    pub unstable: u64,
    /// Whether it was stopped before its end.
    pub interrupted: bool,
    /// The method; for `auto`, the one that it chose.
    pub method: Method,
    /// The step.
    pub dt: Time,
    /// The steps of each member.
    pub steps: u64,
    /// The varied parameters.
    pub varied: Vec<String>,
    /// Each recorded signal's final value.
    pub signals: Vec<Spread>,
    /// Each metric.
    pub metrics: Vec<Spread>,
    /// Present when the model has requirements.
    pub passes: Option<Passes>,
    /// A hash of every bit of the table.
    pub hash: String,
    /// What the user should be told about how the model was read, and about its runs.
    pub notes: Vec<String>,
    /// The back end on this machine.
    pub backend: Backend,
    /// Wall time.
    pub seconds: f64,
    pub(super) first_rows: Vec<MemberRow>,
}

/// One member's row of the table.
#[derive(Clone, Debug)]
pub struct MemberRow {
    pub status: MemberStatus,
    /// The varied parameters, the recorded signals, and the metrics.
    pub values: Vec<f64>,
}

impl SweepSummary {
    /// One JSON object, in which a number that is not finite is null.
    pub fn to_json(&self) -> String {
        let named = |values: &[f64]| -> Map<String, Value> {
            self.varied.iter().cloned().zip(values.iter().map(|&value| value.into())).collect()
        };
        let all = |spreads: &[Spread]| -> Map<String, Value> {
            let entry = |Spread { name, count, mean, min, max, at_min, at_max }: &Spread| {
                let at_min = named(at_min);
                let at_max = named(at_max);
                let spread = json!({
                    "count": count,
                    "mean": mean,
                    "min": min,
                    "max": max,
                    "at_min": at_min,
                    "at_max": at_max,
                });
                (name.clone(), spread)
            };
            spreads.iter().map(entry).collect()
        };
        let mut object = json!({
            "members": self.members,
            "diverged": self.diverged,
            "unstable": self.unstable,
            "interrupted": self.interrupted,
            "method": self.method.name(),
            "dt": self.dt.to_f64(),
            "steps": self.steps,
            "varied": self.varied,
            "final": all(&self.signals),
            "metrics": all(&self.metrics),
            "hash": self.hash,
            "backend": self.backend.name(),
            "seconds": self.seconds,
        });
        if let Some(passes) = &self.passes {
            object["passes"] = passes.to_json();
        }
        object.to_string()
    }

    /// A clause that counts the members that are not `ok`.
    pub(super) fn failures(&self) -> String {
        let diverged =
            if self.diverged == 0 { "none".to_owned() } else { self.diverged.to_string() };
        match self.unstable {
            0 => format!("{diverged} diverged"),
            unstable => format!("{diverged} diverged, and {unstable} had an unstable step"),
        }
    }

    /// A row for each member if they are few, and otherwise a row for each result's spread.
    pub(super) fn table(&self) -> Table {
        let number = |value: &f64| if value.is_nan() { String::new() } else { rounded(*value, 6) };
        let varied = self.varied.len();
        let signals = self.signals.len().min(MAX_SIGNALS);
        let shown = self.signals[..signals].iter().chain(&self.metrics);
        if self.members > MAX_ROWS as u64 {
            let row = |spread: &Spread| {
                let at = self.varied.iter().map(String::as_str).zip(spread.at_min.iter().copied());
                let values = [spread.min, spread.mean, spread.max].map(|value| number(&value));
                let name = match spread.count {
                    count if count + self.diverged + self.unstable < self.members => {
                        format!("{} (in {count} of {})", spread.name, self.members)
                    }
                    _ => spread.name.clone(),
                };
                [&[name][..], &values, &[assignments(at)]].concat()
            };
            let columns = ["", "least", "mean", "greatest", "least at"].map(str::to_owned).into();
            return Table {
                title: "Final values and metrics".to_owned(),
                columns,
                rows: shown.map(row).collect(),
            };
        }
        let row = |MemberRow { status, values: row }: &MemberRow| {
            let results =
                row[varied..][..signals].iter().chain(&row[varied + self.signals.len()..]);
            let status = status.name().to_owned();
            row[..varied].iter().map(number).chain([status]).chain(results.map(number)).collect()
        };
        let names = shown.map(|spread| spread.name.clone());
        Table {
            title: "Members".to_owned(),
            columns: self
                .varied
                .iter()
                .cloned()
                .chain(["status".to_owned()])
                .chain(names)
                .collect(),
            rows: self.first_rows.iter().map(row).collect(),
        }
    }
}

impl fmt::Display for SweepSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "{} of {} of {} with {}, in {} ({}): {}\n",
            counted(self.members as usize, "member"),
            counted(self.steps as usize, "step"),
            rounded(self.dt.to_f64(), 9),
            self.method,
            elapsed(self.seconds),
            self.backend,
            self.failures(),
        )?;
        write!(f, "{}", self.table())?;
        if let Some(more @ 1..) = self.signals.len().checked_sub(MAX_SIGNALS) {
            writeln!(f, "… and {}", counted(more, "more signal"))?;
        }
        if let Some(passes) = &self.passes {
            writeln!(f, "\n{}", passes.sentence(self.members))?;
        }
        write!(f, "\nhash {}", self.hash)
    }
}
