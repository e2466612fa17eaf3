//! A run whose step is a whole fraction of a case's step, and which gives its values only at that
//! case's ticks.
//!
//! So all the runs of a pass have rows at the same times, and can be compared row by row.

use std::ops::Range;

use evenstep_core::Method;
use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, Result};
use evenstep_particles::internal::Signal;
use evenstep_tape::Buffer;

use super::case::Case;
use super::columns::Columns;
use super::extent::Extent;
use super::path_watch::Kick;
use super::study::Study;
use super::unresolved::ResolutionMonitor;
use crate::file::Cursor;
use crate::settings::{Probe, Rounding};
use crate::simulation::Simulation;

/// Up to this refinement, it is quicker to record every fine tick and pick from them than to stop
/// at each coarse one.
const MAX_TRACED: u64 = 8;

/// One way of running the model beside a case.
#[derive(Clone, Copy)]
pub struct Variant<'k> {
    pub method: Method,
    /// How many of its steps make one of the case's.
    pub refinement: u64,
    pub rounding: Rounding,
    /// Impulses that it is given, in the order of their ticks.
    pub kicks: &'k [Kick],
}

impl Variant<'_> {
    pub fn of(method: Method, refinement: u64) -> Variant<'static> {
        Variant { method, refinement, rounding: Rounding::AsWritten, kicks: &[] }
    }

    /// A case that costs as much as it does.
    pub fn case(&self, judged: &Case) -> Case {
        Case { method: self.method, steps: judged.steps.saturating_mul(self.refinement), ..*judged }
    }
}

/// A simulation, and its latest block of rows. A block's first row repeats the last of the block
/// before.
pub struct RefinedRun<'a> {
    pub simulation: Simulation,
    columns: &'a Columns,
    /// How many of its steps make one of the case's.
    refinement: u64,
    /// The clock of the case's step.
    clock: Clock,
    /// The block, laid out as `columns` says.
    pub values: Buffer,
    /// By row, whether an event fired or particles met in the step to it.
    pub fired: Vec<bool>,
    /// How many rows the block has.
    pub rows: usize,
    /// The case's tick at the last row.
    pub tick: u64,
    /// Whether the columns after the states are filled in.
    is_whole: bool,
    /// For particles, the signals of the columns after the time.
    signals: Vec<Signal>,
    /// Those signals are computed in one row of so many, and held in between.
    pub observed_every: u64,
    pub failure: Option<Error>,
    /// Present in a reference. It is held here because it must see more ticks than a block has.
    pub monitor: Option<ResolutionMonitor>,
    /// Each state's extent, after `keep_extents`. For equations they cover the fine ticks too,
    /// where a brief peak may lie.
    pub extents: Vec<Extent>,
    /// The impulses that it has yet to be given, from the last.
    kicks: Vec<Kick>,
}

/// The arithmetic operations that some runs have taken so far.
pub fn cost_so_far(study: &Study, runs: &[RefinedRun]) -> f64 {
    runs.iter().map(|run| study.cost_so_far(&run.simulation)).sum()
}

