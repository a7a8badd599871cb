//! Small inputs on which other libraries have given wrong answers.

use gradkiln_backend::Tensor;
use gradkiln_metrics::PredictionKind::{Labels, Logits, Probabilities};
use gradkiln_metrics::*;

use crate::{assert_near, score, vector};

fn classes(count: usize) -> Problem {
    Problem::multiclass(Labels).classes(count)
}

#[test]
fn classes_that_never_occur_do_not_dilute_a_macro_average() {
    let (predictions, labels) = (vector(&[0, 1, 1, 1]), vector(&[0, 0, 1, 1]));
    for count in [2, 5] {
        assert_near(score(F1::new(classes(count)), &predictions, &labels), 0.73333);
    }
}

#[test]
fn a_class_that_is_never_predicted_counts_in_a_macro_average() {
    assert_near(score(F1::new(classes(3)), &vector(&[0, 1, 1]), &vector(&[0, 1, 2])), 0.55556);
}

#[test]
fn a_class_that_is_only_predicted_counts_for_f1_but_not_for_balanced_accuracy() {
    let (predictions, labels) = (vector(&[0, 2, 1]), vector(&[0, 0, 1]));
    assert_near(score(F1::new(classes(3)), &predictions, &labels), 0.55556);
    let balanced = Accuracy::new(classes(3)).average(Average::Macro);
    assert_near(score(balanced, &predictions, &labels), 0.75);
}

#[test]
fn an_ignored_class_is_left_out_of_the_average() {
    let recall = Recall::new(classes(3).ignore_index(0));
    assert_near(score(recall, &vector(&[1, 0, 1, 2, 2]), &vector(&[0, 1, 1, 2, 2])), 0.75);
}

#[test]
fn large_logits_keep_their_order() {
    let (logits, labels) = (vector(&[40.0_f32, 41.0, 42.0, 43.0]), vector(&[0, 1, 0, 1]));
    assert_near(score(Auroc::new(Problem::binary(Logits)), &logits, &labels), 0.75);
    for scale in [1.0, 100.0] {
        let two_classes = Tensor::stack(&[logits.zeros_like(), &logits * scale], 1);
        assert_eq!(score(Auroc::default().per_class(), &two_classes, &labels).unwrap(), [0.75; 2]);
    }
}

#[test]
fn tied_scores_give_one_area_in_every_order() {
    let (scores, labels) = ([0.2, 0.5, 0.5, 0.9], [0, 0, 1, 1]);
    let orders = (0..256_usize).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3));
    for order in orders.filter(|order| (0..4).all(|at| order.contains(&at))) {
        let (scores, labels) = (order.map(|at| scores[at]), order.map(|at| labels[at]));
        let auroc = Auroc::new(Problem::binary(Probabilities));
        assert_near(score(auroc, &vector(&scores), &vector(&labels)), 0.875);
    }
}

#[test]
fn tied_scores_are_decided_alike_by_accuracy_and_top_1() {
    let (logits, labels) = (Tensor::from_slice2(&[[1.0; 3]; 4]), vector(&[0, 0, 1, 2]));
    assert_near(score(Accuracy::default(), &logits, &labels), 0.5);
    assert_near(score(TopKAccuracy::new(Problem::default(), 1), &logits, &labels), 0.5);
    assert_near(score(TopKAccuracy::new(Problem::default(), 2), &logits, &labels), 0.75);
}

#[test]
fn logits_between_0_and_1_are_still_logits() {
    let (logits, labels) = (vector(&[0.2, -1.0, 3.0, 0.9]), vector(&[1, 0, 1, 1]));
    for batch_size in [4, 1] {
        let mut accuracy = Running::new(Accuracy::new(Problem::binary(Logits)));
        for batch in logits.split(batch_size, 0).iter().zip(&labels.split(batch_size, 0)) {
            accuracy.update(batch).unwrap();
        }
        assert_near(accuracy.compute(), 1.0);
    }
}

#[test]
fn a_threshold_on_logits_is_a_probability() {
    let accuracy = Accuracy::new(Problem::binary(Logits).threshold(0.9));
    assert_near(score(accuracy, &vector(&[2.1, 2.3]), &vector(&[0, 1])), 1.0);
}

#[test]
fn moments_survive_large_offsets_and_small_scales() {
    for (scale, offset) in [(1.0, 0.0), (1.0, 1e6), (1.0, 1e9), (1e-6, 0.0)] {
        let batches = |values: [f64; 4]| (vector(&values) * scale + offset).split(2, 0);
        let (mut r2, mut pearson) = (Running::new(R2), Running::new(Pearson));
        for batch in batches([0.0, 1.0, 2.0, 4.0]).iter().zip(&batches([0.0, 1.0, 2.0, 3.0])) {
            r2.update(batch).unwrap();
            pearson.update(batch).unwrap();
        }
        assert_near(r2.compute(), 0.8);
        assert_near(pearson.compute(), 0.98271);
    }
}

#[test]
fn constant_targets_have_no_variance_from_rounding() {
    let (varied, constant) = (vector(&[0.1, 0.2, 0.3]), vector(&[0.1; 3]));
    assert_eq!(score(R2, &varied, &constant).unwrap(), 0.0);
    assert_eq!(score(R2, &constant, &constant).unwrap(), 1.0);
    assert!(score(Pearson, &varied, &constant).unwrap().is_nan());
}

#[test]
fn the_value_so_far_is_not_a_mean_of_batch_values() {
    let mut recall = Running::new(Recall::new(Problem::binary(Labels)));
    assert_near(recall.forward((&vector(&[1, 0, 0, 0]), &vector(&[1, 0, 0, 0]))), 1.0);
    assert_near(recall.forward((&vector(&[0, 0, 0, 0]), &vector(&[1, 1, 1, 0]))), 0.0);
    assert_near(recall.compute(), 0.25);
}

#[test]
fn each_example_counts_once_on_any_number_of_ranks() {
    let metrics = Collection::new().with(Accuracy::new(classes(2))).unwrap();
    let metrics = metrics.with(ConfusionMatrix::new(classes(2))).unwrap();
    for count in [1, 2, 4, 8] {
        let mut ranks = vec![Running::new(metrics.clone()); count];
        for (example, prediction) in [0, 1, 1, 1, 1].into_iter().enumerate() {
            ranks[example % count].update((&vector(&[prediction]), &vector(&[1]))).unwrap();
        }
        let mut all = ranks.pop().unwrap();
        ranks.iter().for_each(|rank| all.merge(rank).unwrap());
        let values = all.compute().unwrap();
        assert_eq!(values["accuracy"], 0.8);
        assert_eq!(values["confusion_matrix/1/0"] + values["confusion_matrix/1/1"], 5.0);
    }
}
