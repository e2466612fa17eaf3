//! Sums up a sweep's members as their rows go by, in bounded memory.

use std::time::Duration;

use evenstep_diagnostics::{counted, printable};
use xxhash_rust::xxh3::Xxh3;

use super::part::{MemberStatus, Remark, Remarks};
use super::passes::PassCounter;
use super::plan::Plan;
use super::summary::{MAX_ROWS, MemberRow, Spread, SweepSummary};
use crate::simulation::hexadecimal;

const UNSTABLE_ADVICE: &str =
    "`evenstep check`, given those values with --set, finds a step that holds";

/// Builds the summary as the rows go by. They come in order, so no sum depends on how the work was
/// divided.
pub struct Statistics {
    pub members: u64,
    pub remarks: Remarks,
    diverged: u64,
    unstable: Remark,
    varied: usize,
    spreads: Vec<Spread>,
    passes: Option<PassCounter>,
    hasher: Xxh3,
    /// Scratch space for hashing a row.
    bytes: Vec<u8>,
    first_rows: Vec<MemberRow>,
}

impl Statistics {
    pub fn new(plan: &Plan) -> Statistics {
        let spread = |name: &String| Spread {
            name: name.clone(),
            count: 0,
            mean: f64::NAN,
            min: f64::NAN,
            max: f64::NAN,
            at_min: Vec::new(),
            at_max: Vec::new(),
        };
        Statistics {
            members: 0,
            remarks: Remarks::default(),
            diverged: 0,
            unstable: Remark::default(),
            varied: plan.members.columns.len(),
            spreads: plan.result_names().iter().map(spread).collect(),
            passes: PassCounter::new(plan),
            hasher: Xxh3::new(),
            bytes: Vec::new(),
            first_rows: Vec::new(),
        }
    }

    pub fn add(&mut self, status: MemberStatus, row: &[f64]) {
        self.members += 1;
        self.diverged += u64::from(status == MemberStatus::Diverged);
        if status == MemberStatus::Unstable {
            let text = if self.unstable.count == 0 { UNSTABLE_ADVICE } else { "" };
            self.unstable.add(Remark::about(self.members - 1, text.to_owned()));
        }
        self.passes.iter_mut().for_each(|passes| passes.add(status, row));
        self.bytes.clear();
        self.bytes.push(status as u8);
        for value in row {
            self.bytes.extend_from_slice(&value.to_le_bytes());
        }
        self.hasher.update(&self.bytes);
        if self.first_rows.len() < MAX_ROWS {
            self.first_rows.push(MemberRow { status, values: row.to_vec() });
        }
        let (varied, results) = row.split_at(self.varied);
        for (spread, &value) in self.spreads.iter_mut().zip(results) {
            if value.is_finite() && status == MemberStatus::Ok {
                spread.add(value, varied);
            }
        }
    }

    pub fn into_summary(mut self, plan: &Plan, took: Duration) -> SweepSummary {
        let note = |remark: &Remark, what: &str| {
            let first = || plan.members.describe(remark.first);
            let members = counted(remark.count as usize, "member");
            (remark.count > 0)
                .then(|| printable(&format!("{members} {what}; with {}: {}", first(), remark.text)))
        };
        let remarks = [
            note(&self.remarks.refused, "could not run, and got the status `diverged`"),
            note(&self.unstable, "had an unstable step"),
            note(&self.remarks.warned, "had a note"),
        ];
        SweepSummary {
            members: self.members,
            diverged: self.diverged,
            unstable: self.unstable.count,
            interrupted: self.members < plan.members.count,
            method: plan.method,
            dt: plan.dt,
            steps: plan.task.steps,
            varied: plan.layout.names[..self.varied].to_vec(),
            metrics: self.spreads.split_off(plan.task.model.contents.record.len()),
            signals: self.spreads,
            passes: self.passes.map(|passes| passes.finish(self.members)),
            hash: hexadecimal(self.hasher.digest()),
            notes: plan.notes.iter().cloned().chain(remarks.into_iter().flatten()).collect(),
            backend: plan.backend,
            seconds: took.as_secs_f64(),
            first_rows: self.first_rows,
        }
    }
}

impl Spread {
    fn add(&mut self, value: f64, varied: &[f64]) {
        self.count += 1;
        let is_first = self.count == 1;
        let weight = 1.0 / self.count as f64;
        // A running mean, in a form that cannot overflow as a sum or a difference could.
        self.mean =
            if is_first { value } else { self.mean + (value * weight - self.mean * weight) };
        if is_first || value < self.min {
            self.min = value;
            varied.clone_into(&mut self.at_min);
        }
        if is_first || value > self.max {
            self.max = value;
            varied.clone_into(&mut self.at_max);
        }
    }
}
