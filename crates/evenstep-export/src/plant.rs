//! The C that steps the plant, and the table of its subsystems.

use evenstep_diagnostics::{Result, listed};
use evenstep_runtime::plant::{ScalarRoutines, SubsystemSpec};
use evenstep_runtime::{MAX_BREAKPOINTS, PlantSpec};

use crate::method::{self, Solve};
use crate::tapes::Printer;
use crate::text::{constants, fields, list, most, structs};
use crate::{Subject, events};

/// The most states that a comment names.
const MOST_NAMED: usize = 8;

fn routines_of(subsystem: &SubsystemSpec) -> &ScalarRoutines {
    subsystem.scalar.as_ref().expect("every step of the program is a scalar one")
}

/// Prints `advance_subsystem`, and the table `SUBSYSTEMS`. Returns how many those are, which may be none.
pub fn print(printer: &mut Printer, subject: &Subject) -> Result<usize> {
    let program = subject.program;
    let PlantSpec::Equations(spec) = &program.plant else { unreachable!("particles are refused") };
    let has_work = |it: &&SubsystemSpec| !it.places.is_empty();
    let subsystems = Vec::from_iter(spec.subsystems.iter().filter(has_work));
    if subsystems.is_empty() {
        return Ok(0);
    }
    let solves = subsystems.iter().map(|subsystem| Solve::of(spec.method, subsystem));
    let solves = solves.collect::<Result<Vec<_>>>()?;
    let all_routines = || subsystems.iter().map(|subsystem| routines_of(subsystem));
    let all_events = Vec::from_iter(all_routines().flat_map(|routines| &routines.events));

    // The loops.
    let states = most(subsystems.iter().map(|subsystem| subsystem.places.len()));
    printer.text += &constants([
        ("MOST_STATES", states),
        ("MOST_ARGUMENTS", states + program.plant_inputs.len()),
        ("MOST_BRANCHES", most(all_routines().flat_map(|it| &it.branches).map(|it| it.results()))),
    ]);
    printer.text += &format!("static const long MAX_BREAKPOINTS = {MAX_BREAKPOINTS};\n");
    let reads = list(program.plant_inputs.iter().map(|input| input.cell));
    printer.text += &format!("static const struct list PLANT_READS = {reads};\n");
    printer.text +=
        &format!("#define EVENSTEP_HAS_EVENTS {}\n\n", u8::from(!all_events.is_empty()));
    printer.text += concat!(include_str!("c/flow.c"), "\n");
    printer.text += &(method::print(spec.method, &Vec::from_iter(solves.iter().flatten())) + "\n");
    if !all_events.is_empty() {
        printer.text += &(events::loops(&all_events) + "\n");
    }
    printer.text += concat!(include_str!("c/plant.c"), "\n");

    // What they work on.
    let mut tables = Vec::new();
    for (number, (subsystem, solve)) in subsystems.iter().zip(&solves).enumerate() {
        tables.push(describe(printer, subject, number, subsystem, solve.as_ref()));
    }
    printer.text += &structs("subsystem", "SUBSYSTEMS", tables.into_iter());
    Ok(subsystems.len())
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
    let or_null = |pointer: Option<String>| pointer.unwrap_or_else(|| "0".to_owned());
    let inputs = subject.program.plant_inputs.iter().map(|input| input.cell);
    let arguments = Vec::from_iter(subsystem.places.iter().copied().chain(inputs));
    let named = arguments.iter().take(MOST_NAMED).map(|&cell| subject.cell_names[cell].clone());
    let more = (arguments.len() > MOST_NAMED).then(|| "others".to_owned());
    let remark = format!(
        "The rates, but for their factors. The arguments are {}.",
        listed(named.chain(more))
    );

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
