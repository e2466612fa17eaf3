//! Contacts and rods: constraints, which act on the particles by impulses and not by forces.
//!
//! They enter a kick–drift–kick step twice, as in RATTLE. [`Constraints::drift`] replaces the method's drift:
//! it gives the impulses that keep the constraints at the end of the step, and moves the particles. After the
//! last kick, [`Constraints::solve_velocities`] removes the motion that they forbid.

mod balance;
mod batches;
mod bodies;
mod contacts;
mod islands;
mod memory;
mod rods;
mod touches;

use evenstep_core::Method;

use crate::error::{Error, Part, Result};
use crate::forces::{ForceTerm, Setup};
use crate::obstacle::Sweep;
use crate::shape::Shape;
use crate::vector::Vec3;
use crate::workers::Workers;
use balance::{Balance, Forcing};
use bodies::{Bodies, MotionKind, Motions, Movable};
pub use contacts::Contacts;
use contacts::{Collider, Outcome, check_obstacles};
pub use memory::{Memory, REPORTS};
use memory::{NUMBERS_IN_LOAD, Pair, Stretches};
pub use rods::Rods;
use rods::{RigidRods, Substeps};
use touches::Touches;

#[derive(Debug)]
pub struct Constraints {
    bodies: Bodies,
    motions: Motions,
    scene_inverse_inertias: Vec<f64>,
    collider: Option<Collider>,
    rigid: Option<RigidRods>,
    compliant: Option<Substeps>,
    /// The rods with a pinned end.
    pinned_rods: Vec<Pair>,
    /// What the rods join; and that with any moving pins, for a scene with no contacts.
    rod_touches: Touches,
    own_touches: Touches,
    balance: Balance,
    /// By particle: its velocity before the last kick, and then that kick.
    last_kicks: Vec<Vec3>,
    elastic_gains: Vec<f64>,
    /// Whether this step may undo overlaps that the scene started with.
    is_untangling: bool,
    pub memory: Memory,
    /// How many steps have had a contact. Nothing that is computed depends on it.
    pub touches: u64,
}

/// What a scene says of its constraints.
pub struct ConstraintSpec<'a> {
    pub contacts: Option<&'a Contacts>,
    pub rods: &'a [Rods],
    /// By particle, as multiples of m·r².
    pub inertias: &'a [f64],
    pub pinned: &'a [usize],
}

impl Constraints {
    /// `None` for a scene that has none.
    pub fn new(
        spec: ConstraintSpec,
        setup: &mut Setup,
        method: Method,
    ) -> Result<Option<Constraints>> {
        let collides = spec.contacts.is_some() || !setup.obstacles.is_empty();
        if !collides && spec.rods.is_empty() {
            return Ok(None);
        }
        if ![Method::Verlet, Method::SymplecticEuler].contains(&method) {
            let what = if collides { "contacts and obstacles" } else { "rods" };
            let message = format!(
                "{method} cannot step {what}, which need one drift a step, forwards and after a kick"
            );
            return Err(Error::new(message, "use verlet, or symplectic-euler").part(Part::Method));
        }
        let mut bodies = Bodies::new(setup, spec.inertias, spec.pinned, method == Method::Verlet);
        let built = rods::build(spec.rods, &mut bodies, setup)?;
        let mut rod_touches = Touches::new(bodies.count());
        built.rigid_ends.iter().for_each(|&ends| rod_touches.add_rod(&bodies, ends, true));
        built.compliant_ends.iter().for_each(|&ends| rod_touches.add_rod(&bodies, ends, false));
        let rod_ends = [built.rigid_ends, built.compliant_ends].concat();
        let pinned_rods = rod_ends
            .iter()
            .copied()
            .filter(|ends| !ends.iter().all(|&id| bodies.is_free(id)))
            .collect();
        let exempt = [rods::exempt_pairs(rod_ends, &bodies), setup.welds.clone()].concat();
        let is_elastic =
            built.compliant.as_ref().is_some_and(|compliant| !compliant.elastic.is_empty());
        Ok(Some(Constraints {
            collider: collides
                .then(|| Collider::new(spec.contacts, exempt, &bodies, setup))
                .transpose()?,
            rigid: built.rigid,
            compliant: built.compliant,
            pinned_rods,
            own_touches: rod_touches.clone(),
            rod_touches,
            balance: Balance::default(),
            last_kicks: vec![Vec3::ZERO; bodies.count()],
            elastic_gains: vec![0.0; if is_elastic { bodies.count() } else { 0 }],
            is_untangling: false,
            memory: Memory::default(),
            touches: 0,
            motions: bodies.new_motions(),
            scene_inverse_inertias: bodies.inverse_inertias.clone(),
            bodies,
        }))
    }

