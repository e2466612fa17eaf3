//! Turns the particles and forces of a model file into a `Scene`.
//!
//! `SceneTables::read` loads the data files once, with the model. `SceneTables::build` makes a
//! scene for each run, since most keys may be expressions of the parameters. `groups`, `forces` and
//! `contacts` each handle their own tables.

mod contacts;
mod errors;
mod fingerprint;
mod forces;
mod groups;
mod labels;
mod obstacles;
mod values;

pub use contacts::Constraints;
use errors::{INLINE, data_name, locate};
use evenstep_data::{EdgeData, ParticleData, StatedUnits};
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::ParameterScope;
use evenstep_particles::Scene;
use evenstep_particles::internal::{Fault, ON_REQUEST, Part, TOTALS};
pub use labels::{Labels, MAX_NAMED};
use values::ScalarEvaluator;

use crate::file::particles::{ForceTable, GroupTable, Periodic, SpaceTable};
use crate::file::{Cursor, FileKeys, Source};

/// The most particles that a page draws.
pub const MAX_DRAWN: usize = 5000;

/// A `[[particles]]` table, with its particles if they come from a file or an inline table.
#[derive(Debug)]
struct GroupEntry {
    table: GroupTable,
    data: Option<ParticleData>,
}

/// A `[[forces]]` table, with its edges if it is of springs that list them.
#[derive(Debug)]
struct ForceEntry {
    table: ForceTable,
    edges: Option<EdgeData>,
}

/// The tables of a model that describe its particles, with the data that they name.
#[derive(Debug)]
pub struct SceneTables {
    space: SpaceTable,
    groups: Vec<GroupEntry>,
    forces: Vec<ForceEntry>,
    constraints: Constraints,
}

/// Whether `name` is that of a signal which particles give only where it is read.
pub fn is_on_request(name: &str) -> bool {
    ON_REQUEST.iter().any(|signal| signal.0 == name)
}

/// Whether `name` has the form of one particle's signal, such as `bodies[3].x`. Whether that particle
/// exists is known only once the parameters are.
pub fn is_of_one_particle(name: &str) -> bool {
    name.contains("].")
}

/// `None` unless the force is springs with a table of edges.
fn read_edges(at: &Cursor, force: &ForceTable) -> Result<Option<EdgeData>> {
    let ForceTable::Springs { file, encoding, sheet, table, .. } = force else { return Ok(None) };
    let keys =
        FileKeys { file: file.as_deref(), encoding: encoding.as_deref(), sheet: sheet.as_ref() };
    let (key, edges) = match (keys.find(at)?, table) {
        (None, None) => return Ok(None),
        (Some(file), None) => ("file", evenstep_data::read_edges(&file)),
        (None, Some(text)) => ("table", evenstep_data::parse_edges(INLINE, text)),
        (Some(_), Some(_)) => {
            let help = "keep one of file and table, or make two forces";
            return Err(at.error("these springs have two tables of edges", help));
        }
    };
    edges.map(Some).map_err(|error| at.key(key).place(error))
}

impl SceneTables {
    pub fn read(
        source: &Source,
        space: SpaceTable,
        groups: Vec<GroupTable>,
        forces: Vec<ForceTable>,
        mut constraints: Constraints,
    ) -> Result<SceneTables> {
        constraints.read_meshes(source)?;
        let mut scene = SceneTables { space, groups: Vec::new(), forces: Vec::new(), constraints };
        let mut units = StatedUnits::default();

        // Load each group's particles.
        for (index, table) in groups.into_iter().enumerate() {
            let at = Cursor::new(source).key("particles").item(index);
            groups::check_sources(&at, &table)?;
            let keys = FileKeys {
                file: table.file.as_deref(),
                encoding: table.encoding.as_deref(),
                sheet: table.worksheet(),
            };
            let data = match (keys.find(&at)?, &table.table) {
                (Some(file), _) => Some(
                    evenstep_data::read_particles(&file, table.frame)
                        .map_err(|error| at.key("file").place(error))?,
                ),
                (_, Some(text)) => Some(
                    evenstep_data::parse_particles(INLINE, text)
                        .map_err(|error| at.key("table").place(error))?,
                ),
                _ => None,
            };

            // A file's box matters only if `[space]` gives none.
            if let Some(fault) = data
                .as_ref()
                .and_then(|data| data.box_fault.clone())
                .filter(|_| scene.space.periodic.is_none())
            {
                return Err(at.key("file").place(fault));
            }
            if let Some(data) = &data {
                units.add(&data.units).map_err(|error| at.place(error))?;
            }
            scene.groups.push(GroupEntry { table, data });
        }

        // Load the edges of springs.
        for (index, table) in forces.into_iter().enumerate() {
            let at = Cursor::new(source).key("forces").item(index);
            let edges = read_edges(&at, &table)?;
            if let Some(edges) = &edges {
                units.add(&edges.units).map_err(|error| at.place(error))?;
            }
            scene.forces.push(ForceEntry { table, edges });
        }
        Ok(scene)
    }

