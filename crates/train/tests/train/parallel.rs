//! Fits in several processes. Each test runs itself again as the workers.

#[cfg(target_os = "linux")]
mod rendezvous;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gradkiln_backend::collectives::{Cluster, World};
use gradkiln_backend::{Device, Error, Kind, Params, State, Tensor, channels_last};
use gradkiln_data::{Arrays, Loader};
use gradkiln_metrics::{Accuracy, Auroc, Maximum, PredictionKind, Problem, R2, Total};
use gradkiln_optim::groups::Group;
use gradkiln_optim::rules::{AdaHessian, Lbfgs, Sgd};
use gradkiln_optim::{AnyRule, Optimizer};
use gradkiln_train::{Checkpoints, Context, Per, Precision, StopReason, Task, TaskResult, Trainer};

use crate::{Pair, Recorder, Toy, loader, runs_alone};

/// Runs `body` in each of `processes` workers. Only the process that started them gets an outcome.
fn launch(test: &str, processes: usize, body: impl FnOnce(&World)) -> Option<Result<(), Error>> {
    if !runs_alone(&format!("parallel::{test}")) {
        return None;
    }
    match Cluster::new().processes(processes).timeout(Duration::from_secs(120)).start() {
        Ok(Some(world)) => {
            body(&world);
            None
        }
        ended => Some(ended.map(drop)),
    }
}

fn passes_in(test: &str, processes: usize, body: impl FnOnce(&World)) {
    launch(test, processes, body).transpose().unwrap();
}

fn one_epoch(world: &World) -> Trainer {
    Trainer::new().max_epochs(1).world(world)
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
}

#[test]
fn three_ranks_take_the_steps_of_one() {
    passes_in("three_ranks_take_the_steps_of_one", 3, |world| {
        gradients_are_weighted_by_examples(world);
        unused_and_frozen_parameters_are_skipped_and_buffers_agree(world);
        each_of_two_optimizers_gets_the_mean(world);
        lbfgs_finds_the_mean_of_all_ranks(world);
        metrics_are_those_of_the_whole(world);
        streams_samplers_and_curvature_are_shared(world);
        a_nan_in_one_rank_is_explained_to_all(world);
        one_rank_stops_all(world);
    });
}

fn streams_samplers_and_curvature_are_shared(world: &World) {
    let values = Tensor::from_slice(&[1.0_f32, 5.0, 2.0, 9.0]);
    let uneven = |_| vec![vec![3], vec![0, 1, 2, 3], vec![1, 0], vec![2, 2, 3]];
    let sampled = Loader::with_sampler(Arrays::new(&values, &values).unwrap(), uneven).unwrap();
    for train in [crate::streams::numbers(7), sampled] {
        for rule in [AnyRule::from(Sgd::default()), AdaHessian::default().into()] {
            let [shared, alone] = [world, &World::alone()].map(|world| {
                let mut task =
                    Toy::new(|weight, x, _| Ok(((weight - x).square() * x).mean(None) / 50.0));
                let mut optimizer =
                    Optimizer::builder(rule.clone()).lr(0.5).build(&task.params).unwrap();
                one_epoch(world)
                    .max_epochs(2)
                    .fit(&mut task, &mut optimizer, &train, None)
                    .unwrap()
                    .finish()
                    .unwrap();
                task.weight()
            });
            assert_near(shared, alone);
        }
    }
}

fn a_nan_in_one_rank_is_explained_to_all(world: &World) {
    let (mut task, train) =
        (Toy::new(|weight, x, _| Ok((weight + x).log().mean(None))), loader(&[1.0, 1.0, -1.0], 3));
    let mut optimizer = task.sgd();
    let summary =
        one_epoch(world).fit(&mut task, &mut optimizer, &train, None).unwrap().finish().unwrap();
    assert_eq!(summary.divergence.as_deref(), Some("`log` after the layer `w` gives NaN"));
}

