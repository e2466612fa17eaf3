//! How each input of an exported model gets its values: from a log, or from the program that calls it.

use evenstep_diagnostics::Result;
use evenstep_runtime::filter::{Source, Tap};
use evenstep_runtime::inputs::{InputSettings, InputSpec, Playback};
use evenstep_runtime::timeline::{snapped, tick_from};
use evenstep_runtime::{Cadence, Task};

use crate::{Port, Subject};

/// How an input gets its values.
pub enum Feeding {
    /// The schedule has no use for it, or a program sets its cells directly.
    Direct,
    /// Each value that a program gives is a sample, which may be delayed, interpolated or filtered, or time out.
    Sampled,
    Logged(Playback),
}

/// Whether a live input does more than hold its values.
pub fn is_sampled(settings: &InputSettings) -> bool {
    let has_keys = settings.turns.is_some() || settings.delay != 0 || settings.timeout.is_some();
    settings.log.is_none() && (has_keys || settings.is_filtered)
}

/// The ticks from a live sample's stamp to its arrival.
pub fn delay_in_ticks(settings: &InputSettings) -> u64 {
    tick_from(snapped(settings.delay))
}

impl Subject<'_> {
    pub(crate) fn is_scheduled(&self, task: Task) -> bool {
        self.program.schedule.iter().any(|entry| entry.task == task)
    }

    /// Whether every input has no file, and no key that delays, interpolates or times out its values.
    pub fn only_holds_inputs(&self) -> bool {
        self.member.inputs.iter().all(|settings| settings.log.is_none() && !is_sampled(settings))
    }

    /// By input.
    pub(crate) fn feedings(&self) -> Result<Vec<Feeding>> {
        let inputs = self.program.inputs.iter().zip(&self.member.inputs).enumerate();
        let feeding =
            |(input, (spec, settings)): (usize, (&InputSpec, &InputSettings))| match settings.log {
                _ if !self.is_scheduled(Task::Input(input)) => Ok(Feeding::Direct),
                Some(_) => Playback::of(spec, settings).map(Feeding::Logged),
                None if is_sampled(settings) => Ok(Feeding::Sampled),
                None => Ok(Feeding::Direct),
            };
        inputs.map(feeding).collect()
    }

    /// The sensors that a filter measures, and whose samples a program gives.
    pub(crate) fn outside_sensors(&self) -> Vec<&Tap> {
        let mut taps = Vec::from_iter(self.program.schedule.iter().filter_map(|entry| {
            let Task::FilterCollect { filter, source } = entry.task else { return None };
            let Source::Sensor(tap) = &self.program.filters[filter].sources[source] else {
                return None;
            };
            self.inputs.iter().any(|port| port.cell == tap.outputs.start).then_some(tap)
        }));
        taps.sort_by_key(|tap| tap.arrived);
        taps.dedup_by_key(|tap| tap.arrived);
        taps
    }

    /// If it is a signal of such a sensor, that one.
    pub fn sensor_of(&self, port: &Port) -> Option<&Tap> {
        self.outside_sensors().into_iter().find(|tap| tap.outputs.contains(&port.cell))
    }

    /// If it is a signal of an input that is sampled, that one's number.
    pub(crate) fn sampled_input_of(&self, port: &Port) -> Option<usize> {
        let input = self.program.inputs.iter().position(|spec| spec.cells.contains(&port.cell))?;
        (self.is_scheduled(Task::Input(input)) && is_sampled(&self.member.inputs[input]))
            .then_some(input)
    }

    /// Whether each value that a program gives counts once.
    pub(crate) fn is_sample(&self, port: &Port) -> bool {
        self.sampled_input_of(port).is_some() || self.sensor_of(port).is_some()
    }

    /// The ticks at which the model's own run has a new value of it.
    pub(crate) fn cadence_of(&self, port: &Port) -> Cadence {
        self.sensor_of(port).map_or(Cadence::every(1), |tap| tap.cadence)
    }
}
