//! Checkpoints: a simulation's whole state at one tick, from which a run resumes with the same
//! bits.
//!
//! A file is a list of named, versioned sections under one checksum; `docs/formats.md` has the
//! layout. It does not hold the model. It holds the model's fingerprint and the settings, and
//! restoring it is refused unless the simulation has the same.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use evenstep_core::Time;
use evenstep_core::internal::{MAX_STEPS, all_finite};
use evenstep_data::write::Mark;
use evenstep_diagnostics::{Error, Result};
use evenstep_particles::World;
use evenstep_runtime::Saved;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::simulation::{Simulation, canonical};
use crate::timing::fraction;

const MAGIC: &[u8] = b"evenstep checkpoint\n";
/// The version of the container, and of every section but `contacts`.
const VERSION: u32 = 1;
/// Of the section `contacts`.
const CONTACTS_VERSION: u32 = 2;
/// The version of the numerics. It rises with each release that changes any model's bits.
pub const NUMERICS: u32 = 2;
/// The numerics of release 0.1.0, the only one whose checkpoints do not state them. This never
/// rises.
const UNRECORDED_NUMERICS: u32 = 1;

/// What must be the same for a run to go on, and how far it had come. Its field names are part of
/// the file format.
#[derive(Debug, Deserialize, Serialize)]
struct Identity {
    /// The model's fingerprint.
    equations: String,
    method: String,
    dt: String,
    start: String,
    parameters: BTreeMap<String, f64>,
    tick: u64,
    /// The run may go on with other numerics, but then has other bits than one that never stopped.
    numerics: Option<u32>,
}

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
    /// For a model with contacts or rods: what their solvers carry from step to step.
    contacts: Option<Vec<u8>>,
    contacts_version: u32,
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

fn bytes_of(numbers: impl Iterator<Item = f64>) -> Vec<u8> {
    numbers.flat_map(|number| canonical(number).to_le_bytes()).collect()
}

fn numbers_in(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes))
}

fn damaged() -> Error {
    Error::input(
        "the checkpoint is damaged or cut short",
        "use another copy, or run from the start",
    )
}

fn too_new(what: &str) -> Error {
    Error::input(
        format!("the checkpoint has {what}, which this version cannot read"),
        "use a newer Evenstep",
    )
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

/// Whether the checksum at the end is right.
fn is_intact(bytes: &[u8]) -> bool {
    let checked = bytes.split_last_chunk();
    checked.is_some_and(|(contents, checksum)| xxh3_64(contents) == u64::from_le_bytes(*checksum))
}

/// Reads all of a checkpoint, but only the start of another kind of file, which may be large.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == MAGIC { file.read_to_end(&mut bytes) } else { Ok(0) }
    });
    let help = "give a file that `--checkpoint` wrote";
    read.map_err(|error| Error::input(format!("cannot read the checkpoint: {error}"), help))?;
    Ok(bytes)
}

/// Removes the first `N` bytes from `bytes`, and returns them.
fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    *bytes = rest;
    Ok(*first)
}

