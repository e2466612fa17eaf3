//! Reads an MCAP file from its start. It needs no index, which a killed program never writes.
//!
//! A finished file ends with MCAP's magic bytes. In such a file, a record that cannot be read is
//! damage, and an error. In any other it is a *torn tail*, where the writer was cut off, and
//! reading ends quietly before it.
//!
//! A record is an opcode, a length of 64 bits and a body. This file walks them itself, so that it can seek
//! past the messages that nobody wants, such as a camera's. The `mcap` crate parses the bodies.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::Path;

use evenstep_diagnostics::{Error, Result};
use mcap::records::{Record, op};

use super::chunk::{Chunk, ChunkFault, ChunkHeader, MAX_CHUNK_BYTES};
use super::contents::{Annex, ChannelInfo, Message, Schema};
use super::damaged;
use super::file::{McapFile, RECORD_HEADER_BYTES};
use super::parse::parse;
use crate::DataFile;

/// A message's fields before its data: its channel, its sequence number and two times.
const MESSAGE_HEADER_BYTES: usize = 22;

struct KnownChannel {
    record: mcap::records::Channel,
    /// `None` if it is not wanted.
    place: Option<usize>,
}

/// Its memory is bounded by the largest attachment and the limit on a chunk, whatever lengths the
/// file claims. Use one reader for either annexes or messages, since each passes over the other.
pub struct McapReader {
    file: McapFile,
    has_ended: bool,
    /// Whether it gives what it can of a chunk that is cut short, though no checksum then vouches for that.
    salvages: bool,
    /// The topics whose messages it gives. `None` is all.
    wanted: Option<Vec<String>>,
    /// Where the chunks start that the index shows to have none of those.
    needless_chunks: HashSet<u64>,
    /// The chunk whose records are being read from memory.
    chunk: Chunk,
    /// Or the end of one whose records are being read where they lie.
    chunk_end: Option<u64>,
    /// The body of the latest record.
    body: Vec<u8>,
    /// These two go by id.
    channels: BTreeMap<u16, KnownChannel>,
    schemas: HashMap<u16, Schema>,
}

fn unreadable(error: io::Error) -> Error {
    Error::input(
        format!("cannot read the log: {error}"),
        "give a file that `evenstep live --log` or a recorder wrote",
    )
}

impl McapReader {
    /// It gives all the messages of the chunks that are whole. It refuses a file that does not start as MCAP does.
    pub fn open(path: &Path) -> Result<McapReader> {
        McapReader::new(&DataFile::on_disk(path))
    }

    fn new(file: &DataFile) -> Result<McapReader> {
        Ok(McapReader {
            file: McapFile::new(file.open()?).map_err(unreadable)?,
            has_ended: false,
            salvages: false,
            wanted: None,
            needless_chunks: HashSet::new(),
            chunk: Chunk::default(),
            chunk_end: None,
            body: Vec::new(),
            channels: BTreeMap::new(),
            schemas: HashMap::new(),
        })
    }

    /// It gives the messages of some `topics`, right up to any cut.
    pub fn salvaging(file: &DataFile, topics: Vec<String>) -> Result<McapReader> {
        let mut reader =
            McapReader { salvages: true, wanted: Some(topics), ..McapReader::new(file)? };
        reader.file.drop_tail_of_zeros().map_err(unreadable)?;
        reader.read_summary().map_err(unreadable)?;
        Ok(reader)
    }

    /// From the file's summary if that has them, and otherwise from a pass over it all.
    pub fn channels(file: &DataFile) -> Result<Vec<ChannelInfo>> {
        let mut reader = McapReader::salvaging(file, Vec::new())?;
        if !reader.has_channels_and_schemas() {
            reader.next_message()?;
        }
        let info = |KnownChannel { record, .. }| ChannelInfo {
            schema: reader.schemas.get(&record.schema_id).cloned().unwrap_or_default(),
            topic: record.topic,
            encoding: record.message_encoding,
        };
        Ok(reader.channels.into_values().map(info).collect())
    }

    /// Whether its writer closed it.
    pub fn is_finished_file(&self) -> bool {
        self.file.is_finished
    }

    fn has_channels_and_schemas(&self) -> bool {
        let mut ids = self.channels.values().map(|channel| channel.record.schema_id);
        !self.channels.is_empty() && ids.all(|id| id == 0 || self.schemas.contains_key(&id))
    }

