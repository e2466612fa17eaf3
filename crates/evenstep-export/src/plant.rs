//! The C function `advance_plant`, and the table of the subsystems that it steps.

use evenstep_diagnostics::{Result, listed};
use evenstep_runtime::plant::{EquationsSpec, ScalarRoutines, SubsystemSpec};
use evenstep_runtime::{MAX_BREAKPOINTS, PlantSpec};
use evenstep_tape::FunctionCode;

use crate::feeding::Feeding;
use crate::method::{self, Solve};
use crate::operations::{Operations, of_code};
use crate::printer::Printer;
use crate::text::{constants, fields, list, most, or_null, structs};
use crate::{Subject, delays, events, inputs};

/// The most states that a comment names.
const MOST_NAMED: usize = 8;

pub fn routines_of(subsystem: &SubsystemSpec) -> &ScalarRoutines {
    subsystem.scalar.as_ref().expect("every step of the program is a scalar one")
}

impl Subject<'_> {
    fn equations(&self) -> &EquationsSpec {
        let PlantSpec::Equations(spec) = &self.program.plant else {
            unreachable!("particles are refused")
        };
        spec
    }

    /// Those that the C steps. A delay's step needs one, even if that has no states.
    pub(crate) fn subsystems(&self) -> Vec<&SubsystemSpec> {
        let has_delays = !self.program.histories.is_empty();
        let has_work =
            |it: &&SubsystemSpec| self.has_plant && (has_delays || !it.places.is_empty());
        self.equations().subsystems.iter().filter(has_work).collect()
    }
}

pub fn print(printer: &mut Printer, subject: &Subject, feedings: &[Feeding]) -> Result<Operations> {
    let mut body = String::new();
    let mut operations = Operations::default();
    let subsystems = subject.subsystems();
    if !subsystems.is_empty() {
        let lines = inputs::lines(subject, feedings);
        printer.text += &constants([("LINE_COUNT", lines.len())]);
        operations = print_subsystems(printer, subject, &subsystems)?;
        body +=
            "const struct span span = {time_at(run->tick), time_at(run->tick + 1), CLOCK.dt};\n";
        if let Some(code) = subject.plain_step {
            body += &print_plain_step(printer, subject, code);
        }
        body += &match lines.is_empty() {
            true => "const struct line *lines = 0;\n".to_owned(),
            false => format!("const struct line lines[] = {{{}}};\n", lines.join(", ")),
        };
        if subject.program.histories.is_empty() {
            let advance = |it| {
                format!(
                    "EVENSTEP_TRY(advance_subsystem(&SUBSYSTEMS[{it}], run, span, lines, 0));\n"
                )
            };
            body.extend((0..subsystems.len()).map(advance));
        } else {
            body += "EVENSTEP_TRY(advance_with_delays(run, span, lines));\n";
            operations.tick +=
                delays::print(printer, subject, subject.equations(), &subsystems, operations.tick);
            operations.retry = operations.tick;
        }
    }
    body += &format!("run->tick += {};\nreturn DONE;", subject.stride());
    let remark = "Goes on to the next tick that has work, with the outputs of the blocks held.";
    printer.define_returning("enum status", remark, "advance_plant", &["run_type *run"], &body);
    Ok(operations)
}

/// Returns the statements that take it, and that go on only if a timed jump cuts the step.
fn print_plain_step(printer: &mut Printer, subject: &Subject, code: &FunctionCode) -> String {
    let states = subject.program.layout.states.len();
    printer.name_elements("argument", &subject.cell_names);
    printer.formulas(
        "A whole step, and the mask of whether no timed jump cuts it.",
        "step_plainly",
        code,
    );
    format!(
        "#ifndef EVENSTEP_SMALL\n\
         const double ends[2] = {{span.start, span.end}};\n\
         double next[{states} + 1];\n\
         step_plainly(run->fixed, ends, run->cells, next);\n\
         if (has_sign(next[{states}]) && are_finite(next, {states})) {{\n    \
             copy(run->cells, next, {states});\n    run->tick++;\n    return DONE;\n\
         }}\n#endif\n"
    )
}

