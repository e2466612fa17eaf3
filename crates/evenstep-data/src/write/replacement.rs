//! A file that is replaced whole, or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use evenstep_diagnostics::Result;
use tempfile::{NamedTempFile, TempPath};

use super::paths::hidden_beside;
use super::write_error;

/// The new contents of a file. If it is dropped before it is finished, the file stays as it was.
pub enum Replacement {
    /// A temporary file, and the place to which it will be renamed.
    Beside(NamedTempFile, PathBuf),
    /// A rename would put a file in the place of a pipe or a device.
    InPlace(File),
}

impl Replacement {
    /// Replaces the file with `bytes`.
    pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
        let written = Replacement::new(path)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.finish()));
        written.map_err(|error| write_error(&path.display().to_string(), &error))
    }

    pub(super) fn new(path: &Path) -> io::Result<Replacement> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return File::create(path).map(Replacement::InPlace);
        }
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let file = usual_temporary(&path).or_else(|_| temporary_beside(&path))?;
        if let Some(metadata) = existing {
            // Some file systems have no permissions.
            let _ = file.as_file().set_permissions(metadata.permissions());
        }
        Ok(Replacement::Beside(file, path))
    }

    pub(super) fn finish(self) -> io::Result<()> {
        let Replacement::Beside(file, path) = self else { return Ok(()) };
        file.as_file().sync_all()?;
        // A forked process may still have it open, and would keep the finished file locked.
        let _ = file.as_file().unlock();
        // Unlike `persist`, this also replaces a file that a reader has open on Windows.
        let (_, mut temporary) = file.into_parts();
        fs::rename(&temporary, path)?;
        temporary.disable_cleanup(true);
        Ok(())
    }
}

/// One name for each place, so that what a killed program left is removed by the next. A lock
/// tells that from a file which is still being written.
fn usual_temporary(path: &Path) -> io::Result<NamedTempFile> {
    let usual = hidden_beside(path, "");
    if usual.is_file() {
        File::open(&usual)?.try_lock()?;
        fs::remove_file(&usual)?;
    }
    let file = File::create_new(&usual)?;
    let file = NamedTempFile::from_parts(file, TempPath::try_from_path(usual)?);
    file.as_file().try_lock()?;
    Ok(file)
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Replacement::Beside(file, _) => file.as_file_mut().write(bytes),
            Replacement::InPlace(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An empty file in the folder of `path`, which is removed when it is dropped.
pub fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    tempfile::Builder::new().prefix(".evenstep-").make_in(folder, |path| File::create_new(path))
}
