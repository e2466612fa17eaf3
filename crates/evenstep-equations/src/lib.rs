//! Evenstep's equation language.
//!
//! ```text
//! text ─> syntax ─> flatten ─> graph ─> a circuit of `evenstep-tape`
//! ```
//!
//! This crate serves the `evenstep` crate. It may change in any release.

mod bounds;
mod delay;
mod discrete;
mod evaluators;
mod expressions;
mod flat;
mod flatten;
mod formula;
mod graph;
mod input_signals;
mod inputs;
mod locality;
mod lookup;
mod ordering;
mod problem;
mod scope;
mod shape;
mod solver;
mod syntax;
mod system;
mod transfer;

pub use bounds::{
    Graze, Grazes, Interval, Miss, MissKind, Parabola, Passage, RateBounds, StepPath, Target,
    sliding_survey,
};
pub use delay::{DelayNames, DelaySegment, MAX_DELAYS, MOVED_DELAYS, SEGMENTS_PER_STEP};
pub use discrete::{DiscreteEquations, Leaf, SignalExpression};
pub use evaluators::{
    Columns, Coupled, Evaluator, JacobianRows, Linearised, Observer, Point, Survey,
};
pub use expressions::{Expressions, Scope, Value};
pub use flatten::{Role, declared_shapes, delays_in, shape_of};
pub use formula::Formula;
pub use graph::{ConstantPart, LinearPart, MAX_SOLVE_PASSES, SOLVE_ROUNDING};
pub use input_signals::{InputSignals, Segment};
pub use inputs::{Externals, Input, NO_EXTERNALS, WithNoise};
pub use lookup::{Extrapolation, Interpolation, LookupTable, MAX_AXES};
pub use ordering::{components, dependency_order};
pub use problem::{Problem, describe_cycle};
pub use scope::{NOISE_SAMPLE, ParameterScope, is_internal, without_prefix};
pub use shape::{Array, Arrays, ElementName, NamedArray, Shape, find_elements, standard_name};
pub use syntax::{
    DelayCall, PlacedName, calls_noise, check_function_name, check_name, check_signal_name,
    defined_names, delay_calls, fingerprint, fingerprint_of_heading, free_names_of_equations,
    free_names_of_expression, function_names,
};
pub use system::{
    Arguments, Barrier, DomainTests, EVENT_MEMORY, EventLogic, EventRule, EventStatus, Formulas,
    Gate, Hold, MethodError, Output, Outputs, Partition, Source, Start, Subsystem, System,
    is_not_finite, rest_code, rest_place, step_operations,
};
pub use transfer::TransferFunction;
