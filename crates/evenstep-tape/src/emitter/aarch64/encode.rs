//! The words of the A64 instructions in use, from chapters C6 and C7 of the Arm Architecture Reference Manual.
//!
//! Each constant is an instruction with zeros for its registers. The result goes in bits 0 to 4, the
//! first source in bits 5 to 9, and the second in bits 16 to 20.

use crate::emitter::machine::{Address, Base, Register, Signs, Width};

/// An instruction on one double, and the same on two.
#[derive(Clone, Copy)]
pub struct Opcode {
    scalar: u32,
    vector: u32,
}

/// A scalar can use the vector form of an operation on bits, whatever its other lane holds.
const fn on_bits(vector: u32) -> Opcode {
    Opcode { scalar: vector, vector }
}

pub const FADD: Opcode = Opcode { scalar: 0x1e60_2800, vector: 0x4e60_d400 };
pub const FSUB: Opcode = Opcode { scalar: 0x1e60_3800, vector: 0x4ee0_d400 };
pub const FMUL: Opcode = Opcode { scalar: 0x1e60_0800, vector: 0x6e60_dc00 };
pub const FDIV: Opcode = Opcode { scalar: 0x1e60_1800, vector: 0x6e60_fc00 };
pub const FSQRT: Opcode = Opcode { scalar: 0x1e61_c000, vector: 0x6ee1_f800 };
pub const FNEG: Opcode = Opcode { scalar: 0x1e61_4000, vector: 0x6ee0_f800 };
/// Rounds down.
pub const FRINTM: Opcode = Opcode { scalar: 0x1e65_4000, vector: 0x4e61_9800 };
pub const FCMEQ: Opcode = Opcode { scalar: 0x5e60_e400, vector: 0x4e60_e400 };
pub const FCMGE: Opcode = Opcode { scalar: 0x7e60_e400, vector: 0x6e60_e400 };
pub const FCMGT: Opcode = Opcode { scalar: 0x7ee0_e400, vector: 0x6ee0_e400 };
pub const AND: Opcode = on_bits(0x4e20_1c00);
pub const ORR: Opcode = on_bits(0x4ea0_1c00);
pub const EOR: Opcode = on_bits(0x6e20_1c00);
pub const NOT: Opcode = on_bits(0x6e20_5800);
/// The first source where the result's own bits are set, else the second.
pub const BSL: Opcode = on_bits(0x6e60_1c00);
/// Inserts the first source's bits where the second's are set, or clear.
pub const BIT: Opcode = on_bits(0x6ea0_1c00);
pub const BIF: Opcode = on_bits(0x6ee0_1c00);
pub const ADD_WORDS: Opcode = on_bits(0x4ee0_8400);
/// `cmlt` against zero, which fills each lane with its sign bit.
pub const SPREAD_SIGN: Opcode = on_bits(0x4ee0_a800);
/// Puts the low halves of the two lanes in the first lane.
pub const XTN: Opcode = on_bits(0x0ea1_2800);
/// Multiplies the halves of the first lanes, into two whole lanes.
pub const UMULL: Opcode = on_bits(0x2ea0_c000);
/// The first lane of each source, or the second lane of each.
pub const ZIP1: Opcode = on_bits(0x4ec0_3800);
pub const ZIP2: Opcode = on_bits(0x4ec0_7800);
/// `ext` by 8 bytes: the first source's second lane, then the second source's first.
pub const EXT: Opcode = on_bits(0x6e00_4000);
/// Copies the source's second lane, and keeps the result's first.
pub const INSERT_SECOND_LANE: Opcode = on_bits(0x6e18_4400);
pub const DUP_FIRST_LANE: Opcode = on_bits(0x4e08_0400);
pub const LDR: Opcode = Opcode { scalar: 0xfd40_0000, vector: 0x3dc0_0000 };
pub const STR: Opcode = Opcode { scalar: 0xfd00_0000, vector: 0x3d80_0000 };
const FMLA: u32 = 0x4e60_cc00;
const FMADD: u32 = 0x1f40_0000;
const SHL: u32 = 0x4f00_5400;
const USHR: u32 = 0x6f00_0400;

/// Instructions that read or write a general register.
pub mod general {
    pub const ADD: u32 = 0x8b00_0000;
    /// Its 12 bits of constant start at bit 10. Bit 22 shifts them left by 12.
    pub const ADD_CONSTANT: u32 = 0x9100_0000;
    pub const SUBS: u32 = 0xeb00_0000;
    pub const SUBS_ONE: u32 = 0xf100_0400;
    pub const ORR: u32 = 0xaa00_0000;
    /// `ands` with the top bit alone.
    pub const TEST_SIGN: u32 = 0xf241_0000;
    /// `ubfx` from bit 0. One less than the count of bits starts at bit 10.
    pub const LOW_BITS: u32 = 0xd340_0000;
    pub const CSEL_GE: u32 = 0x9a80_a000;
    pub const MOVZ: u32 = 0xd280_0000;
    pub const MOVK: u32 = 0xf280_0000;
    /// From one lane of a vector register, or to one.
    pub const FROM_FIRST_LANE: u32 = 0x9e66_0000;
    pub const FROM_SECOND_LANE: u32 = 0x4e18_3c00;
    pub const TO_SECOND_LANE: u32 = 0x4e18_1c00;
    pub const UCVTF: u32 = 0x9e63_0000;
    /// Loads from the first source plus 8 times the second: to a general register, or as a double.
    pub const LOAD_WORD_ENTRY: u32 = 0xf860_7800;
    pub const LOAD_ENTRY: u32 = 0xfc60_7800;
}

