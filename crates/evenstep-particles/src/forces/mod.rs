//! The kinds of force, and the interface through which a world evaluates them.
//!
//! Each kind has a public description, such as [`Gravity`], which a scene holds as a [`Force`].
//! When the scene starts, the description is checked against a `Setup` and built into a
//! `ForceTerm`. At each evaluation, every term adds its accelerations for a `Snapshot`.

mod field;
mod fluid;
mod gravity;
mod pairs;
mod scatter;
mod selection;
mod springs;

use std::fmt::Debug;

use evenstep_equations::{ParameterScope, RateBounds, System};
pub(crate) use field::FieldContext;
pub use field::{Field, FieldKernel};
pub use fluid::{Fluid, FluidTerm};
pub(crate) use gravity::{Attraction, GravityLaw, Pull};
pub use gravity::{FewBodies, Gravity, Splitting};
pub use pairs::{LennardJones, Pair};
pub use springs::{Edge, Springs};

use crate::error::{Error, Result};
use crate::mesh::Mesh;
use crate::obstacle::Obstacles;
use crate::roster::{Members, Roster};
use crate::signal::Signal;
use crate::space::Space;
use crate::workers::{PIECE, Workers, pieces};
use selection::{Selected, Selection};

/// A force of any kind, for [`Scene::force`](crate::Scene::force).
#[derive(Clone, Debug)]
pub struct Force {
    kind: Kind,
    selection: Selection,
}

macro_rules! kinds {
    ($($name:ident),*) => {
        #[derive(Clone, Debug)]
        enum Kind {
            $($name($name)),*
        }

        $(impl From<$name> for Force {
            fn from(force: $name) -> Force {
                Force { kind: Kind::$name(force), selection: Selection::All }
            }
        })*

        impl Kind {
            fn build(self, members: Members, setup: &mut Setup) -> Result<Box<dyn ForceTerm>> {
                match self {
                    $(Kind::$name(force) => force.build(members, setup)),*
                }
            }
        }
    };
}
kinds!(Gravity, LennardJones, Pair, Springs, Field, Fluid);

impl Force {
    pub(crate) fn among(self, groups: &[&str]) -> Force {
        let names = groups.iter().map(|&name| name.to_owned()).collect();
        Force { selection: Selection::Among(names), ..self }
    }

    pub(crate) fn between(self, groups: [&str; 2]) -> Force {
        Force { selection: Selection::Between(groups.map(str::to_owned)), ..self }
    }

    pub(crate) fn as_field(&self) -> Option<&Field> {
        if let Kind::Field(field) = &self.kind { Some(field) } else { None }
    }

    /// The ends of any springs that were listed one by one, and not taken from a mesh.
    pub(crate) fn listed_ends(&self) -> Vec<[usize; 2]> {
        match &self.kind {
            Kind::Springs(springs) => springs.listed_ends(),
            _ => Vec::new(),
        }
    }

    /// What messages call its kind, if it acts on every pair of its particles.
    fn pair_kind(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Gravity(_) => Some("gravity"),
            Kind::LennardJones(_) => Some("lennard-jones"),
            Kind::Pair(_) => Some("pair"),
            Kind::Springs(_) | Kind::Field(_) | Kind::Fluid(_) => None,
        }
    }

    pub(crate) fn build(self, setup: &mut Setup) -> Result<(Box<dyn ForceTerm>, Members)> {
        if matches!(self.selection, Selection::Between(_)) && self.pair_kind().is_none() {
            let message = "only gravity, Lennard-Jones and pair forces act between two groups";
            return Err(Error::new(message, "name the groups that it acts on").key("between"));
        }
        let Selected { members, boundary, .. } = self.selection.find(setup.roster)?;
        let needs_mass = match self.kind {
            Kind::LennardJones(_) | Kind::Pair(_) => Some("a pair force"),
            Kind::Fluid(_) => Some("a fluid's pressure"),
            // These know better which of their particles need one.
            Kind::Gravity(_) | Kind::Springs(_) | Kind::Field(_) => None,
        };
        if let Some(what) = needs_mass {
            let otherwise = "or leave its group out of this force's `groups`";
            setup
                .require_mass(members.ids(), what, otherwise)
                .map_err(|error| error.key("kind"))?;
        }
        let term = match (self.kind, boundary) {
            (Kind::Gravity(force), Some(boundary)) => {
                force.build_between(&members, boundary, setup)
            }
            (Kind::LennardJones(force), Some(_)) => force.build_between(&members, boundary, setup),
            (Kind::Pair(force), Some(_)) => force.build_between(&members, boundary, setup),
            (kind, _) => kind.build(members.clone(), setup),
        };
        Ok((term?, members))
    }
}

