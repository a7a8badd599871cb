//! Chooses between a kernel and libtorch, and gives a kernel's result its backward pass.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ops::Index;
use std::panic::resume_unwind;
use std::ptr;

use torch_sys::C_tensor;

use super::memory::or_panic;
use super::simd::Vector;
use super::simd::choice::{Choice, WithVectors};
use crate::error::catch_panic;
use crate::shim::{Failure, Handle, check, handles};
use crate::{Device, Error, Tensor, gpu};

/// A function of `N` tensors, some of which may be absent.
pub(super) trait Operation<const N: usize>: Send + 'static {
    /// The name of its node in autograd's messages.
    const NAME: &CStr;
    /// The input that holds `i64` indices, if any. All others hold `f32`.
    const INDICES: Option<usize> = None;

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
        // SAFETY: the handle is live.
        self.0.iter().flatten().any(|input| unsafe { gradkiln_wants_grad(input.as_ptr()) })
    }
}

impl<const N: usize> Index<usize> for Inputs<'_, N> {
    type Output = Tensor;

    fn index(&self, index: usize) -> &Tensor {
        self.0[index].expect("the operation always has this input")
    }
}

/// An operation's node in autograd's graph, during its backward pass.
pub(super) struct Node<const N: usize>(*mut c_void);

impl<const N: usize> Node<N> {
    pub(super) fn needs_grad(&self, input: usize) -> bool {
        // SAFETY: the node is alive while it calls back.
        unsafe { gradkiln_node_needs_grad(self.0, input) }
    }

    pub(super) fn input(&self, index: usize) -> Tensor {
        let mut out = ptr::null_mut();
        // SAFETY: as above.
        if let Err(error) = check(unsafe { gradkiln_node_saved(self.0, index, &mut out) }) {
            // The caller's backward pass returns this as an error, so no panic is printed.
            resume_unwind(Box::new(error.to_string()));
        }
        // SAFETY: this is a tensor from `new`, which `tch` frees with `delete`.
        unsafe { Tensor::from_ptr(out) }
    }

    pub(super) fn saved(&self, index: usize) -> Tensor {
        self.input(N + index)
    }

    /// A panic must not unwind through C++, so the node raises it as an exception.
    fn guard(&self, body: impl FnOnce()) {
        let message = match catch_panic(body) {
            Ok(()) => return,
            Err(Error::Panic(message) | Error::Torch(message)) => message,
            Err(error) => error.to_string(),
        };
        // SAFETY: the node is alive, and copies the message.
        unsafe { gradkiln_node_fail(self.0, message.as_ptr(), message.len()) };
    }
}

/// Follows the struct of this name in `csrc/autograd.cpp`.
#[repr(C)]
struct Callbacks {
    name: *const c_char,
    backward: unsafe extern "C" fn(*const c_void, *mut c_void, Handle, *mut *mut C_tensor),
    replay: unsafe extern "C" fn(*const c_void, *mut c_void, *const Handle) -> *mut C_tensor,
    drop: unsafe extern "C" fn(*mut c_void),
}

unsafe extern "C" {
    safe fn gradkiln_is_intercepted() -> bool;
    fn gradkiln_is_plain(tensor: Handle, of_indices: bool) -> bool;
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
    fn gradkiln_node_saved(node: *mut c_void, index: usize, out: &mut *mut C_tensor) -> Failure;
    fn gradkiln_node_needs_grad(node: *const c_void, input: usize) -> bool;
    fn gradkiln_node_fail(node: *mut c_void, message: *const u8, len: usize);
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
    let is_ours = !gradkiln_is_intercepted()
        && gpu::is_host(Device::Cpu)
        && inputs.iter().enumerate().all(is_plain);
    let (inputs, mut operation) = (Inputs(inputs), Some(operation));
    let call = Call { operation: &mut operation, inputs };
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
}

impl<O: Operation<N>, const N: usize> WithVectors for Call<'_, O, N> {
    type Output = Option<Tensor>;

    fn run<V: Vector>(self) -> Option<Tensor> {
        let (output, saved) = self.operation.as_ref()?.forward::<V>(self.inputs)?;
        #[cfg(test)]
        LAST_OUTPUT.set(Some(output.shallow_clone()));
        if self.inputs.requires_grad() {
            record::<V, O, N>(self.operation.take()?, self.inputs, &saved, &output);
        }
        Some(output)
    }
}

fn record<V: Vector, O: Operation<N>, const N: usize>(
    operation: O,
    inputs: Inputs<N>,
    saved: &[Tensor],
    output: &Tensor,
) {
    let callbacks = Callbacks {
        name: O::NAME.as_ptr(),
        backward: call_backward::<V, O, N>,
        replay: call_reference::<O, N>,
        drop: drop_operation::<O>,
    };
    let operation = Box::into_raw(Box::new(operation)).cast();
    let inputs = inputs.0.map(|input| input.map_or(ptr::null(), Tensor::as_ptr));
    let (saved, output) = (handles(saved), output.as_ptr());
    // SAFETY: the handles are live, the callbacks are those of `operation`, and the node owns it.
    or_panic(check(unsafe {
        let (inputs, kept_count) = (inputs.as_ptr(), saved.len());
        gradkiln_node_record(callbacks, operation, inputs, N, saved.as_ptr(), kept_count, output)
    }));
}

/// # Safety
/// `handle` must outlive the result.
unsafe fn borrowed(handle: Handle) -> ManuallyDrop<Tensor> {
    // SAFETY: the tensor is never dropped, so C++ stays its owner.
    ManuallyDrop::new(unsafe { Tensor::from_ptr(handle.cast_mut()) })
}

fn into_raw(tensor: Tensor) -> *mut C_tensor {
    ManuallyDrop::new(tensor).as_mut_ptr()
}

unsafe extern "C" fn call_backward<V: Vector, O: Operation<N>, const N: usize>(
    operation: *const c_void,
    node: *mut c_void,
    grad: Handle,
    grads: *mut *mut C_tensor,
) {
    let node = Node(node);
    // SAFETY: the node, under its lock, passes its own operation and room for `N` tensors.
    node.guard(|| unsafe {
        let found = (*operation.cast::<O>()).backward::<V>(&node, &borrowed(grad));
        let found = found.map(|grad| grad.map_or(ptr::null_mut(), into_raw));
        grads.cast::<[*mut C_tensor; N]>().write(found);
    });
}

unsafe extern "C" fn call_reference<O: Operation<N>, const N: usize>(
    operation: *const c_void,
    node: *mut c_void,
    inputs: *const Handle,
) -> *mut C_tensor {
    let mut output = ptr::null_mut();
    // SAFETY: the node, under its lock, passes its own operation and `N` handles or nulls.
    Node::<N>(node).guard(|| unsafe {
        let inputs = inputs.cast::<[Handle; N]>().read();
        let inputs = inputs.map(|input| (!input.is_null()).then(|| borrowed(input)));
        let inputs = Inputs(inputs.each_ref().map(Option::as_deref));
        output = into_raw((*operation.cast::<O>()).reference(inputs));
    });
    output
}

unsafe extern "C" fn drop_operation<O>(operation: *mut c_void) {
    // SAFETY: this is the box that `record` gave to the node, whose destructor calls once.
    drop(unsafe { Box::from_raw(operation.cast::<O>()) });
}
