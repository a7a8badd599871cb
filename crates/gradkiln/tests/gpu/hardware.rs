//! What only real GPUs can show. `cargo xtask gpu-check` runs these where it finds the GPUs.

use std::process::Command;

use gradkiln::backend::Precision;
use gradkiln::backend::gpu::GpuStatus;
use gradkiln::backend::internal::Runtime;
use gradkiln::backend::test_support::forbid_synchronization;
use gradkiln::prelude::*;

use crate::{Classifier, lock_generator, trainer, wave};

fn gpu() -> Device {
    let device = DeviceChoice::Auto.resolve().unwrap();
    assert!(device.is_cuda(), "{}", GpuStatus::detect());
    device
}

#[test]
#[ignore = "needs a GPU"]
fn steps_do_not_wait_for_the_gpu() {
    let (_lock, device) = (lock_generator(), gpu());
    // From the middle of step 3 to the middle of step 10, libtorch refuses to wait for a stream.
    let fit = |reads: bool| {
        let mut task = Classifier::new(device).with(move |loss, cx| {
            forbid_synchronization((2..9).contains(&cx.step()));
            if reads {
                loss.f_double_value(&[])?;
            }
            Ok(loss)
        });
        let outcome = task.fit(trainer().replay(false).log_every(50).average_weights(0.9));
        forbid_synchronization(false);
        outcome.map(drop)
    };
    fit(false).unwrap();
    assert!(fit(true).is_err(), "a wait would not have been noticed");
}

#[test]
#[ignore = "needs a GPU from Ampere on"]
fn products_are_rounded_to_tf32_only_when_it_is_asked_for() {
    let (_lock, device) = (lock_generator(), gpu());
    let error = |precision| {
        let matrix = wave(&[256, 256], 0.3).to_device(device);
        let exact = matrix.to_kind(Kind::Double).mm(&matrix.to_kind(Kind::Double));
        let mut task = Classifier::new(device).with(move |loss, cx| {
            cx.log_value("error", (matrix.mm(&matrix) - &exact).abs().max())?;
            Ok(loss)
        });
        let fitted = task.fit(trainer().max_steps(1).precision(precision)).unwrap();
        fitted.values.last().unwrap().value("train/error").unwrap()
    };
    let (fp32, tf32) = (error(Precision::Fp32), error(Precision::Tf32));
    assert!(fp32 < 2e-4 && tf32 > 1e-3, "TF32 needs Ampere or newer: {fp32} and {tf32}");
}

#[test]
#[ignore = "needs two GPUs, and the bundle of `cargo xtask gpu-check`"]
fn two_gpus_end_with_the_loss_of_one() {
    let _lock = lock_generator();
    let command = std::env::current_exe().unwrap().with_file_name("../bin/gradkiln");
    assert!(Runtime::detect().gpus >= 2, "{}", GpuStatus::detect());
    assert!(command.exists(), "{} is missing", command.display());
    let folder = tempfile::tempdir().unwrap();
    let [one, two] = ["1", "2"].map(|processes| {
        let output = Command::new(&command)
            .args(
                "train --model mlp --optim sgd --lr 0.05 --epochs 1 --device auto --json"
                    .split(' '),
            )
            .args(["--nproc", processes, "--out", processes])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        summary["metrics"]["val/loss"].as_f64().unwrap()
    });
    assert!((one - two).abs() < 1e-4, "{two} is not {one}");
}
