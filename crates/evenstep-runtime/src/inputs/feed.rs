//! One input in one run: its signals at each tick.

use evenstep_core::Time;
use evenstep_diagnostics::{Result, counted};
use evenstep_equations::Segment;

use super::arrivals::Arrivals;
use super::lines::Lines;
use super::spec::{InputSettings, InputSpec};
use super::unseen::Unseen;
use super::watchdog::Watchdog;
use crate::lane::Lane;
use crate::saved::Saved;
use crate::timeline::{FAR, Stamp, TICK, Timeline, stamp_of, tick_from};

#[derive(Debug)]
enum Interpolation {
    /// Zero-order hold: each signal's last value, and its stamp.
    Hold {
        values: Vec<f64>,
        stamps: Vec<Stamp>,
    },
    Linear(Box<Lines>),
}

impl Interpolation {
    /// The latest stamp that a signal has had.
    fn newest(&self, signal: usize) -> Option<Stamp> {
        match self {
            Interpolation::Hold { stamps, .. } => Some(stamps[signal]),
            Interpolation::Linear(lines) => lines.newest(signal),
        }
    }
}

/// How the ticks have fitted an input's samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slip {
    /// The ticks at which a held value changed, and the steps for which those samples had waited.
    pub changes: u64,
    pub waited: f64,
    /// The steps that had several samples in them.
    pub crowded: u64,
}

#[derive(Debug)]
pub struct Feed {
    /// Absent where the signals are read ahead, and nothing else takes the samples.
    arrivals: Option<Arrivals>,
    signals: Signals,
    timeline: Timeline,
    is_filtered: bool,
    /// Nothing changes before this tick, but for a signal's motion along its segment.
    next_tick: u64,
    pub slip: Slip,
}

/// What the samples so far have made of an input's signals.
#[derive(Debug)]
struct Signals {
    count: usize,
    interpolation: Interpolation,
    watchdog: Option<Watchdog>,
    /// How many samples came too late to change them.
    stale: usize,
    /// By signal of a log. A checkpoint does not keep these counts.
    unseen: Vec<Unseen>,
}

impl Signals {
    /// Whether a sample differs from the values that are held.
    fn would_change(&self, sample: &[f64]) -> bool {
        let Interpolation::Hold { values, .. } = &self.interpolation else { return false };
        sample.iter().zip(values).any(|(new, old)| (new - old).abs() > 0.0)
    }

    /// Takes a sample at `tick`, which is the first after its `arrival`.
    fn receive(&mut self, tick: u64, arrival: Stamp, stamp: Stamp, sample: &[f64]) {
        let mut given = (0..sample.len()).filter(|&signal| !sample[signal].is_nan());

        // A sender that hangs may go on repeating its last sample, so only a newer one counts as heard.
        let mut has_given_up = false;
        if let Some(watchdog) = &mut self.watchdog {
            let is_newer = |&signal: &usize| {
                self.interpolation.newest(signal).is_none_or(|newest| stamp > newest)
            };
            given.clone().filter(is_newer).for_each(|signal| watchdog.hear(stamp_of(tick), signal));
            has_given_up = watchdog.has_given_up_on(sample);
        }

        // Each signal takes the sample, unless it has a newer one.
        let mut is_of_use = false;
        match &mut self.interpolation {
            _ if has_given_up => {}
            Interpolation::Linear(lines) => is_of_use = lines.receive(tick, stamp, sample),
            Interpolation::Hold { values, stamps } => {
                for signal in given.clone() {
                    if stamp < stamps[signal] {
                        continue;
                    }
                    if let Some(unseen) =
                        self.unseen.get_mut(signal).filter(|_| sample[signal] != values[signal])
                    {
                        unseen.add_change(arrival);
                    }
                    stamps[signal] = stamp;
                    values[signal] = sample[signal];
                    is_of_use = true;
                }
            }
        }
        self.stale += usize::from(!is_of_use && given.next().is_some());
    }

    /// Gives those that have gone silent by `tick` their safe values.
    fn expire(&mut self, tick: u64) {
        let Some(safe) =
            self.watchdog.as_mut().and_then(|watchdog| watchdog.expire(stamp_of(tick)))
        else {
            return;
        };
        match &mut self.interpolation {
            Interpolation::Linear(lines) => _ = lines.receive(tick, stamp_of(tick), safe),
            // The stamps stay, so that the next sample is not taken for an old one.
            Interpolation::Hold { values, .. } => {
                let expired = values.iter_mut().zip(safe).filter(|(_, safe)| !safe.is_nan());
                expired.for_each(|(value, &safe)| *value = safe);
            }
        }
    }
}

