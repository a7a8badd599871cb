//! Calls into the task, the same in every stage.

use std::collections::BTreeMap;

use gradkiln_backend::collectives::World;
use gradkiln_backend::{Autocast, Device, Precision, Random, State, Tensor, gpu};
use gradkiln_data::Batch;

use super::{unwrapped, wrapped};
use crate::task::guarded;
use crate::{Context, Error, Result, Task, TaskResult};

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
            outcome = gpu::upload(tensor, device).map(|moved| *tensor = moved);
        }
    });
    outcome?;
    Ok(batch)
}

/// Runs `epoch_start` on an empty ledger. Every process runs both hooks, and rank 0's logs count.
pub(super) fn open_pass<T: Task>(
    task: &mut T,
    cx: &mut Context,
    seed: u64,
    world: &World,
) -> Result<()> {
    cx.of_epoch.clear();
    run_hook(task, cx, seed, "epoch_start", T::epoch_start)?;
    if !world.is_main() {
        cx.of_epoch.clear();
    }
    Ok(())
}

/// Runs `epoch_end` on what all processes have logged, and returns the values of the pass.
pub(super) fn close_pass<T: Task>(
    task: &mut T,
    cx: &mut Context,
    seed: u64,
    world: &World,
) -> Result<BTreeMap<String, f64>> {
    if world.size() > 1 {
        cx.of_epoch = cx.of_epoch.merged(world)?;
    }
    run_hook(task, cx, seed, "epoch_end", T::epoch_end)?;
    let closed = world.broadcast(|| {
        let mut closed = State::new();
        closed.put("values", &wrapped(&cx.of_epoch.values(cx.stage())?))?;
        Ok::<_, Error>(closed)
    })?;
    cx.of_epoch.clear();
    Ok(unwrapped(&closed.get("values")?))
}

/// Runs a hook with its own random numbers, which are the same in every process.
fn run_hook<T: Task>(
    task: &mut T,
    cx: &mut Context,
    seed: u64,
    name: &str,
    hook: fn(&mut T, &mut Context) -> TaskResult<()>,
) -> Result<()> {
    // So a new stage has to come last in its enum.
    Random::new(seed, name, cx.stage() as u64, cx.step).seed_libtorch();
    (cx.examples, cx.is_in_hook) = (1, true);
    let outcome = guarded(cx.place(name), || hook(task, cx));
    cx.is_in_hook = false;
    outcome
}
