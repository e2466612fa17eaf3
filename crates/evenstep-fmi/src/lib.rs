//! Reads and runs co-simulation FMUs, of versions 2 and 3 of the Functional Mock-up Interface.
//!
//! An FMU is a zip archive with a description in XML and a shared library for each platform. Opening
//! an [`Fmu`] reads only the description. Its library is unpacked and loaded for the first [`Slave`].
//!
//! | Module | Its job |
//! |---|---|
//! | `description` | The variables, and what the FMU can do |
//! | `platform` | Where an FMU keeps each system's library |
//! | `archive` | Reading and unpacking the zip |
//! | `library`, `signatures`, `log` | The FMU's functions, their types, and the messages that it sends back |
//! | `slave`, `values`, `state` | One instance: its steps, its variables and its saved state |
//!
//! This crate serves the other crates of Evenstep, and may change in any release.

mod archive;
mod description;
mod library;
mod log;
mod platform;
mod signatures;
mod slave;
mod state;
mod values;

pub use archive::Fmu;
pub use description::{Causality, CoSimulation, Description, Kind, Variable, Version};
pub use platform::{Platform, System};
pub use slave::{ONE_INSTANCE, Slave, StartValues};
pub use values::Selection;
