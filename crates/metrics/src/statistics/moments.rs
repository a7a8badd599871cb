use gradkiln_backend::ndarray::Array2;
use gradkiln_backend::{State, Tensor};

use crate::matrix::Matrix;
use crate::{Error, Result};

/// The means and co-moments of some variables.
///
/// They are kept about the means, never as raw sums of squares, so data far from 0 loses nothing to
/// cancellation.
#[derive(Clone, Debug)]
pub struct Moments {
    count: usize,
    /// One row for each variable.
    means: Matrix,
    /// For each pair of variables, the summed products of their deviations from the means.
    comoments: Matrix,
}

impl Moments {
    /// The moments of `variables`, each of which has one element for each example.
    pub fn of(variables: &[&Tensor]) -> Result<Self> {
        let columns = variables.iter().map(|variable| Matrix::column(variable, "values"));
        Self::of_columns(&columns.collect::<Result<Vec<_>>>()?)
    }

    pub(crate) fn of_columns(variables: &[Matrix]) -> Result<Self> {
        let count = variables.first().map_or(0, Matrix::len);
        if let Some(other) = variables.iter().map(Matrix::len).find(|&len| len != count) {
            let reason = format!("one variable has {count} values, but another has {other}");
            return Err(Error::BadInput(reason));
        }
        let (mut means, mut deviations) = (Vec::new(), Vec::new());
        for variable in variables {
            // Measuring from one of the values makes the variance of a constant exactly 0.
            let origin = variable.first()?;
            let shifted = variable.minus(&origin)?;
            let shift = shifted.sum()?.over(count.max(1) as f64)?;
            means.push(origin.plus(&shift)?);
            deviations.push(shifted.minus(&shift)?);
        }
        let pairs = deviations.iter().flat_map(|a| deviations.iter().map(|b| a.times(b)?.sum()));
        let len = variables.len();
        Ok(Self {
            count,
            means: Matrix::from_scalars(&means, [len, 1])?,
            comoments: Matrix::from_scalars(&pairs.collect::<Result<Vec<_>>>()?, [len, len])?,
        })
    }

    /// The number of examples.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each variable's mean, or [`Error::NoData`]. This waits for the device.
    pub fn means(&self) -> Result<Vec<f64>> {
        self.require_data()?;
        Ok(self.means.to_vec()?.into_owned())
    }

    /// The population covariance of each pair, or [`Error::NoData`]. This waits for the device.
    pub fn covariances(&self) -> Result<Array2<f64>> {
        self.require_data()?;
        Ok(self.comoments.to_array()? / self.count as f64)
    }

    pub(crate) fn variables(&self) -> usize {
        self.means.len()
    }

    pub(super) fn copied(&self) -> Result<Self> {
        let Self { count, means, comoments } = self.clone();
        Ok(Self { count, means: means.into_owned()?, comoments: comoments.into_owned()? })
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    pub(super) fn absorb(&mut self, other: Self) -> Result<()> {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let count = self.count + other.count;
            let share = other.count as f64 / count as f64;
            let gap = other.means.minus(&self.means)?;
            let between = gap.outer_square()?.times(self.count as f64 * share)?;
            let comoments = self.comoments.plus(&other.comoments)?.plus(&between)?;
            *self = Self { count, means: self.means.plus(&gap.times(share)?)?, comoments };
        }
        Ok(())
    }

    pub(super) fn write(&self, saved: &mut State) -> Result<()> {
        saved.put("count", &self.count)?;
        saved.put_tensor("means", &self.means.to_cpu()?)?;
        Ok(saved.put_tensor("comoments", &self.comoments.to_cpu()?)?)
    }

    pub(super) fn read(saved: &State) -> Result<Self> {
        let means = Matrix::from_saved(saved.tensor("means")?)?;
        let comoments = Matrix::from_saved(saved.tensor("comoments")?)?;
        if means.width() != 1 || comoments.shape() != [means.len(); 2] {
            return Err(Error::BadState("the saved means and co-moments differ in size".into()));
        }
        Ok(Self { count: saved.get("count")?, means, comoments })
    }

    fn require_data(&self) -> Result<()> {
        if self.count == 0 { Err(Error::NoData) } else { Ok(()) }
    }
}
