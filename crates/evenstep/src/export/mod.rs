//! `export`: a model as C, with a program that shows it to have the same bits; or that C as an FMU.
//!
//! `exporter` lowers the model, `subject` names its parts, and `reference` makes the run that the test
//! repeats. The crate `evenstep-export` prints the C and packs the FMU. `files` says where they may go.

mod exporter;
mod files;
mod reference;
mod results;
mod subject;

use std::path::Path;

use evenstep_data::write::Replacement;
use evenstep_diagnostics::{Error, Result};
use evenstep_export::fmu::{Compilers, Outline, Package};
use evenstep_export::{Code, Precision, Subject};
use evenstep_fmi::{Platform, System, Version};
use exporter::Exporter;
use files::{Destination, Format};
use reference::Plan;
pub use results::Exported;

use crate::model::Model;
use crate::output::claim_outputs;
use crate::report::title_of;
use crate::settings::Settings;

const SYSTEMS: [(&str, System); 3] =
    [("linux", System::Linux), ("windows", System::Windows), ("macos", System::MacOs)];
const GETTING_ZIG: &str = "`pip install ziglang` gives Zig, which builds for every platform";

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

    fn version(&self) -> Result<Version> {
        match self.fmi {
            Some(2) => Ok(Version::Two),
            Some(3) | None => Ok(Version::Three),
            Some(other) => {
                Err(Error::input(format!("FMI {other} cannot be exported"), "choose 2 or 3"))
            }
        }
    }

    /// Sorted, so that their order changes no byte.
    fn chosen_platforms(&self, version: Version) -> Result<Vec<Platform>> {
        let mut platforms = Vec::from_iter(self.platforms.is_empty().then_some(Platform::THIS));
        for name in &self.platforms {
            let known = SYSTEMS.iter().find(|(known, _)| known == name);
            let &(_, system) = known
                .ok_or_else(|| Error::unknown("platform", name, SYSTEMS.map(|(name, _)| name)))?;
            // FMI 2 has room for one processor of each system.
            let processors: &[&str] = match (system, version) {
                (System::MacOs, Version::Three) => &["aarch64", "x86_64"],
                _ if system == Platform::THIS.system => &[Platform::THIS.processor],
                (System::MacOs, Version::Two) => &["aarch64"],
                _ => &["x86_64"],
            };
            platforms.extend(processors.iter().map(|&processor| Platform { system, processor }));
        }
        platforms.sort();
        platforms.dedup();
        Ok(platforms)
    }

    /// Returns the folders of those that were built.
    fn add_binaries(
        &self,
        package: &mut Package,
        platforms: &[Platform],
        version: Version,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let compilers = Compilers::from_environment();
        let mut built = Vec::new();
        for &platform in platforms {
            let folder = platform.folder(version);
            if package.add_binary(platform, &compilers)? {
                built.push(folder);
            } else if self.platforms.is_empty() {
                notes.push(format!(
                    "no C compiler was found, so the FMU has only its sources. `fmpy compile` adds a binary \
                     where there is a compiler; or {GETTING_ZIG}"
                ));
            } else {
                return Err(Error::input(
                    format!("no compiler here builds for {folder}"),
                    GETTING_ZIG,
                ));
            }
        }
        Ok(built)
    }
}

fn package_of(
    exporter: &Exporter,
    subject: &Subject,
    code: &Code,
    version: Version,
    end: Option<f64>,
) -> Package {
    let diagram = &exporter.model.contents.diagram;
    let has_blocks = diagram.held.len() > diagram.input_signals();
    let outline = Outline {
        version,
        title: &title_of(exporter.model),
        end,
        parameters: exporter.values.iter().copied().zip(exporter.accesses()).collect(),
        is_continuous: !has_blocks && subject.only_holds_inputs(),
    };
    Package::new(subject, code, &outline)
}
