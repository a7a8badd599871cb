//! Steps that are replayed as a graph against steps that are not.

use gradkiln::backend::test_support::{on_gpu, take_replays};
use gradkiln::backend::{Precision, Random};
use gradkiln::data::Arrays;
use gradkiln::metrics::Accuracy;
use gradkiln::models::networks;
use gradkiln::optim::groups::Group;
use gradkiln::optim::rules::Sgd;
use gradkiln::prelude::*;

use crate::{Classifier, Fitted, Pair, Recorder, loader, lock_generator, trainer, wave};

fn with_dropout(device: Device) -> Classifier {
    Classifier { dropout: 0.3, ..Classifier::new(device) }
}

#[test]
fn schedules_metrics_buffers_and_dropout_are_those_of_eager_steps() {
    let _lock = lock_generator();
    on_gpu(|device| {
        // Three steps come before the first replay. Each epoch ends with a short batch.
        for (precision, accumulate, replays) in [
            (Precision::Fp32, 1, 30 - 3),
            (Precision::Bf16, 2, 15 - 3),
            (Precision::Fp16, 1, 30 - 3),
        ] {
            let trainer = || trainer().precision(precision).accumulate(accumulate);
            let (mut replayed, mut eager) = (with_dropout(device), with_dropout(device));
            take_replays();
            let found = replayed.fit(trainer()).unwrap();
            assert_eq!(found.warnings, precision.warning(device).as_slice());
            found.assert_like(&eager.fit(trainer().replay(false)).unwrap(), 1e-6);
            assert_eq!((take_replays(), replayed.calls), (replays, 33));
        }
    });
}

#[test]
fn a_step_that_cannot_be_replayed_runs_eagerly_with_one_warning() {
    let _lock = lock_generator();
    type Extra = fn(Tensor, &mut Context) -> TaskResult<Tensor>;
    let obstacles: [(Extra, &str); 8] = [
        (|loss, _| Ok(loss.view([1, 1]).linalg_eigvalsh("L").sum(None)), "reads a value"),
        (|loss, _| Ok(&loss / loss.f_double_value(&[])?), "reads a value"),
        (|loss, _| Ok(loss.masked_select(&loss.gt(0.0)).sum(None)), "reads a value"),
        (|loss, _| Ok(&loss * Tensor::from(0.5).set_requires_grad(true)), "needs a gradient"),
        (|loss, cx| Ok(loss * cx.value("train/accuracy")?), "a value"),
        (
            |loss, _| {
                let mut factor = loss.f_empty_like()?;
                factor.f_copy_(&Tensor::from(0.5_f32))?;
                Ok(loss * factor)
            },
            "captur",
        ),
        (|loss, cx| Ok(loss * (1.0 + cx.step() as f64)), "looks at the step"),
        (|loss, cx| Ok(cx.log_value("one", 1.0).map(|()| loss)?), "not on the GPU"),
    ];
    on_gpu(|device| {
        for (obstacle, reason) in obstacles {
            let fit = |replay| with_dropout(device).with(obstacle).fit(trainer().replay(replay));
            let found = fit(true).unwrap();
            assert!(found.warnings.len() == 1, "{:?}", found.warnings);
            assert!(found.warnings[0].contains(reason), "{:?}", found.warnings);
            found.assert_like(&fit(false).unwrap(), 1e-6);
        }
        assert_eq!(with_dropout(device).fit(trainer()).unwrap().warnings, [""; 0]);
    });
}

#[test]
fn changes_between_steps_take_effect_at_once() {
    let _lock = lock_generator();
    let fit = |device, replay| {
        let (mut task, recorder, data) =
            (with_dropout(device), Recorder::default(), loader(device));
        let body = task.params.get("body.weight").unwrap().clone();
        let (mut optimizer, mut trainer) =
            (task.optimizer(), trainer().replay(replay).sink(recorder.clone()));
        let mut fit = trainer.fit(&mut task, &mut optimizer, &data, None).unwrap();
        take_replays();
        while let Some(values) = fit.next_step().unwrap() {
            match values.step {
                6 => body.set_trainable(false).unwrap(),
                13 => fit.task().dropout = 0.6,
                20 => fit.optimizer().set_lr(0.1).unwrap(),
                24 => body.set_trainable(true).unwrap(),
                _ => {}
            }
        }
        let summary = fit.finish().unwrap();
        assert_eq!(take_replays() > 8, replay);
        Fitted::new(&recorder, &task.params, summary)
    };
    on_gpu(|device| fit(device, true).assert_like(&fit(device, false), 1e-6));
}

