//! One optimizer step, and the two ends of a training epoch.

use std::collections::BTreeMap;
use std::time::Instant;

use gradkiln_backend::collectives::Reducer;
use gradkiln_backend::gpu::Tf32;
use gradkiln_backend::internal::ready_value;
use gradkiln_backend::{GradMode, Precision, Random, State, Tensor};
use gradkiln_data::Batch;
use gradkiln_optim::{LossScaler, Optimizer};

use super::calls::{close_pass, forward, on_device, open_pass};
use super::{Fit, monitor};
use crate::task::guarded;
use crate::{Context, Error, Record, Result, StopReason, Task, Values, ValuesKind};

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

impl<T: Task> Fit<'_, T> {
    pub(super) fn train_step(&mut self) -> Result<()> {
        let (started, world) = (Instant::now(), &self.settings.world);
        self.is_saved = false;
        if self.progress.batches == 0 {
            self.cx.epoch = self.progress.epochs + 1;
            open_pass(self.task, &mut self.cx, self.settings.seed, world)?;
        }

        // After an error there is no pass, and the next step makes one at the same place.
        let remaining = self.progress.batches..self.batches_per_epoch();
        let batches = remaining.len().min(self.settings.accumulate);
        let new_pass = || self.train.epoch(self.cx.epoch).within(remaining).shared_by(world);
        let mut pass = self.pass.take().unwrap_or_else(new_pass);
        let device = self.task.params().device();
        let window = pass.by_ref().take(batches).map(|batch| on_device(batch?, device));
        let mut window = window.collect::<Result<Vec<_>>>()?;
        let _tf32 = Tf32::set(device, self.settings.precision)?;

        let is_logged = (self.progress.steps + 1).is_multiple_of(self.settings.log_every);
        let before =
            (is_logged && self.settings.monitor).then(|| self.task.params().state()).transpose()?;
        self.progress.lr = self.optimizer().lr();
        self.cx.of_step.clear();
        self.cast_votes();
        match (0..self.optimizers.0.len()).try_for_each(|index| self.update(index, &mut window)) {
            Ok(()) => self.ema.as_mut().map_or(Ok(()), |ema| ema.update())?,
            Err(Abort::NonFinite) => {
                return self.log_step(BTreeMap::new()).and_then(|()| self.catch_up());
            }
            Err(Abort::Failed(error)) => return Err(error),
        }
        self.keep_pace()?;
        self.pass = Some(pass);
        self.progress.batches += batches;
        self.progress.steps += 1;
        self.cx.step = self.progress.steps;

        self.emit(Record::Progress { epoch: self.cx.epoch, step: self.progress.steps })?;
        if is_logged {
            self.log_step(before.map_or(Ok(BTreeMap::new()), |before| {
                monitor::sizes(self.task.params(), &before)
            })?)?;
        }
        self.progress.train_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Steps one optimizer on the batches of `window`, as if they were one batch.
    /// A process whose share of them is empty still takes part.
    fn update(&mut self, index: usize, window: &mut [T::Batch]) -> Result<(), Abort> {
        let Self { task, cx, settings, optimizers, team, train, scalers, replay, .. } = self;
        let (name, optimizer) = &mut optimizers.0[index];
        cx.optimizer = (!name.is_empty()).then(|| name.clone());
        let _grad_mode = GradMode::set(true);
        let exchange = team.as_mut().map(|team| {
            let expected =
                train.batch_size().saturating_mul(settings.accumulate).min(train.examples());
            let examples = window.iter().map(Batch::examples).sum();
            team.exchange(&settings.world, task.params(), (index, optimizer), (examples, expected))
        });
        let mut exchange = exchange.transpose()?;
        let stream = index as u64 | (settings.world.rank() as u64) << 32;

        // L-BFGS must see one function, and the batch must leave its mark on the buffers once.
        let repeats = optimizer.evaluates_repeatedly();
        let buffers_before = repeats.then(|| buffers_of(&**task)).transpose()?;
        let mut buffers_after = None;
        let outcome = step_with(optimizer, scalers.get_mut(index), |scaler| {
            cx.is_muted = buffers_after.is_some();
            restore_buffers(&**task, buffers_before.as_ref().filter(|_| cx.is_muted))?;
            Random::new(settings.seed, "step", stream, cx.step).seed_libtorch();

            let reducer = exchange.as_mut().map(|exchange| &mut *exchange.reducer);
            let precision = settings.precision;
            let mut loss = match replay {
                Some(replay) => replay.run(*task, window, cx, |task, window, cx| {
                    gradients(task, window, cx, (precision, scaler), None)
                }),
                None => gradients(*task, window, cx, (precision, scaler), reducer),
            };
            if let Some(exchange) = &mut exchange {
                loss = exchange.combine(loss);
            }
            if repeats && !cx.is_muted {
                buffers_after = Some(buffers_of(&**task)?);
            }
            loss
        });
        (cx.optimizer, cx.is_muted) = (None, false);
        restore_buffers(&**task, buffers_after.as_ref())?;
        outcome
    }

    pub(super) fn end_epoch(&mut self) -> Result<Values> {
        let values = close_pass(self.task, &mut self.cx, self.settings.seed, &self.settings.world)?;
        let values = self.values(ValuesKind::Epoch, values);
        let train_seconds = Some(std::mem::take(&mut self.progress.train_seconds));
        (self.progress.epochs, self.progress.batches) = (self.cx.epoch, 0);
        (self.pass, self.is_saved) = (None, false);
        Ok(Values { train_seconds, ..values })
    }

    pub(super) fn stop_unless_finite(&mut self, values: &Values) {
        let is_loss = |name: &str| name.split('/').nth(1) == Some("loss");
        if values.values.iter().any(|(name, value)| is_loss(name) && !value.is_finite()) {
            self.stop_reason = Some(StopReason::NonFinite);
        }
    }
}

