//! The C for `delay(…)`: the signals' histories, and the step that follows those signals.

use evenstep_core::internal::Interpolation;
use evenstep_runtime::plant::{EquationsSpec, SubsystemSpec};
use evenstep_runtime::{Between, History, MAX_SUBSTEPS};

use crate::Subject;
use crate::operations::of_code;
use crate::printer::Printer;
use crate::text::{constants, fields, list, structs};

/// The most pieces that one step of a subsystem can be cut into, and the most numbers of the stack for those.
const MAX_PIECES: usize = 400;
const MAX_TRAIL_NUMBERS: usize = 30_000;
/// How many numbers a history remembers besides its pieces.
const HISTORY_HEAD: usize = 6;
/// The pieces that a history has room for, beyond those that it is expected to hold.
const SPARE_PIECES: usize = 64;
/// And where events or jumps can cut a step, so many more for each step, and for two bursts of bounces.
const PIECES_OF_CUTS: usize = 4;
/// A generous count of the operations that fit a cubic to a smooth signal, and recall its window twice.
const FITTING_OPERATIONS: u64 = 1500;
/// The samples of a smooth piece.
const SAMPLES: u64 = 5;

fn is_ever_cut(subsystem: &SubsystemSpec) -> bool {
    subsystem.scalar.iter().any(|routines| routines.events.is_some() || routines.branches.is_some())
}

pub fn print_trails(printer: &mut Printer, subsystems: &[&SubsystemSpec], most_states: usize) {
    let followed = subsystems.iter().filter(|it| it.is_followed).count().max(1);
    let routines = || subsystems.iter().flat_map(|it| &it.scalar);
    let can_be_cut = subsystems.iter().any(|it| is_ever_cut(it));
    let fitting = MAX_TRAIL_NUMBERS / (3 * most_states * followed);
    let events = routines().flat_map(|it| &it.events).map(|it| it.logic.events.len());
    printer.text += &constants([
        ("MOST_FOLLOWED", followed),
        ("MOST_PIECES", if can_be_cut { fitting.clamp(4, MAX_PIECES) } else { 2 }),
        ("MOST_RESTS", events.max().unwrap_or(1)),
    ]);
    printer.text += concat!(include_str!("c/trail.c"), "\n");
}

/// Prints `advance_with_delays` and the table `HISTORIES`. `step` is the operations of the subsystems' step.
/// Returns those that following adds to each substep.
pub fn print(
    printer: &mut Printer,
    subject: &Subject,
    spec: &EquationsSpec,
    subsystems: &[&SubsystemSpec],
    step: u64,
) -> u64 {
    let program = subject.program;
    let routines = spec.followed.as_ref().and_then(|followed| followed.routines.as_ref());
    let routines = routines.expect("a delay follows its signal");
    let interpolation = Interpolation::of(spec.method);
    printer.text += &constants([
        ("MAX_SUBSTEPS", MAX_SUBSTEPS as usize),
        ("HISTORY_COUNT", program.histories.len()),
        ("HELD_SIGNALS", program.layout.held.len()),
        ("INTERPOLATES_BY_HERMITE", (interpolation == Interpolation::Hermite).into()),
        ("INTERPOLATES_BY_STEP", (interpolation == Interpolation::ShorterStep).into()),
        ("FOLLOWED_FIRST_INPUT", routines.first_input),
        ("FOLLOWED_VALUES", routines.values.results()),
        ("FOLLOWED_BRANCH_COUNT", routines.branches.as_ref().map_or(0, |it| it.results())),
    ]);
    let followed = list((0..subsystems.len()).filter(|&it| subsystems[it].is_followed));
    printer.text += &format!("static const struct list FOLLOWED = {followed};\n\n");
    printer.name_elements("argument", &subject.cell_names[..program.layout.states.len()]);
    printer.formulas(
        "The signals that are delayed come last.",
        "followed_values",
        &routines.values,
    );
    let branches = routines.branches.as_ref().map(|code| {
        printer.formulas(
            "Which side of each of their timed jumps a time is on.",
            "followed_branches",
            code,
        )
    });
    printer.text +=
        &format!("#define FOLLOWED_BRANCHES {}\n\n", branches.as_deref().unwrap_or("0"));

    let loops = [
        include_str!("c/delay_cubic.c"),
        include_str!("c/delay_window.c"),
        include_str!("c/delay_history.c"),
    ];
    printer.text += &(loops.join("\n") + "\n");
    let tables =
        Vec::from_iter((0..program.histories.len()).map(|it| describe(printer, subject, it)));
    printer.text += &structs("history", "HISTORIES", tables.into_iter());
    printer.text += concat!(include_str!("c/delay_follower.c"), "\n");
    let of_history = SAMPLES * (of_code(&routines.values) + step) + FITTING_OPERATIONS;
    program.histories.len() as u64 * of_history
}

/// What initialises a history's struct. It has room for twice the pieces that a run has needed.
fn describe(printer: &mut Printer, subject: &Subject, history: usize) -> String {
    let spec = &subject.program.histories[history];
    let longest = subject.member.longest_delays[history];
    let steps = (longest / subject.program.clock.dt().to_f64()).ceil() as usize + 3;
    let can_be_cut = subject.subsystems().into_iter().any(|it| it.is_followed && is_ever_cut(it));
    let of_cuts = if can_be_cut { PIECES_OF_CUTS * steps + 2 * MAX_PIECES } else { 0 };
    let capacity = 2 * steps.max(subject.history_peaks[history]) + of_cuts + SPARE_PIECES;
    fields([
        ("recall_cells", spec.recall.to_string()),
        ("segment_cells", spec.segments.to_string()),
        ("minds_kinks", u8::from(spec.minds_kinks).to_string()),
        ("is_held", u8::from(spec.between == Between::Held).to_string()),
        ("divides_steps", u8::from(spec.substep_count(0.0) > 1).to_string()),
        ("longest", format!("{longest:?}")),
        ("pieces", printer.ring(capacity, 0, History::PIECE_LENGTH)),
        ("memory", printer.allocate(HISTORY_HEAD).to_string()),
    ])
}
