//! What is logged, and under which names.

use gradkiln_backend::Tensor;
use gradkiln_metrics::{Collection, Mae, Maximum, Mean, Mse};
use gradkiln_train::{Context, Every, Params, Per, Task, TaskResult, Trainer, ValuesKind};

use crate::{Pair, Recorder, Toy, loader};

fn run(mut task: Toy, trainer: Trainer, train: &[f32], batch_size: usize) -> TaskResult<Recorder> {
    let (recorder, mut optimizer) = (Recorder::default(), task.sgd());
    let (train, val) = (loader(train, batch_size), loader(&[100.0], 1));
    trainer.sink(recorder.clone()).fit(&mut task, &mut optimizer, &train, &val)?.finish()?;
    Ok(recorder)
}

#[test]
fn an_epochs_mean_is_weighted_by_batch_size() -> TaskResult<()> {
    let task = Toy::new(|weight, x, cx| {
        cx.log_values([("number", x.double_value(&[0]))])?;
        Ok(weight * 0.0 + x.mean(None))
    });
    let recorder =
        run(task, Trainer::new().max_epochs(1), &[1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 6.0], 4)?;
    assert_eq!(
        (recorder.series("train/number"), recorder.series("train/loss")),
        (vec![2.0], vec![2.0])
    );
    Ok(())
}

#[test]
fn values_come_per_step_per_epoch_or_both_and_no_state_is_shared() -> TaskResult<()> {
    let task = Toy::new(|weight, x, cx| {
        let falling = x - cx.epoch() as f64;
        cx.per(Per::Both).log("most", &Maximum, &falling)?;
        cx.per(Per::Step).log_value("first", falling.get(0))?;
        Ok(weight * 0.0)
    });
    let recorder = run(task, Trainer::new().max_epochs(2).log_every(1), &[9.0, 5.0], 1)?;
    assert_eq!(recorder.series("train/most_step"), [8.0, 4.0, 7.0, 3.0]);
    assert_eq!(recorder.series("train/first"), [8.0, 4.0, 7.0, 3.0]);
    assert_eq!(recorder.series("train/most_epoch"), [8.0, 7.0]);
    assert_eq!(recorder.series("val/most_epoch"), [99.0, 98.0]);
    Ok(())
}

#[test]
fn a_collection_is_logged_by_its_keys_also_outside_a_fit() -> TaskResult<()> {
    let errors = Collection::new().with(Mae)?.with(Mse)?;
    let mut task = Toy::new(move |weight, x, cx| {
        cx.log("", &errors, (x, &x.zeros_like()))?;
        Ok(weight + cx.value("eval/mae")?)
    });
    let values = Trainer::new().evaluate(&mut task, &loader(&[1.0, 3.0], 1))?;
    assert_eq!(
        Vec::from_iter(values),
        [("eval/loss".into(), 1.5), ("eval/mae".into(), 2.0), ("eval/mse".into(), 5.0)]
    );
    Ok(())
}

#[test]
fn validation_comes_at_its_interval_and_at_the_end() -> TaskResult<()> {
    use ValuesKind::{Epoch, Step};
    for (every, max_steps, expected) in [
        (Every::Steps(2), 100, &[(Step, 2), (Step, 4), (Epoch, 6), (Step, 8), (Epoch, 9)][..]),
        (Every::Epochs(2), 100, &[(Epoch, 6), (Epoch, 9)]),
        (Every::Epochs(1), 4, &[(Epoch, 3), (Epoch, 4)]),
    ] {
        let recorder = run(
            Toy::linear(),
            Trainer::new().max_epochs(3).max_steps(max_steps).validate_every(every),
            &[1.0; 3],
            1,
        )?;
        let values = recorder.values.borrow();
        let validated = values.iter().filter(|values| values.value("val/loss").is_ok());
        assert_eq!(
            validated.map(|values| (values.kind, values.step)).collect::<Vec<_>>(),
            expected
        );
    }
    Ok(())
}

#[test]
fn the_monitor_logs_the_sizes_of_weight_gradient_and_update() -> TaskResult<()> {
    let recorder = run(
        Toy::linear(),
        Trainer::new().max_epochs(1).log_every(2).monitor(true),
        &[2.0, 3.0],
        1,
    )?;
    assert_eq!(
        ["weight/w", "grad/w", "update/w"].map(|name| recorder.series(name)),
        [[5.0], [3.0], [3.0]]
    );
    Ok(())
}

#[test]
fn a_name_has_one_meaning() {
    type Log = fn(&Tensor, &mut gradkiln_train::Context) -> gradkiln_train::Result<()>;
    let faults: [(Log, _); 4] = [
        (|x, cx| cx.log_value("loss", x.mean(None)), "`loss` cannot be logged"),
        (|x, cx| cx.log_value("wide", x), "shape [2]"),
        (|x, cx| cx.log("twice", &Mean, x).and(cx.log("twice", &Maximum, x)), "another metric"),
        (|x, cx| cx.log("twice", &Mean, x).and(cx.log_value("twice", 1.0)), "name of a metric"),
    ];
    for (log, expected) in faults {
        let task = Toy::new(move |weight, x, cx| Ok(log(x, cx).map(|()| weight * 1.0)?));
        let message = run(task, Trainer::new(), &[1.0, 2.0], 2).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_hook_has_no_steps_and_cannot_take_a_name_of_the_loss() -> TaskResult<()> {
    struct Hooked(Toy);

    impl Task for Hooked {
        type Batch = Pair;

        fn params(&self) -> &Params {
            self.0.params()
        }

        fn step(&mut self, batch: &Pair, cx: &mut Context) -> TaskResult<Tensor> {
            self.0.step(batch, cx)
        }

        fn epoch_start(&mut self, cx: &mut Context) -> TaskResult<()> {
            assert!(cx.log_value("loss/generator", 1.0).is_err());
            Ok(cx.per(Per::Step).log_value("heat", 7.0)?)
        }
    }

    let (mut task, data, mut trainer) = (Hooked(Toy::linear()), loader(&[1.0], 1), Trainer::new());
    let mut optimizer = task.0.sgd();
    let epoch = trainer.fit(&mut task, &mut optimizer, &data, None)?.next_epoch()?;
    assert_eq!(epoch.unwrap().value("train/heat")?, 7.0);
    Ok(())
}
