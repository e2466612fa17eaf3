//! Finds the close encounters that a run steps over.
//!
//! A body that passes a mass m at a distance b and a speed v gains a velocity of 2Gm/(b·v), within a
//! time of about b/v (the impulse approximation). If that time is far under the step, then no
//! evaluation of the forces may see the encounter, at any refinement.

use super::World;
use super::lookout::MissedImpulse;
use crate::forces::{Attraction, point};
use crate::vector::Vec3;

/// An encounter that lasts this part of a step is seen well enough for refinements to disagree about it.
const SEEN: f64 = 0.25;
/// Enough to find the moment of an encounter to a trillionth of the time between two looks.
const BISECTIONS: usize = 40;
/// The next look may wait for this part of the time in which the nearest pair could meet, and for at
/// most so many steps, as speeds change.
const WAIT: f64 = 0.05;
const LONGEST_WAIT: u64 = 256;

/// Follows the pairs of one gravity.
pub struct Encounters {
    attraction: Attraction,
    /// The members that have mass, but for one whose pull the method follows exactly.
    sources: Vec<usize>,
    /// By id.
    missed: Vec<MissedImpulse>,
    /// The state and the tick at the last look. The state is empty before the first.
    previous_state: Vec<f64>,
    previous_tick: u64,
    /// No pair can meet before this tick.
    next_tick: u64,
}

/// Where one body is relative to another, and how it moves.
#[derive(Clone, Copy)]
struct Separation {
    position: Vec3,
    velocity: Vec3,
}

impl Encounters {
    pub fn new(attraction: Attraction, masses: &[f64], central: Option<usize>) -> Encounters {
        let is_source = |&id: &usize| masses[id] > 0.0 && Some(id) != central;
        Encounters {
            sources: attraction.members.ids().filter(is_source).collect(),
            missed: vec![MissedImpulse::default(); masses.len()],
            attraction,
            previous_state: Vec::new(),
            previous_tick: 0,
            next_tick: 0,
        }
    }

    /// Takes in the motion up to a later tick.
    pub fn look(&mut self, world: &World) {
        if world.tick() < self.next_tick {
            return;
        }
        let steps_to_meet = if self.previous_state.is_empty() { 0.0 } else { self.search(world) };
        world.state[..].clone_into(&mut self.previous_state);
        self.previous_tick = world.tick();
        self.next_tick = world.tick() + LONGEST_WAIT.min((WAIT * steps_to_meet) as u64);
    }

    /// Adds the encounters since the last look. Returns the fewest steps in which any pair could now
    /// meet, at its present speed.
    fn search(&mut self, world: &World) -> f64 {
        let Attraction { members, constant, softening_squared, .. } = &self.attraction;
        let shape = &world.constants.shape;
        let dt = world.clock.dt().to_f64();
        let interval = (world.tick() - self.previous_tick) as f64 * dt;
        let separation = |state: &[f64], id: usize, source: usize| {
            let [position, velocity] = [shape.axes(state), shape.velocities(state)]
                .map(|axes| Vec3(point(&axes, id)) - Vec3(point(&axes, source)));
            Separation { position, velocity }
        };
        let mut soonest_squared = f64::INFINITY;
        for &source in &self.sources {
            for id in members.ids().filter(|&id| id != source) {
                let now = separation(&world.state, id, source);
                let time_squared = now.position.dot(now.position) / now.velocity.dot(now.velocity);
                soonest_squared = soonest_squared.min(time_squared);
                let may_have_met = time_squared < 4.0 * interval * interval && now.is_receding();
                if !may_have_met || !self.attraction.joins(id, source) {
                    continue;
                }
                let before = separation(&self.previous_state, id, source);
                if before.is_receding() {
                    continue;
                }

                let (part, closest) = closest_approach(before, now, interval);
                let distance = (closest.position.dot(closest.position) + softening_squared).sqrt();
                let speed = closest.velocity.length();
                if distance < SEEN * dt * speed {
                    // No encounter does more than reverse the motion.
                    let pull = constant.abs() * world.masses()[source];
                    let impulse = 2.0 * speed.min(pull / (distance * speed));
                    self.missed[id].add(MissedImpulse {
                        total: impulse,
                        largest: impulse,
                        time: world.time() - (1.0 - part) * interval,
                        duration: distance / speed,
                    });
                }
            }
        }
        soonest_squared.sqrt() / dt
    }

    /// That of the particle that has missed the most, if any has.
    pub fn most_missed(&self) -> Option<MissedImpulse> {
        let missed = self.missed.iter().filter(|missed| missed.total > 0.0);
        missed.max_by(|a, b| a.total.total_cmp(&b.total)).copied()
    }
}

impl Separation {
    fn is_receding(self) -> bool {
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
