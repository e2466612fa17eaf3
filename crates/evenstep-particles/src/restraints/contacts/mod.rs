//! Collisions of spheres, with each other and with obstacles.
//!
//! An impact happens at its own time, on the path that the forces curve. A contact that lasts, and any
//! in a crowd, is left to an iterative solver instead.

mod flight;
mod lasting;
mod neighbours;
mod path;
mod polynomial;
mod solids;
mod solver;

use super::Bodies;
use super::memory::Pair;
use crate::error::{Error, Part, Result, not_negative, positive};
use crate::forces::Setup;
use crate::obstacle::Solid;
use crate::simd::Isa;
use crate::vector::Vec3;
use flight::Flight;
use lasting::Contact;
use neighbours::Neighbours;
use solver::Solver;

/// An overlap that is not worth a solve, as a part of a radius.
const ROUNDING: f64 = 1e-12;

/// How particles collide, for [`Scene::contacts`](crate::Scene::contacts). Those with a radius then
/// collide with each other. They do not spin.
#[derive(Clone, Debug)]
#[must_use]
pub struct Contacts {
    restitution: f64,
    friction: f64,
    groups: Option<Vec<String>>,
    iterations: usize,
    tolerance: f64,
}

impl Default for Contacts {
    fn default() -> Contacts {
        Contacts::new()
    }
}

impl Contacts {
    /// With no bounce and no friction.
    pub fn new() -> Contacts {
        Contacts { restitution: 0.0, friction: 0.0, groups: None, iterations: 30, tolerance: 1e-6 }
    }

    /// The part of the speed of approach that an impact gives back, from 0 to 1.
    pub fn restitution(self, restitution: f64) -> Contacts {
        Contacts { restitution, ..self }
    }

    /// Coulomb's coefficient, for sticking and for sliding.
    pub fn friction(self, friction: f64) -> Contacts {
        Contacts { friction, ..self }
    }

    /// The groups that collide with each other, in place of all. Obstacles still stop every particle.
    pub fn among(self, groups: &[&str]) -> Contacts {
        Contacts { groups: Some(groups.iter().map(|&name| name.to_owned()).collect()), ..self }
    }

    /// The most passes over lasting contacts in each of a step's two solves, in place of 30.
    pub fn iterations(self, iterations: usize) -> Contacts {
        Contacts { iterations, ..self }
    }

    /// A solve ends when no pass moves a contact by this part of its radius, in place of 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Contacts {
        Contacts { tolerance, ..self }
    }

    fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.restitution) {
            let help = "make it from 0, for no bounce, to 1, for an elastic one";
            return Err(Error::new(format!("`restitution` is {:?}", self.restitution), help)
                .key("restitution"));
        }
        not_negative("friction", self.friction)?;
        positive("iterations", self.iterations as f64)?;
        not_negative("tolerance", self.tolerance).map(drop)
    }

    /// By particle, whether it collides with others.
    fn colliders(&self, bodies: &Bodies) -> Result<Vec<bool>> {
        let mut is_chosen = vec![self.groups.is_none(); bodies.count()];
        for (item, name) in self.groups.iter().flatten().enumerate() {
            let group = bodies.roster.find(name).map_err(|error| error.key("groups").item(item))?;
            is_chosen[bodies.roster.groups[group].1.clone()].fill(true);
        }
        Ok(is_chosen
            .iter()
            .zip(&bodies.radii)
            .map(|(&is_chosen, &radius)| is_chosen && radius > 0.0)
            .collect())
    }
}

#[derive(Debug)]
pub struct Collider {
    restitution: f64,
    pub friction: f64,
    iterations: usize,
    pub tolerance: f64,
    neighbours: Neighbours,
    /// The solver's, in the order of their pairs, and where each particle's start.
    contacts: Vec<Contact>,
    starts: Vec<u32>,
    solver: Solver,
    /// Those of a first solve, during a second.
    impulses: Vec<Vec3>,
    flight: Flight,
    /// By particle, whether it bore a load in the last step, and with how many others.
    bears_load: Vec<bool>,
    degrees: Vec<u8>,
}

