//! Reads a model file into plain tables of keys, and points errors at their places in it.
//!
//! | Modules | Their job |
//! |---|---|
//! | `source` | The text, and the files beside it |
//! | `include`, `scenarios`, `overlay` | Merging in the keys of other files, and of a scenario |
//! | `parts`, `prefix` | Joining other models to this one |
//! | `delays` | Moving every `delay` to the plant |
//! | `read`, `errors` | Parsing the result into the types below |
//! | `format`, and a module for each kind of table | The keys, and so the JSON Schema |
//!
//! Nothing here evaluates an expression or checks what a key means. Later stages do that, and use a
//! `Cursor` to point back into the file.

pub mod contacts;
mod cursor;
mod data;
mod delays;
pub mod diagram;
mod edit;
mod errors;
mod fingerprint;
pub mod format;
mod include;
mod overlay;
pub mod particles;
mod parts;
pub mod pictures;
mod prefix;
pub mod publish;
mod read;
mod scenarios;
pub mod several;
mod source;
pub mod tables;
mod tree;
mod values;

pub use cursor::Cursor;
pub use data::FileKeys;
pub use edit::Edit;
pub use errors::no_equations;
pub use fingerprint::{add_keys, add_numbers};
pub use parts::PART_EQUATIONS;
pub use read::{has_noise, read};
pub use scenarios::retain_unread_by_scenarios;
pub use source::{Others, Source};
pub use values::first_given;
