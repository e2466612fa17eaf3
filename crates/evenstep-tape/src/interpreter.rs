//! Runs a tape on any processor.
//!
//! This is the portable back end, and the reference that machine code is tested against. Values live
//! in a small file of reused registers, and each instruction loops over the lanes.

use std::sync::Arc;

use evenstep_core::internal::{Fma, table_entry, vectorised_with_fma};

use crate::backend::Backend;
use crate::kernel::{Lanes, Memory, ROW_MULTIPLE, Shape};
use crate::loops::Loops;
use crate::tape::{Apply, Op, Place, Tape};

/// Enough lanes to hide the cost of choosing each operation.
const RUN_LANES: usize = 64;

/// An instruction on registers.
#[derive(Clone, Copy, Debug)]
struct Step {
    op: Op,
    result: u32,
    arguments: [u32; 3],
}

#[derive(Debug)]
pub struct Interpreter {
    pub shape: Shape,
    /// Runs once: the constants, and the loads of cells that no pass stores.
    prologue: Vec<Step>,
    pass: Vec<Step>,
    registers: Vec<f64>,
    tables: Vec<Arc<[f64]>>,
    loops: Loops,
    loop_cells: Vec<f64>,
}

impl Interpreter {
    pub fn new(tape: &Tape, lanes: Lanes, stride: usize) -> Interpreter {
        let width = match lanes {
            Lanes::One => 1,
            _ if lanes.runs() > Some(ROW_MULTIPLE) => RUN_LANES,
            _ => ROW_MULTIPLE,
        };
        let shape = Shape { lanes, width, stride, extent: tape.extent() };

        // Count each value's readers, and find the values that no pass changes.
        let mut readers = vec![0u32; tape.instructions.len()];
        for instruction in &tape.instructions {
            instruction.arguments().iter().for_each(|&value| readers[value as usize] += 1);
        }
        let is_invariant = tape.invariants();

        // Invariants take their registers first and keep them. Stores go last, after every load.
        let mut order: Vec<usize> = (0..tape.instructions.len()).collect();
        order.sort_by_key(|&index| match tape.instructions[index].op {
            _ if is_invariant[index] => 0,
            Op::Store(_) => 2,
            _ => 1,
        });

        // Allocate registers by linear scan: one is free again after its value's last read.
        let mut prologue = Vec::new();
        let mut pass = Vec::new();
        let mut free = Vec::new();
        let mut register_of = vec![0; order.len()];
        let mut count = 0;
        for index in order {
            let instruction = &tape.instructions[index];
            let mut step = Step { op: instruction.op, result: 0, arguments: [0; 3] };
            for (register, &value) in step.arguments.iter_mut().zip(instruction.arguments()) {
                let value = value as usize;
                *register = register_of[value];
                readers[value] -= 1;
                if readers[value] == 0 && !is_invariant[value] {
                    free.push(*register);
                }
            }
            if !matches!(step.op, Op::Store(_)) {
                step.result = free.pop().unwrap_or(count);
                count = count.max(step.result + 1);
                register_of[index] = step.result;
            }
            if is_invariant[index] { &mut prologue } else { &mut pass }.push(step);
        }
        let loops = Loops::new(&tape.loops, width, Backend::Portable);
        Interpreter {
            shape,
            prologue,
            pass,
            registers: vec![0.0; count as usize * width],
            tables: tape.tables.clone(),
            loop_cells: vec![0.0; loops.cell_count() * width],
            loops,
        }
    }

    pub fn run(&mut self, memory: Memory, passes: usize) {
        vectorised_with_fma(
            #[inline(always)]
            |fma| match self.shape.width {
                1 => self.run_lanes::<1>(memory, passes, fma),
                ROW_MULTIPLE => self.run_lanes::<ROW_MULTIPLE>(memory, passes, fma),
                _ => self.run_lanes::<RUN_LANES>(memory, passes, fma),
            },
        );
    }

    #[inline(always)]
    fn run_lanes<const N: usize>(&mut self, memory: Memory, passes: usize, fma: Fma) {
        let registers = self.registers.as_chunks_mut::<N>().0;
        let cells = memory.cells.as_chunks_mut::<N>().0;
        let rows = self.shape.rows_per_pass();
        let passes = (0..passes).map(|pass| (&self.pass, pass * rows));
        for (steps, row) in std::iter::once((&self.prologue, 0)).chain(passes) {
            let start = |column: u32| column as usize * self.shape.stride + row;
            for step in steps {
                let result = step.result as usize;
                let first = step.arguments[0] as usize;
                match step.op {
                    Op::Load(Place::Cell(cell)) => registers[result] = cells[cell as usize],
                    Op::Store(Place::Cell(cell)) => cells[cell as usize] = registers[first],
                    Op::Load(Place::Input(column)) if rows == N => {
                        registers[result].copy_from_slice(&memory.inputs[start(column)..][..N]);
                    }
                    Op::Load(Place::Input(column)) => {
                        registers[result] = [memory.inputs[start(column)]; N];
                    }
                    Op::Store(Place::Output(column)) => {
                        memory.outputs[start(column)..][..N].copy_from_slice(&registers[first]);
                    }
                    Op::Gather(table) => {
                        let table = &self.tables[table as usize];
                        registers[result] = registers[first].map(|word| table_entry(table, word));
                    }
                    Op::Send { call, cell } => {
                        let sent = &registers[step.arguments[1] as usize];
                        self.loop_cells[self.loops.place(call, cell) * N..][..N]
                            .copy_from_slice(sent);
                    }
                    Op::Loop(call) => self.loops.run(call, &mut self.loop_cells),
                    Op::Receive { call, cell } => {
                        let received = &self.loop_cells[self.loops.place(call, cell) * N..][..N];
                        registers[result].copy_from_slice(received);
                    }
                    op => op.define(fma, EachLane { registers, step }),
                }
            }
        }
    }
}

/// Applies one step to all N lanes, in a loop that the compiler vectorises.
struct EachLane<'a, const N: usize> {
    registers: &'a mut [[f64; N]],
    step: &'a Step,
}

impl<const N: usize> Apply for EachLane<'_, N> {
    type Output = ();

    #[inline(always)]
    fn apply(self, definition: impl Fn(f64, f64, f64) -> f64) {
        let argument = |index: usize| &self.registers[self.step.arguments[index] as usize];
        let a = argument(0);
        let b = argument(1);
        let c = argument(2);
        let mut result = [0.0; N];
        for (lane, value) in result.iter_mut().enumerate() {
            *value = definition(a[lane], b[lane], c[lane]);
        }
        self.registers[self.step.result as usize] = result;
    }
}