impl Collider {
    /// `joined` particles do not collide with each other.
    pub fn new(
        given: Option<&Contacts>,
        joined: Vec<Pair>,
        obstacle_of: &[usize],
        bodies: &Bodies,
        setup: &mut Setup,
    ) -> Result<Collider> {
        let contacts = given.cloned().unwrap_or(Contacts::new().among(&[]));
        let colliders = contacts
            .check()
            .and_then(|()| contacts.colliders(bodies))
            .and_then(|colliders| check_room(&colliders, bodies).map(|()| colliders))
            .map_err(|error| error.part(Part::Contacts))?;
        if bodies.solids.is_empty() && !colliders.contains(&true) {
            let help = "give a group a `radius`, or add [[obstacles]]";
            return Err(Error::new("nothing here can collide: no particle has a radius", help)
                .part(Part::Contacts));
        }
        for (solid, &obstacle) in bodies.solids.iter().zip(obstacle_of) {
            check_outside(solid, bodies).map_err(|error| error.part(Part::Obstacle(obstacle)))?;
        }
        let crosses = |solid: &Solid| matches!(solid, Solid::Plane { normal, .. } if (0..3).any(|axis| normal.0[axis] != 0.0 && bodies.space.periods[axis] > 0.0));
        if bodies.solids.iter().any(crosses) {
            setup.notes.push("a wall lies across a periodic axis, so particles near it can meet those beyond the box; `periodic = false` under [space] opens a lattice's box".to_owned());
        }
        Ok(Collider {
            restitution: contacts.restitution,
            friction: contacts.friction,
            iterations: contacts.iterations,
            tolerance: contacts.tolerance,
            neighbours: Neighbours::new(colliders, joined),
            contacts: Vec::new(),
            starts: Vec::new(),
            solver: Solver::default(),
            impulses: Vec::new(),
            flight: Flight::default(),
            bears_load: vec![false; bodies.count()],
            degrees: vec![0; bodies.count()],
        })
    }

    /// Solves for the motion, and then for what undoes overlaps. The second has no friction, since
    /// spheres that stuck together could not all part.
    pub fn solve_positions(
        &mut self,
        isa: Isa,
        bodies: &mut Bodies,
        turn: usize,
        mut between: impl FnMut(&mut Bodies) -> Result<()>,
    ) -> Result<f64> {
        let residual =
            self.solve(isa, bodies, self.friction, self.tolerance, turn, &mut between)?;
        if self
            .contacts
            .iter()
            .all(|contact| contact.mending * bodies.h >= -ROUNDING * contact.size)
        {
            return Ok(residual);
        }
        // Spheres that bear no load should bounce again, which the least overlap would prevent.
        let is_loaded = self.contacts.iter().any(|contact| contact.impulse != Vec3::ZERO);
        let tolerance = if is_loaded { self.tolerance } else { self.tolerance.min(ROUNDING) };
        self.impulses.clear();
        for contact in &mut self.contacts {
            self.impulses.push(std::mem::take(&mut contact.impulse));
            // What the first solve left undone is not put right here, where friction would have no say.
            let [first, second] =
                contact.pair.map(|id| bodies.trial[(id as usize).min(bodies.count())].value);
            contact.room = contact.room.max((second - first).dot(contact.normal)) + contact.mending;
        }
        let residual = self.solve(isa, bodies, 0.0, tolerance, turn, between)?.max(residual);
        self.contacts
            .iter_mut()
            .zip(&self.impulses)
            .for_each(|(contact, &first)| contact.impulse += first);
        Ok(residual)
    }

    /// Passes over the contacts until they hold, with a call of `between` after each `turn` of passes.
    /// Returns the last pass's largest correction, as a part of a radius.
    pub fn solve(
        &mut self,
        isa: Isa,
        bodies: &mut Bodies,
        friction: f64,
        tolerance: f64,
        turn: usize,
        mut between: impl FnMut(&mut Bodies) -> Result<()>,
    ) -> Result<f64> {
        if self.contacts.is_empty() {
            return Ok(0.0);
        }
        self.solver.begin(&self.contacts, bodies, friction);
        let (mut residual, mut since_turn) = (0.0, 0);
        for pass in 1..=self.iterations {
            // There and back: passes all one way would make some motions of a pile grow from step to step.
            residual = self.solver.pass(isa, &mut bodies.trial, friction, pass % 2 == 0);
            since_turn += 1;
            // Only a pass straight after `between` shows that both hold.
            let is_done =
                residual <= tolerance && (turn == usize::MAX || (since_turn == 1 && pass > 1));
            if since_turn == turn || is_done || pass == self.iterations {
                between(bodies)?;
                since_turn = 0;
            }
            if is_done {
                break;
            }
        }
        self.solver.finish(&mut self.contacts);
        Ok(residual)
    }
}

