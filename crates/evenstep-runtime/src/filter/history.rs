//! A filter in one run: the samples that wait, and the recent events that a late one may undo.

use evenstep_control::internal::Reprocessing;
use evenstep_control::{Fusion, Innovation, Sample};
use evenstep_diagnostics::{Error, Result, counted};
use evenstep_tape::Function;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::algebra::{covariance_index, estimate_length};
use super::spec::{FilterSettings, FilterSpec, Source};
use crate::lane::Lane;
use crate::saved::Saved;
use crate::series::{Key, ROOM, Series};
use crate::timeline::{Stamp, stamp_of};

/// The most calls for which a live run makes room.
const MAX_RESERVED_CALLS: Stamp = 100_000;

/// Why samples are left out, in the order of their counts.
const REASONS: [&str; 4] = [
    "older than its history or than the run",
    "that it had already",
    "with a value or a noise that it cannot use",
    "outside its gate",
];
const TOO_OLD: usize = 0;
const REPEATED: usize = 1;
const UNUSABLE: usize = 2;
const GATED: usize = 3;

/// Which sample an event fuses. It is packed into the number that orders samples at one stamp.
#[derive(Clone, Copy)]
pub struct SampleId {
    pub measurement: usize,
    /// It tells samples at one stamp apart. It comes from their values, so that their order is not
    /// that of their arrival.
    tag: usize,
}

impl SampleId {
    const TAG_BITS: u32 = usize::BITS / 2;

    fn packed(self) -> usize {
        self.measurement << SampleId::TAG_BITS | self.tag
    }

    pub fn unpack(source: usize) -> SampleId {
        SampleId {
            measurement: source >> SampleId::TAG_BITS,
            tag: source & ((1 << SampleId::TAG_BITS) - 1),
        }
    }
}

/// A filter's small routines, compiled for all runs.
#[derive(Debug)]
pub struct FilterFunctions {
    pub initial: Function,
    pub shown: Function,
    /// By measurement.
    pub readings: Vec<Function>,
}

#[derive(Debug)]
pub struct FilterHistory {
    pub(super) settings: FilterSettings,
    pub(super) events: Reprocessing<Stamp>,
    /// The samples that have arrived since its last call, each with its source.
    inbox: Series,
    /// The signals seen at each call, and those that the rates read after it.
    seen: Series,
    pub(super) driving: Series,
    /// By measurement, the signals that it read for each sample, with that sample's tag.
    samples: Vec<Series>,
    /// Empty until its first call.
    pub(super) initial_state: Vec<f64>,
    left_out: [usize; REASONS.len()],
    /// The widest sample, and then the signals seen.
    row: Vec<f64>,
    sample_width: usize,
    /// Room for a function's arguments, and for the outputs.
    arguments: Vec<f64>,
    outputs: Vec<f64>,
}

impl FilterHistory {
    pub fn new(spec: &FilterSpec, settings: FilterSettings) -> Result<FilterHistory> {
        let frame = spec.frame;
        let sample_width = spec.sources.iter().map(Source::signals).max().unwrap_or(0);
        let events = Reprocessing::new(0, &vec![0.0; estimate_length(frame.states)], 1);
        Ok(FilterHistory {
            settings,
            events: events.map_err(|error| Error::input(error.to_string(), "use fewer states"))?,
            inbox: Series::new(sample_width),
            seen: Series::new(spec.cells.seen.len()),
            driving: Series::new(spec.cells.driving.len()),
            samples: spec
                .measurements
                .iter()
                .map(|measurement| Series::new(measurement.places.len()))
                .collect(),
            initial_state: Vec::new(),
            left_out: [0; REASONS.len()],
            row: vec![0.0; sample_width + spec.cells.seen.len()],
            sample_width,
            arguments: Vec::with_capacity(frame.signals + 2 * frame.states + 1),
            outputs: vec![0.0; spec.cells.outputs.len()],
        })
    }

