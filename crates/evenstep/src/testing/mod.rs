//! `test`: whether a model meets its requirements in every scenario, allowing for the step's error.
//!
//! `judge` runs one scenario, and `errors` measures the errors of its metrics. `results` holds what
//! was found. `words` writes it for people, and `junit` for build servers.

mod errors;
mod judge;
mod junit;
mod results;
mod words;

use std::ops::ControlFlow;
use std::path::PathBuf;

use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, ErrorKind, Result};
pub use results::{Finding, Outcome, TestCase, TestResults};

use crate::model::Model;
use crate::output::{ResultFiles, check_places, claim_all, extension_of};
use crate::report;
use crate::settings::Settings;
use crate::simulation::{Progress, ProgressCallback};

/// Judges the requirements of models, in each of their scenarios.
///
/// ```
/// # use evenstep::{Model, Outcome, Settings, Test};
/// let model = Model::parse(r#"
///     run = { dt = 0.01, duration = 1 }
///     system.equations = "x' = 1 - x"
///     metrics.peak = { max = "x", below = 0.7 }
/// "#)?;
/// assert_eq!(Test::new(&model, &Settings::new()).finish()?.outcome(), Outcome::Holds);
/// # Ok::<(), evenstep::Error>(())
/// ```
#[must_use = "nothing runs until `finish`"]
pub struct Test<'a> {
    models: Vec<Model>,
    settings: Settings,
    files: Vec<PathBuf>,
    junit: Option<PathBuf>,
    on_progress: ProgressCallback<'a>,
}

impl<'a> Test<'a> {
    /// Of every scenario, or of the model itself if it has none. A model from [`Model::scenario`] is
    /// tested in that scenario alone. The settings apply to each.
    pub fn new(model: &Model, settings: &Settings) -> Test<'a> {
        Test {
            models: vec![model.clone()],
            settings: settings.clone(),
            files: Vec::new(),
            junit: None,
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Tests another model too.
    pub fn and(mut self, model: &Model) -> Self {
        self.models.push(model.clone());
        self
    }

    /// Writes a page (`.html`), or the results (`.json`).
    pub fn write_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Writes the results as JUnit XML.
    pub fn junit(self, path: impl Into<PathBuf>) -> Self {
        Test { junit: Some(path.into()), ..self }
    }

    /// Calls `callback` as each run goes on. If it breaks, the test ends with an error.
    pub fn on_progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Test { on_progress: Box::new(callback), ..self }
    }

    /// Tests. A requirement or a run that fails is a result, and not an error.
    pub fn finish(mut self) -> Result<TestResults> {
        // Refuse bad scenarios and outputs before any work.
        let variants = self.models.iter().map(variants_of).collect::<Result<Vec<_>>>()?.concat();
        // In `--junit *.toml`, the first model would be taken for the output.
        if let Some(path) = self.junit.as_ref().filter(|path| extension_of(path) != "xml") {
            let message = format!("{} is not a name for JUnit's XML", path.display());
            return Err(Error::input(message, "give one that ends with .xml"));
        }
        // Each simulation is dropped here and started again in its turn, so that only one is ever in
        // memory. A failure that is not bad input is a result of the test, and is found then.
        for variant in &variants {
            if let Err(error) = variant.start(&self.settings)
                && error.kind() == ErrorKind::BadInput
            {
                return Err(variant.in_own_scenario(error));
            }
        }
        let outputs = Vec::from_iter(self.files.iter().chain(&self.junit));
        let models = || self.models.iter().chain(&variants);
        models().try_for_each(|model| check_places(model, &outputs))?;
        let files = ResultFiles::claim(&self.files, &["html", "json"], models())?;
        let _junit_claim = claim_all(self.junit.as_slice())?;

        let cases = variants.iter().map(|model| {
            judge::case(model, &self.settings, &mut self.on_progress)
                .map_err(|error| model.in_own_scenario(error))
        });
        let results = TestResults { cases: cases.collect::<Result<_>>()? };

        files.write(&results)?;
        if let Some(path) = &self.junit {
            Replacement::write_whole(path, results.to_junit().as_bytes())?;
        }
        Ok(results)
    }
}

/// The models to run for one that was given.
fn variants_of(model: &Model) -> Result<Vec<Model>> {
    let variants = model.variants()?;
    let mut metrics = variants.iter().flat_map(|variant| &variant.contents.diagram.metrics);
    if !metrics.any(|metric| metric.is_required()) {
        let message = format!("{} has no requirement to test", report::title_of(model));
        let help = r#"give a metric `below` or `above`, as in peak = { max = "x", below = 1.1 }"#;
        return Err(Error::input(message, help));
    }
    Ok(variants)
}

impl Model {
    /// Judges the requirements in every scenario. [`Test`] has more options.
    pub fn test(&self, settings: &Settings) -> Result<TestResults> {
        Test::new(self, settings).finish()
    }
}
