//! What a checkpoint says of the run that wrote it, and whether another run is the same.

use std::collections::BTreeMap;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result};
use serde::{Deserialize, Serialize};

use super::NUMERICS;
use crate::simulation::Simulation;
use crate::timing::fraction;

/// The numerics of release 0.1.0, the only one whose checkpoints do not state them.
const UNRECORDED_NUMERICS: u32 = 1;

/// What must be the same for a run to go on, and how far it had come. Its field names are part of
/// the file format.
#[derive(Debug, Deserialize, Serialize)]
pub struct Identity {
    /// The model's fingerprint.
    equations: String,
    method: String,
    dt: String,
    start: String,
    parameters: BTreeMap<String, f64>,
    pub tick: u64,
    /// The run may go on with other numerics, but then has other bits than one that never stopped.
    numerics: Option<u32>,
}

impl Identity {
    pub fn of(simulation: &Simulation) -> Identity {
        let model = &simulation.model;
        let values = simulation.parameters.iter().copied();
        Identity {
            equations: simulation.fingerprint(),
            method: simulation.method().name().to_owned(),
            dt: fraction(simulation.dt()),
            start: fraction(simulation.clock().start()),
            parameters: model.parameters().iter().cloned().zip(values).collect(),
            tick: simulation.tick(),
            numerics: Some(NUMERICS),
        }
    }

    pub fn numerics(&self) -> u32 {
        self.numerics.unwrap_or(UNRECORDED_NUMERICS)
    }

    /// Refuses a run with another model, method, step, start or parameter, and names the first
    /// difference.
    pub fn check_same_run(&self, simulation: &Simulation) -> Result<()> {
        let then = self;
        let now = Identity::of(simulation);
        if then.equations != now.equations || !then.parameters.keys().eq(now.parameters.keys()) {
            let help =
                "resume with the model and the data files that wrote it, or run from the start";
            return Err(Error::input("the checkpoint is from another model", help));
        }
        let time =
            |text: &String| text.parse::<Time>().map_or(text.clone(), |time| time.to_string());
        let settings = [
            ("method", then.method.clone(), now.method.clone()),
            ("dt", time(&then.dt), time(&now.dt)),
            ("start", time(&then.start), time(&now.start)),
        ];
        let parameters = (then.parameters.iter().zip(now.parameters.values()))
            .map(|((name, then), now)| (name.as_str(), format!("{then:?}"), format!("{now:?}")));
        match settings.into_iter().chain(parameters).find(|(_, then, now)| then != now) {
            Some((name, then, now)) => Err(Error::input(
                format!("the checkpoint has {name} = {then}, but this run has {now}"),
                format!("resume with {name} = {then}, or run from the start"),
            )),
            None => Ok(()),
        }
    }
}
