//! A recipe's data, through the input that recognises it.

use std::rc::Rc;

use gradkiln_backend::Tensor;
use gradkiln_data::Dataset;
use serde_json::json;

use super::balance::balance;
use super::examples::{Examples, Origin};
use super::inputs::{Fitted, INPUTS, InputKind, Parts, Probe, READS, Request};
use super::new_data::Inputs;
use super::pipeline::{Pipeline, input_kind, takers_of};
use super::scaling::{Scaler, Scaling};
use super::tensors::{INPUT, NamedTensors, TARGET};
use crate::error::require;
use crate::job::{BUDGET, Card, Found, Network, Setup, SharedDataset, Splits};
use crate::recipe::values::Validation;
use crate::recipe::{Settings, Source, is_among};
use crate::{Error, Result};

/// The keys of `[data]` that only the built-in job's loss and outputs can follow.
const OBJECTIVE_KEYS: [&str; 4] = ["data.quantiles", "data.weight", "data.balance", "data.folds"];

/// A recipe's data, as [`Setup::data`] reads it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Data {
    /// Batches of inputs that are ready for a network, and of targets: `i64` labels `[N]`, a
    /// regression's standardised `f32` values `[N, 1]`, or the next bytes.
    pub splits: Splits<(Tensor, Tensor)>,
    /// The shape of one input.
    pub input_shape: Vec<i64>,
    /// The number of outputs that the targets call for.
    pub outputs: i64,
    /// The names of the classes, if the targets are labels.
    pub classes: Vec<String>,
}

impl Setup<'_> {
    /// Reads `--data` as the built-in job does, whether it is a table, pictures, arrays or bytes.
    /// The encoding and the split are fitted in the run's first launch, and stored in its card.
    pub fn data(&mut self) -> Result<Data> {
        let kind = choose_input(self, None)?;
        let (settings, job) = (self.settings.flattened(), &self.settings.job.name);
        for key in OBJECTIVE_KEYS {
            let reason = format!("`{key}` would do nothing, as the job `{job}` has its own loss");
            require(!settings.contains_key(key), reason)?;
        }
        let has_several = self.settings.data.targets().len() > 1;
        require(!has_several, format!("the job `{job}` takes one `--target`"))?;
        let Loaded { splits, pipeline: Pipeline { signature, .. }, .. } = load(self, kind, false)?;
        let (scaling, dimensions) = (signature.scaling, signature.input.len());
        let unpack = move |batch: NamedTensors| {
            let input = &batch[INPUT];
            let scaled = scaling.as_ref().map(|scaling| scale(scaling, dimensions, input));
            (scaled.unwrap_or_else(|| input.shallow_clone()), batch[TARGET].shallow_clone())
        };
        Ok(Data {
            splits: splits.map(unpack),
            input_shape: signature.input,
            outputs: signature.head.outputs,
            classes: signature.head.classes,
        })
    }
}

/// The loader turns a panic into an error.
fn scale(scaling: &Scaling, dimensions: usize, input: &Tensor) -> Tensor {
    let scaler = Scaler::new(scaling, dimensions, input.device());
    scaler.unwrap_or_else(|error| panic!("{error}")).apply(input)
}

pub(super) struct Loaded {
    pub(super) splits: Splits<NamedTensors>,
    pub(super) origins: Origins,
    pub(super) pipeline: Pipeline,
}

/// Where the held-out examples came from.
#[derive(Clone, Default)]
pub(super) struct Origins {
    pub(super) val: Option<Rc<dyn Origin>>,
    pub(super) test: Option<Rc<dyn Origin>>,
}

pub(super) fn recognise(
    source: &Source,
    has_target: bool,
    network: Option<&Network>,
) -> Result<&'static InputKind> {
    let network_reads_bytes = network.is_some_and(|it| it.reads_bytes());
    let network_is_decoder = network.is_some_and(|it| it.decoder().is_some());
    let probe =
        Probe { format: source.format()?, has_target, network_reads_bytes, network_is_decoder };
    let kind = INPUTS.iter().find(|kind| (kind.recognises)(&probe));
    kind.ok_or_else(|| Error::BadInput(format!("no input reads data of {:?}", probe.format)))
}

/// The card's input if it has one, and else the one that recognises the source.
pub(super) fn choose_input(setup: &Setup, network: Option<&Network>) -> Result<&'static InputKind> {
    if setup.card.has(READS) {
        return input_kind(&setup.card);
    }
    let data = &setup.settings.data;
    recognise(&Source::find(&data.source)?, !data.targets().is_empty(), network)
}

/// What has been read, in the form that the trials of a search share.
struct Read {
    train: SharedDataset<NamedTensors>,
    val: Option<SharedDataset<NamedTensors>>,
    test: Option<SharedDataset<NamedTensors>>,
    origins: Origins,
    augmentations: &'static [&'static str],
    notes: Vec<String>,
}

