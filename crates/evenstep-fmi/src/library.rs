//! An FMU's shared library, loaded from the folder that it was unpacked in.
#![allow(unsafe_code)]

use std::env::consts::DLL_EXTENSION;
use std::error::Error as _;
use std::ffi::{CString, c_int, c_void};
use std::fs;
use std::path::MAIN_SEPARATOR;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use evenstep_diagnostics::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use crate::archive::no_room;
use crate::description::Version;

/// What the library calls one of its instances.
pub type Handle = *mut c_void;
/// What most of its functions return.
pub type Status = c_int;

pub const WARNING: Status = 1;
pub const DISCARD: Status = 2;
pub const FATAL: Status = 4;

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'_').remove(b'.');

/// Past so many instances at once, they share. Only a batch has that many, and it takes them in turn.
const MAX_COPIES: usize = 256;

/// An unpacked FMU, and the copies of its library that have been loaded.
///
/// Many FMUs keep global variables, whatever they declare: OpenModelica's crash if two threads use them
/// at once. A copy of the file is another library to the loader, with its own globals. So each instance has one.
pub struct Libraries {
    /// They come first, so that they are closed before their folder is removed.
    copies: Mutex<Vec<Arc<Library>>>,
    folder: TempDir,
    original: PathBuf,
    version: Version,
}

impl Libraries {
    /// `name` is that of the library within the `folder`.
    pub fn new(folder: TempDir, name: &str, version: Version) -> Libraries {
        Libraries { copies: Mutex::default(), original: folder.path().join(name), folder, version }
    }

    /// One that no instance is using.
    pub fn take(&self) -> Result<Arc<Library>> {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        let sound = copies.iter().filter(|copy| !copy.is_lost.load(Ordering::Acquire));
        match sound.min_by_key(|copy| Arc::strong_count(copy)) {
            Some(copy) if Arc::strong_count(copy) == 1 || copies.len() >= MAX_COPIES => {
                Ok(Arc::clone(copy))
            }
            _ => {
                let copy = Arc::new(self.load_copy(copies.len())?);
                copies.push(Arc::clone(&copy));
                Ok(copy)
            }
        }
    }

    fn load_copy(&self, number: usize) -> Result<Library> {
        let mut path = self.original.clone();
        if number > 0 {
            path.set_file_name(format!("evenstep-copy-{number}.{DLL_EXTENSION}"));
            fs::copy(&self.original, &path).map_err(no_room)?;
        }
        Library::load(path, self.folder.path().join("resources"), self.version)
    }
}

pub struct Library {
    loaded: libloading::Library,
    resources: PathBuf,
    pub version: Version,
    /// After a fatal error in one instance, the standard forbids calls to any.
    pub is_lost: AtomicBool,
}

impl Library {
    fn load(path: PathBuf, resources: PathBuf, version: Version) -> Result<Library> {
        // A library that was built with -ffast-math may set the loading thread to flush small numbers to zero.
        let loading = thread::spawn(move || open(&path));
        let loaded = loading.join().expect("loading does not panic").map_err(|error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            let help = "install the libraries that it needs, and name any that it expects of its host, such as Python's, in \
                        LD_PRELOAD; or export it again for this machine";
            Error::input(format!("cannot load the FMU's library: {cause}"), help)
        })?;
        Ok(Library { loaded, resources, version, is_lost: false.into() })
    }

    /// The function with this `name` after the version's prefix.
    ///
    /// # Safety
    /// `F` must be the type that the standard gives it, and it must not outlive the library.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        let name = format!("fmi{}{name}", self.version.number());
        // SAFETY: the caller vouches for the type.
        let symbol = unsafe { self.loaded.get::<F>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| {
            Error::input(format!("the FMU's library has no function {name}"), "export it again")
        })
    }

    /// Where its resources are: a URI in FMI 2, and a path in FMI 3.
    pub fn resources(&self) -> CString {
        let path = self.resources.to_string_lossy();
        let place = match self.version {
            Version::Two => {
                let path = path.replace(MAIN_SEPARATOR, "/");
                let path = path.trim_start_matches('/');
                format!("file:///{}", utf8_percent_encode(path, ESCAPED_IN_URI))
            }
            Version::Three => format!("{path}{MAIN_SEPARATOR}"),
        };
        c_text(&place)
    }
}

#[cfg(not(windows))]
fn open(path: &std::path::Path) -> std::result::Result<libloading::Library, libloading::Error> {
    // SAFETY: this runs the FMU's own code, which the user has chosen to trust by running its model.
    unsafe { libloading::Library::new(path) }
}

/// The flag finds the libraries that it needs beside it.
#[cfg(windows)]
fn open(path: &std::path::Path) -> std::result::Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: this runs the FMU's own code, which the user has chosen to trust by running its model.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}

/// Up to any NUL, which is where C would end it.
pub fn c_text(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).expect("it has no NUL")
}