/// Notes on forces that act on pairs on which an earlier one of their kind acts too. A mixture is
/// easily written so by mistake, with `groups` for its cross term.
pub(crate) fn overlap_notes(forces: &[Force], roster: &Roster) -> Vec<String> {
    // A selection that cannot be found is refused when its force is built.
    let selected: Vec<_> = forces.iter().map(|force| force.selection.find(roster).ok()).collect();
    let note = |later: usize| {
        let kind = forces[later].pair_kind()?;
        let own = selected[later].as_ref()?;
        (0..later).filter(|&earlier| forces[earlier].pair_kind() == Some(kind)).find_map(|earlier| {
            let [a, b] = own.shared_pair(selected[earlier].as_ref()?, roster)?;
            Some(format!(
                "forces {} and {} are both `{kind}`, and add up on some pairs, such as {} and {}; \
                 for only the pairs with one particle in each of two groups, write `between = \
                 [\"A\", \"B\"]` in place of `groups`",
                earlier + 1,
                later + 1,
                roster.name(a),
                roster.name(b)
            ))
        })
    };
    (0..forces.len()).filter_map(note).collect()
}

/// What a force is built from. Building may add to `welds`, `rotations` and `notes`.
pub(crate) struct Setup<'a> {
    pub roster: &'a Roster,
    pub space: Space,
    /// By id.
    pub positions: [&'a [f64]; 3],
    pub masses: &'a [f64],
    pub radii: &'a [f64],
    pub obstacles: &'a Obstacles,
    /// By group.
    pub meshes: &'a [Mesh],
    pub parameter_names: &'a ParameterScope,
    pub parameters: &'a [f64],
    pub system: Option<&'a System>,
    pub workers: &'a Workers,
    /// The time step.
    pub dt: f64,
    /// Pairs of particles that must move as one.
    pub welds: Vec<[u32; 2]>,
    /// By id, whether a particle is in a fluid or on a spring.
    pub is_bound: Vec<bool>,
    /// What gives Ω, for each field with a part Ω × v. `None` unless the method's kicks take that
    /// part over.
    pub rotations: Option<Vec<FieldKernel>>,
    pub notes: Vec<String>,
}

impl Setup<'_> {
    /// Refuses a test particle among `ids`, on which `what` acts. `otherwise` is the remedy other
    /// than a mass.
    pub fn require_mass(
        &self,
        ids: impl IntoIterator<Item = usize>,
        what: &str,
        otherwise: &str,
    ) -> Result<()> {
        let Some(id) = ids.into_iter().find(|&id| self.masses[id] == 0.0) else { return Ok(()) };
        let message = format!(
            "{} has no mass, so {what} would give it an infinite acceleration",
            self.roster.describe(id)
        );
        Err(Error::new(message, format!("give it a positive `mass`, {otherwise}")))
    }
}

/// The particles at one moment. Each array is padded to whole vectors.
pub(crate) struct Snapshot<'a> {
    pub positions: [&'a [f64]; 3],
    pub velocities: [&'a [f64]; 3],
    pub masses: &'a [f64],
    pub t: f64,
    pub signal: &'a (dyn Fn(Signal) -> f64 + Sync),
    pub wants_potential: bool,
    /// Whether a finite difference will be taken, which single precision would drown.
    pub needs_full_precision: bool,
    pub workers: &'a Workers,
}

/// What a force depends on, besides positions and time.
#[derive(Debug, Default)]
pub struct Dependencies {
    /// How it reads velocities, if it does.
    pub velocities: Option<&'static str>,
    pub signals: Vec<Signal>,
    /// Whether its potential energy reads those signals.
    pub in_potential: bool,
}

/// What a force knows that bears on the choice of the time step.
#[derive(Debug, Default)]
pub(crate) struct StepHints<'a> {
    /// Roughly how many arithmetic operations it takes.
    pub operations: usize,
    /// The distance within which a pair must be seen.
    pub cutoff: Option<f64>,
    /// The longest step that a fluid allows, and the key that sets it.
    pub step_limit: Option<(f64, &'static str)>,
    /// Where a field's expressions jump or have a kink.
    pub bounds: Option<FieldBounds<'a>>,
}

/// The discontinuities in a field's expressions, with what is needed to evaluate them.
#[derive(Debug)]
pub(crate) struct FieldBounds<'a> {
    pub bounds: &'a RateBounds,
    pub members: &'a Members,
    pub signals: &'a [Signal],
}

