//! Rods, which hold two particles at a fixed distance.
//!
//! This module sorts the rods into two families. Rigid rods are solved
//! exactly by a direct method, and compliant ones approximately by an iterative one.

mod compliant;
mod elastic;
mod rigid;
mod settings;
mod skyline;
mod substeps;

use super::Bodies;
use super::memory::Pair;
use crate::error::{Part, Result};
use crate::forces::Setup;
use crate::vector::Vec3;
pub use rigid::RigidRods;
pub use settings::Rods;
pub use substeps::Substeps;

const DEFAULT_ITERATIONS: usize = 50;
const RIGID_TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
struct Rod {
    ends: Pair,
    length: f64,
    compliance: f64,
    /// The number of the [`Rods`] that it is one of.
    owner: usize,
}

/// Rods that are solved together, with the strictest of their settings.
#[derive(Default)]
struct Family {
    rods: Vec<Rod>,
    iterations: usize,
    tolerance: f64,
}

impl Rod {
    /// From its second end to its first.
    #[inline(always)]
    fn span(&self, bodies: &Bodies) -> Vec3 {
        bodies.space.between(
            bodies.positions[self.ends[0] as usize],
            bodies.positions[self.ends[1] as usize],
        )
    }

    fn describe(&self, bodies: &Bodies) -> String {
        let [first, second] = self.ends.map(|id| bodies.roster.describe(id as usize));
        format!("the rod between {first} and {second}")
    }
}

/// A scene's rods, ready to be solved.
pub struct Built {
    pub rigid: Option<RigidRods>,
    pub compliant: Option<Substeps>,
    pub rigid_ends: Vec<Pair>,
    pub compliant_ends: Vec<Pair>,
}

pub fn build(all: &[Rods], bodies: &mut Bodies, setup: &Setup) -> Result<Built> {
    let mut rigid = Family::default();
    let mut compliant = Family::default();
    for (owner, rods) in all.iter().enumerate() {
        let family = if rods.is_compliant() { &mut compliant } else { &mut rigid };
        rods.add_to(family, owner, bodies, setup).map_err(|error| error.part(Part::Rods(owner)))?;
    }
    check_agreement(&compliant, bodies)?;
    let [rigid_ends, compliant_ends] =
        [&rigid, &compliant].map(|family| Vec::from_iter(family.rods.iter().map(|rod| rod.ends)));
    rigid_ends.iter().flatten().for_each(|&id| bodies.is_jointed[id as usize] = true);
    bodies.jointed =
        (0..bodies.count() as u32).filter(|&id| bodies.is_jointed[id as usize]).collect();
    Ok(Built {
        compliant: (!compliant.rods.is_empty())
            .then(|| Substeps::new(compliant, &rigid.rods, bodies)),
        rigid: (!rigid.rods.is_empty()).then(|| RigidRods::new(rigid, bodies)).transpose()?,
        rigid_ends,
        compliant_ends,
    })
}

/// The pairs that never collide: the ends of a rod, and two particles that overlap at the start and that rods
/// join to one neighbour. So a cloth's spheres may be large enough to leave no holes.
pub fn exempt_pairs(mut joined: Vec<Pair>, bodies: &Bodies) -> Vec<Pair> {
    const MOST_NEIGHBOURS: usize = 32;
    let mut ends: Vec<Pair> = joined.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).collect();
    ends.sort_unstable();
    for neighbours in ends.chunk_by(|a, b| a[0] == b[0]).filter(|own| own.len() <= MOST_NEIGHBOURS)
    {
        for (index, &[_, first]) in neighbours.iter().enumerate() {
            let overlaps = |&second: &u32| {
                let [a, b] = [first, second].map(|id| id as usize);
                bodies.space.between(bodies.positions[a], bodies.positions[b]).length()
                    < bodies.radii[a] + bodies.radii[b]
            };
            joined.extend(
                neighbours[..index]
                    .iter()
                    .map(|end| end[1])
                    .filter(overlaps)
                    .map(|second| [first, second]),
            );
        }
    }
    joined
}

/// Refuses rods of zero compliance whose lengths contradict each other, by solving them as rigid
/// ones. Where they are too many for that, the warning about their residual has to do.
fn check_agreement(compliant: &Family, bodies: &mut Bodies) -> Result<()> {
    const MAX_RODS: usize = 2000;
    let rods: Vec<Rod> =
        compliant.rods.iter().copied().filter(|rod| rod.compliance == 0.0).collect();
    if rods.len() > MAX_RODS || rods.iter().all(|rod| rod.span(bodies).length() == rod.length) {
        return Ok(());
    }
    let family = Family { rods, iterations: DEFAULT_ITERATIONS, ..*compliant };
    let positions = bodies.positions.clone();
    let outcome = RigidRods::new(family, bodies)?.fit_positions(bodies);
    bodies.positions = positions;
    outcome.map(drop)
}
