//! A fit in which the host runs ahead: its records, its checkpoints and its failures.

use gradkiln::backend::test_support::on_gpu;
use gradkiln::backend::{Precision, State};
use gradkiln::optim::rules::Lbfgs;
use gradkiln::prelude::*;
use gradkiln::train::{Checkpoints, Error, Every, StopReason};

use crate::{Classifier, loader, lock_generator, trainer};

#[test]
fn it_reports_what_the_cpu_does_in_the_same_order() {
    let _lock = lock_generator();
    let trainer = || trainer().validate_every(Every::Steps(7)).average_weights(0.9).max_steps(29);
    let expected = Classifier::new(Device::Cpu).fit(trainer()).unwrap();
    let found = on_gpu(|device| Classifier::new(device).fit(trainer()).unwrap());
    assert_eq!(found.warnings, [""; 0]);
    found.assert_like(&expected, 1e-4);
}

#[test]
fn half_precision_ends_near_full_precision() {
    let _lock = lock_generator();
    let loss = |device, precision: Precision| {
        let fitted = Classifier::new(device).fit(trainer().precision(precision)).unwrap();
        assert_eq!(fitted.warnings, precision.warning(device).as_slice());
        fitted.summary.value("val/loss").unwrap()
    };
    let expected = loss(Device::Cpu, Precision::Fp32);
    for precision in [Precision::Bf16, Precision::Fp16] {
        // The CPU's kernels would leave such small layers in `f32`.
        let _mode = gradkiln::backend::kernels::KernelMode::set(false);
        for found in [loss(Device::Cpu, precision), on_gpu(|device| loss(device, precision))] {
            assert!(found != expected && (found - expected).abs() < 0.03, "{found} {expected}");
        }
    }
}

#[test]
fn fp16_keeps_gradients_that_would_vanish_unscaled() {
    let _lock = lock_generator();
    let grad_size = |device| {
        // The logits' gradients are under 2^-25, which is 0 in `float16`.
        let mut task = Classifier::new(device).with(|loss, _| Ok(loss * 1e-7));
        drop(task.fit(trainer().max_steps(1).precision(Precision::Fp16)).unwrap());
        task.params.get("head.bias").unwrap().grad().unwrap().norm().double_value(&[])
    };
    let mut exact = Classifier::new(Device::Cpu).with(|loss, _| Ok(loss * 1e-7));
    drop(exact.fit(trainer().max_steps(1)).unwrap());
    let expected = exact.params.get("head.bias").unwrap().grad().unwrap().norm().double_value(&[]);
    for found in [grad_size(Device::Cpu), on_gpu(grad_size)] {
        assert!((found / expected - 1.0).abs() < 0.01, "{found} is not {expected}");
    }
}

fn newest_checkpoint(folder: &std::path::Path) -> State {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|file| file.extension().is_some_and(|end| end == "safetensors"));
    State::load(files.max().unwrap()).unwrap()
}

#[test]
fn checkpoints_move_between_cpu_and_gpu_in_mid_epoch() {
    let _lock = lock_generator();
    let expected = Classifier::new(Device::Cpu).fit(trainer().average_weights(0.9)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let fit_until = |device, steps| {
        let checkpoints = Checkpoints::new(folder.path()).resume(true);
        let trainer = trainer().average_weights(0.9).checkpoints(checkpoints).max_steps(steps);
        Classifier::new(device).fit(trainer).unwrap()
    };
    drop(fit_until(Device::Cpu, 5));
    drop(on_gpu(|device| fit_until(device, 17)));
    drop(fit_until(Device::Cpu, 25));
    on_gpu(|device| fit_until(device, 33)).assert_ends_like(&expected, 1e-4);
}

#[test]
fn the_loss_scale_and_its_skipped_steps_survive_a_checkpoint() {
    let _lock = lock_generator();
    let check = |device| {
        let fit_until = |folder: &std::path::Path, steps| {
            let trainer = trainer().checkpoints(Checkpoints::new(folder).resume(true));
            // Large enough to overflow for the first steps.
            let mut task = Classifier::new(device).with(|loss, _| Ok(loss * 256.0));
            let fitted = task.fit(trainer.precision(Precision::Fp16).max_steps(steps)).unwrap();
            (fitted, newest_checkpoint(folder).part("loss_scale.0").get::<f64>("scale").unwrap())
        };
        let [whole, broken] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (expected, last_scale) = fit_until(whole.path(), 20);
        assert_eq!(fit_until(broken.path(), 3).1, 65536.0 / 8.0);
        let (found, scale) = fit_until(broken.path(), 20);
        assert!(scale == last_scale && scale < 8192.0);
        found.assert_ends_like(&expected, 1e-6);
    };
    check(Device::Cpu);
    on_gpu(check);
}

#[test]
fn a_loss_that_is_not_finite_stops_it_at_the_next_report_and_spoils_no_checkpoint() {
    let _lock = lock_generator();
    on_gpu(|device| {
        let folder = tempfile::tempdir().unwrap();
        let mut task = Classifier::new(device)
            .with(|loss, cx| Ok(loss * if cx.step() == 13 { f64::NAN } else { 1.0 }));
        let trainer = trainer().replay(false).checkpoints(Checkpoints::new(folder.path()));
        let summary = task.fit(trainer).unwrap().summary;
        assert_eq!((summary.stop_reason, summary.steps), (StopReason::NonFinite, 16));
        let saved = newest_checkpoint(folder.path());
        assert!(saved.tensors().values().all(|it| it.isnan().any().int64_value(&[]) == 0));
    });
}

#[test]
fn running_out_of_memory_names_the_batch_size_and_leaves_the_device_usable() {
    let _lock = lock_generator();
    on_gpu(|device| {
        let mut greedy = Classifier::new(device).with(move |loss, _| {
            drop(Tensor::empty([1 << 57], (Kind::Uint8, device)));
            Ok(loss)
        });
        let error = greedy.fit(trainer().accumulate(3)).err().unwrap();
        assert!(matches!(error, Error::OutOfMemory { batch_size: 8, .. }), "{error}");
        assert!(error.to_string().contains("`--batch-size 4 --accumulate 6`"), "{error}");
        assert!(!gradkiln::Error::from(error).is_bad_input());
        assert_eq!(Classifier::new(device).fit(trainer()).unwrap().summary.steps, 33);
    });
}

#[test]
fn precisions_that_cannot_work_are_not_silently_ignored() {
    let _lock = lock_generator();
    let mut task = Classifier::new(Device::Cpu);
    let warnings = task.fit(trainer().max_steps(1).precision(Precision::Tf32)).unwrap().warnings;
    assert!(warnings.len() == 1 && warnings[0].contains("TF32"), "{warnings:?}");

    let mut lbfgs = Optimizer::new(Lbfgs::default(), &task.params).unwrap();
    let (mut trainer, data) = (trainer().precision(Precision::Fp16), loader(Device::Cpu));
    let error = trainer.fit(&mut task, &mut lbfgs, &data, None).err().unwrap();
    assert!(error.to_string().contains("L-BFGS"), "{error}");
}