/// Refuses spheres that overlap so many others that their contacts would not fit in memory.
fn check_room(colliders: &[bool], bodies: &Bodies) -> Result<()> {
    const MAX_PAIRS: f64 = 1e7;
    const MAX_LAYERS: f64 = 10.0;
    let (ids, axes) = ((0..bodies.count()).filter(|&id| colliders[id]), 0..bodies.space.dimensions);
    let extent = |axis: usize| -> f64 {
        let reach = |sign: f64| {
            ids.clone()
                .map(|id| sign * bodies.positions[id].0[axis] + bodies.radii[id])
                .fold(f64::NEG_INFINITY, f64::max)
        };
        reach(1.0) + reach(-1.0)
    };
    let cube = |id: usize| axes.clone().map(|_| 2.0 * bodies.radii[id]).product::<f64>();
    let layers = ids.clone().map(cube).sum::<f64>() / axes.clone().map(extent).product::<f64>();
    if layers > MAX_LAYERS && layers * ids.count() as f64 > MAX_PAIRS {
        let message = format!(
            "the spheres would fill the space that they start in about {layers:.0} times over"
        );
        return Err(Error::new(message, "check that `radius` has the units of the positions"));
    }
    Ok(())
}

fn check_outside(solid: &Solid, bodies: &Bodies) -> Result<()> {
    let is_inside =
        |position: &Vec3| solid.distance(&bodies.space, *position).0 < -1e-12 * position.length();
    let Some(id) = bodies.positions.iter().position(is_inside) else { return Ok(()) };
    let help = match solid {
        Solid::Plane { .. } | Solid::Hollow { .. } => {
            "move the particle; a plane's `normal` points to where the particles are"
        }
        _ => {
            "move the particle; or add `inside = true`, for an obstacle that holds the particles in"
        }
    };
    Err(Error::new(
        format!(
            "{} starts inside this obstacle, at {:?}",
            bodies.roster.describe(id),
            bodies.positions[id].0
        ),
        help,
    ))
}

/// How two things stand.
#[derive(Clone, Copy, Debug)]
struct Meeting {
    /// Negative for an overlap.
    gap: f64,
    /// Towards the first.
    normal: Vec3,
}

impl Bodies {
    /// The second of a pair, unless it is a solid.
    #[inline(always)]
    fn particle(&self, partner: u32) -> Option<usize> {
        Some(partner as usize).filter(|&id| id < self.count())
    }

    #[inline(always)]
    fn meeting(&self, [first, second]: Pair, position: impl Fn(usize) -> Vec3) -> Meeting {
        let (own, radius) = (position(first as usize), self.radii[first as usize]);
        let ((distance, normal), other) = match self.particle(second) {
            Some(second) => (self.between(own, position(second)).split(), self.radii[second]),
            None => (self.solids[second as usize - self.count()].distance(&self.space, own), 0.0),
        };
        Meeting { gap: distance - (radius + other), normal }
    }

    /// The sum of the two's.
    #[inline(always)]
    fn inverse_mass(&self, pair: Pair) -> f64 {
        pair.map(|id| self.trial[(id as usize).min(self.count())].inverse_mass).iter().sum()
    }

    #[inline(always)]
    fn is_crowd(&self, pair: Pair) -> bool {
        pair.iter().any(|&id| self.is_crowded.get(id as usize) == Some(&true))
    }

    /// The length by which a pair's overlap is judged: the smaller radius, or for a point, how far it goes in a step.
    #[inline(always)]
    fn size(&self, [first, second]: Pair) -> f64 {
        let first = first as usize;
        match (self.radii[first], self.particle(second)) {
            (radius, Some(second)) => radius.min(self.radii[second]),
            (0.0, None) => {
                self.h
                    * (self.first_velocities[first].length()
                        + self.h * self.accelerations[first].length())
                    + f64::MIN_POSITIVE.sqrt()
            }
            (radius, None) => radius,
        }
    }
}