/// How a trial motion of the particles loads a set of springs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpringLoad {
    /// The ends of the spring that takes the most energy.
    pub ends: [usize; 2],
    /// Twice the energy that all the springs take.
    pub twice_total_energy: f64,
}

/// One term of the total force, built for a particular scene.
pub(crate) trait ForceTerm: Debug + Send {
    /// Adds its accelerations, whose bits depend on `now` alone, whether or not that wants the
    /// potential energy. Returns that energy, or anything when it is not wanted.
    fn add(&mut self, now: &Snapshot, accelerations: &mut [&mut [f64]; 3]) -> f64;

    /// As `add`, in place of what the accelerations held.
    fn set(&mut self, now: &Snapshot, accelerations: &mut [&mut [f64]; 3]) -> f64 {
        clear(now.workers, accelerations);
        self.add(now, accelerations)
    }

    /// Its share of the pressure's virial: the sum over its pairs of their distance times the force
    /// that pushes them apart. It may overwrite `scratch`, which is shaped like the accelerations.
    fn virial(&mut self, _now: &Snapshot, _scratch: &mut [&mut [f64]; 3]) -> f64 {
        0.0
    }

    /// Whether it is the user's expression of the mass, which may have no value for a test particle.
    fn may_divide_by_mass(&self) -> bool {
        false
    }

    /// Makes room for its lists to grow threefold, so that steps allocate nothing.
    fn reserve(&mut self) {}

    /// What it reads besides positions and time.
    fn dependencies(&self) -> Dependencies {
        Dependencies::default()
    }

    /// What bears on the time step, in a scene of so many particles.
    fn step_hints(&self, particles: usize) -> StepHints<'_>;

    /// For an approximate sum, the RMS of its relative errors on a sample, and that of the
    /// accelerations.
    fn sampled_error(&mut self, _now: &Snapshot) -> Option<[f64; 2]> {
        None
    }

    /// For springs, which of them a small motion stretches most.
    fn most_stretched(&self, _now: &Snapshot, _motion: &[&[f64]; 3]) -> Option<SpringLoad> {
        None
    }

    /// Present if it is gravity.
    fn attraction(&self) -> Option<&Attraction> {
        None
    }

    /// Itself, if it is gravity among a handful of bodies.
    fn as_few_bodies(&self) -> Option<FewBodies> {
        None
    }

    /// Itself, if it is a fluid.
    fn as_fluid(&mut self) -> Option<&mut FluidTerm> {
        None
    }

    /// For a force that is infinite between particles in one place, what to do about that.
    fn remedy_for_coincidence(&self) -> Option<&'static str> {
        None
    }
}

/// Sets the accelerations to zero.
pub(crate) fn clear(workers: &Workers, axes: &mut [&mut [f64]; 3]) {
    workers.each(pieces(axes, PIECE), |(_, axes)| axes.into_iter().for_each(|axis| axis.fill(0.0)));
}

/// One particle's vector, from three arrays of components.
#[inline(always)]
pub(crate) fn point(axes: &[&[f64]; 3], index: usize) -> [f64; 3] {
    [axes[0][index], axes[1][index], axes[2][index]]
}

/// The lowest and the highest corner of the points' bounding box.
#[inline(always)]
fn bounds(points: impl Iterator<Item = [f64; 3]>) -> [[f64; 3]; 2] {
    let mut low = [f64::INFINITY; 3];
    let mut high = [f64::NEG_INFINITY; 3];
    for point in points {
        for axis in 0..3 {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    [low, high]
}
