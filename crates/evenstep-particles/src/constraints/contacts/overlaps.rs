//! Undoes the overlaps that a step has left, and restores the lengths of rigid rods.
//!
//! This moves the particles and gives them no speed. It has no friction, since spheres that stuck together
//! could not all part.

use super::super::bodies::{Bodies, MotionKind, Motions};
use super::super::memory::Memory;
use super::super::rods::RigidRods;
use super::super::touches::Touch;
use super::geometry::MARGIN;
use super::search::Reach;
use super::solver::{Problem, StoppingRule, Unknowns};
use super::{Collider, Contact};
use crate::error::{Error, Result};
use crate::vector::Vec3;
use crate::workers::Workers;

/// A loaded contact is pushed apart once it overlaps by this part of its size. Mending every last overlap would shake
/// a pile, and it would creep.
const LOADED_LIMIT: f64 = 7e-3;
/// It is then left with this overlap.
const LOADED_SLOP: f64 = 4e-3;
/// Any other is undone, unless it is mere rounding.
const SLIGHT: f64 = 1e-11;
/// The most that one step pushes apart.
const MAX_RECOVERY: f64 = 0.5;
/// A scene has no overlaps left from its start once all are under this.
const UNTANGLED: f64 = 0.05;
/// Or once the deepest changes by under this part of itself in a step.
const STUCK: f64 = 1e-3;
/// A particle that is left so deep in a solid is being crushed.
const CRUSHED_BY_SOLID: f64 = 0.05;
/// Likewise, in another particle.
const CRUSHED_BY_PARTICLE: f64 = 0.15;
/// Leaving one solid of a corner may enter the other, so it takes some rounds.
const ROUNDS_IN_CORNER: usize = 4;
/// Each round with rigid rods is a step of Newton's method.
const ROUNDS_WITH_RODS: usize = 12;
/// Overlaps may have no solution, and what is left waits for the next step.
const MOST_PASSES: usize = 2000;

impl Collider {
    /// Leaves the contacts that are then near in [`Collider::closing`].
    pub fn undo_overlaps(
        &mut self,
        workers: &Workers,
        bodies: &mut Bodies,
        mut rigid: Option<&mut RigidRods>,
        memory: &mut Memory,
    ) -> Result<()> {
        self.leave_solids_and_find_near(workers, bodies)?;
        let rounds = if rigid.is_some() { ROUNDS_WITH_RODS } else { 1 };
        for _ in 0..rounds {
            let rods_hold = rigid.as_deref_mut().is_none_or(|rigid| rigid.holds_at(bodies));
            let is_too_deep =
                |contact: &Contact| contact.gap < -limit(bodies, contact) * contact.size;
            if rods_hold && !self.closing.iter().any(is_too_deep) {
                break;
            }
            self.shift(workers, bodies, rigid.as_deref_mut());
            self.leave_solids_and_find_near(workers, bodies)?;
        }
        self.report_overlaps(bodies, memory)
    }

    /// The lists must hold wherever the particles have been put, or their age would change what is found.
    fn leave_solids_and_find_near(&mut self, workers: &Workers, bodies: &mut Bodies) -> Result<()> {
        self.cover(workers, bodies, &[])?;
        self.leave_solids(bodies);
        self.cover(workers, bodies, &[])?;
        let reach = Reach { time: bodies.h, travels: &[], keeps_shielded: false };
        self.narrow_phase.find(
            workers,
            bodies,
            &self.broad_phase,
            reach,
            |_| {},
            &mut self.closing,
        );
        Ok(())
    }

    /// Puts each particle out of any solid that it is in.
    fn leave_solids(&self, bodies: &mut Bodies) {
        for (id, partners) in self.broad_phase.lists.iter().enumerate() {
            if !bodies.is_free(id as u32)
                || partners.last().is_none_or(|&last| bodies.solid(last).is_none())
            {
                continue;
            }
            let mut position = bodies.positions[id];
            for _ in 0..ROUNDS_IN_CORNER {
                // The deepest goes first, since leaving a face also leaves the edges of its neighbours.
                let probes = partners.iter().rev().map_while(|&partner| bodies.solid(partner));
                let probes = probes.map(|solid| bodies.obstacles.probe(solid, position, bodies.h));
                match probes.min_by(|a, b| a.distance.total_cmp(&b.distance)) {
                    Some(probe) if probe.distance < bodies.radii[id] => {
                        position += probe.normal * (bodies.radii[id] - probe.distance)
                    }
                    _ => break,
                }
            }
            bodies.positions[id] = position;
        }
    }

