//! The bytes of the vector instructions in use: VEX for scalars and AVX2, EVEX for AVX-512.
//!
//! The layouts are in chapter 2 of Intel's Software Developer's Manual, volume 2.

use evenstep_core::internal::Comparison;

use crate::emitter::machine::{Address, Base, Register, Signs, Width};

/// The number of the general register that points at an area: rbx, rbp, r13, r14 or r15.
pub fn pointer(base: Base) -> u8 {
    match base {
        Base::Cells => 3,
        Base::Scratch => 5,
        Base::Inputs => 13,
        Base::Outputs => 14,
        Base::Constants => 15,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Address),
}

/// Opcodes in map 0F with the form `result = a op b`.
pub mod opcode {
    pub const SQRT: u8 = 0x51;
    pub const AND: u8 = 0x54;
    pub const OR: u8 = 0x56;
    pub const XOR: u8 = 0x57;
    pub const ADD: u8 = 0x58;
    pub const MUL: u8 = 0x59;
    pub const SUB: u8 = 0x5c;
    pub const MIN: u8 = 0x5d;
    pub const DIV: u8 = 0x5e;
    pub const MAX: u8 = 0x5f;
    pub const ADD_WORDS: u8 = 0xd4;
    pub const MULTIPLY_HALVES: u8 = 0xf4;
}

/// Which operands a fused multiply-add multiplies. The first operand is also the result.
#[derive(Clone, Copy)]
pub enum Fused {
    /// first·third + second
    Form132 = 0x98,
    /// second·first + third
    Form213 = 0xa8,
    /// second·third + first
    Form231 = 0xb8,
}

// The implied prefix and the opcode map, as VEX and EVEX number them.
pub const P66: u8 = 1;
const PF3: u8 = 2;
pub const PF2: u8 = 3;
pub const MAP_0F: u8 = 1;
pub const MAP_0F38: u8 = 2;
const MAP_0F3A: u8 = 3;

/// The one AVX-512 mask register in use. Between instructions, masks live in vectors.
const K1: Register = 1;

#[derive(Clone, Copy)]
pub struct Form {
    pub prefix: u8,
    pub map: u8,
    pub opcode: u8,
    /// VEX.W. Every EVEX form here has W set.
    pub wide: bool,
    /// EVEX only: merges under k1.
    pub masked: bool,
    /// EVEX only: the memory operand is one double, which scales a short displacement.
    pub element: bool,
}

pub const fn form(prefix: u8, map: u8, opcode: u8) -> Form {
    Form { prefix, map, opcode, wide: false, masked: false, element: false }
}

pub struct X86 {
    pub width: Width,
    pub bytes: Vec<u8>,
}

impl X86 {
    /// The prefix that picks the scalar or the packed version of an arithmetic opcode.
    pub fn arithmetic_prefix(&self) -> u8 {
        if self.width == Width::Scalar { PF2 } else { P66 }
    }

    /// `second` is 0 where the instruction has no such operand.
    pub fn encode(&mut self, form: Form, first: Register, second: Register, last: Operand) {
        let rm = match last {
            Operand::Register(register) => register,
            Operand::Memory(address) => pointer(address.base),
        };
        // Register numbers' high bits, and the whole of the second, are stored inverted.
        let inverted = |register: u8, bit: u8| !register >> bit & 1;
        let r = inverted(first, 3);
        let b = inverted(rm, 3);
        let vvvv = !second & 15;

        // The prefix. EVEX scales a short displacement by the size of the memory operand.
        let mut scale = 1;
        if self.width == Width::Zmm {
            scale = if form.element { 8 } else { 64 };
            self.bytes.extend([
                0x62,
                r << 7 | inverted(rm, 4) << 6 | b << 5 | inverted(first, 4) << 4 | form.map,
                0x80 | vvvv << 3 | 4 | form.prefix,
                0x40 | inverted(second, 4) << 3 | if form.masked { K1 } else { 0 },
            ]);
        } else {
            let tail = vvvv << 3 | u8::from(self.width == Width::Ymm) << 2 | form.prefix;
            if form.map == MAP_0F && !form.wide && b == 1 {
                self.bytes.extend([0xc5, r << 7 | tail]);
            } else {
                let head = r << 7 | 0x40 | b << 5 | form.map;
                self.bytes.extend([0xc4, head, u8::from(form.wide) << 7 | tail]);
            }
        }

        // The opcode, the ModR/M byte, and a displacement of one byte or four.
        let modrm = (first & 7) << 3 | rm & 7;
        self.bytes.push(form.opcode);
        match last {
            Operand::Register(_) => self.bytes.push(0xc0 | modrm),
            Operand::Memory(Address { offset, .. }) => match i8::try_from(offset / scale) {
                Ok(short) if offset % scale == 0 => self.bytes.extend([0x40 | modrm, short as u8]),
                _ => {
                    self.bytes.push(0x80 | modrm);
                    self.bytes.extend(offset.to_le_bytes());
                }
            },
        }
    }

