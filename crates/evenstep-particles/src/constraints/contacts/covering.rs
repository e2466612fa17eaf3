//! Keeps the broad phase's lists valid for where the particles may go.

use super::super::Bodies;
use super::Collider;
use super::broad_phase::BoundingSphere;
use crate::error::{Error, Result};
use crate::workers::Workers;

impl Collider {
    /// Beyond a quarter of a period, the nearest image may not be the one that is hit.
    #[inline(always)]
    pub(super) fn check_reach(
        &self,
        bodies: &Bodies,
        id: usize,
        ball: BoundingSphere,
    ) -> Result<()> {
        if bodies.space.periods.iter().any(|&period| period > 0.0 && ball.radius > 0.25 * period)
            && (self.broad_phase.collides(id) || bodies.obstacles.repeats())
        {
            let particle = bodies.roster.describe(id);
            let message =
                format!("{particle} reaches across over a quarter of the periodic box in one step");
            return Err(Error::new(message, "use a smaller step, or a larger box").unsolved());
        }
        Ok(())
    }

    /// Makes the broad phase hold for particles that go so far from where they are.
    pub(super) fn cover(
        &mut self,
        workers: &Workers,
        bodies: &Bodies,
        travels: &[f64],
    ) -> Result<()> {
        if bodies.space.is_periodic() {
            for id in 0..bodies.count() {
                self.check_reach(bodies, id, needed(bodies, travels, id))?;
            }
        }
        self.broad_phase.cover(
            workers,
            bodies,
            #[inline(always)]
            |id| needed(bodies, travels, id),
        );
        Ok(())
    }
}

/// The ball that holds a particle while it goes as far as `travels` says.
#[inline(always)]
fn needed(bodies: &Bodies, travels: &[f64], id: usize) -> BoundingSphere {
    bodies.ball(id, bodies.positions[id], travels.get(id).copied().unwrap_or(0.0))
}
