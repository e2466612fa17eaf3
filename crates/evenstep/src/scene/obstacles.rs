//! Builds an obstacle from an `[[obstacles]]` table.

use evenstep_data::ParticleData;
use evenstep_diagnostics::Result;
use evenstep_particles::Obstacle;

use super::values::{ScalarEvaluator, as_strs};
use crate::file::contacts::{ObstacleTable, RotationTable, SharedKeys};
use crate::file::format::Scalar;
use crate::file::{Cursor, FileKeys};

/// `None` unless the obstacle is a mesh.
pub fn read_mesh(at: &Cursor, table: &ObstacleTable) -> Result<Option<ParticleData>> {
    let ObstacleTable::Mesh { file, encoding, .. } = table else { return Ok(None) };
    let keys = FileKeys { file: Some(file), encoding: encoding.as_deref(), sheet: None };
    let read = |file| evenstep_data::read_mesh(&file).map_err(|error| at.key("file").place(error));
    keys.find(at)?.map(read).transpose()
}

/// `mesh` is what [`read_mesh`] gave for it.
pub fn obstacle(
    at: &Cursor,
    table: &ObstacleTable,
    mesh: Option<&ParticleData>,
    values: &ScalarEvaluator,
    dimensions: usize,
) -> Result<Obstacle> {
    let SharedKeys { centre, center, offset, rotation, friction, restitution } = table.shared();
    let vector = |key: &str, given: &[Scalar]| values.vector(&at.key(key), given, dimensions, 0.0);
    let centre = match (centre, center) {
        (Some(_), Some(_)) => {
            return Err(at.key("center").error("this obstacle has two centres", "keep one"));
        }
        (Some(centre), None) => vector("centre", centre)?,
        (None, Some(center)) => vector("center", center)?,
        (None, None) => [0.0; 3],
    };
    let (mut obstacle, inside) = match table {
        ObstacleTable::Plane { point, normal, .. } => {
            let point = point.as_ref().map_or(Ok([0.0; 3]), |point| vector("point", point))?;
            (Obstacle::plane(point, vector("normal", normal)?), false)
        }
        ObstacleTable::Sphere { radius, inside, .. } => {
            (Obstacle::sphere(centre, values.number(&at.key("radius"), radius)?), *inside)
        }
        ObstacleTable::Box { min, max, inside, .. } => {
            (Obstacle::cuboid(vector("min", min)?, vector("max", max)?), *inside)
        }
        ObstacleTable::Mesh { inside, .. } => {
            (of_mesh(mesh.expect("it was read with the model")), *inside)
        }
    };
    if inside {
        obstacle = obstacle.inside();
    }
    if let Some(friction) = values.optional(at, "friction", friction)? {
        obstacle = obstacle.friction(friction);
    }
    if let Some(restitution) = values.optional(at, "restitution", restitution)? {
        obstacle = obstacle.restitution(restitution);
    }
    if let Some(RotationTable { axis, angle }) = rotation {
        let at = at.key("rotation");
        let axis = match axis {
            Some(axis) => values.vector(&at.key("axis"), axis, 3, 0.0)?,
            None if dimensions == 2 => [0.0, 0.0, 1.0],
            None => {
                return Err(
                    at.error("this rotation has no `axis`", "add one, such as axis = [0, 0, 1]")
                );
            }
        };
        obstacle = obstacle.rotation(axis, &angle.expression());
    }
    let texts: Vec<String> = offset.into_iter().flatten().map(Scalar::expression).collect();
    Ok(obstacle.centre(centre).offset(&as_strs(&texts)))
}

fn of_mesh(mesh: &ParticleData) -> Obstacle {
    let faces = mesh.faces.iter().map(Vec::as_slice).chain(mesh.lines.iter().map(|ends| &ends[..]));
    Obstacle::mesh(
        mesh.positions.iter().copied(),
        faces.map(|face| face.iter().map(|&vertex| vertex as usize)),
    )
}
