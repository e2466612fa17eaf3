//! Takes compliant rods, and all that may touch them, through a step in substeps (Macklin and others, "Small
//! Steps in Physics Simulation", 2019).
//!
//! Each substep makes one pass over the rods and the contacts, under the accelerations at the start of the whole
//! step. The stretch that is left falls with the square of their number, and no step is unstable.

use super::super::bodies::{Bodies, MotionKind, Motions, Movable};
use super::super::contacts::{Collider, Substep};
use super::super::islands::Islands;
use super::compliant::CompliantRods;
use super::elastic::ElasticEnergy;
use super::{Family, Rod};
use crate::error::Result;
use crate::vector::Vec3;
use crate::workers::Workers;

/// How far a particle may go before the contacts are listed anew: this part of its size, or so many substeps.
const SKIN: f64 = 0.6;
const SUBSTEPS_IN_SKIN: f64 = 6.0;

/// A particle that takes the substeps, or a pin that moves.
#[derive(Clone, Copy, Debug)]
struct Member {
    id: usize,
    /// How far it had come before this substep, and when its contacts were listed.
    before: Vec3,
    listed_at: Vec3,
    /// How far its velocity takes it in a substep, and what its acceleration adds to that in each.
    stride: Vec3,
    stride_gain: Vec3,
}

#[derive(Debug)]
pub struct Substeps {
    rods: CompliantRods,
    rigid_rods: Vec<Rod>,
    pub elastic: ElasticEnergy,
    /// The particles that compliant rods hold, and the islands that rods of both kinds make.
    held: Vec<u32>,
    rod_islands: Islands,
    islands: Islands,
    /// By an island's root.
    is_chosen: Vec<bool>,
    members: Vec<Member>,
    /// By particle, how far it has come in this step, followed by a body that never moves.
    moved: Vec<Movable>,
    /// By particle, how far it may go before a search must be made again.
    reaches: Vec<f64>,
    shortest_rod: f64,
    count: usize,
    pub tolerance: f64,
}

impl Substeps {
    pub(super) fn new(
        Family { rods, iterations, tolerance }: Family,
        rigid_rods: &[Rod],
        bodies: &Bodies,
    ) -> Substeps {
        let mut moved = bodies.new_motions().velocities;
        moved.push(Movable::default());
        let mut rod_islands = Islands::new(bodies.count());
        for [first, second] in rods.iter().chain(rigid_rods).map(|rod| bodies.free_ends(rod.ends)) {
            rod_islands.join(first, second);
        }
        let mut held: Vec<u32> =
            rods.iter().flat_map(|rod| rod.ends).filter(|&id| bodies.is_free(id)).collect();
        held.sort_unstable();
        held.dedup();
        Substeps {
            rods: CompliantRods::new(&rods, &moved),
            rigid_rods: rigid_rods.to_vec(),
            elastic: ElasticEnergy::new(&rods, bodies, bodies.h / iterations as f64),
            held,
            islands: rod_islands.clone(),
            rod_islands,
            is_chosen: vec![false; bodies.count()],
            members: Vec::with_capacity(bodies.count()),
            moved,
            reaches: vec![0.0; bodies.count()],
            shortest_rod: rods.iter().map(|rod| rod.length).fold(f64::INFINITY, f64::min),
            count: iterations,
            tolerance,
        }
    }

    /// Gives its particles their mean velocities over the step. Returns the largest error in a length, as a part of it.
    pub fn take(
        &mut self,
        workers: &Workers,
        bodies: &mut Bodies,
        motions: &mut Motions,
        mut collider: Option<&mut Collider>,
        is_untangled: bool,
    ) -> Result<f64> {
        let length = bodies.h / self.count as f64;
        self.choose_members(workers, bodies, motions, collider.as_deref_mut())?;
        self.rods.begin_step(bodies);
        for index in 0..self.count {
            for member in &mut self.members {
                let moved = &mut self.moved[member.id].value;
                member.before = *moved;
                *moved += member.stride + member.stride_gain;
            }
            self.rods.correct(workers.isa, &mut self.moved, length);
            self.correct_rigid_rods(bodies);
            if let Some(collider) = collider.as_deref_mut() {
                self.collide(
                    workers,
                    bodies,
                    motions,
                    collider,
                    Substep { start: index as f64 * length, length, is_untangled },
                )?;
            }
            // The distance really covered gives the next substep its velocity.
            self.members
                .iter_mut()
                .for_each(|member| member.stride = self.moved[member.id].value - member.before);
        }
        for &Member { id, .. } in &self.members {
            bodies.positions[id] = bodies.start_positions[id];
            if bodies.is_free(id as u32) {
                motions.velocities[id].value = self.moved[id].value * bodies.h.recip();
                bodies.measure_travel(id, motions);
            }
        }
        Ok(self.rods.residual(bodies, &self.moved))
    }

