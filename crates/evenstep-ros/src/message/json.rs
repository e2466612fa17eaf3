//! The type of a topic of JSON, such as those of Evenstep's own logs, from its JSON Schema.

use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};
use serde_json::Value;

use super::types::{Element, Field, Length, MessageType, Primitive};

pub fn type_of_schema(name: &str, schema: &str) -> Result<Arc<MessageType>> {
    let message = serde_json::from_str(schema).map(|schema| message_of(name, &schema));
    message.ok().filter(|message| !message.fields.is_empty()).ok_or_else(|| {
        Error::input(
            "its JSON Schema lists no fields",
            "write the topic with a schema that has `properties`",
        )
    })
}

fn message_of(name: &str, schema: &Value) -> Arc<MessageType> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let fields = properties.map(|(name, schema)| {
        let is_array = schema["type"] == "array";
        Field {
            name: name.clone(),
            element: element_of(if is_array { &schema["items"] } else { schema }),
            length: if is_array { Length::Sequence(None) } else { Length::Single },
            defaults: Vec::new(),
        }
    });
    MessageType::new(name, fields.collect())
}

fn element_of(schema: &Value) -> Element {
    match schema["type"].as_str() {
        Some("number") => Element::Number(Primitive::Float64),
        Some("integer") => Element::Number(Primitive::Int64),
        Some("boolean") => Element::Number(Primitive::Bool),
        Some("object") => Element::Message(message_of("object", schema)),
        _ => Element::Text,
    }
}
