//! The bytes of a checkpoint file: a list of named, versioned sections under one checksum.
//! `docs/formats.md` has the layout.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use evenstep_diagnostics::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Checkpoint, ContactsSection, DiagramSections};
use crate::simulation::canonical;

const MAGIC: &[u8] = b"evenstep checkpoint\n";
/// The version of the container, and of every section but `contacts`.
const VERSION: u32 = 1;
/// Of the section `contacts`.
pub(super) const CONTACTS_VERSION: u32 = 2;

impl Checkpoint {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut section = |name: &str, version: u32, contents: &[u8]| {
            bytes.extend(format!("{name:16}").bytes());
            bytes.extend(version.to_le_bytes());
            bytes.extend((contents.len() as u64).to_le_bytes());
            bytes.extend(contents);
        };
        section("run", VERSION, serde_json::json!(self.identity).to_string().as_bytes());
        section("state", VERSION, &self.state);
        if let Some(DiagramSections { state, tallies, visits }) = &self.diagram {
            section("loop", VERSION, state);
            section("tallies", VERSION, tallies);
            if !visits.is_empty() {
                section("visits", VERSION, visits);
            }
        }
        if let Some(contacts) = &self.contacts {
            section("contacts", contacts.version, &contacts.bytes);
        }
        if let Some(work) = self.work {
            section("work", VERSION, &canonical(work).to_le_bytes());
        }
        self.fmus.iter().for_each(|state| section("fmu", VERSION, state));
        if let Some(recorded) = &self.recorded {
            section("recorded", VERSION, serde_json::json!(recorded).to_string().as_bytes());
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
                    contacts = Some(ContactsSection { version, bytes: contents.to_vec() });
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
            work,
            fmus,
            recorded,
        })
    }

    pub fn load(path: &Path) -> Result<Checkpoint> {
        Checkpoint::from_bytes(&read(path)?)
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

pub(super) fn bytes_of(numbers: impl Iterator<Item = f64>) -> Vec<u8> {
    numbers.flat_map(|number| canonical(number).to_le_bytes()).collect()
}

pub(super) fn numbers_in(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes))
}

pub(super) fn damaged() -> Error {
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
