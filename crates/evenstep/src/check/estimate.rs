//! Turns the differences between a run and its refinements into an error for each state, by
//! Richardson extrapolation.
//!
//! If the error is C·hᵖ, the differences between three runs give the observed order p. The
//! difference between the last two then gives the error of the finest.

use evenstep_core::{Method, maths};

use super::case::{Case, REFINEMENTS};
use super::extent::Extent;
use super::pass::Pass;
use super::reason::InconclusiveReason;
use super::study::Study;
use super::unresolved::Unresolved;
use crate::linear_algebra::modulus;

/// A smaller difference is rounding, and shows no order.
pub const ROUNDING: f64 = 1e-13;
/// The extrapolation assumes at least this order of convergence.
const LOWEST_ORDER: f64 = 0.1;
/// An error that follows no power of the step may be this many times its estimate.
const IRREGULAR_MARGIN: f64 = 1.25;
/// Any other may be this many. Jumps between the ticks scatter even a method of first order by a few percent.
const LEAST_MARGIN: f64 = 1.05;
/// An error over this part of the scale is too large to follow a power of the step.
pub const SATURATED: f64 = 0.3;

/// The error of one state, or the worst over all states. Each size is a part of the state's scale.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// The best estimate of the run's error.
    pub error: f64,
    /// A cautious estimate, which allows for slower convergence and for what was not resolved.
    pub upper_bound: f64,
    /// Between the run and the reference.
    pub difference: f64,
    /// Between the two finest runs.
    pub fine_difference: f64,
    /// The reference's own error.
    pub reference_error: f64,
    /// The observed order of convergence, unless the differences are too small or too large to show
    /// one.
    pub order: Option<f64>,
    /// Whether the error is measured against `[exact]`.
    pub is_against_exact: bool,
    /// Whether a second opinion has raised it.
    pub is_revised: bool,
    /// If so, the error in the state's own units.
    pub revised_size: f64,
}

/// Why the error is larger than the refinements alone showed.
#[derive(Clone, Copy, Debug)]
pub enum Finding {
    /// They all stepped over a brief force.
    Pulse { time: f64, duration: f64 },
    /// This method converges to another answer.
    Disagreement(Method),
}

/// All that one pass shows of a run's error.
pub struct Estimates {
    /// By state, and then by output.
    pub states: Vec<Estimate>,
    pub finding: Option<Finding>,
    /// Whether the reference slides along a jump in the rates.
    is_sliding: bool,
    /// The one with the largest error.
    pub worst: usize,
    /// The largest of each size over the states, with the order of the worst state.
    pub all: Estimate,
    /// What the reference may have missed, unless that is too little to matter.
    pub unresolved: Vec<Unresolved>,
    pub mismatch: Option<ExactMismatch>,
    /// The reference's own error, from the refinements alone and not from `[exact]`.
    pub finest_error: f64,
    /// What the error of tree gravity may add.
    pub tree_error: f64,
    pub rounding_error: RoundingError,
    /// A state whose true value seems to be 0, so that it is all error, in a run that is otherwise
    /// within the tolerance.
    pub vanishing: Option<usize>,
}

/// The refinements converge, but not to the solution that `[exact]` gives.
pub struct ExactMismatch {
    pub signal: String,
    /// The cautious estimate of the run's error, from the refinements alone.
    pub error_without_exact: f64,
}

/// What the run's own rounding may add up to, in the state where that is most.
#[derive(Clone, Copy)]
pub struct RoundingError {
    /// As a part of the state's scale.
    pub size: f64,
    pub state: usize,
}

/// Solves (h₁ᵖ − h₂ᵖ) / (h₂ᵖ − h₃ᵖ) = `ratio` for the order p, by bisection.
fn order_of(ratio: f64) -> f64 {
    let mut low = -4.0;
    let mut high = 17.0;
    for _ in 0..30 {
        let order = f64::midpoint(low, high);
        let [a, b, c] = REFINEMENTS.map(|factor| maths::pow(factor as f64, -order));
        if (a - b) / (b - c) < ratio {
            low = order;
        } else {
            high = order;
        }
    }
    low
}

impl Estimate {
    /// Whether the error falls as the method's order says, or is too small to show an order.
    pub fn is_regular(&self, method: Method) -> bool {
        let is_stated = |order: f64| (order - f64::from(method.order())).abs() < 0.3;
        self.order.is_none_or(is_stated) && !self.is_revised
    }

