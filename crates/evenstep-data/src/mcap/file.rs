//! The bytes of an MCAP file, and the place that reading has reached.

use std::io::{self, BufReader, Read};

use mcap::MAGIC;

use crate::file::ReadSeek;

pub const RECORD_HEADER_BYTES: u64 = 9;
const MAGIC_BYTES: u64 = MAGIC.len() as u64;
/// The body of the last record: where the summary starts, where its own index does, and a checksum.
const FOOTER_BYTES: u64 = 20;
/// What a power cut leaves unwritten is whole sectors of a disk.
const SECTOR_BYTES: u64 = 512;

pub struct McapFile {
    bytes: BufReader<Box<dyn ReadSeek>>,
    pub length: u64,
    /// It never passes the length.
    pub position: u64,
    /// Whether it ends with the magic bytes.
    pub is_finished: bool,
}

impl McapFile {
    /// It stands at the first record.
    pub fn new((bytes, length): (Box<dyn ReadSeek>, u64)) -> io::Result<McapFile> {
        let mut file = McapFile {
            bytes: BufReader::with_capacity(1 << 15, bytes),
            length,
            position: 0,
            is_finished: false,
        };
        if length < MAGIC_BYTES || file.word_at(0)? != MAGIC {
            return Err(io::Error::other("it is not an MCAP file"));
        }
        file.is_finished = length > 2 * MAGIC_BYTES && file.word_at(length - MAGIC_BYTES)? == MAGIC;
        file.go_to(MAGIC_BYTES)?;
        Ok(file)
    }

    fn word_at(&mut self, position: u64) -> io::Result<[u8; 8]> {
        let mut word = [0; 8];
        self.go_to(position)?;
        self.bytes.read_exact(&mut word)?;
        self.position += 8;
        Ok(word)
    }

    pub fn left(&self) -> u64 {
        self.length - self.position
    }

    pub fn go_to(&mut self, position: u64) -> io::Result<()> {
        self.bytes.seek_relative(position as i64 - self.position as i64)?;
        self.position = position;
        Ok(())
    }

    pub fn skip(&mut self, count: u64) -> io::Result<()> {
        self.go_to(self.position + count)
    }

    /// The file must have so many bytes left.
    pub fn read(&mut self, count: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.resize(count as usize, 0);
        self.position += count;
        self.bytes.read_exact(buffer)
    }

    /// Likewise, but it keeps what the buffer has.
    pub fn append(&mut self, count: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        let start = buffer.len();
        buffer.resize(start + count as usize, 0);
        self.position += count;
        self.bytes.read_exact(&mut buffer[start..])
    }

    /// A record's opcode and the length of its body, if those lie before `end`.
    pub fn record_header(&mut self, end: u64) -> io::Result<Option<(u8, u64)>> {
        let mut header = [0; RECORD_HEADER_BYTES as usize];
        if end - self.position < RECORD_HEADER_BYTES {
            return Ok(None);
        }
        self.bytes.read_exact(&mut header)?;
        self.position += RECORD_HEADER_BYTES;
        let [opcode, length @ ..] = header;
        // No record has the opcode 0, but a power cut can leave a tail of zeros.
        Ok((opcode != 0).then_some((opcode, u64::from_le_bytes(length))))
    }

    /// Says whether the file has a summary.
    pub fn go_to_summary(&mut self) -> io::Result<bool> {
        let footer =
            self.length.checked_sub(MAGIC_BYTES + FOOTER_BYTES).filter(|_| self.is_finished);
        let Some(footer) = footer else { return Ok(false) };
        let start = u64::from_le_bytes(self.word_at(footer)?);
        let has_summary = (1..footer).contains(&start);
        self.go_to(if has_summary { start } else { footer })?;
        Ok(has_summary)
    }

    /// Shortens it by the zeros of a power cut, which would otherwise pass for the end of a message.
    pub fn drop_tail_of_zeros(&mut self) -> io::Result<()> {
        let position = self.position;
        let mut end = self.length;
        let mut piece = Vec::new();
        while piece.iter().all(|&byte| byte == 0) {
            let start = end.saturating_sub(64 * SECTOR_BYTES);
            self.go_to(start)?;
            self.read(end - start, &mut piece)?;
            // The magic bytes end this at the latest.
            end =
                start + piece.iter().rposition(|&byte| byte != 0).map_or(0, |last| last as u64 + 1);
        }
        if self.length - end >= SECTOR_BYTES {
            self.length = end.max(position);
        }
        self.go_to(position)
    }

    /// It can read no more after this.
    pub fn only_zeros_follow(&mut self) -> bool {
        // A recorder may have added more since it was opened.
        let left = self.left();
        (&mut self.bytes).take(left).bytes().all(|byte| byte.is_ok_and(|byte| byte == 0))
    }
}
