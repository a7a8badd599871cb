use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, dims, empty, read};
use super::simd::Vector;
use super::sums::{summed_rows, total};
use super::threads::{for_each, task_rows};
use crate::Tensor;

/// Normalises over the last dimension, as `torch.nn.functional.layer_norm`.
pub fn layer_norm(input: &Tensor, weight: &Tensor, bias: &Tensor, eps: f64) -> Tensor {
    apply(LayerNorm { eps }, [input, weight, bias].map(Some))
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;

struct LayerNorm {
    eps: f64,
}

impl Operation<3> for LayerNorm {
    const NAME: &CStr = c"FusedLayerNormBackward";

    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        let width = inputs[WEIGHT].numel() as i64;
        inputs[INPUT].layer_norm([width], inputs.get(WEIGHT), inputs.get(BIAS), self.eps, true)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = inputs[INPUT].size();
        let width = *shape.last()? as usize;
        if [WEIGHT, BIAS].iter().any(|&index| dims(&inputs[index]) != Some([width])) {
            return None;
        }
        let [input, weight, bias] = [INPUT, WEIGHT, BIAS].map(|index| read(&inputs[index]));
        let mut out = Layout::RowMajor.empty(&shape);
        // Each row's mean, and the reciprocal of its deviation.
        let mut moments = empty([input.len() / width, 2]);

        let (rows, eps) = (task_rows(width), self.eps as f32);
        let tasks = input.chunks(rows * width).zip(out.chunks_mut(rows * width));
        for_each::<V, _>(
            tasks.zip(moments.as_chunks_mut::<2>().0.chunks_mut(rows)),
            #[inline(always)]
            |((input, out), moments)| {
                let (weight, bias) = (&weight[..width], &bias[..width]);
                // Apart from the second loop, so that the processor works on several rows at once.
                for (row, moments) in input.chunks_exact(width).zip(&mut *moments) {
                    *moments = moments_of::<V>(row, eps);
                }
                let rows = input.chunks_exact(width).zip(out.chunks_exact_mut(width));
                for ((row, out), &[mean, scale]) in rows.zip(&*moments) {
                    for at in V::steps(width) {
                        let normal = (V::load(row, at) - V::splat(mean)).scale(scale);
                        normal.mul_add(V::load(weight, at), V::load(bias, at)).store(out, at);
                    }
                }
            },
        );
        Some((out.into_tensor(), vec![moments.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        let mut out = Layout::RowMajor.empty(&grad.size());
        let [input, weight] = [INPUT, WEIGHT].map(|index| read(&node.input(index)));
        let (grad, moments, width) = (read(grad), read(&node.saved(0)), weight.len());

        let rows = summed_rows(width);
        let parts = vec![0.0; input.len().div_ceil(rows * width) * width];
        let (mut weight_parts, mut bias_parts) = (parts.clone(), parts);
        let tasks = (input.chunks(rows * width).zip(grad.chunks(rows * width)))
            .zip(out.chunks_mut(rows * width).zip(moments.as_chunks::<2>().0.chunks(rows)))
            .zip(weight_parts.chunks_exact_mut(width).zip(bias_parts.chunks_exact_mut(width)));
        for_each::<V, _>(
            tasks,
            #[inline(always)]
            |(((input, grad), (out, moments)), (weight_sums, bias_sums))| {
                let rows = input.chunks_exact(width).zip(grad.chunks_exact(width));
                for ((row, grad), (out, &moments)) in
                    rows.zip(out.chunks_exact_mut(width).zip(moments))
                {
                    row_backward::<V>([row, grad, &weight], moments, [out, weight_sums, bias_sums]);
                }
            },
        );
        [
            node.needs_grad(INPUT).then(|| out.into_tensor()),
            node.needs_grad(WEIGHT).then(|| total::<V>(&weight_parts, width)),
            node.needs_grad(BIAS).then(|| total::<V>(&bias_parts, width)),
        ]
    }
}

#[inline(always)]
fn moments_of<V: Vector>(row: &[f32], eps: f32) -> [f32; 2] {
    let (mut sum, mut squares) = (V::zero(), V::zero());
    for at in V::steps(row.len()) {
        sum = sum + V::load(row, at);
    }
    let mean = sum.sum() / row.len() as f32;
    for at in V::steps(row.len()) {
        let deviation = V::load_or(row, at, mean) - V::splat(mean);
        squares = deviation.mul_add(deviation, squares);
    }
    [mean, (squares.sum() / row.len() as f32 + eps).sqrt().recip()]
}

#[inline(always)]
fn row_backward<V: Vector>(
    [row, grads, weight]: [&[f32]; 3],
    [mean, scale]: [f32; 2],
    [out, weight_sums, bias_sums]: [&mut [f32]; 3],
) {
    let width = row.len();
    let (grads, weight, out) = (&grads[..width], &weight[..width], &mut out[..width]);
    let (weight_sums, bias_sums) = (&mut weight_sums[..width], &mut bias_sums[..width]);

    let (mut sum, mut along_row) = (V::zero(), V::zero());
    for at in V::steps(width) {
        let normal = (V::load_or(row, at, mean) - V::splat(mean)).scale(scale);
        let grad = V::load(grads, at);
        (grad * normal).add_into(weight_sums, at);
        grad.add_into(bias_sums, at);
        let weighted = grad * V::load(weight, at);
        (sum, along_row) = (sum + weighted, weighted.mul_add(normal, along_row));
    }
    let factor = -scale / width as f32;
    let (offset, slope) = (V::splat(sum.sum() * factor), along_row.sum() * factor * scale);
    for at in V::steps(width) {
        let rest = (V::load(row, at) - V::splat(mean)).scale_add(slope, offset);
        (V::load(grads, at) * V::load(weight, at)).scale_add(scale, rest).store(out, at);
    }
}
