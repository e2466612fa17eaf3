//! From a log's cells to its rows, in the file's order.

use evenstep_diagnostics::{Error, Result};

use super::anomalies::Anomalies;
use super::plan::ReadPlan;
use super::scan::restart_error;
use super::{LogRow, RowStream, cells, in_seconds};
use crate::chunks::Fingerprint;
use crate::table::{Heading, Record, RecordStream, wrong_width_error};

/// Reads a log's rows from its file, a chunk at a time.
pub struct RowReader {
    pub records: RecordStream,
    pub parser: RowParser,
}

impl RowReader {
    pub fn new(plan: &ReadPlan, earlier: Option<&Fingerprint>) -> Result<RowReader> {
        let parser = RowParser {
            plan: plan.clone(),
            anomalies: Anomalies::default(),
            rows: 0,
            rejected: 0,
            pending_error: None,
            values: Vec::new(),
        };
        Ok(RowReader { records: plan.records(earlier)?, parser })
    }
}

impl RowStream for RowReader {
    fn width(&self) -> usize {
        self.parser.plan.values.len()
    }

    fn has_arrivals(&self) -> bool {
        self.parser.plan.arrival.is_some()
    }

    fn restart_error(&self, line: usize) -> Error {
        restart_error(&self.parser.plan, line).unwrap_or_else(|error| error)
    }

    fn check_held(&self, bytes: usize) -> Result<()> {
        self.parser.plan.file.source.check_held(bytes)
    }

    fn visit_chunk(&mut self, visit: &mut dyn FnMut(LogRow, usize)) -> Result<bool> {
        self.records.visit_chunk(|record, lacks_line_end| {
            if let Some(RowTimes { stamp, arrival }) = self.parser.parse(record, lacks_line_end)? {
                visit(LogRow { stamp, arrival, values: &self.parser.values }, record.line);
            }
            Ok(())
        })
    }
}

/// Turns the cells of one row after another into times and values.
pub struct RowParser {
    /// Its stamp readers have seen the rows so far.
    pub plan: ReadPlan,
    pub anomalies: Anomalies,
    /// How many rows it has been given.
    pub rows: u64,
    /// How many of those `keep` has rejected.
    pub rejected: u64,
    /// The error of a row that was cut short. A logger that is stopped leaves such a row last, so
    /// it is reported only if another row follows.
    pending_error: Option<Error>,
    values: Vec<f64>,
}

/// An error comes with the column that it is about.
type CellResult<T> = std::result::Result<T, (usize, Error)>;

/// A row's two times, in attoseconds.
#[derive(Clone, Copy)]
struct RowTimes {
    stamp: i128,
    arrival: i128,
}

/// `None` where either time is missing.
type Times = Option<RowTimes>;

impl RowParser {
    /// `None` for a row that is left out. Otherwise its values are in `self.values`.
    fn parse(&mut self, record: &Record, lacks_line_end: bool) -> Result<Times> {
        if let Some(error) = self.pending_error.take() {
            return Err(error);
        }
        self.rows += 1;
        let (column, error) = match self.read_row(record, lacks_line_end) {
            Ok(times) => return Ok(times),
            Err(fault) => fault,
        };
        let error = self.repeated_header(record).unwrap_or(error);
        let error = error.within(&self.plan.file.place(record.line, column));

        // Put the error off if the row may only have been cut short.
        let is_in_last_cell = column + 1 == record.cells.len()
            || self.plan.stamp_readers().any(|reader| {
                reader.columns[0] == column && reader.columns.contains(&(record.cells.len() - 1))
            });
        let is_cut = self.is_short(record, lacks_line_end) || (lacks_line_end && is_in_last_cell);
        if !is_cut || self.lacks_date_order() {
            return Err(error);
        }
        self.pending_error = Some(error);
        self.anomalies.cut_short.add(record.line);
        Ok(None)
    }

