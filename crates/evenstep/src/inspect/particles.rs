//! What `inspect` shows of a file of particles.

use evenstep_data::{DataFile, ParticleData};
use evenstep_diagnostics::{counted, rounded};

use super::text::labelled;

/// `lines` are the keys that name the file.
pub fn describe(file: &DataFile, data: &ParticleData, lines: &[String]) -> String {
    let optional = [
        ("velocities", data.velocities.is_some()),
        ("spins", data.spins.is_some()),
        ("momenta", data.momenta.is_some()),
        ("masses", data.masses.is_some()),
        ("radii", data.radii.is_some()),
        ("names", data.names.is_some()),
    ];
    let given = optional.into_iter().filter_map(|(name, is_given)| is_given.then_some(name));
    let places = if data.orbit_velocities.is_some() { "orbital elements" } else { "positions" };
    let given: Vec<&str> = [places].into_iter().chain(given).collect();
    let extent = |axis: usize| {
        let coordinates = || data.positions.iter().map(|position| position[axis]);
        let least = coordinates().fold(f64::INFINITY, f64::min);
        let greatest = coordinates().fold(f64::NEG_INFINITY, f64::max);
        format!("{} from {} to {}", ["x", "y", "z"][axis], rounded(least, 6), rounded(greatest, 6))
    };
    let mut facts = vec![
        ("file", file.name()),
        ("particles", format!("{}, with {}", data.positions.len(), given.join(", "))),
        ("extent", [0, 1, 2].map(extent).join(", ")),
    ];
    if let Some(sides) = data.periodic {
        facts.push(("box", sides.map(|side| rounded(side, 6)).join(" by ")));
    }
    if !data.faces.is_empty() || !data.lines.is_empty() {
        let mesh =
            format!("{}, {}", counted(data.faces.len(), "face"), counted(data.lines.len(), "line"));
        facts.push(("mesh", mesh));
    }
    let box_notes = data
        .box_note
        .clone()
        .into_iter()
        .chain(data.box_fault.as_ref().map(|fault| fault.message().to_owned()));
    let notes: Vec<String> = data.notes.iter().cloned().chain(box_notes).collect();
    format!("{}\n[[particles]]\n{}\n", labelled(&facts, &notes), lines.join("\n"))
}
