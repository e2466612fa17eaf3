//! Builds a force from a `[[forces]]` table.
//!
//! This only evaluates the keys with a run's parameters. `evenstep-particles` checks the values
//! when the scene starts, and `errors` points its faults back at the keys.

use evenstep_data::EdgeData;
use evenstep_diagnostics::Result;
use evenstep_particles::{Edge, Field, Fluid, Force, Gravity, LennardJones, Pair, Scene, Springs};

use super::values::{ScalarEvaluator, as_strs};
use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::particles::{ForceTable, Walls};

/// Adds `force` to the scene, for the groups that its table names.
pub fn add_to(scene: Scene, at: &Cursor, table: &ForceTable, force: Force) -> Result<Scene> {
    match (table.groups(), table.between()) {
        (None, None) => Ok(scene.force(force)),
        (Some(groups), None) => {
            Ok(scene.force_on(&as_strs(groups), force))
        }
        (None, Some([first, second])) => Ok(scene.force_between([first, second], force)),
        (None, Some(names)) => Err(at.key("between").error(
            format!("`between` takes two groups, and has {}", names.len()),
            r#"write ["A", "B"] for the pairs across two groups, or ["A", "A"] for those within one"#,
        )),
        (Some(_), Some(_)) => Err(at.key("between").error(
            "a force cannot have both `groups` and `between`",
            "keep `between` for the pairs across two groups, or `groups` for all their pairs",
        )),
    }
}

pub fn force(
    at: &Cursor,
    table: &ForceTable,
    edges: Option<&EdgeData>,
    values: &ScalarEvaluator,
) -> Result<Force> {
    let optional = |key, value| values.optional(at, key, value);
    let or = |key, value, default| optional(key, value).map(|number| number.unwrap_or(default));
    Ok(match table {
        ForceTable::Gravity { constant, softening, accuracy, .. } => {
            let gravity =
                Gravity::new(or("G", constant, 1.0)?).softening(or("softening", softening, 0.0)?);
            optional("accuracy", accuracy)?.into_iter().fold(gravity, Gravity::accuracy).into()
        }
        ForceTable::LennardJones { epsilon, sigma, cutoff, shift, .. } => {
            let cutoff = values.number(&at.key("cutoff"), cutoff)?;
            let force =
                LennardJones::new(or("epsilon", epsilon, 1.0)?, or("sigma", sigma, 1.0)?, cutoff);
            if *shift { force.shifted() } else { force }.into()
        }
        ForceTable::Pair { potential, cutoff, .. } => {
            Pair::new(&potential.expression(), values.number(&at.key("cutoff"), cutoff)?).into()
        }
        ForceTable::Springs { stiffness, damping, bending, .. } => {
            if stiffness.is_none() && edges.is_none_or(|edges| edges.stiffnesses.is_none()) {
                return Err(at.error(
                    "these springs have no `stiffness`",
                    "add that key, or that column to their table of edges",
                ));
            }
            let springs = Springs::new(or("stiffness", stiffness, 0.0)?)
                .damping(or("damping", damping, 0.0)?)
                .bending(or("bending", bending, 0.0)?);
            edges.map(each_edge).into_iter().fold(springs, Springs::edges).into()
        }
        ForceTable::Field { acceleration: Some(components), potential: None, .. } => {
            let texts: Vec<String> = components.iter().map(Scalar::expression).collect();
            Field::acceleration(&as_strs(&texts)).into()
        }
        ForceTable::Field { acceleration: None, potential: Some(energy), .. } => {
            Field::potential(&energy.expression()).into()
        }
        ForceTable::Field { .. } => {
            let help = "give one, such as acceleration = [0, 0, -9.81]; for both, make two fields";
            return Err(at.error("a field has either an `acceleration` or a `potential`", help));
        }
        ForceTable::Fluid { spacing, sound_speed, viscosity, smoothing, walls, .. } => {
            let number = |key, value| values.number(&at.key(key), value);
            let fluid =
                Fluid::new(number("spacing", spacing)?, number("sound_speed", sound_speed)?);
            let fluid = optional("viscosity", viscosity)?.into_iter().fold(fluid, Fluid::viscosity);
            let fluid = walls.iter().fold(fluid, |fluid, &walls| fluid.slips(walls == Walls::Slip));
            optional("smoothing", smoothing)?.into_iter().fold(fluid, Fluid::smoothing).into()
        }
    })
}

fn each_edge(data: &EdgeData) -> impl Iterator<Item = Edge> {
    data.ends.iter().enumerate().map(|(row, &[i, j])| {
        let edge = Edge::new(i as usize, j as usize);
        let edge = data.rests.iter().fold(edge, |edge, rests| edge.rest(rests[row]));
        data.stiffnesses.iter().fold(edge, |edge, stiffnesses| edge.stiffness(stiffnesses[row]))
    })
}

/// Whether it is a field that acts along y alone, in which case an animation draws y upward.
pub fn has_weight_along_y(table: &ForceTable) -> bool {
    let is_zero = |component: &Scalar| match component {
        Scalar::Number(number) => *number == 0.0,
        Scalar::Text(text) => text.trim().parse() == Ok(0.0),
    };
    matches!(table, ForceTable::Field { acceleration: Some(components), .. }
        if components.iter().map(is_zero).eq([true, false, true]))
}