    /// Takes the three differences of a `Pass`, and the order that the method is `stated` to have.
    fn new([difference, coarse_difference, fine_difference]: [f64; 3], stated: f64) -> Estimate {
        let order = (fine_difference > ROUNDING && coarse_difference < SATURATED)
            .then(|| order_of(coarse_difference / fine_difference));
        // With steps in the ratio r, the finer run's error is their difference over rᵖ − 1. An
        // observed order above the method's is luck, and is not relied on.
        let reference_error = |order: f64| {
            fine_difference
                / (maths::pow(
                    REFINEMENTS[2] as f64 / REFINEMENTS[1] as f64,
                    order.max(LOWEST_ORDER),
                ) - 1.0)
        };
        let trusted =
            order.unwrap_or(order_of(coarse_difference / fine_difference).max(1.0)).min(stated);
        let usual = reference_error(trusted);
        // Stiffness and kinks can bring any method down to first order at finer steps.
        let cautious = reference_error(0.95 * trusted.min(1.0));
        let error =
            if difference < SATURATED { difference + usual.min(difference) } else { difference };
        Estimate {
            error,
            upper_bound: (difference + cautious).max(LEAST_MARGIN * error),
            difference,
            fine_difference,
            reference_error: usual,
            order,
            is_against_exact: false,
            is_revised: false,
            revised_size: 0.0,
        }
    }
}

impl Estimates {
    /// Whether a test for chaos would mean anything. Particles that meet within one step of the
    /// reference scatter at random, which would pass for chaos. So would the chatter of a sliding mode.
    pub fn can_show_chaos(&self) -> bool {
        !self.is_sliding
            && !self
                .unresolved
                .iter()
                .any(|unresolved| matches!(unresolved.reason, InconclusiveReason::Tunnelling))
    }

    /// The refinement that would resolve all that is unresolved, or 0 where none is known.
    pub fn needed_refinement(&self) -> f64 {
        self.unresolved.iter().map(|unresolved| unresolved.refinement).fold(0.0, f64::max)
    }

    /// Leaves a wider margin where an error follows no power of the step.
    pub fn widen_irregular_bounds(&mut self, method: Method) {
        for state in self
            .states
            .iter_mut()
            .filter(|state| !state.is_against_exact && !state.is_regular(method))
        {
            state.upper_bound = state.upper_bound.max(IRREGULAR_MARGIN * state.error);
        }
        self.summarise();
    }

    /// To be called after a change to the estimates of single states.
    pub fn summarise(&mut self) {
        (self.worst, self.all) = summary(&self.states);
    }

