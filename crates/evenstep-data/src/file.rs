//! A data file, on disk or in memory.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};

use crate::decoding::Encoding;

/// An open file, or bytes in memory that stand for one.
pub trait ReadSeek: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> ReadSeek for T {}

#[derive(Clone, Debug)]
pub struct DataFile {
    /// What messages call it. Its extension tells XYZ, OBJ and JSON from other text.
    pub path: PathBuf,
    /// Where it was found, whatever the working folder has become.
    pub origin: Option<PathBuf>,
    /// The encoding of its text, unless that starts with a byte-order mark.
    pub encoding: Encoding,
    /// Which part of it to read, if it is a workbook. `None` is the first.
    pub sheet: Option<Sheet>,
    storage: Storage,
}

/// A worksheet, as a model names it.
#[derive(Clone, Debug)]
pub enum Sheet {
    Name(String),
    /// From 1.
    Number(usize),
}

#[derive(Clone, Debug)]
enum Storage {
    Disk(PathBuf),
    Memory(Arc<[u8]>),
    Missing,
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

impl DataFile {
    /// The file at this path, which is resolved against the working folder now.
    pub fn on_disk(path: impl AsRef<Path>) -> DataFile {
        DataFile::found_at(path.as_ref().to_owned(), absolute(path.as_ref()))
    }

    /// The file at the absolute path `origin`, which messages call `path`.
    pub fn found_at(path: PathBuf, origin: PathBuf) -> DataFile {
        DataFile { origin: Some(origin.clone()), ..DataFile::at(path, Storage::Disk(origin)) }
    }

    /// A file whose contents are these bytes. With `None`, reading it fails as for a missing file.
    pub fn in_memory(path: PathBuf, bytes: Option<Arc<[u8]>>) -> DataFile {
        DataFile::at(path, bytes.map_or(Storage::Missing, Storage::Memory))
    }

    fn at(path: PathBuf, storage: Storage) -> DataFile {
        DataFile { path, origin: None, encoding: Encoding::default(), sheet: None, storage }
    }

    /// The same file, loaded into memory if it can be read and has at most so many bytes.
    pub fn held_within(self, most_bytes: u64) -> DataFile {
        let is_short = self.open().is_ok_and(|(_, length)| length <= most_bytes);
        match is_short.then(|| self.bytes()) {
            Some(Ok(bytes)) => DataFile { storage: Storage::Memory(bytes), ..self },
            _ => self,
        }
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// In lower case, and that of the packed file if the name ends in `.gz`.
    pub(crate) fn extension(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
        unpacked.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
    }

    /// Opens it, and gives its present length too, since a log may still be growing.
    pub fn open(&self) -> Result<(Box<dyn ReadSeek>, u64)> {
        let unreadable = |error| unreadable(&self.name(), error);
        let path = match &self.storage {
            Storage::Disk(path) => path,
            Storage::Memory(bytes) => {
                return Ok((Box::new(Cursor::new(Arc::clone(bytes))), bytes.len() as u64));
            }
            Storage::Missing => return Err(unreadable(io::ErrorKind::NotFound.into())),
        };
        // Before opening, because opening a pipe waits for its writer.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            let kind = if metadata.is_dir() { "a folder" } else { "a device or a pipe" };
            let message = format!("{} is {kind}", self.name());
            return Err(Error::input(message, "give the path of a saved file"));
        }
        Ok((Box::new(File::open(path).map_err(unreadable)?), metadata.len()))
    }

    /// All of a short file of text.
    pub fn text(&self) -> Result<String> {
        let text = io::read_to_string(self.encoding.decode(&self.bytes()?[..]));
        text.map(crate::normalise).map_err(|error| unreadable(&self.name(), error))
    }

    pub fn bytes(&self) -> Result<Arc<[u8]>> {
        if let Storage::Memory(bytes) = &self.storage {
            return Ok(Arc::clone(bytes));
        }
        let mut bytes = Vec::new();
        let (file, length) = self.open()?;
        let read = file.take(length).read_to_end(&mut bytes);
        read.map(|_| bytes.into()).map_err(|error| unreadable(&self.name(), error))
    }
}

/// The error for a failed read. One that a decoder made of our own [`Error`] is that error again.
pub fn unreadable(name: &str, error: io::Error) -> Error {
    let error = match error.downcast::<Error>() {
        Ok(own) => return own,
        Err(error) => error,
    };
    let help = match error.kind() {
        io::ErrorKind::OutOfMemory => "keep only the rows that are needed",
        io::ErrorKind::PermissionDenied => "check the file's permissions",
        _ => "check the path; one in a model is relative to the model file",
    };
    Error::input(format!("cannot read {name}: {error}"), help).of_system()
}
