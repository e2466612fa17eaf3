//! `[trim]`: which steady state the model's runs start from.

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{SignalExpression, find_elements, is_internal, standard_name};

use super::Contents;
use crate::diagram::constants;
use crate::file::Cursor;
use crate::file::format::TrimTable;

#[derive(Debug, Default)]
pub struct Trimming {
    pub holds: Vec<Hold>,
    /// The numbers of the free parameters, and the places among the held signals of the free inputs.
    pub parameters: Vec<usize>,
    pub inputs: Vec<usize>,
}

/// A signal that must have a value.
#[derive(Debug)]
pub struct Hold {
    pub signal: usize,
    pub value: SignalExpression,
}

impl Trimming {
    pub(super) fn read(model: &Contents, table: TrimTable) -> Result<Trimming> {
        let at = Cursor::new(&model.source).key("trim");
        model.require_equations("be trimmed").map_err(|error| at.place(error))?;
        let mut trimming = Trimming::default();
        for (name, value) in &table.hold.entries {
            let at = at.key("hold").key(name);
            if model.parameters.names.contains(name) {
                let help = "it keeps its value anyway; change that with `--set`";
                return Err(at.error(format!("`{name}` is a parameter, and cannot be held"), help));
            }
            let signals = model.signals_named(name).map_err(|error| at.place(error))?;
            let values = constants(&at, &value.0, &model.parameters.names)?;
            if ![1, signals.len()].contains(&values.elements.len()) {
                let message = format!("`{name}` cannot be held at {}", values.shape);
                return Err(at.error(message, "give one number, or one for each element"));
            }
            let hold = |(element, signal)| Hold { signal, value: values.at(element).clone() };
            trimming.holds.extend(signals.into_iter().enumerate().map(hold));
        }
        for (place, name) in table.free.iter().enumerate() {
            trimming
                .add_free(model, name)
                .map_err(|error| at.key("free").item(place).place(error))?;
        }
        for numbers in [&mut trimming.parameters, &mut trimming.inputs] {
            numbers.sort_unstable();
            numbers.dedup();
        }
        model.parameters.check_can_vary(&trimming.parameters)?;
        Ok(trimming)
    }

    fn add_free(&mut self, model: &Contents, name: &str) -> Result<()> {
        let Ok(signals) = model.signals_named(name) else {
            let inputs = &model.held()[..model.diagram.input_signals()];
            let known = model.parameters.names.all().iter().chain(inputs).map(String::as_str);
            let found = model.parameters.find_all(name);
            self.parameters.extend(found.map_err(|_| Error::unknown("parameter", name, known))?);
            return Ok(());
        };
        for signal in signals {
            let input =
                model.held_place(signal).filter(|&held| held < model.diagram.input_signals());
            let Some(input) = input else {
                let help =
                    "free a parameter or an input; the states and the blocks are solved for anyway";
                return Err(Error::input(format!("the model computes `{name}`"), help));
            };
            model.diagram.find_live_signal(&model.signals[signal])?;
            self.inputs.push(input);
        }
        Ok(())
    }
}

impl Contents {
    /// The number of the signal with this name, or those of the elements of such a vector.
    pub fn signals_named(&self, name: &str) -> Result<Vec<usize>> {
        let mut signals = find_elements(&self.signals, &standard_name(name));
        signals.retain(|&signal| !is_internal(&self.signals[signal]));
        if signals.is_empty() { Ok(vec![self.signal(name)?]) } else { Ok(signals) }
    }

    /// Refuses a model with particles, which cannot do `what`.
    pub fn require_equations(&self, what: &str) -> Result<()> {
        match self.scene() {
            Some(_) => Err(Error::input(
                format!("a model with particles cannot {what}"),
                "write their motion as equations under [system]",
            )),
            None => Ok(()),
        }
    }

    /// Refuses to vary a parameter that `[trim]` solves for.
    pub fn refuse_trimmed(&self, varied: &[usize]) -> Result<()> {
        let mut free = self.trimming.iter().flat_map(|trimming| &trimming.parameters);
        match free.find(|parameter| varied.contains(parameter)) {
            Some(&parameter) => Err(Error::input(
                format!("the trim solves for `{}`", self.parameters.names.all()[parameter]),
                "vary the value that it holds instead",
            )),
            None => Ok(()),
        }
    }
}
