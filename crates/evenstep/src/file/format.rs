//! The keys of a model file. The comments on these types become its JSON Schema.
//!
//! [`ModelFile`] is the root. `read` fills these types from TOML, and `model::read` checks their
//! values. A change to a doc comment here changes the schema that editors show.

use std::collections::BTreeMap;

use evenstep_core::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::Spanned;

use super::contacts::{ContactsTable, ObstacleTable, PinsTable, RodsTable};
use super::diagram::{BlockTable, InputTable, MetricTable};
use super::particles::{ForceTable, GroupTable, SpaceTable};
use super::parts::PartTable;
use super::pictures::{PlotTable, ShapeTable};
use super::publish::PublishTable;
use super::several::Named;
use super::tables::LookupTableKeys;
pub use super::values::{Listed, Parameter, Scalar};

/// The newest version of the format.
pub const VERSION: i64 = 1;

/// An Evenstep model.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Evenstep model")]
pub struct ModelFile {
    /// The version of the file format. Default 1.
    #[serde(default, rename = "format")]
    #[schemars(with = "i64", range(min = 1, max = VERSION), skip_serializing)]
    _version: Option<i64>,
    /// Other model files, relative to this one, that are merged into it. This file's keys win, and
    /// then those of the later files.
    #[serde(default, rename = "include")]
    #[schemars(skip_serializing)]
    _include: Vec<String>,
    /// Other models, whose signals become `part.signal`.
    #[serde(default, rename = "parts")]
    _parts: Named<PartTable>,
    /// Their equations, as `parts::PART_EQUATIONS` describes them.
    #[serde(skip)]
    pub part_equations: Named<Listed>,
    /// The step, the length of the run, the method, and what to record.
    #[serde(default)]
    pub run: RunTable,
    /// Named constants.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Parameter>")]
    pub parameters: BTreeMap<Spanned<String>, Spanned<Parameter>>,
    /// Look-up tables, which expressions call as functions.
    #[serde(default)]
    pub tables: Named<LookupTableKeys>,
    /// The equations.
    pub system: Option<SystemTable>,
    /// The space that the particles are in.
    pub space: Option<SpaceTable>,
    /// The groups of particles.
    #[serde(default)]
    pub particles: Vec<GroupTable>,
    /// The forces on the particles.
    #[serde(default)]
    pub forces: Vec<ForceTable>,
    /// How the particles collide.
    pub contacts: Option<ContactsTable>,
    /// Fixed solids among the particles.
    #[serde(default)]
    pub obstacles: Vec<ObstacleTable>,
    /// Fixed distances between particles.
    #[serde(default)]
    pub rods: Vec<RodsTable>,
    #[serde(default)]
    pub pins: Vec<PinsTable>,
    /// Signals from logs, or from a program.
    #[serde(default)]
    pub inputs: Named<InputTable>,
    /// Sensors, controllers and filters.
    #[serde(default)]
    pub blocks: Named<BlockTable>,
    /// Numbers that sum up a run.
    #[serde(default)]
    pub metrics: Named<MetricTable>,
    /// The ROS 2 topics that `live --ros` publishes, by name.
    #[serde(default)]
    pub publish: Named<PublishTable>,
    /// Makes every run start from a steady state, with its controllers already holding that.
    pub trim: Option<TrimTable>,
    /// Variants of the model. Each has keys that replace the model's own.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, BTreeMap<String, serde_json::Value>>")]
    pub scenarios: Named<BTreeMap<String, serde::de::IgnoredAny>>,
    /// A known solution, for `check` and `compare`: signals, as expressions of `t` and the parameters.
    #[serde(default)]
    pub exact: Named<Scalar>,
    /// The charts of reports, figures and the viewer. Default one for each recorded signal.
    #[serde(default)]
    pub plots: Vec<PlotTable>,
    /// Shapes that move with the signals, in reports and the viewer.
    #[serde(default)]
    pub drawing: Vec<ShapeTable>,
}

/// Any two of `dt`, `duration` and `steps` define the third.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct RunTable {
    /// The step: a number, or a string such as "1/60", "2 ms" or "500 Hz".
    #[schemars(with = "Scalar")]
    pub dt: Option<Spanned<Scalar>>,
    /// The length of the run, written as `dt` is: also "1 day" or "2*pi".
    #[schemars(with = "Scalar")]
    pub duration: Option<Spanned<Scalar>>,
    /// The number of steps. 0 evaluates the start only.
    #[schemars(with = "u64")]
    pub steps: Option<Spanned<Scalar>>,
    /// The time of tick 0. Default 0.
    #[schemars(with = "Scalar")]
    pub start: Option<Spanned<Scalar>>,
    /// Default auto: verlet for particles, and for second-order equations whose forces ignore
    /// velocity; else rk4.
    #[schemars(schema_with = "method_names", skip_serializing)]
    pub method: Option<Spanned<String>>,
    /// Record each Nth tick, and always the first and the last. Default 1; for particles, about
    /// 100 frames. 0 leaves only the rows of `when …: record`.
    #[schemars(with = "u64")]
    pub every: Option<Spanned<Scalar>>,
    /// The signals to write, in order. A vector stands for its elements. Default all; for particles, every particle. Particles
    /// also give `temperature`, `pressure` and `work`, if they are listed.
    #[schemars(with = "Vec<String>", skip_serializing)]
    pub record: Option<Vec<Spanned<String>>>,
    /// Which of the inputs' stamps is t = 0: "first-sample", a stamp in seconds, or a date and time.
    /// Default 0, but the first sample where stamps are dates.
    #[schemars(with = "Scalar")]
    pub origin: Option<Spanned<Scalar>>,
    /// Of `noise()`: a whole number, or an expression of the parameters. Default 0.
    #[schemars(with = "Scalar")]
    pub seed: Option<Spanned<Scalar>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SystemTable {
    /// One statement a line: `m*x'' = -k*x`, `x(0) = 1`, `energy = …`.
    pub equations: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TrimTable {
    /// States or other signals, with the values that they must have there.
    pub hold: Named<Listed>,
    /// The parameters and inputs that are solved for.
    pub free: Vec<String>,
}

fn method_names(_: &mut SchemaGenerator) -> Schema {
    let names: Vec<&str> =
        std::iter::once("auto").chain(Method::ALL.iter().map(|m| m.name())).collect();
    json_schema!({ "type": "string", "enum": names })
}
