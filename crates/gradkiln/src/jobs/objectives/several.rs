//! Several targets, each with an objective of its own. The loss is the mean of theirs.

use std::ops::Range;

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::inputs::card::Answers;
use gradkiln_metrics::R2;
use gradkiln_train::{Context, TaskResult};

use super::{HeldOut, Objective, Step, objective_of};
use crate::Result;
use crate::job::Review;
use crate::jobs::signature::Head;
use crate::jobs::tensors::{NamedTensors, TARGET};
use crate::recipe::values::WatchMode;

#[derive(Debug)]
struct Several(Vec<Target>);

#[derive(Debug)]
struct Target {
    name: String,
    objective: Box<dyn Objective>,
    has_classes: bool,
    /// Its place among the batch's targets.
    column: i64,
    outputs: Range<usize>,
}

pub(super) fn new(head: &Head) -> Option<Box<dyn Objective>> {
    Answers::of(head)?;
    let (mut targets, mut end) = (Vec::new(), 0_usize);
    for (head, column) in head.heads.iter().zip(0..) {
        let (name, objective) = (head.target.clone()?, objective_of(head)?);
        let outputs = end..end.checked_add(head.outputs.try_into().ok()?)?;
        end = outputs.end;
        let has_classes = !head.classes.is_empty();
        targets.push(Target { name, objective, has_classes, column, outputs });
    }
    (end > 0 && end as i64 == head.outputs).then(|| Box::new(Several(targets)) as _)
}

impl Target {
    fn outputs(&self, all: &Tensor) -> Tensor {
        all.narrow(1, self.outputs.start as i64, self.outputs.len() as i64)
    }

    /// As if it were the only target.
    fn batch(&self, all: &NamedTensors) -> NamedTensors {
        let column = all[TARGET].narrow(1, self.column, 1);
        let labels = || column.squeeze_dim(1).to_kind(Kind::Int64);
        all.with(TARGET, if self.has_classes { labels() } else { column })
    }
}

impl Objective for Several {
    fn describe(&self) -> String {
        format!(", with {} targets", self.0.len())
    }

    fn metrics(&self) -> Vec<(String, WatchMode)> {
        let mut metrics = Vec::from_iter(self.0.iter().flat_map(|it| it.objective.metrics()));
        for (name, has_classes) in [("accuracy", true), ("r2", false)] {
            if self.0.iter().any(|target| target.has_classes == has_classes) {
                metrics.push((name.into(), WatchMode::Max));
            }
        }
        metrics
    }

    fn loss(&self, outputs: &Tensor, batch: &NamedTensors, smoothing: f64) -> Tensor {
        let loss =
            |it: &Target| it.objective.loss(&it.outputs(outputs), &it.batch(batch), smoothing);
        Tensor::stack(&Vec::from_iter(self.0.iter().map(loss)), 0).mean(None)
    }

    /// Also the accuracy over all labels, and the R² over all standardised values.
    fn log(&self, step: Step, cx: &mut Context) -> TaskResult<()> {
        let (mut right, mut predicted, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for target in &self.0 {
            let (outputs, batch) =
                (&target.outputs(&step.outputs.detach()), &target.batch(step.batch));
            target.objective.log(Step { outputs, batch, ..step }, cx)?;
            if target.has_classes {
                right.push(outputs.argmax(1, false).eq_tensor(&batch[TARGET]));
            } else {
                predicted.push(outputs.select(1, 0));
                expected.push(batch[TARGET].select(1, 0));
            }
        }
        if !right.is_empty() {
            cx.log_value("accuracy", Tensor::cat(&right, 0).mean(Kind::Float))?;
        }
        if !predicted.is_empty() {
            cx.log("r2", &R2, (&Tensor::cat(&predicted, 0), &Tensor::cat(&expected, 0)))?;
        }
        Ok(())
    }

    fn calibration(&self, outputs: &Tensor, batch: &NamedTensors) -> Result<Vec<[f64; 2]>> {
        let of = |it: &Target| it.objective.calibration(&it.outputs(outputs), &it.batch(batch));
        Ok(self.0.iter().map(of).collect::<Result<Vec<_>>>()?.concat())
    }

    fn decode(&self, outputs: Tensor) -> Tensor {
        let of = |it: &Target| it.objective.decode(it.outputs(&outputs)).to_kind(Kind::Double);
        Tensor::cat(&Vec::from_iter(self.0.iter().map(of)), 1)
    }

    fn review(&self, HeldOut { batches, origin, split, .. }: HeldOut) -> Result<Review> {
        let (scored, mut whole) = (batches.collect::<Result<Vec<_>>>()?, Review::default());
        for target in &self.0 {
            let own = |(outputs, batch): &_| Ok((target.outputs(outputs), target.batch(batch)));
            let (batches, target_name) = (&mut scored.iter().map(own), target.name.as_str());
            let review =
                target.objective.review(HeldOut { batches, origin, split, target_name })?;
            whole.scores.extend(review.scores);
            whole.baselines.extend(review.baselines);
            whole.warnings.extend(review.warnings);
        }
        Ok(whole)
    }
}
