//! Turns a scheduled tape into one function, a loop whose body is the tape.
//!
//! This is the part that every instruction set shares. Each selects its own arithmetic.

use super::Code;
use super::detours::Detour;
use super::executable::run_loop;
use super::machine::{Address, Assembler, Base, Register, When, Width};
use super::pack::Table;
use super::pins::{self, Pin, Pinned};
use super::registers::{Home, LOOPS_VECTOR, Registers};
use super::schedule::Readers;
use crate::kernel::{Lanes, Shape};
use crate::loops::first_cells;
use crate::tape::{Instruction, Op, Place, Tape, Value};

pub struct Generator<'a, A> {
    pub width: Width,
    pub registers: Registers<A>,
    pub instructions: &'a [Instruction],
    /// By value, the register in which it should end the pass.
    pub wanted_in: Vec<Option<Register>>,
    pub detours: Vec<Detour<A>>,
    shape: Shape,
    constants: Vec<f64>,
    /// The constants of a packed tape, which are not its look-up tables.
    tables: &'a [Table],
    /// By cell, the value that is loaded from it.
    loaded: Vec<Option<Value>>,
    /// By each of the tape's own tables, where it is among the constants.
    gathered: Vec<GatheredTable>,
    /// By loop, the vector of scratch that is its first cell.
    loop_cells: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct GatheredTable {
    pub offset: i32,
    /// Without its padding to a power of two.
    pub length: u32,
}

/// `tables` are the constants of a packed tape. `None` where an offset would not fit an instruction.
pub fn function<A: Assembler>(
    tape: &Tape,
    shape: Shape,
    width: Width,
    tables: &[Table],
) -> Option<Code> {
    let columns = shape.extent.inputs.max(shape.extent.outputs);
    let vectors = shape.extent.cells + tape.instructions.len();
    let entries: usize = tape.tables.iter().map(|table| table.len().next_power_of_two() + 8).sum();
    if vectors * shape.width.max(width.lanes()) + columns * shape.stride + entries >= 1 << 27 {
        return None;
    }

    // The tables come first among the constants. Each takes a whole number of the widest vectors.
    let mut constants = Vec::new();
    let mut gathered = Vec::new();
    for table in &tape.tables {
        let start = constants.len();
        let length = table.len().next_power_of_two();
        gathered.push(GatheredTable { offset: 8 * start as i32, length: table.len() as u32 });
        constants.extend_from_slice(table);
        constants.resize(start + length.max(8), 0.0);
    }
    let loop_cells = first_cells(&tape.loops);

    let mut loaded = vec![None; tape.extent().cells];
    for (value, instruction) in (0..).zip(&tape.instructions) {
        if let Op::Load(Place::Cell(cell)) = instruction.op {
            loaded[cell as usize] = Some(value);
        }
    }
    let Pinned { pins, instructions } = pins::choose::<A>(tape, &loaded, width);
    let mut generator = Generator {
        shape,
        width,
        registers: Registers::new(
            A::new(width, instructions.len()),
            Readers::new(&instructions),
            instructions.len(),
            loop_cells[tape.loops.len()],
        ),
        instructions: &instructions[..tape.instructions.len()],
        constants,
        gathered,
        loop_cells: loop_cells.iter().map(|first| LOOPS_VECTOR + 1 + first).collect(),
        tables,
        loaded,
        wanted_in: vec![None; instructions.len()],
        detours: Vec::new(),
    };
    generator.function(&pins);
    Some(Code {
        scratch: generator.registers.scratch_vectors * width.lanes(),
        bytes: generator.registers.code.finish()?,
        constants: generator.constants,
        shape,
        loops: tape.loops.clone(),
        vector: width,
    })
}

