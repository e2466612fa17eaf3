//! The inputs that have no file, and that a program feeds.
//!
//! `Simulation::set`, `Simulation::feed` and live runs look such inputs up here by name.

use std::ops::Range;

use evenstep_diagnostics::{Error, Result};

use super::inputs::{CheckedInputTable, find_input};
use super::{Diagram, Subscription};

#[derive(Clone, Debug)]
pub struct LiveInput {
    /// Its index among all of the model's inputs.
    pub number: usize,
    /// Its places among the held signals.
    pub signals: Range<usize>,
    /// Whether its stamps come from another clock, which a PLL block maps onto the model's.
    pub is_corrected: bool,
}

impl LiveInput {
    fn of(number: usize, input: &CheckedInputTable) -> LiveInput {
        LiveInput { number, signals: input.signals.clone(), is_corrected: input.is_corrected() }
    }
}

/// One signal of a live input.
pub struct LiveSignal {
    /// The input's index among all of the model's inputs.
    pub input: usize,
    /// The signal's index among those of the input.
    pub place: usize,
}

impl Diagram {
    pub fn live_inputs(&self) -> impl Iterator<Item = LiveInput> {
        let live = self.inputs.iter().enumerate().filter(|(_, input)| input.path().is_none());
        live.map(|(number, input)| LiveInput::of(number, input))
    }

    /// Those that name a ROS 2 topic.
    pub fn subscriptions(&self) -> impl Iterator<Item = (LiveInput, &Subscription)> {
        self.live_inputs().filter_map(|input| {
            let subscription = self.inputs[input.number].subscription.as_ref()?;
            Some((input, subscription))
        })
    }

    /// The live input called `name`. It fails for an input that has a file.
    pub fn find_live(&self, name: &str) -> Result<LiveInput> {
        self.require_inputs(name)?;
        let number = find_input(&self.inputs, name)?;
        let input = &self.inputs[number];
        match input.path() {
            Some(path) => Err(Error::input(
                format!("the input `{name}` comes from {}", path.display()),
                "only an input with no `file` can be set",
            )),
            None => Ok(LiveInput::of(number, input)),
        }
    }

    /// The signal called `name`. It fails for one of an input that has a file.
    pub fn find_live_signal(&self, name: &str) -> Result<LiveSignal> {
        self.require_inputs(name)?;
        let names = self.held[..self.input_signals()].iter().map(String::as_str);
        let signal = names
            .clone()
            .position(|known| known == name)
            .ok_or_else(|| Error::unknown("input signal", name, names))?;
        let input = &self.inputs[self.inputs.partition_point(|input| input.signals.end <= signal)];
        Ok(LiveSignal {
            input: self.find_live(&input.name)?.number,
            place: signal - input.signals.start,
        })
    }

    fn require_inputs(&self, name: &str) -> Result<()> {
        if self.inputs.is_empty() {
            let help = "add [inputs.NAME] with no `file`; only such a signal can be set";
            return Err(Error::input(format!("the model has no input `{name}`"), help));
        }
        Ok(())
    }
}
