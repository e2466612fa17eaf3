//! x86-64 with AVX2 or AVX-512, in the System V convention on every system.

mod encode;
mod select;

use evenstep_core::internal::Comparison;

use super::generate::Generator;
use super::machine::{Address, Assembler, Base, Register, When, Width};
use crate::tape::{Instruction, Value};
pub use encode::X86;
use encode::{Form, MAP_0F, MAP_0F38, Operand, P66, PF2, form, opcode, pointer};

impl X86 {
    /// Replaces the word at this offset in scratch by the entry of a table that it numbers.
    fn replace_by_entry(&mut self, word: u8, table: i32, mask: u32) {
        self.bytes.extend([0x8b, 0x45, word]); // mov eax, [rbp + word]
        self.mask_index(mask);
        self.bytes.extend([0x49, 0x8b, 0x84, 0xc7]); // mov rax, [r15 + 8*rax + table]
        self.bytes.extend(table.to_le_bytes());
        self.bytes.extend([0x48, 0x89, 0x45, word]); // mov [rbp + word], rax
    }

    fn mask_index(&mut self, mask: u32) {
        self.bytes.push(0x25); // and eax, mask
        self.bytes.extend(mask.to_le_bytes());
    }
}

/// rax and rcx hold nothing from one method to the next, but for the number that `bisect` leaves in rax.
impl Assembler for X86 {
    const HAS_MEMORY_OPERANDS: bool = true;

    fn registers(width: Width) -> usize {
        if width == Width::Zmm { 32 } else { 16 }
    }

    fn new(width: Width, _: usize) -> X86 {
        X86 { width, bytes: Vec::new() }
    }

    fn width(&self) -> Width {
        self.width
    }

    fn position(&self) -> usize {
        self.bytes.len()
    }

    fn append(&mut self, other: X86) {
        self.bytes.extend(other.bytes);
    }

    fn finish(self) -> Option<Vec<u8>> {
        i32::try_from(self.bytes.len()).is_ok().then_some(self.bytes)
    }

    fn arithmetic(generator: &mut Generator<X86>, value: Value, instruction: &Instruction) {
        generator.select_x86(value, instruction);
    }

    /// vmovapd
    fn copy(&mut self, result: Register, from: Register) {
        if result != from {
            self.encode(form(P66, MAP_0F, 0x28), result, 0, Operand::Register(from));
        }
    }

    /// vmovupd or vmovsd
    fn load(&mut self, result: Register, from: Address) {
        self.encode(form(self.arithmetic_prefix(), MAP_0F, 0x10), result, 0, Operand::Memory(from));
    }

    fn store(&mut self, to: Address, value: Register) {
        self.encode(form(self.arithmetic_prefix(), MAP_0F, 0x11), value, 0, Operand::Memory(to));
    }

    /// vbroadcastsd
    fn broadcast(&mut self, result: Register, from: Address) {
        let broadcast = Form { element: true, ..form(P66, MAP_0F38, 0x19) };
        self.encode(broadcast, result, 0, Operand::Memory(from));
    }

    /// A vector's lanes are looked up one by one through scratch, which works alike on every processor.
    fn gather(&mut self, result: Register, words: Register, table: i32, mask: u32) {
        if self.width == Width::Scalar {
            self.encode(form(P66, MAP_0F, 0x7e), words, 0, Operand::Register(0)); // vmovd eax, words
            self.mask_index(mask);
            return self.load_found_entry(result, table);
        }
        let scratch = Address { base: Base::Scratch, offset: 0 };
        self.store(scratch, words);
        for lane in 0..self.width.lanes() {
            self.replace_by_entry(8 * lane as u8, table, mask);
        }
        self.load(result, scratch);
    }

    fn bisect(&mut self, x: Register, table: i32, mut intervals: u32) {
        self.bytes.extend([0xb8, 0, 0, 0, 0]); // mov eax, 0
        while let half @ 1.. = intervals / 2 {
            self.bytes.extend([0x8d, 0x88]); // lea ecx, [rax + half]
            self.bytes.extend(half.to_le_bytes());
            // vucomisd x, [r15 + 8*rcx + table]
            let high = !x >> 3 & 1;
            self.bytes.extend([0xc4, high << 7 | 0x41, 0x79, 0x2e, 0x84 | (x & 7) << 3, 0xcf]);
            self.bytes.extend(table.to_le_bytes());
            self.bytes.extend([0x0f, 0x43, 0xc1]); // cmovae eax, ecx
            intervals -= half;
        }
    }