/// Prints `advance_subsystem`, and the table `SUBSYSTEMS`.
fn print_subsystems(
    printer: &mut Printer,
    subject: &Subject,
    subsystems: &[&SubsystemSpec],
) -> Result<Operations> {
    let program = subject.program;
    let spec = subject.equations();
    let solves = subsystems.iter().map(|subsystem| Solve::of(spec.method, subsystem));
    let solves = solves.collect::<Result<Vec<_>>>()?;
    let all_solves = Vec::from_iter(solves.iter().flatten());
    let all_routines = || subsystems.iter().map(|subsystem| routines_of(subsystem));
    let all_events = Vec::from_iter(all_routines().flat_map(|routines| &routines.events));
    let has_delays = !program.histories.is_empty();
    let of_delays = spec.followed.iter().flat_map(|it| &it.routines).flat_map(|it| &it.branches);
    let branches =
        all_routines().flat_map(|it| &it.branches).chain(of_delays.filter(|_| has_delays));

    // The loops.
    let states = most(subsystems.iter().map(|subsystem| subsystem.places.len()));
    printer.text += &constants([
        ("SUBSYSTEM_COUNT", subsystems.len()),
        ("MOST_STATES", states),
        ("MOST_ARGUMENTS", states + program.plant_inputs.len()),
        ("MOST_BRANCHES", most(branches.map(|it| it.results()))),
    ]);
    printer.text += &format!("static const long MAX_BREAKPOINTS = {MAX_BREAKPOINTS};\n");
    let reads = list(program.plant_inputs.iter().map(|input| input.cell));
    printer.text += &format!("static const struct list PLANT_READS = {reads};\n");
    let features = [
        ("HAS_EVENTS", !all_events.is_empty()),
        ("HAS_DELAYS", has_delays),
        ("IS_IMPLICIT", !all_solves.is_empty()),
    ];
    printer.text.extend(
        features.map(|(name, holds)| format!("#define EVENSTEP_{name} {}\n", u8::from(holds))),
    );
    printer.text += concat!("\n", include_str!("c/flow.c"), "\n");
    if has_delays {
        delays::print_trails(printer, subsystems, states);
    }
    printer.text += &(method::print(spec.method, &all_solves) + "\n");
    if !all_events.is_empty() {
        printer.text += &(events::loops(&all_events) + "\n");
    }
    printer.text += concat!(include_str!("c/plant.c"), "\n");

    // What they work on.
    let mut tables = Vec::new();
    let mut operations = Operations::default();
    for (number, (subsystem, solve)) in subsystems.iter().zip(&solves).enumerate() {
        tables.push(describe(printer, subject, number, subsystem, solve.as_ref()));
        let own = operations_of(spec, subsystem, solve.as_ref());
        operations =
            Operations { tick: operations.tick + own.tick, retry: operations.retry.max(own.retry) };
    }
    printer.text += &structs("subsystem", "SUBSYSTEMS", tables.into_iter());
    Ok(operations)
}

fn operations_of(
    spec: &EquationsSpec,
    subsystem: &SubsystemSpec,
    solve: Option<&Solve>,
) -> Operations {
    let routines = routines_of(subsystem);
    let step =
        method::operations(spec.method, subsystem.places.len(), of_code(&routines.rates), solve);
    // Each end of a step is looked at for jumps and events.
    let of_jumps = routines.branches.iter().map(|it| of_code(it) + it.results() as u64);
    let of_events = routines.events.iter().map(|it| {
        of_code(&it.readings)
            + it.logic.events.len() as u64 * of_code(&it.contacts)
            + of_code(&it.assignments)
    });
    let tick = step + 2 * of_jumps.chain(of_events).sum::<u64>();
    let can_retry = routines.branches.is_some() || routines.events.is_some() || solve.is_some();
    Operations { tick, retry: if can_retry { tick } else { 0 } }
}

/// Prints a subsystem's functions, and returns what initialises its struct.
fn describe(
    printer: &mut Printer,
    subject: &Subject,
    number: usize,
    subsystem: &SubsystemSpec,
    solve: Option<&Solve>,
) -> String {
    let routines = routines_of(subsystem);
    let name = |what: &str| format!("{what}_{number}");
    let inputs = subject.program.plant_inputs.iter().map(|input| input.cell);
    let arguments = Vec::from_iter(subsystem.places.iter().copied().chain(inputs));
    let named = arguments.iter().take(MOST_NAMED).map(|&cell| subject.cell_names[cell].clone());
    let more = (arguments.len() > MOST_NAMED).then(|| "others".to_owned());
    let remark = format!(
        "The rates, but for their factors. The arguments are {}.",
        listed(named.chain(more))
    );

    printer.name_elements("argument", arguments.iter().map(|&cell| &subject.cell_names[cell]));
    let branches = routines.branches.as_ref();
    let memory = subject.program.layout.event_memory.start;
    fields([
        ("places", list(subsystem.places.iter().copied())),
        ("positions", subsystem.layout.positions.to_string()),
        ("is_separable", u8::from(subsystem.layout.separable).to_string()),
        (
            "factors",
            printer.formulas("The fixed factor of each rate.", &name("factors"), &routines.factors),
        ),
        ("rates", printer.formulas(&remark, &name("rates"), &routines.rates)),
        (
            "branches",
            or_null(branches.map(|code| {
                printer.formulas(
                    "Which side of each timed jump a time is on.",
                    &name("branches"),
                    code,
                )
            })),
        ),
        ("branch_count", branches.map_or(0, |code| code.results()).to_string()),
        (
            "jacobian",
            or_null(solve.map(|solve| format!("&(const struct jacobian){}", solve.table()))),
        ),
        (
            "events",
            or_null(
                routines.events.as_ref().map(|it| events::describe(printer, number, it, memory)),
            ),
        ),
    ])
}
