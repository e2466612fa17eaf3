//! Moves a simulation's whole state elsewhere: into a hash, or into a simulation with other
//! parameters.
//!
//! Parameters are compiled into a program, so changing one in a run means starting a *successor*
//! with the new value and handing the state over to it. The two steps are separate so that a live
//! run can compile on another thread, and hand over between two ticks.

use evenstep_diagnostics::{Error, Result};
use evenstep_fmi::StartValues;
use evenstep_runtime::{History, Saved};

use super::{Simulation, state_hash};
use crate::file::format::Scalar;
use crate::model::Model;
use crate::settings::Settings;
use crate::steady::SteadyPoint;

/// Buffers for a copy of the state. Once they are large enough, using them allocates nothing.
#[derive(Debug, Default)]
pub struct Scratch {
    state: Vec<f64>,
    saved: Saved,
}

/// Starts the simulations that can take over from one.
#[derive(Clone, Debug)]
pub struct Successors {
    model: Model,
    settings: Settings,
    shape: Vec<usize>,
    fmu_start_values: Vec<StartValues>,
    /// A run is trimmed once, and its free parameters then keep their values until they are set.
    steady_point: Option<SteadyPoint>,
}

impl Successors {
    /// Starts a simulation with one parameter changed. The change stays for all later successors.
    pub fn next(&mut self, name: &str, value: f64) -> Result<Simulation> {
        let contents = &self.model.contents;
        let parameters = contents.parameters.with(&contents.source, &self.settings.parameters)?;
        let changed = parameters.find(name)?;
        parameters.check_can_vary(&[changed])?;
        let mut steady_point = self.steady_point.clone();
        steady_point
            .iter_mut()
            .for_each(|point| point.parameters.retain(|&(free, _)| free != changed));
        let mut settings = self.settings.clone();
        settings.parameters.retain(|(other, _)| other != name);
        settings.parameters.push((name.to_owned(), Scalar::Number(value)));
        let successor = Simulation::new(&self.model, &settings, steady_point.clone())?;
        if successor.shape() != self.shape {
            let message = format!(
                "`{name}` sets a count of particles or the length of a delay, which cannot change \
                 in a run"
            );
            return Err(Error::input(message, "start another run with that value"));
        }
        if successor.instance.fmu_start_values() != self.fmu_start_values {
            let message =
                format!("`{name}` sets a parameter of an FMU, which cannot change in a run");
            return Err(Error::input(message, "start another run with that value"));
        }
        self.settings = settings;
        self.steady_point = steady_point;
        Ok(successor)
    }
}

impl Simulation {
    /// Changes a parameter from the next step on. Those computed from it follow, and the state
    /// stays.
    ///
    /// It compiles the model again, which takes about as long as starting it. An input's own keys,
    /// such as `delay`, keep their first values.
    pub fn set_parameter(&mut self, name: &str, value: f64) -> Result<()> {
        let mut successor = self.successors().next(name, value)?;
        self.hand_over(&mut successor, &mut Scratch::default())
    }

    pub(crate) fn successors(&self) -> Successors {
        Successors {
            model: self.model.clone(),
            settings: self.settings.clone(),
            shape: self.shape(),
            fmu_start_values: self.instance.fmu_start_values(),
            steady_point: self.steady_point.clone(),
        }
    }

    /// The sizes that a successor must share: the length of each delay line and history, and of the state.
    fn shape(&self) -> Vec<usize> {
        let delays = self.instance.program().delays.iter().map(|delay| delay.length() as usize);
        let histories = self.instance.histories().iter().map(History::steps);
        delays.chain(histories).chain([self.state().len()]).collect()
    }

    /// Gives the current state to `successor`, and swaps the two, so that `self` has the new
    /// parameters. If the state fails under those, the swap is undone.
    pub(crate) fn hand_over(
        &mut self,
        successor: &mut Simulation,
        scratch: &mut Scratch,
    ) -> Result<()> {
        self.swap_with(successor, scratch)?;
        self.instance.refresh().or_else(|error| {
            self.swap_with(successor, scratch)?;
            self.instance.refresh().and(Err(error))
        })
    }

    fn swap_with(&mut self, successor: &mut Simulation, scratch: &mut Scratch) -> Result<()> {
        scratch.state.clear();
        self.instance.write_state(0, &mut scratch.state);
        successor.instance.take_over(&mut self.instance, &mut scratch.saved)?;
        successor.instance.set_state(self.tick(), &scratch.state);
        successor.steps = self.steps;
        std::mem::swap(&mut self.notes, &mut successor.notes);
        std::mem::swap(self, successor);
        Ok(())
    }

    pub(crate) fn state(&self) -> Vec<f64> {
        let mut state = Vec::new();
        self.instance.write_state(0, &mut state);
        state
    }

    /// The number behind [`Simulation::hash`].
    pub(crate) fn digest(&self, Scratch { state, saved }: &mut Scratch) -> u64 {
        state.clear();
        saved.clear();
        self.instance.write_state(0, state);
        self.particles().into_iter().for_each(|world| world.write_memory(state));
        self.instance.save(0, saved);
        state_hash(self.tick(), state.iter().chain(&saved.state.all).copied())
    }

    /// Makes room for what the inputs, filters and particles will hold, so that steps allocate
    /// nothing. Returns a [`Scratch`] that is large enough too.
    pub(crate) fn reserve(&mut self) -> Scratch {
        let mut scratch = Scratch::default();
        let numbers = self.instance.reserve();
        let of_contacts = self.instance.world_mut().map_or(0, |world| world.reserve());
        self.digest(&mut scratch);
        scratch.saved.state.all.reserve(numbers);
        scratch.state.reserve(of_contacts);
        scratch
    }
}
