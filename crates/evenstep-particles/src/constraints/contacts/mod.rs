//! Collisions of spheres, with each other and with obstacles.
//!
//! A step goes through four stages, which share one `solver`:
//!
//! | Module | Stage |
//! |---|---|
//! | `lasting` | Impulses at the start hold the contacts that rest, slide or are in a crowd |
//! | `flight`, `impact` | Any other impact happens at its own time, on the path that the forces curve |
//! | `overlaps` | What still overlaps is moved apart, with no speed |
//! | `closing` | After the last kick, impulses stop the closed contacts from approaching |
//!
//! Particles that compliant rods hold take `substep` in place of the first and the last.

mod broad_phase;
mod closing;
mod covering;
mod flight;
mod geometry;
mod grid;
mod impact;
mod lasting;
mod overlaps;
mod path;
mod polynomial;
mod search;
mod settings;
mod solver;
mod start_checks;
mod substep;

use super::bodies::{Bodies, Motions};
use super::memory::{Load, Pair};
use super::touches::Touches;
use crate::error::{Error, Part, Result};
use crate::forces::Setup;
use crate::obstacle::Solid;
use crate::vector::Vec3;
use crate::workers::Workers;
use broad_phase::BroadPhase;
use flight::Flight;
use impact::Impact;
use lasting::Lasting;
use search::NarrowPhase;
pub use settings::Contacts;
use settings::DEFAULT_PASSES;
pub use solver::Outcome;
use solver::{Problem, Solver, StoppingRule, Unknowns};
pub use start_checks::check_obstacles;
use start_checks::check_room;
pub use substep::Substep;
use substep::SubstepContacts;

/// The particles in one piece of a search.
const PIECE: usize = 256;
/// For each particle, where room is made ahead. A close packing has six pairs for each.
const CONTACTS_EACH: usize = 8;
const PARTNERS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Contact {
    pub pair: Pair,
    /// Towards the first.
    pub normal: Vec3,
    /// Negative for an overlap.
    gap: f64,
    /// The speed at which it may close. If that is negative, it must open.
    room: f64,
    /// The length by which it is judged: the smaller radius, or for a point, how far that goes in a step.
    size: f64,
    /// Of the second, if that is a solid.
    surface_velocity: Vec3,
    load: Load,
}

/// The scene's coefficients.
#[derive(Clone, Copy, Debug, Default)]
pub struct Law {
    restitution: f64,
    friction: f64,
    pub rolling_friction: f64,
    /// Whether any contact has friction of either kind.
    is_rough: bool,
}

impl Law {
    #[inline(always)]
    pub fn friction(&self, bodies: &Bodies, [_, second]: Pair) -> f64 {
        bodies
            .solid(second)
            .and_then(|solid| bodies.obstacles.material(solid).friction)
            .unwrap_or(self.friction)
    }

    #[inline(always)]
    pub fn restitution(&self, bodies: &Bodies, [_, second]: Pair) -> f64 {
        bodies
            .solid(second)
            .and_then(|solid| bodies.obstacles.material(solid).restitution)
            .unwrap_or(self.restitution)
    }

    /// The speed of rebound below which a contact that is pressed with this acceleration lasts. Its next
    /// bounce would take a quarter of a step. Elastic ones go on for far longer, so as to lose nothing.
    #[inline(always)]
    fn slowest_bounce(&self, bodies: &Bodies, pair: Pair, pressing: f64) -> f64 {
        pressing * bodies.h / if self.restitution(bodies, pair) < 1.0 { 8.0 } else { 1024.0 }
    }

    fn problem<'a>(
        &'a self,
        workers: &'a Workers,
        bodies: &'a Bodies,
        time: f64,
        stopping: StoppingRule,
    ) -> Problem<'a> {
        let unknowns = if self.is_rough { Unknowns::Both } else { Unknowns::Normal };
        Problem { workers, bodies, law: self, time, unknowns, stopping }
    }
}

