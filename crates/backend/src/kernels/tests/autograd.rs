//! What every kernel owes to autograd, and when it has to stand aside.

use super::products::attention_formula;
use super::{Choice, error, is_from_a_kernel, leaf, noise};
use crate::autograd::on_gradient;
use crate::error::catch_panic;
use crate::kernels::{self, Activation, BatchNormTensors, KernelMode, MaxPool2d};
use crate::{Autocast, Device, Kind, Params, Precision, Tensor, channels_last, gpu};

/// These tests need a kernel, also on a processor that has none.
fn kernels_on() -> KernelMode {
    KernelMode::choose(Choice::Emulated)
}

/// A network with every kernel in it.
fn everything(images: &Tensor, statistics: &[Tensor; 2]) -> Tensor {
    let like = |shape: &[i64], seed| (noise(shape, seed) * 0.4).to_kind(images.kind());
    let filters = channels_last(&like(&[6, 2, 3, 3], 1)).unwrap();
    let (scale, shift, square) = (like(&[6], 2) + 1.0, like(&[6], 3), like(&[6, 6], 4));
    let maps = kernels::conv2d(images, &filters, Some(&shift), 1, 1);
    let norm = BatchNormTensors::new(&scale, &shift, &statistics[0], &statistics[1]);
    let maps = kernels::batch_norm_relu(&maps, norm, Some(&maps), true);
    let tokens = maps.apply(&MaxPool2d::new(2)).flatten(2, 3).transpose(1, 2);
    let tokens = kernels::layer_norm(&tokens, &scale, &shift, 1e-5);
    let projections =
        kernels::linear_activation(&tokens, &like(&[18, 6], 5), None, Activation::Gelu);
    // In `f64` every other kernel gives way to libtorch, whose attention has no second derivative.
    let attention =
        if images.kind() == Kind::Float { kernels::self_attention } else { attention_formula };
    let mixed = attention(&projections, 2, true);
    let logits = kernels::linear_add(&mixed, &square, Some(&shift), &mixed);
    kernels::cross_entropy(&logits, &Tensor::from_slice2(&[[0_i64, 1, 2, 3], [5, 4, 3, 2]]), 0.1)
}

#[test]
fn a_second_derivative_matches_libtorchs_and_leaves_the_statistics_alone() {
    let _mode = kernels_on();
    let [found, expected] = [Kind::Float, Kind::Double].map(|kind| {
        let images = leaf(&noise(&[2, 2, 4, 4], 9), kind);
        let statistics = [0.0, 1.0].map(|value| Tensor::full([6], value, (kind, Device::Cpu)));
        let loss = everything(&images, &statistics);
        assert_eq!(is_from_a_kernel(&loss), kind == Kind::Float);
        let slope = Tensor::run_backward(&[loss], &[&images], true, true).remove(0);
        slope.square().sum(None).backward();
        [slope, images.grad(), Tensor::cat(&statistics, 0)]
    });
    for (found, expected) in found.iter().zip(&expected) {
        assert!(error(found, expected) < 1e-4, "{}", error(found, expected));
    }
}

#[test]
fn gradients_accumulate_and_reach_only_what_was_used_and_wanted() {
    let _mode = kernels_on();
    let (input, unused) = (noise(&[4, 3], 1), leaf(&noise(&[2, 3], 2), Kind::Float));
    let (weight, frozen) = (leaf(&noise(&[2, 3], 3), Kind::Float), noise(&[2], 4));
    let _dead_end = kernels::linear(&input, &unused, None);
    for _ in 0..2 {
        kernels::linear(&input, &weight, Some(&frozen)).sum(None).backward();
    }
    let twice = (input.sum_dim_intlist(0, true, None) * 2.0).repeat([2, 1]);
    assert!(error(&weight.grad(), &twice) < 1e-6);
    assert!([input, unused, frozen].iter().all(|tensor| !tensor.grad().defined()));
}