    pub fn binary(&mut self, opcode: u8, result: Register, a: Register, b: Operand) {
        self.encode(form(self.arithmetic_prefix(), MAP_0F, opcode), result, a, b);
    }

    /// These have no scalar version: from memory they read at least 16 bytes.
    pub fn bitwise(&mut self, opcode: u8, result: Register, a: Register, b: Operand) {
        self.encode(form(P66, MAP_0F, opcode), result, a, b);
    }

    pub fn sqrt(&mut self, result: Register, a: Register) {
        // The scalar version copies its high half from a second source. Naming `a` adds no wait.
        let high = if self.width == Width::Scalar { a } else { 0 };
        self.binary(opcode::SQRT, result, high, Operand::Register(a));
    }

    /// vroundpd or vrndscalepd: downwards, raising no exception.
    pub fn floor(&mut self, result: Register, a: Register) {
        self.encode(form(P66, MAP_0F3A, 0x09), result, 0, Operand::Register(a));
        self.bytes.push(9);
    }

    /// vpsllq or vpsrlq.
    pub fn shift(&mut self, left: bool, result: Register, a: Register, bits: u8) {
        self.encode(
            form(P66, MAP_0F, 0x73),
            if left { 6 } else { 2 },
            result,
            Operand::Register(a),
        );
        self.bytes.push(bits);
    }

    pub fn compare(&mut self, comparison: Comparison, result: Register, a: Register, b: Operand) {
        let to_mask = self.width == Width::Zmm;
        self.binary(0xc2, if to_mask { K1 } else { result }, a, b);
        self.bytes.push(match comparison {
            Comparison::Equal => 0x00,
            Comparison::Unordered => 0x03,
            Comparison::Less => 0x11,
            Comparison::LessOrEqual => 0x12,
        });
        if to_mask {
            // vpmovm2q
            self.encode(form(PF3, MAP_0F38, 0x38), result, 0, Operand::Register(K1));
        }
    }

    /// vpmovq2m: k1 takes each lane's sign bit.
    pub fn signs_to_mask(&mut self, mask: Register) {
        self.encode(form(PF3, MAP_0F38, 0x39), K1, 0, Operand::Register(mask));
    }

    /// vblendvpd or vblendmpd. From memory it reads at least 16 bytes.
    pub fn select(&mut self, result: Register, mask: Register, set: Operand, clear: Register) {
        if self.width == Width::Zmm {
            self.signs_to_mask(mask);
            self.encode(Form { masked: true, ..form(P66, MAP_0F38, 0x65) }, result, clear, set);
        } else {
            self.encode(form(P66, MAP_0F3A, 0x4b), result, clear, set);
            self.bytes.push(mask << 4);
        }
    }

    /// vpermi2pd of two vectors, with the indices in `result`; or vpermps of `last`, with them in `first`.
    pub fn permute(&mut self, result: Register, first: Register, last: Operand) {
        let opcode = if self.width == Width::Zmm { 0x77 } else { 0x16 };
        self.encode(form(P66, MAP_0F38, opcode), result, first, last);
    }

    pub fn mul_add(
        &mut self,
        fused: Fused,
        Signs { negate_product, negate_addend }: Signs,
        first: Register,
        second: Register,
        third: Operand,
    ) {
        let variant = 4 * u8::from(negate_product) + 2 * u8::from(negate_addend);
        let opcode = fused as u8 + variant + u8::from(self.width == Width::Scalar);
        self.encode(Form { wide: true, ..form(P66, MAP_0F38, opcode) }, first, second, third);
    }
}
