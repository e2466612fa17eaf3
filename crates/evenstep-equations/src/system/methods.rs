//! Which methods can step a system, and at what cost.
//!
//! A splitting method needs positions with their velocities, and some lose their order if a force
//! depends on velocity. Such a pairing is refused before a run starts.

use evenstep_core::Method;
use evenstep_core::internal::Explicit;

use super::System;

/// Why a method cannot step a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodError {
    /// A splitting method, and no position with its velocity.
    NoPositions,
    /// A method that is only for particles.
    NoOrbits,
    /// The method would lose its order, because forces read more than positions and time.
    VelocityDependence,
    TooLargeForNewton,
    /// The formulas that find the timed jumps outgrow the graph's limits.
    TooLargeToCut,
}

impl System {
    pub fn check_method(&self, method: Method) -> Result<(), MethodError> {
        if method.needs_orbits() {
            return Err(MethodError::NoOrbits);
        }
        if method.needs_positions() && self.layout().positions == 0 {
            return Err(MethodError::NoPositions);
        }
        if !method.accepts_velocity_dependence() && !self.layout().separable {
            return Err(MethodError::VelocityDependence);
        }
        Ok(())
    }
}

/// Roughly how many arithmetic operations a step takes, apart from linear solves.
pub fn step_operations(system: &System, method: Method) -> usize {
    // Newton's method costs about as much as this many evaluations of the forces.
    let stages = Explicit::new(method, system.layout(), 0.0).map_or(64, |method| method.stages());
    stages * (system.forces.size() + system.layout().states + 1)
}
