//! What happens at one moment of impact, to any number of bodies that touch.
//!
//! It follows the generalised reflections of Smith, Kaufman, Vouga, Tamstorf and Grinspun (ACM Trans. Graph. 31,
//! 2012). In each round, all the touching pairs that approach are solved together, each with Newton's
//! restitution. That may make others approach, for the next round. So a blow runs down Newton's cradle, and a
//! symmetric one stays symmetric, whatever the order of the particles.

use super::super::bodies::{Bodies, MotionKind, Motions, Movable};
use super::super::memory::{Load, Pair, pair_of};
use super::super::touches::Touch;
use super::flight::NEGLIGIBLE_APPROACH;
use super::geometry::ROUNDING;
use super::path::Path;
use super::search::drop_shielded;
use super::solver::{Joints, Problem, StoppingRule, Unknowns};
use super::{Collider, Contact};
use crate::error::Result;
use crate::obstacle::Solid;
use crate::vector::Vec3;
use crate::workers::Workers;

/// Spheres touch if their gap is under this part of a radius. Real ones squeeze by more in a collision.
const TOUCHING: f64 = 1e-3;
/// Inelastic impacts can come infinitely often in a finite time. After so many in a step, a particle stops bouncing.
const COLLAPSE_IMPACTS: u32 = 32;
/// After one particle has taken part in so many rounds, all the pairs are solved at once. For inelastic
/// impacts the number is [`COLLAPSE_IMPACTS`].
const MOST_ELASTIC_ROUNDS: u32 = 1000;
/// A speed that is only the solver's error, as a part of the impact's.
const NEGLIGIBLE_SPEED: f64 = 1e-11;
/// A pair waits for a later round while it approaches at under this part of the fastest's speed. Otherwise the least
/// tremor between two balls of a cradle would make them take the blow as one.
const SLOWEST_IN_ROUND: f64 = 0.01;
const STOPPING: StoppingRule = StoppingRule {
    tolerance: 1e-14,
    most_passes: 20_000,
    is_adaptive: true,
    allows_for_flow: false,
};
const NOT_STRUCK: u32 = u32::MAX;

/// A particle that takes part.
#[derive(Clone, Copy, Debug)]
struct Struck {
    id: u32,
    /// From now on, with no impact.
    path: Path,
    spin: Vec3,
    rounds: u32,
    /// Whether its path has been made straight.
    has_landed: bool,
}

#[derive(Debug)]
pub struct Impact {
    /// The pairs that meet; and then those that the next round must look at.
    pub pairs: Vec<Pair>,
    struck: Vec<Struck>,
    /// By particle, its place among those.
    places: Vec<u32>,
    /// The struck particles' velocities along their paths, and their spins.
    motions: Motions,
    /// Those of this round. The ones that did not bounce come first, and stay for every round.
    contacts: Vec<Contact>,
    /// The pairs that wait for a later round.
    waiting: Vec<Pair>,
    /// The pairs that have bounced.
    bounced: Vec<Pair>,
    /// What one particle touches.
    touching: Vec<Contact>,
}

impl Impact {
    pub fn new(bodies: &Bodies) -> Impact {
        Impact {
            pairs: Vec::new(),
            struck: Vec::new(),
            places: vec![NOT_STRUCK; bodies.count()],
            motions: bodies.new_motions(),
            contacts: Vec::new(),
            waiting: Vec::new(),
            bounced: Vec::new(),
            touching: Vec::new(),
        }
    }

    pub fn reserve(&mut self, count: usize, contacts: usize) {
        self.pairs.reserve(2 * contacts);
        self.struck.reserve(count);
        self.contacts.reserve(contacts);
        self.waiting.reserve(contacts);
        self.bounced.reserve(contacts);
        self.touching.reserve(super::PARTNERS);
    }

    fn struck(&mut self, id: u32) -> Option<&mut Struck> {
        self.struck.get_mut(*self.places.get(id as usize)? as usize)
    }
}

/// One impact in the making.
struct Resolution<'a> {
    collider: &'a mut Collider,
    workers: &'a Workers,
    bodies: &'a Bodies,
    /// Those of the step, which the impact changes at its end.
    motions: &'a Motions,
    now: f64,
    /// The greatest speed of approach so far.
    speed: f64,
    /// Whether the rounds have gone on too long.
    is_stuck: bool,
}

