//! Keys, prefixes and shared statistics.

use gradkiln_backend::Tensor;
use gradkiln_metrics::*;

use crate::{PairMetric, score, vector};

fn batch() -> (Tensor, Tensor) {
    (Tensor::from_slice2(&[[1.0, 0.0], [1.0, 0.0]]), vector(&[0, 1]))
}

fn stored_tensors(metric: impl PairMetric) -> Result<usize> {
    let (logits, labels) = batch();
    let mut running = Running::new(metric);
    running.update((&logits, &labels))?;
    Ok(running.state()?.tensors().len())
}

#[test]
fn values_flatten_under_their_keys() -> Result<()> {
    let metrics = Collection::new()
        .prefix("val_")
        .with(Accuracy::default())?
        .with(Recall::default().per_class())?
        .with_key("best_2", TopKAccuracy::new(Problem::default(), 2))?;
    let (logits, labels) = batch();
    let values = score(metrics, &logits, &labels)?;

    let expected =
        [("val_accuracy", 0.5), ("val_best_2", 1.0), ("val_recall/0", 1.0), ("val_recall/1", 0.0)];
    assert_eq!(values.entries(""), expected.map(|(key, value)| (key.to_owned(), value)));
    assert_eq!(values.entries("digits")[0].0, "digits_val_accuracy");
    Ok(())
}

#[test]
fn a_key_cannot_be_used_twice() {
    let error = Collection::new().with(Mse).unwrap().with(Mse).unwrap_err();
    assert!(error.to_string().contains("two metrics have the key `mse`"), "{error}");
}

#[test]
fn members_share_a_statistic_only_within_one_problem() -> Result<()> {
    let five = Collection::new()
        .with(Accuracy::default())?
        .with(Precision::default())?
        .with(Recall::default().per_class())?
        .with(F1::default())?
        .with(Matthews::default())?;
    let of_one = stored_tensors(Accuracy::default())?;
    assert_eq!(stored_tensors(five.clone())?, of_one);
    let six = five.with(Jaccard::new(Problem::default().ignore_index(0)))?;
    assert_eq!(stored_tensors(six)?, 2 * of_one);
    Ok(())
}

#[test]
fn an_error_names_the_member() {
    let (logits, labels) = batch();
    let metrics = Collection::new().with_key("error", Mse).unwrap();
    let error = score(metrics, &logits, &labels).unwrap_err();
    assert!(error.to_string().contains("metric `error`: the predictions have shape"), "{error}");
}
