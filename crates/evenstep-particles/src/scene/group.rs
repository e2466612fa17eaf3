//! Some particles under one name.

use super::Inertia;
use crate::mesh::Mesh;

/// Particles that are placed together, and can be named by forces and signals. Unless told
/// otherwise, each has mass 1 and is at rest.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Group {
    pub(crate) name: String,
    pub(super) positions: Vec<[f64; 3]>,
    pub(super) velocities: Option<Vec<[f64; 3]>>,
    /// The constant of gravity, if the velocities are those of orbits with a gravitational parameter of 1.
    pub(super) orbit_gravity: Option<f64>,
    pub(super) masses: Option<Vec<f64>>,
    pub(super) mass: Option<f64>,
    pub(super) radii: Option<Vec<f64>>,
    pub(crate) inertia: Option<Inertia>,
    pub(super) spins: Option<Vec<[f64; 3]>>,
    pub(super) spin: Option<[f64; 3]>,
    pub(super) offset: Option<[f64; 3]>,
    pub(super) drift: Option<[f64; 3]>,
    /// With the seed of its draws.
    pub(super) temperature: Option<(f64, u64)>,
    pub(super) pinned: Vec<usize>,
    pub(super) pin_condition: Option<String>,
    pub(super) mesh: Mesh,
    pub(super) sizes: Option<[f64; 3]>,
}

impl Group {
    /// One particle at each position.
    pub fn new(positions: impl Into<Vec<[f64; 3]>>) -> Group {
        Group { positions: positions.into(), ..Group::default() }
    }

    /// The number of particles.
    pub fn count(&self) -> usize {
        self.positions.len()
    }

    /// Its name. With `bodies`, the fourth particle's x is the signal `bodies[3].x`.
    pub fn name(self, name: &str) -> Group {
        Group { name: name.to_owned(), ..self }
    }

    /// The mass of each particle, unless [`Group::masses`] gives them. With 0 they are test
    /// particles, which gravity and fields move, and which pull nothing.
    pub fn mass(self, mass: f64) -> Group {
        Group { mass: Some(mass), ..self }
    }

    /// Velocities for orbits about its first particle, as they would be if G·M were 1. They are scaled
    /// to the masses and to this `constant` of gravity.
    #[doc(hidden)]
    pub fn orbit_velocities(self, unscaled: Vec<[f64; 3]>, constant: f64) -> Group {
        Group { velocities: Some(unscaled), orbit_gravity: Some(constant), ..self }
    }

    /// A mass for each particle.
    pub fn masses(self, masses: impl Into<Vec<f64>>) -> Group {
        Group { masses: Some(masses.into()), ..self }
    }

    /// The radius of each particle, for contacts, in place of 0.
    pub fn radius(self, radius: f64) -> Group {
        Group { radii: Some(vec![radius; self.count()]), ..self }
    }

    /// A radius for each particle.
    pub fn radii(self, radii: impl Into<Vec<f64>>) -> Group {
        Group { radii: Some(radii.into()), ..self }
    }

    /// The moment of inertia of each particle that has a radius. The default is [`Inertia::Solid`]; but a particle
    /// that is in a fluid, or on a spring or a rod, does not spin.
    pub fn inertia(self, inertia: Inertia) -> Group {
        Group { inertia: Some(inertia), ..self }
    }

    /// An angular velocity for each particle.
    pub fn spins(self, spins: impl Into<Vec<[f64; 3]>>) -> Group {
        Group { spins: Some(spins.into()), ..self }
    }

    /// Adds this to every free particle's angular velocity.
    pub fn spin(self, spin: [f64; 3]) -> Group {
        Group { spin: Some(spin), ..self }
    }

    /// A velocity for each particle.
    pub fn velocities(self, velocities: impl Into<Vec<[f64; 3]>>) -> Group {
        Group { velocities: Some(velocities.into()), ..self }
    }

    /// Draws the free particles' velocities, with no net momentum and exactly this temperature.
    /// Boltzmann's constant is 1, and n particles in d dimensions have d·(n − 1) degrees of
    /// freedom.
    pub fn temperature(self, temperature: f64, seed: u64) -> Group {
        Group { temperature: Some((temperature, seed)), ..self }
    }

    /// Adds this to every position.
    pub fn offset(self, offset: [f64; 3]) -> Group {
        Group { offset: Some(offset), ..self }
    }

    /// Adds this to every free particle's velocity.
    pub fn drift(self, velocity: [f64; 3]) -> Group {
        Group { drift: Some(velocity), ..self }
    }

    /// Holds the particles with these ids still. Ids count through all the scene's groups.
    pub fn pin(mut self, ids: impl IntoIterator<Item = usize>) -> Group {
        self.pinned.extend(ids);
        self
    }

    /// Holds still the particles for which an expression of `x y z vx vy vz mass id` and the
    /// scene's parameters is true at the start.
    pub fn pin_where(self, condition: &str) -> Group {
        Group { pin_condition: Some(condition.to_owned()), ..self }
    }

    /// Adds polygons for [`Springs`](crate::Springs) to follow. Their vertices count from 0 within
    /// the group.
    pub fn faces(
        mut self,
        faces: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
    ) -> Group {
        self.mesh
            .faces
            .extend(faces.into_iter().map(|face| face.into_iter().map(vertex).collect()));
        self
    }

    /// Adds line segments, likewise.
    pub fn lines(mut self, lines: impl IntoIterator<Item = [usize; 2]>) -> Group {
        self.mesh.lines.extend(lines.into_iter().map(|ends| ends.map(vertex)));
        self
    }

    /// The periodic box that it fills, which is the scene's unless that has its own.
    pub fn fills(self, sizes: [f64; 3]) -> Group {
        Group { sizes: Some(sizes), ..self }
    }
}

/// One that does not fit is in no group, and is refused with the scene.
fn vertex(index: usize) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}
