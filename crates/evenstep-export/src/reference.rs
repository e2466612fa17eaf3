//! The `_test.c` file, which repeats a run and compares its bits.

use crate::Subject;
use crate::header::Fields;
use crate::text::{MARK, braces, indented, number, structs, word};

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

/// A run that Evenstep made. A *row* is the time, the outputs, and the states in the order of their cells.
/// The checksum takes one in at tick 0, at each multiple of `every`, and once more at the end of each leg.
pub struct Reference {
    pub every: u64,
    pub legs: Vec<Leg>,
}

/// Some steps with the same inputs.
pub struct Leg {
    /// The tick at which it ends.
    pub end: u64,
    pub inputs: Vec<f64>,
    pub checksum: Checksum,
}

impl Subject<'_> {
    pub fn test_program(&self, reference: &Reference) -> String {
        let fields = Fields::of(self);
        let leg = |leg: &Leg| {
            let inputs = braces(leg.inputs.iter().map(|input| word(input.to_bits())));
            braces([leg.end.to_string(), inputs, word(leg.checksum.0)])
        };
        let add = |value: &str| format!("checksum = with_value(checksum, model->{value});\n");
        let outputs = fields.outputs.iter().map(|field| add(&format!("outputs.{field}")));
        let mut row = add("outputs.t") + &String::from_iter(outputs);
        row += &format!(
            "for (int i = 0; i < {}; i++) {}",
            self.program.layout.states.len(),
            add("state.cells[i]")
        );
        let parameters = self.parameters.iter().zip(&fields.parameters);
        let parameters = parameters
            .map(|(it, field)| format!("model->parameters.{field} = {};\n", number(it.default)));
        let inputs = fields.inputs.iter().enumerate();
        let inputs = inputs.map(|(place, field)| {
            format!("model->inputs.{field} = of_bits(leg->inputs[{place}]);\n")
        });
        format!(
            include_str!("c/test.template"),
            mark = MARK,
            stem = self.stem,
            name = self.prefix(),
            NAME = self.prefix().to_uppercase(),
            input_room = self.inputs.len().max(1),
            legs = structs("leg", "LEGS", reference.legs.iter().map(leg)),
            multiplier = word(MULTIPLIER),
            row = indented(&row),
            parameters = indented(&String::from_iter(parameters)),
            inputs = indented(&indented(&String::from_iter(inputs))),
            every = reference.every,
        )
    }
}