    /// Allocates ahead, so that steps need not. Returns how many more numbers its memory may then hold.
    pub fn reserve(&mut self) -> usize {
        let count = self.bodies.count();
        let contacts = self.collider.as_mut().map_or(0, |collider| collider.reserve(count));
        self.memory.loads.reserve(contacts);
        self.balance.reserve(count);
        NUMBERS_IN_LOAD * contacts
    }

    /// The term of the potential energy that stretched compliant rods make, if any can.
    pub fn elastic_energy(&self) -> Option<Box<dyn ForceTerm>> {
        let elastic = &self.compliant.as_ref()?.elastic;
        (!elastic.is_empty()).then(|| Box::new(elastic.clone()) as Box<dyn ForceTerm>)
    }

    /// Gives every particle an infinite inertia, or else the scene's own.
    pub fn set_spins_locked(&mut self, are_locked: bool) {
        let inverses = self.bodies.inverse_inertias.iter_mut().zip(&self.scene_inverse_inertias);
        for ((inverse, &own), spin) in inverses.zip(&mut self.motions.spins) {
            *inverse = if are_locked { 0.0 } else { own };
            *spin = Movable { value: Vec3::ZERO, inverse_mass: *inverse };
        }
    }

    /// Takes the obstacles' motion through the coming step.
    pub fn follow(&mut self, sweeps: &[Sweep]) {
        self.bodies.obstacles.sweeps.copy_from_slice(sweeps);
    }

    /// Makes the first positions and velocities obey the rods, and returns notes on what that changed.
    pub fn fit_to_rods(&mut self, shape: &Shape, state: &mut [f64]) -> Result<Vec<String>> {
        let Constraints { bodies, motions, rigid: Some(rigid), .. } = self else {
            return Ok(Vec::new());
        };
        bodies.load_positions(shape, state);
        let mut notes = Vec::from_iter(rigid.fit_positions(bodies)?);
        motions.load_velocities(shape, state);
        let given = motions.velocities.clone();
        rigid.solve_velocities(&mut motions.velocities);
        let mut both = given.iter().zip(&motions.velocities);
        if both.any(|(given, fitted)| {
            (fitted.value - given.value).length() > 1e-9 * given.value.length()
        }) {
            notes.push(
                "the first velocities would stretch a rod, so that part of them was taken away"
                    .to_owned(),
            );
        }
        bodies.store_positions(shape, state);
        motions.store_velocities(shape, state);
        Ok(notes)
    }

    /// How many degrees of freedom the rigid rods remove.
    pub fn removed_freedoms(&self) -> usize {
        self.rigid.as_ref().map_or(0, |rigid| rigid.independent_count())
    }

    /// Takes away the velocities that would stretch a rigid rod.
    pub fn obey_rigid_rods(&mut self, shape: &Shape, state: &mut [f64]) {
        let Constraints { bodies, motions, rigid: Some(rigid), .. } = self else { return };
        bodies.load_positions(shape, state);
        motions.load_velocities(shape, state);
        rigid.factorise(bodies);
        rigid.solve_velocities(&mut motions.velocities);
        motions.store_velocities(shape, state);
    }

    /// Refuses a start that the obstacles forbid.
    pub fn check_start(&mut self, shape: &Shape, state: &[f64]) -> Result<()> {
        self.bodies.load_positions(shape, state);
        check_obstacles(&self.bodies)
    }

