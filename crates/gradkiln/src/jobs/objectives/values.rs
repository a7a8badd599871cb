//! Regression. The loss is on the standardised target, and the metrics are in its own units.

mod review;

use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::inputs::numeric::{Compression, Scale};
use gradkiln_metrics::{Mae, R2, Rmse};
use gradkiln_train::{Context, TaskResult};

use super::{HeldOut, Objective, Step, weighted_mean};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Head;
use crate::jobs::tensors::{NamedTensors, TARGET, WEIGHT};
use crate::recipe::values::WatchMode;

/// A target counts as at most e⁴ = 55 times its prediction, so that a typo cannot move the mean far.
const MAX_LOG_RATIO: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Values {
    head: Head,
    scale: Scale,
    /// The names of R², RMSE and MAE.
    metrics: [String; 3],
}

pub(super) fn new(head: &Head) -> Option<Box<dyn Objective>> {
    Some(Box::new(Values::of(head)?))
}

impl Values {
    pub(super) fn of(head: &Head) -> Option<Self> {
        let metrics = ["r2", "rmse", "mae"].map(|name| format!("{name}{}", head.suffix()));
        Some(Self { head: head.clone(), scale: head.target_scaling?, metrics })
    }

    /// The quasi-deviance for a variance of 1 + mean², in widths of the compression. For small
    /// errors it is the squared error of the compressed values. But that is least near the median,
    /// and this at the mean, so predictions add up to the right total.
    fn deviances(&self, outputs: &Tensor, targets: &Tensor) -> Tensor {
        let Scale { mean, std, .. } = self.scale;
        let [predicted, expected] =
            [outputs, targets].map(|it| it.to_kind(Kind::Double) * std + mean);
        let predicted = predicted.clamp(-Compression::LARGEST, Compression::LARGEST);
        let bound = predicted.detach().abs() + MAX_LOG_RATIO;
        let expected = expected.clamp_tensor(Some(-&bound), Some(bound));
        let (ours, theirs) = (predicted.sinh(), expected.sinh());
        let angle = (&ours - &theirs).atan2(&(ours * &theirs + 1.0));
        let halves = (predicted.cosh() / expected.cosh()).log() - theirs * angle;
        (halves * (2.0 / (std * std))).to_kind(Kind::Float)
    }
}

impl Objective for Values {
    fn describe(&self) -> String {
        ", with a number to predict".into()
    }

    fn metrics(&self) -> Vec<(String, WatchMode)> {
        let modes = [WatchMode::Max, WatchMode::Min, WatchMode::Min];
        self.metrics.iter().cloned().zip(modes).collect()
    }

    fn loss(&self, outputs: &Tensor, batch: &NamedTensors, _smoothing: f64) -> Tensor {
        match batch.get(WEIGHT) {
            weights if self.head.predicts_mean => {
                weighted_mean(self.deviances(outputs, &batch[TARGET]).view(-1), weights)
            }
            None => outputs.mse_loss(&batch[TARGET], Reduction::Mean),
            weights => weighted_mean((outputs - &batch[TARGET]).square().view(-1), weights),
        }
    }

    fn log(&self, Step { outputs, batch, .. }: Step, cx: &mut Context) -> TaskResult<()> {
        let [predicted, expected] =
            [outputs, &batch[TARGET]].map(|values| self.decode(values.detach().flatten(0, -1)));
        let [r2, rmse, mae] = &self.metrics;
        cx.log(r2, &R2, (&predicted, &expected))?;
        cx.log(rmse, &Rmse, (&predicted, &expected))?;
        Ok(cx.log(mae, &Mae, (&predicted, &expected))?)
    }

    /// [`Scale::restore`] for a tensor. In `f32`, a time near 1.7e9 would come in steps of 128.
    fn decode(&self, outputs: Tensor) -> Tensor {
        let mut values = outputs.to_kind(Kind::Double) * self.scale.std + self.scale.mean;
        if let Some(Compression { centre, width, .. }) = self.scale.compression {
            values = values.clamp(-Compression::LARGEST, Compression::LARGEST).sinh();
            values = values * width + centre;
        }
        if let Some(floor) = self.scale.floor { values.clamp_min(floor) } else { values }
    }

    fn review(&self, held_out: HeldOut) -> Result<Review> {
        review::review(&self.head, self.scale, held_out)
    }
}
