//! Prints a [`Program`] as C99 that needs no library and has the bits of a run, and packs that as an FMU.
//!
//! The model's arithmetic comes from its tapes. The loops around those are the files in `c/`, which
//! repeat the runtime's scalar path for a single run. A change to one side needs the same change to the
//! other, and the tests of `evenstep export` hold the two to the same bits.
//!
//! | Module | Its job | Its C repeats |
//! |---|---|---|
//! | `text` | Names, comments and numbers | |
//! | `printer`, `tapes`, `calls`, `rolled` | Formulas as C functions, and the memory that they need | The interpreter, and the core's `fma` and `slow_path` |
//! | `method` | The method's loop and its table | The core's `stepping` |
//! | `plant`, `events` | The tables that describe the plant | The runtime's `plant` |
//! | `feeding` | How each input gets its values | |
//! | `inputs`, `delays`, `filters` | Those of inputs, of `delay` and of Kalman filters | The runtime's `inputs`, `history` and `filter` |
//! | `schedule`, `source`, `header` | The tick, and the two files | The runtime's `instance` |
//! | `single` | The same text in floats | |
//! | `operations` | What a tick costs | |
//! | `reference` | The program that tests the files | |
//! | `fmu` | The FMI functions around them, their description, and the archive | |
//!
//! This crate serves the `evenstep` crate, and may change in any release.

mod calls;
mod delays;
mod events;
mod feeding;
mod filters;
pub mod fmu;
mod header;
mod inputs;
mod method;
mod operations;
mod plant;
mod printer;
mod reference;
mod rolled;
mod schedule;
mod single;
mod source;
mod tapes;
mod text;

use evenstep_diagnostics::Result;
use evenstep_runtime::{Member, Program};
use evenstep_tape::{FunctionCode, Tape};
pub use operations::Operations;
pub use reference::{Checksum, Leg, Reference};
pub use text::MARK;

/// A model that has been lowered for the scalar path, with what a C program sees of it.
///
/// Its tapes were recorded under `Circuit::keeping_calls`. Its schedule has no custom blocks or FMUs.
pub struct Subject<'a> {
    /// The files' name without its extension. The public names start with it.
    pub stem: &'a str,
    /// Lines for the top of the header.
    pub description: &'a [String],
    pub precision: Precision,
    pub program: &'a Program,
    pub member: &'a Member,
    /// Without it, the schedule has some of the model's blocks, and all else that those read is an input.
    pub has_plant: bool,
    /// Those of the first cells: the states, and the held signals.
    pub cell_names: Vec<String>,
    /// Those of the first slots, which are the parameters.
    pub slot_names: &'a [String],
    /// Those that a program may change.
    pub parameters: Vec<Parameter>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<String>,
    /// Its inputs are the parameters and then the inputs, and its outputs are the run's slots.
    pub slots: Tape,
    /// Gives the outputs. Its arguments are the cells, and its setting is the time.
    pub observe: FunctionCode,
    /// The usual step of the plant, as `PlantRecorder::plain_step` gives it.
    pub plain_step: Option<&'a FunctionCode>,
    /// By `delay`, the most pieces that its history has held in a run.
    pub history_peaks: &'a [usize],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Double,
    Single,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub default: f64,
}

/// A signal that a C program gives.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub default: f64,
    pub cell: usize,
}

/// The text of a model's two files, and what they cost.
#[derive(PartialEq)]
pub struct Code {
    pub header: String,
    pub source: String,
    /// The size of the struct that holds one run.
    pub bytes: usize,
    pub operations: Operations,
}

impl Subject<'_> {
    /// It fails for a model that would need too much memory.
    pub fn code(&self) -> Result<Code> {
        let source::Source { text, sizes, operations } = source::print(self)?;
        Ok(Code {
            header: self.in_precision(header::print(self, &sizes)),
            source: text,
            bytes: header::model_size(self, &sizes),
            operations,
        })
    }

    /// What the public names start with. It may be any word, so no private name ends as a public one
    /// does: in `_step`, `_state`, `_model` and so on.
    fn prefix(&self) -> String {
        text::identifier(self.stem)
    }

    /// `text` is written for doubles.
    fn in_precision(&self, text: String) -> String {
        match self.precision {
            Precision::Double => text,
            Precision::Single => single::converted(&text),
        }
    }
}
