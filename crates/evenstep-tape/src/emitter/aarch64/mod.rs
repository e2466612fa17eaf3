//! AArch64 with NEON, in the procedure call standard that Linux and macOS share.

mod encode;
mod select;

use super::generate::Generator;
use super::machine::{Address, Assembler, Base, Register, When, Width};
use crate::tape::{Instruction, Value};
pub use encode::Aarch64;
use encode::{
    DUP_FIRST_LANE, FAR, FCMEQ, FIRST_ARGUMENT, General, LDR, NOT, ORR, PASSES, SPARE, STACK, STR,
    ZERO, general, pointer,
};

/// General registers that a callee may change. `bisect` leaves its number in the first.
const INDEX: General = 9;
const OTHER_INDEX: General = 10;
const TABLE: General = 11;
const FRAME: General = 29;

/// The code of a shorter tape stays far below the megabyte that a conditional jump reaches.
const FEWEST_WITH_LONG_JUMPS: usize = 8192;

const B: u32 = 0x1400_0000;
/// Its condition is in the low four bits, of which the lowest inverts it.
const B_IF: u32 = 0x5400_0000;
const BLR: u32 = 0xd63f_0000;
const RET: u32 = 0xd65f_03c0;
const NOP: u32 = 0xd503_201f;
const FCMP: u32 = 0x1e60_2000;
const STP_GENERAL: u32 = 0xa900_0000;
const STP_DOUBLES: u32 = 0x6d00_0000;
/// Turns `stp` into `ldp`.
const LOADS: u32 = 1 << 22;
/// Turns `add` into `sub`.
const SUBTRACTS: u32 = 1 << 30;

/// The pairs that a callee must keep, each by its first: the frame record, x19 to x24, and d8 to d15.
const SAVED_PAIRS: [(u32, u8); 8] = [
    (STP_GENERAL, FRAME),
    (STP_GENERAL, FIRST_ARGUMENT),
    (STP_GENERAL, FIRST_ARGUMENT + 2),
    (STP_GENERAL, FIRST_ARGUMENT + 4),
    (STP_DOUBLES, 8),
    (STP_DOUBLES, 10),
    (STP_DOUBLES, 12),
    (STP_DOUBLES, 14),
];
const FRAME_BYTES: u32 = 16 * SAVED_PAIRS.len() as u32;

impl Aarch64 {
    /// Stores the saved pairs in the frame, or with [`LOADS`] loads them.
    fn transfer_saved_pairs(&mut self, direction: u32) {
        for (pair, (instruction, first)) in (0..).zip(SAVED_PAIRS) {
            let offset_in_words: u32 = 2 * pair;
            let fields = offset_in_words << 15 | u32::from(first + 1) << 10;
            self.write(instruction | direction | fields, first, STACK, 0);
        }
    }

    fn copy_general(&mut self, result: General, from: General) {
        self.write(general::ORR, result, ZERO, from);
    }

    /// The register that points at a table.
    fn table(&mut self, table: i32) -> General {
        self.sum(TABLE, pointer(Base::Constants), table as u32)
    }

    /// `mask` is one less than a power of two.
    fn mask_index(&mut self, index: General, mask: u32) {
        match mask.count_ones() {
            0 => self.set(index, 0),
            bits => self.write(general::LOW_BITS | (bits - 1) << 10, index, index, 0),
        }
    }
}

impl Assembler for Aarch64 {
    const HAS_MEMORY_OPERANDS: bool = false;

    fn registers(_: Width) -> usize {
        SPARE.into()
    }

    fn new(width: Width, operations: usize) -> Aarch64 {
        let has_long_jumps = operations >= FEWEST_WITH_LONG_JUMPS;
        Aarch64 { width, words: Vec::new(), has_long_jumps, has_failed_jump: false }
    }

    fn width(&self) -> Width {
        self.width
    }

    fn position(&self) -> usize {
        4 * self.words.len()
    }

    fn append(&mut self, other: Aarch64) {
        self.words.extend(other.words);
    }

    fn finish(self) -> Option<Vec<u8>> {
        let bytes = self.words.iter().flat_map(|word| word.to_le_bytes());
        (!self.has_failed_jump).then(|| bytes.collect())
    }

    fn arithmetic(generator: &mut Generator<Aarch64>, value: Value, instruction: &Instruction) {
        generator.select_aarch64(value, instruction);
    }

    fn copy(&mut self, result: Register, from: Register) {
        if result != from {
            self.binary(ORR, result, from, from);
        }
    }

    fn load(&mut self, result: Register, from: Address) {
        self.access(LDR, result, from);
    }

    fn store(&mut self, to: Address, value: Register) {
        self.access(STR, value, to);
    }

    fn broadcast(&mut self, result: Register, from: Address) {
        self.load_double(result, from);
        self.unary(DUP_FIRST_LANE, result, result);
    }