/// Steps `optimizer` on the gradients that `evaluate` leaves, which a `scaler` has scaled.
fn step_with(
    optimizer: &mut Optimizer,
    scaler: Option<&mut LossScaler>,
    mut evaluate: impl FnMut(Option<&LossScaler>) -> Result<Tensor, Abort>,
) -> Result<(), Abort> {
    let Some(scaler) = scaler else { return optimizer.step_with(|| evaluate(None)).map(drop) };
    optimizer.zero_grad()?;
    drop(evaluate(Some(scaler))?);
    Ok(scaler.step(optimizer)?)
}

/// Adds up the gradients of the mean loss over `window`, and returns that loss.
/// A `reducer` starts to send them while the last backward pass runs.
fn gradients<T: Task>(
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
        let share = if window.len() == 1 {
            loss
        } else {
            loss.f_mul_scalar(batch.examples() as f64 / examples as f64)?
        };
        let scaled = scaler.map(|scaler| scaler.scale(&share)).transpose()?;
        let backward = || {
            guarded(cx.place("step"), || {
                Ok(scaled
                    .as_ref()
                    .unwrap_or(&share)
                    .f_backward()
                    .map_err(gradkiln_backend::Error::from)?)
            })
        };
        match reducer.as_mut().filter(|_| count == window.len()) {
            Some(reducer) => reducer.overlap(backward)??,
            None => backward()?,
        }
        total = Some(match total {
            Some(total) => total.f_add(&share.f_detach()?)?,
            None => share.f_detach()?,
        });
    }
    Ok(total.unwrap_or_default())
}

fn buffers_of(task: &impl Task) -> Result<State> {
    let mut state = State::new();
    task.params()
        .buffers()
        .try_for_each(|buffer| state.put_tensor(buffer.name(), buffer.tensor()))?;
    Ok(state)
}

fn restore_buffers(task: &impl Task, saved: Option<&State>) -> Result<()> {
    let Some(saved) = saved else { return Ok(()) };
    for buffer in task.params().buffers() {
        buffer.tensor().shallow_clone().f_copy_(saved.tensor(buffer.name())?)?;
    }
    Ok(())
}
