//! The C for Kalman filters, and the table that describes each.

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::Task;
use evenstep_runtime::filter::{FilterSpec, Source};
use evenstep_runtime::inputs::Arrival;
use evenstep_runtime::timeline::{stamp_of, tick_from};

use crate::Subject;
use crate::feeding::{Feeding, delay_in_ticks};
use crate::inputs::STAMP_KEYS;
use crate::operations::{of_code, of_tape};
use crate::printer::Printer;
use crate::text::{constants, double_array, fields, list, most, number, or_null, stamp, structs};

/// How many values of an event come before its signals.
const EVENT_HEAD: usize = 2;

/// Prints a table for each filter that the schedule calls. Returns the most operations that they take in a tick.
pub fn print(printer: &mut Printer, subject: &Subject, feedings: &[Feeding]) -> Result<u64> {
    let specs = &subject.program.filters;
    let filters =
        Vec::from_iter((0..specs.len()).filter(|&it| subject.is_scheduled(Task::FilterUpdate(it))));
    if filters.is_empty() {
        return Ok(0);
    }
    let frames = filters.iter().map(|&it| specs[it].tapes.cells.max(specs[it].frame.after().end));
    printer.text += &constants([("MOST_FILTER_NUMBERS", most(frames))]);
    printer.text += concat!("\n", include_str!("c/filter.c"), "\n");
    printer.name_elements("argument", []);
    printer.name_elements("cell", []);
    filters.into_iter().map(|filter| describe(printer, subject, filter, feedings)).sum()
}

/// The statement that queues a sensor's sample.
pub fn collection(subject: &Subject, filter: usize, source: usize) -> Option<String> {
    let Source::Sensor(tap) = &subject.program.filters[filter].sources[source] else { return None };
    Some(format!(
        "if (run->cells[{}] > 0.0) collect(&FILTER_{filter}, run, {source}, stamp_at(run->tick - {}), run->cells + {}, {});",
        tap.arrived,
        tap.delay,
        tap.outputs.start,
        tap.outputs.len(),
    ))
}

/// When one source's samples come.
enum Traffic<'a> {
    Regular { period: u64, delay: u64 },
    Logged(&'a [Arrival]),
}

impl Traffic<'_> {
    /// The most ticks from a sample's stamp to its arrival.
    fn lateness(&self) -> u64 {
        match self {
            Traffic::Regular { delay, .. } => *delay,
            Traffic::Logged(samples) => {
                samples.iter().map(|it| tick_from(stamp_of(it.tick) - it.stamp)).max().unwrap_or(0)
            }
        }
    }

    /// The most samples that can be held at once, if each is dropped so many `ticks` after it could first be fused.
    fn most_in(&self, ticks: u64) -> usize {
        match self {
            Traffic::Regular { period, .. } => (ticks / period) as usize + 2,
            Traffic::Logged(samples) => {
                // A sample may come before its stamp, and then waits for that.
                let early = samples.iter().map(|it| tick_from(it.stamp).saturating_sub(it.tick));
                let ticks = ticks + early.max().unwrap_or(0) + 1;
                let from = |(first, sample): (usize, &Arrival)| {
                    samples[first..].partition_point(|other| other.tick <= sample.tick + ticks)
                };
                samples.iter().enumerate().map(from).max().unwrap_or(0)
            }
        }
    }
}

/// How many rows a filter's rings need.
struct Room {
    /// In ticks, for the samples that it takes.
    lateness: u64,
    inbox: usize,
    calls: usize,
    events: usize,
}

