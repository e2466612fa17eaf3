//! Jacobi coordinates: each body is measured from the centre of mass of those inside its orbit.
//!
//! In them, the kinetic energy is still a sum of squares, and each body nearly follows a Kepler orbit.

use crate::forces::point;
use crate::simd::{LANES, Lanes, Whole};

/// The bodies about a central one, from the innermost.
#[derive(Debug)]
pub struct Hierarchy {
    pub central: usize,
    satellites: Vec<Satellite>,
    /// By satellite, G times the mass that it orbits, with its own. Spare lanes have 0.
    pub mu: Vec<Lanes>,
}

#[derive(Debug)]
struct Satellite {
    id: usize,
    /// As a multiple of the central body's.
    mass: f64,
    /// One over the mass of itself and the bodies inside it, likewise.
    inverse_total: f64,
}

/// Positions, velocities or accelerations, which all transform alike.
#[derive(Debug)]
pub struct JacobiVectors {
    /// Of the centre of mass.
    pub centre: [f64; 3],
    /// By eight satellites, their x, y and z.
    pub satellites: Vec<[Lanes; 3]>,
}

impl JacobiVectors {
    #[inline(always)]
    pub fn copy_from(&mut self, other: &JacobiVectors) {
        self.centre = other.centre;
        self.satellites.copy_from_slice(&other.satellites);
    }

    /// Adds `h` times `rates`.
    #[inline(always)]
    pub fn add<S: Whole>(&mut self, simd: S, h: f64, rates: &JacobiVectors) {
        for (value, rate) in self.centre.iter_mut().zip(rates.centre) {
            *value += h * rate;
        }
        for (values, rates) in self.satellites.iter_mut().zip(&rates.satellites) {
            simd.load3(values).plus(simd.splat(h), simd.load3(rates)).store(values);
        }
    }
}

impl Hierarchy {
    /// A central body that is pinned counts as infinitely heavy, except in its pull. The
    /// `constants` are those of its gravity on each particle.
    pub fn new(
        central: usize,
        is_pinned: bool,
        outwards: &[usize],
        masses: &[f64],
        constants: &[f64],
    ) -> Hierarchy {
        let mut satellites = Vec::new();
        let mut mu = vec![[0.0; LANES]; outwards.len().div_ceil(LANES)];
        let mut inner_mass = masses[central];
        for (&id, mu) in outwards.iter().zip(mu.as_flattened_mut()) {
            let mass = if is_pinned { 0.0 } else { masses[id] };
            inner_mass += mass;
            satellites.push(Satellite {
                id,
                mass: mass / masses[central],
                inverse_total: masses[central] / inner_mass,
            });
            *mu = constants[id] * inner_mass;
        }
        Hierarchy { central, satellites, mu }
    }

    /// `spare` fills the lanes that have no satellite.
    pub fn vectors(&self, spare: f64) -> JacobiVectors {
        JacobiVectors { centre: [0.0; 3], satellites: vec![[[spare; LANES]; 3]; self.mu.len()] }
    }

    #[inline(always)]
    pub fn to_jacobi(&self, inertial: [&[f64]; 3], jacobi: &mut JacobiVectors) {
        let central = point(&inertial, self.central);
        // The first moment of the bodies so far, and their centre of mass, both about the central body.
        let mut moment = [0.0; 3];
        let mut centre = [0.0; 3];
        for (satellites, lanes) in self.satellites.chunks(LANES).zip(&mut jacobi.satellites) {
            for (lane, &Satellite { id, mass, inverse_total }) in (0..LANES).zip(satellites) {
                for axis in 0..3 {
                    let from_central = inertial[axis][id] - central[axis];
                    lanes[axis][lane] = from_central - centre[axis];
                    moment[axis] += mass * from_central;
                    centre[axis] = moment[axis] * inverse_total;
                }
            }
        }
        for axis in 0..3 {
            jacobi.centre[axis] = central[axis] + centre[axis];
        }
    }

    #[inline(always)]
    pub fn to_inertial(&self, jacobi: &JacobiVectors, inertial: [&mut [f64]; 3]) {
        let mut centre = jacobi.centre;
        for (index, &Satellite { id, mass, inverse_total }) in
            self.satellites.iter().enumerate().rev()
        {
            let lanes = &jacobi.satellites[index / LANES];
            for axis in 0..3 {
                let offset = lanes[axis][index % LANES];
                centre[axis] -= (mass * inverse_total) * offset;
                inertial[axis][id] = offset + centre[axis];
            }
        }
        for axis in 0..3 {
            inertial[axis][self.central] = centre[axis];
        }
    }
}
