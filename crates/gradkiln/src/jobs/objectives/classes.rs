//! One of several classes.

use std::collections::BTreeMap;

use gradkiln_backend::{Kind, Tensor};
use gradkiln_metrics::Accuracy;
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_report::{Mistake, Scores};
use gradkiln_train::{Context, TaskResult};

use super::{Answers, HeldOut, Objective, argmax, to_vec};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Signature;
use crate::jobs::tensors::{NamedTensors, TARGET};
use crate::recipe::values::WatchMode;

const MAX_MISTAKES: usize = 24;

#[derive(Debug)]
struct Classes(Vec<String>);

pub(super) fn new(Signature { classes, outputs, .. }: &Signature) -> Option<Box<dyn Objective>> {
    (classes.len() as i64 == *outputs).then(|| Box::new(Classes(classes.clone())) as _)
}

impl Objective for Classes {
    fn describe(&self) -> String {
        match self.0.len() {
            // The names come from a file, and go to a terminal.
            count @ 2..=5 => {
                let names = self.0.join(", ").replace(char::is_control, "\u{fffd}");
                format!(" in {count} classes ({names})")
            }
            count => format!(" in {count} classes"),
        }
    }

    fn metrics(&self) -> &'static [(&'static str, WatchMode)] {
        &[("accuracy", WatchMode::Max)]
    }

    fn loss(
        &self,
        logits: &Tensor,
        batch: &NamedTensors,
        smoothing: f64,
        cx: &mut Context,
    ) -> TaskResult<Tensor> {
        let targets = &batch[TARGET];
        let loss = smoothed_cross_entropy(logits, targets, smoothing);
        // Mixed images have no one right class.
        if targets.kind() == Kind::Int64 {
            cx.log("accuracy", &Accuracy::default(), (logits, targets))?;
        }
        Ok(loss)
    }

    fn answers(&self) -> Option<&dyn Answers> {
        Some(self)
    }

    fn review(&self, HeldOut { batches, origin, split, .. }: HeldOut) -> Result<Review> {
        let (mut counts, mut wrong, mut index) = (BTreeMap::new(), Vec::new(), 0);
        for batch in batches {
            let (logits, batch) = batch?;
            for (probabilities, truth) in self.values(logits)?.iter().zip(to_vec(&batch[TARGET])?) {
                let (truth, predicted) = (truth as usize, argmax(probabilities));
                *counts.entry((truth, predicted)).or_default() += 1;
                if predicted != truth {
                    wrong.push((probabilities[predicted], index, truth, predicted));
                }
                index += 1;
            }
        }
        wrong.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mistake = |(confidence, index, truth, predicted)| {
            let (name, picture) = (origin.caption(split, index), origin.thumbnail(index));
            Mistake { name, picture, truth, predicted, confidence }
        };
        let mistakes = wrong.into_iter().take(MAX_MISTAKES).map(mistake).collect();
        let warning = self.baseline_warning(&counts, split);
        let scores =
            Scores::Classes { split: split.into(), classes: self.0.clone(), counts, mistakes };
        Ok(Review { scores: Some(scores), warning })
    }
}

impl Classes {
    /// If the accuracy is within two standard errors of the commonest class's share.
    fn baseline_warning(
        &self,
        confusion: &BTreeMap<(usize, usize), u64>,
        split: &str,
    ) -> Option<String> {
        let (mut sizes, mut correct) = (vec![0; self.0.len()], 0);
        for (&(truth, predicted), &count) in confusion {
            sizes[truth] += count;
            correct += if truth == predicted { count } else { 0 };
        }
        let count = sizes.iter().sum::<u64>() as f64;
        let (accuracy, share) = (correct as f64 / count, *sizes.iter().max()? as f64 / count);
        let by_chance = (2.0 * (share * (1.0 - share) / count).sqrt()).min((1.0 - share) / 2.0);
        (accuracy < share + by_chance).then(|| {
            format!("warning: the model is no better than always predicting the commonest class: on {count} {split} examples its accuracy is {accuracy:.3}, and that class's share is {share:.3}")
        })
    }
}

impl Answers for Classes {
    fn values(&self, logits: Tensor) -> Result<Vec<Vec<f64>>> {
        let probabilities = to_vec(&logits.f_softmax(-1, Kind::Float)?)?;
        Ok(probabilities.chunks(self.0.len()).map(Vec::from).collect())
    }

    fn label(&self, probabilities: &[f64]) -> Option<&str> {
        self.0.get(argmax(probabilities)).map(String::as_str)
    }

    fn columns(&self) -> Vec<String> {
        let probabilities = self.0.iter().map(|class| format!("probability_{class}"));
        ["prediction".into()].into_iter().chain(probabilities).collect()
    }
}
