//! Where an observer holds what a run records.

use evenstep_equations::Observer;

use crate::model::Model;
use crate::run::Rows;

/// Where the recorded signals' columns start, and where that of `energy` does.
#[derive(Debug)]
pub struct RecordedColumns {
    starts: Vec<usize>,
    energy: Option<usize>,
}

impl RecordedColumns {
    /// `place` gives a signal's place in the observer.
    pub fn new(model: &Model, observer: &Observer, place: impl Fn(usize) -> usize) -> Self {
        let column = |signal| observer.column_start(place(signal));
        RecordedColumns {
            starts: model.0.record.iter().copied().map(column).collect(),
            energy: model.0.find_signal("energy").map(column),
        }
    }

    pub fn rows<'a>(&'a self, observer: &'a Observer, count: usize) -> Rows<'a> {
        Rows {
            times: &observer.times()[..count],
            values: observer.columns(),
            starts: &self.starts,
            energy: self.energy,
            frame: None,
        }
    }
}
