//! Finds the inputs and the outputs of a linear model among a model's names.

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::is_internal;

use super::MAX_STATES;
use crate::model::Contents;
use crate::model_function::{ModelFunction, Selection};

/// The names as the user gave them.
#[derive(Default)]
pub struct Request {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub open: Option<String>,
}

/// Each number is a place in the selection's list of that kind.
#[derive(Clone, Copy)]
enum Input {
    Parameter(usize),
    Signal(usize),
    Cut(usize),
}

#[derive(Default)]
pub struct Ports {
    pub selection: Selection<'static>,
    inputs: Vec<Input>,
    pub input_names: Vec<String>,
    /// As signals.
    pub outputs: Vec<usize>,
    pub output_names: Vec<String>,
    /// Whether the one input is a cut at which a loop is broken. There are then no outputs.
    pub is_open: bool,
}

/// The plant's states, without those that only events change.
pub fn moving_states(model: &Contents) -> Vec<usize> {
    let system = model.system();
    (0..system.layout().states).filter(|&state| !system.is_discrete(system.place(state))).collect()
}

impl Ports {
    pub fn find(model: &Contents, request: &Request) -> Result<Ports> {
        let mut ports = Ports { is_open: request.open.is_some(), ..Ports::default() };
        if let Some(name) = &request.open {
            if !request.inputs.is_empty() || !request.outputs.is_empty() {
                let help = "leave out the inputs and the outputs";
                return Err(Error::input("a broken loop has its own input and output", help));
            }
            ports.add_input(model, name)?;
            return match ports.inputs[..] {
                [Input::Cut(_)] => Ok(ports),
                [Input::Cut(_), ..] => Err(Error::input(
                    format!("`{name}` has several elements"),
                    format!("break one loop at a time, such as `{}`", ports.input_names[0]),
                )),
                _ => Err(Error::input(
                    format!("`{name}` is not computed by the model, so no loop passes through it"),
                    "name a block's output, or a definition",
                )),
            };
        }

        request.inputs.iter().try_for_each(|name| ports.add_input(model, name))?;
        for name in &request.outputs {
            ports.outputs.extend(model.signals_named(name)?);
        }
        if request.outputs.is_empty() {
            ports.outputs.extend(moving_states(model));
        }
        if ports.inputs.len().max(ports.outputs.len()) > MAX_STATES {
            let message =
                format!("a linear model has at most {MAX_STATES} inputs, and as many outputs");
            return Err(Error::input(message, "name single elements"));
        }
        ports.output_names = ports.outputs.iter().map(|&it| model.signals[it].clone()).collect();
        model.parameters.check_can_vary(&ports.selection.parameters)?;
        Ok(ports)
    }

    fn add_input(&mut self, model: &Contents, name: &str) -> Result<()> {
        let states = model.system().layout().states;
        let parameters = model.parameters.names.all();
        if let Ok(numbers) = model.parameters.find_all(name) {
            for parameter in numbers {
                self.push(
                    Input::Parameter(self.selection.parameters.len()),
                    &parameters[parameter],
                )?;
                self.selection.parameters.push(parameter);
            }
            return Ok(());
        }
        let signals = model.signals_named(name).map_err(|_| {
            let signals = model.signals[states..].iter().filter(|signal| !is_internal(signal));
            Error::unknown("name", name, parameters.iter().chain(signals).map(String::as_str))
        })?;
        for signal in signals {
            let name = &model.signals[signal];
            match model.held_place(signal) {
                Some(held) if held < model.diagram.input_signals() => {
                    self.push(Input::Signal(self.selection.inputs.len()), name)?;
                    self.selection.inputs.push(held);
                }
                _ if signal < states => {
                    let help = "name a parameter, an input, a block's output or a definition";
                    return Err(Error::input(
                        format!("`{name}` is a state, and cannot be cut"),
                        help,
                    ));
                }
                _ => {
                    self.push(Input::Cut(self.selection.cuts.len()), name)?;
                    self.selection.cuts.push(signal);
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, input: Input, name: &String) -> Result<()> {
        if self.input_names.contains(name) {
            return Err(Error::input(format!("`{name}` is listed twice"), "keep one"));
        }
        self.inputs.push(input);
        self.input_names.push(name.clone());
        Ok(())
    }

    /// The inputs, as variables of the function that was recorded for the selection.
    pub fn variables(&self, function: &ModelFunction) -> Vec<usize> {
        let parts = &function.parts;
        let variable = |input: &Input| match *input {
            Input::Parameter(place) => parts.parameters[place],
            Input::Signal(place) => parts.rates.len() + self.selection.inputs[place],
            Input::Cut(place) => parts.cuts[place].variable,
        };
        self.inputs.iter().map(variable).collect()
    }
}
