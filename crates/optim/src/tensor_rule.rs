//! Running an update rule that needs a whole tensor.

use gradkiln_backend::internal::{catch_panic, upcast_half};
use gradkiln_backend::{Tensor, gpu};

use crate::any_rule::{PerParameter, Target};
use crate::{AnyRule, Result, TensorRule, Tick};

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
        tick.cycle_momentum(|_| false)?;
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

    fn whole(&self) -> Option<&dyn TensorRule> {
        Some(&self.0)
    }
}
