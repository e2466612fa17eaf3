//! Builds an FMU's shared libraries, with the system's C compiler or with Zig.

use std::ffi::OsString;
use std::path::{self, Path};
use std::process::Command;
use std::{env, fs, io};

use evenstep_diagnostics::{Error, ErrorKind, Result};
use evenstep_fmi::{Platform, System};

const FLAGS: [&str; 5] = ["-std=c99", "-O2", "-shared", "-fvisibility=hidden", "-s"];
/// How many lines of a compiler's complaint an error shows.
const SHOWN_LINES: usize = 12;

/// The commands to try. One that is not installed is passed over.
pub struct Compilers {
    /// For this machine alone. Each is a program, and its first arguments.
    own: Vec<OsString>,
    /// Whether the user named that one, so that it must be there.
    is_own_named: bool,
    zigs: Vec<OsString>,
}

pub struct Job<'a> {
    /// Each file's name and contents.
    pub sources: Vec<(&'a str, &'a [u8])>,
    pub main: String,
    pub output: &'a str,
}

impl Compilers {
    /// `CC` names the system's, and `EVENSTEP_ZIG` names Zig.
    pub fn from_environment() -> Compilers {
        let own = env::var("CC").ok().filter(|command| !command.trim().is_empty());
        let is_own_named = own.is_some();
        let mut own =
            Vec::from_iter(own.as_deref().unwrap_or("cc").split_whitespace().map(OsString::from));
        own[0] = anchored(&own[0]);
        // The second is the command that Python's `ziglang` package installs.
        let usual = || vec!["zig".into(), "python-zig".into()];
        let zigs = env::var_os("EVENSTEP_ZIG").map_or_else(usual, |zig| vec![anchored(&zig)]);
        Compilers { own, is_own_named, zigs }
    }

    /// `None` if none builds for that platform.
    pub(super) fn build(&self, job: &Job, platform: Platform) -> Result<Option<Vec<u8>>> {
        let folder = tempfile::tempdir().map_err(no_room)?;
        for (name, bytes) in &job.sources {
            fs::write(folder.path().join(name), bytes).map_err(no_room)?;
        }
        let own = (platform == Platform::THIS).then(|| {
            let mut command = Command::new(&self.own[0]);
            command
                .args(&self.own[1..])
                .args((platform.system != System::Windows).then_some("-fPIC"));
            command
        });
        for mut command in own.into_iter().chain(self.zigs.iter().map(|zig| zig_for(zig, platform)))
        {
            // The names are relative, so the library does not depend on where it was built.
            command.args(FLAGS).args([&job.main, "-o", job.output]).current_dir(folder.path());
            let program = command.get_program().display().to_string();
            let failure = |message: String| {
                Error::new(
                    ErrorKind::WriteFailed,
                    message,
                    "name another compiler in CC, or Zig in EVENSTEP_ZIG",
                )
            };
            let is_named = self.is_own_named && command.get_program() == self.own[0];
            match command.output() {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !is_named => {}
                Err(error) => return Err(failure(format!("cannot run {program}: {error}"))),
                Ok(output) if output.status.success() => {
                    return fs::read(folder.path().join(job.output)).map(Some).map_err(no_room);
                }
                Ok(output) => {
                    let complaint = String::from_utf8_lossy(&output.stderr);
                    let error = failure(format!("{program} could not build the FMU's library"));
                    return Err(complaint.lines().take(SHOWN_LINES).fold(error, Error::with_code));
                }
            }
        }
        Ok(None)
    }
}

/// A compiler runs in another folder, so a relative path is made absolute. A bare name is left to PATH.
fn anchored(program: &OsString) -> OsString {
    let is_path = Path::new(program).components().count() > 1;
    path::absolute(program).ok().filter(|_| is_path).map_or_else(|| program.clone(), Into::into)
}

/// With no C library, which Zig would otherwise take minutes to build.
fn zig_for(zig: &OsString, Platform { system, processor }: Platform) -> Command {
    let (target, linking): (_, &[&str]) = match system {
        System::Linux => ("linux-gnu", &["-fPIC"]),
        System::Windows => ("windows-gnu", &["-lkernel32"]),
        System::MacOs => ("macos.11.0", &["-Wl,-undefined,dynamic_lookup"]),
    };
    let mut command = Command::new(zig);
    command.args([
        "cc",
        "-target",
        &format!("{processor}-{target}"),
        "-ffreestanding",
        "-nostdlib",
    ]);
    command.args(["-fno-stack-protector"]).args(linking);
    command
}

fn no_room(error: io::Error) -> Error {
    let help = "make room in the folder for temporary files, or name another in TMPDIR";
    Error::new(ErrorKind::WriteFailed, format!("cannot build the FMU's library: {error}"), help)
}