impl Feed {
    pub fn new(settings: &InputSettings) -> Result<Feed> {
        let count = settings.before.len();
        let ahead =
            settings.log.as_ref().filter(|_| settings.reads_ahead && settings.turns.is_some());
        let interpolation = match &settings.turns {
            Some(turns) => Interpolation::Linear(Box::new(Lines::new(settings, turns, ahead)?)),
            None => {
                Interpolation::Hold { values: settings.before.clone(), stamps: vec![-FAR; count] }
            }
        };
        let signals = Signals {
            count,
            interpolation,
            // Lines that are read ahead find their own silences.
            watchdog: settings.timeout.as_ref().filter(|_| ahead.is_none()).map(Watchdog::new),
            stale: 0,
            unseen: vec![
                Unseen::default();
                settings.log.as_ref().map_or(0, |log| log.channels.len())
            ],
        };
        let has_arrivals = ahead.is_none() || settings.is_filtered;
        Ok(Feed {
            arrivals: has_arrivals.then(|| Arrivals::new(settings)).transpose()?,
            signals,
            timeline: settings.timeline,
            is_filtered: settings.is_filtered,
            next_tick: 0,
            slip: Slip::default(),
        })
    }

    /// The signals at `tick`, up to which it has taken in its samples.
    pub fn values(&self, tick: u64) -> impl Iterator<Item = f64> {
        (0..self.signals.count).map(move |signal| match &self.signals.interpolation {
            Interpolation::Hold { values, .. } => values[signal],
            Interpolation::Linear(lines) => {
                lines.segment(signal, tick).at(self.timeline.clock.time_at(tick))
            }
        })
    }

    /// Writes its signals to their cells, with their segments and what its PLL has found.
    pub(crate) fn show(&self, spec: &InputSpec, tick: u64, lane: &mut Lane) {
        match &self.signals.interpolation {
            Interpolation::Hold { values, .. } => lane.write(spec.cells.start, values),
            Interpolation::Linear(lines) => {
                let t = self.timeline.clock.time_at(tick);
                for (signal, cell) in spec.cells.clone().enumerate() {
                    let segment = lines.segment(signal, tick);
                    lane.set(cell, segment.at(t));
                    spec.segment_of(signal)
                        .into_iter()
                        .for_each(|first| lane.write(first, &segment.to_cells()));
                }
            }
        }
        if let Some((first, outputs)) = spec.pll.zip(self.pll_outputs()) {
            lane.write(first, &outputs);
        }
    }

    pub(super) fn pll_outputs(&self) -> Option<[f64; 3]> {
        self.arrivals.as_ref().and_then(Arrivals::pll_outputs)
    }

    /// The first tick at which it has something to take in. That may have passed.
    #[inline]
    pub(crate) fn next_tick(&self) -> u64 {
        self.next_tick
    }

    /// Brings the signals to `tick`, and shows `listen` each sample that has arrived.
    pub fn take_in(&mut self, tick: u64, mut listen: impl FnMut(Stamp, &[f64])) -> Result<()> {
        let signals = &mut self.signals;
        let mut next_arrival = FAR;
        if let Some(arrivals) = &mut self.arrivals {
            let first_arrival = arrivals.next();
            let mut changes = 0;
            arrivals.take(tick, |arrival, stamp, sample| {
                changes += u64::from(signals.would_change(sample));
                signals.receive(tick, arrival, stamp, sample);
                listen(stamp, sample);
            })?;
            if changes > 0 && tick > 0 {
                self.slip.changes += 1;
                self.slip.waited += (stamp_of(tick) - first_arrival) as f64 / TICK as f64;
                self.slip.crowded += u64::from(changes > 1);
            }
            next_arrival = arrivals.next();
        }
        signals.expire(tick);

        // Find when it is next needed.
        self.next_tick =
            tick_from(next_arrival.min(signals.watchdog.as_ref().map_or(FAR, Watchdog::next)));
        if let Interpolation::Linear(lines) = &mut signals.interpolation {
            lines.move_to(tick)?;
            self.next_tick = self.next_tick.min(lines.next_tick(tick));
        }
        Ok(())
    }

    /// For an input with no file, a sample with the `value` of each signal. A NaN is a missing one.
    pub(crate) fn push(&mut self, tick: u64, stamp: Option<Time>, value: impl Fn(usize) -> f64) {
        if let Some(arrivals) = &mut self.arrivals {
            arrivals.push(tick, stamp, value);
            self.next_tick = self.next_tick.min(tick_from(arrivals.next()));
        }
    }

    /// Whether a linear signal may turn at a sample inside the step from `tick`.
    #[inline]
    pub(crate) fn has_corner(&self, signal: usize, tick: u64) -> bool {
        let Interpolation::Linear(lines) = &self.signals.interpolation else { return false };
        self.next_tick <= tick + 1
            && !lines.is_level(signal, tick)
            && lines.corners(signal, tick).next().is_some()
    }

