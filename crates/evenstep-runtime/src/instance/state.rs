//! What a user reads from an instance and changes in it between steps.
//!
//! Whatever changes something is for a single run.

use evenstep_core::Time;
use evenstep_diagnostics::Result;
use evenstep_equations::Segment;
use evenstep_particles::World;

use super::group::Group;
use super::stepper::{GroupStepper, Plant};
use super::{Instance, PathCounts};
use crate::history::{History, OutOfRange};
use crate::inputs::Slip;
use crate::lane::Lane;
use crate::metrics::{MetricSpec, Scored, Tally};
use crate::plant::{EventRow, EventRows, ScalarStepper};
use crate::program::{Program, Task};
use crate::series::ROOM;

impl Instance {
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[inline]
    pub fn tick(&self) -> u64 {
        self.groups[self.groups.len() - 1].tick
    }

    /// Whether an input or a block failed in the present tick, which then has no row.
    pub fn has_unfinished_tick(&self) -> bool {
        self.workspace.input_failure.is_some()
    }

    pub fn paths(&self) -> PathCounts {
        self.workspace.paths
    }

    /// A run's group, and its lane there.
    #[inline]
    pub(super) fn find(&self, run: usize) -> (&Group, usize) {
        let width = self.groups[0].runs;
        if run < width { (&self.groups[0], run) } else { (&self.groups[run / width], run % width) }
    }

    #[inline]
    pub fn cell(&self, run: usize, cell: usize) -> f64 {
        let (group, lane) = self.find(run);
        group.cells.get(lane, cell)
    }

    /// One cell of every run.
    pub fn read_cell(&self, cell: usize, values: &mut [f64]) {
        for (group, values) in self.groups.iter().zip(values.chunks_mut(self.groups[0].runs)) {
            group.cells.read_across(cell, values);
        }
    }

    /// Of a single run: the states of equations in layout order, and then the held signals.
    #[inline]
    pub fn states_and_held(&self) -> &[f64] {
        self.groups[0].cells.leading(self.program.layout.held.end)
    }

    /// Likewise, and then anything else that its definitions are computed from.
    #[inline]
    pub fn row(&self) -> &[f64] {
        self.groups[0].cells.leading(self.program.layout.observed)
    }

    /// Of a single run, one for each `delay` of the equations.
    pub fn histories(&self) -> &[History] {
        &self.groups[0].histories[0]
    }

    pub fn world(&self) -> Option<&World> {
        if let Plant::Particles(particles) = &self.workspace.plant {
            Some(&particles.world)
        } else {
            None
        }
    }

    /// The caller must not step it.
    pub fn world_mut(&mut self) -> Option<&mut World> {
        if let Plant::Particles(particles) = &mut self.workspace.plant {
            Some(&mut particles.world)
        } else {
            None
        }
    }

    /// The ticks that steps with an event have led to, since the first call of this. The caller drains them.
    pub fn fired(&mut self) -> &mut Vec<u64> {
        self.workspace.fired.get_or_insert_default()
    }

    /// The rows that events have added to a single run, since the first call of this. The caller drains them.
    pub fn event_rows(&mut self) -> &mut Vec<EventRow> {
        &mut self.workspace.event_rows.get_or_insert_with(|| EventRows::new(&self.program)).rows
    }

    /// Appends the plant's state in the order that hashes and checkpoints promise: the equations', any
    /// particles', and then what the events remember.
    pub fn write_state(&self, run: usize, state: &mut Vec<f64>) {
        let layout = &self.program.layout;
        state.extend(layout.states.iter().map(|&cell| self.cell(run, cell)));
        state.extend(self.world().into_iter().flat_map(World::state));
        state.extend(layout.event_memory.clone().map(|cell| self.cell(run, cell)));
    }

