use gradkiln_backend::Tensor;

use super::batch::Batch;
use super::invalid_inputs::{InvalidInputs, Predictions};
use super::ranking::bin_of;
use super::scores::gather;
use crate::histogram::histogram;
use crate::{Count, Metric, Problem, Result, Sum};

/// How the gaps of a [`CalibrationError`]'s bins become one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// Their mean over the examples: the expected calibration error.
    L1,
    /// Their root mean square over the examples.
    L2,
    /// The largest.
    Max,
}

/// The gap between how likely the model says that something is, and how often it is so.
///
/// With many classes, the confidence is that of the best class. Otherwise it is that a label is 1,
/// and the labels of a multi-label problem are pooled.
#[derive(Clone, Copy, Debug)]
pub struct CalibrationError {
    problem: Problem,
    bins: usize,
    norm: Norm,
}

impl CalibrationError {
    /// The calibration error in `problem`, whose predictions must be scores.
    pub fn new(problem: Problem) -> Self {
        Self { problem, bins: 15, norm: Norm::L1 }
    }

    /// Groups probabilities into this many equal ranges. The default is 15.
    #[must_use]
    pub fn bins(mut self, bins: usize) -> Self {
        self.bins = bins;
        self
    }

    /// Chooses how the bins' gaps are combined. The default is [`Norm::L1`].
    #[must_use]
    pub fn norm(mut self, norm: Norm) -> Self {
        self.norm = norm;
        self
    }
}

impl Default for CalibrationError {
    fn default() -> Self {
        Self::new(Problem::default())
    }
}

impl Metric for CalibrationError {
    const KEY: &str = "calibration_error";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    /// For each bin, the sum of confidence minus outcome, and the number of predictions.
    type State = (Sum, Count, InvalidInputs);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let batch = Batch::read(&self.problem, input)?;
        let probabilities = batch.probabilities()?;
        let (confidences, outcomes) = if self.problem.is_multiclass() {
            let Batch { predicted, labels, .. } = &batch;
            let is_right =
                predicted.zip_map(labels, |a, b| f64::from(a == b), Tensor::f_eq_tensor)?;
            (gather(&probabilities, predicted)?, is_right)
        } else {
            (probabilities, batch.labels)
        };
        let bins = bin_of(&confidences, self.bins)?;
        let excess = confidences.zip_map(&outcomes, |a, b| a - b, Tensor::f_sub)?;
        let sums = histogram(&bins, &excess.masked(&batch.mask, 0.0)?, [self.bins, 1])?;
        Ok((Sum(sums), Count::histogram(&bins, &batch.mask, [self.bins, 1])?, batch.invalid))
    }

    fn value(&self, (excess, counts, invalid): &Self::State) -> Result<f64> {
        if invalid.check(&self.problem)? == Predictions::HaveNan {
            return Ok(f64::NAN);
        }
        counts.require_data()?;
        let (total, excess) = (counts.get()? as f64, excess.0.to_array()?);
        let bins = counts.rows()?.into_iter().zip(excess.iter()).filter(|([count], _)| *count > 0);
        let gaps = bins.map(|([count], sum)| (count as f64 / total, sum.abs() / count as f64));
        Ok(match self.norm {
            Norm::L1 => gaps.map(|(weight, gap)| weight * gap).sum(),
            Norm::L2 => gaps.map(|(weight, gap)| weight * gap * gap).sum::<f64>().sqrt(),
            Norm::Max => gaps.map(|(_, gap)| gap).fold(0.0, f64::max),
        })
    }

    fn layout(&self) -> String {
        format!("{} bins", self.bins)
    }

    fn sharing_key(&self) -> Option<String> {
        Some(format!("calibration in {} bins of {:?}", self.bins, self.problem))
    }
}
