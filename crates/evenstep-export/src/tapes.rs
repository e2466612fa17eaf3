//! Prints tapes as C, with a statement for each operation.

use std::collections::HashMap;
use std::sync::Arc;

use evenstep_core::internal::{Comparison, SlowPath, TWO_OVER_PI};
use evenstep_tape::{
    Circuit, FunctionCode, Instruction, LoopTape, Op, Place, Tape, stores_of, varies,
};

use crate::text::{braces, commented, doubles, has_literal, indented, number, word};

const OF_FORMULAS: [&str; 4] =
    ["const double *fixed", "const double *setting", "const double *argument", "double *result"];
const OF_KERNEL: [&str; 2] = ["const double *fixed", "double *cell"];

/// The C expression for a place.
pub type Places<'a> = &'a dyn Fn(Place) -> String;

/// Gathers a model's functions, each after all that it calls.
#[derive(Default)]
pub struct Printer {
    pub text: String,
    /// The statements that fill the array `fixed` from the array `slot`, and its length so far.
    pub set_up: String,
    pub fixed: usize,
    /// The names of the tables and the loops, by their addresses.
    shared: HashMap<*const (), String>,
    slow_paths: Vec<SlowPath>,
}

impl Printer {
    /// Adds a static function. Each of its `parameters` ends with its name.
    pub fn define(&mut self, remark: &str, name: &str, parameters: &[&str], body: &str) {
        let names = parameters.iter().filter_map(|parameter| parameter.rsplit('*').next());
        let unused = names.filter(|name| !body.contains(&format!("{name}[")));
        let unused = String::from_iter(unused.map(|name| format!("(void){name};\n")));
        self.text += &format!(
            "/* {} */\nstatic void {name}({}) {{\n{}}}\n\n",
            commented(remark),
            parameters.join(", "),
            indented(&(unused + body)),
        );
    }

    /// Adds a tape to the set-up, and returns where its outputs start in `fixed`.
    pub fn add_set_up(&mut self, tape: &Tape) -> usize {
        let first = self.fixed;
        self.fixed += tape.extent().outputs;
        let body = self.statements(tape, &|place| match place {
            Place::Output(index) => format!("fixed[{}]", first + index as usize),
            Place::Input(index) | Place::Cell(index) => format!("slot[{index}]"),
        });
        if !body.is_empty() {
            self.set_up += &format!("{{\n{}}}\n", indented(&body));
        }
        first
    }

    /// Adds a function of the C type `formulas`, and returns its name.
    pub fn formulas(&mut self, remark: &str, name: &str, code: &FunctionCode) -> String {
        let body = match code {
            FunctionCode::Rolled(rolled) => self.rolled(rolled),
            FunctionCode::Straight(routine) => {
                let first = self.add_set_up(&routine.setup);
                self.statements(&routine.body, &|place| match place {
                    Place::Input(index) => format!("argument[{index}]"),
                    Place::Output(index) => format!("result[{index}]"),
                    Place::Cell(cell) => match (cell as usize).checked_sub(routine.first_fixed) {
                        Some(index) => format!("fixed[{}]", first + index),
                        None => format!("setting[{cell}]"),
                    },
                })
            }
        };
        self.define(remark, name, &OF_FORMULAS, &body);
        name.to_owned()
    }

    /// The statements of a `body` that works on so many `cells`, and whose set-up starts at `first_fixed`.
    pub fn pass(
        &mut self,
        body: &Tape,
        cells: usize,
        first_fixed: usize,
        cell: &dyn Fn(usize) -> String,
    ) -> String {
        self.statements(body, &|place| {
            let Place::Cell(index) = place else {
                unreachable!("only a recorded step has columns")
            };
            match (index as usize).checked_sub(cells) {
                Some(fixed) => format!("fixed[{}]", first_fixed + fixed),
                None => cell(index as usize),
            }
        })
    }

    pub fn define_kernel(&mut self, remark: &str, name: &str, body: &str) {
        self.define(remark, name, &OF_KERNEL, body);
    }

    /// The stores come last, since loads see memory as it was when the pass began.
    pub fn statements(&mut self, tape: &Tape, places: Places) -> String {
        let is_needed = needed(tape);
        let mut values = Vec::<String>::new();
        let mut lines = String::new();
        let mut stores = String::new();
        for (call, body) in tape.loops.iter().enumerate() {
            let is_run = |(value, it): (usize, &Instruction)| {
                is_needed[value] && it.op == Op::Loop(call as u32)
            };
            if tape.instructions.iter().enumerate().any(is_run) {
                let cells = body.cells.max(body.pass.extent().cells);
                lines += &format!("double loop{call}[{cells}] = {{0}};\n");
            }
        }
        for (value, instruction) in tape.instructions.iter().enumerate() {
            let argument = |place: usize| values[instruction.arguments()[place] as usize].as_str();
            let name = match instruction.op {
                _ if !is_needed[value] => String::new(),
                Op::Constant(bits) => number(f64::from_bits(bits)),
                Op::Predict => argument(0).to_owned(),
                Op::Search(_) => argument(1).to_owned(),
                Op::Store(place) => {
                    stores += &format!("{} = {};\n", places(place), argument(0));
                    String::new()
                }
                Op::Send { call, cell } => {
                    lines += &format!("loop{call}[{cell}] = {};\n", argument(1));
                    String::new()
                }
                Op::Loop(call) => {
                    lines +=
                        &format!("{}(loop{call});\n", self.repeated(&tape.loops[call as usize]));
                    String::new()
                }
                op => {
                    let expression = match op {
                        Op::Load(place) => places(place),
                        Op::Receive { call, cell } => format!("loop{call}[{cell}]"),
                        Op::Gather(table) => {
                            format!("{}({})", self.table(&tape.tables[table as usize]), argument(0))
                        }
                        Op::CallWhere(routine) => {
                            let [mask, given, old] = [0, 1, 2].map(argument);
                            format!(
                                "has_sign({mask}) ? {} : {old}",
                                self.slow_call(routine, given, old)
                            )
                        }
                        _ => operation(op, &Vec::from_iter((0..op.arity()).map(argument))),
                    };
                    lines += &format!("const double v{value} = {expression};\n");
                    format!("v{value}")
                }
            };
            values.push(name);
        }
        lines + &stores
    }

