//! Starting a fit: checking its inputs, assembling its parts, and resuming from a checkpoint.

use std::collections::BTreeMap;

use gradkiln_backend::Device;
use gradkiln_backend::internal::{Neighbours, autotune_convolutions};
use gradkiln_data::Loader;
use gradkiln_optim::Ema;

use super::adjustments::Adjustments;
use super::{
    Batches, Checkpointer, Fit, FitLogger, Model, ProcessGroup, Progress, Replay, Watcher,
};
use crate::checkpoints::Store;
use crate::error::require;
use crate::identity::Identity;
use crate::profile::Profiler;
use crate::sinks::Sink;
use crate::trainer::Settings;
use crate::{Context, Optimizers, Record, Result, Stage, Task, Trainer, Validation};

impl Trainer {
    /// Starts a fit, or resumes one from its checkpoints. Pass `None` for no [validation](Validation).
    pub fn fit<'a, T: Task>(
        &'a mut self,
        task: &'a mut T,
        optimizers: impl Into<Optimizers<'a>>,
        train: &'a Loader<T::Batch>,
        val: impl Into<Validation<'a, T::Batch>>,
    ) -> Result<Fit<'a, T>> {
        start(&self.settings, &mut self.sinks, task, optimizers.into(), train, val.into())
            .inspect_err(|error| _ = self.settings.world.abandon(error))
    }

    /// The loss and logged values of `task` over all of `loader`, named `eval/…`.
    ///
    /// It has this trainer's seed, precision and processes. Nothing goes to the sinks.
    pub fn evaluate<T: Task>(
        &self,
        task: &mut T,
        loader: &Loader<T::Batch>,
    ) -> Result<BTreeMap<String, f64>> {
        let world = &self.settings.world;
        Model { settings: &self.settings, task, val: None.into(), average: None }
            .evaluate(
                loader.epoch(0).shared_by(world),
                (Stage::Eval, ""),
                &mut Context::new(Stage::Eval),
            )
            .inspect_err(|error| _ = world.abandon(error))
    }
}

fn start<'a, T: Task>(
    settings: &'a Settings,
    sinks: &'a mut [Box<dyn Sink>],
    task: &'a mut T,
    mut optimizers: Optimizers<'a>,
    train: &'a Loader<T::Batch>,
    val: Validation<'a, T::Batch>,
) -> Result<Fit<'a, T>> {
    settings.check(val.first().is_some())?;
    require(train.batches() > 0, "the training data has no batch")?;
    val.check()?;
    let (world, device) = (&settings.world, task.params().device());
    require(
        matches!(device, Device::Cpu | Device::Cuda(_)),
        format!("a fit runs on a CPU or on CUDA, and these parameters are on {device:?}"),
    )?;
    optimizers.prepare(settings.precision, device)?;

    let checkpoints = settings.checkpoints.as_ref();
    let store = checkpoints.filter(|_| world.is_main()).map(Store::open).transpose()?;
    let mut progress = Progress::new(settings, train.batches(), val.losses());
    // It takes a pass over the data, so only a fit that has something to compare makes one.
    let identity = (checkpoints.is_some() || world.size() > 1)
        .then(|| Identity::new(settings, train, &val, &optimizers));
    let group = ProcessGroup::join(settings, identity.as_ref(), task.params(), train)?;
    let average = settings.average_weights.map(|decay| Ema::new(task.params(), decay));
    let average = average.transpose()?.map(Ema::with_warmup);
    let mut watcher = Watcher::new(settings, &val.losses());
    let mut model = Model { settings, task, val, average };
    let mut logger = FitLogger::new(settings, sinks, device);

    let adjustments = Adjustments::new(model.params(), &optimizers);
    let mut checkpointer = Checkpointer { settings, store, identity, adjustments };
    let mut warnings = checkpointer.resume(
        &mut model,
        &mut optimizers,
        &mut progress,
        &mut watcher,
        &mut logger,
    )?;
    // The first checkpoint records where the logs stand, so even an early kill repeats no line.
    checkpointer.save(&model, &optimizers, &mut progress, &watcher, &mut logger)?;
    checkpointer.wait()?;
    warnings.extend(settings.precision.warning(device).map(String::from));
    autotune_convolutions(device);
    warnings.iter().try_for_each(|warning| logger.emit(Record::Warning(warning)))?;

    let mut fit = Fit {
        data: Batches::new(train, world),
        replay: Replay::new(settings, model.task, &optimizers),
        settings,
        progress,
        model,
        optimizers,
        group,
        watcher,
        logger,
        checkpointer,
        neighbours: Neighbours::new(device),
        profiler: Profiler::new(settings.profile, device),
    };
    fit.logger.emit(Record::Start(&fit.plan()))?;
    Ok(fit)
}
