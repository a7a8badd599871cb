//! Each fused kernel, forward and backward, at sizes that the built-in models have.
//! The elements are the floating-point operations of a product, and otherwise the inputs.

use criterion::Criterion;
use gradkiln::backend::kernels::{self, Activation, BatchNormTensors, MaxPool2d};
use gradkiln::backend::{channels_last, set_grad};
use gradkiln::prelude::*;

use crate::lazy::{Group, bench};

/// Times `kernel` on random inputs of these shapes, and the backward pass to all of them.
fn both_ways(
    group: &mut Group,
    name: &str,
    elements: i64,
    shapes: &[&[i64]],
    kernel: impl Fn(&[Tensor]) -> Tensor,
) {
    bench(group, name, elements as usize, || {
        let mut inputs = Vec::new();
        for &shape in shapes {
            let values = Tensor::randn(shape, (Kind::Float, Device::Cpu));
            let values = if shape.len() == 4 { channels_last(&values)? } else { values };
            inputs.push(values.set_requires_grad(true));
        }
        let kernel = &kernel;
        Ok(move || {
            inputs.iter().try_for_each(|input| set_grad(input, None))?;
            Ok(kernel(&inputs).sum(None).f_backward()?)
        })
    });
}

fn products(group: &mut Group) {
    for (name, [rows, inputs, outputs], activation) in [
        ("linear/small", [64, 784, 100], None),
        ("linear/tall", [2048, 128, 384], None),
        ("linear/relu", [128, 3136, 128], Some(Activation::Relu)),
        ("linear/gelu", [2048, 128, 512], Some(Activation::Gelu)),
    ] {
        let shapes: [&[i64]; 3] = [&[rows, inputs], &[outputs, inputs], &[outputs]];
        both_ways(group, name, 6 * rows * inputs * outputs, &shapes, |x| match activation {
            Some(activation) => kernels::linear_activation(&x[0], &x[1], Some(&x[2]), activation),
            None => kernels::linear(&x[0], &x[1], Some(&x[2])),
        });
    }
    let shapes: [&[i64]; 3] = [&[2048, 512], &[128, 512], &[2048, 128]];
    both_ways(group, "linear/residual", 6 * 2048 * 512 * 128, &shapes, |x| {
        kernels::linear_add(&x[0], &x[1], None, &x[2])
    });
    let shapes: [&[i64]; 3] = [&[256, 8, 256], &[16, 8, 256], &[256, 256]];
    both_ways(group, "linear/ensemble", 6 * 2048 * 256 * 256, &shapes, |x| {
        kernels::ensemble_linear(&x[0], &x[1], &x[2], None, Some(Activation::Relu))
    });
    both_ways(group, "attention", 6 * 16 * 128 * 128 * 128, &[&[16, 128, 384]], |x| {
        kernels::self_attention(&x[0], 4, true)
    });
    let (shapes, lengths): ([&[i64]; 3], _) =
        ([&[1024, 576], &[1024, 192], &[1024, 192]], [256; 4]);
    both_ways(group, "attention/packed", 6 * 1024 * 256 * 576, &shapes, |x| {
        let spec = kernels::AttentionSpec::default().causal(true);
        kernels::packed_attention([&x[0], &x[1], &x[2]], &lengths, &spec)
    });
    let shapes: [&[i64]; 4] = [&[1024, 576], &[576, 576], &[1024, 8], &[576, 8]];
    both_ways(group, "linear/low-rank", 6 * 1024 * 576 * 584, &shapes, |x| {
        kernels::linear_low_rank([&x[0], &x[1]], [&x[2], &x[3]], None, None)
    });
}

fn convolutions(group: &mut Group) {
    for (name, [images, channels, side, filters], stride, is_pooled) in [
        ("conv2d/winograd", [8, 64, 28, 64], 1, false),
        ("conv2d/strided", [8, 64, 28, 128], 2, false),
        ("conv2d/pooled", [64, 1, 28, 32], 1, true),
    ] {
        let operations = 6 * images * channels * filters * 9 * (side / stride) * (side / stride);
        let shapes: [&[i64]; 2] = [&[images, channels, side, side], &[filters, channels, 3, 3]];
        both_ways(group, name, operations, &shapes, |x| match is_pooled {
            true => kernels::conv2d_pooled(&x[0], &x[1], None, stride, 1, MaxPool2d::new(2)),
            false => kernels::conv2d(&x[0], &x[1], None, stride, 1),
        });
    }
}

fn passes(group: &mut Group) {
    const MAPS: [i64; 4] = [16, 64, 28, 28];
    let elements = MAPS.iter().product();
    both_ways(group, "max_pool2d", elements, &[&MAPS], |x| {
        x[0].apply(&MaxPool2d::new(3).stride(2).padding(1).with_relu())
    });
    both_ways(group, "batch_norm", elements, &[&MAPS, &[64], &[64], &MAPS], |x| {
        let (mean, variance) = (x[1].zeros_like(), x[1].ones_like());
        let tensors = BatchNormTensors::new(&x[1], &x[2], &mean, &variance);
        kernels::batch_norm_relu(&x[0], tensors, Some(&x[3]), true)
    });
    both_ways(group, "layer_norm", 2048 * 128, &[&[2048, 128], &[128], &[128]], |x| {
        kernels::layer_norm(&x[0], &x[1], &x[2], 1e-5)
    });
    both_ways(group, "rms_norm", 1024 * 576, &[&[1024, 576], &[576]], |x| {
        kernels::rms_norm(&x[0], &x[1], 1e-5)
    });
    both_ways(group, "swiglu", 256 * 1536, &[&[256, 1536], &[256, 1536]], |x| {
        kernels::swiglu(&x[0], &x[1])
    });
    both_ways(group, "dropout", 512 * 384, &[&[512, 384], &[512, 384]], |x| {
        kernels::dropout_add(&x[0], 0.1, Some(&x[1]))
    });
    let angles = Tensor::ones([1024, 32], (Kind::Float, Device::Cpu));
    both_ways(group, "rotary", 1024 * 576, &[&[1024, 576]], |x| {
        kernels::rotary(&x[0], &angles, &angles)
    });
    let indices =
        Tensor::arange(8192 * 3, (Kind::Int64, Device::Cpu)).view([-1, 3]).remainder(1021);
    let weights = Tensor::ones([8192, 3], (Kind::Float, Device::Cpu));
    both_ways(group, "embedding_bag", 8192 * 3 * 16, &[&[1021, 16]], |x| {
        kernels::embedding_bag(&x[0], &indices, &weights)
    });
    let labels = Tensor::arange(2048, (Kind::Int64, Device::Cpu)).remainder(256);
    both_ways(group, "cross_entropy", 2048 * 256, &[&[2048, 256]], |x| {
        kernels::cross_entropy(&x[0], &labels, 0.1)
    });
}

pub(crate) fn kernels(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("kernel");
    products(group);
    convolutions(group);
    passes(group);
}
