//! Writing rows and frames to files and streams, in constant memory.
//!
//! A command first takes a [`Claim`] on each of its files, which keeps other commands away. It then
//! writes each in one of two ways:
//!
//! - A [`Sink`] writes a run's text in place, so that what was computed survives a kill or a full
//!   disk. A checkpoint keeps a [`Mark`] of it, by which a resumed run finds where to go on.
//! - A [`Replacement`] is written beside its place and renamed into it, so that the file is either
//!   whole or as it was. A [`TableWriter`] writes through one.

mod aside;
mod claim;
mod destination;
mod error;
mod format;
mod frames;
mod mark;
#[cfg(feature = "parquet")]
mod parquet;
mod paths;
mod read_back;
mod replacement;
mod sink;
mod table;

pub use aside::move_aside;
pub use claim::Claim;
pub use destination::Destination;
pub use error::write_error;
pub use format::{Format, TABLE_EXTENSIONS, extension_of, is_parquet};
pub use frames::{FRAME_COLUMNS, Frame, SPIN_COLUMNS};
pub use mark::{Mark, Resumption};
pub use paths::{check_writable, holds_data, is_same_file, refuse_among};
pub use read_back::read_back;
pub use replacement::{Replacement, temporary_beside};
pub use sink::Sink;
pub use table::{Layout, TableWriter};
