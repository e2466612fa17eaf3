//! The record of which particles exchanged impulses in a step, and how. The balance of energy reads it.

use super::bodies::{Bodies, MotionKind};
use super::contacts::{Contact, Law};
use super::islands::Islands;
use super::memory::Pair;
use crate::vector::Vec3;

/// How two things met in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Lasting,
    Bounce,
    /// Of two bodies alone, on their true paths.
    ExactBounce,
}

/// What is known of a particle or an island, as a set of bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u16);

impl Marks {
    pub const TOUCHED: Marks = Marks(1);
    /// Its contacts may have erred.
    pub const INEXACT: Marks = Marks(1 << 1);
    pub const BOUNCED: Marks = Marks(1 << 2);
    /// It should lose energy.
    pub const DISSIPATES: Marks = Marks(1 << 3);
    pub const ROUGH: Marks = Marks(1 << 4);
    /// A pin or a solid took part, so that its momenta may change.
    pub const ANCHORED: Marks = Marks(1 << 5);
    /// Likewise, in every direction.
    pub const HELD: Marks = Marks(1 << 6);
    /// Something that moves took part, and did work that is not known.
    pub const DRIVEN: Marks = Marks(1 << 7);
    pub const RIGID_RODS: Marks = Marks(1 << 8);
    pub const COMPLIANT_RODS: Marks = Marks(1 << 9);
    /// Friction acted on a sphere that never spins, whose infinite inertia takes up angular momentum.
    pub const LOCKED: Marks = Marks(1 << 10);

    pub fn add(&mut self, other: Marks, applies: bool) {
        self.0 |= if applies { other.0 } else { 0 };
    }

    pub fn has(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }
}

/// Which particles have exchanged impulses, and how.
#[derive(Clone, Debug)]
pub struct Touches {
    pub islands: Islands,
    /// By particle.
    pub marks: Vec<Marks>,
    /// By particle, the directions in which smooth solids have pushed it.
    pub blocked: Vec<Subspace>,
    has_changed: bool,
    /// Whether any contact has pushed in this step.
    pub has_any: bool,
}

impl Touches {
    pub fn new(count: usize) -> Touches {
        Touches {
            islands: Islands::new(count),
            marks: vec![Marks::default(); count],
            blocked: vec![Subspace::default(); count],
            has_changed: true,
            has_any: false,
        }
    }

    /// Starts a step with those that rods alone make.
    pub fn reset_to(&mut self, of_rods: &Touches) {
        if std::mem::take(&mut self.has_any) | std::mem::take(&mut self.has_changed) {
            self.islands.copy_from(&of_rods.islands);
            self.marks.copy_from_slice(&of_rods.marks);
            self.blocked.fill(Subspace::default());
        }
    }

    pub fn add_rod(&mut self, bodies: &Bodies, ends: Pair, is_rigid: bool) {
        let mut marks = if is_rigid { Marks::RIGID_RODS } else { Marks::COMPLIANT_RODS };
        marks.add(Marks::DISSIPATES, !is_rigid);
        self.link(bodies, ends, marks);
        self.has_changed = true;
    }

    /// Rigid rods that took the substeps of compliant ones err as those do.
    pub fn add_substepped_rods(&mut self, bodies: &Bodies) {
        for &id in bodies
            .jointed
            .iter()
            .filter(|&&id| bodies.motion_kinds[id as usize] == MotionKind::Substepped)
        {
            self.marks[id as usize].add(Marks::COMPLIANT_RODS, true);
            self.marks[id as usize].add(Marks::DISSIPATES, true);
            self.has_changed = true;
        }
    }

    #[inline(always)]
    pub fn add(&mut self, bodies: &Bodies, law: &Law, contact: &Contact, touch: Touch) {
        let pair = contact.pair;
        let is_rough = law.friction(bodies, pair) > 0.0 || law.rolling_friction > 0.0;
        let is_locked = |&id: &u32| {
            bodies.is_free(id)
                && bodies.inverse_inertias[id as usize] == 0.0
                && !bodies.is_jointed[id as usize]
                && bodies.motion_kinds[id as usize] != MotionKind::Substepped
        };
        let is_with_solid = bodies.solid(pair[1]).is_some();
        let mut marks = Marks::TOUCHED;
        // One particle that slides on solids is of second order, and its error does not drift.
        marks.add(
            Marks::INEXACT,
            touch == Touch::Bounce || (touch == Touch::Lasting && !is_with_solid),
        );
        marks.add(Marks::BOUNCED, touch != Touch::Lasting);
        marks.add(Marks::DISSIPATES, is_rough || law.restitution(bodies, pair) < 1.0);
        marks.add(Marks::ROUGH, is_rough);
        marks.add(Marks::LOCKED, is_rough && pair.iter().any(is_locked));
        marks.add(Marks::HELD, is_rough && is_with_solid);
        marks.add(Marks::DRIVEN, bodies.moving_partner(pair).is_some());
        self.link(bodies, pair, marks);
        if is_with_solid && !is_rough {
            self.blocked[pair[0] as usize].add(contact.normal);
        }
        self.has_any = true;
    }

    #[inline(always)]
    fn link(&mut self, bodies: &Bodies, pair: Pair, mut marks: Marks) {
        let [first, second] = bodies.free_ends(pair);
        if first == second || !bodies.is_free(first) {
            let pin = pair
                .into_iter()
                .filter(|&id| !bodies.is_free(id))
                .find_map(|id| bodies.particle(id));
            marks.add(Marks::ANCHORED, true);
            marks.add(Marks::HELD, pin.is_some());
            marks.add(Marks::DRIVEN, pin.is_some_and(|pin| bodies.is_moving_pin(pin)));
        }
        if bodies.is_free(first) {
            self.islands.join(first, second);
            self.marks[first as usize].add(marks, true);
            self.marks[second as usize].add(marks, true);
        }
    }
}

/// A linear subspace, by an orthonormal basis: the first `count` of the `axes`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subspace {
    pub axes: [Vec3; 3],
    pub count: usize,
}

impl Subspace {
    pub fn without(&self, vector: Vec3) -> Vec3 {
        self.axes[..self.count].iter().fold(vector, |rest, &axis| rest.across(axis))
    }

    pub fn add(&mut self, direction: Vec3) {
        let (sine, axis) = self.without(direction).length_and_direction();
        if sine > 1e-6 && self.count < 3 {
            self.axes[self.count] = axis;
            self.count += 1;
        }
    }
}
