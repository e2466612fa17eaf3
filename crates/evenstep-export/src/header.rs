//! The `.h` file: all that a C or C++ program sees of a model.

use crate::source::Sizes;
use crate::text::{MARK, commented, field_names, indented};
use crate::{Setting, Subject};

/// The names in C of what a program gives and reads.
pub struct Fields {
    pub parameters: Vec<String>,
    pub inputs: Vec<String>,
    /// Without the time, which comes before them.
    pub outputs: Vec<String>,
}

fn names_of(settings: &[Setting]) -> impl Iterator<Item = &str> {
    settings.iter().map(|setting| setting.name.as_str())
}

impl Fields {
    pub fn of(subject: &Subject) -> Fields {
        let outputs = ["t"].into_iter().chain(subject.outputs.iter().map(String::as_str));
        Fields {
            parameters: field_names(names_of(&subject.parameters)),
            inputs: field_names(names_of(&subject.inputs)),
            outputs: field_names(outputs).split_off(1),
        }
    }
}

/// A line for each field, with the model's own name beside any that differs.
fn declarations<'a>(fields: &[String], names: impl Iterator<Item = &'a str>) -> String {
    let line = |(field, name): (&String, &str)| match field == name {
        true => format!("double {field};\n"),
        false => format!("double {field}; /* {} */\n", commented(name)),
    };
    indented(&String::from_iter(fields.iter().zip(names).map(line)))
}

pub fn print(subject: &Subject, sizes: &Sizes) -> String {
    let fields = Fields::of(subject);
    let given = |fields: &[String], settings: &[Setting]| match settings {
        [] => "    double none; /* C has no empty structs. */\n".to_owned(),
        _ => declarations(fields, names_of(settings)),
    };
    let lines = subject
        .description
        .iter()
        .map(|line| format!("\n * {}", commented(line)).trim_end().to_owned());
    let [cells, fixed, delayed, filters] = sizes.lengths().map(|length| length.max(1));
    format!(
        include_str!("c/header.template"),
        mark = MARK,
        description = String::from_iter(lines),
        name = subject.prefix(),
        NAME = subject.prefix().to_uppercase(),
        dt = subject.program.clock.dt().to_f64(),
        parameters = given(&fields.parameters, &subject.parameters),
        inputs = given(&fields.inputs, &subject.inputs),
        outputs = declarations(&fields.outputs, subject.outputs.iter().map(String::as_str)),
        cells = cells,
        fixed = fixed,
        delayed = delayed,
        filters = filters,
    )
}
