//! Parses a record's body with the `mcap` crate, after checking the lengths that it takes on trust.
//!
//! That parser reserves as much memory as a string claims to need, up to 4 GB, before it finds that
//! the bytes are missing. It also panics on an attachment that has no room for its checksum.

use mcap::records::{Record, op};

/// `None` if the record is malformed, or of a kind that nothing here reads.
pub fn parse(opcode: u8, body: &[u8]) -> Option<Record<'_>> {
    let mut fields = Fields(body);
    match opcode {
        op::SCHEMA => {
            fields.skip(2)?; // Its id.
            fields.sized()?; // The name.
            fields.sized()?; // The encoding.
            fields.sized()?; // The data.
        }
        op::CHANNEL => {
            fields.skip(4)?; // The ids of the channel and its schema.
            fields.sized()?; // The topic.
            fields.sized()?; // The encoding.
            fields.map()?;
        }
        op::CHUNK_INDEX => {
            fields.skip(32)?; // Two times, and the chunk's place and length.
            fields.sized()?; // The places of its channels' indices.
            fields.skip(8)?; // Their length.
            fields.sized()?; // The compression.
        }
        op::ATTACHMENT => {
            fields.skip(16)?; // Two times.
            fields.sized()?; // The name.
            fields.sized()?; // The media type.
            fields.skip(12)?; // Room for the data's length and the checksum.
        }
        op::METADATA => {
            fields.sized()?; // The name.
            fields.map()?;
        }
        _ => return None,
    }
    mcap::parse_record(opcode, body).ok()
}

/// What is left of a body. Each method passes one field, or gives `None` if it does not fit.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn skip(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.skip(N)?.first_chunk().copied()
    }

    /// A string or a map, which follows its length in bytes.
    pub fn sized(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(self.array()?);
        self.skip(length as usize)
    }

    fn map(&mut self) -> Option<()> {
        let mut entries = Fields(self.sized()?);
        while !entries.0.is_empty() {
            entries.sized()?; // The key.
            entries.sized()?; // The value.
        }
        Some(())
    }
}
