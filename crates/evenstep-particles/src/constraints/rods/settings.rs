//! What a scene says of its rods, and the checks of that.

use std::collections::BTreeSet;

use super::super::Bodies;
use super::super::memory::Pair;
use super::{DEFAULT_ITERATIONS, Family, RIGID_TOLERANCE, Rod};
use crate::error::{Error, Result, not_negative, positive};
use crate::forces::Setup;

const COMPLIANT_TOLERANCE: f64 = 0.01;

/// Rods, for [`Scene::rods`](crate::Scene::rods). They have no mass, and keep the lengths that they
/// have at the start unless told otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rods {
    layout: Layout,
    length: Option<f64>,
    compliance: Option<f64>,
    iterations: Option<usize>,
    tolerance: Option<f64>,
}

#[derive(Clone, Debug)]
enum Layout {
    Chain(Vec<usize>),
    Meshes(Vec<String>),
}

impl Rods {
    /// One between each of these ids and the next.
    pub fn between(ids: impl IntoIterator<Item = usize>) -> Rods {
        Rods::new(Layout::Chain(ids.into_iter().collect()))
    }

    /// One along each line, and each side of a face, in the meshes of these groups.
    pub fn along(groups: &[&str]) -> Rods {
        Rods::new(Layout::Meshes(groups.iter().map(|&name| name.to_owned()).collect()))
    }

    /// The length of each. Rigid rods move their particles to it before the first step.
    pub fn length(self, length: f64) -> Rods {
        Rods { length: Some(length), ..self }
    }

    /// Their stretch per unit of force. Even at 0, they then give a little, lose energy, and are
    /// stable at any step.
    pub fn compliance(self, compliance: f64) -> Rods {
        Rods { compliance: Some(compliance), ..self }
    }

    /// The most passes in a solve, in place of 50.
    pub fn iterations(self, iterations: usize) -> Rods {
        Rods { iterations: Some(iterations), ..self }
    }

    /// The error in a length that is allowed, as a fraction of it, in place of 1e-12; or with
    /// compliance, 0.01.
    pub fn tolerance(self, tolerance: f64) -> Rods {
        Rods { tolerance: Some(tolerance), ..self }
    }

    /// Of those that follow no mesh.
    pub(crate) fn listed_ends(&self) -> impl Iterator<Item = [usize; 2]> {
        let ids = match &self.layout {
            Layout::Chain(ids) => &ids[..],
            Layout::Meshes(_) => &[],
        };
        ids.windows(2).map(|ends| [ends[0], ends[1]])
    }

    pub(super) fn is_compliant(&self) -> bool {
        self.compliance.is_some()
    }

    fn new(layout: Layout) -> Rods {
        Rods { layout, length: None, compliance: None, iterations: None, tolerance: None }
    }

    /// The two ends of each rod.
    pub(crate) fn pairs(&self, setup: &Setup) -> Result<Vec<Pair>> {
        let count = setup.roster.count();
        let groups = match &self.layout {
            Layout::Chain(ids) if ids.len() < 2 => {
                return Err(Error::new(
                    "a rod is between two particles",
                    "give two ids, or more for a chain",
                )
                .key("between"));
            }
            Layout::Chain(ids) => {
                if let Some(item) = ids.iter().position(|&id| id >= count) {
                    let help = format!(
                        "ids count from 0 through all the groups, so the last is {}",
                        count - 1
                    );
                    return Err(Error::new(format!("there is no particle {}", ids[item]), help)
                        .key("between")
                        .item(item));
                }
                return Ok(ids.windows(2).map(|ends| [ends[0] as u32, ends[1] as u32]).collect());
            }
            Layout::Meshes(groups) => groups,
        };
        let mut pairs = BTreeSet::new();
        for (item, name) in groups.iter().enumerate() {
            let group = setup.roster.find(name).map_err(|error| error.key("groups").item(item))?;
            let mesh = &setup.meshes[group];
            let first = setup.roster.groups[group].ids.start as u32;
            let sides = mesh.faces.iter().flat_map(|face| {
                (0..face.len()).map(|corner| [face[corner], face[(corner + 1) % face.len()]])
            });
            pairs.extend(
                sides
                    .chain(mesh.lines.iter().copied())
                    .filter(|[a, b]| a != b)
                    .map(|[a, b]| [first + a.min(b), first + a.max(b)]),
            );
        }
        if pairs.is_empty() {
            return Err(Error::new(
                "these groups have no mesh",
                "use a `sheet` or an OBJ file, or list ids under `between`",
            )
            .key("groups"));
        }
        Ok(pairs.into_iter().collect())
    }

    /// Checks these rods and adds them to a family. `owner` is their index in the scene.
    pub(super) fn add_to(
        &self,
        family: &mut Family,
        owner: usize,
        bodies: &Bodies,
        setup: &Setup,
    ) -> Result<()> {
        let compliance = not_negative("compliance", self.compliance.unwrap_or(0.0))?;
        self.iterations
            .iter()
            .try_for_each(|&iterations| positive("iterations", iterations as f64).map(drop))?;
        let iterations = self.iterations.unwrap_or(DEFAULT_ITERATIONS);
        let usual = if self.is_compliant() { COMPLIANT_TOLERANCE } else { RIGID_TOLERANCE };
        let tolerance = not_negative("tolerance", self.tolerance.unwrap_or(usual))?;
        family.iterations = family.iterations.max(iterations);
        family.tolerance =
            if family.rods.is_empty() { tolerance } else { family.tolerance.min(tolerance) };
        let given = self.length.map(|length| positive("length", length)).transpose()?;
        for ends in self.pairs(setup)? {
            let rod = Rod { ends, length: 0.0, compliance, owner };
            let length = given.unwrap_or(rod.span(bodies).length());
            if length == 0.0 || ends[0] == ends[1] {
                return Err(Error::new(
                    format!("{} has zero length", rod.describe(bodies)),
                    "give it two particles that are apart",
                ));
            }
            if bodies.space.periods.iter().any(|&period| period > 0.0 && length >= 0.5 * period) {
                return Err(Error::new(
                    format!("{} is half the periodic box long, or more", rod.describe(bodies)),
                    "use a larger box",
                ));
            }
            family.rods.push(Rod { length, ..rod });
        }
        Ok(())
    }
}
