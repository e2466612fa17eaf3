//! The extended Kalman filter block.
//!
//! A filter queues samples as they arrive. When it is called, it puts them among its past events and
//! takes those again in order, as *jobs*: predictions and corrections. Each kind of job is one tape,
//! and the filters of several runs do their jobs together, in the lanes of a vector.
//!
//! | Module | Its job |
//! |---|---|
//! | `algebra` | One prediction and one correction, written over `Real`, with the Jacobian's zeros left out |
//! | `spec` | A filter as plain data |
//! | `recorder` | From a filter's equations to that |
//! | `history` | One run's samples and past events |
//! | `bank` | The kernels, and the loop that gives them the jobs of several runs |
//! | `loops` | What takes the place of the kernels, in a filter that is too large to record |

mod algebra;
mod bank;
mod history;
mod loops;
mod recorder;
mod spec;

pub(crate) use bank::FilterBank;
pub(crate) use history::FilterHistory;
pub use recorder::{FilterEquations, MeasurementEquations};
pub use spec::{FilterCells, FilterSettings, FilterSpec, Source, Tap};
