//! The hook that runs on a fit's final weights.

use gradkiln_backend::{Params, Tensor};
use gradkiln_data::Loader;
use gradkiln_train::{Context, Task, TaskResult, Trainer};

use crate::{Pair, Toy, loader};

/// Calibrating doubles the weight once for each batch of the validation data.
struct Doubling(Toy);

impl Task for Doubling {
    type Batch = Pair;

    fn params(&self) -> &Params {
        self.0.params()
    }

    fn step(&mut self, batch: &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        self.0.step(batch, cx)
    }

    fn calibrate(&mut self, val: &Loader<Pair>) -> TaskResult<bool> {
        let mut weight = self.0.params.get("w").unwrap().tensor().shallow_clone();
        val.epoch(0).for_each(|_| weight *= 2.0);
        Ok(true)
    }
}

#[test]
fn it_runs_once_at_the_end_and_the_summary_scores_what_it_made() -> TaskResult<()> {
    let (mut task, mut trainer) = (Doubling(Toy::linear()), Trainer::new().max_epochs(3));
    let (mut optimizer, train, val) = (task.0.sgd(), loader(&[1.0], 1), loader(&[1.0, 1.0], 1));
    let summary = trainer.fit(&mut task, &mut optimizer, &train, &val)?.finish()?;
    assert_eq!((task.0.weight(), summary.value("val/loss")?), (-12.0, -12.0));
    Ok(())
}
