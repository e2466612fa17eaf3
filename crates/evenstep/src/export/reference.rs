//! Makes the run that an exported model's test repeats. It takes the usual path, and not the scalar one
//! that the C was printed from.

use evenstep_core::internal::Random;
use evenstep_diagnostics::Result;
use evenstep_export::{Checksum, Leg, Reference};

use crate::simulation::Simulation;

/// For a model with no end, and for any model.
const DEFAULT_STEPS: u64 = 1000;
const MAX_STEPS: u64 = 1_000_000;
const MAX_ROWS: u64 = 4096;
const MAX_LEGS: u64 = 32;
/// How far the inputs stray from their defaults, as a part of those or of 1.
const STRAY: f64 = 0.1;

/// The inputs vary, so that the test covers what reads them, unless the model fails with such values.
/// The `simulation` is at tick 0.
pub fn record(simulation: Simulation) -> Result<Reference> {
    let model = simulation.model.clone();
    let settings = simulation.settings.clone();
    let recorded = run(simulation, STRAY).or_else(|_| run(model.start(&settings)?, 0.0));
    recorded.map_err(|error| error.within("in the run that the test would repeat"))
}

fn run(mut simulation: Simulation, stray: f64) -> Result<Reference> {
    let model = simulation.model.clone();
    let contents = &model.contents;
    let inputs = &contents.held()[..contents.diagram.input_signals()];
    let defaults = inputs.iter().map(|name| simulation.get(name)).collect::<Result<Vec<f64>>>()?;
    let steps = simulation.steps().unwrap_or(DEFAULT_STEPS).min(MAX_STEPS);
    let every = steps.div_ceil(MAX_ROWS).max(1);
    let leg_count = MAX_LEGS.min(steps).max(1);

    let mut checksum = Checksum::default();
    let add_row = |checksum: &mut Checksum, simulation: &Simulation| {
        let values = simulation.values_by_number();
        let outputs = contents.record.iter().map(|&signal| values[signal]);
        let states =
            (0..contents.system().layout().states).map(|cell| simulation.instance.cell(0, cell));
        [simulation.time()]
            .into_iter()
            .chain(outputs)
            .chain(states)
            .for_each(|value| checksum.add(value));
    };
    add_row(&mut checksum, &simulation);
    let mut legs = Vec::new();
    for leg in 1..=leg_count {
        let end = steps * leg / leg_count;
        let mut random = Random::new(0, 0, leg);
        let strayed = |&default: &f64| {
            default + stray * default.abs().max(1.0) * (2.0 * random.uniform() - 1.0)
        };
        let values = Vec::from_iter(defaults.iter().map(strayed));
        // C takes its inputs in with the next step.
        if end > 0 {
            inputs
                .iter()
                .zip(&values)
                .try_for_each(|(name, &value)| simulation.set(name, value))?;
        }
        while simulation.tick() < end {
            let tick = simulation.tick();
            simulation.step(end.min((tick + 1).next_multiple_of(every)) - tick)?;
            if simulation.tick().is_multiple_of(every) {
                add_row(&mut checksum, &simulation);
            }
        }
        add_row(&mut checksum, &simulation);
        legs.push(Leg { end, inputs: values, checksum });
    }
    Ok(Reference { every, legs })
}
