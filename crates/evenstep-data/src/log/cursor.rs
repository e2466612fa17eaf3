//! Going through a log's cleaned rows.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use evenstep_diagnostics::Result;

use super::clean::{RowStream, empty_rows};
use super::duplicates::Deduplicator;
use super::rows::RowBuffer;
use super::window::Sorter;
use super::{Log, LogRow, Order};

/// Where a log's rows are kept.
#[derive(Debug)]
pub enum RowStore {
    /// In stamp order, with their indices in arrival order if that may differ.
    Memory { rows: RowBuffer, by_arrival: Option<Vec<usize>> },
    /// Still in the file, which is too large to hold. There they are sorted by both stamp and arrival, or
    /// else near enough to that for a [`Sorter`].
    File { reopen: RowOpener, needs_window: bool },
}

/// Reads a log's rows again from its start.
pub struct RowOpener(pub Box<dyn Fn() -> Result<Box<dyn RowStream>> + Send + Sync>);

impl fmt::Debug for RowOpener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("…")
    }
}

impl Log {
    pub fn is_in_memory(&self) -> bool {
        matches!(*self.store, RowStore::Memory { .. })
    }

    /// The same rows, with `attos` added to every stamp and arrival.
    pub fn shifted(&self, attos: i128) -> Log {
        let mut log = self.clone();
        log.shift += attos;
        log.hash = log.hash.wrapping_add_signed(attos);
        log.stamps = log.stamps.map(|stamp| stamp + attos);
        log.arrivals = log.arrivals.map(|arrival| arrival + attos);
        log.channels.iter_mut().for_each(|channel| channel.shift(attos));
        log
    }
}

/// A position in a log's rows.
#[derive(Debug)]
pub struct LogCursor {
    log: Arc<Log>,
    order: Order,
    position: u64,
    file_rows: Option<Box<FileRows>>,
}

impl LogCursor {
    /// At the first row.
    pub fn new(log: &Arc<Log>, order: Order) -> Result<LogCursor> {
        let file_rows = match &*log.store {
            RowStore::Memory { .. } => None,
            RowStore::File { reopen, needs_window } => {
                Some(Box::new(FileRows::new(reopen.0()?, needs_window.then_some(order))?))
            }
        };
        Ok(LogCursor { log: Arc::clone(log), order, position: 0, file_rows })
    }

    /// The current row, or `None` at the end.
    pub fn peek(&self) -> Option<LogRow<'_>> {
        let (rows, index) = self.current()?;
        let row = rows.row(index);
        Some(LogRow {
            stamp: row.stamp + self.log.shift,
            arrival: row.arrival + self.log.shift,
            ..row
        })
    }

    /// At the end it does nothing. After an error there are no more rows, only that error.
    pub fn advance(&mut self) -> Result<()> {
        self.position += u64::from(self.current().is_some());
        self.file_rows.as_mut().map_or(Ok(()), |file_rows| file_rows.advance())
    }

    /// How many rows it has passed.
    pub fn position(&self) -> u64 {
        self.position
    }

    fn current(&self) -> Option<(&RowBuffer, usize)> {
        let position = self.position as usize;
        let (rows, index) = match (&*self.log.store, self.order) {
            (RowStore::Memory { rows, by_arrival: Some(indices) }, Order::Arrival) => {
                (rows, *indices.get(position)?)
            }
            (RowStore::Memory { rows, .. }, _) => (rows, position),
            (RowStore::File { .. }, _) => {
                self.file_rows.as_ref().map(|file_rows| (&file_rows.rows, file_rows.index))?
            }
        };
        (index < rows.len()).then_some((rows, index))
    }
}

/// The cleaned rows of one chunk at a time.
struct FileRows {
    /// Never locked. The mutex lets a simulation that holds this be shared between threads.
    stream: Mutex<Box<dyn RowStream>>,
    /// `None` if the rows come in order.
    sorting: Option<(Sorter, Order)>,
    deduplicator: Deduplicator,
    rows: RowBuffer,
    index: usize,
    has_more: Result<bool>,
}

impl FileRows {
    /// `sorted_by` is `None` if the rows come in order.
    fn new(stream: Box<dyn RowStream>, sorted_by: Option<Order>) -> Result<FileRows> {
        let mut file_rows = FileRows {
            sorting: sorted_by.map(|order| (Sorter::new(|| empty_rows(&*stream)), order)),
            deduplicator: Deduplicator::default(),
            rows: empty_rows(&*stream),
            stream: Mutex::new(stream),
            index: 0,
            has_more: Ok(true),
        };
        file_rows.advance()?;
        Ok(file_rows)
    }

    fn advance(&mut self) -> Result<()> {
        self.index += 1;
        while self.index >= self.rows.len() && self.has_more.clone()? {
            self.rows.clear();
            self.index = 0;
            self.has_more = self.read_chunk();
            if self.has_more.is_err() {
                self.rows.clear();
            }
        }
        Ok(())
    }

    /// False at the end. The scan has shown that the windows fit these rows.
    fn read_chunk(&mut self) -> Result<bool> {
        let FileRows { deduplicator, rows, .. } = self;
        let stream = self.stream.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some((sorter, order)) = &mut self.sorting else {
            return stream.visit_chunk(&mut |row, line| deduplicator.push(row, line, rows));
        };
        let has_more = stream.visit_chunk(&mut |row, line| sorter.push(row, line))?;
        sorter.release(has_more, deduplicator, rows);
        if let Order::Arrival = order {
            sorter.reorder(has_more, rows);
        }
        Ok(has_more)
    }
}

impl fmt::Debug for FileRows {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FileRows").field("rows", &self.rows).finish_non_exhaustive()
    }
}
