//! Register allocation: which value is in which register, and where the others are spilled.
//!
//! The whole future of a straight line is known, so the value that gives up its register is the
//! one needed last (Belady's rule).

use super::machine::{Address, Assembler, Base, MOST_REGISTERS, Register};
use super::schedule::Readers;
use crate::tape::Value;

/// Scratch begins with a call's three arguments, then a place to save each register.
pub const CALL_ARGUMENTS: usize = 3;

/// The vector of scratch that holds the address of the kernel's `Loops`. Their cells follow it.
pub const LOOPS_VECTOR: usize = CALL_ARGUMENTS + MOST_REGISTERS;

/// A copy of a value in memory, from which it can be reloaded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Vector(Address),
    /// One double for all lanes.
    Shared(Address),
}

#[derive(Clone, Copy, Default)]
struct Location {
    register: Option<Register>,
    home: Option<Home>,
    /// How many of its reads have been emitted.
    reads_done: u32,
}

pub struct Registers<A> {
    pub code: A,
    readers: Readers,
    values: Vec<Location>,
    /// For each register, the value in it.
    holders: Vec<Option<Value>>,
    /// The registers that the current instruction reads, as bits.
    locked: u32,
    /// The number of the current instruction.
    now: u32,
    /// How many vectors of scratch are or have been in use.
    pub scratch_vectors: usize,
    free_scratch: Vec<Address>,
    /// Scratch that is free once the current instruction has read it.
    freed_scratch: Vec<Address>,
}

impl<A: Assembler> Registers<A> {
    pub fn new(code: A, readers: Readers, values: usize, loop_cells: usize) -> Self {
        let count = A::registers(code.width());
        let scratch_vectors = LOOPS_VECTOR + 1 + loop_cells;
        Registers {
            code,
            readers,
            values: vec![Location::default(); values],
            holders: vec![None; count],
            locked: 0,
            now: 0,
            scratch_vectors,
            free_scratch: Vec::new(),
            freed_scratch: Vec::new(),
        }
    }

    pub fn scratch(&self, vector: usize) -> Address {
        Address { base: Base::Scratch, offset: (vector * self.code.width().bytes()) as i32 }
    }

    /// A vector of scratch that nothing else has used, so it can keep a value from pass to pass.
    pub fn lasting_scratch(&mut self) -> Address {
        self.scratch_vectors += 1;
        self.scratch(self.scratch_vectors - 1)
    }

    pub fn register_of(&self, value: Value) -> Option<Register> {
        self.values[value as usize].register
    }

    pub fn home_of(&self, value: Value) -> Option<Home> {
        self.values[value as usize].home
    }

    pub fn set_home(&mut self, value: Value, home: Option<Home>) {
        self.values[value as usize].home = home;
    }

    pub fn holder(&self, register: Register) -> Option<Value> {
        self.holders[register as usize]
    }

    pub fn occupied(&self) -> Vec<Register> {
        (0..self.holders.len() as Register).filter(|&r| self.holder(r).is_some()).collect()
    }

    fn reads_left(&self, value: Value) -> &[u32] {
        &self.readers.of(value)[self.values[value as usize].reads_done as usize..]
    }

    pub fn is_needed(&self, value: Value) -> bool {
        !self.reads_left(value).is_empty()
    }

    /// The first instruction after the current one that reads `value`.
    fn next_read(&self, value: Value) -> Option<u32> {
        self.reads_left(value).iter().copied().find(|&reader| reader > self.now)
    }

    /// Whether the current instruction may overwrite the register of its argument `value`.
    pub fn dies_in_register(&self, value: Value) -> bool {
        self.register_of(value).is_some() && self.next_read(value).is_none()
    }

    /// Starts an instruction: no register that holds one of its arguments can be taken.
    pub fn begin(&mut self, now: usize, arguments: &[Value]) {
        self.now = now as u32;
        self.free_scratch.append(&mut self.freed_scratch);
        let held = arguments.iter().filter_map(|&value| self.register_of(value));
        self.locked = held.fold(0, |locked, register| locked | 1 << register);
    }

    /// Counts the current instruction's reads, and frees what it was the last to read.
    pub fn release(&mut self, arguments: &[Value]) {
        for &value in arguments {
            self.values[value as usize].reads_done += 1;
            if !self.is_needed(value) {
                self.vacate(value);
                if let Some(Home::Vector(address)) = self.values[value as usize].home.take()
                    && address.base == Base::Scratch
                {
                    self.freed_scratch.push(address);
                }
            }
        }
    }

    fn vacate(&mut self, value: Value) {
        if let Some(register) = self.values[value as usize].register.take() {
            self.holders[register as usize] = None;
        }
    }

    pub fn assign(&mut self, value: Value, register: Register) {
        self.holders[register as usize] = Some(value);
        self.values[value as usize].register = Some(register);
    }

    /// A register that holds nothing needed: `preferred` if it is free.
    pub fn take(&mut self, preferred: Option<Register>) -> Register {
        // From the top, because carried values start at the bottom and want their places back.
        let mut all = (0..self.holders.len() as Register).rev();
        let free = preferred.into_iter().chain(all.clone()).find(|&r| self.holder(r).is_none());
        let register = free.unwrap_or_else(|| {
            let wait = |register: &Register| {
                let value = self.holder(*register).filter(|_| self.locked & 1 << register == 0)?;
                let wait = u64::from(self.next_read(value).unwrap_or(self.now) - self.now);
                // A value that is in memory already leaves without a store.
                Some(if self.home_of(value).is_some() { 4 * wait } else { wait })
            };
            let victim = all.by_ref().max_by_key(wait).unwrap_or_default();
            self.evict(victim);
            victim
        });
        self.locked |= 1 << register;
        register
    }

    /// Empties a register. Its value is spilled to scratch, unless it is in memory already.
    pub fn evict(&mut self, register: Register) {
        let Some(value) = self.holder(register) else { return };
        if self.home_of(value).is_none() {
            let address = self.free_scratch.pop().unwrap_or_else(|| self.lasting_scratch());
            self.code.store(address, register);
            self.set_home(value, Some(Home::Vector(address)));
        }
        self.vacate(value);
    }

    /// Emits a copy of `value` into `register`, without recording it.
    pub fn copy_into(&mut self, register: Register, value: Value) {
        match (self.register_of(value), self.home_of(value)) {
            (Some(source), _) => self.code.copy(register, source),
            (None, Some(Home::Vector(address))) => self.code.load(register, address),
            (None, Some(Home::Shared(address))) => self.code.broadcast(register, address),
            (None, None) => unreachable!("value {value} is read before it is computed"),
        }
    }

    /// The register that holds `value`, which is loaded if need be.
    pub fn in_register(&mut self, value: Value) -> Register {
        self.register_of(value).unwrap_or_else(|| {
            let register = self.take(None);
            self.copy_into(register, value);
            self.assign(value, register);
            register
        })
    }

    pub fn free_count(&self) -> usize {
        self.holders.iter().filter(|holder| holder.is_none()).count()
    }

    /// Whether one of the next so many instructions reads `value`.
    pub fn is_read_again_within(&self, value: Value, instructions: u32) -> bool {
        self.next_read(value).is_some_and(|reader| reader - self.now < instructions)
    }
}
