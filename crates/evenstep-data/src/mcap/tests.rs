use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};

use evenstep_diagnostics::Result;
use mcap::records::{MessageHeader, op};
use mcap::{Compression, MAGIC, WriteOptions};
use tempfile::NamedTempFile;

use crate::mcap::{Annex, McapReader, McapWriter};

const COMPRESSIONS: [Option<Compression>; 3] =
    [None, Some(Compression::Zstd), Some(Compression::Lz4)];
const CHUNKS: u8 = 3;
const MESSAGES_IN_CHUNK: u8 = 4;
/// Where a chunk's fields start, counted from its opcode.
const UNPACKED_SIZE_AT: usize = 25;
const COMPRESSION_AT: usize = 41;

/// A finished file, as another tool might write it. Each message repeats its own number.
fn sample(compression: Option<Compression>, has_checksums: bool) -> Vec<u8> {
    let options = WriteOptions::new().compression(compression).calculate_chunk_crcs(has_checksums);
    let mut writer = options.create(Cursor::new(Vec::new())).unwrap();
    writer.start_attachment(2, attachment_header()).unwrap();
    writer.put_attachment_bytes(b"hi").unwrap();
    writer.finish_attachment().unwrap();
    let entries = BTreeMap::from([("key".to_owned(), "value".to_owned())]);
    let channel_id = writer.add_channel(0, "/numbers", "", &entries).unwrap();
    for number in 0..CHUNKS * MESSAGES_IN_CHUNK {
        let header = MessageHeader { channel_id, sequence: 0, log_time: 0, publish_time: 0 };
        writer.write_to_known_channel(&header, &[number; 20]).unwrap();
        if (number + 1) % MESSAGES_IN_CHUNK == 0 {
            writer.flush().unwrap();
        }
    }
    let metadata = mcap::records::Metadata { name: "last".to_owned(), metadata: entries };
    writer.write_metadata(&metadata).unwrap();
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

fn attachment_header() -> mcap::records::AttachmentHeader {
    mcap::records::AttachmentHeader {
        log_time: 0,
        create_time: 0,
        name: "a.txt".to_owned(),
        media_type: "text/plain".to_owned(),
    }
}

fn open(bytes: &[u8]) -> Result<McapReader> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    McapReader::open(file.path())
}

fn numbers(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut reader = open(bytes)?;
    let mut numbers = Vec::new();
    while let Some(message) = reader.next_message()? {
        numbers.extend(message.data.first());
    }
    Ok(numbers)
}

fn annexes(bytes: &[u8]) -> Result<Vec<Annex>> {
    let mut reader = open(bytes)?;
    std::iter::from_fn(|| reader.next_annex().transpose()).collect()
}

/// The range of bytes of each chunk record.
fn chunks(bytes: &[u8]) -> Vec<std::ops::Range<usize>> {
    let mut chunks = Vec::new();
    let mut start = MAGIC.len();
    while bytes[start] != op::DATA_END {
        let length = u64::from_le_bytes(*bytes[start + 1..].first_chunk().unwrap());
        let end = start + 9 + length as usize;
        chunks.extend((bytes[start] == op::CHUNK).then_some(start..end));
        start = end;
    }
    chunks
}

fn first_chunks(count: usize) -> Vec<u8> {
    Vec::from_iter(0..count as u8 * MESSAGES_IN_CHUNK)
}

#[test]
fn what_is_written_reads_back() {
    let mut bytes = Vec::new();
    let entries = BTreeMap::from([("key".to_owned(), "value".to_owned())]);
    let mut writer = McapWriter::new(&mut bytes, "test").unwrap();
    writer.attach("a.txt", "text/plain", b"hi").unwrap();
    writer.add_metadata("notes", entries.clone()).unwrap();
    let channels = ["/a", "/b"].map(|topic| writer.add_json_channel(topic, "any", "{}").unwrap());
    for log_time in 0..3 {
        writer.write(channels[log_time as usize % 2], 7, log_time, b"{}").unwrap();
    }
    writer.finish().unwrap();

    let attachment = Annex::Attachment {
        name: "a.txt".to_owned(),
        media_type: "text/plain".to_owned(),
        data: b"hi".to_vec(),
    };
    let metadata = Annex::Metadata { name: "notes".to_owned(), entries };
    assert_eq!(annexes(&bytes).unwrap(), [attachment, metadata]);
    let mut reader = open(&bytes).unwrap();
    for expected in [("/a", 7, 0), ("/b", 7, 1), ("/a", 7, 2)] {
        let message = reader.next_message().unwrap().unwrap();
        assert_eq!((message.topic, message.sequence, message.log_time), expected);
        assert_eq!(message.data, b"{}");
    }
    assert!(reader.next_message().unwrap().is_none());
    assert_eq!(bytes[chunks(&bytes)[0].start + COMPRESSION_AT - 4..][..4], [0; 4], "uncompressed");
}

