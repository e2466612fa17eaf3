//! Inputs: signals that come from a log, or from a program as the run goes.
//!
//! | Module | Its job |
//! |---|---|
//! | `spec` | An input as plain data |
//! | `arrivals` | An input's samples, in the order in which they arrive |
//! | `feed` | One input in one run. It turns those samples into signals. |
//! | `lines` | Linear interpolation between samples |
//! | `watchdog` | The safe value of a signal that has gone silent |
//! | `unseen` | Counting the samples that fall between ticks |
//! | `playback` | All that a log will do, for exported C |

mod arrivals;
mod feed;
mod lines;
mod playback;
mod spec;
mod unseen;
mod watchdog;

pub use arrivals::PLL_OUTPUTS;
pub(crate) use arrivals::cursor_at;
pub use feed::{Feed, Slip};
pub use playback::{Arrival, Corner, Playback};
pub use spec::{InputSettings, InputSpec, PllSettings, Timeout};
