//! The elementary functions and the draws of noise, as C functions. In doubles, each is printed from
//! the core's own formula. In floats, `c/single_functions.c` has them.

use evenstep_core::internal::{Call, SlowPath, TWO_OVER_PI};
use evenstep_tape::{Circuit, Place, Tape, stores_of, varies};

use crate::Precision;
use crate::printer::Printer;
use crate::text::{braces, indented, word};

/// Its inputs are the function's arguments, and its output is the value.
pub fn tape_of(function: Call) -> Tape {
    let circuit = Circuit::default();
    let arguments = circuit.load_all(Place::Input, 3, varies::WITH_STATE);
    let result = function.written_out([arguments[0], arguments[1], arguments[2]]);
    circuit.tape(&stores_of(Place::Output, &[result]))
}

impl Printer {
    /// Its name. It is printed the first time.
    pub fn function(&mut self, function: Call) -> String {
        let name = match function {
            Call::Elementary(function) => format!("{function:?}_of").to_lowercase(),
            _ => format!("{function:?}_of").to_lowercase(),
        };
        if self.precision == Precision::Single || self.calls.contains(&function) {
            return name;
        }
        self.calls.push(function);
        let (parameters, arguments) = match function.arity() {
            1 => ("double x", ["x"; 3]),
            2 => ("double x, double y", ["x", "y", "y"]),
            _ => (
                "double seed, uint64_t stream, double sample",
                ["seed", "of_bits(stream)", "sample"],
            ),
        };
        let body = self.statements(&tape_of(function), &|place| match place {
            Place::Input(argument) => arguments[argument as usize].to_owned(),
            _ => "const double result".to_owned(),
        });
        self.text += &format!(
            "static double {name}({parameters}) {{\n{}}}\n\n",
            indented(&(body + "return result;"))
        );
        name
    }

    /// The call that stands in for `value`, where an `argument` is too large for the usual formula.
    pub fn slow_call(&mut self, routine: SlowPath, argument: &str, value: &str) -> String {
        if routine == SlowPath::Remainder {
            return format!("truncated_remainder({value}, {argument})");
        }
        let name = format!("{routine:?}_of_huge_angle").to_lowercase();
        if self.slow_paths.is_empty() {
            let words = braces(TWO_OVER_PI.map(word));
            self.text += &format!("static const uint64_t TWO_OVER_PI[] = {words};\n\n");
            self.text += concat!(include_str!("c/angles.c"), "\n");
        }
        if !self.slow_paths.contains(&routine) {
            self.slow_paths.push(routine);
            let circuit = Circuit::default();
            let parts = circuit.load_all(Place::Input, 4, varies::WITH_STATE);
            let result = routine.of_reduced(parts[0], [parts[1], parts[2]], parts[3]);
            let body =
                self.statements(&circuit.tape(&stores_of(Place::Output, &[result])), &|place| {
                    if let Place::Input(part) = place {
                        format!("parts[{part}]")
                    } else {
                        "const double result".to_owned()
                    }
                });
            let body = format!(
                "double parts[4];\nif (!reduce_angle(angle, parts)) return of_bits(EVENSTEP_NAN);\n{body}return result;"
            );
            self.text +=
                &format!("static double {name}(double angle) {{\n{}}}\n\n", indented(&body));
        }
        format!("{name}({argument})")
    }
}
