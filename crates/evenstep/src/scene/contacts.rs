//! From `[[obstacles]]`, `[contacts]` and `[[rods]]` to their parts of a scene.

use evenstep_particles::{Obstacle, Scene};

use super::values::Values;
use crate::error::Result;
use crate::file::Cursor;
use crate::file::contacts::{ContactsTable, ObstacleTable, RodsTable};
use crate::file::format::Scalar;

/// What holds particles back, other than by a force.
#[derive(Debug)]
pub struct Restraints {
    pub obstacles: Vec<ObstacleTable>,
    pub contacts: Option<ContactsTable>,
    pub rods: Vec<RodsTable>,
}

impl Restraints {
    /// The key of the first that the model has.
    pub fn first_key(&self) -> Option<&'static str> {
        let given = [
            ("obstacles", !self.obstacles.is_empty()),
            ("contacts", self.contacts.is_some()),
            ("rods", !self.rods.is_empty()),
        ];
        given.iter().find(|key| key.1).map(|key| key.0)
    }

    pub fn add_to(
        &self,
        mut scene: Scene,
        root: &Cursor,
        values: &Values,
        dimensions: usize,
    ) -> Result<Scene> {
        for (index, table) in self.obstacles.iter().enumerate() {
            scene = scene.obstacle(obstacle(
                &root.key("obstacles").item(index),
                table,
                values,
                dimensions,
            )?);
        }
        Ok(scene)
    }
}

fn obstacle(
    at: &Cursor,
    table: &ObstacleTable,
    values: &Values,
    dimensions: usize,
) -> Result<Obstacle> {
    let vector = |key: &str, given: &[Scalar]| values.vector(&at.key(key), given, dimensions, 0.0);
    let or_origin = |key: &str, given: &Option<Vec<Scalar>>| {
        given.as_ref().map_or(Ok([0.0; 3]), |given| vector(key, given))
    };
    let (solid, inside) = match table {
        ObstacleTable::Plane { point, normal } => {
            (Obstacle::plane(or_origin("point", point)?, vector("normal", normal)?), false)
        }
        ObstacleTable::Sphere { centre: Some(_), center: Some(_), .. } => {
            return Err(at.key("center").error("this sphere has two centres", "keep one"));
        }
        ObstacleTable::Sphere { centre, center, radius, inside } => {
            let centre = if center.is_some() {
                or_origin("center", center)
            } else {
                or_origin("centre", centre)
            };
            (Obstacle::sphere(centre?, values.number(&at.key("radius"), radius)?), *inside)
        }
        ObstacleTable::Box { min, max, inside } => {
            (Obstacle::cuboid(vector("min", min)?, vector("max", max)?), *inside)
        }
    };
    Ok(if inside { solid.inside() } else { solid })
}
