//! Numbers that sum up a run, computed as it steps.
//!
//! Each metric has a [`Tally`] in cells, which is kept in one of three ways:
//!
//! - A *followed* metric counts the motion through each step, with `quadrature`. For a plain step that
//!   is part of the step's tape. After any other, the plant's `follower` counts each piece of it.
//! - A *sampled* metric counts every tick, on the tape of the schedule.
//! - One that counts at a log's own stamps has a scorer, which interpolates between two ticks.

mod quadrature;
mod scorer;
mod settling;
mod tally;

pub use quadrature::FollowedMetric;
pub(crate) use quadrature::{Moment, Motion, Quadrature};
pub(crate) use scorer::Scorer;
pub use scorer::{Keeping, Scored, ScorerSpec};
pub use tally::{Kind, Observation, Tally};

#[derive(Clone, Debug)]
pub struct MetricSpec {
    /// For notes.
    pub name: String,
    pub kind: Kind,
    /// The first cell of its tally.
    pub tally: usize,
    /// The time after which nothing counts. It may be infinite.
    pub end: f64,
}
