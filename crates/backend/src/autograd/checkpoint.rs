//! Activation checkpointing: less memory, for a second forward pass.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, PoisonError};

use super::closure::Closure;
use crate::error::or_panic;
use crate::shim::{Failure, Handle, check, handles};
use crate::{GradMode, ModuleT, Tensor, gpu};

unsafe extern "C" {
    fn gradkiln_checkpoint_begin(again: Closure, inputs: *const Handle, count: usize) -> Failure;
    safe fn gradkiln_checkpoint_end();
    safe fn gradkiln_is_recomputing() -> bool;
}

/// Runs `forward`, but keeps none of its activations: the backward pass runs it again, with the same
/// random numbers and precision. It is `torch.utils.checkpoint` without reentry.
pub fn checkpoint<const N: usize, R>(
    inputs: [&Tensor; N],
    forward: impl Fn([&Tensor; N]) -> R + Send + 'static,
) -> R {
    struct End;

    impl Drop for End {
        fn drop(&mut self) {
            gradkiln_checkpoint_end();
        }
    }

    if !GradMode::is_enabled() {
        return forward(inputs);
    }
    or_panic(gpu::stop_tracing(c"`step` checkpoints activations"));
    let (forward, kept) = (Arc::new(Mutex::new(forward)), inputs.map(Tensor::shallow_clone));
    let run =
        move |inputs: [&Tensor; N]| forward.lock().unwrap_or_else(PoisonError::into_inner)(inputs);
    let run_again = run.clone();
    let again = Closure::new(move |_| {
        drop(run_again(kept.each_ref()));
        None
    });
    // SAFETY: the handles are live, and C++ owns the closure from here on.
    or_panic(check(unsafe { gradkiln_checkpoint_begin(again, handles(&inputs).as_ptr(), N) }));
    let _end = End;
    run(inputs)
}

/// Whether this is the second run of a [`checkpoint`], in which a layer must not move its statistics again.
pub fn is_recomputing() -> bool {
    gradkiln_is_recomputing()
}

/// A module that runs under [`checkpoint`].
#[derive(Debug)]
pub struct Checkpointed<M>(Arc<Mutex<M>>);

impl<M: ModuleT + 'static> Checkpointed<M> {
    /// Wraps `module`, whose parameters keep their names.
    pub fn new(module: M) -> Self {
        Self(Arc::new(Mutex::new(module)))
    }
}

impl<M: ModuleT + 'static> ModuleT for Checkpointed<M> {
    fn forward_t(&self, inputs: &Tensor, train: bool) -> Tensor {
        let module = self.0.clone();
        checkpoint([inputs], move |[inputs]| {
            module.lock().unwrap_or_else(PoisonError::into_inner).forward_t(inputs, train)
        })
    }
}
