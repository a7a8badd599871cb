mod ask;
mod builder;
mod event;
mod optimize;
mod summary;
mod tell;
mod trial;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use builder::StudyBuilder;
pub use event::Event;
pub use optimize::Limits;
pub use summary::{StopReason, Summary};
pub use trial::Trial;

use self::builder::Settings;
use crate::duplicates::DuplicateFilter;
use crate::pruners::Pruner;
use crate::record::keys;
use crate::samplers::Sampler;
use crate::storage::{ActiveTrials, Change, Definition, Heartbeat, TrialCache};
use crate::{Direction, Error, Json, Result, TrialRecord, Value, ranking};

/// One worker's handle on a search. Clones share it, and can go to other threads.
#[derive(Clone, derive_more::Debug)]
#[debug("Study {:?}", _0.settings)]
pub struct Study(Arc<Shared>);

struct Shared {
    settings: Settings,
    definition: Definition,
    pruner: Box<dyn Pruner>,
    /// `None` when points may be repeated.
    duplicates: Option<DuplicateFilter>,
    active: ActiveTrials,
    state: Mutex<State>,
    /// It is locked before `state`, and never during a transaction.
    sampling: Mutex<Sampling>,
}

/// The sampler has its own copy of the trials, so that it holds up no other worker while it picks.
struct Sampling {
    sampler: Box<dyn Sampler>,
    trials: Vec<TrialRecord>,
    /// The trials of that copy that may have changed since.
    unfinished: Vec<usize>,
}

impl Sampling {
    fn copy(&mut self, trials: &[TrialRecord]) {
        self.unfinished.iter().for_each(|&number| self.trials[number].clone_from(&trials[number]));
        self.unfinished.extend(self.trials.len()..trials.len());
        self.trials.extend_from_slice(&trials[self.trials.len()..]);
        self.unfinished.retain(|&number| !trials[number].state.is_finished());
    }
}

struct State {
    cache: TrialCache,
    /// Started with the first trial, so that a reader has no thread.
    heartbeat: Option<Heartbeat>,
}

impl Study {
    /// Its name in the storage.
    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    /// Whether it minimizes or maximizes its objective, or the first of several.
    pub fn direction(&self) -> Direction {
        self.directions()[0]
    }

    /// That of each objective.
    pub fn directions(&self) -> &[Direction] {
        &self.0.definition.directions
    }

    /// The name of each objective, if it was created with any.
    pub fn objective_names(&self) -> &[String] {
        &self.0.definition.objective_names
    }

    /// Every worker's trials, by number.
    pub fn trials(&self) -> Result<Vec<TrialRecord>> {
        Ok(self.lock().cache.sync()?.to_vec())
    }

    /// The feasible complete trial with the best value, or first value; of ties, the first.
    pub fn best_trial(&self) -> Result<Option<TrialRecord>> {
        Ok(ranking::best(self.lock().cache.sync()?, self.directions()).cloned())
    }

    /// The Pareto front: the feasible complete trials that no other beats in one objective without
    /// losing in another. They are in the order of their first values, best first.
    pub fn best_trials(&self) -> Result<Vec<TrialRecord>> {
        let mut state = self.lock();
        let trials = state.cache.sync()?;
        Ok(ranking::pareto_front(trials, self.directions())
            .into_iter()
            .map(|number| trials[number].clone())
            .collect())
    }

    /// Adds a trial with these values to the queue, ahead of any that the sampler would pick.
    /// The sampler picks the parameters that it leaves out.
    ///
    /// Returns false, and adds nothing, if the same values were enqueued before. So every worker,
    /// and every resumed run, can make the same call.
    pub fn enqueue<K, V>(&self, params: impl IntoIterator<Item = (K, V)>) -> Result<bool>
    where
        K: Into<String>,
        V: Into<Value>,
    {
        let mut fixed = serde_json::Map::new();
        for (name, value) in params {
            let (name, value) = (name.into(), value.into());
            if value.as_f64().is_some_and(|number| !number.is_finite()) {
                return Err(Error::param(&name, format!("cannot be enqueued as {value}")));
            }
            fixed.insert(name, serde_json::json!(value));
        }
        self.lock().cache.update(|trials, changes| {
            let is_new = trials.iter().all(|trial| trial.fixed_params() != Some(&fixed));
            if is_new {
                let new = [Change::Create, Change::system_attr(keys::FIXED_PARAMS, fixed.clone())];
                changes.extend(new.map(|change| (trials.len(), change)));
            }
            Ok(is_new)
        })
    }

    /// The study's attributes, which Optuna calls user attributes.
    pub fn attrs(&self) -> Result<BTreeMap<String, Json>> {
        self.lock().cache.attrs()
    }

    /// Sets or replaces an attribute.
    pub fn set_attr(&self, key: &str, value: impl Into<Json>) -> Result<()> {
        self.lock().cache.set_attr(key, value.into(), true).map(drop)
    }

    /// Sets an attribute unless it is set, and returns what it now is. Of workers that race, one
    /// wins and all get its value.
    pub fn set_attr_if_absent(&self, key: &str, value: impl Into<Json>) -> Result<Json> {
        self.lock().cache.set_attr(key, value.into(), false)
    }

    /// A sampler or pruner that panics leaves the trials unchanged, so poisoning is ignored.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn emit(&self, event: &Event) {
        if let Some(listener) = &self.0.settings.listener {
            listener(event);
        }
    }
}
