//! What an export tells its user.

use std::fmt;
use std::path::PathBuf;

use evenstep_diagnostics::{counted, listed, printable};
use evenstep_export::{Code, Subject};

use super::files::{Destination, Format};

/// What an [`Export`](crate::Export) wrote. It displays as a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The FMU; or the source, its header, and the program that tests them.
    pub files: Vec<PathBuf>,
    /// The time between two calls of the step function.
    pub dt: f64,
    /// The size of the struct that holds one run.
    pub bytes: usize,
    /// The most arithmetic operations in a tick whose step is taken in one try.
    pub operations: u64,
    /// The most in each further try, by which an event, a jump or a hard solve is found; or 0.
    pub retry_operations: u64,
    /// How many steps the test takes. An FMU has none.
    pub tested_steps: u64,
    /// The parameters that are built into the code, so that a program cannot change them.
    pub fixed_parameters: Vec<String>,
    /// The folders of an FMU's binaries.
    pub platforms: Vec<String>,
    /// Whether an FMU offers model exchange besides co-simulation.
    pub has_model_exchange: bool,
    /// What the user should be told of how the model was read.
    pub notes: Vec<String>,
    format: Format,
}

impl Exported {
    pub(super) fn of(
        destination: &Destination,
        subject: &Subject,
        code: &Code,
        fixed_parameters: Vec<String>,
    ) -> Exported {
        Exported {
            files: destination.files.clone(),
            dt: subject.step_length(),
            bytes: code.bytes,
            operations: code.operations.tick,
            retry_operations: code.operations.retry,
            tested_steps: 0,
            fixed_parameters,
            platforms: Vec::new(),
            has_model_exchange: false,
            notes: Vec::new(),
            format: destination.format,
        }
    }

    /// As one JSON object.
    pub fn to_json(&self) -> String {
        let files = Vec::from_iter(self.files.iter().map(|file| file.to_string_lossy()));
        let object = serde_json::json!({
            "files": files,
            "dt": self.dt,
            "bytes": self.bytes,
            "operations": self.operations,
            "retry_operations": self.retry_operations,
            "tested_steps": self.tested_steps,
            "fixed_parameters": self.fixed_parameters,
            "platforms": self.platforms,
            "has_model_exchange": self.has_model_exchange,
        });
        object.to_string()
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let files = listed(self.files.iter().map(|file| printable(&file.display().to_string())));
        match self.format {
            Format::C => writeln!(
                f,
                "Wrote {files}. The test repeats {}.",
                counted(self.tested_steps as usize, "step")
            )?,
            Format::Fmu => {
                let exchange = if self.has_model_exchange { " and model exchange" } else { "" };
                let binaries = match self.platforms.is_empty() {
                    true => "no binaries".to_owned(),
                    false => format!("binaries for {}", listed(self.platforms.clone())),
                };
                writeln!(
                    f,
                    "Wrote {files}, for co-simulation{exchange}, with sources and {binaries}."
                )?
            }
        }
        let Exported { bytes, dt, operations, retry_operations, .. } = self;
        write!(
            f,
            "One run takes {bytes} bytes. A step of {dt} takes at most {operations} operations"
        )?;
        match retry_operations {
            0 => write!(f, ".")?,
            _ => write!(
                f,
                ", and {retry_operations} more for each further try at an event, a jump or a hard solve."
            )?,
        }
        if !self.fixed_parameters.is_empty() {
            let names = listed(self.fixed_parameters.iter().map(|name| format!("`{name}`")));
            write!(f, "\nThe code has these built in, so export again to change one: {names}.")?;
        }
        Ok(())
    }
}
