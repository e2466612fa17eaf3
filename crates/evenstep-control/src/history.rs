//! A bounded history of one signal's samples, which may arrive out of order.
//!
//! It gives the signal's value at any recent stamp, by a zero-order hold or by linear
//! interpolation. A Kalman filter needs that when a late measurement makes it predict over the past
//! again.

use std::collections::VecDeque;

use crate::error::{Result, reserved};
use crate::{elapsed, wrapped};

/// What became of a sample that was given to a [`History`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stored {
    /// It is the newest.
    InOrder,
    /// It went in before a later one.
    OutOfOrder,
    /// Its stamp was there with another value. The signal jumps at that stamp, to this value.
    Jump,
    /// It was there already, and nothing changed.
    Duplicate,
    /// The history is full, and it is older than all there.
    TooOld,
    /// Its value is NaN, and nothing changed.
    Missing,
}

/// A bounded history, sorted by stamp. When it is full, a new sample displaces the oldest.
#[derive(Debug)]
pub struct History<S = i64> {
    samples: VecDeque<(S, f64)>,
    capacity: usize,
}

impl<S: Copy + Ord + Into<i128>> History<S> {
    /// With room for exactly `capacity` samples.
    pub fn new(capacity: usize) -> Result<History<S>> {
        Ok(History { samples: reserved(capacity, capacity)?.into(), capacity })
    }

    /// Takes a sample, in any order.
    pub fn push(&mut self, stamp: S, value: f64) -> Stored {
        let mut place = self.count_up_to(stamp);
        let at_stamp = self.samples.range(..place).next_back().filter(|last| last.0 == stamp);
        let stored = match at_stamp {
            _ if value.is_nan() => return Stored::Missing,
            Some(last) if last.1 == value => return Stored::Duplicate,
            Some(_) => Stored::Jump,
            None if place == self.samples.len() => Stored::InOrder,
            None if place == 0 && self.is_full() => return Stored::TooOld,
            None => Stored::OutOfOrder,
        };
        if self.is_full() {
            self.samples.pop_front();
            place -= 1;
        }
        self.samples.insert(place, (stamp, value));
        stored
    }

    /// Whether the next sample will displace one.
    pub fn is_full(&self) -> bool {
        self.samples.len() == self.capacity
    }

    /// The stamps and values, from the oldest.
    pub fn samples(&self) -> impl DoubleEndedIterator<Item = (S, f64)> + ExactSizeIterator {
        self.samples.iter().copied()
    }

    /// The value of the newest sample at or before `stamp`, if there is one.
    pub fn held(&self, stamp: S) -> Option<f64> {
        self.samples.range(..self.count_up_to(stamp)).next_back().map(|sample| sample.1)
    }

    /// The value on the straight line between the samples on each side. After the last, it holds.
    pub fn linear(&self, stamp: S) -> Option<f64> {
        self.interpolate(stamp, |change| change)
    }

    /// As [`History::linear`], for an angle in radians, which turns the shorter way from the
    /// earlier sample.
    pub fn angle(&self, stamp: S) -> Option<f64> {
        self.interpolate(stamp, wrapped)
    }

    /// `shortened` is applied to the change from one sample to the next.
    fn interpolate(&self, stamp: S, shortened: impl Fn(f64) -> f64) -> Option<f64> {
        let next = self.count_up_to(stamp);
        let (from, start) = self.samples[next.checked_sub(1)?];
        Some(match self.samples.get(next) {
            Some(&(to, end)) if from < stamp => {
                start + elapsed(from, stamp) / elapsed(from, to) * shortened(end - start)
            }
            _ => start,
        })
    }

    fn count_up_to(&self, stamp: S) -> usize {
        self.samples.partition_point(|sample| sample.0 <= stamp)
    }
}

/// What the `evenstep` crate builds on. It may change in any release.
#[doc(hidden)]
impl<S: Copy + Ord + Into<i128>> History<S> {
    /// The last sample at or before `stamp`, and the first after it.
    pub fn neighbours(&self, stamp: S) -> [Option<(S, f64)>; 2] {
        let next = self.count_up_to(stamp);
        [next.checked_sub(1), Some(next)].map(|index| self.samples.get(index?).copied())
    }

    /// Grows if it is full, for a history that [`History::forget_before`] bounds.
    pub fn make_room(&mut self) {
        self.capacity = self.capacity.max(self.samples.len() + 1);
    }

    /// Makes room for so many more samples.
    pub fn reserve(&mut self, samples: usize) {
        self.samples.reserve(samples);
    }

    /// Drops what no value from `stamp` on depends on.
    pub fn forget_before(&mut self, stamp: S) {
        self.samples.drain(..self.count_up_to(stamp).saturating_sub(1));
    }
}
