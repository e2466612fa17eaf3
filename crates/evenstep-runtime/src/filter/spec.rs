//! A filter as plain data.

use std::ops::Range;
use std::sync::Arc;

use evenstep_tape::{FunctionCode, TapeSet};

use super::algebra::{Sparsity, estimate_length};
use crate::cadence::Cadence;
use crate::timeline::{Stamp, Timeline};

/// The kernel of a prediction. Those of the corrections follow.
pub const PREDICTION: usize = 0;

#[derive(Debug)]
pub struct FilterSpec {
    /// For notes.
    pub name: String,
    pub cells: FilterCells,
    pub sources: Vec<Source>,
    pub measurements: Vec<MeasurementSpec>,
    pub frame: Frame,
    /// The first estimate's state and variances, of the time and the signals seen.
    pub initial: FunctionCode,
    /// The definitions that are outputs. Its arguments are a state, the initial state and the time.
    pub shown: FunctionCode,
    /// The prediction, and then each measurement's correction. It has no bodies if it is too large.
    pub tapes: Arc<TapeSet>,
    /// What takes their place then.
    pub unrecorded: Option<Unrecorded>,
}

/// Where a filter meets the rest of the model.
#[derive(Clone, Debug)]
pub struct FilterCells {
    /// The states and the definitions shown, the states' deviations, and each measurement's innovation
    /// with its deviation.
    pub outputs: Range<usize>,
    /// The signals that it reads when it is called: in initial values, and in measurements apart from
    /// their own samples.
    pub seen: Range<usize>,
    /// Those that its rates read.
    pub driving: Range<usize>,
}

/// Something whose samples a filter fuses.
#[derive(Clone, Debug)]
pub enum Source {
    Input { number: usize, signals: usize },
    Sensor(Tap),
}

/// Where and when a sensor's samples show.
#[derive(Clone, Debug)]
pub struct Tap {
    pub cadence: Cadence,
    /// In ticks.
    pub delay: u64,
    /// At such a tick this cell is 1, unless the sample was lost. Its values are then the outputs.
    pub arrived: usize,
    pub outputs: Range<usize>,
}

impl Source {
    pub fn signals(&self) -> usize {
        match self {
            Source::Input { signals, .. } => *signals,
            Source::Sensor(tap) => tap.outputs.len(),
        }
    }
}

#[derive(Debug)]
pub struct MeasurementSpec {
    pub source: usize,
    /// Where each signal that it reads is: in the widest sample, or after that among those seen.
    pub places: Vec<usize>,
    pub is_angle: bool,
    /// The states that its prediction depends on.
    pub columns: Vec<usize>,
    /// What is measured, and the deviation of its noise. Its arguments are those signals, the initial
    /// state and the time.
    pub reading: FunctionCode,
}

/// The routines that a loop in Rust calls. Each has the arguments of [`Frame::point`].
#[derive(Debug)]
pub struct Unrecorded {
    pub sparsity: Sparsity,
    /// The rates, and then the entries of their Jacobian.
    pub rates: FunctionCode,
    /// The states that have process noise, and a routine of no arguments for its variance rates.
    pub noisy_states: Vec<usize>,
    pub diffusion: FunctionCode,
    /// By measurement: what is predicted, and then its slopes.
    pub predictions: Vec<FunctionCode>,
}

/// The layout of the cells in which a filter's jobs are done. They are its own, and not the model's.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub states: usize,
    /// The most signals that a job reads.
    pub signals: usize,
}

impl Frame {
    /// When the job begins.
    pub const TIME: usize = 0;
    /// For a prediction: when it ends, and its length.
    pub const END: usize = 1;
    pub const LENGTH: usize = 2;
    /// For a correction: the sample's value and variance, which become those of its residual.
    pub const VALUE: usize = 1;
    pub const VARIANCE: usize = 2;

    pub fn signals(self) -> Range<usize> {
        3..3 + self.signals
    }

    pub fn initial_state(self) -> Range<usize> {
        self.signals().end..self.signals().end + self.states
    }

    /// The estimate before the job.
    pub fn before(self) -> Range<usize> {
        self.initial_state().end..self.initial_state().end + estimate_length(self.states)
    }

    pub fn after(self) -> Range<usize> {
        self.before().end..self.before().end + estimate_length(self.states)
    }

    /// How many of the first cells the filter's equations read: up to the end of the state.
    pub fn point(self) -> usize {
        self.before().start + self.states
    }
}

/// What follows from one run's parameters.
#[derive(Clone, Debug)]
pub struct FilterSettings {
    pub timeline: Timeline,
    /// Between its calls, in ticks.
    pub period: u64,
    /// Samples older than this are dropped (the model's `history` key).
    pub max_sample_age: Stamp,
    /// How late a sample of its sources can be. It keeps its events for the lesser of these two.
    pub max_lateness: Stamp,
    /// By measurement, in deviations of the residual.
    pub gates: Vec<f64>,
    /// In place of the initial values of its equations.
    pub first_estimate: Option<Vec<f64>>,
}
