//! Finds the close encounters that a run steps over.
//!
//! A body that passes a mass m at a distance b and a speed v gains a velocity of 2Gm/(b·v), within a
//! time of about b/v (the impulse approximation). If that time is far under the step, then no
//! evaluation of the forces may see the encounter, at any refinement.

use std::iter::repeat;

use super::World;
use super::missed_impulse::MissedImpulse;
use crate::forces::{Attraction, GravityLaw, Pull, point};
use crate::vector::Vec3;

/// An encounter that lasts this part of a step is seen well enough for refinements to disagree about it.
pub const SEEN: f64 = 0.25;
/// Enough to find the moment of an encounter to a trillionth of the time between two searches.
const BISECTIONS: usize = 40;
/// A search of all the pairs may wait until one could have closed this part of its gap, and for at most
/// so many steps.
const WAIT: f64 = 0.05;
const LONGEST_WAIT: u64 = 256;

/// Follows the pairs of one gravity.
pub struct Encounters {
    law: GravityLaw,
    pulls: Vec<Pull>,
    /// By id.
    missed: Vec<MissedImpulse>,
    /// The state and the tick at the last search. The state is empty before the first.
    previous_state: Vec<f64>,
    previous_tick: u64,
    /// Then, the least distance of any pair, and the least time in which one could meet at its speed.
    least_distance: f64,
    least_time: f64,
    last_tick: u64,
}

/// Where one body is relative to another, and how it moves.
#[derive(Clone, Copy)]
pub struct Separation {
    pub position: Vec3,
    pub velocity: Vec3,
}

impl Encounters {
    /// For a run that ends at `last_tick`. It leaves out the pairs of any `central` body.
    pub fn new(
        attraction: &Attraction,
        masses: &[f64],
        central: Option<usize>,
        last_tick: u64,
    ) -> Encounters {
        let members = attraction.members.filter(|id| Some(id) != central);
        let pulls = Attraction { members, ..*attraction }.pulls(masses);
        Encounters {
            law: attraction.law,
            pulls,
            missed: vec![MissedImpulse::default(); masses.len()],
            previous_state: Vec::new(),
            previous_tick: 0,
            least_distance: 0.0,
            least_time: 0.0,
            last_tick,
        }
    }

    /// Takes in the motion up to a later tick.
    pub fn look(&mut self, world: &World) {
        let ticks = world.tick() - self.previous_tick;
        let interval = ticks as f64 * world.clock.dt().to_f64();
        if !self.previous_state.is_empty() {
            // A pair closes at its earlier speed, and by what each body's velocity has changed since.
            let closed = interval / self.least_time
                + 2.0 * interval * self.largest_change_of_velocity(world) / self.least_distance;
            if closed < WAIT && ticks < LONGEST_WAIT && world.tick() < self.last_tick {
                return;
            }
            self.search(world, interval);
        }
        world.state[..].clone_into(&mut self.previous_state);
        self.previous_tick = world.tick();
    }

    /// Since the last search.
    fn largest_change_of_velocity(&self, world: &World) -> f64 {
        let before = world.constants.shape.velocities(&self.previous_state);
        let now = world.velocities();
        let changes = (0..world.count()).map(|id| Vec3(point(&now, id)) - Vec3(point(&before, id)));
        changes.map(|change| change.dot(change)).fold(0.0, f64::max).sqrt()
    }

    /// Adds the encounters in the `interval` since the last search, and notes how near the pairs now are.
    fn search(&mut self, world: &World, interval: f64) {
        let GravityLaw { constant, softening_squared } = self.law;
        let dt = world.clock.dt().to_f64();
        let mut least_distance_squared = f64::INFINITY;
        let mut least_time_squared = f64::INFINITY;
        let sources = self.pulls.iter().flat_map(|pull| pull.sources.ids().zip(repeat(pull)));
        for (source, pull) in sources {
            for id in pull.targets.ids().filter(|&id| id != source) {
                let now = Separation::between(world, &world.state, id, source);
                let distance_squared = now.position.dot(now.position);
                let time_squared = distance_squared / now.velocity.dot(now.velocity);
                least_distance_squared = least_distance_squared.min(distance_squared);
                least_time_squared = least_time_squared.min(time_squared);
                let may_have_met = time_squared < 4.0 * interval * interval && now.is_receding();
                if !may_have_met {
                    continue;
                }
                let before = Separation::between(world, &self.previous_state, id, source);
                if before.is_receding() {
                    continue;
                }

                let (part, closest) = closest_approach(before, now, interval);
                let distance = (closest.position.dot(closest.position) + softening_squared).sqrt();
                let speed = closest.velocity.length();
                if distance < SEEN * dt * speed {
                    // No encounter does more than reverse the motion.
                    let mu = constant.abs() * world.masses()[source];
                    let impulse = 2.0 * speed.min(mu / (distance * speed));
                    self.missed[id].add(MissedImpulse {
                        total: impulse,
                        largest: impulse,
                        time: world.time() - (1.0 - part) * interval,
                        duration: distance / speed,
                    });
                }
            }
        }
        self.least_distance = least_distance_squared.sqrt();
        self.least_time = least_time_squared.sqrt();
    }

    pub fn most_missed(&self) -> Option<MissedImpulse> {
        MissedImpulse::largest_total(&self.missed)
    }
}

impl Separation {
    /// Of the body `id` from the `other`, in a `state` of this world.
    #[inline]
    pub fn between(world: &World, state: &[f64], id: usize, other: usize) -> Separation {
        let shape = &world.constants.shape;
        let [position, velocity] = [shape.axes(state), shape.velocities(state)]
            .map(|axes| Vec3(point(&axes, id)) - Vec3(point(&axes, other)));
        Separation { position, velocity }
    }

    /// The inverse of the semi-major axis, by the vis-viva equation. It is negative for a hyperbola.
    pub fn inverse_axis(self, mu: f64) -> f64 {
        2.0 / self.position.length() - self.velocity.dot(self.velocity) / mu
    }

    pub fn is_receding(self) -> bool {
        self.position.dot(self.velocity) > 0.0
    }
}

/// On Hermite's cubic through both ends of an interval, with the part of it that has then passed.
fn closest_approach(start: Separation, end: Separation, interval: f64) -> (f64, Separation) {
    let chord = end.position - start.position;
    let linear = start.velocity * interval;
    let cubic = linear + end.velocity * interval - chord * 2.0;
    let quadratic = chord - linear - cubic;
    let at = |s: f64| Separation {
        position: start.position + (linear + (quadratic + cubic * s) * s) * s,
        velocity: (linear + (quadratic * 2.0 + cubic * (3.0 * s)) * s) * interval.recip(),
    };
    let mut early = 0.0_f64;
    let mut late = 1.0;
    for _ in 0..BISECTIONS {
        let middle = early.midpoint(late);
        if at(middle).is_receding() { late = middle } else { early = middle }
    }
    (late, at(late))
}
