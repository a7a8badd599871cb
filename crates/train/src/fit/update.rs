//! One optimizer step.

use std::collections::BTreeMap;
use std::time::Instant;

use gradkiln_backend::Tf32;
use gradkiln_backend::{GradMode, Random, Tensor};
use gradkiln_data::Batch;
use gradkiln_optim::{LossScaler, Optimizer};

use super::calls::{on_device, open_pass};
use super::gradients::{Abort, gradients};
use super::repeats::Repeats;
use super::{Fit, monitor};
use crate::{Record, Result, Task};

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

        let repeats = optimizer.evaluates_repeatedly().then(|| Repeats::new(task.params()));
        let mut repeats = repeats.transpose()?;
        let outcome = step_with(optimizer, scalers.get_mut(index), |scaler| {
            if let Some(repeats) = &repeats {
                cx.is_muted = repeats.rewind(task.params())?;
            }
            Random::new(settings.seed, "step", stream, cx.step).seed_libtorch();

            let reducer = exchange.as_mut().map(|exchange| &mut *exchange.reducer);
            let precision = settings.precision;
            let mut loss = match replay {
                Some(replay) => replay.run(task.params().device(), window, cx, |window, cx| {
                    gradients(*task, window, cx, (precision, scaler), None)
                }),
                None => gradients(*task, window, cx, (precision, scaler), reducer),
            };
            if let Some(exchange) = &mut exchange {
                loss = exchange.combine(loss);
            }
            if let Some(repeats) = &mut repeats {
                repeats.note_evaluation(task.params())?;
            }
            loss
        });
        (cx.optimizer, cx.is_muted) = (None, false);
        repeats.map_or(Ok(()), |repeats| repeats.finish(task.params()))?;
        outcome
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
