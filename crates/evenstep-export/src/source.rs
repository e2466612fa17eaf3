//! The `.c` file: the loops and the formulas that the model needs, and then its three public functions.

use evenstep_core::internal::ClockTerms;
use evenstep_diagnostics::Result;
use evenstep_tape::Place;

use crate::header::Fields;
use crate::tapes::Printer;
use crate::text::{MARK, braces, commented, indented, number};
use crate::{Setting, Subject, filters, plant, schedule};

/// The lengths of the arrays in the state.
pub struct Sizes {
    pub cells: usize,
    pub fixed: usize,
    pub delayed: usize,
    pub filters: usize,
}

impl Sizes {
    pub fn lengths(&self) -> [usize; 4] {
        [self.cells, self.fixed, self.delayed, self.filters]
    }
}

pub fn print(subject: &Subject) -> Result<(String, Sizes)> {
    let program = subject.program;
    let mut printer = Printer::default();
    let subsystems = plant::print(&mut printer, subject)?;
    let filters = filters::print(&mut printer, subject)?;
    schedule::print(&mut printer, subject);
    printer.formulas("The outputs. The arguments are the cells.", "observe", &subject.observe);

    let slots = printer.statements(&subject.slots, &|place| match place {
        Place::Output(index) => format!("slot[{index}]"),
        Place::Input(index) | Place::Cell(index) => format!("given[{index}]"),
    });
    let remark = "From the parameters and the inputs that are given: every parameter, the first state, and the step.";
    printer.define(remark, "find_slots", &["const double *given", "double *slot"], &slots);
    let set_up = std::mem::take(&mut printer.set_up);
    printer.define(
        "Computes all that is fixed for a run.",
        "set_up",
        &["const double *slot", "double *fixed"],
        &set_up,
    );

    let sizes = Sizes {
        cells: program.tapes.cells,
        fixed: printer.fixed,
        delayed: program.delays.iter().map(schedule::ring_length).sum(),
        filters,
    };
    let names = Fields::of(subject);
    let parts = [
        format!("{MARK} Its header says how to use it. */\n"),
        format!("#include \"{}.h\"\n\n#include <float.h>\n#include <stdint.h>\n", subject.stem),
        include_str!("c/arithmetic.c").to_owned(),
        include_str!("c/exact.c").to_owned(),
        clock(program.clock.terms()),
        include_str!("c/common.c").to_owned(),
        printer.text + &show_outputs(subject, &names),
        defaults(subject, &names),
        init(subject, &names, &sizes),
        step(subject, &names, subsystems),
    ];
    Ok((parts.join("\n"), sizes))
}

fn clock(terms: ClockTerms) -> String {
    let ClockTerms { exact_ticks, first, increment, denominator, start, dt } = terms;
    let whole = [exact_ticks as i64, first, increment].map(|value| format!("INT64_C({value})"));
    let values = [denominator, start[0], start[1], dt[0], dt[1]].map(number);
    format!(
        "/* Before `exact_ticks`, tick n is at (first + n*increment)/denominator. The start and the step each\n \
         * have a low part, which is what their doubles miss. */\n\
         static const struct {{\n    uint64_t exact_ticks;\n    int64_t first, increment;\n    \
         double denominator, start, start_low, dt, dt_low;\n}} CLOCK = {};\n",
        braces(whole.into_iter().chain(values)),
    )
}

fn function(subject: &Subject, kind: &str, name: &str, body: &str) -> String {
    format!("{kind} {name}({}_model *model) {{\n{}}}\n", subject.prefix(), indented(body))
}

fn show_outputs(subject: &Subject, names: &Fields) -> String {
    let mut body = format!("double values[{}] = {{0}};\n", subject.outputs.len().max(1));
    body += "model->outputs.t = time_at(model->state.tick);\n";
    body += "observe(model->state.fixed, &model->outputs.t, model->state.cells, values);\n";
    for (place, field) in names.outputs.iter().enumerate() {
        body += &format!("model->outputs.{field} = values[{place}];\n");
    }
    function(subject, "static void", "show_values", &body)
}

fn defaults(subject: &Subject, names: &Fields) -> String {
    let lines = |group: &str, settings: &[Setting], fields: &[String]| -> String {
        let line = |(setting, field): (&Setting, &String)| {
            format!("model->{group}.{field} = {};\n", number(setting.default))
        };
        match settings {
            [] => format!("model->{group}.none = 0.0;\n"),
            _ => settings.iter().zip(fields).map(line).collect(),
        }
    };
    let body = lines("parameters", &subject.parameters, &names.parameters)
        + &lines("inputs", &subject.inputs, &names.inputs);
    function(subject, "void", &format!("{}_defaults", subject.prefix()), &body)
}

fn init(subject: &Subject, names: &Fields, sizes: &Sizes) -> String {
    let prefix = subject.prefix();
    let layout = &subject.program.layout;
    let parameters = names.parameters.iter().map(|field| format!("model->parameters.{field}"));
    let given = parameters.chain(names.inputs.iter().map(|field| format!("model->inputs.{field}")));
    let slots = subject.slots.extent().outputs;
    let states = layout.states.len();

    let mut body = format!("const double given[] = {};\ndouble slot[{slots}];\n", braces(given));
    body += &format!("{prefix}_state *state = &model->state;\nstate->tick = 0;\n");
    for (array, length) in ["cells", "fixed", "delayed", "filters"].into_iter().zip(sizes.lengths())
    {
        body += &format!("fill(state->{array}, 0.0, {});\n", length.max(1));
    }
    body += "find_slots(given, slot);\nset_up(slot, state->fixed);\n";
    // The last slot is the step, and the initial state comes just before it.
    body += &format!("copy(state->cells, slot + {}, {states});\n", slots - 1 - states);
    for &(cell, value) in
        subject.member.first_cells.iter().filter(|(_, value)| value.to_bits() != 0)
    {
        let name = subject.cell_names.get(cell).map(|name| format!(" /* {} */", commented(name)));
        body += &format!("state->cells[{cell}] = {};{}\n", number(value), name.unwrap_or_default());
    }
    if !subject.inputs.is_empty() {
        let first = subject.parameters.len();
        body += &format!(
            "copy(state->cells + {}, given + {first}, {});\n",
            layout.held.start,
            subject.inputs.len()
        );
    }
    body += "run_blocks(state);\nshow_values(model);\n";
    body += &format!("return are_finite(slot, {slots}) ? DONE : NOT_FINITE;");
    function(subject, "int", &format!("{prefix}_init"), &body)
}

fn step(subject: &Subject, names: &Fields, subsystems: usize) -> String {
    let prefix = subject.prefix();
    let mut body = format!("{prefix}_state *state = &model->state;\n");
    for (cell, field) in (subject.program.layout.held.start..).zip(&names.inputs) {
        body += &format!(
            "if (!is_nan(model->inputs.{field})) state->cells[{cell}] = model->inputs.{field};\n"
        );
    }
    if !subject.inputs.is_empty() {
        body += "repeat_latches(state);\n";
    }
    if subsystems > 0 {
        body += &format!(
            "for (int i = 0; i < {subsystems}; i++) {{\n    \
             EVENSTEP_TRY(advance_subsystem(&SUBSYSTEMS[i], state->fixed, state->cells, state->tick));\n}}\n"
        );
    }
    body += "state->tick++;\nrun_blocks(state);\nshow_values(model);\nreturn DONE;";
    function(subject, "int", &format!("{prefix}_step"), &body)
}
