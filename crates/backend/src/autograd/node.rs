//! A node of autograd's graph whose backward pass is Rust code, through `csrc/autograd.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::panic::resume_unwind;
use std::ptr;

use torch_sys::C_tensor;

use crate::error::catch_panic;
use crate::shim::{Failure, Handle, borrowed, check, handles, into_raw};
use crate::{Result, Tensor};

/// The backward pass of a function of `N` tensors, some of which may be absent.
pub(crate) trait Backward<const N: usize>: Send + 'static {
    /// The name of its node in autograd's messages.
    const NAME: &CStr;
    /// Whether autograd can follow `backward`. If not, a second derivative is that of `reference`.
    const IS_DIFFERENTIABLE: bool;

    fn backward(&self, node: &Node<N>, grad: &Tensor) -> [Option<Tensor>; N];

    /// The function itself in libtorch's operations, if `backward` is not differentiable.
    fn reference(&self, inputs: [Option<&Tensor>; N]) -> Option<Tensor>;
}

/// An operation's node in autograd's graph, during its backward pass.
pub(crate) struct Node<const N: usize>(*mut c_void);

impl<const N: usize> Node<N> {
    pub(crate) fn needs_grad(&self, input: usize) -> bool {
        // SAFETY: the node is alive while it calls back.
        unsafe { gradkiln_node_needs_grad(self.0, input) }
    }

    pub(crate) fn input(&self, index: usize) -> Tensor {
        let mut out = ptr::null_mut();
        // SAFETY: as above.
        if let Err(error) = check(unsafe { gradkiln_node_saved(self.0, index, &mut out) }) {
            // The caller's backward pass returns this as an error, so no panic is printed.
            resume_unwind(Box::new(error.to_string()));
        }
        // SAFETY: this is a tensor from `new`, which `tch` frees with `delete`.
        unsafe { Tensor::from_ptr(out) }
    }

    pub(crate) fn saved(&self, index: usize) -> Tensor {
        self.input(N + index)
    }

    /// A panic must not unwind through C++, so the node raises it as an exception.
    fn guard(&self, body: impl FnOnce()) {
        let Err(error) = catch_panic(body) else { return };
        let message = error.into_cause();
        // SAFETY: the node is alive, and copies the message.
        unsafe { gradkiln_node_fail(self.0, message.as_ptr(), message.len()) };
    }
}

/// Follows the struct of this name in `csrc/kernel_node.h`.
#[repr(C)]
struct Callbacks {
    name: *const c_char,
    is_differentiable: bool,
    backward: unsafe extern "C" fn(*const c_void, *mut c_void, Handle, *mut *mut C_tensor),
    replay: unsafe extern "C" fn(*const c_void, *mut c_void, *const Handle) -> *mut C_tensor,
    drop: unsafe extern "C" fn(*mut c_void),
}

unsafe extern "C" {
    fn gradkiln_wants_grad(tensor: Handle) -> bool;
    fn gradkiln_node_record(
        callbacks: Callbacks,
        operation: *mut c_void,
        inputs: *const Handle,
        input_count: usize,
        saved: *const Handle,
        kept_count: usize,
        output: Handle,
    ) -> Failure;
    fn gradkiln_run_backward(loss: Handle) -> Failure;
    fn gradkiln_node_saved(node: *mut c_void, index: usize, out: &mut *mut C_tensor) -> Failure;
    fn gradkiln_node_needs_grad(node: *const c_void, input: usize) -> bool;
    fn gradkiln_node_fail(node: *mut c_void, message: *const u8, len: usize);
}

/// Whether a backward pass can follow an operation on `tensor`.
pub(crate) fn wants_grad(tensor: &Tensor) -> bool {
    // SAFETY: the handle is live.
    unsafe { gradkiln_wants_grad(tensor.as_ptr()) }
}

/// As `loss.backward()`, and quicker for a small tree of fused kernels.
pub fn run_backward(loss: &Tensor) -> Result<()> {
    // SAFETY: the handle is live.
    check(unsafe { gradkiln_run_backward(loss.as_ptr()) })
}

/// Makes `output` the result of a new node, which keeps `inputs` and `saved` for `operation`.
pub(crate) fn record<B: Backward<N>, const N: usize>(
    operation: B,
    inputs: [Option<&Tensor>; N],
    saved: &[Tensor],
    output: &Tensor,
) -> Result<()> {
    let callbacks = Callbacks {
        name: B::NAME.as_ptr(),
        is_differentiable: B::IS_DIFFERENTIABLE,
        backward: call_backward::<B, N>,
        replay: call_reference::<B, N>,
        drop: drop_operation::<B>,
    };
    let operation = Box::into_raw(Box::new(operation)).cast();
    let inputs = inputs.map(|input| input.map_or(ptr::null(), Tensor::as_ptr));
    let (saved, output) = (handles(saved), output.as_ptr());
    // SAFETY: the handles are live, the callbacks are those of `operation`, and the node owns it.
    check(unsafe {
        let (inputs, kept_count) = (inputs.as_ptr(), saved.len());
        gradkiln_node_record(callbacks, operation, inputs, N, saved.as_ptr(), kept_count, output)
    })
}

unsafe extern "C" fn call_backward<O: Backward<N>, const N: usize>(
    operation: *const c_void,
    node: *mut c_void,
    grad: Handle,
    grads: *mut *mut C_tensor,
) {
    let node = Node(node);
    // SAFETY: the node, under its lock, passes its own operation and room for `N` tensors.
    node.guard(|| unsafe {
        let found = (*operation.cast::<O>()).backward(&node, &borrowed(grad));
        let found = found.map(|grad| grad.map_or(ptr::null_mut(), into_raw));
        grads.cast::<[*mut C_tensor; N]>().write(found);
    });
}

unsafe extern "C" fn call_reference<O: Backward<N>, const N: usize>(
    operation: *const c_void,
    node: *mut c_void,
    inputs: *const Handle,
) -> *mut C_tensor {
    let mut output = ptr::null_mut();
    // SAFETY: the node, under its lock, passes its own operation and `N` handles or nulls.
    Node::<N>(node).guard(|| unsafe {
        let inputs = inputs.cast::<[Handle; N]>().read();
        let inputs = inputs.map(|input| (!input.is_null()).then(|| borrowed(input)));
        let found = (*operation.cast::<O>()).reference(inputs.each_ref().map(Option::as_deref));
        output = found.map_or(ptr::null_mut(), into_raw);
    });
    output
}

unsafe extern "C" fn drop_operation<O>(operation: *mut c_void) {
    // SAFETY: this is the box that `record` gave to the node, whose destructor calls once.
    drop(unsafe { Box::from_raw(operation.cast::<O>()) });
}
