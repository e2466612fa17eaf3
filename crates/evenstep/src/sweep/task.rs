//! Runs the members of one chunk to their end: in vector lanes where they can share a batch, and
//! otherwise one by one.

use std::time::Instant;

use evenstep_core::internal::all_finite;
use evenstep_diagnostics::{Error, ErrorKind, Result};
use evenstep_equations::Start;

use super::part::{MemberStatus, Part, Remark, Remarks};
use crate::check::{Case, StabilityWatch};
use crate::model::Model;
use crate::parameters::Parameters;
use crate::settings::Settings;
use crate::simulation::{Pace, canonical};

/// Enough to hide the cost of compiling, and few enough to stay in the cache.
const MAX_LANES: usize = 1024;
/// Enough to fill the processor's vector units.
const MIN_LANES: usize = 64;

/// Consecutive members of a sweep.
#[derive(Debug)]
pub struct Chunk {
    /// The number of the first member.
    pub first: u64,
    /// Each one's varied parameters, one member after another.
    pub rows: Vec<f64>,
}

/// Is told how many steps the members have just taken, and returns whether to go on.
pub type StepCallback<'a> = &'a mut dyn FnMut(u64) -> bool;

/// What is the same for all the chunks of a sweep.
#[derive(Debug)]
pub struct Task {
    pub(super) model: Model,
    pub(super) settings: Settings,
    pub(super) varied: Vec<String>,
    /// The model's parameters under the settings, with 0 for each varied one.
    pub(super) parameters: Parameters,
    /// The number of each varied parameter.
    pub(super) indices: Vec<usize>,
    /// Whether members cannot share a batch, because each has particles or an FMU, or reads its log
    /// in its own way.
    runs_alone: bool,
    pub(super) steps: u64,
    /// The signals that must be finite at the end, because a single run has a row there.
    watched: Vec<usize>,
}

impl Task {
    /// For members that differ in the `varied` parameters.
    pub fn new(model: &Model, settings: &Settings, varied: Vec<String>) -> Result<Task> {
        let model = &model.sized_for(settings)?;
        let contents = &model.contents;
        let has_last_row = settings.every.or(contents.every) != Some(0);
        let mut parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        let indices =
            varied.iter().map(|name| parameters.find(name)).collect::<Result<Vec<_>>>()?;
        parameters.check_can_vary(&indices)?;
        contents.refuse_trimmed(&indices)?;
        for &index in indices.iter() {
            parameters.set(index, 0.0);
        }
        let follows = parameters.following(&indices);
        let mut choosing = contents.diagram.row_filter_parameters();
        for name in &varied {
            if settings.parameters.iter().any(|(set, _)| set == name) {
                return Err(Error::input(format!("`{name}` is both set and varied"), "keep one"));
            }
        }
        let steps = contents.lengths.overridden_by(settings.lengths)?.steps;
        Ok(Task {
            model: model.clone(),
            settings: Settings { holds_logs: true, watches_rows: true, ..settings.clone() },
            varied,
            runs_alone: contents.scene().is_some()
                || contents.diagram.fmus().next().is_some()
                || choosing.any(|index| follows[index]),
            parameters,
            indices,
            steps: steps.ok_or_else(Error::endless)?,
            watched: contents.watched_signals().filter(|_| has_last_row).collect(),
        })
    }

    /// How many values a member gives.
    pub(super) fn width(&self) -> usize {
        self.model.contents.record.len() + self.model.metrics().len()
    }

    /// How many members step together. A long run has fewer, so that results come as it goes.
    pub(super) fn lanes(&self) -> usize {
        if self.runs_alone {
            return 1;
        }
        let by_length = (1 << 26) / self.steps.max(1);
        let by_size = (1 << 13) / self.model.signals().len().max(1);
        let lanes = by_size.min(by_length as usize).clamp(MIN_LANES, MAX_LANES);
        let of_large_model = ((1 << 18) / self.model.signals().len().max(1)).max(8);
        (lanes - lanes % MIN_LANES).min(of_large_model)
    }

