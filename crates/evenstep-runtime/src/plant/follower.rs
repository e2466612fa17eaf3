//! Counts a step that was not plain, for the metrics that follow the motion and for `delay`.
//!
//! Each subsystem that they read has left a trail of pieces. The follower cuts the step wherever any of
//! those does, and at the metrics' own timed jumps. Every part is then smooth, and is counted as a
//! plain step would be.

use evenstep_core::internal::Span;
use evenstep_equations::{InputSignals, rest_place};
use evenstep_tape::Function;

use super::breakpoints::{Breakpoints, Interior};
use super::integrator::Setup;
use super::scalar::ScalarStepper;
use super::spec::EquationsSpec;
use crate::failure::Halt;
use crate::history::{History, SAMPLE_NODES, Samples};
use crate::lane::Lane;
use crate::metrics::{Moment, Motion, Quadrature, Tally};

/// It serves every run in turn.
#[derive(Debug)]
pub struct Follower {
    quadrature: Quadrature<f64>,
    breakpoints: Option<Breakpoints>,
    tallies: Vec<Tally<f64>>,
    outputs: OutputFunction,
    /// By history, its signal at the nodes of one part.
    samples: Vec<Samples>,
}

#[derive(Debug)]
struct OutputFunction {
    function: Function,
    /// The plant's state, any of the events' memory, and then the inputs.
    arguments: Vec<f64>,
    first_input: usize,
    /// What it last gave: the metrics' outputs, and then the signals that are kept.
    values: Vec<f64>,
    /// One for each subsystem that is read.
    cursors: Vec<Cursor>,
}

/// The piece of a subsystem's trail that is being counted.
#[derive(Clone, Copy, Debug)]
struct Cursor {
    subsystem: usize,
    piece: usize,
    /// The times from the start of the step to those of the piece's ends.
    from: f64,
    to: f64,
}

/// The step that has just been taken, in one run.
pub struct TakenSteps<'a> {
    pub spec: &'a EquationsSpec,
    pub steppers: &'a mut [Option<ScalarStepper>],
    pub inputs: &'a InputSignals,
    pub run: usize,
    /// It may be one of the substeps of a step that has the length `dt`.
    pub span: Span<f64>,
    pub dt: f64,
    pub histories: &'a mut [History],
}

impl TakenSteps<'_> {
    fn stepper(&mut self, subsystem: usize) -> &mut ScalarStepper {
        self.steppers[subsystem]
            .as_mut()
            .expect("a subsystem that metrics read can be stepped in Rust")
    }

    /// Moves a cursor to a piece that starts at `from`.
    fn enter(&mut self, subsystem: usize, piece: usize, from: f64) -> Cursor {
        let TakenSteps { run, inputs, span, .. } = *self;
        let stepper = self.stepper(subsystem);
        stepper.enter_piece(run, inputs, piece);
        let is_last = piece + 1 == stepper.trail().count();
        let to = if is_last {
            span.dt
        } else {
            span.dt.min(from + stepper.trail().piece(piece).step.span.dt)
        };
        Cursor { subsystem, piece, from, to }
    }
}

impl Follower {
    /// `None` if no step can need it.
    pub fn new(spec: &EquationsSpec, setup: Setup) -> Option<Follower> {
        let followed = spec.followed.as_ref()?;
        let routines = followed.routines.as_ref()?;
        let arguments = routines.first_input + setup.inputs;
        let read =
            spec.subsystems.iter().enumerate().filter(|(_, subsystem)| subsystem.is_followed);
        let breakpoints = routines.branches.as_ref();
        Some(Follower {
            quadrature: Quadrature::new(spec.method, followed.metrics.clone(), 0.0),
            breakpoints: breakpoints
                .map(|routine| Breakpoints::new(routine, arguments, setup.backend, setup.slots)),
            tallies: vec![Tally::from_cells(|_| 0.0); followed.metrics.len()],
            samples: vec![Samples([0.0; SAMPLE_NODES.len()]); followed.kept_signals],
            outputs: OutputFunction {
                function: Function::new(&routines.values, setup.backend, setup.slots),
                arguments: vec![0.0; arguments],
                first_input: routines.first_input,
                values: vec![0.0; routines.values.results()],
                cursors: read
                    .map(|(subsystem, _)| Cursor { subsystem, piece: 0, from: 0.0, to: 0.0 })
                    .collect(),
            },
        })
    }

    /// Adds the step to the tallies in `lane`, and to the histories.
    pub fn count(&mut self, mut steps: TakenSteps, lane: &mut Lane) -> Result<(), Halt> {
        let followed = steps.spec.followed.as_ref().expect("it was built from them");
        for (tally, metric) in self.tallies.iter_mut().zip(&followed.metrics) {
            *tally = Tally::from_cells(|index| lane.get(metric.tally + index));
        }
        self.breakpoints.iter_mut().for_each(Breakpoints::begin_step);
        for cursor in &mut self.outputs.cursors {
            *cursor = steps.enter(cursor.subsystem, 0, 0.0);
        }

        // Go from each cut in any subsystem to the next.
        let whole = steps.span;
        let mut elapsed = 0.0;
        let mut start = whole.start;
        loop {
            let cursors = self.outputs.cursors.iter();
            let unfinished = cursors.enumerate().filter(|(_, cursor)| {
                cursor.piece + 1
                    < steps.steppers[cursor.subsystem]
                        .as_ref()
                        .map_or(0, |stepper| stepper.trail().count())
            });
            let next = unfinished.min_by(|a, b| a.1.to.total_cmp(&b.1.to));
            let Some((index, &cursor)) = next else { break };
            let end = steps.stepper(cursor.subsystem).trail().piece(cursor.piece).step.span.end;
            self.count_between_cuts(
                &mut steps,
                Span { start, end, dt: cursor.to - elapsed },
                [elapsed, cursor.to],
            )?;
            self.outputs.cursors[index] =
                steps.enter(cursor.subsystem, cursor.piece + 1, cursor.to);
            elapsed = cursor.to;
            start = end;
        }
        let last = Span { start, end: whole.end, dt: whole.dt - elapsed };
        self.count_between_cuts(&mut steps, last, [elapsed, whole.dt])?;

        for (tally, metric) in self.tallies.iter().zip(&followed.metrics) {
            lane.write(metric.tally, &tally.to_cells());
        }
        Ok(())
    }

