//! The scales of a model's *outputs*: its metrics, the definitions that `record` names, and the places of
//! its moons. Their errors count toward the verdict as those of its states do.

use evenstep_core::Method;
use evenstep_runtime::metrics::Kind;

use super::difference::Difference;
use super::extent::Extent;
use super::study::Study;
use crate::simulation::Simulation;

/// A metric that cancels to less than this part of its expression's size is judged against that.
const CANCELLED: f64 = 0.01;
/// A span or a size is real if it is this many times the difference between the two finest runs.
const REAL: f64 = 2.0;

/// `extents` are the recorded definitions' and the moons', in the `reference`. `differences` are by output: between the
/// first two refinements, and between the last two.
pub fn output_scales(
    study: &Study,
    reference: &Simulation,
    extents: &[Extent],
    [coarse, fine]: [&[Difference]; 2],
) -> Vec<f64> {
    let duration = study.duration.to_f64();
    let instance = &reference.instance;

    // Each has a first choice of scale, and one for when that is only the runs' own error.
    let of_definitions = extents.iter().map(|extent| [extent.scale(), extent.magnitude()]);
    let metrics = instance
        .program()
        .metrics
        .iter()
        .zip(instance.metrics(0))
        .zip(instance.metric_magnitudes(0));
    let of_metrics = metrics.map(|((metric, value), magnitude)| match metric.kind {
        Kind::SettlingTime => [duration; 2],
        Kind::Integral => [value.abs().max(CANCELLED * magnitude * duration); 2],
        _ => [value.abs().max(CANCELLED * magnitude); 2],
    });
    let follows_every_mode = study.stability.limit(Method::Rk4, reference.dt().to_f64()).is_none();
    let choose = |(index, choices): (usize, [f64; 2])| {
        let error = fine[index].worst;
        // One whose true value is 0, as a drift of energy, shrinks with the step and has no scale.
        // But so does the part of a transient that a step is too long to follow.
        let vanishes = (coarse[index].worst > 1.2 * error && follows_every_mode)
            || choices[1] < ROUNDING * largest_state(study, reference);
        let real = choices.into_iter().find(|&scale| scale > REAL * error);
        // One that is exactly 0 in every run keeps that scale, so that anything which they missed counts.
        let is_unmoved = choices[1] == 0.0
            && error == 0.0
            && coarse[index].worst == 0.0
            && index >= extents.len();
        real.unwrap_or(if vanishes && !is_unmoved { f64::INFINITY } else { choices[1] })
    };
    let mut scales = Vec::from_iter(of_definitions.chain(of_metrics).enumerate().map(choose));

    // A moon is judged against its orbit, unless it really leaves that.
    let axes = study.columns.moons.iter().flat_map(|moon| [moon.major_axis; 3]);
    for (index, major_axis) in (study.columns.definitions()..).zip(axes) {
        let span = extents[index].scale();
        let is_real = span > REAL * coarse[index].worst.max(fine[index].worst);
        scales[index] = if is_real { span.max(major_axis) } else { major_axis };
    }
    scales
}

/// An output that is this small beside the states is their rounding.
const ROUNDING: f64 = 1e-10;

fn largest_state(study: &Study, reference: &Simulation) -> f64 {
    let states = if study.prospects.is_some() { usize::MAX } else { study.columns.states };
    reference.state().iter().take(states).fold(0.0, |largest, value| value.abs().max(largest))
}
