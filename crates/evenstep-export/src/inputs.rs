//! The C for inputs, and for the signals that a program gives.

use evenstep_runtime::Task;
use evenstep_runtime::filter::Source;
use evenstep_runtime::inputs::{Corner, Playback};
use evenstep_runtime::timeline::{FAR, Stamp, TICK, snapped, tick_from};

use crate::Subject;
use crate::feeding::{Feeding, delay_in_ticks};
use crate::printer::Printer;
use crate::text::{braces, data, double_array, fields, indented, list, or_null, stamp};

/// The keys of a ring's row that has only a stamp.
pub const STAMP_KEYS: usize = 2;

/// Prints the loops that the inputs need, and a table for each.
pub fn print(printer: &mut Printer, subject: &Subject, feedings: &[Feeding]) {
    printer.text += concat!(include_str!("c/lines.c"), "\n");
    if feedings.iter().any(|it| matches!(it, Feeding::Logged(_))) {
        printer.text += concat!(include_str!("c/logged_input.c"), "\n");
    }
    if feedings.iter().any(|it| matches!(it, Feeding::Sampled)) {
        printer.text += concat!(include_str!("c/sampled_input.c"), "\n");
    }
    for (input, feeding) in feedings.iter().enumerate() {
        match feeding {
            Feeding::Direct => {}
            Feeding::Sampled => describe_sampled(printer, subject, input),
            Feeding::Logged(playback) => describe_logged(printer, subject, input, playback),
        }
    }
}

fn print_playback(printer: &mut Printer, name: &str, ticks: &[u64], values: &[f64]) {
    let width = values.len().checked_div(ticks.len()).unwrap_or(0);
    printer.text += &format!(
        "static const uint64_t {name}_TICKS[] = {};\n{}\
         static const struct playback {name} = {{{}, {name}_TICKS, {width}, {name}_VALUES}};\n\n",
        braces(ticks.iter().map(u64::to_string)),
        data(&format!("{name}_VALUES"), values),
        ticks.len(),
    );
}

fn describe_logged(printer: &mut Printer, subject: &Subject, input: usize, playback: &Playback) {
    print_playback(printer, &format!("LOG_{input}"), &playback.ticks, &playback.values);
    let cells = list(playback.cells.iter().copied());
    printer.text += &format!("static const struct list LOG_{input}_CELLS = {cells};\n\n");
    let read = subject.program.plant_inputs.iter().flat_map(|it| it.linear);
    for linear in read.filter(|linear| subject.has_plant && linear.input == input) {
        let corners: &[Corner] = &playback.corners[linear.signal];
        let ticks = Vec::from_iter(corners.iter().map(|corner| corner.tick));
        let values = Vec::from_iter(corners.iter().flat_map(|corner| corner.segment.to_cells()));
        print_playback(printer, &format!("CORNERS_{input}_{}", linear.signal), &ticks, &values);
    }
    if !listeners(subject, input).is_empty() {
        let samples = &playback.samples;
        let ticks = Vec::from_iter(samples.iter().map(|sample| sample.tick));
        let values =
            Vec::from_iter(samples.iter().flat_map(|sample| sample.values.iter().copied()));
        // A table cannot hold a NaN, and no sample is infinite.
        let values =
            Vec::from_iter(values.into_iter().map(|it| if it.is_nan() { f64::MAX } else { it }));
        print_playback(printer, &format!("SAMPLES_{input}"), &ticks, &values);
        let stamps = samples.iter().map(|sample| stamp(sample.stamp)).chain([stamp(0)]);
        printer.text +=
            &format!("static const struct stamp STAMPS_{input}[] = {};\n\n", braces(stamps));
    }
}

fn describe_sampled(printer: &mut Printer, subject: &Subject, input: usize) {
    let spec = &subject.program.inputs[input];
    let settings = &subject.member.inputs[input];
    let count = spec.cells.len();
    let delay = delay_in_ticks(settings);
    let timeout = settings.timeout.as_ref().filter(|timeout| timeout.length < FAR);
    let in_ticks = |length: Stamp| tick_from(snapped(length));
    let turns = settings.turns.as_ref();
    // Each tick of the lag may have a sample and a safe value.
    let capacity = 2 * (settings.lag / TICK) as usize + 8;
    let rings = turns.map(|_| braces((0..count).map(|_| printer.ring(capacity, STAMP_KEYS, 1))));
    let if_linear = |count: usize| if turns.is_some() { count } else { 0 };
    let table = fields([
        ("cells", spec.cells.start.to_string()),
        ("count", count.to_string()),
        ("delay", delay.to_string()),
        ("queue", printer.allocate((delay as usize + 1).saturating_mul(count)).to_string()),
        ("timeout", timeout.map_or(0, |timeout| in_ticks(timeout.length).max(1)).to_string()),
        ("expiries", printer.allocate_integers(timeout.map_or(0, |_| count)).to_string()),
        ("safe", or_null(timeout.map(|timeout| double_array(timeout.safe.iter().copied())))),
        ("samples", or_null(rings.map(|rings| format!("(const struct ring[]){rings}")))),
        ("segment_cells", spec.segments.unwrap_or(0).to_string()),
        ("lag", stamp(settings.lag)),
        (
            "turns",
            or_null(turns.map(|turns| double_array(turns.iter().map(|it| it.unwrap_or(0.0))))),
        ),
        ("before", printer.allocate(if_linear(count)).to_string()),
        ("corners", printer.allocate(if_linear(3 * count)).to_string()),
    ]);
    printer.text += &format!("static const struct sampled_input INPUT_{input} = {table};\n\n");
}

