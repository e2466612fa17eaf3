//! The tasks of the schedule, for a group of runs.

use evenstep_diagnostics::Result;

use super::group::Group;
use super::stepper::{GroupStepper, Plant, Workspace};
use crate::lane::Lane;
use crate::program::{Entry, Task};

impl GroupStepper<'_> {
    /// Runs those entries that are due at the group's tick, and `wanted`.
    #[inline]
    pub fn run_due(&mut self, wanted: impl Fn(&Entry) -> bool) -> Result<()> {
        let tick = self.group.tick;
        if !self.program.schedule.is_empty() {
            self.set_time();
            self.group.has_first_forces = false;
        }
        let due = self.program.schedule.iter().filter(|entry| entry.cadence.is_due(tick));
        for entry in due.filter(|entry| wanted(entry)) {
            self.run(entry)
                .inspect_err(|error| self.workspace.input_failure = Some(error.clone()))?;
        }
        self.sync_particle_inputs();
        Ok(())
    }

    fn run(&mut self, entry: &Entry) -> Result<()> {
        if !entry.probes.cells.is_empty() {
            self.probe(entry);
        }
        let GroupStepper { program, workspace, group, .. } = self;
        let Group {
            tick,
            first_run,
            runs,
            cells,
            delays,
            histories,
            feeds,
            filters,
            externals,
            fmus,
            scorers,
            ..
        } = group;
        let tick = *tick;
        let mut each_lane = |work: &mut dyn FnMut(&mut Lane) -> Result<()>| {
            (0..*runs)
                .try_for_each(|index| work(&mut Lane { cells, index, run: *first_run + index }))
        };
        match entry.task {
            Task::Kernel(kernel) => {
                workspace.kernels.run(kernel, cells, &program.clock, tick..tick + 1)
            }
            Task::DelayRead(delay) => delays[delay].read(tick, cells),
            Task::DelayWrite(delay) => delays[delay].write(tick, cells),
            Task::Recall(history) => each_lane(&mut |lane| {
                histories[lane.index][history].recall(lane.get(program.layout.time), lane);
                Ok(())
            })?,
            Task::Input(input) => each_lane(&mut |lane| {
                let feed = &mut feeds[input][lane.index];
                if feed.next_tick() <= tick {
                    feed.take_in(tick, |stamp, sample| {
                        for (spec, filters) in program.filters.iter().zip(&mut *filters) {
                            filters[lane.index].receive(spec, input, tick, stamp, sample);
                        }
                    })?;
                    feed.show(&program.inputs[input], tick, lane);
                }
                Ok(())
            })?,
            Task::FilterCollect { filter, source } => each_lane(&mut |lane| {
                filters[filter][lane.index].collect(&program.filters[filter], source, tick, lane);
                Ok(())
            })?,
            Task::FilterUpdate(filter) => {
                let bank = &mut workspace.filters[filter];
                workspace.paths.filter_passes += bank.update(
                    &program.filters[filter],
                    &program.clock,
                    tick,
                    *first_run,
                    &mut filters[filter],
                    cells,
                );
            }
            Task::FilterLatch(filter) => each_lane(&mut |lane| {
                filters[filter][lane.index].latch(&program.filters[filter], tick, lane);
                Ok(())
            })?,
            Task::External(block) => each_lane(&mut |lane| {
                externals[block][lane.index].update(
                    &program.externals[block],
                    lane.get(program.layout.time),
                    lane,
                );
                Ok(())
            })?,
            Task::Fmu(block) => each_lane(&mut |lane| {
                let spec = &program.fmus[block];
                let t = lane.get(program.layout.time);
                fmus[block][lane.index].update(spec, t, lane).map_err(|error| match tick {
                    0 => spec.blame(error),
                    _ => spec.blame(error.within(&format!("at t = {t:?}"))).at_tick(tick),
                })
            })?,
            Task::Score(scorer) => each_lane(&mut |lane| {
                scorers[scorer][lane.index].update(
                    &program.scorers[scorer],
                    &mut workspace.scorers[scorer],
                    tick,
                    lane,
                )
            })?,
        }
        Ok(())
    }

    /// Copies the particles' signals that an entry reads to their cells.
    fn probe(&mut self, entry: &Entry) {
        self.sync_particle_inputs();
        let Workspace { plant: Plant::Particles(particles), probed, .. } = self.workspace else {
            return;
        };
        let values = &mut probed[..entry.probes.cells.len()];
        particles.world.observe(&entry.probes.signals, values);
        entry
            .probes
            .cells
            .iter()
            .zip(values)
            .for_each(|(&cell, value)| self.group.cells.set(0, cell, *value));
    }
}