impl Collider {
    /// Resolves the impact of [`Impact::pairs`] at the time `now`, and queues the next ones.
    pub(super) fn resolve_impact(
        &mut self,
        workers: &Workers,
        bodies: &Bodies,
        motions: &mut Motions,
        joints: Joints,
        now: f64,
    ) -> Result<()> {
        let mut resolution = Resolution {
            collider: self,
            workers,
            bodies,
            motions,
            now,
            speed: 0.0,
            is_stuck: false,
        };
        resolution.run(joints);
        let negligible = NEGLIGIBLE_SPEED * resolution.speed;

        let mut struck = std::mem::take(&mut self.impact.struck);
        struck.iter().for_each(|one| self.impact.places[one.id as usize] = NOT_STRUCK);
        let velocities = &self.impact.motions.velocities;
        struck.retain(|one| {
            (velocities[one.id as usize].value - one.path.velocity).length() > negligible
        });
        for &Struck { id, path, rounds, .. } in &struck {
            let id = id as usize;
            let velocity = self.impact.motions.velocities[id].value;
            motions.velocities[id].value += velocity - path.velocity;
            motions.spins[id] = self.impact.motions.spins[id];
            self.turn(bodies, id, Path { velocity, ..path }, now, rounds.max(1))?;
        }
        struck.drain(..).for_each(|one| self.look_ahead(bodies, one.id));
        self.impact.struck = struck;
        Ok(())
    }
}

