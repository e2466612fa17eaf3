//! What the forces depend on, through signals and equations.

use evenstep_equations::{Source, System};

use crate::error::{Error, Part, Result};
use crate::forces::Needs;
use crate::signal::Signal;

pub struct Dependence {
    /// The signals that the rates read, under any definitions.
    pub read: Vec<Signal>,
    /// How they depend on more than positions and time, if they do.
    pub beyond_positions: Option<String>,
}

/// The signals under one of the equations'; with `None`, under their rates. `inputs` are those of `system`.
fn under(signal: Option<usize>, system: Option<&System>, inputs: &[Signal]) -> Vec<Signal> {
    let sources = system.iter().flat_map(|system| system.sources(signal));
    let kept = sources.filter_map(|source| match source {
        Source::State { is_position: true, .. } => None,
        Source::State { signal, .. } => Some(Signal::Equations(signal)),
        Source::Input(input) => Some(inputs[input]),
    });
    kept.collect()
}

/// The outside signals that `signal` is computed from. No potential reads the total, so this ends.
pub fn outside_under(
    signal: Signal,
    forces: &[Needs],
    system: Option<&System>,
    inputs: &[Signal],
) -> Vec<usize> {
    let read = match signal {
        Signal::Outside(outside) => return vec![outside],
        Signal::Equations(own) => under(Some(own), system, inputs),
        _ if signal.needs_potential() => forces
            .iter()
            .filter(|needs| needs.in_potential)
            .flat_map(|needs| needs.signals.clone())
            .collect(),
        _ => Vec::new(),
    };
    read.into_iter()
        .filter(|&other| other != signal)
        .flat_map(|other| outside_under(other, forces, system, inputs))
        .collect()
}

/// Refuses a potential energy that is part of itself.
pub fn check(forces: &[Needs], system: Option<&System>, inputs: &[Signal]) -> Result<Dependence> {
    let under = |signal| under(signal, system, inputs);
    let mut read = under(None);
    for (index, needs) in forces.iter().enumerate() {
        let first = read.len();
        for &signal in &needs.signals {
            read.extend(if let Signal::Equations(own) = signal {
                under(Some(own))
            } else {
                vec![signal]
            });
        }
        if needs.in_potential && read[first..].iter().any(|signal| signal.needs_potential()) {
            let message = "circular definition: this potential is part of the total that it reads";
            let error = Error::new(message, "write it as an `acceleration`, or read other signals");
            return Err(error.part(Part::Force(index)).key("potential"));
        }
    }
    let describe = |signal: Signal| match signal {
        Signal::Potential | Signal::Coordinate(_, 0..3) | Signal::Outside(_) => None,
        Signal::Equations(own) => system.map(|system| {
            format!("a force depends on `{}`, which is not a position", system.signals()[own])
        }),
        _ => Some("a force depends on the particles' velocities".to_owned()),
    };
    let directly = forces.iter().find_map(|needs| needs.velocities).map(str::to_owned);
    Ok(Dependence {
        beyond_positions: directly.or_else(|| read.iter().copied().find_map(describe)),
        read,
    })
}
