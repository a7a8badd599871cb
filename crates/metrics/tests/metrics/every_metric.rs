//! What must hold for every metric of the table.

use gradkiln_backend::{Kind, State, Tensor};
use gradkiln_metrics::{Error, Running};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::table::{ROWS, Subject, Values, subjects};

/// Enough copies of a fixture that even its labels are too many to be read into Rust, so that they
/// take the path of a GPU's tensors.
const LARGE: usize = 700;

fn all_rows() -> Vec<i64> {
    (0..ROWS).collect()
}

/// The tolerance is absolute up to 1000, and grows with larger totals. It never hides a miscount.
#[track_caller]
fn assert_agree(subject: &Subject, found: &Values, expected: &Values, tolerance: f64) {
    let name = &subject.name;
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()), "{name}");
    for ((key, found), expected) in found.iter().zip(expected.values()) {
        let allowed = (tolerance * (expected.abs() / 1000.0).max(1.0)).min(0.5);
        let agree = (found - expected).abs() <= allowed || (found.is_nan() && expected.is_nan());
        assert!(agree, "{name}: {key} is {found}, expected {expected}");
    }
}

#[test]
fn values_match_the_references() {
    for subject in subjects() {
        let values = subject.after(&all_rows()).compute().unwrap();
        assert_agree(&subject, &values, &subject.expected, 1e-6);
    }
}

