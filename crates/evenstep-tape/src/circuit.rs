//! Records arithmetic as primitive operations, and cuts the record into tapes.
//!
//! A formula over `Real` that is given [`Wire`]s adds an instruction for each operation. Equal
//! instructions are recorded once, and those of constants are folded. Each value is marked with
//! what it [`varies`] with, so that whatever does not change in a loop can be moved out of it.
//!
//! Every simplification here is exact, so a circuit computes the bits that doubles would.

use std::cell::{Cell, RefCell};
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use evenstep_core::internal::{
    Call, Comparison, Fma, INTEGER_OFFSET, LoopBody, Real, Slope, SlowPath,
};
use rustc_hash::FxHashMap;

pub use differentiable::{Branches, Differentiable, Evaluation, Expansion};

use crate::tape::{Instruction, Op, Place, Tape, Value};

/// What a value changes with, as bits. One with none is the same in every pass and lane.
pub mod varies {
    pub const NEVER: u8 = 0;
    pub const BY_LANE: u8 = 1;
    pub const WITH_TIME: u8 = 2;
    pub const WITH_STATE: u8 = 4;
    /// With the variables of a [`Differentiable`](crate::Differentiable).
    pub const WITH_VARIABLES: u8 = 8;
    pub const BY_PASS: u8 = WITH_TIME | WITH_STATE;
}

#[derive(Default)]
struct Record {
    tape: Tape,
    /// For each value, its bits of [`varies`].
    varies: Vec<u8>,
    /// For common subexpression elimination.
    known: FxHashMap<Instruction, Value>,
    loops: loops::RecordedLoops,
    /// For the values that [`Real::with_slopes`] made.
    slopes: FxHashMap<Value, Vec<Slope<Value>>>,
}

impl Record {
    fn push(&mut self, instruction: Instruction, varies: u8) -> Value {
        self.varies.push(varies);
        self.tape.push(instruction)
    }
}

/// The record of all the arithmetic done on its wires.
#[derive(Default)]
pub struct Circuit {
    record: RefCell<Record>,
}

/// A value in a circuit. Arithmetic on it adds to that circuit.
#[derive(Clone, Copy)]
pub struct Wire<'c> {
    circuit: &'c Circuit,
    value: Value,
}

/// A loop body, and the tape that prepares the cells which stay fixed while it runs.
#[derive(Clone, Debug)]
pub struct Routine {
    /// Reads the slots as inputs, and writes the cells from `first_fixed` on as outputs.
    pub setup: Tape,
    pub first_fixed: usize,
    pub body: Tape,
}

/// Several bodies that share their cells, and so their set-up.
pub struct Routines {
    pub setup: Tape,
    pub bodies: Vec<Tape>,
}

thread_local! {
    /// Circuits are made in many places, deep in the lowering of a model, so this is no argument of theirs.
    static KEEPS_CALLS: Cell<bool> = const { Cell::new(false) };
}

