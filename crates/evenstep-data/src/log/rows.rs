//! Rows in memory.

use std::fmt;

use super::LogRow;

pub struct RowBuffer {
    width: usize,
    pub stamps: Vec<i128>,
    /// `None` when the log has no column for them.
    pub arrivals: Option<Vec<i128>>,
    /// In the file, from 1.
    pub lines: Vec<usize>,
    values: Vec<f64>,
}

impl RowBuffer {
    pub fn new(width: usize, has_arrivals: bool) -> RowBuffer {
        let arrivals = has_arrivals.then(Vec::new);
        RowBuffer { width, stamps: Vec::new(), arrivals, lines: Vec::new(), values: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn bytes(&self) -> usize {
        let arrivals = self.arrivals.as_deref().map_or(0, size_of_val);
        arrivals
            + size_of_val(&*self.stamps)
            + size_of_val(&*self.lines)
            + size_of_val(&*self.values)
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> LogRow<'_> {
        let stamp = self.stamps[index];
        let arrival = self.arrivals.as_ref().map_or(stamp, |arrivals| arrivals[index]);
        LogRow { stamp, arrival, values: &self.values[index * self.width..][..self.width] }
    }

    /// Each with its line.
    pub fn iter(&self) -> impl Iterator<Item = (LogRow<'_>, usize)> {
        self.lines.iter().enumerate().map(|(index, &line)| (self.row(index), line))
    }

    #[inline(always)]
    pub fn push(&mut self, row: LogRow, line: usize) {
        self.stamps.push(row.stamp);
        if let Some(arrivals) = &mut self.arrivals {
            arrivals.push(row.arrival);
        }
        self.lines.push(line);
        self.values.extend_from_slice(row.values);
    }

    pub fn clear(&mut self) {
        self.stamps.clear();
        self.arrivals.iter_mut().for_each(Vec::clear);
        self.lines.clear();
        self.values.clear();
    }
}

impl fmt::Debug for RowBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RowBuffer").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The indices of `times` in rising order. Equal ones stay as they are.
pub fn sorted_indices(times: &[i128]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..times.len()).collect();
    indices.sort_by_key(|&index| times[index]);
    indices
}