#[derive(Debug)]
pub struct Collider {
    law: Law,
    stopping: StoppingRule,
    broad_phase: BroadPhase,
    narrow_phase: NarrowPhase,
    solver: Solver,
    lasting: Lasting,
    flight: Flight,
    impact: Impact,
    /// The contacts at the end of the step, in the order of their pairs.
    closing: Vec<Contact>,
    substep_contacts: SubstepContacts,
    /// What undoes the overlaps, as a velocity for one step.
    shifts: Motions,
    /// By particle, whether it bore a load in the last step.
    is_supported: Vec<bool>,
    /// What has touched in this step.
    pub touches: Touches,
}

impl Collider {
    /// `joined` particles do not collide with each other.
    pub fn new(
        given: Option<&Contacts>,
        joined: Vec<Pair>,
        bodies: &Bodies,
        setup: &mut Setup,
    ) -> Result<Collider> {
        let contacts = given.cloned().unwrap_or(Contacts::new().among(&[]));
        let located = |error: Error| error.part(Part::Contacts);
        let mut law = contacts.law().map_err(located)?;
        let stopping = contacts.stopping().map_err(located)?;
        let colliders = contacts.colliders(&bodies.roster, &bodies.radii).map_err(located)?;
        check_room(&colliders, bodies).map_err(located)?;
        let obstacles = &bodies.obstacles;
        if obstacles.is_empty() && !colliders.contains(&true) {
            let help = "give a group a `radius`, or add [[obstacles]]";
            return Err(located(Error::new(
                "nothing here can collide: no particle has a radius",
                help,
            )));
        }
        let is_across_period = |normal: &Vec3| {
            (0..3).any(|axis| normal.0[axis] != 0.0 && bodies.space.periods[axis] > 0.0)
        };
        if obstacles
            .solids()
            .iter()
            .any(|solid| matches!(solid, Solid::Plane { normal, .. } if is_across_period(normal)))
        {
            setup.notes.push(
                "a wall lies across a periodic axis, so particles near it can meet those beyond \
                 the box; `periodic = false` under [space] opens a lattice's box"
                    .to_owned(),
            );
        }
        let has_rough_obstacle = (0..obstacles.solids().len())
            .any(|solid| obstacles.material(solid).friction > Some(0.0));
        law.is_rough = law.friction > 0.0 || law.rolling_friction > 0.0 || has_rough_obstacle;
        Ok(Collider {
            law,
            stopping,
            broad_phase: BroadPhase::new(colliders, joined, bodies.obstacles.sweeps.len()),
            narrow_phase: NarrowPhase::default(),
            solver: Solver::new(bodies.count()),
            lasting: Lasting::default(),
            flight: Flight::default(),
            impact: Impact::new(bodies),
            closing: Vec::new(),
            substep_contacts: SubstepContacts::default(),
            shifts: bodies.new_motions(),
            is_supported: vec![false; bodies.count()],
            touches: Touches::new(bodies.count()),
        })
    }

    /// Makes room for a close packing, and says how many contacts that has.
    pub fn reserve(&mut self, count: usize) -> usize {
        let contacts = CONTACTS_EACH * count;
        self.broad_phase.reserve(PARTNERS);
        self.narrow_phase.reserve(count, CONTACTS_EACH);
        self.solver.reserve(contacts);
        self.lasting.reserve(count, contacts);
        self.flight.reserve(count, CONTACTS_EACH);
        self.impact.reserve(count, contacts);
        self.closing.reserve(contacts);
        self.substep_contacts.reserve(contacts);
        contacts
    }

    /// The residual above which a solve that ran out of passes gets a note. If the scene sets `iterations` or
    /// `tolerance`, any miss does.
    pub fn noted_residual(&self) -> f64 {
        const VISIBLE: f64 = 1e-2;
        if self.stopping.is_adaptive && self.stopping.most_passes == DEFAULT_PASSES {
            VISIBLE
        } else {
            self.stopping.tolerance
        }
    }
}
