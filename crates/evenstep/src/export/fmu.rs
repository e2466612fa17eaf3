//! What only an FMU has: its version of FMI, its package, and a binary for each platform.

use evenstep_diagnostics::{Error, Result};
use evenstep_export::fmu::{Compilers, Outline, Package};
use evenstep_export::{Code, Subject};
use evenstep_fmi::{Platform, System, Version};

use super::Export;
use super::exporter::Exporter;
use crate::report::title_of;

const SYSTEMS: [(&str, System); 3] =
    [("linux", System::Linux), ("windows", System::Windows), ("macos", System::MacOs)];
const GETTING_ZIG: &str = "`pip install ziglang` gives Zig, which builds for every platform";

impl Export {
    pub(super) fn version(&self) -> Result<Version> {
        match self.fmi {
            Some(2) => Ok(Version::Two),
            Some(3) | None => Ok(Version::Three),
            Some(other) => {
                Err(Error::input(format!("FMI {other} cannot be exported"), "choose 2 or 3"))
            }
        }
    }

    /// Sorted, so that their order changes no byte.
    pub(super) fn chosen_platforms(&self, version: Version) -> Result<Vec<Platform>> {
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
    pub(super) fn add_binaries(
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

pub fn package_of(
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
