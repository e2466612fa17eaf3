//! The straight lines between an input's samples.

use std::sync::Arc;

use evenstep_control::History;
use evenstep_core::internal::remainder;
use evenstep_data::{Log, LogCursor, Order};
use evenstep_diagnostics::Result;
use evenstep_equations::Segment;

use super::arrivals::cursor_at;
use super::spec::InputSettings;
use crate::saved::Numbers;
use crate::series::ROOM;
use crate::timeline::{FAR, Stamp, TICK, Timeline, snapped, stamp_of, tick_before};

/// A signal with more rows than this missing at once reads for itself, so that no others pile up while
/// it looks for its next sample.
const LONG_GAP: u64 = 10_000;

/// One signal.
#[derive(Debug)]
struct Polyline {
    /// The samples that the present step needs, and any later ones that have come.
    history: History<Stamp>,
    /// The whole turn, if it is an angle.
    turn: Option<f64>,
    /// The value before the first sample.
    before: f64,
    /// For a signal that is read ahead and has a `timeout`.
    silences: Option<Silences>,
}

/// Where a log has no sample for longer than the timeout, its signal holds for that long, and then
/// has its safe value until the next sample.
#[derive(Debug)]
struct Silences {
    timeout: Stamp,
    safe: f64,
    /// How many have been read, and when the latest of them starts.
    count: usize,
    latest_start: Stamp,
}

/// Reads some signals of a log ahead of their stamps.
#[derive(Debug)]
struct Lookahead {
    cursor: LogCursor,
    signals: Vec<LoggedSignal>,
}

#[derive(Clone, Copy, Debug)]
struct LoggedSignal {
    number: usize,
    last_stamp: Stamp,
}

#[derive(Debug)]
pub struct Lines {
    signals: Vec<Polyline>,
    lag: Stamp,
    timeline: Timeline,
    /// The log that it reads for itself.
    log: Option<Arc<Log>>,
    lookaheads: Vec<Lookahead>,
}

fn empty_history() -> History<Stamp> {
    History::new(4).expect("four samples fit in memory")
}

impl Polyline {
    /// Says whether the sample is of any use from `needed` on.
    fn push(&mut self, stamp: Stamp, value: f64, needed: Stamp) -> bool {
        let oldest = self.history.samples().next();
        let is_stale = oldest.is_some_and(|(oldest, _)| stamp < oldest && oldest <= needed);
        self.history.make_room();
        self.history.push(stamp, value);
        self.history.forget_before(needed);
        value.is_nan() || !is_stale
    }

    /// Takes the next sample of a log that is read ahead.
    fn read(&mut self, stamp: Stamp, value: f64, needed: Stamp) {
        if self.silences.is_some() && !value.is_nan() {
            self.fall_silent_until(stamp, needed);
        }
        self.push(stamp, value, needed);
    }

    /// Adds the corners of a silence, if the signal times out before its `next` sample.
    fn fall_silent_until(&mut self, next: Stamp, needed: Stamp) {
        let Some(silences) = &mut self.silences else { return };
        let (last_stamp, last_value) =
            self.history.samples().next_back().unwrap_or((0, self.before));
        let start = snapped(last_stamp + silences.timeout);
        if start < next {
            silences.count += 1;
            silences.latest_start = start;
            let safe = silences.safe;
            for (stamp, value) in [(start, last_value), (start, safe), (next, safe)] {
                self.push(stamp, value, needed);
            }
        }
    }

    fn newest(&self) -> Option<Stamp> {
        self.history.samples().next_back().map(|(stamp, _)| stamp)
    }

    fn ends_before(&self, stamp: Stamp) -> bool {
        self.newest().is_none_or(|newest| newest < stamp)
    }

    fn stamps_after(&self, from: Stamp) -> impl Iterator<Item = Stamp> {
        self.history.samples().map(|(stamp, _)| stamp).skip_while(move |&stamp| stamp <= from)
    }
}

