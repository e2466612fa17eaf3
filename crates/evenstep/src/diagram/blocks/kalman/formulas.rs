//! Records a filter's equations at one estimate, for `trim` and `linearise`.

use evenstep_core::internal::Real;
use evenstep_equations::{Linearised, Point, SignalExpression};
use evenstep_tape::Wire;

use super::Kalman;
use super::measurement::Measurement;
use crate::diagram::plan::{FilterFormulas, MeasurementFormulas, StageBuilder};

impl Kalman {
    /// A measurement's sample is the present output of its source.
    pub(super) fn formulas<'c>(
        &self,
        builder: &StageBuilder<'_, 'c>,
        estimate: &[Wire<'c>],
    ) -> FilterFormulas<Wire<'c>> {
        let initial_state = Vec::from_iter(estimate.iter().map(|state| state.with_slopes(&[])));
        let values = |formulas: &Linearised| {
            let signals =
                Vec::from_iter(formulas.signals().iter().map(|name| builder.signal(name)));
            let mut values = formulas.evaluate(Point {
                parameters: builder.slots,
                t: builder.t,
                state: estimate,
                initial_state: &initial_state,
                signals: &signals,
            });
            values.truncate(values.len() - formulas.pattern().len());
            values
        };
        let or_zero = |expression: &Option<SignalExpression>| {
            expression.as_ref().map_or(builder.number(0.0), |given| builder.value(given))
        };
        let of_measurement = |measurement: &Measurement| {
            let [predicted, measured, noise] = values(&measurement.values)[..] else {
                unreachable!("a measurement has three expressions")
            };
            MeasurementFormulas {
                source: measurement.source,
                residual: measured - predicted,
                noise,
            }
        };
        FilterFormulas {
            rates: values(&self.rates),
            process_noise: self.process_noise.iter().map(or_zero).collect(),
            initial_deviation: self.initial_deviation.iter().map(or_zero).collect(),
            shown: values(&self.shown),
            measurements: self.measurements.iter().map(of_measurement).collect(),
        }
    }
}
