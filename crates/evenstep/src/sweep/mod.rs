//! `Sweep`: many runs of one model, each of which gives a row of a table.
//!
//! Each run is a *member*, whose parameters follow from its number (`members`, `values`). A `plan`
//! checks all that it can before any work. Consecutive members form a *chunk*. An `executor` runs
//! each chunk through the `task`, which gives a *part*: those members' results. The `collector`
//! takes the parts in order, and feeds the tables, the `statistics` of the `summary`, the `page` and
//! the checkpoint (`journal`). So no output depends on how the work was divided.

mod collector;
mod executor;
mod journal;
mod members;
mod overwrite;
mod page;
mod part;
mod passes;
mod plan;
mod statistics;
mod summary;
mod table;
mod task;
mod values;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use collector::Collector;
use evenstep_data::write::{Claim, is_same_file};
use evenstep_data::{DataFile, Encoding, Sheet, read_members};
use evenstep_diagnostics::{Error, ErrorKind, Result, printable};
pub use executor::Executor;
use executor::ThreadPool;
use members::Request;
pub use part::MemberStatus;
pub use part::Part;
pub use passes::Passes;
use plan::Plan;
pub use summary::{Spread, SweepSummary};
pub use table::SweepTable;
pub use task::{Chunk, Task};
pub use values::Values;

use crate::checkpoint::numerics_note;
use crate::model::Model;
use crate::output::{check_places, check_table_format, claim_all, is_report, refuse_among};
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback};

/// Runs a model for many sets of parameters, in vector lanes and on all cores.
///
/// Each member ends with the same bits as its own run. One that diverges is marked, and disturbs
/// no other.
///
/// ```
/// # use evenstep::{Model, Settings, Sweep};
/// let model = Model::parse(r#"
///     run = { dt = 0.5, duration = 1 }
///     parameters.g = 1
///     system.equations = "h'' = -g"
/// "#)?;
/// let table = Sweep::new(&model, &Settings::new()).vary("g", [2.0, 4.0, 10.0]).collect()?;
/// assert_eq!(table.column("h")?, [-1.0, -2.0, -5.0]);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish` or `collect`"]
pub struct Sweep<'a> {
    model: Model,
    settings: Settings,
    request: Request,
    table_file: Option<DataFile>,
    table_encoding: Option<String>,
    table_sheet: Option<String>,
    files: Vec<PathBuf>,
    streams: Vec<Box<dyn Write + 'a>>,
    checkpoint: Option<PathBuf>,
    resumed: Option<PathBuf>,
    on_progress: ProgressCallback<'a>,
    executor: Option<Box<dyn Executor + 'a>>,
}