impl<'a> RefinedRun<'a> {
    pub fn new(
        study: &Study,
        columns: &'a Columns,
        case: &Case,
        refinement: u64,
        is_whole: bool,
    ) -> Result<RefinedRun<'a>> {
        RefinedRun::of_variant(
            study,
            columns,
            case,
            &Variant::of(case.method, refinement),
            is_whole,
        )
    }

    pub fn of_variant(
        study: &Study,
        columns: &'a Columns,
        case: &Case,
        variant: &Variant,
        is_whole: bool,
    ) -> Result<RefinedRun<'a>> {
        let Variant { method, refinement, rounding, kicks } = *variant;
        let contents = &study.model.contents;
        // Start a simulation at the finer step, which records the wanted columns.
        let wanted = columns.names
            [..if is_whole { columns.first_of_moons() } else { columns.states }]
            .iter();
        // The time is no signal. Signal 0 holds its place, and `fill_times` overwrites that.
        let signals = wanted.map(|name| contents.find_signal(name).unwrap_or(0)).collect();
        let probe = Probe { refinement, signals, rounding, scores_each_step: false };
        let settings = study.settings.clone().method(method).refined(case.dt, case.steps, probe)?;
        let mut simulation = study.model.start(&settings)?;
        // The first call makes the simulation keep the ticks at which events fire.
        simulation.instance.fired();

        // Find the particles' signals. Only one that `[exact]` names can be missing.
        let at = Cursor::new(&contents.source).key("exact");
        let names = &columns.names[columns.time + 1..columns.first_of_moons()];
        let signals = simulation.particles().into_iter().flat_map(|world| {
            names
                .iter()
                .map(|name| world.find(name).map_err(|error| at.key(name).place(error.into())))
        });
        let mut refined = RefinedRun {
            signals: signals.collect::<Result<_>>()?,
            observed_every: 1,
            simulation,
            columns,
            refinement,
            clock: Clock::new(contents.start, case.dt)?,
            values: Buffer::zeros(columns.place(columns.names.len(), 0..0).start),
            fired: vec![false; columns.rows],
            rows: 0,
            tick: 0,
            is_whole,
            failure: None,
            monitor: None,
            extents: Vec::new(),
            kicks: kicks.iter().rev().copied().collect(),
        };
        refined.restart()?;
        Ok(refined)
    }

    /// Makes tick 0 its only row.
    fn restart(&mut self) -> Result<()> {
        self.rows = 0;
        if self.columns.particles > 0 {
            self.copy_particles(self.is_whole);
        } else {
            self.simulation.observe_tick()?;
            self.copy_rows(1, 0, 1);
        }
        self.fill_times();
        Ok(())
    }

    /// Starts keeping the states' extents. Call it at tick 0.
    pub fn keep_extents(&mut self) -> Result<()> {
        self.extents =
            (0..self.columns.states).map(|state| Extent::new(self.columns.width(state))).collect();
        self.restart()
    }

    pub fn column(&self, column: usize, rows: Range<usize>) -> &[f64] {
        &self.values[self.columns.place(column, rows)]
    }

    /// The case's tick at the block's first row.
    pub fn first_tick(&self) -> u64 {
        self.tick + 1 - self.rows as u64
    }

    /// Fills a new block up to `tick`, which is at most a block ahead. It stops early if the run
    /// fails.
    pub fn advance(&mut self, tick: u64) {
        // Carry the last row over as the first.
        for column in 0..self.columns.names.len() {
            let last = self.columns.place(column, self.rows - 1..self.rows);
            self.values.copy_within(last, self.columns.place(column, 0..0).start);
        }

        // Step.
        let first = self.tick;
        self.rows = 1;
        self.fired.fill(false);
        while self.failure.is_none() && self.tick < tick {
            self.failure = if self.columns.particles > 0 {
                self.step_particles()
            } else {
                self.step_equations(tick)
            }
            .err();
            self.tick = first + self.rows as u64 - 1;
        }

        // Mark the rows in whose steps an event fired.
        for fine in self.simulation.instance.fired().drain(..) {
            let row = fine.div_ceil(self.refinement).saturating_sub(first) as usize;
            if let Some(flag) = self.fired.get_mut(row) {
                *flag = true;
            }
        }
        self.fill_times();
    }

    /// The time at which it failed.
    pub fn failed_at(&self) -> Option<f64> {
        let error = self.failure.as_ref()?;
        Some(self.simulation.clock().time_at(error.tick().unwrap_or(self.simulation.tick())))
    }

    fn fill_times(&mut self) {
        if self.is_whole {
            let place = self.columns.place(self.columns.time, 0..self.rows);
            self.clock.fill(self.first_tick(), &mut self.values[place]);
        }
    }

    fn step_equations(&mut self, tick: u64) -> Result<()> {
        let (every, apart) = if self.refinement <= MAX_TRACED || !self.extents.is_empty() {
            (1, self.refinement)
        } else {
            (self.refinement, 1)
        };
        let reached = self.simulation.tick();
        self.apply_kicks();
        let goal = self.kicks.last().map_or(u64::MAX, |kick| kick.tick).min(tick * self.refinement);
        let new = self.simulation.step_block(every, goal, false);
        self.copy_rows(new.rows, (apart - 1 - reached % apart) as usize, apart as usize);
        new.outcome
    }

    /// Each comes at the start of its step, so that the step damps it as it would have the true force.
    fn apply_kicks(&mut self) {
        let tick = self.simulation.tick();
        while let Some(kick) = self.kicks.pop_if(|kick| kick.tick <= tick) {
            self.simulation.instance.add_to_state(kick.place, kick.impulse);
        }
    }

    /// Of the simulation's `count` new rows, copies the row `first` and every `apart`th after it.
    fn copy_rows(&mut self, count: usize, first: usize, apart: usize) {
        let taken = count.saturating_sub(first).div_ceil(apart);
        for (column, values) in self.simulation.rows(count).signals().enumerate() {
            if let Some(extent) = self.extents.get_mut(column) {
                extent.add(values);
            }
            let place = &mut self.values[self.columns.place(column, self.rows..self.rows + taken)];
            match apart {
                1 => place.copy_from_slice(values),
                _ => place
                    .iter_mut()
                    .zip(values[first.min(count)..].chunks(apart))
                    .for_each(|(kept, values)| *kept = values[0]),
            }
        }
        self.rows += taken;
        if let Some(ResolutionMonitor::Equations(watch)) = &mut self.monitor {
            watch.scan(&mut self.simulation, count, &self.extents);
        }
    }

    fn step_particles(&mut self) -> Result<()> {
        let is_observed = self.is_whole && (self.tick + 1).is_multiple_of(self.observed_every);
        let touches = |simulation: &Simulation| simulation.particles().map(|world| world.touches());
        let before = touches(&self.simulation);
        let mut left = self.refinement;
        if let Some(ResolutionMonitor::Particles(watch)) = &mut self.monitor {
            let between_looks = left.div_ceil(watch.looks_in_step(self.simulation.method()));
            while left > between_looks {
                self.simulation.step(between_looks)?;
                let world = self.simulation.particles().expect("it is a run of particles");
                watch.look(world, &self.extents);
                left -= between_looks;
            }
        }
        match is_observed {
            true => self.simulation.step_to_row(left)?,
            false => self.simulation.step(left)?,
        }
        self.fired[self.rows] = touches(&self.simulation) != before;
        self.copy_particles(is_observed);
        Ok(())
    }

    /// Adds a row from the particles' current state.
    fn copy_particles(&mut self, is_observed: bool) {
        let Some(world) = self.simulation.particles() else { return };
        let columns = self.columns;
        let row = self.rows..self.rows + 1;
        let wide = columns.wide();
        let values = &mut *self.values;

        // The positions and the velocities.
        for (column, axes) in wide.clone().zip([world.positions(), world.velocities()]) {
            let place = values[columns.place(column, row.clone())].chunks_mut(columns.particles);
            for (kept, axis) in place.zip(axes) {
                kept.copy_from_slice(axis);
            }
        }

        // The states of any equations, and the held signals.
        let mut put =
            |column: usize, value: f64| values[columns.place(column, row.clone()).start] = value;
        if wide.start > 0 {
            for (column, value) in (0..wide.start).zip(world.state()) {
                put(column, value);
            }
        }
        for (column, &value) in
            (wide.end..columns.time).zip(self.simulation.instance.states_and_held())
        {
            put(column, value);
        }

        // Where each moon is, relative to its primary.
        let offsets = columns
            .moons
            .iter()
            .flat_map(|moon| world.positions().map(|axis| axis[moon.id] - axis[moon.primary]));
        for (column, offset) in (columns.first_of_moons()..).zip(offsets) {
            put(column, offset);
        }

        // The energy and the signals of `[exact]`, computed or held.
        for (column, signal) in (columns.time + 1..).zip(&self.signals).filter(|_| self.is_whole) {
            let place = columns.place(column, row.clone());
            match is_observed {
                true => world.observe(&[*signal], &mut values[place]),
                false => values[place.start] = values[place.start - 1],
            }
        }
        for (state, extent) in self.extents.iter_mut().enumerate() {
            extent.add(&values[columns.place(state, row.clone())]);
        }
        self.rows += 1;
        if let Some(ResolutionMonitor::Particles(watch)) = &mut self.monitor {
            watch.look(world, &self.extents);
        }
    }
}
