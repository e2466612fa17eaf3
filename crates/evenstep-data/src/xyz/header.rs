//! The second line of an XYZ frame: free text, or the keys of the extended format.

use evenstep_diagnostics::{Error, Result, nearest};

use super::keys::{items, value_of};
use super::lattice::{periodic_axes, periodic_box};
use crate::text::quote;

/// The properties that are read: their spellings, best first, and how many columns each takes.
const PROPERTIES: [(&[&str], usize); 8] = [
    (&["pos", "positions", "position"], 3),
    (&["velo", "vel", "velocities", "velocity"], 3),
    (&["momenta", "momentum"], 3),
    (&["masses", "mass"], 1),
    (&["radius", "radii"], 1),
    (&["omega", "angular_velocity"], 3),
    (&["species", "element", "name", "type"], 1),
    (&["z"], 1),
];

/// Where each property starts among the words of a particle's line.
#[derive(Default)]
pub struct Header {
    pub position: usize,
    pub velocity: Option<usize>,
    /// Whether `velocity` is in Å/fs, and so is not a momentum divided by a mass.
    pub is_per_femtosecond: bool,
    pub momentum: Option<usize>,
    pub mass: Option<usize>,
    pub radius: Option<usize>,
    pub spin: Option<usize>,
    pub species: Option<usize>,
    pub atomic_number: Option<usize>,
    pub width: usize,
    /// Without `Properties`, where lines may go on past `width`.
    pub is_plain: bool,
    pub periodic: Option<[f64; 3]>,
    pub box_fault: Option<Error>,
    /// They do not name the file yet.
    pub notes: Vec<String>,
}

/// One of [`PROPERTIES`] that a frame has.
struct FoundProperty {
    /// That of its spelling, 0 being best.
    rank: usize,
    /// Its first column.
    start: usize,
}

impl Header {
    pub fn parse(comment: &str) -> Result<Header> {
        let value = |key: &str| value_of(comment, key);
        // Free text may well say `lattice=fcc`.
        let properties = value("Properties").filter(|properties| properties.contains(':'));
        let lattice =
            value("Lattice").filter(|cell| properties.is_some() || items(cell).count() > 1);
        let mut header = match properties {
            Some(properties) => Header::with_properties(properties)?,
            None => Header {
                species: Some(0),
                position: 1,
                width: 4,
                is_plain: true,
                ..Header::default()
            },
        };
        let axes = value("pbc").map(periodic_axes);
        if let Some(lattice) = lattice {
            match periodic_box(lattice, axes.unwrap_or(Ok([true; 3]))?) {
                Ok(sides) => header.periodic = sides,
                Err(fault) => header.box_fault = Some(fault),
            }
        } else if axes.is_some_and(|axes| axes.is_ok_and(|axes| axes.contains(&true))) {
            header.notes.push("ignored `pbc`, as there is no `Lattice`".to_owned());
        }
        Ok(header)
    }

    /// The name of the number that is read from `column`.
    pub fn property_at(&self, column: usize) -> Option<&'static str> {
        let starts =
            [Some(self.position), self.velocity, self.momentum, self.mass, self.radius, self.spin];
        PROPERTIES.iter().zip(starts).find_map(|((spellings, size), start)| {
            (column.checked_sub(start?)? < *size).then_some(spellings[0])
        })
    }

    /// Finds the columns from a value such as `species:S:1:pos:R:3`.
    fn with_properties(properties: &str) -> Result<Header> {
        let fault = |message: &str| {
            let help = "it lists name:type:count for each, as in `species:S:1:pos:R:3:velo:R:3`";
            Error::input(format!("`Properties` {message}"), help)
        };
        let mut parts = properties.trim_end_matches(':').split(':');
        // We write `Velo`. When libAtoms saves such a file again it passes that through, and adds
        // the current motion as `velo`, in its own unit.
        let has = |name: &str| properties.split(':').step_by(3).any(|other| other == name);
        let is_resaved_by_libatoms = has("Velo") && has("velo");
        let mut found: [Option<FoundProperty>; PROPERTIES.len()] = Default::default();
        let mut width = 0usize;
        let mut others = Vec::new();
        while let Some(name) = parts.next() {
            let count = parts.nth(1).and_then(|count| count.parse::<u16>().ok());
            let count =
                usize::from(count.ok_or_else(|| fault(&format!("breaks off at {}", quote(name))))?);
            let known = PROPERTIES.iter().zip(&mut found).find_map(|((spellings, size), found)| {
                let rank = spellings.iter().position(|known| known.eq_ignore_ascii_case(name))?;
                Some((rank, *size, found))
            });
            match known {
                _ if is_resaved_by_libatoms && name == "Velo" => {}
                None => others.push(name),
                Some((_, size, _)) if size != count => {
                    return Err(fault(&format!("gives `{name}` a count of {count}, not {size}")));
                }
                Some((rank, _, Some(earlier))) if rank == earlier.rank => {
                    return Err(fault(&format!("has `{name}` twice")));
                }
                Some((rank, _, Some(earlier))) if rank > earlier.rank => {}
                Some((rank, _, found)) => *found = Some(FoundProperty { rank, start: width }),
            }
            width = width.saturating_add(count);
        }
        let starts = found.map(|found| found.map(|property| property.start));
        let [position, velocity, momentum, mass, radius, spin, species, atomic_number] = starts;
        Ok(Header {
            position: position.ok_or_else(|| fault("has no `pos`"))?,
            velocity,
            is_per_femtosecond: is_resaved_by_libatoms,
            momentum,
            mass,
            radius,
            spin,
            species,
            atomic_number,
            width,
            notes: ignored_notes(&others, &starts),
            ..Header::default()
        })
    }
}

/// Notes on the ignored properties that the user may be counting on. Others, such as forces and
/// charges, are usual and get none.
fn ignored_notes(others: &[&str], starts: &[Option<usize>]) -> Vec<String> {
    let absent = PROPERTIES.iter().zip(starts).filter(|(_, start)| start.is_none());
    let misspelt = absent.filter_map(|((spellings, _), _)| {
        let near =
            others.iter().find(|other| nearest(other, spellings.iter().copied()).is_some())?;
        Some(format!("ignored {}; if it is meant as `{}`, rename it", quote(near), spellings[0]))
    });
    let fixed = "ignored `move_mask`; hold particles still with `pinned`";
    misspelt.chain(others.contains(&"move_mask").then(|| fixed.to_owned())).collect()
}
