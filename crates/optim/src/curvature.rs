//! Estimates of the Hessian's diagonal, for a second-order optimizer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gradkiln_backend::collectives::World;
use gradkiln_backend::internal::seeded_normal;
use gradkiln_backend::{GradMode, Param, State, Tensor, autograd};

use crate::Result;

/// The estimates so far, by parameter name. The optimizer's next step takes them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diagonals(Arc<Mutex<BTreeMap<String, Tensor>>>);

impl Diagonals {
    pub(crate) fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Tensor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives an optimizer the second derivatives for its next step. It comes from
/// [`Optimizer::curvature`](crate::Optimizer::curvature).
#[derive(Debug)]
pub struct Curvature {
    pub(crate) params: Vec<Param>,
    pub(crate) samples: u64,
    pub(crate) steps: u64,
    pub(crate) diagonals: Diagonals,
}

impl Curvature {
    /// Adds Hutchinson's estimate for `loss`, as its backward pass, which must come later, adds its gradients.
    ///
    /// The random signs follow from the step, so the parts of a batch give the estimate of the whole.
    pub fn estimate(&self, loss: &Tensor) -> Result<()> {
        let _grad_mode = GradMode::set(true);
        let weights = Vec::from_iter(self.params.iter().map(Param::tensor));
        let (grads, mut diagonals) = (autograd::gradients(loss, &weights)?, self.diagonals.lock());
        let mut seeds = self.steps.wrapping_mul(1_000_003)..;
        for _ in 0..self.samples {
            let signs = weights
                .iter()
                .zip(&mut seeds)
                .map(|(it, seed)| Ok(seeded_normal(seed, it)?.f_sign()?));
            let signs = signs.collect::<Result<Vec<_>>>()?;
            let slopes =
                grads.iter().zip(&signs).map(|(grad, signs)| Ok(grad.f_mul(signs)?.f_sum(None)?));
            let slope = Tensor::f_stack(&slopes.collect::<Result<Vec<_>>>()?, 0)?.f_sum(None)?;
            for ((param, product), signs) in
                self.params.iter().zip(autograd::gradient_values(&slope, &weights)?).zip(signs)
            {
                let sum =
                    diagonals.entry(param.name().into()).or_insert_with(|| signs.zeros_like());
                drop(sum.f_add_(&product.f_mul(&signs)?.f_div_scalar(self.samples as f64)?)?);
            }
        }
        Ok(())
    }

    /// Replaces the estimates by their mean over the processes, of which this one has this `weight`.
    #[doc(hidden)]
    pub fn all_reduce(&self, world: &World, weight: usize) -> Result<()> {
        let ([total], mut own, mut diagonals) =
            (world.sum([weight as f64])?, State::new(), self.diagonals.lock());
        for (name, diagonal) in std::mem::take(&mut *diagonals) {
            own.put_tensor(name, &diagonal.f_mul_scalar(weight as f64 / total)?)?;
        }
        let all = world.gather(&own)?;
        for param in &self.params {
            let mut sum = param.tensor().f_zeros_like()?;
            for part in all.iter().filter_map(|state| state.tensors().get(param.name())) {
                drop(sum.f_add_(&part.f_to_device(sum.device())?)?);
            }
            diagonals.insert(param.name().into(), sum);
        }
        Ok(())
    }
}
