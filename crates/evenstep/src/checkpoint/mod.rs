//! Checkpoints: a simulation's whole state at one tick, from which a run resumes with the same
//! bits.
//!
//! A checkpoint does not hold the model. It holds the model's fingerprint and the settings
//! (`identity`), and `restore` refuses a simulation that has others. `encoding` reads and writes
//! the file.

mod encoding;
mod identity;
mod restore;

pub use encoding::ExistingFile;
use encoding::{CONTACTS_VERSION, bytes_of};
use evenstep_data::write::Mark;
use evenstep_diagnostics::{Error, Result};
use evenstep_particles::World;
use evenstep_runtime::Saved;
use identity::Identity;
use serde::{Deserialize, Serialize};

use crate::simulation::Simulation;

/// The version of the numerics. It rises with each release that changes any model's bits.
pub const NUMERICS: u32 = 2;

/// What had been recorded by the checkpoint's tick.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Recorded {
    /// The first, the least and the greatest energy.
    pub energy: Option<[f64; 3]>,
    /// How far each output file had been written, newest first. Marks from earlier checkpoints
    /// guard files that the run has stopped writing.
    pub outputs: Vec<Mark>,
    pub every: Option<u64>,
    /// The tick at which the run was to end. Release 0.1.0 did not record it.
    pub steps: Option<u64>,
}

#[derive(Debug)]
pub struct Checkpoint {
    identity: Identity,
    state: Vec<u8>,
    /// `None` for a model with no inputs, blocks or metrics.
    diagram: Option<DiagramSections>,
    /// `None` for a model with no contacts or rods.
    contacts: Option<ContactsSection>,
    /// For a model that reads the particles' `work`: its value.
    work: Option<f64>,
    /// The state of each FMU, in a section of its own.
    fmus: Vec<Vec<u8>>,
    pub recorded: Option<Recorded>,
}

/// The saved state of a block diagram.
#[derive(Debug)]
struct DiagramSections {
    /// The section `loop`: the state of the inputs and the blocks.
    state: Vec<u8>,
    /// The section `tallies`: the metrics so far.
    tallies: Vec<u8>,
    /// The section `visits`, which only a model with a settling time has.
    visits: Vec<u8>,
}

/// What the solvers of contacts and rods carry from step to step.
#[derive(Debug)]
struct ContactsSection {
    version: u32,
    bytes: Vec<u8>,
}

/// The refusal to replace the checkpoint `name`, which holds an unfinished run or sweep: `what`.
pub fn unfinished(name: &str, what: &str) -> Error {
    Error::input(
        format!("{name} exists, and holds an unfinished {what}"),
        format!("resume from it with `--resume {name}`, or remove it to start again"),
    )
}

/// What to tell the user who resumes a run's or a sweep's checkpoint, if it is from other numerics.
pub fn numerics_note(numerics: u32) -> Option<String> {
    (numerics != NUMERICS).then(|| {
        format!(
            "the checkpoint was computed with version {numerics} of the numerics, and this release \
             has version {NUMERICS}, so the bits may differ from those of a fresh start"
        )
    })
}

impl Checkpoint {
    /// It fails only for an FMU that cannot save its state.
    pub fn of(simulation: &Simulation, recorded: Option<Recorded>) -> Result<Checkpoint> {
        let diagram = (!simulation.model.contents.diagram.is_empty()).then(|| {
            let mut saved = Saved::default();
            simulation.instance.save(0, &mut saved);
            DiagramSections {
                state: bytes_of(saved.state.all.into_iter()),
                tallies: bytes_of(saved.tallies.all.into_iter()),
                visits: bytes_of(saved.visits.all.into_iter()),
            }
        });
        Ok(Checkpoint {
            identity: Identity::of(simulation),
            state: bytes_of(simulation.state().into_iter()),
            diagram,
            contacts: simulation.particles().and_then(World::memory).map(|numbers| {
                ContactsSection { version: CONTACTS_VERSION, bytes: bytes_of(numbers.into_iter()) }
            }),
            work: simulation.particles().and_then(World::work),
            fmus: simulation.instance.save_fmus()?,
            recorded,
        })
    }

    pub fn tick(&self) -> u64 {
        self.identity.tick
    }

    /// Whether it was written with the model and the settings of `simulation`.
    pub fn is_of(&self, simulation: &Simulation) -> bool {
        self.identity.check_same_run(simulation).is_ok()
    }
}

impl Simulation {
    /// The contents of a checkpoint file for this tick.
    ///
    /// # Panics
    /// If the model has an FMU that cannot save its state. [`Simulation::try_checkpoint`] does not.
    pub fn checkpoint(&self) -> Vec<u8> {
        self.try_checkpoint().unwrap_or_else(|error| panic!("{error}"))
    }

    /// As [`Simulation::checkpoint`], but an FMU that cannot save its state gives an error.
    pub fn try_checkpoint(&self) -> Result<Vec<u8>> {
        Ok(Checkpoint::of(self, None)?.to_bytes())
    }

    /// Goes to the tick of a checkpoint. It is refused, and nothing changes, if it is damaged or
    /// comes from another model, or other data, parameters, step or method. One from a release
    /// with other numerics is accepted, and [`Simulation::notes`] then says so.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        Checkpoint::from_bytes(checkpoint)?.restore(self)
    }
}
