//! The library as its users meet it. One test program, because each one is slow to link.

mod algebraic;
mod arrays;
mod bad_input;
mod blocks;
mod cases;
mod check;
mod checkpoints;
mod combinations;
mod contacts;
mod delays;
mod events;
mod everyday_logs;
mod exports;
mod filters;
mod fits;
mod fluids;
mod fmus;
mod includes;
mod inputs;
mod lagrangians;
mod language;
mod linear_blocks;
mod linear_models;
#[cfg(feature = "live")]
mod live;
mod loop_margins;
mod loops_refused;
mod loops_same_bits;
mod methods;
mod metrics;
mod noise;
mod orbits;
mod other_numerics;
mod overwriting;
mod particle_forces;
mod particle_signals;
mod particles;
mod particles_refused;
mod parts;
mod pictures;
mod published;
mod requirements;
mod same_bits;
mod scenarios;
mod solves;
mod sweeps;
mod tables;
mod topics;
mod trims;
mod vector_blocks;

use evenstep::{Backend, Method, Model, Settings, Simulation, Time, Trajectory};
use tempfile::TempDir;

fn model_text(parameters: &str, equations: &str) -> String {
    format!("[parameters]\n{parameters}\n[system]\nequations = \"\"\"\n{equations}\n\"\"\"\n")
}

fn model(parameters: &str, equations: &str) -> Model {
    Model::parse(&model_text(parameters, equations)).unwrap()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../examples/{name}.toml", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn run(text: &str) -> Trajectory {
    Model::parse(text).unwrap().run(&Settings::new()).unwrap()
}

/// A model, with files of these names and contents beside it.
fn with_files(text: &str, files: &[(&str, &str)]) -> (evenstep::Result<Model>, TempDir) {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files.iter().chain(&[("model.toml", text)]) {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    (Model::load(folder.path().join("model.toml")), folder)
}

#[track_caller]
fn assert_all_near(values: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = values.len() == expected.len()
        && values.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{values:?} are not within {tolerance} of {expected:?}");
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

fn settings(method: Method, dt: &str) -> Settings {
    Settings::new().method(method).dt(time(dt))
}

fn after(model: &Model, settings: &Settings, steps: u64) -> Simulation {
    let mut simulation = model.start(settings).unwrap();
    simulation.step(steps).unwrap();
    simulation
}

/// The run must have one hash on every back end and path, and as a member of a batch in which
/// `parameter`, whose value is `value`, varies.
#[track_caller]
fn assert_same_bits(model: &Model, settings: &Settings, steps: u64, parameter: &str, value: f64) {
    use evenstep::internal::Path;
    let expected = after(model, settings, steps).hash();
    let column: Vec<f64> =
        (0..19).map(|member| value + f64::from(member) - 9.0).map(f64::abs).collect();
    let column = [&column[..9], &[value], &column[10..]].concat();
    for backend in backends() {
        for path in [Path::Fused, Path::Unfused, Path::Scalar] {
            let settings = settings.clone().backend(backend).path(path);
            assert_eq!(after(model, &settings, steps).hash(), expected, "{backend} {path:?}");
            let mut batch = model.start_batch(&settings, &[(parameter, &column)]).unwrap();
            batch.step(steps).unwrap();
            assert_eq!(batch.hashes()[9], expected, "a batch on {backend} {path:?}");
        }
    }
}

/// Those that can step equations.
fn methods() -> Vec<Method> {
    Method::ALL.iter().copied().filter(|method| !method.needs_orbits()).collect()
}

fn backends() -> impl Iterator<Item = Backend> {
    Backend::ALL.iter().copied().filter(|backend| backend.is_available())
}

#[track_caller]
fn assert_refused<T>(outcome: evenstep::Result<T>, words: &str) {
    let Err(error) = outcome else { panic!("it was not refused with {words:?}") };
    assert!(error.to_string().contains(words), "{words:?} is not in: {error}");
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{value} is not within {tolerance} of {expected}"
    );
}
