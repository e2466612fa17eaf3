//! Makes messages in little-endian CDR, as `decode` describes it.

use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};

use super::chosen::Chosen;
use super::path::{Content, FieldPath};
use super::types::{Element, Field, Length, MessageType, Primitive};

const MAX_BYTES: usize = 1 << 20;
const NANOS_IN_SECOND: i64 = 1_000_000_000;

/// What a chosen field is set to. Each `usize` is a place among the numbers that a message is made from.
#[derive(Clone, Debug)]
enum Filling {
    Number(usize),
    Text(String),
    /// The two parts of a time. With no number, it is the message's stamp.
    Seconds(Option<usize>),
    Nanoseconds(Option<usize>),
}

/// A field that is not set has its definition's default, or else is 0 or empty. A sequence ends with its last
/// element that is set.
#[derive(Clone, Debug)]
pub struct Encoder {
    message: Arc<MessageType>,
    chosen: Chosen,
    /// By slot.
    fillings: Vec<Filling>,
}

impl Encoder {
    /// It sets any `header.stamp` to the message's stamp.
    pub fn new(message: &Arc<MessageType>) -> Encoder {
        let mut encoder = Encoder {
            message: Arc::clone(message),
            chosen: Chosen::default(),
            fillings: Vec::new(),
        };
        message.header_stamp().inspect(|stamp| encoder.set_time(stamp, None));
        encoder
    }

    pub fn message_type(&self) -> &MessageType {
        &self.message
    }

    /// The `path` must be a number or a time. It gets the number at that `place`.
    pub fn set_number(&mut self, path: &FieldPath, place: usize) {
        match path.content {
            Content::Time => self.set_time(path, Some(place)),
            _ => self.set(&path.places, Filling::Number(place)),
        }
    }

    pub fn set_text(&mut self, path: &FieldPath, text: &str) {
        self.set(&path.places, Filling::Text(text.to_owned()));
    }

    /// The `path` must be a time. With no `place`, it gets the message's stamp.
    pub fn set_time(&mut self, path: &FieldPath, place: Option<usize>) {
        self.set(&[&path.places[..], &[0]].concat(), Filling::Seconds(place));
        self.set(&[&path.places[..], &[1]].concat(), Filling::Nanoseconds(place));
    }

    fn set(&mut self, places: &[usize], filling: Filling) {
        let slot = self.chosen.add(places, self.fillings.len());
        match self.fillings.get_mut(slot) {
            Some(earlier) => *earlier = filling,
            None => self.fillings.push(filling),
        }
    }

    /// The message's bytes, with no header. Its `stamp` is in nanoseconds. Its size depends on neither.
    pub fn encode(&self, stamp: i64, numbers: &[f64]) -> Result<Vec<u8>> {
        let mut writer = Writer { bytes: Vec::new(), fillings: &self.fillings, stamp, numbers };
        writer.message(&self.message, &self.chosen).map(|()| writer.bytes).ok_or_else(|| {
            Error::input(
                format!("a message has at most {MAX_BYTES} bytes"),
                "set fewer elements, or choose a smaller type",
            )
        })
    }
}

/// Each method gives `None` once the message is too large.
struct Writer<'a> {
    bytes: Vec<u8>,
    fillings: &'a [Filling],
    stamp: i64,
    numbers: &'a [f64],
}

impl Writer<'_> {
    fn message(&mut self, message: &MessageType, chosen: &Chosen) -> Option<()> {
        if message.fields.is_empty() {
            self.number(Primitive::UInt8, 0.0)?;
        }
        let mut fields = message.fields.iter().enumerate();
        fields.try_for_each(|(place, field)| self.field(field, chosen.part(place)))
    }

    fn field(&mut self, field: &Field, chosen: &Chosen) -> Option<()> {
        let default = |index: usize| field.defaults.get(index).map_or("", String::as_str);
        let count = match field.length {
            Length::Single => return self.element(&field.element, chosen, default(0)),
            Length::Array(count) => count,
            Length::Sequence(_) => {
                let count = chosen
                    .parts
                    .last()
                    .map_or(field.defaults.len(), |(last, _)| last.saturating_add(1));
                self.number(Primitive::UInt32, count as f64)?;
                count
            }
        };
        (0..count)
            .try_for_each(|index| self.element(&field.element, chosen.part(index), default(index)))
    }

    fn element(&mut self, element: &Element, chosen: &Chosen, default: &str) -> Option<()> {
        let filling = chosen.slot.map(|slot| &self.fillings[slot]);
        let text = if let Some(Filling::Text(text)) = filling { text } else { default };
        let nanos = |place: Option<usize>| {
            place.map_or(self.stamp, |place| (self.numbers[place] * 1e9).round() as i64)
        };
        let number = match filling {
            Some(&Filling::Number(place)) => self.numbers[place],
            Some(&Filling::Seconds(place)) => nanos(place).div_euclid(NANOS_IN_SECOND) as f64,
            Some(&Filling::Nanoseconds(place)) => nanos(place).rem_euclid(NANOS_IN_SECOND) as f64,
            _ => default.parse().unwrap_or(f64::from(default.eq_ignore_ascii_case("true"))),
        };
        match element {
            Element::Number(primitive) => self.number(*primitive, number),
            Element::Character => self.number(Primitive::UInt8, 0.0),
            Element::Text => {
                // Its length counts the zero that ends it.
                self.number(Primitive::UInt32, (text.len() + 1) as f64)?;
                text.bytes()
                    .chain([0])
                    .try_for_each(|byte| self.number(Primitive::UInt8, byte.into()))
            }
            Element::WideText => {
                self.number(Primitive::UInt32, text.encode_utf16().count() as f64)?;
                text.encode_utf16().try_for_each(|unit| self.number(Primitive::UInt32, unit.into()))
            }
            Element::Message(message) => self.message(message, chosen),
        }
    }

    /// An integer gets the nearest value that it can hold.
    fn number(&mut self, primitive: Primitive, value: f64) -> Option<()> {
        let whole = value.round();
        let word = match primitive {
            Primitive::Bool => u64::from(value.abs() > 0.0),
            Primitive::Int8 => whole as i8 as u64,
            Primitive::UInt8 => (whole as u8).into(),
            Primitive::Int16 => whole as i16 as u64,
            Primitive::UInt16 => (whole as u16).into(),
            Primitive::Int32 => whole as i32 as u64,
            Primitive::UInt32 => (whole as u32).into(),
            Primitive::Int64 => whole as i64 as u64,
            Primitive::UInt64 => whole as u64,
            Primitive::Float32 => (value as f32).to_bits().into(),
            Primitive::Float64 => value.to_bits(),
        };
        let size = primitive.bytes();
        self.bytes.resize(self.bytes.len().next_multiple_of(size), 0);
        self.bytes.extend(&word.to_le_bytes()[..size]);
        (self.bytes.len() <= MAX_BYTES).then_some(())
    }
}
