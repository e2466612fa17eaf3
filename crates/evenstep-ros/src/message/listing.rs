//! The list of a type's fields, as `inspect` shows it.

use std::fmt;

use super::path::Content;
use super::types::{Element, Field, Length, MessageType};

/// A type that uses another many times over could have more fields than memory.
const MAX_LISTED: usize = 10_000;

/// A line in the list of a type's fields.
#[derive(Clone, Debug)]
pub struct ListedField {
    /// With the length of each array on its way, as in `points[].position[3]`.
    name: String,
    /// What it is, unless it is a number.
    remark: Option<&'static str>,
    /// The names of its numbers. There are none if it is text, or is in an array that is long or has no fixed length.
    pub numbers: Vec<String>,
}

impl ListedField {
    /// The path of its first number, if it has any.
    pub fn first_number(&self) -> Option<String> {
        let parts =
            self.name.split('[').map(|part| part.split_once(']').map_or(part, |(_, after)| after));
        self.remark.is_none().then(|| Vec::from_iter(parts).join("[0]"))
    }
}

impl fmt::Display for ListedField {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.remark.map_or(Ok(()), |remark| write!(formatter, " ({remark})"))
    }
}

impl MessageType {
    /// Its innermost fields. An array counts as numbers only if it has at most `longest` elements.
    pub fn list(&self, longest: usize) -> Vec<ListedField> {
        let mut listed = Vec::new();
        self.list_under("", &[String::new()], longest, &mut listed);
        listed
    }

    /// `pattern` is the path to this message with no indices, and `paths` are those with each.
    fn list_under(
        &self,
        pattern: &str,
        paths: &[String],
        longest: usize,
        listed: &mut Vec<ListedField>,
    ) {
        for field in self.fields.iter().filter(|field| !field.is_padding()) {
            if listed.len() >= MAX_LISTED {
                return;
            }
            let name = format!("{pattern}{}", field.name);
            let own = paths.iter().map(|path| format!("{path}{}", field.name));
            let (brackets, own) = match field.length {
                Length::Single => (String::new(), Vec::from_iter(own)),
                Length::Array(count) if count.saturating_mul(paths.len()) <= longest => {
                    let indexed =
                        |path: String| (0..count).map(move |index| format!("{path}[{index}]"));
                    (format!("[{count}]"), own.flat_map(indexed).collect())
                }
                Length::Array(count) => (format!("[{count}]"), Vec::new()),
                Length::Sequence(_) => ("[]".to_owned(), Vec::new()),
            };
            let name = name + &brackets;
            let (remark, numbers) = match (field.content(), &field.element) {
                (None, Element::Message(inner)) if !inner.fields.iter().all(Field::is_padding) => {
                    let paths = Vec::from_iter(own.into_iter().map(|path| path + "."));
                    inner.list_under(&(name + "."), &paths, longest, listed);
                    continue;
                }
                (None, _) => (Some("empty"), Vec::new()),
                (Some(Content::Number(_)), _) => (None, own),
                (Some(Content::Time), _) => (Some("time"), own),
                (Some(_), _) => (Some("text"), Vec::new()),
            };
            listed.push(ListedField { name, remark, numbers });
        }
    }
}
