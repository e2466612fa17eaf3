//! Names for the values in a message, such as `pose.position.x` and `ranges[3]`.

use evenstep_diagnostics::{Error, Result, listed, nearest, printable};

use super::types::{Element, Field, Length, MessageType, Primitive};

/// One value of a type.
#[derive(Clone, Debug)]
pub struct FieldPath {
    pub name: String,
    pub content: Content,
    /// From the outside in: the place of each field in its message, and of each element in its array.
    pub(super) places: Vec<usize>,
    /// What picks the element whose place is [`KEYED`], if there is one.
    pub(super) key: Option<Key>,
}

/// The place of an element that is picked by a name in each message, and not by its index.
pub(super) const KEYED: usize = usize::MAX;

/// Picks the element in `position[name=elbow]`: the first whose `name` is `elbow`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Key {
    /// Those of the names, which are fields of the elements or are an array beside them.
    pub places: Vec<usize>,
    pub text: String,
}

impl FieldPath {
    /// Whether it picks an element by a name.
    pub fn is_keyed(&self) -> bool {
        self.key.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Number(Primitive),
    /// A time or a duration, which counts as its seconds.
    Time,
    Text,
    /// A whole array of numbers, times or texts, with its length if that is fixed.
    Array(Option<usize>),
}

impl Field {
    pub(super) fn content(&self) -> Option<Content> {
        match &self.element {
            Element::Number(primitive) => Some(Content::Number(*primitive)),
            Element::Text | Element::WideText | Element::Character => Some(Content::Text),
            Element::Message(message) => message.is_time().then_some(Content::Time),
        }
    }

    pub(super) fn is_padding(&self) -> bool {
        self.name.starts_with("_padding")
    }
}

impl MessageType {
    /// The field of that name, which must be a number or a time.
    pub fn find_number(&self, name: &str) -> Result<FieldPath> {
        let path = self.find(name)?;
        let (what, help) = match path.content {
            Content::Number(_) | Content::Time => return Ok(path),
            Content::Text => ("text", "choose a field that is a number".to_owned()),
            Content::Array(_) => ("an array", format!("choose one element, as in `{name}[0]`")),
        };
        Err(Error::input(format!("`{name}` of {} is {what}, not a number", self.name), help))
    }

    /// Its `header.stamp`, if it has one.
    pub fn header_stamp(&self) -> Option<FieldPath> {
        let has_header = self.fields.iter().any(|field| field.name == "header");
        has_header
            .then(|| self.find("header.stamp").ok())?
            .filter(|path| path.content == Content::Time)
    }

