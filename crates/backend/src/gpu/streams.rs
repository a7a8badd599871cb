//! Safe calls into `csrc/streams.cpp`.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr;

use torch_sys::C_tensor;

use crate::error::{catch_panic, or_panic};
use crate::shim::{Failure, Handle, check, new_tensors};
use crate::{Device, Error, Precision, Result, Tensor};

pub(super) type Callback = unsafe extern "C" fn(*mut c_void);

unsafe extern "C" {
    safe fn gradkiln_current_stream(gpu: c_int, stream: &mut *mut c_void) -> Failure;
    safe fn gradkiln_event_record(gpu: c_int, event: &mut *mut c_void) -> Failure;
    safe fn gradkiln_free_memory(gpu: c_int, bytes: &mut usize) -> Failure;
    safe fn gradkiln_release_memory(gpu: c_int) -> Failure;
    safe fn gradkiln_autotune_convolutions();
    safe fn gradkiln_swap_cudnn_attention(is_allowed: bool) -> bool;
    safe fn gradkiln_swap_tf32(products: &mut bool, convolutions: &mut bool) -> Failure;
    fn gradkiln_upload(tensor: Handle, gpu: c_int, out: *mut *mut C_tensor) -> Failure;
    fn gradkiln_event_wait(event: *mut c_void) -> Failure;
    fn gradkiln_event_free(event: *mut c_void);
    fn gradkiln_on_side_stream(gpu: c_int, body: Callback, context: *mut c_void) -> Failure;
}

/// The `CUstream` on which this thread queues its work.
pub(super) fn current_stream(gpu: usize) -> Result<*mut c_void> {
    let mut stream = ptr::null_mut();
    check(gradkiln_current_stream(gpu as c_int, &mut stream)).map(|()| stream)
}

/// `tensor` on `device`. From the CPU to a GPU it goes through pinned memory on a side stream, so
/// the host does not wait, and the copy overlaps the step before.
pub fn upload(tensor: &Tensor, device: Device) -> Result<Tensor> {
    let is_plain = || !tensor.requires_grad() && !tensor.is_sparse();
    match device {
        Device::Cuda(gpu) if tensor.device() == Device::Cpu && is_plain() => {
            // SAFETY: the handle is live, and `out` has room for one tensor.
            let call = |out| unsafe { gradkiln_upload(tensor.as_ptr(), gpu as c_int, out) };
            Ok(new_tensors(1, call)?.remove(0))
        }
        _ => Ok(tensor.f_to_device(device)?),
    }
}

/// [`upload`] for indices that a forward pass has worked out. It panics as `tch`'s operations do.
pub fn indices(values: &[i64], device: Device) -> Tensor {
    or_panic(upload(&Tensor::from_slice(values), device))
}

pub(super) fn free_memory(gpu: usize) -> Result<usize> {
    let mut bytes = 0;
    check(gradkiln_free_memory(gpu as c_int, &mut bytes)).map(|()| bytes)
}

/// Gives the memory that libtorch has cached on a GPU back to other processes.
pub fn release_memory(device: Device) -> Result<()> {
    match device {
        Device::Cuda(gpu) => check(gradkiln_release_memory(gpu as c_int)),
        _ => Ok(()),
    }
}

/// A CUDA event: a position in a GPU's stream. On a CPU it has always been reached.
#[derive(Debug)]
pub struct Marker(Option<(c_int, *mut c_void)>);

// SAFETY: a CUDA event may be waited for and destroyed on any thread.
unsafe impl Send for Marker {}

impl Marker {
    /// The end of all that this thread has queued on `device`.
    pub fn now(device: Device) -> Result<Self> {
        let Device::Cuda(gpu) = device else { return Ok(Self(None)) };
        let mut event = ptr::null_mut();
        check(gradkiln_event_record(gpu as c_int, &mut event))?;
        Ok(Self(Some((gpu as c_int, event))))
    }

