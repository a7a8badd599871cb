//! The keys of a recipe, with the defaults of `plain`.
//!
//! A stored recipe leaves out what is `None`, so what that stands for is part of its format.

use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::{DeviceChoice, Options, Precision};
use gradkiln_data::TaskKind;
use gradkiln_data::table::DecimalMark;
use serde::{Deserialize, Serialize};

use super::keys;
use super::values::{
    BatchSize, Epochs, GroupBy, OneOrMore, Time, TypedColumn, Validation, WatchMode,
};

/// The name of the built-in job.
pub(crate) const SUPERVISED: &str = "supervised";

/// Declares tables of keys, each key with its default. `keys` refuses the unknown ones.
macro_rules! sections {
    ($( $(#[$doc:meta])* $name:ident { $( $(#[$attribute:meta])* $key:ident: $kind:ty = $default:expr, )* } )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, expecting = "a table of settings")]
        pub(crate) struct $name {
            $( $(#[$attribute])* pub(crate) $key: $kind, )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $key: $default, )* }
            }
        }
    )*};
}

sections! {
    Settings {
        format: u32 = crate::files::FORMAT,
        seed: u64 = 0,
        device: DeviceChoice = DeviceChoice::Auto,
        precision: Precision = Precision::Fp32,
        threads: Option<usize> = None,
        job: Job = Job::default(),
        data: Data = Data::default(),
        augment: Augment = Augment::default(),
        model: Model = Model::default(),
        lora: Lora = Lora::default(),
        weights: Weights = Weights::default(),
        optim: Optim = Optim::default(),
        groups: Groups = Groups::default(),
        schedule: Schedule = Schedule::default(),
        train: Train = Train::default(),
        stop: Stop = Stop::default(),
        checkpoint: Checkpoint = Checkpoint::default(),
    }

    Job {
        name: String = SUPERVISED.into(),
        #[serde(flatten)]
        options: Options = Options::new(),
    }

    Data {
        source: String = "sample".into(),
        val: Option<Validation> = None,
        test: Option<String> = None,
        folds: Option<usize> = None,
        split_by: Option<String> = None,
        order_by: Option<String> = None,
        target: Option<OneOrMore<String>> = None,
        quantiles: Option<OneOrMore<f64>> = None,
        weight: Option<String> = None,
        balance: Option<bool> = None,
        #[serde(rename = "as")]
        column_types: Option<OneOrMore<TypedColumn>> = None,
        ignore: Vec<String> = Vec::new(),
        columns: Vec<String> = Vec::new(),
        task: Option<TaskKind> = None,
        decimal_mark: Option<DecimalMark> = None,
        image_size: Option<usize> = None,
        skip_broken: bool = false,
        workers: Option<usize> = None,
        context: Option<usize> = None,
        text: Option<OneOrMore<String>> = None,
        max_length: Option<usize> = None,
    }

    Augment {
        shift: usize = 0,
        flip: bool = false,
        /// The least share of a photo that a random crop keeps.
        crop_scale: Option<f64> = None,
        mixup: f64 = 0.0,
        cutmix: f64 = 0.0,
    }

    Model {
        name: String = "mlp".into(),
        /// What the revision of a model on the hub stood for when the run began.
        commit: Option<String> = None,
        #[serde(flatten)]
        options: Options = Options::new(),
    }

    Lora {
        rank: Option<i64> = None,
        alpha: Option<f64> = None,
        dropout: Option<f64> = None,
        targets: Option<OneOrMore<String>> = None,
    }

    Weights {
        load: Option<String> = None,
        load_partial: bool = false,
        freeze: Vec<String> = Vec::new(),
        /// The decay of a moving average that becomes the result.
        average: Option<f64> = None,
    }

    Optim {
        name: String = "adamw".into(),
        lr: Option<f64> = None,
        weight_decay: Option<f64> = None,
        corrected_weight_decay: Option<bool> = None,
        max_grad_norm: Option<f64> = None,
        max_grad_value: Option<f64> = None,
        #[serde(flatten)]
        options: Options = Options::new(),
    }

    Groups {
        by: Option<GroupBy> = None,
        layer_decay: Option<f64> = None,
        min_scale: Option<f64> = None,
        no_opt_scale: Option<f64> = None,
        weight_decay_exclude_1d: bool = true,
        no_weight_decay_list: Vec<String> = Vec::new(),
        fallback_list: Vec<String> = Vec::new(),
        fallback_no_weight_decay: bool = false,
    }

    Schedule {
        name: String = "constant".into(),
        /// Below 1 a share of the length, and from 1 a number of steps.
        warmup: f64 = 0.0,
        /// The steps that the schedule spans, warm-up included. By default, the whole run.
        length: Option<u64> = None,
        /// The lengths that a resumed run stretched it to. Each applies once the one before has passed.
        extended_to: Option<Vec<u64>> = None,
        #[serde(flatten)]
        options: Options = Options::new(),
    }

    Train {
        epochs: Option<Epochs> = None,
        max_steps: Option<u64> = None,
        max_time: Option<Time> = None,
        batch_size: BatchSize = BatchSize::Examples(64),
        accumulate: usize = 1,
        label_smoothing: f64 = 0.0,
        limit_train_batches: Option<usize> = None,
        limit_val_batches: Option<usize> = None,
        log_every: u64 = 50,
        val_every: Option<u64> = None,
        val_every_epochs: Option<u64> = None,
        watch: Option<String> = None,
        watch_mode: Option<WatchMode> = None,
        restore_best: Option<bool> = None,
        monitor: bool = false,
        replay: bool = true,
    }

    Stop {
        name: String = "none".into(),
        #[serde(flatten)]
        options: Options = Options::new(),
    }

    Checkpoint {
        every: Option<u64> = None,
        every_epochs: Option<u64> = None,
        every_time: Time = Time(std::time::Duration::from_secs(600)),
        keep_last: usize = 2,
        keep_best: usize = 0,
    }
}

impl Settings {
    pub(crate) fn to_table(&self) -> toml::Table {
        toml::Table::try_from(self).expect("resolving a recipe checks that TOML can hold it")
    }

    /// The sections whose options belong to their `name`: each one's key, that name and the options.
    pub(crate) fn named_sections(&mut self) -> [(&'static str, &str, &mut Options); 5] {
        [
            ("job", &self.job.name, &mut self.job.options),
            ("model", &self.model.name, &mut self.model.options),
            ("optim", &self.optim.name, &mut self.optim.options),
            ("schedule", &self.schedule.name, &mut self.schedule.options),
            ("stop", &self.stop.name, &mut self.stop.options),
        ]
    }

    /// Every setting by its dotted key.
    pub(crate) fn flattened(&self) -> BTreeMap<String, toml::Value> {
        keys::flattened(&self.to_table()).into_iter().filter(|(key, _)| key != "format").collect()
    }
}

impl Model {
    /// The folder of local pretrained weights. Resolving a recipe makes its path absolute.
    pub(crate) fn folder(&self) -> Option<&Path> {
        Some(Path::new(&self.name)).filter(|path| path.is_absolute())
    }

    pub(crate) fn is_pretrained(&self) -> bool {
        self.name.starts_with("hf:") || self.folder().is_some()
    }
}

impl Augment {
    pub(crate) fn mixes(&self) -> bool {
        self.mixup > 0.0 || self.cutmix > 0.0
    }
}

impl Data {
    pub(crate) fn targets(&self) -> Vec<&str> {
        self.target.iter().flat_map(OneOrMore::as_slice).map(String::as_str).collect()
    }

    pub(crate) fn texts(&self) -> &[String] {
        self.text.as_ref().map_or(&[], OneOrMore::as_slice)
    }

    /// In ascending order, and each once.
    pub(crate) fn quantiles(&self) -> Vec<f64> {
        let mut levels =
            Vec::from_iter(self.quantiles.iter().flat_map(OneOrMore::as_slice).copied());
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        levels
    }

    /// The share of the training data to hold out, if validation comes from there.
    pub(crate) fn val_fraction(&self) -> Option<f64> {
        match self.val {
            None => Some(0.1),
            Some(Validation::Fraction(fraction)) => Some(fraction),
            Some(_) => None,
        }
    }
}
