//! Steps that the device may skip.
//!
//! Bias corrections are worked out on the host, from the number of updates that really happened. So
//! the host counts an update at once, and reads its fate just before the next one. By then the next
//! backward pass is queued, and the GPU does not run dry.

use gradkiln_backend::Tensor;
use gradkiln_backend::gpu::Marker;
use gradkiln_backend::internal::ready_value;

use super::Optimizer;
use crate::{Error, Result};

/// The latest update's flag, which the host has not read yet.
pub(super) struct Doubt {
    skip: Tensor,
    written: Marker,
}

impl Optimizer {
    /// As [`step`](Self::step), but only the schedule moves if the one `f32` in `skip` is not zero.
    pub(crate) fn step_unless(&mut self, skip: Tensor) -> Result<()> {
        match ready_value(&skip)? {
            Some(0.0) => self.step()?,
            Some(_) => self.steps = self.steps.saturating_add(1),
            None => {
                let written = Marker::now(skip.device())?;
                self.update(Some(&skip))?;
                self.doubt = Some(Doubt { skip, written });
            }
        }
        Ok(())
    }

    /// Whether an update is in doubt, and was skipped.
    pub(super) fn was_skipped(&self) -> Result<bool> {
        let Some(Doubt { skip, written }) = &self.doubt else { return Ok(false) };
        written.read(|| Ok::<_, Error>(f64::try_from(skip)? != 0.0))
    }

    pub(super) fn settle_doubt(&mut self) -> Result<()> {
        let was_skipped = self.was_skipped()?;
        if self.doubt.take().is_some() {
            for member in self.cohorts.iter_mut().flat_map(|cohort| &mut cohort.members) {
                member.history.updates = member.history.settled_updates(was_skipped);
                member.history.is_in_doubt = false;
            }
        }
        Ok(())
    }
}
