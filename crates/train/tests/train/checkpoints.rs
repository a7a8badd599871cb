//! Saving a fit, and going on with it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gradkiln_backend::{Params, State, Tensor};
use gradkiln_metrics::Mean;
use gradkiln_train::sinks::JsonLines;
use gradkiln_train::{
    Checkpoints, Context, Every, NoImprovement, Stop, StopReason, Task, TaskResult, Trainer, Watch,
};

use crate::{Pair, Recorder, Toy, loader};

fn resuming(folder: &Path) -> Checkpoints {
    Checkpoints::new(folder).resume(true)
}

fn saved_steps(folder: &Path) -> Vec<u64> {
    let names = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut steps: Vec<_> = names
        .filter_map(|name| name.strip_prefix("step-")?.strip_suffix(".safetensors")?.parse().ok())
        .collect();
    steps.sort_unstable();
    steps
}

/// Trains on ones, and returns the weight, which is minus the number of steps that it holds.
fn launch(mut task: Toy, mut trainer: Trainer) -> TaskResult<(gradkiln_train::Summary, f64)> {
    let (mut optimizer, data) = (task.sgd(), loader(&[1.0], 1));
    let summary = trainer.fit(&mut task, &mut optimizer, &data, &data)?.finish()?;
    Ok((summary, task.weight()))
}

/// Counts its calls in its own state, logs a metric on some steps only, and can raise the interrupt.
struct Counting {
    toy: Toy,
    batches: u64,
    calls_left: u64,
    interrupt: Arc<AtomicBool>,
}

impl Task for Counting {
    type Batch = Pair;

    fn params(&self) -> &Params {
        &self.toy.params
    }

    fn step(&mut self, batch: &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        self.calls_left = self.calls_left.wrapping_sub(1);
        self.interrupt.fetch_or(self.calls_left == 0, Ordering::Relaxed);
        self.batches += u64::from(cx.is_training());
        cx.log("x", &Mean, &batch.0)?;
        if self.batches % 5 == 1 {
            cx.log("rare", &Mean, &batch.0)?;
        }
        Ok(self.toy.step(batch, cx)? * self.batches as f64)
    }

    fn save_state(&self) -> TaskResult<State> {
        let mut state = State::new();
        Ok(state.put("batches", &self.batches).map(|()| state)?)
    }

    fn load_state(&mut self, state: &State) -> TaskResult<()> {
        self.batches = state.get("batches")?;
        Ok(())
    }
}

