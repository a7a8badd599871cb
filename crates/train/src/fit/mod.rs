//! A fit in progress, and what its caller can do with it. `advance` is the loop.

mod adjustments;
mod advance;
mod begin;
mod calls;
mod evaluation;
mod finish;
mod gradients;
mod monitor;
mod pace;
mod persist;
mod repeats;
mod replay;
mod scoring;
mod team;
mod update;

use std::collections::BTreeMap;
use std::time::Instant;

use gradkiln_backend::Float;
use gradkiln_backend::State;
use gradkiln_data::{Loader, Pass};
use gradkiln_optim::{Ema, LossScaler, Optimizer};
use serde::{Deserialize, Serialize};

use adjustments::Baseline;
use pace::Backlog;
use replay::Replay;
use team::Team;

use crate::checkpoints::Store;
use crate::identity::Identity;
use crate::sinks::Sink;
use crate::stopping::Judge;
use crate::trainer::Settings;
use crate::{Context, Optimizers, Record, Result, StopReason, Task, Values, ValuesKind};

/// A fit in progress. Advance it by epoch, validation or step, and then [`finish`](Self::finish) it.
#[must_use = "a fit does nothing until it is advanced or finished"]
pub struct Fit<'a, T: Task> {
    settings: &'a Settings,
    sinks: &'a mut [Box<dyn Sink>],
    task: &'a mut T,
    optimizers: Optimizers<'a>,
    train: &'a Loader<T::Batch>,
    val: Option<&'a Loader<T::Batch>>,
    /// Only rank 0 has a store and sinks.
    store: Option<Store<'a>>,
    /// `None` for a process that is alone.
    team: Option<Team>,
    /// Only a fit with checkpoints or other processes needs one, and it takes a pass over the data.
    identity: Option<Identity>,
    baseline: Baseline,

    progress: Progress,
    cx: Context,
    ema: Option<Ema>,
    best_weights: Option<State>,
    /// One for each optimizer under `Precision::Fp16`, and otherwise none.
    scalers: Vec<LossScaler>,

    /// `None` on a CPU, which has done a step when the host has.
    backlog: Option<Backlog>,
    /// `None` unless steps may be replayed as a graph.
    replay: Option<Replay>,

    /// The rest of this epoch's batches. It follows from `progress`.
    pass: Option<Pass<'a, T::Batch>>,
    launched_at: Instant,
    /// Whether a checkpoint has all that happened so far.
    is_saved: bool,
    is_stop_requested: bool,
    stop_reason: Option<StopReason>,
}

gradkiln_backend::debug_fields!([T: Task] Fit<'_, T> { settings, cx, stop_reason });

/// The plain values of a fit's state.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The epochs that have ended.
    epochs: u64,
    /// The batches that are done in the epoch after those.
    batches: usize,
    steps: u64,
    /// The rate of the latest step.
    lr: f64,
    /// The wall time of earlier launches.
    #[serde(skip)]
    seconds: f64,
    /// The training time of this epoch.
    train_seconds: f64,
    validation: Option<Scored>,
    best: Option<Scored>,
    judge: Judge,
    /// The steps and scores of the best checkpoints, best first.
    ranking: Vec<(u64, Float)>,
}

/// The validation values of the weights at one step.
#[derive(Clone, Serialize, Deserialize)]
struct Scored {
    epoch: u64,
    step: u64,
    values: BTreeMap<String, Float>,
}

fn unwrapped(values: &BTreeMap<String, Float>) -> BTreeMap<String, f64> {
    values.iter().map(|(name, value)| (name.clone(), value.0)).collect()
}

fn wrapped(values: &BTreeMap<String, f64>) -> BTreeMap<String, Float> {
    values.iter().map(|(name, value)| (name.clone(), Float(*value))).collect()
}

/// What one turn of the loop did.
#[derive(Default)]
struct Turn {
    has_stepped: bool,
    /// The values that the stopping rule saw.
    judged: Option<Values>,
    epoch: Option<Values>,
}

impl<T: Task> Fit<'_, T> {
    /// Trains to the end of the next epoch, and returns its values. `None` means the fit is over.
    pub fn next_epoch(&mut self) -> Result<Option<Values>> {
        self.together(|fit| fit.count_votes().and_then(|()| fit.advance_until(|turn| turn.epoch)))
    }

    /// Trains through the next validation, or without validation data through the next epoch.
    /// These are the values that stopping sees, and that a search should report.
    pub fn next_validation(&mut self) -> Result<Option<Values>> {
        self.together(|fit| fit.count_votes().and_then(|()| fit.advance_until(|turn| turn.judged)))
    }

    /// Takes one optimizer step with whatever falls due after it, and returns the step's values.
    /// It waits for a GPU to compute them.
    pub fn next_step(&mut self) -> Result<Option<Values>> {
        self.together(|fit| {
            if fit.advance_until(|turn| turn.has_stepped.then_some(()))?.is_none() {
                return Ok(None);
            }
            fit.catch_up()?;
            let values = fit.cx.of_step.joint_values(&fit.settings.world, fit.cx.stage())?;
            Ok(Some(fit.values(ValuesKind::Step, values)))
        })
    }

    /// Ends the fit before its next step, with [`StopReason::Requested`].
    ///
    /// Of several processes, any one may call it. [`next_step`](Self::next_step) then takes one
    /// more step, whose gradients carry the request.
    pub fn stop(&mut self) {
        self.is_stop_requested = true;
    }

    /// The latest value of each name that a logged step, a validation or an epoch has reported.
    pub fn latest(&self) -> &BTreeMap<String, f64> {
        &self.cx.latest
    }

    /// The task.
    pub fn task(&mut self) -> &mut T {
        self.task
    }

    /// The optimizer, or the first of several.
    pub fn optimizer(&mut self) -> &mut Optimizer {
        self.optimizers.0[0].1
    }

    /// The optimizer of this name.
    pub fn named_optimizer(&mut self, name: &str) -> Option<&mut Optimizer> {
        self.optimizers.0.iter_mut().find(|named| named.0 == name).map(|named| &mut *named.1)
    }

    /// Runs `body`, and if that fails, lets no other process wait for this one.
    fn together<R>(&mut self, body: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (batch_size, accumulate) = (self.train.batch_size(), self.settings.accumulate);
        let outcome = body(self).map_err(|error| error.or_out_of_memory(batch_size, accumulate));
        outcome.inspect_err(|error| _ = self.settings.world.abandon(error))
    }

    fn advance_until<R>(&mut self, pick: impl Fn(Turn) -> Option<R>) -> Result<Option<R>> {
        while self.stop_reason.is_none() {
            if let Some(picked) = pick(self.advance()?) {
                return Ok(Some(picked));
            }
        }
        Ok(None)
    }

    fn values(&self, kind: ValuesKind, values: BTreeMap<String, f64>) -> Values {
        Values {
            kind,
            epoch: self.cx.epoch,
            step: self.progress.steps,
            lr: self.progress.lr,
            values,
            train_seconds: None,
            patience: None,
        }
    }

    fn emit(&mut self, record: Record) -> Result<()> {
        if let Record::Values(values) = record {
            self.cx.latest.extend(values.values.clone());
        }
        self.sinks.iter_mut().try_for_each(|sink| sink.write(record))
    }

    fn batches_per_epoch(&self) -> usize {
        self.train.batches().min(self.settings.limit_train_batches)
    }

    fn seconds(&self) -> f64 {
        self.progress.seconds + self.launched_at.elapsed().as_secs_f64()
    }
}