#[test]
fn a_trained_tensor_outside_the_tasks_parameters_keeps_getting_gradients() {
    let _lock = lock_generator();
    on_gpu(|device| {
        let mut outside = Params::new(device);
        let offset = outside.root().parameter("offset", &Tensor::from(0.0_f32)).unwrap();
        let in_loss = offset.shallow_clone();
        let mut task = Classifier::new(device).with(move |loss, _| Ok(loss - &in_loss));
        let mut optimizer = Optimizer::new(Sgd::default(), task.params()).unwrap();
        let (mut trainer, train) = (trainer(), loader(device));
        let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None).unwrap();
        // It joins once the step has been captured.
        (0..6).for_each(|_| drop(fit.next_step().unwrap()));
        fit.optimizer().add_group(Group::new("late", outside.parameters()).lr(1.0)).unwrap();
        fit.finish().unwrap();
        assert_eq!(offset.double_value(&[]), 33.0 - 6.0);
    });
}

#[test]
fn a_number_that_changes_now_and_then_is_captured_again_for_as_long_as_that_pays() {
    let _lock = lock_generator();
    let replays = |device, interval: i32, steps: u64| {
        let mut calls = 0;
        let mut task = Classifier::new(device).with(move |loss, _| {
            calls += 1;
            Ok(loss * f64::from(1 + calls / interval))
        });
        let trainer = Trainer::new().max_epochs(steps / 10).limit_train_batches(10);
        take_replays();
        let fitted = task.fit(trainer.limit_val_batches(1)).unwrap();
        (take_replays(), fitted.warnings.len())
    };
    on_gpu(|device| {
        // Each change costs two steps that miss the graph, and two that are traced.
        assert_eq!(replays(device, 111, 1100), (1100 - 3 - 9 * 4, 0));
        assert_eq!(replays(device, 10, 100), (8 * 6, 1));
    });
}

#[test]
fn a_step_with_a_gradient_penalty_is_replayed() {
    let _lock = lock_generator();
    let fit = |device, replay| {
        let task = with_dropout(device);
        let weight = task.params.get("body.weight").unwrap().tensor().shallow_clone();
        let mut task = task.with(move |loss, _| {
            let slope = Tensor::run_backward(&[&loss], &[&weight], true, true).remove(0);
            Ok(loss + slope.square().sum(None))
        });
        task.fit(trainer().replay(replay)).unwrap()
    };
    on_gpu(|device| {
        take_replays();
        fit(device, true).assert_like(&fit(device, false), 1e-6);
        assert_eq!(take_replays(), 30 - 3);
    });
}

struct Network(Params, Box<dyn ModuleT>);

impl Task for Network {
    type Batch = Pair;

    fn params(&self) -> &Params {
        &self.0
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, (inputs, labels): &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        let logits = self.1.forward_t(inputs, cx.is_training());
        cx.log("accuracy", &Accuracy::default(), (&logits, labels))?;
        Ok(cross_entropy(&logits, labels))
    }
}

#[test]
fn every_family_of_networks_can_be_replayed() {
    let _lock = lock_generator();
    let fit = |name: &str, device, replay| {
        let architecture = networks::catalogue().build(name, &Default::default()).unwrap();
        let whole =
            |shape: &[i64], below: f64| (wave(shape, 0.9).abs() * below).to_kind(Kind::Int64);
        let (inputs, labels, outputs) = match architecture.reads_bytes() {
            true => (whole(&[24, 8], 255.0), whole(&[24, 8], 99.0), 256),
            false => (wave(&[24, 3, 16, 16], 0.3), whole(&[24], 3.9), 4),
        };
        Random::new(0, "weights", 0, 0).seed_libtorch();
        let mut params = Params::new(device);
        let network = architecture.build(&mut params, &inputs.size()[1..], outputs).unwrap();
        let mut optimizer = Optimizer::builder(Sgd::default()).lr(1e-3).build(&params).unwrap();
        let data = Loader::new(Arrays::new(&inputs, &labels).unwrap(), 4).unwrap();

        let (mut task, recorder) = (Network(params, network), Recorder::default());
        let mut trainer = trainer().max_epochs(1).replay(replay).sink(recorder.clone());
        let summary =
            trainer.fit(&mut task, &mut optimizer, &data, None).unwrap().finish().unwrap();
        Fitted::new(&recorder, &task.0, summary)
    };
    on_gpu(|device| {
        for name in networks::catalogue().names() {
            // The larger ones have the same layers.
            if ["resnet34", "resnet50", "vit-small", "vit-base"].contains(&name) {
                continue;
            }
            take_replays();
            let found = fit(name, device, true);
            assert_eq!((take_replays(), &found.warnings[..]), (6 - 3, &[][..]), "{name}");
            // A GPU's convolutions add in no fixed order.
            found
                .assert_like(&fit(name, device, false), if device.is_cuda() { 5e-3 } else { 1e-6 });
        }
    });
}
