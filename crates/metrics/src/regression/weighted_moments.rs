//! The metrics of moments, with weights. They keep every value.

use gradkiln_backend::Tensor;

use super::pair;
use super::r2::fraction_explained;
use crate::metric::Pair;
use crate::{Concat, ExplainedVariance, Pearson, R2, Result, Weigh};

/// Predictions, targets and weights.
struct Columns([Vec<f64>; 3]);

/// Of a prediction and its target.
type Variable = fn(f64, f64) -> f64;
const PREDICTION: Variable = |prediction, _| prediction;
const TARGET: Variable = |_, target| target;
const ERROR: Variable = |prediction, target| prediction - target;

impl Columns {
    fn mean(&self, of: impl Fn(f64, f64) -> f64) -> f64 {
        let [predictions, targets, weights] = &self.0;
        let terms = predictions
            .iter()
            .zip(targets)
            .zip(weights)
            .map(|((&y, &target), weight)| weight * of(y, target));
        terms.sum::<f64>() / weights.iter().sum::<f64>()
    }

    fn covariance(&self, first: Variable, second: Variable) -> f64 {
        let means = [first, second].map(|it| self.mean(it));
        self.mean(|y, target| (first(y, target) - means[0]) * (second(y, target) - means[1]))
    }

    fn variance(&self, of: Variable) -> f64 {
        self.covariance(of, of)
    }
}

macro_rules! weigh_moments {
    ($metric:ty, |$all:ident| $value:expr) => {
        impl Weigh for $metric {
            type Weighted = [Concat; 3];

            fn observe_weighted(&self, input: Pair, weights: &Tensor) -> Result<[Concat; 3]> {
                let (predictions, targets) = pair::single_output(input)?;
                Ok([
                    Concat::of_numbers(predictions)?,
                    Concat::of_numbers(targets)?,
                    Concat::of(&weights.f_reshape(-1)?)?,
                ])
            }

            fn weighted_value(&self, [predictions, targets, weights]: &[Concat; 3]) -> Result<f64> {
                let $all = Columns(
                    [predictions.rows()?, targets.rows()?, weights.rows()?]
                        .map(|it| it.into_iter().collect()),
                );
                Ok($value)
            }
        }
    };
}

weigh_moments!(R2, |all| fraction_explained(
    all.mean(|y, target| (y - target).powi(2)),
    all.variance(TARGET)
));
weigh_moments!(ExplainedVariance, |all| fraction_explained(
    all.variance(ERROR),
    all.variance(TARGET)
));
weigh_moments!(Pearson, |all| all.covariance(PREDICTION, TARGET)
    / (all.variance(PREDICTION) * all.variance(TARGET)).sqrt());
