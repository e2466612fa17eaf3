//! The past of a signal that `delay` reads.
//!
//! Each smooth piece of each step leaves a cubic, sampled from the method's own dense output. Before
//! a step, [`History::recall`] finds the *window* of the past that the step will read, and gives the
//! equations a cubic for each smooth part of it. `evenstep_equations::DelaySegment` is their side.
//!
//! A step that is longer than the delay would read its own result. So it is taken in *substeps* that
//! are no longer than the delay, each of which reads only the past (the method of steps).

mod cubic;
mod samples;
mod window;

use std::collections::VecDeque;

use cubic::Cubic;
use evenstep_core::internal::Span;
use evenstep_equations::{DelaySegment, SEGMENTS_PER_STEP};
use samples::locate_break;
pub(crate) use samples::{SAMPLE_NODES, Samples};
use window::{Fitted, Past, Window};

use crate::lane::Lane;
use crate::saved::Saved;
use crate::series::ROOM;

/// A piece shorter than this part of a step is left out.
const SLIVER: f64 = 1e-9;
/// Changes below this part of a signal's size may be rounding, or what Newton's method left.
const NOISE: f64 = 1e-12;
/// The most breaks that are looked for in one piece of a step.
const MAX_BREAKS: usize = 4;
/// The most substeps in a step. A still shorter delay is extrapolated through each of them.
pub const MAX_SUBSTEPS: u64 = 64;

/// How a signal is known between ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Between {
    /// It keeps the value that it has at each tick, as a block's output does.
    Held,
    /// From the method's dense output.
    Followed,
    /// It is taken to be a straight line, since particles have no dense output.
    Straight,
}

#[derive(Clone, Copy, Debug)]
pub struct HistorySpec {
    /// The first cell of a [`Recall`].
    pub recall: usize,
    /// The first cell of the segments that the equations read. Their limits follow.
    pub segments: usize,
    /// Whether the method's order is high enough for a kink to lower it.
    pub minds_kinks: bool,
    pub between: Between,
    /// Whether it is filled from its values at the ticks, and not by the plant's step.
    pub is_sampled: bool,
    /// Whether the plant's rates or events read it. Only then is a step divided for its sake.
    pub drives_plant: bool,
    /// The step of the run that a check judges, of which this run's may be a part.
    pub unrefined_dt: f64,
}

/// What a kernel works out at a tick, for the step after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recall<R> {
    /// The delay's time at the start of that step, and as foreseen for its end.
    pub time_at_start: R,
    pub time_at_end: R,
    /// The signal's value as the step begins; or NaN if that is not known yet.
    pub present: R,
}

impl HistorySpec {
    /// How many substeps a step needs while the delay has this `time`. The finer runs of a check take
    /// as many, or they would all have the same substeps, and agree whatever their error.
    pub fn substep_count(&self, time: f64) -> u64 {
        match self.drives_plant && self.between == Between::Followed {
            true => ((self.unrefined_dt / time - SLIVER).ceil() as u64).clamp(1, MAX_SUBSTEPS),
            false => 1,
        }
    }
}

/// One of the `count` equal parts of a step.
#[derive(Clone, Copy)]
pub(crate) struct Substep {
    pub start: f64,
    pub number: u64,
    pub count: u64,
}

/// A moment at which a delay's time was out of its range.
#[derive(Clone, Copy, Debug)]
pub struct OutOfRange {
    pub t: f64,
    pub time: f64,
    pub longest: f64,
}

impl<R> Recall<R> {
    /// How many cells one takes.
    pub const LENGTH: usize = 3;

    fn from_cells([time_at_start, time_at_end, present]: [R; 3]) -> Recall<R> {
        Recall { time_at_start, time_at_end, present }
    }

    pub fn to_cells(self) -> [R; 3] {
        [self.time_at_start, self.time_at_end, self.present]
    }
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    cubic: Cubic,
    /// That of its join with the piece before.
    roughness: f64,
}

/// Of one signal in one run.
#[derive(Debug)]
pub struct History {
    spec: HistorySpec,
    dt: f64,
    /// How many substeps it needs in the next step.
    substep_count: u64,
    /// The length of the substep that was last recalled.
    substep_dt: f64,
    /// The most that the delay's time may be.
    longest: f64,
    pieces: VecDeque<Piece>,
    /// The largest size that the signal has had at a tick.
    magnitude: f64,
    /// Its value at the last tick.
    last_sample: f64,
    /// The window whose segments the cells hold, if it lies wholly in the past.
    recalled: Option<Window>,
    first_out_of_range: Option<OutOfRange>,
}

impl History {
    /// How many numbers a piece holds.
    pub const PIECE_LENGTH: usize = 7;

