//! A regression's value, and after it one output for each quantile of the target.

use gradkiln_backend::{Kind, Tensor};
use gradkiln_train::{Context, TaskResult};

use super::constants::Constants;
use super::values::Values;
use super::{HeldOut, Objective, Step, to_vec, weighted_mean};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Head;
use crate::jobs::tensors::{NamedTensors, TARGET, WEIGHT};
use crate::recipe::values::WatchMode;

#[derive(Debug)]
struct Quantiles {
    value: Values,
    levels: Vec<f64>,
    level_tensor: Constants,
    suffix: String,
}

pub(super) fn new(head: &Head) -> Option<Box<dyn Objective>> {
    let (levels, suffix) = (head.quantiles.clone(), head.suffix());
    let fits = !levels.is_empty() && head.outputs == 1 + levels.len() as i64;
    let (value, level_tensor) = (Values::of(head).filter(|_| fits)?, Constants::new(&levels));
    Some(Box::new(Quantiles { value, levels, level_tensor, suffix }))
}

impl Quantiles {
    /// The outputs of the value, and of the quantiles.
    fn split(&self, outputs: &Tensor) -> [Tensor; 2] {
        [outputs.narrow(1, 0, 1), outputs.narrow(1, 1, self.levels.len() as i64)]
    }

    /// The share of targets between the outer quantiles, or below the only one.
    fn coverage(&self) -> String {
        format!("coverage{}", self.suffix)
    }
}

impl Objective for Quantiles {
    fn describe(&self) -> String {
        let levels = Vec::from_iter(self.levels.iter().map(f64::to_string));
        format!("{} and its quantiles {}", self.value.describe(), levels.join(", "))
    }

    /// Coverage is not among them, as neither more nor less of it is better.
    fn metrics(&self) -> Vec<(String, WatchMode)> {
        self.value.metrics()
    }

    /// The value's loss, plus the mean pinball loss.
    fn loss(&self, outputs: &Tensor, batch: &NamedTensors, smoothing: f64) -> Tensor {
        let [value, quantiles] = self.split(outputs);
        let errors = &batch[TARGET] - quantiles;
        let pinball = &errors * self.level_tensor.on(outputs.device()) + (-&errors).relu();
        let pinball = weighted_mean(pinball.mean_dim(1, false, None), batch.get(WEIGHT));
        self.value.loss(&value, batch, smoothing) + pinball
    }

    fn log(&self, step: Step, cx: &mut Context) -> TaskResult<()> {
        let [value, quantiles] = self.split(&step.outputs.detach());
        let targets = &step.batch[TARGET];
        let mut is_covered = targets.le_tensor(&quantiles.amax(1, true));
        if self.levels.len() > 1 {
            is_covered = is_covered.logical_and(&targets.ge_tensor(&quantiles.amin(1, true)));
        }
        cx.log_value(&self.coverage(), is_covered.mean(Kind::Float))?;
        self.value.log(Step { outputs: &value, ..step }, cx)
    }

    /// Shifts each quantile until its share of the held-out targets lies below it.
    fn calibration(&self, outputs: &Tensor, batch: &NamedTensors) -> Result<Vec<[f64; 2]>> {
        let [value, quantiles] = self.split(outputs);
        let mut calibration = self.value.calibration(&value, batch)?;
        let errors = &batch[TARGET] - quantiles;
        let weights = batch.get(WEIGHT).map(to_vec).transpose()?;
        for (level, errors) in self.levels.iter().zip(errors.unbind(1)) {
            let weights = weights.iter().flatten().copied().chain(std::iter::repeat(1.0));
            let mut errors = Vec::from_iter(to_vec(&errors)?.into_iter().zip(weights));
            errors.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut left = level * errors.iter().map(|error| error.1).sum::<f64>();
            let shift = errors.iter().find(|(_, weight)| {
                left -= weight;
                left < 0.0
            });
            calibration.push([1.0, shift.map_or(0.0, |error| error.0)]);
        }
        Ok(calibration)
    }

    /// Sorted, as quantiles that are learnt side by side may cross.
    fn decode(&self, outputs: Tensor) -> Tensor {
        let [value, quantiles] = self.split(&outputs);
        self.value.decode(Tensor::cat(&[value, quantiles.sort(1, false).0], 1))
    }

    fn review(&self, held_out: HeldOut) -> Result<Review> {
        self.value.review(held_out)
    }
}
