//! Sorts rows that are each near their place, in bounded memory. Rows with one time keep their order, so the
//! result is that of a stable sort of them all.

use super::duplicates::Deduplicator;
use super::rows::{RowBuffer, sorted_indices};
use super::{LogRow, Order};

/// So many rows always stay behind, and a row may come after as many that are later than it.
pub const HELD_ROWS: usize = 4096;

/// The way of a long log's rows: through one window into the order of their stamps, through the deduplicator,
/// and perhaps through another into the order of their arrivals. Each step says whether the rows fit its window.
pub struct Sorter {
    by_stamp: Window,
    by_arrival: Window,
}

impl Sorter {
    pub fn new(empty: impl Fn() -> RowBuffer) -> Sorter {
        Sorter {
            by_stamp: Window::new(Order::Stamp, empty()),
            by_arrival: Window::new(Order::Arrival, empty()),
        }
    }

    pub fn push(&mut self, row: LogRow, line: usize) {
        self.by_stamp.waiting.push(row, line);
    }

    /// Adds the next rows by stamp to `rows`.
    pub fn release(
        &mut self,
        has_more: bool,
        deduplicator: &mut Deduplicator,
        rows: &mut RowBuffer,
    ) -> bool {
        self.by_stamp.release(has_more, |row, line| deduplicator.push(row, line, rows))
    }

    /// Exchanges those `rows` for the next by arrival.
    pub fn reorder(&mut self, has_more: bool, rows: &mut RowBuffer) -> bool {
        rows.iter().for_each(|(row, line)| self.by_arrival.waiting.push(row, line));
        rows.clear();
        self.by_arrival.release(has_more, |row, line| rows.push(row, line))
    }
}

struct Window {
    order: Order,
    /// Those that stayed behind, in order, and then those that have come since.
    waiting: RowBuffer,
    /// The time of the last row that was released.
    released: Option<i128>,
    /// How many rows stayed behind.
    stayed: usize,
}

impl Window {
    fn new(order: Order, empty: RowBuffer) -> Window {
        Window { order, waiting: empty, released: None, stayed: 0 }
    }

    /// Hands on the earliest rows; or all, unless there are more to come. False if one of them is too late for its place.
    fn release(&mut self, has_more: bool, mut take: impl FnMut(LogRow, usize)) -> bool {
        // Waiting for twice the rows that stayed, each is sorted only a few times.
        if has_more && self.waiting.len() < 2 * self.stayed.max(HELD_ROWS) {
            return true;
        }
        let waiting = &self.waiting;
        let times = match (self.order, &waiting.arrivals) {
            (Order::Arrival, Some(arrivals)) => arrivals,
            _ => &waiting.stamps,
        };
        let sorted = sorted_indices(times);
        if sorted.first().is_some_and(|&first| Some(times[first]) <= self.released) {
            return false;
        }
        // Rows with one time leave together, so that duplicates meet.
        let first_held = has_more.then(|| times[sorted[sorted.len() - HELD_ROWS]]);
        let count =
            sorted.partition_point(|&index| first_held.is_none_or(|held| times[index] < held));
        let (leaving, staying) = sorted.split_at(count);
        leaving.iter().for_each(|&index| take(waiting.row(index), waiting.lines[index]));
        self.released = leaving.last().map(|&last| times[last]).or(self.released);

        let mut rest = RowBuffer::new(waiting.width(), waiting.arrivals.is_some());
        staying.iter().for_each(|&index| rest.push(waiting.row(index), waiting.lines[index]));
        self.stayed = rest.len();
        self.waiting = rest;
        true
    }
}
