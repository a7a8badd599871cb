//! Updates, data, fits and recipes on a GPU against the CPU. Without a GPU, the same paths are
//! simulated on the CPU, and what only a GPU can show is ignored.
//!
//! `cargo xtask gpu-check` runs this on another machine, so it reads no file of the checkout.

mod changes;
mod data;
mod devices;
mod fits;
mod hardware;
mod kernels;
mod loss_scaling;
mod recipes;
mod replays;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gradkiln::backend::Random;
use gradkiln::data::Arrays;
use gradkiln::metrics::{Accuracy, Pearson, Spearman};
use gradkiln::models::layers::Linear;
use gradkiln::optim::rules::AdamW;
use gradkiln::optim::schedules::Cosine;
use gradkiln::prelude::*;
use gradkiln::train::sinks::Sink;
use gradkiln::train::{Per, Record, Summary, Values};

type Pair = (Tensor, Tensor);

/// Every fit seeds libtorch's one generator, so the tests take turns.
fn lock_generator() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Numbers in -1..1 that are the same on every machine.
fn wave(shape: &[i64], frequency: f64) -> Tensor {
    let positions = Tensor::arange(shape.iter().product::<i64>(), (Kind::Double, Device::Cpu));
    ((positions + 1.0).square() * frequency).sin().to_kind(Kind::Float).view(shape)
}

/// Every element of every parameter and buffer, in order, on the CPU.
fn flat(params: &Params) -> Tensor {
    let part = |tensor: &Tensor| tensor.reshape(-1).to_device(Device::Cpu).to_kind(Kind::Double);
    let parts = params.parameters().chain(params.buffers()).map(|param| part(param.tensor()));
    Tensor::cat(&Vec::from_iter(parts), 0).detach()
}

fn distance(found: &Tensor, expected: &Tensor) -> f64 {
    (found - expected).abs().max().double_value(&[])
}

/// Ten whole batches of 8 and a short one.
fn loader(device: Device) -> Loader<Pair> {
    let inputs = wave(&[85, 6], 0.7);
    let examples = Arrays::new(&inputs, &inputs.narrow(1, 0, 3).argmax(1, false)).unwrap();
    Loader::new(examples, 8).unwrap().shuffled(1).to_device(device).unwrap()
}

type Extra = Box<dyn FnMut(Tensor, &mut Context) -> TaskResult<Tensor>>;

/// A classifier with a buffer, which logs every kind of statistic.
struct Classifier {
    params: Params,
    layers: [Linear; 2],
    mean: Tensor,
    dropout: f64,
    /// Sees the loss of each training step, and may change it.
    extra: Extra,
    /// How often a training `step` has run.
    calls: usize,
}

impl Classifier {
    fn new(device: Device) -> Self {
        Random::new(0, "weights", 0, 0).seed_libtorch();
        let mut params = Params::new(device);
        let layers = [("body", 6, 16), ("head", 16, 3)]
            .map(|(name, from, to)| Linear::new(params.scope(name), from, to).unwrap());
        let mean = params.root().buffer("mean", &wave(&[16], 1.0)).unwrap();
        Self { params, layers, mean, dropout: 0.0, extra: Box::new(|loss, _| Ok(loss)), calls: 0 }
    }

    fn with(self, extra: impl FnMut(Tensor, &mut Context) -> TaskResult<Tensor> + 'static) -> Self {
        Self { extra: Box::new(extra), ..self }
    }

    fn optimizer(&self) -> Optimizer {
        let builder = Optimizer::builder(AdamW::default()).lr(0.02).max_grad_norm(0.5);
        builder.schedule(Cosine::new(30).with_warmup(3)).build(&self.params).unwrap()
    }

    fn fit(&mut self, trainer: Trainer) -> gradkiln::train::Result<Fitted> {
        let (recorder, data, mut optimizer) =
            (Recorder::default(), loader(self.params.device()), self.optimizer());
        let summary =
            trainer.sink(recorder.clone()).fit(self, &mut optimizer, &data, &data)?.finish()?;
        Ok(Fitted::new(&recorder, &self.params, summary))
    }
}

impl Task for Classifier {
    type Batch = Pair;

    fn params(&self) -> &Params {
        &self.params
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, (inputs, labels): &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        let hidden = inputs.apply(&self.layers[0]).tanh().to_kind(Kind::Float);
        let logits = (&hidden - &self.mean).dropout(self.dropout, cx.is_training());
        let logits = logits.apply(&self.layers[1]);
        let (score, first) = (logits.select(1, 0), inputs.select(1, 0));
        cx.log("accuracy", &Accuracy::default(), (&logits, labels))?;
        cx.per(Per::Both).log("pearson", &Pearson, (&score, &first))?;
        cx.log("spearman", &Spearman, (&score, &first))?;
        cx.per(Per::Step).log_value("size", hidden.abs().mean(None))?;

        let loss = cross_entropy(&logits, labels);
        if !cx.is_training() {
            return Ok(loss);
        }
        self.calls += 1;
        drop(self.mean.lerp_(&hidden.detach().mean_dim(0, false, None), 0.1));
        (self.extra)(loss, cx)
    }
}

/// Three epochs, with every second step logged.
fn trainer() -> Trainer {
    Trainer::new().max_epochs(3).log_every(2)
}

#[derive(Clone, Default)]
struct Recorder(Rc<RefCell<(Vec<Values>, Vec<String>)>>);

impl Sink for Recorder {
    fn write(&mut self, record: Record) -> gradkiln::train::Result<()> {
        match record {
            Record::Values(values) => self.0.borrow_mut().0.push(values.clone()),
            Record::Warning(warning) => self.0.borrow_mut().1.push(warning.into()),
            _ => {}
        }
        Ok(())
    }
}

/// All that a fit has left.
struct Fitted {
    values: Vec<Values>,
    warnings: Vec<String>,
    weights: Tensor,
    summary: Summary,
}

impl Fitted {
    fn new(recorder: &Recorder, params: &Params, summary: Summary) -> Self {
        let (values, warnings) = recorder.0.take();
        Self { values, warnings, weights: flat(params), summary }
    }

    /// Holds its weights, and the records that it has, to the last ones of `expected`.
    #[track_caller]
    fn assert_ends_like(&self, expected: &Self, bound: f64) {
        let error = distance(&self.weights, &expected.weights);
        assert!(error <= bound, "the weights are off by {error}");
        assert!(!self.values.is_empty());
        for (found, expected) in self.values.iter().rev().zip(expected.values.iter().rev()) {
            let position = |of: &Values| (of.kind, of.epoch, of.step, of.lr, of.values.len());
            assert_eq!(position(found), position(expected));
            for (name, value) in &expected.values {
                let error = (found.value(name).unwrap() - value).abs();
                assert!(error <= bound, "{name} is off by {error} at step {}", found.step);
            }
        }
    }

    #[track_caller]
    fn assert_like(&self, expected: &Self, bound: f64) {
        assert_eq!(self.values.len(), expected.values.len());
        self.assert_ends_like(expected, bound);
    }
}
