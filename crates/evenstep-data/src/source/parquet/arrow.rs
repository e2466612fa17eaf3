//! The Arrow schema in a Parquet file's metadata.

use std::collections::HashMap;

use base64::Engine;
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{self, FieldRef, MessageHeaderRef, MessageRef, TypeRef};

use super::schema::{MICRO, MILLI, SECOND};

/// The unit of each column of durations, by its path. Parquet has no such type, so pandas and
/// Polars store bare integers, and say what they are in an Arrow schema: an IPC message, in Base64.
pub fn duration_units(encoded: &str) -> Result<HashMap<String, i128>, String> {
    let fault = |cause: &dyn std::fmt::Display| format!("its Arrow schema is damaged ({cause})");
    let bytes = base64::prelude::BASE64_STANDARD.decode(encoded).map_err(|error| fault(&error))?;
    // The message follows a continuation marker and its length.
    let message = match bytes.as_slice() {
        [0xff, 0xff, 0xff, 0xff, _, _, _, _, message @ ..] => message,
        whole => whole,
    };
    let mut durations = HashMap::new();
    let mut read = || -> planus::Result<()> {
        let Some(MessageHeaderRef::Schema(schema)) = MessageRef::read_as_root(message)?.header()?
        else {
            return Ok(());
        };
        let mut pending = Vec::new();
        for field in schema.fields()?.into_iter().flatten() {
            pending.push((String::new(), field?));
        }
        // Fields that share their children could make a short message take for ever.
        for _ in 0..message.len() {
            let Some((prefix, field)): Option<(String, FieldRef)> = pending.pop() else { break };
            let path = prefix + field.name()?.unwrap_or_default();
            match field.type_()? {
                Some(TypeRef::Duration(duration)) => {
                    durations.insert(path, nanos_in(duration.unit()?));
                }
                Some(TypeRef::Struct(_)) if pending.len() < message.len() => {
                    for child in field.children()?.into_iter().flatten() {
                        pending.push((format!("{path}."), child?));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    };
    read().map_err(|error| fault(&error))?;
    Ok(durations)
}

fn nanos_in(unit: ipc::TimeUnit) -> i128 {
    match unit {
        ipc::TimeUnit::Second => SECOND,
        ipc::TimeUnit::Millisecond => MILLI,
        ipc::TimeUnit::Microsecond => MICRO,
        ipc::TimeUnit::Nanosecond => 1,
    }
}