    pub(super) fn settings_of(&self, row: impl Iterator<Item = f64>) -> Settings {
        let set = |settings: Settings, (name, value): (&String, f64)| settings.set(name, value);
        self.varied.iter().zip(row).fold(self.settings.clone(), set)
    }

    /// Runs a chunk. A member that diverges is a result, so this fails only if `on_steps` stops it
    /// or a file cannot be read.
    pub fn run(&self, chunk: &Chunk, on_steps: StepCallback) -> Result<Part> {
        let members: Vec<usize> = (0..chunk.rows.len() / self.varied.len().max(1)).collect();
        let part = Part {
            first: chunk.first,
            statuses: vec![MemberStatus::Diverged; members.len()],
            values: vec![f64::NAN; members.len() * self.width()],
            remarks: Remarks::default(),
        };
        let mut work = ChunkRun { task: self, chunk, on_steps, part, width: self.width() };
        members.chunks(self.lanes()).try_for_each(|group| work.run(group))?;
        Ok(work.part)
    }
}

/// A chunk in progress. Its methods number members from the chunk's first.
struct ChunkRun<'a, 'p> {
    task: &'a Task,
    chunk: &'a Chunk,
    on_steps: StepCallback<'p>,
    part: Part,
    width: usize,
}

impl ChunkRun<'_, '_> {
    /// Runs some members together. A batch fails as a whole if its members differ in a block's
    /// rate, or one is refused; it is then split, and each group is tried again.
    fn run(&mut self, group: &[usize]) -> Result<()> {
        let outcome =
            if let [member] = *group { self.run_alone(member) } else { self.run_batch(group) };
        match (outcome, group) {
            (Err(error), _) if error.kind() == ErrorKind::Interrupted || error.is_of_system() => {
                Err(error)
            }
            (Err(error), &[member])
                if matches!(error.kind(), ErrorKind::BadInput | ErrorKind::FmuFailed) =>
            {
                let remark = Remark::about(self.number(member), error.message().to_owned());
                self.part.remarks.refused.add(remark);
                Ok(())
            }
            (Err(_), [_, _, ..]) => {
                self.split_group(group).iter().try_for_each(|group| self.run(group))
            }
            _ => Ok(()),
        }
    }

    /// Splits by the parameter that has the fewest distinct values, if those are few; or else in
    /// halves.
    fn split_group(&self, group: &[usize]) -> Vec<Vec<usize>> {
        let by_column = (0..self.task.varied.len()).map(|column| {
            let mut sorted = group.to_vec();
            let key = |member| self.value(member, column).to_bits();
            sorted.sort_by_key(|&member| key(member));
            sorted.chunk_by(|&a, &b| key(a) == key(b)).map(<[usize]>::to_vec).collect::<Vec<_>>()
        });
        by_column
            .filter(|groups| (2..=group.len() / 4).contains(&groups.len()))
            .min_by_key(Vec::len)
            .unwrap_or_else(|| {
                group.chunks(group.len().div_ceil(2)).map(<[usize]>::to_vec).collect()
            })
    }

    fn run_batch(&mut self, group: &[usize]) -> Result<()> {
        let Task { model, settings, varied, .. } = self.task;
        let column = |column| group.iter().map(|&member| self.value(member, column)).collect();
        let columns: Vec<Vec<f64>> = (0..varied.len()).map(column).collect();
        let named = varied.iter().zip(&columns).map(|(name, values)| (&name[..], &values[..]));
        let mut batch = model.start_batch(settings, &named.collect::<Vec<_>>())?;
        let dt = batch.instance.program().clock.dt();
        let case =
            Case { method: model.contents.chosen_method(settings), dt, steps: self.task.steps };
        let slots: Vec<&[f64]> = batch.starts.iter().map(Start::slots).collect();
        let mut watch =
            StabilityWatch::of_equations(model, case, &slots, settings.chosen_backend()?);
        self.step_to_end(group.len(), &mut watch, |count, watch| {
            batch.step(count)?;
            watch.iter_mut().for_each(|watch| watch.look(&batch.instance));
            Ok(())
        })?;

        let states = model.contents.system().layout().states;
        let mut lanes = group.iter().enumerate();
        batch.read_each(|signals, metrics, notes| {
            let Some((lane, &member)) = lanes.next() else { return };
            if all_finite(&signals[..states]) && !batch.has_failed_row(lane) {
                self.keep(member, self.status_of(member, &watch, lane), signals, metrics, notes);
            }
        });
        Ok(())
    }

