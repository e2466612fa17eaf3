//! A run whose rows become arrays.

use evenstep::internal::columns_with_room;
use evenstep::{Model, Rows, Run, Summary};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Access, array, columns, interleaved};
use crate::interrupts::{SignalPoller, interruptibly};
use crate::options::{Options, Paths};

const MEMORY_HELP: &str = "record fewer with `every`, or write them to a file with `evenstep run`";

/// A finished run, with the rows that it kept.
struct Recorded {
    summary: Summary,
    /// Those from before the run. The summary has the rest.
    notes: Vec<String>,
    /// The time and each signal, by name.
    signals: Vec<(String, Vec<f64>)>,
    /// The particles' positions, their velocities and any spins, each frame after frame.
    frames: Vec<Vec<f64>>,
    /// How many there are, if the model has any.
    particles: Option<usize>,
}

/// Runs the model, and returns a dictionary of the fields of Python's `Result`.
pub fn run(py: Python, model: &Model, options: &Options, paths: &Paths) -> PyResult<Py<PyAny>> {
    let Recorded { summary, mut notes, signals, frames, particles } =
        interruptibly(py, None, |poller| record(model, options, paths, poller))?;
    notes.extend(summary.warnings);

    // Hand the columns to NumPy.
    let fields = PyDict::new(py);
    fields.set_item("columns", columns(py, signals)?)?;
    fields.set_item("spins", py.None())?;
    for (name, values) in ["positions", "velocities", "spins"].into_iter().zip(frames) {
        let frames = particles.map(|count| array(py, values, &[count, 3], Access::Writable));
        fields.set_item(name, frames.transpose()?)?;
    }
    fields.set_item("method", summary.method.name())?;
    fields.set_item("dt", summary.dt.to_f64())?;
    fields.set_item("steps", summary.steps)?;
    fields.set_item("time", summary.time)?;
    fields.set_item("final", summary.values)?;
    fields.set_item("metrics", summary.metrics)?;
    let holds = summary.requirements.iter().map(|one| (one.metric.as_str(), one.holds()));
    fields.set_item("requirements", Vec::from_iter(holds))?;
    fields.set_item("hash", summary.hash)?;
    fields.set_item("notes", notes)?;
    Ok(fields.into_any().unbind())
}

fn record(
    model: &Model,
    options: &Options,
    paths: &Paths,
    poller: &SignalPoller,
) -> evenstep::Result<Recorded> {
    let Paths(outputs, checkpoint, resume) = paths;
    let run = Run::new(model.start(&options.settings()?)?)?;
    let run = outputs.iter().fold(run, Run::write_file);
    let run = checkpoint.iter().fold(run, Run::checkpoint);
    let run = resume.iter().try_fold(run, Run::resume)?;
    let names: Vec<String> = ["t"].into_iter().chain(run.signals()).map(str::to_owned).collect();
    let simulation = run.simulation();
    let rows = run.most_rows();
    let notes = simulation.notes().to_vec();
    let particles = simulation.particles().map(|world| world.count());
    let spins = simulation.particles().is_some_and(|world| world.spins().is_some());

    // Reserve room for the signals and the particles' vectors, so that too large a run fails at once.
    let coordinates = rows.saturating_mul(3 * particles.unwrap_or(0) as u64);
    let lengths = [vec![rows; names.len()], vec![coordinates; 2 + usize::from(spins)]].concat();
    let mut values = columns_with_room(&lengths, MEMORY_HELP)?;
    let mut frames = values.split_off(names.len());

    // Run, and keep each block of rows.
    let keep = |rows: &Rows| {
        let blocks = std::iter::once(rows.times()).chain(rows.signals());
        for (column, block) in values.iter_mut().zip(blocks) {
            column.extend(block);
        }
        if let Some(world) = rows.particles() {
            let vectors = [world.positions(), world.velocities()].into_iter().chain(world.spins());
            for (frames, axes) in frames.iter_mut().zip(vectors) {
                frames.extend(interleaved(axes));
            }
        }
    };
    let summary = run.on_rows(keep).on_progress(|progress| poller.update(progress)).finish()?;
    let signals = names.into_iter().zip(values).collect();
    Ok(Recorded { summary, notes, signals, frames, particles })
}
