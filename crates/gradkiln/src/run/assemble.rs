//! From a recipe to the model and the trainer.

use std::path::PathBuf;

use gradkiln_backend::collectives::World;
use gradkiln_backend::internal::{Runtime, suggest};
use gradkiln_backend::{Device, Random, set_threads};
use gradkiln_models::pretrained::Head;
use gradkiln_optim::Optimizer;
use gradkiln_optim::groups::matching;
use gradkiln_train::{Checkpoints, Every, Trainer, Watch};

use super::optimizer::optimizer;
use crate::error::require;
use crate::model::{Supervised, pretrained};
use crate::recipe::sections::Sections;
use crate::recipe::stop_rules;
use crate::recipe::values::WatchMode;
use crate::sources::Prepared;
use crate::{Error, Model, Result};

/// Sets the number of threads, and returns the device.
pub(super) fn hardware(recipe: &Sections, world: &World) -> Result<Device> {
    // libtorch counts the machine's cores, also where a container may use only some.
    let allowed = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    set_threads(recipe.threads.unwrap_or_else(|| Runtime::detect().threads.min(allowed)))?;
    Ok(world.device(recipe.device)?)
}

/// The seeded model with its frozen parameters. Weights to load are not read yet.
pub(super) fn model(recipe: &Sections, data: &Prepared, device: Device) -> Result<Model> {
    Random::new(recipe.seed, "initial weights", 0, 0).seed_libtorch();
    let model = Model::untrained(data.card.clone(), device)?;
    matching(model.params(), &recipe.weights.freeze)?
        .iter()
        .try_for_each(|param| param.set_trainable(false))?;
    Ok(model)
}

/// Loads the recipe's first weights, and returns a note on any that were skipped.
pub(super) fn load_weights(
    recipe: &Sections,
    data: &Prepared,
    model: &Model,
    shows_progress: bool,
) -> Result<Option<String>> {
    let commit = data.card.commit.as_deref();
    if let Some((pretrained, _)) = pretrained::find(&recipe.model.name, commit, shows_progress)? {
        pretrained.load(model.params(), model.input_shape(), Head::New)?;
    }
    let Some(path) = &recipe.weights.load else { return Ok(None) };
    if !recipe.weights.load_partial {
        return Ok(model.params().load(path).map(|()| None)?);
    }
    let skipped = model.params().load_partial(path)?;
    let tensors = model.params().parameters().chain(model.params().buffers()).count();
    require(
        skipped.missing.len() + skipped.misshapen.len() < tensors,
        format!("no tensor of {path} fits the model:\n{skipped}"),
    )?;
    Ok((!skipped.is_empty()).then(|| format!("loaded {path}, but for:\n{skipped}")))
}

/// The watched value's name, and whether higher is better.
pub(crate) fn watched(recipe: &Sections, data: &Prepared) -> Result<(String, bool)> {
    let stages = if data.val.is_some() { &["val", "train"][..] } else { &["train"] };
    // An epoch's training values are not there yet at a validation within it.
    let stages = if recipe.train.val_every.is_some() { &stages[..1] } else { stages };
    let logged = Supervised::logged(&data.card.signature);
    let known: Vec<_> = stages
        .iter()
        .flat_map(|stage| {
            logged.iter().map(move |(name, is_higher)| (format!("{stage}/{name}"), *is_higher))
        })
        .collect();

    let name = recipe.train.watch.as_ref().unwrap_or(&known[0].0);
    require(
        name != "train/accuracy" || recipe.augment.mixup + recipe.augment.cutmix == 0.0,
        "`train/accuracy` cannot be watched with mixup or cutmix, as a mixed image has no one right class",
    )?;
    let Some((_, is_higher)) = known.iter().find(|known| known.0 == *name) else {
        let advice = suggest(name, known.iter().map(|known| known.0.as_str()));
        return Err(Error::BadInput(format!(
            "`{name}` cannot be watched, as this run never logs it; {advice}"
        )));
    };
    Ok((name.clone(), recipe.train.watch_mode.map_or(*is_higher, |mode| mode == WatchMode::Max)))
}

/// What a fit needs besides its model and data, the same in every process.
pub(super) struct Training {
    pub(super) trainer: Trainer,
    pub(super) optimizer: Optimizer,
    pub(super) schedule_length: u64,
}

impl Training {
    /// Without a `schedule_length`, the schedule spans the run.
    pub(super) fn of(
        recipe: &Sections,
        data: &Prepared,
        model: &Model,
        schedule_length: Option<u64>,
    ) -> Result<Self> {
        let (watch, maximize) = watched(recipe, data)?;
        let trainer =
            trainer(recipe)?.watch(if maximize { Watch::max(watch) } else { Watch::min(watch) });
        trainer.check(data.val.is_some())?;
        let schedule_length = schedule_length.unwrap_or(trainer.total_steps(&data.train));
        let optimizer = optimizer(recipe, model.params(), schedule_length)?;
        Ok(Self { trainer, optimizer, schedule_length })
    }
}

pub(super) fn total_steps(recipe: &Sections, data: &Prepared) -> Result<u64> {
    Ok(trainer(recipe)?.total_steps(&data.train))
}

fn trainer(recipe: &Sections) -> Result<Trainer> {
    let train = &recipe.train;
    let mut trainer = Trainer::new()
        .seed(recipe.seed)
        .precision(recipe.precision)
        .max_epochs(train.epochs.unwrap_or(u64::MAX))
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

pub(super) fn checkpoints(Sections { checkpoint, .. }: &Sections, folder: PathBuf) -> Checkpoints {
    Checkpoints::new(folder)
        .every(interval(checkpoint.every, checkpoint.every_epochs))
        .every_time(checkpoint.every_time.0)
        .keep_last(checkpoint.keep_last)
        .keep_best(checkpoint.keep_best)
}

fn interval(steps: Option<u64>, epochs: Option<u64>) -> Every {
    steps.map_or(Every::Epochs(epochs.unwrap_or(1)), Every::Steps)
}
