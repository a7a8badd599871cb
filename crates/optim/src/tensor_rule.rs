//! Update rules that need a whole tensor.

use gradkiln_backend::internal::{catch_panic, upcast_half};
use gradkiln_backend::{Tensor, gpu};

use crate::any_rule::{PerParameter, Target};
use crate::{AnyRule, Defaults, Fallback, Result, Tick};

/// An optimizer that looks at a whole tensor, for a norm or a matrix product.
///
/// Its methods run without recording gradients, and a panic of `tch` in them becomes an error.
/// Half-precision weights and gradients arrive as `f32`. [`AnyRule::from_tensor_rule`] wraps one.
pub trait TensorRule: Send + Sync + 'static {
    /// The named tensors that `weight` starts with, in the order of `update`'s `state`.
    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>>;

    /// Updates `weight` and `state` in place, and applies the weight decay.
    fn update(
        &self,
        tick: &Tick,
        weight: &mut Tensor,
        grad: &Tensor,
        state: &mut [Tensor],
    ) -> Result<()>;

    /// A name that saved state is checked against, so it must never change. Without one, only
    /// the names and shapes of the state's tensors are checked.
    fn name(&self) -> String {
        String::new()
    }

    /// The learning rate and weight decay to use when none is given.
    fn defaults(&self) -> Defaults {
        Defaults::lr(1e-3)
    }

    /// Refuses options that are out of range, with [`Error::setting`](crate::Error::setting).
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The total norm to which all the optimizer's gradients are clipped before `update`.
    fn max_grad_norm(&self) -> Option<f64> {
        None
    }

    /// Where to send the tensors that it cannot or should not update.
    fn fallback(&self) -> Option<Fallback> {
        None
    }
}

impl AnyRule {
    /// Wraps a [`TensorRule`] of your own. Every other optimizer converts with `into`.
    pub fn from_tensor_rule<T: TensorRule>(rule: T) -> Self {
        Self::new(rule.name(), rule.defaults(), WholeTensor(rule))
    }
}

struct WholeTensor<T>(T);

impl<T: TensorRule> PerParameter for WholeTensor<T> {
    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        let weight = upcast_half(weight)?;
        catch_panic(|| self.0.initial_state(&weight))?
    }

    fn update(&self, tick: &Tick, targets: &mut [Target], skip: Option<&Tensor>) -> Result<()> {
        for target in targets {
            let (mut weight, grad) = (upcast_half(target.weight)?, upcast_half(&target.grad)?);
            let written = std::iter::once(&weight).chain(&*target.state);
            let before = skip.map(|_| catch_panic(|| Vec::from_iter(written.map(Tensor::copy))));
            catch_panic(|| self.0.update(tick, &mut weight, &grad, target.state))??;
            if let Some((skip, before)) = skip.zip(before.transpose()?) {
                let written = std::iter::once(&mut weight).chain(&mut *target.state);
                for (now, before) in written.zip(&before) {
                    gpu::restore_if(skip, now, before)?;
                }
            }
            // libtorch skips this when both are one tensor.
            target.weight.shallow_clone().f_copy_(&weight)?;
        }
        Ok(())
    }

    fn max_grad_norm(&self) -> Option<f64> {
        self.0.max_grad_norm()
    }

    fn fallback(&self) -> Option<Fallback> {
        self.0.fallback()
    }
}