impl Circuit {
    /// While `work` runs, this thread's circuits record each [`Call`] as one operation. That changes no bit.
    pub fn keeping_calls<T>(work: impl FnOnce() -> T) -> T {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                KEEPS_CALLS.set(self.0);
            }
        }
        let _restore = Restore(KEEPS_CALLS.replace(true));
        work()
    }

    /// A value from memory. One that never varies by pass is a slot, read as an input by set-up.
    pub fn load(&self, place: Place, varies: u8) -> Wire<'_> {
        let value = self.record.borrow_mut().push(Instruction::new(Op::Load(place), &[]), varies);
        Wire { circuit: self, value }
    }

    /// A value from each of `count` places, numbered from 0.
    pub fn load_all(&self, place: fn(u32) -> Place, count: usize, varies: u8) -> Vec<Wire<'_>> {
        (0..count as u32).map(|index| self.load(place(index), varies)).collect()
    }

    /// A wire for each slot: a number, such as a parameter, that is fixed for a run. `runs` gives
    /// the slots' values in each run, which show whether they differ between lanes.
    pub fn slots(&self, runs: &[Vec<f64>]) -> Vec<Wire<'_>> {
        let slot = |(index, first): (usize, &f64)| {
            let same = runs.iter().all(|other| other[index].to_bits() == first.to_bits());
            self.load(
                Place::Input(index as u32),
                if same { varies::NEVER } else { varies::BY_LANE },
            )
        };
        runs[0].iter().enumerate().map(slot).collect()
    }

    /// The first `count` cells, as a pass finds them.
    pub fn cells(&self, count: usize) -> Vec<Wire<'_>> {
        self.load_all(Place::Cell, count, varies::WITH_STATE)
    }

    /// The routine that makes `stores`. Values that vary only with time, and alike in every lane,
    /// are not computed in it: it reads them as inputs, and they are returned in that order.
    pub fn routine<'c>(
        &'c self,
        stores: &[(Place, Wire)],
        first_fixed: usize,
    ) -> (Routine, Vec<Wire<'c>>) {
        let (Routines { setup, mut bodies }, timed) = self.routines(&[stores], first_fixed);
        (Routine { setup, first_fixed, body: bodies.remove(0) }, timed)
    }

    /// Likewise, with a body for each list of stores.
    pub fn routines<'c>(
        &'c self,
        stores: &[&[(Place, Wire)]],
        first_fixed: usize,
    ) -> (Routines, Vec<Wire<'c>>) {
        // Cut each body at the values that are fixed, or that depend on time alone.
        let mut fixed = Vec::new();
        let mut timed = Vec::new();
        let mut places = FxHashMap::default();
        let mut cut = |wire: Wire<'c>, varies| {
            let is_fixed = varies & varies::BY_PASS == 0;
            (is_fixed || varies == varies::WITH_TIME).then(|| {
                *places.entry(wire.value).or_insert_with(|| {
                    if is_fixed {
                        fixed.push(wire);
                        Place::Cell((first_fixed + fixed.len() - 1) as u32)
                    } else {
                        timed.push(wire);
                        Place::Input(timed.len() as u32 - 1)
                    }
                })
            })
        };
        let bodies = stores.iter().map(|stores| self.extract(stores, &mut cut)).collect();

        // The set-up computes the fixed ones.
        let setup = self.tape(&stores_of(Place::Output, &fixed));
        (Routines { setup, bodies }, timed)
    }

    /// It is added if it is new.
    fn table_number(&self, table: &Arc<[f64]>) -> u32 {
        let tables = &mut self.record.borrow_mut().tape.tables;
        let known = tables.iter().position(|known| Arc::ptr_eq(known, table));
        known.unwrap_or_else(|| {
            tables.push(Arc::clone(table));
            tables.len() - 1
        }) as u32
    }

    /// One tape for all that the `stores` need.
    pub fn tape(&self, stores: &[(Place, Wire)]) -> Tape {
        self.extract(stores, |_, _| None)
    }

    /// From now on, time is like a state: `routine` computes what depends on it.
    pub fn stop_sharing_time(&self) {
        let mut record = self.record.borrow_mut();
        let timed = record.varies.iter_mut().filter(|varies| **varies & varies::WITH_TIME != 0);
        timed.for_each(|varies| *varies |= varies::WITH_STATE);
    }

    /// The tape of all that `stores` need, except values that `cut` says to load from a place.
    fn extract<'c>(
        &'c self,
        stores: &[(Place, Wire)],
        mut cut: impl FnMut(Wire<'c>, u8) -> Option<Place>,
    ) -> Tape {
        let record = self.record.borrow();
        let all = &record.tape.instructions;

        // Walk back from the stores, and keep what they need.
        let mut needed = vec![false; all.len()];
        stores.iter().for_each(|(_, wire)| needed[wire.value as usize] = true);
        let mut kept = Vec::new();
        for (index, &instruction) in all.iter().enumerate().rev() {
            if needed[index] {
                let wire = Wire { circuit: self, value: index as Value };
                let place = match instruction.op {
                    Op::Constant(_) => None,
                    _ => cut(wire, record.varies[index]),
                };
                let instruction =
                    place.map_or(instruction, |at| Instruction::new(Op::Load(at), &[]));
                instruction.arguments().iter().for_each(|&value| needed[value as usize] = true);
                kept.push((index, instruction));
            }
        }

        // Renumber those instructions into a new tape, and end it with the stores.
        let mut tape = Tape::default();
        let mut numbers = vec![0; all.len()];
        let mut tables = FxHashMap::default();
        let mut loops = FxHashMap::default();
        for (index, mut instruction) in kept.into_iter().rev() {
            instruction.op = instruction.op.relinked(
                |old| copy_once(&record.tape.tables, old, &mut tape.tables, &mut tables),
                |old| copy_once(&record.tape.loops, old, &mut tape.loops, &mut loops),
            );
            numbers[index] = tape.push(instruction.renumbered(|old| numbers[old as usize]));
        }
        for &(place, wire) in stores {
            tape.push(Instruction::new(Op::Store(place), &[numbers[wire.value as usize]]));
        }
        tape
    }
}

/// The number among the `copies` of item `old`, which is copied if `numbers` lacks it.
fn copy_once<T: Clone>(
    items: &[T],
    old: u32,
    copies: &mut Vec<T>,
    numbers: &mut FxHashMap<u32, u32>,
) -> u32 {
    *numbers.entry(old).or_insert_with(|| {
        copies.push(items[old as usize].clone());
        copies.len() as u32 - 1
    })
}

