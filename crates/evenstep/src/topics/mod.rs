//! What a model says of ROS 2's and PX4's messages, apart from its inputs: the files that hold and define
//! them (`files`), and its `[publish]` tables (`publish`).

mod files;
mod publish;

use evenstep_diagnostics::Result;
pub use files::{link_type, msg_files, open_robot_log};
pub use publish::Publications;

use crate::file::Cursor;

/// The topic that a live run's model time goes on.
pub const CLOCK: &str = "/clock";

/// A live topic's name, from the root: `imu/data` as `/imu/data`.
pub fn absolute_topic(at: &Cursor, name: &str) -> Result<String> {
    let relative = name.strip_prefix('/').unwrap_or(name);
    let is_word = |word: &str| {
        word.starts_with(|first: char| !first.is_ascii_digit())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    match relative.split('/').all(is_word) {
        true => Ok(format!("/{relative}")),
        false => Err(at.error(
            format!("a ROS 2 topic cannot be called `{name}`"),
            "join words of ASCII letters, digits and `_` with slashes, and start none with a digit",
        )),
    }
}
