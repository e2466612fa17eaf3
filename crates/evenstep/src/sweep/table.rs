//! A whole sweep's rows, in memory.

use evenstep_diagnostics::{Error, Result};

use super::page::{MemberSample, figure};
use super::part::MemberStatus;
use super::plan::Plan;
use super::summary::SweepSummary;
use crate::memory::columns_for;

/// A row for each member of a [`Sweep`](crate::Sweep).
#[derive(Clone, Debug)]
pub struct SweepTable {
    names: Vec<String>,
    columns: Vec<Vec<f64>>,
    /// With a cell for each row of the table of parameters, and how many members each row has.
    labels: Vec<(String, Vec<String>)>,
    members_a_row: usize,
    statuses: Vec<MemberStatus>,
    is_ok: Vec<bool>,
    summary: SweepSummary,
    sample: Option<MemberSample>,
}

impl SweepTable {
    pub(super) fn room_for(plan: &Plan) -> Result<Vec<Vec<f64>>> {
        let help = "use fewer members, name fewer signals in `record`, or write the table to a file \
                    with `evenstep sweep`";
        columns_for(plan.layout.names.len() - 1, plan.members.count, help)
    }

    pub(super) fn new(
        plan: &Plan,
        columns: Vec<Vec<f64>>,
        statuses: Vec<MemberStatus>,
        summary: SweepSummary,
        sample: Option<MemberSample>,
    ) -> SweepTable {
        let mut names = plan.layout.names.clone();
        names.remove(plan.members.columns.len());
        let is_ok = statuses.iter().map(|&status| status == MemberStatus::Ok).collect();
        SweepTable {
            names,
            columns,
            labels: plan.members.labels.clone(),
            members_a_row: plan.members.columns[0].stride as usize,
            statuses,
            is_ok,
            summary,
            sample,
        }
    }

    pub(super) fn into_summary(self) -> SweepSummary {
        self.summary
    }

    #[doc(hidden)]
    pub fn take_columns(&mut self) -> Vec<(String, Vec<f64>)> {
        self.names.drain(..).zip(self.columns.drain(..)).collect()
    }

    #[doc(hidden)]
    pub fn figure(&self) -> String {
        self.sample.as_ref().map(figure).unwrap_or_default()
    }

    /// Those of the varied parameters, the recorded signals, and the metrics.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each member's parameter, final signal or metric. One that diverged has NaN for the last two.
    pub fn column(&self, name: &str) -> Result<&[f64]> {
        let known = self.names.iter().map(String::as_str);
        let index = known.clone().position(|known| known == name);
        Ok(&self.columns[index.ok_or_else(|| Error::unknown("column", name, known))?])
    }

    /// The columns of text in a table of parameters: the name of each, and its cell for each member.
    pub fn labels(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        self.labels.iter().map(|(name, cells)| {
            let members = 0..self.statuses.len();
            (
                name.as_str(),
                members.map(|member| cells[member / self.members_a_row].as_str()).collect(),
            )
        })
    }

    /// How each member ended.
    pub fn statuses(&self) -> &[MemberStatus] {
        &self.statuses
    }

    /// For each member, whether its status is `ok`.
    pub fn is_ok(&self) -> &[bool] {
        &self.is_ok
    }

    /// How the sweep went.
    pub fn summary(&self) -> &SweepSummary {
        &self.summary
    }
}
