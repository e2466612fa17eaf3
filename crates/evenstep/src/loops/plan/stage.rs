//! One piece of work in a tick.

use super::{Cadence, Sheet};
use crate::file::Cursor;

/// When in a tick a stage runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// With the inputs.
    First,
    /// After all that it needs.
    InOrder,
    /// Once every signal has its value.
    Last,
}

type Recording<'m> = Box<dyn Fn(&mut Sheet) + 'm>;

pub struct Stage<'m> {
    /// What an error points at, and calls it.
    pub at: Cursor<'m>,
    pub name: String,
    pub turn: Turn,
    pub cadence: Cadence,
    /// Signals, by name.
    pub gives: Vec<String>,
    pub needs: Vec<String>,
    /// Those that it waits for only where that makes no loop.
    pub wishes: Vec<String>,
    /// What takes its place if it is in a loop.
    pub parts: Option<Box<dyn FnOnce() -> Vec<Stage<'m>> + 'm>>,
    /// What it does on the tape, and after that in Rust: a host's number, and the job.
    pub recording: Option<Recording<'m>>,
    pub host: Option<(usize, usize)>,
}

impl<'m> Stage<'m> {
    pub fn new(at: &Cursor<'m>, turn: Turn, cadence: Cadence) -> Stage<'m> {
        Stage {
            at: at.clone(),
            name: at.name().to_owned(),
            turn,
            cadence,
            gives: Vec::new(),
            needs: Vec::new(),
            wishes: Vec::new(),
            parts: None,
            recording: None,
            host: None,
        }
    }

    pub fn recorded(self, recording: impl Fn(&mut Sheet) + 'm) -> Stage<'m> {
        Stage { recording: Some(Box::new(recording)), ..self }
    }

    pub fn hosted(self, host: usize, job: usize) -> Stage<'m> {
        Stage { host: Some((host, job)), ..self }
    }
}