    /// Takes such a state, which is finite, as that of `tick`.
    pub fn set_state(&mut self, tick: u64, state: &[f64]) {
        let layout = &self.program.layout;
        let group = &mut self.groups[0];
        let (own, event_memory) = state.split_at(state.len() - layout.event_memory.len());
        layout.states.iter().zip(own).for_each(|(&cell, &value)| group.cells.set(0, cell, value));
        group.cells.write(0, layout.event_memory.start, event_memory);
        group.tick = tick;
        group.forget_derived(&self.program);
        self.workspace.has_scalar_forces = false;
        self.world_mut().into_iter().for_each(|world| world.set_state(tick, own.iter().copied()));
    }

    /// Changes the state of equations at a `place` in their layout.
    pub fn add_to_state(&mut self, place: usize, change: f64) {
        let group = &mut self.groups[0];
        group.cells.set(0, place, group.cells.get(0, place) + change);
        group.forget_derived(&self.program);
        self.workspace.has_scalar_forces = false;
    }

    /// Each metric's value so far.
    pub fn metrics(&self, run: usize) -> impl Iterator<Item = f64> {
        let now = self.program.clock.time_at(self.tick());
        self.program
            .metrics
            .iter()
            .map(move |metric| self.tally(run, metric).result(metric.kind, now.min(metric.end)))
    }

    /// Hands over what has been kept of a metric, if that counts a log's stamps.
    pub fn take_scored(&mut self, run: usize, metric: usize) -> Option<Scored> {
        let tally = self.program.metrics[metric].tally;
        let scorer = self.program.scorers.iter().position(|spec| spec.tally.start == tally)?;
        let width = self.groups[0].runs;
        Some(std::mem::take(&mut self.groups[run / width].scorers[scorer][run % width].scored))
    }

    /// For each metric that is an extreme, when it was reached.
    pub fn times_of_extremes(&self, run: usize) -> impl Iterator<Item = Option<f64>> {
        let metrics = self.program.metrics.iter();
        metrics.map(move |metric| self.tally(run, metric).time_of_extreme(metric.kind))
    }

    /// For each metric, about how large the values of its expression have been.
    pub fn metric_magnitudes(&self, run: usize) -> impl Iterator<Item = f64> {
        let dt = self.program.clock.dt().to_f64();
        self.program
            .metrics
            .iter()
            .map(move |metric| self.tally(run, metric).magnitude(metric.kind, dt))
    }

    /// How often scalar steps have evaluated the rates. It measures the work of events and hard solves.
    pub fn scalar_evaluations(&self) -> u64 {
        match &self.workspace.plant {
            Plant::Equations(steppers) => {
                steppers.iter().flatten().map(ScalarStepper::evaluations).sum()
            }
            Plant::Particles(_) => 0,
        }
    }

    fn tally(&self, run: usize, metric: &MetricSpec) -> Tally<f64> {
        Tally::from_cells(|index| self.cell(run, metric.tally + index))
    }

    /// Of each input that the plant's rates read, with its name.
    pub fn slips(&self) -> impl Iterator<Item = (&str, Slip)> {
        let inputs = self.program.inputs.iter().zip(&self.groups[0].feeds);
        let acting = inputs.filter(|(input, _)| {
            self.program.layout.acting.iter().any(|cell| input.cells.contains(cell))
        });
        acting.map(|(input, feeds)| (input.name.as_str(), feeds[0].slip))
    }

    /// Whether the first run's next step is divided, for a delay that is shorter than it.
    pub fn has_substeps(&self) -> bool {
        self.groups[0].histories[0].iter().any(|history| history.substep_count() > 1)
    }

