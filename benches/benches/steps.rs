//! Whole training steps through the trainer, with loading and metrics. The elements are examples.

use criterion::Criterion;
use gradkiln_benches::Training;

use crate::lazy::bench;

pub(crate) fn steps(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("step");
    let sizes = [("mlp", 64, 50), ("cnn", 128, 1), ("convnet", 64, 1), ("byte-gpt", 16, 1)];
    for (model, batch_size, steps) in sizes {
        bench(group, model, batch_size * steps, || {
            let mut training = Training::new(model, batch_size, steps)?;
            Ok(move || training.trainer_epoch())
        });
    }
    bench(group, "mlp_without_trainer", 64 * 50, || {
        let mut training = Training::new("mlp", 64, 50)?;
        Ok(move || training.bare_epoch())
    });
}
