//! `evenstep._native`, which `python/evenstep` wraps. `_native.pyi` there gives its types.

mod arguments;
mod arrays;
mod design;
mod errors;
mod float_mode;
mod interrupts;
mod model;
mod options;
mod run;
mod simulation;
mod sweep;

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use float_mode::{detached, in_standard_mode};

/// Runs the `evenstep` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, words: Vec<OsString>) -> u8 {
    detached(py, || evenstep_cli::main(words))
}

/// A panel for each of the columns, against the first argument, as SVG.
#[pyfunction]
fn figure(across: (String, PyBackedBytes), columns: Vec<(String, PyBackedBytes)>) -> String {
    let read = |(name, bytes): (String, PyBackedBytes)| (name, arrays::from_bytes(&bytes));
    let columns: Vec<_> = columns.into_iter().map(read).collect();
    in_standard_mode(|| evenstep::internal::figure_of(&read(across), &columns))
}

/// The exception for a name that is none of the known ones.
#[pyfunction]
fn unknown(what: &str, name: &str, known: Vec<String>) -> PyErr {
    errors::to_key_error(evenstep::Error::unknown(what, name, known.iter().map(String::as_str)))
}

// By default PyO3 tells a free-threaded interpreter that a module is safe without the GIL, and no
// test runs this one so.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{command, design::Linear, figure, model::Model, simulation::Simulation, unknown};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