#[test]
fn an_interruption_at_any_call_resumes_to_the_same_weights_and_log() -> TaskResult<()> {
    let run = |interruptions: &[u64], every| -> TaskResult<_> {
        let folder = tempfile::tempdir()?;
        let log = folder.path().join("log.jsonl");
        let mut weight = 0.0;
        for &calls_left in interruptions {
            let mut task =
                Counting { toy: Toy::linear(), batches: 0, calls_left, interrupt: Arc::default() };
            let trainer = Trainer::new()
                .max_epochs(2)
                .log_every(1)
                .validate_every(every)
                .average_weights(0.5);
            let mut trainer = trainer
                .interrupt(task.interrupt.clone())
                .checkpoints(resuming(folder.path()))
                .sink(JsonLines::open(&log)?);
            let (train, val) = (
                loader(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0], 2).shuffled(0),
                loader(&[1.0, 2.0], 1),
            );
            let mut optimizer = task.toy.sgd();
            trainer.fit(&mut task, &mut optimizer, &train, &val)?.finish()?;
            weight = task.toy.weight();
        }
        let lines: Vec<_> = std::fs::read_to_string(log)?
            .lines()
            .map(|line| line.split(",\"train_seconds").next().unwrap().to_owned())
            .collect();
        Ok((weight, lines))
    };
    for every in [Every::Epochs(1), Every::Steps(3)] {
        let unbroken = run(&[0], every)?;
        assert!(unbroken.1.len() >= 12);
        for calls in 1..=18 {
            assert_eq!(
                run(&[calls, 2, 0], every)?,
                unbroken,
                "after {calls} calls, validating {every:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn stopping_and_the_best_weights_survive_a_resume() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let run = |epochs| {
        let trainer = Trainer::new()
            .max_epochs(epochs)
            .watch(Watch::min("val/score"))
            .stop(Stop::Plateau(NoImprovement::default()));
        launch(
            Toy::scored(&[0.9, 0.5, 0.6, 0.7, 0.8, 0.1]),
            trainer.checkpoints(resuming(folder.path())),
        )
    };
    run(4)?;
    for _ in 0..2 {
        let (summary, weight) = run(100)?;
        assert_eq!((summary.stop_reason, summary.epochs, weight), (StopReason::Plateau, 5, -2.0));
    }
    Ok(())
}

#[test]
fn the_best_checkpoints_are_kept_and_nan_is_never_among_them() -> TaskResult<()> {
    for (watch, expected) in
        [(Watch::min("val/score"), [4, 5, 6]), (Watch::max("val/score"), [2, 5, 6])]
    {
        let folder = tempfile::tempdir()?;
        let checkpoints =
            resuming(folder.path()).every(Every::Epochs(100)).keep_last(1).keep_best(2);
        launch(
            Toy::scored(&[f64::NAN, 0.7, f64::NAN, 0.4, 0.6, f64::NAN]),
            Trainer::new().max_epochs(6).watch(watch).checkpoints(checkpoints),
        )?;
        assert_eq!(saved_steps(folder.path()), expected);
    }
    Ok(())
}

#[test]
fn time_alone_can_call_for_a_checkpoint() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let checkpoints = resuming(folder.path())
        .every(Every::Epochs(100))
        .every_time(std::time::Duration::ZERO)
        .keep_last(9);
    launch(Toy::linear(), Trainer::new().max_epochs(3).checkpoints(checkpoints))?;
    assert_eq!(saved_steps(folder.path()), [0, 1, 2, 3]);
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_is_named_and_leaves_the_earlier_checkpoint() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let mut trainer =
        Trainer::new().max_epochs(30).checkpoints(resuming(folder.path()).every(Every::Steps(10)));
    let (mut task, data) = (Toy::linear(), loader(&[1.0], 1));
    let mut optimizer = task.sgd();
    let mut fit = trainer.fit(&mut task, &mut optimizer, &data, None)?;
    (0..15).try_for_each(|_| fit.next_step().map(drop))?;
    std::os::unix::fs::symlink(
        "/dev/full",
        folder.path().join(".step-000000020.safetensors.partial"),
    )?;
    let message = fit.finish().unwrap_err().to_string();
    assert!(message.contains("step-000000020.safetensors: No space left"), "{message}");

    let mut fit = trainer.fit(&mut task, &mut optimizer, &data, None)?;
    assert_eq!((fit.task().weight(), fit.next_step()?.unwrap().step), (-10.0, 11));
    Ok(())
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_one_before() -> TaskResult<()> {
    let (folder, recorder) = (tempfile::tempdir()?, Recorder::default());
    let trainer = |epochs| Trainer::new().max_epochs(epochs).checkpoints(resuming(folder.path()));
    let damage = |step: u64| {
        std::fs::write(folder.path().join(format!("step-{step:09}.safetensors")), "torn")
    };
    launch(Toy::linear(), trainer(3))?;
    damage(3)?;
    assert_eq!(launch(Toy::linear(), trainer(4).sink(recorder.clone()))?.1, -4.0);
    assert_eq!(recorder.series("val/loss"), [-3.0, -4.0]);
    assert!(recorder.warnings.borrow()[0].contains("step-000000003.safetensors"));

    [3, 4].into_iter().try_for_each(damage)?;
    assert!(
        launch(Toy::linear(), trainer(5))
            .unwrap_err()
            .to_string()
            .contains("every checkpoint is damaged")
    );
    Ok(())
}

#[test]
fn weights_that_are_not_finite_spoil_no_checkpoint() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    // The third loss is finite, and its gradient is not.
    let mut task = Toy::new(|weight, _, cx| {
        Ok(if cx.step() == 2 { (weight + 2.0).sqrt() } else { weight * 1.0 })
    });
    let (mut optimizer, data) = (task.sgd(), loader(&[1.0], 1));
    let summary = Trainer::new()
        .checkpoints(resuming(folder.path()))
        .fit(&mut task, &mut optimizer, &data, None)?
        .finish()?;
    assert_eq!(
        (summary.stop_reason, saved_steps(folder.path())),
        (StopReason::NonFinite, vec![1, 2])
    );
    Ok(())
}

