//! Standard output, which gets results, and standard error, which gets everything else.

use std::io::{self, Write};

use crate::failure::Failure;

/// Writes a result. A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::write("standard output", &error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn eprint_line(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Whether a person typed this command at a terminal, as opposed to a script having run it there.
pub fn is_typed_at_terminal() -> bool {
    use std::io::{IsTerminal, stderr, stdout};
    stdout().is_terminal() && stderr().is_terminal() && !is_part_of_script()
}

/// An interactive shell makes each command the leader of a process group, and gives that group the
/// terminal. A script's commands stay in the script's group.
#[cfg(unix)]
fn is_part_of_script() -> bool {
    use rustix::process::{getpgrp, getpid};
    let is_own_terminal = rustix::termios::tcgetpgrp(std::io::stderr()).is_ok();
    is_own_terminal && getpgrp() != getpid()
}

#[cfg(not(unix))]
fn is_part_of_script() -> bool {
    false
}

pub fn print_notes(notes: &[String]) {
    notes.iter().for_each(|note| eprint_line(&format!("note: {note}")));
}

/// Writes a result, and a line feed after it.
pub fn print_line(text: &str) -> Result<(), Failure> {
    print(&format!("{text}\n"))
}
