//! Compiles tapes to machine code for x86-64 and AArch64.
//!
//! | Stage | Its job |
//! |---|---|
//! | `pack` | For a single run, puts like operations in the lanes of a vector, where that pays |
//! | `schedule` | Orders the instructions, and interleaves copies for several vectors of runs |
//! | `generate`, with `pins` and `detours` | Wraps them in a loop |
//! | `registers` | Allocates registers for `generate`, and spills values to memory |
//! | `x86`, `aarch64` | Select and encode each machine instruction, behind the trait in `machine` |
//! | `executable`, with `pages` | Maps the bytes as code, and calls it |

mod aarch64;
mod detours;
mod executable;
mod generate;
mod machine;
mod pack;
mod pages;
mod pins;
mod registers;
mod schedule;
#[cfg(test)]
mod tests;
mod x86;

use std::borrow::Cow;
use std::sync::Arc;

use crate::backend::Backend;
use crate::kernel::{Lanes, Shape};
use crate::tape::{Extent, Instruction, LoopTape, Op, Tape};
use aarch64::Aarch64;
pub use executable::{Executable, can_run};
use machine::{Assembler, Width};
use x86::X86;

/// A shorter tape is one chain of dependent operations, which vectors only lengthen.
const FEWEST_PACKED: usize = 100;

/// A function `(cells, inputs, outputs, passes, scratch, constants)`.
struct Code {
    bytes: Vec<u8>,
    constants: Vec<f64>,
    /// How many doubles of scratch it uses.
    scratch: usize,
    shape: Shape,
    /// The bodies of its loops, and the width of the vectors that it sends them.
    loops: Vec<Arc<LoopTape>>,
    vector: Width,
}

/// `None` for the portable back end, and where an offset would not fit an instruction.
fn emit(tape: &Tape, lanes: Lanes, stride: usize, backend: Backend) -> Option<Code> {
    match backend {
        Backend::Portable => None,
        Backend::Neon => emit_in::<Aarch64>(tape, lanes, stride, Width::Neon),
        Backend::Avx2 => emit_in::<X86>(tape, lanes, stride, Width::Ymm),
        Backend::Avx512 => emit_in::<X86>(tape, lanes, stride, Width::Zmm),
    }
}

fn emit_in<A: Assembler>(tape: &Tape, lanes: Lanes, stride: usize, widest: Width) -> Option<Code> {
    // Pack a single run, if the estimate says that this saves a third of the time.
    let is_long = tape.instructions.len() >= FEWEST_PACKED;
    if lanes == Lanes::One && is_long && tape.is_plain() && tape.extent().outputs == 0 {
        let scalar = pack::cost(tape, Width::Scalar);
        let saves_enough = |cycles: usize| 3 * cycles < 2 * scalar.total;
        if saves_enough(scalar.chain)
            && let packed = pack::pack(tape, widest)
            && saves_enough(pack::cost(&packed.tape, widest).total)
        {
            return emit_packed::<A>(&packed, stride, widest);
        }
    }

    // Otherwise each lane is a run or a row of its own.
    let vector = if lanes == Lanes::One { Width::Scalar } else { widest };
    let vectors = lanes.runs().unwrap_or(1).div_ceil(vector.lanes());
    let (ordered, copies) = schedule::order::<A>(
        &without_search_fallbacks(tape, vector),
        vector,
        vectors,
        matches!(lanes, Lanes::Alike(_)),
    );
    let shape = Shape { lanes, width: copies * vector.lanes(), stride, extent: tape.extent() };
    generate::function::<A>(&ordered, shape, vector, &[])
}

/// A scalar searches a table by itself, so it needs nothing that went into a search's second argument.
fn without_search_fallbacks(tape: &Tape, vector: Width) -> Cow<'_, Tape> {
    if vector != Width::Scalar || tape.tables.is_empty() {
        return Cow::Borrowed(tape);
    }
    let mut instructions = tape.instructions.clone();
    for instruction in instructions.iter_mut().filter(|each| matches!(each.op, Op::Search(_))) {
        *instruction = Instruction::new(instruction.op, &[instruction.arguments()[0]; 2]);
    }

    // The schedule may take any instruction whose arguments are ready, so the unneeded ones must have none.
    let mut is_needed = vec![false; instructions.len()];
    for (index, instruction) in instructions.iter_mut().enumerate().rev() {
        if is_needed[index] || matches!(instruction.op, Op::Store(_) | Op::Load(_)) {
            instruction.arguments().iter().for_each(|&value| is_needed[value as usize] = true);
        } else {
            *instruction = Instruction::new(Op::Constant(0), &[]);
        }
    }
    Cow::Owned(Tape { instructions, tables: tape.tables.clone(), loops: tape.loops.clone() })
}

fn emit_packed<A: Assembler>(packed: &pack::Packed, stride: usize, vector: Width) -> Option<Code> {
    let extent = packed.tape.extent();
    let extent = Extent { cells: extent.cells * vector.lanes(), ..extent };
    let (ordered, _) = schedule::order::<A>(&packed.tape, vector, 1, false);
    let shape = Shape { lanes: Lanes::One, width: 1, stride, extent };
    generate::function::<A>(&ordered, shape, vector, &packed.tables)
}