#[test]
fn a_folder_is_refused_to_another_fit_model_or_data() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let trainer = |epochs| Trainer::new().max_epochs(epochs).checkpoints(resuming(folder.path()));
    launch(Toy::linear(), trainer(2))?;

    let (mut task, mut wider, same, other) =
        (Toy::linear(), Toy::linear(), loader(&[1.0], 1), loader(&[2.0], 1));
    drop(wider.params.root().parameter("extra", &Tensor::from(0.0_f32))?);
    let (mut optimizer, mut holder) = (task.sgd(), trainer(2));
    let mut errors = vec![
        (
            launch(Toy::linear(), Trainer::new().checkpoints(Checkpoints::new(folder.path())))
                .err(),
            "already holds checkpoints",
        ),
        (launch(Toy::linear(), trainer(1)).err(), "has done 2 steps"),
        (launch(wider, trainer(2)).err(), "missing: extra"),
        (
            trainer(2).fit(&mut task, &mut optimizer, &other, &same).err().map(Into::into),
            "the training data was 1 examples (checksum",
        ),
    ];
    let _running = holder.fit(&mut task, &mut optimizer, &same, &same)?;
    errors.push((launch(Toy::linear(), trainer(2)).err(), "another run is using"));
    for (error, expected) in errors {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}

#[test]
fn two_logs_of_one_name_each_go_back_to_their_own_length() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let [long, short] = ["long", "short"].map(|name| folder.path().join(name).join("log.jsonl"));
    std::fs::create_dir(folder.path().join("long"))?;
    std::fs::write(&long, "{}\n".repeat(500))?;
    for epochs in [1, 2] {
        let trainer = Trainer::new().max_epochs(epochs).checkpoints(resuming(folder.path()));
        let mut trainer = trainer.sink(JsonLines::open(&long)?).sink(JsonLines::open(&short)?);
        let (mut task, data) = (Toy::linear(), loader(&[1.0], 1));
        let mut optimizer = task.sgd();
        trainer.fit(&mut task, &mut optimizer, &data, None)?.finish()?;
    }
    let lines = |path| std::fs::read_to_string(path).map(|text| text.lines().count());
    assert_eq!((lines(&long)?, lines(&short)?), (502, 2));
    Ok(())
}

#[test]
fn sinks_that_are_added_in_front_take_no_other_sinks_state() -> TaskResult<()> {
    let folder = tempfile::tempdir()?;
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name).join("log.jsonl"));
    let trainer = |epochs| Trainer::new().max_epochs(epochs).checkpoints(resuming(folder.path()));
    launch(Toy::linear(), trainer(1).sink(JsonLines::open(&old)?))?;
    // A line that was logged after the checkpoint.
    std::fs::write(&old, std::fs::read_to_string(&old)?.repeat(2))?;

    let with_more = trainer(2).sink(Recorder::default()).sink(JsonLines::open(&new)?);
    launch(Toy::linear(), with_more.sink(JsonLines::open(&old)?))?;
    let lines = |path| std::fs::read_to_string(path).map(|text| text.lines().count());
    assert_eq!((lines(&old)?, lines(&new)?), (2, 1));
    Ok(())
}

#[test]
fn large_checkpoints_are_whole_when_a_fit_is_dropped_and_their_failures_are_reported()
-> TaskResult<()> {
    let large = || {
        let mut task = Toy::linear();
        drop(
            task.params
                .root()
                .parameter("ballast", &Tensor::from_slice(&vec![1.0_f32; 1 << 20]))
                .unwrap(),
        );
        task
    };
    let folder = tempfile::tempdir()?;
    let trainer = |epochs| Trainer::new().max_epochs(epochs).checkpoints(resuming(folder.path()));
    let (mut task, data, mut first) = (large(), loader(&[1.0], 1), trainer(9));
    let mut optimizer = task.sgd();
    let mut fit = first.fit(&mut task, &mut optimizer, &data, &data)?;
    (0..3).try_for_each(|_| fit.next_epoch().map(drop))?;
    drop(fit);
    assert_eq!(saved_steps(folder.path()), [2, 3]);
    assert_eq!(launch(large(), trainer(5))?.1, -5.0);
    assert_eq!(saved_steps(folder.path()), [4, 5]);

    // No file can take the place of a folder.
    let (mut task, mut last) = (large(), trainer(6));
    let mut optimizer = task.sgd();
    let fit = last.fit(&mut task, &mut optimizer, &data, &data)?;
    std::fs::create_dir(folder.path().join("step-000000006.safetensors"))?;
    let message = fit.finish().unwrap_err().to_string();
    assert!(message.contains("step-000000006"), "{message}");
    assert_eq!(saved_steps(folder.path()), [4, 5, 6]);
    Ok(())
}
