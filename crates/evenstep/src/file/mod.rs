//! Reads a model file into plain tables of keys, and points errors at their places in it.
//!
//! `source` holds the text, `include` adds that of other files, `parts` and `prefix` join
//! other models to this one, `delays` gives the plant every `delay`, and `read` parses it into the types of `format`, `particles`,
//! `contacts` and `diagram`. Nothing here evaluates an expression or checks what a key means. Later
//! stages do that, and use a `Cursor` to point back into the file.

pub mod contacts;
mod cursor;
mod data;
mod delays;
pub mod diagram;
mod edit;
mod fingerprint;
pub mod format;
mod include;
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
pub use fingerprint::{add_keys, add_numbers};
pub use parts::PART_EQUATIONS;
pub use read::{has_noise, no_equations, read};
pub use scenarios::retain_unread_by_scenarios;
pub use source::{Others, Source};
