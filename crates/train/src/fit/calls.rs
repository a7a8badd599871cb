//! Calls into the task, the same in every stage.

use gradkiln_backend::{Autocast, Device, Precision, Random, Tensor};
use gradkiln_data::Batch;

use crate::task::guarded;
use crate::{Context, Result, Task, TaskResult};

/// Runs the task on one batch, and logs its loss.
pub(super) fn forward<T: Task>(
    task: &mut T,
    batch: &T::Batch,
    cx: &mut Context,
    precision: Precision,
) -> Result<Tensor> {
    cx.examples = batch.examples();
    let autocast = Autocast::enter(task.params().device(), precision)?;
    let loss = guarded(cx.place("step"), || task.step(batch, cx))?;
    drop(autocast);
    cx.log_loss(&loss)?;
    Ok(loss)
}

pub(super) fn on_device<B: Batch>(mut batch: B, device: Device) -> Result<B> {
    let mut outcome = Ok(());
    batch.visit(&mut |tensor| {
        if outcome.is_ok() && tensor.device() != device {
            outcome = tensor.f_to_device(device).map(|moved| *tensor = moved);
        }
    });
    outcome?;
    Ok(batch)
}

/// Runs `epoch_start` or `epoch_end`, with its own random numbers.
pub(super) fn run_hook<T: Task>(
    task: &mut T,
    cx: &mut Context,
    seed: u64,
    name: &str,
    hook: fn(&mut T, &mut Context) -> TaskResult<()>,
) -> Result<()> {
    Random::new(seed, name, cx.stage() as u64, cx.step).seed_libtorch();
    cx.examples = 1;
    guarded(cx.place(name), || hook(task, cx))
}
