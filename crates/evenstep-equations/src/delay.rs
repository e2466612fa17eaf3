//! How equations read an earlier value of a signal.
//!
//! The equations do not keep the past. Each `delay(signal, time)` adds definitions that tell the
//! runtime what to keep, and becomes a piecewise cubic in `t - time`. Its coefficients are outside
//! signals, which the runtime sets before each step. The ends of the pieces are timed jumps, so a
//! step is cut wherever the delayed signal has a jump or a kink.

use std::ops::Range;

use crate::problem::Problem;

/// What the names of [`DelayNames::moved`] begin with, as if they were those of a part.
pub const MOVED_DELAYS: &str = "delay.";
/// The most elements that a model can delay.
pub const MAX_DELAYS: usize = 1000;
/// How many cubics a delayed signal can have in one step.
pub const SEGMENTS_PER_STEP: usize = 3;
const SEGMENT_SIGNALS: usize = SEGMENTS_PER_STEP * DelaySegment::<f64>::LENGTH;

pub(crate) fn cannot_delay(span: &Range<usize>) -> Problem {
    let help = "in a loop, a function or a picture, read a name such as `late`, with \
                `late = delay(x, 0.5)` under [system]; only the model's signals have a past, and \
                not a constant, a filter's state, each particle's `x`, or a block's `period`, \
                `previous` and own functions";
    Problem::new(span, "this cannot have `delay`", help)
}

/// One of those cubics, as a function of an earlier time s.
#[derive(Clone, Copy, Debug)]
pub struct DelaySegment<R> {
    /// It serves from this s on. The first also serves before that.
    pub start: R,
    /// One over its length.
    pub scale: R,
    /// Of the powers of (s − start)·scale, lowest first.
    pub coefficients: [R; 4],
}

impl<R: Copy> DelaySegment<R> {
    /// How many signals one takes.
    pub const LENGTH: usize = 6;

    pub fn from_signals([start, scale, coefficients @ ..]: [R; 6]) -> DelaySegment<R> {
        DelaySegment { start, scale, coefficients }
    }

    pub fn to_signals(self) -> [R; 6] {
        let [a, b, c, d] = self.coefficients;
        [self.start, self.scale, a, b, c, d]
    }
}

/// The names of the signals that serve the delay with this number. No user can type them.
#[derive(Clone, Copy, Debug)]
pub struct DelayNames(pub usize);

impl DelayNames {
    const PREFIX: &str = "delay(";

    /// Whether a name is one of these.
    pub fn includes(name: &str) -> bool {
        name.starts_with(DelayNames::PREFIX)
    }

    /// The names that this one is among.
    pub fn of(name: &str) -> Option<DelayNames> {
        let (number, _) = name.strip_prefix(DelayNames::PREFIX)?.split_once(')')?;
        number.parse().ok().map(DelayNames)
    }

    /// The definition among the plant's equations that stands for the call with this number in a
    /// block, a metric or a field. It is no longer than the shortest call.
    pub fn moved(call: usize) -> String {
        format!("{MOVED_DELAYS}_{call}")
    }

    pub fn is_moved(name: &str) -> bool {
        name.strip_prefix(MOVED_DELAYS).is_some_and(|rest| rest.starts_with('_'))
    }

    /// The definition that is the signal to keep.
    pub fn signal(self) -> String {
        self.part("signal")
    }

    /// The definition that says how far back to look.
    pub fn time(self) -> String {
        self.part("time")
    }

    /// The definition that bounds that time.
    pub fn longest(self) -> String {
        self.part("longest")
    }

    /// The outside signals of its segments, in order, and then its [`limits`](Self::limits).
    pub fn segments(self) -> Vec<String> {
        (0..SEGMENT_SIGNALS).map(|part| self.part(part)).chain(self.limits()).collect()
    }

    /// The outside signals of the least and the greatest value that it may give.
    pub fn limits(self) -> [String; 2] {
        [SEGMENT_SIGNALS, SEGMENT_SIGNALS + 1].map(|part| self.part(part))
    }

    fn part(self, part: impl std::fmt::Display) -> String {
        format!("{}{}).{part}", DelayNames::PREFIX, self.0)
    }
}
