//! Machine code against the interpreter, on random tapes.
//!
//! Each tape's code runs on the processor where it can. That for x86-64 also runs in an emulator built
//! on an independent decoder. So AVX-512 is tested on machines that lack it, and the emulator checks that
//! the code stays inside its memory. `.ci/aarch64` runs these tests under QEMU.

mod emulator;

use std::sync::Arc;

use evenstep_core::internal::{Comparison, SlowPath};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::aarch64::Aarch64;
use super::machine::Width;
use super::pack::pack;
use super::x86::X86;
use super::{Code, Executable, emit, emit_packed};
use crate::backend::Backend;
use crate::interpreter::Interpreter;
use crate::kernel::{Lanes, Memory, Shape};
use crate::tape::{Instruction, Op, Place, Tape, Value};

const STRIDE: usize = 32;
const COLUMNS: usize = 3;
const PASSES: usize = 3;
const EMITTED: [Backend; 3] = [Backend::Neon, Backend::Avx2, Backend::Avx512];
const TABLES: [&[f64]; 3] =
    [&[0.75], &[1.5, -2.0, 0.25], &[9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]];
const SLOW_PATHS: [SlowPath; 2] = [SlowPath::Tan, SlowPath::Remainder];

fn number() -> impl Strategy<Value = f64> {
    let special = [0.0, f64::INFINITY, f64::NAN, 5e-324, 1e-310, f64::MAX, 1.0, 1e300];
    let signed =
        (select(special.to_vec()), any::<bool>()).prop_map(|(x, neg)| if neg { -x } else { x });
    prop_oneof![8 => -3.0..3.0, 1 => signed]
}

fn operation() -> impl Strategy<Value = Op> {
    use Comparison::*;
    let comparisons = select(vec![Less, LessOrEqual, Equal, Unordered]);
    let fused = |(negate_product, negate_addend)| Op::MulAdd { negate_product, negate_addend };
    prop_oneof![
        10 => select(vec![Op::Add, Op::Sub, Op::Mul, Op::Div]),
        8 => any::<(bool, bool)>().prop_map(fused),
        5 => select(vec![Op::Sqrt, Op::Floor, Op::And, Op::Or, Op::Xor, Op::Select]),
        2 => Just(Op::Predict),
        2 => (0..TABLES.len() as u32).prop_map(Op::Gather),
        3 => select(vec![Op::AddWords, Op::MultiplyHalves, Op::Lesser, Op::Greater]),
        1 => (0u8..64).prop_map(Op::ShiftLeft),
        1 => (0u8..64).prop_map(Op::ShiftRight),
        2 => comparisons.prop_map(Op::Compare),
        2 => number().prop_map(|x| Op::Constant(x.to_bits())),
        2 => select(&SLOW_PATHS[..]).prop_map(Op::CallWhere),
    ]
}

/// Which NaN an operation gives is not defined, so its bits must not reach a bitwise operation.
fn without_nan(tape: &mut Tape, value: Value) -> Value {
    let mask = tape.push(Instruction::new(Op::Compare(Comparison::Unordered), &[value, value]));
    let other = tape.push(Instruction::new(Op::Constant((-1.5f64).to_bits()), &[]));
    tape.push(Instruction::new(Op::Select, &[mask, other, value]))
}

