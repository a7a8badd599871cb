//! What the caller changes between epochs, and between launches.

use std::path::Path;

use gradkiln_optim::rules::Sgd;
use gradkiln_optim::schedules::{Constant, Linear};
use gradkiln_optim::{Optimizer, OptimizerBuilder};
use gradkiln_train::{Checkpoints, Fit, TaskResult, Trainer};

use crate::{Toy, loader};

fn sgd(lr: f64) -> OptimizerBuilder {
    Optimizer::builder(Sgd::default()).lr(lr)
}

/// Each step subtracts its learning rate from the weight, which this returns. `drive` may end as a kill does.
fn launch(
    folder: &Path,
    (optimizer, epochs): (OptimizerBuilder, u64),
    drive: impl FnOnce(&mut Fit<Toy>) -> TaskResult<()>,
) -> TaskResult<f64> {
    // The loss needs a gradient while the weight is frozen.
    let mut task =
        Toy::new(|weight, x, _| Ok((weight * x.detach().set_requires_grad(true)).mean(None)));
    let (mut optimizer, data) = (optimizer.build(&task.params)?, loader(&[1.0, 1.0], 1));
    let mut trainer =
        Trainer::new().max_epochs(epochs).checkpoints(Checkpoints::new(folder).resume(true));
    drive(&mut trainer.fit(&mut task, &mut optimizer, &data, None)?)?;
    Ok(task.weight())
}

fn to_the_end(fit: &mut Fit<Toy>) -> TaskResult<()> {
    while fit.next_epoch()?.is_some() {}
    Ok(())
}

#[test]
fn a_learning_rate_or_a_freeze_from_between_epochs_survives_a_kill_in_the_next_one()
-> TaskResult<()> {
    type Change = fn(&mut Optimizer) -> gradkiln_optim::Result<()>;
    let changes: [(Change, f64); 2] = [(|it| it.set_lr(0.25), -3.0), (|it| it.freeze("all"), -2.0)];
    for (change, expected) in changes {
        let folder = tempfile::tempdir()?;
        launch(folder.path(), (sgd(1.0), 3), |fit| {
            fit.next_epoch()?;
            change(fit.optimizer())?;
            Ok(fit.next_step().map(drop)?)
        })?;
        launch(folder.path(), (sgd(1.0), 3), |fit| Ok(fit.next_epoch().map(drop)?))?;
        assert_eq!(launch(folder.path(), (sgd(1.0), 3), to_the_end)?, expected);
    }
    Ok(())
}

#[test]
fn another_learning_rate_decay_or_schedule_is_refused() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    launch(folder.path(), (sgd(1.0), 2), to_the_end)?;
    for (optimizer, expected) in [
        (sgd(0.5), "the learning rate was 1, and is now 0.5"),
        (sgd(1.0).weight_decay(0.1), "weight decay of `w`"),
        (sgd(1.0).schedule(Linear::new(8)), "the schedule's factor"),
    ] {
        let message = launch(folder.path(), (optimizer, 4), to_the_end).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}

#[test]
fn a_schedule_that_ended_with_its_fit_may_be_built_for_more_steps() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let down = |epochs| (sgd(1.0).schedule(Linear::new(2 * epochs).start(1.0).end(0.0)), epochs);
    assert_eq!(launch(folder.path(), down(1), to_the_end)?, -1.5);
    assert_eq!(launch(folder.path(), down(2), to_the_end)?, -1.5 - 0.5 - 0.25);
    Ok(())
}

#[test]
fn a_schedule_that_was_replaced_has_to_be_set_again() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let halve = |fit: &mut Fit<Toy>| fit.optimizer().set_schedule(Constant::default().scale(0.5));
    launch(folder.path(), (sgd(1.0), 2), |fit| {
        fit.next_epoch()?;
        halve(fit)?;
        Ok(fit.next_step().map(drop)?)
    })?;
    let message = launch(folder.path(), (sgd(1.0), 2), to_the_end).unwrap_err().to_string();
    assert!(message.contains("call `set_schedule` again"), "{message}");
    let again = |fit: &mut Fit<Toy>| halve(fit).map_err(Into::into).and_then(|()| to_the_end(fit));
    assert_eq!(launch(folder.path(), (sgd(1.0), 2), again)?, -3.0);
    Ok(())
}