    fn run_alone(&mut self, member: usize) -> Result<()> {
        let mut simulation = self.task.model.start(&self.settings_of(member))?;
        let mut watch = StabilityWatch::of_simulation(&simulation);
        simulation.observe_tick()?;
        self.step_to_end(1, &mut watch, |count, watch| {
            // Its rows are computed and dropped, so that it fails where its own run does.
            let goal = simulation.tick() + count;
            while simulation.tick() < goal {
                simulation.step_block(simulation.every, goal, false).outcome?;
            }
            watch.iter_mut().for_each(|watch| watch.look(&simulation.instance));
            Ok(())
        })?;
        self.keep(
            member,
            self.status_of(member, &watch, 0),
            &simulation.values_by_number(),
            &simulation.metrics(),
            simulation.warnings(),
        );
        Ok(())
    }

    /// Like [`Pace::take_steps`], but a block also ends at each tick that the `watch` must see.
    fn step_to_end(
        &mut self,
        lanes: usize,
        watch: &mut Option<StabilityWatch>,
        mut step: impl FnMut(u64, &mut Option<StabilityWatch>) -> Result<()>,
    ) -> Result<()> {
        let mut pace = Pace::default();
        let mut left = self.task.steps;
        loop {
            let began = Instant::now();
            let tick = self.task.steps - left;
            let until_look = watch.as_ref().map_or(left, |watch| watch.next_look(tick) - tick);
            let count = pace.ticks().min(until_look);
            step(count, watch)?;
            pace.learn(count, began);
            left -= count;
            if !(self.on_steps)(count.saturating_mul(lanes as u64)) {
                return Err(Error::interrupted());
            }
            if left == 0 {
                return Ok(());
            }
        }
    }

    /// Of a member that has reached the end, in this `lane` of the `watch`.
    fn status_of(
        &self,
        member: usize,
        watch: &Option<StabilityWatch>,
        lane: usize,
    ) -> MemberStatus {
        let is_unstable = match watch {
            Some(watch) if watch.has_leapt(lane) => {
                let closer =
                    StabilityWatch::of_closer_look(&self.task.model, &self.settings_of(member));
                closer.is_some_and(|closer| closer.is_unstable(0))
            }
            _ => watch.as_ref().is_some_and(|watch| watch.is_unstable(lane)),
        };
        if is_unstable { MemberStatus::Unstable } else { MemberStatus::Ok }
    }

    fn settings_of(&self, member: usize) -> Settings {
        self.task.settings_of((0..self.task.varied.len()).map(|column| self.value(member, column)))
    }

    /// Stores a member's results, unless it has diverged.
    fn keep(
        &mut self,
        member: usize,
        status: MemberStatus,
        signals: &[f64],
        metrics: &[f64],
        notes: Vec<String>,
    ) {
        if !self.task.watched.iter().all(|&signal| signals[signal].is_finite()) {
            return;
        }
        let recorded = self.task.model.contents.record.iter().map(|&signal| signals[signal]);
        let row = &mut self.part.values[member * self.width..][..self.width];
        for (cell, value) in row.iter_mut().zip(recorded.chain(metrics.iter().copied())) {
            *cell = canonical(value);
        }
        self.part.statuses[member] = status;
        if let Some(note) = notes.into_iter().next() {
            self.part.remarks.warned.add(Remark::about(self.number(member), note));
        }
    }

    fn value(&self, member: usize, column: usize) -> f64 {
        self.chunk.rows[member * self.task.varied.len() + column]
    }

    /// A member's number in the whole sweep.
    fn number(&self, member: usize) -> u64 {
        self.chunk.first.wrapping_add(member as u64)
    }
}
