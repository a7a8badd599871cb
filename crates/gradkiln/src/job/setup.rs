//! What a job gets from its run.

use gradkiln_backend::{Device, ModuleT, Params, Random};
use gradkiln_models::pretrained::{Head, Pretrained};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::budget::{BUDGET, Budget};
use super::network::{Network, NetworkConfig, Networks};
use super::pretrained::{Found, ModelSource, TextModel, Use};
use super::transformer::TransformerCard;
use super::{DataCache, JobResult};
use crate::Result;
use crate::error::require;
use crate::recipe::Settings;
use crate::recipe::values::{Validation, WatchMode};
use gradkiln_data::inputs::card::Card;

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
    /// Only in a search.
    pub(crate) data_cache: Option<DataCache>,
    /// The keys that have had an effect. One that ends in a dot is a whole section.
    pub(crate) used_keys: Vec<&'static str>,
    /// What the examples are, for the note that counts them.
    pub(crate) data_description: Option<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) metrics: Vec<(String, WatchMode)>,
    networks: &'a Networks,
    pretrained: Option<(ModelSource, Found)>,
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
            data_cache: None,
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
    pub(crate) fn architecture(&mut self) -> Result<Network> {
        let model = &self.settings.model;
        self.used_keys.push("model.");
        // The pretrained files may be gone, and are then not needed.
        let mut config = if model.is_pretrained() && self.card.has("model") {
            self.card.fields()?
        } else {
            match self.found()? {
                Some((_, Found::Images(it))) => {
                    NetworkConfig::new(it.model(), it.options().clone())
                }
                Some((source, Found::Text(it))) => NetworkConfig {
                    transformer: Some(TransformerCard::new(it, source.clone())),
                    ..NetworkConfig::new(it.config.model_type(), Map::new())
                },
                None => NetworkConfig::new(&model.name, Map::new()),
            }
        };
        if let Some(transformer) = &mut config.transformer {
            self.used_keys.push("lora.");
            transformer.follow(self.settings)?;
            let (device, loads_weights) = (self.device(), self.launch.loads_weights);
            let source = if loads_weights { self.text_model()? } else { None };
            let network = transformer.transformer(source.map(|it| &*it.folder), device)?;
            self.card.set_fields(&config);
            return Ok(Network::Text(network.into()));
        }
        let reason =
            format!("`--lora` is for pretrained text models, and `{}` is none", model.name);
        require(self.settings.lora.rank.is_none(), reason)?;
        config.options.extend(model.options.clone());
        config.options = self.networks.options(&config.model, &config.options)?;
        for (key, size) in self.budget()?.model {
            if let Some(open @ Value::Null) = config.options.get_mut(&key) {
                *open = size;
            }
        }
        self.card.set_fields(&config);
        config.network(self.networks, self.device())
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

    pub(crate) fn pretrained(&mut self) -> Result<Option<&Pretrained>> {
        Ok(if let Some((_, Found::Images(model))) = self.found()? { Some(model) } else { None })
    }

    fn text_model(&mut self) -> Result<Option<&TextModel>> {
        Ok(if let Some((_, Found::Text(model))) = self.found()? { Some(model) } else { None })
    }

    /// The pretrained model that `--model` names, if any. Its commit on the hub goes into the card.
    pub(crate) fn found(&mut self) -> Result<Option<&(ModelSource, Found)>> {
        let (Settings { model, lora, .. }, Launch { device, verbose, .. }) =
            (self.settings, self.launch);
        if self.pretrained.is_none() && model.is_pretrained() {
            let commit = self.card.text("commit").or(model.commit.as_deref()).map(String::from);
            let mut source = ModelSource { name: model.name.clone(), commit };
            let found =
                source.find(Use { device, trains_all_weights: lora.rank.is_none(), verbose })?;
            if let Some(commit) = source.commit.as_ref().filter(|_| model.folder().is_none()) {
                self.card.set("commit", commit);
            }
            self.pretrained = Some((source, found));
        }
        Ok(self.pretrained.as_ref())
    }
}