    /// Counts a part of the step in which no subsystem is cut. It lies between two times since the step began.
    fn count_between_cuts(
        &mut self,
        steps: &mut TakenSteps,
        mut remainder: Span<f64>,
        [mut from, to]: [f64; 2],
    ) -> Result<(), Halt> {
        let share_of = steps.dt;
        loop {
            // Timed jumps may read the states that only events change.
            let mut part = Part { outputs: &mut self.outputs, steps, span: remainder, from, to };
            if let Some(breakpoints) = &mut self.breakpoints {
                part.gather(Moment::Start);
                let state = &part.outputs.arguments[..part.outputs.first_input];
                part.span = breakpoints
                    .first_piece(part.steps.run, state, part.steps.inputs, remainder)?
                    .span;
            }
            let span = part.span;
            let is_last = span.end == remainder.end;
            part.to = if is_last { to } else { from + span.dt };
            self.quadrature.count(&mut part, span, span.dt / share_of, &mut self.tallies);
            part.add_to_histories(&mut self.samples);
            if is_last {
                return Ok(());
            }
            from += span.dt;
            remainder = Span { start: span.end, end: remainder.end, dt: remainder.dt - span.dt };
        }
    }
}

/// A smooth part of the step.
struct Part<'a, 's> {
    outputs: &'a mut OutputFunction,
    steps: &'a mut TakenSteps<'s>,
    span: Span<f64>,
    /// The times from the start of the step to those of its ends.
    from: f64,
    to: f64,
}

impl Part<'_, '_> {
    /// `samples` is scratch, with one entry for each history.
    fn add_to_histories(&mut self, samples: &mut [Samples]) {
        if samples.is_empty() {
            return;
        }
        let first_kept = self.outputs.values.len() - samples.len();
        for (node, &fraction) in SAMPLE_NODES.iter().enumerate() {
            self.evaluate(Moment::at(fraction, 0.0), &mut []);
            for (samples, &value) in samples.iter_mut().zip(&self.outputs.values[first_kept..]) {
                samples.0[node] = value;
            }
        }
        let histories = std::mem::take(&mut self.steps.histories);
        for (index, (history, &samples)) in histories.iter_mut().zip(&*samples).enumerate() {
            history.add_around_breaks(self.span, samples, |fraction| {
                self.evaluate(Moment::at(fraction, 0.0), &mut []);
                self.outputs.values[first_kept + index]
            });
        }
        self.steps.histories = histories;
    }

    /// Puts the state at a moment among the arguments.
    fn gather(&mut self, moment: Moment<f64>) {
        let OutputFunction { arguments, first_input, cursors, .. } = self.outputs;
        let TakenSteps { spec, run, inputs, .. } = *self.steps;
        let states: usize = spec.subsystems.iter().map(|subsystem| subsystem.places.len()).sum();
        for cursor in cursors.iter() {
            // Find that moment in this subsystem's piece, which may be longer than the part.
            let at = |elapsed: f64| match cursor.to > cursor.from {
                true => Moment::Inside((elapsed - cursor.from) / (cursor.to - cursor.from)),
                false => Moment::Start,
            };
            let own = match moment {
                _ if self.from == cursor.from && self.to == cursor.to => moment,
                Moment::Start if self.from == cursor.from => moment,
                Moment::End if self.to == cursor.to => moment,
                Moment::Start => at(self.from),
                Moment::End => at(self.to),
                Moment::Inside(fraction) => at(self.from + fraction * self.span.dt),
            };
            let stepper = self.steps.stepper(cursor.subsystem);
            let state = stepper.state_at(run, inputs, cursor.piece, own);
            for (&place, &value) in spec.subsystems[cursor.subsystem].places.iter().zip(state) {
                arguments[place] = value;
            }
            let memory = &mut arguments[states..*first_input];
            for (event, &code) in
                stepper.event_numbers().zip(stepper.trail().piece(cursor.piece).rest_codes)
            {
                memory.get_mut(rest_place(event)).into_iter().for_each(|place| *place = code);
            }
        }
    }
}

impl Motion<f64> for Part<'_, '_> {
    fn evaluate(&mut self, moment: Moment<f64>, values: &mut [f64]) {
        self.gather(moment);
        let t = moment.time(self.span);
        let OutputFunction { function, arguments, first_input, values: all, .. } = self.outputs;
        self.steps.inputs.read(t, &mut arguments[*first_input..]);
        function.set(self.steps.run, 0, &[t, Interior::of(self.span).nearest(t)]);
        function.call(self.steps.run, arguments, all);
        values.copy_from_slice(&all[..values.len()]);
    }
}
