//! What a run hands to its user.

use std::time::Duration;

use evenstep_core::{Method, Time};
use evenstep_tape::Backend;

use crate::requirement::Requirement;
use crate::simulation::{Energy, Simulation};

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The method; for `auto`, the one that it chose.
    pub method: Method,
    /// The step.
    pub dt: Time,
    /// The last tick.
    pub steps: u64,
    /// The time of the last tick.
    pub time: f64,
    /// Every signal's name, and its value at the last tick.
    pub values: Vec<(String, f64)>,
    /// Present when the model has a signal called `energy`.
    pub energy: Option<Energy>,
    /// Every metric's name, and its value as [`Simulation::metrics`] gives it.
    pub metrics: Vec<(String, f64)>,
    /// As [`Simulation::requirements`] gives them at the last tick.
    pub requirements: Vec<Requirement>,
    /// As [`Simulation::warnings`] gives it at the last tick.
    pub warnings: Vec<String>,
    /// As [`Simulation::hash`] gives it at the last tick.
    pub hash: String,
    /// The back end that ran.
    pub backend: Backend,
    /// Whether it was stopped before its end, as by [`Run::on_progress`](super::Run::on_progress).
    pub interrupted: bool,
    /// Wall time spent stepping and computing the recorded signals.
    pub stepping_seconds: f64,
    /// Wall time spent on output, checkpoints and callbacks.
    pub writing_seconds: f64,
    /// Whether it is the replay of a log that ends before its run did.
    pub cut_short: bool,
    /// For a replay whose outputs have the log's own rows, the first tick that could not be
    /// repeated. It is 0 if the model was refused.
    pub differs_at: Option<u64>,
    /// How a live run kept to the wall clock.
    #[cfg(feature = "live")]
    pub timing: Option<super::Timing>,
}

impl Summary {
    pub(crate) fn of(
        simulation: &Simulation,
        energy: Option<Energy>,
        stepping: Duration,
    ) -> Summary {
        let model = &simulation.model;
        let values = model.signals().iter().cloned().zip(simulation.values());
        Summary {
            method: simulation.method(),
            dt: simulation.dt(),
            steps: simulation.tick(),
            time: simulation.time(),
            values: values.collect(),
            energy,
            metrics: model
                .metrics()
                .into_iter()
                .map(str::to_owned)
                .zip(simulation.metrics())
                .collect(),
            requirements: simulation.requirements(),
            warnings: simulation.warnings(),
            hash: simulation.hash(),
            backend: simulation.backend(),
            interrupted: false,
            stepping_seconds: stepping.as_secs_f64(),
            writing_seconds: 0.0,
            cut_short: false,
            differs_at: None,
            #[cfg(feature = "live")]
            timing: None,
        }
    }
}
