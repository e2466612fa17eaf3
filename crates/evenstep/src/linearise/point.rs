//! Finds the point about which a model is linearised: its start, its trim, or a later tick.

use std::ops::ControlFlow;

use evenstep_core::Time;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::rest_place;

use crate::model::Model;
use crate::model_function::Snapshot;
use crate::settings::Settings;
use crate::simulation::{Pace, Progress, Simulation};
use crate::steady::{SearchScope, Trimmer};
use crate::timing::Timing;

pub fn find(
    model: &Model,
    settings: &Settings,
    timing: &Timing,
    at: Option<Time>,
    on_progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Snapshot> {
    let contents = &model.contents;
    let steps = at.map_or(Ok(0), |time| tick_of(time, contents.start, timing.dt))?;
    // The trim itself is free of the noise that the sensors add at tick 0.
    if let Some(trimmer) = Trimmer::of(contents, settings, timing).filter(|_| steps == 0) {
        let parameters = contents.parameters.with(&contents.source, &settings.parameters)?;
        return Ok(trimmer.find(&parameters, SearchScope::Near)?.snapshot);
    }

    let mut simulation = model.start(settings)?;
    Pace::take_steps(steps, |count| simulation.step(count), on_progress)?;
    refuse_rest(&simulation)?;
    Ok(Snapshot::of(&simulation.instance, simulation.slots()))
}

fn tick_of(time: Time, start: Time, dt: Time) -> Result<u64> {
    let ticks = (time.to_f64() - start.to_f64()) / dt.to_f64();
    let nearest = ticks.round();
    if nearest < 0.0 {
        return Err(Error::input(
            format!("the run starts at {start}, after {time}"),
            "give a later time",
        ));
    }
    if (ticks - nearest).abs() > 1e-6 + 1e-14 * nearest {
        let message = format!("{time} falls between two steps of {dt}");
        return Err(Error::input(message, "give the time of a tick"));
    }
    Ok(nearest as u64)
}

fn refuse_rest(simulation: &Simulation) -> Result<()> {
    let contents = &simulation.model.contents;
    let memory = simulation.instance.program().layout.event_memory.start;
    let rests = |&event: &usize| simulation.instance.cell(0, memory + rest_place(event)) != 0.0;
    match (0..contents.system().event_count()).find(rests) {
        Some(event) => Err(contents.at_span(
            contents.system().event_span(event),
            "the model rests against this event, so it has no linear model there",
            "choose a time at which it moves freely",
        )),
        None => Ok(()),
    }
}
