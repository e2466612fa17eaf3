//! Instruction scheduling: puts a tape in an order that needs few registers, and interleaves copies
//! of it so that the processor has independent work.

use super::machine::{Assembler, Width};
use crate::tape::{Instruction, Op, Place, Tape, Value};

/// The tape in its order of execution, repeated for up to `vectors` vectors of runs, and the number
/// of copies. Copy k of cell c is cell `c*copies + k`.
///
/// One vector's step is mostly a chain, each operation waiting for the last, and other vectors
/// fill the wait. About as many as the registers hold go instruction by instruction. A short tape takes
/// several such groups, one after another, and the processor overlaps them. With `alike`, the
/// number of copies does not depend on the tape.
pub fn order<A: Assembler>(
    tape: &Tape,
    width: Width,
    vectors: usize,
    alike: bool,
) -> (Tape, usize) {
    let single = depth_first(tape);

    // Choose how many copies to make, and how many of them to interleave.
    let mut together = 1;
    let mut copies = 1;
    if vectors > 1 {
        // Groups of a middling tape overlap anyway, so more at once would only spill.
        let (most_together, most_copies) = match single.len() {
            ..=32 => (4, 8),
            33..=100 => (2, if width == Width::Zmm { 4 } else { 8 }),
            _ => (4, 4),
        };
        let is_computed = |value: Value| tape.instructions[value as usize].op.arity() > 0;
        let alive = most_alive(&tape.instructions, single.iter().copied(), is_computed);
        let fitting = A::registers(width) * 7 / 4 / alive.max(1);
        together = 1 << fitting.clamp(1, most_together).ilog2();
        copies = (1024 / single.len().max(1)).clamp(together, most_copies);
        copies = if alike { vectors } else { (1 << copies.ilog2()).min(vectors) };
    }

    // Write the copies. They share their constants and inputs.
    let loops = tape.loops.iter().flat_map(|body| vec![body.clone(); copies]).collect();
    let mut ordered = Tape { instructions: Vec::new(), tables: tape.tables.clone(), loops };
    let mut numbers = vec![0; tape.instructions.len() * copies];
    for first in (0..copies).step_by(together) {
        for &index in &single {
            let instruction = tape.instructions[index];
            let shared = matches!(instruction.op, Op::Constant(_) | Op::Load(Place::Input(_)));
            for copy in first..copies.min(first + together) {
                let cell = |cell: u32| Place::Cell(cell * copies as u32 + copy as u32);
                let mut copied =
                    instruction.renumbered(|old| numbers[old as usize * copies + copy]);
                copied.op = match copied.op {
                    Op::Load(Place::Cell(index)) => Op::Load(cell(index)),
                    Op::Store(Place::Cell(index)) => Op::Store(cell(index)),
                    op => op.relinked(|table| table, |call| call * copies as u32 + copy as u32),
                };
                numbers[index * copies + copy] =
                    if shared && copy > 0 { numbers[index * copies] } else { ordered.push(copied) };
            }
        }
    }
    (ordered, copies)
}

/// The most values that wait to be read at any point of `order`, of those that count.
pub fn most_alive(
    instructions: &[Instruction],
    order: impl DoubleEndedIterator<Item = usize>,
    counts: impl Fn(Value) -> bool,
) -> usize {
    let mut alive = vec![false; instructions.len()];
    let mut count = 0;
    let mut most = 0;
    for index in order.rev() {
        count -= usize::from(alive[index]);
        for &value in instructions[index].arguments().iter().filter(|&&value| counts(value)) {
            count += usize::from(!alive[value as usize]);
            alive[value as usize] = true;
        }
        most = most.max(count);
    }
    most
}

/// For each value, the instructions that read it, in order, as compressed sparse rows.
pub struct Readers {
    starts: Vec<u32>,
    readers: Vec<u32>,
}

impl Readers {
    pub fn new(instructions: &[Instruction]) -> Readers {
        let mut starts = vec![0; instructions.len() + 1];
        instructions.iter().flat_map(Instruction::arguments).for_each(|&v| starts[v as usize] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut readers = vec![0; starts[instructions.len()] as usize];
        for (index, instruction) in instructions.iter().enumerate().rev() {
            for &value in instruction.arguments() {
                starts[value as usize] -= 1;
                readers[starts[value as usize] as usize] = index as u32;
            }
        }
        Readers { starts, readers }
    }

    pub fn of(&self, value: Value) -> &[u32] {
        &self.readers
            [self.starts[value as usize] as usize..self.starts[value as usize + 1] as usize]
    }
}

/// Each store after what it needs, the deepest argument first. An instruction that frees a
/// register is taken as soon as it is ready.
fn depth_first(tape: &Tape) -> Vec<usize> {
    let all = &tape.instructions;
    let readers = Readers::new(all);

    // The length of the longest chain that leads to each value.
    let mut depth = vec![0u32; all.len()];
    for (index, instruction) in all.iter().enumerate() {
        let depths = instruction.arguments().iter().map(|&value| depth[value as usize] + 1);
        depth[index] = depths.max().unwrap_or(0);
    }

    // Constants and loads come first, since they emit nothing.
    let mut unread: Vec<usize> =
        (0..all.len()).map(|value| readers.of(value as Value).len()).collect();
    let mut done: Vec<bool> = all.iter().map(|instruction| instruction.op.arity() == 0).collect();
    let mut order: Vec<usize> = (0..all.len()).filter(|&index| done[index]).collect();

    // `pending` is the stack of the search, and `candidates` may have just become worth taking early.
    let is_store = |index: &usize| matches!(all[*index].op, Op::Store(_));
    let mut pending: Vec<usize> = (0..all.len()).rev().filter(is_store).collect();
    let mut candidates = Vec::new();
    loop {
        let eager = candidates.pop();
        let Some(index) = eager.or(pending.last().copied()) else { return order };
        let arguments = || all[index].arguments().iter().map(|&value| value as usize);
        let missing = arguments().filter(|&value| !done[value]).max_by_key(|&value| depth[value]);
        let is_last_read = |value: usize| {
            depth[value] > 0 && unread[value] == arguments().filter(|&other| other == value).count()
        };
        match (eager, missing) {
            // The search goes down to a missing argument, or up from what is done.
            (None, Some(argument)) => pending.push(argument),
            (None, None) if done[index] => drop(pending.pop()),
            // A candidate is dropped if it is not ready, or frees no register.
            (Some(_), Some(_)) => {}
            (Some(_), None)
                if done[index] || !(is_store(&index) || arguments().any(is_last_read)) => {}
            // Take the instruction, and offer those that it may have made ready or last to read.
            (_, None) => {
                done[index] = true;
                order.push(index);
                for value in arguments() {
                    unread[value] -= 1;
                    if depth[value] > 0 && (1..=2).contains(&unread[value]) {
                        candidates.extend(readers.of(value as Value).iter().map(|&r| r as usize));
                    }
                }
                candidates.extend(readers.of(index as Value).iter().rev().map(|&r| r as usize));
            }
        }
    }
}
