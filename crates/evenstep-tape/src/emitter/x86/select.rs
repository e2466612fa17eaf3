//! Chooses the x86-64 instruction for each operation, and which of its operands stays in memory.

use super::encode::{Fused, Operand, X86, opcode};
use crate::emitter::generate::Generator;
use crate::emitter::machine::{Address, Base, Signs, Width};
use crate::emitter::registers::{Home, Registers};
use crate::tape::{Instruction, Op, Value};

impl Registers<X86> {
    /// `value` for an instruction that can read it from memory. It is loaded all the same when it
    /// is about to be read again and registers are to spare.
    fn operand(&mut self, value: Value) -> Operand {
        let is_worth_loading = self.free_count() > 1 && self.is_read_again_within(value, 8);
        match (self.register_of(value), self.home_of(value)) {
            (None, Some(Home::Vector(address))) if !is_worth_loading => Operand::Memory(address),
            _ => Operand::Register(self.in_register(value)),
        }
    }
}

impl Generator<'_, X86> {
    pub(super) fn select_x86(&mut self, value: Value, instruction: &Instruction) {
        let arguments = instruction.arguments();
        match (instruction.op, arguments) {
            (Op::MulAdd { negate_product, negate_addend }, &[a, b, c]) => {
                self.mul_add(value, Signs { negate_product, negate_addend }, [a, b, c]);
            }
            (Op::Select, &[mask, set, clear]) => {
                let [mask, clear] = [mask, clear].map(|value| self.registers.in_register(value));
                let set = self.whole_operand(set);
                let result = self.result(value, arguments);
                self.code().select(result, mask, set, clear);
            }
            (Op::Permute, &[indices, a, b]) => self.permute(value, [indices, a, b]),
            (op, &[a]) => {
                let a = self.registers.in_register(a);
                let result = self.result(value, arguments);
                match op {
                    Op::ShiftLeft(bits) => self.code().shift(true, result, a, bits),
                    Op::ShiftRight(bits) => self.code().shift(false, result, a, bits),
                    Op::Floor => self.code().floor(result, a),
                    _ => self.code().sqrt(result, a),
                }
            }
            (op, _) => self.binary(value, op, [arguments[0], arguments[1]]),
        }
    }

    /// An operand for an instruction that reads 16 bytes even of a scalar. Only constants are
    /// that long.
    fn whole_operand(&mut self, value: Value) -> Operand {
        match self.registers.home_of(value) {
            Some(Home::Vector(Address { base: Base::Constants, .. })) => {
                self.registers.operand(value)
            }
            _ if self.width == Width::Scalar => {
                Operand::Register(self.registers.in_register(value))
            }
            _ => self.registers.operand(value),
        }
    }

    fn binary(&mut self, value: Value, op: Op, [a, b]: [Value; 2]) {
        let bitwise = matches!(op, Op::And | Op::Or | Op::Xor | Op::AddWords | Op::MultiplyHalves);
        let commutes = bitwise || matches!(op, Op::Add | Op::Mul);
        // Only the second operand can be in memory.
        let (a, b) =
            if commutes && self.registers.register_of(a).is_none() { (b, a) } else { (a, b) };
        let first = self.registers.in_register(a);
        let second = if bitwise { self.whole_operand(b) } else { self.registers.operand(b) };
        let result = self.result(value, &[a, b]);
        let code = self.code();
        match op {
            Op::Compare(comparison) => code.compare(comparison, result, first, second),
            Op::And => code.bitwise(opcode::AND, result, first, second),
            Op::Or => code.bitwise(opcode::OR, result, first, second),
            Op::Xor => code.bitwise(opcode::XOR, result, first, second),
            Op::AddWords => code.bitwise(opcode::ADD_WORDS, result, first, second),
            Op::MultiplyHalves => code.bitwise(opcode::MULTIPLY_HALVES, result, first, second),
            Op::Add => code.binary(opcode::ADD, result, first, second),
            Op::Sub => code.binary(opcode::SUB, result, first, second),
            Op::Mul => code.binary(opcode::MUL, result, first, second),
            Op::Lesser => code.binary(opcode::MIN, result, first, second),
            Op::Greater => code.binary(opcode::MAX, result, first, second),
            Op::Div => code.binary(opcode::DIV, result, first, second),
            _ => unreachable!("{op:?} does not take two arguments"),
        }
    }

    /// The instruction overwrites one of its arguments: one that ends here, or else a copy.
    fn mul_add(&mut self, value: Value, signs: Signs, arguments: [Value; 3]) {
        let registers = &mut self.registers;
        let in_memory = |registers: &Registers<X86>, index: usize| {
            registers.register_of(arguments[index]).is_none()
        };

        // Choose the argument to overwrite. Argument 2 is the addend.
        let dying =
            [2, 0, 1].into_iter().find(|&index| registers.dies_in_register(arguments[index]));
        let overwritten =
            dying.or([2, 0, 1].into_iter().find(|&i| in_memory(registers, i))).unwrap_or(2);

        // Only the last operand can be in memory. The order then decides the form.
        let (mut second, mut third) = [(1, 2), (0, 2), (0, 1)][overwritten];
        if in_memory(registers, second) {
            (second, third) = (third, second);
        }
        let form = match (overwritten, third) {
            (2, _) => Fused::Form231,
            (_, 2) => Fused::Form213,
            _ => Fused::Form132,
        };

        // Bring the operands into place.
        let second = registers.in_register(arguments[second]);
        let third = registers.operand(arguments[third]);
        let result =
            dying.and(registers.register_of(arguments[overwritten])).unwrap_or_else(|| {
                let copy = registers.take(self.wanted_in[value as usize]);
                registers.copy_into(copy, arguments[overwritten]);
                copy
            });
        registers.release(&arguments);
        registers.assign(value, result);
        self.code().mul_add(form, signs, result, second, third);
    }

    fn permute(&mut self, value: Value, arguments @ [indices, a, b]: [Value; 3]) {
        let first;
        let result;
        let last;
        if self.width == Width::Zmm {
            // The instruction overwrites its indices, so they go in a register of their own.
            first = self.registers.in_register(a);
            last = self.registers.operand(b);
            result = self.registers.take(self.wanted_in[value as usize]);
            self.registers.copy_into(result, indices);
            self.registers.release(&arguments);
            self.registers.assign(value, result);
        } else {
            first = self.registers.in_register(indices);
            last = self.registers.operand(a);
            result = self.result(value, &arguments);
        }
        self.code().permute(result, first, last);
    }
}
