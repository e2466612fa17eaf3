//! A body's position and velocity, from the elements of its Kepler orbit.

use std::f64::consts::{PI, TAU};

use evenstep_core::maths::{cos, cosh, modulo, sin, sinh};

/// The angles are in radians.
pub struct Elements {
    pub axis: f64,
    pub eccentricity: f64,
    pub inclination: f64,
    pub node: f64,
    pub periapsis: f64,
    pub mean_anomaly: f64,
}

impl Elements {
    /// The position, and the velocity if G times the two masses were 1.
    pub fn motion(&self) -> [[f64; 3]; 2] {
        let Elements { axis, eccentricity: e, mean_anomaly, .. } = *self;
        // Kepler's equation gives the eccentric anomaly, or the hyperbolic one.
        let [cosine, sine] = if e < 1.0 {
            let mean_anomaly = modulo(mean_anomaly + PI, TAU) - PI;
            let anomaly = rising_root(|x| x - e * sin(x) - mean_anomaly, PI);
            [cos(anomaly), sin(anomaly)]
        } else {
            let anomaly = rising_root(|x| e * sinh(x) - x - mean_anomaly, 1000.0);
            [cosh(anomaly), sinh(anomaly)]
        };
        let flattening = ((1.0 - e) * (1.0 + e)).abs().sqrt();
        let speed = axis.abs().sqrt() / (axis * (1.0 - e * cosine));
        let position = [axis * (cosine - e), axis.abs() * flattening * sine];
        let velocity = [-speed * sine, speed * flattening * cosine];
        [position, velocity].map(|in_plane| self.oriented(in_plane))
    }

    /// From the orbit's own plane, in which x points at the periapsis.
    fn oriented(&self, in_plane: [f64; 2]) -> [f64; 3] {
        let turned = |[x, y]: [f64; 2], angle: f64| {
            // Half a turn is exact, so that a retrograde orbit stays in the plane.
            let sine = if angle.abs() == PI { 0.0 } else { sin(angle) };
            [x * cos(angle) - y * sine, x * sine + y * cos(angle)]
        };
        let [along_node, across] = turned(in_plane, self.periapsis);
        let [across, z] = turned([across, 0.0], self.inclination);
        let [x, y] = turned([along_node, across], self.node);
        [x, y, z]
    }
}

/// The root of a rising function between ±`bound`, by bisection.
fn rising_root(function: impl Fn(f64) -> f64, bound: f64) -> f64 {
    let mut low = -bound;
    let mut high = bound;
    loop {
        let middle = 0.5 * (low + high);
        let value = function(middle);
        if value == 0.0 || middle == low || middle == high {
            return middle;
        }
        if value < 0.0 { low = middle } else { high = middle }
    }
}
