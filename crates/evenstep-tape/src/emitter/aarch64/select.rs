//! Chooses the AArch64 instructions for each operation.

use evenstep_core::internal::Comparison;

use super::encode::{self as a64, Aarch64, SPARE};
use crate::emitter::generate::Generator;
use crate::emitter::machine::{Assembler, Register, Signs, Width};
use crate::tape::{Instruction, Op, Value};

/// How many operations back a mask is traced. A longer search would only save an instruction.
const DEEPEST_MASK: u32 = 5;

impl Generator<'_, Aarch64> {
    pub(super) fn select_aarch64(&mut self, value: Value, instruction: &Instruction) {
        match (instruction.op, instruction.arguments()) {
            (Op::MulAdd { negate_product, negate_addend }, &[a, b, c]) => {
                self.mul_add(value, Signs { negate_product, negate_addend }, [a, b, c]);
            }
            (Op::Select, &[mask, set, clear]) => self.select(value, [mask, set, clear]),
            (Op::Permute, &[indices, a, b]) => self.permute(value, [indices, a, b]),
            (op @ (Op::Lesser | Op::Greater), &[a, b]) => self.extreme(value, op, [a, b]),
            (op, &[argument]) => self.unary(value, op, argument),
            (op, arguments) => self.binary(value, op, [arguments[0], arguments[1]]),
        }
    }

    fn in_registers<const N: usize>(&mut self, values: [Value; N]) -> [Register; N] {
        values.map(|value| self.registers.in_register(value))
    }

    /// A register for a result that is written while its arguments are still needed.
    fn separate_result(&mut self, value: Value) -> Register {
        self.registers.take(self.wanted_in[value as usize])
    }

    fn end_instruction(&mut self, value: Value, result: Register, arguments: &[Value]) {
        self.registers.release(arguments);
        self.registers.assign(value, result);
    }

    fn unary(&mut self, value: Value, op: Op, argument: Value) {
        let a = self.registers.in_register(argument);
        let result = self.result(value, &[argument]);
        match op {
            Op::ShiftLeft(bits) => self.code().shift_left(result, a, bits),
            Op::ShiftRight(bits) => self.code().shift_right(result, a, bits),
            Op::Floor => self.code().unary(a64::FRINTM, result, a),
            Op::Sqrt => self.code().unary(a64::FSQRT, result, a),
            _ => unreachable!("{op:?} does not take one argument"),
        }
    }

    fn binary(&mut self, value: Value, op: Op, arguments: [Value; 2]) {
        let [a, b] = self.in_registers(arguments);
        let result = self.result(value, &arguments);
        let is_scalar = self.width == Width::Scalar;
        let code = self.code();
        match op {
            Op::Add => code.binary(a64::FADD, result, a, b),
            Op::Sub => code.binary(a64::FSUB, result, a, b),
            Op::Mul => code.binary(a64::FMUL, result, a, b),
            Op::Div => code.binary(a64::FDIV, result, a, b),
            Op::And => code.binary(a64::AND, result, a, b),
            Op::Or => code.binary(a64::ORR, result, a, b),
            Op::Xor => code.binary(a64::EOR, result, a, b),
            Op::AddWords => code.binary(a64::ADD_WORDS, result, a, b),
            Op::MultiplyHalves if is_scalar => code.binary(a64::UMULL, result, a, b),
            Op::MultiplyHalves => {
                code.unary(a64::XTN, SPARE, a);
                code.unary(a64::XTN, result, b);
                code.binary(a64::UMULL, result, SPARE, result);
            }
            Op::Compare(Comparison::Equal) => code.binary(a64::FCMEQ, result, a, b),
            Op::Compare(Comparison::Less) => code.binary(a64::FCMGT, result, b, a),
            Op::Compare(Comparison::LessOrEqual) => code.binary(a64::FCMGE, result, b, a),
            // Only a NaN is not equal to itself.
            Op::Compare(Comparison::Unordered) if a == b => {
                code.binary(a64::FCMEQ, result, a, a);
                code.unary(a64::NOT, result, result);
            }
            Op::Compare(Comparison::Unordered) => {
                code.binary(a64::FCMEQ, SPARE, a, a);
                code.binary(a64::FCMEQ, result, b, b);
                code.binary(a64::AND, result, result, SPARE);
                code.unary(a64::NOT, result, result);
            }
            _ => unreachable!("{op:?} does not take two arguments"),
        }
    }

    /// `fmin` and `fmax` have other rules for NaNs and zeros, so this compares and selects.
    fn extreme(&mut self, value: Value, op: Op, arguments: [Value; 2]) {
        let [a, b] = self.in_registers(arguments);
        let result = self.separate_result(value);
        let [greater, lesser] = if op == Op::Greater { [a, b] } else { [b, a] };
        self.code().binary(a64::FCMGT, result, greater, lesser);
        self.code().binary(a64::BSL, result, a, b);
        self.end_instruction(value, result, &arguments);
    }

    /// Whether each lane of a value is known to have all its bits set, or none.
    fn is_whole_mask(&self, value: Value, depth: u32) -> bool {
        let instruction = &self.instructions[value as usize];
        let are_whole = |values: &[Value]| {
            depth < DEEPEST_MASK && values.iter().all(|&value| self.is_whole_mask(value, depth + 1))
        };
        match instruction.op {
            Op::Compare(_) => true,
            Op::Constant(constant) => {
                self.lanes_of_constant(constant).iter().all(|bits| [0, u64::MAX].contains(bits))
            }
            Op::And | Op::Or | Op::Xor => are_whole(instruction.arguments()),
            Op::Select | Op::Permute => are_whole(&instruction.arguments()[1..]),
            _ => false,
        }
    }

    /// The machine selects bit by bit, and overwrites any one of the three operands.
    fn select(&mut self, value: Value, arguments: [Value; 3]) {
        let [mut mask, set, clear] = self.in_registers(arguments);
        let is_whole = self.is_whole_mask(arguments[0], 0);
        let [mask_dies, set_dies, clear_dies] =
            arguments.map(|argument| self.registers.dies_in_register(argument));
        let result = if clear_dies || set_dies {
            if !is_whole {
                self.code().unary(a64::SPREAD_SIGN, SPARE, mask);
                mask = SPARE;
            }
            let (opcode, kept, inserted) =
                if clear_dies { (a64::BIT, clear, set) } else { (a64::BIF, set, clear) };
            self.code().binary(opcode, kept, inserted, mask);
            kept
        } else {
            let result = if mask_dies { mask } else { self.separate_result(value) };
            match is_whole {
                true => self.code().copy(result, mask),
                false => self.code().unary(a64::SPREAD_SIGN, result, mask),
            }
            self.code().binary(a64::BSL, result, set, clear);
            result
        };
        self.end_instruction(value, result, &arguments);
    }

    fn mul_add(&mut self, value: Value, signs: Signs, arguments @ [a, b, addend]: [Value; 3]) {
        if self.width == Width::Scalar {
            let registers = self.in_registers(arguments);
            let result = self.result(value, &arguments);
            return self.code().mul_add(signs, result, registers);
        }

        // A vector's instruction overwrites its addend, and cannot negate it.
        let [first, second] = self.in_registers([a, b]);
        let held = self.registers.register_of(addend);
        let is_factor = addend == a || addend == b;
        let result = match held {
            Some(held) if self.registers.dies_in_register(addend) && !is_factor => held,
            _ => self.separate_result(value),
        };
        match (signs.negate_addend, held) {
            (true, Some(held)) => self.code().unary(a64::FNEG, result, held),
            (true, None) => {
                self.registers.copy_into(result, addend);
                self.code().unary(a64::FNEG, result, result);
            }
            (false, _) => self.registers.copy_into(result, addend),
        }
        self.code().add_product(signs.negate_product, result, first, second);
        self.end_instruction(value, result, &arguments);
    }

    /// With two lanes there are only four ways to pick, so the indices choose the instruction.
    fn permute(&mut self, value: Value, arguments @ [indices, a, b]: [Value; 3]) {
        let Op::Constant(constant) = self.instructions[indices as usize].op else {
            unreachable!("a permutation's indices are constant")
        };
        let [low, high, ..] = self.lanes_of_constant(constant);
        let [x, y] = self.in_registers([low, high].map(|pick| if pick < 8 { a } else { b }));
        let opcode = match (low % 8, high % 8) {
            (0, 0) => a64::ZIP1,
            (1, 1) => a64::ZIP2,
            (1, 0) => a64::EXT,
            _ => {
                let result = self.separate_result(value);
                self.code().copy(result, x);
                self.code().unary(a64::INSERT_SECOND_LANE, result, y);
                return self.end_instruction(value, result, &arguments);
            }
        };
        let result = self.result(value, &arguments);
        self.code().binary(opcode, result, x, y);
    }
}
