//! Sets the states of a plant of equations, and reads their rates.

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::plant::first_memory;

use super::{Simulation, canonical, check_finite};

impl Simulation {
    /// The names of the states of its equations, which are the first of its signals.
    pub fn states(&self) -> &[String] {
        let contents = &self.model.contents;
        &contents.signals[..contents.system().layout().states]
    }

    /// Gives one of [`Simulation::states`] a value, from which the next step starts.
    ///
    /// Events start afresh, as at tick 0. The blocks of this tick have run, and see the value at
    /// their next call.
    pub fn set_state(&mut self, name: &str, value: f64) -> Result<()> {
        let contents = &self.model.contents;
        contents.require_equations("have its states set")?;
        let states = self.states();
        let found = contents.find_signal(name).filter(|&signal| signal < states.len());
        let signal = found
            .ok_or_else(|| Error::unknown("state", name, states.iter().map(String::as_str)))?;
        check_finite(name, value)?;
        let mut state = self.state();
        state[signal] = value;
        state.truncate(states.len());
        state.extend(first_memory(contents.system().event_count()));
        self.instance.set_state(self.tick(), &state);
        self.instance.refresh()
    }

    /// The time derivative of each of [`Simulation::states`], with the inputs and blocks as they are.
    pub fn rates(&self) -> Result<Vec<f64>> {
        let contents = &self.model.contents;
        contents.require_equations("give its rates")?;
        let program = self.instance.program();
        let inputs = program.plant_inputs.iter().map(|input| input.cell);
        let cells =
            (0..self.states().len()).chain(program.layout.event_memory.clone()).chain(inputs);
        let arguments = Vec::from_iter(cells.map(|cell| self.instance.cell(0, cell)));
        let rates = contents.system().rate_values(self.slots(), &arguments, self.time());
        Ok(rates.into_iter().map(canonical).collect())
    }
}