    /// Queues a sample of an input that has arrived at `tick`, if that is one of its sources.
    pub fn receive(
        &mut self,
        spec: &FilterSpec,
        input: usize,
        tick: u64,
        stamp: Stamp,
        sample: &[f64],
    ) {
        let is_that_input =
            |source: &Source| matches!(*source, Source::Input { number, .. } if number == input);
        if let Some(source) = spec.sources.iter().position(is_that_input) {
            self.row[..sample.len()].copy_from_slice(sample);
            self.queue(source, sample.len(), tick, stamp);
        }
    }

    /// Queues the sample that a sensor has just delivered, unless it was lost.
    pub fn collect(&mut self, spec: &FilterSpec, source: usize, tick: u64, lane: &Lane) {
        if let Source::Sensor(tap) = &spec.sources[source]
            && lane.get(tap.arrived) > 0.0
        {
            lane.read(tap.outputs.start, &mut self.row[..tap.outputs.len()]);
            self.queue(source, tap.outputs.len(), tick, stamp_of(tick - tap.delay));
        }
    }

    /// The sample is the first `signals` of the row.
    fn queue(&mut self, source: usize, signals: usize, tick: u64, stamp: Stamp) {
        if stamp < 0 || stamp_of(tick) - stamp > self.settings.max_sample_age {
            self.left_out[TOO_OLD] += 1;
        } else {
            self.row[signals..self.sample_width].fill(0.0);
            self.inbox.insert(stamp, source as Stamp, &self.row);
        }
    }

    /// Notes the signals that its rates will read from `tick` on.
    pub fn latch(&mut self, spec: &FilterSpec, tick: u64, lane: &Lane) {
        self.arguments.clear();
        self.arguments.extend(spec.cells.driving.clone().map(|cell| lane.get(cell)));
        self.driving.set_newest(stamp_of(tick), &self.arguments);
    }

    /// The first half of a call. It adds the events that bring the filter to `tick`, whose jobs are then due.
    pub(super) fn begin_update(
        &mut self,
        spec: &FilterSpec,
        functions: &mut FilterFunctions,
        tick: u64,
        lane: &Lane,
    ) {
        let now = stamp_of(tick);
        lane.read(spec.cells.seen.start, &mut self.row[self.sample_width..]);
        self.seen.set_newest(now, &self.row[self.sample_width..]);
        if self.initial_state.is_empty() {
            self.start(spec, &mut functions.initial, lane.run);
        }
        while let Some(Key { stamp, tag: source }) =
            self.inbox.key(0).filter(|key| key.stamp <= now)
        {
            self.inbox.read(0, &mut self.row);
            self.inbox.drop_first(1);
            self.seen.read(self.seen.held(stamp), &mut self.row[self.sample_width..]);
            for measurement in (0..spec.measurements.len())
                .filter(|&index| spec.measurements[index].source as Stamp == source)
            {
                let Some(id) = self.keep_sample(spec, measurement, stamp) else { continue };
                match self.add_event(functions, lane.run, id, stamp, true) {
                    Some(Ok(())) => {}
                    Some(Err(Fusion::TooOld)) => self.left_out[TOO_OLD] += 1,
                    _ => self.left_out[UNUSABLE] += 1,
                }
            }
        }
        self.events.add_prediction(now);
    }

    fn start(&mut self, spec: &FilterSpec, initial: &mut Function, run: usize) {
        let states = spec.frame.states;
        let mut values = vec![0.0; 2 * states];
        initial.set(run, 0, &[self.settings.timeline.time(0)]);
        initial.call(run, &self.row[self.sample_width..], &mut values);
        if let Some(given) = &self.settings.first_estimate {
            values[..states].copy_from_slice(given);
        }
        let estimate = self.events.restart(0);
        estimate[..states].copy_from_slice(&values[..states]);
        for (state, variance) in values.drain(states..).enumerate() {
            estimate[covariance_index(states, state, state)] = variance;
        }
        self.initial_state = values;
    }

