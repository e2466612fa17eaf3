//! Saves and restores what inputs, blocks and metrics remember: for hashes, for checkpoints, and for a
//! live run whose parameters change.

use evenstep_diagnostics::{Error, Result};
use evenstep_fmi::StartValues;

use super::Instance;
use crate::metrics::Tally;
use crate::program::{Program, Stateful};
use crate::saved::Saved;

impl Instance {
    /// Appends all but the plant's state. `docs/formats.md` has the order.
    pub fn save(&self, run: usize, saved: &mut Saved) {
        self.save_parts(run, saved, true);
    }

    fn save_parts(&self, run: usize, saved: &mut Saved, with_inputs: bool) {
        let Program { layout, filters, save_order, .. } = &self.program;
        let (group, lane) = self.find(run);
        saved.state.put(layout.memory.iter().map(|&cell| group.cells.get(lane, cell)));
        saved.state.put(group.delays.iter().flat_map(|delay| delay.of_lane(lane)));
        group.histories[lane].iter().for_each(|history| history.save(saved));
        saved.tallies.put(layout.tallies.iter().map(|&cell| group.cells.get(lane, cell)));
        saved.visits.put(layout.visits.iter().map(|&cell| group.cells.get(lane, cell)));
        group
            .feeds
            .iter()
            .filter(|_| with_inputs)
            .for_each(|feeds| feeds[lane].save(group.tick, saved));
        for &block in save_order {
            match block {
                Stateful::Filter(filter) => {
                    group.filters[filter][lane].save(&filters[filter], saved)
                }
                Stateful::External(block) => group.externals[block][lane].save(saved),
            }
        }
        group.scorers.iter().for_each(|scorers| scorers[lane].save(saved));
    }

    fn load_parts(&mut self, saved: &mut Saved, with_inputs: bool) -> Option<()> {
        let Program { layout, filters, save_order, .. } = &self.program;
        let group = &mut self.groups[0];
        for (cells, numbers) in
            [(&layout.memory, &mut saved.state), (&layout.tallies, &mut saved.tallies)]
        {
            cells
                .iter()
                .zip(numbers.take(cells.len())?)
                .for_each(|(&cell, &value)| group.cells.set(0, cell, value));
        }
        // A checkpoint with no visits has seen no sign that a signal is only swinging through its band.
        let has_visits = !saved.visits.is_spent();
        for &cell in &layout.visits {
            group.cells.set(0, cell, if has_visits { saved.visits.take_one()? } else { 0.0 });
        }
        group.delays.iter_mut().try_for_each(|delay| saved.state.fill(&mut delay.ring))?;
        group.histories[0].iter_mut().try_for_each(|history| history.restore(saved))?;
        group
            .feeds
            .iter_mut()
            .filter(|_| with_inputs)
            .try_for_each(|feeds| feeds[0].restore(saved))?;
        for &block in save_order {
            match block {
                Stateful::Filter(filter) => self.workspace.filters[filter].restore(
                    &filters[filter],
                    0,
                    &mut group.filters[filter][0],
                    saved,
                )?,
                Stateful::External(block) => group.externals[block][0].restore(saved)?,
            }
        }
        group.scorers.iter_mut().try_for_each(|scorers| scorers[0].restore(saved))?;
        (saved.state.is_spent() && saved.tallies.is_spent() && saved.visits.is_spent())
            .then_some(())
    }

    /// Goes back to what [`Instance::save`] gave. Nothing changes if it fails. The plant's state is set
    /// next, and then this is refreshed.
    pub fn restore(&mut self, saved: &mut Saved) -> Result<()> {
        let mut before = Saved::default();
        self.save(0, &mut before);
        let input_failure = self.workspace.input_failure.take();
        self.load_parts(saved, true).ok_or_else(|| {
            self.load_parts(&mut before, true);
            self.workspace.input_failure = input_failure;
            let help =
                "resume with the program and the data files that wrote it, or run from the start";
            Error::input("the checkpoint does not fit this model's blocks and inputs", help)
        })?;
        self.set_times_of_extremes(std::iter::repeat(None));
        Ok(())
    }

    /// The state of each FMU. It is kept apart from what hashes cover, since it may hold addresses.
    pub fn save_fmus(&self) -> Result<Vec<Vec<u8>>> {
        let fmus = self.program.fmus.iter().zip(&self.groups[0].fmus);
        fmus.map(|(spec, blocks)| blocks[0].save().map_err(|error| spec.blame(error))).collect()
    }

    pub fn restore_fmus(&mut self, states: &[Vec<u8>]) -> Result<()> {
        let mut fmus = self.program.fmus.iter().zip(&mut self.groups[0].fmus).zip(states);
        fmus.try_for_each(|((spec, blocks), state)| {
            blocks[0].restore(state).map_err(|error| spec.blame(error))
        })
    }

    /// What each FMU of a single run was started with.
    pub fn fmu_start_values(&self) -> Vec<StartValues> {
        self.groups[0].fmus.iter().map(|blocks| blocks[0].start_values.clone()).collect()
    }

    fn set_times_of_extremes(&mut self, times: impl Iterator<Item = Option<f64>>) {
        for (metric, time) in self.program.metrics.iter().zip(times) {
            let cell = metric.tally + Tally::<f64>::REACHED_AT;
            self.groups[0].cells.set(0, cell, time.unwrap_or(f64::NAN));
        }
    }

    /// Takes another's blocks' memory, and its very inputs and FMUs. The plant's state is set next, and then this
    /// is refreshed.
    pub fn take_over(&mut self, old: &mut Instance, scratch: &mut Saved) -> Result<()> {
        scratch.clear();
        old.save_parts(0, scratch, false);
        let refusal = || {
            Error::input(
                "a block cannot keep its memory under those parameters",
                "start another run with them",
            )
        };
        self.load_parts(scratch, false).ok_or_else(refusal)?;
        self.set_times_of_extremes(old.times_of_extremes(0));
        std::mem::swap(&mut self.groups[0].feeds, &mut old.groups[0].feeds);
        std::mem::swap(&mut self.groups[0].fmus, &mut old.groups[0].fmus);
        if let Some((new, old)) = self.world_mut().zip(old.world_mut()) {
            new.take_memory(old);
            new.swap_workers(old);
            new.set_work(old.work().unwrap_or(0.0));
        }
        Ok(())
    }
}
