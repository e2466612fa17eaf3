//! The particles as the constraint solvers see them.
//!
//! The state keeps each axis in its own array, which suits the forces. Solvers visit particles in
//! pairs, so each step copies them into arrays of vectors, and stores them back at its end.

use super::memory::Pair;
use crate::forces::{Setup, point};
use crate::obstacle::{Obstacles, Sweep};
use crate::roster::Roster;
use crate::shape::Shape;
use crate::simd::Point;
use crate::space::Space;
use crate::vector::Vec3;

/// A vector that impulses change, and the inverse mass by which they do.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Movable {
    pub value: Vec3,
    pub inverse_mass: f64,
}

impl Movable {
    #[inline(always)]
    pub fn push(&mut self, impulse: Vec3) {
        self.value += impulse * self.inverse_mass;
    }
}

impl From<Movable> for Point {
    #[inline(always)]
    fn from(Movable { value: Vec3([x, y, z]), inverse_mass }: Movable) -> Point {
        [x, y, z, inverse_mass]
    }
}

impl From<Point> for Movable {
    #[inline(always)]
    fn from([x, y, z, inverse_mass]: Point) -> Movable {
        Movable { value: Vec3([x, y, z]), inverse_mass }
    }
}

/// What impulses change, by particle.
#[derive(Debug, Default)]
pub struct Motions {
    pub velocities: Vec<Movable>,
    /// A sphere's angular velocity times its radius, with r²/I for an inverse mass. Friction then acts on
    /// it as on a velocity, whatever the radius.
    pub spins: Vec<Movable>,
}

/// How a particle's path through the step is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MotionKind {
    /// By the forces, and so under `verlet` it is a parabola.
    Free,
    /// By a solver, and so it is straight.
    Steered,
    /// Likewise, and the solver has all the contacts that it could make.
    Crowded,
    /// By the substeps of compliant rods.
    Substepped,
}

#[derive(Debug)]
pub struct Bodies {
    pub space: Space,
    pub roster: Roster,
    pub obstacles: Obstacles,
    pub radii: Vec<f64>,
    /// 0 for a pinned particle.
    pub inverse_masses: Vec<f64>,
    /// r²/I, or 0 for one that does not spin.
    pub inverse_inertias: Vec<f64>,
    /// The particles that rigid rods hold, in order; and by particle, whether it is one of them.
    pub jointed: Vec<u32>,
    pub is_jointed: Vec<bool>,
    /// Whether a path curves with the force, as it does when half the kick comes after the drift.
    pub is_curved: bool,
    /// The time step.
    pub h: f64,
    /// At the start of the step, until the flight moves them to its end.
    pub positions: Vec<Vec3>,
    /// The next four are as they were at the start of the step, before its first kick.
    pub start_positions: Vec<Vec3>,
    pub start_velocities: Vec<Vec3>,
    pub start_spins: Vec<Vec3>,
    pub accelerations: Vec<Vec3>,
    /// No less than how far each would go in the step, if it met nothing.
    pub travels: Vec<f64>,
    pub motion_kinds: Vec<MotionKind>,
}

impl Bodies {
    /// `inertias` are multiples of m·r².
    pub fn new(setup: &Setup, inertias: &[f64], pinned: &[usize], is_curved: bool) -> Bodies {
        let count = setup.radii.len();
        // A massless particle can meet only obstacles, and there any mass gives the same motion.
        let inverse = |&mass: &f64| if mass > 0.0 { mass.recip() } else { 1.0 };
        let mut inverse_masses: Vec<f64> = setup.masses[..count].iter().map(inverse).collect();
        pinned.iter().for_each(|&id| inverse_masses[id] = 0.0);
        let zeros = vec![Vec3::ZERO; count];
        Bodies {
            space: setup.space,
            roster: setup.roster.clone(),
            obstacles: setup.obstacles.clone(),
            radii: setup.radii.to_vec(),
            inverse_inertias: inverse_masses
                .iter()
                .zip(inertias)
                .map(|(inverse, inertia)| inverse / inertia)
                .collect(),
            inverse_masses,
            jointed: Vec::new(),
            is_jointed: vec![false; count],
            is_curved,
            h: setup.dt,
            positions: (0..count).map(|id| Vec3(point(&setup.positions, id))).collect(),
            start_positions: zeros.clone(),
            start_velocities: zeros.clone(),
            start_spins: zeros.clone(),
            accelerations: zeros,
            travels: vec![0.0; count],
            motion_kinds: vec![MotionKind::Free; count],
        }
    }

    pub fn count(&self) -> usize {
        self.radii.len()
    }

    /// The second of a pair, if it is a particle.
    #[inline(always)]
    pub fn particle(&self, partner: u32) -> Option<usize> {
        Some(partner as usize).filter(|&id| id < self.count())
    }

    /// The second of a pair, if it is a solid.
    #[inline(always)]
    pub fn solid(&self, partner: u32) -> Option<usize> {
        (partner as usize).checked_sub(self.count())
    }

    /// The motion of a pair's second, if that is a solid which moves in this step.
    #[inline(always)]
    pub fn moving_partner(&self, [_, second]: Pair) -> Option<&Sweep> {
        self.solid(second).map(|solid| self.obstacles.sweep(solid)).filter(|sweep| sweep.is_moving)
    }

