//! The job that a recipe runs by default.

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
use gradkiln_data::Loader;
use serde::{Deserialize, Serialize};

use super::data::{Loaded, choose_input, load, recognise};
use super::importance::importances;
use super::inputs::{InputKind, READS};
use super::objectives::HeldOut;
use super::pipeline::Pipeline;
use super::predictor::Predictor;
use super::task::SupervisedTask;
use super::tensors::{FOLD, INPUT, NamedTensors};
use crate::error::require;
use crate::files::OUT_OF_FOLD;
use crate::job::{Job, JobResult, Network, Review, Setup, Splits};
use crate::recipe::{Settings, Source};
use crate::{Error, Result};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Supervised {}

impl Job for Supervised {
    type Task = SupervisedTask<Predictor>;

    fn prepare(&self, setup: &mut Setup) -> JobResult<(Self::Task, Splits<NamedTensors>)> {
        let settings = setup.settings;
        require(
            settings.train.watch.as_deref() != Some("train/accuracy") || !settings.augment.mixes(),
            "`train/accuracy` cannot be watched with mixup or cutmix, as a mixed image has no one right class",
        )?;
        // A misspelt path is refused before any weights are downloaded.
        Source::find(&settings.data.source)?;
        forget_input_of_other_network(setup)?;
        let architecture = setup.architecture()?;
        let input = choose_input(setup, Some(&architecture))?;
        check_network(settings, input, &architecture)?;

        let embeds_columns = architecture.for_tables().is_some();
        let Loaded { splits, origins, pipeline } = load(setup, input, embeds_columns)?;
        for (name, better) in pipeline.objective.metrics() {
            setup.metric(&name, better);
        }
        let network = match architecture {
            // Once more, now that the sizes which follow the data are known.
            Network::Named(_) => setup.architecture()?,
            Network::Text(_) => architecture,
        };
        let model = Predictor::new(pipeline, &network, setup.device())?;
        setup.load_pretrained(&model.params, &model.pipeline.signature.input)?;
        Ok((SupervisedTask { model, label_smoothing: setup.label_smoothing(), origins }, splits))
    }

    fn base_recipe(source: &str, has_target: bool) -> Result<&'static str> {
        let source = Source::find(source)?;
        (recognise(&source, has_target, None)?.base_recipe)(&source)
    }

    fn review(task: &Self::Task, loader: &Loader<NamedTensors>, split: &str) -> Result<Review> {
        let (model, origins) = (&task.model, &task.origins);
        let Some(origin) = origins.test.as_deref().or(origins.val.as_deref()) else {
            return Ok(Review::default());
        };
        let batches = &mut loader.epoch(0).map(|batch| {
            let mut batch = batch?;
            Ok::<_, Error>((model.infer(&mut batch)?, batch.without(INPUT)))
        });
        let target_name = model.pipeline.input.target_names().first().copied().unwrap_or("y");
        let review =
            model.pipeline.objective.review(HeldOut { batches, origin, split, target_name })?;
        Ok(Review { importances: importances(model, loader)?, ..review })
    }

    /// After cross-validation, each row's prediction by the network that has not seen it.
    fn write_files(task: &Self::Task, val: &Loader<NamedTensors>, folder: &Path) -> Result<()> {
        let (model, pipeline) = (&task.model, &task.model.pipeline);
        let (Some(_), Some(origin), Some(answers)) =
            (pipeline.signature.folds, task.origins.val.as_deref(), &pipeline.answers)
        else {
            return Ok(());
        };
        let mut folds = Vec::new();
        for batch in val.epoch(0) {
            let of_batch = Vec::<i64>::try_from(&batch?[FOLD])?;
            folds.extend(of_batch.into_iter().map(|fold| (fold + 1).to_string()));
        }
        let kept = pipeline.identifiers(origin).into_iter().chain(pipeline.input.target_names());
        let (mut sheet, mut text) = (origin.spreadsheet(answers, kept)?, Vec::new());
        sheet.kept.insert(0, (FOLD, folds.iter().map(String::as_str).collect()));
        sheet.write(&mut text, model.values(val, origin, answers), Error::Output)?;
        Ok(write_atomically(&folder.join(OUT_OF_FOLD), &text)?)
    }
}

/// A search's card was fitted for its first network, and a trial may have another.
fn forget_input_of_other_network(Setup { card, settings, .. }: &mut Setup) -> Result<()> {
    let model = &settings.model;
    let is_other = !model.is_pretrained() && card.text("model") != Some(&model.name);
    if is_other && card.has(READS) && Pipeline::from_card(card)?.input.depends_on_network() {
        card.entries.shift_remove(READS);
    }
    Ok(())
}

fn check_network(settings: &Settings, input: &InputKind, network: &Network) -> Result<()> {
    let (source, name, reads_bytes) =
        (&settings.data.source, &settings.model.name, network.reads_bytes());
    if let Some(transformer) = network.transformer() {
        return match transformer.config().is_decoder() {
            true => require(
                input.name == "corpus" && settings.data.target.is_none(),
                format!(
                    "`{name}` is a decoder, which learns to continue the texts of a file, with no `--target`; classes and values need an encoder"
                ),
            ),
            false => require(
                input.name == "table",
                format!(
                    "`{name}` is an encoder, which needs a table with `--text` and `--target`, and {source} is none"
                ),
            ),
        };
    }
    let advice =
        "give `--target` if it is a table, or choose `byte-gpt`, `byte-cnn` or `byte-transformer`";
    require(
        reads_bytes || !input.is_bytes,
        format!("{source} is read as bytes, which `{name}` cannot predict: {advice}"),
    )?;
    require(
        !reads_bytes || input.is_bytes,
        format!("`{name}` predicts the next byte of a file, and {source} is another kind of data"),
    )
}
