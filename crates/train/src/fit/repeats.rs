//! For an optimizer that evaluates a batch several times, as L-BFGS does. It must see one function,
//! and the batch must leave its mark on the buffers once.

use gradkiln_backend::{Params, State};

use crate::Result;

/// The buffers on either side of the first evaluation.
pub(super) struct Repeats {
    before: State,
    after: Option<State>,
}

impl Repeats {
    pub(super) fn new(params: &Params) -> Result<Self> {
        Ok(Self { before: copy_buffers(params)?, after: None })
    }

    /// Readies the buffers for an evaluation, and says whether it repeats an earlier one.
    pub(super) fn rewind(&self, params: &Params) -> Result<bool> {
        self.after.as_ref().map_or(Ok(false), |_| restore(params, &self.before).map(|()| true))
    }

    pub(super) fn note_evaluation(&mut self, params: &Params) -> Result<()> {
        if self.after.is_none() {
            self.after = Some(copy_buffers(params)?);
        }
        Ok(())
    }

    /// Leaves the buffers as the first evaluation did.
    pub(super) fn finish(self, params: &Params) -> Result<()> {
        self.after.map_or(Ok(()), |after| restore(params, &after))
    }
}

fn copy_buffers(params: &Params) -> Result<State> {
    let mut state = State::new();
    params.buffers().try_for_each(|buffer| state.put_tensor(buffer.name(), buffer.tensor()))?;
    Ok(state)
}

fn restore(params: &Params, saved: &State) -> Result<()> {
    for buffer in params.buffers() {
        buffer.tensor().shallow_clone().f_copy_(saved.tensor(buffer.name())?)?;
    }
    Ok(())
}
