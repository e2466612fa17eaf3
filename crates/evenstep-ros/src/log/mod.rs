//! Files of messages: ROS 2 bags in MCAP or SQLite, and PX4's ULog.
//!
//! A [`RobotLog`] lists its topics. `mcap`, `sqlite` and `ulog` each read one format as a `stream` of
//! messages, and `folder` finds the files of a bag that is split. `samples` turns one topic, with a `clock`, into
//! the `rows` of a log, which `evenstep-data` then treats as a table's. `survey` is for `inspect`.

mod clock;
mod folder;
mod mcap;
mod rows;
mod samples;
mod sqlite;
mod stream;
mod survey;
mod topic;
mod ulog;

use std::io::Read;
use std::sync::OnceLock;

pub use clock::{Clock, EARLIEST_DATE};
use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result, counted, listed, printable};
pub use folder::{METADATA, files_of_bag};
pub use samples::{RowFilter, TopicLog, TopicSelection};
use stream::{CUT_SHORT, Message, MessageStream, Messages, Visit};
pub use survey::TopicSurvey;
pub use topic::Topic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Mcap,
    Sqlite,
    ULog,
}

impl Format {
    /// By the file's first bytes. `None` for any other file, or for one that cannot be read.
    pub fn of(file: &DataFile) -> Option<Format> {
        let mut start = Vec::new();
        file.open().ok()?.0.take(16).read_to_end(&mut start).ok()?;
        let signatures: [(&[u8], Format); 3] = [
            (b"\x89MCAP", Format::Mcap),
            (b"SQLite format 3\0", Format::Sqlite),
            (ulog::MAGIC, Format::ULog),
        ];
        signatures
            .into_iter()
            .find(|(signature, _)| start.starts_with(signature))
            .map(|(_, format)| format)
    }
}

/// A file of messages, or a bag's folder of them. It holds no open file.
#[derive(Debug)]
pub struct RobotLog {
    /// What messages call it.
    pub name: String,
    pub format: Format,
    /// In order of their names.
    pub topics: Vec<Topic>,
    /// In order of time.
    parts: Vec<Part>,
}

/// One file of a log.
#[derive(Debug)]
pub struct Part {
    file: DataFile,
    /// SQLite's, in which a recorder that was killed leaves its last messages.
    write_ahead_log: Option<DataFile>,
    /// A copy of both for SQLite to open, where it needs one.
    copy: OnceLock<Result<tempfile::TempDir>>,
}

impl Part {
    /// `beside` gives the file whose name is this one's with a suffix, if there is one.
    pub fn new(file: DataFile, beside: impl FnOnce(&str) -> Option<DataFile>) -> Part {
        let write_ahead_log =
            (Format::of(&file) == Some(Format::Sqlite)).then(|| beside("-wal")).flatten();
        Part { file, write_ahead_log, copy: OnceLock::new() }
    }
}

impl RobotLog {
    /// There is at least one of the `parts`.
    pub fn open(name: String, parts: Vec<Part>) -> Result<RobotLog> {
        let mut topics = Vec::<Topic>::new();
        let format = Format::of(&parts[0].file);
        for part @ Part { file, .. } in &parts {
            file.open()?;
            let own = match format.filter(|_| Format::of(file) == format) {
                Some(Format::Mcap) => mcap::topics(file),
                Some(Format::Sqlite) => sqlite::topics(part),
                Some(Format::ULog) => ulog::topics(file),
                // A recorder that is killed may leave its last file empty.
                None if file.open()?.1 == 0 && format.is_some() => continue,
                None if Format::of(file).is_some() => {
                    return Err(Error::input(
                        format!("{name} has files of several formats"),
                        "name the one to read",
                    ));
                }
                None => Err(Error::input(
                    "it is no ROS 2 bag or PX4 log",
                    "check that this is the right file",
                )),
            };
            topics.extend(own.map_err(|error| error.within(&file.name()))?);
        }
        // One topic may come in each file, and even with two types.
        let key = |topic: &Topic| (topic.name.clone(), topic.instance, topic.type_name.clone());
        topics.sort_by_cached_key(key);
        topics.dedup_by_key(|topic| key(topic));
        Ok(RobotLog { name, format: format.expect("the first file has one"), topics, parts })
    }

    /// Its format, in words for the user.
    pub fn description(&self) -> String {
        let format = match self.format {
            Format::Mcap => "MCAP",
            Format::Sqlite => "a ROS 2 bag in SQLite",
            Format::ULog => "a PX4 log",
        };
        match self.parts.len() {
            1 => format.to_owned(),
            count => format!("{format}, in {}", counted(count, "file")),
        }
    }

    /// With no name, it is the only one.
    pub fn find_topic(&self, name: Option<&str>, instance: u8) -> Result<&Topic> {
        let mut names = Vec::from_iter(self.topics.iter().map(|topic| topic.name.as_str()));
        names.dedup();
        let name = match (name, &names[..]) {
            (_, []) => {
                return Err(Error::input(
                    format!("{} has no topics", self.name),
                    "check that anything was recorded",
                ));
            }
            (Some(name), _) | (None, &[name]) => name,
            (None, _) => {
                let help = format!(
                    r#"add a line such as topic = "{}"; `evenstep inspect` lists them"#,
                    printable(names[0])
                );
                return Err(Error::input(
                    format!("{} has {}", self.name, counted(names.len(), "topic")),
                    help,
                ));
            }
        };
        // People leave out the first slash.
        let is_same = |own: &&&str| own.trim_start_matches('/') == name.trim_start_matches('/');
        let own = names.iter().find(|own| **own == name).or_else(|| names.iter().find(is_same));
        let name = own.ok_or_else(|| {
            // PX4's topics have a longer name in ROS 2.
            let last_word = |name: &str| name.rsplit('/').next().map(str::to_owned);
            let error = Error::unknown("topic", name, names.iter().copied()).within(&self.name);
            match names.iter().find(|own| last_word(own) == last_word(name)) {
                Some(near) => error.with_help(&format!("did you mean `{}`?", printable(near))),
                None => error,
            }
        })?;

        let namesakes = self.topics.iter().filter(|topic| topic.name == *name);
        match Vec::from_iter(namesakes.clone().filter(|topic| topic.instance == instance))[..] {
            [topic] => Ok(topic),
            [] => {
                let help = format!(
                    "its instances are numbered {}",
                    listed(namesakes.map(|topic| topic.instance.to_string()))
                );
                Err(Error::input(
                    format!("`{name}` of {} has no instance {instance}", self.name),
                    help,
                ))
            }
            ref several => {
                let types = listed(several.iter().map(|topic| printable(&topic.type_name)));
                let message = format!("`{name}` of {} has the types {types}", self.name);
                Err(Error::input(
                    message,
                    "record them as separate topics, or name one of the bag's files",
                ))
            }
        }
    }
}
