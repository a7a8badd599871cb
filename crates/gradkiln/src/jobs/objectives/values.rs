//! Regression. The loss is on the standardised target, and the metrics are in its own units.

use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::inputs::numeric::{Compression, Scale};
use gradkiln_metrics::{Mae, R2, Rmse};
use gradkiln_report::Scores;
use gradkiln_train::{Context, TaskResult};

use super::{Answers, HeldOut, Objective, format_f32, to_vec};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Signature;
use crate::jobs::tensors::{NamedTensors, TARGET};
use crate::recipe::values::WatchMode;

const MAX_POINTS: usize = 2000;

#[derive(Debug)]
struct Values(Scale);

pub(super) fn new(signature: &Signature) -> Option<Box<dyn Objective>> {
    Some(Box::new(Values(signature.target_scaling?)))
}

impl Objective for Values {
    fn describe(&self) -> String {
        ", with a number to predict".into()
    }

    fn metrics(&self) -> &'static [(&'static str, WatchMode)] {
        &[("r2", WatchMode::Max), ("rmse", WatchMode::Min), ("mae", WatchMode::Min)]
    }

    fn loss(
        &self,
        outputs: &Tensor,
        batch: &NamedTensors,
        _smoothing: f64,
        cx: &mut Context,
    ) -> TaskResult<Tensor> {
        let targets = &batch[TARGET];
        let [predicted, expected] =
            [outputs, targets].map(|values| self.decode(values.detach().flatten(0, -1)));
        cx.log("r2", &R2, (&predicted, &expected))?;
        cx.log("rmse", &Rmse, (&predicted, &expected))?;
        cx.log("mae", &Mae, (&predicted, &expected))?;
        Ok(outputs.mse_loss(targets, Reduction::Mean))
    }

    /// [`Scale::restore`] for a tensor. In `f32`, a time near 1.7e9 would come in steps of 128.
    fn decode(&self, outputs: Tensor) -> Tensor {
        let mut values = outputs.to_kind(Kind::Double) * self.0.std + self.0.mean;
        if let Some(Compression { centre, width, .. }) = self.0.compression {
            values = values.clamp(-Compression::LARGEST, Compression::LARGEST).sinh();
            values = values * width + centre;
        }
        if let Some(floor) = self.0.floor { values.clamp_min(floor) } else { values }
    }

    fn answers(&self) -> Option<&dyn Answers> {
        Some(self)
    }

    fn review(&self, HeldOut { batches, split, target_name, .. }: HeldOut) -> Result<Review> {
        let (mut targets, mut outputs) = (Vec::new(), Vec::new());
        for batch in batches {
            let (batch_outputs, batch) = batch?;
            targets.extend(to_vec(&batch[TARGET])?);
            outputs.extend(to_vec(&batch_outputs)?);
        }
        let stride = targets.len().div_ceil(MAX_POINTS).max(1);
        let pairs = targets.iter().zip(&outputs).step_by(stride);
        let pairs = pairs.map(|(&target, &output)| [target, output].map(|it| self.0.restore(it)));
        let scores = Scores::Values {
            split: split.into(),
            target: target_name.into(),
            pairs: pairs.collect(),
        };
        Ok(Review { scores: Some(scores), warning: baseline_warning(&targets, &outputs, split) })
    }
}

/// If the outputs explain no more of the variance than useless ones would: about 1 / count.
fn baseline_warning(targets: &[f64], outputs: &[f64], split: &str) -> Option<String> {
    let count = targets.len() as f64;
    let mean = targets.iter().sum::<f64>() / count;
    let variance = targets.iter().map(|target| (target - mean).powi(2)).sum::<f64>() / count;
    let loss = targets.iter().zip(outputs).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / count;
    let by_chance = (4.0 / count + 0.005).min(0.5);
    (variance > 0.0 && 1.0 - loss / variance < by_chance).then(|| {
        format!("warning: the model is no better than always predicting the mean: on {count} {split} examples its loss is {loss:.3}, and the mean's is {variance:.3}")
    })
}

impl Answers for Values {
    fn values(&self, outputs: Tensor) -> Result<Vec<Vec<f64>>> {
        Ok(to_vec(&self.decode(outputs))?.into_iter().map(|value| vec![value]).collect())
    }

    fn columns(&self) -> Vec<String> {
        vec!["prediction".into()]
    }

    /// A target far from zero needs more digits than an `f32` has.
    fn format(&self, value: f64) -> String {
        let lost = self.0.apply((value as f32).into()) - self.0.apply(value);
        if lost.abs() > 1e-5 { value.to_string() } else { format_f32(value) }
    }
}
