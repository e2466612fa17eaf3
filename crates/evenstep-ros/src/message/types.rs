//! The shape of a message.

use std::fmt;
use std::sync::Arc;

#[derive(Debug)]
pub struct MessageType {
    /// Such as `sensor_msgs/msg/Imu`.
    pub name: String,
    pub(crate) fields: Vec<Field>,
    /// If it has only single numbers and arrays of them, at any depth: its bytes in CDR, by the
    /// remainder of its start over 8. A reader then passes over it at once.
    pub(crate) plain_bytes: Option<[usize; 8]>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub element: Element,
    pub length: Length,
    /// By element, the value that its definition gives it, such as the 1 of a quaternion's `w`.
    pub defaults: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Element {
    Number(Primitive),
    Text,
    WideText,
    /// One byte of a PX4 log's text or padding.
    Character,
    Message(Arc<MessageType>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    Single,
    /// It is not 0.
    Array(usize),
    /// Each message gives its own length, up to any bound.
    Sequence(Option<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    Bool,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float32,
    Float64,
}

impl Primitive {
    const ALL: [Primitive; 11] = {
        use Primitive::*;
        [Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float32, Float64]
    };

    /// By its name in a `.msg` file.
    pub(crate) fn named(name: &str) -> Option<Primitive> {
        let name = if ["byte", "char"].contains(&name) { "uint8" } else { name };
        Primitive::ALL.into_iter().find(|primitive| primitive.to_string() == name)
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Primitive::Bool | Primitive::Int8 | Primitive::UInt8 => 1,
            Primitive::Int16 | Primitive::UInt16 => 2,
            Primitive::Int32 | Primitive::UInt32 | Primitive::Float32 => 4,
            Primitive::Int64 | Primitive::UInt64 | Primitive::Float64 => 8,
        }
    }

    pub(crate) fn is_real(self) -> bool {
        matches!(self, Primitive::Float32 | Primitive::Float64)
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl MessageType {
    pub(crate) fn new(name: &str, fields: Vec<Field>) -> Arc<MessageType> {
        let after = |position: usize, field: &Field| match (&field.element, field.length) {
            (Element::Number(number), Length::Single | Length::Array(_)) => {
                let count = if let Length::Array(count) = field.length { count } else { 1 };
                position
                    .checked_next_multiple_of(number.bytes())?
                    .checked_add(count.checked_mul(number.bytes())?)
            }
            (Element::Message(inner), Length::Single) => {
                position.checked_add(inner.plain_bytes?[position % 8])
            }
            _ => None,
        };
        let bytes_from = |start: usize| {
            Some(fields.iter().try_fold(start, after)? - start).filter(|&bytes| bytes > 0)
        };
        let all: Option<Vec<usize>> = (0..8).map(bytes_from).collect();
        let plain_bytes = all.and_then(|all| all.try_into().ok());
        Arc::new(MessageType { name: name.to_owned(), fields, plain_bytes })
    }

    /// Whether it is ROS 2's time or duration: whole seconds, and nanoseconds after those.
    pub(crate) fn is_time(&self) -> bool {
        let is_whole = |field: &Field, name: &str| {
            let is_integer = matches!(field.element, Element::Number(number) if !number.is_real());
            field.name == name && is_integer && field.length == Length::Single
        };
        matches!(&self.fields[..], [sec, nanosec] if is_whole(sec, "sec") && is_whole(nanosec, "nanosec"))
    }
}
