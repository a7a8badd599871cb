//! Chooses between a kernel and libtorch, and gives a kernel's result its backward pass.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ops::Index;

use super::gemm::Rounding;
use super::simd::Vector;
use super::simd::choice::{Choice, WithVectors};
pub(super) use crate::autograd::node::Node;
use crate::autograd::node::{Backward, record, wants_grad};
use crate::error::or_panic;
use crate::shim::Handle;
use crate::vector_unit::multiplies_pairs;
use crate::{Autocast, Device, Precision, Tensor, gpu, profile};

/// A function of `N` tensors, some of which may be absent.
pub(super) trait Operation<const N: usize>: Send + 'static {
    /// The name of its node in autograd's messages.
    const NAME: &CStr;
    /// The input that holds `i64` indices, if any. All others hold `f32`.
    const INDICES: Option<usize> = None;
    /// Whether it is one matrix product, whose operands are rounded under autocast to `bf16`.
    /// Others stay in `f32`.
    const IS_PRODUCT: bool = false;

    /// The same function in libtorch's operations, with no side effect.
    fn reference(&self, inputs: Inputs<N>) -> Tensor;

    /// What runs in place of the kernel.
    fn fall_back(&self, inputs: Inputs<N>) -> Tensor {
        self.reference(inputs)
    }

    /// The result, and what the backward pass needs besides the inputs.
    ///
    /// `None` leaves the inputs to libtorch, which also says what is wrong with a bad one.
    fn forward<V: Vector>(&self, inputs: Inputs<N>) -> Option<(Tensor, Vec<Tensor>)>;

    /// The gradient of each input that `node` wants one for.
    fn backward<V: Vector>(&self, node: &Node<N>, grad: &Tensor) -> [Option<Tensor>; N];
}

#[derive(Clone, Copy)]
pub(super) struct Inputs<'a, const N: usize>(pub(super) [Option<&'a Tensor>; N]);

impl<'a, const N: usize> Inputs<'a, N> {
    pub(super) fn get(&self, index: usize) -> Option<&'a Tensor> {
        self.0[index]
    }

    /// Whether a backward pass can follow.
    pub(super) fn requires_grad(&self) -> bool {
        self.0.into_iter().flatten().any(wants_grad)
    }
}

impl<const N: usize> Index<usize> for Inputs<'_, N> {
    type Output = Tensor;

    fn index(&self, index: usize) -> &Tensor {
        self.0[index].expect("the operation always has this input")
    }
}

unsafe extern "C" {
    safe fn gradkiln_is_intercepted(takes_bf16: bool, is_bf16: &mut bool) -> bool;
    fn gradkiln_is_plain(tensor: Handle, of_indices: bool) -> bool;
}

/// Runs `operation` by its kernel if it can, and otherwise by libtorch.
pub(super) fn apply<O: Operation<N>, const N: usize>(
    operation: O,
    inputs: [Option<&Tensor>; N],
) -> Tensor {
    let is_plain = |(index, input): (usize, &Option<&Tensor>)| {
        let of_indices = O::INDICES == Some(index);
        // SAFETY: the handle is live.
        input.is_none_or(|input| unsafe { gradkiln_is_plain(input.as_ptr(), of_indices) })
    };
    // There libtorch multiplies on Apple's matrix unit, which only Accelerate can reach.
    let is_accelerated = O::IS_PRODUCT && cfg!(all(target_os = "macos", not(test)));
    let mut is_bf16 = false;
    let is_ours = !is_accelerated
        && !gradkiln_is_intercepted(multiplies_pairs(), &mut is_bf16)
        && gpu::is_host(Device::Cpu)
        && inputs.iter().enumerate().all(is_plain);
    let (inputs, mut operation) = (Inputs(inputs), Some(operation));
    let call = Call { operation: &mut operation, inputs, is_bf16 };
    let output = is_ours.then(|| Choice::current().run(call)).flatten().flatten();
    output.or_else(|| Some(operation?.fall_back(inputs))).expect("only a result takes it")
}

#[cfg(test)]
thread_local! {
    /// Lets a test tell a kernel's result from libtorch's.
    pub(super) static LAST_OUTPUT: std::cell::Cell<Option<Tensor>> = const { std::cell::Cell::new(None) };
}

struct Call<'a, O, const N: usize> {
    /// The node of a result takes it.
    operation: &'a mut Option<O>,
    inputs: Inputs<'a, N>,
    is_bf16: bool,
}

impl<O: Operation<N>, const N: usize> WithVectors for Call<'_, O, N> {
    type Output = Option<Tensor>;

    fn run<V: Vector>(self) -> Option<Tensor> {
        let _timed = profile::kernel(O::NAME);
        let _in_f32 = self.is_bf16.then(|| or_panic(Autocast::enter(Device::Cpu, Precision::Fp32)));
        let rounds = self.is_bf16 && O::IS_PRODUCT;
        let _rounding = Rounding::set(rounds);
        let (output, saved) = self.operation.as_ref()?.forward::<V>(self.inputs)?;
        #[cfg(test)]
        LAST_OUTPUT.set(Some(output.shallow_clone()));
        if self.inputs.requires_grad() {
            let kernel =
                Kernel::<V, O> { operation: self.operation.take()?, rounds, vector: PhantomData };
            or_panic(record(kernel, self.inputs.0, &saved, &output));
        }
        Some(output)
    }
}

/// An operation, with the vectors that its forward pass used.
struct Kernel<V, O> {
    operation: O,
    rounds: bool,
    vector: PhantomData<fn(V)>,
}

impl<V: Vector, O: Operation<N>, const N: usize> Backward<N> for Kernel<V, O> {
    const NAME: &CStr = O::NAME;
    const IS_DIFFERENTIABLE: bool = false;

    fn backward(&self, node: &Node<N>, grad: &Tensor) -> [Option<Tensor>; N] {
        let _rounding = Rounding::set(self.rounds);
        self.operation.backward::<V>(node, grad)
    }

    fn reference(&self, inputs: [Option<&Tensor>; N]) -> Option<Tensor> {
        Some(self.operation.reference(Inputs(inputs)))
    }
}
