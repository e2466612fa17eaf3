//! Finds the bodies whose orbits about another are far smaller than the scene.
//!
//! An error that is nothing beside the scene can throw such a body out of its orbit, so a check of
//! accuracy must judge each against that orbit.

use evenstep_core::internal::extremes;

use super::World;
use super::encounters::Separation;
use crate::forces::{Attraction, point};
use crate::vector::Vec3;
use crate::workers::lock;

/// An orbit is small if its major axis is under this part of the scene's size.
const SMALL: f64 = 0.01;
/// Only so many are judged, from the smallest.
const MOST_MOONS: usize = 8;

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Moon {
    pub id: usize,
    /// The body that it orbits.
    pub primary: usize,
    pub major_axis: f64,
    /// Of its three coordinates relative to that body.
    pub names: [String; 3],
}

#[doc(hidden)]
impl World {
    /// Those of a run that starts from the present state and has this `duration`. Tree gravity has too
    /// many bodies to be searched.
    pub fn moons(&self, duration: f64) -> Vec<Moon> {
        let engine = lock(&self.engine);
        let gravities = engine.dynamics.forces.iter().filter_map(|force| force.attraction());
        let gravities = gravities.filter(|gravity| !gravity.is_tree);
        let largest = SMALL * self.size_over(duration);
        let of_each = gravities.flat_map(|gravity| self.orbits_under(gravity, largest));
        let mut moons = Vec::from_iter(of_each);
        moons.sort_by(|a, b| a.major_axis.total_cmp(&b.major_axis));
        moons.truncate(MOST_MOONS);
        moons
    }

    /// The members whose major axes are under the `largest`. Each orbits the heavier body whose tide on it,
    /// m/r³, is strongest. That is about the body in whose Hill sphere it lies.
    fn orbits_under(&self, gravity: &Attraction, largest: f64) -> Vec<Moon> {
        let masses = self.masses();
        let pulls = gravity.pulls(masses);
        let orbit = |id: usize| {
            let from = |other: usize| Separation::between(self, &self.state, id, other);
            let tide = |other: usize| {
                let distance = from(other).position.length();
                (other, masses[other] / (distance * distance * distance))
            };
            let sources = &pulls.iter().find(|pull| pull.targets.contains(id))?.sources;
            // Of two equal masses, the first is the primary.
            let heavier = sources.ids().filter(|&other| (masses[other], id) > (masses[id], other));
            let (primary, _) = heavier.map(tide).max_by(|a, b| a.1.total_cmp(&b.1))?;
            let mu = gravity.law.constant * (masses[primary] + masses[id]);
            let major_axis = 2.0 / from(primary).inverse_axis(mu);
            // A hyperbola has a negative axis, and softened bodies that overlap have no Kepler orbit.
            let is_ellipse = mu > 0.0 && major_axis > gravity.law.softening_squared.sqrt();
            (is_ellipse && major_axis < largest).then(|| {
                let [own, other] = [id, primary].map(|id| self.constants.roster.name(id));
                let names = ['x', 'y', 'z'].map(|axis| format!("{axis} of {own} from {other}"));
                Moon { id, primary, major_axis, names }
            })
        };
        gravity.members.ids().filter_map(orbit).collect()
    }

    /// The longest side of the particles' bounding box, and how far their centre of mass will drift.
    fn size_over(&self, duration: f64) -> f64 {
        let masses = self.masses();
        let velocities = self.velocities();
        let mut momentum = Vec3::ZERO;
        for (id, &mass) in masses.iter().enumerate() {
            momentum += Vec3(point(&velocities, id)) * mass;
        }
        let drift = duration * momentum.length() / masses.iter().sum::<f64>();
        let sides = self.positions().map(extremes).map(|axis| axis.greatest - axis.least);
        sides.into_iter().fold(0.0, f64::max) + drift
    }
}
