//! Makes the run that an exported model's test repeats. It takes the usual path, and not the scalar one
//! that the C was printed from. Blocks that are exported alone run in their loop, with the whole model.

use evenstep_core::internal::Random;
use evenstep_diagnostics::Result;
use evenstep_export::{Checksum, Leg, Precision, Reference, Subject};
use evenstep_runtime::filter::Tap;

use super::exporter::Exporter;
use crate::diagram::LiveInput;
use crate::settings::Settings;
use crate::simulation::Simulation;

/// The length of the test of a model that has no end.
const DEFAULT_STEPS: u64 = 1000;
const MAX_STEPS: u64 = 1_000_000;
const MAX_ROWS: u64 = 4096;
/// How often the inputs with no file change.
const CHANGES: u64 = 32;
/// A test in floats compares the outputs at the end of each leg, so it has more of those.
const SINGLE_LEGS: u64 = 8 * CHANGES;
/// Blocks alone get new inputs at each call, and the test holds at most so many numbers for those.
const MAX_CALLS: u64 = 4096;
const MAX_NUMBERS: u64 = 50_000;
/// How far the inputs stray from their defaults, as a part of those or of 1.
const STRAY: f64 = 0.1;

pub struct Recording {
    pub reference: Reference,
    /// As in [`Subject`].
    pub history_peaks: Vec<usize>,
}

/// Where the run has the value that a port of the C is given.
struct PortSource {
    signal: usize,
    /// If the port stands for a sensor, when that has a sample.
    sensor: Option<Tap>,
}

/// What the C will be given, and how often.
pub struct Plan {
    ports: Vec<PortSource>,
    /// The inputs with no file that are among the ports. Their signals come first.
    live: Vec<LiveInput>,
    outputs: Vec<usize>,
    stride: u64,
    has_plant: bool,
    precision: Precision,
}

impl Plan {
    pub fn of(exporter: &Exporter, subject: &Subject) -> Plan {
        let contents = &exporter.model.contents;
        let signal = |name: &str| contents.find_signal(name).expect("a port is a signal");
        let is_port = |input: &LiveInput| {
            subject.inputs.iter().any(|it| it.name == contents.held()[input.signals.start])
        };
        Plan {
            ports: subject
                .inputs
                .iter()
                .map(|port| PortSource {
                    signal: signal(&port.name),
                    sensor: subject.sensor_of(port).cloned(),
                })
                .collect(),
            live: contents.diagram.live_inputs().filter(is_port).collect(),
            outputs: exporter.outputs(),
            stride: subject.stride(),
            has_plant: subject.has_plant,
            precision: subject.precision,
        }
    }

    /// The inputs vary, so that the test covers what reads them, unless the model fails with such values.
    /// The `simulation` is at tick 0.
    pub fn record(&self, simulation: Simulation) -> Result<Recording> {
        let model = simulation.model.clone();
        let settings: Settings = simulation.settings.clone();
        let recorded =
            self.run(simulation, STRAY).or_else(|_| self.run(model.start(&settings)?, 0.0));
        recorded.map_err(|error| error.within("in the run that the export is checked against"))
    }

    /// The tick at which each leg ends, after the one of the start.
    fn leg_ends(&self, steps: u64) -> Vec<u64> {
        if self.has_plant {
            let most = if self.precision == Precision::Single { SINGLE_LEGS } else { CHANGES };
            let count = most.min(steps);
            return (1..=count).map(|leg| steps * leg / count).collect();
        }
        let compared = if self.precision == Precision::Single { self.outputs.len() } else { 1 };
        let fitting = MAX_NUMBERS / (self.ports.len() + compared) as u64;
        (1..=(steps / self.stride).min(MAX_CALLS).min(fitting))
            .map(|call| call * self.stride)
            .collect()
    }

