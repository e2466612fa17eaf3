//! The keys of `[[obstacles]]`, `[contacts]`, `[[rods]]` and `[[pins]]`. The comments become the JSON Schema.
//!
//! These types hold the values as they are written. The `scene` module evaluates them for each run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::Scalar;

/// Defines [`ObstacleTable`], and ends each kind with the keys of its motion and its surface. serde's
/// `flatten` would not do, since it cannot refuse unknown keys.
macro_rules! obstacle_kinds {
    ($($(#[$about:meta])* $kind:ident { $($keys:tt)* },)*) => {
        /// A solid that no particle can enter.
        // The reader moves `kind` outside, as for a force.
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        #[schemars(tag = "kind")]
        pub enum ObstacleTable {
            $(
                $(#[$about])*
                $kind {
                    $($keys)*
                    /// How far it has moved along each axis, from the time, the parameters and the signals.
                    offset: Option<Vec<Scalar>>,
                    /// How far it has turned about its centre.
                    rotation: Option<RotationTable>,
                    /// In place of that under [contacts].
                    friction: Option<Scalar>,
                    /// In place of that under [contacts].
                    restitution: Option<Scalar>,
                },
            )*
        }
    };
}

obstacle_kinds! {
    Plane {
        /// Any point on it. Default the origin.
        point: Option<Vec<Scalar>>,
        /// Points to where the particles are.
        normal: Vec<Scalar>,
        /// The point that it turns about. Default the origin.
        centre: Option<Vec<Scalar>>,
        /// The same.
        center: Option<Vec<Scalar>>,
    },
    Sphere {
        /// Default the origin.
        centre: Option<Vec<Scalar>>,
        /// The same.
        center: Option<Vec<Scalar>>,
        radius: Scalar,
        /// Whether the particles are kept inside it.
        #[serde(default)]
        inside: bool,
    },
    Box {
        /// Its lowest corner.
        min: Vec<Scalar>,
        /// Its highest corner.
        max: Vec<Scalar>,
        /// Whether the particles are kept inside it.
        #[serde(default)]
        inside: bool,
        /// The point that it turns about. Default the origin.
        centre: Option<Vec<Scalar>>,
        /// The same.
        center: Option<Vec<Scalar>>,
    },
    /// A thin shell, which stops particles from both sides.
    Mesh {
        /// An .obj or .stl file, relative to the model.
        file: PathBuf,
        /// The file's encoding, such as "windows-1252". Default UTF-8, or what a byte-order mark says.
        encoding: Option<String>,
        /// It changes nothing, since a mesh holds the particles that start inside it anyway.
        #[serde(default)]
        inside: bool,
        /// The point that it turns about. Default the origin.
        centre: Option<Vec<Scalar>>,
        /// The same.
        center: Option<Vec<Scalar>>,
    },
}

/// The keys that every kind of obstacle has.
pub struct SharedKeys<'a> {
    pub centre: Option<&'a [Scalar]>,
    pub center: Option<&'a [Scalar]>,
    pub offset: Option<&'a [Scalar]>,
    pub rotation: Option<&'a RotationTable>,
    pub friction: &'a Option<Scalar>,
    pub restitution: &'a Option<Scalar>,
}

impl ObstacleTable {
    pub fn shared(&self) -> SharedKeys<'_> {
        let (Self::Plane { centre, center, offset, rotation, friction, restitution, .. }
        | Self::Sphere { centre, center, offset, rotation, friction, restitution, .. }
        | Self::Box { centre, center, offset, rotation, friction, restitution, .. }
        | Self::Mesh { centre, center, offset, rotation, friction, restitution, .. }) = self;
        SharedKeys {
            centre: centre.as_deref(),
            center: center.as_deref(),
            offset: offset.as_deref(),
            rotation: rotation.as_ref(),
            friction,
            restitution,
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with axis and angle")]
pub struct RotationTable {
    /// Its direction. In the plane it may be left out.
    pub axis: Option<Vec<Scalar>>,
    /// In radians, from the time, the parameters and the signals.
    pub angle: Scalar,
}

/// Particles that follow their starting places plus an offset.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct PinsTable {
    /// Counted from 0 through all the groups.
    pub ids: Vec<Scalar>,
    /// Along each axis, from the time, the parameters and the signals. Default none.
    pub offset: Option<Vec<Scalar>>,
}

/// Particles with a radius collide with each other. These settings also serve the obstacles.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ContactsTable {
    /// The part of the speed of approach that an impact gives back, from 0 to 1. Default 0.
    pub restitution: Option<Scalar>,
    /// Coulomb's coefficient. Default 0.
    pub friction: Option<Scalar>,
    /// The torque that resists rolling, over the normal force times the radius. Default 0.
    pub rolling_friction: Option<Scalar>,
    /// The groups that collide with each other. Default all.
    pub groups: Option<Vec<String>>,
    /// The most passes over lasting contacts, in each of a step's two solves. Default 20,000.
    pub iterations: Option<Scalar>,
    /// A solve ends when no pass moves a contact by this part of its radius. Default 1e-6, and looser in a large solve.
    pub tolerance: Option<Scalar>,
}

/// Fixed distances between particles.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RodsTable {
    /// Two ids, or more for a chain.
    pub between: Option<Vec<Scalar>>,
    /// In place of `between`: every line and side in the meshes of these groups.
    pub groups: Option<Vec<String>>,
    /// Of each rod. Default its length at the start.
    pub length: Option<Scalar>,
    /// Stretch per unit of force. With this key, even at 0, rods give a little and are stable at any step.
    pub compliance: Option<Scalar>,
    /// The most passes in a solve. Default 50.
    pub iterations: Option<Scalar>,
    /// The error in a length that is allowed, as a part of it. Default 1e-12; with `compliance`, 0.01.
    pub tolerance: Option<Scalar>,
}