impl<A: Assembler> Generator<'_, A> {
    pub fn code(&mut self) -> &mut A {
        &mut self.registers.code
    }

    fn address(&self, place: Place) -> Address {
        let (base, offset) = match place {
            Place::Cell(cell) => (Base::Cells, cell as usize * self.width.bytes()),
            Place::Input(column) => (Base::Inputs, 8 * column as usize * self.shape.stride),
            Place::Output(column) => (Base::Outputs, 8 * column as usize * self.shape.stride),
        };
        Address { base, offset: offset as i32 }
    }

    fn function(&mut self, pins: &[Pin]) {
        let instructions = self.instructions;
        for (value, instruction) in (0..).zip(instructions) {
            self.give_home(value, instruction.op);
        }

        // The prologue loads the pins. A carried cell is out of date after the first pass.
        self.code().enter();
        for (register, pin) in (0..).zip(pins) {
            self.registers.copy_into(register, pin.old);
            if pin.cell.is_some() {
                self.registers.set_home(pin.old, None);
            }
            if self.registers.is_needed(pin.old) {
                self.registers.assign(pin.old, register);
            }
            self.wanted_in[pin.new as usize] = Some(register);
        }

        // The loop's body.
        self.code().align();
        let top = self.code().position();
        for (index, instruction) in instructions.iter().enumerate() {
            self.registers.begin(index, instruction.arguments());
            self.instruction(index as Value, instruction);
        }
        self.restore_pins(pins);

        // Move to the next row, and repeat.
        let Shape { extent, .. } = self.shape;
        let bytes = 8 * self.shape.rows_per_pass() as u8;
        for (base, columns) in [(Base::Inputs, extent.inputs), (Base::Outputs, extent.outputs)] {
            if columns > 0 {
                self.code().advance(base, bytes);
            }
        }
        self.code().count_pass();
        let repeat = self.code().jump(When::NotZero);
        self.code().aim(repeat, top);

        // The epilogue stores the pinned cells.
        for (register, pin) in (0..).zip(pins) {
            if let Some(cell) = pin.cell {
                let address = self.address(Place::Cell(cell));
                self.code().store(address, register);
            }
        }
        self.code().leave();

        for detour in std::mem::take(&mut self.detours) {
            detour.append_to(self.code());
        }
    }

    /// The bits in each lane of an [`Op::Constant`].
    pub fn lanes_of_constant(&self, constant: u64) -> Table {
        if self.tables.is_empty() { [constant; 8] } else { self.tables[constant as usize] }
    }

    /// Constants and loads emit nothing. They are read from their homes when they are needed.
    fn give_home(&mut self, value: Value, op: Op) {
        let home = match op {
            _ if !self.registers.is_needed(value) && matches!(op, Op::Constant(_)) => return,
            Op::Constant(constant) => {
                let offset = 8 * self.constants.len() as i32;
                let table = self.lanes_of_constant(constant);
                self.constants.extend(&table.map(f64::from_bits)[..self.width.lanes().max(2)]);
                Home::Vector(Address { base: Base::Constants, offset })
            }
            Op::Load(place @ Place::Input(_))
                if self.shape.lanes != Lanes::Rows && self.width != Width::Scalar =>
            {
                Home::Shared(self.address(place))
            }
            Op::Load(place) => Home::Vector(self.address(place)),
            _ => return,
        };
        self.registers.set_home(value, Some(home));
    }

    /// Puts each carried value where the next pass expects it.
    fn restore_pins(&mut self, pins: &[Pin]) {
        let mut waiting: Vec<(Register, Value)> =
            (0..).zip(pins.iter().map(|pin| pin.new)).collect();
        while !waiting.is_empty() {
            let is_clear = |&(register, value): &(Register, Value)| match self
                .registers
                .holder(register)
            {
                Some(holder) => holder == value || waiting.iter().all(|other| other.1 != holder),
                None => true,
            };
            match waiting.iter().position(is_clear) {
                Some(index) => {
                    let (register, value) = waiting.swap_remove(index);
                    self.registers.copy_into(register, value);
                }
                // The moves form a cycle, which one value leaves through memory.
                None => self.registers.evict(waiting[0].0),
            }
        }
    }

    /// Frees the arguments that end here, and picks the register of the result.
    pub fn result(&mut self, value: Value, arguments: &[Value]) -> Register {
        self.registers.release(arguments);
        let register = self.registers.take(self.wanted_in[value as usize]);
        self.registers.assign(value, register);
        register
    }

    fn instruction(&mut self, value: Value, instruction: &Instruction) {
        let arguments = instruction.arguments();
        match (instruction.op, arguments) {
            (Op::Constant(_) | Op::Load(_), _) => {}
            (Op::Store(place), &[stored]) => self.store(place, stored),
            (Op::CallWhere(routine), _) => self.call_where(value, routine, arguments),
            // Lanes change at different times, so a vector has no use for these hints.
            (Op::Predict | Op::Search(_), &[.., given]) if self.width != Width::Scalar => {
                let register = self.registers.in_register(given);
                let result = self.result(value, arguments);
                self.code().copy(result, register);
            }
            (Op::Predict, &[actual]) => self.predict(value, actual),
            (Op::Search(table), &[x, _]) => self.search(value, self.gathered[table as usize], x),
            (Op::Gather(table), &[word]) => {
                let GatheredTable { offset, length } = self.gathered[table as usize];
                let words = self.registers.in_register(word);
                let result = self.result(value, arguments);
                self.code().gather(result, words, offset, length.next_power_of_two() - 1);
            }
            (Op::Send { call, cell }, &[_, sent]) => {
                let register = self.registers.in_register(sent);
                let address = self.loop_cell(call, cell);
                self.code().store(address, register);
                self.registers.release(arguments);
            }
            (Op::Loop(call), _) => {
                // The loop's own kernel may change every vector register.
                self.registers.occupied().into_iter().for_each(|held| self.registers.evict(held));
                self.code().call((run_loop as *const ()).expose_provenance(), call);
                self.registers.release(arguments);
            }
            (Op::Receive { call, cell }, _) => {
                let address = self.loop_cell(call, cell);
                let result = self.result(value, arguments);
                self.code().load(result, address);
            }
            _ => A::arithmetic(self, value, instruction),
        }
    }

    fn loop_cell(&self, call: u32, cell: u32) -> Address {
        self.registers.scratch(self.loop_cells[call as usize] + cell as usize)
    }

    fn store(&mut self, place: Place, value: Value) {
        let address = self.address(place);
        let register = self.registers.in_register(value);
        if let Place::Cell(cell) = place {
            // Whatever still needs the cell's old value must stop looking for it there.
            let old = self.loaded[cell as usize].filter(|&old| old != value);
            if let Some(old) = old.filter(|&old| self.registers.is_needed(old)) {
                self.registers.in_register(old);
                self.registers.set_home(old, None);
            }
            if self.registers.home_of(value).is_none() {
                self.registers.set_home(value, Some(Home::Vector(address)));
            }
        }
        self.code().store(address, register);
        self.registers.release(&[value]);
    }
}
