//! PX4's logs, as its manual gives them under "ULog File Format".
//!
//! After a header come records, each with its length in 16 bits and a letter for its kind. `F` defines a
//! type, `A` gives an instance of a topic its id, and `D` is a message. An SD card may lose or garble a
//! stretch of them, so the logger writes a marker now and then, at which a reader can start again.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use evenstep_data::{DataFile, ReadSeek};
use evenstep_diagnostics::{Error, Result, counted};

use super::topic::Definition;
use super::{CUT_SHORT, Message, MessageStream, Topic, Visit};
use crate::message::{
    Declared, DeclaredElement, Definitions, Element, Length, Primitive, Serialisation,
};

pub const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const HEADER_BYTES: i64 = 16;
const RECORD_HEADER_BYTES: u64 = 3;
const SYNC_MARKER: u64 = u64::from_be_bytes(*b"\x2f\x73\x13\x20\x25\x0c\xbb\x12");
/// The one flag that a reader must understand: more data was appended, perhaps in the middle of a record.
const DATA_APPENDED: u64 = 1;

fn unreadable(error: io::Error) -> Error {
    Error::input(format!("cannot read it: {error}"), "use another copy")
}

struct Records {
    file: BufReader<Box<dyn ReadSeek>>,
    length: u64,
    position: u64,
    /// Where appended data starts.
    appended: Vec<u64>,
    /// That of the latest record.
    body: Vec<u8>,
    is_cut: bool,
    garbled_stretches: usize,
}

impl Records {
    fn open(file: &DataFile) -> Result<Records> {
        let (file, length) = file.open()?;
        let mut file = BufReader::with_capacity(1 << 16, file);
        file.seek_relative(HEADER_BYTES).map_err(unreadable)?;
        let position = HEADER_BYTES as u64;
        Ok(Records {
            file,
            length,
            position,
            appended: Vec::new(),
            body: Vec::new(),
            is_cut: false,
            garbled_stretches: 0,
        })
    }

    /// Reads a record's body, and gives its kind.
    fn next(&mut self) -> Result<Option<u8>> {
        while self.position < self.length {
            let is_first = self.position == HEADER_BYTES as u64;
            let later = self.appended.iter().copied().filter(|&start| start > self.position);
            let end = later.fold(self.length, u64::min);
            match self.read_before(end).map_err(unreadable)? {
                Some(b'B') if is_first => self.read_flags()?,
                Some(kind) => return Ok(Some(kind)),
                None => {}
            }
        }
        Ok(None)
    }

    /// `None` if it had to pass over something that is no whole record.
    fn read_before(&mut self, end: u64) -> io::Result<Option<u8>> {
        let mut header = [0; RECORD_HEADER_BYTES as usize];
        if end - self.position >= RECORD_HEADER_BYTES {
            self.file.read_exact(&mut header)?;
            self.position += RECORD_HEADER_BYTES;
            let [low, high, kind] = header;
            let length = u16::from_le_bytes([low, high]);
            if !kind.is_ascii_uppercase() || length == 0 {
                return self.find_marker(end).map(|()| None);
            }
            if u64::from(length) <= end - self.position {
                self.body.resize(length.into(), 0);
                self.file.read_exact(&mut self.body)?;
                self.position += u64::from(length);
                return Ok(Some(kind));
            }
        }
        self.is_cut |= end == self.length;
        self.file.seek_relative((end - self.position) as i64)?;
        self.position = end;
        Ok(None)
    }

    fn find_marker(&mut self, end: u64) -> io::Result<()> {
        let mut latest = 0;
        for byte in (&mut self.file).take(end - self.position).bytes() {
            self.position += 1;
            latest = latest << 8 | u64::from(byte?);
            if latest == SYNC_MARKER {
                self.garbled_stretches += 1;
                return Ok(());
            }
        }
        self.position = end;
        self.is_cut = true;
        Ok(())
    }

    /// The body has five words: flags that may be ignored, flags that may not, and the places of appended data.
    fn read_flags(&mut self) -> Result<()> {
        let mut words =
            self.body.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).skip(1);
        match words.next().unwrap_or(0) {
            0 => {}
            DATA_APPENDED => self.appended = words.take(3).collect(),
            _ => {
                return Err(Error::input(
                    "it needs a later version of the ULog format",
                    "use a newer Evenstep",
                ));
            }
        }
        Ok(())
    }

    /// Of a record `A`.
    fn subscription(&self) -> Option<Subscription> {
        let [instance, low, high, name @ ..] = &self.body[..] else { return None };
        let name = String::from_utf8_lossy(name).into_owned();
        Some(Subscription { id: u16::from_le_bytes([*low, *high]), instance: *instance, name })
    }

    /// Of a record `D`: its id, and its fields.
    fn data(&self) -> Option<(u16, &[u8])> {
        self.body.split_first_chunk().map(|(id, fields)| (u16::from_le_bytes(*id), fields))
    }
}

