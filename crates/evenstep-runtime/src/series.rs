//! Rows of numbers, sorted by stamp.

use std::collections::VecDeque;

use crate::saved::Numbers;
use crate::timeline::Stamp;

/// The samples for which a live run makes room, in an input's queue and in each history.
pub const ROOM: usize = 4096;

/// What a row is found by.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub stamp: Stamp,
    /// A whole number for the owner's use, such as the sample's source. It does not affect the order.
    pub tag: Stamp,
}

/// Rows at one stamp stay in the order in which they came. It allocates only when it has more rows
/// than ever before.
#[derive(Debug)]
pub struct Series {
    keys: VecDeque<Key>,
    values: VecDeque<f64>,
    width: usize,
}

impl Series {
    pub fn new(width: usize) -> Series {
        Series { keys: VecDeque::new(), values: VecDeque::new(), width }
    }

    /// Says how many numbers so many rows save.
    pub fn reserve(&mut self, rows: usize) -> usize {
        self.keys.reserve(rows);
        self.values.reserve(rows * self.width);
        rows * (self.width + 4)
    }

    pub fn rows(&self) -> usize {
        self.keys.len()
    }

    pub fn key(&self, row: usize) -> Option<Key> {
        self.keys.get(row).copied()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.values.range(row * self.width..(row + 1) * self.width).copied()
    }

    pub fn read(&self, row: usize, values: &mut [f64]) {
        values.iter_mut().zip(self.row(row)).for_each(|(value, read)| *value = read);
    }

    /// How many rows are at or before `stamp`.
    pub fn count_up_to(&self, stamp: Stamp) -> usize {
        self.keys.partition_point(|other| other.stamp <= stamp)
    }

    /// The row that has this stamp and this tag.
    pub fn find(&self, stamp: Stamp, tag: Stamp) -> Option<usize> {
        (self.count_up_to(stamp - 1)..self.count_up_to(stamp))
            .find(|&row| self.keys[row].tag == tag)
    }

    /// The newest row at or before `stamp`, or else the oldest.
    pub fn held(&self, stamp: Stamp) -> usize {
        self.count_up_to(stamp).saturating_sub(1)
    }

    pub fn insert(&mut self, stamp: Stamp, tag: Stamp, values: &[f64]) {
        let row = self.count_up_to(stamp);
        self.keys.insert(row, Key { stamp, tag });
        (row * self.width..)
            .zip(&values[..self.width])
            .for_each(|(index, &value)| self.values.insert(index, value));
    }

    /// Adds a row at the end, in place of any that has its stamp.
    pub fn set_newest(&mut self, stamp: Stamp, values: &[f64]) {
        self.keys.truncate(self.count_up_to(stamp - 1));
        self.values.truncate(self.keys.len() * self.width);
        self.insert(stamp, 0, values);
    }

    pub fn drop_first(&mut self, rows: usize) {
        self.keys.drain(..rows);
        self.values.drain(..rows * self.width);
    }

    pub fn save(&self, saved: &mut Numbers) {
        saved.put_count(self.keys.len());
        for (row, &Key { stamp, tag }) in self.keys.iter().enumerate() {
            saved.put_stamp(stamp);
            saved.put_stamp(tag);
            saved.put(self.row(row));
        }
    }

    pub fn restore(&mut self, saved: &mut Numbers) -> Option<()> {
        self.drop_first(self.keys.len());
        for _ in 0..saved.take_count()? {
            self.insert(saved.take_stamp()?, saved.take_stamp()?, saved.take(self.width)?);
        }
        Some(())
    }
}
