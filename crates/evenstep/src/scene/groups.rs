//! Builds a group of particles from a `[[particles]]` table.
//!
//! The particles come from a data file, an inline table or a generator such as a lattice. The
//! table's other keys then set their properties.

use evenstep_data::{ParticleData, atomic_mass};
use evenstep_diagnostics::Result;
use evenstep_particles::{Group, Inertia, Lattice};

use super::errors::{data_name, locate};
use super::labels::{Labels, MAX_NAMED};
use super::values::ScalarEvaluator;
use crate::file::Cursor;
use crate::file::format::Scalar;
use crate::file::particles::{GroupTable, LatticeKind, Pinned, Plane, SheetKey, SheetTable, Spin};

const SOURCES: &str = "file, table, lattice, block, sheet and plummer";

/// Refuses a group that has no source of particles, or more than one.
pub fn check_sources(at: &Cursor, table: &GroupTable) -> Result<()> {
    let given = [
        table.file.is_some(),
        table.table.is_some(),
        table.lattice.is_some(),
        table.block.is_some(),
        table.cloth().is_some(),
        table.plummer.is_some(),
    ];
    match given.into_iter().filter(|&is_given| is_given).count() {
        0 => Err(at.error(
            "nothing says where this group's particles are",
            format!("give it one of {SOURCES}"),
        )),
        1 if table.frame.is_some() && table.file.is_none() => {
            Err(at.key("frame").error("only a file has frames", "remove this"))
        }
        1 => Ok(()),
        _ => Err(at.error(
            "this group has two sources of particles",
            format!("keep one of {SOURCES}, or make two groups"),
        )),
    }
}

/// Builds one group from its table.
pub struct GroupBuilder<'a> {
    pub at: Cursor<'a>,
    pub table: &'a GroupTable,
    /// Its place among the groups, so that two clusters with one seed differ.
    pub index: usize,
    pub values: &'a ScalarEvaluator<'a>,
    pub dimensions: usize,
    /// The constant of the gravity that acts on it, for orbits and for a cluster's equilibrium.
    pub gravity: Option<f64>,
}

/// What one of the generators made.
struct Generated<'a> {
    /// The generator's key.
    at: Cursor<'a>,
    /// Whether it lies in the plane of x and y.
    is_flat: bool,
    group: std::result::Result<Group, evenstep_particles::Error>,
}

