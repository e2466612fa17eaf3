//! Straight-line arithmetic: recording it, keeping it as data, and running it.
//!
//! ```text
//! a formula over `Real` ─> circuit ─> tape ─> kernel: the interpreter, or machine code
//! ```
//!
//! A formula is written once, over the `Real` trait. Given the [`Wire`]s of a [`Circuit`] in place
//! of doubles, it records its operations. The circuit is cut into [`Tape`]s, which are plain data
//! with no branches. A [`Kernel`] runs a tape in a loop, with the same bits on every [`Backend`].
//!
//! This crate serves the other crates of Evenstep. All but [`Backend`] may change in any release.

mod backend;
mod buffer;
mod cells;
mod circuit;
mod emitter;
mod function;
mod interpreter;
mod kernel;
mod kernel_set;
mod loops;
pub mod rolled;
mod runner;
mod tape;
mod tape_set;
#[cfg(test)]
mod tests;
mod timetable;

pub use backend::Backend;
pub use buffer::Buffer;
pub use cells::Cells;
pub use circuit::{
    Branches, Circuit, Differentiable, Evaluation, Expansion, Routine, Wire, stores_of, varies,
};
pub use function::{Function, FunctionCode, Parameters, Signature};
pub use kernel::{Kernel, Lanes, ROW_MULTIPLE};
pub use kernel_set::{KernelOptions, KernelSet};
pub use runner::Runner;
pub use tape::{Instruction, LoopTape, Op, Place, Tape};
pub use tape_set::{Pass, TapeSet};

/// How far apart to lay columns. They hold 512 rows, or as many as keep a block of all `signals` in
/// the second-level cache. The padding keeps the columns out of each other's cache sets.
pub fn stride_for(signals: usize) -> usize {
    let rows = (32_768 / signals.max(1)).clamp(ROW_MULTIPLE, 512);
    rows.next_multiple_of(ROW_MULTIPLE) + ROW_MULTIPLE
}
