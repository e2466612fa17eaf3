//! The parts of a report that need a model or its particles: the charts of a run, the animation of
//! a scene, the film of a drawing, and the report's file. [`evenstep_report`] does the drawing.

mod animation;
mod downsampling;
mod file;
mod film;
mod frames;
mod plot_charts;
mod run_charts;

pub use animation::{Animation, Pose};
pub use file::{note_sentence, title_of, write};
#[cfg(feature = "live")]
pub use film::drawing_json;
pub use run_charts::RunCharts;
