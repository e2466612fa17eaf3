//! Keeps a file that cannot be made again, under a numbered name.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Returns its new path. A symbolic link stays as it is, and so leads to the next file.
pub fn move_aside(path: &Path) -> io::Result<PathBuf> {
    let path = if path.is_symlink() { fs::canonicalize(path)? } else { path.to_owned() };
    // A rename replaces its target, so the target is an empty file that was made for this.
    let aside = create_numbered_file(&path)?;
    fs::rename(&path, &aside).inspect_err(|_| _ = fs::remove_file(&aside))?;
    Ok(aside)
}

/// Makes the first of `a.1.mcap`, `a.2.mcap` and so on that does not exist, as an empty file.
fn create_numbered_file(path: &Path) -> io::Result<PathBuf> {
    let mut number = 1_u64;
    loop {
        let mut extension = OsString::from(number.to_string());
        if let Some(own) = path.extension() {
            extension.extend([".".as_ref(), own]);
        }
        let numbered = path.with_extension(extension);
        match File::create_new(&numbered) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|_| numbered),
        }
    }
}