/// Arguments come from anywhere earlier, so long tapes keep far more values than registers.
fn tape(cells: u32, operations: &[(Op, [Index; 3])], stores: &[Index], lanes: Lanes) -> Tape {
    let mut tape = Tape { tables: TABLES.map(Arc::from).to_vec(), ..Tape::default() };
    for place in (0..cells).map(Place::Cell).chain((0..COLUMNS as u32).map(Place::Input)) {
        tape.push(Instruction::new(Op::Load(place), &[]));
    }
    for (op, picks) in operations {
        let count = tape.instructions.len();
        let mut arguments = picks.map(|pick| pick.index(count) as Value);
        let inspected = match op {
            Op::And | Op::Or | Op::Xor | Op::AddWords | Op::MultiplyHalves => 2,
            Op::ShiftLeft(_)
            | Op::ShiftRight(_)
            | Op::Select
            | Op::CallWhere(_)
            | Op::Gather(_) => 1,
            _ => 0,
        };
        arguments[..inspected].iter_mut().for_each(|value| *value = without_nan(&mut tape, *value));
        tape.push(Instruction::new(*op, &arguments[..op.arity()]));
    }
    let count = tape.instructions.len();
    let outputs = if lanes.runs().is_some() { 0 } else { COLUMNS as u32 };
    let carried = if lanes == Lanes::Rows { 0 } else { cells - 1 };
    let places = (0..outputs).map(Place::Output).chain((0..carried).map(Place::Cell));
    for (place, pick) in places.zip(stores) {
        tape.push(Instruction::new(Op::Store(place), &[pick.index(count) as Value]));
    }
    tape
}

/// The cells and outputs after a run, in a form that does not depend on the kernel's width.
fn outcome(
    shape: Shape,
    numbers: &[f64],
    compared: usize,
    run: impl FnOnce(Memory, usize),
) -> Vec<u64> {
    let Shape { width, extent, lanes, .. } = shape;
    let lane = |index: usize| if lanes == Lanes::Rows { 0 } else { index % width };
    let mut cells: Vec<f64> = (0..extent.cells * width)
        .map(|i| numbers[(i / width * 7 + lane(i) * 3) % numbers.len()])
        .collect();
    let rows = if lanes == Lanes::Rows { STRIDE } else { PASSES };
    let mut outputs = vec![0.0; (COLUMNS - 1) * STRIDE + rows];
    let inputs = &numbers[..outputs.len()];
    run(Memory { cells: &mut cells, inputs, outputs: &mut outputs }, rows / shape.rows_per_pass());
    let kept = cells.chunks(width).flat_map(|cell| &cell[..compared]).chain(&outputs);
    kept.map(|value| if value.is_nan() { u64::MAX } else { value.to_bits() }).collect()
}

type Runner<'a> = Box<dyn FnMut(Memory, usize) + 'a>;

/// Each way that this machine has to run the code.
fn runners(code: &Code, backend: Backend) -> Vec<Runner<'_>> {
    let mut runners: Vec<Runner> = Vec::new();
    if backend != Backend::Neon {
        runners.push(Box::new(|memory, passes| emulator::run(code, memory, passes)));
    }
    if backend.is_available() {
        let mut native = Executable::of(code, backend).unwrap();
        runners.push(Box::new(move |memory, passes| native.run(memory, passes)));
    }
    runners
}

/// `PROPTEST_RNG_SEED` and `PROPTEST_CASES` choose other tapes, for a long search.
fn config(seed: u64, cases: u32) -> ProptestConfig {
    let fixed = ProptestConfig { rng_seed: RngSeed::Fixed(seed), cases, ..Default::default() };
    proptest::test_runner::contextualize_config(fixed)
}

