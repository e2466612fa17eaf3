//! The balance of energy and angular momentum over one step.
//!
//! A lone impact under a constant force is exact. Any other impact, a solve that stops short and the undoing of an overlap all
//! err in the energy, either way. So the gain in kinetic energy is compared with the work of the forces, and any
//! surplus is taken back. This is a projection method (Hairer, Lubich and Wanner, "Geometric Numerical
//! Integration", IV.4).
//!
//! The sums are kept by *island*: a set of particles that exchanged impulses in the step. Only an island's motion
//! within itself is scaled, which keeps each momentum that its contacts keep.

use super::bodies::{Bodies, MotionKind, Motions};
use super::touches::{Marks, Subspace, Touches};
use crate::vector::Vec3;

/// A surplus that is only rounding, as a part of the kinetic energy.
const ROUNDING: f64 = 1e-13;
/// Rigid rods by themselves keep the energy from drifting, which a projection would spoil. So they are left
/// alone, unless they gain this part of the kinetic energy in one step.
const RODS_ALONE: f64 = 1e-3;
/// The most by which a lost energy is made up, as a factor on the speeds.
const MOST_SCALE: f64 = 1.5;

/// Sums over an island.
#[derive(Clone, Copy, Debug, Default)]
struct Island {
    marks: Marks,
    blocked: Subspace,
    mass: f64,
    /// The centre of mass at the start and at the end, and its final velocity.
    start_centre: Vec3,
    centre: Vec3,
    velocity: Vec3,
    kinetic: f64,
    /// The gain in kinetic and elastic energy, less the work of the forces.
    surplus: f64,
    /// What the method itself may err by: where the forces change, or where rods turn them aside.
    allowance: f64,
    /// About the centre: the inertia tensor's rows, the angular momentum, and what that should be.
    inertia: [Vec3; 3],
    angular_momentum: Vec3,
    due_angular_momentum: Vec3,
    /// Symplectic Euler keeps an energy with the term p·v for each free particle, where p is half of its kick's
    /// impulse. These are the sums of p·v, of p, and of its moment about the centre.
    half_kick_power: f64,
    half_kick: Vec3,
    half_kick_moment: Vec3,
}

/// A particle's velocity v, at r from the centre, becomes V + Ω×r + scale·(v − V − ω×r).
#[derive(Clone, Copy, Debug)]
struct Correction {
    centre: Vec3,
    velocity: Vec3,
    old_rotation: Vec3,
    new_rotation: Vec3,
    scale: f64,
    turns_spins: bool,
}

/// What a step did besides its impulses.
pub struct Forcing<'a> {
    /// By particle, the change of velocity in the last kick.
    pub last_kicks: &'a [Vec3],
    /// By particle, the gain in the energy of its compliant rods. It is empty if there are none.
    pub elastic_gains: &'a [f64],
    /// Whether overlaps that the scene started with are being undone, which lifts particles with no work.
    pub is_untangling: bool,
}

#[derive(Debug, Default)]
pub struct Balance {
    islands: Vec<Island>,
    corrections: Vec<Option<Correction>>,
    /// By particle, its place among the islands, if that is one to be balanced.
    places: Vec<Option<u32>>,
}

impl Balance {
    pub fn reserve(&mut self, count: usize) {
        self.islands.reserve(count);
        self.corrections.reserve(count);
        self.places.reserve(count);
    }

    /// Corrects the final `motions`. Returns the largest error that rigid rods made by themselves, as a part of
    /// the kinetic energy of what they join.
    pub fn close(
        &mut self,
        bodies: &Bodies,
        touches: &mut Touches,
        forcing: &Forcing,
        motions: &mut Motions,
    ) -> f64 {
        let first_kick =
            |id: usize| bodies.accelerations[id] * (bodies.first_kick_fraction() * bodies.h);
        let is_constant = |id: usize| {
            let change = forcing.last_kicks[id] - first_kick(id);
            change.length()
                <= ROUNDING * (motions.velocities[id].value.length() + first_kick(id).length())
        };
        // With no last kick, as under symplectic Euler, that holds only where there is no force.
        for id in 0..bodies.count() {
            if touches.marks[id].has(Marks::TOUCHED) && !is_constant(id) {
                let has_bounced = touches.marks[id].has(Marks::BOUNCED);
                touches.marks[id].add(Marks::INEXACT, has_bounced);
            }
        }
        self.find_islands(bodies, touches, motions);
        if self.islands.is_empty() {
            return 0.0;
        }
        for (id, place) in self.places.iter().enumerate() {
            if let Some(place) = *place {
                self.islands[place as usize].add(bodies, forcing, motions, id);
            }
        }
        self.corrections.clear();
        self.corrections
            .extend(self.islands.iter().map(|island| island.correction(forcing.is_untangling)));
        for (id, place) in self.places.iter().enumerate() {
            if let Some(correction) =
                place.and_then(|place| self.corrections[place as usize].as_ref())
            {
                correction.apply(bodies, motions, id);
            }
        }
        let alone =
            self.islands.iter().filter(|island| island.has_rods_alone() && island.kinetic > 0.0);
        alone
            .map(|island| (island.surplus.abs() - island.allowance) / island.kinetic)
            .fold(0.0, f64::max)
    }

