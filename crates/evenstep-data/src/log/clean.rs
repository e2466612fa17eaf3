//! Puts rows from any source in order of their stamps, drops the duplicates, and sums them up.
//!
//! It tries the cheapest way first, and reads the rows again if that does not fit them:
//!
//! 1. Most logs are in order. Their rows are kept only if they are few.
//! 2. Others that are few are sorted in memory.
//! 3. A long log whose rows are each near their place is sorted through a window, at each reading.
//! 4. Any other is sorted in memory, however long it is.

use std::sync::Arc;

use evenstep_diagnostics::{Error, Result};

use super::anomalies::{Anomalies, RowCount};
use super::cursor::{RowOpener, RowStore};
use super::duplicates::Deduplicator;
use super::rows::{RowBuffer, sorted_indices};
use super::summary::Summary;
use super::window::{HELD_ROWS, Sorter};
use super::{Log, LogRow, StampKind, UnitGuess, restart};

/// A log's rows in the file's order.
pub trait RowStream: Send {
    /// How many values a row has.
    fn width(&self) -> usize;
    /// Whether rows have times of arrival of their own.
    fn has_arrivals(&self) -> bool;
    /// Visits some more rows, each with its line from 1. False at the end.
    fn visit_chunk(&mut self, visit: &mut dyn FnMut(LogRow, usize)) -> Result<bool>;
    /// The error for a clock that starts again at that line.
    fn restart_error(&self, line: usize) -> Error;
    /// Refuses to hold so many bytes of its rows in memory.
    fn check_held(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }
}

pub(super) fn empty_rows(stream: &dyn RowStream) -> RowBuffer {
    RowBuffer::new(stream.width(), stream.has_arrivals())
}

/// What only the reader of a format knows of a log. The fields are as in [`Log`].
pub struct LogFacts {
    pub name: String,
    pub notes: Vec<String>,
    pub anomalies: Anomalies,
    pub stamp_kind: StampKind,
    pub is_calendar: bool,
    pub stamp_unit: i128,
    pub unit_guess: Option<UnitGuess>,
}

pub struct CleanRows {
    summary: Summary,
    deduplicator: Deduplicator,
    out_of_order: RowCount,
    /// That of the row before, in the file.
    last_arrival: i128,
    /// `None` if they stay in the file.
    held: Option<RowStore>,
    needs_window: bool,
}

/// `rewound` gives the stream afresh. The one that was read last is left in `stream`. Rows that take over
/// `most_bytes` stay in the file if they can.
pub fn clean<S: RowStream>(
    stream: &mut S,
    rewound: impl Fn() -> Result<S>,
    most_bytes: usize,
) -> Result<CleanRows> {
    type Way<'a> = &'a dyn Fn(&mut CleanRows, &mut dyn RowStream) -> Result<bool>;
    let ways: [Way; 4] = [
        &|rows, stream| rows.read_in_order(stream, most_bytes),
        &|rows, stream| rows.sort_in_memory(stream, most_bytes),
        &|rows, stream| rows.sort_through_window(stream),
        &|rows, stream| rows.sort_in_memory(stream, usize::MAX),
    ];
    for way in ways {
        let mut rows = CleanRows::new(stream.width());
        if way(&mut rows, stream)? {
            return Ok(rows);
        }
        *stream = rewound()?;
    }
    unreachable!("the last way fits any rows")
}

// Each way of reading says whether it fits the rows.
impl CleanRows {
    fn new(width: usize) -> CleanRows {
        CleanRows {
            summary: Summary::new(width),
            deduplicator: Deduplicator::default(),
            out_of_order: RowCount::default(),
            last_arrival: i128::MIN,
            held: None,
            needs_window: false,
        }
    }

    fn read_in_order(&mut self, stream: &mut dyn RowStream, most_bytes: usize) -> Result<bool> {
        let mut rows = empty_rows(stream);
        let mut last_stamp = i128::MIN;
        let mut is_in_order = true;
        let mut has_more = true;
        let mut holds_all = true;
        while has_more && is_in_order {
            let summed = rows.len();
            has_more = stream.visit_chunk(&mut |row, line| {
                is_in_order &= row.stamp >= last_stamp && row.arrival >= self.last_arrival;
                last_stamp = row.stamp;
                self.last_arrival = row.arrival;
                self.deduplicator.push(row, line, &mut rows);
            })?;
            self.summary.add(&rows, summed);
            holds_all &= rows.bytes() <= most_bytes;
            if !holds_all {
                rows.clear();
            }
        }
        self.held = holds_all.then_some(RowStore::Memory { rows, by_arrival: None });
        Ok(is_in_order)
    }

