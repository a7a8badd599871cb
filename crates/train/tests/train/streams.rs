//! Fits on data of unknown length.

use gradkiln_backend::Tensor;
use gradkiln_data::{Loader, Stream};
use gradkiln_train::{Checkpoints, Every, Result, StopReason, Trainer};

use crate::{Pair, Recorder, Toy};

/// The numbers from 1 to 23, in shards of 10, 0, 10 and 3.
pub(crate) fn numbers(batch_size: usize) -> Loader<Pair> {
    let read = |shard: usize| {
        Ok([1..11, 0..0, 11..21, 21..24][shard].clone().map(|number: i16| Ok(f32::from(number))))
    };
    let stream = Stream::new(4, read, |numbers, _| {
        Ok((Tensor::from_slice(&numbers), Tensor::from_slice(&numbers)))
    });
    Loader::streamed(stream.shuffle_buffer(7).open_shards(2), batch_size).unwrap().shuffled(5)
}

/// Its weight depends on the order of the batches.
pub(crate) fn chaser() -> Toy {
    Toy::new(|weight, x, _| Ok((weight - x).square().mean(None) / 4.0))
}

#[test]
fn an_epoch_ends_with_its_stream() -> Result<()> {
    let (mut task, recorder) =
        (Toy::new(|weight, x, _| Ok(weight * 0.0 + x.mean(None))), Recorder::default());
    let (mut optimizer, mut trainer) =
        (task.sgd(), Trainer::new().max_epochs(2).accumulate(4).sink(recorder.clone()));
    let summary = trainer.fit(&mut task, &mut optimizer, &numbers(2), &numbers(5))?.finish()?;
    assert_eq!((summary.stop_reason, summary.steps), (StopReason::MaxEpochs, 6));
    for name in ["train/loss", "val/loss"] {
        let means = recorder.series(name);
        assert!(
            means.len() == 2 && means.iter().all(|mean| (mean - 12.0).abs() < 1e-5),
            "{means:?}"
        );
    }

    let nothing = Stream::new(2, |_| Ok(std::iter::empty()), |_: Vec<()>, _| unreachable!());
    let nothing = Loader::streamed(nothing, 1)?;
    for (train, val) in [(&nothing, None), (&numbers(5), Some(&nothing))] {
        let error = trainer.fit(&mut task, &mut optimizer, train, val)?.finish().unwrap_err();
        assert!(error.to_string().contains("data has no batch"), "{error}");
    }
    Ok(())
}

#[test]
fn a_stream_resumes_after_any_step() -> Result<()> {
    let weight_after_a_break = |steps: usize| -> Result<_> {
        let (folder, mut weight) = (tempfile::tempdir().unwrap(), 0.0);
        for steps in [steps, usize::MAX] {
            let checkpoints = Checkpoints::new(folder.path()).every(Every::Steps(1)).resume(true);
            let (mut task, train) = (chaser(), numbers(3));
            let (mut optimizer, mut trainer) =
                (task.sgd(), Trainer::new().max_epochs(2).checkpoints(checkpoints));
            let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None)?;
            std::iter::from_fn(|| fit.next_step().transpose())
                .take(steps)
                .try_for_each(|step| step.map(drop))?;
            weight = fit.task().weight();
        }
        Ok(weight)
    };
    let whole = weight_after_a_break(0)?;
    for steps in 1..=16 {
        assert_eq!(weight_after_a_break(steps)?, whole, "after {steps} steps");
    }
    Ok(())
}
