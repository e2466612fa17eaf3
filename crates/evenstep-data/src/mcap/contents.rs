//! What a reader finds in an MCAP file.

use std::collections::BTreeMap;

/// What a file holds beside its messages.
#[derive(Debug, PartialEq)]
pub enum Annex {
    /// A file.
    Attachment {
        /// The file's name.
        name: String,
        /// Such as `application/toml`.
        media_type: String,
        /// Its contents.
        data: Vec<u8>,
    },
    /// A record of text.
    Metadata {
        /// The record's name.
        name: String,
        /// Its keys and values.
        entries: BTreeMap<String, String>,
    },
}

/// One message, which borrows from its reader.
#[derive(Debug)]
pub struct Message<'a> {
    /// That of its channel.
    pub topic: &'a str,
    /// The topic's place among any that were asked for.
    pub place: usize,
    /// MCAP makes this optional, so a tool that rewrites a file may zero it or number it afresh.
    pub sequence: u32,
    /// Usually in nanoseconds, from a moment that the writer chose.
    pub log_time: u64,
    /// In the unit of `log_time`.
    pub publish_time: u64,
    /// In the encoding of its channel.
    pub data: &'a [u8],
}

/// What a file says of a channel.
#[derive(Debug)]
pub struct ChannelInfo {
    pub topic: String,
    /// That of its messages, such as `cdr`.
    pub encoding: String,
    /// It is empty if the channel has none.
    pub schema: Schema,
}

/// The type of a channel's messages.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub name: String,
    /// The language of its `data`, such as `ros2msg`.
    pub encoding: String,
    pub data: Vec<u8>,
}
