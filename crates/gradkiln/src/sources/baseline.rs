//! Whether a model does better than one that looks at no input.

use gradkiln_backend::Kind;
use gradkiln_train::Summary;

use super::{Origin, Prepared};
use crate::Result;
use crate::model::Reads;

impl Prepared {
    /// A warning if the model of `summary` scores no better, within chance, than the commonest class
    /// or the mean would on the held-out examples.
    pub(crate) fn baseline_warning(&self, summary: &Summary) -> Result<Option<String>> {
        let (stage, split) =
            if self.test.is_some() { ("test", "test") } else { ("val", "validation") };
        let (targets, classes) = (self.held_out_targets()?, &self.card.signature.classes);
        let count = targets.len() as f64;
        let metric =
            |name| summary.metrics.get(&format!("{stage}/{name}")).copied().filter(|_| count > 0.0);

        if classes.is_empty() {
            let mean = targets.iter().sum::<f64>() / count;
            let variance = targets.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
            // Useless predictions explain about 1 / count of the variance.
            let by_chance = (4.0 / count + 0.005).min(0.5);
            let is_trivial = |loss: &f64| variance > 0.0 && 1.0 - loss / variance < by_chance;
            return Ok(metric("loss").filter(is_trivial).map(|loss| {
                format!("warning: the model is no better than always predicting the mean: on {count} {split} examples its loss is {loss:.3}, and the mean's is {variance:.3}")
            }));
        }
        let mut counts = vec![0.0; classes.len()];
        targets.iter().for_each(|&label| counts[label as usize] += 1.0);
        let share = counts.into_iter().fold(0.0, f64::max) / count;
        let by_chance = (2.0 * (share * (1.0 - share) / count).sqrt()).min((1.0 - share) / 2.0);
        Ok(metric("accuracy").filter(|&accuracy| accuracy < share + by_chance).map(|accuracy| {
            format!("warning: the model is no better than always predicting the commonest class: on {count} {split} examples its accuracy is {accuracy:.3}, and that class's share is {share:.3}")
        }))
    }

    /// Labels, or standardised values. Bytes have none.
    fn held_out_targets(&self) -> Result<Vec<f64>> {
        let numbers = |labels: &[i64]| labels.iter().map(|&label| label as f64).collect();
        let batches = match (&self.held_out, self.test.as_ref().or(self.val.as_ref())) {
            (Some(Origin::Images(images)), _) => return Ok(numbers(images.labels())),
            (Some(Origin::Photos(photos)), _) => return Ok(numbers(photos.labels())),
            (_, Some(batches)) if !matches!(self.card.signature.reads, Reads::Bytes) => batches,
            _ => return Ok(Vec::new()),
        };
        let mut targets = Vec::new();
        for batch in batches.epoch(0) {
            targets.extend(Vec::<f64>::try_from(batch?.1.f_reshape(-1)?.f_to_kind(Kind::Double)?)?);
        }
        Ok(targets)
    }
}
