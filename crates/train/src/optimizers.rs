use std::collections::BTreeSet;

use gradkiln_backend::{Device, Param, Precision, State, Tensor};
use gradkiln_optim::{LossScaler, LossScaling, Optimizer};

use crate::Result;
use crate::error::{StepError, require};

/// The optimizers of a fit: one as `&mut optimizer`, or several as `[("name", &mut optimizer), ..]`.
///
/// With several, a training step runs the task once for each, in order.
#[derive(Debug)]
pub struct Optimizers<'a>(Vec<NamedOptimizer<'a>>);

#[derive(Debug)]
pub(crate) struct NamedOptimizer<'a> {
    pub(crate) index: usize,
    pub(crate) name: String,
    pub(crate) inner: &'a mut Optimizer,
    /// Only under `Precision::Fp16`.
    scaler: Option<LossScaler>,
}

impl<'a> From<&'a mut Optimizer> for Optimizers<'a> {
    fn from(optimizer: &'a mut Optimizer) -> Self {
        [("", optimizer)].into()
    }
}

impl<'a, const N: usize> From<[(&str, &'a mut Optimizer); N]> for Optimizers<'a> {
    fn from(named: [(&str, &'a mut Optimizer); N]) -> Self {
        let new = |(index, (name, inner))| NamedOptimizer { index, name, inner, scaler: None };
        let named = named.map(|(name, inner)| (name.to_owned(), inner));
        Self(named.into_iter().enumerate().map(new).collect())
    }
}

impl<'a> Optimizers<'a> {
    /// Checks the names, and adds the loss scalers that `precision` needs.
    pub(crate) fn prepare(&mut self, precision: Precision, device: Device) -> Result<()> {
        let names: BTreeSet<_> = self.iter().map(|optimizer| &optimizer.name).collect();
        require(
            !names.is_empty() && names.len() == self.0.len(),
            "a fit needs an optimizer, and each needs its own name",
        )?;
        if precision == Precision::Fp16 {
            for NamedOptimizer { inner, scaler, .. } in &mut self.0 {
                require(
                    !inner.evaluates_repeatedly(),
                    "L-BFGS cannot work with the scaled loss of fp16",
                )?;
                *scaler = Some(LossScaler::new(LossScaling::default(), device)?);
            }
        }
        Ok(())
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, NamedOptimizer<'a>> {
        self.0.iter()
    }

    pub(crate) fn iter_mut(&mut self) -> std::slice::IterMut<'_, NamedOptimizer<'a>> {
        self.0.iter_mut()
    }

    pub(crate) fn first(&mut self) -> &mut Optimizer {
        self.0[0].inner
    }

    /// Each parameter that an optimizer trains at other values than those to keep, with the latter.
    pub(crate) fn averaged_weights(&self) -> Result<Vec<(&Param, Tensor)>> {
        let each = self.iter().map(|optimizer| optimizer.inner.averaged_weights());
        Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(crate) fn save(&self, state: &mut State) -> Result<()> {
        for NamedOptimizer { index, inner, scaler, .. } in &self.0 {
            state.put_part(&format!("optimizer.{index}"), &inner.state()?);
            if let Some(scaler) = scaler {
                state.put_part(&format!("loss_scale.{index}"), &scaler.state()?);
            }
        }
        Ok(state.put("scales_loss", &self.0[0].scaler.is_some())?)
    }

    pub(crate) fn load(&mut self, state: &State) -> Result<()> {
        // A fit that goes on in fp16 from another precision starts with a new scale.
        let has_scales: bool = state.get("scales_loss")?;
        for NamedOptimizer { index, inner, scaler, .. } in &mut self.0 {
            inner.load_state(&state.part(&format!("optimizer.{index}")))?;
            if has_scales && let Some(scaler) = scaler {
                scaler.load_state(&state.part(&format!("loss_scale.{index}")))?;
            }
        }
        Ok(())
    }
}

impl NamedOptimizer<'_> {
    /// Steps on the gradients that `closure` leaves, unless the loss is not finite. Says which.
    pub(crate) fn step(
        &mut self,
        mut closure: impl FnMut(Option<&LossScaler>) -> Result<Tensor, StepError>,
    ) -> Result<bool> {
        let outcome = match &mut self.scaler {
            None => self.inner.step_with(|| closure(None)).map(drop),
            Some(scaler) => {
                self.inner.zero_grad()?;
                closure(Some(scaler)).and_then(|_| Ok(scaler.step(self.inner)?))
            }
        };
        match outcome {
            Ok(()) => Ok(true),
            Err(StepError::NonFiniteLoss) => Ok(false),
            Err(StepError::Failed(error)) => Err(error),
        }
    }
}
