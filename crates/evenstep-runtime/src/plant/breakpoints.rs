//! Cuts a step at *breakpoints*: jumps whose times are known ahead, as of a step input or PWM.
//!
//! The equations give a list of *branches*, which are constant between jumps. A part of a step is
//! smooth if the list is the same at both of its ends.

use evenstep_core::internal::{Comparison, Real, Span};
use evenstep_equations::InputSignals;
use evenstep_tape::{Backend, Function, FunctionCode};

use crate::failure::{Halt, MAX_BREAKPOINTS};

/// A jump this near the end of a step, relative to the time, is at that end. So `3*0.1` is on the
/// tick at 0.3, and jumps that only rounding parts are one.
const MARGIN: f64 = 8.0 * f64::EPSILON;
/// The margin at time 0. It is far from underflow, so that `5*t > 0` holds there.
const LEAST_MARGIN: f64 = 1e-100;

/// The times of a step, without a margin at either end.
#[derive(Clone, Copy, Debug)]
pub struct Interior<R> {
    pub first: R,
    pub last: R,
}

impl<R: Real> Interior<R> {
    #[inline]
    pub fn of(span: Span<R>) -> Interior<R> {
        Interior { first: just_after(span.start), last: -just_after(-span.end) }
    }

    /// The nearest of its times to `t`. Jumps are evaluated there.
    #[inline]
    pub fn nearest(self, t: R) -> R {
        t.less(self.first).select(self.first, self.last.less(t).select(self.last, t))
    }
}

/// The first time that is surely in the step from `t`.
#[inline]
pub fn just_after<R: Real>(t: R) -> R {
    t + (t.abs() * t.constant(MARGIN) + t.constant(LEAST_MARGIN))
}

/// The mask of whether two values of a branch are the same. One that is NaN at both is not in use.
#[inline]
pub fn is_same_branch<R: Real>(a: R, b: R) -> R {
    let is_nan = |value: R| value.compare(Comparison::Unordered, value);
    a.equal(b).bit_or(is_nan(a).bit_and(is_nan(b)))
}

pub fn are_same_branches(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).all(|(&a, &b)| is_same_branch(a, b).is_sign_negative())
}

/// The search for the breakpoints of some formulas. It serves every run in turn.
#[derive(Debug)]
pub struct Breakpoints {
    /// Of a state and then the inputs. It reads only the states that no step changes.
    branches: Function,
    arguments: Vec<f64>,
    /// The branches of the last piece that was found.
    current: Vec<f64>,
    trial: Vec<f64>,
    /// How many there have been in this step.
    count: usize,
}

/// The part of a step up to its first breakpoint, or all of it.
#[derive(Clone, Copy)]
pub struct SmoothPiece {
    pub span: Span<f64>,
    /// Whether it is on other branches than the piece that was found before it.
    pub follows_jump: bool,
}

impl Breakpoints {
    /// `arguments` is how many states and inputs there are.
    pub fn new(
        routine: &FunctionCode,
        arguments: usize,
        backend: Backend,
        slots: &[Vec<f64>],
    ) -> Breakpoints {
        Breakpoints {
            branches: Function::new(routine, backend, slots),
            arguments: vec![0.0; arguments],
            current: vec![0.0; routine.results()],
            trial: vec![0.0; routine.results()],
            count: 0,
        }
    }

    pub fn begin_step(&mut self) {
        self.count = 0;
    }

    /// Whether it has found a breakpoint since the step began.
    pub fn has_cut_step(&self) -> bool {
        self.count > 0
    }

    /// The first piece of `span`, which is what remains of a step.
    pub fn first_piece(
        &mut self,
        run: usize,
        state: &[f64],
        inputs: &InputSignals,
        span: Span<f64>,
    ) -> Result<SmoothPiece, Halt> {
        self.arguments[..state.len()].copy_from_slice(state);
        let Interior { first: mut early, last: mut late } = Interior::of(span);
        let follows_jump = self.has_jumped_by(early, run, state.len(), inputs);
        self.current.copy_from_slice(&self.trial);
        if late <= early || !self.has_jumped_by(late, run, state.len(), inputs) {
            return Ok(SmoothPiece { span, follows_jump });
        }

        self.count += 1;
        if self.count > MAX_BREAKPOINTS {
            return Err(Halt::TooManyJumps);
        }

        // Bisect, down to neighbouring doubles.
        while let middle = early.midpoint(late)
            && early < middle
            && middle < late
        {
            match self.has_jumped_by(middle, run, state.len(), inputs) {
                true => late = middle,
                false => early = middle,
            }
        }
        let dt = span.dt.min(late - span.start);
        Ok(SmoothPiece { span: Span { start: span.start, end: late, dt }, follows_jump })
    }

    /// Whether the branches at `t` differ from the current ones.
    fn has_jumped_by(&mut self, t: f64, run: usize, states: usize, inputs: &InputSignals) -> bool {
        inputs.read(t, &mut self.arguments[states..]);
        self.branches.set(run, 0, &[t]);
        self.branches.call(run, &self.arguments, &mut self.trial);
        !are_same_branches(&self.trial, &self.current)
    }
}
