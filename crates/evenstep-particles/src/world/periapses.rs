//! Finds the passages by the central body that Wisdom and Holman's method steps over.
//!
//! Its drifts follow a Kepler orbit exactly, however brief the passage through periapsis. But whatever
//! is not Keplerian there acts only in its kicks, and all of those may miss it, at any refinement.

use std::cell::OnceCell;
use std::f64::consts::TAU;

use super::World;
use super::encounters::{SEEN, Separation};
use super::missed_impulse::MissedImpulse;
use crate::forces::ForceTerm;

pub struct Periapses {
    central: usize,
    satellites: Vec<Satellite>,
    /// Whether any force is not gravity.
    has_other_forces: bool,
    previous_time: f64,
    /// By satellite.
    missed: Vec<MissedImpulse>,
}

/// A body that the central one attracts.
struct Satellite {
    id: usize,
    /// The gravitational parameter of the two, and the softening between them.
    mu: f64,
    softening_squared: f64,
    /// At the last look.
    was_approaching: bool,
}

/// The nearest point of an orbit.
struct Periapsis {
    distance: f64,
    speed: f64,
}

impl Periapses {
    pub fn new(central: usize, forces: &[Box<dyn ForceTerm>], world: &World) -> Periapses {
        let masses = world.masses();
        let satellite = |id: usize| {
            let gravities = forces.iter().filter_map(|force| force.attraction());
            let laws = gravities.filter(|it| it.joins(central, id)).map(|gravity| gravity.law);
            Satellite {
                id,
                mu: laws.clone().map(|law| law.constant * (masses[central] + masses[id])).sum(),
                softening_squared: laws.map(|law| law.softening_squared).fold(0.0, f64::max),
                was_approaching: false,
            }
        };
        let others = (0..world.count()).filter(|&id| id != central);
        let satellites = Vec::from_iter(others.map(satellite).filter(|it| it.mu > 0.0));
        Periapses {
            central,
            missed: vec![MissedImpulse::default(); satellites.len()],
            satellites,
            has_other_forces: forces.iter().any(|force| force.attraction().is_none()),
            previous_time: world.time(),
        }
    }

    /// Takes in the motion up to a later tick.
    pub fn look(&mut self, world: &World) {
        let interval = world.time() - self.previous_time;
        self.previous_time = world.time();
        let dt = world.clock.dt().to_f64();
        let masses = world.masses();
        let from_centre = |id: usize| Separation::between(world, &world.state, id, self.central);

        // A drift goes round the centre of mass of the inner bodies, which lies off the central one.
        let offset_by =
            |id: usize| from_centre(id).position.length() * masses[id] / masses[self.central];
        let offset_by_all: OnceCell<f64> = OnceCell::new();

        for (satellite, missed) in self.satellites.iter_mut().zip(&mut self.missed) {
            let now = from_centre(satellite.id);
            let inverse_axis = now.inverse_axis(satellite.mu).max(0.0);
            let mean_motion = inverse_axis * (satellite.mu * inverse_axis).sqrt();
            let orbits = interval * mean_motion / TAU;
            let has_turned = satellite.was_approaching && now.is_receding();
            satellite.was_approaching = !now.is_receding();
            // In under half an orbit, a passage always shows as a turn.
            if !has_turned && orbits < 0.5 {
                continue;
            }
            let Periapsis { distance, speed } = satellite.periapsis(now);
            if distance >= SEEN * dt * speed {
                continue;
            }

            // The part of the pull there that the drift lacks. Another force could be any part of it.
            let offset = offset_by_all.get_or_init(|| (0..world.count()).map(offset_by).sum())
                - offset_by(satellite.id);
            let of_gravity = (satellite.softening_squared / distance + offset) / distance;
            let part = if self.has_other_forces { 1.0 } else { of_gravity.min(1.0) };
            let impulse = 2.0 * part * satellite.mu / (distance * speed);
            missed.add(MissedImpulse {
                total: impulse * orbits.max(1.0),
                largest: impulse,
                time: world.time(),
                duration: distance / speed,
            });
        }
    }

    pub fn most_missed(&self) -> Option<MissedImpulse> {
        MissedImpulse::largest_total(&self.missed)
    }
}

impl Satellite {
    /// Of the Kepler orbit that it is on, but no nearer than the softening or than rounding.
    fn periapsis(&self, now: Separation) -> Periapsis {
        let momentum = now.position.cross(now.velocity);
        let semi_latus_rectum = momentum.dot(momentum) / self.mu;
        let inverse_axis = now.inverse_axis(self.mu);
        let eccentricity = (1.0 - semi_latus_rectum * inverse_axis).max(0.0).sqrt();
        let nearest = self.softening_squared.sqrt().max(f64::EPSILON * now.position.length());
        let distance = nearest.max(semi_latus_rectum / (1.0 + eccentricity));
        let speed = (self.mu * (2.0 / distance - inverse_axis)).max(0.0).sqrt();
        Periapsis { distance, speed }
    }
}
