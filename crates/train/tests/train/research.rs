//! Several validation sets, pictures, the profile, the cause of a NaN, the probes, and unusual optimizers.

use std::cell::RefCell;
use std::rc::Rc;

use gradkiln_backend::{Device, Kind, Tensor, kernels};
use gradkiln_optim::Optimizer;
use gradkiln_optim::rules::{AdaHessian, ScheduleFreeAdamW};
use gradkiln_train::sinks::Pictures;
use gradkiln_train::{Checkpoints, Error, LrRange, Record, Result, Stop, StopReason, Trainer};

use crate::streams::chaser;
use crate::{Recorder, Toy, loader, runs_alone};

#[test]
fn each_validation_set_has_its_own_values_and_the_first_is_watched() -> Result<()> {
    let mut task = Toy::new(|weight, x, cx| {
        cx.log_value("is_far", f64::from(cx.validation_set() == Some("far")))?;
        Ok((weight * x).mean(None))
    });
    let (train, near, far) = (loader(&[1.0], 1), loader(&[-1.0], 1), loader(&[5.0, 7.0], 1));
    let (mut optimizer, folder) = (task.sgd(), tempfile::tempdir().unwrap());
    let checkpoints = Checkpoints::new(folder.path()).resume(true);
    let mut trainer =
        Trainer::new().stop(Stop::Plateau(Default::default())).checkpoints(checkpoints);
    let summary = trainer
        .fit(&mut task, &mut optimizer, &train, [("near", &near), ("far", &far)])?
        .finish()?;
    let expected = [
        ("val/far/is_far", 1.0),
        ("val/far/loss", -6.0),
        ("val/near/is_far", 0.0),
        ("val/near/loss", 1.0),
    ];
    assert_eq!(summary.metrics, expected.map(|(name, value)| (name.into(), value)).into());
    assert_eq!((summary.best_epoch, summary.examples.val), (Some(1), 3));

    for (sets, part) in [
        ([("near", &near), ("far", &near)], "`far` of 2 examples"),
        ([("a", &near), ("a", &far)], "its own name"),
    ] {
        let error = trainer.fit(&mut task, &mut optimizer, &train, sets).unwrap_err();
        assert!(error.to_string().contains(part), "{error}");
    }
    Ok(())
}

#[test]
fn pictures_come_from_logged_steps_and_first_batches() -> Result<()> {
    let mut task = Toy::new(|weight, x, cx| {
        cx.log_image("../a grid", &(x / 255.0).view([-1, 1, 1, 1]))?;
        Ok((weight * x).mean(None))
    });
    let (data, folder) = (
        loader(&[10.0, 20.0, 300.0, 40.0, f32::MIN_POSITIVE, 60.0], 3),
        tempfile::tempdir().unwrap(),
    );
    let (mut optimizer, mut trainer) =
        (task.sgd(), Trainer::new().max_epochs(1).log_every(2).sink(Pictures::new(folder.path())));
    trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish()?;
    let found = Pictures::list(folder.path()).into_iter().map(|(name, step, path)| {
        let pixels = gradkiln_data::inputs::image::open(path).unwrap().into_luma8();
        (name, step, [(0, 0), (2, 0), (0, 2), (1, 1)].map(|at| pixels[at].0[0]))
    });
    let expected = [
        ("train/../a grid".into(), 2, [40, 0, 60, 0]),
        ("val/../a grid".into(), 2, [10, 20, 255, 0]),
    ];
    assert_eq!(Vec::from_iter(found), expected);

    let mut task = Toy::new(|_, x, cx| Ok(cx.log_image("row", x).map(|()| x.sum(None))?));
    let error = trainer.evaluate(&mut task, &data).unwrap_err();
    assert!(error.to_string().contains("`row` cannot be logged: an image is"), "{error}");
    Ok(())
}

#[test]
fn a_profile_counts_the_operations_of_each_phase() -> Result<()> {
    let mut task = Toy::new(|weight, x, _| {
        Ok(kernels::linear(&x.view([-1, 1]), &weight.view([1, 1]), None).tanh().mean(None))
    });
    let (data, seen) = (loader(&[1.0; 6], 2), Rc::new(RefCell::new(None)));
    let kept = seen.clone();
    let keep = move |record: Record| {
        if let Record::Profile(profile) = record {
            kept.replace(Some(profile.clone()));
        }
    };
    let (mut optimizer, mut trainer) =
        (task.sgd(), Trainer::new().max_epochs(2).profile(true).sink(keep));
    trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish()?;
    let profile = seen.take().unwrap();
    let calls = |phase: &str, name: &str| {
        let operations = &profile.phases.iter().find(|it| it.name == phase).unwrap().operations;
        operations.iter().find(|it| it.0 == name).map(|it| it.1)
    };
    let product = if kernels::are_in_use() { "FusedLinear" } else { "linear" };
    let found = [
        calls("data", "index_select"),
        calls("forward", product),
        calls("backward", "TanhBackward0"),
        calls("validation", "tanh"),
        calls("update", "tanh"),
    ];
    assert_eq!((profile.steps, found), (6, [Some(12), Some(6), Some(6), Some(6), None]));
    assert!(profile.to_string().starts_with("profile of 6 steps"));
    Ok(())
}