    /// After the flight, turns the mean velocities into the final ones, less the kick that the method has still to give.
    pub fn hand_back(&self, bodies: &Bodies, motions: &mut Motions) {
        let last_kick = (1.0 - bodies.first_kick_fraction()) * bodies.h;
        for &Member { id, stride, .. } in
            self.members.iter().filter(|member| bodies.is_free(member.id as u32))
        {
            let beyond_mean =
                (stride * self.count as f64 - self.moved[id].value) * bodies.h.recip();
            motions.velocities[id].value += beyond_mean - bodies.accelerations[id] * last_kick;
        }
    }

    fn choose_members(
        &mut self,
        workers: &Workers,
        bodies: &mut Bodies,
        motions: &Motions,
        collider: Option<&mut Collider>,
    ) -> Result<()> {
        self.islands.copy_from(&self.rod_islands);
        if let Some(collider) = collider.filter(|_| self.held.len() < bodies.count()) {
            // A rod may speed a particle up.
            let reach = |(travel, radius): (&f64, &f64)| 1.5 * travel + 0.1 * radius;
            self.reaches.clear();
            self.reaches.extend(bodies.travels.iter().zip(&bodies.radii).map(reach));
            collider.join_within_reach(workers, bodies, &self.reaches, &mut self.islands)?;
        }
        self.is_chosen.fill(false);
        self.held.iter().for_each(|&id| self.is_chosen[self.islands.root(id)] = true);

        let length = bodies.h / self.count as f64;
        self.members.clear();
        self.reaches.fill(0.0);
        for id in 0..bodies.count() {
            self.moved[id].value = Vec3::ZERO;
            let mut member = Member {
                id,
                before: Vec3::ZERO,
                listed_at: Vec3::ZERO,
                stride: Vec3::ZERO,
                stride_gain: Vec3::ZERO,
            };
            if bodies.is_moving_pin(id) {
                member.stride = motions.velocities[id].value * length;
            } else if self.is_chosen[self.islands.root(id as u32)] {
                bodies.constrain(id as u32, MotionKind::Substepped);
                member.stride = bodies.start_velocities[id] * length;
                member.stride_gain = bodies.accelerations[id] * (length * length);
            } else {
                continue;
            }
            self.members.push(member);
        }
        Ok(())
    }

    /// Here they act as compliant ones do, so that they bear their share. Their own solver then makes them exact.
    fn correct_rigid_rods(&mut self, bodies: &Bodies) {
        let is_member = |rod: &&Rod| {
            rod.ends.iter().any(|&id| bodies.motion_kinds[id as usize] == MotionKind::Substepped)
        };
        for rod in self.rigid_rods.iter().chain(self.rigid_rods.iter().rev()).filter(is_member) {
            let [first, second] = rod.ends.map(|id| id as usize);
            let at_start =
                bodies.space.between(bodies.start_positions[first], bodies.start_positions[second]);
            let span = at_start + self.moved[first].value - self.moved[second].value;
            let (length, direction) = span.length_and_direction();
            let inverse_mass = bodies.inverse_masses[first] + bodies.inverse_masses[second];
            let impulse = direction * ((rod.length - length) / inverse_mass);
            self.moved[first].push(impulse);
            self.moved[second].push(-impulse);
        }
    }

    fn collide(
        &mut self,
        workers: &Workers,
        bodies: &mut Bodies,
        motions: &mut Motions,
        collider: &mut Collider,
        substep: Substep,
    ) -> Result<()> {
        let mut is_stale = substep.start == 0.0;
        for &Member { id, before, listed_at, .. } in &self.members {
            let moved = self.moved[id].value;
            bodies.positions[id] = bodies.start_positions[id] + before;
            if bodies.is_free(id as u32) {
                motions.velocities[id].value = (moved - before) * substep.length.recip();
            }
            let since_listed = moved - listed_at;
            is_stale |= since_listed.dot(since_listed) > self.reaches[id] * self.reaches[id];
        }
        if is_stale {
            for member in &mut self.members {
                let radius = bodies.radii[member.id];
                let stride = (self.moved[member.id].value - member.before).length();
                member.listed_at = member.before;
                let size = if radius > 0.0 { radius } else { self.shortest_rod };
                self.reaches[member.id] = (SKIN * size).max(SUBSTEPS_IN_SKIN * stride);
            }
            collider.list_for_substeps(workers, bodies, &self.reaches, substep.start)?;
        }
        collider.solve_substep(workers, bodies, motions, substep);
        for &Member { id, before, .. } in
            self.members.iter().filter(|member| bodies.is_free(member.id as u32))
        {
            self.moved[id].value = before + motions.velocities[id].value * substep.length;
        }
        Ok(())
    }
}
