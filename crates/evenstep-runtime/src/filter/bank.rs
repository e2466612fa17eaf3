//! The kernels of one filter block, and the loop that gives them the jobs of several runs at once.

use std::sync::Arc;

use evenstep_control::internal::Job;
use evenstep_core::internal::Clock;
use evenstep_tape::{Backend, Cells, Function, KernelOptions, KernelSet};

use super::history::{FilterFunctions, FilterHistory, SampleId};
use super::loops::Loops;
use super::spec::{FilterSpec, Frame, PREDICTION};
use crate::lane::Lane;
use crate::saved::Saved;
use crate::timeline::Stamp;

/// It serves every run.
#[derive(Debug)]
pub struct FilterBank {
    functions: FilterFunctions,
    kernels: KernelSet,
    loops: Option<Box<Loops>>,
    /// For each group of runs, the frames of as many of them at a time as the kernels take.
    frames: Vec<Vec<Cells>>,
    /// How many runs are in a group.
    group_width: usize,
    lanes: Vec<LaneUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LaneUse {
    /// What the kernel leaves in it is of no use.
    Idle,
    /// It holds a job, or that job's result.
    Busy,
}

/// The run that is furthest behind chooses the next kind of job, so the others tend to fall in with it.
fn next_kernel(histories: &[FilterHistory]) -> Option<usize> {
    let jobs = histories.iter().filter_map(|history| history.events.next_job());
    jobs.min_by_key(start_of).map(|job| kernel_of(&job))
}

fn kernel_of(job: &Job<Stamp>) -> usize {
    match job {
        Job::Predict { .. } => PREDICTION,
        Job::Correct { sample, .. } => {
            PREDICTION + 1 + SampleId::unpack(sample.source()).measurement
        }
    }
}

fn start_of(job: &Job<Stamp>) -> Stamp {
    match job {
        Job::Predict { from, .. } => *from,
        Job::Correct { sample, .. } => sample.stamp(),
    }
}

impl FilterBank {
    pub fn new(
        spec: &FilterSpec,
        slots: &[Vec<f64>],
        group_width: usize,
        backend: Backend,
    ) -> FilterBank {
        let options = KernelOptions {
            backend,
            busiest: PREDICTION,
            traced_cells: 0,
            stride: 1,
            is_lazy: false,
        };
        let kernels = KernelSet::new(
            Arc::clone(&spec.tapes),
            &slots[..group_width.min(slots.len())],
            options,
        );
        let frames_of = |group: &[Vec<f64>]| {
            group.chunks(kernels.width()).map(|runs| kernels.cells(runs)).collect()
        };
        let compile = |routine| Function::new(routine, backend, slots);
        FilterBank {
            functions: FilterFunctions {
                initial: Function::new(&spec.initial, Backend::Portable, slots),
                shown: compile(&spec.shown),
                readings: spec
                    .measurements
                    .iter()
                    .map(|measurement| compile(&measurement.reading))
                    .collect(),
            },
            loops: spec
                .unrecorded
                .as_ref()
                .map(|routines| Box::new(Loops::new(spec.frame, routines, slots, backend))),
            frames: slots.chunks(group_width).map(frames_of).collect(),
            group_width,
            lanes: vec![LaneUse::Idle; kernels.width()],
            kernels,
        }
    }

    /// Calls the filter in each run of a group. The first of those is `first_run`, and `cells` are theirs.
    /// Returns how many passes of a kernel it made.
    pub fn update(
        &mut self,
        spec: &FilterSpec,
        clock: &Clock,
        tick: u64,
        first_run: usize,
        histories: &mut [FilterHistory],
        cells: &mut Cells,
    ) -> u64 {
        for (index, history) in histories.iter_mut().enumerate() {
            history.begin_update(
                spec,
                &mut self.functions,
                tick,
                &Lane { cells, index, run: first_run + index },
            );
        }

        let width = self.kernels.width();
        let mut passes = 0;
        for (chunk, histories) in histories.chunks_mut(width).enumerate() {
            passes += self.do_jobs(spec, clock, first_run, chunk, histories, cells);
        }

        for (index, history) in histories.iter_mut().enumerate() {
            history.end_update(
                spec,
                &mut self.functions.shown,
                tick,
                &mut Lane { cells, index, run: first_run + index },
            );
        }
        passes
    }

