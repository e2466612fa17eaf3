//! Collisions of spheres, with each other and with obstacles.
//!
//! An impact happens at its own time, on the path that the forces curve. A contact that lasts, and any
//! in a crowd, is left to an iterative solver instead.

mod flight;
mod jointed;
mod lasting;
mod neighbours;
mod path;
mod polynomial;
mod settings;
mod solids;
mod solver;

use super::Bodies;
use super::memory::Pair;
use crate::error::{Error, Part, Result};
use crate::forces::Setup;
use crate::obstacle::Solid;
use crate::simd::Isa;
use crate::vector::Vec3;
use flight::Flight;
use jointed::Jolt;
use lasting::Contact;
use neighbours::Neighbours;
pub use settings::Contacts;
use settings::{check_outside, check_room};
use solver::Solver;

/// An overlap that is not worth a solve, as a part of a radius.
const SLIGHT_OVERLAP: f64 = 1e-12;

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
    jolt: Jolt,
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
            jolt: Jolt::default(),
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
            .all(|contact| contact.mending * bodies.h >= -SLIGHT_OVERLAP * contact.size)
        {
            return Ok(residual);
        }
        // Spheres that bear no load should bounce again, which the least overlap would prevent.
        let is_loaded = self.contacts.iter().any(|contact| contact.impulse != Vec3::ZERO);
        let tolerance = if is_loaded { self.tolerance } else { self.tolerance.min(SLIGHT_OVERLAP) };
        self.impulses.clear();
        for contact in &mut self.contacts {
            self.impulses.push(std::mem::take(&mut contact.impulse));
            // What the first solve left undone is not put right here, where friction would have no say.
            let [first, second] = contact.pair.map(|id| bodies.trial[bodies.trial_of(id)].value);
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

    /// A partner's place among the trials, where one stands for every solid.
    #[inline(always)]
    fn trial_of(&self, partner: u32) -> usize {
        (partner as usize).min(self.count())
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
        pair.map(|id| self.trial[self.trial_of(id)].inverse_mass).iter().sum()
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