    /// The summary only saves time, so one that cannot be read is passed over.
    fn read_summary(&mut self) -> io::Result<()> {
        let start = self.file.position;
        let mut chunks = Vec::new();
        let has_summary = self.file.go_to_summary()?;
        while has_summary
            && let Some((opcode, length)) = self.file.record_header(self.file.length)?
            && length <= MAX_CHUNK_BYTES.min(self.file.left())
        {
            self.file.read(length, &mut self.body)?;
            match parse(opcode, &self.body) {
                Some(Record::ChunkIndex(index)) => {
                    let may_be_wanted = |id| {
                        self.channels.get(id).is_none_or(|it: &KnownChannel| it.place.is_some())
                    };
                    let mut ids = index.message_index_offsets.keys();
                    chunks.extend(
                        (ids.len() > 0 && !ids.any(may_be_wanted))
                            .then_some(index.chunk_start_offset),
                    );
                }
                _ => _ = self.learn(opcode),
            }
        }
        // A chunk also defines channels, so it is needless only if the summary has done that.
        if self.has_channels_and_schemas() {
            self.needless_chunks.extend(chunks);
        }
        self.file.go_to(start)
    }

    /// Takes in the latest record if it is a schema or a channel. False if it is one that cannot be read.
    fn learn(&mut self, opcode: u8) -> bool {
        match parse(opcode, &self.body) {
            Some(Record::Schema { header, data }) => {
                self.schemas.insert(
                    header.id,
                    Schema {
                        name: header.name,
                        encoding: header.encoding,
                        data: data.into_owned(),
                    },
                );
            }
            Some(Record::Channel(record)) => {
                let place = self
                    .wanted
                    .as_ref()
                    .map_or(Some(0), |topics| topics.iter().position(|it| *it == record.topic));
                self.channels.insert(record.id, KnownChannel { record, place });
            }
            _ => return ![op::SCHEMA, op::CHANNEL].contains(&opcode),
        }
        true
    }

    /// The next attachment or metadata record, up to the end of the data or the torn tail.
    pub fn next_annex(&mut self) -> Result<Option<Annex>> {
        while let Some((opcode, length)) = self.next_in_file()? {
            if ![op::ATTACHMENT, op::METADATA].contains(&opcode) {
                self.file.skip(length).map_err(unreadable)?;
                continue;
            }
            self.file.read(length, &mut self.body).map_err(unreadable)?;
            return match parse(opcode, &self.body) {
                Some(Record::Attachment { header, data, .. }) => Ok(Some(Annex::Attachment {
                    name: header.name,
                    media_type: header.media_type,
                    data: data.into_owned(),
                })),
                Some(Record::Metadata(record)) => {
                    Ok(Some(Annex::Metadata { name: record.name, entries: record.metadata }))
                }
                _ => self.end_at_bad_record(),
            };
        }
        Ok(None)
    }