    fn sort_in_memory(&mut self, stream: &mut dyn RowStream, most_bytes: usize) -> Result<bool> {
        let mut unsorted = empty_rows(stream);
        while self.read_unsorted(stream, &mut unsorted)? {
            if unsorted.bytes() > most_bytes {
                return Ok(false);
            }
            let outcome = stream.check_held(unsorted.bytes());
            outcome.map_err(|error| {
                error.with_help("sort it by its stamps, so that it can be read in pieces")
            })?;
        }
        refuse_restart(stream, &unsorted)?;

        let mut rows = empty_rows(stream);
        for index in sorted_indices(&unsorted.stamps) {
            self.deduplicator.push(unsorted.row(index), unsorted.lines[index], &mut rows);
        }
        drop(unsorted);
        self.summary.add(&rows, 0);
        let by_arrival = rows.arrivals.as_deref().map(sorted_indices);
        self.held = Some(RowStore::Memory { rows, by_arrival });
        Ok(true)
    }

    fn sort_through_window(&mut self, stream: &mut dyn RowStream) -> Result<bool> {
        let mut sorter = Sorter::new(|| empty_rows(stream));
        let mut rows = empty_rows(stream);
        // The latest rows in the file's order, in which a clock that starts again shows.
        let mut recent = empty_rows(stream);
        let mut has_more = true;
        while has_more {
            let earlier = recent.len();
            has_more = self.read_unsorted(stream, &mut recent)?;
            recent.iter().skip(earlier).for_each(|(row, line)| sorter.push(row, line));
            if recent.len() >= 4 * HELD_ROWS || !has_more {
                refuse_restart(stream, &recent)?;
                let all = std::mem::replace(&mut recent, empty_rows(stream));
                all.iter()
                    .skip(all.len().saturating_sub(HELD_ROWS))
                    .for_each(|(row, line)| recent.push(row, line));
            }
            rows.clear();
            let fits = sorter.release(has_more, &mut self.deduplicator, &mut rows);
            self.summary.add(&rows, 0);
            if !fits || !sorter.reorder(has_more, &mut rows) {
                return Ok(false);
            }
        }
        self.needs_window = true;
        Ok(true)
    }

    /// Appends a chunk, and counts the rows that are late. False at the end.
    fn read_unsorted(
        &mut self,
        stream: &mut dyn RowStream,
        unsorted: &mut RowBuffer,
    ) -> Result<bool> {
        stream.visit_chunk(&mut |row, line| {
            if row.arrival < self.last_arrival {
                self.out_of_order.add(line);
            }
            self.last_arrival = row.arrival;
            unsorted.push(row, line);
        })
    }

    pub fn is_empty(&self) -> bool {
        self.summary.rows == 0
    }

    /// The first value that no row has.
    pub fn empty_channel(&self) -> Option<usize> {
        self.summary.channels.iter().position(|channel| channel.first.is_nan())
    }

    /// No channel may be empty. `reopen` must give the same rows again, or fail.
    pub fn into_log(
        self,
        facts: LogFacts,
        reopen: impl Fn() -> Result<Box<dyn RowStream>> + Send + Sync + 'static,
    ) -> Log {
        let CleanRows { summary, deduplicator, out_of_order, held, needs_window, .. } = self;
        let anomalies = Anomalies {
            duplicates: deduplicator.duplicates,
            jumps: deduplicator.jumps,
            out_of_order,
            ..facts.anomalies
        };
        let mut notes = facts.notes;
        notes.extend(anomalies.notes(&facts.name));
        let in_file = || RowStore::File { reopen: RowOpener(Box::new(reopen)), needs_window };
        Log {
            name: facts.name,
            notes,
            hash: summary.hasher.digest128(),
            stamp_kind: facts.stamp_kind,
            is_calendar: facts.is_calendar,
            stamp_unit: facts.stamp_unit,
            has_wrapped: anomalies.wraps.rows > 0,
            unit_guess: facts.unit_guess,
            rows: summary.rows,
            stamps: summary.stamps,
            arrivals: summary.arrivals,
            lateness: summary.lateness,
            early: summary.early,
            channels: summary.channels,
            shift: 0,
            store: Arc::new(held.unwrap_or_else(in_file)),
        }
    }

    pub(super) fn last_stamp(&self) -> i128 {
        self.summary.stamps[1]
    }
}

fn refuse_restart(stream: &dyn RowStream, unsorted: &RowBuffer) -> Result<()> {
    restart::find(unsorted).map_or(Ok(()), |row| Err(stream.restart_error(unsorted.lines[row])))
}