#[test]
fn a_full_disk_fails_every_later_write_with_its_own_error() {
    let mut disk = [0; 100];
    let mut writer = McapWriter::new(&mut disk[..], "test").unwrap();
    let channel = writer.add_json_channel("/a", "any", "{}").unwrap();
    let outcomes = [writer.flush(), writer.write(channel, 0, 0, b"{}"), writer.finish()];
    assert_eq!(outcomes.map(|outcome| outcome.unwrap_err().kind()), [io::ErrorKind::WriteZero; 3]);
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_chunks_in_any_compression() {
    for compression in COMPRESSIONS {
        let bytes = sample(compression, true);
        let chunks = chunks(&bytes);
        assert_eq!(chunks.len(), usize::from(CHUNKS));
        for length in MAGIC.len()..=bytes.len() {
            let whole = chunks.iter().filter(|chunk| chunk.end <= length).count();
            assert_eq!(numbers(&bytes[..length]).unwrap(), first_chunks(whole), "{length}");
            assert!(annexes(&bytes[..length]).is_ok());
        }
    }
}

#[test]
fn a_tail_of_zeros_is_torn() {
    let bytes = sample(None, true);
    let torn = [&bytes[..chunks(&bytes)[1].end], &[0; 4096]].concat();
    assert_eq!(numbers(&torn).unwrap(), first_chunks(2));
}

#[test]
fn a_bad_chunk_is_damage_unless_it_is_the_last_thing_in_the_file() {
    for compression in COMPRESSIONS {
        let mut bytes = sample(compression, true);
        let chunks = chunks(&bytes);
        bytes[chunks[1].start + COMPRESSION_AT + 30] ^= 1;
        assert_eq!(numbers(&bytes[..chunks[1].end]).unwrap(), first_chunks(1));
        for length in [chunks[2].end, bytes.len()] {
            let expected = format!(
                "the log is damaged: a record before byte {} cannot be read",
                chunks[1].end
            );
            assert_eq!(numbers(&bytes[..length]).unwrap_err().message(), expected);
        }
    }
}

#[test]
fn a_chunk_that_is_too_large_or_strangely_compressed_is_named() {
    let whole = sample(Some(Compression::Zstd), true);
    let start = chunks(&whole)[0].start;
    let refusal = |at: usize, replacement: &[u8]| {
        let mut bytes = whole.clone();
        bytes[start + at..][..replacement.len()].copy_from_slice(replacement);
        numbers(&bytes).unwrap_err().message().to_owned()
    };
    let too_large = refusal(UNPACKED_SIZE_AT, &256_000_001_u64.to_le_bytes());
    assert!(too_large.contains("unpacks to 256000001 bytes; the limit is 256000000"));
    assert!(refusal(COMPRESSION_AT, b"gzip").contains("compressed with `gzip`"));
}

#[test]
fn no_length_that_a_file_claims_causes_a_panic_or_a_large_allocation() {
    // Without checksums, the lengths inside chunks are reached too.
    for compression in COMPRESSIONS {
        let whole = sample(compression, false);
        let size_fields = Vec::from_iter(
            chunks(&whole)
                .into_iter()
                .map(|chunk| chunk.start + UNPACKED_SIZE_AT..chunk.start + UNPACKED_SIZE_AT + 4),
        );
        let mut refused = 0;
        for at in MAGIC.len()..whole.len() - MAGIC.len() {
            for byte in [0, whole[at].wrapping_sub(3), whole[at].wrapping_add(9), 0xff] {
                let mut bytes = whole.clone();
                bytes[at] = byte;
                let used = allocation_counter::measure(|| {
                    refused += usize::from(numbers(&bytes).is_err() | annexes(&bytes).is_err());
                });
                // A compressed chunk is given the room that it claims, up to the limit.
                let is_size = size_fields.iter().any(|field| field.contains(&at));
                let allowed = if is_size && compression.is_some() { 257_000_000 } else { 100_000 };
                assert!(used.bytes_max < allowed, "byte {at} as {byte}: {used:?}");
            }
        }
        assert!(refused > 100);
    }
}

#[test]
fn a_bag_that_is_cut_gives_each_whole_message_and_no_other() {
    let salvaged = |bytes: &[u8]| {
        let file = crate::DataFile::in_memory("bag".into(), Some(bytes.into()));
        let mut reader = McapReader::salvaging(&file, vec!["/numbers".to_owned()]).unwrap();
        Vec::from_iter(std::iter::from_fn(|| Some(reader.next_message().unwrap()?.data.to_vec())))
    };
    for has_checksums in [false, true] {
        let bytes = sample(None, has_checksums);
        let end_of = |number: u8| bytes.windows(20).position(|it| it == [number; 20]).unwrap() + 20;
        // The first message is all zeros, as much else is.
        for length in end_of(1)..bytes.len() {
            let count =
                1 + (1..CHUNKS * MESSAGES_IN_CHUNK).filter(|&it| end_of(it) <= length).count();
            let expected = Vec::from_iter((0..count).map(|number| vec![number as u8; 20]));
            assert_eq!(salvaged(&bytes[..length]), expected, "{length}");
            assert_eq!(
                salvaged(&[&bytes[..length], &[0; 4096]].concat()),
                expected,
                "{length}, and zeros"
            );
        }
    }
}
