//! Hooks on gradients.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::closure::Closure;
use crate::shim::{Failure, Handle, check};
use crate::{Result, Tensor, gpu};

unsafe extern "C" {
    fn gradkiln_add_hook(tensor: Handle, hook: Closure) -> Failure;
}

type Code = Mutex<Option<Box<dyn FnMut(&Tensor) -> Option<Tensor> + Send>>>;

/// Removes a hook on request. Without that, the hook lasts as long as its tensor's part of the graph.
pub struct Hook(Weak<Code>);

crate::debug_fields!([] Hook {});

impl Hook {
    /// Drops the hook's closure.
    pub fn remove(self) {
        self.0.upgrade().map(|code| code.lock().unwrap_or_else(PoisonError::into_inner).take());
    }
}

/// Calls `hook` with each gradient that a backward pass computes for `tensor`, as `Tensor.register_hook`.
/// A tensor that it returns takes the gradient's place.
pub fn on_gradient(
    tensor: &Tensor,
    mut hook: impl FnMut(&Tensor) -> Option<Tensor> + Send + 'static,
) -> Result<Hook> {
    let counted = gpu::HOOKS.clone();
    let code = Arc::new(Code::new(Some(Box::new(move |grad| {
        let (_counted, new) = (&counted, hook(grad)?);
        assert!(
            new.size() == grad.size(),
            "a hook changed a gradient's shape from {:?} to {:?}",
            grad.size(),
            new.size()
        );
        Some(new)
    }))));
    let handle = Hook(Arc::downgrade(&code));
    let closure = Closure::new(move |grad| {
        code.lock().unwrap_or_else(PoisonError::into_inner).as_mut()?(grad?)
    });
    // SAFETY: the handle is live, and C++ owns the closure from here on.
    check(unsafe { gradkiln_add_hook(tensor.as_ptr(), closure) }).map(|()| handle)
}
