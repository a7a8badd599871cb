//! What a step does to the weights.

use std::cell::RefCell;
use std::rc::Rc;

use gradkiln_backend::{Kind, Precision, Tensor};
use gradkiln_optim::Optimizer;
use gradkiln_optim::groups::Group;
use gradkiln_optim::rules::{Lbfgs, Sgd};
use gradkiln_train::{StopReason, TaskResult, Trainer};

use crate::{Recorder, Toy, loader};

#[test]
fn accumulation_equals_the_large_batch_and_a_short_last_one() -> TaskResult<()> {
    for (examples, batch_size, expected) in
        [(&[2.0, 4.0, 6.0][..], 1, &[-3.0, -9.0][..]), (&[1.0, 1.0, 1.0, 5.0], 3, &[-2.0])]
    {
        let (mut task, train) = (Toy::linear(), loader(examples, batch_size));
        let (mut optimizer, mut trainer) = (task.sgd(), Trainer::new().max_epochs(1).accumulate(2));
        let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None)?;
        let mut weights = Vec::new();
        while fit.next_step()?.is_some() {
            weights.push(fit.task().weight());
        }
        assert_eq!(weights, expected);
    }
    Ok(())
}

#[test]
fn several_optimizers_each_get_their_own_loss() -> TaskResult<()> {
    let other = Tensor::from(0.0_f32);
    let mut task = Toy::linear();
    let other = task.params.root().parameter("other", &other)?;
    let second = other.shallow_clone();
    task.step = Box::new(move |first, _, cx| {
        Ok((first + &second) * if cx.optimizer() == Some("up") { -1.0 } else { 2.0 })
    });
    let sgd = |name| {
        Optimizer::builder(Sgd::default())
            .lr(1.0)
            .build_groups([Group::new(name, task.params.get(name))])
    };
    let (mut up, mut down) = (sgd("w")?, sgd("other")?);

    let (train, recorder) = (loader(&[0.0; 2], 1), Recorder::default());
    let mut trainer = Trainer::new().max_epochs(1).sink(recorder.clone());
    trainer.fit(&mut task, [("up", &mut up), ("down", &mut down)], &train, None)?.finish()?;
    assert_eq!((task.weight(), other.double_value(&[])), (2.0, -4.0));
    assert_eq!(
        (recorder.series("train/loss/up"), recorder.series("train/loss/down")),
        (vec![0.5], vec![1.0])
    );
    Ok(())
}

#[test]
fn lbfgs_evaluates_one_function_and_updates_buffers_once() -> TaskResult<()> {
    if !crate::runs_alone("updates::lbfgs_evaluates_one_function_and_updates_buffers_once") {
        return Ok(());
    }
    let draws = Rc::new(RefCell::new(Vec::new()));
    let mut task = Toy::linear();
    let calls = task.params.root().buffer("calls", &Tensor::from(0_i64))?;
    let (seen, mut counter) = (draws.clone(), calls.shallow_clone());
    task.step = Box::new(move |weight, x, cx| {
        seen.borrow_mut().push((
            Tensor::from(0.0).uniform(0.0, 1.0).double_value(&[]),
            counter.int64_value(&[]),
        ));
        counter += 1;
        cx.log_value("weight", weight)?;
        Ok((weight - x).square().mean(None))
    });

    let (mut optimizer, train) =
        (Optimizer::new(Lbfgs::default(), &task.params)?, loader(&[2.0, 4.0], 2));
    let mut trainer = Trainer::new().max_epochs(1);
    let epoch = trainer.fit(&mut task, &mut optimizer, &train, None)?.next_epoch()?.unwrap();
    assert!((task.weight() - 3.0).abs() < 1e-5);
    assert_eq!((epoch.value("train/loss")?, epoch.value("train/weight")?), (10.0, 0.0));
    let draws = draws.borrow();
    assert!(draws.len() > 1 && draws.iter().all(|draw| *draw == (draws[0].0, 0)), "{draws:?}");
    assert_eq!(calls.int64_value(&[]), 1);
    Ok(())
}

#[test]
fn averaged_weights_are_validated_and_kept_but_not_trained_on() -> TaskResult<()> {
    let (mut task, data, recorder) = (Toy::linear(), loader(&[1.0], 1), Recorder::default());
    // A decay of 1/8 is below the warm-up's cap.
    let (mut optimizer, mut trainer) =
        (task.sgd(), Trainer::new().max_epochs(2).average_weights(0.125).sink(recorder.clone()));
    let summary = trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish_with_test(&data)?;
    let last = -0.875 / 8.0 - 2.0 * 0.875;
    assert_eq!(
        (recorder.series("train/loss"), recorder.series("val/loss")),
        (vec![0.0, -1.0], vec![-0.875, last])
    );
    assert_eq!((task.weight(), summary.value("test/loss")?), (last, last));
    Ok(())
}

#[test]
fn a_panic_is_an_error_and_the_modes_come_back() -> TaskResult<()> {
    let product_kind = || {
        Tensor::from_slice(&[1.0_f32])
            .view([1, 1])
            .mm(&Tensor::from_slice(&[1.0_f32]).view([1, 1]))
            .kind()
    };
    let mut task = Toy::new(move |weight, x, cx| {
        assert_eq!(product_kind(), Kind::BFloat16);
        Ok(if cx.is_training() { weight * 1.0 } else { x.view([7, 7]) })
    });
    let (mut optimizer, data) = (task.sgd(), loader(&[1.0], 1));
    let mut trainer = Trainer::new().precision(Precision::Bf16);
    let error = trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish().unwrap_err();
    assert_eq!(
        error.to_string(),
        "the task's `step` failed (val, epoch 1, after 1 steps): libtorch: shape '[7, 7]' is invalid for input of size 1"
    );
    assert_eq!(product_kind(), Kind::Float);
    assert!((task.params.get("w").unwrap().tensor() * 2.0).requires_grad());
    Ok(())
}

#[test]
fn a_trainer_fits_twice_alike() -> TaskResult<()> {
    let mut trainer = Trainer::new()
        .max_epochs(3)
        .limit_train_batches(2)
        .stop(gradkiln_train::Stop::Patience(Default::default()));
    for _ in 0..2 {
        let (mut task, data) = (Toy::linear(), loader(&[1.0, 2.0, 100.0], 1));
        let mut optimizer = task.sgd();
        let summary = trainer.fit(&mut task, &mut optimizer, &data, None)?.finish()?;
        assert_eq!(
            (summary.stop_reason, summary.steps, task.weight()),
            (StopReason::MaxEpochs, 6, -9.0)
        );
    }
    Ok(())
}

#[test]
fn a_step_that_failed_is_tried_again_on_the_same_batch() -> TaskResult<()> {
    let mut calls = 0;
    let mut task = Toy::new(move |weight, x, _| {
        calls += 1;
        if calls == 2 { Err("a transient error".into()) } else { Ok((weight * x).mean(None)) }
    });
    let (mut optimizer, data) = (task.sgd(), loader(&[1.0, 10.0, 100.0], 1));
    let mut trainer = Trainer::new().max_epochs(1);
    let mut fit = trainer.fit(&mut task, &mut optimizer, &data, None)?;
    assert!(fit.next_epoch().is_err());
    assert_eq!((fit.finish()?.steps, task.weight()), (3, -111.0));
    Ok(())
}