/// If the card has an input, nothing is guessed or fitted.
pub(super) fn load(setup: &mut Setup, kind: &InputKind, embeds_columns: bool) -> Result<Loaded> {
    let key = |setup: &Setup| {
        let mut settings = setup.settings.flattened();
        settings.retain(|key, _| is_among(key, &["data.", "augment.", "seed"]));
        json!([
            settings,
            embeds_columns,
            setup.card.entries.get(READS),
            setup.card.entries.get("training")
        ])
        .to_string()
    };
    let cache = setup.data_cache.clone();
    let found = match cache.as_ref().and_then(|cache| cache.get::<Rc<Read>>(&key(setup))) {
        Some(found) => found,
        None => Rc::new(read(setup, kind, embeds_columns)?),
    };
    cache.inspect(|cache| cache.put(key(setup), found.clone()));

    let pipeline = Pipeline::from_card(&setup.card)?;
    setup.notes.extend_from_slice(&found.notes);
    setup.used_keys.push("data.");
    setup.used_keys.extend(found.augmentations);
    setup.data_description = Some(pipeline.to_string());
    let [val, test] = [&found.val, &found.test].map(|part| part.as_ref().map(SharedDataset::boxed));
    let splits =
        Splits { train: found.train.boxed(), val, test, named_val: Vec::new(), sampler: None };
    Ok(Loaded { splits, origins: found.origins.clone(), pipeline })
}

fn read(setup: &mut Setup, kind: &InputKind, embeds_columns: bool) -> Result<Read> {
    let settings = setup.settings;
    let data = Inputs::of(settings).verbose(setup.launch.verbose);
    let source = Source::find(&data.source)?;
    let request = Request {
        settings,
        source,
        data: data.clone(),
        pretrained: None,
        text_model: None,
        embeds_columns,
    };
    let (pipeline, (Fitted { mut training, .. }, parts)) = if setup.card.has(READS) {
        let pipeline = Pipeline::from_card(&setup.card)?;
        let loaded = reload(&setup.card, &pipeline, &request)?;
        (pipeline, loaded)
    } else {
        let loaded = fit(setup, kind, request)?;
        // Through the card, so that the first launch uses just what later ones will.
        (Pipeline::from_card(&setup.card)?, loaded)
    };
    let Parts { train, mut val, mut test, augmentations } = parts;

    let train = SharedDataset::new(train.dataset);
    let checksum = train.fingerprint();
    require(
        training.checksum.is_none() || training.checksum == checksum,
        format!(
            "the training data has changed: {} has other contents than when the run began",
            data.source
        ),
    )?;
    training.checksum = checksum;
    setup.card.set("training", &training);
    let mut notes = training.notes;

    let mut read = |path: &String| {
        let data = Inputs { source: path.clone(), ..data.clone() };
        let examples = pipeline.read(&data, true, &mut notes)?;
        require(examples.dataset.examples() > 0, format!("{path} has no example with a target"))?;
        Ok::<_, Error>(examples)
    };
    if let Some(Validation::Path(path)) = &settings.data.val {
        val = Some(read(path)?);
    }
    if let Some(path) = &settings.data.test {
        test = Some(read(path)?);
    }
    require(
        !settings.augment.mixes() || augmentations.contains(&"augment.mixup"),
        "mixup and cutmix need labelled images",
    )?;
    let share = |Examples { dataset, origin }| (SharedDataset::new(dataset), Rc::from(origin));
    let [(val, val_origin), (test, test_origin)] = [val, test].map(|part| part.map(share).unzip());
    Ok(Read {
        train,
        val,
        test,
        origins: Origins { val: val_origin, test: test_origin },
        augmentations,
        notes,
    })
}

fn reload(card: &Card, pipeline: &Pipeline, request: &Request) -> Result<(Fitted, Parts)> {
    let signature = pipeline.signature.clone();
    let fitted = Fitted::new(card.get(READS)?, signature, card.get("training")?);
    pipeline.input.reload(request, &fitted).map(|parts| (fitted, parts))
}

fn fit(setup: &mut Setup, kind: &InputKind, request: Request) -> Result<(Fitted, Parts)> {
    check_keys(request.settings, kind)?;
    let (pretrained, text_model) = match setup.found()? {
        Some((_, Found::Images(model))) => (Some(&**model), None),
        Some((_, Found::Text(model))) => (None, Some(&**model)),
        None => (None, None),
    };
    let data = &request.settings.data;
    let (mut fitted, parts) = (kind.fit)(&Request { pretrained, text_model, ..request })?;
    if let Some(pretrained) = pretrained {
        let channels = fitted.signature.input[0];
        fitted.signature.scaling = Some(Scaling::of_pretrained(pretrained, channels));
    }
    let head = &mut fitted.signature.head;
    let has_quantiles = head.each_mut().iter().any(|head| !head.quantiles.is_empty());
    require(
        has_quantiles || data.quantiles.is_none(),
        "`--quantiles` needs a number to predict: give `--task regress` if the target is one",
    )?;
    if data.balance == Some(true) {
        balance(head, &*parts.train.dataset)?;
    }
    fitted.signature.calibrated =
        has_quantiles || fitted.signature.columns.is_some() || data.text.is_some();
    setup.card.set(READS, &fitted.reads);
    setup.card.set(BUDGET, &fitted.budget);
    setup.card.set_fields(&fitted.signature);
    Ok((fitted, parts))
}

/// Refuses the keys of other inputs.
fn check_keys(settings: &Settings, kind: &InputKind) -> Result<()> {
    let (given, defaults) = (settings.flattened(), Settings::default().flattened());
    let keys = INPUTS.iter().flat_map(|kind| kind.keys);
    for &key in keys.filter(|key| !kind.keys.contains(key)) {
        let (takers, source) = (takers_of(key), &settings.data.source);
        require(
            given.get(key) == defaults.get(key),
            format!("`{key}` is for {takers}, and would do nothing with {source}"),
        )?;
    }
    Ok(())
}
