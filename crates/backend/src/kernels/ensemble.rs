//! The layer of an ensemble whose members share their weights, and differ in how they scale its inputs.

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{dims, empty, read};
use super::simd::Vector;
use super::threads::{for_each, for_each_row};
use super::{Activation, linear, linear_activation};
use crate::Tensor;

/// `activation((input * scales) × weightᵀ + bias)`, with all members in one matrix product.
///
/// `input` is `[N, M, D]` for `M` members, or `[N, 1, D]` if they share it. `scales` is `[G, M, D]`,
/// and example `n` gets `scales[n % G]`. So a few groups can carry dropout's masks for a whole batch.
pub fn ensemble_linear(
    input: &Tensor,
    scales: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    activation: Option<Activation>,
) -> Tensor {
    let scaled = apply(MemberScales, [Some(input), Some(scales)]);
    match activation {
        Some(activation) => linear_activation(&scaled, weight, bias, activation),
        None => linear(&scaled, weight, bias),
    }
}

const INPUT: usize = 0;
const SCALES: usize = 1;

/// libtorch would repeat the scales for each example, and take five passes for the gradients.
struct MemberScales;

impl Operation<2> for MemberScales {
    const NAME: &CStr = c"FusedMemberScalesBackward";

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        let (input, scales) = (&inputs[INPUT], &inputs[SCALES]);
        match scales.size()[0] {
            // A trace then holds no batch size.
            1 => input * scales,
            groups => {
                let examples = input.size()[0];
                input * scales.repeat([examples / groups + 1, 1, 1]).narrow(0, 0, examples)
            }
        }
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let [examples, given, width] = dims(&inputs[INPUT])?;
        let [groups, members, scaled_width] = dims(&inputs[SCALES])?;
        if width != scaled_width || (given != 1 && given != members) {
            return None;
        }
        let [input, scales] = [INPUT, SCALES].map(|index| read(&inputs[index]));
        let mut out = empty([examples, members, width]);
        for_each_row::<V>(
            &mut out,
            members * width,
            #[inline(always)]
            |example, out| {
                let input = input[example * given * width..][..given * width].chunks_exact(width);
                let scales = scales[example % groups * members * width..].chunks_exact(width);
                for ((out, scales), input) in
                    out.chunks_exact_mut(width).zip(scales).zip(input.cycle())
                {
                    for at in V::steps(width) {
                        (V::load(input, at) * V::load(scales, at)).store(out, at);
                    }
                }
            },
        );
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<2>, grad: &Tensor) -> [Option<Tensor>; 2] {
        let (input, scales) = (node.input(INPUT), node.input(SCALES));
        let (Some([examples, given, width]), Some([groups, members, _])) =
            (dims(&input), dims(&scales))
        else {
            unreachable!("the forward pass checked the shapes")
        };
        let (input, scales, grad) = (read(&input), read(&scales), read(grad));
        let mut input_grad = empty([examples, given, width]);
        let mut scales_grad = empty([groups, members, width]);

        // A task takes one group's examples, so that it alone sums that group's gradient.
        let mut of_groups = Vec::from_iter((0..groups).map(|_| Vec::new()));
        for (example, row) in input_grad.chunks_exact_mut(given * width).enumerate() {
            of_groups[example % groups].push((example, row));
        }
        let size = members * width;
        for_each::<V, _>(
            scales.chunks_exact(size).zip(scales_grad.chunks_exact_mut(size)).zip(of_groups),
            #[inline(always)]
            |((scales, sums), rows)| {
                sums.fill(0.0);
                for (example, out) in rows {
                    for member in 0..members {
                        let own = member % given;
                        let input = &input[(example * given + own) * width..][..width];
                        let grad = &grad[(example * members + member) * width..][..width];
                        let scales = &scales[member * width..][..width];
                        let sums = &mut sums[member * width..][..width];
                        let out = &mut out[own * width..][..width];
                        for at in V::steps(width) {
                            let grad = V::load(grad, at);
                            let so_far = if own == member { V::zero() } else { V::load(out, at) };
                            grad.mul_add(V::load(scales, at), so_far).store(out, at);
                            (grad * V::load(input, at)).add_into(sums, at);
                        }
                    }
                }
            },
        );
        [(INPUT, input_grad), (SCALES, scales_grad)]
            .map(|(index, grad)| node.needs_grad(index).then(|| grad.into_tensor()))
    }
}
