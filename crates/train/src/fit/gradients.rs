//! The forward and backward passes of one step.

use gradkiln_backend::collectives::Reducer;
use gradkiln_backend::internal::ready_value;
use gradkiln_backend::{Precision, Tensor, gpu};
use gradkiln_data::Batch;
use gradkiln_optim::LossScaler;

use super::calls::forward;
use crate::task::guarded;
use crate::{Context, Error, Result, Task};

/// Why an optimizer's evaluation gave no loss.
pub(super) enum Abort {
    NonFinite,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Abort {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Adds up the gradients of the mean loss over `window`, and returns that loss.
/// A `reducer` starts to send them while the last backward pass runs.
pub(super) fn gradients<T: Task>(
    task: &mut T,
    window: &[T::Batch],
    cx: &mut Context,
    (precision, scaler): (Precision, Option<&LossScaler>),
    mut reducer: Option<&mut Reducer>,
) -> Result<Tensor, Abort> {
    let examples: usize = window.iter().map(Batch::examples).sum();
    let mut total: Option<Tensor> = None;
    for (batch, count) in window.iter().zip(1..) {
        let loss = forward(task, batch, cx, precision)?;
        if !cx.is_muted && ready_value(&loss)?.is_some_and(|loss| !loss.is_finite()) {
            return Err(Abort::NonFinite);
        }
        let share = match window.len() {
            1 => loss,
            _ => loss.f_mul_scalar(batch.examples() as f64 / examples as f64)?,
        };
        let scaled = scaler.map(|scaler| scaler.scale(&share)).transpose()?;
        let root = scaled.as_ref().unwrap_or(&share);
        match reducer.as_mut().filter(|_| count == window.len()) {
            Some(reducer) => reducer.overlap(|| backward(root, cx))??,
            None => backward(root, cx)?,
        }
        total = Some(match total {
            Some(total) => total.f_add(&share.f_detach()?)?,
            None => share.f_detach()?,
        });
    }
    Ok(total.unwrap_or_default())
}

fn backward(loss: &Tensor, cx: &Context) -> Result<()> {
    guarded(cx.place("step"), || Ok(gpu::backward(loss)?))
}
