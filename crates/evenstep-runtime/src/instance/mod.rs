//! The state of one or more runs of a [`Program`], and the tick that advances them.
//!
//! | Module | Its job |
//! |---|---|
//! | this one | [`Instance::step`], the specification of a tick |
//! | `plant_step`, `tasks` | Its two parts: the plant's step, and the tasks of the schedule |
//! | `stepper` | What those work on: one group, and the code and scratch that all groups share |
//! | `stretch` | A shortcut with the same bits, for ticks that are only arithmetic |
//! | `group` | The runs that share the lanes of a kernel |
//! | `start` | From a program to an instance at tick 0 |
//! | `state` | What a user reads and changes between steps |
//! | `checkpoint` | What inputs, blocks and metrics remember, as lists of numbers |

mod checkpoint;
mod group;
mod plant_step;
mod start;
mod state;
mod stepper;
mod stretch;
mod tasks;

use evenstep_core::internal::end_tick;
use evenstep_diagnostics::Error;
use evenstep_tape::Backend;
use group::Group;
use stepper::{GroupStepper, Workspace};

use crate::failure::Failure;
use crate::program::Program;

#[derive(Debug)]
pub struct Instance {
    program: Program,
    workspace: Workspace,
    groups: Vec<Group>,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub backend: Backend,
    /// Whether there is one run, which stays at the tick before a failure. Otherwise a run that fails
    /// gets states that are not finite, and disturbs no other.
    pub stops_at_failure: bool,
    /// How far apart the columns of [`Observe::EachTick`] are.
    pub stride: usize,
    /// Whether a kernel may be compiled in the step that first needs it.
    pub may_compile_late: bool,
    /// Into how many parts each piece of a step is divided, if timed jumps cut that step. It is 1 except in the
    /// finer runs of a check.
    pub refinement: u64,
}

/// What the caller of a step will look at.
pub enum Observe<'a> {
    Nothing,
    /// The signals at the last tick. Particles then keep the energy that their last forces gave.
    End,
    /// The states and the held signals of a single run of equations. They go to these columns, with a
    /// row for each tick that is reached.
    EachTick(&'a mut [f64]),
}

/// How the work so far was done. Each count is of passes, which serve a group of runs at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathCounts {
    /// Ticks that were one pass of a fused kernel.
    pub fused_ticks: u64,
    /// Ticks that went through the schedule, with the plant's step in a kernel of its own.
    pub unfused_ticks: u64,
    /// Steps that a loop in Rust took, for one subsystem of one run.
    pub scalar_steps: u64,
    /// Predictions and corrections that a filter's kernels made.
    pub filter_passes: u64,
}

impl Instance {
    /// Takes `count` steps, each with the inputs and blocks of the tick that it leads to.
    pub fn step(&mut self, count: u64, mut observe: Observe) -> Result<(), Failure> {
        let mut rounds = Rounds::new(self, count)?;
        // The runs are stepped a group at a time. A single run is one group.
        while let Some(mut stepper) = rounds.next_group(self) {
            // Ticks that are only arithmetic go by in one stretch, which has the bits of what follows.
            stepper.take_quiet_ticks(&mut observe)?;
            if stepper.is_over() {
                continue;
            }

            // The method advances the plant by one step, with the blocks' outputs held. Events happen
            // inside it, and metrics follow the motion through it.
            stepper.advance_plant(&observe)?;

            // At the new tick, inputs take in the samples that have arrived. Then the blocks that are
            // due run in the order of their needs, and the metrics of sampled signals count the tick.
            stepper.run_due(|_| true)?;

            // The tick's row is recorded.
            stepper.record(&mut observe);
        }
        Ok(())
    }
}

/// Says which group steps next. The groups go in rounds, each short enough that they can all read one table of the
/// terms that depend on time alone.
struct Rounds {
    /// The ticks at which the call begins and ends.
    first_tick: u64,
    last_tick: u64,
    group: usize,
    round_end: u64,
}

impl Rounds {
    #[inline]
    fn new(instance: &Instance, count: u64) -> Result<Rounds, Error> {
        if let Some(error) = &instance.workspace.input_failure {
            return Err(error.clone());
        }
        let first_tick = instance.tick();
        // Start at the end of an empty round, so that `next_group` opens the first.
        Ok(Rounds {
            first_tick,
            last_tick: end_tick(first_tick, count)?,
            group: instance.groups.len() - 1,
            round_end: first_tick,
        })
    }

    #[inline]
    fn next_group<'a>(&mut self, instance: &'a mut Instance) -> Option<GroupStepper<'a>> {
        let Instance { program, workspace, groups } = instance;
        if groups[self.group].tick >= self.round_end {
            self.group += 1;
        }
        if self.group == groups.len() {
            if self.round_end == self.last_tick {
                return None;
            }
            let length = workspace.kernels.ticks_ahead().filter(|_| groups.len() > 1);
            self.round_end =
                length.map_or(self.last_tick, |length| self.last_tick.min(self.round_end + length));
            self.group = 0;
        }
        Some(GroupStepper {
            program,
            workspace,
            group: &mut groups[self.group],
            first_tick: self.first_tick,
            until: self.round_end,
        })
    }
}