impl<'a> Sweep<'a> {
    /// All members have these settings, but for what is varied.
    pub fn new(model: &Model, settings: &Settings) -> Sweep<'a> {
        Sweep {
            model: model.clone(),
            settings: settings.clone(),
            request: Request::default(),
            table_file: None,
            table_encoding: None,
            table_sheet: None,
            files: Vec::new(),
            streams: Vec::new(),
            checkpoint: None,
            resumed: None,
            on_progress: Box::new(|_| ControlFlow::Continue(())),
            executor: None,
        }
    }

    /// Adds an axis to the grid, which changes faster than those before it; or a parameter to draw.
    pub fn vary(mut self, parameter: &str, values: impl Into<Values>) -> Self {
        self.request.varied.push((parameter.to_owned(), values.into()));
        self
    }

    /// Adds a column to the table of parameters. Each of its rows runs at every point of the grid.
    pub fn table_column(mut self, parameter: &str, values: impl Into<Vec<f64>>) -> Self {
        self.request.table.push((parameter.to_owned(), values.into()));
        self
    }

    /// Takes such columns from a file, whose header names the parameters.
    pub fn table_file(self, path: impl Into<PathBuf>) -> Self {
        Sweep { table_file: Some(DataFile::on_disk(path.into())), ..self }
    }

    /// The encoding of that file, such as `"windows-1252"`, in place of UTF-8.
    pub fn table_encoding(self, label: &str) -> Self {
        Sweep { table_encoding: Some(label.to_owned()), ..self }
    }

    /// If that file is a workbook, the worksheet to read in place of the first.
    pub fn table_sheet(self, name: &str) -> Self {
        Sweep { table_sheet: Some(name.to_owned()), ..self }
    }

    #[doc(hidden)]
    pub fn table_text(self, text: &[u8]) -> Self {
        Sweep {
            table_file: Some(DataFile::in_memory("the table".into(), Some(text.into()))),
            ..self
        }
    }

    /// How many times to draw the random parameters. Every point of the grid gets the same draws.
    pub fn samples(mut self, count: u64) -> Self {
        self.request.samples = Some(count);
        self
    }

    /// The seed of the draws, in place of 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.request.seed = seed;
        self
    }

    /// Writes a row for each member (`.csv`, `.json`, `.parquet`), a report (`.html`) or a plot (`.svg`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Writes the rows as CSV.
    pub fn write_csv(mut self, stream: impl Write + 'a) -> Self {
        self.streams.push(Box::new(stream));
        self
    }

    /// Keeps each member's result in this file as it comes.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Sweep { checkpoint: Some(path.into()), ..self }
    }

    /// Runs only the members that this checkpoint lacks, and adds them to it unless another is named.
    /// The output has every member. A table that holds anything but this sweep's rows is refused.
    pub fn resume(self, path: impl Into<PathBuf>) -> Self {
        Sweep { resumed: Some(path.into()), ..self }
    }

    /// Calls `callback` many times a second, with the steps of all members. If it breaks, the sweep ends
    /// with the members so far.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Sweep { on_progress: Box::new(callback), ..self }
    }

    #[doc(hidden)]
    pub fn executor(self, executor: impl Executor + 'a) -> Self {
        Sweep { executor: Some(Box::new(executor)), ..self }
    }

    /// Runs, in memory that does not grow with the number of members.
    pub fn finish(self) -> Result<SweepSummary> {
        self.run(false).map(SweepTable::into_summary)
    }

    /// Runs, and keeps the table in memory.
    pub fn collect(self) -> Result<SweepTable> {
        self.run(true)
    }

    fn run(mut self, keeps_rows: bool) -> Result<SweepTable> {
        let began = Instant::now();
        self.model = self.model.sized_for(&self.settings)?;
        let mut plan = self.plan()?;
        let is_continued = self.check_paths()?;

        // Keep other commands away before looking at what the files hold.
        let journal_path = if is_continued { &self.resumed } else { &self.checkpoint };
        let mut journal_claim = journal_path.as_deref().map(journal::claim).transpose()?;
        let _claims = claim_all(&self.files)?;
        let new_journal = journal_claim.take_if(|_| !is_continued);
        new_journal
            .iter()
            .try_for_each(|claim| journal::JournalWriter::check_place(claim.path()))?;
        let mut earlier = self.open_resumed(&mut plan)?;

        // Open the outputs, and give them the members that are already done.
        let streams = std::mem::take(&mut self.streams);
        let mut collector = Collector::new(&plan, &self.files, streams, keeps_rows)?;
        if let Some(claim) = new_journal {
            collector.journal = Some(self.create_journal(claim, &plan, earlier.as_ref())?);
        }
        if let Some(reader) = &mut earlier {
            while let Some(part) = reader.next_part(|part| collector.expects(part)) {
                collector.add(part)?;
                if (self.on_progress)(plan.progress(collector.members(), 0)).is_break() {
                    return Err(Error::interrupted());
                }
            }
            if let Some(claim) = journal_claim {
                collector.journal = Some(journal::JournalWriter::after(claim, reader)?);
            }
        }

        // Run the other members. After an interruption, the outputs still get those that are done.
        let outcome = self.run_members(&plan, &mut collector);
        let finished = collector.finish(began.elapsed());
        match outcome {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            _ => finished,
        }
    }

    /// The checkpoint to go on from, if there is one and the outputs may be written from it.
    fn open_resumed(&self, plan: &mut Plan) -> Result<Option<journal::JournalReader>> {
        let Some(path) = &self.resumed else { return Ok(None) };
        let reader = journal::JournalReader::open(path, &plan.identity)?;
        self.tables().try_for_each(|table| overwrite::check_replaceable(table, path, plan))?;
        plan.notes.extend(reader.numerics().and_then(numerics_note));
        Ok(Some(reader))
    }

    fn create_journal(
        &self,
        claim: Claim,
        plan: &Plan,
        earlier: Option<&journal::JournalReader>,
    ) -> Result<journal::JournalWriter> {
        let mut head = plan.identity.clone();
        overwrite::record_replaced(&mut head, self.tables());
        // The earlier members are copied into it, so it is of their numerics too.
        if let Some(numerics) = earlier.and_then(journal::JournalReader::numerics) {
            head["numerics"] = numerics.into();
        }
        journal::JournalWriter::create(claim, &head)
    }

    /// The files that get rows.
    fn tables(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path).filter(|path| !is_report(path))
    }

    /// Reads any table of parameters, and makes the plan.
    fn plan(&mut self) -> Result<Plan> {
        let mut request = std::mem::take(&mut self.request);
        let mut notes = Vec::new();
        if let Some(mut file) = self.table_file.clone() {
            if let Some(label) = &self.table_encoding {
                file.encoding = Encoding::for_label(label)?;
            }
            file.sheet = self.table_sheet.clone().map(Sheet::Name);
            let signals = self.model.signals().iter().map(String::as_str);
            let results: Vec<&str> = signals.chain(self.model.metrics()).collect();
            let table = read_members(&file, self.model.parameters(), &results)?;
            request.table.extend(table.parameters);
            request.labels = table.labels;
            notes = table.notes;
        }
        let mut should_continue =
            || (self.on_progress)(Progress { tick: 0, steps: 1 }).is_continue();
        let mut plan = Plan::new(&self.model, &self.settings, request, &mut should_continue)?;
        plan.notes.extend(notes.iter().map(|note| printable(note)));
        Ok(plan)
    }

    /// Refuses outputs that cannot or must not be written. Returns whether the resumed checkpoint
    /// is also the one to write.
    fn check_paths(&self) -> Result<bool> {
        self.tables().try_for_each(check_table_format)?;
        let is_continued = self.resumed.as_ref().is_some_and(|resumed| {
            self.checkpoint.as_ref().is_none_or(|checkpoint| is_same_file(checkpoint, resumed))
        });
        let fresh = self.checkpoint.as_ref().filter(|_| !is_continued);
        let table = self
            .table_file
            .iter()
            .flat_map(|file| &file.origin)
            .map(|path| (path, "the table of parameters"));
        let read: Vec<_> =
            table.chain(self.resumed.iter().map(|path| (path, "the checkpoint"))).collect();
        let written: Vec<&PathBuf> = self.files.iter().chain(fresh).collect();
        written.iter().try_for_each(|path| refuse_among(path, &read))?;
        check_places(&self.model, &written)?;
        Ok(is_continued)
    }

    /// Runs the members that the collector lacks, until all are done or the user stops it.
    fn run_members(&mut self, plan: &Plan, collector: &mut Collector) -> Result<()> {
        let mut executor = match self.executor.take() {
            Some(executor) => executor,
            None => Box::new(ThreadPool::new(&plan.task, plan.threads)?),
        };
        let count = plan.members.count;
        let resumed = collector.members();
        let size = executor.chunk_size(count - resumed, plan.task.lanes()).max(1) as u64;
        let mut next = resumed;
        let mut pending = 0;
        while collector.members() < count {
            // Keep the executor's window full.
            while next < count && pending < executor.window().max(1) {
                let end = count.min(next.saturating_add(size));
                let chunk = Chunk { first: next, rows: plan.members.rows(next..end) };
                executor.submit(&plan.task.varied, chunk)?;
                next = end;
                pending += 1;
            }

            // Collect the oldest part, if it is ready.
            if let Some(part) = executor.oldest()? {
                let due = size.min(count - collector.members());
                if !collector.expects(&part) || part.statuses.len() as u64 != due {
                    let help = "install the same release of Evenstep on every worker";
                    return Err(Error::input("a worker's result does not fit this sweep", help));
                }
                collector.add(part)?;
                pending -= 1;
            }

            // Report progress by the steps taken, if the executor counts them, or else by the
            // members collected.
            let taken = plan.progress(resumed, executor.steps_taken());
            let gathered = plan.progress(collector.members(), 0);
            if (self.on_progress)(if taken.tick > gathered.tick { taken } else { gathered })
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}
