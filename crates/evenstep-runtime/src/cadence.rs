//! The ticks at which something runs, and the pattern that several such make together.

/// The most kinds of tick that get a kernel each, and the most changes of kind before they repeat.
const MAX_KINDS: usize = 32;
const MAX_STRETCHES: usize = 1 << 16;
/// Longer than any run.
const NEVER_REPEATS: u64 = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    pub period: u64,
    /// Its first tick, which is less than the period.
    pub phase: u64,
}

impl Cadence {
    pub fn every(period: u64) -> Cadence {
        Cadence { period, phase: 0 }
    }

    #[inline]
    pub fn is_due(self, tick: u64) -> bool {
        self.next_from(tick) == tick
    }

    /// Its first tick that is not before `tick`.
    #[inline]
    pub(crate) fn next_from(self, tick: u64) -> u64 {
        match self.period {
            1 => tick,
            period => tick + (period - 1 - (tick + period - 1 - self.phase) % period),
        }
    }
}

/// Ticks are of one kind when the same cadences are due.
#[derive(Debug)]
pub struct Pattern {
    /// A tick of each kind.
    pub kinds: Vec<u64>,
    /// From tick 0. They then repeat.
    stretches: Vec<Stretch>,
}

/// Consecutive ticks of one kind.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    /// The tick after them.
    end: u64,
    kind: usize,
}

impl Pattern {
    /// `None` when it would be too long or too varied.
    pub fn of(cadences: impl IntoIterator<Item = Cadence>) -> Option<Pattern> {
        let mut slow: Vec<Cadence> =
            cadences.into_iter().filter(|cadence| cadence.period > 1).collect();
        slow.sort_unstable_by_key(|cadence| (cadence.period, cadence.phase));
        slow.dedup();
        let mut pattern = Pattern { kinds: Vec::new(), stretches: Vec::new() };
        let mut tick = 0;
        while pattern.stretches.len() < MAX_STRETCHES
            && pattern.kinds.len() <= MAX_KINDS
            && tick < NEVER_REPEATS
        {
            let is_alike = |&other: &u64| {
                slow.iter().all(|cadence| cadence.is_due(other) == cadence.is_due(tick))
            };
            let kind = pattern.kinds.iter().position(is_alike).unwrap_or_else(|| {
                pattern.kinds.push(tick);
                pattern.kinds.len() - 1
            });
            // A whole number of every period ends a stretch too, in case the pattern repeats there.
            let ends = slow.iter().flat_map(|cadence| {
                [cadence.next_from(tick), Cadence::every(cadence.period).next_from(tick + 1)]
            });
            tick = ends.min().unwrap_or(NEVER_REPEATS).max(tick + 1);
            pattern.stretches.push(Stretch { end: tick, kind });
            if slow.iter().all(|cadence| tick.is_multiple_of(cadence.period)) {
                return Some(pattern);
            }
        }
        None
    }

    /// The kind that most ticks are of.
    pub(crate) fn commonest(&self) -> usize {
        let mut counts = vec![0; self.kinds.len()];
        let mut start = 0;
        for &Stretch { end, kind } in &self.stretches {
            counts[kind] += end - std::mem::replace(&mut start, end);
        }
        (0..counts.len()).max_by_key(|&kind| counts[kind]).unwrap_or(0)
    }

    /// Visits the ticks from `first` up to `end`, a stretch at a time: its first tick, its length and its kind.
    #[inline]
    pub fn walk(&self, first: u64, end: u64, mut visit: impl FnMut(u64, u64, usize)) {
        if self.kinds.len() == 1 {
            return visit(first, end - first, 0);
        }
        let length = self.stretches[self.stretches.len() - 1].end;
        let mut tick = first;
        let mut base = first - first % length;
        let mut index = self.stretches.partition_point(|stretch| base + stretch.end <= first);
        while tick < end {
            let Stretch { end: until, kind } = self.stretches[index];
            let count = end.min(base + until) - tick;
            visit(tick, count, kind);
            tick += count;
            index += 1;
            if index == self.stretches.len() {
                base += length;
                index = 0;
            }
        }
    }
}
