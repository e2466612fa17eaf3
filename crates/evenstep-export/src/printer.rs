//! Gathers a model's C functions, each after all that it calls, and lays out the memory that they use.

use std::collections::HashMap;

use evenstep_core::internal::{Call, SlowPath};
use evenstep_diagnostics::{Error, Result};
use evenstep_tape::{FunctionCode, Op, Place, Tape};

use crate::Precision;
use crate::text::{braces, commented, identifier, indented};

const OF_FORMULAS: [&str; 4] =
    ["const double *fixed", "const double *setting", "const double *argument", "double *result"];
const OF_KERNEL: [&str; 2] = ["const double *fixed", "double *cell"];
/// The most numbers in a run's `memory`, and in its `integers`.
const MAX_MEMORY: usize = 1 << 24;
/// A ring's integers start with the place of its first row, and the number of rows.
const RING_HEAD: usize = 2;

pub struct Printer {
    pub precision: Precision,
    pub text: String,
    /// The statements that fill the array `fixed` from the array `slot`.
    pub set_up: String,
    /// The lengths so far of those arrays in a run.
    pub fixed: usize,
    pub memory: usize,
    pub integers: usize,
    /// What the model calls some places, such as `fixed[3]`. A value that is loaded from one takes its name.
    pub names: HashMap<String, String>,
    /// The functions for the tables and the loops, by their addresses.
    pub shared: HashMap<*const (), String>,
    /// Those that have been printed.
    pub calls: Vec<Call>,
    pub slow_paths: Vec<SlowPath>,
}

impl Printer {
    pub fn new(precision: Precision, slot_names: &[String]) -> Printer {
        let named = slot_names.iter().enumerate();
        Printer {
            precision,
            text: String::new(),
            set_up: String::new(),
            fixed: 0,
            memory: 0,
            integers: 0,
            names: named.map(|(slot, name)| (format!("slot[{slot}]"), identifier(name))).collect(),
            shared: HashMap::new(),
            calls: Vec::new(),
            slow_paths: Vec::new(),
        }
    }

    /// Gives the first elements of an `array` these names, in place of any that it had.
    pub fn name_elements<'n>(&mut self, array: &str, names: impl IntoIterator<Item = &'n String>) {
        self.names.retain(|place, _| place.split('[').next() != Some(array));
        let named = names.into_iter().enumerate();
        self.names
            .extend(named.map(|(index, name)| (format!("{array}[{index}]"), identifier(name))));
    }

    /// Takes so many numbers of a run's memory, and returns where they start.
    pub fn allocate(&mut self, count: usize) -> usize {
        let first = self.memory;
        self.memory = first.saturating_add(count);
        first
    }

    pub fn allocate_integers(&mut self, count: usize) -> usize {
        let first = self.integers;
        self.integers = first.saturating_add(count);
        first
    }

    /// Takes the room for a `struct ring`, and returns what initialises it.
    pub fn ring(&mut self, capacity: usize, keys: usize, width: usize) -> String {
        let integers =
            self.allocate_integers(capacity.saturating_mul(keys).saturating_add(RING_HEAD));
        let memory = self.allocate(capacity.saturating_mul(width));
        braces([capacity, integers, keys, memory, width].map(|it| it.to_string()))
    }

    pub fn check_memory(&self) -> Result<()> {
        match self.memory.max(self.integers) <= MAX_MEMORY {
            true => Ok(()),
            false => Err(Error::input(
                format!("an exported model remembers at most {MAX_MEMORY} numbers of its past"),
                "shorten its delays, its lags or its filters' `history`, or lengthen the step",
            )),
        }
    }

    /// Adds a static function. Each of its `parameters` ends with its name.
    pub fn define(&mut self, remark: &str, name: &str, parameters: &[&str], body: &str) {
        self.define_returning("void", remark, name, parameters, body);
    }

    pub fn define_returning(
        &mut self,
        kind: &str,
        remark: &str,
        name: &str,
        parameters: &[&str],
        body: &str,
    ) {
        let names = parameters.iter().filter_map(|parameter| parameter.rsplit(['*', ' ']).next());
        let is_read =
            |name: &&str| ["[", "->"].iter().any(|after| body.contains(&format!("{name}{after}")));
        let unread = String::from_iter(
            names.filter(|name| !is_read(name)).map(|name| format!("(void){name};\n")),
        );
        self.text += &format!(
            "/* {} */\nEVENSTEP_HELPER {kind} {name}({}) {{\n{}}}\n\n",
            commented(remark),
            parameters.join(", "),
            indented(&(unread + body)),
        );
    }

    /// Adds a tape to the set-up, and returns where its outputs start in `fixed`.
    pub fn add_set_up(&mut self, tape: &Tape) -> usize {
        let first = self.fixed;
        self.fixed += tape.extent().outputs;
        let place = |place: Place| match place {
            Place::Output(index) => format!("fixed[{}]", first + index as usize),
            Place::Input(index) | Place::Cell(index) => format!("slot[{index}]"),
        };
        // A parameter that is only copied keeps its name.
        for instruction in &tape.instructions {
            if let Op::Store(to) = instruction.op
                && let Op::Load(from) = tape.instructions[instruction.arguments()[0] as usize].op
                && let Some(name) = self.names.get(&place(from))
            {
                self.names.insert(place(to), name.clone());
            }
        }
        let body = self.statements(tape, &place);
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

    /// Adds a function for a `body` that works on so many `cells`, and whose set-up starts at `first_fixed`.
    pub fn kernel(
        &mut self,
        remark: &str,
        name: &str,
        body: &Tape,
        cells: usize,
        first_fixed: usize,
    ) {
        let statements = self.statements(body, &|place| {
            let Place::Cell(index) = place else {
                unreachable!("only a recorded step has columns")
            };
            match (index as usize).checked_sub(cells) {
                Some(fixed) => format!("fixed[{}]", first_fixed + fixed),
                None => format!("cell[{index}]"),
            }
        });
        self.define(remark, name, &OF_KERNEL, &statements);
    }
}
