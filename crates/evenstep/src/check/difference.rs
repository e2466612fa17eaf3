//! The largest difference between two runs in one column: the maximum norm of an error.
//!
//! Impacts need care. If one run has an impact a tick before the other, their velocities differ by
//! the whole jump for that tick, however short the step. Such a difference is counted as an error
//! of timing.

use evenstep_core::internal::greatest_distance;

/// Each of the `records` is at least this many times the one before.
const RECORD_RATIO: f64 = 1.2;
const MAX_RECORDS: usize = 256;

/// Follows one number's difference while one run has had an impact, and the other has yet to.
#[derive(Clone, Copy, Debug, Default)]
struct ImpactMismatch {
    /// The difference at the previous tick.
    last: f64,
    /// How long the mismatch has lasted, or 0 if there is none.
    ticks: u64,
    /// The largest difference during it.
    peak: f64,
    /// Whether both runs had an impact in the step in which it began.
    is_mutual: bool,
}

/// A time at which the difference reached a new maximum, and that maximum.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub time: f64,
    pub size: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// The largest difference so far, in the column's own units.
    pub worst: f64,
    /// For a metric, whether only one of the runs has a value. `worst` is then no real size.
    pub is_one_sided: bool,
    /// The most whole steps between an impact in one run and the same one in the other.
    late: u64,
    /// The largest difference that was put down to such timing.
    excused: f64,
    /// The running maximum of the difference.
    pub records: Vec<Record>,
    /// One for each number in a row. It is empty if the model has no impacts.
    jumps: Vec<ImpactMismatch>,
    /// A mismatch that lasts longer is a real difference.
    max_jump_ticks: u64,
    /// How many numbers a row has.
    width: usize,
}

impl Difference {
    pub fn new(width: usize, has_impacts: bool, steps: u64) -> Difference {
        let jumps = vec![ImpactMismatch::default(); if has_impacts { width } else { 0 }];
        Difference { jumps, max_jump_ticks: 2 + steps / 50, width, ..Difference::default() }
    }

    /// Takes in the same rows of both runs. It keeps records only if `times` is not empty. `fired`
    /// says by row in how many of the two runs an event fired, and is empty if none can.
    pub fn add(&mut self, [a, b]: [&[f64]; 2], times: &[f64], fired: &[u8]) {
        let apart = |a: f64, b: f64| (a - b).abs();
        let most = greatest_distance(a, b);

        // Most blocks set no record and hold no mismatch, and need only their maximum.
        let is_record = !times.is_empty() && most > self.next_record_size();
        if self.jumps.is_empty() && !is_record {
            self.worst = self.worst.max(most);
            return;
        }
        if most <= self.worst && self.jumps.iter().all(|jump| jump.ticks == 0) {
            let last = a.iter().zip(b).skip(a.len().saturating_sub(self.width));
            for (jump, (&a, &b)) in self.jumps.iter_mut().zip(last) {
                jump.last = apart(a, b);
            }
            return;
        }

        // Otherwise go row by row.
        for (row, (a, b)) in a.chunks(self.width).zip(b.chunks(self.width)).enumerate() {
            for (index, (&a, &b)) in a.iter().zip(b).enumerate() {
                let counted = self.discount_impact_timing(
                    index,
                    apart(a, b),
                    fired.get(row).copied().unwrap_or(0),
                );
                self.worst = self.worst.max(counted);
            }
            if let Some(&time) = times.get(row)
                && self.worst > self.next_record_size()
            {
                self.records.drain(..usize::from(self.records.len() == MAX_RECORDS));
                self.records.push(Record { time, size: self.worst });
            }
        }
    }

    /// What a difference must exceed to be recorded.
    fn next_record_size(&self) -> f64 {
        self.records.last().map_or(0.0, |last| RECORD_RATIO * last.size)
    }

    /// How much of one number's difference counts as error. One that comes suddenly with an impact,
    /// and goes suddenly with another, does not count.
    fn discount_impact_timing(&mut self, index: usize, difference: f64, fired: u8) -> f64 {
        let Some(jump) = self.jumps.get_mut(index) else { return difference };
        let last = std::mem::replace(&mut jump.last, difference);
        if jump.ticks == 0 {
            if fired == 0 || difference <= self.worst.max(2.0 * last) {
                return difference;
            }
            jump.peak = 0.0;
            jump.is_mutual = fired == 2;
        } else if fired > 0 && difference < 0.5 * last {
            self.late = self.late.max(std::mem::take(&mut jump.ticks) - 1);
            self.excused = self.excused.max(jump.peak);
            return difference;
        }
        jump.ticks += 1;
        jump.peak = jump.peak.max(difference);
        if jump.ticks <= self.max_jump_ticks {
            return 0.0;
        }
        jump.ticks = 0;
        jump.peak
    }

    /// Settles the mismatches that are still open at the end. If a run has failed, the difference
    /// is infinite.
    pub fn finish(&mut self, has_failed: bool) {
        self.worst = if has_failed { f64::INFINITY } else { self.worst };
        for jump in self.jumps.drain(..).filter(|jump| jump.ticks > 0) {
            self.late = self.late.max(jump.ticks - 1);
            self.excused = self.excused.max(jump.peak);
            self.worst = self.worst.max(if jump.is_mutual { jump.peak } else { 0.0 });
        }
    }

    /// The difference as a part of `scale`; or if that is more, the lateness of an impact as a part
    /// of the run.
    pub fn part(&self, scale: f64, steps: u64) -> f64 {
        let part = if self.worst == 0.0 || (scale.is_infinite() && self.worst.is_finite()) {
            0.0
        } else {
            self.worst / scale
        };
        let lateness = (self.late as f64 / steps.max(1) as f64).min(self.excused / scale);
        if part.is_nan() { f64::INFINITY } else { part.max(lateness) }
    }

    /// By how many steps an impact came early or late, if that is the greater [`Difference::part`]; or else 0.
    pub fn mistiming(&self, scale: f64, steps: u64) -> u64 {
        let lateness = self.late as f64 / steps.max(1) as f64;
        if self.part(scale, steps) == lateness { self.late } else { 0 }
    }

    /// The last time at which the difference is known to have been within `level`. `None` if it
    /// always was.
    pub fn within_until(&self, level: f64, start: f64, dt: f64) -> Option<f64> {
        let over = self.records.partition_point(|record| record.size <= level);
        let at_start = Record { time: start, size: 0.0 };
        let Record { time, size } = self.records[..over].last().copied().unwrap_or(at_start);
        // Until the tick before the next record, the difference stayed under `RECORD_RATIO` times
        // this one.
        let next = self.records.get(over).filter(|_| RECORD_RATIO * size <= level);
        (self.worst > level).then(|| next.map_or(time, |next| time.max(next.time - dt)))
    }
}
