//! Takes the chosen values out of a message's bytes. It allocates nothing for a length that a message claims.
//!
//! ROS 2 uses plain CDR, from OMG's DDS-XTypes. After a header of four bytes come the fields in order, each
//! number at a multiple of its own size. A string or a sequence follows its length in 32 bits. PX4's messages
//! are the same, but for having no header, no gaps and no sequences.

use std::sync::Arc;

use evenstep_data::{ATTOS, NANOSECOND, in_seconds, real_in_attos};

use super::chosen::Chosen;
use super::path::{Content, FieldPath, KEYED, Key};
use super::types::{Element, Field, Length, MessageType, Primitive};

/// A writer may pad a message to a multiple of 4 or 8 bytes.
const MAX_PADDING: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serialisation {
    Cdr,
    ULog,
    Json,
}

#[derive(Clone, Copy, Debug)]
enum Value {
    /// As for an element past the end of a sequence.
    Missing,
    Integer(i128),
    Real(f64),
}

/// Where a decoder keeps one chosen value.
#[derive(Clone, Copy, Debug)]
pub enum Column {
    Number(usize),
    Time { seconds: usize, nanoseconds: usize },
}

/// Why a message cannot be read, as words that follow "it".
pub type Fault = &'static str;

const TOO_SHORT: Fault = "is shorter than its type needs, or a length in it is wrong";

/// The values that are in the element which one key picks. Each search takes two more passes over a message.
#[derive(Clone, Debug)]
struct Search {
    key: Key,
    names: Chosen,
    chosen: Chosen,
}

/// What a pass does at the place [`KEYED`].
#[derive(Clone, Copy)]
enum Keyed<'a> {
    /// It looks at each element's name, and is now at that `index`.
    Sought { text: &'a str, index: usize },
    /// It takes the element with this index.
    At(usize),
}

#[derive(Clone, Debug)]
pub struct Decoder {
    message: Arc<MessageType>,
    serialisation: Serialisation,
    chosen: Chosen,
    searches: Vec<Search>,
    /// By slot, the values of the latest message.
    values: Vec<Value>,
}

impl Decoder {
    pub fn new(message: &Arc<MessageType>, serialisation: Serialisation) -> Decoder {
        Decoder {
            message: Arc::clone(message),
            serialisation,
            chosen: Chosen::default(),
            searches: Vec::new(),
            values: Vec::new(),
        }
    }

    /// The `path` must be a number or a time of this type.
    pub fn choose(&mut self, path: &FieldPath) -> Column {
        let chosen = match &path.key {
            None => &mut self.chosen,
            Some(key) => {
                let place = self.search_for(key);
                &mut self.searches[place].chosen
            }
        };
        let mut slot = |inner: &[usize]| {
            let slot = chosen.add(&[&path.places, inner].concat(), self.values.len());
            self.values.resize(self.values.len().max(slot + 1), Value::Missing);
            slot
        };
        match path.content {
            Content::Time => Column::Time { seconds: slot(&[0]), nanoseconds: slot(&[1]) },
            _ => Column::Number(slot(&[])),
        }
    }

    /// The place of a key's search, which is added if it is new.
    fn search_for(&mut self, key: &Key) -> usize {
        if let Some(place) = self.searches.iter().position(|search| search.key == *key) {
            return place;
        }
        let mut names = Chosen::default();
        names.add(&key.places, 0);
        self.searches.push(Search { key: key.clone(), names, chosen: Chosen::default() });
        self.searches.len() - 1
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.values.fill(Value::Missing);
        let (bytes, is_big_endian) = match (self.serialisation, bytes) {
            (Serialisation::Json, _) => {
                let object = serde_json::from_slice(bytes).or(Err("is not JSON"))?;
                read_json(&object, &self.message, &self.chosen, &mut self.values);
                return Ok(());
            }
            (Serialisation::ULog, _) => (bytes, false),
            (Serialisation::Cdr, [0, order @ (0 | 1), _, _, body @ ..]) => (body, *order == 0),
            (Serialisation::Cdr, _) => return Err("is not in plain CDR, which ROS 2 uses"),
        };
        let is_aligned = self.serialisation == Serialisation::Cdr;
        let mut reader = Reader {
            bytes,
            position: 0,
            is_big_endian,
            is_aligned,
            keyed: Keyed::At(0),
            values: &mut self.values,
        };
        reader.message(&self.message, &self.chosen).ok_or(TOO_SHORT)?;
        let left = &bytes[reader.position..];
        for Search { key, names, chosen } in &self.searches {
            reader.keyed = Keyed::Sought { text: &key.text, index: 0 };
            reader.start_again(&self.message, names);
            if let Keyed::At(_) = reader.keyed {
                reader.start_again(&self.message, chosen);
            }
        }
        match left.len() <= MAX_PADDING || left.iter().all(|&byte| byte == 0) {
            true => Ok(()),
            false => Err("is longer than its type"),
        }
    }