    /// Finds the islands that may have erred, and their centres of mass.
    fn find_islands(&mut self, bodies: &Bodies, touches: &mut Touches, motions: &Motions) {
        let Touches { islands, marks, blocked, .. } = touches;
        for id in 0..bodies.count() {
            let own = marks[id];
            marks[islands.root(id as u32)].add(own, true);
        }
        self.islands.clear();
        self.places.clear();
        for (id, blocked) in blocked[..bodies.count()].iter().enumerate() {
            let root = islands.root(id as u32);
            let own = marks[root];
            let may_err = own.has(Marks::INEXACT)
                || own.has(Marks::RIGID_RODS)
                || own.has(Marks::COMPLIANT_RODS);
            if root == id && may_err && !own.has(Marks::DRIVEN) {
                self.places.push(Some(self.islands.len() as u32));
                self.islands.push(Island { marks: own, ..Island::default() });
            } else {
                self.places.push(self.places.get(root).copied().flatten());
            }
            let Some(island) = self.places[id].map(|place| &mut self.islands[place as usize])
            else {
                continue;
            };
            let mass = bodies.inverse_masses[id].recip();
            island.mass += mass;
            island.start_centre += bodies.start_positions[id] * mass;
            island.centre += bodies.positions[id] * mass;
            island.velocity += motions.velocities[id].value * mass;
            blocked.axes[..blocked.count].iter().for_each(|&axis| island.blocked.add(axis));
        }
        for Island { mass, start_centre, centre, velocity, .. } in &mut self.islands {
            [start_centre, centre, velocity].into_iter().for_each(|sum| *sum = *sum * mass.recip());
        }
        // In a periodic box, positions give no angular momentum.
        self.islands
            .iter_mut()
            .for_each(|island| island.marks.add(Marks::ANCHORED, bodies.space.is_periodic()));
    }
}

impl Island {
    fn has_rods_alone(&self) -> bool {
        !self.marks.has(Marks::TOUCHED) && !self.marks.has(Marks::COMPLIANT_RODS)
    }

    #[inline(always)]
    fn add(&mut self, bodies: &Bodies, forcing: &Forcing, motions: &Motions, id: usize) {
        let mass = bodies.inverse_masses[id].recip();
        let first_kick = bodies.accelerations[id] * (bodies.first_kick_fraction() * bodies.h);
        let last_kick = forcing.last_kicks[id];
        let start = bodies.start_velocities[id];
        let end = motions.velocities[id].value;
        let work = (first_kick + last_kick).dot(bodies.positions[id] - bodies.start_positions[id])
            / bodies.h;
        self.kinetic += 0.5 * mass * end.dot(end);
        self.surplus += mass * (0.5 * (end - start).dot(end + start) - work)
            + forcing.elastic_gains.get(id).copied().unwrap_or(0.0);
        // What the method does to a free particle's energy cancels over the steps, so it is no surplus. For a held one
        // it is less by an unknown part, and with rods it is a few times the energy of the kicks.
        let of_method = match bodies.is_curved {
            true => 0.5 * mass * (last_kick - first_kick).dot(last_kick + first_kick),
            false => -0.5 * mass * first_kick.dot(end - start),
        };
        if self.has_rods_alone() {
            self.allowance += 4.0 * mass * (first_kick.dot(first_kick) + last_kick.dot(last_kick));
        } else if bodies.motion_kinds[id] == MotionKind::Free {
            self.surplus -= of_method;
            if !bodies.is_curved {
                let half_kick = first_kick * (0.5 * mass);
                self.half_kick_power += half_kick.dot(end);
                self.half_kick += half_kick;
                self.half_kick_moment += (bodies.positions[id] - self.centre).cross(half_kick);
            }
        } else if bodies.is_curved {
            self.allowance +=
                0.5 * mass * (last_kick - first_kick).length() * (last_kick + first_kick).length();
        }

        // With no friction the spins stay as they are, and are left out.
        let spin_mass = match bodies.inverse_inertias[id] {
            inverse if inverse > 0.0 && self.marks.has(Marks::ROUGH) => inverse.recip(),
            _ => 0.0,
        };
        let start_spin = bodies.start_spins[id];
        let spin = motions.spins[id].value;
        self.kinetic += 0.5 * spin_mass * spin.dot(spin);
        self.surplus += 0.5 * spin_mass * (spin - start_spin).dot(spin + start_spin);

        if !self.marks.has(Marks::ANCHORED) {
            let radius = bodies.radii[id];
            let start_arm = bodies.start_positions[id] - self.start_centre;
            let arm = bodies.positions[id] - self.centre;
            self.angular_momentum +=
                arm.cross(end - self.velocity) * mass + spin * (spin_mass * radius);
            let due = start_arm.cross(start + first_kick - self.velocity) + arm.cross(last_kick);
            self.due_angular_momentum += due * mass + start_spin * (spin_mass * radius);
            for (axis, row) in self.inertia.iter_mut().enumerate() {
                *row += Vec3::along(axis, mass * arm.dot(arm) + spin_mass * radius * radius)
                    - arm * (mass * arm.0[axis]);
            }
        }
    }