/// Each wire to a place of its own, numbered from 0.
pub fn stores_of<'c>(place: fn(u32) -> Place, wires: &[Wire<'c>]) -> Vec<(Place, Wire<'c>)> {
    (0..).map(place).zip(wires.iter().copied()).collect()
}

/// Whether they are one wire.
impl PartialEq for Wire<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<'c> Wire<'c> {
    /// The same value, but what depends on it is computed in the pass that needs it, not ahead.
    pub fn unshared(self) -> Wire<'c> {
        let copy = self.operation(Op::Or, &[self, self]);
        self.circuit.record.borrow_mut().varies[copy.value as usize] |= varies::WITH_STATE;
        copy
    }

    fn instruction(self) -> Instruction {
        self.circuit.record.borrow().tape.instructions[self.value as usize]
    }

    /// Its value, if it is a constant.
    fn number(self) -> Option<f64> {
        if let Op::Constant(bits) = self.instruction().op {
            Some(f64::from_bits(bits))
        } else {
            None
        }
    }

    fn varies(self) -> u8 {
        self.circuit.record.borrow().varies[self.value as usize]
    }

    /// Records an operation, unless it can be folded to a constant or is already recorded.
    fn operation(self, op: Op, arguments: &[Wire]) -> Wire<'c> {
        let mut values = [0; 3];
        let mut numbers = [Some(0.0); 3];
        let mut varies = varies::NEVER;
        for (index, argument) in arguments.iter().enumerate() {
            values[index] = argument.value;
            numbers[index] = argument.number();
            varies |= argument.varies();
        }
        // Arguments that commute go in one order, so that a·b and b·a are one value.
        if matches!(op, Op::Add | Op::Mul | Op::MulAdd { .. }) {
            values[..2].sort_unstable();
        }
        let instruction = match numbers {
            [Some(a), Some(b), Some(c)] => {
                Instruction::new(Op::Constant(op.define(Fma::detect(), [a, b, c]).to_bits()), &[])
            }
            _ => Instruction::new(op, &values[..arguments.len()]),
        };
        let record = &mut *self.circuit.record.borrow_mut();
        let value = *record.known.entry(instruction).or_insert_with(|| {
            record.varies.push(varies);
            record.tape.push(instruction)
        });
        Wire { value, ..self }
    }

    /// The wire that this one negates, if any.
    fn negated(self) -> Option<Wire<'c>> {
        let instruction = self.instruction();
        let wire = |index: usize| Wire { value: instruction.arguments()[index], ..self };
        let flips_sign = |mask: f64| mask.to_bits() == 1 << 63;
        (instruction.op == Op::Xor && wire(1).number().is_some_and(flips_sign)).then(|| wire(0))
    }

    /// Takes a negation off, for the next operation to absorb. One that set-up does is free.
    fn without_sign(self) -> (Wire<'c>, bool) {
        match self.negated() {
            Some(inner) if inner.varies() & varies::BY_PASS != 0 => (inner, true),
            _ => (self, false),
        }
    }

    fn with_sign(self, negate: bool) -> Wire<'c> {
        if negate { -self } else { self }
    }

    /// A product or quotient, whose sign does not depend on where the negations stand.
    fn signed_operation(self, op: Op, other: Wire<'c>) -> Wire<'c> {
        let (a, negate_a) = self.without_sign();
        let (b, negate_b) = other.without_sign();
        self.operation(op, &[a, b]).with_sign(negate_a != negate_b)
    }
}

impl Neg for Wire<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.negated().unwrap_or_else(|| self.bit_xor(self.constant(-0.0)))
    }
}

impl Add for Wire<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        match (self.without_sign(), other.without_sign()) {
            (_, (b, true)) => self.operation(Op::Sub, &[self, b]),
            ((a, true), _) => self.operation(Op::Sub, &[other, a]),
            _ => self.operation(Op::Add, &[self, other]),
        }
    }
}

impl Sub for Wire<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        match other.without_sign() {
            (b, true) => self.add(b),
            _ => self.operation(Op::Sub, &[self, other]),
        }
    }
}

impl Mul for Wire<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        match (self.number(), other.number()) {
            (Some(unit @ (1.0 | -1.0)), _) => other.with_sign(unit < 0.0),
            (_, Some(unit @ (1.0 | -1.0))) => self.with_sign(unit < 0.0),
            // An addition is as quick, and on some processors has ports of its own.
            (Some(2.0), None) => other.doubled(),
            (None, Some(2.0)) => self.doubled(),
            _ => self.signed_operation(Op::Mul, other),
        }
    }
}

impl Wire<'_> {
    fn doubled(self) -> Self {
        let (value, negate) = self.without_sign();
        (value + value).with_sign(negate)
    }
}

