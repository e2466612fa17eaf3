//! Takes a sweep's parts in order, and hands each row to the checkpoint, the tables, the report's
//! sample and the statistics.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use evenstep_data::write::TableWriter;
use evenstep_diagnostics::Result;

use super::journal;
use super::page::{self, MemberSample};
use super::part::{MemberStatus, Part};
use super::plan::Plan;
use super::statistics::Statistics;
use super::table::SweepTable;
use crate::output::is_report;
use crate::report;

/// The table in memory, for `Sweep::collect`.
#[derive(Default)]
struct KeptRows {
    columns: Vec<Vec<f64>>,
    statuses: Vec<MemberStatus>,
}

pub struct Collector<'a, 'p> {
    plan: &'p Plan,
    pub journal: Option<journal::JournalWriter>,
    writers: Vec<TableWriter<'a>>,
    reports: Vec<PathBuf>,
    sample: Option<MemberSample>,
    statistics: Statistics,
    kept: Option<KeptRows>,
}

impl<'a, 'p> Collector<'a, 'p> {
    pub fn new(
        plan: &'p Plan,
        files: &[PathBuf],
        streams: Vec<Box<dyn Write + 'a>>,
        keeps_rows: bool,
    ) -> Result<Self> {
        let kept = keeps_rows.then(|| SweepTable::room_for(plan)).transpose()?;
        let (reports, tables): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|path| is_report(path));
        let to_files = tables.iter().map(|path| TableWriter::to_file(path, &plan.layout));
        let to_streams =
            streams.into_iter().map(|stream| Ok(TableWriter::to_stream(stream, &plan.layout)));
        Ok(Collector {
            plan,
            journal: None,
            writers: to_files.chain(to_streams).collect::<Result<_>>()?,
            sample: (keeps_rows || !reports.is_empty()).then(|| MemberSample::new(plan)),
            reports,
            statistics: Statistics::new(plan),
            kept: kept.map(|columns| KeptRows { columns, statuses: Vec::new() }),
        })
    }

    /// How many members it has collected.
    pub fn members(&self) -> u64 {
        self.statistics.members
    }

    /// Whether `part` holds the next members of this sweep.
    pub fn expects(&self, part: &Part) -> bool {
        self.plan.fits(part, self.members())
    }

    /// Adds the next part. An output that fails is dropped, and the others still get the whole
    /// part.
    pub fn add(&mut self, part: Part) -> Result<()> {
        self.journal.iter_mut().try_for_each(|journal| journal.append(&part))?;
        let width = self.plan.task.width();
        let mut row = Vec::new();
        let mut written = Ok(());
        for (place, &status) in part.statuses.iter().enumerate() {
            let member = self.members();
            row.clear();
            row.extend(self.plan.members.row(member));
            row.extend(&part.values[place * width..][..width]);
            let labels = Vec::from_iter(self.plan.members.labels_of(member));
            self.writers.retain_mut(|writer| {
                writer
                    .write_labelled(status.name(), &row, &labels)
                    .map_err(|error| written = Err(error))
                    .is_ok()
            });
            if let Some(sample) = &mut self.sample {
                sample.add(member, status, &row);
            }
            if let Some(KeptRows { columns, statuses }) = &mut self.kept {
                for (column, &value) in columns.iter_mut().zip(&row) {
                    column.push(value);
                }
                statuses.push(status);
            }
            self.statistics.add(status, &row);
        }
        self.statistics.remarks.add(part.remarks);
        written
    }

    /// Closes the outputs. One that fails does not stop the others. If no member is done, no file
    /// is replaced.
    pub fn finish(mut self, took: Duration) -> Result<SweepTable> {
        if self.members() == 0 {
            self.writers.clear();
            self.reports.clear();
        }
        let summary = self.statistics.into_summary(self.plan, took);
        let mut written =
            self.writers.into_iter().map(TableWriter::finish).fold(Ok(()), Result::and);
        if let Some(sample) = self.sample.as_ref().filter(|_| !self.reports.is_empty()) {
            let report = page::report(self.plan, &summary, sample);
            written = self
                .reports
                .iter()
                .map(|path| report::write(path, &report))
                .fold(written, Result::and);
        }
        let is_finished = written.is_ok() && !summary.interrupted;
        written.and(self.journal.map_or(Ok(()), |journal| journal.close(is_finished)))?;
        let KeptRows { columns, statuses } = self.kept.unwrap_or_default();
        Ok(SweepTable::new(self.plan, columns, statuses, summary, self.sample))
    }
}
