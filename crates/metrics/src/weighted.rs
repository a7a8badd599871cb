//! Metrics in which some examples count more than others.

use gradkiln_backend::{Kind, Tensor};

use crate::metric::Pair;
use crate::numbers::sizes;
use crate::{Error, Metric, Min, Result, Statistic, Sum};

/// A metric of `(predictions, targets)` that [`Weighted`] can wrap.
pub trait Weigh: Metric {
    /// All that it needs to remember of weighted data.
    type Weighted: Statistic;

    /// As [`Metric::observe`]. The `weights` are `f64`, one for each element of the targets.
    fn observe_weighted(&self, input: Pair, weights: &Tensor) -> Result<Self::Weighted>;

    /// As [`Metric::value`].
    fn weighted_value(&self, state: &Self::Weighted) -> Result<Self::Value>;
}

/// A metric of `(predictions, targets, weights)`, as scikit-learn's with `sample_weight`.
///
/// The weights have the first axes of the targets, and are at least 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weighted<M>(pub M);

impl<M: Weigh> Metric for Weighted<M> {
    const KEY: &str = M::KEY;
    type Input<'a> = (&'a Tensor, &'a Tensor, &'a Tensor);
    type State = (M::Weighted, Sum, Min);
    type Value = M::Value;

    fn observe(&self, (predictions, targets, weights): Self::Input<'_>) -> Result<Self::State> {
        let (shape, given) = (sizes(targets, "targets")?, sizes(weights, "weights")?);
        if given.is_empty() || !shape.starts_with(&given) {
            return Err(Error::BadInput(format!(
                "the weights have shape {given:?} and the targets {shape:?}, but there must be one for each example"
            )));
        }
        let weights = weights.f_detach()?.f_to_kind(Kind::Double)?.f_to_device(targets.device())?;
        let spread = (given.len()..shape.len()).try_fold(weights, |it, _| it.f_unsqueeze(-1))?;
        let spread = spread.f_expand_as(targets)?.f_contiguous()?;
        Ok((
            self.0.observe_weighted((predictions, targets), &spread)?,
            Sum::of(&spread)?,
            Min::of(&spread)?,
        ))
    }

    fn value(&self, (state, total, least): &Self::State) -> Result<M::Value> {
        match (total.get()?, least.get()) {
            (_, Ok(least)) if least < 0.0 => {
                Err(Error::BadInput(format!("a weight is {least}, but must be at least 0")))
            }
            (total, _) if !total.is_finite() => {
                Err(Error::BadInput("a weight is not finite".into()))
            }
            (0.0, _) => Err(Error::NoData),
            _ => self.0.weighted_value(state),
        }
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn layout(&self) -> String {
        format!("weighted {}", self.0.layout())
    }
}

/// What turns weights that add up to `total` into whole numbers with all their digits. A metric of
/// counts does not depend on their scale, so it then needs no form of its own.
pub(crate) fn to_counts(total: f64) -> impl Fn(f64) -> i64 {
    move |weight| (weight / total * (1_u64 << 52) as f64).round() as i64
}