/// The filters that take an input's samples, each with the number of that source.
fn listeners(subject: &Subject, input: usize) -> Vec<(usize, usize)> {
    let filters = subject.program.filters.iter().enumerate();
    let scheduled = filters.filter(|&(filter, _)| subject.is_scheduled(Task::FilterUpdate(filter)));
    let is_this =
        |source: &Source| matches!(*source, Source::Input { number, .. } if number == input);
    scheduled
        .filter_map(|(filter, spec)| Some((filter, spec.sources.iter().position(is_this)?)))
        .collect()
}

/// The statements that bring an input to the present tick, if it needs any.
pub fn intake(subject: &Subject, input: usize, feeding: &Feeding) -> Option<String> {
    let count = subject.program.inputs[input].cells.len();
    let collections = |stamp: &str| {
        let collect = |(filter, source)| {
            format!("collect(&FILTER_{filter}, run, {source}, {stamp}, sample, {count});\n")
        };
        String::from_iter(listeners(subject, input).into_iter().map(collect))
    };
    match feeding {
        Feeding::Direct => None,
        Feeding::Sampled => {
            let taking = format!("take_sample(&INPUT_{input}, run, sample)");
            let work =
                match collections(&format!("stamp_at(run->tick - INPUT_{input}.delay)")).as_str() {
                    "" => format!("{taking};"),
                    lines => format!("if ({taking}) {{\n{}}}", indented(lines)),
                };
            Some(format!("{{\n{}}}", indented(&format!("double sample[{count}];\n{work}"))))
        }
        Feeding::Logged(_) => {
            let showing = format!("show_playback(&LOG_{input}, LOG_{input}_CELLS, run);");
            let rows = format!("SAMPLES_{input}");
            Some(match collections(&format!("STAMPS_{input}[i]")).as_str() {
                "" => showing,
                lines => format!(
                    "{showing}\nfor (int i = count_before(&{rows}, run->tick); i < {rows}.count && {rows}.ticks[i] == run->tick; i++) {{\n{}}}",
                    indented(&format!(
                        "double sample[{count}];\nread_sample(&{rows}, i, sample);\n{lines}"
                    ))
                ),
            })
        }
    }
}

/// What initialises the `struct line` of each linear signal that the plant reads.
pub fn lines(subject: &Subject, feedings: &[Feeding]) -> Vec<String> {
    let read = subject.program.plant_inputs.iter().enumerate();
    let line = read.filter_map(|(place, it)| {
        let linear = it.linear?;
        let input = linear.input;
        Some(match feedings[input] {
            Feeding::Logged(_) => format!(
                "logged_line({place}, run->cells + {}, &CORNERS_{input}_{}, run->tick)",
                linear.segment, linear.signal
            ),
            _ => format!("sampled_line({place}, &INPUT_{input}, run, {})", linear.signal),
        })
    });
    line.collect()
}

/// Prints `receive_given`, which hands a program's values to the inputs at the present tick, and
/// `note_arrivals`, which is its part for sensors.
pub fn print_receiving(printer: &mut Printer, subject: &Subject) {
    let parameters = ["run_type *run", "const double *given"];
    let ports = || subject.inputs.iter().enumerate();
    let mut body = String::new();
    for tap in subject.outside_sensors() {
        let own = ports().filter(|(_, port)| tap.outputs.contains(&port.cell));
        let are_given = Vec::from_iter(own.map(|(place, _)| format!("!is_nan(given[{place}])")));
        body += &format!("run->cells[{}] = {};\n", tap.arrived, are_given.join(" && "));
    }
    printer.define(
        "A sensor has a sample if all of its signals are given.",
        "note_arrivals",
        &parameters,
        &body,
    );

    let mut body = "note_arrivals(run, given);\n".to_owned();
    for (place, port) in ports() {
        body += &match subject.sampled_input_of(port) {
            Some(input) => {
                let signal = port.cell - subject.program.inputs[input].cells.start;
                format!("queued_at(&INPUT_{input}, run, run->tick)[{signal}] = given[{place}];\n")
            }
            None => format!(
                "if (!is_nan(given[{place}])) run->cells[{}] = given[{place}];\n",
                port.cell
            ),
        };
    }
    printer.define(
        "Takes a program's values, at the present tick.",
        "receive_given",
        &parameters,
        &body,
    );
}
