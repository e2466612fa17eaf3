//! The plant: what a method advances from one tick to the next.
//!
//! Equations can take a step in two ways, which have the same bits.
//!
//! - A *recorded* step is one tape, which runs in vector lanes. It takes *plain* steps: those with no
//!   event, no timed jump, no corner in an input and no hard solve. Its `guard` says when a step was not plain.
//! - A *scalar* step is a loop in Rust that calls a kernel for the rates. It takes any step, in one
//!   run. It also takes all the steps of a model that is too large to record.
//!
//! Particles step themselves. Where equations beside them have events, the same search cuts their steps.

mod breakpoints;
mod event_rows;
mod events;
mod factors;
mod flow;
mod followed;
mod follower;
mod guard;
mod integrator;
mod particles;
mod recorder;
mod scalar;
mod spec;
mod trail;
mod wired;

pub(crate) use event_rows::EventRows;
pub use event_rows::{EventRow, PlantCopy};
pub use events::first_memory;
pub(crate) use follower::{Follower, TakenSteps};
pub(crate) use integrator::Setup;
pub use particles::ParticleEventsSpec;
pub(crate) use particles::ParticlePlant;
pub use recorder::{PlantRecorder, PlantWiring};
pub(crate) use scalar::{ScalarStepper, Steps};
pub use spec::{
    EquationsSpec, EventRoutines, FollowedRoutines, FollowedSpec, JacobianShape, LinearSignal,
    PlantInput, ScalarRoutines, StepKernels, SubsystemSpec,
};
pub use wired::StepForm;
