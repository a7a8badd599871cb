use gradkiln_backend::Tensor;

use super::batch::Batch;
use super::faults::{Faults, Health};
use super::ranking::bin_of;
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
/// With many classes, the claim is that the best class is right. Otherwise it is that a label is 1,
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
    /// For each bin, the sum of probability less outcome, and the number of claims.
    type State = (Sum, Count, Faults);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let batch = Batch::read(&self.problem, input)?;
        let probabilities = batch.probabilities()?;
        let (claims, outcomes) = match self.problem.is_multiclass() {
            true => (probabilities.pick(&batch.decisions)?, batch.decisions.equals(&batch.labels)?),
            false => (probabilities, batch.labels),
        };
        let (bins, shape) = (bin_of(&claims, self.bins)?, [self.bins, 1]);
        let excess = claims.minus(&outcomes)?.where_or(&batch.kept, 0.0)?;
        let counts = Count::histogram(&bins, &batch.kept, shape)?;
        Ok((Sum(bins.histogram(&excess, shape)?), counts, batch.faults))
    }

    fn value(&self, (excess, counts, faults): &Self::State) -> Result<f64> {
        if faults.check(&self.problem)? == Health::Diverged {
            return Ok(f64::NAN);
        }
        counts.require_data()?;
        let (total, excess) = (counts.get()? as f64, excess.0.to_vec()?);
        let bins = counts.rows()?.into_iter().zip(excess.iter()).filter(|([count], _)| *count > 0);
        let gaps = bins.map(|([count], sum)| (count as f64 / total, sum.abs() / count as f64));
        Ok(match self.norm {
            Norm::L1 => gaps.map(|(share, gap)| share * gap).sum(),
            Norm::L2 => gaps.map(|(share, gap)| share * gap * gap).sum::<f64>().sqrt(),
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