    pub(crate) fn new(spec: HistorySpec, dt: f64, longest: f64) -> History {
        History {
            spec,
            dt,
            substep_count: 1,
            substep_dt: dt,
            longest,
            pieces: VecDeque::new(),
            magnitude: 0.0,
            last_sample: 0.0,
            recalled: None,
            first_out_of_range: None,
        }
    }

    /// How many steps it reaches back.
    pub fn steps(&self) -> usize {
        (self.longest / self.dt).ceil() as usize
    }

    /// How many pieces it holds now.
    pub fn piece_count(&self) -> usize {
        self.pieces.len()
    }

    pub fn first_out_of_range(&self) -> Option<OutOfRange> {
        self.first_out_of_range
    }

    /// How many substeps it needs in the step that has been recalled.
    pub(crate) fn substep_count(&self) -> u64 {
        self.substep_count
    }

    /// Whether a piece of a step needs [`History::add_around_breaks`].
    pub(crate) fn has_break(&self, samples: Samples) -> bool {
        samples.have_break(self.noise())
    }

    /// Adds a piece of the step that is being taken.
    pub(crate) fn add(&mut self, span: Span<f64>, samples: Samples) {
        if span.end - span.start > SLIVER * self.substep_dt {
            self.push(samples.to_cubic(span, self.noise()));
        }
    }

    /// Likewise, cut at any breaks. `signal` gives the value at a fraction of the span.
    pub(crate) fn add_around_breaks(
        &mut self,
        span: Span<f64>,
        mut samples: Samples,
        mut signal: impl FnMut(f64) -> f64,
    ) {
        let mut from = 0.0;
        let mut start = span.start;
        for _ in 0..MAX_BREAKS {
            if !self.has_break(samples) {
                break;
            }
            let [before, after] = locate_break(from, self.noise(), &mut signal);
            let end = span.end.min(span.start + after * span.dt);
            self.add(Span { start, end, dt: end - start }, Samples::of(from, before, &mut signal));
            samples = Samples::of(after, 1.0, &mut signal);
            from = after;
            start = end;
        }
        self.add(Span { start, end: span.end, dt: span.end - start }, samples);
    }

    fn push(&mut self, cubic: Cubic) {
        let roughness = self.pieces.back().map_or(0.0, |last| {
            last.cubic.roughness(&cubic, self.substep_dt, self.noise(), self.spec.minds_kinks)
        });
        self.pieces.push_back(Piece { cubic, roughness });
    }

