//! Robots' own data: ROS 2 bags and topics, and PX4 logs.
//!
//! | Module | Its job |
//! |---|---|
//! | `message` | Types of message, their definitions, and their fields as bytes |
//! | `log` | The files that hold messages, and one topic of those as a log of samples |
//! | `dds` | Live topics, with the feature `dds` |
//!
//! This crate serves the `evenstep` crate, and may change in any release.

#[cfg(feature = "dds")]
pub mod dds;
pub mod log;
pub mod message;
