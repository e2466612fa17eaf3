//! The messages of some topics, in the order of their files.

use std::io::Read;
use std::sync::Arc;

use evenstep_data::mcap::MAX_CHUNK_BYTES;
use evenstep_diagnostics::{Error, Result};

use super::{Format, Part, RobotLog, Topic, mcap, sqlite, ulog};

pub struct Message<'a> {
    /// Its place among the topics that were asked for.
    pub topic: usize,
    /// In nanoseconds. PX4's messages hold their own times, and have 0 here.
    pub log_time: i128,
    pub publish_time: i128,
    pub bytes: &'a [u8],
}

pub type Visit<'a> = &'a mut dyn FnMut(Message) -> Result<()>;

/// The messages of some topics of one file, in the file's order.
pub trait MessageStream: Send {
    /// Visits at most `count` more, and returns how many. That is fewer only at the end.
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize>;
    /// At the end, what was wrong with the file, as words that follow its name.
    fn flaw(&self) -> Option<String>;
}

pub const CUT_SHORT: &str = "was cut short, and is read up to the cut";

/// The messages of some topics, through one file after another.
pub struct Messages {
    log: Arc<RobotLog>,
    topics: Vec<Topic>,
    files_read: usize,
    stream: Option<Box<dyn MessageStream>>,
    /// On the files that have been read.
    pub notes: Vec<String>,
}

impl Messages {
    pub fn new(log: &Arc<RobotLog>, topics: Vec<Topic>) -> Messages {
        Messages { log: Arc::clone(log), topics, files_read: 0, stream: None, notes: Vec::new() }
    }

    /// As [`MessageStream::visit`].
    pub fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        let mut visited = 0;
        while let Some(part) = self.log.parts.get(self.files_read).filter(|_| visited < count) {
            let file = &part.file;
            let within = |error: Error| error.within(&file.name());
            let stream = match &mut self.stream {
                Some(stream) => stream,
                None if file.open()?.1 == 0 => {
                    self.notes.push(format!("{} is empty", file.name()));
                    self.files_read += 1;
                    continue;
                }
                none => {
                    none.insert(open_stream(self.log.format, part, &self.topics).map_err(within)?)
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

fn open_stream(format: Format, part: &Part, topics: &[Topic]) -> Result<Box<dyn MessageStream>> {
    Ok(match format {
        Format::Mcap => Box::new(Unpacking::new(mcap::McapStream::open(&part.file, topics)?)),
        Format::Sqlite => Box::new(Unpacking::new(sqlite::SqliteStream::open(part, topics)?)),
        Format::ULog => Box::new(ulog::ULogStream::open(&part.file, topics)?),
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
        self.stream.visit(count, &mut |message| {
            if !message.bytes.starts_with(ZSTANDARD) {
                return visit(message);
            }
            // One that is longer than a whole chunk may be is cut off, and then does not fit its type.
            self.unpacked.clear();
            let decoder = zstd::Decoder::with_buffer(message.bytes);
            decoder
                .and_then(|it| it.take(MAX_CHUNK_BYTES).read_to_end(&mut self.unpacked))
                .map_err(|error| {
                    Error::input(
                        format!("a message cannot be unpacked: {error}"),
                        "use another copy",
                    )
                })?;
            visit(Message { bytes: &self.unpacked, ..message })
        })
    }

    fn flaw(&self) -> Option<String> {
        self.stream.flaw()
    }
}
