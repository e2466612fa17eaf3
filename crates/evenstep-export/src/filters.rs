//! The C for Kalman filters, and the table that describes each.

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::filter::{FilterSettings, FilterSpec, Source, Tap};
use evenstep_runtime::timeline::{stamp_of, tick_before};

use crate::Subject;
use crate::tapes::Printer;
use crate::text::{braces, constants, fields, list, most, number, structs};

/// How many numbers come before the rest in a row of the inbox, and in one of the events.
const INBOX_HEAD: usize = 2;
const EVENT_HEAD: usize = 5;
/// The most numbers that all the filters remember. C indexes them with an `int`.
const MAX_MEMORY: usize = 1 << 24;

/// Prints the table `FILTERS`, if there are any. Returns how many numbers they remember.
pub fn print(printer: &mut Printer, subject: &Subject) -> Result<usize> {
    let specs = &subject.program.filters;
    if specs.is_empty() {
        return Ok(0);
    }
    let frames = specs.iter().map(|spec| spec.tapes.cells.max(spec.frame.after().end));
    printer.text += &constants([("MOST_FILTER_NUMBERS", most(frames))]);
    printer.text += concat!("\n", include_str!("c/filter.c"), "\n");
    let mut memory = 0;
    let mut tables = Vec::new();
    for (number, (spec, settings)) in specs.iter().zip(&subject.member.filters).enumerate() {
        tables.push(describe(printer, number, spec, settings, &mut memory)?);
    }
    printer.text += &structs("filter", "FILTERS", tables.into_iter());
    Ok(memory)
}

/// The statement that queues a sensor's sample, unless those are all too old to count.
pub fn collection(subject: &Subject, filter: usize, source: usize) -> Option<String> {
    let Source::Sensor(tap) = &subject.program.filters[filter].sources[source] else { return None };
    (stamp_of(tap.delay) <= subject.member.filters[filter].max_sample_age).then(|| {
        format!(
            "if (cell[{}] > 0.0) collect(&FILTERS[{filter}], state->filters, {source}, tick - {}, cell + {}, {});",
            tap.arrived,
            tap.delay,
            tap.outputs.start,
            tap.outputs.len(),
        )
    })
}

fn taps_of(spec: &FilterSpec) -> Result<Vec<&Tap>> {
    let taps = spec.sources.iter().map(|source| match source {
        Source::Sensor(tap) => Ok(tap),
        Source::Input { .. } => Err(Error::input(
            format!("the filter `{}` measures an input, and cannot be exported", spec.name),
            "let it measure a sensor whose signal is that input",
        )),
    });
    taps.collect()
}

/// Prints a filter's functions, takes its `memory`, and returns what initialises its struct.
fn describe(
    printer: &mut Printer,
    filter: usize,
    spec: &FilterSpec,
    settings: &FilterSettings,
    memory: &mut usize,
) -> Result<String> {
    let too_large = || {
        let message = format!("the filter `{}` is too large to be exported", spec.name);
        Error::input(message, "give it fewer states, or sensors with shorter delays")
    };
    if spec.unrecorded.is_some() {
        return Err(too_large());
    }
    let taps = taps_of(spec)?;
    let frame = spec.frame;
    let name = |what: &str| format!("{what}_{filter}");

    // Its oldest event is from the last call before the oldest sample that could still come. A call then
    // adds a period's events before it forgets any.
    let lateness = tick_before(settings.max_lateness.min(settings.max_sample_age));
    let window = lateness + 2 * settings.period;
    let times_in = |ticks: u64, period: u64| (ticks / period) as usize + 2;
    let calls = times_in(window, settings.period);
    let samples =
        spec.measurements.iter().map(|it| times_in(window, taps[it.source].cadence.period));
    let waiting = taps.iter().map(|tap| times_in(settings.period, tap.cadence.period));
    let widest = taps.iter().map(|tap| tap.outputs.len()).max().unwrap_or(0);
    let initial_state = *memory;
    *memory += frame.states;
    let mut ring = |capacity: usize, width: usize| {
        let offset = *memory;
        *memory += 2 + capacity * width;
        braces([offset, capacity, width].map(|it| it.to_string()))
    };
    let inbox = ring(waiting.sum::<usize>().max(1), INBOX_HEAD + widest);
    let seen = ring(calls, 1 + spec.cells.seen.len());
    let driving = ring(calls, 1 + spec.cells.driving.len());
    let events =
        ring(calls + samples.sum::<usize>(), EVENT_HEAD + frame.signals + frame.before().len());
    if *memory > MAX_MEMORY {
        return Err(too_large());
    }

    // Its jobs: the prediction, and then each measurement's correction.
    let first_fixed = printer.add_set_up(&spec.tapes.setup);
    let job = |printer: &mut Printer, body: usize, remark: &str, name: String| {
        let statements =
            printer.pass(&spec.tapes.bodies[body], spec.tapes.cells, first_fixed, &|cell| {
                format!("cell[{cell}]")
            });
        printer.define_kernel(
            &format!("{remark} of the filter {}.", spec.name),
            &name,
            &statements,
        );
        name
    };
    let mut measurements = Vec::new();
    for (place, (measurement, &gate)) in spec.measurements.iter().zip(&settings.gates).enumerate() {
        let name = |what: &str| format!("{}_{place}", name(what));
        measurements.push(fields([
            ("source", measurement.source.to_string()),
            ("places", list(measurement.places.iter().copied())),
            ("gate", number(gate.min(f64::MAX))),
            (
                "reading",
                printer.formulas(
                    "A measured value, and its noise.",
                    &name("measure"),
                    &measurement.reading,
                ),
            ),
            ("correct", job(printer, 1 + place, "A correction", name("correct"))),
        ]));
    }
    let has_measurements = !measurements.is_empty();
    if has_measurements {
        printer.text += &structs("measurement", &name("MEASUREMENTS"), measurements.into_iter());
    }
    let first_estimate = settings.first_estimate.as_ref().map(|values| {
        format!("(const double[]){}", braces(values.iter().map(|&value| format!("{value:?}"))))
    });
    Ok(fields([
        ("states", frame.states.to_string()),
        ("signals", frame.signals.to_string()),
        ("length", frame.before().len().to_string()),
        ("outputs", spec.cells.outputs.start.to_string()),
        ("seen_cells", spec.cells.seen.start.to_string()),
        ("driving_cells", spec.cells.driving.start.to_string()),
        ("lateness", lateness.to_string()),
        ("initial_state", initial_state.to_string()),
        ("inbox", inbox),
        ("seen", seen),
        ("driving", driving),
        ("events", events),
        (
            "initial",
            printer.formulas(
                "A first estimate, and its variances.",
                &name("first_estimate"),
                &spec.initial,
            ),
        ),
        ("first_estimate", first_estimate.unwrap_or_else(|| "0".to_owned())),
        ("shown_count", spec.shown.results().to_string()),
        ("shown", printer.formulas("A filter's definitions.", &name("definitions"), &spec.shown)),
        ("predict", job(printer, 0, "A prediction", name("predict"))),
        ("measurement_count", spec.measurements.len().to_string()),
        ("measurements", if has_measurements { name("MEASUREMENTS") } else { "0".to_owned() }),
    ]))
}
