//! Tests for chaos: starts two runs a rounding error apart, and measures how they diverge.
//!
//! If rounding alone outgrows the tolerance, no step can make the whole run accurate.

use std::rc::Rc;

use evenstep_core::internal::Random;
use evenstep_diagnostics::Result;

use super::case::Case;
use super::pairwise::{compare, state_differences};
use super::pass::Pass;
use super::refined_run::{RefinedRun, Variant};
use super::study::Study;
use crate::settings::Rounding;

/// The size of the first difference, as a part of each state's value.
const PERTURBATION: f64 = 1e-13;
/// The runs have diverged when they differ by this part of a state's scale.
const DIVERGED: f64 = 1e-2;

/// How strongly the motion depends on its initial conditions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sensitivity {
    /// Whether a difference the size of rounding grows past the tolerance within the run.
    pub outgrows_tolerance: bool,
    /// Present if a difference grows exponentially.
    pub doubling_time: Option<f64>,
    /// Whether it does neither, once sensors no longer round.
    pub is_from_rounding: bool,
}

/// How a run and its perturbed copy moved apart.
struct Divergence {
    sensitivity: Sensitivity,
    /// How long they took to reach most of their final separation.
    time: f64,
}

impl Sensitivity {
    /// Tests at two refinements, which must agree: a long step can make a regular motion look
    /// chaotic.
    pub fn measure(study: &mut Study, case: &Case, pass: &Pass) -> Result<Sensitivity> {
        let middle = Variant::of(case.method, pass.refinements[1]);
        let coarse = measure_divergence(study, case, pass, &middle)?;
        if !coarse.sensitivity.is_sensitive() {
            return Ok(coarse.sensitivity);
        }
        let reference = Variant::of(case.method, pass.reference_refinement());
        let fine = measure_divergence(study, case, pass, &reference)?;
        let unrounded = Variant { rounding: Rounding::Off, ..middle };
        let is_from_rounding = study.model.contents.diagram.rounding_sensors().next().is_some()
            && !measure_divergence(study, case, pass, &unrounded)?.sensitivity.is_sensitive();
        Ok(Sensitivity {
            outgrows_tolerance: coarse.sensitivity.outgrows_tolerance
                && fine.sensitivity.outgrows_tolerance
                && fine.time < 3.0 * coarse.time,
            is_from_rounding,
            ..fine.sensitivity
        })
    }

    pub fn is_sensitive(&self) -> bool {
        self.outgrows_tolerance || self.doubling_time.is_some()
    }
}

/// Steps a run beside a perturbed copy.
fn measure_divergence(
    study: &mut Study,
    case: &Case,
    pass: &Pass,
    variant: &Variant,
) -> Result<Divergence> {
    let columns = Rc::clone(&study.columns);
    let start = study.start();
    let mut perturbed = RefinedRun::of_variant(study, &columns, case, variant, false)?;
    let mut plain = RefinedRun::of_variant(study, &columns, case, variant, true)?;
    // Perturb one run a little way in, when states that start at 0 have a size.
    let mut tick = (case.steps / 50).clamp(1, columns.block_end(0));
    for refined in [&mut perturbed, &mut plain] {
        refined.advance(tick);
    }
    perturb(study, pass, &mut perturbed);

    // Step both until they have diverged, or the run ends.
    let mut differences = state_differences(study, case);
    let mut separation = 0.0;
    let diverged = DIVERGED.max(study.tolerance).min(0.1);
    while tick < case.steps
        && separation < diverged
        && perturbed.failure.is_none()
        && plain.failure.is_none()
    {
        tick = case.steps.min(columns.block_end(tick));
        for refined in [&mut perturbed, &mut plain] {
            refined.advance(tick);
        }
        compare(study, &mut differences, [&perturbed, &plain], 1, true);
        // Take the second largest difference. One state alone may only be integrating rounding
        // noise.
        let mut parts: Vec<f64> = differences
            .iter()
            .zip(&pass.scales)
            .map(|(difference, scale)| (difference.worst / scale).max(0.0))
            .collect();
        parts.sort_by(|a, b| b.total_cmp(a));
        separation = parts[parts.len().min(2) - 1].min(diverged);
        study.report_progress(tick, case.steps)?;
    }
    study.spent += study.cost(&Case { steps: 2 * variant.refinement * tick, ..*case });

    // Find when the separation reached a millionth, a thousandth and most of its final size.
    let [first, second, third] = [1e-6, 1e-3, 0.8].map(|part| {
        let times = differences.iter().zip(&pass.scales).filter_map(|(difference, scale)| {
            difference.within_until(part * separation * scale, start, case.dt.to_f64())
        });
        times.fold(f64::INFINITY, f64::min)
    });
    // Exponential growth takes equal times for each thousandfold. Polynomial growth would take far
    // longer for the second.
    let is_exponential = separation > 1e6 * PERTURBATION
        && third - second < 5.0 * (second - first)
        && third > second;
    let doubling_time =
        is_exponential.then(|| (third - first) / evenstep_core::internal::log2(0.8e6));
    let sensitivity = Sensitivity {
        outgrows_tolerance: separation >= diverged.min(study.tolerance.max(1e9 * PERTURBATION)),
        doubling_time,
        is_from_rounding: false,
    };
    Ok(Divergence { sensitivity, time: third - start })
}

/// Changes the last digits of each continuous state that moves, as rounding might.
fn perturb(study: &Study, pass: &Pass, refined: &mut RefinedRun) {
    let columns = &study.columns;
    let mut random = Random::new(0, 0, 0);
    let moves = |state: usize| {
        let extent = &pass.extents[state];
        let is_discrete =
            study.prospects.is_none() && study.model.contents.system().is_discrete(state);
        extent.low.iter().zip(&extent.high).map(move |(low, high)| low < high && !is_discrete)
    };
    let in_order = (0..columns.states).map(|state| match study.prospects {
        Some(_) => state,
        None => study.model.contents.system().place(state),
    });
    let mut state = refined.simulation.state();
    for (value, _) in state.iter_mut().zip(in_order.flat_map(moves)).filter(|&(_, moves)| moves) {
        *value += *value * PERTURBATION * random.uniform();
    }
    let tick = refined.simulation.tick();
    refined.simulation.instance.set_state(tick, &state);
}
