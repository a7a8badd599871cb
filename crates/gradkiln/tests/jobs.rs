//! What `Setup` promises a job. It is one test, as runs in one process share libtorch's generator.

use std::sync::atomic::{AtomicI64, Ordering};

use gradkiln::data::Arrays;
use gradkiln::models::layers::Linear;
use gradkiln::prelude::*;
use gradkiln::{Recipe, RecipeBuilder, Run, Search};
use serde::{Deserialize, Serialize};

/// The number of times that anything was fitted.
static FITS: AtomicI64 = AtomicI64::new(0);

/// Learns `y = slope · x + offset` on numbers of its own making.
#[derive(Default, Serialize, Deserialize)]
struct Line {
    truth: Truth,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Truth {
    slope: f64,
    offset: f64,
}

struct Regression(Params, Linear);

impl Job for Line {
    type Task = Regression;

    fn prepare(&self, setup: &mut Setup) -> JobResult<(Regression, Splits<(Tensor, Tensor)>)> {
        // Fitted again, it would give other data.
        let rows = setup.once("rows", || Ok(64 + FITS.fetch_add(1, Ordering::Relaxed)))?;
        let x = Tensor::randn([rows, 1], (Kind::Float, Device::Cpu));
        let y = &x * self.truth.slope + self.truth.offset;
        let mut params = Params::new(setup.device());
        let layer = Linear::new(params.scope("line"), 1, 1)?;
        let splits = Splits::new(Arrays::new(&x, &y)?).val(Arrays::new(&x, &y)?);
        Ok((Regression(params, layer), splits))
    }
}

impl Task for Regression {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.0
    }

    fn step(&mut self, (x, y): &Self::Batch, _: &mut Context) -> TaskResult<Tensor> {
        Ok((x.apply(&self.1) - y).square().mean(None))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Clashing {
    name: String,
}

impl Job for Clashing {
    type Task = Regression;

    fn prepare(&self, setup: &mut Setup) -> JobResult<(Regression, Splits<(Tensor, Tensor)>)> {
        Line::default().prepare(setup)
    }
}

fn recipe() -> RecipeBuilder {
    let registry = Registry::builtin().job::<Line>("line").job::<Clashing>("clashing");
    Recipe::builder().registry(registry).set("device", "cpu")
}

fn line() -> RecipeBuilder {
    let recipe = recipe().set("job.name", "line").set("job.truth.slope", 3.0);
    recipe.set("optim.name", "sgd").set("train.epochs", 20)
}

#[test]
fn a_job_with_its_own_data_and_model() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("run");
    let run =
        |recipe: RecipeBuilder| Run::new(recipe.build()?).folder(&folder).resume(true).train();

    for (key, value) in [("model.name", "cnn"), ("data.target", "y"), ("data.source", "mnist")] {
        let error = run(line().set(key, value)).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains("never asks for"), "{error}");
    }
    let error = recipe().set("job.name", "clashing").build().unwrap_err();
    assert!(error.to_string().contains("has an option `name`"), "{error}");

    FITS.store(0, Ordering::Relaxed);
    run(line().set("optim.lr", 0.2)).unwrap();
    let summary = run(recipe().set("train.epochs", 40)).unwrap().summary;
    assert_eq!((summary.epochs, summary.examples.train), (40, 64));
    assert_eq!(FITS.load(Ordering::Relaxed), 1);
    let weights = Tensor::read_safetensors(folder.join("model.safetensors")).unwrap();
    let slope = &weights.iter().find(|(name, _)| name == "line.weight").unwrap().1;
    assert!((slope.double_value(&[0, 0]) - 3.0).abs() < 1e-3);

    // Without a network of the catalogue, the default space is the learning rate alone.
    let outcome =
        Search::new(line()).folder(scratch.path().join("search")).trials(3).run().unwrap();
    assert_eq!(Vec::from_iter(outcome.best_params.keys()), ["optim.lr"]);
    assert_eq!((outcome.trials.failed, FITS.load(Ordering::Relaxed)), (0, 2));
}
