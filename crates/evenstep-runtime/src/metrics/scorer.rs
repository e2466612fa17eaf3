//! A metric at an input's own stamps, which fall between ticks.

use std::ops::Range;
use std::sync::Arc;

use evenstep_data::{Log, LogCursor, Order};
use evenstep_diagnostics::Result;
use evenstep_tape::{Function, FunctionCode};

use super::tally::Tally;
use crate::inputs::{InputSettings, InputSpec, cursor_at};
use crate::lane::Lane;
use crate::saved::Saved;
use crate::timeline::{FAR, Stamp, TICK, Timeline, stamp_of, tick_before};

/// The place of the expression's value among a routine's results.
const VALUE: usize = Tally::<f64>::LENGTH;
/// By what part of its size a sample is changed, to find the expression's slope by it.
const PROBE: f64 = 1e-3;

#[derive(Debug)]
pub struct ScorerSpec {
    /// The input whose stamps it counts.
    pub input: usize,
    pub tally: Range<usize>,
    /// Gives the new tally, and then the value of the metric's expression. Its arguments are all the cells, the time, and the time since the last stamp.
    pub routine: FunctionCode,
    /// How many cells there are.
    pub cells: usize,
    /// Those that move between ticks, apart from the signals of linear inputs. The others hold.
    pub continuous: Vec<usize>,
    pub keeping: Keeping,
}

/// What a scorer keeps of each stamp that counts, for a fit. No checkpoint has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keeping {
    #[default]
    Nothing,
    Values,
    /// With the rest of [`Scored`].
    Everything,
}

/// Each list goes by the stamps that have counted, or is empty.
#[derive(Clone, Debug, Default)]
pub struct Scored {
    /// Of the metric's expression.
    pub values: Vec<f64>,
    pub times: Vec<f64>,
    /// If the expression reads one signal of the log: its samples, and those that would have made the
    /// expression 0, taking it to be linear in them.
    pub logged: Vec<f64>,
    pub predicted: Vec<f64>,
}

/// In one run.
#[derive(Debug)]
pub struct Scorer {
    log: Arc<Log>,
    cursor: LogCursor,
    timeline: Timeline,
    /// The stamps of the next sample, and of the last that counted.
    next: Stamp,
    last: Stamp,
    /// The cells of the input's signals, and which of those signals the metric reads.
    signals: Range<usize>,
    read: Vec<usize>,
    continuous: Vec<usize>,
    /// The run's cells at the tick before a stamp.
    before: Vec<f64>,
    arguments: Vec<f64>,
    pub scored: Scored,
}

impl Scorer {
    pub fn new(
        spec: &ScorerSpec,
        inputs: &[InputSpec],
        settings: &[InputSettings],
    ) -> Result<Scorer> {
        // An angle may wrap between two ticks, so it is held.
        let linear = inputs.iter().zip(settings).flat_map(|(input, settings)| {
            let signals = input.cells.clone().zip(settings.turns.iter().flatten());
            signals.filter(|(_, turn)| turn.is_none()).map(|(cell, _)| cell)
        });
        let signals = inputs[spec.input].cells.clone();
        let log = settings[spec.input].log.as_ref().expect("the input has a file");
        let mut scorer = Scorer {
            log: Arc::clone(log),
            cursor: LogCursor::new(log, Order::Stamp)?,
            timeline: settings[spec.input].timeline,
            next: FAR,
            last: 0,
            read: (0..signals.len())
                .filter(|signal| spec.routine.reads_argument(signals.start + signal))
                .collect(),
            signals,
            continuous: spec.continuous.iter().copied().chain(linear).collect(),
            before: vec![0.0; spec.cells],
            arguments: vec![0.0; spec.cells + 2],
            scored: Scored::default(),
        };
        scorer.look_ahead();
        Ok(scorer)
    }

    fn look_ahead(&mut self) {
        self.next = self.cursor.peek().map_or(FAR, |row| self.timeline.of_logged(row.stamp));
    }

    /// The first tick at which it is needed, which may have passed. It needs those on both sides of a stamp.
    pub fn next_tick(&self) -> u64 {
        tick_before(self.next)
    }

    /// Counts the stamps that `tick` has passed. `function` is the compiled routine.
    pub fn update(
        &mut self,
        spec: &ScorerSpec,
        function: &mut Function,
        tick: u64,
        lane: &mut Lane,
    ) -> Result<()> {
        while self.next <= stamp_of(tick) {
            if self.next >= 0 {
                self.score(spec, function, stamp_of(tick) - self.next, lane);
            }
            self.cursor.advance()?;
            self.look_ahead();
        }
        if self.next < stamp_of(tick + 1) {
            lane.read(0, &mut self.before);
        }
        Ok(())
    }

    /// Takes in the next sample, whose stamp is `short` of the present tick by less than one.
    fn score(&mut self, spec: &ScorerSpec, function: &mut Function, short: Stamp, lane: &mut Lane) {
        let Some(row) = self.cursor.peek() else { return };
        if self.read.iter().any(|&signal| row.values[signal].is_nan()) {
            return;
        }

        // Find the cells as they were at the stamp.
        let (cells, times) = self.arguments.split_at_mut(spec.cells);
        if short == 0 {
            lane.read(0, cells);
        } else {
            cells.copy_from_slice(&self.before);
            let fraction = (TICK - short) as f64 / TICK as f64;
            self.continuous
                .iter()
                .for_each(|&cell| cells[cell] += fraction * (lane.get(cell) - cells[cell]));
            lane.read(spec.tally.start, &mut cells[spec.tally.clone()]);
        }
        cells[self.signals.clone()].copy_from_slice(row.values);
        times.copy_from_slice(&[
            self.timeline.time(self.next),
            self.timeline.duration(self.next - self.last),
        ]);
        self.last = self.next;

        // Count them.
        let mut results = [0.0; VALUE + 1];
        function.call(lane.run, &self.arguments, &mut results);
        // The first cell of a tally is its count, which a stamp outside the metric's window leaves alone.
        let has_counted = results[0] != lane.get(spec.tally.start);
        lane.write(spec.tally.start, &results[..VALUE]);
        if has_counted && spec.keeping != Keeping::Nothing {
            self.keep(spec, function, lane.run, results[VALUE]);
        }
    }

    fn keep(&mut self, spec: &ScorerSpec, function: &mut Function, run: usize, value: f64) {
        self.scored.values.push(value);
        if spec.keeping != Keeping::Everything {
            return;
        }
        self.scored.times.push(self.arguments[spec.cells]);
        let [signal] = self.read[..] else { return };
        let logged = self.arguments[self.signals.start + signal];
        let change = PROBE * logged.abs().max(value.abs()).max(f64::MIN_POSITIVE);
        self.arguments[self.signals.start + signal] += change;
        let mut results = [0.0; VALUE + 1];
        function.call(run, &self.arguments, &mut results);
        self.scored.logged.push(logged);
        self.scored.predicted.push(logged - value * change / (results[VALUE] - value));
    }

    pub fn save(&self, saved: &mut Saved) {
        saved.tallies.put_count(self.cursor.position() as usize);
        saved.tallies.put_stamp(self.last);
    }

    pub fn restore(&mut self, saved: &mut Saved) -> Option<()> {
        self.cursor = cursor_at(&self.log, Order::Stamp, saved.tallies.take_count()?)?;
        self.last = saved.tallies.take_stamp()?;
        self.look_ahead();
        Some(())
    }
}
