//! The records inside one chunk, which may be compressed with zstd or lz4.

use std::io::Read;

use evenstep_diagnostics::printable;
use flate2::Crc;

use super::parse::Fields;

/// The limit on a chunk, packed or unpacked. Tools write chunks of 1 to 4 MB.
pub const MAX_CHUNK_BYTES: u64 = 256_000_000;

/// Why a chunk cannot be read.
pub enum ChunkFault {
    Malformed,
    /// It claims to unpack to so many bytes.
    TooLarge(u64),
    UnknownCompression(String),
}

#[derive(PartialEq)]
enum Compression {
    None,
    Zstd,
    Lz4,
}

/// A chunk's fields before its records.
pub struct ChunkHeader {
    /// Its own length.
    pub bytes: u64,
    pub packed_bytes: u64,
    unpacked_bytes: u64,
    /// CRC-32 of the unpacked records, or 0.
    checksum: u32,
    compression: Compression,
}

impl ChunkHeader {
    /// With a long name for the compression.
    pub const MAX_BYTES: u64 = 128;

    /// `start` is that of a chunk's body, which has that `length` in all.
    pub fn parse(start: &[u8], length: u64) -> Result<ChunkHeader, ChunkFault> {
        use ChunkFault::Malformed;

        let mut fields = Fields(start);
        fields.skip(16).ok_or(Malformed)?; // Two times.
        let unpacked_bytes = u64::from_le_bytes(fields.array().ok_or(Malformed)?);
        let checksum = u32::from_le_bytes(fields.array().ok_or(Malformed)?);
        let name = fields.sized().ok_or(Malformed)?;
        let packed_bytes = u64::from_le_bytes(fields.array().ok_or(Malformed)?);
        let bytes = (start.len() - fields.0.len()) as u64;

        let compression = match name {
            b"" if unpacked_bytes != packed_bytes => return Err(Malformed),
            b"" => Compression::None,
            b"zstd" => Compression::Zstd,
            b"lz4" => Compression::Lz4,
            other => {
                let name = printable(&String::from_utf8_lossy(other));
                return Err(ChunkFault::UnknownCompression(name));
            }
        };
        if packed_bytes > length - bytes {
            return Err(Malformed);
        }
        if unpacked_bytes > MAX_CHUNK_BYTES {
            return Err(ChunkFault::TooLarge(unpacked_bytes));
        }
        Ok(ChunkHeader { bytes, packed_bytes, unpacked_bytes, checksum, compression })
    }

    pub fn is_plain(&self) -> bool {
        self.compression == Compression::None
    }

    pub fn has_checksum(&self) -> bool {
        self.checksum != 0
    }
}

/// By default it has no records.
#[derive(Default)]
pub struct Chunk {
    records: Vec<u8>,
    position: usize,
}

impl Chunk {
    /// Takes the records from their `packed` bytes, which it may use up. Its memory grows with what they
    /// really hold. If the chunk `is_whole` and its checksum is wrong, it gives no record at all.
    pub fn unpack(
        &mut self,
        header: &ChunkHeader,
        packed: &mut Vec<u8>,
        is_whole: bool,
    ) -> Result<(), ChunkFault> {
        self.records.clear();
        self.position = 0;
        let mut fill = |decoder: &mut dyn Read| {
            decoder.take(header.unpacked_bytes).read_to_end(&mut self.records).is_ok()
        };
        let is_unpacked = match header.compression {
            Compression::Zstd => {
                zstd::Decoder::with_buffer(&packed[..]).is_ok_and(|mut it| fill(&mut it))
            }
            Compression::Lz4 => lz4::Decoder::new(&packed[..]).is_ok_and(|mut it| fill(&mut it)),
            Compression::None => {
                std::mem::swap(&mut self.records, packed);
                true
            }
        };
        let has_its_checksum = || {
            let mut checksum = Crc::new();
            checksum.update(&self.records);
            checksum.sum() == header.checksum
        };
        let is_complete = is_unpacked && self.records.len() as u64 == header.unpacked_bytes;
        match !is_whole || (is_complete && (!header.has_checksum() || has_its_checksum())) {
            true => Ok(()),
            false => Err(ChunkFault::Malformed),
        }
    }

    /// The opcode and the body of the next record.
    pub fn next_record(&mut self) -> Result<Option<(u8, &[u8])>, ChunkFault> {
        let mut fields = Fields(&self.records[self.position..]);
        let Some([opcode]) = fields.array() else { return Ok(None) };
        let length =
            fields.array().and_then(|length| usize::try_from(u64::from_le_bytes(length)).ok());
        // No record has the opcode 0.
        let body = length.and_then(|length| fields.skip(length)).filter(|_| opcode != 0);
        self.position = self.records.len() - fields.0.len();
        Ok(Some((opcode, body.ok_or(ChunkFault::Malformed)?)))
    }
}
