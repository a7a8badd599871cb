//! Bad inputs and settings give errors that name the metric and the cause, and never a panic.

use std::fmt::Debug;

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_metrics::PredictionKind::{Labels, Logits, Probabilities};
use gradkiln_metrics::*;

use crate::{assert_near, score, vector};

fn zeros(shape: &[i64]) -> Tensor {
    Tensor::zeros(shape, (Kind::Float, Device::Cpu))
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn a_bad_label_is_reported_when_a_value_is_asked_for() {
    for rows in [2, 40_000] {
        for label in [3.0, -1.0, 0.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let labels = zeros(&[rows]);
            let _ = labels.get(1).fill_(label);
            let mut accuracy = Running::new(Accuracy::default());
            accuracy.update((&zeros(&[rows, 3]), &labels)).unwrap();
            accuracy.update((&zeros(&[1, 3]), &zeros(&[1]))).unwrap();
            assert_eq!(
                accuracy.compute().unwrap_err().to_string(),
                format!(
                    "metric `accuracy`: a label is {label}, but must be a whole number from 0 to 2"
                )
            );
        }
    }
}

#[test]
fn predictions_must_be_of_the_stated_kind() {
    let (scores, labels) = (vector(&[0.5, -2.0]), vector(&[0, 1]));
    let accuracy = |kind| score(Accuracy::new(Problem::binary(kind)), &scores, &labels);
    assert_fails(accuracy(Probabilities), "a probability is -2, but must be from 0 to 1");
    assert_fails(accuracy(Labels), "a predicted label is 0.5");
}

#[test]
fn ignored_examples_may_hold_anything() {
    let problem = Problem::default().ignore_index(-100);
    let logits = Tensor::from_slice2(&[[0.0, 0.0], [f64::NAN, 1.0]]);
    let labels = vector(&[0, -100]);
    assert_near(score(Accuracy::new(problem), &logits, &labels), 1.0);
    assert_near(score(Perplexity::new(problem), &logits, &labels), 2.0);
    assert_near(score(CalibrationError::new(problem), &logits, &labels), 0.5);
    let all_ignored = score(Accuracy::new(problem), &logits, &vector(&[-100, -100]));
    assert!(matches!(all_ignored, Err(Error::NoData)));
}

#[test]
fn shapes_are_never_broadcast_or_guessed() {
    let (column, flat, wide) = (zeros(&[3, 1]), zeros(&[3]), zeros(&[3, 2]));
    assert_fails(score(Mse, &column, &flat), "`mse`: the predictions have shape [3, 1], but the");
    assert_fails(score(R2, &wide, &wide), "must be one output");
    assert_fails(score(Accuracy::default(), &column, &flat), "2 or more classes");
    assert_fails(
        score(Accuracy::default(), &wide, &zeros(&[2])),
        "shape [3, 2] and the labels [2]",
    );
    assert_fails(score(Accuracy::default(), &zeros(&[]), &zeros(&[])), "the labels' axes");
    assert_fails(score(F1::new(Problem::binary(Logits)), &wide, &flat), "must be equal");
    assert_fails(score(F1::new(Problem::multilabel(Logits)), &flat, &flat), "an axis of examples");
    assert_fails(score(F1::new(Problem::default().classes(3)), &wide, &flat), "stated number");
    assert_fails(score(Mse, &Tensor::new(), &flat), "an undefined tensor");
    assert_fails(score(Mse, &flat.to_kind(Kind::ComplexFloat), &flat), "must be real");
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (flat, wide) = (zeros(&[3]), zeros(&[3, 2]));
    let (binary, multiclass) = (Problem::binary(Logits), Problem::default());
    let macro_f1 = |problem| F1::new(problem).average(Average::Macro);
    assert_fails(score(macro_f1(binary), &flat, &flat), "`average` has no effect");
    assert_fails(score(macro_f1(multiclass).per_class(), &wide, &flat), "with `per_class`");
    assert_fails(score(F1::new(multiclass.threshold(0.5)), &wide, &flat), "applies only");
    assert_fails(score(F1::new(binary.threshold(2.0)), &flat, &flat), "`threshold` is 2");
    assert_fails(score(F1::new(Problem::multiclass(Labels)), &flat, &flat), "set `classes`");
    assert_fails(score(FBeta::new(binary, -1.0), &flat, &flat), "`beta` is -1");
    assert_fails(score(TopKAccuracy::new(multiclass, 3), &wide, &flat), "`k` is 3");
    assert_fails(score(Auroc::new(Problem::binary(Labels)), &flat, &flat), "not labels");
    assert_fails(score(Auroc::new(binary).bins(0), &flat, &flat), "`bins` is 0");
    assert_fails(score(Auroc::default().bins(usize::MAX), &wide, &flat), "is too large");
    let vast = Problem::multiclass(Labels).classes(100_000);
    assert_fails(score(ConfusionMatrix::new(vast), &flat, &flat), "100000 × 100000 counts");
    assert_fails(score(Perplexity::new(binary), &flat, &flat), "a multi-class problem");
    assert_fails(score(BitsPerByte::default().token_bytes([1]), &wide, &flat), "has 1 lengths");
}

#[test]
fn a_refused_batch_leaves_the_state_as_it_was() {
    let mut accuracy = Running::new(Accuracy::default());
    accuracy.update((&zeros(&[2, 3]), &vector(&[0, 1]))).unwrap();
    assert_fails(accuracy.update((&zeros(&[1, 4]), &vector(&[0]))), "number of classes");
    assert_fails(accuracy.forward((&zeros(&[1, 3]), &vector(&[7]))), "a label is 7");
    assert_near(accuracy.compute(), 0.5);
}

#[test]
fn the_state_of_another_metric_is_refused() {
    let saved = Running::new(Mse).state().unwrap();
    assert_fails(Running::new(Mae).load_state(&saved), "`mae`: the saved state belongs to `mse`");
    assert_fails(Running::new(Mae).load_state(&Default::default()), "is missing");

    let batch = (&vector(&[0.2, 0.9]), &vector(&[0, 1]));
    let binned = |bins| Running::new(Auroc::new(Problem::binary(Probabilities)).bins(bins));
    let mut fine = binned(100);
    fine.update(batch).unwrap();
    assert_fails(binned(50).load_state(&fine.state().unwrap()), "`100 bins`, not `50 bins`");

    let mut forwards = Running::new(Collection::new().with(Mse).unwrap().with(Mae).unwrap());
    let mut backwards = Running::new(Collection::new().with(Mae).unwrap().with(Mse).unwrap());
    forwards.update(batch).unwrap();
    assert_fails(backwards.load_state(&forwards.state().unwrap()), "`mse, mae`, not `mae, mse`");
    assert_fails(backwards.merge(&forwards), "other settings");

    let top = |k| Running::new(TopKAccuracy::new(Problem::default(), k));
    assert_fails(top(1).merge(&top(2)), "other settings");
}
