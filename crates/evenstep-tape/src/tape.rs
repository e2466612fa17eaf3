//! Straight-line programs, as plain data.
//!
//! A tape is a list of instructions in static single assignment form: each computes one value, from
//! earlier ones. A circuit records it, and the interpreter or the emitter runs it.
//!
//! One pass of a tape computes every instruction in order, in each lane alike. Loads see memory as
//! it was when the pass began, so a cell that is loaded and stored carries a value to the next pass.

use std::sync::Arc;

use evenstep_core::internal::{Call, Comparison, Fma, Real, SlowPath};

/// The number of the instruction that computes a value.
pub type Value = u32;

/// Where a tape loads or stores a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// One number a lane, the same place in every pass.
    Cell(u32),
    /// A column that each pass reads further along.
    Input(u32),
    /// A column that each pass writes further along.
    Output(u32),
}

/// A primitive operation. Most are methods of [`Real`]; [`Op::define`] gives the meaning of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a double.
    Constant(u64),
    Load(Place),
    Store(Place),
    Sqrt,
    Floor,
    ShiftLeft(u8),
    ShiftRight(u8),
    Add,
    Sub,
    Mul,
    Div,
    /// The first if it is less, or greater; else the second, also for a NaN or two zeros.
    Lesser,
    Greater,
    And,
    Or,
    Xor,
    AddWords,
    MultiplyHalves,
    Compare(Comparison),
    /// ±a·b ± c.
    MulAdd {
        negate_product: bool,
        negate_addend: bool,
    },
    Select,
    /// The arguments are the mask, the routine's argument, and the value that it replaces.
    CallWhere(SlowPath),
    /// Its argument, which seldom changes between passes. Code for one run goes on with the last pass's
    /// value, behind a branch that the processor predicts, so what follows need not wait for the argument.
    Predict,
    /// Its second argument, which is the first's interval among the edges in one of the tape's tables, as
    /// in [`Real::interval_among`]. Code for one run does not compute that argument. It tests whether
    /// the first is still in the last pass's interval, and searches only if not.
    Search(u32),
    /// An entry of one of the tape's tables, chosen by the low bits of the argument.
    Gather(u32),
    /// Sets a cell of one of the tape's loops to the second argument. The first argument and the
    /// result are *tokens*: they have no value, and only put the steps of a loop in order.
    Send {
        call: u32,
        cell: u32,
    },
    /// Runs that loop to its end, from one token to the next.
    Loop(u32),
    /// A cell of that loop, given the token of its end.
    Receive {
        call: u32,
        cell: u32,
    },
    /// Only in the tapes of [`Circuit::keeping_calls`](crate::Circuit::keeping_calls), which get no machine code.
    Call(Call),
    /// Only in the emitter's packed tapes: its first argument picks lanes of the other two.
    Permute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    /// Those that the operation does not take are 0.
    arguments: [Value; 3],
}

/// Receives an operation's definition as a closure.
///
/// This lets the interpreter choose the operation once, outside its loop over the lanes.
pub trait Apply {
    type Output;
    fn apply(self, definition: impl Fn(f64, f64, f64) -> f64) -> Self::Output;
}

impl Apply for [f64; 3] {
    type Output = f64;

    #[inline(always)]
    fn apply(self, definition: impl Fn(f64, f64, f64) -> f64) -> f64 {
        definition(self[0], self[1], self[2])
    }
}

impl Op {
    pub fn arity(self) -> usize {
        match self {
            Op::Constant(_) | Op::Load(_) => 0,
            Op::Store(_) | Op::Sqrt | Op::Floor | Op::ShiftLeft(_) | Op::ShiftRight(_) => 1,
            Op::Predict | Op::Gather(_) | Op::Loop(_) | Op::Receive { .. } => 1,
            Op::MulAdd { .. } | Op::Select | Op::CallWhere(_) | Op::Permute => 3,
            Op::Call(function) => function.arity(),
            _ => 2,
        }
    }

    /// The same operation with other numbers for the tape's tables and loops.
    pub fn relinked(self, table: impl FnOnce(u32) -> u32, call: impl FnOnce(u32) -> u32) -> Op {
        match self {
            Op::Gather(old) => Op::Gather(table(old)),
            Op::Search(old) => Op::Search(table(old)),
            Op::Send { call: old, cell } => Op::Send { call: call(old), cell },
            Op::Loop(old) => Op::Loop(call(old)),
            Op::Receive { call: old, cell } => Op::Receive { call: call(old), cell },
            _ => self,
        }
    }

