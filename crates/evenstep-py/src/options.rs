//! The keyword arguments that `_settings.py` has put in order.

use std::path::PathBuf;

use evenstep::{Backend, Error, Result, Settings, Time};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Scalar {
    Text(String),
    Number(f64),
}

impl Scalar {
    /// `name` is what an error calls it.
    pub fn time(&self, name: &str) -> Result<Time> {
        let time = match self {
            Scalar::Text(text) => evenstep::internal::parse_time(text),
            Scalar::Number(number) => Time::try_from(*number),
        };
        time.map_err(|error| Error::from(error).within(&format!("`{name}`")))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    dt: Option<Scalar>,
    duration: Option<Scalar>,
    steps: Option<u64>,
    method: Option<String>,
    every: Option<u64>,
    parameters: Vec<(String, Scalar)>,
    threads: Option<usize>,
    backend: Option<String>,
}

/// The files of a run or a sweep, from a Python tuple: the outputs, the checkpoint to write, and
/// the one to resume.
#[derive(FromPyObject)]
pub struct Paths(pub Vec<PathBuf>, pub Option<PathBuf>, pub Option<PathBuf>);

impl Options {
    pub fn settings(&self) -> Result<Settings> {
        let time =
            |value: &Option<Scalar>, name| value.as_ref().map(|value| value.time(name)).transpose();
        let mut settings = Settings::new();
        if let Some(dt) = time(&self.dt, "dt")? {
            settings = settings.dt(dt);
        }
        if let Some(duration) = time(&self.duration, "duration")? {
            settings = settings.duration(duration);
        }
        if let Some(steps) = self.steps {
            settings = settings.steps(steps);
        }
        if let Some(every) = self.every {
            settings = settings.every(every);
        }
        if let Some(threads) = self.threads {
            settings = settings.threads(threads);
        }
        if let Some(name) = self.backend.as_deref().filter(|&name| name != "auto") {
            let known = Backend::ALL.iter().map(|backend| backend.name()).chain(["auto"]);
            let backend = Backend::ALL.iter().find(|backend| backend.name() == name);
            settings =
                settings.backend(*backend.ok_or_else(|| Error::unknown("back end", name, known))?);
        }
        for (name, value) in &self.parameters {
            settings = match value {
                Scalar::Number(number) => settings.set(name, *number),
                Scalar::Text(text) => settings.set_expression(name, text),
            };
        }
        self.method.iter().try_fold(settings, |settings, name| settings.method_named(name))
    }
}
