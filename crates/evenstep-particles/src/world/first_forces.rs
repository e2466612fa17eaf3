//! Finds the force and the particles at fault when a world's first forces are not finite.

use super::World;
use crate::error::{Error, Part, Result};
use crate::forces::point;
use crate::roster::Members;
use crate::workers::lock;

/// Particles nearer than this, between which a force is not finite, are taken to be its cause.
const NEGLIGIBLE_DISTANCE: f64 = 1e-20;

impl World {
    /// `members` are those of each force. An acceleration alone that is not finite is left to the
    /// steps, since a method need not evaluate it at the start.
    pub(super) fn check_first_forces(&self, members: &[Members]) -> Result<()> {
        let (engine, fixed) = (&mut *lock(&self.engine), &self.fixed);
        let potential = engine.potential(fixed, &self.state, self.time());
        if potential.is_finite() && engine.method.forces().iter().all(|rate| rate.is_finite()) {
            return Ok(());
        }
        let (totals, equations) = (fixed.motion(&self.state), engine.dynamics.equations.as_ref());
        let signal = |signal| fixed.read(signal, &self.state, self.time(), &totals, equations);
        let now = fixed.moment(&self.state, self.time(), &signal, true);
        for (index, (force, members)) in engine.dynamics.forces.iter_mut().zip(members).enumerate()
        {
            let mut accelerations = vec![0.0; 3 * fixed.shape.padded];
            let energy = fixed
                .workers
                .enter(|| force.add(&now, &mut fixed.shape.axes_mut(&mut accelerations)));
            let axes = fixed.shape.axes(&accelerations);
            let culprit = members.ids().find(|&id| point(&axes, id).iter().any(|a| !a.is_finite()));
            let place = |id| point(&now.positions, id);
            let in_force = |error: Error| error.part(Part::Force(index)).key("kind");
            if let Some((id, remedy)) = culprit.zip(force.remedy_for_coincidence())
                && let Some(other) = members.ids().find(|&other| {
                    other != id
                        && fixed.space.square(place(id), place(other)).sqrt() < NEGLIGIBLE_DISTANCE
                })
            {
                let [first, second] = [id, other].map(|id| fixed.roster.describe(id));
                let how = if place(id) == place(other) || !fixed.space.is_periodic() {
                    ""
                } else {
                    " across the periodic box"
                };
                let message = format!(
                    "{first} and {second} coincide{how}, at {:?}, so the force between them is infinite",
                    place(id)
                );
                return Err(in_force(Error::new(message, remedy)));
            }
            // Blocks have not run yet, and the first row will show what they make of it.
            let waits = !fixed.driving.is_empty() && !fixed.needs[index].signals.is_empty();
            if !energy.is_finite() && !waits {
                let whose = culprit
                    .map(|id| format!(", for {} at {:?}", fixed.roster.describe(id), place(id)));
                let message = format!(
                    "this force's energy is {energy} at tick 0{}",
                    whose.unwrap_or_default()
                );
                let help =
                    "check for a division by zero, or a root or logarithm of a negative number";
                return Err(in_force(Error::new(message, help).at_tick(0)));
            }
        }
        Ok(())
    }
}