    /// NaN if the message lacks it, or if it is not finite.
    pub fn number(&self, column: Column) -> f64 {
        match column {
            Column::Time { .. } => self.attos(column, ATTOS).map_or(f64::NAN, in_seconds),
            Column::Number(slot) => match self.values[slot] {
                Value::Integer(integer) => integer as f64,
                Value::Real(real) if real.is_finite() => real,
                _ => f64::NAN,
            },
        }
    }

    /// As a time in attoseconds. A plain number counts so many of those as its `unit`.
    pub fn attos(&self, column: Column, unit: i128) -> Option<i128> {
        let scaled = |slot: usize, unit: i128| match self.values[slot] {
            Value::Missing => None,
            Value::Integer(integer) => Some(integer.saturating_mul(unit)),
            Value::Real(real) => real_in_attos(real, unit),
        };
        match column {
            Column::Number(slot) => scaled(slot, unit),
            Column::Time { seconds, nanoseconds } => {
                Some(scaled(seconds, ATTOS)?.saturating_add(scaled(nanoseconds, NANOSECOND)?))
            }
        }
    }
}

/// Each method gives `None` if the bytes end too soon.
struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    is_big_endian: bool,
    is_aligned: bool,
    keyed: Keyed<'a>,
    values: &'a mut [Value],
}

impl<'a> Reader<'a> {
    /// Another pass, over bytes that have proved whole.
    fn start_again(&mut self, message: &MessageType, chosen: &Chosen) {
        self.position = 0;
        self.message(message, chosen);
    }

