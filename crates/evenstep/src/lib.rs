//! A fixed-time-step simulator. Equations and particles, with the same bits every time.
//!
//! ```
//! use evenstep::{Model, Settings};
//!
//! let model = Model::parse(r#"
//!     run = { dt = 0.01, duration = 1 }
//!     parameters = { k = 4 }
//!     system.equations = """
//!     x'' = -k*x
//!     x(0) = 1
//!     """
//! "#)?;
//! let trajectory = model.run(&Settings::new().set("k", 9.0))?;
//! assert_eq!(trajectory.signal("x")?.len(), 101);
//! # Ok::<(), evenstep::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get a whole trajectory in memory | [`Model::run`] |
//! | step from your own loop | [`Model::start`] and [`Simulation`] |
//! | stream to files, with checkpoints | [`Run`] |
//! | keep to the frames of your own loop | [`Accumulator`] |
//! | run against the wall clock, and repeat that | [`Live`] and [`Replay`] |
//! | find whether a step can be trusted | [`Model::check`] and [`Check`] |
//! | find a steady state, or start from one | [`Model::trim`] and [`Model::trimmed`] |
//! | get matrices, poles and margins | [`Model::linearise`] and [`Linearise`] |
//! | fit parameters to a log, or tune gains | [`Model::fit`] and [`Fit`] |
//! | judge a model's requirements in each scenario | [`Model::test`] and [`Test`] |
//! | write a model as C or as an FMU | [`Model::export`] and [`Export`] |
//! | put methods and steps side by side | [`Compare`] |
//! | run many parameter sets to their end | [`Sweep`] |
//! | step many parameter sets at once | [`Model::start_batch`] and [`Batch`] |
//! | step particles, with no model | [`particles::Scene`] |
//! | run your own type as a block of a model | [`Block`] |
//! | control or estimate in your own loop | [`control`] |
//! | step your own closure, with no model | [`Stepper`] |
#![warn(missing_docs)]
// What only optional features call is checked in the build that has them all.
#![cfg_attr(not(all(feature = "live", feature = "parquet")), allow(dead_code, unused_imports))]

mod batch;
mod block;
mod check;
mod checkpoint;
mod diagram;
mod export;
mod file;
mod fit;
mod inspect;
mod linear_algebra;
mod linearise;
#[cfg(feature = "live")]
mod live;
mod lowering;
mod memory;
mod model;
mod model_function;
mod output;
mod parameters;
mod pictures;
mod report;
mod requirement;
mod run;
mod scene;
mod settings;
mod simulation;
mod steady;
mod sweep;
mod tables;
mod testing;
mod timing;
mod topics;
mod trajectory;
mod trim;

pub use batch::Batch;
pub use check::{
    Assessment, Check, Compare, Comparison, ComparisonEntry, EnergyAssessment, EnergyVariation,
    EntryStatus, OutputAccuracy, StateAccuracy, Trial, Verdict,
};
pub use evenstep_control as control;
pub use evenstep_core::{Method, StepError, Stepper, Time, TimeError, maths};
pub use evenstep_diagnostics::{Error, ErrorKind, Result};
pub use evenstep_particles as particles;
pub use evenstep_realtime::{Accumulator, Frame};
pub use evenstep_runtime::Block;
pub use evenstep_tape::Backend;
pub use export::{Export, Exported};
pub use fit::{Estimate, Fit, FitVerdict, Fitted};
pub use linearise::{Linearisation, Linearise, Margins};
#[cfg(feature = "live")]
pub use live::{Feeder, Live, LiveRow, LiveRun, LoggedRows, Replay};
pub use model::Model;
pub use requirement::{Limits, Requirement};
#[cfg(feature = "live")]
pub use run::{Quantiles, Timing};
pub use run::{Run, Summary};
pub use settings::Settings;
pub use simulation::{Energy, Progress, Rows, Simulation};
pub use sweep::{MemberStatus, Passes, Spread, Sweep, SweepSummary, SweepTable, Values};
pub use testing::{Finding, Outcome, Test, TestCase, TestResults};
pub use trajectory::Trajectory;
pub use trim::{SteadyState, Trim};

/// For the other crates of Evenstep. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use evenstep_data::write::{holds_data, move_aside};
    pub use evenstep_diagnostics::{elapsed, printable, rounded};
    pub use evenstep_report::figure_of;
    pub use evenstep_runtime::PathCounts;

    pub use crate::inspect::inspect;
    pub use crate::memory::columns_with_room;
    pub use crate::model::{Bundle, Files, Origin, model_holding};
    pub use crate::output::write_error;
    pub use crate::requirement::requirements_json;
    pub use crate::settings::Path;
    pub use crate::simulation::Pace;
    pub use crate::sweep::{Chunk, Executor, Part, Task};
    pub use crate::timing::parse_time;
    #[cfg(feature = "live")]
    pub use crate::{live::Viewer, live::apply_datagram, run::timing_json};
}
