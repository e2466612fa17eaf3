//! The systems and processors that an FMU can have libraries for.

use std::env::consts;

use crate::description::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub system: System,
    /// As Rust and FMI 3 both name it: `x86_64` or `aarch64`.
    pub processor: &'static str,
}

impl Platform {
    pub const THIS: Platform = Platform {
        system: if cfg!(windows) {
            System::Windows
        } else if cfg!(target_os = "macos") {
            System::MacOs
        } else {
            System::Linux
        },
        processor: consts::ARCH,
    };

    /// Under `binaries/`. FMI 2's names do not tell the processors apart.
    pub fn folder(self, version: Version) -> String {
        match (version, self.system) {
            (Version::Two, System::Linux) => "linux64".to_owned(),
            (Version::Two, System::Windows) => "win64".to_owned(),
            (Version::Two, System::MacOs) => "darwin64".to_owned(),
            (Version::Three, System::Linux) => format!("{}-linux", self.processor),
            (Version::Three, System::Windows) => format!("{}-windows", self.processor),
            (Version::Three, System::MacOs) => format!("{}-darwin", self.processor),
        }
    }

    /// The name in the archive of the library with this identifier.
    pub fn library(self, version: Version, identifier: &str) -> String {
        let extension = match self.system {
            System::Linux => "so",
            System::Windows => "dll",
            System::MacOs => "dylib",
        };
        format!("binaries/{}/{identifier}.{extension}", self.folder(version))
    }
}
