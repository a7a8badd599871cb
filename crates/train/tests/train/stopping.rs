//! When a fit stops, and with which weights.

use gradkiln_optim::Optimizer;
use gradkiln_optim::rules::Sgd;
use gradkiln_optim::schedules::Plateau;
use gradkiln_train::{
    GrowingPatience, NoImprovement, Stop, StopReason, Summary, TaskResult, Tensor, Trainer, Watch,
};

use crate::{Recorder, Toy, loader};

/// Each epoch takes 1 from the weight, so the weight tells which epoch's weights were kept.
fn follow(scores: &[f64], trainer: Trainer) -> TaskResult<(Summary, f64)> {
    let (mut task, data, mut trainer) = (Toy::scored(scores), loader(&[1.0], 1), trainer);
    let mut optimizer = task.sgd();
    let summary = trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish()?;
    Ok((summary, task.weight()))
}

fn patient(watch: Watch) -> Trainer {
    Trainer::new().watch(watch).stop(Stop::Patience(GrowingPatience::default()))
}

#[test]
fn patience_grows_with_each_significant_improvement() -> TaskResult<()> {
    for (last_improvement, stops_at) in [(1, 5), (7, 11), (10, 15)] {
        let falling: Vec<_> = (1..=last_improvement).map(|epoch| 0.9_f64.powi(epoch)).collect();
        let through_zero: Vec<_> =
            (1..=last_improvement).map(|epoch| 3.0 - f64::from(epoch)).collect();
        let rising: Vec<_> = through_zero.iter().map(|score| -score).collect();
        for (scores, watch) in [
            (falling, Watch::min("val/score")),
            (through_zero, Watch::min("val/score")),
            (rising, Watch::max("val/score")),
        ] {
            let (summary, weight) = follow(&scores, patient(watch))?;
            assert_eq!((summary.stop_reason, summary.epochs), (StopReason::Patience, stops_at));
            assert_eq!(
                (summary.best_epoch, weight),
                (Some(last_improvement as u64), -f64::from(last_improvement))
            );
            assert_eq!(summary.value("val/loss")?, weight);
        }
    }
    Ok(())
}

#[test]
fn a_slight_improvement_sets_the_best_but_adds_no_patience() -> TaskResult<()> {
    let recorder = Recorder::default();
    let (summary, _) = follow(
        &[1.0, 0.999, 0.998, 0.997, 0.996, 0.1],
        patient(Watch::min("val/score")).sink(recorder.clone()),
    )?;
    assert_eq!((summary.epochs, summary.best_epoch), (5, Some(5)));
    assert!(recorder.values.borrow().iter().all(|epoch| epoch.patience == Some(5.0)));
    Ok(())
}

#[test]
fn a_plateau_counts_from_the_last_improvement_above_min_delta() -> TaskResult<()> {
    let options = NoImprovement::default().patience(2);
    for (scores, options, expected) in [
        (
            &[1.0, 1.1, 1.2, 0.8, 0.7, 0.6, 0.5][..],
            options.clone().min_epochs(5),
            (StopReason::MaxEpochs, 7, -7.0),
        ),
        (&[1.0, 0.96, 0.92, 0.1], options.clone().min_delta(0.1), (StopReason::Plateau, 3, -3.0)),
        (&[f64::NAN, 0.7, f64::NAN, 0.8, 0.1], options, (StopReason::Plateau, 4, -2.0)),
    ] {
        let (summary, weight) = follow(
            scores,
            Trainer::new()
                .max_epochs(7)
                .watch(Watch::min("val/score"))
                .stop(Stop::Plateau(options)),
        )?;
        assert_eq!((summary.stop_reason, summary.epochs, weight), expected);
    }
    Ok(())
}

#[test]
fn a_watched_value_that_is_never_logged_is_an_error() {
    let error = follow(&[1.0], Trainer::new().watch(Watch::min("val/scor"))).unwrap_err();
    assert_eq!(error.to_string(), "`val/scor` is not logged; did you mean `val/score`?");
}