    fn run(&self, simulation: Simulation, stray: f64) -> Result<Recording> {
        let ends = self.leg_ends(simulation.steps().unwrap_or(DEFAULT_STEPS).min(MAX_STEPS));
        let last = ends.last().copied().unwrap_or(0);
        let every = if self.has_plant { last.div_ceil(MAX_ROWS).max(1) } else { self.stride };
        let live_signals = self.live.iter().map(|input| input.signals.len()).sum();
        let first_values = simulation.values_by_number();
        let defaults =
            Vec::from_iter(self.ports[..live_signals].iter().map(|port| first_values[port.signal]));
        let history_peaks = vec![0; simulation.instance.histories().len()];
        let mut recorder =
            Recorder { plan: self, simulation, checksum: Checksum::default(), history_peaks };

        let mut legs = vec![recorder.end_leg(defaults.clone())];
        for (leg, &end) in (0..).zip(&ends) {
            let mut random = Random::new(0, 0, leg * CHANGES / ends.len() as u64);
            let strayed = |&default: &f64| {
                default + stray * default.abs().max(1.0) * (2.0 * random.uniform() - 1.0)
            };
            let values = Vec::from_iter(defaults.iter().map(strayed));
            recorder.give(&values)?;
            while recorder.simulation.tick() < end {
                let tick = recorder.simulation.tick();
                recorder.simulation.step(end.min((tick + 1).next_multiple_of(every)) - tick)?;
                if recorder.simulation.tick().is_multiple_of(every) {
                    recorder.add_row();
                }
            }
            legs.push(recorder.end_leg(values));
        }
        Ok(Recording {
            reference: Reference { every, legs },
            history_peaks: recorder.history_peaks,
        })
    }
}

struct Recorder<'p> {
    plan: &'p Plan,
    simulation: Simulation,
    checksum: Checksum,
    history_peaks: Vec<usize>,
}

impl Recorder<'_> {
    /// Gives the inputs with no file their `values`, as a call of the C does: before a plant's step, or
    /// with the tick at which blocks alone next run.
    fn give(&mut self, mut values: &[f64]) -> Result<()> {
        if !self.plan.has_plant {
            self.simulation.step(self.plan.stride - 1)?;
        }
        for input in &self.plan.live {
            let own = values.split_off(..input.signals.len()).expect("each signal has a value");
            match self.plan.has_plant {
                true => self.simulation.instance.feed(input.number, None, |signal| own[signal])?,
                false => self.simulation.instance.post(input.number, None, |signal| own[signal]),
            }
        }
        Ok(())
    }

    /// Returns the values of all the signals.
    fn add_row(&mut self) -> Vec<f64> {
        let instance = &self.simulation.instance;
        let values = self.simulation.values_by_number();
        let outputs = self.plan.outputs.iter().map(|&signal| values[signal]);
        let states = if self.plan.has_plant { instance.program().layout.states.len() } else { 0 };
        let row = [self.simulation.time()]
            .into_iter()
            .chain(outputs)
            .chain((0..states).map(|cell| instance.cell(0, cell)));
        row.for_each(|value| self.checksum.add(value));
        for (peak, history) in self.history_peaks.iter_mut().zip(instance.histories()) {
            *peak = history.piece_count().max(*peak);
        }
        values
    }

    /// `inputs` has the values that the inputs with no file were given.
    fn end_leg(&mut self, mut inputs: Vec<f64>) -> Leg {
        let values = self.add_row();
        let tick = self.simulation.tick();
        let has_sample = |tap: &Tap| {
            tap.cadence.is_due(tick) && self.simulation.instance.cell(0, tap.arrived) > 0.0
        };
        for PortSource { signal, sensor } in &self.plan.ports[inputs.len()..] {
            inputs.push(if sensor.as_ref().is_none_or(has_sample) {
                values[*signal]
            } else {
                f64::NAN
            });
        }
        let outputs = self.plan.outputs.iter().map(|&signal| values[signal]).collect();
        Leg { end: tick, inputs, outputs, checksum: self.checksum }
    }
}
