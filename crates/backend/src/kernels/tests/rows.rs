use tch::Reduction;

use super::{check, noise};
use crate::kernels::{Activation, cross_entropy, embedding_bag, ensemble_linear, layer_norm};
use crate::{Device, Kind, Tensor};

test_each_choice!(
    layer_norm_matches,
    ensemble_linear_matches,
    embedding_bag_matches,
    cross_entropy_matches,
    cross_entropy_is_finite_just_when_libtorchs_is,
);

fn layer_norm_matches() {
    for [rows, width] in [[1, 3], [3, 8], [5, 17], [300, 128], [70, 999]] {
        let inputs = [noise(&[1, rows, width], 1) + 3.0, noise(&[width], 2), noise(&[width], 3)];
        let expected =
            |x: &[Tensor]| x[0].layer_norm([width], Some(&x[1]), Some(&x[2]), 1e-3, true);
        let fused = |x: &[Tensor]| layer_norm(&x[0], &x[1], &x[2], 1e-3);
        check(&format!("{rows}×{width}"), &inputs, 5e-6, fused, expected);
    }
}

fn ensemble_linear_matches() {
    for [examples, given, groups, members, width] in
        [[1, 1, 1, 1, 3], [5, 1, 1, 4, 17], [7, 3, 2, 3, 8], [3, 1, 5, 2, 33], [150, 8, 16, 8, 70]]
    {
        let inputs = [
            noise(&[examples, given, width], 1),
            noise(&[groups, members, width], 2),
            noise(&[9, width], 3),
            noise(&[9], 4),
        ];
        let of_example = Tensor::arange(examples, (Kind::Int64, Device::Cpu)).remainder(groups);
        let expected = |x: &[Tensor]| {
            (&x[0] * x[1].index_select(0, &of_example)).linear(&x[2], Some(&x[3])).gelu("none")
        };
        let fused = |x: &[Tensor]| {
            ensemble_linear(&x[0], &x[1], &x[2], Some(&x[3]), Some(Activation::Gelu))
        };
        check(&format!("{examples}×{members}×{width}"), &inputs, 5e-6, fused, expected);
    }
}

fn embedding_bag_matches() {
    for [bags, terms, rows, width] in [[1, 1, 1, 1], [6, 3, 5, 4], [2000, 7, 40, 19]] {
        let indices = (noise(&[bags, terms], 1) * 1e3).to_kind(Kind::Int64).remainder(rows);
        let weights = noise(&[bags, terms], 2);
        let expected = |x: &[Tensor]| {
            let starts = Tensor::arange(bags, (Kind::Int64, Device::Cpu)) * terms;
            let (indices, weights) = (indices.view(-1), weights.view(-1).to_kind(Kind::Double));
            Tensor::embedding_bag(&x[0], &indices, &starts, false, 0, false, Some(weights), false).0
        };
        let fused = |x: &[Tensor]| embedding_bag(&x[0], &indices, &weights);
        check(
            &format!("{bags}×{terms}×{width}"),
            &[noise(&[rows, width], 3)],
            5e-6,
            fused,
            expected,
        );
    }
}

fn cross_entropy_matches() {
    for [rows, classes] in [[1, 2], [64, 10], [7, 16], [9, 33], [150, 256]] {
        let labels = Tensor::arange(rows, (Kind::Int64, Device::Cpu)).remainder(classes);
        let some_ignored = labels.masked_fill(&labels.eq(1), -100);
        for (labels, smoothing) in [(&labels, 0.0), (&some_ignored, 0.0), (&some_ignored, 0.1)] {
            let expected = |x: &[Tensor]| {
                x[0].cross_entropy_loss::<Tensor>(labels, None, Reduction::Mean, -100, smoothing)
            };
            let inputs = [noise(&[rows, classes], 1) * 4.0 + 100.0];
            let what = format!("{rows}×{classes}, smoothed by {smoothing}");
            check(&what, &inputs, 2e-6, |x| cross_entropy(&x[0], labels, smoothing), expected);
        }
    }
}

fn cross_entropy_is_finite_just_when_libtorchs_is() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let loss = |logits: [f32; 3], label: i64| {
        let (logits, labels) = (Tensor::from_slice2(&[logits]), Tensor::from_slice(&[label]));
        cross_entropy(&logits, &labels, 0.0).double_value(&[])
    };
    assert!((loss([0.0, -inf, 0.0], 0) - 2_f64.ln()).abs() < 1e-6);
    assert_eq!(loss([0.0, -inf, 0.0], 1), f64::INFINITY);
    assert_eq!(loss([1e30, 0.0, 0.0], 0), 0.0);
    for (logits, label) in [([0.0, nan, 1.0], 0), ([0.0, inf, 1.0], 0), ([0.0; 3], -100)] {
        assert!(loss(logits, label).is_nan(), "{logits:?}");
    }
}
