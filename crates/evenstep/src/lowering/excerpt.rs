//! Cuts some blocks out of a model, for an export of those alone.
//!
//! Their stages keep the order that they have in the whole model, so they have the same bits. Each
//! signal that they read and do not give gets its value from outside.

use std::collections::BTreeSet;

use evenstep_diagnostics::{Error, Result};
use evenstep_equations::{NOISE_SAMPLE, is_internal};
use evenstep_runtime::filter::Source;
use evenstep_runtime::{Entry, Task};

use super::plant::Signals;
use crate::diagram::plan::{Planner, Stage};
use crate::model::Contents;

pub struct Excerpt {
    /// The inputs that keep their own keys, such as a `timeout`. A log that is merely read is not among them.
    inputs: BTreeSet<usize>,
    /// The delays of its own sensors.
    delays: Vec<usize>,
    /// The signals that it reads from outside, by their numbers in the model.
    outside: BTreeSet<usize>,
}

/// A signal that gets its value from outside.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub signal: usize,
    pub cell: usize,
}

fn is_of(stage: &Stage, table: &str, name: &str) -> bool {
    stage.at.path() == format!("{table}.{name}")
}

impl Excerpt {
    /// Removes the `stages` that the `blocks` do not need.
    pub fn take(
        model: &Contents,
        planner: &Planner,
        blocks: &[String],
        stages: &mut Vec<Stage>,
    ) -> Result<Excerpt> {
        let is_chosen = |stage: &Stage| blocks.iter().any(|name| is_of(stage, "blocks", name));
        let chosen = Vec::from_iter(stages.iter().filter(|stage| is_chosen(stage)));
        let has_noise = chosen.iter().any(|stage| stage.reads().any(|name| name == NOISE_SAMPLE));

        // A name that is no signal only puts two stages in order.
        let mut outside = BTreeSet::new();
        for stage in &chosen {
            for name in stage.reads().filter(|name| *name != NOISE_SAMPLE) {
                let Some(signal) = model.find_signal(name) else { continue };
                if is_internal(name) {
                    let message =
                        format!("the `delay(…)` in `{}` belongs to the plant", stage.name);
                    return Err(stage.at.error(
                        message,
                        "use a sensor's `delay` or `previous(…)`, or export the whole model",
                    ));
                }
                let owner = model.held_place(signal).and_then(|held| model.diagram.block_of(held));
                outside.extend(
                    (!owner.is_some_and(|owner| blocks.iter().any(|it| it == owner)))
                        .then_some(signal),
                );
            }
        }

        let mut inputs: BTreeSet<usize> =
            blocks.iter().filter_map(|name| model.diagram.input_tracked_by(name)).collect();
        for stage in &chosen {
            let Some(Task::FilterUpdate(filter)) = stage.task else { continue };
            inputs.extend(planner.filters[filter].sources.iter().filter_map(
                |source| match source {
                    Source::Input { number, .. } => Some(*number),
                    Source::Sensor(_) => None,
                },
            ));
        }
        for input in model.diagram.live_inputs() {
            let is_read = |signal: &usize| {
                model.held_place(*signal).is_some_and(|held| input.signals.contains(&held))
            };
            inputs.extend(outside.iter().any(is_read).then_some(input.number));
        }
        let is_of_own_input = |signal: usize| {
            let cell = model.held_place(signal).map(|held| planner.states + held);
            inputs
                .iter()
                .any(|&input| cell.is_some_and(|cell| planner.inputs[input].cells.contains(&cell)))
        };
        outside.retain(|&signal| !is_of_own_input(signal));

        let is_own_tap = |cell: usize| {
            blocks.iter().any(|name| planner.taps.get(name).is_some_and(|tap| tap.arrived == cell))
        };
        let delays = (0..planner.delays.len())
            .filter(|&delay| is_own_tap(planner.delays[delay].arrived.start))
            .collect();
        stages.retain(|stage| {
            is_chosen(stage)
                || inputs.iter().any(|&input| is_of(stage, "inputs", &planner.inputs[input].name))
                || (has_noise && stage.gives.iter().any(|name| name == NOISE_SAMPLE))
        });
        match stages.is_empty() {
            true => Err(Error::input("no block is named", "name one, or export the whole model")),
            false => Ok(Excerpt { inputs, delays, outside }),
        }
    }

    /// Gives each of the plant's signals that it reads a cell.
    pub fn cuts<'a>(
        &self,
        model: &'a Contents,
        signals: &mut Signals<'a>,
        planner: &mut Planner,
    ) -> Vec<Cut> {
        let cut = |&signal: &usize| {
            let name = model.signals[signal].as_str();
            Cut {
                signal,
                cell: *signals.table.cells.entry(name).or_insert_with(|| planner.scratch(1).start),
            }
        };
        self.outside.iter().map(cut).collect()
    }

    /// Whether it needs an entry of the schedule. Those of its stages are there already.
    pub fn needs(&self, entry: &Entry) -> bool {
        match entry.task {
            Task::Input(input) => self.inputs.contains(&input),
            Task::DelayRead(delay) | Task::DelayWrite(delay) => self.delays.contains(&delay),
            _ => true,
        }
    }
}
