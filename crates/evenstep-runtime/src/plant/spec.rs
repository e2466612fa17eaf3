//! A plant of equations, as plain data.

use evenstep_core::Method;
use evenstep_core::internal::Layout;
use evenstep_equations::EventLogic;
use evenstep_tape::FunctionCode;

use super::guard::{GuardCells, StretchCells};
use crate::metrics::FollowedMetric;

/// A signal that the plant reads from an input or a block.
#[derive(Clone, Copy, Debug)]
pub struct PlantInput {
    pub cell: usize,
    /// Where it moves within a step, and the plant's rates read it.
    pub linear: Option<LinearSignal>,
}

/// One signal of an input with linear interpolation.
#[derive(Clone, Copy, Debug)]
pub struct LinearSignal {
    pub input: usize,
    /// Its place in that input.
    pub signal: usize,
    /// The first cell of the segment that it is on.
    pub segment: usize,
}

#[derive(Debug)]
pub struct EquationsSpec {
    pub method: Method,
    pub subsystems: Vec<SubsystemSpec>,
    /// `None` where the step is not recorded.
    pub(crate) kernels: Option<StepKernels>,
    /// Where a recorded step can meet something that it cannot do.
    pub(crate) stretch: Option<StretchCells>,
    pub followed: Option<FollowedSpec>,
}

#[derive(Debug)]
pub struct FollowedSpec {
    pub metrics: Vec<FollowedMetric>,
    /// How many signals `delay` keeps, and the first cell of their samples from a recorded step.
    pub kept_signals: usize,
    pub samples: usize,
    /// The cell of the mask of whether the last step, taken alone, was plain for them. `None` if each is.
    pub was_plain: Option<usize>,
    /// `None` where the recorded step can take every step.
    pub routines: Option<FollowedRoutines>,
}

/// Each is a function of the whole state, any of the events' memory, and then the inputs. The settings
/// are those of [`ScalarRoutines`].
#[derive(Debug)]
pub struct FollowedRoutines {
    pub values: FunctionCode,
    pub branches: Option<FunctionCode>,
    pub first_input: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct StepKernels {
    /// One step, in the form [`StepForm::Alone`](super::StepForm::Alone), and the forces for the next.
    pub step: usize,
    /// For a method that reuses one step's last forces in the next, computes those of a state that
    /// no step led to.
    pub first_forces: Option<usize>,
}

/// States that are stepped together, apart from any others.
#[derive(Debug)]
pub struct SubsystemSpec {
    /// The cell of each state.
    pub places: Vec<usize>,
    pub layout: Layout,
    pub guard: Option<GuardCells>,
    /// Whether a metric follows its motion.
    pub is_followed: bool,
    /// Whether its state inside a step is wanted: by a metric, or for the row of another's event.
    pub keeps_trail: bool,
    /// `None` where the recorded step can take every step.
    pub scalar: Option<ScalarRoutines>,
}

/// Each is a function of the subsystem's state and then the plant's inputs. Its settings are the time, and
/// the time at which the rates' timed jumps are evaluated.
#[derive(Debug)]
pub struct ScalarRoutines {
    pub factors: FunctionCode,
    /// The forces; or for an implicit method, the parts of a linearisation.
    pub rates: FunctionCode,
    pub branches: Option<FunctionCode>,
    pub jacobian: Option<JacobianShape>,
    pub events: Option<EventRoutines>,
}

#[derive(Debug)]
pub struct JacobianShape {
    pub pattern: Vec<(usize, usize)>,
    pub divisors: usize,
}

#[derive(Debug)]
pub struct EventRoutines {
    pub logic: EventLogic,
    pub readings: FunctionCode,
    pub contacts: FunctionCode,
    pub assignments: FunctionCode,
}
