//! The file that a recording goes to. A recording cannot be made again, so none is ever
//! overwritten.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use evenstep_diagnostics::Result;

use crate::write::{Claim, holds_data, move_aside, write_error};

/// Other commands are kept from it until it is dropped.
pub struct RecordingFile {
    file: File,
    _claim: Claim,
}

impl RecordingFile {
    /// Makes the claimed file empty. If it holds anything, it is first moved from `a.mcap` to
    /// `a.1.mcap` or the next free number, and `on_move` is given that path.
    pub fn create(mut claim: Claim, on_move: impl FnOnce(&Path)) -> Result<RecordingFile> {
        let path = claim.path().to_owned();
        let failure = |error| write_error(&path.display().to_string(), &error);
        if holds_data(&path) {
            on_move(&move_aside(&path).map_err(failure)?);
        }
        // Appending destroys nothing, even if a program that takes no claim has just made the file.
        let file = File::options().append(true).create(true).open(&path).map_err(failure)?;
        // Many may write to one device, such as `/dev/null`.
        if path.is_file() {
            claim.move_to(&file)?;
        }
        Ok(RecordingFile { file, _claim: claim })
    }
}

impl Write for RecordingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::sync::Barrier;
    use std::thread;

    use tempfile::TempDir;

    use super::*;

    fn record(path: &Path, text: &str) -> Result<RecordingFile> {
        let mut file = RecordingFile::create(Claim::take(path)?, |_| {})?;
        file.write_all(text.as_bytes()).unwrap();
        Ok(file)
    }

    /// As `name=contents`, in order.
    fn listing(folder: &TempDir) -> String {
        let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap());
        let sorted = BTreeMap::from_iter(files.map(|file| (file.file_name(), file.path())));
        let entries = sorted.iter().map(|(name, path)| {
            format!("{}={}", name.display(), fs::read_to_string(path).unwrap_or_default())
        });
        Vec::from_iter(entries).join(" ")
    }

    #[test]
    fn each_earlier_recording_takes_the_first_free_number_and_an_empty_file_is_reused() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("v1.5.2.mcap"), "").unwrap();
        for text in ["", "first", "second", "third"] {
            record(&folder.path().join("v1.5.mcap"), text).unwrap();
        }
        let expected = "v1.5.1.mcap=first v1.5.2.mcap= v1.5.3.mcap=second v1.5.mcap=third";
        assert_eq!(listing(&folder), expected);
    }

    #[test]
    fn of_writers_that_start_together_exactly_one_writes() {
        const WRITERS: usize = 4;
        for _ in 0..100 {
            let folder = TempDir::new().unwrap();
            let path = folder.path().join("a.mcap");
            fs::write(&path, "old").unwrap();
            let barrier = Barrier::new(WRITERS);
            thread::scope(|scope| {
                for _ in 0..WRITERS {
                    scope.spawn(|| {
                        barrier.wait();
                        let _file = record(&path, "new");
                        barrier.wait();
                    });
                }
            });
            assert_eq!(listing(&folder), "a.1.mcap=old a.mcap=new");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_leads_to_the_new_recording_and_a_dangling_one_keeps_its_name() {
        use std::os::unix::fs::symlink;

        let folder = TempDir::new().unwrap();
        let link = folder.path().join("latest.mcap");
        symlink("a.mcap", &link).unwrap();
        symlink("nowhere", folder.path().join("a.1.mcap")).unwrap();
        for text in ["first", "second"] {
            record(&link, text).unwrap();
        }
        assert_eq!(listing(&folder), "a.1.mcap= a.2.mcap=first a.mcap=second latest.mcap=second");
    }

    #[cfg(unix)]
    #[test]
    fn a_device_is_shared() {
        let _first = record("/dev/null".as_ref(), "first").unwrap();
        record("/dev/null".as_ref(), "second").unwrap();
    }
}
