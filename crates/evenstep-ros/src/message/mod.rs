//! Messages whose types are known only when the program runs.
//!
//! `msg`, `idl` and `json` read definitions, which `definitions` links into a [`MessageType`]. A
//! [`FieldPath`] names one value in such a type. A [`Decoder`] takes some values out of a message's
//! bytes, and an [`Encoder`] makes those bytes.

mod decode;
mod definitions;
mod encode;
mod idl;
mod json;
mod msg;
mod path;
#[cfg(test)]
mod tests;
mod types;

pub use decode::{Column, Decoder, Serialisation};
pub(crate) use definitions::{Declared, DeclaredElement};
pub use definitions::{Definitions, MsgFile, full_name};
pub use encode::Encoder;
pub(crate) use json::type_of_schema;
pub use path::{Content, FieldPath, ListedField};
pub(crate) use types::{Element, Length};
pub use types::{MessageType, Primitive};

/// Attoseconds in a nanosecond.
pub const NANOSECOND: i128 = 1_000_000_000;