#[test]
fn any_split_in_any_merge_order_gives_the_value_of_the_whole() {
    let config = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let cuts = vec(0..=ROWS as usize, 0..10);
    let plans = (Just(all_rows()).prop_shuffle(), cuts, vec(any::<[Index; 2]>(), 10));
    for subject in subjects() {
        let whole = subject.after(&all_rows()).compute().unwrap();
        let outcome = TestRunner::new(config.clone()).run(&plans, |(rows, mut cuts, merges)| {
            cuts.extend([0, rows.len()]);
            cuts.sort_unstable();
            let mut parts =
                Vec::from_iter(cuts.windows(2).map(|at| subject.after(&rows[at[0]..at[1]])));
            for [from, into] in merges.iter().take(parts.len() - 1) {
                let part = parts.swap_remove(from.index(parts.len()));
                into.get_mut(&mut parts).merge(&part).unwrap();
            }
            assert_agree(&subject, &parts[0].compute().unwrap(), &whole, 1e-9);
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn tensor_operations_agree_with_plain_rust() {
    let rows = all_rows().repeat(LARGE);
    for subject in subjects() {
        let in_batches_of = |len| {
            let mut running = subject.after(&[]);
            rows.chunks(len).for_each(|batch| subject.feed(&mut running, batch));
            running.compute().unwrap()
        };
        let in_rust = in_batches_of(4000);
        let mut as_tensors = subject.after(&rows);
        assert_agree(&subject, &as_tensors.compute().unwrap(), &in_rust, 1e-9);
        // At this size, multi-class scores stay tensors while their labels are read into Rust.
        assert_agree(&subject, &in_batches_of(12_000), &in_rust, 1e-9);

        // A loaded state is in Rust, so this merges across the two forms, as after a resume.
        let mut resumed = Running::new(subject.metrics.clone());
        resumed.load_state(&as_tensors.state().unwrap()).unwrap();
        resumed.merge(&as_tensors).unwrap();
        as_tensors.merge(&as_tensors.clone()).unwrap();
        assert_agree(&subject, &resumed.compute().unwrap(), &as_tensors.compute().unwrap(), 0.0);
    }
}

#[test]
fn a_resumed_metric_gives_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.safetensors");
    let rows = all_rows();
    for subject in subjects() {
        for seen in [0, 17] {
            let mut unbroken = subject.after(&rows[..seen]);
            unbroken.state().unwrap().save(&path).unwrap();
            let mut resumed = subject.after(&rows[..3]);
            resumed.load_state(&State::load(&path).unwrap()).unwrap();

            subject.feed(&mut unbroken, &rows[seen..]);
            subject.feed(&mut resumed, &rows[seen..]);
            assert_agree(&subject, &resumed.compute().unwrap(), &unbroken.compute().unwrap(), 0.0);
        }
    }
}

#[test]
fn counts_stay_exact_past_2_to_the_24() {
    for subject in subjects() {
        let mut once = Running::new(subject.bounded.clone());
        subject.feed(&mut once, &all_rows());
        let mut many = once.clone();
        (0..25).for_each(|_| many.merge(&many.clone()).unwrap());
        many.merge(&once).unwrap();

        let mut expected = once.compute().unwrap();
        for (key, value) in &mut expected {
            if key.starts_with("confusion_matrix") || key == "total" {
                *value *= f64::from((1 << 25) + 1);
            }
        }
        assert_agree(&subject, &many.compute().unwrap(), &expected, 1e-9);
    }
}

#[test]
fn narrow_strided_inputs_that_require_grad_are_read_exactly() {
    let strided =
        |tensor: &Tensor| Tensor::stack(&[tensor, &tensor.zeros_like()], -1).select(-1, 0);
    for subject in subjects() {
        for (kind, copies) in [(Kind::Float, 1), (Kind::BFloat16, 1), (Kind::BFloat16, LARGE)] {
            let rows = Tensor::from_slice(&all_rows().repeat(copies));
            let narrow = subject.predictions.to_kind(kind).index_select(0, &rows);
            let targets = subject.targets.index_select(0, &rows);
            let mut plain = Running::new(subject.metrics.clone());
            let mut awkward = plain.clone();
            plain.update((&narrow.to_kind(Kind::Double), &targets)).unwrap();
            awkward
                .update((&strided(&narrow.set_requires_grad(true)), &strided(&targets)))
                .unwrap();

            assert_agree(&subject, &awkward.compute().unwrap(), &plain.compute().unwrap(), 1e-9);
            assert!(!awkward.state().unwrap().tensors().values().any(Tensor::requires_grad));
        }
    }
}

#[test]
fn a_state_shares_no_memory_with_its_input() {
    for subject in subjects() {
        let rows = Tensor::from_slice(&all_rows().repeat(LARGE));
        let mut batch =
            [&subject.predictions, &subject.targets].map(|it| it.index_select(0, &rows));
        let mut running = Running::new(subject.metrics.clone());
        let before = running.forward((&batch[0], &batch[1])).unwrap();
        batch.iter_mut().for_each(|tensor| drop(tensor.zero_()));
        assert_agree(&subject, &running.compute().unwrap(), &before, 0.0);
    }
}

#[test]
fn an_empty_batch_is_no_data_to_each_metric() {
    for subject in subjects() {
        for metric in &subject.singles {
            let mut running = Running::new(metric.clone());
            subject.feed(&mut running, &[]);
            assert!(matches!(running.compute(), Err(Error::NoData)), "{metric:?}");
        }
    }
}

#[test]
fn a_nan_prediction_gives_nan_from_each_metric() {
    for subject in subjects() {
        // No fixture ignores its largest label.
        let kept_row =
            subject.targets.view([ROWS, -1]).select(1, 0).argmax(0, false).int64_value(&[]);
        for copies in [1, LARGE] {
            let rows = Tensor::from_slice(&all_rows().repeat(copies));
            let predictions = subject.predictions.index_select(0, &rows);
            let targets = subject.targets.index_select(0, &rows);
            let _ = predictions.get(kept_row).view(-1).get(0).fill_(f64::NAN);
            for metric in &subject.singles {
                match Running::new(metric.clone()).forward((&predictions, &targets)) {
                    Ok(values) => assert!(values.values().all(|it| it.is_nan()), "{values:?}"),
                    Err(error) => assert!(
                        error
                            .to_string()
                            .ends_with("`confusion_matrix`: a prediction is not a number"),
                        "{error}"
                    ),
                }
            }
        }
    }
}
