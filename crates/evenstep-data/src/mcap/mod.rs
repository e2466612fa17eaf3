//! [MCAP](https://mcap.dev/spec), the container of Evenstep's logs and of ROS 2 bags.
//!
//! This module moves attachments, metadata and messages in and out of a file, through the `mcap`
//! crate. What they mean is the caller's business. It adds what a recording needs beyond that
//! crate: a file that was cut short stays readable, a damaged one cannot exhaust memory, and a new
//! recording never destroys an earlier one.

mod chunk;
mod contents;
mod file;
mod parse;
mod read;
mod recording;
#[cfg(test)]
mod tests;
mod write;

pub use chunk::MAX_CHUNK_BYTES;
pub use contents::{Annex, ChannelInfo, Message, Schema};
use evenstep_diagnostics::Error;
pub use read::McapReader;
pub use recording::RecordingFile;
pub use write::{Channel, McapWriter};

/// The error for a log whose contents are wrong, as opposed to one that only ends early.
pub fn damaged(what: &str) -> Error {
    Error::input(
        format!("the log is damaged: {what}"),
        "use another copy, or save what is left with `mcap recover`",
    )
}
