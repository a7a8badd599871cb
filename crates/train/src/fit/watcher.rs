//! What follows from the watched value: early stopping, the best weights and checkpoints, and the
//! scores for plateau schedules.

use std::collections::BTreeMap;

use gradkiln_backend::{Float, State};
use serde::{Deserialize, Serialize};

use super::model::Model;
use super::progress::{Progress, Snapshot};
use crate::record::from_stored;
use crate::stopping::EarlyStopping;
use crate::trainer::Settings;
use crate::{Optimizers, Result, Stop, StopReason, Task, Values, Watch};

pub(super) struct Watcher<'a> {
    settings: &'a Settings,
    watch: Watch,
    pub(super) history: History,
    pub(super) best_weights: Option<State>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    pub(super) best: Option<Snapshot>,
    #[serde(rename = "judge")]
    early_stopping: EarlyStopping,
    /// The steps and scores of the best checkpoints, best first.
    ranking: Vec<(u64, Float)>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(settings: &'a Settings, val_losses: &[String]) -> Self {
        let watch = settings.watch(val_losses);
        Self { settings, watch, history: History::default(), best_weights: None }
    }

    /// Takes in the `values` of the present weights.
    pub(super) fn observe<T: Task>(
        &mut self,
        values: &Values,
        model: &mut Model<T>,
        optimizers: &mut Optimizers,
        progress: &mut Progress,
    ) -> Result<()> {
        let Self { settings, watch, history, best_weights } = self;
        let keep_best = settings.checkpoints.as_ref().map_or(0, |saved| saved.policy.keep_best);
        let is_needed = settings.watch.is_some()
            || settings.stop != Stop::Never
            || settings.restores_best()
            || keep_best > 0;
        let value = match values.value(&watch.name) {
            // Several optimizers have no single training loss.
            Err(_) if !is_needed => return Ok(()),
            value => value?,
        };
        // A training loss precedes its update, so it can be the best though the weights are NaN.
        if settings.restores_best() && !model.params().all_finite()? {
            progress.stop_reason = Some(StopReason::NonFinite);
            return Ok(());
        }
        let score = if watch.maximize { -value } else { value };
        optimizers.iter_mut().for_each(|optimizer| optimizer.inner.report(score));

        if history.early_stopping.observe(score, &settings.stop) {
            history.best = Some(progress.snapshot(&progress.current_validation()));
            if settings.restores_best() {
                *best_weights =
                    Some(model.with_average(optimizers, |model| Ok(model.params().state()?))?);
            }
        }
        if !score.is_nan() {
            let rank = history.ranking.partition_point(|(_, other)| other.0 <= score);
            history.ranking.insert(rank, (progress.steps, Float(score)));
            history.ranking.truncate(keep_best);
        }
        Ok(())
    }

    pub(super) fn patience(&self) -> Option<f64> {
        self.history.early_stopping.patience(&self.settings.stop)
    }

    pub(super) fn reason_to_stop(&self) -> Option<StopReason> {
        self.history.early_stopping.reason_to_stop(&self.settings.stop)
    }

    /// Whether the checkpoint of `step` is one of the best, which are kept.
    pub(super) fn is_among_best(&self, step: u64) -> bool {
        self.history.ranking.iter().any(|&(ranked, _)| ranked == step)
    }

    /// Puts the best or the averaged weights in the model, and returns their validation values.
    pub(super) fn load_final_weights<T: Task>(
        &self,
        model: &Model<T>,
        optimizers: &Optimizers,
        progress: &Progress,
    ) -> Result<BTreeMap<String, f64>> {
        if let (Some(weights), Some(best)) = (&self.best_weights, &self.history.best) {
            model.params().load_state(weights)?;
            return Ok(from_stored(&best.values));
        }
        if progress.stop_reason == Some(StopReason::NonFinite) {
            return Ok(BTreeMap::new());
        }
        model.load_average(optimizers)?;
        Ok(progress.current_validation())
    }
}
