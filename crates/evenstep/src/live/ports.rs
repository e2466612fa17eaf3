//! The inputs that have no file, through which a live run is fed.

use std::ops::Range;

use evenstep_diagnostics::{Error, Result};

use super::event::Sample;
use crate::diagram::LiveInput;
use crate::model::Model;
use crate::simulation::Simulation;

#[derive(Clone, Debug)]
pub struct Ports {
    /// The signals of all those inputs. A sample has a value for each.
    pub names: Vec<String>,
    /// Each input, with the range of its signals in `names`.
    inputs: Vec<(LiveInput, Range<usize>)>,
}

impl Ports {
    pub fn of(model: &Model) -> Ports {
        let mut ports = Ports { names: Vec::new(), inputs: Vec::new() };
        for input in model.contents.diagram.live_inputs() {
            let first = ports.names.len();
            ports.names.extend_from_slice(&model.contents.held()[input.signals.clone()]);
            ports.inputs.push((input, first..ports.names.len()));
        }
        ports
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.place(name).ok_or_else(|| {
            Error::unknown("live input signal", name, self.names.iter().map(String::as_str))
        })
    }

    /// The inputs for which a sample has a value, and their parts of it.
    pub fn addressed<'a>(
        &'a self,
        values: &'a [f64],
    ) -> impl Iterator<Item = (&'a LiveInput, &'a [f64])> {
        let parts = self.inputs.iter().map(|(input, places)| (input, &values[places.clone()]));
        parts.filter(|(_, part)| part.iter().any(|value| !value.is_nan()))
    }

    /// Whether a sample's stamp is a model time. It is not if a `pll` block corrects one of its inputs.
    pub fn is_on_model_clock(&self, values: &[f64]) -> bool {
        !self.addressed(values).any(|(input, _)| input.is_corrected)
    }

    /// The one way in which a sample enters a simulation, live or replayed.
    pub fn apply(&self, simulation: &mut Simulation, sample: Sample, values: &[f64]) -> Result<()> {
        let instance = &mut simulation.instance;
        for (input, part) in self.addressed(values) {
            match sample.is_immediate {
                true => instance.feed(input.number, sample.stamp, |signal| part[signal])?,
                false => instance.post(input.number, sample.stamp, |signal| part[signal]),
            }
        }
        Ok(())
    }

    /// The value that each signal now holds.
    pub fn values<'a>(&'a self, simulation: &'a Simulation) -> impl Iterator<Item = f64> {
        let places = self.inputs.iter().flat_map(|(input, _)| input.signals.clone());
        let first_held = simulation.instance.program().layout.held.start;
        places.map(move |place| simulation.instance.cell(0, first_held + place))
    }
}
