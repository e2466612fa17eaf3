//! The keys of `[publish]`. The comments on these types become their JSON Schema.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::Scalar;

/// A ROS 2 topic that `live --ros` publishes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct PublishTable {
    /// Such as "geometry_msgs/msg/Vector3Stamped".
    #[serde(rename = "type")]
    pub message_type: String,
    /// The .msg files, or folders of them, for a type that is not built in.
    #[serde(default)]
    pub definitions: Vec<PathBuf>,
    /// How often it is sent, such as "100 Hz". Default as often as `every` says, or at each tick.
    pub rate: Option<Scalar>,
    /// The time between its messages, in place of `rate`.
    pub period: Option<Scalar>,
    /// By field: an expression for a number, or the text of a string.
    #[serde(default)]
    pub fields: BTreeMap<String, FieldValue>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number, a string, a list or a table")]
pub enum FieldValue {
    Truth(bool),
    Number(f64),
    Text(String),
    Elements(Vec<FieldValue>),
    Fields(BTreeMap<String, FieldValue>),
}
