//! Counts the arithmetic of a tick, for those who must fit it into a deadline.
//!
//! An operation is one of a tape's, such as a multiply-add or a comparison, or the like in a loop. Loads,
//! stores and copies are not counted.

use evenstep_equations::MAX_SOLVE_PASSES;
use evenstep_tape::rolled::Rows;
use evenstep_tape::{FunctionCode, Op, Tape};

use crate::calls::tape_of;
use crate::tapes::needed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operations {
    /// The most in a tick at which every block is due, and whose step is taken in one try.
    pub tick: u64,
    /// The most in each further try, by which an event, a timed jump or a hard solve is found. It is 0
    /// where there can be none.
    pub retry: u64,
}

pub fn of_tape(tape: &Tape) -> u64 {
    let instructions = tape.instructions.iter().zip(needed(tape));
    let costs =
        instructions.filter(|&(_, is_needed)| is_needed).map(
            |(instruction, _)| match instruction.op {
                Op::Constant(_) | Op::Load(_) | Op::Store(_) | Op::Predict | Op::Search(_) => 0,
                Op::Send { .. } | Op::Receive { .. } => 0,
                Op::Call(function) => of_tape(&tape_of(function)),
                Op::Loop(call) => (MAX_SOLVE_PASSES as u64)
                    .saturating_mul(of_tape(&tape.loops[call as usize].pass)),
                _ => 1,
            },
        );
    costs.fold(0, u64::saturating_add)
}

pub fn of_code(code: &FunctionCode) -> u64 {
    match code {
        FunctionCode::Straight(routine) => of_tape(&routine.body),
        FunctionCode::Rolled(rolled) => {
            let rows = |rows: &Rows| match rows {
                Rows::One { .. } => 1,
                Rows::Scattered { output, .. } => output.len(),
                Rows::Stencil(segments) => segments.iter().map(|segment| segment.rows).sum(),
            };
            rolled.stages.iter().map(|stage| rows(&stage.rows) as u64 * of_tape(&stage.body)).sum()
        }
    }
}