    /// The signals that the particles give.
    pub fn signals(&self, source: &Source, names: &ParameterScope) -> Result<Vec<String>> {
        if let Some((name, _)) = TOTALS.iter().find(|(name, _)| names.contains(name)) {
            let message =
                format!("`{name}` is defined twice: the particles give it, and it is a parameter");
            return Err(Cursor::new(source)
                .key("parameters")
                .key(name)
                .error(message, "rename the parameter"));
        }
        Ok(TOTALS
            .iter()
            .map(|&(name, _)| name)
            .chain(self.constraints.reports())
            .map(str::to_owned)
            .collect())
    }

    /// The scene at these values of the parameters.
    pub fn build(
        &self,
        source: &Source,
        names: &ParameterScope,
        parameters: &[f64],
        notes: &mut Vec<String>,
    ) -> Result<(Scene, Labels)> {
        let root = Cursor::new(source);
        let names = &names.with_values(parameters);
        let values = ScalarEvaluator { names, parameters };
        let dimensions = self.space.dimensions.unwrap_or(3);

        // The parameters and the space.
        let mut scene = Scene::new().dimensions(dimensions).scope(names.clone());
        let mut labels = Labels::default();
        scene = match &self.space.periodic {
            Some(Periodic::Sides(sides)) => scene.periodic(values.vector(
                &root.key("space").key("periodic"),
                sides,
                dimensions,
                f64::INFINITY,
            )?),
            Some(Periodic::Never) => scene.periodic([f64::INFINITY; 3]),
            None => scene,
        };

        // The particles.
        for (index, GroupEntry { table, data }) in self.groups.iter().enumerate() {
            notes.extend(data.iter().flat_map(|data| data.notes.clone()));
            notes.extend(
                data.iter()
                    .filter(|_| self.space.periodic.is_none())
                    .filter_map(|data| data.box_note.clone()),
            );
            let at = root.key("particles").item(index);
            let gravity = self.gravity_on(table, &root, &values)?;
            let builder =
                groups::GroupBuilder { at, table, index, values: &values, dimensions, gravity };
            scene = scene.group(builder.group(data.as_ref(), &mut labels, notes)?);
        }

        // The forces.
        for (index, ForceEntry { table, edges }) in self.forces.iter().enumerate() {
            notes.extend(edges.iter().flat_map(|edges| edges.notes.clone()));
            let at = root.key("forces").item(index);
            let force = forces::force(&at, table, edges.as_ref(), &values)?;
            scene = forces::add_to(scene, &at, table, force)?;
        }

        // The obstacles, contacts and rods, and then what an animation draws.
        notes.extend(self.constraints.meshes.iter().flatten().flat_map(|mesh| mesh.notes.clone()));
        let scene = self.constraints.add_to(scene, &root, &values, dimensions)?;
        labels.outline = scene.outline(MAX_DRAWN);
        labels.outline.is_y_up =
            self.forces.iter().any(|force| forces::has_weight_along_y(&force.table));
        Ok((scene, labels))
    }

    /// The sum of the constants of the gravities that act within a group.
    fn gravity_on(
        &self,
        group: &GroupTable,
        root: &Cursor,
        values: &ScalarEvaluator,
    ) -> Result<Option<f64>> {
        let includes =
            |names: &[String]| group.name.as_ref().is_some_and(|name| names.contains(name));
        let mut total = None;
        for (index, ForceEntry { table, .. }) in self.forces.iter().enumerate() {
            if let ForceTable::Gravity { constant, .. } = table
                && table.groups().is_none_or(includes)
                && table.between().is_none_or(|names| names.chunks(1).all(includes))
            {
                let given = values.optional(&root.key("forces").item(index), "G", constant)?;
                *total.get_or_insert(0.0) += given.unwrap_or(1.0);
            }
        }
        Ok(total)
    }

    /// Turns a fault that the particles report into an error that points at its key in the model
    /// file.
    pub fn explain(&self, source: &Source, mut fault: Fault) -> Error {
        let root = Cursor::new(source);
        let at = match fault.part {
            None | Some(Part::Method) => root,
            Some(Part::Space) => root.key("space"),
            Some(Part::Equations) => root.key("system").key("equations"),
            Some(Part::Group(index)) => root.key("particles").item(index),
            Some(Part::Obstacle(index)) => root.key("obstacles").item(index),
            Some(Part::Contacts) => root.key("contacts"),
            Some(Part::Pins(index)) => root.key("pins").item(index),
            Some(Part::Rods(index)) => root.key("rods").item(index),
            Some(Part::Force(index)) => {
                if let ForceEntry { table: ForceTable::Springs { file, .. }, edges: Some(edges) } =
                    &self.forces[index]
                    && let Some(edge) = fault.item.take_if(|_| fault.key.is_none())
                {
                    let name = data_name(file);
                    fault.message = format!("{name}, row {}: {}", edges.rows[edge], fault.message);
                    fault.key = Some(if file.is_some() { "file" } else { "table" });
                }
                root.key("forces").item(index)
            }
        };
        locate(&at, fault)
    }
}
