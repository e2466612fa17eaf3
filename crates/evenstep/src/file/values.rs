//! The values that a key can have: a number or an expression, and a parameter with bounds. The
//! comments on these types become the JSON Schema.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::Spanned;

#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum Scalar {
    Number(f64),
    Text(String),
}

impl Scalar {
    /// As the text of an expression. A number keeps all of its bits.
    pub fn expression(&self) -> String {
        match self {
            Scalar::Number(number) => format!("{number:?}"),
            Scalar::Text(text) => text.clone(),
        }
    }
}

/// A value that may be a vector or a matrix. A list is kept as the expression that has its items.
#[derive(Clone, Debug)]
pub struct Listed(pub Scalar);

impl JsonSchema for Listed {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<Listed>();
        json_schema!({
            "anyOf": [{ "type": "number" }, { "type": "string" }, { "type": "array", "items": item }]
        })
    }
}

impl Listed {
    pub fn of_items(items: impl IntoIterator<Item = Scalar>) -> Listed {
        let written = items.into_iter().map(|item| match item {
            Scalar::Text(text) => format!("({text}\n)"),
            Scalar::Number(number) if number.is_finite() => format!("{number:?}"),
            Scalar::Number(number) if number.is_nan() => "0/0".to_owned(),
            Scalar::Number(number) => format!("{}/0", number.signum()),
        });
        Listed(Scalar::Text(format!("[{}]", written.collect::<Vec<_>>().join(", "))))
    }
}

/// A number, a list, a string holding an expression of other parameters, or any of those with bounds.
#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Parameter {
    Plain(Listed),
    Bounded(Box<Bounded>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounded {
    /// A number, a list, or a string holding an expression of other parameters.
    #[serde(default)]
    #[schemars(with = "Listed")]
    pub value: Option<Spanned<Listed>>,
    /// In place of that, a table of numbers: a matrix, or a vector if it has one row or one column.
    pub file: Option<PathBuf>,
    /// The file's encoding, such as "windows-1252". Default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// Of a workbook, the worksheet's name or its number from 1. Default the first.
    pub sheet: Option<Scalar>,
    /// The value must be greater than this.
    #[serde(default)]
    #[schemars(with = "Scalar")]
    pub above: Option<Spanned<Scalar>>,
    /// The value must be less than this.
    #[serde(default)]
    #[schemars(with = "Scalar")]
    pub below: Option<Spanned<Scalar>>,
    /// The value must be at least this.
    #[serde(default)]
    #[schemars(with = "Scalar")]
    pub min: Option<Spanned<Scalar>>,
    /// The value must be at most this.
    #[serde(default)]
    #[schemars(with = "Scalar")]
    pub max: Option<Spanned<Scalar>>,
}

/// Written by hand because serde's untagged enums lose both places and messages.
struct ValueVisitor {
    takes_lists: bool,
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Parameter;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or a string")
    }

    fn visit_f64<E>(self, value: f64) -> Result<Parameter, E> {
        Ok(Parameter::Plain(Listed(Scalar::Number(value))))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Parameter, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Parameter, E> {
        self.visit_f64(value as f64)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Parameter, E> {
        self.visit_f64(value as f64)
    }

    fn visit_str<E>(self, text: &str) -> Result<Parameter, E> {
        Ok(Parameter::Plain(Listed(Scalar::Text(text.to_owned()))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Parameter, A::Error> {
        if !self.takes_lists {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let items = Vec::<Listed>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Parameter::Plain(Listed::of_items(items.into_iter().map(|item| item.0))))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Parameter, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(map)).map(Parameter::Bounded)
    }
}

impl<'de> Deserialize<'de> for Parameter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Parameter, D::Error> {
        deserializer.deserialize_any(ValueVisitor { takes_lists: true })
    }
}

fn plain<'de, D: Deserializer<'de>>(
    deserializer: D,
    takes_lists: bool,
) -> Result<Listed, D::Error> {
    match deserializer.deserialize_any(ValueVisitor { takes_lists })? {
        Parameter::Plain(value) => Ok(value),
        Parameter::Bounded(_) => {
            Err(de::Error::invalid_type(de::Unexpected::Map, &ValueVisitor { takes_lists }))
        }
    }
}

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Listed, D::Error> {
        plain(deserializer, true)
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Scalar, D::Error> {
        plain(deserializer, false).map(|value| value.0)
    }
}

/// The first of some keys that a table gives, from each key with whether it is given.
pub fn first_given(keys: &[(&'static str, bool)]) -> Option<&'static str> {
    keys.iter().find_map(|&(key, is_given)| is_given.then_some(key))
}