impl GroupBuilder<'_> {
    pub fn group(
        &self,
        data: Option<&ParticleData>,
        labels: &mut Labels,
        notes: &mut Vec<String>,
    ) -> Result<Group> {
        let GroupBuilder { at, table, values, dimensions, .. } = self;
        let mass = values.optional(at, "mass", &table.mass)?;
        let seed =
            table.seed.as_ref().map_or(Ok(0), |seed| values.count(&at.key("seed"), seed))? as u64;

        // Take the particles from their data, or generate them.
        let mut group = match data {
            Some(data) => self.read(data, mass, notes)?,
            None => self.generate(mass, seed)?,
        };

        // Apply the keys that any group can have.
        group = mass.into_iter().fold(group, Group::mass).name(table.name.as_deref().unwrap_or(""));
        if let Some(temperature) = values.optional(at, "temperature", &table.temperature)? {
            group = group.temperature(temperature, seed);
        }
        if let Some(offset) = &table.offset {
            group = group.offset(values.vector(&at.key("offset"), offset, *dimensions, 0.0)?);
        }
        if let Some(velocity) = &table.velocity {
            group = group.drift(values.vector(&at.key("velocity"), velocity, *dimensions, 0.0)?);
        }
        group = self.add_spin(group)?;
        let first = labels.species.len();
        self.label(group.count(), data, labels)?;
        if labels.radii.len() > first {
            group = group.radii(&labels.radii[first..]);
        }
        Ok(match &table.pinned {
            Some(Pinned::Ids(ids)) => group.pin(values.counts(&at.key("pinned"), ids)?),
            Some(Pinned::Condition(condition)) => group.pin_where(condition),
            None => group,
        })
    }

    fn add_spin(&self, mut group: Group) -> Result<Group> {
        let GroupBuilder { at, table, values, dimensions, .. } = self;
        if let Some(inertia) = &table.inertia {
            group = group.inertia(match inertia {
                Scalar::Text(word) if word == "solid" => Inertia::Solid,
                Scalar::Text(word) if word == "hollow" => Inertia::Hollow,
                factor => {
let help = "give \"solid\", \"hollow\", inf, or a multiple of mass·radius² from numbers and parameters";
let number = values.number(&at.key("inertia"), factor);
Inertia::Factor(number.map_err(|error| error.with_help(help))?)
}
            });
        }
        let at = at.key("spin");
        Ok(match &table.spin {
            Some(Spin::Vector(components)) => group.spin(values.vector(&at, components, 3, 0.0)?),
            Some(Spin::AboutZ(spin)) if *dimensions == 2 => {
                group.spin([0.0, 0.0, values.number(&at, spin)?])
            }
            Some(Spin::AboutZ(_)) => {
                return Err(
                    at.error("a spin in three dimensions is a vector", "write it as [wx, wy, wz]")
                );
            }
            None => group,
        })
    }

    /// A group from a file or an inline table.
    fn read(
        &self,
        data: &ParticleData,
        mass: Option<f64>,
        notes: &mut Vec<String>,
    ) -> Result<Group> {
        let name = data_name(&self.table.file);

        // Masses come from the data, the group's key or the elements, in that order.
        let masses = match (&data.masses, mass, &data.momenta) {
            (Some(masses), ..) => masses.clone(),
            (None, Some(mass), _) => vec![mass; data.positions.len()],
            // The run that wrote the frames had masses, and they were seldom 1.
            (None, None, None) if data.is_frame => {
                let help =
                    "give the group a `mass`; or read frames from an XYZ file, which has them";
                return Err(self.at.error(format!("the frames in {name} have no masses"), help));
            }
            (None, None, None) => {
                notes.push(format!(
                    "{name} gives no masses and its group has no `mass`, so each is 1"
                ));
                vec![1.0; data.positions.len()]
            }
            (None, None, Some(_)) => {
                notes.push(format!(
                    "{name} gives momenta and no masses, so each is its element's atomic weight"
                ));
                let weights = data
                    .names
                    .as_ref()
                    .and_then(|names| names.iter().map(|name| atomic_mass(name)).collect());
                let message = format!("{name} gives momenta, but neither masses nor elements");
                weights.ok_or_else(|| self.at.error(message, "give the group a `mass`"))?
            }
        };
        let from_momenta = |momenta: &Vec<[f64; 3]>| {
            momenta.iter().zip(&masses).map(|(momentum, mass)| momentum.map(|p| p / mass)).collect()
        };
        let velocities =
            data.velocities.clone().or_else(|| data.momenta.as_ref().map(from_momenta));
        let faces = data.faces.iter().map(|face| face.iter().map(|&vertex| vertex as usize));
        let lines = data.lines.iter().map(|ends| ends.map(|vertex| vertex as usize));
        let mut group = Group::new(&data.positions[..]).faces(faces).lines(lines);
        if let Some(unscaled) = &data.orbit_velocities {
            group = self.in_orbit(group, data, unscaled, masses[0])?;
        }
        let group =
            if data.masses.is_some() || mass.is_none() { group.masses(masses) } else { group };
        let group = velocities.into_iter().fold(group, Group::velocities);
        let group = data.spins.clone().into_iter().fold(group, Group::spins);
        Ok(data.periodic.into_iter().fold(group, Group::fills))
    }

    /// Puts each body in its orbit about the first.
    fn in_orbit(
        &self,
        group: Group,
        data: &ParticleData,
        unscaled: &[[f64; 3]],
        central_mass: f64,
    ) -> Result<Group> {
        let Some(constant) = self.gravity.filter(|constant| constant * central_mass > 0.0) else {
            let help = "give the first row a mass, and add a force with `kind = \"gravity\"`";
            return Err(self.at.error("nothing holds these bodies in their orbits", help));
        };
        if self.dimensions == 2 && data.positions.iter().chain(unscaled).any(|[.., z]| *z != 0.0) {
            let help = "set each inclination `i` to 0, or use three dimensions";
            return Err(self
                .at
                .error("these orbits leave the plane of a scene in two dimensions", help));
        }
        Ok(group.orbit_velocities(unscaled.to_vec(), constant))
    }

    /// A group from a lattice, a block, a sheet or a Plummer sphere.
    fn generate(&self, mass: Option<f64>, seed: u64) -> Result<Group> {
        let values = self.values;
        let Generated { at, is_flat, group } = match self.table {
            GroupTable { lattice: Some(lattice), .. } => {
                let at = self.at.key("lattice");
                let kind = match lattice.kind {
                    LatticeKind::Fcc => Lattice::Fcc,
                    LatticeKind::Bcc => Lattice::Bcc,
                    LatticeKind::Sc => Lattice::Cubic,
                    LatticeKind::Square => Lattice::Square,
                    LatticeKind::Hexagonal => Lattice::Hexagonal,
                };
                let cells = values.counts(&at.key("cells"), &lattice.cells)?;
                let density = values.number(&at.key("density"), &lattice.density)?;
                Generated {
                    at,
                    is_flat: cells.len() == 2,
                    group: Group::lattice(kind, &cells, density),
                }
            }
            GroupTable { block: Some(block), .. } => {
                let at = self.at.key("block");
                let points = values.counts(&at.key("points"), &block.points)?;
                let spacing = values.number(&at.key("spacing"), &block.spacing)?;
                let is_flat = points.get(2).is_none_or(|&layers| layers == 1);
                Generated { at, is_flat, group: Group::block(&points, spacing) }
            }
            GroupTable { sheet: Some(SheetKey::Cloth(sheet)), .. } => {
                let at = self.at.key("sheet");
                let (points, sides) = self.sheet(&at, sheet)?;
                let is_flat = matches!(sheet.plane, None | Some(Plane::Xy));
                Generated { at, is_flat, group: Group::sheet(points, sides) }
            }
            GroupTable { plummer: Some(plummer), .. } => {
                let at = self.at.key("plummer");
                let count = values.count(&at.key("count"), &plummer.count)?;
                let radius = values.optional(&at, "radius", &plummer.radius)?.unwrap_or(1.0);
                // A bad mass is ignored here. It is refused later with the group, at its own key.
                let total = mass
                    .map(|each| each * count as f64)
                    .filter(|total| total.is_normal() && *total > 0.0);
                let gravity = self.gravity.map_or(1.0, f64::abs);
                let seed = seed ^ (self.index as u64) << 40;
                let group = Group::plummer(count, radius, total.unwrap_or(1.0), gravity, seed);
                Generated { at, is_flat: false, group }
            }
            _ => unreachable!("a group with no data was checked to have a generator"),
        };
        if self.dimensions == 2 && !is_flat {
            let help =
                "use a square or hexagonal lattice, a block with two counts, or a sheet in xy";
            return Err(at.error("these particles do not fit a space of two dimensions", help));
        }
        group.map_err(|error| locate(&at, error.into_fault()))
    }

    /// A cloth's number of points along each side, and the vector of each side.
    fn sheet(&self, at: &Cursor, sheet: &SheetTable) -> Result<([usize; 2], [[f64; 3]; 2])> {
        let not_two = |key| {
            at.key(key).error(
                format!("a sheet's `{key}` has two numbers"),
                "give one for each of its sides",
            )
        };
        let points: [usize; 2] = self
            .values
            .counts(&at.key("points"), &sheet.points)?
            .try_into()
            .map_err(|_| not_two("points"))?;
        if sheet.size.len() != 2 {
            return Err(not_two("size"));
        }
        let axes = match sheet.plane {
            None | Some(Plane::Xy) => [0, 1],
            Some(Plane::Xz) => [0, 2],
            Some(Plane::Yz) => [1, 2],
        };
        let mut sides = [[0.0; 3]; 2];
        for (side, axis) in axes.into_iter().enumerate() {
            let at = at.key("size").item(side);
            sides[side][axis] = match self.values.number(&at, &sheet.size[side])? {
                length if length.is_finite() && (length != 0.0 || points[side] == 1) => length,
                length => {
                    return Err(at.error(
                        format!("a side of the sheet is {length:?}"),
                        "give it a finite length that is not 0",
                    ));
                }
            };
        }
        Ok((points, sides))
    }

    /// Adds the species and the radii of the group's `count` particles to `labels`.
    fn label(&self, count: usize, data: Option<&ParticleData>, labels: &mut Labels) -> Result<()> {
        let symbol = |name: &str| {
            atomic_mass(name)
                .map(|_| [0, 1].map(|index| *name.as_bytes().get(index).unwrap_or(&b' ')))
        };
        let species = match self.table.species.as_deref() {
            None | Some("X") => *b"X ",
            Some(name) => symbol(name).ok_or_else(|| {
                self.at.key("species").error(
                    format!("`{name}` is not an element"),
                    "give a symbol, such as \"Ar\"; viewers know no other species",
                )
            })?,
        };
        let first = labels.species.len();
        if let Some(names) = data.and_then(|data| data.names.as_ref()) {
            labels.species.extend(names.iter().map(|name| symbol(name).unwrap_or(species)));
            let is_own = |name: &String| {
                let is_unique = || names.iter().filter(|other| *other == name).count() == 1;
                names.len() <= MAX_NAMED && symbol(name).is_none() && is_unique()
            };
            let named = (first..).zip(names).filter(|(_, name)| is_own(name));
            labels.names.extend(named.map(|(id, name)| (id, name.clone())));
        }
        labels.species.resize(first + count, species);

        let radius = self.values.optional(&self.at, "radius", &self.table.radius)?;
        if let Some(radius) = radius.filter(|radius| !(0.0..f64::INFINITY).contains(radius)) {
            return Err(self
                .at
                .key("radius")
                .error(format!("`radius` is {radius:?}"), "make it zero or a positive number"));
        }
        if let Some(radii) =
            data.and_then(|data| data.radii.clone()).or(radius.map(|radius| vec![radius; count]))
        {
            labels.radii.resize(first, 0.0);
            labels.radii.extend(radii);
        }
        Ok(())
    }
}
