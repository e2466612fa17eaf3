//! Prints tapes as C, with a statement for each operation.

use std::sync::Arc;

use evenstep_core::internal::{Call, Comparison, INTEGER_OFFSET};
use evenstep_equations::SOLVE_ROUNDING;
use evenstep_tape::{Instruction, LoopTape, Op, Place, Tape};

use crate::Precision;
use crate::printer::Printer;
use crate::text::{braces, commented, doubles, has_literal, indented, number, word};

const SIGN: u64 = 1 << 63;
/// A tape with more multiply-adds than this uses `fused_by_call`.
const MAX_INLINED_FUSIONS: usize = 200;

/// The C expression for a place.
pub type Places<'a> = &'a dyn Fn(Place) -> String;

/// The arguments of one instruction of a tape.
struct Operands<'a> {
    tape: &'a Tape,
    instruction: &'a Instruction,
    /// By earlier instruction, the name or the literal that stands for its value in C.
    values: &'a [String],
}

impl<'a> Operands<'a> {
    fn text(&self, place: usize) -> &'a str {
        &self.values[self.instruction.arguments()[place] as usize]
    }

    /// Its bits, if it is a constant.
    fn constant(&self, place: usize) -> Option<u64> {
        let value = self.instruction.arguments()[place] as usize;
        match self.tape.instructions[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }
}

impl Printer {
    /// The stores come last, since loads see memory as it was when the pass began.
    pub fn statements(&mut self, tape: &Tape, places: Places) -> String {
        let is_needed = needed(tape);
        let is_index = indices(tape);
        let fusions = tape.instructions.iter().filter(|it| matches!(it.op, Op::MulAdd { .. }));
        let is_long = self.precision == Precision::Double && fusions.count() > MAX_INLINED_FUSIONS;
        let fused = if is_long { "fused_by_call" } else { "fused" };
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
            let operands = Operands { tape, instruction, values: &values };
            let argument = |place: usize| operands.text(place);
            let name = match instruction.op {
                _ if !is_needed[value] => String::new(),
                Op::Constant(bits) => number(f64::from_bits(bits)),
                Op::Predict => argument(0).to_owned(),
                Op::Search(_) => argument(1).to_owned(),
                Op::Store(place) => {
                    let place = places(place);
                    let name =
                        self.names.get(&place).map(|name| format!(" /* {} */", commented(name)));
                    stores += &format!("{place} = {};{}\n", argument(0), name.unwrap_or_default());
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
                _ => {
                    let expression = self.expression(&operands, is_index[value], fused, places);
                    let own = self.names.get(&expression).map(|name| format!("{name}_{value}"));
                    let name = own.unwrap_or_else(|| format!("v{value}"));
                    lines += &format!("const double {name} = {expression};\n");
                    name
                }
            };
            values.push(name);
        }
        lines + &stores
    }

    /// The C expression for an instruction's value. `is_index` says that a table is read at it, and
    /// `fused` names the function for a multiply-add.
    fn expression(
        &mut self,
        operands: &Operands,
        is_index: bool,
        fused: &str,
        places: Places,
    ) -> String {
        let tape = operands.tape;
        let op = operands.instruction.op;
        let argument = |place: usize| operands.text(place);
        let constant = |place: usize| operands.constant(place);
        match op {
            Op::Xor if constant(1) == Some(SIGN) => format!("-{}", argument(0)),
            Op::And if constant(1) == Some(!SIGN) => {
                format!("size_of({})", argument(0))
            }
            Op::Add | Op::Sub if is_index => {
                let term = |place| constant(place).map_or(argument(place).to_owned(), index_offset);
                operation(op, &[&term(0), &term(1)])
            }
            Op::Call(function @ (Call::Normal | Call::Uniform)) => {
                let stream = word(constant(1).expect("a stream is a constant"));
                format!("{}({}, {stream}, {})", self.function(function), argument(0), argument(2))
            }
            Op::Call(function) => {
                let arguments = Vec::from_iter((0..op.arity()).map(argument));
                format!("{}({})", self.function(function), arguments.join(", "))
            }
            Op::MulAdd { negate_product, negate_addend } => {
                let [first, last] = [negate_product, negate_addend]
                    .map(|is_negated| if is_negated { "-" } else { "" });
                let [a, b, c] = [0, 1, 2].map(argument);
                format!("{fused}({first}{a}, {b}, {last}{c})")
            }
            Op::Load(place) => places(place),
            Op::Receive { call, cell } => format!("loop{call}[{cell}]"),
            Op::Gather(table) => {
                format!("{}({})", self.table(&tape.tables[table as usize]), argument(0))
            }
            Op::CallWhere(routine) => {
                let [mask, given, old] = [0, 1, 2].map(argument);
                format!("has_sign({mask}) ? {} : {old}", self.slow_call(routine, given, old))
            }
            _ => operation(op, &Vec::from_iter((0..op.arity()).map(argument))),
        }
    }

    /// The name of a function that reads a table, as `table_entry` does.
    fn table(&mut self, table: &Arc<[f64]>) -> String {
        let name = format!("table{}", self.shared.len());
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
            format!("own[{cell}]")
        });
        // In this form, the tolerance of `solve` follows the precision.
        let pass = pass.replace(
            &number(SOLVE_ROUNDING),
            &format!("({:?} * DBL_EPSILON)", SOLVE_ROUNDING / f64::EPSILON),
        );
        let name = format!("iteration{}", self.shared.len());
        let body = format!("while (own[0] != 0.0) {{\n{}}}", indented(&pass));
        self.define("An iteration, such as Newton's method.", &name, &["double *own"], &body);
        self.shared.insert(Arc::as_ptr(tape).cast(), name.clone());
        name
    }
}

/// By instruction, whether it is the word that a table is read at.
fn indices(tape: &Tape) -> Vec<bool> {
    let mut is_index = vec![false; tape.instructions.len()];
    let reads = tape.instructions.iter().filter(|it| matches!(it.op, Op::Gather(_)));
    reads.for_each(|read| is_index[read.arguments()[0] as usize] = true);
    is_index
}

/// The constant that moves an index to the low bits of a word, in a form that follows the precision.
fn index_offset(bits: u64) -> String {
    format!("(EVENSTEP_INTEGER_OFFSET + {})", number(f64::from_bits(bits) - INTEGER_OFFSET))
}

/// By instruction, whether some store needs it.
pub fn needed(tape: &Tape) -> Vec<bool> {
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
            // A literal is no NaN.
            let is_literal = |argument: &str| {
                argument.starts_with(|first: char| first == '(' || first.is_ascii_digit())
            };
            let mut tests = Vec::from_iter(
                arguments.iter().filter(|it| !is_literal(it)).map(|it| format!("is_nan({it})")),
            );
            tests.dedup();
            format!("mask({})", tests.join(" || "))
        }
        _ => unreachable!("{op:?} is no formula of its arguments"),
    }
}
