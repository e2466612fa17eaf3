//! Reads the part of OMG's IDL that ROS 2 uses: modules, structs, typedefs, sequences and arrays.
//! Constants and annotations are passed over.

use std::collections::HashMap;
use std::iter::Peekable;
use std::vec;

use evenstep_diagnostics::{Error, Result, printable};

use super::definitions::{Declared, DeclaredElement};
use super::types::{Element, Length, Primitive};

/// IDL's names for numbers, each with that of a `.msg` file.
const NUMBERS: [(&str, &str); 10] = [
    ("boolean", "bool"),
    ("octet", "uint8"),
    ("float", "float32"),
    ("double", "float64"),
    ("short", "int16"),
    ("long long", "int64"),
    ("long", "int32"),
    ("unsigned short", "uint16"),
    ("unsigned long long", "uint64"),
    ("unsigned long", "uint32"),
];

/// Each struct, by its full name.
pub fn parse(text: &str) -> Result<Vec<(String, Vec<Declared>)>> {
    let tokens = without_annotations(tokens(text)).into_iter().peekable();
    let mut parser = Parser { tokens, modules: Vec::new(), aliases: HashMap::new() };
    let mut structs = Vec::new();
    while let Some(token) = parser.tokens.next() {
        match token {
            "module" => {
                let name = parser.next()?;
                parser.modules.push(name);
                parser.expect("{")?;
            }
            "}" => _ = parser.modules.pop(),
            ";" => {}
            "const" => _ = parser.tokens.find(|&token| token == ";"),
            "typedef" => {
                let alias = parser.member()?;
                parser.aliases.insert(alias.name.clone(), alias);
            }
            "struct" => structs.push(parser.structure()?),
            other => return Err(unexpected(other)),
        }
    }
    Ok(structs)
}

fn unexpected(token: &str) -> Error {
    let message = format!("its IDL has `{}`, which cannot be read there", printable(token));
    Error::input(message, "give the type as a .msg file, under `definitions`")
}

/// Words, strings and marks, without comments and `#` lines.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let through = |end: &str| text[1..].find(end).map_or(text.len(), |at| 1 + at + end.len());
        let is_in_word = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
        let (length, counts) = match first {
            '/' if text.starts_with("/*") => (through("*/"), false),
            '/' | '#' => (through("\n"), false),
            '"' | '\'' => (quoted_length(text, first), true),
            _ if is_in_word(first) => (text.find(|it| !is_in_word(it)).unwrap_or(text.len()), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let (token, rest) = text.split_at(length);
        if counts {
            tokens.push(token);
        }
        text = rest;
    }
    tokens
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return at + 1;
        } else if letter == '\\' {
            letters.next();
        }
    }
    text.len()
}

/// An annotation is `@name`, and then any arguments in brackets.
fn without_annotations(tokens: Vec<&str>) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        if token != "@" {
            kept.push(token);
            continue;
        }
        tokens.next();
        let mut depth = usize::from(tokens.next_if_eq(&"(").is_some());
        while depth > 0 {
            match tokens.next() {
                Some("(") => depth += 1,
                Some(")") | None => depth -= 1,
                Some(_) => {}
            }
        }
    }
    kept
}

struct Parser<'t> {
    tokens: Peekable<vec::IntoIter<&'t str>>,
    /// Those that are open.
    modules: Vec<&'t str>,
    aliases: HashMap<String, Declared>,
}

impl<'t> Parser<'t> {
    fn next(&mut self) -> Result<&'t str> {
        self.tokens.next().ok_or_else(|| unexpected("the end"))
    }

    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn expect(&mut self, expected: &str) -> Result<()> {
        let token = self.next()?;
        if token == expected { Ok(()) } else { Err(unexpected(token)) }
    }

    fn count(&mut self) -> Result<usize> {
        let token = self.next()?;
        token.parse().ok().filter(|&count| count > 0).ok_or_else(|| unexpected(token))
    }

    fn full_name(&self, name: &str) -> String {
        match name.contains("::") {
            true => name.trim_start_matches(':').replace("::", "/"),
            false => [&self.modules[..], &[name]].concat().join("/"),
        }
    }

    fn structure(&mut self) -> Result<(String, Vec<Declared>)> {
        let name = self.next()?;
        let mut members = Vec::new();
        self.expect("{")?;
        while !self.takes("}") {
            members.push(self.member()?);
        }
        Ok((self.full_name(name), members))
    }

    /// Reads `type name;`, or `type name[3];`.
    fn member(&mut self) -> Result<Declared> {
        let is_sequence = self.takes("sequence");
        if is_sequence {
            self.expect("<")?;
        }
        let mut member = self.plain_type()?;
        let mut lengths = Vec::from_iter(Some(member.length).filter(|&it| it != Length::Single));
        if is_sequence {
            let bound = self.takes(",").then(|| self.count()).transpose()?;
            lengths.push(Length::Sequence(bound));
            self.expect(">")?;
        }
        member.name = self.next()?.to_owned();
        if self.takes("[") {
            lengths.push(Length::Array(self.count()?));
            self.expect("]")?;
        }
        self.expect(";")?;
        match lengths[..] {
            [] => Ok(member),
            [length] => Ok(Declared { length, ..member }),
            _ => Err(unexpected(&member.name)),
        }
    }

    /// A member of that type, with no name yet.
    fn plain_type(&mut self) -> Result<Declared> {
        let mut name = self.next()?.to_owned();
        while matches!(name.as_str(), "unsigned" | "long" | "unsigned long")
            && let Some(more) =
                self.tokens.next_if(|token| ["short", "long", "double"].contains(token))
        {
            name = format!("{name} {more}");
        }
        if let Some(alias) = self.aliases.get(&name) {
            return Ok(alias.clone());
        }
        if name.ends_with("string") && self.takes("<") {
            self.count()?;
            self.expect(">")?;
        }
        let in_msg =
            NUMBERS.iter().find(|(own, _)| *own == name).map_or(&*name, |(_, other)| other);
        let element = match (Primitive::named(in_msg), in_msg) {
            (Some(primitive), _) => DeclaredElement::Plain(Element::Number(primitive)),
            (None, "string") => DeclaredElement::Plain(Element::Text),
            (None, "wstring") => DeclaredElement::Plain(Element::WideText),
            (None, _) => DeclaredElement::Named(self.full_name(&name)),
        };
        Ok(Declared { name: String::new(), element, length: Length::Single, defaults: Vec::new() })
    }
}
