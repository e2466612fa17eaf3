//! Adds `[[obstacles]]`, `[contacts]`, `[[rods]]` and `[[pins]]` to a scene.
//!
//! These are the constraints: they limit where particles can be, and are solved apart from the
//! forces.

use evenstep_data::ParticleData;
use evenstep_diagnostics::Result;
use evenstep_particles::internal::REPORTS;
use evenstep_particles::{Contacts, Pins, Rods, Scene};

use super::obstacles::{obstacle, read_mesh};
use super::values::{ScalarEvaluator, as_strs};
use crate::file::contacts::{ContactsTable, ObstacleTable, PinsTable, RodsTable};
use crate::file::format::Scalar;
use crate::file::{Cursor, Source, first_given};

/// The tables that limit the particles' motion other than by a force.
#[derive(Debug)]
pub struct Constraints {
    obstacles: Vec<ObstacleTable>,
    /// By obstacle, its file's contents.
    pub(super) meshes: Vec<Option<ParticleData>>,
    contacts: Option<ContactsTable>,
    rods: Vec<RodsTable>,
    pins: Vec<PinsTable>,
}

impl Constraints {
    pub fn new(
        obstacles: Vec<ObstacleTable>,
        contacts: Option<ContactsTable>,
        rods: Vec<RodsTable>,
        pins: Vec<PinsTable>,
    ) -> Constraints {
        Constraints { obstacles, meshes: Vec::new(), contacts, rods, pins }
    }

    pub(super) fn read_meshes(&mut self, source: &Source) -> Result<()> {
        let read =
            |(index, table)| read_mesh(&Cursor::new(source).key("obstacles").item(index), table);
        self.meshes = self.obstacles.iter().enumerate().map(read).collect::<Result<_>>()?;
        Ok(())
    }

    /// The key of the first kind of constraint that the model has.
    pub fn first_key(&self) -> Option<&'static str> {
        let given = [
            ("obstacles", !self.obstacles.is_empty()),
            ("contacts", self.contacts.is_some()),
            ("rods", !self.rods.is_empty()),
            ("pins", !self.pins.is_empty()),
        ];
        first_given(&given)
    }

    pub fn add_to(
        &self,
        mut scene: Scene,
        root: &Cursor,
        values: &ScalarEvaluator,
        dimensions: usize,
    ) -> Result<Scene> {
        for (index, table) in self.obstacles.iter().enumerate() {
            scene = scene.obstacle(obstacle(
                &root.key("obstacles").item(index),
                table,
                self.meshes[index].as_ref(),
                values,
                dimensions,
            )?);
        }
        for (index, PinsTable { ids, offset }) in self.pins.iter().enumerate() {
            let pins = Pins::new(values.counts(&root.key("pins").item(index).key("ids"), ids)?);
            let texts: Vec<String> = offset.iter().flatten().map(Scalar::expression).collect();
            scene = scene.pins(pins.offset(&as_strs(&texts)));
        }
        for (index, table) in self.rods.iter().enumerate() {
            scene = scene.rods(rods(&root.key("rods").item(index), table, values)?);
        }
        let contacts = self
            .contacts
            .as_ref()
            .map(|table| contacts(&root.key("contacts"), table, values))
            .transpose()?;
        Ok(contacts.into_iter().fold(scene, Scene::contacts))
    }

    /// The signals that tell how well each step was solved.
    pub fn reports(&self) -> impl Iterator<Item = &'static str> {
        let collides = self.contacts.is_some() || !self.obstacles.is_empty();
        REPORTS
            .into_iter()
            .zip([!self.rods.is_empty(), collides, collides])
            .filter_map(|(name, is_reported)| is_reported.then_some(name))
    }
}

fn iterations(
    at: &Cursor,
    given: &Option<Scalar>,
    values: &ScalarEvaluator,
) -> Result<Option<usize>> {
    given.as_ref().map(|count| values.count(&at.key("iterations"), count)).transpose()
}

fn contacts(at: &Cursor, table: &ContactsTable, values: &ScalarEvaluator) -> Result<Contacts> {
    let mut contacts = table
        .groups
        .iter()
        .fold(Contacts::new(), |contacts, groups| contacts.among(&as_strs(groups)));
    if let Some(restitution) = values.optional(at, "restitution", &table.restitution)? {
        contacts = contacts.restitution(restitution);
    }
    if let Some(friction) = values.optional(at, "friction", &table.friction)? {
        contacts = contacts.friction(friction);
    }
    if let Some(rolling) = values.optional(at, "rolling_friction", &table.rolling_friction)? {
        contacts = contacts.rolling_friction(rolling);
    }
    if let Some(tolerance) = values.optional(at, "tolerance", &table.tolerance)? {
        contacts = contacts.tolerance(tolerance);
    }
    Ok(iterations(at, &table.iterations, values)?.into_iter().fold(contacts, Contacts::iterations))
}

fn rods(at: &Cursor, table: &RodsTable, values: &ScalarEvaluator) -> Result<Rods> {
    let mut rods = match (&table.between, &table.groups) {
        (Some(ids), None) => Rods::between(values.counts(&at.key("between"), ids)?),
        (None, Some(groups)) => Rods::along(&as_strs(groups)),
        _ => {
            return Err(at.error(
                "rods have either `between` or `groups`",
                "give one, such as between = [0, 1]",
            ));
        }
    };
    if let Some(length) = values.optional(at, "length", &table.length)? {
        rods = rods.length(length);
    }
    if let Some(compliance) = values.optional(at, "compliance", &table.compliance)? {
        rods = rods.compliance(compliance);
    }
    if let Some(tolerance) = values.optional(at, "tolerance", &table.tolerance)? {
        rods = rods.tolerance(tolerance);
    }
    Ok(iterations(at, &table.iterations, values)?.into_iter().fold(rods, Rods::iterations))
}
