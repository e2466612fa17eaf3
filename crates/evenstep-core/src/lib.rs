//! Exact time, fixed-step integration methods and reproducible maths.
//!
//! [`Stepper`] advances your own positions and velocities, with no model file:
//!
//! ```
//! use evenstep_core::{Method, Stepper};
//!
//! let mut stepper = Stepper::new(Method::Verlet, "1/1000".parse()?, 1)?;
//! let mut x = [1.0];
//! let mut v = [0.0];
//! for _ in 0..1000 {
//!     stepper.step(&mut x, &mut v, |x, v, _t, a| a[0] = -4.0 * x[0] - 0.1 * v[0])?;
//! }
//! assert_eq!(stepper.time(), 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod elementary;
mod extremes;
mod fma;
pub mod maths;
mod method;
mod random;
mod real;
mod simd;
mod stepper;
mod stepping;
mod time;
mod unpacked;

pub use method::Method;
pub use stepper::{StepError, Stepper};
pub use time::{Time, TimeError};

/// What the other Evenstep crates build on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::call::Call;
    pub use crate::elementary::{
        Function, SlowPath, TWO_OVER_PI, cos, exp, exp2, exp10, log, log1p, log2, remainder, sin,
    };
    pub use crate::extremes::{Extremes, extremes, greatest_distance};
    pub use crate::fma::Fma;
    pub use crate::method::QuadratureNode;
    pub use crate::random::Random;
    pub use crate::real::{Comparison, INTEGER_OFFSET, LoopBody, Real, Slope, table_entry};
    pub use crate::simd::{all_finite, vectorised, vectorised_with_fma};
    pub use crate::stepping::tables::{
        ExplicitTable, Scheme, WISDOM_HOLMAN, WISDOM_HOLMAN_CORRECTOR,
    };
    pub use crate::stepping::{
        Differentiable, Explicit, Hermite, Implicit, ImplicitShape, Interpolation, Layout,
        Linearisation, NoConvergence, Scaled, SmallNewton, Span, System, TakenStep, TooLarge,
        cuthill_mckee,
    };
    pub use crate::time::{Clock, ClockTerms, MAX_STEPS, end_tick, gcd};
}
