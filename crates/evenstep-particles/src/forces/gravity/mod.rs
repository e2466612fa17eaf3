//! Newtonian gravity, with Plummer's softening.
//!
//! There are three ways to sum it, chosen by the number of bodies and the accuracy asked for. `few`,
//! `pair_lanes` and `unrolled` serve a handful of bodies. `tiles` is the direct sum over all pairs.
//! `approximate` is a Barnes–Hut tree code, built from `tree` and `moments` (the cells and their
//! expansions), `interactions` and `sources` (what acts on a group of bodies), and `walk` and
//! `multipole` (the sums).
//!
//! Those take only the bodies that have mass. `one_way` adds their pull on test particles, and also
//! serves gravity between two groups.

mod approximate;
mod audit;
mod few;
mod interactions;
mod moments;
mod multipole;
mod one_way;
mod pair_lanes;
mod sources;
mod tiles;
mod tree;
mod unrolled;
mod walk;

use super::{ForceTerm, Setup, Snapshot, StepHints};
use crate::error::{Error, Result, finite, not_negative};
use crate::roster::Members;

use approximate::TreeSum;
pub use few::FewBodies;
use one_way::OneWaySum;
use tiles::DirectSum;
pub use unrolled::Splitting;

/// Gravity between every pair: the energy of one is −G·m₁·m₂/√(r² + softening²).
///
/// A body of mass 0 is a test particle, which pulls nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gravity {
    constant: f64,
    softening: f64,
    accuracy: Option<f64>,
}

impl Gravity {
    /// The exact sum, with the gravitational constant `g`.
    pub fn new(g: f64) -> Gravity {
        Gravity { constant: g, softening: 0.0, accuracy: None }
    }

    /// The length below which the force fades.
    pub fn softening(self, softening: f64) -> Gravity {
        Gravity { softening, ..self }
    }

    /// Uses a tree, which keeps the RMS of the accelerations' relative errors under `accuracy`.
    pub fn accuracy(self, accuracy: f64) -> Gravity {
        Gravity { accuracy: Some(accuracy), ..self }
    }

    pub(super) fn build(self, members: Members, setup: &mut Setup) -> Result<Box<dyn ForceTerm>> {
        let law = self.checked_law(setup)?;
        let massive = members.filter(|id| setup.masses[id] > 0.0);
        let massless = members.filter(|id| setup.masses[id] == 0.0);
        let count = massive.count();
        let mutual = match self.accuracy {
            _ if count == setup.roster.count() && count <= few::MAX_BODIES => {
                Sum::FewBodies(FewBodies { law, count })
            }
            Some(accuracy) if count > approximate::MIN_BODIES => {
                Sum::Tree(Box::new(TreeSum::new(accuracy, &massive, setup)))
            }
            _ => Sum::Direct(DirectSum::new(&massive)),
        };
        let one_way =
            (massless.count() > 0).then(|| OneWaySum::new(&massive, &massless, setup.masses));
        let is_tree = matches!(mutual, Sum::Tree(_));
        Ok(Box::new(GravityTerm {
            attraction: Attraction { law, members, boundary: None, is_tree },
            mutual: Some(mutual),
            mutual_count: count,
            one_way: one_way.into_iter().collect(),
        }))
    }

    /// Only for the pairs that have an id on each side of `boundary`. They are summed exactly.
    pub(super) fn build_between(
        self,
        members: &Members,
        boundary: usize,
        setup: &Setup,
    ) -> Result<Box<dyn ForceTerm>> {
        let attraction = Attraction {
            law: self.checked_law(setup)?,
            members: members.clone(),
            boundary: Some(boundary),
            is_tree: false,
        };
        let sum = |pull: &Pull| OneWaySum::new(&pull.sources, &pull.targets, setup.masses);
        let one_way = attraction.pulls(setup.masses).iter().map(sum).collect();
        Ok(Box::new(GravityTerm { attraction, mutual: None, mutual_count: 0, one_way }))
    }

