#![allow(unsafe_code)]

use std::marker::PhantomData;

unsafe extern "C" {
    /// Sets whether this thread records gradients, and returns whether it did.
    safe fn gradkiln_swap_grad_mode(enabled: bool) -> bool;
}

/// Turns this thread's recording of gradients on or off until it is dropped, also in a panic.
#[must_use]
#[derive(Debug)]
pub struct GradMode(bool, PhantomData<*const ()>);

impl GradMode {
    /// Records gradients, or does not.
    pub fn set(enabled: bool) -> Self {
        Self(gradkiln_swap_grad_mode(enabled), PhantomData)
    }

    pub(crate) fn is_enabled() -> bool {
        Self::set(true).0
    }

    pub(crate) fn unchanged() -> Self {
        let guard = Self::set(true);
        gradkiln_swap_grad_mode(guard.0);
        guard
    }
}

impl Drop for GradMode {
    fn drop(&mut self) {
        gradkiln_swap_grad_mode(self.0);
    }
}
