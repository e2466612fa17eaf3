//! A model, and all that can be done with one.

use std::path::PathBuf;

use evenstep::internal::{Bundle, Files, Origin, model_holding};
use evenstep::{Check, Compare, Test};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList};

use crate::design::{ExportRequest, FitRequest, Linear, LineariseRequest, TrimRequest};
use crate::errors::to_exception;
use crate::float_mode::detached;
use crate::interrupts::interruptibly;
use crate::options::{Options, Paths, Scalar};
use crate::simulation::Simulation;
use crate::{run, sweep};

#[pyclass(frozen, module = "evenstep._native")]
pub struct Model(evenstep::Model);

/// Data that stands in for files, by their names.
type Given = Vec<(String, PyBackedBytes)>;
/// A model's file name, its text, its data files and its scenario, for pickling.
type Bundled = (String, String, Vec<(String, Py<PyBytes>)>, Option<String>);

/// A result as JSON and as text, and its notes. Python unpacks it as a tuple.
pub type Described = (String, String, Vec<String>);

fn files(given: Given) -> Files {
    given.into_iter().map(|(name, bytes)| (name, bytes[..].into())).collect()
}

fn opened(
    py: Python,
    open: impl FnOnce() -> evenstep::Result<evenstep::Model> + Send,
) -> PyResult<Model> {
    detached(py, open).map(Model).map_err(to_exception)
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, data: Given) -> PyResult<Model> {
        opened(py, || model_holding(Origin::Path(&path), &files(data)))
    }

    #[staticmethod]
    fn parse(py: Python, text: &str, data: Given) -> PyResult<Model> {
        opened(py, || model_holding(Origin::Text(text), &files(data)))
    }

    #[staticmethod]
    fn from_bundle(
        py: Python,
        name: String,
        text: String,
        data: Given,
        scenario: Option<String>,
    ) -> PyResult<Model> {
        opened(py, || Bundle { name, text, files: files(data), scenario }.open())
    }

    fn bundle(&self, py: Python) -> PyResult<Bundled> {
        let Bundle { name, text, files, scenario } =
            detached(py, || Bundle::of(&self.0)).map_err(to_exception)?;
        let file = |(name, bytes): (String, std::sync::Arc<[u8]>)| {
            (name, PyBytes::new(py, &bytes).unbind())
        };
        Ok((name, text, files.into_iter().map(file).collect(), scenario))
    }

    fn names(&self) -> (&[String], &[String], Vec<&str>) {
        (self.0.signals(), self.0.parameters(), self.0.metrics())
    }

    fn scenarios(&self) -> &[String] {
        self.0.scenarios()
    }

    fn scenario(&self, py: Python, name: &str) -> PyResult<Model> {
        opened(py, || self.0.scenario(name))
    }

    fn start(&self, py: Python, options: Options) -> PyResult<Simulation> {
        let started = detached(py, || self.0.start(&options.settings()?));
        Ok(Simulation::new(&self.0, started.map_err(to_exception)?))
    }

    fn run(&self, py: Python, options: Options, paths: Paths) -> PyResult<Py<PyAny>> {
        run::run(py, &self.0, &options, &paths)
    }

    /// The findings as JSON, the error, which JSON cannot give as infinite, and the notes.
    fn check(
        &self,
        py: Python,
        options: Options,
        tolerance: f64,
        budget: Option<f64>,
        outputs: Vec<PathBuf>,
    ) -> PyResult<(String, Option<f64>, Vec<String>)> {
        interruptibly(py, None, |poller| {
            let check = Check::new(&self.0, &options.settings()?).tolerance(tolerance);
            let check = outputs
                .iter()
                .fold(budget.into_iter().fold(check, Check::budget), Check::write_file);
            let found = check.on_progress(|progress| poller.update(progress)).finish()?;
            Ok((found.to_json(), found.error, found.notes))
        })
    }

    /// The results as JSON and as text, and the notes.
    fn test(
        &self,
        py: Python,
        options: Options,
        junit: Option<PathBuf>,
        outputs: Vec<PathBuf>,
    ) -> PyResult<Described> {
        interruptibly(py, None, |poller| {
            let test = junit.iter().fold(Test::new(&self.0, &options.settings()?), Test::junit);
            let test = outputs.iter().fold(test, Test::write_file);
            let found = test.on_progress(|progress| poller.update(progress)).finish()?;
            Ok((found.to_json(), found.to_string(), found.notes()))
        })
    }

    fn trimmed(&self, py: Python, request: TrimRequest) -> PyResult<Model> {
        opened(py, || self.0.trimmed(&request.trim()))
    }

    /// The point as JSON and as text, and the notes.
    fn trim(
        &self,
        py: Python,
        options: Options,
        request: TrimRequest,
        outputs: Vec<PathBuf>,
    ) -> PyResult<Described> {
        interruptibly(py, None, |_| {
            let found = self.0.trim(&request.trim(), &options.settings()?)?;
            found.write_files(&outputs)?;
            Ok((found.to_json(), found.to_string(), found.notes))
        })
    }

    fn linearise(
        &self,
        py: Python,
        options: Options,
        request: LineariseRequest,
    ) -> PyResult<Linear> {
        interruptibly(py, None, |poller| {
            let linearise = request.linearise(&self.0, &options.settings()?)?;
            linearise.on_progress(|progress| poller.update(progress)).finish().map(Linear)
        })
    }

    /// Adds the results as JSON and as text, and the notes, to the list `found`. They are there even if
    /// Ctrl-C has stopped the fit, and this raises.
    fn fit(&self, found: &Bound<PyList>, options: Options, request: FitRequest) -> PyResult<()> {
        let mut described = None;
        let outcome = interruptibly(found.py(), None, |poller| {
            let fit = request.fit(&self.0, &options.settings()?);
            let fitted = fit.on_progress(|progress| poller.update(progress)).finish()?;
            described = Some((fitted.to_json(), fitted.to_string(), fitted.notes));
            Ok(())
        });
        described.into_iter().try_for_each(|described| found.append(described))?;
        outcome
    }

    /// What was written as JSON and as text, and the notes.
    fn export(&self, py: Python, options: Options, request: ExportRequest) -> PyResult<Described> {
        interruptibly(py, None, |_| {
            let exported = request.export(&self.0, &options.settings()?).write(&request.path)?;
            Ok((exported.to_json(), exported.to_string(), exported.notes))
        })
    }

    /// The table as JSON and as text, and the notes.
    fn compare(
        &self,
        py: Python,
        options: Options,
        methods: Vec<String>,
        dts: Vec<Scalar>,
        outputs: Vec<PathBuf>,
    ) -> PyResult<Described> {
        interruptibly(py, None, |poller| {
            let dts = dts.iter().map(|dt| dt.time("dts")).collect::<evenstep::Result<Vec<_>>>()?;
            let compare =
                Compare::new(&self.0, &options.settings()?).dts(&dts).methods_named(&methods)?;
            let compare = outputs.iter().fold(compare, Compare::write_file);
            let found = compare.on_progress(|progress| poller.update(progress)).finish()?;
            Ok((found.to_json(), found.to_string(), found.notes))
        })
    }

    fn sweep(
        &self,
        py: Python,
        options: Options,
        paths: Paths,
        request: sweep::Request,
    ) -> PyResult<sweep::Swept> {
        sweep::sweep(py, &self.0, &options, &paths, request)
    }

    fn run_chunk(
        &self,
        py: Python,
        options: Options,
        varied: Vec<String>,
        first: u64,
        rows: &[u8],
        stop: Py<PyAny>,
    ) -> PyResult<Vec<u8>> {
        sweep::run_chunk(py, &self.0, &options, varied, first, rows, stop)
    }
}