    fn checked_law(&self, setup: &Setup) -> Result<GravityLaw> {
        if setup.space.is_periodic() {
            let help =
                "its sum over images does not converge; set `periodic = false` under [space]";
            return Err(Error::new("gravity is refused in a periodic box", help).key("kind"));
        }
        let softening = not_negative("softening", self.softening)?;
        let law = GravityLaw {
            constant: finite("G", self.constant)?,
            softening_squared: softening * softening,
        };
        if let Some(accuracy) = self.accuracy.filter(|&given| !(given > 0.0 && given < 1.0)) {
            let help = "give a relative error between 0 and 1, such as 1e-3; or leave it out to sum \
                        every pair";
            return Err(Error::new(format!("`accuracy` is {accuracy:?}"), help).key("accuracy"));
        }
        Ok(law)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GravityLaw {
    pub constant: f64,
    pub softening_squared: f64,
}

/// Which bodies a gravity acts between, and how.
#[derive(Clone, Debug)]
pub(crate) struct Attraction {
    pub law: GravityLaw,
    pub members: Members,
    /// For gravity between two groups, the first id of the later one.
    pub boundary: Option<usize>,
    /// Whether it has too many bodies to look at every pair.
    pub is_tree: bool,
}

/// Some bodies that have mass, and those that they attract.
pub(crate) struct Pull {
    pub sources: Members,
    pub targets: Members,
}

impl Attraction {
    /// Each member is a target of exactly one of these.
    pub fn pulls(&self, masses: &[f64]) -> Vec<Pull> {
        let pull = |sources: &Members, targets: &Members| Pull {
            sources: sources.filter(|id| masses[id] > 0.0),
            targets: targets.clone(),
        };
        let Some(boundary) = self.boundary else { return vec![pull(&self.members, &self.members)] };
        let earlier = self.members.filter(|id| id < boundary);
        let later = self.members.filter(|id| id >= boundary);
        vec![pull(&earlier, &later), pull(&later, &earlier)]
    }

    /// Whether it acts between these two particles.
    pub fn joins(&self, one: usize, other: usize) -> bool {
        let is_across = self.boundary.is_none_or(|first| (one < first) != (other < first));
        is_across && self.members.contains(one) && self.members.contains(other)
    }
}

#[derive(Debug)]
enum Sum {
    FewBodies(FewBodies),
    Direct(DirectSum),
    Tree(Box<TreeSum>),
}

#[derive(Debug)]
struct GravityTerm {
    attraction: Attraction,
    /// The sum over the bodies that all pull each other, and their number.
    mutual: Option<Sum>,
    mutual_count: usize,
    one_way: Vec<OneWaySum>,
}

impl ForceTerm for GravityTerm {
    fn add(&mut self, now: &Snapshot, accelerations: &mut [&mut [f64]; 3]) -> f64 {
        let law = self.attraction.law;
        let mut energy = match &mut self.mutual {
            Some(Sum::FewBodies(few)) => few.add(now, accelerations),
            Some(Sum::Direct(tiles)) => tiles.add(law, now, accelerations),
            Some(Sum::Tree(tree)) => tree.add(law, now, accelerations),
            None => 0.0,
        };
        for sum in &mut self.one_way {
            energy += sum.add(law, now, accelerations);
        }
        energy
    }

    fn step_hints(&self, _: usize) -> StepHints<'_> {
        let per_body = match self.mutual {
            Some(Sum::Tree(_)) => 3000,
            Some(Sum::FewBodies(_)) => 5 * self.mutual_count,
            Some(Sum::Direct(_)) | None => 2 * self.mutual_count,
        };
        let one_way_pairs: usize = self.one_way.iter().map(OneWaySum::pairs).sum();
        let operations = per_body * self.mutual_count + 4 * one_way_pairs;
        StepHints { operations, ..StepHints::default() }
    }

    fn sampled_error(&mut self, now: &Snapshot) -> Option<[f64; 2]> {
        let Some(Sum::Tree(tree)) = &mut self.mutual else { return None };
        Some(audit::error_against_direct_sum(tree, self.attraction.law, now))
    }

    fn attraction(&self) -> Option<&Attraction> {
        Some(&self.attraction)
    }

    fn as_few_bodies(&self) -> Option<FewBodies> {
        if let Some(Sum::FewBodies(few)) = self.mutual { Some(few) } else { None }
    }

    fn remedy_for_coincidence(&self) -> Option<&'static str> {
        Some("move one of them, or give gravity a `softening`")
    }
}
