//! The work of a tick, as the C function `run_blocks`. Metrics are left out.

use std::collections::HashSet;

use evenstep_core::internal::gcd;
use evenstep_diagnostics::listed;
use evenstep_runtime::filter::Source;
use evenstep_runtime::metrics::Tally;
use evenstep_runtime::{Cadence, DelaySpec, Entry, Task};
use evenstep_tape::{FunctionCode, Instruction, Op, Place, Tape};

use crate::feeding::{Feeding, is_sampled};
use crate::operations::of_tape;
use crate::printer::Printer;
use crate::text::indented;
use crate::{Subject, filters, inputs};

/// The most signals that a comment names.
const MOST_NAMED: usize = 6;

impl Subject<'_> {
    /// The ticks that one call of the step function takes. Blocks alone skip those at which none is due.
    pub fn stride(&self) -> u64 {
        let has_work = |entry: &&Entry| match entry.task {
            Task::Input(input) => {
                self.member.inputs[input].log.is_some() || is_sampled(&self.member.inputs[input])
            }
            _ => true,
        };
        let entries = self.program.schedule.iter().filter(has_work);
        let ticks = entries.flat_map(|entry| [entry.cadence.period, entry.cadence.phase]);
        let common = ticks.fold(0, |common, ticks| gcd(common, ticks.into()));
        if self.has_plant { 1 } else { (common as u64).max(1) }
    }

    /// The time that those take.
    pub fn step_length(&self) -> f64 {
        let dt = self.program.clock.dt();
        dt.times(self.stride()).unwrap_or(dt).to_f64()
    }

    /// The slots that its blocks read.
    pub fn slots_read(&self) -> HashSet<usize> {
        let mut tapes = vec![&self.program.tapes.setup];
        for (filter, spec) in self.program.filters.iter().enumerate() {
            if self.is_scheduled(Task::FilterUpdate(filter)) {
                let functions = spec
                    .measurements
                    .iter()
                    .map(|it| &it.reading)
                    .chain([&spec.initial, &spec.shown]);
                tapes.extend(functions.map(|code| match code {
                    FunctionCode::Straight(routine) => &routine.setup,
                    FunctionCode::Rolled(rolled) => &rolled.setup,
                }));
                tapes.push(&spec.tapes.setup);
            }
        }
        let instructions = tapes.into_iter().flat_map(|tape| &tape.instructions);
        let slots = instructions.filter_map(|instruction| match instruction.op {
            Op::Load(Place::Input(slot)) => Some(slot as usize),
            _ => None,
        });
        slots.collect()
    }
}

/// Prints `run_blocks`, and `repeat_latches`, which repeats what depends on an input that was just set.
/// Returns the operations of its kernels.
pub fn print(printer: &mut Printer, subject: &Subject, feedings: &[Feeding]) -> u64 {
    let program = subject.program;
    let first_fixed = printer.add_set_up(&program.tapes.setup);
    printer.name_elements("cell", &subject.cell_names);
    let bodies =
        Vec::from_iter(program.tapes.bodies.iter().map(|body| without_metrics(subject, body)));
    let kernels = bodies
        .iter()
        .enumerate()
        .map(|(number, body)| kernel(printer, subject, number, body, first_fixed));
    let kernels = Vec::from_iter(kernels);
    let rings = program.delays.iter().enumerate().map(|(delay, spec)| {
        let is_used = subject.is_scheduled(Task::DelayWrite(delay));
        printer.allocate(if is_used { spec.length() as usize * spec.arrived.len() } else { 0 })
    });
    let rings = Vec::from_iter(rings);

    let line = |entry: &Entry| {
        let statement = match entry.task {
            Task::Kernel(body) => kernels[body].clone(),
            Task::Input(input) => inputs::intake(subject, input, &feedings[input]),
            Task::DelayRead(delay) => Some(delay_read(&program.delays[delay], rings[delay])),
            Task::DelayWrite(delay) => Some(delay_write(&program.delays[delay], rings[delay])),
            Task::Recall(history) => Some(format!("recall_past(&HISTORIES[{history}], run);")),
            Task::FilterCollect { filter, source } => filters::collection(subject, filter, source),
            Task::FilterUpdate(filter) => Some(format!("update_filter(&FILTER_{filter}, run);")),
            Task::FilterLatch(filter) => Some(format!(
                "set_newest(run, &FILTER_{filter}.driving, FILTER_{filter}.driving_cells);"
            )),
            Task::Score(_) => None,
            Task::External(_) | Task::Fmu(_) => {
                unreachable!("a model with {:?} is refused", entry.task)
            }
        };
        statement.map(|statement| when_due(cadence_of(subject, entry), statement))
    };
    let is_repeated = |entry: &&Entry| match entry.task {
        Task::Input(input) => matches!(feedings[input], Feeding::Sampled),
        _ => entry.is_repeatable && !subject.inputs.is_empty(),
    };
    let all = String::from_iter(program.schedule.iter().filter_map(line));
    let repeated = String::from_iter(program.schedule.iter().filter(is_repeated).filter_map(line));
    let timing = format!("run->cells[{}] = time_at(run->tick);\n", program.layout.time);
    let run = ["run_type *run"];
    printer.define(
        "Runs the blocks that are due, in the order of their needs.",
        "run_blocks",
        &run,
        &(timing + &all),
    );
    printer.define(
        "Shows new inputs to what holds them through the next step.",
        "repeat_latches",
        &run,
        &repeated,
    );

    let operations = |entry: &Entry| match entry.task {
        Task::Kernel(body) => of_tape(&bodies[body]) * (1 + u64::from(is_repeated(&entry))),
        _ => 0,
    };
    program.schedule.iter().map(operations).sum()
}

