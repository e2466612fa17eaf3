//! What Evenstep says when something is wrong: errors that name the place and the remedy, spelling
//! suggestions, and numbers as people read them.
//!
//! This crate serves the `evenstep` crate, which exports [`Error`] and [`ErrorKind`]. The rest may
//! change in any release.

mod error;
mod excerpt;
mod spelling;
mod text;

pub use error::{Error, ErrorKind, Result};
pub use excerpt::line_number;
pub use spelling::nearest;
pub use text::{counted, elapsed, listed, printable, rounded};