/// A general register's number.
pub type General = u8;

/// The one vector register that holds no value from one operation to the next.
pub const SPARE: Register = 31;
/// Holds an address or a constant that does not fit an instruction.
pub const FAR: General = 16;
/// `xzr` or `sp`, as each instruction reads the number 31.
pub const ZERO: General = 31;
pub const STACK: General = 31;
/// The function's six arguments are kept from here on, in their own order.
pub const FIRST_ARGUMENT: General = 19;
pub const PASSES: General = FIRST_ARGUMENT + 3;

pub fn pointer(base: Base) -> General {
    let argument = match base {
        Base::Cells => 0,
        Base::Inputs => 1,
        Base::Outputs => 2,
        Base::Scratch => 4,
        Base::Constants => 5,
    };
    FIRST_ARGUMENT + argument
}

/// An instruction's constant is below this.
const CONSTANT_LIMIT: u32 = 1 << 12;

pub struct Aarch64 {
    pub width: Width,
    pub words: Vec<u32>,
    /// Whether a conditional jump goes through a plain one, which reaches 128 MB in place of 1 MB.
    pub has_long_jumps: bool,
    pub has_failed_jump: bool,
}

impl Aarch64 {
    /// `second` is 0 where the instruction has no such operand.
    pub fn write(&mut self, instruction: u32, result: u8, first: u8, second: u8) {
        let registers = u32::from(result) | u32::from(first) << 5 | u32::from(second) << 16;
        self.words.push(instruction | registers);
    }

    pub fn binary(&mut self, opcode: Opcode, result: Register, a: Register, b: Register) {
        let instruction = if self.width == Width::Scalar { opcode.scalar } else { opcode.vector };
        self.write(instruction, result, a, b);
    }

    pub fn unary(&mut self, opcode: Opcode, result: Register, a: Register) {
        self.binary(opcode, result, a, 0);
    }

    pub fn shift_left(&mut self, result: Register, a: Register, bits: u8) {
        self.write(SHL | (64 + u32::from(bits)) << 16, result, a, 0);
    }

    pub fn shift_right(&mut self, result: Register, a: Register, bits: u8) {
        // `ushr` shifts by at least one.
        match bits {
            0 => self.shift_left(result, a, 0),
            _ => self.write(USHR | (128 - u32::from(bits)) << 16, result, a, 0),
        }
    }

    /// `fmadd`, `fmsub`, `fnmadd` or `fnmsub`, for scalars only.
    pub fn mul_add(&mut self, signs: Signs, result: Register, [a, b, addend]: [Register; 3]) {
        let differ = signs.negate_addend != signs.negate_product;
        let variant = u32::from(signs.negate_addend) << 21 | u32::from(differ) << 15;
        self.write(FMADD | variant | u32::from(addend) << 10, result, a, b);
    }

    /// `fmla` or `fmls`, for vectors only.
    pub fn add_product(&mut self, negate_product: bool, sum: Register, a: Register, b: Register) {
        self.write(FMLA | u32::from(negate_product) << 23, sum, a, b);
    }

    /// A load or a store of the whole width.
    pub fn access(&mut self, opcode: Opcode, register: Register, address: Address) {
        match self.width {
            Width::Scalar => self.access_bytes(opcode.scalar, 8, register, address),
            _ => self.access_bytes(opcode.vector, 16, register, address),
        }
    }

    pub fn load_double(&mut self, result: Register, from: Address) {
        self.access_bytes(LDR.scalar, 8, result, from);
    }

    /// The instruction holds a multiple of the size. What is left of the offset is added first.
    fn access_bytes(&mut self, instruction: u32, size: u32, register: Register, address: Address) {
        let offset = address.offset as u32;
        let near = if offset.is_multiple_of(size) { offset % (CONSTANT_LIMIT * size) } else { 0 };
        let base = self.sum(FAR, pointer(address.base), offset - near);
        self.write(instruction | (near / size) << 10, register, base, 0);
    }

    /// The register that holds `a + constant`, which is `result` unless the constant is zero.
    pub fn sum(&mut self, result: General, a: General, constant: u32) -> General {
        let high = constant / CONSTANT_LIMIT;
        match constant {
            0 => return a,
            1..CONSTANT_LIMIT => self.write(general::ADD_CONSTANT | constant << 10, result, a, 0),
            _ if constant.is_multiple_of(CONSTANT_LIMIT) && high < CONSTANT_LIMIT => {
                self.write(general::ADD_CONSTANT | 1 << 22 | high << 10, result, a, 0);
            }
            _ => {
                self.set(FAR, constant.into());
                self.write(general::ADD, result, a, FAR);
            }
        }
        result
    }

    /// Sets a general register, 16 bits at a time.
    pub fn set(&mut self, result: General, constant: u64) {
        for quarter in 0..4 {
            let bits = u32::from((constant >> (16 * quarter)) as u16);
            let instruction = if quarter == 0 { general::MOVZ } else { general::MOVK };
            if quarter == 0 || bits != 0 {
                self.write(instruction | quarter << 21 | bits << 5, result, 0, 0);
            }
        }
    }
}
