//! The `.h` file: all that a C or C++ program sees of a model.

use crate::source::Sizes;
use crate::text::{MARK, commented, field_names, indented};
use crate::{Precision, Subject};

/// The names in C of what a program gives and reads.
pub struct Fields {
    pub parameters: Vec<String>,
    pub inputs: Vec<String>,
    /// Without the time, which comes before them.
    pub outputs: Vec<String>,
}

impl Fields {
    pub fn of(subject: &Subject) -> Fields {
        let outputs = ["t"].into_iter().chain(subject.outputs.iter().map(String::as_str));
        Fields {
            parameters: field_names(subject.parameters.iter().map(|it| it.name.as_str())),
            inputs: field_names(subject.inputs.iter().map(|it| it.name.as_str())),
            outputs: field_names(outputs).split_off(1),
        }
    }
}

/// A field's line, with the model's own name if that differs.
fn declaration(field: &str, name: &str, is_sample: bool) -> String {
    let remarks =
        [(field != name).then(|| commented(name)), is_sample.then(|| "a sample".to_owned())];
    match Vec::from_iter(remarks.into_iter().flatten()).join(", ").as_str() {
        "" => format!("double {field};\n"),
        remark => format!("double {field}; /* {remark} */\n"),
    }
}

fn members(lines: impl Iterator<Item = String>) -> String {
    match String::from_iter(lines).as_str() {
        "" => "    double none; /* C has no empty structs. */\n".to_owned(),
        lines => indented(lines),
    }
}

pub fn print(subject: &Subject, sizes: &Sizes) -> String {
    let fields = Fields::of(subject);
    let parameters = fields.parameters.iter().zip(&subject.parameters);
    let inputs = fields.inputs.iter().zip(&subject.inputs);
    let outputs = fields.outputs.iter().zip(&subject.outputs);
    let lines = subject
        .description
        .iter()
        .map(|line| format!("\n * {}", commented(line)).trim_end().to_owned());
    format!(
        include_str!("c/header.template"),
        mark = MARK,
        description = String::from_iter(lines),
        name = subject.prefix(),
        NAME = subject.prefix().to_uppercase(),
        dt = subject.step_length(),
        parameters = members(parameters.map(|(field, it)| declaration(field, &it.name, false))),
        inputs =
            members(inputs.map(|(field, it)| declaration(field, &it.name, subject.is_sample(it)))),
        outputs = indented(&String::from_iter(
            outputs.map(|(field, name)| declaration(field, name, false))
        )),
        cells = sizes.cells,
        fixed = sizes.fixed,
        memory = sizes.memory,
        integers = sizes.integers,
    )
}

/// The bytes in the struct that holds one run, where whole numbers of 64 bits are aligned to that.
pub fn model_size(subject: &Subject, sizes: &Sizes) -> usize {
    let whole = size_of::<u64>();
    let number =
        if subject.precision == Precision::Single { size_of::<f32>() } else { size_of::<f64>() };
    let public =
        subject.parameters.len().max(1) + subject.inputs.len().max(1) + 1 + subject.outputs.len();
    let private = sizes.cells + sizes.fixed + sizes.memory;
    let padded = |count: usize| (count * number).next_multiple_of(whole);
    padded(public) + padded(private) + whole * (1 + sizes.integers)
}