    /// What has been dropped or has gone wrong so far.
    pub fn notes(&self, run: usize) -> Vec<String> {
        let Program { inputs, filters, metrics, layout, .. } = &self.program;
        let (group, lane) = self.find(run);
        let mut notes = Vec::new();
        for (input, feeds) in inputs.iter().zip(&group.feeds) {
            notes.extend(feeds[lane].notes(&input.name, group.tick));
        }
        for (input, feeds) in inputs.iter().zip(&group.feeds) {
            let matters = |signal: usize| {
                !input.is_read_whole || layout.acting.contains(&(input.cells.start + signal))
            };
            notes.extend(feeds[lane].unseen_note(&input.signal_names, matters));
        }
        for (spec, histories) in filters.iter().zip(&group.filters) {
            notes.extend(histories[lane].notes(spec));
        }
        let fmus = self.program.fmus.iter().zip(&group.fmus);
        notes.extend(fmus.filter_map(|(spec, blocks)| blocks[lane].note(spec)));
        if let Some(OutOfRange { t, time, longest }) =
            group.histories[lane].iter().find_map(History::first_out_of_range)
        {
            notes.push(format!(
                "the time of a delay was {time:?} at t = {t:?}, outside 0 to {longest:?}, so the \
                 delayed value was NaN; `clamp` the time, or raise the third argument"
            ));
        }
        for metric in metrics.iter().filter(|metric| self.tally(run, metric).is_spoilt(metric.kind))
        {
            notes.push(format!(
                "the metric `{}` met a value that is not finite; `from` can leave out the start",
                metric.name
            ));
        }
        notes
    }

    fn between_steps(&mut self) -> GroupStepper<'_> {
        GroupStepper::between_steps(&self.program, &mut self.workspace, &mut self.groups[0])
    }

    /// Gives an input with no file a sample, which the next step sees if it arrives at once.
    pub fn feed(
        &mut self,
        input: usize,
        stamp: Option<Time>,
        value: impl Fn(usize) -> f64,
    ) -> Result<()> {
        let group = &mut self.groups[0];
        group.feeds[input][0].push(group.tick, stamp, value);
        self.between_steps()
            .run_due(|entry| entry.task == Task::Input(input) || entry.is_repeatable)
    }

    /// Likewise, a sample that arrives with the next tick.
    pub fn post(&mut self, input: usize, stamp: Option<Time>, value: impl Fn(usize) -> f64) {
        let group = &mut self.groups[0];
        group.feeds[input][0].push(group.tick + 1, stamp, value);
    }

    /// How many of an input's samples have yet to arrive.
    pub fn waiting(&self, input: usize) -> usize {
        self.groups[0].feeds[input][0].waiting()
    }

    /// Repeats what the schedule notes of a tick for the step after it. It ends a restore or a takeover.
    pub fn refresh(&mut self) -> Result<()> {
        let Group { tick, cells, feeds, .. } = &mut self.groups[0];
        for (input, feeds) in self.program.inputs.iter().zip(feeds) {
            feeds[0].show(input, *tick, &mut Lane { cells, index: 0, run: 0 });
        }
        self.between_steps().run_due(|entry| entry.is_repeatable)
    }

    /// Makes room for what the inputs, delays and filters will hold. Returns the most numbers that this can add to a [`Saved`](crate::Saved).
    pub fn reserve(&mut self) -> usize {
        let linear =
            self.program.plant_inputs.iter().zip(&mut self.workspace.input_signals.segments);
        for (_, segments) in linear.filter(|(input, _)| input.linear.is_some()) {
            segments.resize(ROOM, Segment { start: 0.0, value: 0.0, slope: 0.0 });
        }
        // A world's copy grows to match.
        if let Plant::Particles(particles) = &mut self.workspace.plant {
            particles.world.set_input_signals(&self.workspace.input_signals);
        }
        self.between_steps().sync_particle_inputs();

        let group = &mut self.groups[0];
        let of_inputs: usize = group.feeds.iter_mut().map(|feeds| feeds[0].reserve()).sum();
        let of_delays: usize = group.histories[0].iter_mut().map(History::reserve).sum();
        of_inputs
            + of_delays
            + group.filters.iter_mut().map(|histories| histories[0].reserve()).sum::<usize>()
    }
}
