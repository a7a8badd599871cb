//! The workloads that both criterion and the comparison with the peers time.

#[path = "../../crates/optim/examples/custom_rule/yogi.rs"]
mod yogi;

use gradkiln::backend::{Options, set_grad};
use gradkiln::data::Arrays;
use gradkiln::metrics::{
    Accuracy, Collection, F1, Jaccard, Precision, PredictionKind, Problem, Recall,
};
use gradkiln::models::networks;
use gradkiln::optim::rules::{self, AdamW};
use gradkiln::prelude::*;

/// An optimizer whose parameters of these shapes all have a gradient.
/// The rule `yogi` is the one that the optimizer crate's example defines.
pub fn ready_optimizer(
    rule: &str,
    options: &Options,
    shapes: &[Vec<i64>],
) -> TaskResult<Optimizer> {
    let mut params = Params::new(Device::Cpu);
    for (index, shape) in shapes.iter().enumerate() {
        let random = || Tensor::randn(&shape[..], (Kind::Float, Device::Cpu));
        set_grad(&params.root().parameter(&index.to_string(), &random())?, Some(&random()))?;
    }
    Ok(match rule {
        "yogi" => Optimizer::new(yogi::Yogi { betas: [0.9, 0.999], eps: 1e-3 }, &params)?,
        _ => Optimizer::new(rules::catalogue().build(rule, options)?, &params)?,
    })
}

/// Five metrics of a problem with ten classes.
pub fn five_metrics() -> TaskResult<Collection> {
    let problem = || Problem::multiclass(PredictionKind::Logits).classes(10);
    let collection =
        Collection::new().with(Accuracy::new(problem()))?.with(Precision::new(problem()))?;
    Ok(collection
        .with(Recall::new(problem()))?
        .with(F1::new(problem()))?
        .with(Jaccard::new(problem()))?)
}

/// Random logits and labels of ten classes.
pub fn scored_batch(examples: i64) -> (Tensor, Tensor) {
    (
        Tensor::randn([examples, 10], (Kind::Float, Device::Cpu)),
        Tensor::randint(10, [examples], (Kind::Int64, Device::Cpu)),
    )
}

/// A built-in network on the sample or on random bytes, with AdamW.
pub struct Training {
    task: Classifier,
    optimizer: Optimizer,
    loader: Loader<(Tensor, Tensor)>,
}

gradkiln::backend::debug_fields!([] Training { optimizer, loader });

struct Classifier {
    params: Params,
    network: Box<dyn ModuleT>,
    logs_accuracy: bool,
}

impl Task for Classifier {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (inputs, labels): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let logits = self.network.forward_t(inputs, true);
        if self.logs_accuracy {
            cx.log("accuracy", &Accuracy::default(), (&logits, labels))?;
        }
        Ok(cross_entropy(&logits, labels))
    }
}

impl Training {
    /// An epoch of it has `steps` batches of `batch_size`.
    pub fn new(model: &str, batch_size: usize, steps: usize) -> TaskResult<Self> {
        let architecture = networks::catalogue().build(model, &Options::new())?;
        let (examples, reads_bytes) = (batch_size * steps, architecture.reads_bytes());
        let (loader, input, outputs) = if reads_bytes {
            let bytes = || Tensor::randint(256, [examples as i64, 128], (Kind::Int64, Device::Cpu));
            (Loader::new(Arrays::new(&bytes(), &bytes())?, batch_size)?, &[128][..], 256)
        } else {
            let sample = gradkiln::image_data_set("sample")?.train;
            let images = sample.select(&Vec::from_iter(0..examples))?;
            (Loader::new(images, batch_size)?, &[1, 28, 28][..], 10)
        };
        let mut params = Params::new(Device::Cpu);
        let network = architecture.build(&mut params, input, outputs)?;
        let optimizer = Optimizer::new(AdamW::default(), &params)?;
        let task = Classifier { params, network, logs_accuracy: !reads_bytes };
        Ok(Self { task, optimizer, loader: loader.shuffled(0) })
    }

    /// One epoch of a hand-written loop that logs nothing.
    pub fn bare_epoch(&mut self) -> TaskResult<()> {
        for batch in self.loader.epoch(1) {
            let (inputs, labels) = batch?;
            self.optimizer.backward_step(&cross_entropy(
                &self.task.network.forward_t(&inputs, true),
                &labels,
            ))?;
        }
        Ok(())
    }

    /// The same epoch through the trainer, logging what `gradkiln train` logs.
    pub fn trainer_epoch(&mut self) -> TaskResult<()> {
        Trainer::new()
            .fit(&mut self.task, &mut self.optimizer, &self.loader, None)?
            .next_epoch()?;
        Ok(())
    }
}
