//! The data files that a model reads and writes: tables, logs, XYZ files, OBJ and STL meshes and MCAP.
//!
//! Reading goes through these layers, lowest first. Each knows nothing of those after it, but for
//! the names and units of time.
//!
//! | Module | What it makes |
//! |---|---|
//! | `file` | Bytes, from a disk or from memory |
//! | `source` | UTF-8 text, from plain text, gzip, a workbook, Parquet or JSON |
//! | `chunks` | That text a piece at a time, for a file that may be too large to hold |
//! | `table` | Headings and rows of cells, whatever the separator and the preamble |
//! | `particles`, `edges`, `members`, `numbers`, `log` | The numbers of one kind of table |
//!
//! `xyz`, `obj` and `stl` parse their own formats. [`mod@write`] has the writers.

mod chunks;
mod decoding;
mod edges;
mod elements;
mod file;
mod frames;
mod kepler;
mod log;
pub mod mcap;
mod members;
mod number;
mod numbers;
mod obj;
mod orbits;
mod particles;
mod scene_data;
mod source;
mod stl;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod units;
pub mod write;
mod xyz;

pub use decoding::{Encoding, is_garbled, require_decoded};
pub use elements::atomic_mass;
pub use file::{DataFile, ReadSeek, Sheet, absolute};
pub use log::{
    ATTOS, Channel, Column, DAY, DateOrder, Gap, HOUR, Keep, Log, LogCursor, LogFile, LogRow,
    NANOSECOND, Order, SPREADSHEET_DATES, Selection, Stamp, StampKind, StampUnit, TimeColumn,
    UnitGuess, in_seconds, parse_stamp, real_in_attos, time_unit,
};
pub use members::{MemberTable, read_members};
pub use numbers::{Numbers, read_numbers};
pub use scene_data::{
    EdgeData, ParticleData, is_table, parse_edges, parse_particles, read_edges, read_mesh,
    read_particles,
};
pub use text::{normalise, split_camel_case};
pub use units::StatedUnits;

/// What the reader of another format needs, to make a [`Log`] of its rows.
pub mod rows {
    pub use crate::log::{
        Anomalies, CleanRows, LogFacts, MAX_HELD_BYTES, RowStream, RowTest, clean,
    };
}