    /// The definition of each operation, which machine code must match bit for bit. Loads and
    /// stores pass their value through.
    #[inline(always)]
    pub fn define<A: Apply>(self, fma: Fma, to: A) -> A::Output {
        match self {
            Op::Constant(bits) => to.apply(|_, _, _| f64::from_bits(bits)),
            Op::Load(_) | Op::Store(_) | Op::Predict => to.apply(|a, _, _| a),
            Op::Search(_) => to.apply(|_, found, _| found),
            Op::Sqrt => to.apply(|a, _, _| a.sqrt()),
            Op::Floor => to.apply(|a, _, _| a.floor()),
            Op::ShiftLeft(bits) => to.apply(|a, _, _| a.shift_left(bits)),
            Op::ShiftRight(bits) => to.apply(|a, _, _| a.shift_right(bits)),
            Op::Add => to.apply(|a, b, _| a + b),
            Op::Sub => to.apply(|a, b, _| a - b),
            Op::Mul => to.apply(|a, b, _| a * b),
            Op::Div => to.apply(|a, b, _| a / b),
            Op::Lesser => to.apply(|a, b, _| if a < b { a } else { b }),
            Op::Greater => to.apply(|a, b, _| if a > b { a } else { b }),
            Op::And => to.apply(|a, b, _| a.bit_and(b)),
            Op::Or => to.apply(|a, b, _| a.bit_or(b)),
            Op::Xor => to.apply(|a, b, _| a.bit_xor(b)),
            Op::AddWords => to.apply(|a, b, _| a.add_words(b)),
            Op::MultiplyHalves => to.apply(|a, b, _| a.multiply_halves(b)),
            Op::Compare(comparison) => to.apply(|a, b, _| a.compare(comparison, b)),
            Op::MulAdd { negate_product, negate_addend } => match (negate_product, negate_addend) {
                (false, false) => to.apply(|a, b, c| fma.mul_add(a, b, c)),
                (false, true) => to.apply(|a, b, c| fma.mul_add(a, b, -c)),
                (true, false) => to.apply(|a, b, c| fma.mul_add(-a, b, c)),
                (true, true) => to.apply(|a, b, c| fma.mul_add(-a, b, -c)),
            },
            Op::Select => to.apply(|mask, a, b| mask.select(a, b)),
            Op::CallWhere(routine) => to.apply(|mask, a, b| mask.call_where(routine, a, b)),
            Op::Call(function) => to.apply(|a, b, c| function.written_out([a, b, c])),
            Op::Permute => unreachable!("it has no meaning in one lane"),
            Op::Gather(_) | Op::Send { .. } | Op::Loop(_) | Op::Receive { .. } => {
                unreachable!("it needs its tape's tables or loops")
            }
        }
    }
}

impl Instruction {
    pub fn new(op: Op, given: &[Value]) -> Instruction {
        let mut arguments = [0; 3];
        arguments[..op.arity()].copy_from_slice(given);
        Instruction { op, arguments }
    }

    pub fn arguments(&self) -> &[Value] {
        &self.arguments[..self.op.arity()]
    }

    /// The same operation on renumbered values.
    pub fn renumbered(mut self, new: impl Fn(Value) -> Value) -> Instruction {
        self.arguments[..self.op.arity()].iter_mut().for_each(|value| *value = new(*value));
        self
    }
}

/// No place is loaded twice or stored twice, inputs are only loaded, and outputs only stored.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub instructions: Vec<Instruction>,
    pub tables: Vec<Arc<[f64]>>,
    /// The body of each loop that it runs. Several loops may have one body.
    pub loops: Vec<Arc<LoopTape>>,
}

/// One pass of a loop. It loads and stores only cells.
#[derive(Debug)]
pub struct LoopTape {
    pub pass: Tape,
    pub cells: usize,
}

/// How many cells, inputs and outputs a tape can touch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub cells: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Tape {
    pub fn push(&mut self, instruction: Instruction) -> Value {
        self.instructions.push(instruction);
        (self.instructions.len() - 1) as Value
    }

    /// Whether it has neither tables nor loops.
    pub fn is_plain(&self) -> bool {
        self.tables.is_empty() && self.loops.is_empty()
    }

    pub fn has_calls(&self) -> bool {
        self.instructions.iter().any(|instruction| matches!(instruction.op, Op::Call(_)))
            || self.loops.iter().any(|body| body.pass.has_calls())
    }

    pub fn extent(&self) -> Extent {
        let mut extent = Extent::default();
        for instruction in &self.instructions {
            let (count, index) = match instruction.op {
                Op::Load(Place::Cell(i)) | Op::Store(Place::Cell(i)) => (&mut extent.cells, i),
                Op::Load(Place::Input(i)) => (&mut extent.inputs, i),
                Op::Store(Place::Output(i)) => (&mut extent.outputs, i),
                op @ (Op::Load(_) | Op::Store(_)) => unreachable!("a tape has no {op:?}"),
                _ => continue,
            };
            *count = (*count).max(index as usize + 1);
        }
        extent
    }

    /// By value, whether no pass changes it: a constant, or the load of a cell that is never stored.
    pub(crate) fn invariants(&self) -> Vec<bool> {
        let mut is_stored = vec![false; self.extent().cells];
        for instruction in &self.instructions {
            if let Op::Store(Place::Cell(cell)) = instruction.op {
                is_stored[cell as usize] = true;
            }
        }
        let is_invariant = |instruction: &Instruction| match instruction.op {
            Op::Load(Place::Cell(cell)) => !is_stored[cell as usize],
            op => matches!(op, Op::Constant(_)),
        };
        self.instructions.iter().map(is_invariant).collect()
    }

    /// This tape, also writing what each of the first `cells` cells holds after a pass to an output.
    pub fn traced(&self, cells: usize) -> Tape {
        // Find the value that each cell gives and takes.
        let mut loaded = vec![None; cells];
        let mut stored = vec![None; cells];
        for (value, instruction) in (0..).zip(&self.instructions) {
            match instruction.op {
                Op::Load(Place::Cell(cell)) if (cell as usize) < cells => {
                    loaded[cell as usize] = Some(value);
                }
                Op::Store(Place::Cell(cell)) if (cell as usize) < cells => {
                    stored[cell as usize] = Some(instruction.arguments[0]);
                }
                _ => {}
            }
        }

        // Output the stored value, or else the one that the cell keeps.
        let mut traced = self.clone();
        for (cell, (stored, loaded)) in (0..).zip(stored.into_iter().zip(loaded)) {
            let load = || traced.push(Instruction::new(Op::Load(Place::Cell(cell)), &[]));
            let value = stored.or(loaded).unwrap_or_else(load);
            traced.push(Instruction::new(Op::Store(Place::Output(cell)), &[value]));
        }
        traced
    }
}