impl Resolution<'_> {
    fn run(&mut self, joints: Joints) {
        let impact = &mut self.collider.impact;
        impact.contacts.clear();
        impact.waiting.clear();
        impact.bounced.clear();
        impact.pairs.sort_unstable();
        impact.pairs.dedup();
        for index in 0..impact.pairs.len() {
            let contact = self.contact(self.collider.impact.pairs[index]);
            self.speed = self.speed.max(self.approach(&contact));
            self.collider.impact.contacts.push(contact);
        }
        self.list_neighbours();
        self.add_approaching(self.speed);

        let mut landed = 0;
        while landed < self.collider.impact.contacts.len() {
            landed = self.set_restitution(landed);
            if self.is_stuck {
                return self.solve_all_at_once(joints);
            }
            self.solve(joints, landed < self.collider.impact.contacts.len());
            self.list_neighbours();
            self.collider.impact.contacts.truncate(landed);
            self.add_approaching(0.0);
        }
    }

    #[inline(always)]
    fn contact(&self, pair: Pair) -> Contact {
        let position = |id: usize| self.collider.flight.path(id, self.now).position;
        let mut contact =
            self.bodies.contact(pair, self.bodies.separation(pair, position, self.now));
        contact.surface_velocity =
            self.bodies.surface_velocity(&contact, position(pair[0] as usize), self.now);
        contact
    }

    /// A particle's path from now on, with the rounds so far.
    #[inline(always)]
    fn path(&self, id: usize) -> Path {
        let impact = &self.collider.impact;
        match impact.struck.get(impact.places[id] as usize) {
            Some(struck) => Path { velocity: impact.motions.velocities[id].value, ..struck.path },
            None => self.collider.flight.path(id, self.now),
        }
    }

    #[inline(always)]
    fn relative_velocity(&self, contact: &Contact) -> Vec3 {
        let other = self
            .bodies
            .particle(contact.pair[1])
            .map_or(contact.surface_velocity, |id| self.path(id).velocity);
        self.path(contact.pair[0] as usize).velocity - other
    }

    #[inline(always)]
    fn approach(&self, contact: &Contact) -> f64 {
        -self.relative_velocity(contact).dot(contact.normal)
    }

    fn enlist(&mut self, id: u32) {
        let Collider { impact, flight, .. } = &mut *self.collider;
        if impact.places.get(id as usize) == Some(&NOT_STRUCK) {
            let index = id as usize;
            let path = flight.path(index, self.now);
            impact.places[index] = impact.struck.len() as u32;
            impact.motions.velocities[index].value = path.velocity;
            impact.motions.spins[index] = self.motions.spins[index];
            impact.struck.push(Struck {
                id,
                path,
                spin: self.motions.spins[index].value,
                rounds: 0,
                has_landed: false,
            });
        }
    }

    /// Replaces the pairs by those that wait, and all those of the particles that this round has moved.
    fn list_neighbours(&mut self) {
        let Collider { impact, broad_phase, .. } = &mut *self.collider;
        impact.pairs.clear();
        impact.pairs.append(&mut impact.waiting);
        let has_joints =
            impact.contacts.iter().any(|contact| self.bodies.has_jointed(contact.pair));
        let jointed = if has_joints { &self.bodies.jointed[..] } else { &[] };
        let direct = impact.contacts.iter().flat_map(|contact| contact.pair);
        for id in direct.chain(jointed.iter().copied()).filter(|&id| self.bodies.is_free(id)) {
            impact
                .pairs
                .extend(broad_phase.lists[id as usize].iter().map(|&other| pair_of(id, other)));
        }
    }

    /// Adds the pairs that touch and approach to the contacts, which are in the order of their pairs.
    /// `fastest` is the greatest approach among those that this round has already.
    fn add_approaching(&mut self, mut fastest: f64) {
        let known = self.collider.impact.contacts.len();
        let bodies = self.bodies;
        let mut pairs = std::mem::take(&mut self.collider.impact.pairs);
        pairs.retain(|&pair| {
            let radius = bodies
                .particle(pair[1])
                .map_or(f64::INFINITY, |id| bodies.radii[id])
                .min(bodies.radii[pair[0] as usize]);
            let position = |id: usize| self.collider.flight.path(id, self.now).position;
            let touching = TOUCHING * radius + ROUNDING * position(pair[0] as usize).length();
            bodies.separation(pair, position, self.now).distance <= touching
                && pair.iter().any(|&id| bodies.is_free(id))
        });
        pairs.sort_unstable();
        pairs.dedup();
        let mut touching = std::mem::take(&mut self.collider.impact.touching);
        for own in pairs.chunk_by(|a, b| a[0] == b[0]) {
            touching.clear();
            touching.extend(own.iter().map(|&pair| self.contact(pair)));
            drop_shielded(
                bodies,
                &mut touching,
                own.partition_point(|pair| bodies.particle(pair[1]).is_some()),
            );
            for &contact in &touching {
                let is_known = self.collider.impact.contacts[..known]
                    .binary_search_by_key(&contact.pair, |contact| contact.pair)
                    .is_ok();
                let ignored = match bodies.motion_kind(contact.pair) >= MotionKind::Crowded {
                    true => NEGLIGIBLE_APPROACH * contact.size / bodies.h,
                    false => NEGLIGIBLE_SPEED * self.speed,
                };
                if !is_known && self.approach(&contact) > ignored {
                    fastest = fastest.max(self.approach(&contact));
                    self.collider.impact.contacts.push(contact);
                }
            }
        }
        let mut contacts = std::mem::take(&mut self.collider.impact.contacts);
        let mut waiting = std::mem::take(&mut self.collider.impact.waiting);
        let slow = contacts
            .extract_if(known.., |contact| self.approach(contact) < SLOWEST_IN_ROUND * fastest);
        waiting.extend(slow.map(|contact| contact.pair));
        self.collider.impact.contacts = contacts;
        self.collider.impact.waiting = waiting;
        self.collider.impact.touching = touching;
        self.collider.impact.pairs = pairs;
    }

    /// The acceleration with which a pair would come together again after a bounce.
    fn pressing(&self, contact: &Contact) -> f64 {
        let bodies = self.bodies;
        let [first, second] = contact.pair;
        let own = self.path(first as usize);
        let Some(solid) = bodies.solid(second) else {
            return (self.path(second as usize).acceleration - own.acceleration)
                .dot(contact.normal)
                .max(0.0);
        };
        let of_surface = bodies.obstacles.sweep(solid).acceleration(own.position, self.now);
        let mut pressing = (of_surface - bodies.accelerations[first as usize]).dot(contact.normal);
        if let Solid::Hollow { radius, .. } = bodies.obstacles.solids()[solid] {
            let velocity = self.relative_velocity(contact);
            pressing += velocity.dot(velocity) / (radius - bodies.radii[first as usize]);
        }
        pressing.max(0.0)
    }

    /// Decides which of the new contacts bounce, and puts those last. Returns how many do not.
    fn set_restitution(&mut self, mut landed: usize) -> usize {
        let bodies = self.bodies;
        let first_new = landed;
        for index in first_new..self.collider.impact.contacts.len() {
            let contact = self.collider.impact.contacts[index];
            let pair = contact.pair;
            let law = self.collider.law;
            let restitution = law.restitution(bodies, pair);
            let approach = self.approach(&contact);
            self.speed = self.speed.max(approach);
            let has_collapsed = restitution < 1.0
                && self
                    .collider
                    .flight
                    .impact_count(pair)
                    .iter()
                    .any(|&impact_count| impact_count >= COLLAPSE_IMPACTS);
            let bounces = restitution * approach
                > law.slowest_bounce(bodies, pair, self.pressing(&contact))
                && !has_collapsed;
            for id in pair {
                self.enlist(id);
                if let Some(struck) = self.collider.impact.struck(id).filter(|_| bounces) {
                    struck.rounds += 1;
                    let most_rounds =
                        if restitution < 1.0 { COLLAPSE_IMPACTS } else { MOST_ELASTIC_ROUNDS };
                    self.is_stuck |= struck.rounds > most_rounds;
                }
            }
            if bounces {
                self.collider.impact.contacts[index].room = -restitution * approach;
                self.collider.impact.bounced.push(pair);
            } else {
                self.land(index);
                self.collider.impact.contacts.swap(landed, index);
                landed += 1;
            }
            let is_alone = self.collider.impact.contacts.len() == 1
                && contact.gap.abs() <= NEGLIGIBLE_SPEED * contact.size;
            let touch = match bounces {
                true if is_alone && bodies.motion_kind(pair) == MotionKind::Free => {
                    Touch::ExactBounce
                }
                true => Touch::Bounce,
                false => Touch::Lasting,
            };
            self.collider.touches.add(bodies, &law, &contact, touch);
        }
        self.collider.impact.contacts[..landed].sort_unstable_by_key(|contact| contact.pair);
        landed
    }

    /// For a contact that does not bounce. Its particles go straight from now on, or the forces would bring them
    /// together again at once.
    fn land(&mut self, index: usize) {
        let Collider { impact, flight, .. } = &mut *self.collider;
        let bodies = self.bodies;
        let contact = impact.contacts[index];
        for id in contact.pair.into_iter().filter(|&id| bodies.is_free(id)) {
            let Some(struck) = impact.struck(id).filter(|struck| !struck.has_landed) else {
                continue;
            };
            let chord = struck.path.chord(bodies.h - self.now);
            let change = chord.velocity - struck.path.velocity;
            struck.path = chord;
            struck.has_landed = true;
            impact.motions.velocities[id as usize].value += change;
        }
        let first = contact.pair[0] as usize;
        let centre = flight.path(first, self.now).position;
        impact.contacts[index].surface_velocity =
            bodies.mean_surface_velocity(&contact, centre, self.now, bodies.h);
        flight.trajectories[first].is_grounded |= bodies.solid(contact.pair[1]).is_some();
        flight.landed.push(contact.pair);
    }

    /// Starts again from the velocities before the impact, with every pair that has met. Each ends with its speed
    /// of approach reversed and scaled, or more, which is Moreau's law. A heavy ball then bounces off a light
    /// one that lies on a floor, where the rounds would lose all its speed.
    fn solve_all_at_once(&mut self, joints: Joints) {
        let Impact { struck, motions, contacts, bounced, .. } = &mut self.collider.impact;
        for one in struck.iter() {
            motions.velocities[one.id as usize].value = one.path.velocity;
            motions.spins[one.id as usize].value = one.spin;
        }
        bounced.extend(contacts.drain(..).map(|contact| contact.pair));
        bounced.sort_unstable();
        bounced.dedup();
        for index in 0..bounced.len() {
            let mut contact = self.contact(self.collider.impact.bounced[index]);
            contact.room =
                -self.collider.law.restitution(self.bodies, contact.pair) * self.approach(&contact);
            self.collider.impact.contacts.push(contact);
        }
        self.solve(joints, true);
    }

    fn solve(&mut self, joints: Joints, has_bounces: bool) {
        let bodies = self.bodies;
        let has_joints =
            self.collider.impact.contacts.iter().any(|contact| bodies.has_jointed(contact.pair));
        if has_joints {
            bodies.jointed.iter().for_each(|&id| self.enlist(id));
        }
        let Collider { impact, solver, law, .. } = &mut *self.collider;
        let Impact { struck, places, motions, contacts, .. } = impact;
        for contact in contacts.iter_mut() {
            contact.load = Load::default();
            contact.size = self.speed.max(f64::MIN_POSITIVE.sqrt()) * bodies.h;
        }

        // The rods take only the change, since the paths follow chords of their arcs.
        let mut joints_of_change = |velocities: &mut [Movable]| {
            let before = |id: u32| struck[places[id as usize] as usize].path.velocity;
            bodies.jointed.iter().for_each(|&id| velocities[id as usize].value -= before(id));
            joints(velocities);
            bodies.jointed.iter().for_each(|&id| velocities[id as usize].value += before(id));
        };
        let problem = law.problem(self.workers, bodies, self.now, STOPPING);
        if problem.unknowns == Unknowns::Normal
            || !has_bounces
            || (contacts.len() == 1 && !has_joints)
        {
            solver.solve(&problem, contacts, motions, &mut joints_of_change);
            return;
        }

        // The pushes come first, and then friction against the slip that they leave. Each alone adds no
        // energy, which both at once could.
        for unknowns in [Unknowns::Normal, Unknowns::Friction] {
            solver.solve(
                &Problem { unknowns, ..problem },
                contacts,
                motions,
                &mut joints_of_change,
            );
        }
    }
}