#[test]
fn a_diverged_fit_names_the_cause() -> Result<()> {
    type Loss = fn(&Tensor, &Tensor) -> Tensor;
    let cases: [(Loss, f32, &str); 6] = [
        (|w, x| ((w + x) * -1.0_f64).sqrt() * 2.0, 1.0, "`sqrt` after the layer `w` gives NaN"),
        (
            |w, x| (x / w).sin(),
            1.0,
            "`div` in the layer `w` gives infinity, and then `sin` after the layer `w` gives NaN",
        ),
        (
            |w, x| x * w,
            f32::NAN,
            "the batch or a constant holds NaN, which reaches `mul` in the layer `w`",
        ),
        (
            |w, x| (x * f64::NEG_INFINITY).exp() + (w - x).log(),
            1.0,
            "`log` after the layer `w` gives NaN",
        ),
        (|w, x| (w * x).sqrt(), 1.0, "the parameter `w` is not finite"),
        (
            |w, x| {
                kernels::linear(&(x * 1e30_f64).view([1, 1]), &(w + 1e30_f64).view([1, 1]), None)
            },
            1.0,
            "`linear` after the layer `w` gives infinity",
        ),
    ];
    for (loss, x, expected) in cases {
        let mut task = Toy::new(move |weight, x, _| Ok(loss(weight, x).mean(None)));
        let (mut optimizer, mut trainer) = (task.sgd(), Trainer::new().max_epochs(2));
        let summary = trainer.fit(&mut task, &mut optimizer, &loader(&[x], 1), None)?.finish()?;
        assert_eq!(summary.stop_reason, StopReason::NonFinite);
        assert!(
            summary.divergence.as_ref().is_some_and(|cause| cause.starts_with(expected)),
            "{:?}",
            summary.divergence
        );
    }
    Ok(())
}

#[test]
fn the_finder_suggests_a_stable_learning_rate_and_changes_nothing() -> Result<()> {
    // The curvature is 1/2, so descent is stable below 4.
    let (mut task, train, range) =
        (chaser(), loader(&[8.0], 1), LrRange::default().start(1e-4).end(1e3));
    let optimizer = task.sgd();
    let curve = Trainer::new().find_lr(&mut task, optimizer, &train, range)?;
    assert!(curve.suggestion.is_some_and(|lr| (0.05..1.0).contains(&lr)), "{curve:?}");
    assert!(curve.lrs[0] == 1e-4 && curve.lrs.len() < 100 && curve.losses[0] == 16.0);
    assert!((curve.losses[1] - (8.0 - 4e-4_f64).powi(2) / 4.0).abs() < 1e-5);
    assert!(task.weight() == 0.0 && task.params.get("w").unwrap().grad().is_none());

    let optimizer = task.sgd();
    assert_eq!(
        Trainer::new()
            .find_lr(&mut task, optimizer, &loader(&[0.0], 1), LrRange::default())?
            .suggestion,
        None
    );
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn the_largest_batch_is_found_by_failure_or_by_measuring() -> Result<()> {
    if !runs_alone("research::the_largest_batch_is_found_by_failure_or_by_measuring") {
        return Ok(());
    }
    let mut train = loader(&[1.0; 5000], 7);
    let mut largest = |mut task: Toy, max_bytes| {
        let optimizer = task.sgd();
        Trainer::new().largest_batch_size(&mut task, optimizer, &mut train, max_bytes)
    };
    let failing_above = |most| {
        Toy::new(move |w, x, _| {
            if x.numel() > most { Err("CUDA out of memory".into()) } else { Ok((w * x).mean(None)) }
        })
    };
    assert_eq!(largest(failing_above(77), None)?, 77);
    assert!(matches!(largest(failing_above(0), None), Err(Error::OutOfMemory { .. })));

    let four_megabytes_each = Toy::new(|w, x, _| {
        Ok(w * Tensor::ones([x.numel() as i64, 1 << 20], (Kind::Float, Device::Cpu)).mean(None))
    });
    let size = largest(four_megabytes_each, Some(2000 << 20))?;
    assert!((300..500).contains(&size), "{size}");
    assert_eq!(train.batch_size(), 7);
    Ok(())
}

#[test]
fn adahessian_gets_the_curvature_of_the_whole_step() -> Result<()> {
    // Its first step is the gradient over the curvature, which is Newton's.
    let mut task = chaser();
    let mut optimizer = Optimizer::builder(AdaHessian::default()).lr(1.0).build(&task.params)?;
    Trainer::new()
        .max_steps(1)
        .accumulate(2)
        .fit(&mut task, &mut optimizer, &loader(&[1.0, 2.0, 9.0], 2), None)?
        .finish()?;
    assert!((task.weight() - 4.0).abs() < 1e-5, "{}", task.weight());
    Ok(())
}

#[test]
fn schedule_free_validates_and_ends_with_its_average() -> Result<()> {
    // With a constant gradient the iterates are -1, -2, -3, and their means -1, -1.5, -2.
    let (mut task, data, recorder) = (Toy::linear(), loader(&[1.0], 1), Recorder::default());
    let mut optimizer =
        Optimizer::builder(ScheduleFreeAdamW::default()).lr(1.0).build(&task.params)?;
    Trainer::new()
        .max_epochs(3)
        .sink(recorder.clone())
        .fit(&mut task, &mut optimizer, &data, &data)?
        .finish()?;
    let found = [recorder.series("val/loss"), vec![task.weight()]].concat();
    assert!(
        found
            .iter()
            .zip([-1.0, -1.5, -2.0, -2.0])
            .all(|(found, expected)| (found - expected).abs() < 1e-5),
        "{found:?}"
    );
    Ok(())
}
