//! The Kalman filter block: an extended Kalman filter whose model is written as equations.
//!
//! This module checks the block's table, and differentiates its equations for their Jacobians.
//! `measurement` does the same for each measurement, and `stages` lays the filter out for a run.
//! The filter's arithmetic and its history are in the runtime.

mod formulas;
mod measurement;
mod stages;

use evenstep_diagnostics::Result;
use evenstep_equations::{
    Externals, Linearised, ParameterScope, SignalExpression, Source, System, check_name,
    find_elements,
};
use measurement::Measurement;

use super::MeasurementSource;
use crate::diagram::inputs::CheckedInputTable;
use crate::diagram::keys::{KeyReader, constants, per_signal, shape_of_value};
use crate::diagram::time_key::TimeKey;
use crate::file::Cursor;
use crate::file::diagram::KalmanTable;
use crate::file::format::Scalar;
use crate::file::several::Several;

/// The time of a prediction grows with the cube of the number of states, and the memory of each
/// stored estimate with its square.
const MAX_STATES: usize = 200;

#[derive(Debug)]
pub struct Kalman {
    system: System,
    /// The states' rates, with their Jacobian.
    rates: Linearised,
    /// The definitions that are outputs.
    shown: Linearised,
    /// By state.
    initial_deviation: Vec<Option<SignalExpression>>,
    process_noise: Vec<Option<SignalExpression>>,
    history: Option<TimeKey>,
    /// The sources that the measurements name, each listed once.
    sources: Vec<UsedSource>,
    measurements: Vec<Measurement>,
}

/// A source that some measurement names.
#[derive(Debug)]
struct UsedSource {
    name: String,
    /// Its number among the inputs, unless it is a sensor.
    input: Option<usize>,
    signals: Vec<String>,
}

fn parse(
    at: &Cursor,
    table: &KalmanTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<System> {
    let at = at.key("equations");
    let system = System::parse_nested(&table.equations, parameters, signals)
        .map_err(|problem| at.problem(problem))?;
    match system.layout().states {
        0 => Err(at.error(
            "this filter has no state",
            "add a differential equation; that of a constant is `b' = 0`",
        )),
        states if states > MAX_STATES => Err(at.error(
            format!("this filter has {states} states"),
            format!("a filter has at most {MAX_STATES}; split it into several"),
        )),
        _ => Ok(system),
    }
}

/// The definitions that read no outside signal. Any other would make the estimate wait for it.
fn shown(system: &System) -> Vec<usize> {
    let is_own = |&signal: &usize| {
        system.sources(Some(signal)).iter().all(|source| matches!(source, Source::State { .. }))
    };
    (system.layout().states..system.signals().len()).filter(is_own).collect()
}

/// The names of the filter's outputs: the states, the definitions that are shown, the states'
/// standard deviations, and each measurement's innovation with its standard deviation.
pub fn outputs(
    at: &Cursor,
    table: &KalmanTable,
    parameters: &ParameterScope,
    signals: &dyn Externals,
) -> Result<Vec<String>> {
    let system = parse(at, table, parameters, signals)?;
    let states = &system.signals()[..system.layout().states];
    let definitions = shown(&system).into_iter().map(|signal| system.signals()[signal].clone());
    let mut parts: Vec<String> = states
        .iter()
        .cloned()
        .chain(definitions)
        .chain(states.iter().map(|state| format!("{state}.deviation")))
        .collect();

    // Name each measurement by its `name`, else by the filter's signal that it predicts, else by
    // its source. A number is added if that name is taken.
    for (index, measurement) in table.measurements.iter().enumerate() {
        let at = at.key("measurements").item(index).key("name");
        let is_free =
            |name: &String| find_elements(&parts, &format!("{name}.innovation")).is_empty();
        let is_own = |name: &String| !find_elements(system.signals(), name).is_empty();
        let shape =
            shape_of_value(&measurement.predicted.0, parameters, &(system.signals(), signals));
        let name = match (&measurement.name, &measurement.predicted.0) {
            (Some(name), _) if !is_free(name) => {
                return Err(at.error(format!("two measurements are called `{name}`"), "rename one"));
            }
            (Some(name), _) => check_name(name).map(|()| name.as_str()).map_err(|help| {
                at.error(format!("a measurement cannot be called `{name}`"), help)
            })?,
            (None, Scalar::Text(own)) if is_own(own) && is_free(own) => own,
            _ => at.source.local_name(&measurement.source),
        };
        let numbered = (2..).map(|number| format!("{name}{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let (name, primes) = name.split_at(name.trim_end_matches('\'').len());
        for element in shape.element_names(name) {
            let innovation = format!("{element}{primes}.innovation");
            parts.extend([innovation.clone(), innovation + ".deviation"]);
        }
    }
    Ok(parts.iter().map(|part| format!("{}.{part}", at.name())).collect())
}

impl Kalman {
    pub fn read(
        at: &Cursor,
        table: &KalmanTable,
        reader: &KeyReader,
        all: &[MeasurementSource],
        inputs: &mut [CheckedInputTable],
    ) -> Result<Kalman> {
        let system = parse(at, table, reader.parameters, reader)?;
        let states = &system.signals()[..system.layout().states];
        let by_state = |key: &str, value: &Option<Several>| {
            per_signal(&at.key(key), value.as_ref(), states, |at, value| {
                constants(at, value, reader.parameters)
            })
        };

        // Read the measurements, and collect their sources.
        let mut sources = Vec::<UsedSource>::new();
        let mut measurements = Vec::new();
        for (index, table) in table.measurements.iter().enumerate() {
            let at = at.key("measurements").item(index);
            let source = measurement::find_source(&at.key("source"), &table.source, all)?;
            let number = sources.iter().take_while(|known| known.name != source.name).count();
            let signals = &reader.held[source.signals.clone()];
            if number == sources.len() {
                sources.push(UsedSource {
                    name: source.name.clone(),
                    input: source.input,
                    signals: signals.to_vec(),
                });
                source.input.iter().for_each(|&input| inputs[input].is_filtered = true);
            }
            let sample = measurement::Sample { source: number, signals };
            measurements.extend(Measurement::read(&at, index, table, &system, sample, reader)?);
        }

        // Differentiate the equations, and read the other keys.
        let too_large = |problem| at.key("equations").problem(problem);
        Ok(Kalman {
            rates: system.linearised_rates().map_err(too_large)?,
            shown: system.linearised_signals(&shown(&system)).map_err(too_large)?,
            initial_deviation: by_state("initial_deviation", &table.initial_deviation)?,
            process_noise: by_state("process_noise", &table.process_noise)?,
            history: TimeKey::read(at, "history", &table.history, reader.parameters)?,
            sources,
            measurements,
            system,
        })
    }
}