    fn gather(&mut self, result: Register, words: Register, table: i32, mask: u32) {
        let table = self.table(table);
        self.write(general::FROM_FIRST_LANE, INDEX, words, 0);
        self.mask_index(INDEX, mask);
        if self.width == Width::Scalar {
            return self.write(general::LOAD_ENTRY, result, table, INDEX);
        }
        self.write(general::FROM_SECOND_LANE, OTHER_INDEX, words, 0);
        self.mask_index(OTHER_INDEX, mask);
        self.write(general::LOAD_ENTRY, result, table, INDEX);
        self.write(general::LOAD_WORD_ENTRY, OTHER_INDEX, table, OTHER_INDEX);
        self.write(general::TO_SECOND_LANE, result, OTHER_INDEX, 0);
    }

    fn bisect(&mut self, x: Register, table: i32, mut intervals: u32) {
        let table = self.table(table);
        self.set(INDEX, 0);
        while let half @ 1.. = intervals / 2 {
            let middle = self.sum(OTHER_INDEX, INDEX, half);
            self.write(general::LOAD_ENTRY, SPARE, table, middle);
            self.write(FCMP, 0, x, SPARE);
            self.write(general::CSEL_GE, INDEX, middle, INDEX);
            intervals -= half;
        }
    }

    fn load_found_entry(&mut self, result: Register, table: i32) {
        let table = self.table(table);
        self.write(general::LOAD_ENTRY, result, table, INDEX);
    }

    fn load_found_number(&mut self, result: Register) {
        self.write(general::UCVTF, result, INDEX, 0);
    }

    /// A set mask is a NaN.
    fn load_unless_nan(&mut self, result: Register, x: Register, number: Address) {
        self.binary(FCMEQ, SPARE, x, x);
        self.unary(NOT, SPARE, SPARE);
        self.load(result, number);
        self.binary(ORR, result, result, SPARE);
    }

    fn compare_flags(&mut self, a: Register, b: Address) {
        self.load(SPARE, b);
        self.write(FCMP, 0, a, SPARE);
    }

    fn compare_bits(&mut self, value: Register, scratch: Address) {
        self.load(SPARE, scratch);
        self.write(general::FROM_FIRST_LANE, INDEX, value, 0);
        self.write(general::FROM_FIRST_LANE, OTHER_INDEX, SPARE, 0);
        self.write(general::SUBS, ZERO, INDEX, OTHER_INDEX);
    }

    fn test_signs(&mut self, mask: Register) {
        self.write(general::FROM_FIRST_LANE, INDEX, mask, 0);
        if self.width != Width::Scalar {
            self.write(general::FROM_SECOND_LANE, OTHER_INDEX, mask, 0);
            self.write(general::ORR, INDEX, INDEX, OTHER_INDEX);
        }
        self.write(general::TEST_SIGN, ZERO, INDEX, 0);
    }

    fn count_pass(&mut self) {
        self.write(general::SUBS_ONE, PASSES, PASSES, 0);
    }

    fn jump(&mut self, when: When) -> usize {
        // After `fcmp`, "less than" also holds for a NaN.
        let condition = match when {
            When::Always => None,
            When::NotZero => Some(0b0001),
            When::Below => Some(0b1011),
            When::NotBelow => Some(0b1010),
        };
        match condition {
            None => self.words.push(B),
            Some(condition) if self.has_long_jumps => {
                let skip_the_next = B_IF | 2 << 5 | (condition ^ 1);
                self.words.extend([skip_the_next, B]);
            }
            Some(condition) => self.words.push(B_IF | condition),
        }
        self.position()
    }

    fn aim(&mut self, jump: usize, target: usize) {
        let index = jump / 4 - 1;
        let distance = (target / 4) as i64 - index as i64;
        let (bits, lowest) = if self.words[index] == B { (26, 0) } else { (19, 5) };
        let reach = 1 << (bits - 1);
        self.has_failed_jump |= !(-reach..reach).contains(&distance);
        self.words[index] |= (distance as u32 & ((1 << bits) - 1)) << lowest;
    }

    fn enter(&mut self) {
        self.write(general::ADD_CONSTANT | SUBTRACTS | FRAME_BYTES << 10, STACK, STACK, 0);
        self.transfer_saved_pairs(0);
        self.write(general::ADD_CONSTANT, FRAME, STACK, 0);
        for argument in 0..6 {
            self.copy_general(FIRST_ARGUMENT + argument, argument);
        }
    }

    fn leave(&mut self) {
        self.transfer_saved_pairs(LOADS);
        self.sum(STACK, STACK, FRAME_BYTES);
        self.words.push(RET);
    }

    /// To the 16 bytes that a processor fetches at once.
    fn align(&mut self) {
        self.words.resize(self.words.len().next_multiple_of(4), NOP);
    }

    fn advance(&mut self, columns: Base, bytes: u8) {
        self.sum(pointer(columns), pointer(columns), bytes.into());
    }

    fn call(&mut self, helper: usize, routine: u32) {
        self.set(0, routine.into());
        self.copy_general(1, pointer(Base::Scratch));
        self.set(2, self.width.lanes() as u64);
        self.set(FAR, helper as u64);
        self.write(BLR, 0, FAR, 0);
    }
}