    /// Keeps what a measurement reads of the row, unless some is missing or it has that already.
    fn keep_sample(
        &mut self,
        spec: &FilterSpec,
        measurement: usize,
        stamp: Stamp,
    ) -> Option<SampleId> {
        let places = &spec.measurements[measurement].places;
        // A missing cell was counted when it was read.
        if places.iter().any(|&place| place < self.sample_width && self.row[place].is_nan()) {
            return None;
        }
        let values = &mut self.arguments;
        values.clear();
        values.extend(places.iter().map(|&place| self.row[place]));
        let kept = &mut self.samples[measurement];
        let hash =
            values.iter().fold(0, |hash, value| xxh3_64_with_seed(&value.to_le_bytes(), hash));
        let mut tag = SampleId::unpack(hash as usize).tag;
        while let Some(row) = kept.find(stamp, tag as Stamp) {
            if kept.row(row).eq(values.iter().copied()) {
                self.left_out[REPEATED] += 1;
                return None;
            }
            tag = SampleId::unpack(tag + 1).tag;
        }
        kept.insert(stamp, tag as Stamp, values);
        Some(SampleId { measurement, tag })
    }

    /// The signals that were kept for a sample.
    pub(super) fn signals_of(
        &self,
        id: SampleId,
        stamp: Stamp,
    ) -> Option<impl Iterator<Item = f64>> {
        let kept = self.samples.get(id.measurement)?;
        Some(kept.row(kept.find(stamp, id.tag as Stamp)?))
    }

    /// Adds the event that fuses a sample, or says why not. `None` if it is not among those kept.
    fn add_event(
        &mut self,
        functions: &mut FilterFunctions,
        run: usize,
        id: SampleId,
        stamp: Stamp,
        is_new: bool,
    ) -> Option<std::result::Result<(), Fusion>> {
        let kept = self.samples.get(id.measurement)?;
        self.arguments.clear();
        self.arguments.extend(kept.row(kept.find(stamp, id.tag as Stamp)?));
        self.arguments.extend(&self.initial_state);
        self.arguments.push(self.settings.timeline.time(stamp));
        let mut reading = [0.0; 2];
        functions.readings[id.measurement].call(run, &self.arguments, &mut reading);
        let [value, noise] = reading;
        let sample =
            Sample::new(id.packed(), stamp, value, noise).gate(self.settings.gates[id.measurement]);
        Some(self.events.add_sample(sample, is_new))
    }

    /// Shows the innovation of a sample that has been fused for the first time.
    pub(super) fn report(
        &mut self,
        spec: &FilterSpec,
        measurement: usize,
        innovation: Innovation,
        lane: &mut Lane,
    ) {
        let first = spec.cells.outputs.end - 2 * (spec.measurements.len() - measurement);
        lane.write(first, &[innovation.residual, innovation.variance.sqrt()]);
        self.left_out[GATED] += usize::from(innovation.is_gated);
    }

    /// The second half of a call, after the jobs. It shows the estimate, and forgets what no sample can undo.
    pub(super) fn end_update(
        &mut self,
        spec: &FilterSpec,
        shown: &mut Function,
        tick: u64,
        lane: &mut Lane,
    ) {
        let states = spec.frame.states;
        let (_, estimate) = self.events.newest();
        let (state, rest) = self.outputs.split_at_mut(states);
        let (definitions, deviations) = rest.split_at_mut(spec.shown.results());
        state.copy_from_slice(&estimate[..states]);
        if !definitions.is_empty() {
            self.arguments.clear();
            self.arguments.extend(state.iter().chain(&self.initial_state));
            self.arguments.push(self.settings.timeline.clock.time_at(tick));
            shown.call(lane.run, &self.arguments, definitions);
        }
        for (state, deviation) in deviations[..states].iter_mut().enumerate() {
            *deviation = estimate[covariance_index(states, state, state)].abs().sqrt();
        }
        let innovations = 2 * spec.measurements.len();
        lane.write(spec.cells.outputs.start, &self.outputs[..self.outputs.len() - innovations]);

        self.events.forget_before(stamp_of(tick) - self.memory_span());
        let (oldest, _) = self.events.oldest();
        for series in [&mut self.driving, &mut self.seen] {
            series.drop_first(series.held(oldest));
        }
        for kept in &mut self.samples {
            kept.drop_first(kept.count_up_to(oldest - 1));
        }
    }

