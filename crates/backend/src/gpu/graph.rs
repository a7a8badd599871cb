//! Safe calls into `csrc/graph.cpp`.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr;

use super::is_gpu;
use super::streams::{Callback, called_back};
use crate::shim::{Failure, check};
use crate::{Device, Error, Result};

unsafe extern "C" {
    safe fn gradkiln_forbid_waits(is_forbidden: bool);
    fn gradkiln_graph_capture(
        gpu: c_int,
        body: Callback,
        context: *mut c_void,
        graph: &mut *mut c_void,
    ) -> Failure;
    fn gradkiln_graph_replay(graph: *mut c_void) -> Failure;
    fn gradkiln_graph_free(graph: *mut c_void);
}

/// A GPU's work, recorded so that one call queues all of it again, on the same memory.
#[derive(Debug)]
pub struct Graph(*mut c_void);

impl Graph {
    /// Records the work that `body` queues, and leaves it undone. The tensors that `body` makes get
    /// their values from each replay. Those that it only uses must outlive the graph.
    ///
    /// It fails if `body` reads a value. The device can be used as before after a failure.
    pub fn capture<T, E: From<Error>>(
        device: Device,
        body: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Self, T), E> {
        let gpu = match device {
            Device::Cuda(gpu) => gpu as c_int,
            _ if is_gpu(device) => -1,
            _ => return Err(Error::Cuda("only a GPU's work can be captured".into()).into()),
        };
        let mut graph = Self(ptr::null_mut());
        // SAFETY: the shim calls the callback with its context, before it returns.
        let (outcome, call) = called_back(body, |body, context| unsafe {
            gradkiln_graph_capture(gpu, body, context, &mut graph.0)
        });
        // A fault in the body spoils the capture, whose own message then says less.
        let made = outcome??;
        call?;
        Ok((graph, made))
    }

    /// Queues the work, with random numbers from the present state of libtorch's generator.
    pub fn replay(&mut self) -> Result<()> {
        // SAFETY: the graph is live.
        check(unsafe { gradkiln_graph_replay(self.0) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is null or live, and has no other owner.
        unsafe { gradkiln_graph_free(self.0) };
    }
}

/// For tests: makes each operation that waits for a GPU's stream an error, in the whole process.
pub fn forbid_waits(is_forbidden: bool) {
    gradkiln_forbid_waits(is_forbidden);
}
