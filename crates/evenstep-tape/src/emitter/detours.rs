//! The operations that branch. Each has a short usual path, and a detour that is seldom taken.

use evenstep_core::internal::SlowPath;

use super::executable::call_masked_lanes;
use super::generate::{GatheredTable, Generator};
use super::machine::{Assembler, Register, When};
use super::registers::CALL_ARGUMENTS;
use crate::tape::Value;

/// Code that is rarely needed, and so stands after the loop.
pub struct Detour<A> {
    /// The ends of the jumps that lead here.
    jumps: Vec<usize>,
    /// Where the loop goes on afterwards.
    rejoin: usize,
    code: A,
}

impl<A: Assembler> Detour<A> {
    /// Writes it at the end of the function, with its jump back into the loop.
    pub fn append_to(self, code: &mut A) {
        self.jumps.into_iter().for_each(|jump| code.aim(jump, code.position()));
        code.append(self.code);
        let back = code.jump(When::Always);
        code.aim(back, self.rejoin);
    }
}

impl<A: Assembler> Generator<'_, A> {
    pub fn predict(&mut self, value: Value, actual: Value) {
        let computed = self.registers.in_register(actual);
        let result = self.registers.take(None);
        self.registers.release(&[actual]);
        self.registers.assign(value, result);
        let last = self.registers.lasting_scratch();
        self.code().load(result, last);
        self.code().compare_bits(computed, last);
        let jumps = vec![self.code().jump(When::NotZero)];
        let rejoin = self.code().position();

        let mut correction = A::new(self.width, 0);
        correction.store(last, computed);
        correction.copy(result, computed);
        self.detours.push(Detour { jumps, rejoin, code: correction });
    }

    /// Scratch keeps the last interval's edges and its number. It starts with equal edges, which hold nothing.
    pub fn search(&mut self, value: Value, edges: GatheredTable, searched: Value) {
        let x = self.registers.in_register(searched);
        let result = self.registers.take(None);
        self.registers.release(&[searched; 2]);
        self.registers.assign(value, result);
        let [number, lower, upper] = [(); 3].map(|()| self.registers.lasting_scratch());
        let code = self.code();
        code.compare_flags(x, lower);
        let if_below = code.jump(When::Below);
        code.compare_flags(x, upper);
        let if_above = code.jump(When::NotBelow);
        code.load(result, number);
        let rejoin = code.position();

        let mut search = A::new(self.width, 0);
        search.bisect(x, edges.offset, edges.length - 1);
        for (edge, offset) in [(lower, edges.offset), (upper, edges.offset + 8)] {
            search.load_found_entry(result, offset);
            search.store(edge, result);
        }
        search.load_found_number(result);
        search.store(number, result);
        search.load_unless_nan(result, x, number);
        self.detours.push(Detour { jumps: vec![if_below, if_above], rejoin, code: search });
    }

    pub fn call_where(&mut self, value: Value, routine: SlowPath, arguments: &[Value]) {
        let [mask, argument, otherwise] =
            [0, 1, 2].map(|i| self.registers.in_register(arguments[i]));
        self.registers.release(arguments);
        let result = self.registers.take(Some(otherwise));
        self.registers.assign(value, result);
        // The detour reads the arguments' registers, so it leaves before the result is written.
        self.code().test_signs(mask);
        let sources = [otherwise, argument, mask];
        let code = self.call_sequence(routine, sources, result);
        let jumps = vec![self.code().jump(When::NotZero)];
        self.code().copy(result, otherwise);
        let rejoin = self.code().position();
        self.detours.push(Detour { jumps, rejoin, code });
    }

    /// Passes `sources` through scratch, keeps every live register, and loads the result.
    fn call_sequence(
        &self,
        routine: SlowPath,
        sources: [Register; CALL_ARGUMENTS],
        result: Register,
    ) -> A {
        let mut code = A::new(self.width, 0);
        let live = self.registers.occupied().into_iter().filter(|&register| register != result);
        let saved = |register: Register| self.registers.scratch(CALL_ARGUMENTS + register as usize);
        for (index, source) in sources.into_iter().enumerate() {
            code.store(self.registers.scratch(index), source);
        }
        live.clone().for_each(|register| code.store(saved(register), register));
        code.call((call_masked_lanes as *const ()).expose_provenance(), routine as u32);
        live.for_each(|register| code.load(register, saved(register)));
        code.load(result, self.registers.scratch(0));
        code
    }
}
