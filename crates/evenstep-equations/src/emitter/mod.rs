//! Tapes to x86-64 machine code: order the instructions, give them registers, encode them.

mod encode;
mod executable;
mod generate;
mod registers;
mod schedule;
#[cfg(test)]
mod tests;

use crate::backend::Backend;
use crate::kernel::{Lanes, Shape};
use crate::tape::Tape;
use encode::Width;
pub use executable::{Executable, can_run};

/// A function `(cells, inputs, outputs, passes, scratch, constants)` in the System V convention.
struct Code {
    bytes: Vec<u8>,
    constants: Vec<f64>,
    /// How many doubles of scratch it uses.
    scratch: usize,
    shape: Shape,
}

/// `None` for the portable back end, and where an offset would not fit an instruction.
fn emit(tape: &Tape, lanes: Lanes, stride: usize, backend: Backend) -> Option<Code> {
    let vector = match (backend, lanes) {
        (Backend::Portable, _) => return None,
        (_, Lanes::One) => Width::Scalar,
        (Backend::Avx2, _) => Width::Ymm,
        (Backend::Avx512, _) => Width::Zmm,
    };
    let vectors = lanes.runs().unwrap_or(1).div_ceil(vector.lanes());
    let (ordered, copies) =
        schedule::order(tape, vector, vectors, matches!(lanes, Lanes::Alike(_)));
    let shape = Shape { lanes, width: copies * vector.lanes(), stride, extent: tape.extent() };
    let columns = shape.extent.inputs.max(shape.extent.outputs);
    let reach = (shape.extent.cells + tape.instructions.len()) * shape.width + columns * stride;
    (reach < 1 << 27).then(|| generate::function(&ordered, shape, vector))
}
