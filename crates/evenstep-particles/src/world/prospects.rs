//! What `check` needs to know of a world in order to choose its trial steps and methods.

use evenstep_core::internal::Layout;
use evenstep_equations::System;

use super::World;
use super::wisdom_holman::CentralBody;
use crate::workers::lock;

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Prospects {
    /// Roughly how many arithmetic operations the forces take.
    pub operations: usize,
    /// Whether the forces read only positions and time.
    pub is_separable: bool,
    /// Whether Wisdom and Holman's method suits it: free orbits about most of the mass.
    pub has_orbits: bool,
    pub has_contacts: bool,
    /// Whether it has contacts or rods.
    pub is_restrained: bool,
    /// The longest step that its fluids allow, and the key that sets it.
    pub step_limit: Option<(f64, &'static str)>,
}

#[doc(hidden)]
impl World {
    pub fn prospects(&self) -> Prospects {
        let engine = lock(&self.engine);
        let count = self.count();
        let all_hints = || engine.dynamics.forces.iter().map(|force| force.step_hints(count));
        let constraints = engine.constraints.as_ref();
        let has_contacts = constraints.is_some_and(|constraints| constraints.collides());
        let operations_per_particle =
            if has_contacts { 4000 } else { 5 + constraints.map_or(0, |_| 1500) };
        let Layout { separable, .. } = engine.method.layout();
        let half_of_all = 0.5 * self.masses().iter().sum::<f64>();
        let central = CentralBody::find(&self.constants, &engine);
        Prospects {
            operations: 100
                + operations_per_particle * count
                + all_hints().map(|hints| hints.operations).sum::<usize>(),
            is_separable: separable,
            has_orbits: central.is_ok_and(|central| self.masses()[central.id] >= half_of_all),
            has_contacts,
            is_restrained: constraints.is_some(),
            step_limit: all_hints()
                .filter_map(|hints| hints.step_limit)
                .min_by(|a, b| a.0.total_cmp(&b.0)),
        }
    }

    /// How many steps have had a contact.
    pub fn touches(&self) -> u64 {
        lock(&self.engine).constraints.as_ref().map_or(0, |constraints| constraints.touches)
    }

    /// The equations beside the particles.
    pub fn system(&self) -> Option<&System> {
        self.constants.system.as_ref()
    }

    /// Where gravity comes from a tree: the RMS relative error of the accelerations on a sample of
    /// particles, and the RMS of those accelerations.
    pub fn tree_error(&self) -> Option<[f64; 2]> {
        let now = self.constants.snapshot(&self.state, self.time(), &|_| f64::NAN, false);
        let forces = &mut lock(&self.engine).dynamics.forces;
        let errors = forces
            .iter_mut()
            .filter_map(|force| self.constants.workers.enter(|| force.sampled_error(&now)));
        errors.max_by(|a, b| a[0].total_cmp(&b[0]))
    }
}