proptest! {
    #![proptest_config(config(2, 600))]

    #[test]
    fn machine_code_matches_the_interpreter(
        cells in prop_oneof![2u32..8, 2u32..60],
        operations in prop_oneof![1usize..30, 1usize..400]
            .prop_flat_map(|count| prop::collection::vec((operation(), any::<[Index; 3]>()), count)),
        stores in prop::collection::vec(any::<Index>(), 64),
        numbers in prop::collection::vec(number(), COLUMNS * STRIDE),
        lanes in prop_oneof![Just(Lanes::One), Just(Lanes::Rows), (2usize..70).prop_map(Lanes::Runs), (2usize..=64).prop_map(Lanes::Alike)],
    ) {
        let tape = tape(cells, &operations, &stores, lanes);
        let mut interpreter = Interpreter::new(&tape, lanes, STRIDE);
        for backend in EMITTED {
            let code = emit(&tape, lanes, STRIDE, backend).unwrap();
            let compared = code.shape.width;
            prop_assert!(compared <= interpreter.shape.width);
            let expected = outcome(interpreter.shape, &numbers, compared, |m, n| interpreter.run(m, n));
            for run in runners(&code, backend) {
                prop_assert_eq!(&outcome(code.shape, &numbers, compared, run), &expected, "{}", backend);
            }
        }
    }

    #[test]
    fn packed_code_matches_the_interpreter(
        cells in 2u32..40,
        operations in prop::collection::vec((operation(), any::<[Index; 3]>()), 1..12),
        shifts in prop::collection::vec(0u32..3, 40),
        stores in prop::collection::vec(any::<Index>(), 64),
        numbers in prop::collection::vec(number(), COLUMNS * STRIDE),
    ) {
        let tape = repeated(&tape(3, &operations, &stores, Lanes::Runs(1)), cells, &shifts);
        let mut interpreter = Interpreter::new(&tape, Lanes::One, STRIDE);
        let codes = [
            emit_packed::<Aarch64>(&pack(&tape, Width::Neon), STRIDE, Width::Neon),
            emit_packed::<X86>(&pack(&tape, Width::Ymm), STRIDE, Width::Ymm),
            emit_packed::<X86>(&pack(&tape, Width::Zmm), STRIDE, Width::Zmm),
        ];
        for (backend, code) in EMITTED.into_iter().zip(codes.map(Option::unwrap)) {
            let expected = outcome(code.shape, &numbers, 1, |m, n| interpreter.run(m, n));
            for run in runners(&code, backend) {
                prop_assert_eq!(&outcome(code.shape, &numbers, 1, run), &expected, "{}", backend);
            }
        }
    }
}

/// One copy of a tape for each of some cells, which reads its neighbours; now and then, other ones.
fn repeated(single: &Tape, cells: u32, shifts: &[u32]) -> Tape {
    let mut tape = Tape::default();
    let mut known = std::collections::HashMap::new();
    for copy in 0..cells {
        let mut numbers: Vec<Value> = Vec::new();
        for instruction in &single.instructions {
            let mut copied = instruction.renumbered(|old| numbers[old as usize]);
            let shift = if copy % 7 == 6 { shifts[copy as usize] } else { 0 };
            copied.op = match copied.op {
                Op::Load(Place::Cell(cell)) => {
                    Op::Load(Place::Cell((copy + cell + shift) % (cells + 3)))
                }
                Op::Store(Place::Cell(cell)) => Op::Store(Place::Cell(copy + cell * (cells + 1))),
                // A tape with tables is not packed.
                Op::Gather(_) => Op::Sqrt,
                Op::Constant(bits) => Op::Constant(bits ^ u64::from(shift)),
                op => op,
            };
            numbers.push(*known.entry(copied).or_insert_with(|| tape.push(copied)));
        }
    }
    tape
}

#[test]
fn a_chain_fills_its_vectors() {
    let mut single = Tape::default();
    let [left, own, right] =
        [0, 1, 2].map(|cell| single.push(Instruction::new(Op::Load(Place::Cell(cell)), &[])));
    let [behind, ahead] =
        [[own, left], [right, own]].map(|ends| single.push(Instruction::new(Op::Sub, &ends)));
    let force = single.push(Instruction::new(Op::Sub, &[ahead, behind]));
    single.push(Instruction::new(Op::Store(Place::Cell(0)), &[force]));
    let packed = pack(&repeated(&single, 64, &[0; 64]), Width::Zmm).tape;
    // 64 forces and 65 springs, in eights.
    assert_eq!(packed.instructions.iter().filter(|each| each.op == Op::Sub).count(), 8 + 9);
}