    /// Waits until the GPU has reached it.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.0.map_or(Ok(()), |(_, event)| check(unsafe { gradkiln_event_wait(event) }))
    }

    /// Runs `read`, which reads tensors that were final at this event. It waits for no later work,
    /// which the GPU goes on with meanwhile.
    pub fn read<T, E: From<Error>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let Some((gpu, _)) = self.0 else { return read() };
        self.wait()?;
        // SAFETY: the shim calls the callback with its context, before it returns.
        with_callback(read, |body, context| unsafe { gradkiln_on_side_stream(gpu, body, context) })?
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        if let Some((_, event)) = self.0 {
            // SAFETY: the event is live, and has no other owner.
            unsafe { gradkiln_event_free(event) };
        }
    }
}

/// Has C++ run `body` inside its guards. A failure of the `call` comes before a panic of `body`.
pub(super) fn with_callback<T>(
    body: impl FnOnce() -> T,
    call: impl FnOnce(Callback, *mut c_void) -> Failure,
) -> Result<T> {
    unsafe extern "C" fn run(context: *mut c_void) {
        // SAFETY: this is the reference below, which outlives the call.
        unsafe { (*context.cast::<&mut dyn FnMut()>())() }
    }

    let (mut body, mut outcome) = (Some(body), None);
    // A panic must not unwind through C++.
    let mut once = || outcome = body.take().map(catch_panic);
    let mut context: &mut dyn FnMut() = &mut once;
    check(call(run, ptr::from_mut(&mut context).cast()))?;
    outcome.expect("a call that succeeds has run its callback")
}

/// If `device` is a GPU, makes cuDNN time its methods on each new shape, for the whole process.
pub fn autotune_convolutions(device: Device) {
    if device.is_cuda() {
        gradkiln_autotune_convolutions();
    }
}

/// Until it is dropped, attention is not left to cuDNN, which takes a third of a second to plan
/// each new shape.
#[must_use]
pub(crate) struct NoCudnnAttention(bool);

impl NoCudnnAttention {
    pub(crate) fn enter() -> Self {
        Self(gradkiln_swap_cudnn_attention(false))
    }
}

impl Drop for NoCudnnAttention {
    fn drop(&mut self) {
        // Another thread's guard may have been in force, and that one puts it back.
        if self.0 {
            gradkiln_swap_cudnn_attention(true);
        }
    }
}

/// Until it is dropped, GPUs use TF32 if the precision asks for it, and otherwise never.
///
/// libtorch's default is TF32 for convolutions alone. The backward pass reads the setting too, which
/// is one for the whole process.
#[must_use]
#[derive(Debug)]
pub struct Tf32(Option<[bool; 2]>);

impl Tf32 {
    /// Follows `precision`, if `device` is a GPU.
    pub fn set(device: Device, precision: Precision) -> Result<Self> {
        if !device.is_cuda() {
            return Ok(Self(None));
        }
        let [mut products, mut convolutions] = [precision == Precision::Tf32; 2];
        check(gradkiln_swap_tf32(&mut products, &mut convolutions))?;
        Ok(Self(Some([products, convolutions])))
    }
}

impl Drop for Tf32 {
    fn drop(&mut self) {
        if let Some([products, convolutions]) = &mut self.0 {
            // These settings were in force before, so libtorch accepts them.
            gradkiln_swap_tf32(products, convolutions);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tf32_is_on_only_when_asked_for_and_is_put_back() -> Result<()> {
        let settings = || Tf32::set(Device::Cuda(0), Precision::Fp32).map(|guard| guard.0);
        assert_eq!(settings()?, Some([false, true]), "libtorch's default");
        for (precision, is_on) in [(Precision::Tf32, true), (Precision::Fp32, false)] {
            let _guard = Tf32::set(Device::Cuda(0), precision)?;
            assert_eq!(settings()?, Some([is_on; 2]));
        }
        assert_eq!(settings()?, Some([false, true]));
        Ok(())
    }
}
