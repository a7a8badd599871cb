use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, dims, read};
use super::simd::Vector;
use super::sums::{dot, summed_rows, total};
use super::threads::{for_each, for_each_row};
use crate::{Kind, Tensor};

/// Divides by the root mean square of the last dimension, as `torch.nn.functional.rms_norm`.
pub fn rms_norm(input: &Tensor, weight: &Tensor, eps: f64) -> Tensor {
    apply(RmsNorm { eps }, [input, weight].map(Some))
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;

struct RmsNorm {
    eps: f64,
}

impl RmsNorm {
    #[inline(always)]
    fn scale<V: Vector>(&self, row: &[f32]) -> f32 {
        (dot::<V>(row, row) / row.len() as f32 + self.eps as f32).sqrt().recip()
    }
}

impl Operation<2> for RmsNorm {
    const NAME: &CStr = c"FusedRmsNormBackward";

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        // The squares would overflow half precision.
        let is_double = inputs[INPUT].kind() == Kind::Double;
        let input = inputs[INPUT].to_kind(if is_double { Kind::Double } else { Kind::Float });
        &input * (input.square().mean_dim(-1, true, None) + self.eps).rsqrt() * &inputs[WEIGHT]
    }

    /// libtorch has one kernel for it, but only on a GPU.
    fn fall_back(&self, inputs: Inputs<2>) -> Tensor {
        let (input, weight) = (&inputs[INPUT], &inputs[WEIGHT]);
        match input.device().is_cuda() && weight.kind() == Kind::Float {
            true => input.to_kind(Kind::Float).rms_norm(weight.size(), Some(weight), self.eps),
            false => self.reference(inputs),
        }
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = inputs[INPUT].size();
        let [width] =
            dims(&inputs[WEIGHT]).filter(|&[width]| shape.last() == Some(&(width as i64)))?;
        let [input, weight] = [INPUT, WEIGHT].map(|index| read(&inputs[index]));
        let mut out = Layout::RowMajor.empty(&shape);
        for_each_row::<V>(
            &mut out,
            width,
            #[inline(always)]
            |row, out| {
                let row = &input[row * width..][..width];
                let scale = self.scale::<V>(row);
                for at in V::steps(width) {
                    (V::load(row, at).scale(scale) * V::load(&weight, at)).store(out, at);
                }
            },
        );
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<2>, grad: &Tensor) -> [Option<Tensor>; 2] {
        let [input, weight] = [INPUT, WEIGHT].map(|index| read(&node.input(index)));
        let (mut out, grad, width) =
            (Layout::RowMajor.empty(&grad.size()), read(grad), weight.len());
        let size = summed_rows(width) * width;
        let mut parts = vec![0.0; input.len().div_ceil(size) * width];
        let tasks = input.chunks(size).zip(grad.chunks(size));
        for_each::<V, _>(
            tasks.zip(out.chunks_mut(size).zip(parts.chunks_exact_mut(width))),
            #[inline(always)]
            |((input, grad), (out, sums))| {
                let rows = input.chunks_exact(width).zip(grad.chunks_exact(width));
                for ((row, grad), out) in rows.zip(out.chunks_exact_mut(width)) {
                    let (scale, mut along_row) = (self.scale::<V>(row), V::zero());
                    for at in V::steps(width) {
                        let product = V::load(grad, at) * V::load(row, at).scale(scale);
                        product.add_into(sums, at);
                        along_row = product.mul_add(V::load(&weight, at), along_row);
                    }
                    let slope = -along_row.sum() * scale * scale / width as f32;
                    for at in V::steps(width) {
                        let weighted = V::load(grad, at) * V::load(&weight, at);
                        weighted.scale_add(scale, V::load(row, at).scale(slope)).store(out, at);
                    }
                }
            },
        );
        [
            node.needs_grad(INPUT).then(|| out.into_tensor()),
            node.needs_grad(WEIGHT).then(|| total::<V>(&parts, width)),
        ]
    }
}
