//! What a job gets from its run.

use gradkiln_backend::{Device, ModuleT, Params, Random};
use gradkiln_models::networks::Architecture;
use gradkiln_models::pretrained::{Head, Pretrained};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::JobResult;
use super::budget::{BUDGET, Budget};
use super::card::Card;
use super::network::{NetworkConfig, Networks, find_pretrained};
use crate::Result;
use crate::recipe::Settings;
use crate::recipe::values::{Validation, WatchMode};

/// The card's key for what [`Setup::once`] stores.
const FITTED: &str = "fitted";

/// How a job is prepared this time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub(crate) device: Device,
    pub(crate) verbose: bool,
    /// False if the weights will come from a checkpoint or from rank 0, or are not needed.
    pub(crate) loads_weights: bool,
}

/// What a [`Job`](crate::Job) gets from its run: the recipe's data and network, and a place for
/// what it fits.
///
/// A key of `[data]` or `[model]` that the user sets and the job never asks for is an error.
pub struct Setup<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) launch: Launch,
    /// It starts as that of an earlier launch or of the search, if there is one.
    pub(crate) card: Card,
    /// The keys that have had an effect. One that ends in a dot is a whole section.
    pub(crate) used_keys: Vec<&'static str>,
    /// What the examples are, for the note that counts them.
    pub(crate) data_description: Option<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) metrics: Vec<(String, WatchMode)>,
    networks: &'a Networks,
    pretrained: Option<Pretrained>,
}

gradkiln_backend::debug_fields!([] Setup<'_> { settings, launch });

impl<'a> Setup<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        networks: &'a Networks,
        card: Card,
        launch: Launch,
    ) -> Self {
        Self {
            settings,
            launch,
            card,
            used_keys: Vec::new(),
            data_description: None,
            notes: Vec::new(),
            metrics: vec![("loss".into(), WatchMode::Min)],
            networks,
            pretrained: None,
        }
    }

    /// The recipe's `seed`.
    pub fn seed(&self) -> u64 {
        self.settings.seed
    }

    /// The device for the model's parameters.
    pub fn device(&self) -> Device {
        self.launch.device
    }

    /// `--data`, for a job that reads its own files: an absolute path, or the name of a data set.
    pub fn source(&mut self) -> &'a str {
        self.used_keys.push("data.source");
        &self.settings.data.source
    }

    /// The share of the examples that `--val` asks to hold out, if any.
    pub fn val_fraction(&mut self) -> Option<f64> {
        if !matches!(self.settings.data.val, Some(Validation::Path(_))) {
            self.used_keys.push("data.val");
        }
        self.settings.data.val_fraction()
    }

    /// The recipe's `train.label_smoothing`.
    pub fn label_smoothing(&mut self) -> f64 {
        self.used_keys.push("train.label_smoothing");
        self.settings.train.label_smoothing
    }

    /// Builds `--model` for examples of the shape `input`, with `outputs` numbers for each.
    /// Pretrained weights get a new head. The job may add parameters of its own to the `Params`.
    pub fn network(&mut self, input: &[i64], outputs: i64) -> Result<(Params, Box<dyn ModuleT>)> {
        let mut params = Params::new(self.device());
        let network = self.architecture()?.build(&mut params, input, outputs)?;
        self.load_pretrained(&params, input)?;
        Ok((params, network))
    }

    /// Calls `fit` in the run's first launch, and stores its result in the card as `key`. Every
    /// later launch gets the stored value. This is the place for a vocabulary, a mean or a split.
    pub fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        fit: impl FnOnce() -> JobResult<T>,
    ) -> JobResult<T> {
        let mut fitted = self.card.get::<Option<Map<String, Value>>>(FITTED)?.unwrap_or_default();
        if !fitted.contains_key(key) {
            fitted.insert(key.into(), serde_json::to_value(fit()?)?);
            self.card.set(FITTED, &fitted);
        }
        // What follows gets the same random numbers whether or not `fit` drew any.
        Random::new(self.seed(), key, 0, 0).seed_libtorch();
        // Read back at once, so that a value which JSON cannot hold fails now, not in a resume.
        let value = T::deserialize(&fitted[key]);
        Ok(value.map_err(|error| format!("cannot read `{key}` from the card: {error}"))?)
    }

    /// Declares a value that the task logs, so that `--watch` and a search can follow it.
    pub fn metric(&mut self, name: &str, better: WatchMode) {
        self.metrics.push((name.into(), better));
    }

    /// A line for the terminal and the report.
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    /// Also stores the network's name and options in the card.
    pub(crate) fn architecture(&mut self) -> Result<Box<dyn Architecture>> {
        let model = &self.settings.model;
        self.used_keys.push("model.");
        let mut config = if model.is_pretrained() && self.card.has("model") {
            // The pretrained files may be gone.
            self.card.fields()?
        } else if let Some(pretrained) = self.pretrained()? {
            NetworkConfig {
                model: pretrained.model().into(),
                options: pretrained.options().clone(),
            }
        } else {
            NetworkConfig { model: model.name.clone(), options: Map::new() }
        };
        config.options.extend(model.options.clone());
        config.options = self.networks.options(&config.model, &config.options)?;
        for (key, size) in self.budget()?.model {
            if let Some(open @ Value::Null) = config.options.get_mut(&key) {
                *open = size;
            }
        }
        self.card.set_fields(&config);
        config.architecture(self.networks)
    }

    pub(super) fn budget(&self) -> Result<Budget> {
        Ok(self.card.get::<Option<_>>(BUDGET)?.unwrap_or_default())
    }

    pub(crate) fn load_pretrained(&mut self, params: &Params, input: &[i64]) -> Result<()> {
        if self.launch.loads_weights
            && let Some(pretrained) = self.pretrained()?
        {
            pretrained.load(params, input, Head::New)?;
        }
        Ok(())
    }

    /// The weights that `--model` names, if any. Their commit on the hub goes into the card.
    pub(crate) fn pretrained(&mut self) -> Result<Option<&Pretrained>> {
        let model = &self.settings.model;
        let commit = self.card.text("commit").or(model.commit.as_deref());
        if self.pretrained.is_none()
            && let Some((pretrained, commit)) = find_pretrained(model, commit, self.launch.verbose)?
        {
            self.pretrained = Some(pretrained);
            if let Some(commit) = commit {
                self.card.set("commit", commit);
            }
        }
        Ok(self.pretrained.as_ref())
    }
}
