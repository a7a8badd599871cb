//! Linear layers, convolutions and norms.

use crate::onnx::call::{Call, Translated, fixed, unsupported};
use crate::onnx::graph::Attribute::{Float, Int, Ints};
use crate::onnx::wire::Wire;
use crate::{Device, Kind, Tensor};

const IN_TRAINING: &str = "in training: call the network with `train` false";

pub(super) fn dropout<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let drops = call.flag("train") && call.float("p")? > 0.0;
    if drops { unsupported(IN_TRAINING) } else { call.operand("input").or_else(|_| call.input()) }
}

pub(super) fn linear<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (input, weight, bias) =
        (call.operand("input")?, call.operand("weight")?, call.optional("bias")?);
    if [call.rank("input"), call.rank("weight")] == [2, 2] {
        // This leaves the weight as it is, so one that is tied to an embedding is stored once.
        let others = Vec::from_iter([weight].into_iter().chain(bias));
        return Ok(input.apply("Gemm", &others, &[("transB", Int(1))]));
    }
    let product = input.with("MatMul", weight.permute((0..call.rank("weight")).rev().collect()));
    Ok(bias.into_iter().fold(product, |sum, bias| sum + bias))
}

pub(super) fn add_product<'g>(call: &Call<'g>, [left, right]: [&str; 2]) -> Translated<Wire<'g>> {
    let product =
        call.operand(left)?.with("MatMul", call.operand(right)?) * call.operand("alpha")?;
    Ok(if call.float("beta") == Ok(0.0) {
        product
    } else {
        product + call.input()? * call.operand("beta")?
    })
}

/// One number stands for all `axes`.
pub(super) fn per_axis(call: &Call, name: &str, axes: usize) -> Translated<Vec<i64>> {
    Ok(call.ints(name)?.into_iter().cycle().take(axes).collect())
}

pub(super) fn convolution<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let kernel = fixed(&call.shape("weight")[2..])?;
    let each = |name| per_axis(call, name, kernel.len());
    let mut attributes = vec![
        ("strides", Ints(each("stride")?)),
        ("pads", Ints(each("padding")?.repeat(2))),
        ("dilations", Ints(each("dilation")?)),
        ("group", Int(call.int("groups")?)),
        ("kernel_shape", Ints(kernel.clone())),
    ];
    if call.flag("transposed") {
        attributes.push(("output_padding", Ints(each("output_padding")?)));
    }
    let others =
        Vec::from_iter([call.operand("weight")?].into_iter().chain(call.optional("bias")?));
    let operator = if call.flag("transposed") { "ConvTranspose" } else { "Conv" };
    Ok(call.operand("input")?.apply(operator, &others, &attributes))
}

/// The `weight` and the `bias`, or else the ones and zeros of this `shape` that change nothing.
fn affine<'g>(call: &Call<'g>, shape: &[i64]) -> Translated<[Wire<'g>; 2]> {
    let filled =
        |value: f64| call.graph.constant(&Tensor::full(shape, value, (call.kind(), Device::Cpu)));
    Ok([
        call.optional("weight")?.unwrap_or(filled(1.0)),
        call.optional("bias")?.unwrap_or(filled(0.0)),
    ])
}

pub(super) fn batch_norm<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    if call.flag("training") {
        return unsupported(IN_TRAINING);
    }
    let [weight, bias] = affine(call, &fixed(call.shape("running_mean"))?)?;
    let others = [weight, bias, call.operand("running_mean")?, call.operand("running_var")?];
    let epsilon = ("epsilon", Float(call.float("eps")?));
    Ok(call.operand("input")?.apply("BatchNormalization", &others, &[epsilon]))
}

pub(super) fn layer_norm<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let shape = call.ints("normalized_shape")?;
    let attributes = [("axis", Int(-(shape.len() as i64))), ("epsilon", Float(call.float("eps")?))];
    Ok(call.operand("input")?.apply("LayerNormalization", &affine(call, &shape)?, &attributes))
}

fn over_root_mean_square<'g>(x: Wire<'g>, axes: &[i64], eps: f64) -> Wire<'g> {
    x / ((x * x).reduce("ReduceMean", axes, true) + eps).map("Sqrt")
}

pub(super) fn rms_norm<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (shape, rank) = (call.ints("normalized_shape")?, call.rank("input"));
    let least = if call.kind() == Kind::Double { f64::EPSILON } else { f32::EPSILON.into() };
    let (axes, eps) =
        (Vec::from_iter(rank - shape.len() as i64..rank), call.float_or("eps", least)?);
    Ok(over_root_mean_square(call.operand("input")?, &axes, eps) * affine(call, &shape)?[0])
}

/// Spelt out, as opset 18's own has a weight for each group and not for each channel.
pub(super) fn group_norm<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let shape = call.shape("input");
    let (groups, channels) = (call.int("num_groups")?, fixed(&shape[1..2])?);
    let grouped =
        [&[shape[0], Some(groups.into()), Some((channels[0] / groups).into())], &shape[2..]];
    let (x, axes) = (call.operand("input")?, Vec::from_iter(2..=call.rank("input")));
    let x = call.reshape(x, &grouped.concat())?;
    let normal =
        over_root_mean_square(x - x.reduce("ReduceMean", &axes, true), &axes, call.float("eps")?);
    let per_channel = [&channels[..], &vec![1; shape.len() - 2]].concat();
    let [weight, bias] = affine(call, &channels)?.map(|it| it.reshape(&per_channel));
    Ok(call.reshape(normal, shape)? * weight + bias)
}
