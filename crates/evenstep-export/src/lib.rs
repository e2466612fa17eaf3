//! Prints a [`Program`] as C99 that needs no library, and has the bits of a run.
//!
//! The model's arithmetic comes from its tapes. The loops around those are the files in `c/`, which
//! repeat the runtime's scalar path for a single run. A change to one side needs the same change to the
//! other, and the tests of `evenstep export` hold the two to the same bits.
//!
//! | Module | Its job | Its C repeats |
//! |---|---|---|
//! | `text` | Names, comments and numbers | |
//! | `tapes`, `rolled` | Formulas as C functions | The interpreter, and the core's `fma` and `slow_path` |
//! | `method` | The method's loop and its table | The core's `stepping` |
//! | `plant`, `events` | The tables that describe the plant | The runtime's `plant` |
//! | `filters` | Those of Kalman filters | The runtime's `filter` |
//! | `schedule`, `source`, `header` | The tick, and the two files | The runtime's `instance` |
//! | `reference` | The program that tests them | |
//!
//! This crate serves the `evenstep` crate, and may change in any release.

mod events;
mod filters;
mod header;
mod method;
mod plant;
mod reference;
mod rolled;
mod schedule;
mod source;
mod tapes;
mod text;

use evenstep_diagnostics::Result;
use evenstep_runtime::{Member, Program};
use evenstep_tape::{FunctionCode, Tape};
pub use reference::{Checksum, Leg, Reference};
pub use text::MARK;

/// A model that has been lowered for the scalar path, with what a C program sees of it.
///
/// It has no particles, custom blocks or `delay`, and each of its inputs only holds what it is given.
pub struct Subject<'a> {
    /// The files' name without its extension. The public names start with it.
    pub stem: &'a str,
    /// Lines for the top of the header.
    pub description: &'a [String],
    pub program: &'a Program,
    pub member: &'a Member,
    /// Those of the first cells: the states, and the held signals.
    pub cell_names: Vec<String>,
    /// Those that a program may change.
    pub parameters: Vec<Setting>,
    /// These have the first of the held cells.
    pub inputs: Vec<Setting>,
    pub outputs: Vec<String>,
    /// Its inputs are the parameters and then the inputs, and its outputs are the run's slots.
    pub slots: Tape,
    /// Gives the outputs. Its arguments are the cells, and its setting is the time.
    pub observe: FunctionCode,
}

/// A number that a C program gives.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: String,
    pub default: f64,
}

/// The text of a model's two files.
#[derive(PartialEq)]
pub struct Code {
    pub header: String,
    pub source: String,
    /// The size of the struct that holds one run.
    pub bytes: usize,
}

impl Subject<'_> {
    /// It fails for a model that would need too much of the stack.
    pub fn code(&self) -> Result<Code> {
        let (source, sizes) = source::print(self)?;
        let fields = [self.parameters.len(), self.inputs.len(), 1 + self.outputs.len()];
        let numbers = fields.into_iter().chain(sizes.lengths()).map(|count| count.max(1));
        Ok(Code {
            header: header::print(self, &sizes),
            source,
            bytes: size_of::<u64>() + size_of::<f64>() * numbers.sum::<usize>(),
        })
    }

    fn prefix(&self) -> String {
        text::identifier(self.stem)
    }
}
