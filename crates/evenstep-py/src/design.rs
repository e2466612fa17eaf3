//! The requests of `trim`, `linearise`, `fit` and `export`, as `_model.py` has put them in order.

use std::path::PathBuf;

use evenstep::{Export, Fit, Linearise, Model, Settings, Trim};
use pyo3::prelude::*;

use crate::float_mode::detached;
use crate::model::Described;
use crate::options::Scalar;

/// The holds, and the free names.
#[derive(FromPyObject)]
pub struct TrimRequest(Vec<(String, Scalar)>, Vec<String>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LineariseRequest {
    inputs: Vec<String>,
    outputs: Vec<String>,
    open: Option<String>,
    at: Option<Scalar>,
    files: Vec<PathBuf>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FitRequest {
    /// Each name, with its two bounds.
    free: Vec<(String, f64, f64)>,
    metrics: Vec<String>,
    scenarios: Vec<String>,
    starts: usize,
    files: Vec<PathBuf>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ExportRequest {
    pub path: PathBuf,
    blocks: Vec<String>,
    float32: bool,
    fmi: Option<u8>,
    platforms: Vec<String>,
}

#[pyclass(frozen, module = "evenstep._native")]
pub struct Linear(pub evenstep::Linearisation);

impl TrimRequest {
    pub fn trim(&self) -> Trim {
        let TrimRequest(holds, free) = self;
        let trim = free.iter().fold(Trim::new(), |trim, name| trim.free(name));
        holds.iter().fold(trim, |trim, (name, value)| match value {
            Scalar::Number(number) => trim.hold(name, *number),
            Scalar::Text(text) => trim.hold_expression(name, text),
        })
    }
}

impl LineariseRequest {
    pub fn linearise<'a>(
        &self,
        model: &Model,
        settings: &Settings,
    ) -> evenstep::Result<Linearise<'a>> {
        let mut linearise = Linearise::new(model, settings);
        linearise = self.inputs.iter().fold(linearise, |linearise, name| linearise.input(name));
        linearise = self.outputs.iter().fold(linearise, |linearise, name| linearise.output(name));
        linearise = self.open.iter().fold(linearise, |linearise, name| linearise.open(name));
        linearise = self.files.iter().fold(linearise, Linearise::write_file);
        self.at.iter().try_fold(linearise, |linearise, time| Ok(linearise.at(time.time("at")?)))
    }
}

impl FitRequest {
    pub fn fit<'a>(&self, model: &Model, settings: &Settings) -> Fit<'a> {
        let mut fit = Fit::new(model, settings).starts(self.starts);
        for (name, least, greatest) in &self.free {
            fit = fit.free_within(name, *least, *greatest);
        }
        fit = self.metrics.iter().fold(fit, |fit, name| fit.metric(name));
        fit = self.scenarios.iter().fold(fit, |fit, name| fit.scenario(name));
        self.files.iter().fold(fit, Fit::write_file)
    }
}

impl ExportRequest {
    pub fn export(&self, model: &Model, settings: &Settings) -> Export {
        let mut export = Export::new(model, settings);
        export = self.blocks.iter().fold(export, |export, name| export.block(name));
        export = self.platforms.iter().fold(export, |export, name| export.platform(name));
        export = self.fmi.into_iter().fold(export, Export::fmi);
        if self.float32 { export.float32() } else { export }
    }
}

#[pymethods]
impl Linear {
    /// The model as JSON and as text, and the notes.
    fn described(&self, py: Python) -> Described {
        detached(py, || (self.0.to_json(), self.0.to_string(), self.0.notes.clone()))
    }

    /// By frequency, output and input.
    fn frequency_response(&self, py: Python, frequencies: Vec<f64>) -> Vec<Vec<Vec<[f64; 2]>>> {
        detached(py, || frequencies.iter().map(|&at| self.0.frequency_response(at)).collect())
    }
}