impl Room {
    fn of(subject: &Subject, filter: usize, feedings: &[Feeding]) -> Room {
        let spec = &subject.program.filters[filter];
        let settings = &subject.member.filters[filter];
        let traffic = Vec::from_iter(spec.sources.iter().map(|source| match source {
            Source::Sensor(tap) => {
                Traffic::Regular { period: tap.cadence.period, delay: tap.delay }
            }
            Source::Input { number, .. } => match &feedings[*number] {
                Feeding::Logged(playback) => Traffic::Logged(&playback.samples),
                _ => Traffic::Regular {
                    period: 1,
                    delay: delay_in_ticks(&subject.member.inputs[*number]),
                },
            },
        }));
        let lateness = traffic.iter().map(Traffic::lateness).max().unwrap_or(0);
        let lateness = lateness.min(tick_from(settings.max_sample_age));
        // Its oldest event is from the last call before the oldest sample that could still come. A call then
        // adds a period's events before it forgets any.
        let window = lateness + 2 * settings.period;
        let calls = (window / settings.period) as usize + 2;
        let samples = spec.measurements.iter().map(|it| traffic[it.source].most_in(window));
        Room {
            lateness,
            inbox: traffic.iter().map(|it| it.most_in(settings.period)).sum::<usize>().max(1),
            calls,
            events: calls + samples.sum::<usize>(),
        }
    }
}

/// At worst, a late sample has every event taken again.
fn operations(spec: &FilterSpec, room: &Room) -> u64 {
    let jobs = Vec::from_iter(spec.tapes.bodies.iter().map(of_tape));
    let correction = jobs[1..].iter().max().unwrap_or(&0);
    let readings: u64 = spec.measurements.iter().map(|it| of_code(&it.reading)).sum();
    let of_events =
        room.calls as u64 * jobs[0] + (room.events - room.calls) as u64 * (jobs[0] + correction);
    of_events + room.inbox as u64 * readings + of_code(&spec.shown) + spec.frame.states as u64
}

/// Prints a filter's functions and its table, and returns the most operations of a call.
fn describe(
    printer: &mut Printer,
    subject: &Subject,
    filter: usize,
    feedings: &[Feeding],
) -> Result<u64> {
    let spec = &subject.program.filters[filter];
    let settings = &subject.member.filters[filter];
    if spec.unrecorded.is_some() {
        let message = format!("the filter `{}` is too large to be exported", spec.name);
        return Err(Error::input(message, "give it fewer states, or split it"));
    }
    let frame = spec.frame;
    let name = |what: &str| format!("{what}_{filter}");

    let room = Room::of(subject, filter, feedings);
    let widest = spec.sources.iter().map(Source::signals).max().unwrap_or(0);
    let initial_estimate = printer.allocate(frame.states);
    let inbox = printer.ring(room.inbox, STAMP_KEYS + 1, widest);
    let seen = printer.ring(room.calls, STAMP_KEYS, spec.cells.seen.len());
    let driving = printer.ring(room.calls, STAMP_KEYS, spec.cells.driving.len());
    let events = printer.ring(
        room.events,
        STAMP_KEYS + 2,
        EVENT_HEAD + frame.signals + frame.before().len(),
    );

    // Its jobs: the prediction, and then each measurement's correction.
    let first_fixed = printer.add_set_up(&spec.tapes.setup);
    let job = |printer: &mut Printer, body: usize, remark: &str, name: String| {
        let remark = format!("{remark} of the filter {}.", spec.name);
        printer.kernel(&remark, &name, &spec.tapes.bodies[body], spec.tapes.cells, first_fixed);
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
    let first_estimate =
        settings.first_estimate.as_ref().map(|values| double_array(values.iter().copied()));
    let table = fields([
        ("states", frame.states.to_string()),
        ("signals", frame.signals.to_string()),
        ("length", frame.before().len().to_string()),
        ("outputs", spec.cells.outputs.start.to_string()),
        ("seen_cells", spec.cells.seen.start.to_string()),
        ("driving_cells", spec.cells.driving.start.to_string()),
        ("lateness", room.lateness.to_string()),
        ("max_age", stamp(settings.max_sample_age)),
        ("initial_estimate", initial_estimate.to_string()),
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
        ("first_estimate", or_null(first_estimate)),
        ("shown_count", spec.shown.results().to_string()),
        ("shown", printer.formulas("A filter's definitions.", &name("definitions"), &spec.shown)),
        ("predict", job(printer, 0, "A prediction", name("predict"))),
        ("measurement_count", spec.measurements.len().to_string()),
        ("measurements", or_null(has_measurements.then(|| name("MEASUREMENTS")))),
    ]);
    printer.text += &format!("static const struct filter FILTER_{filter} = {table};\n\n");
    Ok(operations(spec, &room))
}