/// A program may give a sensor's sample at any call, and not only when the model's sensor would.
fn cadence_of(subject: &Subject, entry: &Entry) -> Cadence {
    if let Task::FilterCollect { filter, source } = entry.task
        && let Source::Sensor(tap) = &subject.program.filters[filter].sources[source]
        && subject.outside_sensors().iter().any(|outside| outside.arrived == tap.arrived)
    {
        return Cadence::every(1);
    }
    entry.cadence
}

fn without_metrics(subject: &Subject, body: &Tape) -> Tape {
    let metrics = subject.program.metrics.iter();
    let tallies: HashSet<usize> =
        metrics.flat_map(|it| it.tally..it.tally + Tally::<f64>::LENGTH).collect();
    let mut tape = body.clone();
    for instruction in &mut tape.instructions {
        // No value reads a store, so a constant in its place is left out with all that the store needed.
        if matches!(instruction.op, Op::Store(Place::Cell(cell)) if tallies.contains(&(cell as usize)))
        {
            *instruction = Instruction::new(Op::Constant(0), &[]);
        }
    }
    tape
}

/// Prints a kernel's function, and returns its call. `None` if it stores nothing.
fn kernel(
    printer: &mut Printer,
    subject: &Subject,
    number: usize,
    body: &Tape,
    first_fixed: usize,
) -> Option<String> {
    let cells =
        Vec::from_iter(body.instructions.iter().filter_map(|instruction| match instruction.op {
            Op::Store(Place::Cell(cell)) => Some(cell as usize),
            _ => None,
        }));
    if cells.is_empty() {
        return None;
    }
    let named = cells.iter().filter_map(|&cell| subject.cell_names.get(cell).cloned());
    let named = Vec::from_iter(named.take(MOST_NAMED));
    let remark = match named.is_empty() {
        true => "Some work inside a block.".to_owned(),
        false => format!("The blocks that give {}.", listed(named)),
    };
    printer.kernel(
        &remark,
        &format!("blocks_{number}"),
        body,
        subject.program.tapes.cells,
        first_fixed,
    );
    Some(format!("blocks_{number}(run->fixed, run->cells);"))
}

/// Where the sample with some number is, in a sensor's ring that starts at `first`.
fn place_in_ring(spec: &DelaySpec, first: usize, sample: &str) -> String {
    format!("run->memory + {first} + {sample} % {} * {}", spec.length(), spec.arrived.len())
}

fn delay_read(spec: &DelaySpec, first: usize) -> String {
    // Adding a whole turn of the ring keeps the tick from going below 0.
    let sample =
        format!("(run->tick + {}) / {}", spec.length() * spec.period - spec.delay, spec.period);
    let from = place_in_ring(spec, first, &sample);
    format!("copy(run->cells + {}, {from}, {});", spec.arrived.start, spec.arrived.len())
}

fn delay_write(spec: &DelaySpec, first: usize) -> String {
    let to = place_in_ring(spec, first, &format!("run->tick / {}", spec.period));
    format!("copy({to}, run->cells + {}, {});", spec.taken, spec.arrived.len())
}

fn when_due(Cadence { period, phase }: Cadence, statement: String) -> String {
    match period {
        1 => statement + "\n",
        _ => format!("if (run->tick % {period} == {phase}) {{\n{}}}\n", indented(&statement)),
    }
}
