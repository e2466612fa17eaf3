//! Chooses the values that stay in registers from one pass of the loop to the next.

use std::cmp::Reverse;

use super::machine::{Assembler, Width};
use super::schedule::{Readers, most_alive};
use crate::tape::{Instruction, Op, Place, Tape, Value};

/// Registers that are left for the operands which an instruction loads.
const OPERAND_REGISTERS: usize = 2;

pub struct Pin {
    /// The cell that gets the value after the last pass. An invariant has none.
    pub cell: Option<u32>,
    /// What a pass finds in the register.
    pub old: Value,
    /// What it leaves there.
    pub new: Value,
}

pub struct Pinned {
    pub pins: Vec<Pin>,
    /// The tape's, and past its end a store of each pin, which only keeps that value alive.
    pub instructions: Vec<Instruction>,
}

/// `loaded` has, by cell, the value that is loaded from it.
pub fn choose<A: Assembler>(tape: &Tape, loaded: &[Option<Value>], width: Width) -> Pinned {
    let mut pinned = Pinned { pins: Vec::new(), instructions: tape.instructions.clone() };
    pinned.add_carried_cells(tape, loaded, A::registers(width));
    if !A::HAS_MEMORY_OPERANDS {
        pinned.add_invariants(tape, A::registers(width));
    }
    pinned
}

impl Pinned {
    /// The cells that each pass both loads and stores, such as a model's state, if they all fit.
    fn add_carried_cells(&mut self, tape: &Tape, loaded: &[Option<Value>], registers: usize) {
        let carried = |instruction: &Instruction| match instruction.op {
            Op::Store(Place::Cell(cell)) => {
                let old = loaded[cell as usize]?;
                Some(Pin { cell: Some(cell), old, new: instruction.arguments()[0] })
            }
            _ => None,
        };
        if tape.instructions.iter().filter_map(carried).count() > registers * 3 / 4 {
            return;
        }
        for (index, &instruction) in tape.instructions.iter().enumerate() {
            if let Some(pin) = carried(&instruction) {
                self.pins.push(pin);
                self.instructions[index] = Instruction::new(Op::Constant(0), &[]);
                self.instructions.push(instruction);
            }
        }
    }

    /// The constants and parameters that are read most, in the registers that nothing else needs.
    fn add_invariants(&mut self, tape: &Tape, registers: usize) {
        let is_invariant = tape.invariants();
        let all = &self.instructions;

        // A permutation's first argument decides its instruction, and is never loaded.
        let readers = Readers::new(all);
        let reads = |value: Value| {
            let loads = |&&reader: &&u32| {
                let reader = &all[reader as usize];
                reader.op != Op::Permute || reader.arguments()[0] != value
            };
            readers.of(value).iter().filter(loads).count()
        };
        let values = 0..tape.instructions.len() as Value;
        let mut invariants = Vec::from_iter(
            values.filter(|&value| is_invariant[value as usize] && reads(value) > 0),
        );
        invariants.sort_by_cached_key(|&value| Reverse(reads(value)));

        let is_pinned = |value: Value| self.pins.iter().any(|pin| pin.old == value);
        let needs_register = |value: Value| all[value as usize].op.arity() > 0 || is_pinned(value);
        let needed = most_alive(all, 0..all.len(), needs_register).max(self.pins.len());
        invariants.truncate(registers.saturating_sub(needed + OPERAND_REGISTERS));
        for value in invariants {
            self.pins.push(Pin { cell: None, old: value, new: value });
            self.instructions.push(Instruction::new(Op::Store(Place::Cell(0)), &[value]));
        }
    }
}
