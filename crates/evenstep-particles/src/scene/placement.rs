//! A group, checked and given its final positions, velocities and pins.

use evenstep_core::internal::Random;
use evenstep_equations::{Columns, Expressions, ParameterScope, Scope};
use evenstep_tape::Backend;

use super::Group;
use crate::error::{Error, Result, finite, not_negative};
use crate::mesh::Mesh;
use crate::signal::{COLUMNS, ID, MASS};

/// A group's particles as they are at tick 0.
pub struct Placed {
    pub positions: Vec<[f64; 3]>,
    pub velocities: Vec<[f64; 3]>,
    /// Empty if none was given.
    pub spins: Vec<[f64; 3]>,
    pub masses: Vec<f64>,
    pub radii: Vec<f64>,
    /// The ids of the pinned particles.
    pub pinned: Vec<usize>,
    pub mesh: Mesh,
    /// Whether a condition for pins is true of no particle.
    pub pins_nothing: bool,
    /// The id of the first particle.
    first: usize,
}

impl Group {
    /// It is the scene's group number `index`, and its ids count from `first`.
    pub(crate) fn place(
        self,
        index: usize,
        first: usize,
        dimensions: usize,
        names: &ParameterScope,
        parameters: &[f64],
    ) -> Result<Placed> {
        let count = self.count();
        let mass = not_negative("mass", self.mass.unwrap_or(1.0))?;
        let mut placed = Placed {
            positions: self.positions,
            velocities: one_per_particle("velocities", self.velocities, count, [0.0; 3])?,
            spins: match self.spins.is_some() || self.spin.is_some() {
                true => one_per_particle("spins", self.spins, count, [0.0; 3])?,
                false => Vec::new(),
            },
            masses: one_per_particle("masses", self.masses, count, mass)?,
            radii: one_per_particle("radii", self.radii, count, 0.0)?,
            pinned: self.pinned,
            mesh: self.mesh,
            pins_nothing: false,
            first,
        };
        add_to_each("offset", &mut placed.positions, self.offset)?;
        if let Some(condition) = &self.pin_condition {
            placed.pin_where(condition, names, parameters).map_err(|error| error.key("pinned"))?;
        }
        placed.check_indices()?;
        if let Some(constant) = self.orbit_gravity {
            placed.scale_orbits(constant);
        }
        placed.radii.iter().try_for_each(|&radius| not_negative("radius", radius).map(drop))?;
        if let Some((temperature, seed)) = self.temperature {
            placed.draw_thermal_velocities(
                not_negative("temperature", temperature)?,
                dimensions,
                |particle| Random::new(seed, 1 + index as u64, particle),
            )?;
        }
        add_to_each("velocity", &mut placed.velocities, self.drift)?;
        add_to_each("spin", &mut placed.spins, self.spin)?;
        placed.check_values(dimensions)?;
        placed.check_spins(dimensions).map_err(|error| error.key("spin"))?;
        Ok(placed)
    }
}

/// The given values, if there is one for each particle; or the default for all.
fn one_per_particle<T: Clone>(
    what: &str,
    given: Option<Vec<T>>,
    count: usize,
    default: T,
) -> Result<Vec<T>> {
    match given {
        Some(values) if values.len() != count => Err(Error::new(
            format!("a group of {count} particles has {} {what}", values.len()),
            "give one for each particle",
        )),
        given => Ok(given.unwrap_or_else(|| vec![default; count])),
    }
}

fn add_to_each(
    key: &'static str,
    vectors: &mut [[f64; 3]],
    addend: Option<[f64; 3]>,
) -> Result<()> {
    for (axis, addend) in addend.into_iter().flatten().enumerate() {
        finite(key, addend)?;
        vectors.iter_mut().for_each(|vector| vector[axis] += addend);
    }
    Ok(())
}

impl Placed {
    /// One of [`COLUMNS`], for a particle counted within the group.
    fn value(&self, particle: usize, column: usize) -> f64 {
        match column {
            ID => (self.first + particle) as f64,
            MASS => self.masses[particle],
            3.. => self.velocities[particle][column - 3],
            _ => self.positions[particle][column],
        }
    }

    /// An orbit's gravitational parameter is G·(M + m), or G·M about a body that is pinned.
    fn scale_orbits(&mut self, constant: f64) {
        let is_pinned = self.pinned.contains(&self.first);
        for (velocity, &mass) in self.velocities.iter_mut().zip(&self.masses) {
            let speed = (constant * (self.masses[0] + if is_pinned { 0.0 } else { mass })).sqrt();
            *velocity = velocity.map(|component| speed * component);
        }
    }

    /// Pins the particles for which the condition is true.
    fn pin_where(
        &mut self,
        condition: &str,
        names: &ParameterScope,
        parameters: &[f64],
    ) -> Result<()> {
        let mut expressions =
            Expressions::new(Scope { columns: &COLUMNS, parameters: names, signals: None });
        let truth = [expressions.parse(condition)?];
        let mut kernel = Columns::new(&expressions, &truth, parameters, Backend::Portable);
        let count = self.masses.len();
        let columns = expressions.columns_read(&truth);
        let before = self.pinned.len();
        for first in (0..count).step_by(Columns::ROWS) {
            let particles = first..count.min(first + Columns::ROWS);
            for &column in &columns {
                kernel
                    .column_mut(column)
                    .iter_mut()
                    .zip(particles.clone())
                    .for_each(|(value, particle)| *value = self.value(particle, column));
            }
            kernel.evaluate(particles.len());
            for (id, &truth) in
                particles.map(|particle| self.first + particle).zip(kernel.result(0))
            {
                if truth != 0.0 && truth != 1.0 {
                    let help = "write a comparison, such as \"y > 0.8\"; or a list of ids, such as \
                                [0, 63]";
                    return Err(Error::new(
                        format!(
                            "for particle {id} this condition is {truth}, which is neither true \
                             nor false"
                        ),
                        help,
                    ));
                }
                self.pinned.extend((truth == 1.0).then_some(id));
            }
        }
        self.pins_nothing = self.pinned.len() == before;
        Ok(())
    }

