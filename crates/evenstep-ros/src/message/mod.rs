//! Messages whose types are known only when the program runs.
//!
//! `msg`, `idl` and `json` read definitions, which `definitions` links into a [`MessageType`]. A
//! [`FieldPath`] names one value in such a type. A [`Decoder`] takes some values out of a message's
//! bytes, and an [`Encoder`] makes those bytes.

mod chosen;
mod decode;
mod definitions;
mod encode;
mod idl;
mod json;
mod listing;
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
pub use listing::ListedField;
pub use path::{Content, FieldPath};
pub(crate) use types::{Element, Length};
pub use types::{MessageType, Primitive};
