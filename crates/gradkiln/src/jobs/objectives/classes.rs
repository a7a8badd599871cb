//! One of several classes.

mod review;

use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::Batch;
use gradkiln_metrics::{Accuracy, F1};
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_train::{Context, TaskResult};

use super::constants::Constants;
use super::{HeldOut, Objective, Step, weighted_mean};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Head;
use crate::jobs::tensors::{NamedTensors, TARGET, WEIGHT};
use crate::recipe::values::WatchMode;

/// The weight of the temperature's squared logarithm beside the summed loss. It is a prior with a
/// deviation of 0.22: a few examples that are all right would otherwise call for certainty.
const TEMPERATURE_PRIOR: f64 = 10.0;

#[derive(Debug)]
struct Classes {
    head: Head,
    class_weights: Constants,
    accuracy: String,
    f1: String,
}

pub(super) fn new(head: &Head) -> Option<Box<dyn Objective>> {
    let count = head.classes.len();
    let fits = count as i64 == head.outputs && [0, count].contains(&head.class_weights.len());
    let [accuracy, f1] = ["accuracy", "f1"].map(|name| format!("{name}{}", head.suffix()));
    let class_weights = Constants::new(&head.class_weights);
    fits.then(|| Box::new(Classes { head: head.clone(), class_weights, accuracy, f1 }) as _)
}

impl Classes {
    /// Each example's own weight times that of its class, if there is either.
    fn weights(&self, batch: &NamedTensors) -> Option<Tensor> {
        let (targets, own) = (&batch[TARGET], batch.get(WEIGHT));
        if self.head.class_weights.is_empty() {
            return own.map(Tensor::shallow_clone);
        }
        let table = self.class_weights.on(targets.device());
        let of_class = match targets.kind() {
            Kind::Int64 => table.index_select(0, targets),
            _ => targets.mv(&table),
        };
        Some(own.into_iter().fold(of_class, |product, own| product * own))
    }
}

impl Objective for Classes {
    fn describe(&self) -> String {
        match self.head.classes.len() {
            // The names come from a file, and go to a terminal.
            count @ 2..=5 => {
                let names = self.head.classes.join(", ").replace(char::is_control, "\u{fffd}");
                format!(" in {count} classes ({names})")
            }
            count => format!(" in {count} classes"),
        }
    }

    fn metrics(&self) -> Vec<(String, WatchMode)> {
        vec![(self.accuracy.clone(), WatchMode::Max), (self.f1.clone(), WatchMode::Max)]
    }

    fn loss(&self, logits: &Tensor, batch: &NamedTensors, smoothing: f64) -> Tensor {
        let targets = &batch[TARGET];
        let Some(weights) = self.weights(batch) else {
            return smoothed_cross_entropy(logits, targets, smoothing);
        };
        let losses =
            logits.cross_entropy_loss::<Tensor>(targets, None, Reduction::None, -100, smoothing);
        weighted_mean(losses, Some(&weights))
    }

    fn log(&self, Step { outputs, batch, .. }: Step, cx: &mut Context) -> TaskResult<()> {
        // Mixed images have no one right class.
        if batch[TARGET].kind() == Kind::Int64 {
            cx.log(&self.accuracy, &Accuracy::default(), (outputs, &batch[TARGET]))?;
            // It would slow a small training step.
            if !cx.is_training() {
                cx.log(&self.f1, &F1::default(), (outputs, &batch[TARGET]))?;
            }
        }
        Ok(())
    }

    /// One temperature, found by narrowing an interval of its logarithm.
    fn calibration(&self, logits: &Tensor, batch: &NamedTensors) -> Result<Vec<[f64; 2]>> {
        let cost = |log_scale: f64| {
            let loss = self.loss(&(logits * log_scale.exp()), batch, 0.0).double_value(&[]);
            loss * batch.examples() as f64 + TEMPERATURE_PRIOR * log_scale.powi(2)
        };
        let (mut low, mut high) = (-3.0, 3.0);
        while high - low > 1e-3 {
            let third = (high - low) / 3.0;
            match cost(low + third) < cost(high - third) {
                true => high -= third,
                false => low += third,
            }
        }
        Ok(vec![[f64::midpoint(low, high).exp(), 0.0]; self.head.classes.len()])
    }

    fn review(&self, held_out: HeldOut) -> Result<Review> {
        review::review(&self.head, held_out)
    }
}
