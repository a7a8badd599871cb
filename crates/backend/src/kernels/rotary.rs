use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{dims, empty, read};
use super::simd::Vector;
use super::threads::for_each_row;
use crate::Tensor;

/// Rotary positions as Llama has them in `transformers`: in each head of `input` `[tokens, heads × D]`,
/// element `i` and element `i + D / 2` turn by the angle whose `cos` and `sin` are `[tokens, D / 2]`.
pub fn rotary(input: &Tensor, cos: &Tensor, sin: &Tensor) -> Tensor {
    apply(Rotary, [input, cos, sin].map(Some))
}

const INPUT: usize = 0;
const COS: usize = 1;
const SIN: usize = 2;

struct Rotary;

/// Forwards if `direction` is 1, and back if it is -1.
fn turn<V: Vector>([input, cos, sin]: [&Tensor; 3], direction: f32) -> Option<Tensor> {
    let ([tokens, width], [rows, half]) = (dims(input)?, dims(cos)?);
    if rows != tokens || sin.size() != cos.size() || !width.is_multiple_of(2 * half) {
        return None;
    }
    let ([input, cos, sin], mut out) = ([input, cos, sin].map(read), empty([tokens, width]));
    for_each_row::<V>(
        &mut out,
        width,
        #[inline(always)]
        |token, out| {
            let (cos, sin) = (&cos[token * half..][..half], &sin[token * half..][..half]);
            let heads = input[token * width..].chunks_exact(2 * half);
            for (out, head) in out.chunks_exact_mut(2 * half).zip(heads) {
                let ((first, second), (first_out, second_out)) =
                    (head.split_at(half), out.split_at_mut(half));
                for at in V::steps(half) {
                    let (cos, sin) = (V::load(cos, at), V::load(sin, at).scale(direction));
                    let (x, y) = (V::load(first, at), V::load(second, at));
                    (x * cos - y * sin).store(first_out, at);
                    (y * cos + x * sin).store(second_out, at);
                }
            }
        },
    );
    Some(out.into_tensor())
}

impl Operation<3> for Rotary {
    const NAME: &CStr = c"FusedRotaryBackward";

    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        let [cos, sin] = [COS, SIN].map(|index| inputs[index].unsqueeze(1));
        let halves = inputs[INPUT].unflatten(1, [-1, 2, cos.size()[2]]).unbind(2);
        let (x, y) = (&halves[0], &halves[1]);
        let turned = Tensor::cat(&[x * &cos - y * &sin, y * &cos + x * &sin], 2);
        turned.flatten(1, 2).to_kind(inputs[INPUT].kind())
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        if inputs[COS].requires_grad() || inputs[SIN].requires_grad() {
            return None;
        }
        Some((turn::<V>([&inputs[INPUT], &inputs[COS], &inputs[SIN]], 1.0)?, Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        [turn::<V>([grad, &node.input(COS), &node.input(SIN)], -1.0), None, None]
    }
}
