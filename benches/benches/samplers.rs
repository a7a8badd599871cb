//! A new study in memory by each sampler, of a function that costs nothing. The elements are trials.

use criterion::Criterion;
use gradkiln::search::{Storage, Study, choice, float, int, samplers};

use crate::lazy::bench;

const TRIALS: usize = 100;

pub(crate) fn samplers(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("sampler");
    for &name in samplers::NAMES {
        bench(group, name, TRIALS, || {
            Ok(|| {
                let study = Study::builder(Storage::memory()).sampler(samplers::by_name(name)?);
                Ok(study.seed(0).open()?.optimize(TRIALS, |trial| {
                    let rate = trial.suggest("rate", float(1e-5..=1.0).log())?;
                    let dropout = trial.suggest("dropout", float(0.0..=0.5))?;
                    let depth = trial.suggest("depth", int(1..=12))?;
                    let activation = trial.suggest("activation", choice(["relu", "gelu"]))?;
                    let penalty = if activation == "relu" { 0.1 } else { 0.0 };
                    Ok((rate.log10() + 3.0).powi(2) + dropout + 1.0 / depth as f64 + penalty)
                })?)
            })
        });
    }
}