    pub fn new(study: &Study, case: &Case, pass: &Pass) -> Estimates {
        let columns = &study.columns;
        let tolerance = study.tolerance;

        // Extrapolate each state's error.
        let of_state = |state: usize| {
            let differences = pass
                .differences
                .each_ref()
                .map(|differences| differences[state].part(pass.scales[state], case.steps));
            Estimate::new(differences, case.method.order().into())
        };
        let mut states: Vec<Estimate> = (0..pass.scales.len()).map(of_state).collect();
        let mut unresolved = pass.resolution_limits.unresolved.clone();

        // Widen the bounds by what the reference did not resolve.
        for bound in pass.resolution_limits.bounds.iter().filter(|bound| bound.size > 0.0) {
            let scale =
                pass.extents.get(bound.signal).map_or(pass.scales[bound.signal], Extent::scale);
            let slack = bound.size / scale;
            let estimate = &mut states[bound.signal];
            estimate.upper_bound += slack;
            if estimate.upper_bound > tolerance && slack > 0.5 * estimate.error {
                unresolved.push(bound.cause.clone());
            }
        }

        // Where `[exact]` gives a state, measure its error against that instead.
        let finest_error = states.iter().map(|state| state.reference_error).fold(0.0, f64::max);
        let refined = states.iter().map(|state| state.upper_bound).fold(0.0, f64::max);
        let mut mismatch = None;
        for (name, known) in columns.names[columns.exact.clone()].iter().zip(&pass.known) {
            let Some(state) = columns.state_of(name) else { continue };
            let estimate = &mut states[state];
            let is_whole = columns.width(state) == 1;
            // The reference's span counts too, since it sees the peaks between the run's ticks.
            let scale = Some(
                known
                    .extent
                    .scale()
                    .max(pass.extents[state].span().min(2.0 * known.extent.scale())),
            )
            .filter(|&scale| is_whole && scale > 0.0 && scale.is_finite())
            .unwrap_or(pass.scales[state]);
            let [direct, reference_direct] =
                [&known.run, &known.reference].map(|difference| difference.part(scale, case.steps));
            if unresolved.is_empty()
                && reference_direct
                    > (0.1 * tolerance)
                        .max(5.0 * (estimate.reference_error + estimate.fine_difference))
            {
                mismatch.get_or_insert(ExactMismatch {
                    signal: name.clone(),
                    error_without_exact: refined,
                });
            }
            *estimate = match is_whole {
                true => Estimate {
                    error: direct,
                    upper_bound: direct,
                    reference_error: 0.0,
                    is_against_exact: true,
                    ..*estimate
                },
                false => Estimate {
                    error: direct.max(estimate.error),
                    upper_bound: direct.max(estimate.upper_bound),
                    ..*estimate
                },
            };
        }

        let (worst, all) = summary(&states);

        // A mode that is too fast for the reference is unresolved too.
        unresolved.extend(
            study.stability.hidden_mode(case, pass.reference_refinement(), tolerance).map(|mode| {
                let needed = 2.0 * case.dt.to_f64() * modulus(mode.rate);
                Unresolved { reason: InconclusiveReason::HiddenMode(mode), refinement: needed }
            }),
        );
        unresolved.retain(|_| !all.is_against_exact);

        // Add the error of tree gravity. A force's error is the velocity's, over as many times as
        // the run renews that velocity.
        let renewals = |acceleration: f64| {
            (acceleration * case.dt.to_f64() * case.steps as f64 / pass.scales[columns.states - 1])
                .max(1.0)
        };
        let tree_error = pass.tree.map_or(0.0, |tree| tree.relative * renewals(tree.acceleration));

        // Bound the rounding: half an ulp at each step.
        let rounding = |state: usize| {
            0.5 * f64::EPSILON * case.steps as f64 * pass.extents[state].magnitude()
                / pass.scales[state]
        };
        let rounding_error = (0..columns.states)
            .filter(|&state| !states[state].is_against_exact)
            .map(|state| RoundingError { size: rounding(state).max(0.0), state })
            .fold(
                RoundingError { size: 0.0, state: 0 },
                |a, b| if b.size > a.size { b } else { a },
            );
        // A state that is all error shrinks at each refinement by more than is left of it.
        let vanishes = |state: &Estimate| {
            state.fine_difference > 1.0
                && state.difference > 1.5 * state.fine_difference
                && state.difference.is_finite()
        };
        let is_rest_good = states.len() > 1
            && states.iter().filter(|state| state.upper_bound > tolerance).count() == 1;
        let vanishing = Some(worst).filter(|&worst| {
            worst < columns.states
                && is_rest_good
                && vanishes(&states[worst])
                && pass.refinements[0] > 1
        });
        Estimates {
            states,
            finding: None,
            is_sliding: pass.resolution_limits.sliding_from.is_some(),
            worst,
            all,
            unresolved,
            mismatch,
            finest_error,
            tree_error,
            rounding_error,
            vanishing,
        }
    }
}

/// Which of the `states` has the largest error, and the largest of each size over them.
fn summary(states: &[Estimate]) -> (usize, Estimate) {
    // Comparing in single precision makes the first of near ties win.
    let worst = (0..states.len())
        .rev()
        .max_by(|&a, &b| (states[a].error as f32).total_cmp(&(states[b].error as f32)))
        .unwrap_or(0);
    let most = |of: fn(&Estimate) -> f64| states.iter().map(of).fold(0.0, f64::max);
    let all = Estimate {
        error: most(|state| state.error),
        upper_bound: most(|state| state.upper_bound),
        difference: most(
            |state| if state.is_against_exact { state.error } else { state.difference },
        ),
        fine_difference: most(|state| state.fine_difference),
        reference_error: most(|state| state.reference_error),
        order: states[worst].order,
        is_against_exact: states.iter().all(|state| state.is_against_exact),
        is_revised: states.iter().any(|state| state.is_revised),
        revised_size: states[worst].revised_size,
    };
    (worst, all)
}