    /// The error for a row that is the header again, as a device prints it after a reboot.
    fn repeated_header(&self, record: &Record) -> Option<Error> {
        let headings = &self.plan.file.preview.headings;
        let is_same = |(heading, cell): (&Heading, _)| Heading::new(cell).text == heading.text;
        let mut pairs = headings.iter().zip(record.cells.iter().map(AsRef::as_ref));
        (!headings.is_empty() && record.cells.len() >= headings.len() && pairs.all(is_same)).then(
            || {
                let row = self.rows - 1;
                let help = format!(
                    "choose one part, with `keep = \"row < {row}\"` or `keep = \"row > {row}\"`, \
                     or delete this line"
                );
                Error::input("the header is repeated here", help)
            },
        )
    }

    pub fn lacks_date_order(&self) -> bool {
        self.plan.stamp_readers().any(|reader| reader.lacks_date_order)
    }

    fn is_short(&self, record: &Record, lacks_line_end: bool) -> bool {
        let width = self.plan.file.preview.columns.len();
        record.cells.len() < if lacks_line_end { width } else { self.plan.min_cells }
    }

    fn read_row(&mut self, record: &Record, lacks_line_end: bool) -> CellResult<Times> {
        let mut times = None;
        if self.plan.keep.is_some() && !self.is_kept(record, &mut times)? {
            self.rejected += 1;
            return Ok(None);
        }
        let width = self.plan.file.preview.columns.len();
        if self.is_short(record, lacks_line_end) || self.overflows(record, width) {
            return Err(wrong_width_error(record, width));
        }
        let Some(times) = times.map_or_else(|| self.read_times(record), Ok)? else {
            self.anomalies.unstamped.add(record.line);
            return Ok(None);
        };
        self.values.clear();
        for &column in &self.plan.values {
            let value = cells::read_value(&record.cells[column], self.plan.marks);
            self.values.push(value.map_err(|error| (column, error))?);
        }
        if self.plan.time.has_wrapped {
            self.anomalies.wraps.add(record.line);
        }
        let missing = self.values.iter().filter(|value| value.is_nan()).count();
        if missing > 0 {
            self.anomalies.gaps.add(record.line);
        }
        Ok((missing == 0 || missing < self.values.len()).then_some(times))
    }

    /// Extra cells may have pushed the others along, unless they are part of a closing remark.
    fn overflows(&self, record: &Record, width: usize) -> bool {
        let ends_in_remark = || {
            self.plan.min_cells < width && cells::parse_number(&record.cells[width - 1]).is_none()
        };
        let has_extra_cells = record.cells.len() > width && record.filled() > width;
        has_extra_cells && !self.plan.file.has_fixed_columns() && !ends_in_remark()
    }

    fn read_times(&mut self, record: &Record) -> CellResult<Times> {
        let ReadPlan { time, arrival, .. } = &mut self.plan;
        let stamp = time.read(record, None).map_err(|error| (time.columns[0], error))?;
        let (Some(stamp), Some(reader)) = (stamp, arrival) else {
            return Ok(stamp.map(|stamp| RowTimes { stamp, arrival: stamp }));
        };
        let arrival =
            reader.read(record, Some(stamp)).map_err(|error| (reader.columns[0], error))?;
        Ok(arrival.map(|arrival| RowTimes { stamp, arrival }))
    }

    /// Applies `keep` to a row. If that reads the row's times, it leaves them in `times`: a stamp
    /// reader follows the clock from row to row, so it must see each row only once.
    fn is_kept(&mut self, record: &Record, times: &mut Option<Times>) -> CellResult<bool> {
        self.values.clear();
        while let Some(&column) =
            self.plan.keep.as_ref().and_then(|keep| keep.columns.get(self.values.len()))
        {
            let Some(cell) = record.cells.get(column) else {
                return Err(wrong_width_error(record, self.plan.file.preview.columns.len()));
            };
            let which =
                self.plan.stamp_readers().position(|reader| reader.columns.contains(&column));
            let value = if let Some(which) = which {
                let read = times.map_or_else(|| self.read_times(record), Ok)?;
                times
                    .insert(read)
                    .map_or(f64::NAN, |times| in_seconds([times.stamp, times.arrival][which]))
            } else {
                cells::read_value(cell, self.plan.marks).map_err(|error| (column, error))?
            };
            self.values.push(value);
        }
        Ok(self.plan.keep.as_ref().is_none_or(|keep| (keep.test)(self.rows - 1, &self.values)))
    }
}
