//! The variables of an FMU. Each one's place in the list is its value reference.

use std::collections::HashMap;

use super::{Access, Outline};
use crate::Subject;
use crate::plant::routines_of;

pub struct Interface {
    pub variables: Vec<Variable>,
    pub has_exchange: bool,
    /// These two are 0 without model exchange.
    pub states: usize,
    pub indicators: usize,
}

pub struct Variable {
    pub name: String,
    pub role: Role,
    pub start: Option<f64>,
}

/// Each number is a place in the subject's list of that kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Time,
    Parameter(usize),
    /// These two go by slot.
    Calculated(usize),
    Constant(usize),
    Input(usize),
    /// If it is a state, no input changes it at once.
    Output {
        place: usize,
        is_state: bool,
    },
    /// One that is no output.
    State {
        cell: usize,
    },
    Derivative {
        cell: usize,
        of_variable: usize,
    },
    Indicator(usize),
}

impl Interface {
    pub fn of(subject: &Subject, outline: &Outline) -> Interface {
        let variable = |name: &str, role, start| Variable { name: name.to_owned(), role, start };
        let mut variables = vec![variable("t", Role::Time, None)];
        for (place, parameter) in subject.parameters.iter().enumerate() {
            variables.push(variable(
                &parameter.name,
                Role::Parameter(place),
                Some(parameter.default),
            ));
        }
        for (slot, (name, &(value, access))) in
            subject.slot_names.iter().zip(&outline.parameters).enumerate()
        {
            variables.extend(match access {
                Access::Given => None,
                Access::Calculated => Some(variable(name, Role::Calculated(slot), None)),
                Access::BuiltIn => Some(variable(name, Role::Constant(slot), Some(value))),
            });
        }
        for (place, port) in subject.inputs.iter().enumerate() {
            variables.push(variable(&port.name, Role::Input(place), Some(port.default)));
        }

        // A host can read an input, so one that is recorded is no output too.
        let states = &subject.cell_names[..subject.program.layout.states.len()];
        let mut shown = HashMap::new();
        for (place, name) in subject.outputs.iter().enumerate() {
            if subject.inputs.iter().all(|port| port.name != *name) {
                shown.insert(name, variables.len());
                variables.push(variable(
                    name,
                    Role::Output { place, is_state: states.contains(name) },
                    None,
                ));
            }
        }
        if !outline.is_continuous || states.is_empty() {
            return Interface { variables, has_exchange: false, states: 0, indicators: 0 };
        }

        for (cell, name) in states.iter().enumerate() {
            let of_variable = shown.get(name).copied().unwrap_or_else(|| {
                variables.push(variable(name, Role::State { cell }, None));
                variables.len() - 1
            });
            variables.push(variable(
                &format!("der({name})"),
                Role::Derivative { cell, of_variable },
                None,
            ));
        }
        let events = subject.subsystems().into_iter().flat_map(|it| &routines_of(it).events);
        let indicators = events.map(|events| events.logic.crossings.len() + 1).sum();
        variables.extend(
            (0..indicators)
                .map(|it| variable(&format!("indicator({it})"), Role::Indicator(it), None)),
        );
        Interface { variables, has_exchange: true, states: states.len(), indicators }
    }
}
