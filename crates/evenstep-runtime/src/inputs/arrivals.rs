//! An input's samples, in the order in which they arrive.

use std::sync::Arc;

use evenstep_control::Pll;
use evenstep_core::Time;
use evenstep_data::{ATTOS, Log, LogCursor, Order};
use evenstep_diagnostics::{Error, Result};

use super::spec::{InputSettings, PllSettings};
use crate::saved::Numbers;
use crate::series::{ROOM, Series};
use crate::timeline::{Attoseconds, FAR, Stamp, Timeline, snapped, stamp_of};

pub const PLL_OUTPUTS: [&str; 3] = ["offset", "rate", "stamp"];
/// The attoseconds in the unit of a PLL's stamps.
const NANO: i128 = 1_000_000_000;

#[derive(Debug)]
enum Source {
    Logged(Arc<Log>, LogCursor),
    /// Sorted by their times of arrival, with each sample's own stamp as its tag.
    Queued(Series),
}

#[derive(Debug)]
pub struct Arrivals {
    source: Source,
    timeline: Timeline,
    delay: Stamp,
    tracker: Option<Tracker>,
    /// When the next sample arrives.
    next_arrival: Stamp,
    /// Its stamp, unless that is to be corrected.
    next_stamp: Stamp,
    row: Vec<f64>,
}

#[derive(Debug)]
struct Tracker {
    pll: Pll,
    corrects: bool,
    /// As [`PLL_OUTPUTS`] names them.
    outputs: [f64; 3],
}

impl Tracker {
    fn new(PllSettings { memory, corrects }: PllSettings) -> Result<Tracker> {
        let pll = Pll::new(memory * (ATTOS / NANO) as f64)
            .map_err(|error| Error::input(error.to_string(), "change `memory`"))?;
        Ok(Tracker { pll, corrects, outputs: [0.0, 1.0, 0.0] })
    }

    /// Learns from a sample, and gives its stamp if it corrects them. Both times are in attoseconds.
    fn update(&mut self, stamp: i128, arrival: i128, timeline: &Timeline) -> Option<Stamp> {
        let nanos = |attos: i128| (attos / NANO).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let mapped = i128::from(self.pll.update(nanos(stamp), nanos(arrival))) * NANO;
        let ours = timeline.of_logged(mapped);
        self.outputs = [
            mapped.saturating_sub(stamp) as f64 / ATTOS as f64,
            self.pll.rate(),
            timeline.time(ours),
        ];
        self.corrects.then_some(ours)
    }
}

impl Arrivals {
    pub fn new(settings: &InputSettings) -> Result<Arrivals> {
        let signals = settings.before.len();
        let source = match &settings.log {
            Some(log) => Source::Logged(Arc::clone(log), LogCursor::new(log, Order::Arrival)?),
            None => Source::Queued(Series::new(signals)),
        };
        let mut arrivals = Arrivals {
            source,
            timeline: settings.timeline,
            delay: settings.delay,
            tracker: settings.pll.map(Tracker::new).transpose()?,
            next_arrival: FAR,
            next_stamp: FAR,
            row: vec![0.0; signals],
        };
        arrivals.look_ahead();
        Ok(arrivals)
    }

    /// When the next sample arrives.
    pub fn next(&self) -> Stamp {
        self.next_arrival
    }

    pub fn pll_outputs(&self) -> Option<[f64; 3]> {
        self.tracker.as_ref().map(|tracker| tracker.outputs)
    }

    fn look_ahead(&mut self) {
        let next = match &self.source {
            Source::Queued(queue) => queue.key(0).map(|key| (key.stamp, key.tag)),
            Source::Logged(_, cursor) => cursor.peek().map(|row| {
                let stamp = self.timeline.of_logged(row.stamp);
                let arrival = match row.arrival == row.stamp {
                    true => snapped(stamp + self.delay),
                    false => self.timeline.of_logged(row.arrival),
                };
                (arrival, stamp)
            }),
        };
        (self.next_arrival, self.next_stamp) = next.unwrap_or((FAR, FAR));
    }

