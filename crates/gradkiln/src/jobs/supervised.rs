//! The job that a recipe runs by default.

use std::borrow::Borrow;

use gradkiln_backend::{Params, Tensor};
use gradkiln_data::Loader;
use gradkiln_train::{Context, Task, TaskResult};
use serde::{Deserialize, Serialize};

use super::data::{Loaded, choose_input, load, recognise};
use super::examples::Origin;
use super::inputs::{InputKind, READS};
use super::objectives::HeldOut;
use super::pipeline::Pipeline;
use super::predictor::Predictor;
use super::tensors::NamedTensors;
use crate::error::require;
use crate::job::{Job, JobResult, Review, Setup, Splits};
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
        let input = choose_input(setup, architecture.reads_bytes())?;
        check_network(settings, input, architecture.reads_bytes())?;

        let Loaded { splits, held_out, pipeline } = load(setup, input)?;
        for (name, better) in pipeline.objective.metrics() {
            setup.metric(name, *better);
        }
        let model = Predictor::new(pipeline, &*architecture, setup.device())?;
        setup.load_pretrained(&model.params, &model.pipeline.signature.input)?;
        Ok((SupervisedTask { model, label_smoothing: setup.label_smoothing(), held_out }, splits))
    }

    fn base_recipe(source: &str, has_target: bool) -> Result<&'static str> {
        let source = Source::find(source)?;
        (recognise(&source, has_target, false)?.base_recipe)(&source)
    }

    fn review(task: &Self::Task, batches: &Loader<NamedTensors>, split: &str) -> Result<Review> {
        let (model, Some(origin)) = (&task.model, task.held_out.as_deref()) else {
            return Ok(Review::default());
        };
        let batches = &mut batches.epoch(0).map(|batch| {
            let mut batch = batch?;
            Ok::<_, Error>((model.infer(&mut batch)?, batch))
        });
        let target_name = model.pipeline.input.target_name();
        model.pipeline.objective.review(HeldOut { batches, origin, split, target_name })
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

fn check_network(settings: &Settings, input: &InputKind, reads_bytes: bool) -> Result<()> {
    let (source, name) = (&settings.data.source, &settings.model.name);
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

/// A run owns its model, and `eval` borrows one.
pub(crate) struct SupervisedTask<M> {
    model: M,
    label_smoothing: f64,
    held_out: Option<Box<dyn Origin>>,
}

impl<'a> SupervisedTask<&'a Predictor> {
    pub(crate) fn evaluating(model: &'a Predictor) -> Self {
        Self { model, label_smoothing: 0.0, held_out: None }
    }
}

impl<M: Borrow<Predictor>> Task for SupervisedTask<M> {
    type Batch = NamedTensors;

    fn params(&self) -> &Params {
        &self.model.borrow().params
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &NamedTensors, cx: &mut Context) -> TaskResult<Tensor> {
        let model = self.model.borrow();
        let outputs = model.forward(batch, cx.is_training());
        // Without it in validation, scores stay comparable between recipes.
        let smoothing = if cx.is_training() { self.label_smoothing } else { 0.0 };
        model.pipeline.objective.loss(&outputs, batch, smoothing, cx)
    }
}