    /// Adds the segments of a linear signal through the step from `tick`.
    pub(crate) fn add_segments(&self, signal: usize, tick: u64, segments: &mut Vec<Segment>) {
        if let Interpolation::Linear(lines) = &self.signals.interpolation {
            segments.extend(lines.segments(signal, tick));
        }
    }

    /// Notes where that step has several of the signal's samples, which its stages cannot all see.
    pub(crate) fn count_corners(&mut self, signal: usize, tick: u64) {
        let Interpolation::Linear(lines) = &self.signals.interpolation else { return };
        if lines.corners(signal, tick).nth(1).is_none() {
            return;
        }
        self.slip.crowded += 1;
        if let Some(unseen) = self.signals.unseen.get_mut(signal) {
            lines.corners(signal, tick).for_each(|corner| unseen.add_change(corner));
        }
    }

    pub(crate) fn notes(&self, name: &str, tick: u64) -> impl Iterator<Item = String> {
        let Signals { interpolation, watchdog, stale, .. } = &self.signals;
        // A filter has its own history, and its own count.
        let dropped = (*stale > 0 && !self.is_filtered).then(|| {
            format!(
                "`{name}` dropped {} older than one that it had already",
                counted(*stale, "sample")
            )
        });
        let rate = self.pll_outputs().map(|[_, rate, _]| rate);
        let unlikely = rate.filter(|rate| !(0.5..2.0).contains(rate)).map(|rate| {
            format!("the clock of `{name}` seems to run {rate:.3} times as fast as the model's; check `time_unit` and `arrival_unit`")
        });
        let timeouts = match (watchdog, interpolation) {
            (Some(watchdog), _) => watchdog.timeouts,
            (None, Interpolation::Linear(lines)) => lines.timeouts(tick),
            (None, Interpolation::Hold { .. }) => 0,
        };
        let silent = (timeouts > 0).then(|| {
            format!("`{name}` went silent {}, and took its safe value", counted(timeouts, "time"))
        });
        dropped.into_iter().chain(unlikely).chain(silent)
    }

    /// A note on the signal that lost the most samples between ticks, of those that `matter`.
    pub(crate) fn unseen_note(
        &self,
        names: &[String],
        matters: impl Fn(usize) -> bool,
    ) -> Option<String> {
        let signals = self.signals.unseen.iter().enumerate().filter(|&(signal, _)| matters(signal));
        let (signal, unseen) = signals.rev().max_by_key(|(_, unseen)| unseen.samples)?;
        unseen.note(&names[signal], &self.timeline)
    }

    /// Makes room for samples. Returns the most numbers that this can add to a checkpoint.
    pub(crate) fn reserve(&mut self) -> usize {
        let of_lines = if let Interpolation::Linear(lines) = &mut self.signals.interpolation {
            lines.reserve()
        } else {
            0
        };
        of_lines + self.arrivals.as_mut().map_or(0, Arrivals::reserve)
    }

    pub(crate) fn waiting(&self) -> usize {
        self.arrivals.as_ref().map_or(0, Arrivals::waiting)
    }

    pub(crate) fn save(&self, tick: u64, saved: &mut Saved) {
        saved.state.put(self.values(tick));
        self.arrivals.iter().for_each(|arrivals| arrivals.save(&mut saved.state));
        match &self.signals.interpolation {
            Interpolation::Hold { stamps, .. } => {
                stamps.iter().for_each(|&stamp| saved.state.put_stamp(stamp))
            }
            Interpolation::Linear(lines) => lines.save(&mut saved.state),
        }
        saved.tallies.put_count(self.signals.stale);
        self.signals.watchdog.iter().for_each(|watchdog| watchdog.save(saved));
    }

    pub(crate) fn restore(&mut self, saved: &mut Saved) -> Option<()> {
        let Signals { count, interpolation, watchdog, stale, .. } = &mut self.signals;
        // The values of linear signals follow from their samples.
        let saved_values = saved.state.take(*count)?;
        if let Interpolation::Hold { values, .. } = interpolation {
            values.copy_from_slice(saved_values);
        }
        self.arrivals.iter_mut().try_for_each(|arrivals| arrivals.restore(&mut saved.state))?;
        match interpolation {
            Interpolation::Hold { stamps, .. } => {
                for stamp in stamps {
                    *stamp = saved.state.take_stamp()?;
                }
            }
            Interpolation::Linear(lines) => lines.restore(&mut saved.state)?,
        }
        *stale = saved.tallies.take_count()?;
        self.next_tick = 0;
        watchdog.iter_mut().try_for_each(|watchdog| watchdog.restore(saved))
    }
}