/// The ranks get 2, 1 and 1 examples, and then 1, 0 and 0.
fn gradients_are_weighted_by_examples(world: &World) {
    let train = loader(&[1.0, 1.0, 1.0, 9.0, 8.0], 4);
    for (accumulate, expected) in [(1, &[-3.0, -11.0][..]), (2, &[-4.0])] {
        let mut task = Toy::linear();
        drop(task.params.get("w").unwrap().tensor().detach().fill_(world.rank() as f64));
        let (mut optimizer, mut trainer) = (task.sgd(), one_epoch(world).accumulate(accumulate));
        let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap();
        for weight in expected {
            fit.next_step().unwrap().unwrap();
            assert_near(fit.task().weight(), *weight);
        }
        assert!(fit.next_step().unwrap().is_none());
    }
}

/// Parameters of ones, of several types, layouts and sizes, so that they fill several buckets.
struct Mixed(Params);

impl Mixed {
    fn new() -> Self {
        let ones = |shape: &[i64], kind| Tensor::ones(shape, (kind, Device::Cpu));
        let mut params = Params::new(Device::Cpu);
        let mut root = params.root();
        for (name, value) in [
            ("double", ones(&[3], Kind::Double)),
            ("never", ones(&[2], Kind::Float)),
            ("rare", ones(&[2], Kind::Float)),
            ("kernel", channels_last(&ones(&[2, 3, 2, 2], Kind::Float)).unwrap()),
            ("large", ones(&[300_000], Kind::Float)),
        ] {
            drop(root.parameter(name, &value).unwrap());
        }
        drop(root.buffer("seen", &Tensor::from_slice(&[0.0, f32::NEG_INFINITY])).unwrap());
        drop(root.buffer("count", &Tensor::from(i64::MAX - 10)).unwrap());
        Self(params)
    }

    fn get(&self, name: &str) -> Tensor {
        self.0.get(name).unwrap().tensor().shallow_clone()
    }

    fn ramp() -> Tensor {
        Tensor::arange(24, (Kind::Float, Device::Cpu)).view([2, 3, 2, 2]) / 24
    }
}

impl Task for Mixed {
    type Batch = Pair;

    fn params(&self) -> &Params {
        &self.0
    }

    fn step(&mut self, (x, _): &Pair, _: &mut Context) -> TaskResult<Tensor> {
        drop((self.get("seen").g_add_(&x.sum(None)), self.get("count").g_add_scalar_(1)));
        let always = self.get("double").sum(None)
            + self.get("large").sum(None)
            + (self.get("kernel") * Self::ramp()).sum(None);
        let mut loss = always * x.mean(None);
        if x.max().double_value(&[]) == 3.0 {
            loss += self.get("rare").sum(None) * 6.0;
        }
        Ok(loss)
    }
}

fn unused_and_frozen_parameters_are_skipped_and_buffers_agree(world: &World) {
    let (mut task, train) = (Mixed::new(), loader(&[1.0, 2.0, 3.0, 4.0], 3));
    let optimizer = Optimizer::builder(Sgd::default()).lr(1.0).weight_decay(0.5);
    let (mut optimizer, mut trainer) = (optimizer.build(&task.0).unwrap(), one_epoch(world));
    let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap();
    fit.next_step().unwrap();
    fit.task().0.get("double").unwrap().set_trainable(false).unwrap();
    fit.finish().unwrap();

    // A step halves what it reaches and subtracts the gradient, which is mean(x): 2, and then 4.
    let gap = |name, expected: Tensor| (task.get(name) - expected).abs().max().double_value(&[]);
    for (name, expected) in [("large", -4.75), ("double", -1.5), ("rare", -1.5), ("never", 1.0)] {
        assert!(gap(name, Tensor::from(expected)) < 1e-5, "{name}");
    }
    assert!(gap("kernel", 0.25 - Mixed::ramp() * 5.0) < 1e-5);
    assert_eq!(Vec::<f32>::try_from(task.get("seen")).unwrap(), [5.0, f32::NEG_INFINITY]);
    assert_eq!(task.get("count").int64_value(&[]), i64::MAX - 8);
}

