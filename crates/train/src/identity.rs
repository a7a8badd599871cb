//! The data and settings that a resumed fit, and every other process, must share with a fit.

use gradkiln_data::{Batch, Loader, LoaderIdentity};
use serde::{Deserialize, Serialize};

use crate::trainer::Settings;
use crate::{Optimizers, Validation, Watch};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) train: LoaderIdentity,
    pub(crate) val: Option<LoaderIdentity>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named_val: Vec<(String, LoaderIdentity)>,
    pub(crate) batches_per_epoch: usize,
    pub(crate) accumulate: usize,
    pub(crate) seed: u64,
    pub(crate) optimizers: Vec<String>,
    pub(crate) watched: String,
    pub(crate) maximize: bool,
    pub(crate) averages_weights: bool,
    pub(crate) restores_best: bool,
}

impl Identity {
    pub(crate) fn new<B: Batch>(
        settings: &Settings,
        train: &Loader<B>,
        val: &Validation<B>,
        optimizers: &Optimizers,
    ) -> Self {
        let Watch { name: watched, maximize } = settings.watch(&val.losses());
        let sets = val.0.iter().map(|(name, loader)| (name.clone(), loader.identity()));
        let (unnamed, named_val): (Vec<_>, _) = sets.partition(|(name, _)| name.is_empty());
        Self {
            train: train.identity(),
            val: unnamed.first().map(|set| set.1),
            named_val,
            batches_per_epoch: settings.batches_per_epoch(train.batches()),
            accumulate: settings.accumulate,
            seed: settings.seed,
            optimizers: optimizers.iter().map(|optimizer| optimizer.name.clone()).collect(),
            watched,
            maximize,
            averages_weights: settings.average_weights.is_some(),
            restores_best: settings.restores_best(),
        }
    }

    /// Each field in words, for messages.
    pub(crate) fn described(&self) -> [(&'static str, String); 9] {
        let on_or_off = |is_on| if is_on { "on" } else { "off" }.to_owned();
        let end = if self.maximize { "highest" } else { "lowest" };
        let named = self.named_val.iter().map(|(name, set)| format!("`{name}` of {set}"));
        let sets = Vec::from_iter(self.val.iter().map(LoaderIdentity::to_string).chain(named));
        [
            ("the training data", self.train.to_string()),
            (
                "the validation data",
                if sets.is_empty() { "absent".into() } else { sets.join(" and ") },
            ),
            ("the number of batches in an epoch", self.batches_per_epoch.to_string()),
            ("the number of batches in a step", self.accumulate.to_string()),
            ("the seed", self.seed.to_string()),
            ("the list of optimizers", format!("{:?}", self.optimizers)),
            ("the watched value", format!("the {end} {}", self.watched)),
            ("the averaging of weights", on_or_off(self.averages_weights)),
            ("the restoring of the best weights", on_or_off(self.restores_best)),
        ]
    }

    pub(crate) fn changes_to(&self, now: &Self) -> String {
        let pairs = self.described().into_iter().zip(now.described());
        let changes = pairs.filter(|(before, now)| before != now);
        let sentence =
            |((subject, before), (_, now))| format!("{subject} was {before}, and is now {now}");
        Vec::from_iter(changes.map(sentence)).join("; ")
    }
}
