//! Runs a model that has been lowered to plain data. It knows nothing of model files.
//!
//! ```text
//! Program (tapes, cells, a plant, a schedule) + a Member for each run ─> Instance ─> step
//! ```
//!
//! Start with [`Program`], and then read [`Instance::step`], which is the specification of a tick.
//! A bare plant has an empty schedule, a batch has several members, and particles are another kind
//! of plant. All go through that one function.
//!
//! This crate serves the `evenstep` crate. All but [`Block`] may change in any release.

mod cadence;
mod delay;
mod external;
mod failure;
pub mod filter;
mod fmu;
mod history;
pub mod inputs;
mod instance;
mod lane;
pub mod metrics;
pub mod plant;
mod program;
mod saved;
mod series;
pub mod timeline;

pub use cadence::{Cadence, Pattern};
pub use delay::DelaySpec;
pub use external::{Block, ExternalSpec};
pub use failure::{Failure, Halt, MAX_BREAKPOINTS, MAX_FIRINGS, StartError};
pub use fmu::{FmuCells, FmuSpec};
pub use history::{Between, History, HistorySpec, MAX_SUBSTEPS, OutOfRange, Recall};
pub use instance::{Instance, Observe, Options, PathCounts};
pub use program::{
    CellLayout, Entry, FusedTicks, Member, PlantSpec, Probes, Program, Stateful, Task, Variants,
};
pub use saved::Saved;
pub use series::ROOM;
