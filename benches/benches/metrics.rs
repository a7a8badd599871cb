//! Each metric over a short pass: its batches, and then its value. The elements are examples.

use criterion::Criterion;
use gradkiln::metrics::*;
use gradkiln::prelude::{Device, Kind, Tensor};
use gradkiln_benches::{five_metrics, scored_batch};

use crate::lazy::{Group, bench};

const BATCHES: usize = 16;
const BATCH_SIZE: i64 = 64;

type Pair = (Tensor, Tensor);

pub(crate) fn metrics(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("metric");
    let classes = || scored_batch(BATCH_SIZE);
    let problem = Problem::multiclass(PredictionKind::Logits).classes(10);
    of_pairs(group, "accuracy", Accuracy::new(problem), classes);
    of_pairs(group, "top_k_accuracy", TopKAccuracy::new(problem, 3), classes);
    of_pairs(group, "precision", Precision::new(problem), classes);
    of_pairs(group, "recall", Recall::new(problem), classes);
    of_pairs(group, "specificity", Specificity::new(problem), classes);
    of_pairs(group, "f1", F1::new(problem), classes);
    of_pairs(group, "f_beta", FBeta::new(problem, 2.0), classes);
    of_pairs(group, "jaccard", Jaccard::new(problem), classes);
    of_pairs(group, "confusion_matrix", ConfusionMatrix::new(problem), classes);
    of_pairs(group, "matthews", Matthews::new(problem), classes);
    of_pairs(group, "cohen_kappa", CohenKappa::new(problem), classes);
    of_pairs(group, "auroc", Auroc::new(problem), classes);
    of_pairs(group, "binned_auroc", Auroc::new(problem).bins(100), classes);
    of_pairs(group, "average_precision", AveragePrecision::new(problem), classes);
    of_pairs(group, "calibration_error", CalibrationError::new(problem), classes);
    of_pairs(group, "perplexity", Perplexity::new(problem), classes);
    of_pairs(group, "bits_per_byte", BitsPerByte::new(problem), classes);
    of_pairs(group, "collection_of_five", five_metrics().unwrap(), classes);

    of_pairs(group, "binary_f1", F1::new(Problem::binary(PredictionKind::Logits)), || {
        yes_or_no(&[BATCH_SIZE])
    });
    of_pairs(group, "multilabel_f1", F1::new(Problem::multilabel(PredictionKind::Logits)), || {
        yes_or_no(&[BATCH_SIZE, 10])
    });

    of_pairs(group, "mse", Mse, numbers);
    of_pairs(group, "rmse", Rmse, numbers);
    of_pairs(group, "mae", Mae, numbers);
    of_pairs(group, "mape", Mape, numbers);
    of_pairs(group, "r2", R2, numbers);
    of_pairs(group, "explained_variance", ExplainedVariance, numbers);
    of_pairs(group, "pearson", Pearson, numbers);
    of_pairs(group, "spearman", Spearman, numbers);

    of_pairs(group, "weighted_mean", WeightedMean, numbers);
    of_values(group, "mean", Mean);
    of_values(group, "total", Total);
    of_values(group, "minimum", Minimum);
    of_values(group, "maximum", Maximum);
}

fn numbers() -> Pair {
    let positive = || Tensor::rand([BATCH_SIZE], (Kind::Float, Device::Cpu)) + 1;
    (positive(), positive())
}

fn yes_or_no(shape: &[i64]) -> Pair {
    (
        Tensor::randn(shape, (Kind::Float, Device::Cpu)),
        Tensor::randint(2, shape, (Kind::Int64, Device::Cpu)),
    )
}

fn of_pairs<M>(group: &mut Group, name: &str, metric: M, batch: impl Fn() -> Pair)
where
    M: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor)>,
{
    pass(group, name, metric, batch, |running, (first, second)| running.update((first, second)));
}

fn of_values(group: &mut Group, name: &str, metric: impl for<'a> Metric<Input<'a> = &'a Tensor>) {
    pass(group, name, metric, numbers, |running, (values, _)| running.update(values));
}

fn pass<M: Metric>(
    group: &mut Group,
    name: &str,
    metric: M,
    batch: impl Fn() -> Pair,
    add: fn(&mut Running<M>, &Pair) -> Result<()>,
) {
    bench(group, name, BATCHES * BATCH_SIZE as usize, || {
        let batches: Vec<_> = (0..BATCHES).map(|_| batch()).collect();
        let mut running = Running::new(metric.clone());
        Ok(move || {
            running.reset();
            batches.iter().try_for_each(|batch| add(&mut running, batch))?;
            Ok(running.compute()?)
        })
    });
}
