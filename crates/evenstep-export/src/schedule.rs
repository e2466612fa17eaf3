//! The work of a tick, as the C function `run_blocks`. Metrics are left out.

use std::collections::HashSet;

use evenstep_diagnostics::listed;
use evenstep_runtime::metrics::Tally;
use evenstep_runtime::{Cadence, DelaySpec, Entry, Task};
use evenstep_tape::{Instruction, Op, Place};

use crate::tapes::Printer;
use crate::text::{commented, indented};
use crate::{Subject, filters};

/// The most signals that a comment names.
const MOST_NAMED: usize = 6;

/// How many numbers a sensor's delay holds.
pub fn ring_length(spec: &DelaySpec) -> usize {
    spec.length() as usize * spec.arrived.len()
}

/// Prints `run_blocks`, and `repeat_latches`, which repeats what depends on an input that was just set.
pub fn print(printer: &mut Printer, subject: &Subject) {
    let program = subject.program;
    let first_fixed = printer.add_set_up(&program.tapes.setup);
    let of_metrics =
        program.metrics.iter().map(|metric| metric.tally..metric.tally + Tally::<f64>::LENGTH);
    let tallies = HashSet::from_iter(of_metrics.flatten());
    let mut kernels = Vec::new();
    for body in 0..program.tapes.bodies.len() {
        kernels.push(kernel(printer, subject, body, first_fixed, &tallies));
    }

    let line = |entry: &Entry| {
        let statement = match entry.task {
            Task::Kernel(body) => kernels[body].clone(),
            task => statement(subject, task),
        };
        statement.map(|statement| when_due(entry.cadence, statement))
    };
    let mut define = |remark: &str, name: &str, entries: &mut dyn Iterator<Item = &Entry>| {
        let body = format!(
            "const uint64_t tick = state->tick;\ndouble *cell = state->cells;\ncell[{}] = time_at(tick);\n{}",
            program.layout.time,
            String::from_iter(entries.filter_map(line)),
        );
        let prefix = subject.prefix();
        printer.text += &format!(
            "/* {remark} */\nstatic void {name}({prefix}_state *state) {{\n{}}}\n\n",
            indented(&body)
        );
    };
    define(
        "Runs the blocks that are due, in the order of their needs.",
        "run_blocks",
        &mut program.schedule.iter(),
    );
    let mut repeatable = program.schedule.iter().filter(|entry| entry.is_repeatable);
    if !subject.inputs.is_empty() {
        define(
            "Shows the new inputs to what holds them through the next step.",
            "repeat_latches",
            &mut repeatable,
        );
    }
}

/// Prints a kernel's function, and returns its call. `None` if it serves only metrics.
fn kernel(
    printer: &mut Printer,
    subject: &Subject,
    body: usize,
    first_fixed: usize,
    tallies: &HashSet<usize>,
) -> Option<String> {
    let tapes = &subject.program.tapes;
    let cell = |cell: usize| {
        let name = subject.cell_names.get(cell).map(|name| format!(" /* {} */", commented(name)));
        format!("cell[{cell}]{}", name.unwrap_or_default())
    };
    let mut tape = tapes.bodies[body].clone();
    for instruction in &mut tape.instructions {
        // No value reads a store, so a constant in its place is left out with all that the store needed.
        if matches!(instruction.op, Op::Store(Place::Cell(cell)) if tallies.contains(&(cell as usize)))
        {
            *instruction = Instruction::new(Op::Constant(0), &[]);
        }
    }
    let statements = printer.pass(&tape, tapes.cells, first_fixed, &cell);
    if statements.is_empty() {
        return None;
    }
    let written =
        tapes.bodies[body].instructions.iter().filter_map(|instruction| match instruction.op {
            Op::Store(Place::Cell(cell)) => subject.cell_names.get(cell as usize).cloned(),
            _ => None,
        });
    let written = Vec::from_iter(written.take(MOST_NAMED));
    let remark = match written.is_empty() {
        true => "Some work inside a block.".to_owned(),
        false => format!("The blocks that give {}.", listed(written)),
    };
    printer.define_kernel(&remark, &format!("blocks_{body}"), &statements);
    Some(format!("blocks_{body}(state->fixed, cell);"))
}

fn statement(subject: &Subject, task: Task) -> Option<String> {
    let program = subject.program;
    // Where the sample with some number is, in the ring of one delay.
    let slot = |delay: usize, sample: String| {
        let first: usize = program.delays[..delay].iter().map(ring_length).sum();
        let spec = &program.delays[delay];
        format!("state->delayed + {first} + {sample} % {} * {}", spec.length(), spec.arrived.len())
    };
    match task {
        Task::DelayRead(delay) => {
            let spec = &program.delays[delay];
            // Adding a whole turn of the ring keeps the tick from going below 0.
            let sample =
                format!("(tick + {}) / {}", spec.length() * spec.period - spec.delay, spec.period);
            Some(format!(
                "copy(cell + {}, {}, {});",
                spec.arrived.start,
                slot(delay, sample),
                spec.arrived.len()
            ))
        }
        Task::DelayWrite(delay) => {
            let spec = &program.delays[delay];
            let sample = format!("tick / {}", spec.period);
            Some(format!(
                "copy({}, cell + {}, {});",
                slot(delay, sample),
                spec.taken,
                spec.arrived.len()
            ))
        }
        Task::FilterCollect { filter, source } => filters::collection(subject, filter, source),
        Task::FilterUpdate(filter) => Some(format!(
            "update_filter(&FILTERS[{filter}], state->fixed, state->filters, cell, tick);"
        )),
        Task::FilterLatch(filter) => Some(format!(
            "set_newest(state->filters, FILTERS[{filter}].driving, tick, cell + FILTERS[{filter}].driving_cells);"
        )),
        Task::Input(_) | Task::Score(_) | Task::Kernel(_) => None,
        Task::Recall(_) | Task::External(_) => unreachable!("a model with {task:?} is refused"),
    }
}

fn when_due(Cadence { period, phase }: Cadence, statement: String) -> String {
    match period {
        1 => statement + "\n",
        _ => format!("if (tick % {period} == {phase}) {{\n{}}}\n", indented(&statement)),
    }
}
