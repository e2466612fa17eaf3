//! The command as its users meet it.

mod commands;
mod concurrent;
mod data_files;
mod design;
mod exporting;
mod faults;
mod fixtures;
mod gallery;
#[cfg(unix)]
mod live;
mod logs;
mod manual;
mod mechanics;
mod reports;
mod requirements;
mod resuming;
mod steps;
mod sweeps;
#[cfg(target_os = "linux")]
mod tuning;
mod tutorial;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_evenstep");

/// An empty folder, but for `spring.toml`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.stdout("new");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The name and contents of every file, hidden ones included.
    fn contents(&self) -> BTreeMap<OsString, Vec<u8>> {
        let files = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn stdout(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, words: &str) {
        assert_failed(&self.command(line).output().unwrap(), status, words);
    }

    /// It must be refused as bad input, with no file changed, added or removed.
    #[track_caller]
    fn refuses(&self, line: &str, words: &str) {
        let before = self.contents();
        self.fails(line, 2, words);
        assert!(self.contents() == before, "{line} changed the folder");
    }
}

#[track_caller]
fn assert_failed(output: &Output, status: i32, words: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{said}");
    assert!(said.contains(words), "{said}\nshould say: {words}");
}

fn csv_rows(text: &str) -> Vec<Vec<f64>> {
    assert!(text.ends_with('\n'));
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(1).map(row).collect()
}

fn json_rows(text: &str) -> Vec<Vec<f64>> {
    serde_json::from_value(serde_json::from_str::<Value>(text).unwrap()["rows"].take()).unwrap()
}