    /// Of the steps so far.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        /// Cloth stretches by so many times its tolerance for a moment, whenever it lands.
        const ON_LANDING: f64 = 5.0;
        let lasting = self.compliant.as_ref().map_or(0.0, |compliant| compliant.tolerance);
        self.memory.warnings(Stretches { passing: ON_LANDING * lasting, lasting })
    }

    pub fn collides(&self) -> bool {
        self.collider.is_some()
    }

    /// Whether it has each of [`REPORTS`].
    pub fn reports(&self) -> [bool; 3] {
        [self.rigid.is_some() || self.compliant.is_some(), self.collides(), self.collides()]
    }

    /// The particles' drift through a step `h`, after a kick with these accelerations.
    pub fn drift(
        &mut self,
        workers: &Workers,
        shape: &Shape,
        state: &mut [f64],
        accelerations: &[f64],
        h: f64,
    ) -> Result<()> {
        self.bodies.load(shape, state, accelerations, h, &mut self.motions);
        self.memory.begin_step();
        self.is_untangling = !self.memory.is_untangled;
        self.reset_touches();
        let Constraints { bodies, motions, collider, rigid, compliant, memory, .. } = self;

        // Find the mean velocities over the step.
        if let Some(compliant) = compliant {
            let residual =
                compliant.take(workers, bodies, motions, collider.as_mut(), memory.is_untangled)?;
            memory.report_rods(residual, compliant.tolerance);
        }
        if let Some(rigid) = rigid {
            rigid.factorise(bodies);
            rigid.solve_positions(bodies, &mut motions.velocities)?;
            for index in 0..bodies.jointed.len() {
                bodies.constrain(bodies.jointed[index], MotionKind::Steered);
                bodies.measure_travel(bodies.jointed[index] as usize, motions);
            }
        }

        // Move the particles.
        if let Some(collider) = collider {
            let mut to_lengths = |velocities: &mut [_]| {
                rigid.iter_mut().for_each(|rigid| rigid.correct_once(velocities))
            };
            let outcome =
                collider.solve_lasting(workers, bodies, memory, motions, &mut to_lengths)?;
            report(memory, collider, outcome);
            let mut unstretched = |velocities: &mut [_]| {
                rigid.iter_mut().for_each(|rigid| rigid.solve_velocities(velocities))
            };
            collider.fly(workers, bodies, motions, &mut unstretched)?;
            collider.undo_overlaps(workers, bodies, rigid.as_mut(), memory)?;
            collider.find_closed(bodies, motions);
        } else {
            bodies.move_straight(&motions.velocities);
        }

        compliant.iter().for_each(|compliant| compliant.hand_back(bodies, motions));
        self.last_kicks
            .iter_mut()
            .zip(&motions.velocities)
            .for_each(|(before, velocity)| *before = velocity.value);
        bodies.store_positions(shape, state);
        motions.store_velocities(shape, state);
        Ok(())
    }

    fn reset_touches(&mut self) {
        let touches =
            self.collider.as_mut().map_or(&mut self.own_touches, |collider| &mut collider.touches);
        touches.reset_to(&self.rod_touches);
        for &ends in &self.pinned_rods {
            if ends.iter().any(|&id| self.bodies.is_moving_pin(id as usize)) {
                touches.add_rod(&self.bodies, ends, true);
            }
        }
    }

    /// After the step's last kick, stops the motion that rods and closed contacts forbid.
    pub fn solve_velocities(&mut self, workers: &Workers, shape: &Shape, state: &mut [f64]) {
        let Constraints {
            bodies,
            motions,
            collider,
            rigid,
            compliant,
            memory,
            last_kicks,
            elastic_gains,
            ..
        } = self;
        motions.load_velocities(shape, state);
        last_kicks
            .iter_mut()
            .zip(&motions.velocities)
            .for_each(|(kick, after)| *kick = after.value - *kick);
        if let Some(rigid) = rigid {
            rigid.factorise(bodies);
            rigid.solve_velocities(&mut motions.velocities);
            memory.report_rods(rigid.residual(), rigid.noted_residual());
        }
        if let Some(collider) = collider {
            let mut unstretched = |velocities: &mut [_]| {
                rigid.iter_mut().for_each(|rigid| rigid.solve_velocities(velocities))
            };
            let outcome =
                collider.stop_approach(workers, bodies, memory, motions, &mut unstretched);
            report(memory, collider, outcome);
        }

        let touches =
            collider.as_mut().map_or(&mut self.own_touches, |collider| &mut collider.touches);
        touches.add_substepped_rods(bodies);
        self.touches += u64::from(touches.has_any);
        if touches.has_any || rigid.is_some() || compliant.is_some() {
            compliant
                .iter()
                .for_each(|compliant| compliant.elastic.find_gains(bodies, elastic_gains));
            let forcing = Forcing { last_kicks, elastic_gains, is_untangling: self.is_untangling };
            memory.report_energy(self.balance.close(bodies, touches, &forcing, motions));
        }
        motions.store_velocities(shape, state);
        bodies.store_spins(shape, state, motions);
    }
}

fn report(memory: &mut Memory, collider: &Collider, Outcome { residual, is_cut_short }: Outcome) {
    memory.report_contacts(
        residual,
        if is_cut_short { collider.noted_residual() } else { f64::INFINITY },
    );
}
