//! Reads a table just as [`TableWriter`](super::TableWriter) wrote it, so that its writer can tell
//! whether a file is its own. The tables that people bring have their own, lenient, readers.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{Format, Layout};

/// Each row's numbers, without its word and its labels, and with NaN for an empty cell; `None` for a damaged row.
pub type NumberRows = Box<dyn Iterator<Item = Option<Vec<f64>>>>;

/// `None` unless the file is a table with the columns of `layout`.
pub fn read_back(path: &Path, layout: &Layout) -> Option<NumberRows> {
    let file = File::open(path).ok()?;
    #[cfg(feature = "parquet")]
    if super::is_parquet(path) {
        return super::parquet::read_back(file, layout);
    }
    let format = Format::of(path)?;
    let header = format.header(&layout.headings(), &[]);
    let mut text = BufReader::new(file);
    let mut start = vec![0; header.len()];
    text.read_exact(&mut start).ok().filter(|()| start == header.as_bytes())?;

    let word = layout.word;
    let count = layout.names.len();
    let rows = text.lines().filter_map(move |line| match line.as_deref() {
        Ok("" | "]}") => None,
        Ok(line) => Some(format.cells_in(line).and_then(|cells| numbers_in(cells, count, word))),
        Err(_) => Some(None),
    });
    Some(Box::new(rows))
}

/// Among the first `count` cells.
fn numbers_in(cells: &str, count: usize, word: Option<usize>) -> Option<Vec<f64>> {
    let numbers =
        cells.split(',').take(count).enumerate().filter(|&(place, _)| Some(place) != word);
    numbers
        .map(|(_, cell)| match cell {
            "" | "null" => Some(f64::NAN),
            _ => cell.parse().ok(),
        })
        .collect()
}
