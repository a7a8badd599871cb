//! Metrics that follow from the mean of one term for each element, or for each row.

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Kind, Tensor};

use super::pair;
use crate::Result;
use crate::metric::Pair;

/// `formula` of the predictions and the targets, which have one shape, as `f64`.
pub(crate) fn terms<T>(input: Pair, formula: impl FnOnce(&Tensor, &Tensor) -> T) -> Result<T> {
    pair::check_shapes(input)?;
    let targets = input.1.f_detach()?.f_to_kind(Kind::Double)?;
    let predictions = input.0.f_detach()?.f_to_kind(Kind::Double)?.f_to_device(targets.device())?;
    Ok(catch_panic(|| formula(&predictions, &targets))?)
}

/// Lets a metric that is a function of the mean of `$term` take weights.
macro_rules! weigh_terms {
    ($metric:ty, |$own:pat_param, $y:ident, $target:ident| $term:expr, $finish:expr) => {
        impl $crate::Weigh for $metric {
            type Weighted = [$crate::Sum; 2];

            fn observe_weighted(
                &self,
                input: $crate::metric::Pair,
                weights: &$crate::tch::Tensor,
            ) -> $crate::Result<Self::Weighted> {
                let ($own, mut weights) = (self, weights.shallow_clone());
                let terms: $crate::tch::Tensor = super::terms::terms(input, |$y, $target| $term)?;
                if terms.dim() < weights.dim() {
                    weights = weights.f_mean_dim(-1, false, None)?;
                }
                Ok([$crate::Sum::of(&terms.f_mul(&weights)?)?, $crate::Sum::of(&weights)?])
            }

            fn weighted_value(&self, [terms, weights]: &Self::Weighted) -> $crate::Result<f64> {
                Ok($finish(terms.get()? / weights.get()?))
            }
        }
    };
}

/// Makes a type the metric that is the mean of `$term`, with weights or without.
macro_rules! mean_of_terms {
    ($metric:ty, $key:literal, |$own:pat_param, $y:ident, $target:ident| $term:expr) => {
        impl $crate::Metric for $metric {
            const KEY: &str = $key;
            type Input<'a> = $crate::metric::Pair<'a>;
            type State = ($crate::Sum, $crate::Count);
            type Value = f64;

            fn observe(&self, input: Self::Input<'_>) -> $crate::Result<Self::State> {
                let $own = self;
                $crate::Sum::with_count(&super::terms::terms(input, |$y, $target| $term)?)
            }

            fn value(&self, (sum, count): &Self::State) -> $crate::Result<f64> {
                sum.per(count)
            }
        }

        super::terms::weigh_terms!($metric, |$own, $y, $target| $term, std::convert::identity);
    };
}

pub(super) use {mean_of_terms, weigh_terms};
