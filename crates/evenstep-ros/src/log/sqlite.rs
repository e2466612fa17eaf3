//! Bags in SQLite, as rosbag2 lays them out. Those from before ROS 2 Iron carry no definitions.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use evenstep_data::DataFile;
use evenstep_diagnostics::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row};

use super::{Message, MessageStream, Part, Topic, Visit};

/// Where SQLite's header has the size of a page, in 16 bits. 1 stands for 65,536.
const PAGE_SIZE_AT: usize = 16;

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::input(
        format!("it cannot be read as a ROS 2 bag: {error}"),
        "check that it was recorded and copied whole",
    )
}

/// Where SQLite can open a part of a bag.
///
/// It needs a file on disk, and makes others beside one that has a write-ahead log. It would also fill a page that
/// is cut short with zeros, and take them for data. In those cases it gets a copy.
fn place_of(part: &Part) -> Result<PathBuf> {
    const COPY: &str = "bag.db3";
    let (mut bytes, length) = part.file.open()?;
    let mut header = [0; PAGE_SIZE_AT + 2];
    bytes.read_exact(&mut header).map_err(unreadable)?;
    let page = match u16::from_be_bytes([header[PAGE_SIZE_AT], header[PAGE_SIZE_AT + 1]]) {
        0 | 1 => 1 << 16,
        size => u64::from(size),
    };
    if let (Some(origin), 0, None) = (&part.file.origin, length % page, &part.write_ahead_log) {
        return Ok(origin.clone());
    }
    let folder = part.copy.get_or_init(|| {
        let no_room = |error| {
            Error::input(
                format!("cannot make a copy of it: {error}"),
                "make room for temporary files",
            )
        };
        let folder = tempfile::tempdir().map_err(no_room)?;
        let copy = |file: &DataFile, length: u64, name: &str| {
            let mut bytes = file.open()?.0.take(length);
            File::create(folder.path().join(name))
                .and_then(|mut to| io::copy(&mut bytes, &mut to))
                .map_err(no_room)
        };
        copy(&part.file, length - length % page, COPY)?;
        part.write_ahead_log
            .as_ref()
            .map(|log| copy(log, u64::MAX, &format!("{COPY}-wal")))
            .transpose()?;
        Ok(folder)
    });
    Ok(folder.as_ref().map_err(Error::clone)?.path().join(COPY))
}

struct Database {
    connection: Connection,
}

impl Database {
    fn open(part: &Part) -> Result<Database> {
        // `immutable` keeps SQLite from making files beside the bag, and from reading a write-ahead log.
        let mode = if part.write_ahead_log.is_some() { "mode=ro" } else { "immutable=1" };
        let path = place_of(part)?;
        let uri = format!(
            "file:{}?{mode}",
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        );
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri, flags).map_err(unreadable)?;
        // Otherwise SQLite refuses a file that is shorter than its header says.
        connection.pragma_update(None, "writable_schema", true).map_err(unreadable)?;
        let database = Database { connection };
        // A view in the place of a table could run for ever.
        match ["topics", "messages"]
            .into_iter()
            .try_fold(true, |all, it| database.has_table(it).map(|has| all && has))
        {
            Ok(true) => Ok(database),
            Ok(false) => {
                Err(Error::input("it is a database, and no ROS 2 bag", "export its table as CSV"))
            }
            Err(error) => Err(unreadable(error)),
        }
    }

    fn has_table(&self, name: &str) -> rusqlite::Result<bool> {
        let query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1";
        Ok(self.connection.query_row(query, [name], |_| Ok(())).optional()?.is_some())
    }

    /// Each with its id.
    fn topics(&self) -> rusqlite::Result<Vec<(i64, Topic)>> {
        let has_definitions = self.has_table("message_definitions")?;
        let definition = |type_name: &str| {
            let query = "SELECT encoding, encoded_message_definition FROM message_definitions WHERE topic_type = ?1";
            self.connection
                .query_row(query, [type_name], |row| Ok((row.get(0)?, row.get(1)?)))
                .optional()
        };
        let topic = |row: &Row| {
            let type_name: String = row.get("type")?;
            let encoding: String = row.get("serialization_format")?;
            let found = if has_definitions { definition(&type_name)? } else { None };
            let (language, text): (String, String) = found.unwrap_or_default();
            Ok((
                row.get("id")?,
                Topic::of_bag(row.get("name")?, type_name, &encoding, &language, text),
            ))
        };
        self.connection.prepare("SELECT * FROM topics")?.query_map([], topic)?.collect()
    }
}

pub fn topics(part: &Part) -> Result<Vec<Topic>> {
    let topics = Database::open(part)?.topics().map_err(unreadable)?;
    Ok(topics.into_iter().map(|(_, topic)| topic).collect())
}

pub struct SqliteStream {
    database: Database,
    query: String,
    /// By the id of a topic, its place among those that were asked for.
    places: BTreeMap<i64, usize>,
    last_id: i64,
    is_corrupt: bool,
}

impl SqliteStream {
    pub fn open(part: &Part, wanted: &[Topic]) -> Result<SqliteStream> {
        let database = Database::open(part)?;
        let place = |(id, own): (i64, Topic)| {
            Some((id, wanted.iter().position(|topic| topic.name == own.name)?))
        };
        let places: BTreeMap<_, _> =
            database.topics().map_err(unreadable)?.into_iter().filter_map(place).collect();
        let ids = Vec::from_iter(places.keys().map(i64::to_string)).join(", ");
        let query = format!(
            "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ?1 AND topic_id IN ({ids}) ORDER BY id LIMIT ?2"
        );
        Ok(SqliteStream { database, query, places, last_id: i64::MIN, is_corrupt: false })
    }
}

/// A row of the table `messages`.
struct StoredMessage<'r> {
    id: i64,
    topic_id: i64,
    timestamp: i64,
    data: &'r [u8],
}

impl<'r> StoredMessage<'r> {
    fn of(row: &'r Row) -> rusqlite::Result<StoredMessage<'r>> {
        Ok(StoredMessage {
            id: row.get(0)?,
            topic_id: row.get(1)?,
            timestamp: row.get(2)?,
            data: row.get_ref(3)?.as_blob()?,
        })
    }
}

impl MessageStream for SqliteStream {
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        let mut statement = self.database.connection.prepare(&self.query).map_err(unreadable)?;
        let mut rows = statement.query([self.last_id, count as i64]).map_err(unreadable)?;
        let mut visited = 0;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(visited),
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => {
                    self.is_corrupt = true;
                    return Ok(visited);
                }
                Err(error) => return Err(unreadable(error)),
            };
            let stored = StoredMessage::of(row).map_err(unreadable)?;
            self.last_id = stored.id;
            let topic = *self
                .places
                .get(&stored.topic_id)
                .ok_or_else(|| unreadable("a message has no topic"))?;
            let log_time = stored.timestamp.into();
            visit(Message { topic, log_time, publish_time: log_time, bytes: stored.data })?;
            visited += 1;
        }
    }

    fn flaw(&self) -> Option<String> {
        self.is_corrupt
            .then(|| "was cut short or is damaged, and is read up to that place".to_owned())
    }
}
