//! An FMU's zip archive. It may come from anyone, so nothing is unpacked outside a folder of its own,
//! or past a limit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use evenstep_diagnostics::{Error, Result, listed};
use zip::ZipArchive;

use crate::description::{CoSimulation, Description, Version};
use crate::library::{Libraries, Library};
use crate::platform::Platform;

const DESCRIPTION: &str = "modelDescription.xml";
const MAX_DESCRIPTION_BYTES: u64 = 256 << 20;
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const MAX_FILES: usize = 100_000;

type Archive = ZipArchive<Cursor<Arc<[u8]>>>;

pub struct Fmu {
    pub description: Description,
    archive: Archive,
    /// The names of its files, with forward slashes.
    names: Vec<String>,
    libraries: OnceLock<Result<Libraries>>,
    /// For an FMU that allows one instance: whether that exists.
    pub(crate) is_in_use: AtomicBool,
}

impl std::fmt::Debug for Fmu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.description.model_name)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(
        format!("it is no FMU, or is damaged: {cause}"),
        "an FMU is a zip archive; copy or export it again",
    )
}

fn too_large(limit: &str) -> Error {
    Error::input(format!("the FMU holds more than {limit}"), "check that this is the right file")
}

impl Fmu {
    /// It runs none of the FMU's code.
    pub fn open(bytes: Arc<[u8]>) -> Result<Fmu> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        if archive.len() > MAX_FILES {
            return Err(too_large(&format!("{MAX_FILES} files")));
        }
        if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_BYTES.into()) {
            return Err(too_large("4 GiB"));
        }
        let names = archive.file_names().map(|name| Ok(plain_name(&name.map_err(damaged)?)));
        let names = names.collect::<Result<Vec<String>>>()?;
        let index = names.iter().position(|name| name == DESCRIPTION);
        let index = index.ok_or_else(|| damaged(format!("it has no {DESCRIPTION} at its top")))?;
        let xml = archive.by_index(index).map_err(damaged)?;
        if xml.size() > MAX_DESCRIPTION_BYTES {
            return Err(too_large("256 MiB of description"));
        }
        let description = Description::read(BufReader::new(xml.take(MAX_DESCRIPTION_BYTES)))?;
        Ok(Fmu { description, archive, names, libraries: OnceLock::new(), is_in_use: false.into() })
    }

    pub fn co_simulation(&self) -> Result<&CoSimulation> {
        self.description.co_simulation.as_ref().ok_or_else(|| {
            Error::input("the FMU has no solver of its own", "export it for co-simulation")
        })
    }

    /// The folders under `binaries/`.
    pub fn platforms(&self) -> BTreeSet<&str> {
        let inside = self.names.iter().filter_map(|name| name.strip_prefix("binaries/"));
        let parts = inside.filter_map(|name| name.split_once('/'));
        parts.filter(|(_, file)| !file.is_empty()).map(|(folder, _)| folder).collect()
    }

    /// The name in the archive of the library that runs here.
    pub fn own_library(&self) -> Result<&str> {
        let identifier = &self.co_simulation()?.identifier;
        let version = self.description.version;
        // Some FMI 2 tools use FMI 3's folders, which tell the processors apart.
        let wanted = [Version::Three, version].map(|it| Platform::THIS.library(it, identifier));
        let found = wanted.iter().find_map(|wanted| self.names.iter().find(|name| *name == wanted));
        found.map(String::as_str).ok_or_else(|| {
            let here = Platform::THIS.folder(version);
            let platforms = self.platforms();
            let message = if platforms.contains(here.as_str()) {
                format!("the FMU lacks its library {}", wanted[1])
            } else if platforms.is_empty() {
                "the FMU has no binaries".to_owned()
            } else {
                let others = listed(platforms.into_iter().map(str::to_owned));
                format!("the FMU has binaries for {others}, and this machine needs {here}")
            };
            let help = match self.names.iter().any(|name| name.starts_with("sources/")) {
                true => "build one from its sources, as FMPy's `fmpy compile` does".to_owned(),
                false => format!("export it again, for {here}"),
            };
            Error::input(message, help)
        })
    }

    /// A library for one instance. It is unpacked the first time.
    pub(crate) fn take_library(&self) -> Result<Arc<Library>> {
        let load = || {
            let name = self.own_library()?;
            let folder = tempfile::Builder::new().prefix("evenstep-fmu-").tempdir();
            let folder = folder.map_err(no_room)?;
            self.unpack(folder.path())?;
            Ok(Libraries::new(folder, name, self.description.version))
        };
        self.libraries.get_or_init(load).as_ref().map_err(Error::clone)?.take()
    }

    /// A link becomes a plain file, so no later file can be written through it.
    fn unpack(&self, folder: &Path) -> Result<()> {
        let mut archive = self.archive.clone();
        let mut room = MAX_UNPACKED_BYTES;
        for (index, name) in self.names.iter().enumerate() {
            let is_inside = |part: &str| part != ".." && !part.contains(':');
            if name.starts_with('/') || !name.split('/').all(is_inside) {
                let message = format!("the FMU has a file that would land outside it: {name}");
                return Err(Error::input(message, "do not run it; ask its author for another"));
            }
            let path = folder.join(name);
            if name.ends_with('/') || name.is_empty() {
                fs::create_dir_all(&path).map_err(no_room)?;
                continue;
            }
            fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(no_room)?;
            let entry = archive.by_index(index).map_err(damaged)?;
            let mut options = File::options();
            // Some FMUs start programs of their own.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
            let mut file =
                options.write(true).create(true).truncate(true).open(path).map_err(no_room)?;
            // The sizes that the archive states may be false.
            room -=
                io::copy(&mut entry.take(room), &mut file).map_err(|error| match error.kind() {
                    io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => no_room(error),
                    _ => damaged(format!("{name}: {error}")),
                })?;
            if room == 0 {
                return Err(too_large("4 GiB"));
            }
        }
        Ok(())
    }
}

/// Tools on Windows write backslashes, and some start each name with `./`.
fn plain_name(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").to_owned()
}

pub(crate) fn no_room(error: io::Error) -> Error {
    let help = "make room in the folder for temporary files, or name another in TMPDIR";
    Error::input(format!("cannot unpack the FMU: {error}"), help).of_system()
}
