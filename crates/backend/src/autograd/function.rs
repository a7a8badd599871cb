//! Functions with a backward pass of their own.

use std::ffi::CStr;

use super::node::{Backward, Node, record, wants_grad};
use crate::error::or_panic;
use crate::{GradMode, Tensor, gpu};

/// A function of `N` tensors with its own backward pass, as `torch.autograd.Function`.
///
/// ```
/// use gradkiln_backend::Tensor;
/// use gradkiln_backend::autograd::{Function, Pass};
///
/// /// Rounds, and lets the gradient through as if it had not.
/// struct StraightThrough;
///
/// impl Function<1> for StraightThrough {
///     fn forward(&mut self, [x]: [&Tensor; 1]) -> Tensor {
///         x.round()
///     }
///
///     fn backward(&self, pass: &Pass<1>) -> [Option<Tensor>; 1] {
///         [Some(pass.grad().shallow_clone())]
///     }
/// }
///
/// let x = Tensor::from(0.7).set_requires_grad(true);
/// StraightThrough.apply([&x]).square().backward();
/// assert_eq!(x.grad().double_value(&[]), 2.0);
/// ```
pub trait Function<const N: usize>: Sized + Send + 'static {
    /// Runs without gradients. What it keeps in `self` is a constant to a second derivative.
    fn forward(&mut self, inputs: [&Tensor; N]) -> Tensor;

    /// The gradient of each input, or `None` for zero. A panic is an error of the backward pass.
    fn backward(&self, pass: &Pass<N>) -> [Option<Tensor>; N];

    /// Runs [`forward`](Self::forward), and puts its result in autograd's graph.
    fn apply(mut self, inputs: [&Tensor; N]) -> Tensor {
        let no_grad = GradMode::set(false);
        // A new tensor, as `forward` may return an input.
        let output = self.forward(inputs).detach();
        drop(no_grad);
        if inputs.into_iter().any(wants_grad) && (output.is_floating_point() || output.is_complex())
        {
            or_panic(gpu::stop_tracing(c"`step` has a backward pass of its own"));
            or_panic(record(
                Custom(self),
                inputs.map(Some),
                std::slice::from_ref(&output),
                &output,
            ));
        }
        output
    }
}

/// What a [`Function`] has for its backward pass. Reading a tensor that has been written since is an error.
pub struct Pass<'a, const N: usize> {
    node: &'a Node<N>,
    grad: &'a Tensor,
}

crate::debug_fields!([const N: usize] Pass<'_, N> { grad });

impl<const N: usize> Pass<'_, N> {
    /// The gradient of the output.
    pub fn grad(&self) -> &Tensor {
        self.grad
    }

    /// One of the inputs.
    pub fn input(&self, index: usize) -> Tensor {
        assert!(index < N, "there is no input {index} among {N}");
        self.node.input(index)
    }

    /// The output.
    pub fn output(&self) -> Tensor {
        self.node.saved(0)
    }

    /// Whether the gradient of this input is wanted.
    pub fn needs_grad(&self, index: usize) -> bool {
        self.node.needs_grad(index)
    }
}

struct Custom<F>(F);

impl<F: Function<N>, const N: usize> Backward<N> for Custom<F> {
    const NAME: &CStr = c"CustomFunctionBackward";
    const IS_DIFFERENTIABLE: bool = true;

    fn backward(&self, node: &Node<N>, grad: &Tensor) -> [Option<Tensor>; N] {
        self.0.backward(&Pass { node, grad })
    }

    fn reference(&self, _inputs: [Option<&Tensor>; N]) -> Option<Tensor> {
        None
    }
}
