//! Controllers and estimators for any loop. None reads a clock, or allocates once it is made, and
//! each gives the same bits on every processor.
//!
//! Stamps are whole numbers (`i64` by default), in any unit that is fine enough, such as
//! nanoseconds. As doubles, two stamps since 1970 could not be closer than 256 ns.
//!
//! ```
//! use evenstep_control::Pid;
//!
//! let mut pid = Pid::new(2.0, 4.0, 0.0, 0.01)?.limits(-5.0, 5.0)?;
//! let mut speed = 0.0;
//! for _ in 0..2000 {
//!     speed += 0.01 * (pid.update(3.0, speed) - speed);
//! }
//! assert!((speed - 3.0).abs() < 1e-9);
//! # Ok::<(), evenstep_control::Error>(())
//! ```
#![warn(missing_docs)]

mod error;
mod history;
mod kalman;
mod pid;
mod pll;

pub use error::Error;
pub use history::{History, Stored};
pub use kalman::{Dynamics, Fusion, Innovation, Kalman, Sample};
pub use pid::{AntiWindup, Pid};
pub use pll::Pll;

/// What the `evenstep` crate builds on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::kalman::{Job, Reprocessing};
    pub use crate::pid::law::{ControlLaw, Derivative, Limits, Memory, Scheme, Signals};
}

/// The angle between −π and π that points the same way.
fn wrapped(angle: f64) -> f64 {
    evenstep_core::internal::remainder(angle, std::f64::consts::TAU)
}

/// `later − earlier`, which may not fit a stamp.
fn elapsed<S: Into<i128>>(earlier: S, later: S) -> f64 {
    later.into().saturating_sub(earlier.into()) as f64
}
