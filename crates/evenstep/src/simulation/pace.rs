//! Chooses how many ticks to take between two looks at the wall clock.
//!
//! A run must report progress and notice an interruption every few milliseconds, but a tick may
//! cost nanoseconds or seconds. So the count doubles while a block is quick, and halves when it is
//! slow.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use evenstep_diagnostics::{Error, Result};

const TARGET_INTERVAL: Duration = Duration::from_millis(4);

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The tick that it has reached. A sweep counts the steps of all its members.
    pub tick: u64,
    /// The tick at which it ends.
    pub steps: u64,
}

/// It stops the work by returning `Break`.
pub type ProgressCallback<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + 'a>;

/// The number of ticks in the next block. It affects when a run reads the clock, and never what it
/// computes.
#[derive(Debug, Default)]
pub struct Pace {
    beyond_one: u64,
}

impl Pace {
    /// Takes so many `steps` in blocks, with a report after each. It is an error if that breaks.
    pub(crate) fn take_steps(
        steps: u64,
        mut step: impl FnMut(u64) -> Result<()>,
        on_progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut pace = Pace::default();
        let mut tick = 0;
        loop {
            let began = Instant::now();
            let count = pace.ticks().min(steps - tick);
            step(count)?;
            pace.learn(count, began);
            tick += count;
            if on_progress(Progress { tick, steps }).is_break() {
                return Err(Error::interrupted());
            }
            if tick == steps {
                return Ok(());
            }
        }
    }

    /// How many to take next.
    pub fn ticks(&self) -> u64 {
        1 + self.beyond_one
    }

    /// Adjusts the count, given that `ticks` ticks have been taken since `began`.
    pub fn learn(&mut self, ticks: u64, began: Instant) {
        match began.elapsed() {
            took if took > 2 * TARGET_INTERVAL => self.beyond_one = ticks.saturating_sub(1) / 2,
            took if took < TARGET_INTERVAL => self.beyond_one = self.beyond_one.max(2 * ticks),
            _ => {}
        }
    }
}