fn each_of_two_optimizers_gets_the_mean(world: &World) {
    let mut params = Params::new(Device::Cpu);
    let [a, b] =
        ["a", "b"].map(|name| params.root().parameter(name, &Tensor::from(1.0_f32)).unwrap());
    let [mut first, mut second] = ["a", "b"].map(|name| {
        let group = Group::new(name, params.get(name));
        Optimizer::builder(Sgd::default()).lr(1.0).build_groups(vec![group]).unwrap()
    });
    let product = [a.shallow_clone(), b.shallow_clone()];
    let mut task = Toy::new(move |_, x, _| Ok((&product[0] * &product[1] * x).mean(None)));
    drop(params.root().parameter("w", &Tensor::from(0.0_f32)).unwrap());
    task.params = params;

    let (both, train) = ([("a", &mut first), ("b", &mut second)], loader(&[1.0, 1.0, 1.0, 9.0], 4));
    one_epoch(world).fit(&mut task, both, &train, None).unwrap().finish().unwrap();
    assert_near(a.double_value(&[]), 1.0 - 3.0);
    assert_near(b.double_value(&[]), 1.0 + 2.0 * 3.0);
}

fn lbfgs_finds_the_mean_of_all_ranks(world: &World) {
    for (values, mean) in [(&[1.0, 1.0, 1.0, 9.0][..], 3.0), (&[1.0, 4.0], 2.5)] {
        let mut task = Toy::new(|weight, x, _| Ok((weight - x).square().mean(None)));
        let mut optimizer = Optimizer::new(Lbfgs::default(), &task.params).unwrap();
        let train = loader(values, 4);
        one_epoch(world).fit(&mut task, &mut optimizer, &train, None).unwrap().finish().unwrap();
        assert_near(task.weight(), mean);
    }
}

/// Also across a checkpoint in mid-epoch, which only rank 0 can see.
fn metrics_are_those_of_the_whole(world: &World) {
    let new_task = || {
        Toy::new(|weight, x, cx| {
            let labels = x.remainder(3).eq(0).to_kind(Kind::Int64);
            cx.log("auroc", &Auroc::new(Problem::binary(PredictionKind::Logits)), (x, &labels))?;
            cx.log("r2", &R2, (&(x + 1.0), x))?;
            cx.per(Per::Both).log("total", &Total, x)?;
            cx.log_value("mean", x.mean(None))?;
            if x.max().double_value(&[]) == 3.0 {
                cx.log("of_one_rank", &Maximum, x)?;
            }
            Ok((weight * x).mean(None))
        })
    };
    let (folder, recorder) = (tempfile::tempdir().unwrap(), Recorder::default());
    let data = loader(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], 3);
    let mut epochs = Vec::new();
    for steps in [1, 3] {
        let checkpoints = Checkpoints::new(folder.path()).resume(true);
        let trainer = one_epoch(world).max_steps(steps).checkpoints(checkpoints);
        let (mut trainer, mut task) = (trainer.log_every(1).sink(recorder.clone()), new_task());
        let mut optimizer = task.sgd();
        let mut fit = trainer.fit(&mut task, &mut optimizer, &data, &data).unwrap();
        epochs.extend(fit.next_epoch().unwrap());
    }

    // The positives 3 and 6 are above 2 and 4 of the 5 others. The variance is 4.
    let expected =
        [("auroc", 0.6), ("r2", 0.75), ("total_epoch", 28.0), ("mean", 4.0), ("of_one_rank", 3.0)];
    for (name, value) in expected {
        for stage in ["train", "val"] {
            assert_near(epochs[1].value(&format!("{stage}/{name}")).unwrap(), value);
        }
    }
    let of_steps = if world.is_main() { &[6.0, 15.0, 7.0][..] } else { &[] };
    assert_eq!(recorder.series("train/total_step"), of_steps);
    assert_eq!(folder.path().read_dir().unwrap().count() > 0, world.is_main());
}

fn one_rank_stops_all(world: &World) {
    use StopReason::{Interrupted, MaxTime, NonFinite, Requested};
    let (is_last, train) = (world.rank() == 2, loader(&[1.0; 30], 3));
    for (reason, steps) in [(Requested, 10), (MaxTime, 0), (Interrupted, 4), (NonFinite, 2)] {
        let interrupt = Arc::new(AtomicBool::new(false));
        let mut trainer = Trainer::new().max_epochs(2).world(world).interrupt(interrupt.clone());
        if is_last && reason == MaxTime {
            trainer = trainer.max_time(Duration::ZERO);
        }
        let mut task = Toy::new(move |weight, x, cx| {
            let is_due = is_last && cx.step() == 2;
            interrupt.fetch_or(is_due && reason == Interrupted, Ordering::Relaxed);
            Ok((weight * x).mean(None) * if is_due && reason == NonFinite { f64::NAN } else { 1.0 })
        });
        let mut optimizer = task.sgd();
        let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap();
        fit.next_epoch().unwrap();
        if is_last {
            fit.stop();
        }
        let summary = fit.finish().unwrap();
        assert_eq!((summary.stop_reason, summary.steps), (reason, steps));
        assert_near(task.weight(), -(steps as f64));
    }
}

