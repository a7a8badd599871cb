use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, read};
use super::simd::Vector;
use super::threads::{TASK_ELEMENTS, for_each};
use crate::Tensor;

/// `silu(gates) * values`, in one pass.
pub fn swiglu(gates: &Tensor, values: &Tensor) -> Tensor {
    apply(SwiGlu, [gates, values].map(Some))
}

const GATES: usize = 0;
const VALUES: usize = 1;

struct SwiGlu;

#[inline(always)]
fn sigmoid<V: Vector>(x: V) -> V {
    let (one, small) = (V::splat(1.0), x.abs().scale(-1.0).exp());
    x.if_less(V::zero(), small, one) / (one + small)
}

impl Operation<2> for SwiGlu {
    const NAME: &CStr = c"FusedSwiGluBackward";

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        inputs[GATES].silu() * &inputs[VALUES]
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = Some(inputs[GATES].size()).filter(|shape| *shape == inputs[VALUES].size())?;
        let [gates, values] = [GATES, VALUES].map(|index| read(&inputs[index]));
        let mut out = Layout::RowMajor.empty(&shape);
        let tasks = gates.chunks(TASK_ELEMENTS).zip(values.chunks(TASK_ELEMENTS));
        for_each::<V, _>(
            tasks.zip(out.chunks_mut(TASK_ELEMENTS)),
            #[inline(always)]
            |((gates, values), out)| {
                for at in V::steps(out.len()) {
                    let gate = V::load(gates, at);
                    (gate * sigmoid(gate) * V::load(values, at)).store(out, at);
                }
            },
        );
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<2>, grad: &Tensor) -> [Option<Tensor>; 2] {
        let [gates, values] = [GATES, VALUES].map(|index| read(&node.input(index)));
        let [mut of_gates, mut of_values] = [(); 2].map(|()| Layout::RowMajor.empty(&grad.size()));
        let grad = read(grad);
        let tasks = gates.chunks(TASK_ELEMENTS).zip(values.chunks(TASK_ELEMENTS));
        let outs = of_gates.chunks_mut(TASK_ELEMENTS).zip(of_values.chunks_mut(TASK_ELEMENTS));
        for_each::<V, _>(
            tasks.zip(grad.chunks(TASK_ELEMENTS)).zip(outs),
            #[inline(always)]
            |(((gates, values), grads), (of_gates, of_values))| {
                for at in V::steps(grads.len()) {
                    let (gate, grad) = (V::load(gates, at), V::load(grads, at));
                    let share = sigmoid(gate);
                    let silu = gate * share;
                    let slope = silu.mul_add(V::splat(1.0) - share, share);
                    (grad * slope * V::load(values, at)).store(of_gates, at);
                    (grad * silu).store(of_values, at);
                }
            },
        );
        [(GATES, of_gates), (VALUES, of_values)]
            .map(|(index, grad)| node.needs_grad(index).then(|| grad.into_tensor()))
    }
}