    /// What is chosen of the element at that `index` of an array.
    fn element_at<'c>(&mut self, array: &'c Chosen, index: usize) -> &'c Chosen {
        let is_keyed = array.parts.last().is_some_and(|(place, _)| *place == KEYED);
        match &mut self.keyed {
            Keyed::Sought { index: reached, .. } if is_keyed => *reached = index,
            Keyed::At(found) if is_keyed && *found == index => {}
            _ => return array.part(index),
        }
        array.part(KEYED)
    }

    /// The bytes of `count` numbers of that `size`. There is no gap before none.
    fn take(&mut self, count: usize, size: usize) -> Option<&'a [u8]> {
        let has_gap = self.is_aligned && count > 0;
        // Each size is a power of two.
        let start = if has_gap { (self.position + size - 1) & !(size - 1) } else { self.position };
        self.position = start.checked_add(count.checked_mul(size)?)?;
        self.bytes.get(start..self.position)
    }

    fn length(&mut self) -> Option<usize> {
        let bytes = self.take(1, 4)?;
        usize::try_from(self.word(bytes)).ok()
    }

    fn word(&self, bytes: &[u8]) -> u64 {
        let little = match *bytes {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => u64::from_le_bytes(bytes.try_into().expect("a number has at most 8 bytes")),
        };
        if self.is_big_endian { little.swap_bytes() >> (64 - 8 * bytes.len()) } else { little }
    }

    fn message(&mut self, message: &MessageType, chosen: &Chosen) -> Option<()> {
        if message.fields.is_empty() {
            // ROS 2 gives it one byte. So every element takes some, and a false length soon runs out of them.
            self.take(1, 1)?;
        }
        let mut fields = message.fields.iter().enumerate();
        fields.try_for_each(|(place, field)| self.field(field, chosen.part(place)))
    }

    fn field(&mut self, field: &Field, chosen: &Chosen) -> Option<()> {
        let count = match field.length {
            Length::Single => return self.element(&field.element, chosen),
            Length::Array(count) => count,
            Length::Sequence(_) => self.length()?,
        };
        let Element::Number(primitive) = field.element else {
            return (0..count).try_for_each(|index| {
                let chosen = self.element_at(chosen, index);
                self.element(&field.element, chosen)
            });
        };
        let size = primitive.bytes();
        let numbers = self.take(count, size)?;
        for (place, part) in &chosen.parts {
            let index =
                if let (KEYED, Keyed::At(found)) = (*place, self.keyed) { found } else { *place };
            if index < count {
                self.keep(primitive, &numbers[index * size..][..size], part);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn element(&mut self, element: &Element, chosen: &Chosen) -> Option<()> {
        match element {
            Element::Number(primitive) => {
                let bytes = self.take(1, primitive.bytes())?;
                self.keep(*primitive, bytes, chosen);
            }
            Element::Text => {
                let length = self.length()?;
                let bytes = self.take(length, 1)?;
                if let (Some(_), Keyed::Sought { text, index }) = (chosen.slot, self.keyed)
                    && bytes.strip_suffix(&[0]).unwrap_or(bytes) == text.as_bytes()
                {
                    self.keyed = Keyed::At(index);
                }
            }
            // ROS 2's serialisers write each unit of UTF-16 as Linux's `wchar_t`, in four bytes.
            Element::WideText => {
                let length = self.length()?;
                self.take(length, 4)?;
            }
            Element::Character => _ = self.take(1, 1)?,
            Element::Message(message) => match &message.plain_bytes {
                Some(bytes) if self.is_aligned && chosen.parts.is_empty() => {
                    _ = self.take(bytes[self.position % 8], 1)?
                }
                _ => self.message(message, chosen)?,
            },
        }
        Some(())
    }

    fn keep(&mut self, primitive: Primitive, bytes: &[u8], chosen: &Chosen) {
        let Some(slot) = chosen.slot else { return };
        let word = self.word(bytes);
        self.values[slot] = match primitive {
            Primitive::Bool => Value::Integer((word != 0).into()),
            Primitive::Int8 => Value::Integer((word as i8).into()),
            Primitive::Int16 => Value::Integer((word as i16).into()),
            Primitive::Int32 => Value::Integer((word as i32).into()),
            Primitive::Int64 => Value::Integer((word as i64).into()),
            Primitive::UInt8 | Primitive::UInt16 | Primitive::UInt32 | Primitive::UInt64 => {
                Value::Integer(word.into())
            }
            Primitive::Float32 => Value::Real(f32::from_bits(word as u32).into()),
            Primitive::Float64 => Value::Real(f64::from_bits(word)),
        };
    }
}

fn read_json(
    object: &serde_json::Value,
    message: &MessageType,
    chosen: &Chosen,
    values: &mut [Value],
) {
    for (place, chosen) in &chosen.parts {
        let field = &message.fields[*place];
        let mut read =
            |json: &serde_json::Value, chosen: &Chosen| match (&field.element, chosen.slot) {
                (Element::Message(inner), _) => read_json(json, inner, chosen, values),
                (_, Some(slot)) => {
                    let integer = json
                        .as_number()
                        .and_then(|number| number.as_i128())
                        .or(json.as_bool().map(i128::from));
                    let value = integer.map(Value::Integer).or(json.as_f64().map(Value::Real));
                    values[slot] = value.unwrap_or(Value::Missing);
                }
                _ => {}
            };
        let json = &object[&field.name];
        match field.length {
            Length::Single => read(json, chosen),
            _ => chosen.parts.iter().for_each(|(index, chosen)| read(&json[index], chosen)),
        }
    }
}
