//! All that a logged input will do in a run, worked out ahead. Exported C holds this in place of the log.

use evenstep_core::internal::MAX_STEPS;
use evenstep_diagnostics::{Error, Result};
use evenstep_equations::Segment;

use super::feed::Feed;
use super::spec::{InputSettings, InputSpec};
use crate::timeline::Stamp;

/// The most numbers that one log may become.
const MAX_NUMBERS: usize = 2_000_000;

#[derive(Debug, Default)]
pub struct Playback {
    /// The cells that it sets: its signals, or their segments if they are linear, and then a PLL's findings.
    pub cells: Vec<usize>,
    /// The ticks at which those change, and a row of their values for each.
    pub ticks: Vec<u64>,
    pub values: Vec<f64>,
    /// By linear signal, the segments that begin inside a step.
    pub corners: Vec<Vec<Corner>>,
    /// In their order of arrival, if a filter takes them.
    pub samples: Vec<Arrival>,
}

#[derive(Debug)]
pub struct Corner {
    /// That which begins its step.
    pub tick: u64,
    pub segment: Segment,
}

#[derive(Debug)]
pub struct Arrival {
    pub tick: u64,
    pub stamp: Stamp,
    pub values: Vec<f64>,
}

impl Playback {
    pub fn of(spec: &InputSpec, settings: &InputSettings) -> Result<Playback> {
        let signals = spec.cells.len();
        let mut playback = Playback::default();
        match spec.segments {
            Some(first) => {
                playback.cells.extend(first..first + Segment::<f64>::LENGTH * signals);
                playback.corners.resize_with(signals, Vec::new);
            }
            None => playback.cells.extend(spec.cells.clone()),
        }
        playback.cells.extend(spec.pll.into_iter().flat_map(|first| first..first + 3));

        let mut feed = Feed::new(settings)?;
        let mut tick = 0;
        while tick <= MAX_STEPS {
            feed.take_in(tick, |stamp, values| {
                let arrival = || Arrival { tick, stamp, values: values.to_vec() };
                playback.samples.extend(settings.is_filtered.then(arrival));
            })?;
            playback.add_row(&feed, tick);
            let corners: usize = playback.corners.iter().map(Vec::len).sum();
            let of_samples = playback.samples.len() * (3 + signals);
            if playback.ticks.len() + playback.values.len() + 4 * corners + of_samples > MAX_NUMBERS
            {
                return Err(Error::input(
                    format!("the log of `{}` would be over {MAX_NUMBERS} numbers of C", spec.name),
                    "use fewer of its rows, with `keep`; or remove `file`, and let a program set it",
                ));
            }
            tick = feed.next_tick().max(tick + 1);
        }
        Ok(playback)
    }

    fn add_row(&mut self, feed: &Feed, tick: u64) {
        let mut row = Vec::new();
        for (signal, corners) in self.corners.iter_mut().enumerate() {
            let mut segments = Vec::new();
            feed.add_segments(signal, tick, &mut segments);
            row.extend(segments[0].to_cells());
            corners.extend(segments[1..].iter().map(|&segment| Corner { tick, segment }));
        }
        if self.corners.is_empty() {
            row.extend(feed.values(tick));
        }
        row.extend(feed.pll_outputs().into_iter().flatten());
        let last_row = self.values.rchunks(row.len()).next().unwrap_or_default();
        if !last_row.iter().map(|it| it.to_bits()).eq(row.iter().map(|it| it.to_bits())) {
            self.ticks.push(tick);
            self.values.extend(row);
        }
    }
}