    /// vmovsd result, [r15 + 8*rax + table]
    fn load_found_entry(&mut self, result: Register, table: i32) {
        let high = !result >> 3 & 1;
        self.bytes.extend([0xc4, high << 7 | 0x41, 0x7b, 0x10, 0x84 | (result & 7) << 3, 0xc7]);
        self.bytes.extend(table.to_le_bytes());
    }

    /// vcvtsi2sd of eax
    fn load_found_number(&mut self, result: Register) {
        self.encode(form(PF2, MAP_0F, 0x2a), result, result, Operand::Register(0));
    }

    /// A set mask is a NaN. The `or` reads 16 bytes.
    fn load_unless_nan(&mut self, result: Register, x: Register, number: Address) {
        self.compare(Comparison::Unordered, result, x, Operand::Register(x));
        self.bitwise(opcode::OR, result, result, Operand::Memory(number));
    }

    /// vucomisd
    fn compare_flags(&mut self, a: Register, b: Address) {
        self.encode(form(P66, MAP_0F, 0x2e), a, 0, Operand::Memory(b));
    }

    fn compare_bits(&mut self, value: Register, scratch: Address) {
        let move_word = Form { wide: true, ..form(P66, MAP_0F, 0x7e) };
        self.encode(move_word, value, 0, Operand::Register(0)); // vmovq rax, value
        self.bytes.extend([0x48, 0x3b, 0x85]); // cmp rax, [rbp + offset]
        self.bytes.extend(scratch.offset.to_le_bytes());
    }

    fn test_signs(&mut self, mask: Register) {
        if self.width == Width::Zmm {
            self.signs_to_mask(mask);
            self.bytes.extend([0xc5, 0xf9, 0x98, 0xc9]); // kortestb k1, k1
        } else {
            self.encode(form(P66, MAP_0F, 0x50), 0, 0, Operand::Register(mask)); // vmovmskpd eax
            self.bytes.extend([0xa8, (1 << self.width.lanes()) - 1]); // test al, lanes
        }
    }

    fn count_pass(&mut self) {
        self.bytes.extend([0x49, 0x83, 0xec, 1]); // sub r12, 1
    }

    fn jump(&mut self, when: When) -> usize {
        self.bytes.extend(match when {
            When::Always => &[0xe9][..],
            When::NotZero => &[0x0f, 0x85],
            When::Below => &[0x0f, 0x82],
            When::NotBelow => &[0x0f, 0x83],
        });
        self.bytes.extend([0; 4]);
        self.bytes.len()
    }

    fn aim(&mut self, jump: usize, target: usize) {
        self.bytes[jump - 4..jump].copy_from_slice(&(target as i32 - jump as i32).to_le_bytes());
    }

    fn enter(&mut self) {
        self.bytes.extend([
            0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41,
            0x57, // push rbx, rbp, r12–r15
            0x50, // push rax, which aligns the stack for calls
            0x48, 0x89, 0xfb, // mov rbx, rdi
            0x49, 0x89, 0xf5, // mov r13, rsi
            0x49, 0x89, 0xd6, // mov r14, rdx
            0x49, 0x89, 0xcc, // mov r12, rcx
            0x4c, 0x89, 0xc5, // mov rbp, r8
            0x4d, 0x89, 0xcf, // mov r15, r9
        ]);
    }

    fn leave(&mut self) {
        self.bytes.extend([
            0xc5, 0xf8, 0x77, // vzeroupper
            0x58, // pop rax
            0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d,
            0x5b, // pop r15–r12, rbp, rbx
            0xc3, // ret
        ]);
    }

    fn align(&mut self) {
        while !self.bytes.len().is_multiple_of(64) {
            let long = self.bytes.len().is_multiple_of(8);
            self.bytes.extend(if long { &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0][..] } else { &[0x90] });
        }
    }

    fn advance(&mut self, columns: Base, bytes: u8) {
        self.bytes.extend([0x49, 0x83, 0xc0 | pointer(columns) & 7, bytes]); // add r13 or r14, bytes
    }

    fn call(&mut self, helper: usize, routine: u32) {
        self.bytes.extend([0xc5, 0xf8, 0x77, 0xbf]); // vzeroupper; mov edi, routine
        self.bytes.extend(routine.to_le_bytes());
        self.bytes.extend([0x48, 0x89, 0xee, 0xba]); // mov rsi, rbp; mov edx, lanes
        self.bytes.extend((self.width.lanes() as u32).to_le_bytes());
        self.bytes.extend([0x48, 0xb8]); // mov rax, helper
        self.bytes.extend(helper.to_le_bytes());
        self.bytes.extend([0xff, 0xd0]); // call rax
    }
}
