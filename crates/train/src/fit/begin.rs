//! Starting a fit.

use std::collections::BTreeSet;
use std::time::Instant;

use gradkiln_backend::internal::device_name;
use gradkiln_backend::{Device, Precision, gpu};
use gradkiln_data::Loader;
use gradkiln_optim::{Ema, LossScaler, LossScaling};

use super::{Backlog, Baseline, Fit, Progress, Replay};
use crate::checkpoints::Store;
use crate::error::require;
use crate::{Context, Examples, Optimizers, Plan, Record, Result, Stage, Stop, Task, Trainer};

impl<'a, T: Task> Fit<'a, T> {
    pub(crate) fn start(
        Trainer { settings, sinks }: &'a mut Trainer,
        task: &'a mut T,
        optimizers: Optimizers<'a>,
        train: &'a Loader<T::Batch>,
        val: Option<&'a Loader<T::Batch>>,
    ) -> Result<Self> {
        let settings = &*settings;
        settings.check(val.is_some())?;
        require(train.batches() > 0, "the training data has no batch")?;
        require(val.is_none_or(|val| val.batches() > 0), "the validation data has no batch")?;
        let names: BTreeSet<_> = optimizers.0.iter().map(|named| &named.0).collect();
        require(
            !names.is_empty() && names.len() == optimizers.0.len(),
            "a fit needs an optimizer, and each needs its own name",
        )?;

        let device = task.params().device();
        require(
            matches!(device, Device::Cpu | Device::Cuda(_)),
            format!("a fit runs on a CPU or on CUDA, and these parameters are on {device:?}"),
        )?;
        let repeats = optimizers.0.iter().any(|named| named.1.evaluates_repeatedly());
        let is_scaled = settings.precision == Precision::Fp16;
        require(!(is_scaled && repeats), "L-BFGS cannot work with the scaled loss of fp16")?;
        let scaled = optimizers.0.iter().filter(|_| is_scaled);
        let scalers = scaled.map(|_| LossScaler::new(LossScaling::default(), device));
        // Other optimizers and processes would act in the middle of the graph.
        let is_simple = optimizers.0.len() == 1 && !repeats && settings.world.size() == 1;
        let replays = settings.replay && task.is_replayable() && is_simple && gpu::is_gpu(device);

        let is_main = settings.world.is_main();
        let mut fit = Self {
            ema: None,
            store: settings
                .checkpoints
                .as_ref()
                .filter(|_| is_main)
                .map(Store::open)
                .transpose()?,
            team: None,
            identity: None,
            baseline: Baseline::default(),
            progress: Progress::default(),
            cx: Context::new(Stage::Train),
            best_weights: None,
            scalers: scalers.collect::<Result<_, _>>()?,
            backlog: gpu::is_gpu(device).then(Backlog::default),
            replay: replays.then(Replay::default),
            pass: None,
            launched_at: Instant::now(),
            is_saved: false,
            is_stop_requested: false,
            stop_reason: None,
            settings,
            sinks: if is_main { sinks } else { &mut [] },
            task,
            optimizers,
            train,
            val,
        };
        if settings.checkpoints.is_some() || settings.world.size() > 1 {
            fit.identity = Some(fit.identify());
            fit.record_baseline();
        }
        fit.join_team()?;
        let average = |decay| Ema::new(fit.task.params(), decay).map(Ema::with_warmup);
        fit.ema = settings.average_weights.map(average).transpose()?;
        let mut warnings = fit.resume()?;
        if settings.precision == Precision::Tf32 && !device.is_cuda() {
            warnings.push("TF32 is for GPUs, so this fit computes in fp32".into());
        }
        // The first checkpoint records where the logs stand, so even an early kill repeats no line.
        fit.save_checkpoint()?;
        warnings.iter().try_for_each(|warning| fit.emit(Record::Warning(warning)))?;
        fit.emit(Record::Start(&fit.plan()))?;
        Ok(fit)
    }

    pub(super) fn plan(&self) -> Plan {
        Plan {
            parameters: self.task.params().element_count(),
            device: device_name(self.task.params().device()),
            examples: Examples {
                train: self.train.examples(),
                val: self.val.map_or(0, Loader::examples),
                test: 0,
            },
            steps_per_epoch: self.settings.steps_per_epoch(self.train.batches()),
            last_step: self.settings.total_steps(self.train.batches()),
            may_stop_early: self.settings.stop != Stop::Never || self.settings.max_time.is_some(),
            resumed_at: self.progress.steps,
        }
    }
}