    /// The next message in the file's order, up to the end of the data or the torn tail.
    pub fn next_message(&mut self) -> Result<Option<Message<'_>>> {
        while let Some(opcode) = self.next_needed()? {
            match opcode {
                op::MESSAGE if self.body.len() >= MESSAGE_HEADER_BYTES => {
                    return Ok(Some(self.message()));
                }
                op::MESSAGE => return self.end_at_bad_record(),
                _ if !self.learn(opcode) => return self.end_at_bad_record(),
                _ => {}
            }
        }
        Ok(None)
    }

    fn message(&self) -> Message<'_> {
        let (header, data) = self.body.split_at(MESSAGE_HEADER_BYTES);
        let time =
            |at: usize| u64::from_le_bytes(*header[at..].first_chunk().expect("it has both times"));
        let channel = &self.channels[&u16::from_le_bytes([header[0], header[1]])];
        Message {
            topic: &channel.record.topic,
            place: channel.place.expect("it is wanted"),
            sequence: u32::from_le_bytes([header[2], header[3], header[4], header[5]]),
            log_time: time(6),
            publish_time: time(14),
            data,
        }
    }

    /// Whether a record that starts so is a schema, a channel, or a message that is wanted or malformed.
    fn is_needed(channels: &BTreeMap<u16, KnownChannel>, opcode: u8, start: &[u8]) -> bool {
        match (opcode, start.first_chunk()) {
            (op::MESSAGE, Some(&id)) => {
                channels.get(&u16::from_le_bytes(id)).is_some_and(|it| it.place.is_some())
            }
            _ => [op::SCHEMA, op::CHANNEL, op::MESSAGE].contains(&opcode),
        }
    }

    /// Reads the body of the next such record, from a chunk or from the file, and gives its opcode.
    fn next_needed(&mut self) -> Result<Option<u8>> {
        loop {
            match self.chunk.next_record() {
                Ok(Some((opcode, body))) if McapReader::is_needed(&self.channels, opcode, body) => {
                    body.clone_into(&mut self.body);
                    return Ok(Some(opcode));
                }
                Ok(Some(_)) => continue,
                Ok(None) => {}
                Err(fault) => return self.end_at_bad_chunk(fault),
            }
            let Some((opcode, length)) = self.next_in_file()? else { return Ok(None) };
            if opcode == op::CHUNK && self.chunk_end.is_none() {
                if let Err(fault) = self.enter_chunk(length).map_err(unreadable)? {
                    return self.end_at_bad_chunk(fault);
                }
                continue;
            }
            let id_bytes = length.min(2);
            self.file.read(id_bytes, &mut self.body).map_err(unreadable)?;
            if McapReader::is_needed(&self.channels, opcode, &self.body) {
                self.file.append(length - id_bytes, &mut self.body).map_err(unreadable)?;
                return Ok(Some(opcode));
            }
            self.file.skip(length - id_bytes).map_err(unreadable)?;
        }
    }

    /// The file stands at the body of a chunk, which claims that `length`.
    fn enter_chunk(&mut self, length: u64) -> io::Result<std::result::Result<(), ChunkFault>> {
        let start = self.file.position;
        let is_whole = length <= self.file.left();
        let end = start + length.min(self.file.left());
        if self.needless_chunks.contains(&(start - RECORD_HEADER_BYTES)) {
            return self.file.go_to(end).map(Ok);
        }
        self.file.read((end - start).min(ChunkHeader::MAX_BYTES), &mut self.body)?;
        let header = match ChunkHeader::parse(&self.body, length) {
            Ok(header) => header,
            Err(fault) => return self.file.go_to(end).map(|()| Err(fault)),
        };
        let records = start + header.bytes;
        self.file.go_to(records)?;
        // Records that need neither unpacking nor a checksum are read where they lie.
        if header.is_plain()
            && (!is_whole || !header.has_checksum())
            && header.bytes + header.packed_bytes == length
        {
            self.chunk_end = Some(end);
            return Ok(Ok(()));
        }
        self.file.read(header.packed_bytes.min(end - records), &mut self.body)?;
        // That leaves out any fields that a later version of MCAP puts after the records.
        self.file.go_to(end)?;
        Ok(self.chunk.unpack(&header, &mut self.body, is_whole))
    }

    /// The opcode and the length of the next record, at whose body the file then stands. Only a chunk to
    /// salvage may claim more than the file has.
    fn next_in_file(&mut self) -> Result<Option<(u8, u64)>> {
        if self.has_ended {
            return Ok(None);
        }
        self.chunk_end.take_if(|end| *end == self.file.position);
        let end = self.chunk_end.unwrap_or(self.file.length);
        let Some((opcode, length)) = self.file.record_header(end).map_err(unreadable)? else {
            return self.end_at_bad_record();
        };
        let fits = length <= end - self.file.position;
        let is_salvaged = opcode == op::CHUNK
            && self.salvages
            && !self.file.is_finished
            && self.chunk_end.is_none();
        // Only an attachment may be larger than a chunk.
        if !(fits || is_salvaged) || (length > MAX_CHUNK_BYTES && opcode != op::ATTACHMENT) {
            return self.end_at_bad_record();
        }
        self.has_ended = opcode == op::DATA_END;
        Ok((!self.has_ended).then_some((opcode, length)))
    }

    fn end_at_bad_record<T>(&mut self) -> Result<Option<T>> {
        self.has_ended = true;
        self.chunk = Chunk::default();
        if self.file.is_finished { Err(self.damage()) } else { Ok(None) }
    }

    fn end_at_bad_chunk<T>(&mut self, fault: ChunkFault) -> Result<Option<T>> {
        let quiet_end = self.end_at_bad_record();
        let damage = self.damage();
        let place = format!("the chunk before byte {}", self.file.position);
        let help = "if the log is not damaged, `mcap compress` writes a copy that can be read";
        match fault {
            // A torn tail has nothing after it, but for the zeros that a power cut can leave.
            ChunkFault::Malformed if self.file.only_zeros_follow() => quiet_end,
            ChunkFault::Malformed => Err(damage),
            ChunkFault::TooLarge(bytes) => {
                let message =
                    format!("{place} unpacks to {bytes} bytes; the limit is {MAX_CHUNK_BYTES}");
                Err(Error::input(message, help))
            }
            ChunkFault::UnknownCompression(name) => {
                let message = format!("{place} is compressed with `{name}`, not zstd or lz4");
                Err(Error::input(message, "use another copy, or have its writer use one of those"))
            }
        }
    }

    fn damage(&self) -> Error {
        damaged(&format!("a record before byte {} cannot be read", self.file.position))
    }
}
