//! Operations that change the size of an image.

use super::layers::per_axis;
use crate::onnx::call::{Call, Translated, fixed, unsupported};
use crate::onnx::graph::Attribute::{Int, Ints};
use crate::onnx::wire::Wire;
use crate::{Device, Kind, Tensor};

pub(super) fn pool<'g>(
    call: &Call<'g>,
    operator: &'static str,
    axes: usize,
) -> Translated<Wire<'g>> {
    if call.has("divisor_override") || call.rank("self") != axes as i64 + 2 {
        return unsupported("without a batch, or with a `divisor_override`");
    }
    let (kernel, strides) = (per_axis(call, "kernel_size", axes)?, per_axis(call, "stride", axes)?);
    let attributes = [
        ("strides", Ints(if strides.is_empty() { kernel.clone() } else { strides })),
        ("kernel_shape", Ints(kernel)),
        ("pads", Ints(per_axis(call, "padding", axes)?.repeat(2))),
        ("ceil_mode", Int(call.flag("ceil_mode").into())),
        match operator {
            "MaxPool" => ("dilations", Ints(per_axis(call, "dilation", axes)?)),
            _ => ("count_include_pad", Int(call.flag("count_include_pad").into())),
        },
    ];
    Ok(call.input()?.apply(operator, &[], &attributes))
}

/// The height and the width, each before and after.
fn sides(call: &Call) -> Translated<[[i64; 2]; 2]> {
    let first = call.rank("self") as usize - 2;
    let (before, after) =
        (fixed(&call.shape("self")[first..])?, fixed(&call.result_shape()[first..])?);
    Ok([0, 1].map(|axis| [before[axis], after[axis]]))
}

/// An operation that is linear along each of the last two axes, as two products. `resize` does it
/// for the last axis of `[1, N, L]`, and is told which axis it stands for.
fn by_matrices<'g>(
    call: &Call<'g>,
    resize: impl Fn(Tensor, i64, usize) -> Tensor,
) -> Translated<Wire<'g>> {
    let sides = sides(call)?;
    let [down, across] = [0, 1].map(|axis| {
        let identity = Tensor::eye(sides[axis][0], (call.kind(), Device::Cpu)).unsqueeze(0);
        call.graph.constant(&resize(identity, sides[axis][1], axis).squeeze_dim(0))
    });
    Ok(down.permute(vec![1, 0]).with("MatMul", call.input()?.with("MatMul", across)))
}

pub(super) fn adaptive_average<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let rank = call.rank("self");
    match call.ints("output_size")?[..] {
        [1, 1] => Ok(call.input()?.reduce("ReduceMean", &[rank - 2, rank - 1], true)),
        _ => by_matrices(call, |rows, size, _| rows.adaptive_avg_pool1d(size)),
    }
}

/// What libtorch divides a position by, if that is not the ratio of the sizes.
fn scales(call: &Call) -> Translated<[Option<f64>; 2]> {
    if call.has("scale_factors") {
        return unsupported("with `scale_factors`: give the size of the output");
    }
    Ok(["scales_h", "scales_w"].map(|name| call.float(name).ok()))
}

pub(super) fn upsample_bilinear<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (aligns, scales) = (call.flag("align_corners"), scales(call)?);
    by_matrices(call, |rows, size, axis| rows.upsample_linear1d(size, aligns, scales[axis]))
}

pub(super) fn upsample_nearest<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let axes = (2..).zip(sides(call)?).zip(scales(call)?);
    Ok(axes.fold(call.input()?, |images, ((axis, [before, after]), scale)| {
        let positions = Tensor::arange(before, (Kind::Float, Device::Cpu)).view([1, 1, -1]);
        let sources = positions.upsample_nearest1d(after, scale).view(-1).to_kind(Kind::Int64);
        images.gather(axis, call.graph.constant(&sources))
    }))
}

pub(super) fn adaptive_max<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let rank = call.rank("self");
    match (&call.ints("output_size")?[..], call.result) {
        ([1, 1], 0) => Ok(call.input()?.reduce("ReduceMax", &[rank - 2, rank - 1], true)),
        _ => unsupported("but for the one largest value"),
    }
}
