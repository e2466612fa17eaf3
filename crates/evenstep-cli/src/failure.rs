//! Why a command ends early, and with what exit status.

use evenstep::ErrorKind;

const RUN_FAILED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
const DISTRUSTED: u8 = 3;
const UNMET: u8 = 4;

pub struct Failure {
    pub status: u8,
    /// For standard error. It is empty if the command has already said why.
    pub text: String,
}

impl Failure {
    pub fn input(message: &str, help: &str) -> Failure {
        Failure { status: BAD_INPUT, text: format!("error: {message}\nhelp: {help}") }
    }

    pub fn write(name: &str, error: &std::io::Error) -> Failure {
        evenstep::internal::write_error(name, error).into()
    }

    /// The status is the one that a shell gives a program killed by that signal.
    pub fn interrupted(signal: u8, text: String) -> Failure {
        Failure { status: 128 + signal, text }
    }

    /// Says why at once, and keeps only the status for later.
    pub fn told_now(self) -> Failure {
        crate::terminal::eprint_line(&self.text);
        Failure { text: String::new(), ..self }
    }

    /// For a test in which a requirement fails. Its table has already said which.
    pub fn unmet() -> Failure {
        Failure { status: UNMET, text: String::new() }
    }

    /// For a check whose verdict is not `trusted`, a test in doubt, or such a fit. It has already said why.
    pub fn distrust() -> Failure {
        Failure { status: DISTRUSTED, text: String::new() }
    }
}

impl From<evenstep::Error> for Failure {
    fn from(error: evenstep::Error) -> Failure {
        let status = if error.kind() == ErrorKind::BadInput { BAD_INPUT } else { RUN_FAILED };
        Failure { status, text: format!("error: {error}") }
    }
}