struct Subscription {
    id: u16,
    instance: u8,
    name: String,
}

/// The topics that have any message.
pub fn topics(file: &DataFile) -> Result<Vec<Topic>> {
    let mut records = Records::open(file)?;
    let mut formats = Vec::new();
    let mut silent = BTreeMap::new();
    let mut heard = Vec::new();
    while let Some(kind) = records.next()? {
        match kind {
            b'F' => formats.extend(parse_format(&String::from_utf8_lossy(&records.body))),
            b'A' => silent.extend(records.subscription().map(|it| (it.id, it))),
            b'D' => heard.extend(records.data().and_then(|(id, _)| silent.remove(&id))),
            _ => {}
        }
    }

    // A message leaves out the padding at its end, which the same type keeps inside another.
    let mut definitions = Definitions::default();
    // They come before the data, so a later one of the same name is garbled data. The first is added last.
    for (name, mut fields) in formats.into_iter().rev() {
        definitions.add(&nested_name(&name), fields.clone());
        while fields.pop_if(|last| last.name.starts_with("_padding")).is_some() {}
        definitions.add(&name, fields);
    }
    let definition = Definition::Shared(Arc::new(definitions));
    let topic = |Subscription { instance, name, .. }| Topic {
        type_name: name.clone(),
        name,
        instance,
        serialisation: Ok(Serialisation::ULog),
        definition: definition.clone(),
    };
    Ok(heard.into_iter().map(topic).collect())
}

fn nested_name(name: &str) -> String {
    format!("nested {name}")
}

/// Reads `name:uint64_t timestamp;float[3] xyz;`. `None` if it is garbled.
fn parse_format(text: &str) -> Option<(String, Vec<Declared>)> {
    let (name, fields) = text.split_once(':')?;
    let field = |text: &str| {
        let (kind, name) = text.split_once(' ')?;
        let (kind, length) = match kind.split_once('[') {
            Some((kind, count)) => {
                (kind, Length::Array(count.strip_suffix(']')?.parse().ok().filter(|&it| it > 0)?))
            }
            None => (kind, Length::Single),
        };
        let element = match kind {
            "char" => DeclaredElement::Plain(Element::Character),
            "float" => DeclaredElement::Plain(Element::Number(Primitive::Float32)),
            "double" => DeclaredElement::Plain(Element::Number(Primitive::Float64)),
            _ => match Primitive::named(kind.trim_end_matches("_t")) {
                Some(primitive) => DeclaredElement::Plain(Element::Number(primitive)),
                None => DeclaredElement::Named(nested_name(kind)),
            },
        };
        Some(Declared { name: name.to_owned(), element, length, defaults: Vec::new() })
    };
    Some((name.to_owned(), fields.split_terminator(';').map(field).collect::<Option<_>>()?))
}

pub struct ULogStream {
    records: Records,
    wanted: Vec<Topic>,
    /// By id, the place in `wanted`.
    places: HashMap<u16, usize>,
}

impl ULogStream {
    pub fn open(file: &DataFile, wanted: &[Topic]) -> Result<ULogStream> {
        Ok(ULogStream {
            records: Records::open(file)?,
            wanted: wanted.to_vec(),
            places: HashMap::new(),
        })
    }
}

impl MessageStream for ULogStream {
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        let mut visited = 0;
        while visited < count
            && let Some(kind) = self.records.next()?
        {
            if kind == b'A'
                && let Some(Subscription { id, instance, name }) = self.records.subscription()
            {
                let place = self.wanted.iter().position(|topic| topic.is(&name, instance));
                self.places.remove(&id);
                self.places.extend(place.map(|place| (id, place)));
            } else if kind == b'D'
                && let Some((id, bytes)) = self.records.data()
                && let Some(&topic) = self.places.get(&id)
            {
                visit(Message { topic, log_time: 0, publish_time: 0, bytes })?;
                visited += 1;
            }
        }
        Ok(visited)
    }

    fn flaw(&self) -> Option<String> {
        match self.records.garbled_stretches {
            0 => self.records.is_cut.then(|| CUT_SHORT.to_owned()),
            count => Some(format!(
                "is garbled in {}, whose messages are left out",
                counted(count, "place")
            )),
        }
    }
}