    /// Does all the jobs of one chunk of a group's runs. Returns how many passes of a kernel that took.
    fn do_jobs(
        &mut self,
        spec: &FilterSpec,
        clock: &Clock,
        first_run: usize,
        chunk: usize,
        histories: &mut [FilterHistory],
        cells: &mut Cells,
    ) -> u64 {
        let frame = spec.frame;
        let frames = &mut self.frames[first_run / self.group_width][chunk];
        let first_lane = chunk * self.kernels.width();
        let mut passes = 0;
        self.lanes.fill(LaneUse::Idle);
        for (lane, history) in histories.iter().enumerate() {
            frames.write(lane, frame.initial_state().start, &history.initial_state);
        }
        while let Some(kernel) = next_kernel(histories) {
            // A lane's last result is what its next job starts from, and is quicker to copy than to gather.
            if self.lanes.contains(&LaneUse::Busy) {
                frames.copy_within(frame.after(), frame.before().start);
            }
            for ((lane, history), lane_use) in histories.iter().enumerate().zip(&mut self.lanes) {
                let Some(job) = history.events.next_job().filter(|job| kernel_of(job) == kernel)
                else {
                    *lane_use = LaneUse::Idle;
                    continue;
                };
                load_arguments(frame, job, history, frames, lane);
                if std::mem::replace(lane_use, LaneUse::Busy) == LaneUse::Idle {
                    frames.write(lane, frame.before().start, history.events.job_input());
                }
            }

            match &mut self.loops {
                Some(loops) => loops.run(
                    spec,
                    kernel,
                    first_run + first_lane,
                    frames.leading_mut(frame.after().end),
                ),
                None => self.kernels.run(kernel, frames, clock, 0..1),
            }
            passes += u64::from(self.loops.is_none());

            for ((lane, history), lane_use) in histories.iter_mut().enumerate().zip(&mut self.lanes)
            {
                if *lane_use == LaneUse::Busy {
                    let index = first_lane + lane;
                    *lane_use = store(
                        spec,
                        history,
                        frames,
                        lane,
                        &mut Lane { cells, index, run: first_run + index },
                    );
                }
            }
        }
        passes
    }

    pub fn restore(
        &mut self,
        spec: &FilterSpec,
        run: usize,
        history: &mut FilterHistory,
        saved: &mut Saved,
    ) -> Option<()> {
        history.restore(spec, &mut self.functions, run, saved)
    }
}

/// Puts all of a job but its estimate in one lane of the frames.
fn load_arguments(
    frame: Frame,
    job: Job<Stamp>,
    history: &FilterHistory,
    frames: &mut Cells,
    lane: usize,
) {
    let timeline = &history.settings.timeline;
    let mut set_signal = |(cell, value)| frames.set(lane, cell, value);
    let scalars = match job {
        Job::Predict { from, to } => {
            frame
                .signals()
                .zip(history.driving.row(history.driving.held(from)))
                .for_each(&mut set_signal);
            [timeline.time(from), timeline.time(to), timeline.duration(to - from)]
        }
        Job::Correct { sample, .. } => {
            let signals = history.signals_of(SampleId::unpack(sample.source()), sample.stamp());
            frame.signals().zip(signals.into_iter().flatten()).for_each(&mut set_signal);
            [timeline.time(sample.stamp()), sample.value(), sample.variance()]
        }
    };
    frames.write(lane, Frame::TIME, &scalars);
}

/// Takes the result of a run's job from one lane of the frames. `outputs` is that run's own lane.
fn store(
    spec: &FilterSpec,
    history: &mut FilterHistory,
    frames: &Cells,
    lane: usize,
    outputs: &mut Lane,
) -> LaneUse {
    if let Some(Job::Correct { sample, is_new }) = history.events.next_job() {
        let innovation =
            sample.innovation(frames.get(lane, Frame::VALUE), frames.get(lane, Frame::VARIANCE));
        if is_new {
            history.report(
                spec,
                SampleId::unpack(sample.source()).measurement,
                innovation,
                outputs,
            );
        }
        if innovation.is_gated {
            frames.read(lane, spec.frame.before().start, history.events.finish_job());
            return LaneUse::Idle;
        }
    }
    frames.read(lane, spec.frame.after().start, history.events.finish_job());
    LaneUse::Busy
}