    /// Drops the pieces of a step from `t` that has failed.
    pub(crate) fn forget_from(&mut self, t: f64) {
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.cubic.start < t));
    }

    /// Sets the segments for the step from `now`, or for its first substep. They are NaN if the
    /// delay's time is out of range.
    pub(crate) fn recall(&mut self, now: f64, lane: &mut Lane) {
        let recall = self.read_recall(lane);
        if self.spec.is_sampled {
            self.add_sample(now, recall.present);
        }
        let shortest = recall.time_at_start.min(recall.time_at_end).max(0.0);
        self.substep_count = self.spec.substep_count(shortest);
        self.set_segments(
            Substep { start: now, number: 0, count: self.substep_count },
            recall,
            lane,
        );
    }

    /// Likewise for any substep. Another history may have asked for more of those than this one.
    pub(crate) fn recall_substep(&mut self, substep: Substep, lane: &mut Lane) {
        let mut recall = self.read_recall(lane);
        if substep.number > 0 {
            recall.present = f64::NAN;
        }
        self.set_segments(substep, recall, lane);
    }

    fn read_recall(&self, lane: &Lane) -> Recall<f64> {
        Recall::from_cells(std::array::from_fn(|cell| lane.get(self.spec.recall + cell)))
    }

    /// Takes the signal's value at the tick `now`, which may be given several times, or be NaN.
    fn add_sample(&mut self, now: f64, present: f64) {
        let Some(last) = self.pieces.back().map(|piece| piece.cubic) else { return };
        let is_new_tick = last.end < now - self.dt / 2.0;
        // The piece for the time before the start is at least two steps long, and is never replaced.
        let is_before_start = last.length() > 1.5 * self.dt;
        if is_new_tick || !is_before_start {
            let start = if is_new_tick { last.end } else { last.start };
            let first = if is_new_tick { self.last_sample } else { last.coefficients[0] };
            let moves = self.spec.between == Between::Straight && !present.is_nan();
            let rise = if moves { present - first } else { 0.0 };
            self.forget_from(start);
            self.push(Cubic { start, end: now, coefficients: [first, rise, 0.0, 0.0] });
        }
        self.recalled = None;
    }

    /// The past that a substep reads. `None`, which is noted, if the delay's time is out of range.
    fn find_window(&mut self, substep: Substep, recall: Recall<f64>) -> Option<Window> {
        let Substep { start, number, count } = substep;
        // Within the step, the delay's time is taken to change evenly.
        let change = recall.time_at_end - recall.time_at_start;
        let [at_start, at_end] = [number, number + 1].map(|boundary| match boundary {
            0 => recall.time_at_start,
            _ if boundary == count => recall.time_at_end,
            _ => (recall.time_at_start + change * boundary as f64 / count as f64)
                .clamp(0.0, self.longest),
        });
        let to = start + self.substep_dt - at_end.clamp(0.0, self.longest);
        if (0.0..=self.longest + self.margin(start)).contains(&at_start) && !to.is_nan() {
            return Some(Window { from: start - at_start, to });
        }
        let moment = OutOfRange { t: start, time: at_start, longest: self.longest };
        self.first_out_of_range.get_or_insert(moment);
        None
    }

    fn set_segments(&mut self, substep: Substep, recall: Recall<f64>, lane: &mut Lane) {
        let now = substep.start;
        let newest = self.pieces.back().map_or(0.0, |piece| piece.cubic.coefficients[0]);
        self.magnitude = self.magnitude.max(newest.abs());
        self.substep_dt = self.dt / substep.count as f64;
        if !recall.present.is_nan() {
            self.last_sample = recall.present;
        }

        // A window that lies wholly in the past gives the same segments each time.
        let window = self.find_window(substep, recall);
        let latest = now + self.margin(now);
        let recalled =
            window.filter(|window| window.to.max(window.from + self.substep_dt) <= latest);
        let is_past = recalled.is_some();
        if std::mem::replace(&mut self.recalled, recalled) == recalled && is_past {
            return;
        }

        // Before the start, a signal has its first value. One that needs itself for that has 0.
        let oldest = now - self.longest - 2.0 * self.dt;
        if self.pieces.is_empty() {
            let first = if recall.present.is_nan() { 0.0 } else { recall.present };
            self.push(Cubic::of_function(oldest, now, |_| first));
        }
        while self.pieces.len() > 1 && self.pieces[0].cubic.end < oldest {
            self.pieces.pop_front();
        }

        if !is_past {
            self.push(self.forecast(now, recall.present));
        }
        let past = Past {
            pieces: &self.pieces,
            dt: self.substep_dt,
            margin: self.margin(now),
            noise: self.noise(),
        };
        let Fitted { segments, limits } = window.map_or(Fitted::UNKNOWN, |window| past.fit(window));
        if !is_past {
            self.pieces.pop_back();
        }
        let signals = segments.map(DelaySegment::to_signals);
        lane.write(self.spec.segments, signals.as_flattened());
        lane.write(self.spec.segments + signals.as_flattened().len(), &limits);
    }

    fn noise(&self) -> f64 {
        NOISE * self.magnitude
    }

    /// Times this near to each other, around `t`, differ only by rounding.
    fn margin(&self, t: f64) -> f64 {
        16.0 * f64::EPSILON * (t.abs() + self.longest + self.dt)
    }

    /// The substep that is yet to be taken, for a delay that is shorter than it. The signal goes on as
    /// it was going, from its `present` value. A short piece says too little of how that was.
    fn forecast(&self, now: f64, present: f64) -> Cubic {
        let last = self.pieces[self.pieces.len() - 1].cubic;
        let reached = last.at(last.end);
        let start = if present.is_nan() { reached } else { present };
        let has_trend =
            self.spec.between != Between::Held && last.length() >= self.substep_dt / 8.0;
        Cubic::of_function(now, now + self.substep_dt, |t| match has_trend && t > now {
            true => start + (last.at(t) - reached),
            false => start,
        })
    }

    pub(crate) fn save(&self, saved: &mut Saved) {
        saved.state.put([self.magnitude, self.last_sample]);
        saved.state.put_count(self.pieces.len());
        for &Piece { cubic, roughness } in &self.pieces {
            saved.state.put([cubic.start, cubic.end, roughness]);
            saved.state.put(cubic.coefficients);
        }
    }

    pub(crate) fn restore(&mut self, saved: &mut Saved) -> Option<()> {
        self.recalled = None;
        self.first_out_of_range = None;
        self.pieces.clear();
        self.magnitude = saved.state.take_one()?;
        self.last_sample = saved.state.take_one()?;
        for _ in 0..saved.state.take_count()? {
            let &[start, end, roughness, a, b, c, d] = saved.state.take(History::PIECE_LENGTH)?
            else {
                return None;
            };
            let cubic = Cubic { start, end, coefficients: [a, b, c, d] };
            self.pieces.push_back(Piece { cubic, roughness });
        }
        Some(())
    }

    /// Makes room for a few pieces in each step. Returns how many numbers those add to a [`Saved`].
    pub(crate) fn reserve(&mut self) -> usize {
        let pieces = (SEGMENTS_PER_STEP + self.substep_count as usize) * (self.steps() + 2) + ROOM;
        self.pieces.reserve(pieces);
        pieces * History::PIECE_LENGTH
    }
}