    /// Moves the particles as little as parts the contacts, and gives the rods their lengths.
    fn shift(&mut self, workers: &Workers, bodies: &mut Bodies, mut rigid: Option<&mut RigidRods>) {
        let h = bodies.h;
        let Motions { velocities: shifts, .. } = &mut self.shifts;
        shifts.iter_mut().for_each(|shift| shift.value = Vec3::ZERO);
        let mut tolerance = self.stopping.tolerance;
        for contact in &mut self.closing {
            let limit = limit(bodies, contact);
            let slop = if limit == SLIGHT { 0.0 } else { LOADED_SLOP * contact.size };
            let is_exempt = limit == f64::INFINITY;
            let may_close_by = if is_exempt {
                contact.gap.max(0.0)
            } else {
                (contact.gap + slop).max(-MAX_RECOVERY * contact.size)
            };
            contact.room = may_close_by / h;
            if limit == SLIGHT && contact.gap < 0.0 || bodies.has_jointed(contact.pair) {
                tolerance = tolerance.min(0.1 * SLIGHT);
            }
        }

        let mut joints =
            |shifts: &mut [_]| rigid.iter_mut().for_each(|rigid| rigid.correct_linearly(shifts));
        joints(shifts);
        let stopping = StoppingRule {
            tolerance,
            most_passes: self.stopping.most_passes.min(MOST_PASSES),
            is_adaptive: true,
            allows_for_flow: false,
        };
        let problem = Problem {
            unknowns: Unknowns::Normal,
            ..self.law.problem(workers, bodies, h, stopping)
        };
        self.solver.solve(&problem, &mut self.closing, &mut self.shifts, &mut joints);
        for contact in self.closing.iter().filter(|contact| !contact.load.is_zero()) {
            self.touches.add(bodies, &self.law, contact, Touch::Lasting);
        }
        for (id, shift) in
            self.shifts.velocities.iter().enumerate().filter(|(_, shift)| shift.value != Vec3::ZERO)
        {
            let stride = shift.value * h;
            // Only a thin solid can be crossed by less than a margin.
            let is_safe = stride.length() < MARGIN * bodies.radii[id];
            let part = if is_safe { 1.0 } else { bodies.free_fraction(id, stride) };
            bodies.positions[id] += stride * part;
        }
    }

    fn report_overlaps(&self, bodies: &Bodies, memory: &mut Memory) -> Result<()> {
        let mut deepest = 0.0f64;
        let can_crush = memory.is_untangled && bodies.is_driven();
        for contact in self.closing.iter().filter(|contact| contact.gap < 0.0) {
            let [first, second] = contact.pair;
            let overlap = -contact.gap / contact.size;
            if bodies.radii[first as usize] > 0.0 {
                deepest = deepest.max(overlap);
            }
            let crushed =
                if bodies.solid(second).is_some() { CRUSHED_BY_SOLID } else { CRUSHED_BY_PARTICLE };
            if can_crush && overlap > crushed && limit(bodies, contact).is_finite() {
                let free = bodies.free_ends(contact.pair)[0] as usize;
                let message = format!(
                    "{} is crushed: something that moves has left it no room",
                    bodies.roster.describe(free)
                );
                let help = "obstacles and pins keep to their course whatever is in the way, so stop that one sooner";
                return Err(Error::new(message, help).unsolved());
            }
        }
        memory.report_overlap(deepest);
        // An overlap that no longer shrinks has no room to be undone.
        let is_stuck = (deepest - memory.previous_overlap).abs() < STUCK * deepest;
        memory.is_untangled |= deepest < UNTANGLED || is_stuck;
        Ok(())
    }
}

/// The overlap from which a contact is pushed apart.
#[inline(always)]
fn limit(bodies: &Bodies, contact: &Contact) -> f64 {
    match (bodies.motion_kind(contact.pair), bodies.solid(contact.pair[1])) {
        // A shift would stretch compliant rods, which would turn that into speed.
        (MotionKind::Substepped, None) if bodies.is_substepped(contact.pair) => f64::INFINITY,
        (MotionKind::Crowded | MotionKind::Substepped, _) => LOADED_LIMIT,
        _ => SLIGHT,
    }
}