    /// Refuses pins and mesh vertices that are outside the group.
    fn check_indices(&self) -> Result<()> {
        let count = self.masses.len();
        let first = self.first;
        if let Some(item) = self.pinned.iter().position(|id| !(first..first + count).contains(id)) {
            let help = format!(
                "ids count from 0 through all the groups, so this one's are {first} to {}",
                first + count - 1
            );
            let message =
                format!("cannot pin {}: this group has no such particle", self.pinned[item]);
            return Err(Error::new(message, help).key("pinned").item(item));
        }
        let mut vertices = self.mesh.faces.iter().flatten().chain(self.mesh.lines.iter().flatten());
        match vertices.find(|&&vertex| vertex as usize >= count) {
            Some(vertex) => Err(Error::new(
                format!("the mesh has no vertex {vertex}"),
                format!("its vertices are 0 to {}", count - 1),
            )),
            None => Ok(()),
        }
    }

    /// Refuses numbers that are not finite, negative masses, and motion out of a plane.
    fn check_values(&self, dimensions: usize) -> Result<()> {
        for particle in 0..self.masses.len() {
            for (column, name) in COLUMNS[..ID].iter().enumerate() {
                let help = match self.value(particle, column) {
                    value if !value.is_finite() => "make it a finite number",
                    ..0.0 if column == MASS => "make it positive, or 0 for a test particle",
                    value if dimensions == 2 && column % 3 == 2 && value != 0.0 => {
                        "in two dimensions it must be 0; change it, or `dimensions`"
                    }
                    _ => continue,
                };
                let message = format!(
                    "`{name}` of particle {} is {:?}",
                    self.first + particle,
                    self.value(particle, column)
                );
                return Err(Error::new(message, help));
            }
        }
        Ok(())
    }

    fn check_spins(&self, dimensions: usize) -> Result<()> {
        for (id, spin) in (self.first..).zip(&self.spins) {
            let help = match spin {
                _ if !spin.iter().all(|value| value.is_finite()) => "make it finite",
                [x, y, _] if dimensions == 2 && (*x != 0.0 || *y != 0.0) => {
                    "a disc in the plane spins about z alone"
                }
                _ => continue,
            };
            return Err(Error::new(format!("the spin of particle {id} is {spin:?}"), help));
        }
        Ok(())
    }

    /// Gives the free particles Maxwell–Boltzmann velocities, with no net momentum and exactly this
    /// temperature. Each particle has its own stream of random numbers.
    fn draw_thermal_velocities(
        &mut self,
        temperature: f64,
        dimensions: usize,
        random: impl Fn(u64) -> Random,
    ) -> Result<()> {
        let mut is_free = vec![true; self.masses.len()];
        self.pinned.iter().for_each(|id| is_free[id - self.first] = false);
        let free = || (0..is_free.len()).filter(|&particle| is_free[particle]);
        if free().count() < 2 {
            let help = "with no net momentum, it takes two free particles to have one; set \
                        `velocity` instead";
            return Err(Error::new("this group cannot have a temperature", help).key("temperature"));
        }

        if let Some(particle) = free().find(|&particle| self.masses[particle] == 0.0) {
            let message = format!(
                "particle {} has no mass, so at any temperature its speed would be infinite",
                self.first + particle
            );
            let help = "give it a positive `mass`, or set `velocity` in place of `temperature`";
            return Err(Error::new(message, help).key("temperature"));
        }

        // Draw each component from a normal distribution of variance 1/m.
        let Placed { velocities, masses, .. } = self;
        velocities.fill([0.0; 3]);
        for particle in free() {
            let mut random = random(particle as u64);
            velocities[particle][..dimensions]
                .fill_with(|| random.normal() / masses[particle].sqrt());
        }

        // Remove the velocity of the centre of mass.
        let mass = free().map(|particle| masses[particle]).sum::<f64>();
        let mut twice_kinetic = 0.0;
        let mean = [0, 1, 2].map(|axis| {
            free().map(|particle| masses[particle] * velocities[particle][axis]).sum::<f64>() / mass
        });
        for particle in free() {
            for (velocity, mean) in velocities[particle].iter_mut().zip(mean) {
                *velocity -= mean;
                twice_kinetic += masses[particle] * *velocity * *velocity;
            }
        }

        // Rescale to equipartition: Σ m·v² = d·(n − 1)·T, for n particles in d dimensions.
        let scale =
            (temperature * (dimensions * (free().count() - 1)) as f64 / twice_kinetic).sqrt();
        velocities.iter_mut().flatten().for_each(|velocity| *velocity *= scale);
        Ok(())
    }
}
