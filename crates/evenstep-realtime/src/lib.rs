//! Fixed steps against the wall clock, whatever is being stepped.
//!
//! An [`Accumulator`] tells a loop with frames of any length how many steps are due, and how far to
//! blend the last two states when it draws.
//!
//! ```
//! use evenstep_realtime::Accumulator;
//! use std::time::Duration;
//!
//! let mut accumulator = Accumulator::new("10 ms".parse()?, 5)?;
//! let frame = accumulator.advance(Duration::from_millis(57));
//! assert_eq!((frame.steps, frame.blend, frame.dropped), (5, 0.7, 0.0));
//! # Ok::<(), evenstep_realtime::TimeError>(())
//! ```
#![warn(missing_docs)]

mod accumulator;
mod fraction;
#[allow(missing_docs)]
mod histogram;
mod locking;
#[allow(missing_docs)]
mod pacer;
#[allow(missing_docs)]
mod refusal;
mod system;
#[allow(missing_docs)]
mod tuning;

pub use accumulator::{Accumulator, Frame};
pub use evenstep_core::{Time, TimeError};

/// What the other Evenstep crates build on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::histogram::Histogram;
    pub use crate::pacer::{Pacer, Wake, WallClock};
    pub use crate::refusal::Refusal;
    pub use crate::system::{Monotonic, SystemThread};
    pub use crate::tuning::Tuning;
}