/// Five examples, of which the first is wrong. Padding would count that one again.
fn five_examples_count_once(world: &World) {
    let mut task = Toy::new(|weight, x, cx| {
        let logits = Tensor::stack(&[x.zeros_like() + 0.5, x.shallow_clone()], 1);
        cx.log("accuracy", &Accuracy::default(), (&logits, &x.ones_like().to_kind(Kind::Int64)))?;
        cx.log("examples", &Total, &x.ones_like())?;
        Ok((weight * x).mean(None))
    });
    let (mut optimizer, mut trainer) = (task.sgd(), one_epoch(world));
    let [train, test] = [8, 3].map(|batch_size| loader(&[0.0, 1.0, 1.0, 1.0, 1.0], batch_size));
    let fit = trainer.fit(&mut task, &mut optimizer, &train, &train).unwrap();
    let summary = fit.finish_with_test(&test).unwrap();
    for stage in ["val", "test"] {
        assert_eq!(summary.value(&format!("{stage}/accuracy")).unwrap(), 0.8);
        assert_eq!(summary.value(&format!("{stage}/examples")).unwrap(), 5.0);
    }
}

#[test]
fn five_examples_count_once_on_two_ranks() {
    passes_in("five_examples_count_once_on_two_ranks", 2, |world| {
        five_examples_count_once(world);

        // Too long for one collective on rank 1 alone.
        let mut own = State::new();
        own.put("text", &"é".repeat(world.rank() * 5000)).unwrap();
        let length = |state: &State| state.get::<String>("text").unwrap().chars().count();
        assert_eq!(Vec::from_iter(world.gather(&own).unwrap().iter().map(length)), [0, 5000]);
    });
}

#[test]
fn five_examples_count_once_on_eight_ranks() {
    passes_in("five_examples_count_once_on_eight_ranks", 8, five_examples_count_once);
}

#[test]
fn an_error_on_one_rank_reaches_all_by_name() {
    let ended = launch("an_error_on_one_rank_reaches_all_by_name", 4, |world| {
        let rank = world.rank();
        let mut task = Toy::new(move |weight, x, cx| match (rank, cx.step()) {
            (2, 1) => Err("a bad example".into()),
            _ => Ok((weight * x).mean(None)),
        });
        let (mut optimizer, train) = (task.sgd(), loader(&[1.0; 12], 4));
        let mut trainer = one_epoch(world);
        let error = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap().finish();
        let error = error.unwrap_err().to_string();
        assert!(
            error.ends_with("a bad example") && (rank == 2 || error.starts_with("rank 2: ")),
            "{error}"
        );
    });
    ended.transpose().unwrap();
}

#[test]
fn ranks_with_other_data_are_refused() {
    passes_in("ranks_with_other_data_are_refused", 2, |world| {
        let (mut task, train) = (Toy::linear(), loader(&[world.rank() as f32; 4], 2));
        let mut optimizer = task.sgd();
        let error = one_epoch(world).fit(&mut task, &mut optimizer, &train, None).err().unwrap();
        let error = error.to_string();
        assert!(
            error.contains("the training data is 4 examples") && error.ends_with("on rank 1"),
            "{error}"
        );
    });
}

#[test]
fn ranks_in_another_precision_are_refused() {
    passes_in("ranks_in_another_precision_are_refused", 2, |world| {
        let (mut task, train) = (Toy::linear(), loader(&[1.0; 4], 2));
        let mut optimizer = task.sgd();
        let mut trainer =
            one_epoch(world).precision([Precision::Fp16, Precision::Fp32][world.rank()]);
        let error = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap_err().to_string();
        assert!(error.contains("the precision is Fp16 on rank 0, but Fp32 on rank 1"), "{error}");
    });
}