    /// Visits each sample that has arrived by `tick`, with its time of arrival and its stamp.
    pub fn take(&mut self, tick: u64, mut visit: impl FnMut(Stamp, Stamp, &[f64])) -> Result<()> {
        while self.next_arrival <= stamp_of(tick) {
            match &mut self.source {
                Source::Queued(queue) => {
                    queue.read(0, &mut self.row);
                    queue.drop_first(1);
                    visit(self.next_arrival, self.next_stamp, &self.row);
                }
                Source::Logged(_, cursor) => {
                    if let Some(row) = cursor.peek() {
                        let corrected = self.tracker.as_mut().and_then(|tracker| {
                            tracker.update(row.stamp, row.arrival, &self.timeline)
                        });
                        visit(self.next_arrival, corrected.unwrap_or(self.next_stamp), row.values);
                    }
                    cursor.advance()?;
                }
            }
            self.look_ahead();
        }
        Ok(())
    }

    /// Takes a sample from a program at `tick`. With no `stamp`, it is stamped then.
    pub fn push(&mut self, tick: u64, stamp: Option<Time>, value: impl Fn(usize) -> f64) {
        self.row.iter_mut().enumerate().for_each(|(signal, slot)| *slot = value(signal));
        let timeline = &self.timeline;
        let now = stamp_of(tick);
        let corrected = self.tracker.as_mut().zip(stamp).and_then(|(tracker, stamp)| {
            let on_logs_clock = |attos: i128| attos.saturating_add(timeline.origin());
            let theirs = on_logs_clock(Attoseconds::of(stamp).whole);
            let ours = on_logs_clock((timeline.time(now) * ATTOS as f64) as i128);
            tracker.update(theirs, ours, timeline)
        });
        let stamp = corrected.or(stamp.map(|stamp| timeline.of_time(stamp))).unwrap_or(now);
        let arrival = if corrected.is_some() { now } else { stamp } + self.delay;
        if let Source::Queued(queue) = &mut self.source {
            queue.insert(snapped(arrival).max(now), stamp, &self.row);
        }
        self.look_ahead();
    }

    /// Makes room for samples. Returns the most numbers that this can add to a checkpoint.
    pub fn reserve(&mut self) -> usize {
        // A PLL's fit is not saved until it has one.
        const PLL_FIT: usize = 20;
        PLL_FIT + if let Source::Queued(queue) = &mut self.source { queue.reserve(ROOM) } else { 0 }
    }

    pub fn waiting(&self) -> usize {
        if let Source::Queued(queue) = &self.source { queue.rows() } else { 0 }
    }

    pub fn save(&self, saved: &mut Numbers) {
        match &self.source {
            Source::Logged(_, cursor) => saved.put_count(cursor.position() as usize),
            Source::Queued(queue) => queue.save(saved),
        }
        if let Some(tracker) = &self.tracker {
            saved.put(tracker.outputs);
            saved.put_count(tracker.pll.learnt().iter().count());
            if let Some((stamps, sums)) = tracker.pll.learnt() {
                stamps.into_iter().for_each(|stamp| saved.put_stamp(stamp.into()));
                saved.put(sums);
            }
        }
    }

    pub fn restore(&mut self, saved: &mut Numbers) -> Option<()> {
        match &mut self.source {
            Source::Logged(log, cursor) => {
                *cursor = cursor_at(log, Order::Arrival, saved.take_count()?)?
            }
            Source::Queued(queue) => queue.restore(saved)?,
        }
        if let Some(tracker) = &mut self.tracker {
            saved.fill(&mut tracker.outputs)?;
            let mut learnt = (saved.take_count()? > 0).then_some(([0; 4], [0.0; 5]));
            if let Some((stamps, sums)) = &mut learnt {
                stamps
                    .iter_mut()
                    .try_for_each(|stamp| saved.take_stamp().map(|taken| *stamp = taken as i64))?;
                saved.fill(sums)?;
            }
            tracker.pll.relearn(learnt);
        }
        self.look_ahead();
        Some(())
    }
}

/// A cursor that has passed so many rows, if the log has them.
pub fn cursor_at(log: &Arc<Log>, order: Order, rows: usize) -> Option<LogCursor> {
    let mut cursor = LogCursor::new(log, order).ok()?;
    for _ in 0..rows {
        cursor.peek()?;
        cursor.advance().ok()?;
    }
    Some(cursor)
}
