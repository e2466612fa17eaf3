//! Puts a checkpoint's state into a simulation.

use evenstep_core::internal::{MAX_STEPS, all_finite};
use evenstep_diagnostics::{Error, Result};
use evenstep_particles::World;
use evenstep_runtime::Saved;

use super::encoding::{damaged, numbers_in};
use super::{Checkpoint, ContactsSection, numerics_note};
use crate::simulation::Simulation;

impl Checkpoint {
    pub fn restore(&self, simulation: &mut Simulation) -> Result<()> {
        self.identity.check_same_run(simulation)?;
        let state = self.checked_state(simulation)?;
        let could_spin = can_spin(simulation);

        self.restore_diagram(simulation)?;
        self.restore_contacts(simulation)?;
        simulation.instance.set_state(self.tick(), &state);

        let of_numerics = numerics_note(self.identity.numerics());
        let of_fluid = self.spread_older_fluid(simulation);
        let of_spin = (could_spin && !can_spin(simulation)).then(|| {
    "the checkpoint's particles did not spin, so the run goes on as with `inertia = inf`".to_owned()
});
        let of_work = self.restore_work(simulation);
        for note in [of_numerics, of_fluid, of_spin, of_work].into_iter().flatten() {
            if !simulation.notes.contains(&note) {
                simulation.notes.push(note);
            }
        }
        simulation.instance.refresh()
    }

    /// The plant's state, if it is finite and fits the simulation.
    fn checked_state(&self, simulation: &Simulation) -> Result<Vec<f64>> {
        let state = Vec::from_iter(numbers_in(&self.state));
        let is_valid =
            all_finite(&state) && all_finite(self.work.as_slice()) && self.tick() <= MAX_STEPS;
        let has_each_fmu = self.fmus.len() == simulation.instance.program().fmus.len();
        let has_each_state = self.state.len() == size_of::<f64>() * simulation.state().len();
        if is_valid && has_each_fmu && has_each_state { Ok(state) } else { Err(damaged()) }
    }

    fn restore_diagram(&self, simulation: &mut Simulation) -> Result<()> {
        if simulation.model.contents.diagram.is_empty() {
            return Ok(());
        }
        let sections = self.diagram.as_ref().ok_or_else(damaged)?;
        let state = Vec::from_iter(numbers_in(&sections.state)).into();
        let tallies = Vec::from_iter(numbers_in(&sections.tallies)).into();
        let visits = Vec::from_iter(numbers_in(&sections.visits)).into();
        // The FMUs go first, since one may refuse what our own checks have passed.
        simulation.instance.restore_fmus(&self.fmus)?;
        simulation.instance.restore(&mut Saved { state, tallies, visits })?;
        Ok(())
    }

    fn restore_contacts(&self, simulation: &mut Simulation) -> Result<()> {
        let Some(world) = simulation.instance.world_mut().filter(|world| world.memory().is_some())
        else {
            return Ok(());
        };
        let fits = self.contacts.as_ref().is_some_and(|ContactsSection { version, bytes }| {
            let numbers = Vec::from_iter(numbers_in(bytes));
            match version {
                1 => world.set_memory_of_version_1(&numbers),
                _ => world.set_memory(&numbers),
            }
        });
        if !fits {
            let help = "give each group the `inertia` that it had, or run from the start";
            return Err(Error::input(
                "the checkpoint's contacts and spins do not fit this model",
                help,
            ));
        }
        Ok(())
    }

    /// In version 1 of the numerics, the particles at a fluid's surface lay closer together. Returns a
    /// note if any had to be moved.
    fn spread_older_fluid(&self, simulation: &mut Simulation) -> Option<String> {
        let was_spread = self.identity.numerics() == 1
            && self.tick() > 0
            && simulation.instance.world_mut().is_some_and(World::spread_fluid_surfaces);
        was_spread.then(|| {
    "the fluid's particles were moved slightly apart, to suit this release's free surface".to_owned()
})
    }

    /// Returns a note if the run counts `work`, and the one that wrote the checkpoint did not.
    fn restore_work(&self, simulation: &mut Simulation) -> Option<String> {
        let world = simulation.instance.world_mut().filter(|world| world.work().is_some())?;
        world.set_work(self.work.unwrap_or(0.0));
        (self.work.is_none() && self.tick() > 0).then(|| {
            format!(
                "the run that wrote the checkpoint did not read `work`, so it counts from tick {}",
                self.tick()
            )
        })
    }
}

fn can_spin(simulation: &Simulation) -> bool {
    simulation.particles().and_then(World::spins).is_some()
}
