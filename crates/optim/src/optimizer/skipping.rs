//! Steps that a GPU may skip, after an overflow under loss scaling.
//!
//! Bias corrections are worked out on the host, from the number of updates that really happened. So
//! the host counts an update at once, and reads whether it was skipped just before the next one. By
//! then the next backward pass is queued, so the GPU stays busy.

use gradkiln_backend::Tensor;
use gradkiln_backend::gpu::Marker;
use gradkiln_backend::internal::value_if_on_host;

use super::Optimizer;
use crate::{Error, Result};

impl Optimizer {
    /// As [`step`](Self::step), but only the schedule moves if the one `f32` in `skip` is not zero.
    pub(crate) fn step_unless(&mut self, skip: Tensor) -> Result<()> {
        match value_if_on_host(&skip)? {
            Some(0.0) => self.step()?,
            Some(_) => self.steps = self.steps.saturating_add(1),
            None => {
                let written = Marker::now(skip.device())?;
                self.update(Some(&skip))?;
                self.unread_skip = Some((skip, written));
            }
        }
        Ok(())
    }

    /// Whether the latest update is unconfirmed, and was skipped.
    pub(super) fn was_skipped(&self) -> Result<bool> {
        let Some((skip, written)) = &self.unread_skip else { return Ok(false) };
        written.read(|| Ok::<_, Error>(f64::try_from(skip)? != 0.0))
    }

    pub(super) fn confirm_updates(&mut self) -> Result<()> {
        let was_skipped = self.was_skipped()?;
        if self.unread_skip.take().is_some() {
            for (_, state) in self.subgroups.iter_mut().flat_map(|subgroup| &mut subgroup.params) {
                state.updates = state.confirmed_updates(was_skipped);
                state.is_unconfirmed = false;
            }
        }
        Ok(())
    }
}