#[test]
fn a_loss_that_is_not_finite_ends_the_fit_before_its_update() -> TaskResult<()> {
    let (mut task, data) = (Toy::linear(), loader(&[1.0, f32::NAN, 1.0], 1));
    let mut optimizer = task.sgd();
    let summary = patient(Watch::min("train/loss"))
        .fit(&mut task, &mut optimizer, &data, None)?
        .finish_with_test(&data)?;
    assert_eq!(
        (summary.stop_reason, summary.steps, task.weight()),
        (StopReason::NonFinite, 1, -1.0)
    );
    assert!(summary.metrics.is_empty());
    Ok(())
}

#[test]
fn a_plateau_schedule_gets_the_watched_value() -> TaskResult<()> {
    let (mut task, data) = (Toy::scored(&[1.0]), loader(&[1.0], 1));
    let schedule = Plateau::default().patience(0).gamma(0.5);
    let mut optimizer =
        Optimizer::builder(Sgd::default()).lr(1.0).schedule(schedule).build(&task.params)?;
    Trainer::new()
        .max_epochs(4)
        .watch(Watch::min("val/score"))
        .fit(&mut task, &mut optimizer, &data, &data)?
        .finish()?;
    assert_eq!(task.weight(), -(1.0 + 1.0 + 0.5 + 0.25));
    Ok(())
}

#[test]
fn the_time_limit_and_the_caller_can_stop_a_fit() -> TaskResult<()> {
    let (summary, _) = follow(&[], Trainer::new().max_time(std::time::Duration::ZERO))?;
    assert_eq!(
        (summary.stop_reason, summary.steps, summary.value("val/loss")?),
        (StopReason::MaxTime, 0, 0.0)
    );

    let (mut task, data, mut trainer) = (Toy::linear(), loader(&[1.0; 3], 1), Trainer::new());
    let mut optimizer = task.sgd();
    let mut fit = trainer.fit(&mut task, &mut optimizer, &data, &data)?;
    fit.next_step()?;
    fit.stop();
    assert_eq!(fit.next_epoch()?.unwrap().step, 1);
    assert_eq!(fit.latest()["val/loss"], -1.0);
    assert_eq!(fit.finish()?.stop_reason, StopReason::Requested);
    Ok(())
}

#[test]
fn the_plateau_schedule_follows_the_direction_of_the_watched_value() -> TaskResult<()> {
    for (watch, last_lr) in [(Watch::max("val/score"), 1.0), (Watch::min("val/score"), 0.25)] {
        let (mut task, data) = (Toy::scored(&[1.0, 2.0, 3.0]), loader(&[1.0], 1));
        let halving = Plateau::default().patience(0).gamma(0.5);
        let mut optimizer =
            Optimizer::builder(Sgd::default()).lr(1.0).schedule(halving).build(&task.params)?;
        let mut trainer = Trainer::new().max_epochs(3).watch(watch);
        trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish()?;
        assert_eq!(optimizer.lr(), last_lr);
    }
    Ok(())
}

#[test]
fn a_mask_of_infinities_is_no_divergence() -> TaskResult<()> {
    let (mut task, data) = (Toy::linear(), loader(&[1.0], 1));
    drop(task.params.root().buffer("mask", &Tensor::from(f32::NEG_INFINITY))?);
    let (mut optimizer, mut trainer) = (task.sgd(), Trainer::new().max_epochs(1));
    let summary = trainer.fit(&mut task, &mut optimizer, &data, None)?.finish()?;
    assert_eq!(summary.stop_reason, StopReason::MaxEpochs);
    Ok(())
}

#[test]
fn weights_that_a_step_with_the_best_loss_has_ruined_are_not_the_best() -> TaskResult<()> {
    // From the second step on the loss is lower, and the gradient of the root of 0 is not finite.
    let mut task = Toy::new(|weight, _, cx| {
        Ok(if cx.step() == 0 { weight * 1.0 } else { (weight * 0.0).sqrt() - 5.0 })
    });
    let (mut optimizer, data) = (task.sgd(), loader(&[1.0], 1));
    let mut trainer = Trainer::new().restore_best(true);
    let summary = trainer.fit(&mut task, &mut optimizer, &data, None)?.finish()?;
    assert_eq!((summary.stop_reason, task.weight()), (StopReason::NonFinite, -1.0));
    Ok(())
}