    /// How far back it keeps its events.
    fn memory_span(&self) -> Stamp {
        self.settings.max_lateness.min(self.settings.max_sample_age)
    }

    pub fn notes(&self, spec: &FilterSpec) -> impl Iterator<Item = String> {
        let note = |reason: usize| {
            let what = if reason == TOO_OLD { "sample" } else { "measurement" };
            format!(
                "`{}` left out {} {}",
                spec.name,
                counted(self.left_out[reason], what),
                REASONS[reason]
            )
        };
        (0..REASONS.len()).filter(|&reason| self.left_out[reason] > 0).map(note)
    }

    /// Makes room for what it will hold, and says how many more numbers that may save.
    pub fn reserve(&mut self) -> usize {
        // A call in each of its periods through its history, and a sample at each of those.
        let calls = (self.memory_span() / stamp_of(self.settings.period)).min(MAX_RESERVED_CALLS)
            as usize
            + 3;
        let samples = calls + ROOM;
        let events = calls + samples * self.samples.len();
        self.events.reserve(events);
        let of_samples: usize = self.samples.iter_mut().map(|kept| kept.reserve(samples)).sum();
        self.inbox.reserve(ROOM)
            + self.seen.reserve(calls)
            + self.driving.reserve(calls)
            + of_samples
            + 4 * events
    }

    /// The later estimates follow from the oldest, so only that is saved. Its covariance is saved whole.
    pub fn save(&self, spec: &FilterSpec, Saved { state, tallies, .. }: &mut Saved) {
        let states = spec.frame.states;
        [&self.inbox, &self.seen, &self.driving]
            .into_iter()
            .chain(&self.samples)
            .for_each(|series| series.save(state));
        let (stamp, estimate) = self.events.oldest();
        state.put_stamp(stamp);
        state.put(saved_places(states).map(|place| estimate[place]));
        state.put_count(self.events.later_events().len());
        for (stamp, source) in self.events.later_events() {
            let id = source.map(SampleId::unpack);
            state.put_stamp(stamp);
            state.put_count(id.map_or(0, |id| id.measurement + 1));
            state.put_count(id.map_or(0, |id| id.tag));
        }
        self.left_out.iter().for_each(|&count| tallies.put_count(count));
    }

    /// The jobs of the later events are left for the next call.
    pub(super) fn restore(
        &mut self,
        spec: &FilterSpec,
        functions: &mut FilterFunctions,
        run: usize,
        Saved { state, tallies, .. }: &mut Saved,
    ) -> Option<()> {
        for series in [&mut self.inbox, &mut self.seen, &mut self.driving]
            .into_iter()
            .chain(&mut self.samples)
        {
            series.restore(state)?;
        }
        self.driving.key(0)?;
        let estimate = self.events.restart(state.take_stamp()?);
        for place in saved_places(spec.frame.states) {
            estimate[place] = state.take_one()?;
        }
        for _ in 0..state.take_count()? {
            let stamp = state.take_stamp()?;
            let measurement = state.take_count()?.checked_sub(1);
            let tag = SampleId::unpack(state.take_count()?).tag;
            match measurement {
                None => self.events.add_prediction(stamp),
                Some(measurement) => {
                    _ =
                        self.add_event(functions, run, SampleId { measurement, tag }, stamp, false)?
                }
            }
        }
        for count in &mut self.left_out {
            *count = tallies.take_count()?;
        }
        Some(())
    }
}

/// Where an estimate holds each number of the state, and then of the whole covariance by rows.
fn saved_places(states: usize) -> impl Iterator<Item = usize> {
    (0..states).chain(
        (0..states * states)
            .map(move |entry| covariance_index(states, entry / states, entry % states)),
    )
}
