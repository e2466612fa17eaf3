//! Files of messages: ROS 2 bags in MCAP or SQLite, and PX4's ULog.
//!
//! A [`RobotLog`] lists its topics. `mcap`, `sqlite` and `ulog` each read one format as a stream of
//! messages, and `folder` finds the files of a bag that is split. `samples` turns one topic's stream into
//! the rows of a log, which `evenstep-data` then treats as a table's. `survey` is for `inspect`.

mod folder;
mod mcap;
mod samples;
mod sqlite;
mod survey;
mod ulog;

use std::io::Read;
use std::sync::Arc;

use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result, counted, listed, printable};
pub use folder::{METADATA, files_of_bag};
pub use samples::{Clock, EARLIEST_DATE, RowFilter, TopicLog, TopicSelection};
pub use survey::TopicSurvey;

use crate::message::{Definitions, MessageType, MsgFile, Serialisation, type_of_schema};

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

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    /// A PX4 log has one for each sensor of a kind. Elsewhere it is 0.
    pub instance: u8,
    pub type_name: String,
    /// Or the name of one that cannot be read.
    serialisation: std::result::Result<Serialisation, String>,
    definition: Definition,
}

/// What a file says of a topic's type.
#[derive(Clone, Debug)]
enum Definition {
    Missing,
    /// In `.msg` or in IDL, with those of the types that it uses.
    Bundle(String),
    JsonSchema(String),
    /// Among those of the whole file.
    Shared(Arc<Definitions>),
}

impl Topic {
    /// Of a bag, whose `encoding` is that of the messages. `text` is a definition in that `language`.
    fn of_bag(
        name: String,
        type_name: String,
        encoding: &str,
        language: &str,
        text: String,
    ) -> Topic {
        let definition = match language {
            "ros2msg" | "ros2idl" if !text.is_empty() => Definition::Bundle(text),
            "jsonschema" => Definition::JsonSchema(text),
            _ => Definition::Missing,
        };
        let serialisation = match encoding {
            "cdr" => Ok(Serialisation::Cdr),
            "json" => Ok(Serialisation::Json),
            other => Err(printable(other)),
        };
        Topic { name, instance: 0, type_name, serialisation, definition }
    }

    fn is(&self, name: &str, instance: u8) -> bool {
        self.name == name && self.instance == instance
    }

    /// The `files` serve where it has no definition of its own, or one that cannot be read.
    fn message_type(&self, files: &[MsgFile]) -> Result<Arc<MessageType>> {
        let mut definitions = Definitions::default();
        match &self.definition {
            Definition::JsonSchema(schema) => return type_of_schema(&self.type_name, schema),
            Definition::Shared(all) => return all.link(&self.type_name),
            Definition::Bundle(text) => match definitions.add_bundle(&self.type_name, text) {
                Err(error) if files.is_empty() => return Err(error),
                _ => {}
            },
            Definition::Missing => {}
        }
        definitions.with_files(files).link(&self.type_name)
    }
}

struct Message<'a> {
    /// Its place among the topics that were asked for.
    topic: usize,
    /// In nanoseconds. PX4's messages hold their own times, and have 0 here.
    log_time: i128,
    publish_time: i128,
    bytes: &'a [u8],
}

type Visit<'a> = &'a mut dyn FnMut(Message) -> Result<()>;

/// The messages of some topics of one file, in the file's order.
trait MessageStream: Send {
    /// Visits at most `count` more, and returns how many. That is fewer only at the end.
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize>;
    /// At the end, what was wrong with the file, as words that follow its name.
    fn flaw(&self) -> Option<String>;
}

const CUT_SHORT: &str = "was cut short, and is read up to the cut";

/// A file of messages, or a bag's folder of them. It holds no open file.
#[derive(Debug)]
pub struct RobotLog {
    /// What messages call it.
    pub name: String,
    pub format: Format,
    /// In order of their names.
    pub topics: Vec<Topic>,
    /// In order of time.
    files: Vec<DataFile>,
}

