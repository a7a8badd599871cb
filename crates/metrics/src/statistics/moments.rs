use gradkiln_backend::ndarray::{Array2, Zip};
use gradkiln_backend::{Device, State, Tensor};

use crate::numbers::{Numbers, common_device};
use crate::{Error, Result};

/// The means and co-moments of some variables.
///
/// They are kept about the means, never as raw sums of squares, so data far from 0 loses nothing to
/// cancellation.
#[derive(Clone, Debug)]
pub struct Moments {
    count: usize,
    /// One row for each variable.
    means: Numbers,
    /// For each pair of variables, the summed products of their deviations from the means.
    comoments: Numbers,
}

impl Moments {
    /// The moments of `variables`, each of which has one element for each example.
    pub fn of(variables: &[&Tensor]) -> Result<Self> {
        let columns = variables.iter().map(|variable| Numbers::column(variable));
        Self::of_columns(&columns.collect::<Result<Vec<_>>>()?)
    }

    pub(crate) fn of_columns(variables: &[Numbers]) -> Result<Self> {
        let count = variables.first().map_or(0, Numbers::len);
        if let Some(other) = variables.iter().map(Numbers::len).find(|&len| len != count) {
            let reason = format!("one variable has {count} values, but another has {other}");
            return Err(Error::BadInput(reason));
        }
        let (means, comoments) = match common_device(variables) {
            None => array_moments(variables),
            Some(device) => tensor_moments(variables, device)?,
        };
        Ok(Self { count, means, comoments })
    }

    /// The number of examples.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each variable's mean, or [`Error::NoData`]. This synchronizes with the device.
    pub fn means(&self) -> Result<Vec<f64>> {
        self.require_data()?;
        Ok(self.means.to_array()?.iter().copied().collect())
    }

    /// The population covariance of each pair, or [`Error::NoData`]. This synchronizes with the device.
    pub fn covariances(&self) -> Result<Array2<f64>> {
        self.require_data()?;
        Ok(self.comoments.to_array()?.into_owned() / self.count as f64)
    }

    pub(crate) fn variables(&self) -> usize {
        self.means.len()
    }

    pub(super) fn deep_clone(&self) -> Result<Self> {
        let Self { count, means, comoments } = self.clone();
        Ok(Self { count, means: means.into_owned()?, comoments: comoments.into_owned()? })
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    pub(super) fn merge_from(&mut self, other: Self) -> Result<()> {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let count = self.count + other.count;
            let fraction = other.count as f64 / count as f64;
            let weight = self.count as f64 * fraction;
            let gap = other.means.zip_map(&self.means, |a, b| a - b, Tensor::f_sub)?;
            let between = match &gap {
                Numbers::Array(gap) => {
                    let product = |(a, b)| gap[[a, 0]] * gap[[b, 0]];
                    Numbers::Array(Array2::from_shape_fn([gap.len(); 2], product))
                }
                Numbers::Tensor(gap) => Numbers::Tensor(gap.f_mul(&gap.f_transpose(0, 1)?)?),
            };
            self.comoments.combine(&other.comoments, |a, b| a + b, Tensor::f_add)?;
            add_scaled(&mut self.comoments, &between, weight)?;
            add_scaled(&mut self.means, &gap, fraction)?;
            self.count = count;
        }
        Ok(())
    }

    pub(super) fn write(&self, saved: &mut State) -> Result<()> {
        saved.put("count", &self.count)?;
        saved.put_tensor("means", &self.means.to_cpu()?)?;
        Ok(saved.put_tensor("comoments", &self.comoments.to_cpu()?)?)
    }

    pub(super) fn read(saved: &State) -> Result<Self> {
        let means = Numbers::from_saved(saved.tensor("means")?)?;
        let comoments = Numbers::from_saved(saved.tensor("comoments")?)?;
        if means.shape()[1] != 1 || comoments.shape() != [means.len(); 2] {
            return Err(Error::BadState("the saved means and co-moments differ in size".into()));
        }
        Ok(Self { count: saved.get("count")?, means, comoments })
    }

    fn require_data(&self) -> Result<()> {
        if self.count == 0 { Err(Error::NoData) } else { Ok(()) }
    }
}

fn add_scaled(sum: &mut Numbers, term: &Numbers, factor: f64) -> Result<()> {
    sum.combine(term, |a, b| a + b * factor, |a, b| a.f_add(&b.f_mul_scalar(factor)?))
}

/// The means and co-moments of columns that are all arrays.
///
/// Measuring from the first value makes the variance of a constant exactly 0.
fn array_moments(variables: &[Numbers]) -> (Numbers, Numbers) {
    let (mut means, mut deviations) = (Vec::new(), Vec::new());
    for variable in variables.iter().filter_map(Numbers::as_array) {
        let origin = variable.first().copied().unwrap_or(0.0);
        let shift =
            variable.fold(0.0, |sum, it| sum + (it - origin)) / variable.len().max(1) as f64;
        means.push(origin + shift);
        deviations.push(variable.mapv(|it| it - origin - shift));
    }
    let len = variables.len();
    let comoments = Array2::from_shape_fn([len, len], |(a, b)| {
        Zip::from(&deviations[a]).and(&deviations[b]).fold(0.0, |sum, a, b| sum + a * b)
    });
    (Numbers::from_vec([len, 1], means), Numbers::Array(comoments))
}

/// As [`array_moments`], with tensors on `device`.
fn tensor_moments(variables: &[Numbers], device: Device) -> Result<(Numbers, Numbers)> {
    let (mut means, mut deviations, mut comoments) = (Vec::new(), Vec::new(), Vec::new());
    for variable in variables {
        let values = variable.to_tensor(device)?;
        let origin = values.f_narrow(0, 0, 1)?;
        let shifted = values.f_sub(&origin)?;
        let shift = shifted.f_sum(None)?.f_div_scalar(variable.len() as f64)?;
        means.push(origin.f_add(&shift)?);
        deviations.push(shifted.f_sub(&shift)?);
    }
    for a in &deviations {
        for b in &deviations {
            comoments.push(a.f_mul(b)?.f_sum(None)?);
        }
    }
    let comoments = Tensor::f_stack(&comoments, 0)?.f_reshape([variables.len() as i64; 2])?;
    Ok((Numbers::Tensor(Tensor::f_cat(&means, 0)?), Numbers::Tensor(comoments)))
}
