//! The one file of an FMU that is compiled. It includes the model's C, and adds the standard's functions.

use evenstep_fmi::Version;

use super::variables::{Interface, Role};
use crate::Subject;
use crate::header::Fields;
use crate::text::{MARK, braces, constants, structs};

pub fn file_name(identifier: &str) -> String {
    format!("{identifier}_fmi.c")
}

pub fn print(subject: &Subject, version: Version, interface: &Interface, token: &str) -> String {
    let parts: [&str; _] = [
        &format!("{MARK} Compile this file alone, as a shared library. */\n"),
        include_str!("c/host.c"),
        &format!("#include \"{}.c\"\n", subject.stem),
        include_str!("c/variables.c"),
        &tables(subject, version, interface, token),
        if interface.has_exchange {
            include_str!("c/exchange.c")
        } else {
            include_str!("c/no_exchange.c")
        },
        include_str!("c/instance.c"),
        include_str!("c/saving.c"),
        include_str!("c/continuous.c"),
        include_str!("c/functions.c"),
        match version {
            Version::Two => include_str!("c/fmi2.c"),
            Version::Three => include_str!("c/fmi3.c"),
        },
    ];
    parts.join("\n")
}

fn tables(subject: &Subject, version: Version, interface: &Interface, token: &str) -> String {
    let fields = Fields::of(subject);
    let offset = |group: &str, field: &str| format!("offsetof(model_type, {group}.{field})");
    let variables = interface.variables.iter().map(|variable| match variable.role {
        Role::Time => "{OF_TIME, 0}".to_owned(),
        Role::Parameter(place) => {
            format!("{{OF_PARAMETER, {}}}", offset("parameters", &fields.parameters[place]))
        }
        Role::Calculated(slot) | Role::Constant(slot) => format!("{{OF_SLOT, {slot}}}"),
        Role::Input(place) => format!("{{OF_INPUT, {place}}}"),
        // In model exchange, a host may set it.
        Role::Output { is_state: true, .. } if interface.has_exchange => {
            let cell = subject.cell_names.iter().position(|name| *name == variable.name);
            format!("{{OF_STATE, {}}}", cell.expect("a state has a cell"))
        }
        Role::Output { place, .. } => {
            format!("{{OF_OUTPUT, {}}}", offset("outputs", &fields.outputs[place]))
        }
        Role::State { cell } => format!("{{OF_STATE, {cell}}}"),
        Role::Derivative { cell, .. } => format!("{{OF_DERIVATIVE, {cell}}}"),
        Role::Indicator(place) => format!("{{OF_INDICATOR, {place}}}"),
    });
    let inputs = subject.inputs.iter().zip(&fields.inputs).map(|(port, field)| {
        let cadence = subject.cadence_of(port);
        let is_sample = u8::from(subject.is_sample(port));
        braces([
            offset("inputs", field),
            format!("{:?}", port.default),
            is_sample.to_string(),
            cadence.period.to_string(),
            cadence.phase.to_string(),
        ])
    });
    // C has no empty tables.
    let inputs = inputs.chain(subject.inputs.is_empty().then(|| "{0, 0.0, 0, 1, 0}".to_owned()));
    let counts = constants([
        ("INPUT_COUNT", subject.inputs.len()),
        ("INPUT_ROOM", subject.inputs.len().max(1)),
        ("STATE_COUNT", interface.states),
        ("STATE_ROOM", interface.states.max(1)),
        ("INDICATOR_COUNT", interface.indicators),
        ("INDICATOR_ROOM", interface.indicators.max(1)),
        ("SLOT_COUNT", subject.slots.extent().outputs),
    ]);
    format!(
        "#define EVENSTEP_FMI {}\n#define EVENSTEP_HAS_EXCHANGE {}\n{counts}\
         static const char TOKEN[] = \"{token}\";\nstatic const double STEP_LENGTH = {:?};\n\n{}{}",
        version.number(),
        u8::from(interface.has_exchange),
        subject.step_length(),
        structs("variable", "VARIABLES", variables),
        structs("input", "INPUTS", inputs),
    )
}
