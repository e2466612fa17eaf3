//! An FMU's shared library, loaded from the folder that it was unpacked in.
#![allow(unsafe_code)]

use std::error::Error as _;
use std::ffi::{CString, c_int, c_void};
use std::path::MAIN_SEPARATOR;
use std::thread;

use evenstep_diagnostics::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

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

pub struct Library {
    /// It comes first, so that it is closed before its folder is removed.
    loaded: libloading::Library,
    folder: TempDir,
    pub version: Version,
}

impl Library {
    pub fn load(folder: TempDir, name: &str, version: Version) -> Result<Library> {
        let path = folder.path().join(name);
        // A library that was built with -ffast-math may set the loading thread to flush small numbers to zero.
        let loading = thread::spawn(move || open(&path));
        let loaded = loading.join().expect("loading does not panic").map_err(|error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            let help = "install the libraries that it needs, or export it again for this machine";
            Error::input(format!("cannot load the FMU's library: {cause}"), help)
        })?;
        Ok(Library { loaded, folder, version })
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
        let folder = self.folder.path().join("resources");
        let path = folder.to_string_lossy();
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