/// A tree of kernels is walked without libtorch's engine, and the other graphs are not.
#[test]
fn the_trainers_backward_pass_gives_the_bits_of_libtorchs() {
    let _mode = kernels_on();
    let labels = Tensor::from_slice(&[0_i64, 2, 1, 2]);
    let gradients = |case: &str, backward: fn(&Tensor)| {
        let shapes: [&[i64]; 5] = [&[4, 3], &[3, 3], &[3], &[3, 3], &[4, 3]];
        let leaves = shapes.iter().zip(1..).map(|(shape, seed)| noise(shape, seed));
        let leaves = Vec::from_iter(leaves.map(|values| leaf(&values, Kind::Float)));
        let [input, first, bias, second, residual] = &leaves[..] else { unreachable!() };
        if case == "a hook on a weight" {
            on_gradient(first, |grad| Some(grad * 3.0)).unwrap();
        }
        for _ in 0..2 {
            let hidden = kernels::linear_activation(input, first, Some(bias), Activation::Relu);
            if case == "a hook inside" {
                on_gradient(&hidden, |grad| Some(grad * 3.0)).unwrap();
            }
            let logits = match case {
                "a shared weight" => kernels::linear_add(&hidden, first, None, residual),
                "a shared result" => kernels::linear_add(&hidden, second, None, &hidden),
                "libtorch inside" => kernels::linear_add(&hidden.tanh(), second, None, residual),
                _ => kernels::linear_add(&hidden, second, None, residual),
            };
            backward(&kernels::cross_entropy(&logits, &labels, 0.0));
        }
        let grads = leaves.iter().map(Tensor::grad).filter(Tensor::defined);
        Tensor::cat(&Vec::from_iter(grads.map(|grad| grad.reshape(-1))), 0)
    };
    for case in [
        "a tree",
        "a hook on a weight",
        "a hook inside",
        "a shared weight",
        "a shared result",
        "libtorch inside",
    ] {
        let found = gradients(case, |loss| gpu::backward(loss).unwrap());
        assert!(found.equal(&gradients(case, Tensor::backward)), "{case}");
        assert!(!found.requires_grad(), "{case}");
    }
}

#[test]
fn the_trainers_backward_pass_refuses_what_libtorchs_does() {
    let _mode = kernels_on();
    let (mut input, weight) = (noise(&[1, 3], 1), leaf(&noise(&[1, 3], 2), Kind::Float));
    let refusal = |loss: &Tensor| gpu::backward(loss).unwrap_err().to_string();
    let loss = kernels::linear(&input, &weight, None);
    gpu::backward(&loss).unwrap();
    assert!(weight.grad().equal(&input));
    assert!(refusal(&loss).contains("a second time"));

    let loss = kernels::linear(&input, &weight, None);
    input += 1.0;
    assert!(refusal(&loss).contains("modified by an inplace"));
    assert!(refusal(&kernels::linear(&noise(&[2, 3], 3), &weight, None)).contains("scalar"));
    assert!(refusal(&Tensor::from(1.0)).contains("does not require grad"));
}

#[test]
fn a_stale_or_freed_graph_is_an_error() {
    let _mode = kernels_on();
    let (mut input, weight) = (noise(&[4, 3], 1), leaf(&noise(&[2, 3], 2), Kind::Float));
    let loss = kernels::linear(&input, &weight, None).sum(None);
    loss.backward();
    assert!(loss.f_backward().unwrap_err().to_string().contains("a second time"));

    let loss = kernels::linear(&input, &weight, None).sum(None);
    input += 1.0;
    assert!(loss.f_backward().unwrap_err().to_string().contains("modified by an inplace"));
}

