use super::{check, error, noise};
use crate::kernels::{
    BatchNormTensors, MaxPool2d, batch_norm, batch_norm_relu, conv2d, conv2d_pooled,
};
use crate::{Tensor, channels_last};

test_each_choice!(
    convolution_by_patches_matches,
    convolution_by_winograd_matches,
    a_pooled_convolution_matches,
    max_pooling_matches_and_breaks_ties_as_libtorch_does,
    pooling_hides_no_nan,
    batch_norm_matches,
    running_statistics_match_even_far_from_zero,
);

fn images(shape: [i64; 4], seed: i64) -> Tensor {
    channels_last(&noise(&shape, seed)).unwrap()
}

fn check_convolution(
    input: [i64; 4],
    [filters, height, width]: [i64; 3],
    stride: i64,
    padding: i64,
) {
    let weight = images([filters, input[1], height, width], 2);
    let inputs = [images(input, 1), weight, noise(&[filters], 3)];
    check(
        &format!("{input:?} by {filters} of {height}×{width}, stride {stride}, padding {padding}"),
        &inputs,
        1e-5,
        |x| conv2d(&x[0], &x[1], Some(&x[2]), stride, padding),
        |x| x[0].conv2d(&x[1], Some(&x[2]), stride, padding, 1, 1),
    );
}

fn convolution_by_patches_matches() {
    check_convolution([1, 1, 1, 1], [1, 1, 1], 1, 0);
    check_convolution([5, 1, 28, 28], [32, 3, 3], 1, 1);
    check_convolution([2, 3, 23, 17], [10, 7, 7], 2, 3);
    check_convolution([3, 17, 9, 8], [19, 3, 3], 2, 1);
    check_convolution([2, 20, 7, 7], [33, 1, 1], 1, 0);
    check_convolution([2, 20, 7, 8], [9, 1, 1], 2, 0);
    check_convolution([2, 3, 13, 12], [8, 4, 4], 4, 0);
    check_convolution([2, 5, 2, 9], [7, 5, 3], 1, 2);
    // Several slabs, the last one shorter.
    check_convolution([7, 8, 30, 30], [3, 5, 5], 1, 2);
    check_convolution([9, 8, 20, 20], [3, 5, 5], 1, 2);
}

fn convolution_by_winograd_matches() {
    check_convolution([2, 16, 14, 14], [16, 3, 3], 1, 1);
    check_convolution([7, 24, 7, 7], [41, 3, 3], 1, 1);
    check_convolution([3, 35, 13, 17], [17, 3, 3], 1, 0);
    check_convolution([3, 16, 9, 10], [70, 3, 3], 1, 2);
    // Several slabs in an image, first shared by the threads, then one image for each.
    check_convolution([1, 48, 66, 61], [56, 3, 3], 1, 1);
    check_convolution([2, 48, 45, 50], [40, 3, 3], 1, 1);
}

fn a_pooled_convolution_matches() {
    for (input, filters) in [([1, 2, 5, 4], 3), ([10, 1, 28, 28], 32), ([26, 16, 14, 13], 24)] {
        let inputs = [images(input, 1), images([filters, input[1], 3, 3], 2), noise(&[filters], 3)];
        for [size, padding] in [[2, 0], [3, 1]] {
            let pool = MaxPool2d::new(size).stride(2).padding(padding).with_relu();
            let fused = |x: &[Tensor]| conv2d_pooled(&x[0], &x[1], Some(&x[2]), 1, 1, pool);
            check(&format!("{input:?} pooled by {size}"), &inputs, 1e-5, fused, |x| {
                let maps = x[0].conv2d(&x[1], Some(&x[2]), 1, 1, 1, 1);
                maps.relu().max_pool2d(size, 2, padding, 1, false)
            });
        }
    }
}

fn max_pooling_matches_and_breaks_ties_as_libtorch_does() {
    for (shape, [size, stride, padding]) in [
        ([1, 1, 2, 2], [2, 2, 0]),
        ([3, 32, 28, 28], [2, 2, 0]),
        ([2, 19, 7, 9], [2, 2, 0]),
        ([2, 8, 11, 12], [3, 2, 1]),
        ([2, 3, 9, 9], [2, 3, 1]),
        ([1, 17, 6, 5], [5, 1, 2]),
    ] {
        let inputs = [images(shape, 1).round()];
        let pooled = |x: &[Tensor]| x[0].max_pool2d(size, stride, padding, 1, false);
        let what = format!("{shape:?} by {size}");
        let pool = MaxPool2d::new(size).stride(stride).padding(padding);
        check(&what, &inputs, 1e-6, |x| x[0].apply(&pool), pooled);
        check(&what, &inputs, 1e-6, |x| x[0].apply(&pool.with_relu()), |x| pooled(x).relu());
    }
}

fn pooling_hides_no_nan() {
    for place in 0..4 {
        let mut values = [1.0, 2.0, -3.0, 4.0];
        values[place] = f32::NAN;
        let pooled =
            Tensor::from_slice(&values).reshape([1, 1, 2, 2]).apply(&MaxPool2d::new(2).with_relu());
        assert!(pooled.double_value(&[0, 0, 0, 0]).is_nan(), "{place}");
    }
}

fn statistics(like: &Tensor) -> [Tensor; 2] {
    [noise(&like.size(), 7), noise(&like.size(), 8).abs() + 0.5].map(|all| all.to_kind(like.kind()))
}

fn batch_norm_matches() {
    let samples =
        |seed| [noise(&[9, 5], seed), images([2, 24, 5, 3], seed), images([4, 19, 20, 21], seed)];
    for (input, shortcut) in samples(1).into_iter().zip(samples(4)) {
        let channels = [input.size()[1]];
        let inputs = [input * 2.0 + 5.0, noise(&channels, 2), noise(&channels, 3), shortcut];
        for train in [true, false] {
            let expected = |x: &[Tensor]| {
                let [mean, variance] = &statistics(&x[1]);
                let [weight, bias, mean, variance] = [&x[1], &x[2], mean, variance].map(Some);
                x[0].batch_norm(weight, bias, mean, variance, train, 0.1, 1e-5, true)
            };
            let fused = |x: &[Tensor], relu: bool| {
                let [mean, variance] = statistics(&x[1]);
                let tensors = BatchNormTensors::new(&x[1], &x[2], &mean, &variance);
                match relu {
                    true => batch_norm_relu(&x[0], tensors, x.get(3), train),
                    false => batch_norm(&x[0], tensors, train),
                }
            };
            let what = format!("{:?}, training: {train}", inputs[0].size());
            check(&what, &inputs[..3], 3e-6, |x| fused(x, false), expected);
            check(&what, &inputs[..3], 3e-6, |x| fused(x, true), |x| expected(x).relu());
            check(&what, &inputs, 3e-6, |x| fused(x, true), |x| (expected(x) + &x[3]).relu());
        }
    }
}

fn running_statistics_match_even_far_from_zero() {
    let (input, weight) = (images([6, 11, 30, 30], 1) + 1000.0, noise(&[11], 2));
    let expected = statistics(&weight.totype(crate::Kind::Double));
    let [mean, variance] = expected.each_ref().map(Some);
    drop(
        input
            .totype(crate::Kind::Double)
            .batch_norm(None, None, mean, variance, true, 0.5, 1e-5, true),
    );
    let found = statistics(&weight);
    let tensors = BatchNormTensors::new(&weight, &weight, &found[0], &found[1]).momentum(0.5);
    drop(batch_norm(&input, tensors, true));
    for (found, expected) in found.iter().zip(&expected) {
        assert!(error(found, expected) < 1e-5);
    }
}
