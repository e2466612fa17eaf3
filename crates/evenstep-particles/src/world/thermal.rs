//! The signals `temperature` and `pressure`, with Boltzmann's constant 1.
//!
//! Both take the motion of the free particles about their centre of mass. For n of them in d
//! dimensions, with c independent rigid rods, Σ m·v² = (d·(n − 1) − c)·T.
//! The virial theorem gives d·V·P = Σ m·v² + Σ r·F, in which the
//! second sum is over pairs.

use evenstep_equations::System;

use super::World;
use super::dynamics::Constants;
use crate::error::{Error, Part, Result};
use crate::signal::Signal;
use crate::simd::{LANES, Whole, with_simd};
use crate::workers::lock;

/// The particles that have a temperature: those with mass that are not pinned.
#[derive(Debug)]
pub struct FreeParticles {
    /// By id, with 0 for any other particle and for the padding.
    masses: Vec<f64>,
    total_mass: f64,
    degrees_of_freedom: usize,
}

impl FreeParticles {
    fn of(constants: &Constants) -> FreeParticles {
        let Constants { shape, space, masses, attachments, removed_freedoms, .. } = constants;
        let mut masses = masses.clone();
        masses[shape.count..].fill(0.0);
        attachments.pinned().iter().for_each(|&id| masses[id] = 0.0);
        let bodies = masses.iter().filter(|&&mass| mass > 0.0).count() - attachments.followers();
        FreeParticles {
            total_mass: masses.iter().sum(),
            degrees_of_freedom: (space.dimensions * bodies.saturating_sub(1))
                .saturating_sub(*removed_freedoms),
            masses,
        }
    }

    /// Two passes, so that a fast drift does not drown the thermal motion in rounding.
    #[inline(always)]
    fn twice_thermal_energy<S: Whole>(&self, simd: S, velocities: &[&[f64]; 3]) -> f64 {
        let mut momentum = simd.splat3([0.0; 3]);
        for first in (0..self.masses.len()).step_by(LANES) {
            let mass = simd.load_at(&self.masses, first);
            momentum = momentum.plus(mass, simd.load3_at(velocities, first));
        }
        let [x, y, z] = momentum.0;
        let mass = self.total_mass;
        let drift = simd.splat3([x.sum() / mass, y.sum() / mass, z.sum() / mass]);
        let mut sum = simd.splat(0.0);
        for first in (0..self.masses.len()).step_by(LANES) {
            let relative = simd.load3_at(velocities, first) - drift;
            sum = sum.plus(simd.load_at(&self.masses, first), relative.dot(relative));
        }
        sum.sum()
    }
}

impl Constants {
    fn free_particles(&self) -> &FreeParticles {
        self.free_particles.get_or_init(|| FreeParticles::of(self))
    }

    /// Σ m·v² of the free particles, about their centre of mass.
    pub fn twice_thermal_energy(&self, state: &[f64]) -> f64 {
        let free = self.free_particles();
        if free.degrees_of_freedom == 0 {
            return 0.0;
        }
        let velocities = self.shape.velocities(state);
        with_simd!(self.workers.isa, simd => free.twice_thermal_energy(simd, &velocities))
    }

    pub fn temperature(&self, twice_thermal_energy: f64) -> f64 {
        twice_thermal_energy / self.free_particles().degrees_of_freedom as f64
    }

    pub fn pressure(&self, twice_thermal_energy: f64, virial: f64) -> f64 {
        let dimensions = self.space.dimensions;
        let volume: f64 = self.space.periods[..dimensions].iter().product();
        (twice_thermal_energy + virial) / (dimensions as f64 * volume)
    }
}

impl World {
    /// Refuses a temperature or a pressure that this scene does not have.
    pub(super) fn check_measurable(&self, signal: Signal) -> Result<()> {
        let space = &self.constants.space;
        let has_fluid = || {
            lock(&self.engine).dynamics.forces.iter_mut().any(|force| force.as_fluid().is_some())
        };
        let error = match signal {
            Signal::Temperature if self.constants.free_particles().degrees_of_freedom == 0 => {
                Error::new(
                    "`temperature` needs two particles that have mass and are not pinned",
                    "it measures their motion about their centre of mass; read `kinetic` instead",
                )
            }
            Signal::Pressure if has_fluid() => Error::new(
                "`pressure` does not count the forces within a fluid",
                "read the pressure of one of its particles, like `water[3].pressure`",
            ),
            Signal::Pressure if space.periods[..space.dimensions].contains(&0.0) => Error::new(
                "`pressure` needs a volume, and this space is not periodic along every axis",
                "give every side of a box, with `periodic` under [space]",
            ),
            Signal::Pressure if self.has_constraints() => Error::new(
                "`pressure` does not count the impulses of contacts, obstacles and rods",
                "use pair forces and springs in their place, or do not read `pressure`",
            ),
            _ => return Ok(()),
        };
        Err(error)
    }

    /// Likewise for all that the equations and the fields read.
    pub(super) fn check_measurable_inputs(&self) -> Result<()> {
        let Constants { system, inputs, dependencies, .. } = &self.constants;
        for (input, &signal) in system.iter().flat_map(System::inputs).zip(inputs) {
            self.check_measurable(signal)
                .map_err(|error| error.within(&input.span).part(Part::Equations))?;
        }
        for (index, force) in dependencies.iter().enumerate() {
            let key = if force.in_potential { "potential" } else { "acceleration" };
            for &signal in &force.signals {
                self.check_measurable(signal)
                    .map_err(|error| error.part(Part::Force(index)).key(key))?;
            }
        }
        Ok(())
    }
}
