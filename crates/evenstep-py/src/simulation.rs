//! A simulation that Python steps. It has no wrapper there, which would cost more than a step.

use std::time::Instant;

use evenstep::internal::Pace;
use evenstep::particles::World;
use evenstep::{Error, Model};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::arguments;
use crate::arrays::{Access, array, interleaved};
use crate::errors::{to_exception, to_key_error};
use crate::float_mode::{detached, in_standard_mode};
use crate::interrupts::interruptibly;

/// Shorter work keeps the GIL, which is slow to win back.
const BRIEF_SECONDS: f64 = 1e-4;

/// A model at one tick, from `Model.start`. `sim["x"]` reads a signal, and `sim["u"] = 1` sets an input.
#[pyclass(mapping, module = "evenstep")]
pub struct Simulation {
    model: Model,
    running: evenstep::Simulation,
    /// How many ticks take `BRIEF_SECONDS`, as last measured.
    brief_ticks: u64,
}

impl Simulation {
    pub fn new(model: &Model, running: evenstep::Simulation) -> Simulation {
        Simulation { model: model.clone(), running, brief_ticks: 0 }
    }

    fn of_particles(
        &self,
        py: Python,
        read: fn(&World) -> Option<[&[f64]; 3]>,
    ) -> PyResult<Option<Py<PyAny>>> {
        let values =
            self.running.particles().and_then(read).map(|axes| interleaved(axes).collect());
        values.map(|values| array(py, values, &[3], Access::ReadOnly)).transpose()
    }
}

#[pymethods]
impl Simulation {
    /// Takes `count` steps. If one fails, the simulation stays at the tick before.
    #[pyo3(signature = (count = 1))]
    fn step(&mut self, py: Python, count: i64) -> PyResult<()> {
        let backwards =
            |_| Error::input(format!("cannot take {count} steps"), "time runs forwards");
        let mut left = u64::try_from(count).map_err(backwards).map_err(to_exception)?;
        if left <= self.brief_ticks {
            return in_standard_mode(|| self.running.step(left)).map_err(to_exception);
        }

        // Longer work releases the GIL, and steps in pieces so that Ctrl-C can stop it.
        interruptibly(py, None, |poller| {
            let mut pace = Pace::default();
            let first = Instant::now();
            let ticks = left as f64;
            while left > 0 {
                let began = Instant::now();
                let count = pace.ticks().max(8 * self.brief_ticks).min(left);
                self.running.step(count)?;
                pace.learn(count, began);
                left -= count;
                if !poller.should_continue(0.0) {
                    return Err(Error::interrupted());
                }
            }
            self.brief_ticks =
                (BRIEF_SECONDS * ticks / first.elapsed().as_secs_f64().max(1e-7)) as u64;
            Ok(())
        })
    }

    fn __getitem__(&self, signal: &str) -> PyResult<f64> {
        in_standard_mode(|| {
            if signal == "t" { Ok(self.running.time()) } else { self.running.get(signal) }
        })
        .map_err(to_key_error)
    }

    fn __contains__(&self, signal: &str) -> bool {
        self.__getitem__(signal).is_ok()
    }

    fn __setitem__(&mut self, signal: &str, value: &Bound<PyAny>) -> PyResult<()> {
        let value = arguments::signal_value(signal, value)?;
        in_standard_mode(|| self.running.set(signal, value)).map_err(to_exception)
    }

    /// Gives an input a whole sample with its own stamp: a value for each signal, or NaN for a missing one.
    fn feed(
        &mut self,
        input: &str,
        stamp: &Bound<PyAny>,
        values: Vec<Bound<PyAny>>,
    ) -> PyResult<()> {
        let stamp = arguments::time("stamp", stamp)?;
        let values = values.iter().map(|value| arguments::signal_value(input, value));
        let values = values.collect::<PyResult<Vec<f64>>>()?;
        in_standard_mode(|| self.running.feed(input, stamp.time("stamp")?, &values))
            .map_err(to_exception)
    }

    /// Gives a state a value, from which the next step starts.
    fn set_state(&mut self, state: &str, value: &Bound<PyAny>) -> PyResult<()> {
        let value = arguments::signal_value(state, value)?;
        in_standard_mode(|| self.running.set_state(state, value)).map_err(to_exception)
    }

    /// Each state's time derivative, by the state's name.
    fn rates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let rates = in_standard_mode(|| self.running.rates()).map_err(to_exception)?;
        self.running.states().iter().zip(rates).into_py_dict(py)
    }

    /// Every signal's value.
    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.running
            .signals()
            .iter()
            .zip(in_standard_mode(|| self.running.values()))
            .into_py_dict(py)
    }

    /// Every metric's value so far.
    fn metrics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.model
            .metrics()
            .into_iter()
            .zip(in_standard_mode(|| self.running.metrics()))
            .into_py_dict(py)
    }

    /// The contents of a checkpoint file for this tick.
    fn checkpoint(&self, py: Python) -> PyResult<Vec<u8>> {
        detached(py, || self.running.try_checkpoint()).map_err(to_exception)
    }

    /// Goes to the tick of a checkpoint.
    fn restore(&mut self, py: Python, checkpoint: &[u8]) -> PyResult<()> {
        detached(py, || self.running.restore(checkpoint)).map_err(to_exception)
    }

    /// The number of steps since the start.
    #[getter]
    fn tick(&self) -> u64 {
        self.running.tick()
    }

    /// The model's time.
    #[getter]
    fn time(&self) -> f64 {
        in_standard_mode(|| self.running.time())
    }

    /// The step.
    #[getter]
    fn dt(&self) -> f64 {
        in_standard_mode(|| self.running.dt().to_f64())
    }

    /// The tick at which the model's run would end, if it says.
    #[getter]
    fn steps(&self) -> Option<u64> {
        self.running.steps()
    }

    /// A hash of the tick and of every bit of the state.
    #[getter]
    fn hash(&self) -> String {
        in_standard_mode(|| self.running.hash())
    }

    /// What you should know about the model and the run so far.
    #[getter]
    fn notes(&self) -> Vec<String> {
        [self.running.notes(), &in_standard_mode(|| self.running.warnings())].concat()
    }

    /// A read-only copy of the particles' positions, of shape (particles, 3); None with no particles.
    #[getter]
    fn positions(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        self.of_particles(py, |world| Some(world.positions()))
    }

    /// Likewise, their velocities.
    #[getter]
    fn velocities(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        self.of_particles(py, |world| Some(world.velocities()))
    }

    /// Likewise, their angular velocities; None if none can spin.
    #[getter]
    fn spins(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        self.of_particles(py, World::spins)
    }

    fn __repr__(&self) -> String {
        format!("<evenstep.Simulation at tick {} (t = {})>", self.tick(), self.time())
    }
}
