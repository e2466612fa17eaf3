//! The state of inputs, blocks and metrics as lists of doubles, for hashes and checkpoints. `docs/formats.md` has the order.

use crate::timeline::{FAR, Stamp, TICK};

#[derive(Debug, Default)]
pub struct Saved {
    /// All that affects later signals.
    pub state: Numbers,
    /// The metrics so far, and the counts of what was dropped.
    pub tallies: Numbers,
    /// What each settling time knows of its signal's visits to the band.
    pub visits: Numbers,
}

impl Saved {
    /// Keeps its room.
    pub fn clear(&mut self) {
        for numbers in [&mut self.state, &mut self.tallies, &mut self.visits] {
            numbers.all.clear();
            numbers.read = 0;
        }
    }
}

/// Written from the start, and read from the start. Each read fails on what was never written so.
#[derive(Debug, Default)]
pub struct Numbers {
    pub all: Vec<f64>,
    read: usize,
}

impl From<Vec<f64>> for Numbers {
    fn from(all: Vec<f64>) -> Numbers {
        Numbers { all, read: 0 }
    }
}

impl Numbers {
    pub fn put(&mut self, values: impl IntoIterator<Item = f64>) {
        self.all.extend(values);
    }

    pub(crate) fn put_count(&mut self, count: usize) {
        self.all.push(count as f64);
    }

    /// As two whole numbers of 52 bits.
    pub(crate) fn put_stamp(&mut self, stamp: Stamp) {
        self.put([stamp.div_euclid(TICK) as f64, stamp.rem_euclid(TICK) as f64]);
    }

    pub fn take(&mut self, count: usize) -> Option<&[f64]> {
        let taken = self.all[self.read..].get(..count)?;
        self.read += count;
        Some(taken)
    }

    pub(crate) fn take_one(&mut self) -> Option<f64> {
        Some(self.take(1)?[0])
    }

    pub fn fill(&mut self, values: &mut [f64]) -> Option<()> {
        self.take(values.len()).map(|taken| values.copy_from_slice(taken))
    }

    pub(crate) fn take_count(&mut self) -> Option<usize> {
        let count = self.take_one()?;
        (count as usize as f64 == count).then_some(count as usize)
    }

    pub(crate) fn take_stamp(&mut self) -> Option<Stamp> {
        let &[whole, part] = self.take(2)? else { return None };
        let fits = whole.abs() <= (4 * FAR / TICK) as f64 && (0.0..TICK as f64).contains(&part);
        fits.then(|| whole as Stamp * TICK + part as Stamp)
    }

    pub fn is_spent(&self) -> bool {
        self.read == self.all.len()
    }
}
