//! What the shared stages of the emitter need of an instruction set.

use super::generate::Generator;
use crate::tape::{Instruction, Value};

/// How many doubles an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// The low double of a vector register. The rest may hold anything.
    Scalar,
    Neon,
    Ymm,
    Zmm,
}

impl Width {
    pub fn lanes(self) -> usize {
        match self {
            Width::Scalar => 1,
            Width::Neon => 2,
            Width::Ymm => 4,
            Width::Zmm => 8,
        }
    }

    pub fn bytes(self) -> usize {
        8 * self.lanes()
    }
}

/// An area of memory. A general register points at each, and survives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Cells,
    Inputs,
    Outputs,
    Scratch,
    Constants,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// In bytes.
    pub offset: i32,
}

/// A vector register's number.
pub type Register = u8;

/// No instruction set here has more vector registers.
pub const MOST_REGISTERS: usize = 32;

/// Which terms of a fused multiply-add are negated.
#[derive(Clone, Copy)]
pub struct Signs {
    pub negate_product: bool,
    pub negate_addend: bool,
}

/// When a jump is taken.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    NotZero,
    /// After [`Assembler::compare_flags`], for which a NaN is below anything.
    Below,
    NotBelow,
}

/// Writes the code of one function. A *table* is an offset among the constants, in bytes.
pub trait Assembler: Sized {
    /// Whether arithmetic can take an operand from memory, so that a constant needs no register.
    const HAS_MEMORY_OPERANDS: bool;

    /// How many vector registers may hold values.
    fn registers(width: Width) -> usize;

    /// For a function of about so many operations, which decides how far its jumps must reach.
    fn new(width: Width, operations: usize) -> Self;
    fn width(&self) -> Width;
    /// How many bytes it has written.
    fn position(&self) -> usize;
    /// Adds code that has no jumps.
    fn append(&mut self, other: Self);
    /// `None` if a jump could not reach its target.
    fn finish(self) -> Option<Vec<u8>>;

    /// Selects the machine instructions for an operation of plain arithmetic.
    fn arithmetic(generator: &mut Generator<Self>, value: Value, instruction: &Instruction);

    /// Writes nothing if the two are one register.
    fn copy(&mut self, result: Register, from: Register);
    fn load(&mut self, result: Register, from: Address);
    fn store(&mut self, to: Address, value: Register);
    /// For vectors only: loads one double into every lane.
    fn broadcast(&mut self, result: Register, from: Address);

    /// In each lane, the entry of a table whose number is `word & mask`. May change the first vector
    /// of scratch.
    fn gather(&mut self, result: Register, words: Register, table: i32, mask: u32);
    /// For scalars only: finds the last of so many `intervals` of a table whose first edge `x` has
    /// reached, or else 0. A general register keeps its number for the next two methods.
    fn bisect(&mut self, x: Register, table: i32, intervals: u32);
    fn load_found_entry(&mut self, result: Register, table: i32);
    /// As a double.
    fn load_found_number(&mut self, result: Register);
    /// For scalars only: loads a number that is followed by another in scratch, or gives a NaN if `x`
    /// is one. `result` is not `x`.
    fn load_unless_nan(&mut self, result: Register, x: Register, number: Address);

    /// For scalars only: sets the flags for [`When::Below`] and [`When::NotBelow`].
    fn compare_flags(&mut self, a: Register, b: Address);
    /// For scalars only: clears the zero flag unless a value has the bits that are in `scratch`.
    fn compare_bits(&mut self, value: Register, scratch: Address);
    /// Clears the zero flag when any lane's sign bit is set.
    fn test_signs(&mut self, mask: Register);
    /// Sets the zero flag after the last pass.
    fn count_pass(&mut self);
    /// Emits a jump. Returns its end, for `aim`.
    fn jump(&mut self, when: When) -> usize;
    fn aim(&mut self, jump: usize, target: usize);

    /// Saves the registers that a callee must, and moves the six arguments into them.
    fn enter(&mut self);
    fn leave(&mut self);
    /// Pads with no-ops, for the top of the loop.
    fn align(&mut self);
    /// Moves a column pointer on by `bytes`.
    fn advance(&mut self, columns: Base, bytes: u8);
    /// Calls `helper(routine, scratch, lanes)`, which may change every vector register.
    fn call(&mut self, helper: usize, routine: u32);
}