#[test]
fn carried_values_that_trade_places_are_all_kept() {
    for count in [2, 5, 40] {
        let mut tape = Tape::default();
        for cell in 0..count {
            tape.push(Instruction::new(Op::Load(Place::Cell(cell)), &[]));
        }
        for cell in 0..count {
            tape.push(Instruction::new(Op::Store(Place::Cell(cell)), &[(cell + 1) % count]));
        }
        for backend in EMITTED {
            for mut run in runners(&emit(&tape, Lanes::One, 1, backend).unwrap(), backend) {
                let mut cells: Vec<f64> = (0..count).map(f64::from).collect();
                run(Memory { cells: &mut cells, inputs: &[], outputs: &mut [] }, 3);
                assert!(
                    (0..count).all(|cell| cells[cell as usize] == f64::from((cell + 3) % count))
                );
            }
        }
    }
}

/// On AArch64 this needs long jumps, and each way of adding an offset to a pointer.
#[test]
fn a_long_tape_reaches_its_far_cells_and_columns() {
    const CELLS: u32 = 70_000;
    const FAR_STRIDE: usize = 2_100_001;
    let mut tape = Tape::default();
    let input = tape.push(Instruction::new(Op::Load(Place::Input(1)), &[]));
    let mut sum = tape.push(Instruction::new(Op::Predict, &[input]));
    for cell in 0..CELLS {
        let term = tape.push(Instruction::new(Op::Load(Place::Cell(cell)), &[]));
        sum = tape.push(Instruction::new(Op::Add, &[sum, term]));
        tape.push(Instruction::new(Op::Store(Place::Cell(cell)), &[sum]));
    }
    let mut inputs = vec![0.0; FAR_STRIDE];
    inputs.extend([1.0, 2.0]);
    for backend in EMITTED {
        for lanes in [Lanes::One, Lanes::Runs(2)] {
            let code = emit(&tape, lanes, FAR_STRIDE, backend).unwrap();
            let width = code.shape.width;
            for mut run in runners(&code, backend) {
                // The first pass fills the cells with ones, and the second sums them.
                let mut cells = vec![0.0; code.shape.extent.cells * width];
                run(Memory { cells: &mut cells, inputs: &inputs, outputs: &mut [] }, 2);
                let is_right = |cell: usize| cells[cell * width] == cell as f64 + 3.0;
                assert!((0..CELLS as usize).all(is_right), "{backend}");
            }
        }
    }
}

proptest! {
    #![proptest_config(config(3, 256))]

    #[test]
    fn a_search_finds_the_interval_that_counting_does(
        points in prop::collection::btree_set(-12i8..12, 0..20),
        quarters in prop::collection::vec(prop_oneof![(-14i8..14).prop_map(|k| f64::from(k) / 4.0), number()], 40),
    ) {
        let inner: Vec<f64> = points.into_iter().map(|point| f64::from(point) / 4.0).collect();
        let edges = [&[f64::NEG_INFINITY][..], &inner, &[f64::INFINITY]].concat();
        let mut tape = Tape { tables: vec![edges.into()], ..Tape::default() };
        let x = tape.push(Instruction::new(Op::Load(Place::Input(0)), &[]));
        let found = tape.push(Instruction::new(Op::Search(0), &[x, x]));
        tape.push(Instruction::new(Op::Store(Place::Output(0)), &[found]));

        // Each comes twice, so that the second finds the interval of the first.
        let inputs: Vec<f64> = quarters.iter().flat_map(|&x| [x, x]).collect();
        let count = |&x: &f64| (!x.is_nan()).then(|| inner.partition_point(|&point| point <= x) as f64);
        let found_by = |run: &mut dyn FnMut(Memory, usize)| {
            let mut outputs = vec![0.0; inputs.len()];
            run(Memory { cells: &mut [], inputs: &inputs, outputs: &mut outputs }, inputs.len());
            Vec::from_iter(outputs.into_iter().map(|found| (!found.is_nan()).then_some(found)))
        };
        let expected = Vec::from_iter(inputs.iter().map(count));
        for backend in EMITTED {
            for mut run in runners(&emit(&tape, Lanes::One, 1, backend).unwrap(), backend) {
                prop_assert_eq!(&found_by(&mut run), &expected, "{}", backend);
            }
        }
    }
}