    /// The rigid rotation that has this angular momentum. Points in a line have no inertia about it, so a little is added.
    fn rotation_for(&self, angular_momentum: Vec3) -> Vec3 {
        let trace: f64 = (0..3).map(|axis| self.inertia[axis].0[axis]).sum();
        if trace <= 0.0 {
            return Vec3::ZERO;
        }
        let [a, b, c] = std::array::from_fn(|axis| {
            self.inertia[axis] * trace.recip() + Vec3::along(axis, 1e-10)
        });
        let inverse = [b.cross(c), c.cross(a), a.cross(b)];
        Vec3(inverse.map(|row| row.dot(angular_momentum))) * (a.dot(inverse[0]) * trace).recip()
    }

    fn correction(&self, is_untangling: bool) -> Option<Correction> {
        let marks = self.marks;
        let is_free = !marks.has(Marks::ANCHORED);
        let velocity =
            if marks.has(Marks::HELD) { Vec3::ZERO } else { self.blocked.without(self.velocity) };
        let restores = is_free && !marks.has(Marks::LOCKED) && !self.has_rods_alone();
        let missing =
            if restores { self.due_angular_momentum - self.angular_momentum } else { Vec3::ZERO };
        let old_rotation = self.rotation_for(self.angular_momentum);
        let new_rotation = old_rotation + self.rotation_for(missing);
        let rotating = 0.5 * old_rotation.dot(self.angular_momentum);
        let surplus =
            self.surplus + 0.5 * new_rotation.dot(self.angular_momentum + missing) - rotating;
        let internal = self.kinetic - 0.5 * self.mass * velocity.dot(velocity) - rotating;

        let ignored_part = if self.has_rods_alone() { RODS_ALONE } else { ROUNDING };
        let margin = self.allowance + self.kinetic * ignored_part;
        let is_elastic = marks.has(Marks::BOUNCED) && !marks.has(Marks::DISSIPATES);
        let is_lifted =
            is_untangling && marks.has(Marks::TOUCHED) && !marks.has(Marks::COMPLIANT_RODS);
        let excess = match surplus {
            _ if is_lifted || internal <= ROUNDING * self.kinetic => 0.0,
            gain if gain > margin => gain - self.allowance,
            gain if gain < -margin && is_elastic => gain + self.allowance,
            _ => 0.0,
        };
        if excess == 0.0 && missing == Vec3::ZERO {
            return None;
        }
        let scale = if excess == 0.0 {
            1.0
        } else {
            // The scale s changes the kept energy by (s² − 1)·internal + (s − 1)·linear, which must be −excess.
            // A motion that is slower than one kick is scaled by its kinetic energy alone.
            let linear = self.half_kick_power
                - self.half_kick.dot(velocity)
                - self.half_kick_moment.dot(old_rotation);
            let shift = if linear.abs() < internal { 0.5 * linear / internal } else { 0.0 };
            let square = (1.0 + shift) * (1.0 + shift) - excess / internal;
            (square.max(0.0).sqrt() - shift).clamp(0.0, MOST_SCALE)
        };
        Some(Correction {
            centre: self.centre,
            velocity,
            old_rotation,
            new_rotation,
            scale,
            turns_spins: marks.has(Marks::ROUGH),
        })
    }
}

impl Correction {
    #[inline(always)]
    fn apply(&self, bodies: &Bodies, motions: &mut Motions, id: usize) {
        let turning = self.new_rotation - self.old_rotation;
        let arm = bodies.positions[id] - self.centre;
        let velocity = &mut motions.velocities[id].value;
        let internal = *velocity - self.velocity - self.old_rotation.cross(arm);
        *velocity += turning.cross(arm) + internal * (self.scale - 1.0);
        if self.turns_spins && bodies.inverse_inertias[id] > 0.0 {
            let radius = bodies.radii[id];
            let spin = &mut motions.spins[id].value;
            *spin += turning * radius + (*spin - self.old_rotation * radius) * (self.scale - 1.0);
        }
    }
}