impl RobotLog {
    /// There is at least one of the `files`.
    pub fn open(name: String, files: Vec<DataFile>) -> Result<RobotLog> {
        let mut topics = Vec::<Topic>::new();
        let format = Format::of(&files[0]);
        for file in &files {
            file.open()?;
            let own = match format.filter(|_| Format::of(file) == format) {
                Some(Format::Mcap) => mcap::topics(file),
                Some(Format::Sqlite) => sqlite::topics(file),
                Some(Format::ULog) => ulog::topics(file),
                // A recorder that is killed may leave its last file empty.
                None if file.open()?.1 == 0 && files.len() > 1 && format.is_some() => continue,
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
        Ok(RobotLog { name, format: format.expect("the first file has one"), topics, files })
    }

    /// Its format, in words for the user.
    pub fn description(&self) -> String {
        let format = match self.format {
            Format::Mcap => "MCAP",
            Format::Sqlite => "a ROS 2 bag in SQLite",
            Format::ULog => "a PX4 log",
        };
        match self.files.len() {
            1 => format.to_owned(),
            count => format!("{format}, in {}", counted(count, "file")),
        }
    }

    /// With no name, it is the only one, or the signals of Evenstep's own log.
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
            (None, _) if names.contains(&"/signals") && names.contains(&"/hashes") => "/signals",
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
            Error::unknown("topic", name, names.iter().copied()).within(&self.name)
        })?;

        let namesakes = self.topics.iter().filter(|topic| topic.name == *name);
        match Vec::from_iter(namesakes.clone().filter(|topic| topic.instance == instance))[..] {
            [topic] => Ok(topic),
            [] => {
                let help =
                    format!("it has {}", listed(namesakes.map(|topic| topic.instance.to_string())));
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

/// The messages of some topics, through one file after another.
struct Messages {
    log: Arc<RobotLog>,
    topics: Vec<Topic>,
    files_read: usize,
    stream: Option<Box<dyn MessageStream>>,
    /// On the files that have been read.
    notes: Vec<String>,
}

impl Messages {
    fn new(log: &Arc<RobotLog>, topics: Vec<Topic>) -> Messages {
        Messages { log: Arc::clone(log), topics, files_read: 0, stream: None, notes: Vec::new() }
    }

    /// As [`MessageStream::visit`].
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        let mut visited = 0;
        while let Some(file) = self.log.files.get(self.files_read).filter(|_| visited < count) {
            let within = |error: Error| error.within(&file.name());
            let stream = match &mut self.stream {
                Some(stream) => stream,
                None if file.open()?.1 == 0 => {
                    self.notes.push(format!("{} is empty", file.name()));
                    self.files_read += 1;
                    continue;
                }
                none => {
                    none.insert(open_stream(self.log.format, file, &self.topics).map_err(within)?)
                }
            };
            visited += stream.visit(count - visited, visit).map_err(within)?;
            if visited < count {
                self.notes.extend(stream.flaw().map(|flaw| format!("{} {flaw}", file.name())));
                self.stream = None;
                self.files_read += 1;
            }
        }
        Ok(visited)
    }
}

fn open_stream(
    format: Format,
    file: &DataFile,
    topics: &[Topic],
) -> Result<Box<dyn MessageStream>> {
    Ok(match format {
        Format::Mcap => Box::new(Unpacking::new(mcap::McapStream::open(file, topics)?)),
        Format::Sqlite => Box::new(Unpacking::new(sqlite::SqliteStream::open(file, topics)?)),
        Format::ULog => Box::new(ulog::ULogStream::open(file, topics)?),
    })
}

/// A bag's stream, whose messages rosbag2 may have packed one by one with Zstandard.
struct Unpacking<S> {
    stream: S,
    unpacked: Vec<u8>,
}

impl<S> Unpacking<S> {
    fn new(stream: S) -> Unpacking<S> {
        Unpacking { stream, unpacked: Vec::new() }
    }
}

impl<S: MessageStream> MessageStream for Unpacking<S> {
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        // Neither CDR nor JSON can start so.
        const ZSTANDARD: &[u8] = b"\x28\xb5\x2f\xfd";
        const MAX_BYTES: u64 = 256_000_000;
        self.stream.visit(count, &mut |message| {
            if !message.bytes.starts_with(ZSTANDARD) {
                return visit(message);
            }
            self.unpacked.clear();
            let decoder = zstd::Decoder::with_buffer(message.bytes);
            decoder.and_then(|it| it.take(MAX_BYTES).read_to_end(&mut self.unpacked)).map_err(
                |error| {
                    Error::input(
                        format!("a message cannot be unpacked: {error}"),
                        "use another copy",
                    )
                },
            )?;
            visit(Message { bytes: &self.unpacked, ..message })
        })
    }

    fn flaw(&self) -> Option<String> {
        self.stream.flaw()
    }
}
