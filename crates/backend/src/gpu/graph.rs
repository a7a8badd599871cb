//! Safe calls into `csrc/replay.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::{Arc, LazyLock};

use super::platform::platform;
use super::streams::{Callback, with_callback};
use crate::shim::{Failure, Handle, check};
use crate::{Device, Error, Result, Tensor};

type Pointer = *mut c_void;

unsafe extern "C" {
    fn gradkiln_stop_tracing(reason: *const c_char) -> Failure;
    fn gradkiln_backward(loss: Handle) -> Failure;
    fn gradkiln_trace_record(
        platform: *const c_void,
        gpu: c_int,
        body: Callback,
        context: Pointer,
        trace: &mut Pointer,
    ) -> Failure;
    fn gradkiln_trace_obstacle(trace: Pointer) -> *const c_char;
    fn gradkiln_trace_equal(a: Pointer, b: Pointer, is_equal: &mut bool) -> Failure;
    fn gradkiln_trace_free(trace: Pointer);
    fn gradkiln_graph_capture(trace: Pointer, graph: &mut Pointer) -> Failure;
    fn gradkiln_graph_run(
        graph: Pointer,
        body: Callback,
        context: Pointer,
        is_replayed: &mut bool,
    ) -> Failure;
    fn gradkiln_graph_free(graph: Pointer);
}

/// The operations of a step on a GPU, with their numbers. It keeps alive the tensors that they use.
#[derive(Debug)]
pub struct Trace(Pointer);

impl Trace {
    /// Runs `step` eagerly, and records its operations.
    pub fn record<T>(device: Device, step: impl FnOnce() -> T) -> Result<(T, Self)> {
        if !platform().is_gpu(device) {
            return Err(Error::Cuda("only a GPU's work can be traced".into()));
        }
        let gpu = if let Device::Cuda(index) = device { index as c_int } else { 0 };
        let mut trace = Self(ptr::null_mut());
        // SAFETY: the shim calls the callback with its context, before it returns.
        let outcome = with_callback(step, |body, context| unsafe {
            gradkiln_trace_record(platform().graphs(), gpu, body, context, &mut trace.0)
        })?;
        Ok((outcome, trace))
    }

    /// Why no graph can do this work, if that is known without a capture.
    pub fn obstacle(&self) -> Option<String> {
        // SAFETY: the trace is live, and owns the C string.
        let reason = unsafe { CStr::from_ptr(gradkiln_trace_obstacle(self.0)) };
        (!reason.is_empty()).then(|| reason.to_string_lossy().into_owned())
    }

    /// Whether both have the same operations, with the same numbers and on the same memory.
    pub fn matches(&self, other: &Self) -> Result<bool> {
        let mut is_equal = false;
        // SAFETY: both traces are live.
        check(unsafe { gradkiln_trace_equal(self.0, other.0, &mut is_equal) }).map(|()| is_equal)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        // SAFETY: the trace is null or live, and has no other owner.
        unsafe { gradkiln_trace_free(self.0) };
    }
}

/// The work of a [`Trace`], captured so that one call queues all of it.
#[derive(Debug)]
pub struct Graph(Pointer);

impl Graph {
    /// It changes no tensor and uses no random number, and the device stays usable if it fails.
    pub fn capture(trace: Trace) -> Result<Self> {
        let mut graph = Self(ptr::null_mut());
        // SAFETY: the trace is live, and is only dropped afterwards.
        check(unsafe { gradkiln_graph_capture(trace.0, &mut graph.0) }).map(|()| graph)
    }

    /// Runs `step` with the effect of an eager step, and says whether a replay did the work.
    ///
    /// Its operations are deferred for as long as they match the trace. If all do, one replay stands
    /// for them. Otherwise they are started one by one after all.
    pub fn run<T>(&mut self, step: impl FnOnce() -> T) -> Result<(T, bool)> {
        let mut is_replayed = false;
        // SAFETY: the graph is live, and the shim calls the callback before it returns.
        let outcome = with_callback(step, |body, context| unsafe {
            gradkiln_graph_run(self.0, body, context, &mut is_replayed)
        })?;
        if is_replayed {
            platform().on_replay();
        }
        Ok((outcome, is_replayed))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is null or live, and has no other owner.
        unsafe { gradkiln_graph_free(self.0) };
    }
}

/// Counts the gradient hooks that are alive, each of which holds a clone.
pub(crate) static HOOKS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// As `loss.backward()`, but a [`Graph`] need not run this pass to know that it matches, and a
/// small tree of fused kernels needs no engine.
pub fn backward(loss: &Tensor) -> Result<()> {
    if Arc::strong_count(&HOOKS) > 1 {
        stop_tracing(c"a tensor has a gradient hook")?;
    }
    // SAFETY: the handle is live.
    check(unsafe { gradkiln_backward(loss.as_ptr()) })
}

/// Must come before what a trace cannot see: work on a GPU's raw addresses, or Rust code in a backward pass.
pub(crate) fn stop_tracing(reason: &'static CStr) -> Result<()> {
    // SAFETY: the text lasts.
    check(unsafe { gradkiln_stop_tracing(reason.as_ptr()) })
}