impl Div for Wire<'_> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        match other.number() {
            // A power of two has an exact reciprocal.
            Some(divisor) if divisor.is_normal() && divisor.to_bits() << 12 == 0 => {
                self.mul(self.constant(divisor.recip()))
            }
            _ => self.signed_operation(Op::Div, other),
        }
    }
}

impl Real for Wire<'_> {
    fn constant(self, value: f64) -> Self {
        self.operation(Op::Constant(value.to_bits()), &[])
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        if [self, factor].iter().any(|wire| matches!(wire.number(), Some(1.0 | -1.0))) {
            return self * factor + addend;
        }
        let (a, negate_a) = self.without_sign();
        let (b, negate_b) = factor.without_sign();
        let (c, negate_addend) = addend.without_sign();
        self.operation(
            Op::MulAdd { negate_product: negate_a != negate_b, negate_addend },
            &[a, b, c],
        )
    }

    fn sqrt(self) -> Self {
        self.operation(Op::Sqrt, &[self])
    }

    fn floor(self) -> Self {
        self.operation(Op::Floor, &[self])
    }

    fn compare(self, comparison: Comparison, other: Self) -> Self {
        self.operation(Op::Compare(comparison), &[self, other])
    }

    fn select(self, if_set: Self, if_clear: Self) -> Self {
        // A choice between the two values that were compared is a minimum or a maximum.
        let mask = self.instruction();
        let is_order = |a: Self, b: Self| {
            mask == Instruction::new(Op::Compare(Comparison::Less), &[a.value, b.value])
        };
        match self.number() {
            Some(mask) if mask.is_sign_negative() => if_set,
            Some(_) => if_clear,
            None if is_order(if_set, if_clear) => self.operation(Op::Lesser, &[if_set, if_clear]),
            None if is_order(if_clear, if_set) => self.operation(Op::Greater, &[if_set, if_clear]),
            None => self.operation(Op::Select, &[self, if_set, if_clear]),
        }
    }

    fn bit_and(self, other: Self) -> Self {
        self.operation(Op::And, &[self, other])
    }

    fn bit_or(self, other: Self) -> Self {
        self.operation(Op::Or, &[self, other])
    }

    fn bit_xor(self, other: Self) -> Self {
        self.operation(Op::Xor, &[self, other])
    }

    fn shift_left(self, bits: u8) -> Self {
        self.operation(Op::ShiftLeft(bits), &[self])
    }

    fn shift_right(self, bits: u8) -> Self {
        self.operation(Op::ShiftRight(bits), &[self])
    }

    fn add_words(self, other: Self) -> Self {
        self.operation(Op::AddWords, &[self, other])
    }

    fn multiply_halves(self, other: Self) -> Self {
        self.operation(Op::MultiplyHalves, &[self, other])
    }

    fn call_where(self, routine: SlowPath, argument: Self, value: Self) -> Self {
        self.operation(Op::CallWhere(routine), &[self, argument, value])
    }

    fn load_from(self, table: &Arc<[f64]>, offset: u32) -> Self {
        if let Some(index) = self.number() {
            return self.constant(index.load_from(table, offset));
        }
        let word = self + self.constant(INTEGER_OFFSET + f64::from(offset));
        self.operation(Op::Gather(self.circuit.table_number(table)), &[word])
    }

    fn interval_among(self, edges: &Arc<[f64]>, found: Self) -> Self {
        self.operation(Op::Search(self.circuit.table_number(edges)), &[self, found])
    }

    fn call(function: Call, arguments: [Self; 3]) -> Self {
        match KEEPS_CALLS.get() {
            true => arguments[0].operation(Op::Call(function), &arguments[..function.arity()]),
            false => function.written_out(arguments),
        }
    }

    fn predicted(self) -> Self {
        self.operation(Op::Predict, &[self])
    }

    fn is_differentiated(self) -> bool {
        self.varies() & varies::WITH_VARIABLES != 0
    }

    fn with_slopes(self, slopes: &[Slope<Self>]) -> Self {
        let own = self.varies() & !varies::WITH_VARIABLES;
        let varies = slopes.iter().fold(own, |all, slope| all | slope.by.varies());
        let numbered =
            |slope: &Slope<Self>| Slope { by: slope.by.value, derivative: slope.derivative.value };
        // A copy of its own, so that no equal value shares these slopes.
        let record = &mut *self.circuit.record.borrow_mut();
        let value = record.push(Instruction::new(Op::Or, &[self.value; 2]), varies);
        record.slopes.insert(value, slopes.iter().map(numbered).collect());
        Wire { value, ..self }
    }

    fn repeat(body: &impl LoopBody, cells: Vec<Self>) -> Vec<Self> {
        loops::record(body, &cells)
    }
}

mod differentiable;
mod loops;
#[cfg(test)]
mod tests;
