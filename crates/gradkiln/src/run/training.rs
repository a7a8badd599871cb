//! From a recipe to the trainer and the optimizer.

use std::path::PathBuf;

use gradkiln_optim::Optimizer;
use gradkiln_train::{Checkpoints, Every, Trainer, Watch};

use super::optimizer::optimizer;
use super::prepare::PreparedJob;
use crate::job::Prepared;
use crate::recipe::Settings;
use crate::recipe::values::{Epochs, WatchMode};
use crate::registry::stop_rules;
use crate::{Recipe, Result};

/// What a fit needs besides its model and data, the same in every process.
pub(super) struct Training {
    pub(super) trainer: Trainer,
    pub(super) optimizer: Optimizer,
    pub(super) schedule_length: u64,
}

impl Training {
    /// Without a `schedule_length`, the schedule spans the run.
    pub(super) fn of(
        recipe: &Recipe,
        PreparedJob { job, watched: (watched, mode), .. }: &PreparedJob,
        schedule_length: Option<u64>,
    ) -> Result<Self> {
        let watch = if *mode == WatchMode::Max { Watch::max(watched) } else { Watch::min(watched) };
        let trainer = trainer(&recipe.settings, &**job)?.watch(watch);
        trainer.check(job.has_validation())?;
        let schedule_length = schedule_length.unwrap_or(job.total_steps(&trainer));
        let optimizer = optimizer(recipe, job.params(), schedule_length)?;
        Ok(Self { trainer, optimizer, schedule_length })
    }
}

pub(super) fn trainer(recipe: &Settings, job: &dyn Prepared) -> Result<Trainer> {
    let train = &recipe.train;
    let epochs = match train.epochs {
        Some(Epochs::Count(epochs)) => epochs,
        Some(Epochs::Auto) => job.auto_epochs(),
        None => u64::MAX,
    };
    let mut trainer = Trainer::new()
        .seed(recipe.seed)
        .precision(recipe.precision)
        .max_epochs(epochs)
        .max_steps(train.max_steps.unwrap_or(u64::MAX))
        .accumulate(train.accumulate)
        .limit_train_batches(train.limit_train_batches.unwrap_or(usize::MAX))
        .limit_val_batches(train.limit_val_batches.unwrap_or(usize::MAX))
        .log_every(train.log_every)
        .validate_every(interval(train.val_every, train.val_every_epochs))
        .stop(stop_rules().build(&recipe.stop.name, &recipe.stop.options)?)
        .monitor(train.monitor)
        .replay(train.replay)
        // Every rank has to know when one is due. Only rank 0 writes them, and adds the folder.
        .checkpoints(checkpoints(recipe, PathBuf::new()));
    if let Some(time) = train.max_time {
        trainer = trainer.max_time(time.0);
    }
    if let Some(restore) = train.restore_best {
        trainer = trainer.restore_best(restore);
    }
    if let Some(decay) = recipe.weights.average {
        trainer = trainer.average_weights(decay);
    }
    Ok(trainer)
}

pub(super) fn checkpoints(Settings { checkpoint, .. }: &Settings, folder: PathBuf) -> Checkpoints {
    Checkpoints::new(folder)
        .every(interval(checkpoint.every, checkpoint.every_epochs))
        .every_time(checkpoint.every_time.0)
        .keep_last(checkpoint.keep_last)
        .keep_best(checkpoint.keep_best)
}

fn interval(steps: Option<u64>, epochs: Option<u64>) -> Every {
    steps.map_or(Every::Epochs(epochs.unwrap_or(1)), Every::Steps)
}