    #[inline(always)]
    pub fn is_free(&self, id: u32) -> bool {
        self.inverse_masses.get(id as usize).is_some_and(|&inverse| inverse > 0.0)
    }

    /// A pair's ends, with its free one twice if the other is pinned or a solid.
    #[inline(always)]
    pub fn free_ends(&self, [first, second]: Pair) -> [u32; 2] {
        [
            if self.is_free(first) { first } else { second },
            if self.is_free(second) { second } else { first },
        ]
    }

    /// With every particle at rest.
    pub fn new_motions(&self) -> Motions {
        let at_rest = |&inverse_mass: &f64| Movable { value: Vec3::ZERO, inverse_mass };
        Motions {
            velocities: self.inverse_masses.iter().map(at_rest).collect(),
            spins: self.inverse_inertias.iter().map(at_rest).collect(),
        }
    }

    /// The part of the step that the kick before the drift takes.
    pub fn first_kick_fraction(&self) -> f64 {
        if self.is_curved { 0.5 } else { 1.0 }
    }

    /// Copies the particles in for the drift of a step `h`, after a kick with these accelerations.
    pub fn load(
        &mut self,
        shape: &Shape,
        state: &[f64],
        accelerations: &[f64],
        h: f64,
        motions: &mut Motions,
    ) {
        self.h = h;
        self.load_positions(shape, state);
        self.start_positions.copy_from_slice(&self.positions);
        motions.load_velocities(shape, state);
        let accelerations = shape.axes(accelerations);
        let kick = self.first_kick_fraction() * h;
        for id in 0..self.count() {
            self.accelerations[id] = Vec3(point(&accelerations, id));
            self.start_velocities[id] =
                motions.velocities[id].value - self.accelerations[id] * kick;
            self.measure_travel(id, motions);
        }
        if let Some(spins) = shape.spins(state) {
            for (id, spin) in motions.spins.iter_mut().enumerate() {
                spin.value = Vec3(point(&spins, id)) * self.radii[id];
                self.start_spins[id] = spin.value;
            }
        }
        self.motion_kinds.fill(MotionKind::Free);
    }

    pub fn load_positions(&mut self, shape: &Shape, state: &[f64]) {
        let positions = shape.axes(state);
        for (id, position) in self.positions.iter_mut().enumerate() {
            *position = Vec3(point(&positions, id));
        }
    }

    #[inline(always)]
    pub fn measure_travel(&mut self, id: usize, motions: &Motions) {
        self.travels[id] = self.h
            * (motions.velocities[id].value.length() + self.h * self.accelerations[id].length());
    }

    /// Whether a pinned particle moves.
    pub fn is_moving_pin(&self, id: usize) -> bool {
        self.inverse_masses[id] == 0.0 && self.travels[id] > 0.0
    }

    /// Whether any obstacle or pin moves.
    pub fn is_driven(&self) -> bool {
        self.obstacles.is_moving() || (0..self.count()).any(|id| self.is_moving_pin(id))
    }

    /// Unless it is pinned, or already has a stricter kind of motion.
    #[inline(always)]
    pub fn constrain(&mut self, id: u32, motion_kind: MotionKind) {
        if self.is_free(id) {
            self.motion_kinds[id as usize] = self.motion_kinds[id as usize].max(motion_kind);
        }
    }

    /// Moves each particle through the step at its velocity.
    pub fn move_straight(&mut self, velocities: &[Movable]) {
        for (position, velocity) in self.positions.iter_mut().zip(velocities) {
            *position += velocity.value * self.h;
        }
    }

    pub fn store_positions(&self, shape: &Shape, state: &mut [f64]) {
        store(shape, state, self.positions.iter().copied());
    }

    /// Only those that changed, so that rounding leaves a free spin alone.
    pub fn store_spins(&self, shape: &Shape, state: &mut [f64], motions: &Motions) {
        let Some(mut axes) = shape.spins_mut(state) else { return };
        for (id, spin) in motions.spins.iter().enumerate() {
            if spin.value != self.start_spins[id] {
                axes.iter_mut()
                    .zip(spin.value.0)
                    .for_each(|(axis, rim)| axis[id] = rim / self.radii[id]);
            }
        }
    }
}

impl Motions {
    pub fn load_velocities(&mut self, shape: &Shape, state: &[f64]) {
        let velocities = shape.velocities(state);
        for (id, velocity) in self.velocities.iter_mut().enumerate() {
            velocity.value = Vec3(point(&velocities, id));
        }
    }

    pub fn store_velocities(&self, shape: &Shape, state: &mut [f64]) {
        store(
            shape,
            &mut state[shape.positions()..],
            self.velocities.iter().map(|velocity| velocity.value),
        );
    }
}

fn store(shape: &Shape, values: &mut [f64], vectors: impl Iterator<Item = Vec3>) {
    let [x, y, z] = shape.axes_mut(values);
    for (id, Vec3(vector)) in vectors.enumerate() {
        [x[id], y[id], z[id]] = vector;
    }
}
