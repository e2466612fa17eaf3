//! Does the jobs of a filter that is too large to record, one run at a time, with the same bits.

use evenstep_core::internal::{Span, vectorised};
use evenstep_tape::{Backend, Function};

use super::algebra::{Corrector, Observation, Predictor};
use super::spec::{FilterSpec, Frame, PREDICTION, Unrecorded};

/// It serves every run in turn.
#[derive(Debug)]
pub struct Loops {
    predictor: Predictor<f64>,
    corrector: Corrector<f64>,
    rates: Function,
    diffusion: Function,
    predictions: Vec<Function>,
    /// Room for the functions' arguments, and for their results.
    point: Vec<f64>,
    results: Vec<f64>,
}

impl Loops {
    pub fn new(frame: Frame, routines: &Unrecorded, slots: &[Vec<f64>], backend: Backend) -> Loops {
        let compile = |routine| Function::new(routine, backend, slots);
        Loops {
            predictor: Predictor::new(routines.sparsity.clone(), 0.0),
            corrector: Corrector::new(frame.states, 0.0),
            rates: compile(&routines.rates),
            diffusion: compile(&routines.diffusion),
            predictions: routines.predictions.iter().map(compile).collect(),
            point: vec![0.0; frame.point()],
            results: vec![0.0; frame.states + 1],
        }
    }

    /// As the kernel with that number would, on the `cells` of one frame.
    pub fn run(&mut self, spec: &FilterSpec, kernel: usize, run: usize, cells: &mut [f64]) {
        let Loops { predictor, corrector, rates, diffusion, predictions, point, results } = self;
        let frame = spec.frame;
        cells.copy_within(frame.before(), frame.after().start);
        let (given, estimate) = cells.split_at_mut(frame.after().start);
        point.copy_from_slice(&given[..frame.point()]);

        let Some(measurement) = kernel.checked_sub(PREDICTION + 1) else {
            let span = Span {
                start: given[Frame::TIME],
                end: given[Frame::END],
                dt: given[Frame::LENGTH],
            };
            diffusion.call(run, &[], results);
            let noisy_states = spec.unrecorded.iter().flat_map(|routines| &routines.noisy_states);
            let linearise = |state: &[f64], t, results: &mut [f64]| {
                point[Frame::TIME] = t;
                point[frame.before().start..].copy_from_slice(state);
                rates.call(run, point, results);
            };
            return vectorised(
                #[inline(always)]
                || {
                    predictor.predict(
                        estimate,
                        span,
                        noisy_states.copied().zip(results.iter().copied()),
                        linearise,
                    )
                },
            );
        };
        let columns = &spec.measurements[measurement].columns;
        predictions[measurement].call(run, point, results);
        let sample = Observation {
            value: given[Frame::VALUE],
            variance: given[Frame::VARIANCE],
            predicted: results[0],
            slopes: &results[1..=columns.len()],
            columns,
            is_angle: spec.measurements[measurement].is_angle,
        };
        let residual = vectorised(
            #[inline(always)]
            || corrector.correct(estimate, sample),
        );
        given[Frame::VALUE] = residual.value;
        given[Frame::VARIANCE] = residual.variance;
    }
}