impl Identity {
    fn of(simulation: &Simulation) -> Identity {
        let model = &simulation.model;
        let values = simulation.parameters.iter().copied();
        Identity {
            equations: simulation.fingerprint(),
            method: simulation.method().name().to_owned(),
            dt: fraction(simulation.dt()),
            start: fraction(simulation.clock().start()),
            parameters: model.parameters().iter().cloned().zip(values).collect(),
            tick: simulation.tick(),
            numerics: Some(NUMERICS),
        }
    }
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
            contacts: simulation
                .particles()
                .and_then(World::memory)
                .map(|numbers| bytes_of(numbers.into_iter())),
            contacts_version: CONTACTS_VERSION,
            work: simulation.particles().and_then(World::work),
            fmus: simulation.instance.save_fmus()?,
            recorded,
        })
    }

    pub fn tick(&self) -> u64 {
        self.identity.tick
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut section = |name: &str, contents: &[u8]| {
            bytes.extend(format!("{name:16}").bytes());
            let version = if name == "contacts" { self.contacts_version } else { VERSION };
            bytes.extend(version.to_le_bytes());
            bytes.extend((contents.len() as u64).to_le_bytes());
            bytes.extend(contents);
        };
        section("run", serde_json::json!(self.identity).to_string().as_bytes());
        section("state", &self.state);
        if let Some(DiagramSections { state, tallies, visits }) = &self.diagram {
            section("loop", state);
            section("tallies", tallies);
            if !visits.is_empty() {
                section("visits", visits);
            }
        }
        if let Some(contacts) = &self.contacts {
            section("contacts", contacts);
        }
        if let Some(work) = self.work {
            section("work", &canonical(work).to_le_bytes());
        }
        self.fmus.iter().for_each(|state| section("fmu", state));
        if let Some(recorded) = &self.recorded {
            section("recorded", serde_json::json!(recorded).to_string().as_bytes());
        }
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Checkpoint> {
        // Check the magic, the checksum and the version.
        let Some(mut rest) = bytes.strip_prefix(MAGIC) else {
            let help = "give a file that a run's `--checkpoint` wrote, and not a sweep's";
            return Err(Error::input("this is not an Evenstep checkpoint, or it is damaged", help));
        };
        let version = u32::from_le_bytes(take(&mut rest)?);
        let (mut rest, _checksum) = rest.split_last_chunk::<8>().ok_or_else(damaged)?;
        if !is_intact(bytes) {
            return Err(damaged());
        }
        if version != VERSION {
            return Err(too_new(&format!("format version {version}")));
        }

        // Read the sections. An unknown one is from a later release.
        let mut identity = None;
        let mut state = None;
        let mut recorded = None;
        let mut diagram_state = None;
        let mut tallies = None;
        let mut visits = Vec::new();
        let mut contacts = None;
        let mut contacts_version = CONTACTS_VERSION;
        let mut work = None;
        let mut fmus = Vec::new();
        while !rest.is_empty() {
            let name = take::<16>(&mut rest)?;
            let version = u32::from_le_bytes(take(&mut rest)?);
            let length = usize::try_from(u64::from_le_bytes(take(&mut rest)?)).ok();
            let contents =
                length.and_then(|length| rest.split_off(..length)).ok_or_else(damaged)?;
            match (name.trim_ascii_end(), version) {
                (b"run", VERSION) => identity = serde_json::from_slice(contents).ok(),
                (b"state", VERSION) => state = Some(contents.to_vec()),
                (b"loop", VERSION) => diagram_state = Some(contents.to_vec()),
                (b"tallies", VERSION) => tallies = Some(contents.to_vec()),
                (b"visits", VERSION) => visits = contents.to_vec(),
                (b"contacts", 1..=CONTACTS_VERSION) => {
                    contacts = Some(contents.to_vec());
                    contacts_version = version;
                }
                (b"work", VERSION) => {
                    work = Some(f64::from_le_bytes(contents.try_into().map_err(|_| damaged())?));
                }
                (b"fmu", VERSION) => fmus.push(contents.to_vec()),
                (b"recorded", VERSION) => {
                    recorded = Some(serde_json::from_slice(contents).map_err(|_| damaged())?);
                }
                (name, _) => {
                    return Err(too_new(&format!(
                        "version {version} of a section `{}`",
                        name.escape_ascii()
                    )));
                }
            }
        }
        let (identity, state) = identity.zip(state).ok_or_else(damaged)?;
        Ok(Checkpoint {
            identity,
            state,
            diagram: diagram_state.zip(tallies).map(|(state, tallies)| DiagramSections {
                state,
                tallies,
                visits,
            }),
            contacts,
            contacts_version,
            work,
            fmus,
            recorded,
        })
    }

    pub fn load(path: &Path) -> Result<Checkpoint> {
        Checkpoint::from_bytes(&read(path)?)
    }

    /// Whether it was written with the model and the settings of `simulation`.
    pub fn is_of(&self, simulation: &Simulation) -> bool {
        self.check_same_run(&Identity::of(simulation)).is_ok()
    }

    pub fn restore(&self, simulation: &mut Simulation) -> Result<()> {
        self.check_same_run(&Identity::of(simulation))?;

        // Check the state before anything changes.
        let values = Vec::from_iter(numbers_in(&self.state));
        let is_valid =
            all_finite(&values) && all_finite(self.work.as_slice()) && self.tick() <= MAX_STEPS;
        let has_each_fmu = self.fmus.len() == simulation.instance.program().fmus.len();
        if !is_valid || !has_each_fmu || self.state.len() != 8 * simulation.state().len() {
            return Err(damaged());
        }

        // Restore the blocks, the contacts and the plant.
        let can_spin =
            |simulation: &Simulation| simulation.particles().and_then(World::spins).is_some();
        let could_spin = can_spin(simulation);
        if !simulation.model.contents.diagram.is_empty() {
            let sections = self.diagram.as_ref().ok_or_else(damaged)?;
            let state = Vec::from_iter(numbers_in(&sections.state)).into();
            let tallies = Vec::from_iter(numbers_in(&sections.tallies)).into();
            let visits = Vec::from_iter(numbers_in(&sections.visits)).into();
            // These go first, since an FMU may refuse what our own checks have passed.
            simulation.instance.restore_fmus(&self.fmus)?;
            simulation.instance.restore(&mut Saved { state, tallies, visits })?;
        }
        if let Some(world) =
            simulation.instance.world_mut().filter(|world| world.memory().is_some())
            && !self.contacts.as_ref().is_some_and(|bytes| {
                match (self.contacts_version, Vec::from_iter(numbers_in(bytes))) {
                    (1, numbers) => world.set_memory_of_version_1(&numbers),
                    (_, numbers) => world.set_memory(&numbers),
                }
            })
        {
            let help = "give each group the `inertia` that it had, or run from the start";
            return Err(Error::input(
                "the checkpoint's contacts and spins do not fit this model",
                help,
            ));
        }
        simulation.instance.set_state(self.tick(), &values);
        let numerics = self.identity.numerics.unwrap_or(UNRECORDED_NUMERICS);
        let was_spread = numerics == 1
            && self.tick() > 0
            && simulation.instance.world_mut().is_some_and(World::spread_fluid_surfaces);
        let of_fluid = was_spread.then(|| "the fluid's particles were moved slightly apart, to suit this release's free surface".to_owned());
        let of_numerics = numerics_note(numerics);
        let of_spin = (could_spin && !can_spin(simulation))
            .then(|| "the checkpoint's particles did not spin, so the run goes on as with `inertia = inf`".to_owned());
        for note in
            [of_numerics, of_fluid, of_spin, self.restore_work(simulation)].into_iter().flatten()
        {
            if !simulation.notes.contains(&note) {
                simulation.notes.push(note);
            }
        }
        simulation.instance.refresh()
    }

    /// Returns a note if the run counts `work`, and the one that wrote the checkpoint did not.
    fn restore_work(&self, simulation: &mut Simulation) -> Option<String> {
        let world = simulation.instance.world_mut().filter(|world| world.work().is_some())?;
        world.set_work(self.work.unwrap_or(0.0));
        (self.work.is_none() && self.tick() > 0).then(|| {
            format!(
                "the run that wrote the checkpoint did not read `work`, so it counts from tick {}",
                self.tick()
            )
        })
    }

    /// Refuses a run with another model, method, step, start or parameter, and names the first
    /// difference.
    fn check_same_run(&self, now: &Identity) -> Result<()> {
        let then = &self.identity;
        if then.equations != now.equations || !then.parameters.keys().eq(now.parameters.keys()) {
            let help =
                "resume with the model and the data files that wrote it, or run from the start";
            return Err(Error::input("the checkpoint is from another model", help));
        }
        let time =
            |text: &String| text.parse::<Time>().map_or(text.clone(), |time| time.to_string());
        let settings = [
            ("method", then.method.clone(), now.method.clone()),
            ("dt", time(&then.dt), time(&now.dt)),
            ("start", time(&then.start), time(&now.start)),
        ];
        let parameters = (then.parameters.iter().zip(now.parameters.values()))
            .map(|((name, then), now)| (name.as_str(), format!("{then:?}"), format!("{now:?}")));
        match settings.into_iter().chain(parameters).find(|(_, then, now)| then != now) {
            Some((name, then, now)) => Err(Error::input(
                format!("the checkpoint has {name} = {then}, but this run has {now}"),
                format!("resume with {name} = {then}, or run from the start"),
            )),
            None => Ok(()),
        }
    }
}

/// What saving a checkpoint at some path would replace.
pub enum ExistingFile {
    /// No file, an empty one, or a checkpoint too damaged to resume from.
    Nothing,
    OtherFile,
    Checkpoint(Box<Checkpoint>),
}

impl ExistingFile {
    /// It fails for a checkpoint that cannot be read here, such as a later release's.
    pub fn of(path: &Path) -> Result<ExistingFile> {
        let bytes = if path.exists() { read(path)? } else { Vec::new() };
        if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(&bytes) {
            return Ok(ExistingFile::OtherFile);
        }
        if !is_intact(&bytes) {
            return Ok(ExistingFile::Nothing);
        }
        Ok(ExistingFile::Checkpoint(Box::new(Checkpoint::from_bytes(&bytes)?)))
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

    /// Likewise, for a model that may have FMUs.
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
