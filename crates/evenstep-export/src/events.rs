//! The C that finds and fires events, and the tables that describe those of a subsystem.

use evenstep_equations::{Barrier, EVENT_MEMORY, EventRule, Gate, Hold};
use evenstep_runtime::MAX_FIRINGS;
use evenstep_runtime::plant::EventRoutines;

use crate::printer::Printer;
use crate::text::{braces, constants, fields, list, most, number, structs};

const LOOPS: [&str; 6] = [
    include_str!("c/event_points.c"),
    include_str!("c/event_rest.c"),
    include_str!("c/event_search.c"),
    include_str!("c/event_firing.c"),
    include_str!("c/event_rebound.c"),
    include_str!("c/event_step.c"),
];

/// With room for the events of `all` the subsystems.
pub fn loops(all: &[&EventRoutines]) -> String {
    let most_of = |count: fn(&EventRoutines) -> usize| most(all.iter().map(|events| count(events)));
    let sizes = constants([
        ("MAX_FIRINGS", MAX_FIRINGS),
        ("MOST_EVENTS", most_of(|it| it.logic.events.len())),
        ("MOST_GATES", most_of(|it| it.logic.gates.len())),
        ("MOST_CROSSINGS", most_of(|it| it.logic.crossings.len())),
        ("MOST_READINGS", most_of(|it| it.readings.results())),
        ("MOST_CONTACTS", most_of(|it| it.contacts.results().max(3 * it.logic.crossings.len()))),
        ("MOST_ASSIGNMENTS", most_of(|it| it.assignments.results())),
    ]);
    sizes + "\n" + &LOOPS.join("\n")
}

/// Prints a subsystem's `struct event_logic`, and returns its address. `memory` is the first cell of what
/// the plant's events remember.
pub fn describe(
    printer: &mut Printer,
    subsystem: usize,
    routines: &EventRoutines,
    memory: usize,
) -> String {
    let logic = &routines.logic;
    let name = |what: &str| format!("{what}_{subsystem}");
    let gate = |gate: &Gate| match gate {
        Gate::Crossing(crossing) => format!("{{GATE_CROSSING, {crossing}, 0}}"),
        Gate::Not(a) => format!("{{GATE_NOT, {a}, 0}}"),
        Gate::And(a, b) => format!("{{GATE_AND, {a}, {b}}}"),
        Gate::Or(a, b) => format!("{{GATE_OR, {a}, {b}}}"),
    };
    let crossings = logic.crossings.iter().map(|crossing| {
        format!(
            "{{{}, {}, {}}}",
            crossing.number + 1,
            list(crossing.reads.iter().copied()),
            number(crossing.reach)
        )
    });
    printer.text +=
        &structs("event", &name("EVENTS"), logic.events.iter().map(|rule| event(rule, memory)));
    printer.text += &structs("gate", &name("GATES"), logic.gates.iter().map(gate));
    printer.text += &structs("crossing", &name("CROSSINGS"), crossings);
    let table = fields([
        ("event_count", logic.events.len().to_string()),
        ("events", name("EVENTS")),
        ("gate_count", logic.gates.len().to_string()),
        ("gates", name("GATES")),
        ("crossing_count", logic.crossings.len().to_string()),
        ("crossings", name("CROSSINGS")),
        ("reading_count", routines.readings.results().to_string()),
        (
            "readings",
            printer.formulas("How the comparisons stand.", &name("readings"), &routines.readings),
        ),
        ("contacts", printer.formulas("How they curve.", &name("contacts"), &routines.contacts)),
        (
            "assignments",
            printer.formulas(
                "What the events assign.",
                &name("assignments"),
                &routines.assignments,
            ),
        ),
    ]);
    printer.text += &format!("static const struct event_logic {} = {table};\n\n", name("LOGIC"));
    format!("&{}", name("LOGIC"))
}

fn event(rule: &EventRule, memory: usize) -> String {
    let places = |places: &Vec<usize>| list(places.iter().copied());
    let hold = |hold: &Hold| braces([&hold.held, &hold.stopped, &hold.coupled].map(places));
    let barrier =
        |it: &Barrier| braces([it.crossing.to_string(), hold(&it.repeating), hold(&it.stopping)]);
    let barriers = match rule.barriers.len() {
        0 => "0".to_owned(),
        _ => format!("(const struct barrier[]){}", braces(rule.barriers.iter().map(barrier))),
    };
    fields([
        ("memory", (memory + EVENT_MEMORY * rule.number).to_string()),
        ("condition", rule.condition().to_string()),
        ("targets", places(&rule.targets)),
        ("first_value", rule.first_value.to_string()),
        (
            "is_relative",
            list(rule.triggers.is_relative.iter().map(|&is_relative| usize::from(is_relative))),
        ),
        ("modes", places(&rule.triggers.modes)),
        ("crossings", places(&rule.crossings)),
        ("thresholds", places(&rule.triggers.thresholds)),
        ("barrier_count", rule.barriers.len().to_string()),
        ("barriers", barriers),
    ])
}
