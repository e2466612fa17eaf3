//! The `.c` file: the loops and the formulas that the model needs, and then its three public functions.

use evenstep_core::internal::ClockTerms;
use evenstep_diagnostics::Result;
use evenstep_tape::Place;

use crate::feeding::Feeding;
use crate::header::Fields;
use crate::operations::{Operations, of_code};
use crate::printer::Printer;
use crate::text::{MARK, braces, commented, indented, number};
use crate::{Precision, Subject, filters, inputs, plant, schedule};

pub struct Source {
    pub text: String,
    pub sizes: Sizes,
    pub operations: Operations,
}

/// The lengths of the arrays in the state. None is 0.
pub struct Sizes {
    pub cells: usize,
    pub fixed: usize,
    pub memory: usize,
    pub integers: usize,
}

pub fn print(subject: &Subject) -> Result<Source> {
    let names = Fields::of(subject);
    let feedings = subject.feedings()?;
    let mut printer = Printer::new(subject.precision, subject.slot_names);
    inputs::print(&mut printer, subject, &feedings);
    let mut operations = plant::print(&mut printer, subject, &feedings)?;
    operations.tick += filters::print(&mut printer, subject, &feedings)?;
    operations.tick +=
        schedule::print(&mut printer, subject, &feedings) + of_code(&subject.observe);
    inputs::print_receiving(&mut printer, subject);
    print_outputs(&mut printer, subject, &names);
    printer.check_memory()?;
    let sizes = Sizes {
        cells: subject.program.tapes.cells,
        fixed: printer.fixed.max(1),
        memory: printer.memory.max(1),
        integers: printer.integers.max(1),
    };
    print_defaults(&mut printer, subject, &names);
    print_start(&mut printer, subject, &names, &feedings, &sizes);

    let prefix = subject.prefix();
    let arithmetic = subject.in_precision(include_str!("c/arithmetic.c").to_owned());
    let arithmetic = match subject.precision {
        Precision::Double => [include_str!("c/double.c"), &arithmetic, include_str!("c/exact.c")],
        Precision::Single => {
            [include_str!("c/single.c"), &arithmetic, include_str!("c/single_functions.c")]
        }
    };
    let model = [
        format!("typedef {prefix}_model model_type;\ntypedef {prefix}_state run_type;\n"),
        clock(subject.program.clock.terms()),
        include_str!("c/common.c").to_owned(),
        include_str!("c/rings.c").to_owned(),
        printer.text + &public_functions(subject, &names),
    ];
    let parts = [
        format!(
            "{MARK} Its header says how to use it. The model's own formulas come after the loops. */\n"
        ),
        format!("#include \"{}.h\"\n\n#include <float.h>\n#include <stdint.h>\n", subject.stem),
        include_str!("c/compiler.c").to_owned(),
        arithmetic.join("\n"),
        subject.in_precision(model.join("\n")),
    ];
    Ok(Source { text: parts.join("\n"), sizes, operations })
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

fn print_outputs(printer: &mut Printer, subject: &Subject, names: &Fields) {
    printer.name_elements("argument", &subject.cell_names);
    printer.name_elements("result", &subject.outputs);
    printer.formulas("The outputs. The arguments are the cells.", "observe", &subject.observe);
    printer.name_elements("result", []);
    let mut body = format!("double values[{}] = {{0}};\n", subject.outputs.len().max(1));
    body += "model->outputs.t = t;\nobserve(model->state.fixed, &t, model->state.cells, values);\n";
    for (place, field) in names.outputs.iter().enumerate() {
        body += &format!("model->outputs.{field} = values[{place}];\n");
    }
    printer.define("Sets the outputs.", "show_values", &["model_type *model", "double t"], &body);
}

fn print_defaults(printer: &mut Printer, subject: &Subject, names: &Fields) {
    let mut body = String::new();
    for (parameter, field) in subject.parameters.iter().zip(&names.parameters) {
        body += &format!("model->parameters.{field} = {};\n", number(parameter.default));
    }
    for (port, field) in subject.inputs.iter().zip(&names.inputs) {
        // A filter must not fuse a sample that no program gave.
        let value = if subject.sensor_of(port).is_some() { f64::NAN } else { port.default };
        body += &format!("model->inputs.{field} = {};\n", number(value));
    }
    for (group, fields) in [("parameters", &names.parameters), ("inputs", &names.inputs)] {
        body.extend(fields.is_empty().then(|| format!("model->{group}.none = 0.0;\n")));
    }
    printer.define("The model's own values.", "set_default_values", &["model_type *model"], &body);
}

/// Prints `evaluate_slots`, and `start_run`, which does all of a start but run the blocks.
fn print_start(
    printer: &mut Printer,
    subject: &Subject,
    names: &Fields,
    feedings: &[Feeding],
    sizes: &Sizes,
) {
    let parameters = names.parameters.iter().map(|field| format!("model->parameters.{field}"));
    let first_values =
        Vec::from_iter(subject.inputs.iter().zip(&names.inputs).map(|(port, field)| {
            format!(
                "is_nan(model->inputs.{field}) ? {} : model->inputs.{field}",
                number(port.default)
            )
        }));
    let given = Vec::from_iter(parameters.chain(first_values.iter().cloned()));
    let body = printer.statements(&subject.slots, &|place| match place {
        Place::Output(index) => format!("slot[{index}]"),
        Place::Input(index) | Place::Cell(index) => given[index as usize].clone(),
    });
    let remark = "From the parameters and the inputs that are given: every parameter, the first state, and the step.";
    printer.define(remark, "evaluate_slots", &["const model_type *model", "double *slot"], &body);
    let set_up = std::mem::take(&mut printer.set_up);
    printer.define(
        "Computes all that is fixed for a run.",
        "set_up",
        &["const double *slot", "double *fixed"],
        &set_up,
    );

    let slots = subject.slots.extent().outputs;
    let states = subject.program.layout.states.len();
    let mut body =
        format!("run_type *run = &model->state;\ndouble slot[{slots}];\nrun->tick = 0;\n");
    for (array, length) in
        [("cells", sizes.cells), ("fixed", sizes.fixed), ("memory", sizes.memory)]
    {
        body += &format!("fill(run->{array}, 0.0, {length});\n");
    }
    body += &format!("for (int i = 0; i < {}; i++) run->integers[i] = 0;\n", sizes.integers);
    body += "evaluate_slots(model, slot);\nset_up(slot, run->fixed);\n";
    // The last slot is the step, and the initial state comes just before it.
    body += &format!("copy(run->cells, slot + {}, {states});\n", slots - 1 - states);
    let first_cells = subject.member.first_cells.iter().filter(|(_, value)| value.to_bits() != 0);
    for &(cell, value) in first_cells {
        let name = subject.cell_names.get(cell).map(|name| format!(" /* {} */", commented(name)));
        body += &format!("run->cells[{cell}] = {};{}\n", number(value), name.unwrap_or_default());
    }
    for (port, value) in subject.inputs.iter().zip(first_values) {
        body += &format!("run->cells[{}] = {value};\n", port.cell);
    }
    for (input, (spec, feeding)) in subject.program.inputs.iter().zip(feedings).enumerate() {
        body.extend(
            matches!(feeding, Feeding::Sampled)
                .then(|| format!("start_sampling(&INPUT_{input}, run);\n")),
        );
        // A program's samples have no stamps of their own, so a PLL keeps its first rate.
        body.extend(spec.pll.map(|first| format!("run->cells[{}] = 1.0;\n", first + 1)));
    }
    body += &format!("return are_finite(slot, {slots}) ? DONE : NOT_FINITE;");
    let remark = "All of a start, but for the blocks of tick 0.";
    printer.define_returning("enum status", remark, "start_run", &["model_type *model"], &body);
}

fn public_functions(subject: &Subject, names: &Fields) -> String {
    let prefix = subject.prefix();
    let function = |kind: &str, name: &str, body: &str| {
        format!("{kind} {prefix}_{name}({prefix}_model *model) {{\n{}}}\n", indented(body))
    };
    let given = braces(names.inputs.iter().map(|field| format!("model->inputs.{field}")));
    let opening = format!("run_type *run = &model->state;\nconst double given[] = {given};\n");
    let samples =
        subject.inputs.iter().zip(&names.inputs).filter(|(port, _)| subject.is_sample(port));
    let taken =
        samples.map(|(_, field)| format!("model->inputs.{field} = of_bits(EVENSTEP_NAN);\n"));
    // With no plant to blow up, only the blocks' own outputs can show that something is wrong.
    let checks = names.outputs.iter().filter(|_| !subject.has_plant);
    let checks = String::from_iter(
        checks.map(|field| format!("if (!is_finite(model->outputs.{field})) return NOT_FINITE;\n")),
    );
    let closing = format!(
        "run_blocks(run);\nshow_values(model, time_at(run->tick));\n{}{checks}return DONE;",
        String::from_iter(taken)
    );
    let start = "EVENSTEP_TRY(start_run(model));\nnote_arrivals(run, given);\n";
    let step = match subject.has_plant {
        true => {
            "receive_given(run, given);\nrepeat_latches(run);\nEVENSTEP_TRY(advance_plant(run));\n"
        }
        false => "EVENSTEP_TRY(advance_plant(run));\nreceive_given(run, given);\n",
    };
    let functions = [
        function("void", "defaults", "set_default_values(model);"),
        function("int", "init", &[&opening, start, &closing].concat()),
        function("int", "step", &[&opening, step, &closing].concat()),
    ];
    functions.join("\n")
}
