//! The crate's integration tests, in one program since each takes long to link.

mod bad_input;
mod collections;
mod edge_cases;
mod every_metric;
mod further;
mod running;
mod table;

use gradkiln_backend::Tensor;
use gradkiln_backend::tch::kind::Element;
use gradkiln_metrics::{Metric, Result, Running};

/// A metric of two tensors.
trait PairMetric: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor)> + Send {}

impl<M: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor)> + Send> PairMetric for M {}

fn vector<T: Element>(values: &[T]) -> Tensor {
    Tensor::from_slice(values)
}

/// The value of one batch, by way of the state.
fn score<M: PairMetric>(metric: M, predictions: &Tensor, targets: &Tensor) -> Result<M::Value> {
    let mut running = Running::new(metric);
    running.update((predictions, targets))?;
    running.compute()
}

#[track_caller]
fn assert_near(found: Result<f64>, expected: f64) {
    let found = found.unwrap();
    assert!((found - expected).abs() < 1e-5, "found {found}, expected {expected}");
}
