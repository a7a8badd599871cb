use gradkiln_backend::Tensor;
use gradkiln_backend::ndarray::ArrayD;

use super::batch::Batch;
use super::invalid_inputs::{InvalidInputs, Predictions};
use super::outcomes::OutcomeCounter;
use super::problem::Task;
use crate::{Count, Error, Metric, Problem, Result};

/// How often each label (the row) got each prediction (the column).
///
/// Its shape is `[2, 2]` in a binary problem, `[C, C]` in a multi-class one, and `[C, 2, 2]` in a
/// multi-label one. Counts cannot be NaN, so a NaN prediction is an error here.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConfusionMatrix {
    problem: Problem,
}

impl ConfusionMatrix {
    /// The matrix of `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { problem }
    }
}

impl Metric for ConfusionMatrix {
    const KEY: &str = "confusion_matrix";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = (Count, InvalidInputs);
    type Value = ArrayD<i64>;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        if !self.problem.is_multiclass() {
            return OutcomeCounter::new(self.problem).observe(input);
        }
        let batch = Batch::read(&self.problem, input)?;
        let width = batch.classes as f64;
        let indices = batch.labels.zip_map(
            &batch.predicted,
            |label, predicted| label * width + predicted,
            |labels, predicted| labels.f_mul_scalar(width)?.f_add(predicted),
        )?;
        Ok((Count::histogram(&indices, &batch.mask, [batch.classes; 2])?, batch.invalid))
    }

    fn value(&self, (counts, invalid): &Self::State) -> Result<ArrayD<i64>> {
        if invalid.check(&self.problem)? == Predictions::HaveNan {
            return Err(Error::BadInput("a prediction is not a number".to_owned()));
        }
        counts.require_data()?;
        let [classes, _] = counts.0.shape();
        let shape = match self.problem.task {
            Task::Binary => vec![2, 2],
            Task::Multiclass => vec![classes, classes],
            Task::Multilabel => vec![classes, 2, 2],
        };
        let matrix = counts.0.to_array()?.into_owned().into_shape_with_order(shape);
        matrix.map_err(|_| Error::BadState("the counts are of another kind of problem".to_owned()))
    }
}
