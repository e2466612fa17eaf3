//! The line of one particle in an XYZ frame.

use evenstep_diagnostics::{Error, Result, counted};

use super::header::Header;
use crate::number::{self, Bound};
use crate::{ParticleData, atomic_mass, elements};

/// In the unit of time that ASE's momenta imply, Å·√(u/eV). This is `ase.units.fs`.
const FEMTOSECOND: f64 = 0.098_226_947_884_640_63;

pub struct ParticleLine<'a> {
    /// The file's, for messages.
    pub name: &'a str,
    pub line: usize,
    pub words: &'a [&'a str],
    pub header: &'a Header,
}

impl ParticleLine<'_> {
    pub fn add_to(&self, data: &mut ParticleData) -> Result<()> {
        let header = self.header;
        data.positions.push(self.vector(header.position)?);
        if let Some(column) = header.mass {
            data.masses.get_or_insert_default().push(self.mass(column)?);
        }
        if let Some(column) = header.radius {
            data.radii.get_or_insert_default().push(self.number(column, Bound::NotNegative)?);
        }
        if let Some(column) = header.spin {
            data.spins.get_or_insert_default().push(self.vector(column)?);
        }
        if let Some(species) = self.species() {
            data.names.get_or_insert_default().push(species.to_owned());
        }
        match (header.velocity, header.momentum, header.mass) {
            (Some(column), ..) => {
                data.velocities.get_or_insert_default().push(self.velocity(column)?)
            }
            (None, Some(momentum), Some(column)) => {
                let mass = self.mass(column)?;
                let velocity = self.vector(momentum)?.map(|momentum| momentum / mass);
                if !velocity.iter().all(|component| component.is_finite()) {
                    let error =
                        Error::input("the mass is too small for the momentum", "correct it");
                    return Err(self.place(error, column));
                }
                data.velocities.get_or_insert_default().push(velocity);
            }
            (None, Some(column), None) => {
                data.momenta.get_or_insert_default().push(self.vector(column)?);
            }
            (None, None, _) => {}
        }
        Ok(())
    }

    pub fn check_width(&self) -> Result<()> {
        let found = self.words.len();
        let Header { width, is_plain, .. } = self.header;
        if found == *width || (found > *width && *is_plain) {
            return Ok(());
        }
        let fault = if found < *width { "ends too soon" } else { "goes on too long" };
        let help = if *is_plain {
            "write each particle as `species x y z`, with spaces between".to_owned()
        } else {
            format!("`Properties` describes {}, with spaces between", counted(*width, "column"))
        };
        Err(self.place(Error::input(format!("the line {fault}"), help), found.min(*width)))
    }

    /// Whether the velocity and the momentum that start at these columns differ by more than their
    /// printed digits explain. Without a mass or an element, there is no telling.
    pub fn disagrees(&self, velocity: usize, momentum: usize) -> Result<bool> {
        let (mass, printed_mass) = match (self.header.mass, self.species().and_then(atomic_mass)) {
            (Some(column), _) => (self.mass(column)?, self.words[column]),
            (None, Some(mass)) => (mass, ""),
            (None, None) => return Ok(false),
        };
        let velocities = self.vector(velocity)?;
        let momenta = self.vector(momentum)?;
        let disagrees = |axis: usize| {
            let v = velocities[axis];
            let p = momenta[axis];
            let excess = (p - mass * v).abs() - 4.0 * f64::EPSILON * p.abs();
            let rounding = || {
                let velocity_rounding = number::rounding(self.words[velocity + axis], v);
                number::rounding(self.words[momentum + axis], p)
                    + mass * velocity_rounding
                    + (v.abs() + velocity_rounding) * number::rounding(printed_mass, mass)
            };
            excess > 0.0 && excess > rounding()
        };
        Ok((0..3).any(disagrees))
    }

    fn velocity(&self, start: usize) -> Result<[f64; 3]> {
        let given = self.vector(start)?;
        if !self.header.is_per_femtosecond {
            return Ok(given);
        }
        let converted = given.map(|component| component / FEMTOSECOND);
        match converted.iter().all(|component| component.is_finite()) {
            true => Ok(converted),
            false => {
                Err(self.place(Error::input("the velocity is too large", "correct it"), start))
            }
        }
    }

    fn species(&self) -> Option<&str> {
        let from_number = |column: usize| {
            let word = self.words[column];
            word.parse().ok().and_then(elements::symbol).unwrap_or(word)
        };
        let named = self.header.species.map(|column| self.words[column]);
        named.or_else(|| self.header.atomic_number.map(from_number))
    }

    fn mass(&self, column: usize) -> Result<f64> {
        self.number(column, Bound::NotNegative)
    }

    fn vector(&self, start: usize) -> Result<[f64; 3]> {
        let component = |axis| self.number(start + axis, Bound::Any);
        Ok([component(0)?, component(1)?, component(2)?])
    }

    fn number(&self, column: usize, bound: Bound) -> Result<f64> {
        number::read(self.words[column], bound).map_err(|error| self.place(error, column))
    }

    fn place(&self, error: Error, column: usize) -> Error {
        let property = self.header.property_at(column).map(|name| format!(" (`{name}`)"));
        let name = self.name;
        let line = self.line;
        let property = property.unwrap_or_default();
        error.within(&format!("{name}, line {line}, column {}{property}", column + 1))
    }
}
