//! `export`: a model as C, with a program that shows it to have the same bits; or that C as an FMU.
//!
//! `exporter` lowers the model, `subject` names its parts, and `reference` makes the run that the test
//! repeats. The crate `evenstep-export` prints the C and packs the FMU. `fmu` chooses its version and
//! its binaries, and `files` says where it all may go.

mod exporter;
mod files;
mod fmu;
mod reference;
mod results;
mod subject;

use std::path::Path;

use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, Result};
use evenstep_export::Precision;
use exporter::Exporter;
use files::{Destination, Format};
use fmu::package_of;
use reference::Plan;
pub use results::Exported;

use crate::model::Model;
use crate::output::claim_outputs;
use crate::settings::Settings;

/// Writes a model as C, or as an FMU.
///
/// ```no_run
/// # use evenstep::{Export, Model, Settings};
/// let model = Model::load("motor.toml")?;
/// Export::new(&model, &Settings::new()).block("volts").float32().write("controller.c")?;
/// # Ok::<(), evenstep::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is written until `write`"]
pub struct Export {
    model: Model,
    settings: Settings,
    blocks: Vec<String>,
    precision: Precision,
    fmi: Option<u8>,
    platforms: Vec<String>,
}

impl Model {
    /// As [`Export::write`], for the whole model.
    pub fn export(&self, path: impl AsRef<Path>, settings: &Settings) -> Result<Exported> {
        Export::new(self, settings).write(path)
    }
}

impl Export {
    /// Of the whole model, in doubles.
    pub fn new(model: &Model, settings: &Settings) -> Export {
        Export {
            model: model.clone(),
            settings: settings.clone(),
            blocks: Vec::new(),
            precision: Precision::Double,
            fmi: None,
            platforms: Vec::new(),
        }
    }

    /// Exports only the blocks that are named so, or those of such a part. What they read becomes the inputs.
    pub fn block(mut self, name: &str) -> Export {
        self.blocks.push(name.to_owned());
        self
    }

    /// C in single precision, which has other bits than a run.
    pub fn float32(mut self) -> Export {
        self.precision = Precision::Single;
        self
    }

    /// The version of an FMU: 2, or by default 3.
    pub fn fmi(mut self, version: u8) -> Export {
        self.fmi = Some(version);
        self
    }

    /// Gives an FMU a binary for `linux`, `windows` or `macos`. By default it has this machine's.
    pub fn platform(mut self, name: &str) -> Export {
        self.platforms.push(name.to_owned());
        self
    }

    /// Writes `NAME.fmu`; or `NAME.c`, and beside it `NAME.h` and `NAME_test.c`. It overwrites only files
    /// that an export wrote.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Exported> {
        let destination = Destination::of(path.as_ref())?;
        self.check_options(destination.format)?;
        let version = self.version()?;
        let platforms = self.chosen_platforms(version)?;
        let model = self.model.sized_for(&self.settings)?;
        let _claims = claim_outputs(&model, &destination.files)?;
        destination.refuse_foreign()?;

        let mut exporter =
            Exporter::new(&model, &self.settings, &destination.stem, &self.blocks, self.precision)?;
        let simulation = model.start(&self.settings)?;
        let mut notes = simulation.notes().to_vec();
        let end = simulation.steps().map(|steps| simulation.clock().time_at(steps));
        exporter.first_values = simulation.values_by_number();
        let fixed_parameters = exporter.fix_built_in_parameters()?;
        // An FMU has no test, so it needs the run only to size the memory of any delays.
        let mut reference = None;
        if destination.format == Format::C || !exporter.history_peaks.is_empty() {
            let plan = exporter.print(|subject| Ok(Plan::of(&exporter, subject)))?;
            let recording = plan.record(simulation)?;
            exporter.history_peaks = recording.history_peaks;
            reference = Some(recording.reference);
        }

        exporter.print(|subject| {
            let code = subject.code()?;
            let mut exported = Exported::of(&destination, subject, &code, fixed_parameters);
            let contents = match destination.format {
                Format::C => {
                    let reference = reference.expect("C has its run");
                    exported.tested_steps =
                        reference.legs.last().map_or(0, |leg| leg.end / subject.stride());
                    let test = subject.test_program(&reference);
                    [code.source, code.header, test].map(String::into_bytes).into()
                }
                Format::Fmu => {
                    let mut package = package_of(&exporter, subject, &code, version, end);
                    exported.has_model_exchange = package.has_model_exchange;
                    exported.platforms =
                        self.add_binaries(&mut package, &platforms, version, &mut notes)?;
                    vec![package.to_bytes()]
                }
            };
            for (file, bytes) in destination.files.iter().zip(contents) {
                Replacement::write_whole(file, &bytes)?;
            }
            exported.notes = notes;
            Ok(exported)
        })
    }

    fn check_options(&self, format: Format) -> Result<()> {
        match format {
            Format::C if self.fmi.is_some() || !self.platforms.is_empty() => Err(Error::input(
                "a version of FMI and platforms are for an FMU",
                "end the name with .fmu",
            )),
            Format::Fmu if self.precision == Precision::Single => Err(Error::input(
                "an FMU is exported in doubles",
                "end the name with .c, for single precision",
            )),
            _ => Ok(()),
        }
    }
}
