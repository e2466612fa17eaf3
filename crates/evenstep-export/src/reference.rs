//! The `_test.c` file, which repeats a run and compares its bits.

use crate::header::Fields;
use crate::text::{MARK, braces, indented, number, structs, word};
use crate::{Precision, Subject};

/// 2⁶⁴ over the golden ratio. It is odd, so no two checksums become one.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Of a list of numbers. A change to any one of them changes it.
#[derive(Clone, Copy, Default)]
pub struct Checksum(u64);

impl Checksum {
    pub fn add(&mut self, value: f64) {
        let bits = if value.is_nan() { f64::NAN } else { value }.to_bits();
        let product = (self.0 ^ bits).wrapping_mul(MULTIPLIER);
        self.0 = product ^ product >> 32;
    }
}

/// A run that Evenstep made. A *row* is the time, the outputs, and any plant's states in the order of their
/// cells. The checksum takes one in at each multiple of `every` after tick 0, and once more at the end of each leg.
pub struct Reference {
    pub every: u64,
    /// The first is the start, and ends at tick 0.
    pub legs: Vec<Leg>,
}

/// Some steps, before the first of which the inputs are set.
pub struct Leg {
    /// The tick at which it ends.
    pub end: u64,
    pub inputs: Vec<f64>,
    /// These two are as it ends.
    pub outputs: Vec<f64>,
    pub checksum: Checksum,
}

impl Subject<'_> {
    pub fn test_program(&self, reference: &Reference) -> String {
        let fields = Fields::of(self);
        let is_single = self.precision == Precision::Single;
        let words = |values: &[f64]| braces(values.iter().map(|value| word(value.to_bits())));
        let leg = |leg: &Leg| {
            let expected =
                if is_single { words(&leg.outputs) } else { braces([word(leg.checksum.0)]) };
            braces([leg.end.to_string(), words(&leg.inputs), expected])
        };
        let parameters = self.parameters.iter().zip(&fields.parameters);
        let parameters = parameters
            .map(|(it, field)| format!("model->parameters.{field} = {};\n", number(it.default)));
        let inputs = fields.inputs.iter().enumerate();
        let inputs = inputs.map(|(place, field)| {
            format!("model->inputs.{field} = (double)of_bits(leg->inputs[{place}]);\n")
        });
        let opening = format!(
            include_str!("c/test.template"),
            mark = MARK,
            purpose = match is_single {
                true =>
                    "Repeats a run that Evenstep made in doubles, and prints the largest departure from it.",
                false =>
                    "Repeats a run that Evenstep made, and exits with 0 only if it has the same bits.",
            },
            stem = self.stem,
            name = self.prefix(),
            input_room = self.inputs.len().max(1),
            expected_room = if is_single { self.outputs.len().max(1) } else { 1 },
            legs = structs("leg", "LEGS", reference.legs.iter().map(leg)),
            parameters = self.in_precision(indented(&String::from_iter(parameters))),
            inputs = self.in_precision(indented(&String::from_iter(inputs))),
        );
        opening
            + &if is_single { self.measuring(&fields) } else { self.comparing(&fields, reference) }
    }

    /// The rest of a test in doubles.
    fn comparing(&self, fields: &Fields, reference: &Reference) -> String {
        let add = |value: &str| format!("checksum = with_value(checksum, model->{value});\n");
        let outputs = fields.outputs.iter().map(|field| add(&format!("outputs.{field}")));
        let mut row = add("outputs.t") + &String::from_iter(outputs);
        if self.has_plant {
            row += &format!(
                "for (int i = 0; i < {}; i++) {}",
                self.program.layout.states.len(),
                add("state.cells[i]")
            );
        }
        format!(
            include_str!("c/test_double.template"),
            stride = self.stride(),
            name = self.prefix(),
            NAME = self.prefix().to_uppercase(),
            multiplier = word(MULTIPLIER),
            row = indented(&row),
            every = reference.every,
        )
    }

    /// The rest of a test in floats.
    fn measuring(&self, fields: &Fields) -> String {
        format!(
            include_str!("c/test_single.template"),
            stride = self.stride(),
            name = self.prefix(),
            NAME = self.prefix().to_uppercase(),
            expected_room = self.outputs.len().max(1),
            names = braces(fields.outputs.iter().map(|field| format!("\"{field}\""))),
            found = braces(fields.outputs.iter().map(|field| format!("model->outputs.{field}"))),
        )
    }
}
