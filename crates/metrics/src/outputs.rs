//! Metrics of several outputs.

use crate::metric::Pair;
use crate::numbers::sizes;
use crate::{Error, Metric, Result};

/// A metric of `(predictions, targets)` for each index of their last axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct PerOutput<M>(pub M);

/// The mean of the values of [`PerOutput`].
#[derive(Clone, Copy, Debug, Default)]
pub struct MeanOverOutputs<M>(pub M);

fn observe<M: for<'a> Metric<Input<'a> = Pair<'a>>>(
    metric: &M,
    (predictions, targets): Pair,
) -> Result<Vec<M::State>> {
    let shapes = [sizes(predictions, "predictions")?, sizes(targets, "targets")?];
    if shapes[0] != shapes[1] || shapes[0].len() < 2 {
        let [predictions, targets] = shapes;
        return Err(Error::BadInput(format!(
            "the predictions have shape {predictions:?} and the targets {targets:?}, but both must be examples by outputs"
        )));
    }
    let outputs = predictions.f_unbind(-1)?.into_iter().zip(targets.f_unbind(-1)?);
    outputs
        .map(|(predictions, targets)| {
            metric.observe((&predictions.f_reshape(-1)?, &targets.f_reshape(-1)?))
        })
        .collect()
}

macro_rules! over_outputs {
    ($wrapper:ident, $value:ty, $finish:expr) => {
        impl<M: for<'a> Metric<Input<'a> = Pair<'a>, Value = f64>> Metric for $wrapper<M> {
            const KEY: &str = M::KEY;
            type Input<'a> = Pair<'a>;
            type State = Vec<M::State>;
            type Value = $value;

            fn observe(&self, input: Pair) -> Result<Self::State> {
                observe(&self.0, input)
            }

            fn value(&self, states: &Self::State) -> Result<$value> {
                states
                    .iter()
                    .map(|state| self.0.value(state))
                    .collect::<Result<Vec<_>>>()
                    .map($finish)
            }

            fn name(&self) -> String {
                self.0.name()
            }

            fn layout(&self) -> String {
                format!("each output's {}", self.0.layout())
            }
        }
    };
}

over_outputs!(PerOutput, Vec<f64>, std::convert::identity);
over_outputs!(MeanOverOutputs, f64, |all| all.iter().sum::<f64>() / all.len() as f64);
