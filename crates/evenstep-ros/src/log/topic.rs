//! A topic as its file lists it, with whatever the file says of its type.

use std::sync::Arc;

use evenstep_diagnostics::{Result, printable};

use crate::message::{Definitions, MessageType, MsgFile, Serialisation, type_of_schema};

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    /// A PX4 log has one for each sensor of a kind. Elsewhere it is 0.
    pub instance: u8,
    pub type_name: String,
    /// Or the name of one that cannot be read.
    pub(super) serialisation: std::result::Result<Serialisation, String>,
    pub(super) definition: Definition,
}

/// What a file says of a topic's type.
#[derive(Clone, Debug)]
pub(super) enum Definition {
    Missing,
    /// In `.msg` or in IDL, with those of the types that it uses.
    Bundle(String),
    JsonSchema(String),
    /// Among those of the whole file.
    Shared(Arc<Definitions>),
}

impl Topic {
    /// Of a bag, whose `encoding` is that of the messages. `text` is a definition in that `language`.
    pub(super) fn of_bag(
        name: String,
        type_name: String,
        encoding: &str,
        language: &str,
        text: String,
    ) -> Topic {
        let definition = match language {
            "ros2msg" | "ros2idl" if !text.is_empty() => Definition::Bundle(text),
            "jsonschema" => Definition::JsonSchema(text),
            _ => Definition::Missing,
        };
        let serialisation = match encoding {
            "cdr" => Ok(Serialisation::Cdr),
            "json" => Ok(Serialisation::Json),
            other => Err(printable(other)),
        };
        Topic { name, instance: 0, type_name, serialisation, definition }
    }

    pub(super) fn is(&self, name: &str, instance: u8) -> bool {
        self.name == name && self.instance == instance
    }

    /// The `files` serve where it has no definition of its own, or one that cannot be read.
    pub(super) fn message_type(&self, files: &[MsgFile]) -> Result<Arc<MessageType>> {
        let mut definitions = Definitions::default();
        match &self.definition {
            Definition::JsonSchema(schema) => return type_of_schema(&self.type_name, schema),
            Definition::Shared(all) => return all.link(&self.type_name),
            Definition::Bundle(text) => match definitions.add_bundle(&self.type_name, text) {
                Err(error) if files.is_empty() => return Err(error),
                _ => {}
            },
            Definition::Missing => {}
        }
        definitions.with_files(files).link(&self.type_name)
    }
}