impl Lines {
    /// With `ahead`, it reads that log for itself. Else it is given samples as they arrive.
    pub fn new(
        settings: &InputSettings,
        turns: &[Option<f64>],
        ahead: Option<&Arc<Log>>,
    ) -> Result<Lines> {
        let timeout = settings.timeout.as_ref().filter(|_| ahead.is_some());
        let polyline = |signal: usize| Polyline {
            history: empty_history(),
            turn: turns[signal],
            before: settings.before[signal],
            silences: timeout.map(|timeout| Silences {
                timeout: timeout.length,
                safe: timeout.safe[signal],
                count: 0,
                latest_start: -FAR,
            }),
        };
        let mut lookaheads = Vec::new();
        if let Some(log) = ahead {
            let logged = |number: usize| LoggedSignal {
                number,
                last_stamp: settings.timeline.of_logged(log.channels[number].last_stamp),
            };
            let is_sparse =
                |signal: &LoggedSignal| log.channels[signal.number].most_rows_missing > LONG_GAP;
            let (sparse, dense): (Vec<_>, Vec<_>) =
                (0..log.channels.len()).map(logged).partition(is_sparse);
            let groups = sparse.into_iter().map(|signal| vec![signal]).chain([dense]);
            for signals in groups.filter(|signals| !signals.is_empty()) {
                lookaheads.push(Lookahead { cursor: LogCursor::new(log, Order::Stamp)?, signals });
            }
        }
        Ok(Lines {
            signals: (0..turns.len()).map(polyline).collect(),
            lag: settings.lag,
            timeline: settings.timeline,
            log: ahead.cloned(),
            lookaheads,
        })
    }

    /// The stamp that the signals show at `tick`.
    fn shown_at(&self, tick: u64) -> Stamp {
        stamp_of(tick) - self.lag
    }

    /// Takes a sample that arrives at `tick`. Says whether none of its values came too late.
    pub fn receive(&mut self, tick: u64, stamp: Stamp, values: &[f64]) -> bool {
        if self.log.is_some() {
            return true;
        }
        let needed = self.shown_at(tick);
        let signals = self.signals.iter_mut().zip(values);
        signals.fold(true, |all, (signal, &value)| all & signal.push(stamp, value, needed))
    }

    pub fn newest(&self, signal: usize) -> Option<Stamp> {
        self.signals[signal].newest()
    }

    /// Reads the samples that the step from `tick` needs, and forgets those that it has passed.
    pub fn move_to(&mut self, tick: u64) -> Result<()> {
        let from = self.shown_at(tick);
        let to = from + TICK;
        for Lookahead { cursor, signals } in &mut self.lookaheads {
            // Read while some signal lacks a sample, and has one to come.
            loop {
                let lacking =
                    signals.iter().filter(|signal| self.signals[signal.number].ends_before(to));
                let Some(last) = lacking.map(|signal| signal.last_stamp).max() else { break };
                let Some(row) = cursor.peek() else { break };
                let stamp = self.timeline.of_logged(row.stamp);
                if stamp > last {
                    break;
                }
                for &LoggedSignal { number, .. } in &*signals {
                    self.signals[number].read(stamp, row.values[number], from);
                }
                cursor.advance()?;
            }

            // A signal that still lacks a sample has had its last.
            for logged in &*signals {
                let signal = &mut self.signals[logged.number];
                if signal.ends_before(to) {
                    signal.fall_silent_until(FAR, from);
                }
            }
        }
        self.signals.iter_mut().for_each(|signal| signal.history.forget_before(from));
        Ok(())
    }

    /// The first tick after `tick` at which it must move: that which begins the step with the next
    /// sample in it, or else that which ends this step.
    pub fn next_tick(&self, tick: u64) -> u64 {
        let from = self.shown_at(tick);
        let next_sample =
            self.signals.iter().filter_map(|signal| signal.stamps_after(from).next()).min();
        next_sample.map_or(u64::MAX, |stamp| tick_before(stamp + self.lag).max(tick + 1))
    }