#[test]
fn a_result_may_be_changed_in_place() {
    let _mode = kernels_on();
    let (input, weight) = (noise(&[4, 3], 1), leaf(&noise(&[2, 3], 2), Kind::Float));
    kernels::linear(&input, &weight, None).relu_().sum(None).backward();
    let expected = input.matmul(&weight.tr()).gt(0.0).to_kind(Kind::Float).tr().matmul(&input);
    assert!(error(&weight.grad(), &expected) < 1e-6);
}

#[test]
fn bad_inputs_get_libtorchs_messages() {
    let _mode = kernels_on();
    let (matrix, images) = (noise(&[4, 3], 1), noise(&[1, 1, 2, 2], 2));
    let cases: [(&dyn Fn() -> Tensor, &str); 5] = [
        (&|| kernels::linear(&matrix, &matrix.tr(), None), "cannot be multiplied"),
        (
            &|| kernels::cross_entropy(&matrix, &Tensor::from_slice(&[0_i64, 1, 2, 3]), 0.0),
            "out of bounds",
        ),
        (&|| kernels::conv2d(&images, &noise(&[1, 1, 3, 3], 3), None, 1, 0), "Kernel size"),
        (&|| kernels::conv2d(&images, &images, None, 0, 0), "stride"),
        (&|| images.apply(&MaxPool2d::new(2).padding(2)), "pad should be"),
    ];
    for (call, expected) in cases {
        let message = catch_panic(call).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn autocast_and_empty_batches_go_to_libtorch() {
    let _mode = kernels_on();
    let weight = noise(&[2, 3], 1);
    assert_eq!(kernels::linear(&noise(&[0, 3], 2), &weight, None).size(), [0, 2]);
    let _autocast = Autocast::enter(Device::Cpu, Precision::Fp16).unwrap();
    assert_eq!(kernels::linear(&weight, &weight, None).kind(), Kind::Half);
}

#[test]
fn under_bf16_a_large_layer_rounds_its_operands_and_nothing_else() {
    let _mode = KernelMode::set(true);
    let rounded = |tensor: &Tensor| tensor.to_kind(Kind::BFloat16).to_kind(Kind::Double);
    // Odd sides leave half a pair, along each axis of each operand.
    for [rows, inputs, outputs] in [[97, 99, 101], [300, 640, 128], [2100, 96, 97]] {
        let [input, weight] =
            [rows, outputs].map(|side| leaf(&noise(&[side, inputs], side), Kind::Float));
        let (bias, grad) = (noise(&[outputs], 3), noise(&[rows, outputs], 4));
        let autocast = Autocast::enter(Device::Cpu, Precision::Bf16).unwrap();
        let output = kernels::linear(&input, &weight, Some(&bias));
        drop(autocast);
        (&output * &grad).sum(None).backward();

        let is_ours = crate::vector_unit::multiplies_pairs();
        assert_eq!(output.kind(), if is_ours { Kind::Float } else { Kind::BFloat16 });
        for (found, expected) in [
            (output, rounded(&input).matmul(&rounded(&weight).tr()) + &bias),
            (input.grad(), rounded(&grad).matmul(&rounded(&weight))),
            (weight.grad(), rounded(&grad).tr().matmul(&rounded(&input))),
        ] {
            // libtorch rounds the result too.
            assert!(error(&found, &expected) < if is_ours { 5e-6 } else { 1e-2 });
        }
    }
}

#[test]
fn a_trace_follows_its_input() {
    let _mode = kernels_on();
    let (folder, weight) = (tempfile::tempdir().unwrap(), noise(&[2, 3], 1));
    let path = folder.path().join("traced.pt");
    let forward =
        |input: &Tensor| kernels::linear_activation(input, &weight, None, Activation::Gelu);
    Params::new(Device::Cpu).export(&path, &noise(&[2, 3], 2), forward).unwrap();

    let other = noise(&[5, 3], 3);
    let traced = tch::CModule::load(path).unwrap().forward_ts(&[&other]).unwrap();
    assert!(error(&traced, &other.matmul(&weight.tr()).gelu("none")) < 1e-6);
}
