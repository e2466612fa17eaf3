//! Steps a simulation and records its rows, a block of ticks at a time.
//!
//! A block is checked for values that are not finite only once it is complete. So a failure may
//! have begun between two rows. To report its first tick, the simulation goes back to the last row
//! that was finite, and steps again with a row at every tick.

use std::time::Instant;

use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::Observe;

use super::equations::{BadValue, Cause};
use super::{Readout, Rows, Simulation, world_of};
use crate::model::failures::{OR_STIFF, explain, not_finite, with_further_causes};

pub struct NewRows {
    /// How many, all before any failure.
    pub rows: usize,
    pub outcome: Result<()>,
}

/// A state at which all that a run records was finite.
#[derive(Debug)]
pub struct FiniteRow {
    tick: u64,
    state: Vec<f64>,
}

impl Simulation {
    /// Takes `count` steps, after which the signals will be read.
    pub(crate) fn step_to_row(&mut self, count: u64) -> Result<()> {
        self.advance(count, Observe::End)
    }

    /// Steps for a few milliseconds at most, not past the tick `goal`, with a row at each multiple
    /// of `every`. Their times may be left out unless `with_times`.
    pub(crate) fn step_block(&mut self, every: u64, goal: u64, with_times: bool) -> NewRows {
        let began = Instant::now();
        let tick = self.tick();
        let first_row = (tick / every + 1).saturating_mul(every);

        // A block that has rows ends on one, so that the next can start from a row that is known to
        // be finite.
        let end = match tick + self.pace.ticks() {
            end if end >= goal => goal,
            end if end >= first_row => end - end % every,
            end => end,
        };
        if self.finite_row.is_none() || tick.is_multiple_of(every) {
            self.keep_finite_row();
        }
        let new = match &mut self.readout {
            Readout::Equations(readout) => {
                let (rows, outcome) =
                    readout.step_block(&mut self.instance, every, end, with_times);
                match readout.first_bad_value(&self.model.contents, rows) {
                    Some(bad) => {
                        let bad_tick = first_row + bad.row as u64 * every;
                        NewRows {
                            rows: bad.row,
                            outcome: Err(self.bad_value_error(&bad, bad_tick)),
                        }
                    }
                    None => NewRows {
                        rows,
                        outcome: outcome
                            .map_err(|failure| explain(&self.model, &self.instance, failure)),
                    },
                }
            }
            Readout::Particles(_) if first_row <= end => {
                let outcome = self.step_to_row(first_row - tick).and_then(|()| self.observe_tick());
                NewRows { rows: usize::from(outcome.is_ok()), outcome }
            }
            Readout::Particles(_) => {
                let observe = if end == goal { Observe::End } else { Observe::Nothing };
                NewRows { rows: 0, outcome: self.advance(end - tick, observe) }
            }
        };
        self.pace.learn(self.instance.tick() - tick, began);
        new
    }

    /// Saves the current state, to go back to after a failure. It does so only for equations with
    /// no diagram, since the work of blocks and inputs cannot be undone.
    fn keep_finite_row(&mut self) {
        if self.model.contents.diagram.is_empty()
            && self.model.contents.scene().is_none()
            && self.settings.probe.is_none()
        {
            let row = self.finite_row.get_or_insert(FiniteRow { tick: 0, state: Vec::new() });
            row.tick = self.instance.tick();
            row.state.clear();
            self.instance.write_state(0, &mut row.state);
        }
    }

    /// After a block or a row has failed: where it can, finds the first tick at which a recorded
    /// signal was not finite, which may lie between two rows, and goes back to the tick before
    /// that.
    pub(crate) fn first_failure(&mut self, error: Error) -> Error {
        let Some(failed_at) = error.tick() else { return error };
        let Some(finite) = self.finite_row.take() else { return error };
        self.instance.set_state(finite.tick, &finite.state);
        let mut outcome = Ok(());
        while outcome.is_ok() && self.tick() < failed_at {
            outcome = self.step_block(1, failed_at, false).outcome;
        }
        let error = outcome.err().unwrap_or(error);
        if let Some((finite, tick)) = self.finite_row.take().zip(error.tick()) {
            self.instance.set_state(finite.tick, &finite.state);
            // These steps have been taken before, so they cannot fail.
            _ = self.step(tick - 1 - finite.tick);
        }
        error
    }

    /// Makes the current tick the only row. It fails if a recorded signal is not finite there.
    pub(crate) fn observe_tick(&mut self) -> Result<()> {
        match &mut self.readout {
            Readout::Equations(readout) => {
                readout.observe_tick(&self.instance, |_| ());
                let bad = readout.first_bad_value(&self.model.contents, 1);
                bad.map_or(Ok(()), |bad| Err(self.bad_value_error(&bad, self.tick())))
            }
            Readout::Particles(readout) => {
                readout.observe_tick(&self.model, world_of(&self.instance))
            }
        }
    }

    /// The first so many rows of the last block.
    pub(crate) fn rows(&mut self, count: usize) -> Rows<'_> {
        match &mut self.readout {
            Readout::Equations(readout) => readout.rows(count, &self.parameters),
            Readout::Particles(readout) => {
                readout.rows(&self.model, world_of(&self.instance), &self.parameters)
            }
        }
    }

    pub(super) fn bad_value_error(&self, bad: &BadValue, tick: u64) -> Error {
        self.bad_value_error_at(bad, tick, self.clock().time_at(tick))
    }

    /// The error for a bad value at the time `t`, in the step to `tick`.
    pub(super) fn bad_value_error_at(&self, bad: &BadValue, tick: u64, t: f64) -> Error {
        let names = &self.model.contents.signals;
        let error = not_finite(&names[bad.signal], bad.value, tick, t, OR_STIFF);
        let error = with_further_causes(&self.model, &self.instance, error);
        match bad.cause {
            Some(Cause { signal, value }) => error.after(&names[signal], value),
            None => error,
        }
    }
}