    /// The segment that a signal is on just after `tick`.
    pub fn segment(&self, signal: usize, tick: u64) -> Segment {
        self.segment_from(signal, self.shown_at(tick))
    }

    /// Those that it is on through the step from `tick`.
    pub fn segments(&self, signal: usize, tick: u64) -> impl Iterator<Item = Segment> {
        let later = self
            .corners(signal, tick)
            .map(move |corner| self.segment_from(signal, corner - self.lag));
        [self.segment(signal, tick)].into_iter().chain(later)
    }

    fn segment_from(&self, signal: usize, stamp: Stamp) -> Segment {
        let Polyline { history, turn, before, .. } = &self.signals[signal];
        let [Some((from, value)), next] = history.neighbours(stamp) else {
            return Segment { start: 0.0, value: *before, slope: 0.0 };
        };
        let slope = next.map_or(0.0, |(to, end)| {
            // An angle turns the shorter way.
            let change = turn.map_or(end - value, |turn| remainder(end - value, turn));
            change / self.timeline.duration(to - from)
        });
        Segment { start: self.timeline.time(from + self.lag), value, slope }
    }

    /// Whether a signal keeps one value through the step from `tick`, as a logged command mostly does.
    pub fn is_level(&self, signal: usize, tick: u64) -> bool {
        let Polyline { history, before, .. } = &self.signals[signal];
        let from = self.shown_at(tick);
        let level = history.held(from).unwrap_or(*before);
        for (stamp, value) in history.samples().skip_while(|&(stamp, _)| stamp <= from) {
            if value.to_bits() != level.to_bits() {
                return false;
            }
            if stamp >= from + TICK {
                break;
            }
        }
        true
    }

    /// When a signal passes a sample, inside the step from `tick`.
    pub fn corners(&self, signal: usize, tick: u64) -> impl Iterator<Item = Stamp> {
        let from = self.shown_at(tick);
        let inside =
            self.signals[signal].stamps_after(from).take_while(move |&stamp| stamp < from + TICK);
        inside.map(|stamp| stamp + self.lag)
    }

    /// The most times that one of its signals has timed out by `tick`.
    pub fn timeouts(&self, tick: u64) -> usize {
        let is_ahead =
            |silences: &Silences| silences.count > 0 && silences.latest_start > self.shown_at(tick);
        let silences = self.signals.iter().flat_map(|signal| &signal.silences);
        silences.map(|silences| silences.count - usize::from(is_ahead(silences))).max().unwrap_or(0)
    }

    /// Makes room for samples. Returns the most numbers that this can add to a checkpoint.
    pub fn reserve(&mut self) -> usize {
        self.signals.iter_mut().for_each(|signal| signal.history.reserve(ROOM));
        3 * ROOM * self.signals.len()
    }

    pub fn save(&self, saved: &mut Numbers) {
        for signal in &self.signals {
            saved.put_count(signal.history.samples().len());
            for (stamp, value) in signal.history.samples() {
                saved.put_stamp(stamp);
                saved.put([value]);
            }
            if let Some(silences) = &signal.silences {
                saved.put_count(silences.count);
                saved.put_stamp(silences.latest_start);
            }
        }
        for lookahead in &self.lookaheads {
            saved.put_count(lookahead.cursor.position() as usize);
        }
    }

    pub fn restore(&mut self, saved: &mut Numbers) -> Option<()> {
        for signal in &mut self.signals {
            signal.history = empty_history();
            for _ in 0..saved.take_count()? {
                signal.push(saved.take_stamp()?, saved.take_one()?, -2 * FAR);
            }
            if let Some(silences) = &mut signal.silences {
                silences.count = saved.take_count()?;
                silences.latest_start = saved.take_stamp()?;
            }
        }
        for lookahead in &mut self.lookaheads {
            lookahead.cursor = cursor_at(self.log.as_ref()?, Order::Stamp, saved.take_count()?)?;
        }
        Some(())
    }
}