    /// The name of a function that reads a table, as `table_entry` does.
    fn table(&mut self, table: &Arc<[f64]>) -> String {
        let name = format!("look_up_{}", self.shared.len());
        if let Some(known) = self.shared.get(&table.as_ptr().cast()) {
            return known.clone();
        }
        let (entries, entry) = match table.iter().copied().all(has_literal) {
            true => (doubles("entries", table), "entries[index]"),
            false => {
                let words = braces(table.iter().map(|entry| word(entry.to_bits())));
                (format!("static const uint64_t entries[] = {words};\n"), "of_bits(entries[index])")
            }
        };
        let body = format!(
            "{entries}const uint64_t index = bits_of(word) & {};\nreturn index < {} ? {entry} : 0.0;",
            table.len().next_power_of_two() - 1,
            table.len(),
        );
        self.text += &format!("static double {name}(double word) {{\n{}}}\n\n", indented(&body));
        self.shared.insert(table.as_ptr().cast(), name.clone());
        name
    }

    /// The name of a function that runs a loop to its end.
    fn repeated(&mut self, tape: &Arc<LoopTape>) -> String {
        if let Some(known) = self.shared.get(&Arc::as_ptr(tape).cast()) {
            return known.clone();
        }
        let pass = self.statements(&tape.pass, &|place| {
            let (Place::Cell(cell) | Place::Input(cell) | Place::Output(cell)) = place;
            format!("cell[{cell}]")
        });
        let name = format!("iterate_{}", self.shared.len());
        let body = format!("while (cell[0] != 0.0) {{\n{}}}", indented(&pass));
        self.define("An iteration, such as Newton's method.", &name, &["double *cell"], &body);
        self.shared.insert(Arc::as_ptr(tape).cast(), name.clone());
        name
    }

    fn slow_call(&mut self, routine: SlowPath, argument: &str, value: &str) -> String {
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

/// By instruction, whether some store needs it.
fn needed(tape: &Tape) -> Vec<bool> {
    let mut is_needed = vec![false; tape.instructions.len()];
    for (value, instruction) in tape.instructions.iter().enumerate().rev() {
        let read = match instruction.op {
            Op::Store(_) => {
                is_needed[value] = true;
                instruction.arguments()
            }
            _ if !is_needed[value] => continue,
            // Only the emitter looks at the value that is searched for.
            Op::Search(_) => &instruction.arguments()[1..],
            _ => instruction.arguments(),
        };
        read.iter().for_each(|&argument| is_needed[argument as usize] = true);
    }
    is_needed
}

/// As [`Op::define`] has it.
fn operation(op: Op, arguments: &[&str]) -> String {
    let call = |function: &str| format!("{function}({})", arguments.join(", "));
    let infix = |operator: &str| arguments.join(&format!(" {operator} "));
    match op {
        Op::Add => infix("+"),
        Op::Sub => infix("-"),
        Op::Mul => infix("*"),
        Op::Div => infix("/"),
        Op::Sqrt => call("root_of"),
        Op::Floor => call("floor_of"),
        Op::Lesser => call("lesser"),
        Op::Greater => call("greater"),
        Op::And => call("bit_and"),
        Op::Or => call("bit_or"),
        Op::Xor => call("bit_xor"),
        Op::AddWords => call("add_words"),
        Op::MultiplyHalves => call("multiply_halves"),
        Op::Select => call("choose"),
        Op::ShiftLeft(bits) => format!("shift_left({}, {bits})", arguments[0]),
        Op::ShiftRight(bits) => format!("shift_right({}, {bits})", arguments[0]),
        Op::Compare(Comparison::Less) => format!("mask({})", infix("<")),
        Op::Compare(Comparison::LessOrEqual) => format!("mask({})", infix("<=")),
        Op::Compare(Comparison::Equal) => format!("mask({})", infix("==")),
        Op::Compare(Comparison::Unordered) => {
            format!("mask(is_nan({}) || is_nan({}))", arguments[0], arguments[1])
        }
        Op::MulAdd { negate_product, negate_addend } => {
            let [first, last] =
                [negate_product, negate_addend].map(|is_negated| if is_negated { "-" } else { "" });
            format!("fused({first}{}, {}, {last}{})", arguments[0], arguments[1], arguments[2])
        }
        _ => unreachable!("{op:?} is no formula of its arguments"),
    }
}
