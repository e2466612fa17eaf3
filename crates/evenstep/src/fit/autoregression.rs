//! An autoregressive model of noise: each value is a weighted sum of those before it, plus a surprise.

use evenstep_core::internal::Random;
use evenstep_core::maths;

use crate::linear_algebra::dot;

/// The most earlier values that count, and how many values there must be for each.
const MAX_ORDER: usize = 16;
const VALUES_FOR_EACH: usize = 10;

/// The best prediction of a value from some number of those before it.
#[derive(Clone)]
struct Predictor {
    /// The nearest value's comes first.
    weights: Vec<f64>,
    /// Of the surprise.
    variance: f64,
}

/// It has a predictor of each order up to its own. The lower ones serve the first values of a series.
pub struct Autoregression(Vec<Predictor>);

impl Autoregression {
    /// By Burg's method, which is always stable. Akaike's criterion chooses the order.
    pub fn fit(values: &[f64]) -> Autoregression {
        let count = values.len() as f64;
        let mut predictors =
            vec![Predictor { weights: Vec::new(), variance: dot(values, values) / count }];
        // The errors of predicting each value from those before it, and from those after it.
        let mut forward = values.to_vec();
        let mut backward = values.to_vec();
        for order in 1..=MAX_ORDER.min(values.len() / VALUES_FOR_EACH) {
            let ahead = &mut forward[order..];
            let behind = &mut backward[..values.len() - order];
            let reflection = 2.0 * dot(ahead, behind) / (dot(ahead, ahead) + dot(behind, behind));
            if !reflection.abs().lt(&1.0) {
                break;
            }
            for (ahead, behind) in ahead.iter_mut().zip(behind) {
                (*ahead, *behind) = (*ahead - reflection * *behind, *behind - reflection * *ahead);
            }
            let Predictor { weights, variance } = &predictors[order - 1];
            let weights = weights
                .iter()
                .zip(weights.iter().rev())
                .map(|(own, mirror)| own - reflection * mirror);
            predictors.push(Predictor {
                weights: weights.chain([reflection]).collect(),
                variance: variance * (1.0 - reflection * reflection),
            });
        }
        let criterion =
            |order: usize| count * maths::log(predictors[order].variance) + 2.0 * order as f64;
        let best = (0..predictors.len()).min_by(|&a, &b| criterion(a).total_cmp(&criterion(b)));
        predictors.truncate(best.unwrap_or(0) + 1);
        Autoregression(predictors)
    }

    fn predictor(&self, place: usize) -> &Predictor {
        &self.0[place.min(self.0.len() - 1)]
    }

    /// A series of such noise.
    pub fn draw(&self, length: usize, random: &mut Random) -> Vec<f64> {
        let mut values = Vec::<f64>::with_capacity(length);
        for place in 0..length {
            let Predictor { weights, variance } = self.predictor(place);
            let expected: f64 =
                weights.iter().zip(values.iter().rev()).map(|(weight, it)| weight * it).sum();
            values.push(expected + variance.sqrt() * random.normal());
        }
        values
    }

    /// The variance of the sum of such a series, with these `factors`. Going backwards, each value hands
    /// its factor on to those that predict it, which leaves a sum of independent surprises.
    pub fn variance_of_sum(&self, factors: &[f64]) -> f64 {
        let mut factors = factors.to_vec();
        let mut total = 0.0;
        while let Some(factor) = factors.pop() {
            let Predictor { weights, variance } = self.predictor(factors.len());
            total += factor * factor * variance;
            factors
                .iter_mut()
                .rev()
                .zip(weights)
                .for_each(|(earlier, weight)| *earlier += factor * weight);
        }
        total
    }
}
