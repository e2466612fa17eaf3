//! A tape made ready to run on one back end.

use crate::backend::Backend;
use crate::emitter::Executable;
use crate::interpreter::Interpreter;
use crate::tape::{Extent, Tape};

/// What a kernel's lanes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// There is one lane, and each pass takes one row of the columns.
    One,
    /// Each lane is one of this many runs. A pass reads one row for all, and writes none.
    Runs(usize),
    /// Likewise, but with this width, which is another kernel's, so that they can share their cells.
    Alike(usize),
    /// Each lane is a row, so a pass takes as many rows as there are lanes.
    Rows,
}

impl Lanes {
    pub fn runs(self) -> Option<usize> {
        if let Lanes::Runs(runs) | Lanes::Alike(runs) = self { Some(runs) } else { None }
    }
}

/// Every count of lanes for `Lanes::Rows` divides this.
pub const ROW_MULTIPLE: usize = 16;

/// How a kernel's memory is laid out. Cell c of lane l is at `c*width + l`, and row r of column c
/// at `c*stride + r`.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub lanes: Lanes,
    pub width: usize,
    pub stride: usize,
    pub extent: Extent,
}

impl Shape {
    pub fn rows_per_pass(&self) -> usize {
        if self.lanes == Lanes::Rows { self.width } else { 1 }
    }
}

pub struct Memory<'a> {
    pub cells: &'a mut [f64],
    pub inputs: &'a [f64],
    pub outputs: &'a mut [f64],
}

#[derive(Debug)]
pub enum Kernel {
    Interpreted(Interpreter),
    Native(Executable),
}

impl Kernel {
    /// Falls back on the interpreter where machine code cannot run. The width depends only on
    /// `lanes`, the back end and the tape.
    pub fn new(tape: &Tape, lanes: Lanes, stride: usize, backend: Backend) -> Kernel {
        if !tape.has_calls()
            && let Some(native) = Executable::new(tape, lanes, stride, backend)
        {
            return Kernel::Native(native);
        }
        Kernel::Interpreted(Interpreter::new(tape, lanes, stride))
    }

    pub fn shape(&self) -> &Shape {
        match self {
            Kernel::Interpreted(interpreter) => &interpreter.shape,
            Kernel::Native(native) => native.shape(),
        }
    }

    pub fn reads_inputs(&self) -> bool {
        self.shape().extent.inputs > 0
    }

    /// Makes as many passes as cover `rows` rows.
    #[inline]
    pub fn run(&mut self, memory: Memory, rows: usize) {
        let passes = match self.shape().rows_per_pass() {
            1 => rows,
            per_pass => rows.div_ceil(per_pass),
        };
        match self {
            Kernel::Interpreted(interpreter) => interpreter.run(memory, passes),
            Kernel::Native(native) => native.run(memory, passes),
        }
    }
}
