//! Keeps a bouncing state on its side of a boundary, and holds it there once bounces accumulate.

use super::memory::Rest;
use super::stepper::{AFTER, BEFORE, CUT, Stepper, TRIAL};
use crate::engine::Halt;

/// A flight is not taken if it would be shorter than this part of the step,
const SHORTEST_FLIGHT: f64 = 1.0 / 1_048_576.0;
/// or lower than this many rounding errors of the gap,
const LOWEST_FLIGHT: f64 = 1024.0;
/// or if this many came before it in the step: when they lose speed, and when they do not.
const MAX_FADING_BOUNCES: usize = 64;
const MAX_BOUNCES: usize = 1024;
/// A bounce that keeps this much of its speed loses none but to rounding.
const ELASTIC: f64 = 1.0 - 1e-9;
/// Where the terms of a gap's slope are this much larger than their sum, the contact itself moves.
const SLIDING: f64 = 4.0;

#[derive(Clone, Copy)]
struct Contact {
    /// The gap's second derivative by time, if nothing is held.
    bend: f64,
    rounding: f64,
    /// The gap's slope, if none of its terms cancelled.
    motion: f64,
}

impl Stepper {
    fn contact(&mut self, point: usize, boundary: usize) -> Contact {
        let ((formulas, values), at) = (&mut self.contacts, &self.points[point]);
        formulas.evaluate(self.run, &at.given, at.t, values);
        let [bend, bound, motion] = [0, 1, 2].map(|part| values[3 * boundary + part]);
        Contact {
            bend,
            rounding: if bound.is_finite() { f64::EPSILON * bound } else { 0.0 },
            motion,
        }
    }

    /// Looks at each barrier that was crossed at the cut, and whose event has fired.
    pub(super) fn rebound(&mut self) -> Result<(), Halt> {
        for event in 0..self.memories.len() {
            for index in 0..self.events.all[event].barriers.len() {
                let barrier = self.events.all[event].barriers[index];
                if self.activities[event].fired_at_cut
                    && self.points[BEFORE].holds(barrier) != self.points[AFTER].holds(barrier)
                    && self.is_sound(CUT)
                {
                    self.rebound_from(event, barrier)?;
                }
            }
        }
        Ok(())
    }

    fn rebound_from(&mut self, event: usize, barrier: usize) -> Result<(), Halt> {
        let [arriving, leaving] = [AFTER, CUT].map(|point| self.points[point].reading(barrier));
        let Contact { bend, rounding, motion } = self.contact(CUT, barrier);
        if leaving.gap != arriving.gap && leaving.gap.abs() > 4.0 * rounding {
            return Ok(());
        }
        if leaving.truth == arriving.truth && leaving.slope * arriving.slope <= 0.0 {
            self.step_back(barrier);
        }
        let outwards = -arriving.side();
        let (speed, pull) = (outwards * leaving.slope, -outwards * bend);
        let bounces = self.activities[event].firings;
        let accumulates = if speed < 0.0 {
            // It was put back on the boundary, and is still heading across.
            self.points[CUT].reading(barrier).truth != arriving.truth
        } else {
            // A flight lasts 2·speed/pull, and rises speed²/(2·pull).
            let is_fading = speed < ELASTIC * arriving.slope.abs();
            pull > 0.0
                && (2.0 * speed <= pull * SHORTEST_FLIGHT * self.span.dt
                    || speed * speed <= 2.0 * pull * LOWEST_FLIGHT * rounding
                    || bounces >= if is_fading { MAX_FADING_BOUNCES } else { MAX_BOUNCES })
        };
        if accumulates && self.come_to_rest(event, barrier) && motion > SLIDING * speed.abs() {
            return Err(Halt::Sliding(event));
        }
        Ok(())
    }

    /// An event fires just past its boundary. One that turns the state back must leave it just
    /// short, or a tick could show a ball under the floor.
    fn step_back(&mut self, barrier: usize) {
        for &place in &self.events.boundaries.reads[barrier] {
            if self.points[CUT].given[place] == self.points[AFTER].given[place] {
                self.points[CUT].given[place] = self.points[BEFORE].given[place];
            }
        }
        self.read(CUT);
    }

    /// Nothing changes unless crossing the barrier again would fire the event again.
    fn come_to_rest(&mut self, event: usize, barrier: usize) -> bool {
        self.copy(CUT, TRIAL);
        for &velocity in &self.events.all[event].stopped {
            self.points[TRIAL].given[velocity] = 0.0;
        }
        self.read(TRIAL);
        let rests = self.would_hold(event, TRIAL, barrier, self.points[AFTER].holds(barrier));
        if rests {
            self.copy(TRIAL, CUT);
            let gap = self.points[CUT].reading(barrier).gap;
            self.memories[event].rest = Some(Rest { boundary: barrier, gap });
        }
        rests
    }

    /// Whether an event rests, and at this point no longer should.
    pub(super) fn lets_go(&mut self, event: usize, point: usize) -> bool {
        let Some(Rest { boundary, gap }) = self.memories[event].rest else { return false };
        let (at, stopped) = (&self.points[point], &self.events.all[event].stopped);
        let reading = at.reading(boundary);
        if reading.gap != gap || stopped.iter().any(|&velocity| at.given[velocity] != 0.0) {
            return true;
        }
        let trend =
            if reading.slope == 0.0 { self.contact(point, boundary).bend } else { reading.slope };
        // With no force either way, the rest goes on.
        let presses = (trend <= 0.0 && self.would_hold(event, point, boundary, true))
            || (trend >= 0.0 && self.would_hold(event, point, boundary, false));
        !presses
    }

    /// An event's condition a moment later, if one comparison then gives `holds`. Others that are
    /// exactly on their boundaries go the way they are heading, as `h' < 0` does at rest.
    fn would_hold(&mut self, event: usize, point: usize, barrier: usize, holds: bool) -> bool {
        let at = &self.points[point];
        self.events.decide(&mut self.gates, |boundary| match at.reading(boundary) {
            _ if boundary == barrier => holds,
            reading if reading.gap == 0.0 && reading.slope != 0.0 => reading.slope < 0.0,
            _ => at.holds(boundary),
        });
        self.gates[self.events.all[event].gate]
    }
}
