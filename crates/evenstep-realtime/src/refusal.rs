//! What the user is told when the system will not grant a real-time request.

use std::io;

/// A request that the system did not grant.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    pub remedy: String,
}

impl Refusal {
    /// `on_linux` is the remedy there.
    pub(crate) fn new(request: &str, error: &io::Error, on_linux: &str) -> Refusal {
        let remedy = match error.kind() {
            io::ErrorKind::Unsupported => "this system does not offer it",
            _ if cfg!(target_os = "linux") => on_linux,
            _ => "leave that flag out, or give it another value",
        };
        Refusal { message: format!("{request} was refused: {error}"), remedy: remedy.to_owned() }
    }
}