    pub fn find(&self, name: &str) -> Result<FieldPath> {
        let mut places = Vec::new();
        let mut key = None;
        let mut message = self;
        let mut rest = name;
        loop {
            let before = &name[..name.len() - rest.len()];
            let (place, field) =
                message.field_starting(rest).ok_or_else(|| self.unknown(name, before, message))?;
            places.push(place);
            rest = &rest[field.name.len()..];
            let so_far = printable(&name[..name.len() - rest.len()]);

            if field.length != Length::Single {
                let fixed =
                    if let Length::Array(count) = field.length { Some(count) } else { None };
                if rest.is_empty() && field.content().is_some() {
                    return Ok(FieldPath {
                        name: name.to_owned(),
                        content: Content::Array(fixed),
                        places,
                        key,
                    });
                }
                let refuse = |fault: &str, help: String| {
                    Error::input(format!("`{so_far}` of {} {fault}", self.name), help)
                };
                let choose_one =
                    || refuse("is an array", format!("choose one element, as in `{so_far}[0]`"));
                let (inside, after) = rest
                    .strip_prefix('[')
                    .and_then(|it| it.split_once(']'))
                    .ok_or_else(choose_one)?;
                if let Some((names, text)) = inside.split_once('=') {
                    let of_names = message.places_of_names(place, names.trim()).filter(|_| key.is_none()).ok_or_else(|| {
                        let help = "name a string in each element, or an array of strings beside it; a path may do that once";
                        refuse(&format!("cannot be searched by `{}`", printable(names.trim())), help.to_owned())
                    })?;
                    let text =
                        text.trim_start_matches('=').trim().trim_matches(['"', '\'']).to_owned();
                    key = Some(Key {
                        places: [&places[..places.len() - 1], &of_names].concat(),
                        text,
                    });
                    places.push(KEYED);
                } else {
                    let index = inside.trim().parse::<u32>().map_err(|_| choose_one())? as usize;
                    if let Length::Array(count) | Length::Sequence(Some(count)) = field.length
                        && index >= count
                    {
                        return Err(refuse(
                            &format!("has no element {index}"),
                            format!("it has room for {count}, numbered from 0"),
                        ));
                    }
                    places.push(index);
                }
                rest = after;
            }

            match (&field.element, rest.strip_prefix('.'), field.content()) {
                (_, _, Some(content)) if rest.is_empty() => {
                    return Ok(FieldPath { name: name.to_owned(), content, places, key });
                }
                (Element::Message(inner), Some(after), _) => {
                    message = inner;
                    rest = after;
                }
                (Element::Message(inner), None, _) if rest.is_empty() => {
                    let parts = inner.fields.iter().map(|part| format!("`{name}.{}`", part.name));
                    let message = format!("`{name}` of {} is a message, not a number", self.name);
                    return Err(Error::input(message, format!("its fields are {}", listed(parts))));
                }
                _ => return Err(self.unknown(name, before, message)),
            }
        }
    }

    /// From this message, the places of the `names` of the elements of its `array`.
    fn places_of_names(&self, array: usize, names: &str) -> Option<Vec<usize>> {
        let in_elements = match &self.fields[array].element {
            Element::Message(inner) => {
                inner.find(names).ok().filter(|it| it.content == Content::Text && !it.is_keyed())
            }
            _ => None,
        };
        let is_beside = |it: &Field| {
            it.name == names && it.length != Length::Single && matches!(it.element, Element::Text)
        };
        let beside = || Some(vec![self.fields.iter().position(is_beside)?, KEYED]);
        in_elements.map(|path| [&[array, KEYED], &path.places[..]].concat()).or_else(beside)
    }

    /// The longest field that starts a path. A name in JSON may itself have dots and brackets.
    fn field_starting(&self, path: &str) -> Option<(usize, &Field)> {
        let starts = |(_, field): &(usize, &Field)| {
            path.strip_prefix(&field.name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.fields.iter().enumerate().filter(starts).max_by_key(|(_, field)| field.name.len())
    }

    /// The error for a `name` that is right as far as `before`, which leads to the message `inner`.
    fn unknown(&self, name: &str, before: &str, inner: &MessageType) -> Error {
        // The next word is the wrong one, so the rest of the name is kept in what is suggested.
        let rest = &name[before.len()..];
        let (word, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let words = Vec::from_iter(
            inner.fields.iter().filter(|it| !it.is_padding()).map(|it| it.name.as_str()),
        );
        let known = Vec::from_iter(words.iter().map(|word| format!("{before}{word}")));
        let error = Error::unknown("field", name, known.iter().map(String::as_str));
        // Or a word may be missing, as in `pose.position.x` for `pose.pose.position.x`.
        let ending = format!(".{}", name.replace('/', "."));
        let mut numbers = self.list(1).into_iter().flat_map(|field| field.numbers);
        let longer = numbers.find(|number| format!(".{number}").ends_with(&ending));
        let respelt = || {
            Some(format!("{before}{}{after}", nearest(word, words).filter(|&near| near != word)?))
        };
        let error = match longer.or_else(respelt) {
            Some(near) => error.with_help(&format!("did you mean `{near}`?")),
            None => error,
        };
        error.within(&self.name)
    }
}
